//! The tests with which the source holds its constants and assigned sizes to what a plan relies on.
//!
//! A plan relies on the assumptions of its proofs, on positive sizes, on padding that is zero, and on trip counts that a
//! collapsed nest can multiply. All are constraints on values that are fixed for a run, so one test before the first kernel
//! serves the whole program. It stands in the main program if the names there can say it, and otherwise near the kernel.
//! Constants' names come before variables', since a compiler can test those.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use crate::algebra::{Constraint, Constraints, Poly, Sym};
use crate::analysis::sections::{Formula, Part, Section};
use crate::analysis::values::{Operation, Origin, Run, Trust};
use crate::analysis::{Code, Proof, Reason};
use crate::ir::{BinaryOp, ConstantId, Coverage, Point, ProcId, StmtId, StmtKind, Type};
use crate::plan::comparison::test_for;
use crate::plan::context::Context;
use crate::plan::model::{Comparison, Kernel, Move, SpreadLoop, Test};
use crate::plan::rooms::room_at;

/// Half of what a 32-bit counter holds, which leaves room for the terms of lower degree.
const MAX_TRIPS: i64 = 1_000_000_000;
const LEAST_TILE: i64 = 128;
/// How far up the call graph a test may go.
const MAX_CALLERS: usize = 6;

/// A constraint, and a statement that needs it.
pub type Need = (StmtId, Constraint);

/// Refuses a proof whose assumptions no name can state.
pub fn check_testable(context: Context, stmt: StmtId, proof: &Proof) -> Result<(), Reason> {
    // A constant of a callee, or of a block in the loop, can only be tested on the device.
    let (facts, program) = (context.facts, context.facts.program);
    let own = &program.units[program.procs[program.stmts[stmt].proc].unit].constants;
    let is_outer = |id: ConstantId| {
        own.iter().any(|(known, visible)| *known == id && visible.start < program.stmts[stmt].positions.start)
    };
    let is_named = |sym: &Sym| matches!(facts.values.symbols[*sym].origin, Origin::Constant(id) if is_outer(id));
    let sizes = facts.constants_behind(facts.values.inside(stmt).0.iter()).into_iter().filter(is_named);
    let needs: Vec<Constraint> = proof.assumed.iter().cloned().chain(positive(context, sizes.collect())).collect();
    if can_test(context, stmt, &needs) {
        return Ok(());
    }
    let message = "its proof holds only for this build's constants, and no line above it can test them";
    Err(Reason::new(Code::NoRoom, context.facts.program.stmts[stmt].span, message))
}

pub fn can_test(context: Context, stmt: StmtId, needs: &[Constraint]) -> bool {
    needs.iter().all(|need| Placer { context, first_launch: None }.place(stmt, need).is_some())
}

/// The tests above each statement. `needs` are those that the directives' guards have left out.
pub fn find(context: Context, kernels: &[Kernel], moves: &[Move], mut needs: Vec<Need>) -> Vec<(StmtId, Vec<Test>)> {
    for kernel in kernels {
        let own = of_kernel(context, kernel);
        needs.extend(own.into_iter().map(|constraint| (kernel.stmt(), constraint)));
    }
    for moved in moves {
        let own = of_section(context, &moved.section, moved.point);
        needs.extend(own.into_iter().map(|constraint| (moved.point.stmt(), constraint)));
    }
    let placer = Placer { context, first_launch: first_launch(context, kernels) };
    let mut placed: BTreeMap<StmtId, Vec<(Constraint, Test)>> = BTreeMap::new();
    let mut seen = FxHashSet::default();
    for (stmt, constraint) in needs {
        if !seen.insert((context.facts.program.stmts[stmt].proc, constraint.clone())) {
            continue;
        }
        for (above, test) in placer.place(stmt, &constraint).into_iter().flatten() {
            let tests = placed.entry(above).or_default();
            if tests.iter().all(|known| known.0 != constraint) {
                tests.push((constraint.clone(), test));
            }
        }
    }
    placed.into_iter().map(|(above, tests)| (above, without_implied(tests))).collect()
}

fn without_implied(mut tests: Vec<(Constraint, Test)>) -> Vec<Test> {
    for at in (0..tests.len()).rev() {
        let (own, mut others) = (&tests[at].0, Constraints::default());
        for (_, (other, _)) in tests.iter().enumerate().filter(|(index, _)| *index != at) {
            if other.poly().symbols().all(|sym| own.poly().mentions(sym)) {
                others.add(other.clone());
            }
        }
        if others.proves(own) {
            tests.remove(at);
        }
    }
    tests.sort_by_key(|(constraint, _)| (constraint.poly().degree(), constraint.poly().symbols().max()));
    tests.into_iter().map(|(_, test)| test).collect()
}

