//! An order in which the files compile: each module before its users.

use petgraph::graphmap::DiGraphMap;
use petgraph::visit::DfsPostOrder;
use rustc_hash::FxHashMap;

use super::File;
use super::syntax::{Declaration, Unit, UnitKind};
use crate::source::FileId;

pub(super) fn sorted(files: &[File]) -> Vec<FileId> {
    let units = || files.iter().flat_map(|file| file.units.iter().map(|unit| (unit, file.ids[0])));
    let modules: FxHashMap<&str, FileId> = units()
        .filter(|(unit, _)| unit.header.kind == UnitKind::Module)
        .map(|(unit, id)| (unit.header.name.as_str(), id))
        .collect();
    let mut needs = DiGraphMap::<FileId, ()>::new();
    files.iter().for_each(|file| _ = needs.add_node(file.ids[0]));
    for (unit, id) in units() {
        needs.extend(used_modules(unit).into_iter().filter_map(|name| Some((id, *modules.get(name)?))));
    }
    let (mut search, mut order) = (DfsPostOrder::empty(&needs), Vec::new());
    for file in files {
        search.move_to(file.ids[0]);
        order.extend(std::iter::from_fn(|| search.next(&needs)));
    }
    order
}

pub(super) fn used_modules(unit: &Unit) -> Vec<&str> {
    let mut names: Vec<&str> = unit.contained.iter().flat_map(used_modules).collect();
    if let UnitKind::Submodule(parent) = &unit.header.kind {
        names.push(parent);
    }
    for declaration in &unit.declarations {
        match declaration {
            Declaration::Use { module, .. } => names.push(module),
            Declaration::Interface { bodies, .. } => names.extend(bodies.iter().flat_map(used_modules)),
            _ => {}
        }
    }
    names
}
