//! Statements as the user wrote them: tokens with their comments and layout, in a tree that prints back byte for byte.
//!
//! Bytes are held as Latin-1, so that any encoding survives.

mod comments;
mod control;
mod declarations;
mod labels;
mod layout;
mod macros;
mod nest;
mod print;
mod style;
mod sum;
mod token;
mod tree;

pub use self::control::{Control, clauses};
pub use self::declarations::{Declared, declared, is_declaration, type_statement};
pub use self::labels::{do_label, goto_label};
pub use self::layout::c as c_tokens;
pub use self::macros::Macros;
pub use self::print::Line;
pub use self::style::Style;
pub use self::sum::Sum;
pub use self::token::{Reference, Token, closer_of, flat, references, selectors, split};
pub use self::tree::{Kind, Node};
