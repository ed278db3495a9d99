//! Intel's offload directives for the Xeon Phi, around OpenMP for its cores.

use crate::cost::Direction;
use crate::emit::construct::{Compute, Construct, DataKind, Item};
use crate::emit::openmp;
use crate::emit::syntax::Syntax;
use crate::emit::words::{Line, Words};
use crate::plan::Mapping;

/// One item's direction, and whether the card's storage for it starts and ends here.
struct Transfer<'a> {
    item: &'a Item,
    to_device: bool,
    to_host: bool,
    allocates: bool,
    frees: bool,
}

pub fn spell(syntax: Syntax, construct: &Construct) -> Vec<Line> {
    match construct {
        Construct::Compute(compute) => [offload(syntax, compute), openmp::spell(syntax, construct)].concat(),
        Construct::EndCompute(_) => {
            [openmp::spell(syntax, construct), directive(syntax, "end offload").finish()].concat()
        }
        Construct::Data(data) | Construct::EndData(data) => {
            let is_end = matches!(construct, Construct::EndData(_));
            let transfers: Vec<Transfer> =
                data.items.iter().filter_map(|(kind, item)| Transfer::of(*kind, item, is_end)).collect();
            // One directive sends or receives, never both.
            let (back, out): (Vec<_>, Vec<_>) = transfers.into_iter().partition(|transfer| transfer.to_host);
            let lists = [out, back].into_iter().filter(|transfers| !transfers.is_empty());
            lists
                .flat_map(|transfers| {
                    clauses(syntax, directive(syntax, "offload_transfer"), &transfers, &data.condition)
                })
                .collect()
        }
        // The build line gives the card every procedure and static variable.
        _ => openmp::spell(syntax, construct),
    }
}

fn directive(syntax: Syntax, name: &str) -> Words {
    Words::starting(syntax, &format!("{} {name}", if syntax == Syntax::C { "#pragma" } else { "!dir$" }))
}

fn offload(syntax: Syntax, compute: &Compute) -> Vec<Line> {
    let transfers = compute.data.iter().map(|(mapping, item)| match *mapping {
        Mapping::Copied { to_device, to_host } => Transfer { item, to_device, to_host, allocates: true, frees: true },
        Mapping::Present => Transfer { item, to_device: false, to_host: false, allocates: false, frees: false },
    });
    let name = if compute.is_loop || syntax == Syntax::C { "offload" } else { "offload begin" };
    clauses(syntax, directive(syntax, name), &transfers.collect::<Vec<_>>(), &compute.condition)
}

fn clauses(syntax: Syntax, words: Words, transfers: &[Transfer], condition: &[String]) -> Vec<Line> {
    let truth = |holds: bool| if syntax == Syntax::C { ["0", "1"] } else { [".false.", ".true."] }[usize::from(holds)];
    let items = transfers.iter().map(|&Transfer { item, to_device, to_host, allocates, frees }| {
        let lifetime = format!("alloc_if({}) free_if({})", truth(allocates), truth(frees));
        let opening = match (to_device, to_host) {
            (true, true) => "inout(",
            (true, false) => "in(",
            (false, true) => "out(",
            // Sending nothing gives the card's pointer the address of the data that is there.
            _ if !allocates && !frees && item.is_section() => {
                return ("in(", &item.name, format!(" : length(0) {lifetime}"));
            }
            _ => "nocopy(",
        };
        (opening, &item.text, if allocates && frees { String::new() } else { format!(" : {lifetime}") })
    });
    words.keywords(["target(mic:0)"]).lists_with_endings(items).condition(condition).finish()
}

impl<'a> Transfer<'a> {
    fn of(kind: DataKind, item: &'a Item, is_end: bool) -> Option<Self> {
        let (to_device, to_host, allocates, frees) = match kind {
            DataKind::Scope(Mapping::Copied { to_host, .. }) if is_end => (false, to_host, false, true),
            DataKind::Scope(Mapping::Copied { to_device: copies, .. }) | DataKind::Enter { copies } => {
                (copies, false, true, false)
            }
            DataKind::Exit { copies } => (false, copies, false, true),
            DataKind::Finalize => (false, false, false, true),
            DataKind::Update(direction) => {
                (direction == Direction::ToDevice, direction == Direction::ToHost, false, false)
            }
            DataKind::Scope(Mapping::Present) | DataKind::UseDevice | DataKind::Attach | DataKind::Detach => {
                return None;
            }
        };
        Some(Self { item, to_device, to_host, allocates, frees })
    }
}
