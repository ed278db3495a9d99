use super::Reduction;
use crate::analysis::Facts;
use crate::analysis::testing::{loop_on, program_of, var};

const SOURCE: &str = "double f(double *a, int n) { double t, previous = 0, last = 0, sum = 0, most = 0;
    for (int i = 0; i < n; i++) {
        t = a[i]; a[i] = previous; previous = t; last = t;
        sum += t;
        if (t > most) most = t;
    }
    return last + sum + most;
}";

#[test]
fn carried_and_live_out() {
    let program = program_of(SOURCE);
    let (facts, stmt) = (Facts::new(&program), loop_on(&program, 2));
    let vars = ["t", "previous", "sum"].map(|name| var(&program, name));
    assert_eq!(vars.map(|var| facts.is_carried(var, stmt)), [false, true, true]);
    assert_eq!(vars.map(|var| facts.is_read_after(var, stmt)), [false, false, true]);
}

#[test]
fn reductions() {
    let program = program_of(SOURCE);
    let facts = Facts::new(&program);
    let found =
        ["sum", "most", "previous", "last"].map(|name| facts.reduction(var(&program, name), loop_on(&program, 2)));
    assert_eq!(found, [Some(Reduction::Sum), Some(Reduction::Max), None, None]);
}

#[test]
fn correlated_branches() {
    let is_carried = |between: &str| {
        let program = program_of(&format!(
            "void f(double *a, int n) {{ double depth = 0;
                for (int i = 0; i < n; i++) {{
                    int dry = 1;
                    if (a[i] > 0) {{ depth = a[i]; dry = 0; }}
                    {between}
                    if (dry == 0) a[i] = depth;
                }}
            }}"
        ));
        Facts::new(&program).is_carried(var(&program, "depth"), loop_on(&program, 2))
    };
    assert_eq!(["", "if (i == 7) dry = 0;", "dry = a[i] < -1;"].map(is_carried), [false, true, true]);
}
