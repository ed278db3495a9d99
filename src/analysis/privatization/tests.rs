use super::Scratch;
use crate::analysis::Facts;
use crate::analysis::testing::{program_of, root_in, run_on};

/// Whether `w` can be private if each iteration sets `filled` elements and reads four, and `main` returns `result`.
fn scratch(filled: u32, result: &str) -> Scratch {
    let program = program_of(&format!(
        "double a[100], w[4];
        int main(void) {{ for (int i = 0; i < 100; i++) {{
                for (int k = 0; k < {filled}; k++) w[k] = i + k;
                for (int k = 0; k < 4; k++) a[i] += w[3 - k];
            }}
            return {result};
        }}"
    ));
    let facts = Facts::new(&program);
    facts.scratch(run_on(&facts, 2), root_in(&facts, 2, "w"))
}

#[test]
fn an_array_that_each_iteration_fills_is_private() {
    assert!(matches!(scratch(4, "a[0]"), Scratch::Private(..)));
}

#[test]
fn an_upward_exposed_read_keeps_it_shared() {
    assert!(matches!(scratch(3, "a[0]"), Scratch::No));
}

#[test]
fn a_live_out_array_stays_shared() {
    assert!(matches!(scratch(4, "w[0]"), Scratch::Blocked(cause, _) if cause.contains("may be read")));
}
