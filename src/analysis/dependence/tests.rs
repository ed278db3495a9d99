use super::{Condition, Rules, Verdict};
use crate::analysis::testing::{loop_on, program_of};
use crate::analysis::{Code, Facts};

fn verdict(body: &str) -> Verdict {
    let program = program_of(&format!(
        "#define N 100
        double a[1000]; int bin[1000];
        void f(double *p, double *q, int n) {{ for (int i = 0; i < N; i++) {{ {body} }} }}"
    ));
    Facts::new(&program).judge(loop_on(&program, 3), Rules::default())
}

#[test]
fn only_a_loop_carried_dependence_makes_a_loop_serial() {
    assert!(verdict("a[2 * i] = a[2 * i + 1] + a[2 * i];").is_ok());
    assert_eq!(verdict("a[i + 1] = a[i];").unwrap_err().code, Code::Dependence);
    assert_eq!(verdict("a[bin[i]] = i;").unwrap_err().code, Code::UnknownSubscript);
}

#[test]
fn a_proof_says_what_it_needs_of_a_macro() {
    assert!(verdict("a[i] = a[i + N];").unwrap().assumed.is_empty());
    assert!(!verdict("a[i] = a[i + 100];").unwrap().assumed.is_empty());
}

#[test]
fn pointers_that_may_alias_get_a_test() {
    let tests = verdict("p[i] = q[i + 1];").unwrap().tests;
    assert!(matches!(&tests[..], [test] if matches!(test.condition, Condition::Apart(_))));
}

#[test]
fn a_scattered_sum_is_atomic() {
    assert_eq!(verdict("\na[bin[i]] += 1;\n").unwrap().atomics.len(), 1);
}
