//! The next steps and their gains, and the reports that lead with them. A step's twin is the program after its remedy.

use serde_json::Value;

use crate::support::Project;

/// A time loop around a smoothing, and around `BODY` on line 14.
const STEPS: &str = "#include <stdio.h>
#define N 4000000
static double a[N], b[N], history[2000];
static int map[N];
int main(int argc, char **argv) {
    for (int i = 0; i < N; i++) {
        a[i] = i % 7;
        map[i] = (i + argc) % N;
    }
    for (int t = 0; t < 2000; t++) {
        for (int i = 1; i < N - 1; i++)
            b[i] = (a[i - 1] + a[i + 1]) / 2;
        history[t] = b[9];
        BODY
    }
    printf(\"%g %g\\n\", a[5], history[argc]);
}
";
const COPY: &str = "for (int i = 0; i < N; i++)\n a[i] = b[i];\n";
const SCATTER: &str = "for (int i = 0; i < N; i++)\n a[map[i]] = b[i];\n";
const CHECKED: &str = "for (int i = 0; i < N; i++) {\n if (b[i] < 0) puts(\"negative\");\n b[i] *= 0.5;\n }\n";

fn with_body(body: &str) -> Project {
    Project::new(STEPS.replace("BODY", body))
}

fn report(project: &Project) -> Value {
    project.explain_json("--no-hints")
}

/// The code and the line of each obstacle of a step.
fn obstacles(step: &Value) -> Vec<(&str, u64)> {
    let all = step["obstacles"].as_array().unwrap_or_else(|| panic!("no step: {step}"));
    all.iter().map(|found| (found["code"].as_str().unwrap(), found["line"].as_u64().unwrap())).collect()
}

/// Returns the first step.
fn assert_promise_holds(blocked: &Project, expected: &[(&str, u64)], mended: &Project) -> Value {
    let (before, after) = (report(blocked), report(mended));
    let step = &before["advice"][0];
    let mut found = obstacles(step);
    found.sort();
    assert_eq!(found, expected, "{step:#}");
    assert_eq!(step["before_s"], before["estimate"]["offloaded_s"]);
    let ratio = after["estimate"]["offloaded_s"].as_f64().unwrap() / step["after_s"].as_f64().unwrap();
    assert!((0.8..1.25).contains(&ratio), "{ratio} times the promise of {step:#}");
    step.clone()
}

fn closing(project: &Project, options: &str) -> String {
    project.genacc(&format!("annotate . --diff {options}")).succeeds().stderr
}

#[test]
fn a_program_that_moves_whole_gets_no_advice() {
    let found = report(&with_body(COPY));
    assert_eq!(found["advice"], Value::Array(Vec::new()));
    let roles: Vec<_> = found["loops"].as_array().unwrap().iter().map(|found| &found["role"]).collect();
    assert_eq!(roles, ["nest", "repeats", "nest", "nest"]);
}

#[test]
fn an_assertion_gains_what_was_promised() {
    let mended = with_body(&format!("// genacc: independent\n{SCATTER}"));
    let step = assert_promise_holds(&with_body(SCATTER), &[("unknown-subscript", 15)], &mended);
    assert_eq!((&step["placed"], &step["obstacles"][0]["statement"]), (&true.into(), &"a[map[i]] = b[i];".into()));
}

#[test]
fn all_obstacles_of_a_nest_are_one_step() {
    let blocked =
        with_body("for (int i = 0; i < N; i++) {\n if (b[i] < 0) puts(\"negative\");\n a[map[i]] = b[i];\n }");
    let mended = with_body(&format!("// genacc: independent\n{SCATTER}"));
    assert_promise_holds(&blocked, &[("side-effect", 15), ("unknown-subscript", 16)], &mended);
}

#[test]
fn a_later_step_starts_where_the_one_before_ends() {
    let other = "static double c[N / 4];\n for (int i = 1; i < N / 4; i++)\n c[i] = c[i - 1] + 1 / (1 + c[i]);\n history[t] += c[77];\n";
    let found = report(&with_body(&format!("{CHECKED}{COPY}{other}")));
    let steps = found["advice"].as_array().unwrap();
    assert_eq!(steps.iter().map(obstacles).collect::<Vec<_>>(), [[("side-effect", 15)], [("dependence", 22)]]);
    assert_eq!(steps[0]["after_s"], steps[1]["before_s"]);
}

#[test]
fn a_cold_loop_that_pulls_the_data_back_is_the_blocker() {
    let edge = "for (int i = 0; i < 1000; i++)\n a[map[i]] = i;\n";
    let mended = with_body(&format!("{COPY}// genacc: independent\n{edge}"));
    assert_promise_holds(&with_body(&format!("{COPY}{edge}")), &[("unknown-subscript", 17)], &mended);
}

#[test]
fn a_sum_in_memory_is_not_called_too_small() {
    let sum = |total: &str| format!("for (int i = 0; i < N; i++)\n {total} += a[i] * b[i];\n");
    let blocked = with_body(&format!("{COPY}{}", sum("history[t]")));
    let mended = with_body(&format!("{COPY}double sum = 0;\n{}history[t] += sum;", sum("sum")));
    assert_promise_holds(&blocked, &[("contention", 17)], &mended);
    assert_eq!(blocked.explain("--no-hints").loop_at("main.c", 16).reasons[0].code, "contention");
}

#[test]
fn output_in_each_step_is_priced_by_its_transfers() {
    let blocked = with_body(&format!("{COPY}fwrite(a, 8, N, stdout);"));
    assert_promise_holds(&blocked, &[("transfers-dominate", 16)], &with_body(COPY));
}

#[test]
fn a_users_directive_is_blamed_and_not_the_cost() {
    let source = STEPS.replace("BODY", COPY);
    let threaded = Project::new(source.replace("for (int i", "#pragma acc kernels\nfor (int i"));
    assert_promise_holds(&threaded, &[("user-directive", 13)], &Project::new(source));
    let messages = closing(&threaded, "");
    assert!(
        messages.contains("Nothing moves, because of [user-directive]") && !messages.contains("pays"),
        "{messages}"
    );
}

#[test]
fn nothing_pays_only_if_cost_is_the_cause() {
    let program = |store: &str| {
        Project::new(format!(
            "int a[99];\nint main(void) {{\n for (int i = 1; i < 99; i++)\n {store};\n return a[5];\n}}"
        ))
    };
    assert!(closing(&program("a[i] = i"), "").contains("Nothing here pays"));
    assert!(
        closing(&program("a[i] = a[i - 1] * 3"), "").contains("Nothing moves, because of [dependence] at main.c:3.")
    );
    assert!(closing(&with_body(COPY), "--skip main").contains("Nothing moves, because of [skipped]"));
}

#[test]
fn a_loop_that_is_rightly_serial_gets_no_advice() {
    let program = |body: &str| {
        Project::new(format!(
            "static double a[9000][9000];\nint main(int argc, char **argv) {{\n double x = argc;\n{body}\n return x + a[9][argc];\n}}"
        ))
    };
    let table = "for (int i = 1; i < 9000; i++)\n for (int j = 1; j < 9000; j++)\n for (int k = 0; k < 30; k++)\n a[i][j] += a[i - 1][j] / (k + a[i][j - 1]);";
    for body in ["for (long t = 0; t < 9000000000; t++)\n x += 0.1 / x;", table] {
        let found = report(&program(body));
        assert!(found["estimate"]["serial_s"].as_f64().unwrap() > 2.0);
        assert_eq!(found["advice"], Value::Array(Vec::new()), "{body}");
    }
    // The same sweep, repeated, is a relaxation.
    let relaxed = report(&program(&format!("for (int t = 0; t < 50; t++)\n{table}")));
    assert_eq!(relaxed["advice"][0]["obstacles"][0]["nest"]["line"], 5);
}

#[test]
fn annotate_offers_restructuring_only_where_it_gains() {
    let source = "program p
  real(8), save :: a(4000000), b(4000000)
  a = 1
  do it = 1, 5000
    b = sqrt(a + 1)
    a = b
    print *, a(9)
  end do
end
";
    let project = Project::of("main.f90", source);
    assert!(!closing(&project, "--no-hints").contains("--restructure"));
    let messages = project.genacc("annotate .").succeeds().stderr;
    assert!(messages.contains("--restructure would change main.f90:") && !messages.contains(".genacc"), "{messages}");
    assert_eq!(project.files().len(), 1);
    let after = project.explain("--restructure").estimate.offloaded_s;
    let promised: f64 = messages.rsplit("for a predicted ").next().unwrap().split(' ').next().unwrap().parse().unwrap();
    assert!((after / promised - 1.0).abs() < 0.1, "{after} s, after\n{messages}");
    assert!(!closing(&with_body(SCATTER), "").contains("--restructure"));
}

#[test]
fn a_remedy_is_in_the_users_language() {
    let fortran = "subroutine f(a, b, map, n)
  real, pointer :: a(:), b(:)
  integer :: map(n)
  do i = 1, n
    a(i) = b(map(i))
  end do
end
";
    let c = "void f(float *a, float *b, int *map, int n) {\n for (int i = 0; i < n; i++)\n a[i] = b[map[i]];\n}";
    for (name, source, is_c) in [("f.f90", fortran, false), ("f.c", c, true)] {
        let found = report(&Project::of(name, source));
        let reason = &found["loops"][0]["reasons"][0];
        assert_eq!(reason["code"], "may-alias");
        assert_eq!(reason["help"].as_str().unwrap().contains("restrict"), is_c, "{reason}");
    }
}

#[test]
fn save_is_advised_for_what_internal_procedures_share() {
    let source = "call p
end
subroutine p
  real(8), allocatable :: a(:)
  integer :: n
  ! declarations
  n = 40000000
  allocate(a(n))
  a = 1
  do it = 1, 500
    call step
  end do
  print *, a(9)
contains
  subroutine step
    integer :: i
    do i = 1, n
      a(i) = sqrt(a(i) + n)
    end do
  end subroutine
end
";
    let [blocked, mended] = [source, &source.replace("! declarations", "save")].map(|text| Project::of("p.f90", text));
    let step = assert_promise_holds(&blocked, &[("unmappable", 17)], &mended);
    assert!(step["obstacles"][0]["help"].as_str().unwrap().contains("SAVE"));
}

#[test]
fn an_operator_in_the_given_files_is_not_called_undefined() {
    let source = "module m
  type t
    real :: x
  contains
    procedure :: add
    generic :: operator(+) => add
  end type
contains
  type(t) function add(a, b)
    class(t), intent(in) :: a, b
    add%x = a%x + b%x
  end function
end module
program p
  use m
  type(t) :: v(9)
  v%x = 1
  do i = 1, 9
    v(i) = v(i) + v(i)
  end do
end
";
    let text = report(&Project::of("p.f90", source)).to_string();
    assert!(!text.contains("given files"), "{text}");
    assert!(report(&Project::of("p.f90", "call gone\nend\n")).to_string().contains("not defined in the given files"));
}

#[test]
fn a_verdict_does_not_depend_on_the_cost_options() {
    let project = Project::new("void f(double *a, double *b) {\n for (int i = 0; i < 9; i++)\n a[i] = b[i];\n}");
    let [priced, all] = ["", "--all-safe"].map(|options| project.explain(options));
    let [priced, all] = [&priced, &all].map(|report| report.loop_at("main.c", 2));
    assert_eq!((priced.decision.as_str(), all.decision.as_str()), ("host", "offload"));
    assert!(priced.parallel && all.parallel);
}

#[test]
fn advice_is_the_same_at_any_thread_count() {
    let project = with_body(&format!("{CHECKED}{SCATTER}"));
    let [one, many] = ["--no-hints --jobs 1", "--no-hints --jobs 5"].map(|options| project.explain_json(options));
    assert!(one["advice"][0].is_object());
    assert_eq!(one, many);
}

#[test]
fn the_reports_lead_with_the_answer_and_say_each_thing_once() {
    let nest = "for (int j = 0; j < 2000; j++)\n for (int i = 0; i < 2000; i++)\n b[2000 * j + i] += 1;\n";
    let project = with_body(&format!("{nest}{}{SCATTER}", SCATTER.replace("b[i];", "b[i]; /* <b> */")));
    let text = project.genacc("explain . --no-hints").succeeds().stdout.to_string();
    let page = project.genacc("explain . --no-hints --format html").succeeds().stdout.to_string();
    for (report, parts) in
        [(&text, ["Predicted on", "Step 1", " share "]), (&page, ["Predicted on", "Step 1", ">Share<"])]
    {
        assert!(parts.map(|part| report.find(part).unwrap()).is_sorted(), "{report}");
    }
    let rows: Vec<&str> = text.lines().filter_map(|line| line.split_once("%  main.c:")?.1.split(' ').next()).collect();
    assert!(rows.contains(&"14") && !rows.contains(&"15") && !rows.contains(&"10"), "{text}");
    assert!(text.contains("rightly serial around them: main.c:10"), "{text}");
    assert_eq!(text.matches("[unknown-subscript]:").count(), 1, "{text}");
    assert!(page.contains("/* &lt;b&gt; */") && !page.contains("/* <b> */"));
}