fn of_kernel(context: Context, kernel: &Kernel) -> Vec<Constraint> {
    let (facts, stmt) = (context.facts, kernel.stmt());
    let mut needs = Vec::new();
    for spread in &kernel.schedule.loops {
        let loops = spread.collapsed.iter().chain([&spread.stmt]);
        needs.extend(loops.filter_map(|&stmt| context.proof(stmt)).flat_map(|proof| proof.assumed.clone()));
        needs.extend(of_collapse(context, spread));
    }
    needs.extend(positive(context, facts.constants_behind(facts.values.inside(stmt).0.iter())));
    needs.extend(kernel.data.iter().flat_map(|(_, section)| of_section(context, section, Point::Before(stmt))));
    needs
}

/// Every analysis takes a size that is positive to stay so.
fn positive(context: Context, constants: Vec<Sym>) -> impl Iterator<Item = Constraint> {
    let symbols = &context.facts.values.symbols;
    constants
        .into_iter()
        .filter(|&sym| symbols[sym].range.0 == 1)
        .map(|sym| Constraint::NonNegative(Poly::from(sym) - 1))
}

fn of_section(context: Context, section: &Section, point: Point) -> Vec<Constraint> {
    let (facts, at) = (context.facts, context.facts.names_at(point));
    let constants = facts.constants_in([&section.bytes]);
    let leaves_out_padding = match (&facts.program.vars[section.var].bounds, &section.part) {
        (Some(bounds), _) => bounds.coverage == Coverage::Claimed,
        (None, Part::Count(..)) => {
            facts.element_size(section.var, &at).is_some_and(|unit| facts.in_units(&section.bytes, &unit).is_none())
        }
        _ => false,
    };
    let is_zero = |sym: &_| facts.values.symbols[*sym].known.is_some_and(|known| known.value == 0);
    let padding: Vec<_> = constants.iter().copied().filter(|sym| leaves_out_padding && is_zero(sym)).collect();
    facts.pins(&padding).into_iter().chain(positive(context, constants)).collect()
}

/// A collapsed nest may count its iterations in its counters' type.
fn of_collapse(context: Context, spread: &SpreadLoop) -> Vec<Constraint> {
    let (facts, values) = (context.facts, &context.facts.values);
    if spread.collapsed.is_empty() || context.capabilities.widens_collapsed_counts {
        return Vec::new();
    }
    let runs: Vec<&Run> =
        [&spread.stmt].into_iter().chain(&spread.collapsed).filter_map(|&id| values.run_of(id)).collect();
    let trips: Vec<Poly> = runs.iter().filter_map(|run| Some(run.index.as_ref()?.width() + 1)).collect();
    let scope = values.visits[spread.stmt].before.scope;
    let mut needs: Vec<_> =
        trips.iter().filter_map(|trips| facts.assumptions_for(scope, &[], trips)).flatten().collect();
    let is_wide = |run: &&Run| {
        let counter = facts.program.stmts[run.stmt].counter();
        counter.is_some_and(|counter| facts.program.vars[counter.var].ty.size() >= Type::LONG.size())
    };
    if runs.iter().all(is_wide) {
        return needs;
    }
    if let Some(room) = room_for_tiles(context, &runs) {
        needs.push(room);
        return needs;
    }
    // Where the trips are set at run time, the elements that they write are as many.
    let written = values.accesses_in(runs[0]).iter().filter(|access| {
        access.is_write
            && runs.iter().filter_map(|run| run.index.as_ref()).all(|index| access.offset.mentions(index.sym))
    });
    let elements = written.filter_map(|access| facts.extent(access.root)?.divide_exactly(access.size.as_ref()?));
    let room = |count: Poly| {
        let count = values.symbols.fold(&count, Trust::AnyBuild);
        let leading = count.filter(|term| term.len() == count.degree());
        let margin = -&leading + (MAX_TRIPS - 1);
        let now = values.symbols.fold(&margin, Trust::ThisBuild).as_const()?;
        (now >= 0).then_some(margin)
    };
    let product = trips.into_iter().fold(Poly::from(1), |product, trips| product * trips);
    let margin = [product].into_iter().chain(elements).find_map(room);
    needs.extend(margin.filter(|margin| margin.degree() > 0).map(Constraint::NonNegative));
    needs
}

/// That a nest over tiles has few enough of them to count. More would cover a space that no memory holds.
pub fn room_for_tiles(context: Context, nest: &[&Run]) -> Option<Constraint> {
    let symbols = &context.facts.values.symbols;
    let (mut count, mut cells) = (Poly::from(1), 1_i64);
    for run in nest {
        let last = run.index.as_ref()?.width();
        let Origin::Derived(Operation::Binary(BinaryOp::Divide), _, width) = &symbols[last.as_sym()?].origin else {
            return None;
        };
        (count, cells) = (count * last, cells.saturating_mul(width.as_const()?));
    }
    (nest.len() == 2 && cells >= LEAST_TILE).then(|| Constraint::NonNegative(-&count + (MAX_TRIPS - 1)))
}

