//! Which nests move to the device, how they are scheduled, where data lives and when it moves.
//!
//! A plan knows no dialect. Its one invariant about data: while a block is on the device, the
//! device's copy is valid at every point outside a host statement that updates bracket.

mod array_syntax;
mod assemble;
mod brackets;
mod break_even;
mod candidates;
mod choice;
mod clauses;
mod comparison;
mod dead_data;
mod decisions;
mod directives;
mod empty;
mod faults;
mod forecast;
mod gangs;
mod gfortran;
mod groundwork;
mod groups;
mod guard;
mod kernel_time;
mod lanes;
mod lifelong;
mod lifelong_updates;
mod lifetime;
mod motion;
mod nan;
mod other_builds;
mod pieces;
mod pipelines;
mod pool;
mod price;
mod records;
mod refresh;
mod regions;
mod requirements;
mod residency;
mod schedule;
mod scope;
mod search;
mod settle;
mod statements;
mod survey;
mod target;
mod teams;
mod threads;
mod tiles;
mod timing;
mod touches;
mod traffic;
mod transfers;
mod updates;

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

pub use self::break_even::Sizes;
pub use self::comparison::test_for;
pub use self::decisions::{Decision, LoopReport, duration};
pub use self::forecast::Nest;
use self::gfortran::CommonBlocks;
use self::kernel_time::Stores;
pub use self::lanes::can_run_on_lanes;
pub use self::nan::{NanStep, NanWatch};
pub use self::other_builds::Stops;
pub use self::scope::{Scope, Selector};
pub use self::survey::Survey;
pub use self::target::{Memory, Spreading, Target};
pub use self::tiles::Staging;
pub use self::traffic::{Crossing, Traffic};
use crate::algebra::Sym;
use crate::analysis::claims::UserClaims;
use crate::analysis::naming::Formula;
use crate::analysis::sections::Section;
use crate::analysis::{ArrayReduction, Facts, Proof, Reduction, Verdict};
use crate::cost::{Cost, Direction, Granularity, HostCost, Machine, Objective, Spending};
use crate::ir::{AssertionId, ConditionId, ObjectId, Point, ProcId, StmtId, UnitId, VarId};
use crate::profile::{Guess, Inputs, Measured, Work, Workload};
use crate::source::{LineCounts, Result, Span};

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub target: Target,
    pub scope: Scope,
    pub objective: Objective,
    pub energy: Granularity,
    /// Also work out the nests' predictions and the break-even sizes, which no decision needs.
    pub explains: bool,
    /// From a real run, if there was one.
    pub counts: LineCounts,
    /// Offload every outermost parallel nest, whatever it costs.
    pub all_safe: bool,
    pub strict_fp: bool,
    /// Typical values of run-time sizes, by variable name.
    pub params: BTreeMap<String, f64>,
    /// Those of them that the program must have.
    pub required: Vec<String>,
}

#[derive(Debug, Default)]
pub struct Plan {
    pub kernels: Vec<Kernel>,
    pub moves: Vec<Move>,
    /// What must hold of the constants and assigned sizes, each with the statement above which that is tested.
    pub requirements: Vec<(StmtId, Vec<Test>)>,
    /// The builds that each unit must refuse.
    pub stops: BTreeMap<UnitId, Stops>,
    /// Each procedure that runs on the device, with a procedure that calls it there.
    pub routines: Vec<(ProcId, ProcId)>,
    /// The static variables that those read, each with a line above which it is declared for the device.
    pub declared: Vec<(Span, ObjectId)>,
    /// The scalars that are mapped only to keep launches cheap.
    pub pool_keepers: Vec<(Point, VarId)>,
    /// The assertions that some proof needed.
    pub asserted: Vec<AssertionId>,
    /// The names among the options' parameters that the program does not have.
    pub unknown_params: Vec<String>,
    /// Every loop, in source order.
    pub loops: Vec<LoopReport>,
    /// The statements on whole arrays that stay on the host, each with its part of the predicted serial time.
    pub array_statements: Vec<(StmtId, f64)>,
    pub serial: Cost,
    pub offloaded: Cost,
    /// What the serial and the offloaded run take.
    pub spending: [Spending; 2],
    /// The part of the serial time that lies in parallel loops.
    pub parallel_share: f64,
    pub traffic: Traffic,
    /// Each copy over the link, in source order.
    pub crossings: Vec<Crossing>,
    /// The values that the estimate assumed for run-time sizes and step counts.
    pub assumed: Vec<(Sym, f64)>,
    pub guesses: Vec<(StmtId, Guess, f64)>,
    /// The sizes from which the plan pays, or from which one would if nothing does.
    pub break_even: Option<Sizes>,
}

