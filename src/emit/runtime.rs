//! The moves in C that no directive can make, as calls of a runtime.

use super::c::Printer;
use super::construct::{Call, DataKind};
use crate::analysis::naming::Formula;
use crate::analysis::sections::Part;
use crate::ir::Program;
use crate::plan::{Move, MoveKind};

const COUNTER: &str = "genacc_i";

/// A directive cannot map a member without its record, a table's rows, or a block of unknown size.
/// It also drops the update of a whole declared variable.
pub fn is_needed(program: &Program, moved: &Move) -> bool {
    program.vars[moved.section.var].path.is_some()
        || matches!(moved.section.part, Part::Rows(..) | Part::Element(_))
        || moved.kind == MoveKind::Attach
        || moved.kind == MoveKind::Refresh && moved.section.part == Part::Whole
}

/// The call for a move, without its condition.
pub fn call(program: &Program, moved: &Move, (kind, if_present): (DataKind, bool)) -> Call {
    let (printer, name) = (Printer(program), &program.vars[moved.section.var].name);
    let mut each = None;
    let mut element = |first: &Formula, count: &Formula| {
        if count.0 == [(1, Vec::new())] {
            return format!("{name}[{}]", printer.formula(first, "long"));
        }
        each = Some(format!("for (long {COUNTER} = 0; {COUNTER} < {}; {COUNTER}++)", printer.operand(count)));
        format!("{name}[{COUNTER}{}]", offset(printer, first))
    };
    let (address, bytes) = match &moved.section.part {
        Part::Count(first, count) if kind == DataKind::Attach => (format!("(void **)&{}", element(first, count)), None),
        Part::Count(first, count) => {
            (format!("{name}{}", offset(printer, first)), Some(format!("{} * sizeof *{name}", printer.operand(count))))
        }
        Part::Rows(first, count, bytes) => {
            let (row, unit) = (element(first, count), program.vars[moved.section.var].row_element_size);
            let size = |bytes: &Formula| match unit.and_then(|unit| bytes.divided(unit)) {
                Some(count) => format!("{} * sizeof **{name}", printer.operand(&count)),
                None => printer.formula(bytes, "long"),
            };
            (row, Some(bytes.as_ref().map_or("1".into(), size)))
        }
        Part::Element(_) => (name.clone(), Some("1".into())),
        _ => (format!("&{name}"), Some(format!("sizeof {name}"))),
    };
    Call { kind, condition: Vec::new(), each, address, bytes, if_present }
}

fn offset(printer: Printer, first: &Formula) -> String {
    if first.0.is_empty() { String::new() } else { format!(" + {}", printer.operand(first)) }
}
