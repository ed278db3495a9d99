//! How a procedure's statements nest as they are written, before any lowering. Whoever edits the text goes by this.

/// A statement, or what opens, divides or closes a construct. Each starts where the one before it ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece {
    pub role: Role,
    /// The offset past its last byte in the procedure's file. A macro may hide that.
    pub end: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Statement,
    /// A statement that must stay where it is, as it jumps by a list of labels or a macro hides its end.
    Fixture,
    /// C's label or `case`.
    Label,
    /// In C, with the brace after it.
    Opening(Construct),
    /// An ELSE of any kind. In C it comes after the closing of the branch before it.
    Else,
    /// It has no text where a construct ends with its last statement.
    Closing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Construct {
    Loop,
    Branch,
    Block,
    Other,
}