/// The first of the main program's own statements that leads to a kernel.
fn first_launch(context: Context, kernels: &[Kernel]) -> Option<StmtId> {
    let (program, calls) = (context.facts.program, &context.facts.calls);
    let root = program.procs[calls.main?].root()?;
    let launches = calls.callers_of(kernels.iter().map(|kernel| program.stmts[kernel.stmt()].proc));
    let leads_to_kernel = |id: StmtId| {
        kernels.iter().any(|kernel| kernel.stmt() == id)
            || program.known_callee(id).is_some_and(|callee| launches[callee])
    };
    let (first, _) = program.subtree(root).find(|(id, _)| leads_to_kernel(*id))?;
    program.children(root).find(|&child| program.contains(child, first))
}

struct Placer<'a> {
    context: Context<'a>,
    first_launch: Option<StmtId>,
}

impl Placer<'_> {
    /// Tests that run before `stmt` does, each with the statement above which it stands.
    fn place(&self, stmt: StmtId, constraint: &Constraint) -> Option<Vec<(StmtId, Test)>> {
        let mut forms = [constraint.clone()].into_iter().chain(self.on_derived_constants(constraint));
        forms.find_map(|form| self.place_as_stated(stmt, &form))
    }

    /// That a size is positive, said of the constants that grow with it, as a USE may import only those.
    fn on_derived_constants(&self, constraint: &Constraint) -> Vec<Constraint> {
        let values = &self.context.facts.values;
        let is_size = |&sym: &Sym| *constraint == Constraint::NonNegative(Poly::from(sym) - 1);
        let Some(size) = constraint.poly().symbols().find(is_size) else { return Vec::new() };
        let derived =
            values.derived_constants.get(&size).into_iter().flatten().filter_map(|id| values.constants.get(id));
        let margins = derived.map(|value| value - value.substitute(|_| Some(1.into())));
        margins.filter(|margin| values.symbols.range(margin).0 >= 0).map(Constraint::NonNegative).collect()
    }

    fn place_as_stated(&self, stmt: StmtId, constraint: &Constraint) -> Option<Vec<(StmtId, Test)>> {
        let main = self.context.facts.calls.main.and_then(|main| self.first_line_of(main));
        [false, true].into_iter().find_map(|has_variables| {
            let mut in_main = main.into_iter().chain(self.first_launch);
            let found = in_main.find_map(|above| self.test_above(above, constraint, has_variables));
            found.map(|test| vec![test]).or_else(|| self.place_near(stmt, constraint, has_variables, MAX_CALLERS))
        })
    }

    /// In the procedure of `stmt`, or before each call of it.
    fn place_near(
        &self,
        stmt: StmtId,
        constraint: &Constraint,
        has_variables: bool,
        depth: usize,
    ) -> Option<Vec<(StmtId, Test)>> {
        let (program, calls) = (self.context.facts.program, &self.context.facts.calls);
        let proc = program.stmts[stmt].proc;
        let mut around: Vec<StmtId> = [stmt].into_iter().chain(program.ancestors(stmt)).collect();
        around.extend(self.first_line_of(proc));
        if let Some(test) = around.into_iter().rev().find_map(|above| self.test_above(above, constraint, has_variables))
        {
            return Some(vec![test]);
        }
        let sites = &calls.nodes[proc].sites;
        if depth == 0 || sites.is_empty() || !calls.knows_all_calls_of(proc) {
            return None;
        }
        // The first call in a procedure finds the same place as the others.
        let is_same_caller = |a: &StmtId, b: &StmtId| program.stmts[*a].proc == program.stmts[*b].proc;
        let each =
            sites.chunk_by(is_same_caller).map(|sites| self.place_near(sites[0], constraint, has_variables, depth - 1));
        Some(each.collect::<Option<Vec<_>>>()?.concat())
    }

    fn first_line_of(&self, proc: ProcId) -> Option<StmtId> {
        let program = self.context.facts.program;
        let has_room = |id: &StmtId| {
            // A statement function leaves an empty block, and no statement may stand above one.
            let stmt = &program.stmts[*id];
            let is_empty = matches!(stmt.kind, StmtKind::Block) && stmt.end == id.next();
            !is_empty && stmt.site.group == 0 && room_at(self.context, *id).before.is_some()
        };
        program.children(program.procs[proc].root()?).find(has_room)
    }

    fn test_above(&self, stmt: StmtId, constraint: &Constraint, has_variables: bool) -> Option<(StmtId, Test)> {
        room_at(self.context, stmt).before?;
        let at = self.context.facts.names_at(Point::Before(stmt));
        let test = match test_for(constraint, &if has_variables { at } else { at.without_variables() })? {
            Test::Compare(Formula(limit), Comparison::AtLeast, value) if matches!(&limit[..], [(_, atoms)] if atoms.is_empty()) => {
                Test::Compare(value, Comparison::Less, Formula(vec![(limit[0].0.saturating_add(1), Vec::new())]))
            }
            test => test,
        };
        Some((stmt, test))
    }
}
