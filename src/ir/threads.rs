//! The user's own OpenMP constructs.

use super::{Program, Stmt, StmtId, UserDirective};
use crate::source::Span;

/// One OpenMP directive, with the lines that it governs.
#[derive(Clone, Debug)]
pub struct ThreadRegion {
    pub first: Span,
    /// The line on which its last outermost statement starts, or a later one.
    pub last: u32,
    /// The words of its name, and the names of its clauses.
    pub words: Vec<String>,
    /// The variables of which each thread has a copy that is then dropped.
    pub privates: Vec<String>,
    /// What such a clause names that is no variable, but a COMMON block or a macro.
    pub unread_private: Option<String>,
    pub reductions: Vec<String>,
    /// Under `default(private)`, the variables that its other clauses name.
    pub shared_only: Option<Vec<String>>,
    /// How many loops must follow each other with nothing between them.
    pub collapsed: usize,
}

/// What a line asks of OpenMP's library, in any build.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TeamQuery {
    Number,
    /// Only if it keeps the answer or computes with it.
    Size,
}

impl ThreadRegion {
    pub fn has(&self, words: &[&str]) -> bool {
        self.words.iter().any(|word| words.contains(&word.as_str()))
    }
}

impl Program {
    /// The user's directive on a statement, if the planned build follows it.
    pub fn followed_directive(&self, stmt: &Stmt) -> Option<UserDirective> {
        stmt.user_directive.filter(|&own| !(self.ignores_openmp && own == UserDirective::Threads))
    }

    /// Each region with its outermost statements.
    pub fn threaded_statements(&self) -> Vec<(&ThreadRegion, Vec<StmtId>)> {
        let governed = self.stmts.iter().filter(|(_, stmt)| stmt.user_directive.is_some());
        let mut by_line: Vec<(Span, StmtId)> = governed.map(|(id, stmt)| (stmt.span, id)).collect();
        by_line.sort();
        let statements = |region: &ThreadRegion| {
            let (mut found, last) = (Vec::<StmtId>::new(), Span { line: region.last, ..region.first });
            let from = &by_line[by_line.partition_point(|&(span, _)| span < region.first)..];
            for &(_, id) in from.iter().take_while(|&&(span, _)| span <= last) {
                if found.last().is_none_or(|&outer| !self.contains(outer, id)) {
                    found.push(id);
                }
            }
            found
        };
        self.thread_regions.iter().map(|region| (region, statements(region))).collect()
    }
}
