//! What every stage of the planner works from.

use crate::analysis::device::UserClaims;
use crate::analysis::{Facts, Proof, Verdict};
use crate::cost::{Cost, HostCost, Machine, Spending};
use crate::ir::StmtId;
use crate::profile::{Inputs, Measured, Work, Workload};
use rustc_hash::FxHashMap;

use crate::plan::common_blocks::CommonBlocks;
use crate::plan::options::Options;
use crate::target::Capabilities;
use crate::target::Target;

/// What every part of the planner works from.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub facts: &'a Facts<'a>,
    pub verdicts: &'a FxHashMap<StmtId, Verdict>,
    pub claims: &'a UserClaims,
    pub common_blocks: &'a CommonBlocks,
    pub workload: &'a Workload,
    pub inputs: &'a Inputs,
    pub machine: &'a Machine,
    pub capabilities: Capabilities,
    pub options: &'a Options,
}

pub fn with_context<T>(
    facts: &Facts,
    verdicts: &FxHashMap<StmtId, Verdict>,
    machine: &Machine,
    options: &Options,
    work: impl FnOnce(Context) -> T,
) -> T {
    let (workload, mut inputs) = rayon::join(
        || Work::of_program(facts, |stmt| verdicts.get(&stmt)?.as_ref().ok()),
        || Inputs::new(facts, |stmt| verdicts.get(&stmt).is_none_or(Verdict::is_ok)),
    );
    if !options.counts.is_empty() {
        // Real counts replace the rehearsed ones, which `Measured::new` must therefore not see.
        inputs.measured = Measured::default();
        inputs.measured = Measured::new(facts, &inputs, &options.counts);
    }
    let names = if options.params.is_empty() { Default::default() } else { inputs.names(facts) };
    let as_spelled = |(given, &value): (&String, &f64)| {
        let alike = names.iter().copied().filter(|name| name.eq_ignore_ascii_case(given));
        (alike.max_by_key(|&name| name == given).unwrap_or(given).to_owned(), value)
    };
    let given = options.params.iter().map(as_spelled).collect();
    if let Some(growth) = options.growth {
        inputs.extrapolate(facts, &given, growth, |stmt| verdicts.get(&stmt).is_none_or(Verdict::is_ok));
    }
    let params = inputs.measured.params.clone().into_iter().chain(given).collect();
    let options = &Options { params, ..options.clone() };
    let claims = UserClaims::new(facts);
    let common_blocks = &CommonBlocks::new(facts);
    work(Context {
        facts,
        verdicts,
        claims: &claims,
        common_blocks,
        workload: &workload,
        inputs: &inputs,
        machine,
        capabilities: Target { toolchain: machine.toolchain, ..options.target }.capabilities(),
        options,
    })
}

impl<'a> Context<'a> {
    pub fn proof(self, stmt: StmtId) -> Option<&'a Proof> {
        self.verdicts.get(&stmt)?.as_ref().ok()
    }

    /// The body of the procedure that a statement calls, if that is known.
    pub fn callee_body(self, call: StmtId) -> Option<StmtId> {
        let program = self.facts.program;
        program.procs[program.known_callee(call)?].root()
    }

    pub fn serial_cost(self, host: HostCost) -> Cost {
        self.machine.cost(&host.into(), self.options.energy, false)
    }

    /// That of a run with the device, or of a part of one.
    pub fn cost(self, spending: &Spending) -> Cost {
        self.machine.cost(spending, self.options.energy, true)
    }

    /// What a part of such a run adds to the objective, in seconds of the host's work.
    pub fn weigh(self, part: &Spending) -> f64 {
        self.options.objective.weigh(self.cost(part), self.machine.host.active_w + self.machine.device.idle_w)
    }
}
