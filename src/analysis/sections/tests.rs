use super::{Atom, DataName, Fit, Formula, Part};
use crate::analysis::Facts;
use crate::analysis::testing::{loop_on, program_of, root_in, run_on, var};
use crate::ir::Point;

#[test]
fn a_hull_encloses_all_accesses() {
    let program = program_of(
        "void f(double *a, int n) {
            for (int i = 1; i < n; i++) a[i + 1] = a[i];
        }",
    );
    let facts = Facts::new(&program);
    let at = facts.names_at(Point::Before(loop_on(&program, 2)));
    let (var_a, root) = (var(&program, "a"), root_in(&facts, 2, "a"));
    let name = DataName { var: var_a, root, offset: 0.into(), is_written: true, is_changed: true, is_holder: false };
    let accesses: Vec<_> = facts.values.accesses_in(run_on(&facts, 2)).iter().collect();
    let (section, conditions) = facts.hull(&accesses, &name, [&at, &at], Fit::Exact).unwrap();
    let n = Formula(vec![(1, vec![Atom::Var(var(&program, "n"))])]);
    assert_eq!(section.part, Part::Count(Formula(vec![(1, Vec::new())]), n));
    assert_eq!(conditions.len(), 1, "the loop must run");
}

#[test]
fn a_size_needs_a_name_in_scope() {
    let is_named = |between: &str| {
        let program = program_of(&format!(
            "void *malloc(unsigned long); int input(void);
            void f(void) {{ int n = input(); double *a = malloc(n * sizeof *a); {between}
                for (int i = 0; i < 9; i++) a[i] = 0;
            }}"
        ));
        let facts = Facts::new(&program);
        facts.name_block(root_in(&facts, 3, "a"), &facts.names_at(Point::Before(loop_on(&program, 3)))).is_some()
    };
    assert!(is_named(""));
    assert!(is_named("n = n + 1;"));
    assert!(!is_named("n = input();"));
}
