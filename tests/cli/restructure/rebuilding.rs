//! Restructured code stays right under other sizes, types and flags, or stops the build with a message that names genacc.

use crate::support::{Project, Run, slow_atomics};

/// A program before and after `--restructure`.
struct Versions {
    name: &'static str,
    old: String,
    new: String,
}

impl Versions {
    #[track_caller]
    fn of(name: &'static str, source: &str, steps: &[&str]) -> Self {
        let project = Project::of(name, source).with("eager.json", slow_atomics());
        let run = project.genacc("annotate . --machine eager.json --restructure").succeeds();
        let new = project.text(name);
        steps.iter().for_each(|step| assert!(run.stderr.contains(step), "no `{step}`:\n{}\n{new}", run.stderr));
        project.genacc("strip .").succeeds();
        assert_eq!(project.text(name), source);
        Self { name, old: source.into(), new }
    }

    /// What the program prints after an edit, or else the compiler's messages.
    fn output(&self, text: &str, [old, new]: [&str; 2], flags: &str) -> Result<String, String> {
        assert!(text.contains(old), "no `{old}` in:\n{text}");
        let project = Project::of(self.name, text.replacen(old, new, 1));
        let build = Run::of(&mut project.command("gfortran", &format!("{flags} {}", self.name)));
        if build.code != Some(0) {
            return Err(build.stderr);
        }
        Ok(Run::of(&mut project.command(project.path("a.out"), "")).succeeds().stdout.to_string())
    }

    #[track_caller]
    fn agree(&self, edit: [&str; 2], flags: &str) {
        let expected = self.output(&self.old, edit, flags).unwrap();
        assert_eq!(self.output(&self.new, edit, flags), Ok(expected), "{}", self.new);
    }

    #[track_caller]
    fn stop(&self, edit: [&str; 2], flags: &str) {
        let outcome = self.output(&self.new, edit, flags);
        assert!(outcome.as_ref().is_err_and(|messages| messages.contains("genacc")), "{outcome:?}\n{}", self.new);
    }
}

const UNEDITED: [&str; 2] = ["", ""];

