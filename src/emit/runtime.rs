//! The moves in C that no directive can make, as calls of a runtime.

use super::c::Printer;
use super::construct::{Call, DataKind, Operands};
use super::words::Line;
use crate::analysis::sections::{Extent, Formula, Part, Step};
use crate::ir::Program;
use crate::plan::{Move, MoveKind};

const COUNTERS: [&str; 6] = ["genacc_i", "genacc_j", "genacc_k", "genacc_l", "genacc_m", "genacc_n"];
pub const WHOLE_BLOCK: &str = "GENACC_WHOLE_BLOCK";

/// A directive cannot map a member without its record, a table's rows, or a block of unknown size.
/// It also drops the update of a whole declared variable.
pub fn is_needed(program: &Program, moved: &Move) -> bool {
    program.vars[moved.section.var].path.is_some()
        || matches!(moved.section.part, Part::Behind(..) | Part::Element(_))
        || moved.kind == MoveKind::Attach
        || moved.kind == MoveKind::Refresh && moved.section.part == Part::Whole
}

/// Whether a move leaves it to the runtime how large a block is.
pub fn finds_block(moved: &Move) -> bool {
    matches!((moved.kind, &moved.section.part), (MoveKind::Update { .. }, Part::Behind(_, Extent::Block(_))))
}

/// A macro that applies a routine to the mapped block around an address, or just below it. It finds the ends by bisection.
pub fn whole_block_macro() -> Line {
    [
        &format!("#define {WHOLE_BLOCK}(routine, address)"),
        "do {",
        "char *genacc_p = (char *)(address);",
        "size_t genacc_size = 1, genacc_step = (size_t)1 << 40;",
        "genacc_p -= !acc_is_present(genacc_p, 1);",
        "if (!acc_is_present(genacc_p, 1)) break;",
        "for (; genacc_step; genacc_step /= 2) {",
        "if (acc_is_present(genacc_p - genacc_step, genacc_size + genacc_step))",
        "genacc_p -= genacc_step, genacc_size += genacc_step;",
        "if (acc_is_present(genacc_p, genacc_size + genacc_step))",
        "genacc_size += genacc_step;",
        "}",
        "routine(genacc_p, genacc_size);",
        "} while (0)",
    ]
    .map(String::from)
    .into()
}

/// The pointers that some steps lead to from a name.
struct Pointers {
    text: String,
    /// The loops over them.
    loops: Vec<String>,
}

fn follow(printer: Printer, name: &str, steps: &[Step]) -> Pointers {
    let mut found = Pointers { text: name.into(), loops: Vec::new() };
    for step in steps {
        found.text += &match step {
            Step::Member(member) => format!(".{member}"),
            Step::Arrow(member) => format!("->{member}"),
            Step::Index(index) => format!("[{}]", printer.formula(index, "long")),
            Step::Each(first, count) => {
                let counter = COUNTERS
                    .get(found.loops.len())
                    .map_or(format!("genacc_{}", found.loops.len()), |&name| name.into());
                found
                    .loops
                    .push(format!("for (long {counter} = 0; {counter} < {}; {counter}++)", printer.operand(count)));
                format!("[{counter}{}]", offset(printer, first))
            }
        };
    }
    found
}

/// The call for a move, without its guard.
pub fn call(program: &Program, moved: &Move, (kind, if_present): (DataKind, bool)) -> Call {
    let (printer, var) = (Printer(program), &program.vars[moved.section.var]);
    let (name, mut each) = (&var.name, Vec::new());
    let mut pointers = |steps: &[Step]| {
        let found = follow(printer, name, steps);
        each = found.loops;
        found.text
    };
    let further =
        |pointer: &str, bytes: i64| if bytes == 0 { pointer.into() } else { format!("(char *){pointer} + {bytes}") };
    let (address, operands) = match &moved.section.part {
        Part::Count(first, count) if kind == DataKind::Attach => {
            let step = if count.0 == [(1, Vec::new())] {
                Step::Index(first.clone())
            } else {
                Step::Each(first.clone(), count.clone())
            };
            (pointers(&[step]), Operands::Slot)
        }
        Part::Count(first, count) => (
            format!("{name}{}", offset(printer, first)),
            Operands::Bytes(format!("{} * sizeof *{name}", printer.operand(count))),
        ),
        Part::Behind(steps, Extent::Bytes(bytes)) => {
            let count = var
                .row_element_size
                .filter(|_| matches!(steps[..], [Step::Index(_) | Step::Each(..)]))
                .and_then(|unit| bytes.divided(unit));
            let size = count.map_or(printer.formula(bytes, "long"), |count| {
                format!("{} * sizeof **{name}", printer.operand(&count))
            });
            (pointers(steps), Operands::Bytes(size))
        }
        Part::Behind(steps, Extent::Block(inside)) => match moved.kind {
            MoveKind::Attach | MoveKind::Detach => (pointers(steps), Operands::Slot),
            MoveKind::Repoint => (pointers(steps), Operands::DisplacedSlot(*inside)),
            MoveKind::Update { .. } => (further(&pointers(steps), *inside), Operands::Block),
            _ => (further(&pointers(steps), *inside), Operands::Bytes("1".into())),
        },
        Part::Element(_) => (name.clone(), Operands::Bytes("1".into())),
        _ => (format!("&{name}"), Operands::Bytes(format!("sizeof {name}"))),
    };
    Call {
        kind,
        condition: Vec::new(),
        each: (!each.is_empty()).then(|| each.join(" ")),
        address,
        operands,
        if_present,
    }
}

fn offset(printer: Printer, first: &Formula) -> String {
    if first.0.is_empty() { String::new() } else { format!(" + {}", printer.operand(first)) }
}
