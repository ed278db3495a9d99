use crate::analysis::Facts;
use crate::analysis::testing::{program_of, root_in};
use crate::analysis::values::Trust;

#[test]
fn swapped_buffers_stay_distinct() {
    let are_distinct = |step: &str| {
        let program = program_of(&format!(
            "double a[9], b[9];
            int main(void) {{ double *p = a, *q = b; for (int t = 0; t < 5; t++) {{
                for (int i = 0; i < 9; i++) p[i] = q[i];
                {step} }} }}"
        ));
        let facts = Facts::new(&program);
        facts.are_distinct(root_in(&facts, 3, "p"), root_in(&facts, 3, "q"))
    };
    assert!(are_distinct("double *old = p; p = q; q = old;"));
    assert!(!are_distinct("p = q;"));
}

#[test]
fn a_row_has_the_size_of_its_allocation() {
    let program = program_of(
        "void *malloc(unsigned long);
        int main(void) { double **m = malloc(4 * sizeof *m);
            for (int i = 0; i < 4; i++) m[i] = malloc(80);
            for (int i = 0; i < 4; i++) { double *row = m[i]; row[0] = 0; }
        }",
    );
    let facts = Facts::new(&program);
    let bytes = |root| facts.values.symbols.fold(&facts.extent(root).unwrap(), Trust::ThisBuild).as_const();
    let (table, row) = (root_in(&facts, 4, "m"), root_in(&facts, 4, "row"));
    assert_eq!([table, row].map(bytes), [Some(32), Some(80)]);
    assert_eq!(facts.slot_of(row).unwrap().table, table);
}
