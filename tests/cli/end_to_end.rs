//! Annotated programs must print what the serial ones print, on a device with separate memory.
//!
//! In `tests/programs`, a loop marked `@par` must be offloaded, one marked `@seq` must not, and one
//! marked `@guard` only behind a run-time test. Lines of the form `// test: SETTING` say:
//!
//! | Setting | Meaning |
//! |---|---|
//! | `by-cost` | The cost model decides, in place of `--all-safe` |
//! | `untouched` | Nothing is inserted |
//! | `build=FLAG` | GCC gets this flag, and genacc does not |
//! | `arg=WORD` | The program gets this argument |
//! | `max-kb=N`, `max-launches=N` | Limits on what the device counts |

use std::path::Path;

use crate::support::{Project, SMOOTHING, repository};

const SMALL_SIZE: &str = "-DN=32 -DSTEPS=10";

#[derive(Default)]
struct Settings {
    by_cost: bool,
    untouched: bool,
    must_launch: bool,
    flags: String,
    args: String,
    max_kb: Option<u64>,
    max_launches: Option<u64>,
}

impl Settings {
    fn written_in(project: &Project) -> Self {
        let text: String = project.files().iter().map(|(_, bytes)| bytes.to_string()).collect();
        let mut settings = Self { must_launch: text.contains("// @par"), ..Self::default() };
        for setting in text.lines().filter_map(|line| line.strip_prefix("// test: ")) {
            match setting.split_once('=').unwrap_or((setting, "")) {
                ("by-cost", "") => settings.by_cost = true,
                ("untouched", "") => settings.untouched = true,
                ("build", flag) => settings.flags += &format!(" {flag}"),
                ("arg", word) => settings.args += &format!(" {word}"),
                ("max-kb", limit) => settings.max_kb = Some(limit.parse().unwrap()),
                ("max-launches", limit) => settings.max_launches = Some(limit.parse().unwrap()),
                _ => panic!("unknown setting `{setting}`"),
            }
        }
        settings
    }

    fn options(&self) -> &str {
        if self.by_cost { "" } else { "--all-safe" }
    }
}

fn copy_of_program(folder: &str, name: &str) -> Project {
    let path = repository(folder).join(name);
    Project::copy_of(&if path.is_dir() { path } else { path.with_extension("c") })
}

fn check_marks(project: &Project, options: &str) {
    let report = project.explain(options);
    for (file, bytes) in project.files() {
        for (line, text) in (1..).zip(bytes.to_string().lines()) {
            let Some((_, mark)) = text.split_once("// @") else { continue };
            let found = report.loop_at(&file, line);
            let is_spread = found.decision == "offload" || found.decision == "inside" && found.parallel;
            let holds = match mark {
                "par" => is_spread,
                "seq" => !is_spread,
                "guard" => !is_spread || found.has_reason("guarded"),
                _ => panic!("{file}:{line} has the unknown mark `{mark}`"),
            };
            assert!(holds, "{}\n{found:#?}", text.trim());
        }
    }
}

fn check_annotated_run(project: &Project, settings: &Settings) {
    let original = project.files();
    let serial = project.run_on_host(&settings.flags, &settings.args);
    assert!(!serial.stdout.is_empty(), "the program prints nothing to compare");

    project.genacc(&format!("annotate . {}", settings.options())).succeeds();
    let annotated = project.files();
    let listing: String = annotated.iter().map(|(name, bytes)| format!("--- {name}\n{bytes}")).collect();
    assert!(!settings.untouched || annotated == original, "offloading cannot pay here:\n{listing}");
    project.genacc(&format!("annotate . --check {}", settings.options())).succeeds();

    let device = project.run_on_device(&settings.flags, &settings.args);
    assert!(device.agrees_with(&serial), "{serial:?}\n{device:?}\n{listing}");
    assert!(!settings.must_launch || device.launches > 0, "no kernel ran:\n{listing}");
    assert!(settings.max_launches.is_none_or(|limit| device.launches <= limit), "{device:?}\n{listing}");
    assert!(settings.max_kb.is_none_or(|limit| device.bytes_moved <= limit * 1024), "{device:?}\n{listing}");

    project.genacc("strip .").succeeds();
    assert_eq!(project.files(), original);
}

fn check_test_program(name: &str) {
    let project = copy_of_program("tests/programs", name);
    let settings = Settings::written_in(&project);
    check_marks(&project, settings.options());
    check_annotated_run(&project, &settings);
}

/// Planned at the default size and run at a small one, so the clauses must name the macros.
fn check_corpus_program(name: &str, by_cost: bool) {
    let untouched = by_cost && name == "recurrence";
    // Its size is an argument, so the plan has a guard that keeps a small run on the host.
    let is_guarded = by_cost && name == "wave3d";
    let settings = Settings {
        by_cost,
        untouched,
        must_launch: !untouched && !is_guarded,
        max_launches: is_guarded.then_some(0),
        flags: SMALL_SIZE.into(),
        args: if name == "wave3d" { "32" } else { "" }.into(),
        max_kb: None,
    };
    let (project, options) = (copy_of_program("corpus/c", name), settings.options());
    assert_eq!(project.explain(options).loops.iter().all(|found| found.decision == "host"), untouched);
    check_annotated_run(&project, &settings);
}

