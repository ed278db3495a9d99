//! What the user states about a program, which genacc takes on trust.

use super::{AssertionId, Program, StmtId, VarId};

#[derive(Debug)]
pub struct Assertion {
    pub claim: Claim,
    /// As the report shows it, and where the user wrote it.
    pub text: String,
    pub file: String,
    pub line: u32,
}

#[derive(Debug, PartialEq)]
pub enum Claim {
    /// No kernel may be or hold a part of this statement.
    Skip(StmtId),
    /// This loop is a kernel whatever that costs.
    Force(StmtId),
    /// No iteration of this loop touches an array element that another writes.
    Independent(StmtId),
    /// Within this statement, no two of these names reach the same storage.
    Apart(StmtId, Vec<VarId>),
    /// These calls do no more than the user says of their routine.
    Effects(Vec<StmtId>),
    /// It is about code that this build does not have.
    Nothing,
}

impl Program {
    pub fn find_assertion(&self, holds: impl Fn(&Claim) -> bool) -> Option<AssertionId> {
        self.assertions.iter().find(|(_, assertion)| holds(&assertion.claim)).map(|(id, _)| id)
    }

    pub fn asserted_apart(&self, stmt: StmtId, pair: [VarId; 2]) -> Option<AssertionId> {
        self.find_assertion(|claim| {
            matches!(claim, Claim::Apart(scope, names) if self.contains(*scope, stmt) && pair.iter().all(|var| names.contains(var)))
        })
    }
}

impl std::fmt::Display for Assertion {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "`{}` at {}:{}", self.text, self.file, self.line)
    }
}
