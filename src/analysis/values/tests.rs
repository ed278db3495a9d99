use super::{Origin, PhiKind, Trust};
use crate::algebra::Poly;
use crate::analysis::Facts;
use crate::analysis::testing::{program_of, run_on};

#[test]
fn an_offset_is_a_polynomial_in_the_index() {
    let program = program_of(
        "void f(double *a, int n) {
            for (int i = 0; i < n; i++) { int k = 2 * i; a[k + 1] = 0; }
        }",
    );
    let facts = Facts::new(&program);
    let run = run_on(&facts, 2);
    let index = Poly::from(run.index.as_ref().unwrap().sym);
    let [write] = facts.values.accesses_in(run) else { panic!("not one access") };
    assert_eq!(write.offset, &index * 16 + 8);
    assert!(facts.values.proves(write.scope, Trust::AnyBuild, &index));
    assert!(!facts.values.proves(write.scope, Trust::AnyBuild, &(&index - 1)));
}

#[test]
fn branches_meet_in_a_phi() {
    let program = program_of(
        "void f(double *a, int n, int m, int c) { int end; if (c) end = n; else end = m;
            for (int i = 0; i <= end; i++) a[i] = 0;
        }",
    );
    let facts = Facts::new(&program);
    let last = run_on(&facts, 2).index.as_ref().unwrap().last.as_sym().unwrap();
    assert!(matches!(&facts.values.symbols[last].origin, Origin::Phi(PhiKind::Branches, from) if from.len() == 2));
}

#[test]
fn a_macro_has_its_value_only_in_this_build() {
    let program = program_of("#define N 100\nvoid f(double *a) { for (int i = 0; i < N; i++) a[i] = 0; }");
    let facts = Facts::new(&program);
    let last = &run_on(&facts, 2).index.as_ref().unwrap().last;
    assert_eq!(facts.values.symbols.fold(last, Trust::ThisBuild).as_const(), Some(99));
    assert_eq!(facts.values.symbols.fold(last, Trust::AnyBuild).as_const(), None);
}
