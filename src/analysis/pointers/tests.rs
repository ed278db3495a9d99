use super::{Location, PointerFacts};
use crate::analysis::structure::ProgramFacts;
use crate::analysis::testing::{proc, program_of, var};
use crate::ir::Program;

fn object(program: &Program, name: &str) -> Location {
    Location::Object(program.vars[var(program, name)].object)
}

#[test]
fn fields_are_told_apart() {
    let program = program_of(
        "double a[9], b[9];
        struct { double *x, *y; } pair;
        int main(void) { pair.x = a; pair.y = b; double *p = pair.y; return p[0]; }",
    );
    let facts = PointerFacts::new(ProgramFacts::new(&program));
    assert_eq!(facts.points_to.targets_of_var(var(&program, "p")).as_slice(), [object(&program, "b")]);
}

#[test]
fn each_call_of_a_wrapper_is_an_allocation() {
    let program = program_of(
        "void *malloc(unsigned long);
        double *vector(int n) { return malloc(8 * n); }
        int main(void) { double *p = vector(9), *q = vector(9); return p == q; }",
    );
    let facts = PointerFacts::new(ProgramFacts::new(&program));
    let [p, q] = ["p", "q"].map(|name| facts.points_to.targets_of_var(var(&program, name)));
    assert!(!p.is_empty() && !facts.points_to.may_overlap(&p, &q));
}

#[test]
fn mod_ref_goes_up_the_calls() {
    let program = program_of(
        "double a[9], b[9];
        void copy(double *to, double *from) { *to = *from; }
        void step(void) { copy(a, b); }
        int main(void) { step(); }",
    );
    let facts = PointerFacts::new(ProgramFacts::new(&program));
    let summary = &facts.effects.procs[proc(&program, "step")];
    assert_eq!(summary.reads.as_slice(), [object(&program, "b")]);
    assert_eq!(summary.writes.as_slice(), [(object(&program, "a"), None)]);
    assert_eq!(summary.side_effect, None);
}
