use super::ProgramFacts;
use crate::analysis::testing::{proc, program_of};

#[test]
fn recursion_and_dead_code() {
    let program = program_of(
        "int odd(int n);
        int even(int n) { return n == 0 || odd(n - 1); }
        int odd(int n) { return n != 0 && even(n - 1); }
        int unused(void) { return 1; }
        int main(void) { return even(4); }",
    );
    let calls = ProgramFacts::new(&program).calls;
    let node = |name| &calls.nodes[proc(&program, name)];
    assert!(node("even").is_recursive && node("even").has_partners && !node("main").is_recursive);
    assert!(node("odd").is_reachable && !node("unused").is_reachable);
}

#[test]
fn a_library_has_unknown_callers() {
    let program = program_of("static void inner(void) {} void outer(void) { inner(); }");
    let calls = ProgramFacts::new(&program).calls;
    assert!(calls.nodes[proc(&program, "outer")].has_unknown_callers);
    assert!(!calls.nodes[proc(&program, "inner")].has_unknown_callers);
}
