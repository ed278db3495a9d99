//! `explain --format json`.

use serde_json::{Value, json};

use super::{Report, decision_name};
use crate::analysis::Reason;
use crate::emit::Dialect;
use crate::plan::{Decision, Role};

const SCHEMA: u32 = 1;

impl Report<'_> {
    pub fn json(&self) -> Value {
        let (plan, program) = (self.plan, self.facts.program);
        let loops = plan.loops.iter().map(|found| {
            let names_device = self.dialect == Dialect::Mhoat && found.decision != Decision::Host;
            json!({
                "file": self.path(found.span),
                "line": program.users_line(found.span),
                "function": program.procs[found.proc].name,
                "parallel": found.parallel,
                "decision": decision_name(found.decision),
                "device": names_device.then_some(if found.is_pipelined { "fpga" } else { "gpu" }),
                "role": role_name(found.role),
                "share": found.share,
                "nest": found.nest.as_ref().map(|nest| self.nest_json(nest)),
                "reasons": self.reasons(found).iter().map(|reason| self.reason_json(reason)).collect::<Vec<_>>(),
            })
        });
        json!({
            "schema": SCHEMA,
            "machine": self.machine.name,
            "whole_program": self.facts.calls.gap.is_none(),
            "loops": loops.collect::<Vec<_>>(),
            "estimate": self.estimate_json(),
            "advice": self.advice_json(),
            "restructuring": self.restructuring_json(),
            "assertions": self.assertions_json(),
            "notes": self.notes(),
        })
    }

    pub(super) fn reason_json(&self, reason: &Reason) -> Value {
        json!({
            "code": reason.code.id(),
            "message": reason.message,
            "file": self.path(reason.span),
            "line": self.facts.program.users_line(reason.span),
            "help": self.help(reason),
        })
    }
}

fn role_name(role: Role) -> &'static str {
    match role {
        Role::Head => "nest",
        Role::Part => "inner",
        Role::Frame => "around-kernels",
        Role::Repeater => "repeats",
    }
}
