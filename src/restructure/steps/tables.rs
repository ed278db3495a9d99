//! Lets a Fortran nest read a variable in the place of a PARAMETER array, which no kernel may use.
//!
//! ```text
//! do k = 0, 8                      integer :: ex_table(0:8) = ex
//!   f(k) = ex(k)*u                 do k = 0, 8
//! end do                             f(k) = ex_table(k)*u
//! ```

use std::collections::BTreeSet;

use super::{Needed, Outcome, Rewrite};
use crate::algebra::Poly;
use crate::ir::{Point, StmtId, VarId};
use crate::restructure::code::{Node, Sum, references};
use crate::restructure::listed;
use crate::restructure::scene::Scene;

const INQUIRIES: [&str; 4] = ["lbound", "ubound", "size", "kind"];

pub fn copy_tables<'a>(scene: &Scene<'a>, nodes: &'a [Node]) -> Outcome {
    let (program, node) = (scene.program, &nodes[0]);
    let stmt = node.stmt.filter(|&stmt| !scene.style.is_c() && !scene.reading.survey.is_kernel[stmt]).or_skip()?;
    let mut tables: BTreeSet<VarId> = BTreeSet::new();
    for (_, inner) in program.subtree(stmt) {
        inner.for_each_var(&mut |var| {
            let is_table = program.object_of(var).read_only && program.vars[var].bounds.is_some();
            tables.extend(is_table.then_some(var));
        });
    }
    (!tables.is_empty()).or_skip()?;
    let mut nest = node.clone();
    for &var in &tables {
        let (name, key) = (scene.name(var), scene.key_of(var));
        scene.is_spelled_out(var, node).or_refuse("a macro or a declaration in it hides a PARAMETER array")?;
        let declaration =
            declaration(scene, var, stmt).or_refuse("it uses a PARAMETER array that genacc cannot declare again")?;
        let copy = scene.fresh(&format!("{name}_table"));
        scene.declare(&declaration[0], &format!("{copy}({}) = {name}", declaration[1]));
        nest.lists_mut(&mut |list| {
            // An inquiry and an element at a fixed place stay constants, as a CASE needs.
            for found in references(list, &key, true).into_iter().rev() {
                let is_number = |at: usize| list[at].text.parse::<u32>().is_ok();
                let is_fixed = match found.subscripts.is_empty() {
                    true => found.range.start >= 2 && list[found.range.start - 2].is_any(&INQUIRIES),
                    false => found.subscripts.iter().cloned().flatten().all(is_number),
                };
                if !is_fixed && !list[0].is("case") {
                    scene.style.replace(list, found.range.start..found.range.start + 1, &copy);
                }
            }
        });
    }
    let names = listed(tables.iter().map(|&var| scene.name(var)));
    Ok(Rewrite::new(vec![nest], format!("copied {names} from a PARAMETER to a variable")))
}

/// Its type and its bounds. In a declaration, gfortran 12 takes the LBOUND of a PARAMETER for 1.
fn declaration(scene: &Scene, var: VarId, stmt: StmtId) -> Option<[String; 2]> {
    let at = Some(scene.facts.names_at(Point::Before(stmt))).filter(|at| at.can_call("size"))?;
    let range = |(axis, (lower, _)): (usize, &(Poly, Option<Poly>))| {
        let first = scene.constant_formula(lower, scene.stmts[0])?;
        let size = Sum::name(&format!("{}({},{})", scene.style.keyword("size"), scene.name(var), axis + 1));
        Some(format!("{first}:{}", size.plus(&scene.sum_of(&first), 1).offset(-1)))
    };
    let ranges: Vec<String> = scene.facts.dimensions(var, &at)?.iter().enumerate().map(range).collect::<Option<_>>()?;
    Some([scene.type_like(var, 0, scene.declared_type(var)?)?, ranges.join(", ")])
}
