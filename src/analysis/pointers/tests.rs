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
fn a_copy_of_a_record_keeps_its_fields_apart() {
    let program = program_of(
        "double a[9], b[9], c[9];
        typedef struct { double *x, *y; } Pair;
        typedef struct { int n; long m; long k; Pair pair; } Outer;
        Outer make(int n) { Outer one, two; one.pair.x = a; one.pair.y = b; two = one; two.pair.y = c; if (n) return one; return two; }
        Pair either(int n, Pair u, Pair v) { return n ? u : v; }
        double *second(Pair pair) { return pair.y; }
        int main(int n) {
            Outer made = make(n);
            double *p = second(made.pair), *q = made.pair.x, *r = either(n, made.pair, made.pair).x;
            return p == q && q == r;
        }",
    );
    let facts = PointerFacts::new(ProgramFacts::new(&program));
    let [p, q, r] = ["p", "q", "r"].map(|name| facts.points_to.targets_of_var(var(&program, name)));
    assert_eq!(p.as_slice(), [object(&program, "b"), object(&program, "c")]);
    assert_eq!(q.as_slice(), [object(&program, "a")]);
    assert!(r.contains(object(&program, "a")));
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
