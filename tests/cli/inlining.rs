//! A callee's text keeps its meaning where `--restructure` inlines it.

use crate::support::{Project, eager_machine};

const RESTRUCTURE: &str = "--machine eager.json --restructure";

/// Checks the program's results, and tells whether the call to `fill` is gone.
fn is_inlined(name: &str, source: String) -> bool {
    let project = Project::of(name, source).with("eager.json", eager_machine());
    project.verify(&format!(". {RESTRUCTURE}")).passes();
    !project.annotate(RESTRUCTURE).contains("fill(row)")
}

fn in_fortran(modules: &str, [callee, caller]: [&str; 2], value: &str) -> bool {
    let source = format!(
        "{modules}
module fields
  real(8) :: a(40,40) = 0, work(40)
contains
  subroutine fill(j)
    {callee}
    do i = 1, 40
      work(i) = ({value}) + j
    end do
    do i = 2, 40
      a(i,j) = a(i,j) + work(i) + work(i-1)
    end do
  end subroutine
  subroutine fill_all()
    {caller}
    integer :: row
    do row = 1, 40
      call fill(row)
    end do
  end subroutine
end module
use fields
do k = 1, 100
  call fill_all()
end do
print *, sum(a)
end
"
    );
    is_inlined("main.f90", source)
}

fn in_c([above_callee, above_caller]: [&str; 2], value: &str) -> bool {
    let source = format!(
        "#include <math.h>
#include <stdio.h>
static double a[40][40], work[40];
{above_callee}
static void fill(int j) {{
    for (int i = 0; i < 40; i++) work[i] = ({value}) + j;
    for (int i = 1; i < 40; i++) a[j][i] += work[i] + work[i - 1];
}}
{above_caller}
int main(void) {{
    for (int k = 0; k < 100; k++) {{
        for (int row = 0; row < 40; row++)
            fill(row);
    }}
    printf(\"%f\\n\", a[7][9]);
    return 0;
}}
"
    );
    is_inlined("main.c", source)
}

#[test]
fn a_constant_keeps_its_own_value() {
    assert!(in_fortran("", ["real(8), parameter :: c = 2d0 * atan(1d0)"; 2], "c * i"));
    let look_alikes = [
        ("real(8), parameter :: c = iachar('@')", ["a", "b"]),
        ("real(8) :: x(@)\nreal(8), parameter :: c = size(x)", ["3", "5"]),
        ("real(@) :: x\nreal(8), parameter :: c = digits(x)", ["4", "8"]),
        ("real(8), parameter :: c = sum([@ :: 1.5, 2.5])", ["real", "integer"]),
        ("real(8), parameter :: c = kind(.true._@)", ["1", "4"]),
    ];
    for (declaration, parts) in look_alikes {
        let [callee, caller] = parts.map(|part| declaration.replace('@', part));
        in_fortran("", [&callee, &caller], "c * i");
    }
}

#[test]
fn a_defined_operator_keeps_its_function() {
    let module = |factor: u32| {
        format!(
            "module times_{factor}
  interface operator(.scaled.)
    module procedure scaled_by_{factor}
  end interface
contains
  integer function scaled_by_{factor}(k)
    integer, intent(in) :: k
    scaled_by_{factor} = {factor} * k
  end function
end module
"
        )
    };
    let modules = module(2) + &module(3);
    assert!(in_fortran(&modules, ["use times_2", "use times_2"], ".scaled. i"));
    assert!(!in_fortran(&modules, ["use times_2", "use times_3"], ".scaled. i"));
}

#[test]
fn a_macro_applies_to_both_or_to_neither() {
    let (define, value) = ("#define fabs(x) (x)", "fabs(-1.0 * i)");
    assert!(in_c([define, ""], value));
    assert!(!in_c(["", define], value));
    assert!(!in_c([define, "#undef fabs"], value));
    assert!(!in_c(["", "#define float int"], "(float)(0.5 * i)"));
    assert!(!in_c(["static struct { double x, y; } point = {1, 2};", "#define x y"], "point.x * i"));
}
