//! Trip counts and branch shares from gcov's counts of lines.
//!
//! Where gcov has counted a loop's own test, that gives its iterations and its regular ends. Otherwise the loop's first line counts
//! once for each start and once for each iteration, and a neighbour tells the two apart: the first statement inside, or one above.
//! gfortran also counts a DO loop's ends on the line of its last statement, so there only the one above will do.

use rustc_hash::FxHashSet;

use crate::ir::{Program, StmtId, StmtKind};
use crate::source::{LineCounts, Span};

pub struct Lines<'a> {
    program: &'a Program,
    counts: &'a LineCounts,
    /// The lines on which loops start. Their counts are not those of their other statements.
    headers: FxHashSet<Span>,
}

/// How gfortran or GCC tests a loop.
#[derive(PartialEq)]
enum Form {
    /// On the first line, and the iterations jump.
    While,
    /// On the first line, and the end jumps.
    UnitDo,
    /// After the body. The first line only counts the starts.
    StridedDo,
}

struct Totals {
    iterations: f64,
    /// How often the loop's own test ended it.
    ends: f64,
}

impl<'a> Lines<'a> {
    pub fn new(program: &'a Program, counts: &'a LineCounts) -> Self {
        Self { program, counts, headers: program.loops().map(|(id, _)| program.stmts[id].span).collect() }
    }

    pub fn starts(&self, id: StmtId) -> Option<f64> {
        let stmt = &self.program.stmts[id];
        if stmt.as_loop().is_none() {
            return self.runs(id).filter(|_| !self.headers.contains(&stmt.span));
        }
        if self.form(id) == Form::StridedDo || self.jumps_out_of_body(id) {
            return self.reached(id);
        }
        if let Some(totals) = self.totals(id) {
            return Some(totals.ends);
        }
        let from_inside = self.runs(id).zip(self.counted_inside(id)).map(|(runs, iterations)| runs - iterations);
        from_inside.filter(|&starts| starts > 0.0).or_else(|| self.reached(id))
    }

    pub fn trips(&self, id: StmtId) -> Option<f64> {
        if self.program.stmts[id].as_loop()?.is_implicit || self.shares_line(id) {
            return None;
        }
        let starts = self.starts(id).filter(|&starts| starts > 0.0)?;
        let iterations = self.totals(id).map(|totals| totals.iterations).or_else(|| self.counted_inside(id));
        Some(iterations.or_else(|| self.rest_of_header(id, starts))?.max(0.0) / starts)
    }

    /// Whether only its own test ever ended a loop.
    pub fn ran_to_end(&self, id: StmtId) -> bool {
        !self.jumps_out_of_body(id) || self.totals(id).is_some_and(|totals| Some(totals.ends) == self.starts(id))
    }

    /// How often an `If` was tested, and the share of its first branch.
    pub fn branch(&self, id: StmtId) -> Option<(f64, f64)> {
        let (program, stmt) = (self.program, &self.program.stmts[id]);
        if !matches!(stmt.kind, StmtKind::If(_)) {
            return None;
        }
        let tests = self.starts(id).filter(|&tests| tests > 0.0)?;
        let is_one_line = program.subtree(id).all(|(_, inner)| inner.span == stmt.span);
        let [yes, no] = program.branches(id);
        if is_one_line && program.stmts[no].end == no.next() {
            let test = self.counts.get(&stmt.span)?.test?;
            return Some((tests, test.falls / (test.falls + test.jumps).max(f64::MIN_POSITIVE)));
        }
        let [yes, no] = [yes, no].map(|branch| Some(self.starts(self.first_in(branch)?)? / tests));
        let share = yes.or(no.map(|no| 1.0 - no))?;
        (0.0..=1.0).contains(&share).then_some((tests, share))
    }

    /// The count of a statement's first line.
    pub fn runs(&self, id: StmtId) -> Option<f64> {
        Some(self.counts.get(&self.program.stmts[id].span)?.runs)
    }

