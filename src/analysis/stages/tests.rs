use crate::analysis::Facts;
use crate::analysis::testing::{program_of, run_on};

/// How many arrays the iterations over the groups of a butterfly share.
fn shared_arrays(partner: &str) -> Option<usize> {
    let program = program_of(&format!(
        "double x[128];
        int main(void) {{ int half = 1; for (int stage = 0; stage < 6; stage++) {{
            for (int group = 0; group < 32 / half; group++)
                for (int k = 0; k < half; k++) x[2 * half * group + k] += x[2 * half * group + k + {partner}];
            half = half * 2;
        }} }}"
    ));
    let facts = Facts::new(&program);
    Some(facts.shared_between_iterations(run_on(&facts, 3))?.len())
}

#[test]
fn the_groups_of_a_stage_are_apart() {
    assert_eq!(shared_arrays("half"), Some(0));
    assert_eq!(shared_arrays("2 * half"), Some(1));
}
