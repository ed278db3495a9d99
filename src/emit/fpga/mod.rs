//! OpenACC for a GPU and an FPGA together, each region marked with its device as MHOAT reads it.

use crate::emit::construct::Construct;
use crate::emit::openacc;
use crate::emit::syntax::Syntax;
use crate::emit::words::Line;

pub fn spell(syntax: Syntax, construct: &Construct) -> Vec<Line> {
    let Construct::Device { is_fpga } = construct else { return openacc::spell(syntax, construct) };
    // In Fortran, a sentinel that starts with `!$acc` would be read as OpenACC's.
    let sentinel = if syntax == Syntax::C { "#pragma" } else { "!" };
    vec![vec![format!("{sentinel} accomn target_dev({})", if *is_fpga { "FPGA" } else { "GPU" })]]
}
