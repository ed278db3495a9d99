//! OpenACC.

use super::construct::{Call, Compute, Construct, Data, DataKind, Operands, Spread};
use super::runtime::WHOLE_BLOCK;
use super::syntax::Syntax;
use super::words::{Line, Words, between, conjunction};
use crate::cost::Direction;
use crate::plan::{Level, Mapping};
use crate::source::{C_CLOSING, C_OPENINGS};

pub fn spell(syntax: Syntax, construct: &Construct) -> Vec<Line> {
    let directive = |name: &str| Words::new(syntax, "acc", name);
    let enclosed = |lines: Vec<Line>| between(C_OPENINGS[0], lines, C_CLOSING);
    match construct {
        Construct::Compute(compute) => {
            kernel(directive(if compute.is_loop { "parallel loop" } else { "parallel" }), compute)
        }
        Construct::EndCompute(_) => directive("end parallel").finish(),
        Construct::Loop(spread) => variables(levels(directive("loop"), spread), spread).finish(),
        Construct::Atomic(words) => directive(&format!("atomic {words}")).finish(),
        Construct::EndAtomic => directive("end atomic").finish(),
        Construct::Data(data) => data_directive(syntax, data),
        Construct::EndData(data) if matches!(data.items[..], [(DataKind::UseDevice, _), ..]) => {
            directive("end host_data").finish()
        }
        Construct::EndData(_) => directive("end data").finish(),
        Construct::Routine => directive("routine").keywords(["seq"]).finish(),
        Construct::NamedRoutine(name) => directive(&format!("routine({name})")).keywords(["seq"]).finish(),
        Construct::Declare(name) => directive("declare").clause("copyin", Some(name)).finish(),
        // GCC 12 has no `init`, and starts the device for any directive.
        Construct::StartDevice => directive("wait").finish(),
        Construct::Include => enclosed(vec![vec!["#include <openacc.h>".into()]]),
        Construct::Calls(calls) => enclosed(calls.iter().map(statement).collect()),
        _ => Vec::new(),
    }
}

fn levels(words: Words, spread: &Spread) -> Words {
    let names = spread.levels.iter().map(|level| match level {
        Level::Gang => "gang",
        Level::Worker => "worker",
        Level::Vector => "vector",
    });
    words.keywords(names).clause("collapse", spread.collapse.as_ref())
}

fn variables(words: Words, spread: &Spread) -> Words {
    words.list("private(", &spread.privates).reductions(&spread.reductions)
}

fn kernel(words: Words, compute: &Compute) -> Vec<Line> {
    let words = levels(words, &compute.spread)
        .clause("num_gangs", compute.gangs.as_ref())
        .clause("num_workers", compute.workers.as_ref())
        .clause("vector_length", compute.vector_length.as_ref());
    variables(words, &compute.spread)
        .list("firstprivate(", &compute.spread.first_values)
        .lists(compute.data.iter().map(|(mapping, item)| (data_clause(*mapping), &item.text)))
        .condition(&compute.condition)
        .finish()
}

fn data_clause(mapping: Mapping) -> &'static str {
    match mapping {
        Mapping::Copied { to_device: true, to_host: true } => "copy(",
        Mapping::Copied { to_device: true, to_host: false } => "copyin(",
        Mapping::Copied { to_device: false, to_host: true } => "copyout(",
        Mapping::Copied { to_device: false, to_host: false } => "create(",
        Mapping::Present => "present(",
    }
}

/// A move's directive and clause. The runtime's routine has the clause's name too.
pub(super) fn names_of(kind: DataKind) -> (&'static str, &'static str) {
    match kind {
        DataKind::Scope(mapping) => ("data", data_clause(mapping)),
        DataKind::UseDevice => ("host_data", "use_device("),
        DataKind::Enter { copies } => ("enter data", if copies { "copyin(" } else { "create(" }),
        DataKind::Exit { copies: true } => ("exit data", "copyout("),
        DataKind::Exit { copies: false } | DataKind::Finalize => ("exit data", "delete("),
        DataKind::Attach => ("enter data", "attach("),
        DataKind::Detach => ("exit data", "detach("),
        DataKind::Update(Direction::ToHost) => ("update", "self("),
        DataKind::Update(Direction::ToDevice) => ("update", "device("),
    }
}

fn data_directive(syntax: Syntax, data: &Data) -> Vec<Line> {
    let Some(&(kind, _)) = data.items.first() else { return Vec::new() };
    Words::new(syntax, "acc", names_of(kind).0)
        .lists(data.items.iter().map(|(kind, item)| (names_of(*kind).1, &item.text)))
        .keywords((kind == DataKind::Finalize).then_some("finalize"))
        .keywords(data.if_present.then_some("if_present"))
        .condition(&data.condition)
        .finish()
}

impl DataKind {
    /// The routine of OpenACC's runtime that makes such a move.
    pub fn routine(self) -> String {
        let prefix = if matches!(self, Self::Update(_)) { "update_" } else { "" };
        format!("acc_{prefix}{}", names_of(self).1.trim_end_matches('('))
    }
}

fn statement(call: &Call) -> Line {
    let (address, routine) = (&call.address, call.kind.routine());
    let (presence, action) = match &call.operands {
        Operands::Bytes(bytes) => {
            (call.if_present.then(|| format!("{address}, {bytes}")), vec![format!("{routine}({address}, {bytes});")])
        }
        Operands::Block => (None, vec![format!("{WHOLE_BLOCK}({routine}, {address});")]),
        // An empty row never enters, and attaching it would stop the program.
        Operands::Slot => (Some(format!("{address}, 1")), vec![format!("{routine}((void **)&{address});")]),
        Operands::DisplacedSlot(inside) => {
            let value = match inside {
                0 => format!("acc_deviceptr((void *){address})"),
                _ => format!("(char *)acc_deviceptr((char *){address} + {inside}) - {inside}"),
            };
            let words = [
                format!("acc_memcpy_to_device(acc_deviceptr(&{address}),"),
                format!("&(void *){{{value}}},"),
                "sizeof(void *));".into(),
            ];
            (Some(format!("&{address}, 1")), words.into())
        }
    };
    let (mut outer, mut inner) = (call.condition.clone(), Vec::new());
    if call.each.is_some() { &mut inner } else { &mut outer }
        .extend(presence.map(|test| format!("acc_is_present({test})")));
    let mut words = conjunction(Syntax::C, "if (", &outer, ")");
    words.extend(call.each.iter().cloned().chain(conjunction(Syntax::C, "if (", &inner, ")")).chain(action));
    words
}
