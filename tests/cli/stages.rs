//! Loops whose subscripts come from integers that double and halve, as in a transform.

use crate::support::{Project, check, check_free};

/// Sums and differences over the rows of each plane, stage by stage, through shared scratch.
const TRANSFORM: &str = "int printf(const char *, ...);
typedef struct { long a, b; } pair;
static pair planes[14][16][20], work[16][20];
static int levels(int n) { int count = 0; while (n > 1) { n /= 2; count++; } return count; }
static void transform(int count, int rows, int width, pair *x) {
    int stages = levels(rows);
    pair weight;
    for (int p = 0; p < count; p++) { // VERDICT
        int groups = rows, span = 1;
        for (int stage = 0; stage < stages; stage++) {
            groups /= 2;
            for (int g = 0; g < groups; g++) {
                weight = (pair){g + 1, stage};
                for (int k = 0; k < span; k++)
                    for (int j = 0; j < width; j++) {
                        pair u = x[(p * 16 + g * span + k) * 20 + j], v = x[(p * 16 + g * span + k + rows / 2) * 20 + j];
                        work[2 * g * span + k][j] = (pair){u.a + v.a, u.b + v.b};
                        work[2 * g * span + span + k][j] = (pair){(u.a - v.a) * weight.a, u.b - weight.b};
                    }
            }
            span *= 2;
            for (int k = 0; k < rows; k++)
                for (int j = 0; j < width; j++)
                    x[(p * 16 + k) * 20 + j] = work[k][j];
        }
    }
}
int main(int argc, char **argv) {
    pair *all = &planes[0][0][0];
    long sum = 0;
    for (int i = 0; i < 14 * 16 * 20; i++) all[i] = (pair){i % 7, i % 11};
    transform(13, 16, 20, all);
    transform(13, 8, 18, all);
    for (int i = 0; i < 14 * 16 * 20; i++) sum += (all[i].a + 3 * all[i].b) * (i % 13);
    printf(\"%ld\\n\", sum);
    return 0;
}
";

#[test]
fn stages_of_constant_size_are_followed() {
    let source = TRANSFORM.replace("VERDICT", "offload: private");
    check(&source);
    Project::new(source).verify(". --all-safe").passes();
}

#[test]
fn a_flaw_in_any_stage_or_call_keeps_the_loop_serial() {
    let flaws = [
        // No stage writes the last of an odd number of rows.
        ("transform(13, 8, 18, all)", "transform(13, 13, 18, all)"),
        ("transform(13, 8, 18, all)", "transform(13, 8 * argc, 18, all)"),
        ("+ rows / 2) * 20", "+ rows / 2 + 1) * 20"),
        ("span *= 2;", "span *= 3;"),
        ("work[2 * g * span + k][j] =", "if (u.a > 0) work[2 * g * span + k][j] ="),
        (
            "long sum = 0;",
            "long sum = 0; for (int t = 0; t < 2; t++) { sum += work[1][1].a; transform(1, 16, 20, all); }",
        ),
    ];
    for (right, wrong) in flaws {
        assert!(TRANSFORM.contains(right), "{right}");
        check(&TRANSFORM.replace("VERDICT", "serial").replace(right, wrong));
    }
}

#[test]
fn a_proof_by_stages_names_its_macros() {
    let source = TRANSFORM.replace("transform(13, 16,", "transform(13, ROWS,");
    check(&format!("#define ROWS 16\n{}", source.replace("VERDICT", "offload: assumes-macro")));
}

#[test]
fn a_tree_sum_stays_inside_its_column_only_for_a_power_of_two() {
    let source = |length: u32, verdict: &str| {
        format!(
            "program tree
  integer, parameter :: n = {length}
  real :: a(n * 41)
  integer :: column, width, level, i
  a = 1
  do column = 0, 39 ! {verdict}
    width = 1
    do level = 1, 4
      do i = 1, n, 2 * width
        a(column * n + i) = a(column * n + i) + a(column * n + i + width)
      end do
      width = 2 * width
    end do
  end do
  print *, sum(a)
end program
"
        )
    };
    check_free(&source(16, "offload"));
    check_free(&source(12, "serial"));
}