#[test]
fn sizes_in_c_are_tested() {
    let source = "\
#include <stdio.h>
#include <stdlib.h>
#ifndef PARTS
#define PARTS 3
#endif
static double a[2000], sums[PARTS];
static void count(double *bins, int width) {
    for (int i = 0; i < 2000; i++)
        bins[(int)a[i] % width] += a[i];
}
int main(void) {
    int width = 4;
    double *bins = calloc(width, sizeof *bins), fixed[4] = {0};
    for (int i = 0; i < 2000; i++) a[i] = i * i % 23;
    for (int round = 0; round < 50; round++) {
        count(bins, width);
        puts(\"counted\");
        for (int i = 0; i < 2000; i++)
            fixed[(int)a[i] & 3] += 1;
        puts(\"fixed\");
        for (int i = 0; i < 2000; i++)
            for (int part = 0; part < PARTS; part++)
                sums[part] += a[i] * part;
    }
    printf(\"%f %f %f\\n\", bins[width - 1], fixed[3], sums[PARTS - 1]);
    return 0;
}
";
    let versions =
        Versions::of("main.c", source, &["if `width == 4`", "each element of `fixed`", "each element of `sums`"]);
    versions.agree(UNEDITED, "");
    versions.agree(["width = 4", "width = 7"], "");
    versions.stop(["fixed[4]", "fixed[8]"], "");
    versions.stop(UNEDITED, "-DPARTS=5");
}

#[test]
fn sizes_in_fortran_are_tested() {
    let source = "\
      module fields
      integer, parameter :: n = 40, nb = 4
      real :: a(n,n) = 0, work(n)
      contains
      subroutine fill(j)
      integer, parameter :: taps = 3
      dimension weights(taps)
      do k = 1, taps
        weights(k) = k + j
      end do
      do i = 1, n
        work(i) = weights(taps) / 3 + i
      end do
      do i = 2, n
        a(i,j) = a(i,j) + work(i) + work(i-1)
      end do
      end subroutine
      end module
      use fields
      real :: h(nb) = 0
      do m = 1, 100
        do j = 1, n
          call fill(j)
        end do
      end do
      do m = 1, 100
        do j = 1, n
          do i = 1, n
            k = 1 + mod(i*j, nb)
            h(k) = h(k) + 1
          end do
        end do
        print *, h(nb)
      end do
      print *, a(7,9)
      end
";
    let versions = Versions::of("main.f", &format!("      {source}"), &["inlined `fill`", "each element of `h`"]);
    versions.agree(UNEDITED, "-fdefault-real-8 -fdefault-integer-8");
    versions.stop(["nb = 4", "nb = 8"], "");
    versions.stop(["taps = 3", "taps = 5"], "");
}

#[test]
fn scratch_that_a_callee_sees_in_another_shape_is_replaced() {
    let source = "\
integer, parameter :: n = 40
integer first
real :: a(n,n) = 1, work(2*n*n)
first = 2
do m = 1, 100
  do j = 2, n
    call sweep(a, work, first, n, j)
  end do
end do
print *, a(7,9)
end
subroutine sweep(a, t, low, n, j)
real :: a(n,n), t(2,n+1,n)
do i = low, n
  t(2,i,1) = a(i,j-1) / 2
end do
do i = low, n
  a(i,j) = t(2,i,1) + a(i-1,j) / 4
end do
end
";
    let versions = Versions::of("main.f90", source, &["inlined `sweep`"]);
    versions.agree(UNEDITED, "");
    versions.stop(["n = 40", "n = 50"], "");
}

#[test]
fn new_variables_have_the_users_types() {
    let source = "\
#include <stdio.h>
#ifdef WIDE
typedef double real_t;
typedef long count_t;
#else
typedef float real_t;
typedef int count_t;
#endif
static real_t a[2000];
static struct { real_t total; } box;
int main(void) {
    real_t last = 0;
    count_t at = (count_t)4294967301;
    for (int i = 0; i < 2000; i++) a[i] = (real_t)1 / (i + 3);
    for (int round = 0; round < 50; round++) {
        for (int i = 0; i < 2000; i++)
            box.total += a[i];
        puts(\"summed\");
        for (int i = 0; i < 2000; i++) {
            last = a[i] / 3;
            a[i] += last;
        }
        puts(\"grown\");
        for (int i = 0; i < 2000; i++) {
            a[i] += at;
            at += 3;
        }
    }
    printf(\"%La %La %ld\\n\", (long double)box.total, (long double)last, (long)at);
    return 0;
}
";
    let versions = Versions::of("main.c", source, &["kept `box.total`", "set `last`", "computed `at`"]);
    assert!(
        versions.new.contains("real_t last_last[1];") && versions.new.contains("count_t at_first"),
        "{}",
        versions.new
    );
    versions.agree(UNEDITED, "-DWIDE");
}

#[test]
fn an_inlined_pointer_to_rows_keeps_a_type_that_matches() {
    let source = "\
#include <stdio.h>
enum { ROWS = 40 };
static double a[ROWS][ROWS + 1], work[ROWS];
static void fill(int width, double grid[][width + 1], int j) {
    for (int i = 0; i < ROWS; i++) work[i] = i + j;
    for (int i = 1; i < ROWS; i++) grid[0][j * (ROWS + 1) + i] += work[i] + work[i - 1];
}
int main(void) {
    for (int k = 0; k < 100; k++) {
        for (int row = 0; row < ROWS; row++)
            fill(2000, a, row);
    }
    printf(\"%f\\n\", a[7][9]);
    return 0;
}
";
    Versions::of("main.c", source, &["inlined `fill`"]).agree(UNEDITED, "-Werror=incompatible-pointer-types");
}

#[test]
fn code_that_only_another_build_has_sees_the_old_variables() {
    let source = "\
#include <stdio.h>
#ifdef DEBUG
#define TRACE() (seen += total[0] + work[3])
#else
#define TRACE() ((void)0)
#endif
static double a[40][40], total[1], work[40], seen;
int main(void) {
    for (int i = 0; i < 1600; i++) a[i / 40][i % 40] = i % 7;
    for (int round = 0; round < 50; round++) {
        for (int i = 0; i < 1600; i++) {
            total[0] += a[i / 40][i % 40];
            TRACE();
        }
        puts(\"summed\");
        for (int j = 0; j < 40; j++) {
            for (int i = 0; i < 40; i++) work[i] = a[j][i] / 2;
            for (int i = 1; i < 40; i++) a[j][i] = work[i] + work[i - 1];
            TRACE();
        }
    }
    printf(\"%f %f\\n\", total[0], seen);
    return 0;
}
";
    // A plan for one build would stop the other, but none is tried when all that is safe moves.
    let project = Project::new(source).with("eager.json", slow_atomics());
    project.genacc("annotate . --machine eager.json --restructure --all-safe").succeeds();
    Versions { name: "main.c", old: source.into(), new: project.text("main.c") }.agree(UNEDITED, "-DDEBUG");
}