#[derive(Clone, Debug)]
pub struct Kernel {
    pub schedule: Schedule,
    pub data: Vec<(Mapping, Section)>,
    /// The records that must be mapped before it, since it follows their members.
    pub holders: Vec<Section>,
    /// The moves that attach its other pointers for each launch, and detach them again.
    pub links: Vec<Move>,
    pub guard: Vec<Test>,
    /// Whether it must keep its order where the guard fails.
    pub is_tested: bool,
    pub atomics: Vec<StmtId>,
    pub nan_watches: Vec<NanWatch>,
    /// The scalars that a pipeline sets and the host reads.
    pub results: Vec<VarId>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Schedule {
    pub spreading: Spreading,
    /// The loops that are spread over threads, the kernel's own first.
    pub loops: Vec<SpreadLoop>,
    pub gangs: Option<u32>,
    pub workers: Option<u32>,
    pub vector_length: Option<u32>,
    pub array_reductions: Vec<ArrayReduction>,
    /// How arrays come into the scratchpad.
    pub staged: Vec<(VarId, Staging)>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SpreadLoop {
    pub stmt: StmtId,
    pub levels: Vec<Level>,
    /// The perfectly nested loops inside it that join its iterations.
    pub collapsed: Vec<StmtId>,
    pub privates: Vec<VarId>,
    pub reductions: Vec<(VarId, Reduction)>,
    pub last_values: Vec<VarId>,
    /// Those of them that must keep their values if it has no iteration.
    pub first_values: Vec<VarId>,
    /// The iterations of a tile, or those that a thread takes whenever it is free.
    pub block: Option<u32>,
    /// The elements of one vector.
    pub width: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Gang,
    Worker,
    Vector,
}

/// What happens to a block as its time on the device starts and ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mapping {
    Copied {
        to_device: bool,
        to_host: bool,
    },
    /// It is there already.
    Present,
}

#[derive(Clone, Debug)]
pub struct Move {
    pub point: Point,
    pub kind: MoveKind,
    pub section: Section,
    pub guard: Vec<Test>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MoveKind {
    Enter {
        copies: bool,
    },
    Exit {
        copies: bool,
    },
    /// Mapped for exactly the statement that follows.
    Scope(Mapping),
    /// Maps a record before its members: for the statement that follows, or for good.
    Holder {
        is_scoped: bool,
    },
    /// Makes pointers on the device point at the device's copies of their targets, unless they are attached already.
    Attach,
    Detach,
    /// Does what `Attach` does, whatever they held before.
    Repoint,
    /// Sends a declared variable or a record's member, if it is on the device.
    Refresh,
    Update {
        direction: Direction,
        if_present: bool,
    },
}

/// A run-time condition.
#[derive(Clone, Debug, PartialEq)]
pub enum Test {
    Compare(Formula, Comparison, Formula),
    /// Two sections share no byte.
    Apart(Box<[Section; 2]>),
    /// An array's elements have no gaps between them.
    Contiguous(VarId),
    Allocated(VarId),
    /// A C pointer, which may be null or unset, points to something on the device.
    Present(VarId),
    /// The user's own condition.
    Written(ConditionId),
    /// Not all of these hold.
    Not(Vec<Test>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Greater,
    AtLeast,
    Less,
    Equal,
    Unequal,
}

/// What every part of the planner works from.
#[derive(Clone, Copy)]
struct Context<'a> {
    facts: &'a Facts<'a>,
    verdicts: &'a FxHashMap<StmtId, Verdict>,
    claims: &'a UserClaims,
    common_blocks: &'a CommonBlocks,
    workload: &'a Workload,
    stores: &'a Stores,
    inputs: &'a Inputs,
    machine: &'a Machine,
    options: &'a Options,
}

impl Plan {
    pub fn new(facts: &Facts, machine: &Machine, options: &Options) -> Result<Self> {
        let verdicts = facts.judge_loops(options.target.rules(options.strict_fp));
        with_context(facts, &verdicts, machine, options, assemble::plan)
    }

    /// Takes the serial run from the plan of the program before it was restructured.
    pub fn against(self, original: &Self) -> Self {
        Self { serial: original.serial, spending: [original.spending[0], self.spending[1]], ..self }
    }
}

fn with_context<T>(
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
    let names = || inputs.settable().filter_map(|sym| facts.name_of(sym));
    let as_spelled = |(given, &value): (&String, &f64)| {
        let alike = names().filter(|name| name.eq_ignore_ascii_case(given));
        (alike.max_by_key(|&name| name == given).unwrap_or(given).clone(), value)
    };
    let params = inputs.measured.params.clone().into_iter().chain(options.params.iter().map(as_spelled)).collect();
    let options = &Options { params, ..options.clone() };
    let claims = UserClaims::new(facts);
    let (common_blocks, stores) = (&CommonBlocks::new(facts), &Stores::new(facts.program, &workload));
    work(Context {
        facts,
        verdicts,
        claims: &claims,
        common_blocks,
        workload: &workload,
        stores,
        inputs: &inputs,
        machine,
        options,
    })
}

impl Kernel {
    pub fn stmt(&self) -> StmtId {
        self.schedule.loops[0].stmt
    }
}

impl<'a> Context<'a> {
    fn proof(self, stmt: StmtId) -> Option<&'a Proof> {
        self.verdicts.get(&stmt)?.as_ref().ok()
    }

    /// The body of the procedure that a statement calls, if that is known.
    fn callee_body(self, call: StmtId) -> Option<StmtId> {
        let program = self.facts.program;
        program.procs[program.known_callee(call)?].root()
    }

    fn serial_cost(self, host: HostCost) -> Cost {
        self.machine.cost(&host.into(), self.options.energy, false)
    }

    /// That of a run with the device, or of a part of one.
    fn cost(self, spending: &Spending) -> Cost {
        self.machine.cost(spending, self.options.energy, true)
    }

    /// What a part of such a run adds to the objective, in seconds of the host's work.
    fn weigh(self, part: &Spending) -> f64 {
        self.options.objective.weigh(self.cost(part), self.machine.host.active_w + self.machine.device.idle_w)
    }
}
