use super::UserClaims;
use crate::analysis::testing::{loop_on, program_of};
use crate::analysis::{Code, Facts, Rules};

/// The names that a kernel's clauses cover, with a `*` if it writes them, and then its routines.
fn needs(statement: &str) -> Result<Vec<String>, Code> {
    let program = program_of(&format!(
        "double a[99], b[99]; long double wide[99];
        static double twice(double x) {{ return 2 * x; }}
        int main(void) {{
            {statement}
        }}"
    ));
    let (facts, stmt) = (Facts::new(&program), loop_on(&program, 4));
    let proof = facts.judge(stmt, Rules::default()).unwrap();
    let needs = facts
        .kernel_needs(stmt, &proof, &UserClaims::new(&facts), &mut crate::analysis::Objections::Fatal)
        .map_err(|reason| reason.code)?;
    let data =
        needs.data.iter().map(|name| program.vars[name.var].name.clone() + if name.is_written { "*" } else { "" });
    let mut names: Vec<String> = data.collect();
    names.sort();
    names.extend(needs.routines.iter().map(|&(routine, _)| program.procs[routine].name.clone()));
    Ok(names)
}

#[test]
fn a_kernel_needs_its_arrays_and_routines() {
    assert_eq!(needs("for (int i = 0; i < 99; i++) a[i] = twice(b[i]);").unwrap(), ["a*", "b", "twice"]);
}

#[test]
fn a_parallel_loop_may_be_no_kernel() {
    assert_eq!(needs("for (int i = 0; i < 99; i++) wide[i] = 0;"), Err(Code::NotOnDevice));
    assert_eq!(needs("a[0] = 1; for (int i = 0; i < 99; i++) b[i] = 0;"), Err(Code::NoRoom));
}