    fn form(&self, id: StmtId) -> Form {
        match self.program.stmts[id].as_loop().and_then(|found| found.counter.as_ref()) {
            Some(counter) if counter.test.is_none() => match self.program.constant_value(&counter.step) {
                Some(1 | -1) => Form::UnitDo,
                _ => Form::StridedDo,
            },
            _ => Form::While,
        }
    }

    fn shares_line(&self, id: StmtId) -> bool {
        let stmts = &self.program.stmts;
        let mut others = self.program.subtree(id).skip(1).map(|(other, _)| other).chain(self.program.ancestors(id));
        others.any(|other| stmts[other].span == stmts[id].span && stmts[other].as_loop().is_some())
    }

    /// A loop without a counter has its own test as a jump on its first line.
    fn jumps_out_of_body(&self, id: StmtId) -> bool {
        let (stmts, stmt) = (&self.program.stmts, &self.program.stmts[id]);
        let has_counter = stmt.as_loop().is_some_and(|found| found.counter.is_some());
        self.program.jumps_out(id.next(), stmt.end).any(|jump| has_counter || stmts[jump].span != stmt.span)
    }

    fn totals(&self, id: StmtId) -> Option<Totals> {
        let test = self.counts.get(&self.program.stmts[id].span)?.test?;
        match self.form(id) {
            _ if self.shares_line(id) => None,
            Form::While => Some(Totals { iterations: test.jumps, ends: test.falls }),
            Form::UnitDo => Some(Totals { iterations: test.falls, ends: test.jumps }),
            Form::StridedDo => None,
        }
    }

    /// A loop's iterations, from the first statement in it.
    fn counted_inside(&self, id: StmtId) -> Option<f64> {
        if self.form(id) == Form::UnitDo {
            return None;
        }
        self.starts(self.first_in(id.next())?)
    }

    /// A loop's iterations, from its first line.
    fn rest_of_header(&self, id: StmtId, starts: f64) -> Option<f64> {
        if self.form(id) == Form::StridedDo {
            return None;
        }
        Some(self.runs(id)? - starts)
    }

    /// The first statement of a block that may tell how often the block ran.
    fn first_in(&self, block: StmtId) -> Option<StmtId> {
        let (program, stmts) = (self.program, &self.program.stmts);
        let owner = stmts[stmts[block].parent?].span;
        let tells = |&id: &StmtId| match &stmts[id].kind {
            StmtKind::Block | StmtKind::Declare(_) => false,
            StmtKind::Loop(found) => !found.is_implicit,
            StmtKind::If(_) if program.subtree(id).any(|(_, inner)| inner.span != stmts[id].span) => true,
            _ => self.starts(id).is_some(),
        };
        let first = program.subtree(block).map(|(id, _)| id).find(tells)?;
        (stmts[first].span != owner).then_some(first)
    }

    /// How often control gets to a statement, from the lines above it.
    fn reached(&self, id: StmtId) -> Option<f64> {
        let (program, stmt) = (self.program, &self.program.stmts[id]);
        let Some(parent) = stmt.parent else { return Some(self.counts.get(&program.procs[stmt.proc].span)?.runs) };
        match program.stmts[parent].kind {
            StmtKind::Loop(_) => match self.totals(parent) {
                Some(totals) => Some(totals.iterations),
                None => self.rest_of_header(parent, self.reached(parent)?),
            },
            StmtKind::Block => {
                let is_plain = |&other: &StmtId| {
                    let other = &program.stmts[other];
                    other.span != stmt.span && matches!(other.kind, StmtKind::Assign(..) | StmtKind::Call(_))
                };
                let above = program.children(parent).take_while(|&other| other < id).filter(is_plain);
                above.filter_map(|other| self.starts(other)).last().or_else(|| self.reached(parent))
            }
            _ => None,
        }
    }
}
