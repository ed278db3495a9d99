//! What each input is for, told by the loops and allocations that it reaches.
//!
//! A *sweep* is a loop that steps through an array of numbers. The inputs behind most sweeps are the problem's sizes. Of those
//! behind other loops, the one around the most code counts the steps. One that only shortens loops is a first index or a stride.

use rustc_hash::FxHashMap;
use tracing::debug;

use super::rehearsal::{InputTable, Mask, Rehearsal, Role, Use};
use crate::ir::{Program, StmtId};

/// The guesses for the main count of steps, for a solver's iterations within a step, and for a number of kinds.
const STEPS: f64 = 1000.0;
const INNER_STEPS: f64 = 100.0;
const KINDS: f64 = 8.0;
/// An input with fewer sweeps than this share of the most, or less code in its loops, is a minor one.
const MINOR: f64 = 0.25;
/// An input behind this many loops over other loops counts blocks of the domain, since steps have few loops.
const MANY_LOOPS: usize = 5;

#[derive(Clone, Copy, Debug, Default)]
struct Evidence {
    sweeps: usize,
    /// The other loops, and the statements in the longest.
    loops: usize,
    length: usize,
    is_allocated: bool,
    /// Whether it shortens some loop or block that it does not also lengthen.
    shortens: bool,
    is_divisor: bool,
    /// Whether one of its other loops runs inside a sweep.
    is_inner: bool,
    /// The inputs with which it shares a nest of sweeps.
    partners: Mask,
    /// The least that fixed storage has room for.
    room: Option<f64>,
}

/// `sweeps` has the trips that each sweep's arrays have room for, if the source fixes that. Returns whether a role changed.
pub fn assign(
    program: &Program,
    table: &mut InputTable,
    seen: &Rehearsal,
    sweeps: &FxHashMap<StmtId, Option<f64>>,
) -> bool {
    let all: Vec<Evidence> = (0..table.inputs.len()).map(|number| evidence(program, number, seen, sweeps)).collect();
    let most = all.iter().filter(|own| !own.is_divisor).map(|own| own.sweeps).max().unwrap_or(0) as f64;
    let is_major = |own: &Evidence| own.sweeps > 0 && own.sweeps as f64 >= MINOR * most;
    let majors =
        (0..all.len()).filter(|&number| is_major(&all[number])).fold(0, |mask: Mask, number| mask | 1 << number);
    let longest = |all: &mut dyn Iterator<Item = &Evidence>| all.map(|own| own.length).max().unwrap_or(0);
    let (longest_sweeping, longest) = (
        longest(&mut all.iter().filter(|own| own.sweeps as f64 == most && most > 0.0)),
        longest(
            &mut all
                .iter()
                .filter(|own| (own.sweeps as f64) < most || most == 0.0)
                .filter(|own| own.loops < MANY_LOOPS),
        ),
    );
    let mut has_changed = false;
    for (input, own) in table.inputs.iter_mut().zip(&all) {
        // A history of the steps has sweeps too.
        let is_clock =
            own.length == longest && longest > longest_sweeping.max(1) && (own.sweeps as f64) < most.max(1.0);
        let role = match () {
            _ if own.is_divisor => Role::Count(1.0),
            _ if own.shortens && (own.sweeps == 0 || (own.sweeps as f64) < 0.5 * most) && !is_clock => Role::Count(1.0),
            _ if is_clock && own.sweeps <= 2 => Role::Steps(STEPS),
            _ if is_major(own) => Role::Size(own.room),
            _ if own.sweeps > 2 && (own.partners & majors == 0 || own.loops >= MANY_LOOPS) => Role::Size(own.room),
            _ if own.loops >= MANY_LOOPS => Role::Count(if own.sweeps == 0 { 1.0 } else { KINDS }),
            _ if own.loops > 0 && own.length == longest => Role::Steps(STEPS),
            _ if own.loops > 0 && own.length as f64 >= MINOR * longest as f64 => Role::Steps(INNER_STEPS),
            _ if own.sweeps > 0 && own.partners & majors != 0 || own.sweeps == 0 && own.loops > 0 => Role::Count(KINDS),
            _ if own.sweeps == 0 && own.is_inner => Role::Count(KINDS),
            _ if own.sweeps > 0 || own.is_allocated => Role::Size(own.room),
            _ => Role::Other,
        };
        has_changed |= std::mem::discriminant(&role) != std::mem::discriminant(&input.role);
        input.role = role;
        input.importance = match role {
            Role::Size(_) => own.sweeps as f64 / most.max(1.0),
            Role::Steps(guess) => 0.5 * guess / STEPS + 0.1,
            Role::Count(_) if own.is_divisor || own.length as f64 >= MINOR * longest as f64 && own.length > 0 => 0.1,
            Role::Count(_) | Role::Other => 0.0,
        };
    }
    for (input, own) in table.inputs.iter().zip(&all).filter(|(input, _)| input.role != Role::Other) {
        let names = table.names_of(input).iter().map(|&var| &program.vars[var].name);
        debug!("{:?} is {:?}: {own:?}", names.collect::<Vec<_>>(), input.role);
    }
    has_changed
}

fn evidence(program: &Program, number: usize, seen: &Rehearsal, sweeps: &FxHashMap<StmtId, Option<f64>>) -> Evidence {
    let (bit, mut own): (Mask, _) = (1 << number, Evidence::default());
    own.is_divisor = seen.divisors & bit != 0;
    for (stmt, &Use { raised_by, lowered_by, around, length }) in &seen.uses {
        if around & bit != 0 && sweeps.contains_key(stmt) {
            own.partners |= raised_by;
        }
        if raised_by & bit == 0 {
            own.shortens |= lowered_by & bit != 0;
            continue;
        }
        match sweeps.get(stmt) {
            _ if program.stmts[*stmt].as_loop().is_none() => own.is_allocated = true,
            Some(room) => {
                own.sweeps += 1;
                own.partners |= around | raised_by;
                // The trips may be a multiple of the input, or a product of several.
                let trips = seen.trips.get(stmt).and_then(|tally| tally.mean()).filter(|&trips| trips > 0.0);
                if let (Some(room), Some(trips), Some(value)) = (room, trips, seen.numbers.get(&number)) {
                    let fitting = value * (room / trips).powf(f64::from(raised_by.count_ones()).recip());
                    own.room = Some(own.room.map_or(fitting, |least| least.min(fitting)).floor().max(1.0));
                }
            }
            None if program.ancestors(*stmt).any(|around| sweeps.contains_key(&around)) => own.is_inner = true,
            None => (own.loops, own.length) = (own.loops + 1, own.length.max(length)),
        }
    }
    own
}
