//! How directives are laid out, and whose they are.

use super::SMOOTHINGS;
use crate::support::runs::check_program;
use crate::support::{Project, repository_text};

fn directive_lines(text: &str) -> Vec<&str> {
    text.lines().filter(|line| line.trim_start().to_lowercase().starts_with("!$acc")).collect()
}

/// Runs `source` with its `@A` and `@B` made into the longest names allowed, and returns it annotated.
#[track_caller]
fn annotate_with_long_names(file: &str, source: &str) -> String {
    let project = Project::of(file, source.replace("@A", &"a".repeat(63)).replace("@B", &"b".repeat(63)));
    check_program(&project);
    project.annotate("--all-safe")
}

#[test]
fn fixed_form_starts_in_column_1_and_ends_by_72() {
    let source = "
      double precision
     &@A,
     &@B
     &(100)
      do 10 i = 1, 100 ! @par
      @B
     &(i) = i
   10 continue
      @A=0
      do 20 i = 1, 100 ! @par
      @A=
     &@A+
     &@B
     &(i)
   20 continue
      print *,
     &@A
      end";
    let annotated = annotate_with_long_names("main.f", source);
    let lines = directive_lines(&annotated);
    assert!(lines.iter().any(|line| line.starts_with("!$acc&")), "{annotated}");
    assert!(lines.iter().all(|line| line.starts_with("!$acc") && line.len() <= 72), "{annotated}");
}

#[test]
fn free_form_ends_by_column_132_at_any_depth() {
    for margin in [0, 48, 100] {
        let margin = " ".repeat(margin);
        let source = format!(
            "real(8) :: @A = 0
            real(8) :: @B(100)
{margin}do i = 1, 100 ! @par
                @B(i) = i
                @A = &
                    @A + i
            end do
            print *, @A
            print *, @B(7)
            end"
        );
        let annotated = annotate_with_long_names("main.f90", &source);
        let lines = directive_lines(&annotated);
        assert!(lines.iter().any(|line| line.ends_with('&')), "{annotated}");
        assert!(lines.iter().all(|line| line.len() <= 132), "{annotated}");
    }
}

#[test]
fn free_form_is_indented_like_its_loop() {
    let annotated = Project::of("main.f90", super::FREE_SMOOTHING).annotate("");
    assert!(annotated.contains("\n        !$acc parallel loop"), "{annotated}");
}

#[test]
fn letter_case_follows_the_file() {
    for (file, source) in SMOOTHINGS {
        let [lower, upper] =
            [source.to_lowercase(), source.to_uppercase()].map(|text| Project::of(file, text).annotate(""));
        assert!(lower.contains("!$acc parallel loop"), "{lower}");
        assert_eq!(lower, lower.to_lowercase());
        assert_eq!(upper.replace("genacc", "GENACC"), lower.to_uppercase());
    }
}

#[test]
fn a_rerun_after_an_edit_plans_afresh() {
    let add_dependence = |source: &str| source.replace("b(i) + 1", "a(i-1)").replace("B(I) + 1", "A(I-1)");
    for (file, source) in SMOOTHINGS {
        let project = Project::of(file, source);
        let annotated = project.annotate("--all-safe");
        assert_eq!(project.annotate("--all-safe"), annotated);
        project.write(file, add_dependence(&annotated));
        assert_eq!(project.genacc("annotate . --all-safe --check").code, Some(1));
        assert_eq!(project.annotate("--all-safe"), Project::of(file, add_dependence(source)).annotate("--all-safe"));
    }
}

/// A file name, and what opens and closes a loop of the user's.
const USER_DIRECTIVES: [(&str, &str, &str); 5] = [
    ("main.f90", "  !$omp parallel do &\n  !$omp& schedule(static)\n", "  !$omp end parallel do\n"),
    ("main.f90", "!$ACC PARALLEL LOOP\n", ""),
    ("main.f", "C$OMP PARALLEL DO\nC$OMP+SCHEDULE(STATIC)\n", ""),
    ("main.f", "*$acc kernels\n", "*$acc end kernels\n"),
    ("main.f", "!$acc parallel loop\n!$acc& copy(a)\n", ""),
];

fn loop_between(opening: &str, closing: &str) -> String {
    format!(
        "      subroutine s(a)
      real a(100)
!$ignored by compilers
{opening}      do i = 1, 100
         a(i) = i
      end do
{closing}      end
"
    )
}

#[test]
fn the_users_loops_are_left_alone() {
    for (file, opening, closing) in USER_DIRECTIVES {
        let source = loop_between(opening, closing);
        let project = Project::of(file, &source);
        assert!(project.explain("--all-safe -D_OPENMP").loops[0].has_reason("user-directive"), "{source}");
        assert_eq!(project.annotate("--all-safe -D_OPENMP"), source);
        assert_eq!(project.annotate("--all-safe") == source, opening.to_lowercase().contains("$acc"));
        assert_ne!(Project::of(file, loop_between("", "")).annotate("--all-safe"), loop_between("", ""));
    }
}

#[test]
fn strip_removes_the_users_directives_only_on_request() {
    for (file, opening, closing) in USER_DIRECTIVES {
        let project = Project::of(file, loop_between(opening, closing));
        project.genacc("strip .").succeeds();
        assert_eq!(project.text(file), loop_between(opening, closing));
        project.genacc("strip . --user-directives").succeeds();
        assert_eq!(project.text(file), loop_between("", ""));
    }
}

#[test]
fn for_nvidia_a_caller_names_its_external_routine() {
    let source = "program p
  real(8) :: a(1000), twice
  do i = 1, 1000
    a(i) = twice(dble(i))
  end do
  print *, a(7)
end
function twice(x)
  real(8) :: twice, x
  twice = 2 * x
end
";
    let project = Project::of("main.f90", source);
    assert!(!project.annotate("--all-safe").contains("routine(twice)"));
    assert!(project.genacc("annotate . --all-safe").succeeds().stderr.contains("pass --machine h100-nvhpc"));
    let run = project.genacc("annotate . --all-safe --machine h100-nvhpc").succeeds();
    assert!(run.stderr.contains("build with: nvfortran -O3 -acc=gpu"), "{}", run.stderr);
    assert!(project.text("main.f90").contains("program p\n  !$acc routine(twice) seq"), "{}", project.text("main.f90"));
    project.verify(". --all-safe --machine h100-nvhpc").passes();
}

#[test]
fn declare_stands_below_the_variables_of_its_module() {
    let source = repository_text("tests/programs/fortran/module_table.f90");
    let annotated = Project::of("main.f90", source).annotate("--all-safe");
    let at = |text: &str| annotated.find(text).unwrap_or_else(|| panic!("no `{text}` in\n{annotated}"));
    assert!(at("real(8) :: table") < at("!$acc declare") && at("!$acc declare") < at("contains"), "{annotated}");
}

#[test]
fn nvidias_compiler_chooses_its_own_gangs() {
    let source = "subroutine f(a, s)\n  real :: a(9000000)\n  do i = 1, 9000000\n    s = s + a(i)\n  end do\nend\n";
    let annotated = |options: &str| Project::of("main.f90", source).annotate(&format!("--all-safe {options}"));
    assert!(annotated("").contains("num_gangs"));
    let text = annotated("--machine h100-nvhpc");
    assert!(text.contains("reduction(+:s)") && !text.contains("num_"), "{text}");
}
