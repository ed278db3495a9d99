//! Statements on whole arrays, which run on the host.

use crate::support::runs::check_program;
use crate::support::{Project, check_free};

#[test]
fn sections_are_accesses() {
    check_free(
        "subroutine s(a, totals)
            real :: a(10,51), totals(50)
            do j = 1, 50 ! parallel
                a(:,j) = 2 * a(:,j)
            end do
            do j = 1, 50 ! serial: dependence
                a(:,j) = 2 * a(:,j+1)
            end do
            do j = 1, 50 ! parallel
                where (a(:,j) < 0) a(:,j) = 0
            end do
            do j = 1, 50 ! serial: dependence
                where (a(:,j+1) < 0) a(:,j) = 0
            end do
            do j = 1, 50 ! parallel
                totals(j) = sum(a(:,j))
            end do
            do j = 1, 50 ! serial: dependence
                totals(j) = sum(totals)
            end do
        end",
    );
}

const KERNEL_LINE: usize = 5;
const STATEMENT_LINE: usize = 8;

fn time_loop_with(statement: &str) -> Project {
    let source = format!(
        "program p
            real(8) :: u(4000000), v(4000000), total
            read *, u
            do k = 1, 5000
                do i = 2, 3999999
                    v(i) = (u(i-1) + u(i+1)) / 2
                end do
                {statement}
            end do
            print *, u, total
        end"
    );
    Project::of("main.f90", source)
}

const WHOLE_ARRAY_STATEMENTS: [&str; 3] = ["u = v", "where (v > 0) u = v", "total = total + maxval(v)"];

#[test]
fn they_count_in_the_profile() {
    let share = |statement| time_loop_with(statement).explain("").loop_at("main.f90", KERNEL_LINE).share;
    assert!(share("u(1) = v(2)") > 0.95);
    for statement in WHOLE_ARRAY_STATEMENTS {
        assert!(share(statement) < 0.85, "{statement}");
    }
}

#[test]
fn explain_names_the_one_that_pulls_data_back() {
    let blamed_line = |statement| {
        let report = time_loop_with(statement).explain("");
        let reasons = &report.loop_at("main.f90", KERNEL_LINE).reasons;
        reasons.iter().find(|reason| reason.code == "array-syntax").map(|reason| reason.line)
    };
    for statement in WHOLE_ARRAY_STATEMENTS {
        assert_eq!(blamed_line(statement), Some(STATEMENT_LINE), "{statement}");
    }
    assert_eq!(blamed_line("u(1:2) = v(2:3)"), None);
    assert_eq!(blamed_line("do i = 1, 4000000; u(i) = v(i); end do"), None);
}

#[test]
fn assignment_of_the_same_shape_does_not_end_residency() {
    let source = "
        real(8), allocatable :: u(:), v(:)
        allocate(u(1024), v(1024))
        u = 1
        v = 0
        do k = 1, 20
            do i = 2, 1023 ! @par
                v(i) = (u(i-1) + u(i+1)) / 2
            end do
            u = v
            do i = 1, 1024 ! @par
                u(i) = u(i) + i
            end do
        end do
        print *, sum(u)
        end";
    let project = Project::of("main.f90", source);
    check_program(&project);
    let annotated = project.annotate("--all-safe");
    let time_loop = annotated.split_once("do k").unwrap().1.rsplit_once("end do").unwrap().0;
    assert!(time_loop.contains("update device(u)"), "{annotated}");
    assert!(!time_loop.contains("copy") && !time_loop.contains(" data "), "{annotated}");
}

#[test]
fn assignment_of_another_shape_moves_the_array() {
    let source = "
        real(8), allocatable :: u(:)
        allocate(u(100))
        u = 1
        do k = 1, 5
            do i = 1, size(u) ! @par
                u(i) = u(i) + i
            end do
            u = [u, u]
        end do
        print *, size(u), sum(u)
        end";
    check_program(&Project::of("main.f90", source));
}

#[test]
fn branches_fill_scratch_between_them() {
    let solver = |last: &str| {
        format!(
            "subroutine riemann(a, f)
                real :: a(4), f(4)
                if (a(1) > 0) then
                    f = a
                    return
                end if
                if (a(2) > 0) then
                    f = -a
                    return
                end if
                {last}
            end\n"
        )
    };
    let nest = |verdict: &str, fill: &str| {
        format!(
            "subroutine s(q, fl)
                real :: q(4,50), fl(4,50), f(4)
                do j = 1, 50 ! {verdict}
                    {fill}
                    fl(:,j) = f
                end do
            end\n"
        )
    };
    let (good, bad, call) = ("parallel", "serial: dependence", "call riemann(q(:,j), f)");
    check_free(&(solver("f = 2 * a") + &nest(good, call)));
    check_free(&(solver("f(:3) = 2 * a(:3)") + &nest(bad, call)));
    check_free(&(solver("if (a(3) > 0) f = 2 * a") + &nest(bad, call)));
    let chain = |last: &str| {
        format!("if (q(1,j) > 0) then\nf = q(:,j)\nelse if (q(2,j) > 0) then\nf = -q(:,j)\nelse\n{last}\nend if")
    };
    for (verdict, fill) in [
        (good, chain("f(:2) = 0\nf(3:) = 1")),
        (good, chain("cycle")),
        (bad, chain("f(:2) = 0")),
        (bad, chain("if (q(3,j) > 0) cycle")),
        (bad, chain("goto 10") + "\nq(1,j) = 0\n10 continue"),
        (bad, chain("q(:,j) = f\ncycle")),
        (bad, "if (q(1,j) > 0) f = 1\nif (q(2,j) <= 0) f = 2".into()),
        (bad, "do k = 1, 2\nif (q(k,j) > 0) then\nf(2*k-1:2*k) = 1\nelse\nf(5-2*k:6-2*k) = 2\nend if\nend do".into()),
    ] {
        check_free(&nest(verdict, &fill));
    }
}
