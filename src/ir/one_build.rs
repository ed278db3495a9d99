//! A program as this build alone has it. The annotated source then stops the builds that would compile other code.

use super::{ConditionId, Program, StmtId, StmtKind};

impl Program {
    /// The inactive code that the preprocessor can refuse, each with its condition. The user's OpenMP build must go on working.
    fn stoppable_code(&self) -> impl Iterator<Item = (StmtId, ConditionId)> {
        self.stmts.iter().filter_map(|(id, stmt)| {
            let condition = stmt.site.other_build.or(stmt.site.branch).filter(|_| stmt.is_inactive())?;
            let can_stop = self.units[self.procs[stmt.proc].unit].end.is_some();
            let mut words = self.conditions[condition].split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
            (can_stop && words.all(|word| word != "_OPENMP")).then_some((id, condition))
        })
    }

    pub fn can_stop_other_builds(&self) -> bool {
        self.stoppable_code().next().is_some() || self.units.values().iter().any(|unit| !unit.switches.is_empty())
    }

    pub fn stop_other_builds(&mut self) {
        for (id, condition) in self.stoppable_code().collect::<Vec<_>>() {
            let stmt = &mut self.stmts[id];
            (stmt.kind, stmt.site) = (StmtKind::Block, Default::default());
            let (stops, text) =
                (&mut self.units[self.procs[stmt.proc].unit].unread_builds, &self.conditions[condition]);
            if !stops.contains(text) {
                stops.push(text.clone());
            }
        }
    }
}