/// A module with one test for each program in a folder.
macro_rules! programs {
    ($module:ident, $folder:literal, $check:expr, [$($name:ident)*]) => {
        mod $module {
            use super::*;

            $(#[test]
            fn $name() {
                $check(stringify!($name));
            })*

            #[test]
            fn none_is_left_out() {
                assert_all_listed(&repository($folder), &[$(stringify!($name)),*]);
            }
        }
    };
}

fn assert_all_listed(folder: &Path, listed: &[&str]) {
    for entry in folder.read_dir().unwrap() {
        let path = entry.unwrap().path();
        let is_program = path.is_dir() || path.extension().is_some_and(|extension| extension == "c");
        assert!(!is_program || listed.contains(&path.file_stem().unwrap().to_str().unwrap()), "{path:?} has no test");
    }
}

fn check_corpus_program_both_ways(name: &str) {
    check_corpus_program(name, true);
    check_corpus_program(name, false);
}

programs!(corpus, "corpus/c", check_corpus_program_both_ways, [
    heat2d mandelbrot matmul monte_carlo multigrid nbody recurrence sparse_cg wave3d
]);

programs!(programs, "tests/programs", check_test_program, [
    alias_arena alias_bytes alias_global_param alias_interior_pointers alias_same_argument alias_struct_members
    alias_wrapper aliases allocation_through_argument bitfield_sizeof buffers_by_parity build_changes_sizes
    collapse_pragma const_tables early_returns effects enum_counter extent_variable_changes free_and_reuse
    function_pointers goto_time_loop guard_unsigned_macro halo_columns header_paren_init host_in_callees
    host_reads_in_conditions host_scattered_writes host_touches_data host_unbraced_branches inactive_function
    inactive_host_access inactive_in_wrapper inactive_mid_expression inactive_sets_scalar int_counter_long_limit
    jacobi_resident kernel_called_from_both_sides local_enum long_division_chain macro_update maximum_of_casts
    mixed_sign_guard one_based one_pass_does_not_pay optional_wrapper packed_alloc partial_writes pointer_swap
    realloc_grows region_scope_shadow resident_rare_output routine_in_table routine_used_earlier scalar_two_names
    scalars setjmp_escape shadow_by_enum sizeof_struct_macro sparse_matvec spelling static_in_branch_update
    step_changes_sign subscripts swap_global_pointers swap_three_way tiny_hot_loop_does_not_pay unused_const_table
    zero_and_negative_trips
]);

#[test]
fn the_device_catches_a_missing_update() {
    let project = Project::new(SMOOTHING);
    let serial = project.run_on_host(SMALL_SIZE, "");
    let annotated = project.annotate("");
    assert!(project.run_on_device(SMALL_SIZE, "").agrees_with(&serial));

    let without_updates = annotated.split_inclusive('\n').filter(|line| !line.contains("acc update"));
    project.write("main.c", without_updates.collect::<String>());
    let stale = project.run_on_device(SMALL_SIZE, "");
    assert!(stale.run.code == Some(0) && !stale.agrees_with(&serial), "{stale:?}");
}

const FILL: &str = "
    void *calloc(unsigned long, unsigned long);
    int main(void) {
        double *a = calloc(1000, sizeof *a), **holder = &a;
        #pragma acc parallel loop CLAUSES
        for (int i = 0; i < 1000; i++) TARGET[i] = 1;
        return a[999] != 1;
    }";

#[test]
fn the_device_counts_launches_and_bytes() {
    let device = Project::new(FILL).run_on_device("-DCLAUSES=copy(a[0:1000]) -DTARGET=a", "");
    assert_eq!((device.run.code, device.launches), (Some(0), 1));
    assert!((16_000..16_200).contains(&device.bytes_moved), "{device:?}");
}

#[test]
fn the_device_faults_on_a_host_pointer() {
    let device = Project::new(FILL).run_on_device("-DCLAUSES=copyin(holder[0:1]) -DTARGET=holder[0]", "");
    assert_eq!(device.run.code, None, "{device:?}");
}

#[test]
fn annotated_programs_compile_for_nvidia_gpus() {
    for name in ["monte_carlo", "wave3d"] {
        let project = copy_of_program("corpus/c", name);
        project.genacc("annotate .").succeeds();
        // The offload compiler has no control-flow or stack protection, which some distributions turn on.
        let hardening = "-fcf-protection=none -fno-stack-protector -no-pie";
        project.compile(&format!("-O1 -fopenacc -foffload=nvptx-none -foffload-options=-lm {hardening}"));
        assert!(project.text("build/program").contains(".entry "), "{name} holds no PTX kernel");
    }
}
