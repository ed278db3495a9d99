//! The estimate traces sizes to the values that a program reads.

use crate::support::Project;

/// The inputs that `annotate` says it assumed, in its order.
fn assumed(project: &Project) -> Vec<(String, u64)> {
    let said = project.genacc("annotate . --diff").succeeds().stderr.clone();
    let list = said.lines().find_map(|line| line.split_once("the estimate takes ")?.1.split_once("; --param"));
    let pairs = list.unwrap_or_else(|| panic!("{said}")).0.split(", ").filter_map(|pair| pair.split_once(" = "));
    pairs.map(|(name, value)| (name.to_owned(), value.parse().unwrap())).collect()
}

fn share(project: &Project, options: &str, file: &str, line: usize) -> f64 {
    project.explain(options).loop_at(file, line).share
}

const SETTINGS: &str = "#include <stdio.h>
    #include <stdlib.h>
    typedef struct { int cells, parts, first, last, verbose; double *u; } Job;
    static int next(void) { int value; scanf(\"%d\", &value); return value; }
    static void load(Job *job) {
        job->verbose = next(), job->parts = next(), job->first = next(), job->last = next(), job->cells = next();
    }
    static void relax(Job job, int count) {
        for (int i = 0; i < count; i++)
            job.u[i] = 0.5 * job.u[i] + 1;
    }
    int main(void) {
        Job job;
        load(&job);
        job.u = calloc(job.cells, sizeof *job.u);
        for (int i = 0; i < job.cells / job.parts; i++)
            job.u[i] = 0.5 * job.u[i] + 1;
        for (int step = job.first; step < job.last; step++)
            relax(job, job.cells / job.parts);
        if (job.verbose)
            printf(\"%g\\n\", job.u[0]);
    }";

#[test]
fn each_input_gets_a_guess_for_its_role_under_the_name_that_it_is_read_into() {
    let project = Project::new(SETTINGS);
    let inputs = assumed(&project);
    let value = |name: &str| inputs.iter().find(|input| input.0 == name).map(|input| input.1);
    assert!(inputs[0].0 == "cells" && inputs[0].1 > 1_000_000, "{inputs:?}");
    assert_eq!([value("last"), value("parts"), value("verbose"), value("value")], [Some(1000), Some(1), None, None]);
    assert_eq!(project.explain("").loop_at("main.c", 9).decision, "offload");
}

#[test]
fn given_inputs_reach_callees_and_differences() {
    let project = Project::new(SETTINGS);
    let given = |first: u32| format!("--param cells=100000 --param first={first} --param last=1000 --param verbose=0");
    let work = |first| share(&project, &given(first), "main.c", 9) / share(&project, &given(first), "main.c", 16);
    let ratio = work(900) / work(990);
    assert!((9.0..=11.0).contains(&ratio), "{ratio}");
    assert_eq!(project.explain(&given(990)).loop_at("main.c", 9).decision, "host");
}

#[test]
fn a_call_through_a_pointer_carries_its_frequency() {
    let source = "static double a[9999];
        static void soft(void) { for (int i = 0; i < 9999; i++) a[i] += 1; }
        static void hard(void) { for (int i = 0; i < 9999; i++) a[i] += 2; }
        int main(void) {
            void (*laws[2])(void) = {0}, (*each)(void) = soft, (*once)(void) = hard;
            once();
            for (int t = 0; t < 1000; t++) each();
            return laws[0] != 0;
        }";
    // The unknown function leaves the calls unresolved.
    for source in [source.into(), format!("void other(void);{}", source.replace("return", "other(); return"))] {
        let project = Project::new(source);
        assert!(share(&project, "", "main.c", 2) > 0.95 && share(&project, "", "main.c", 3) < 0.03);
    }
}

#[test]
fn a_bound_procedure_and_a_real_clock_carry_theirs() {
    let source = "module m
        type grid
        real :: u(9999)
        contains
        procedure :: step => advance
        end type
        contains
        subroutine advance(g)
        class(grid) :: g
        do i = 1, 9999
        g%u(i) = 0.5 * g%u(i) + 1
        end do
        end subroutine
        end module
        program p
        use m
        real, parameter :: span = 50, dt = span / 5000
        class(grid), allocatable :: g
        allocate(g)
        do i = 1, 9999
        g%u(i) = 0.5 * g%u(i) + 1
        end do
        time = 0
        do while (time < span)
        call g%step()
        time = time + dt
        end do
        end";
    let work = |steps: &str| {
        let project = Project::of("main.f90", source.replace("5000", steps));
        share(&project, "", "main.f90", 10) / share(&project, "", "main.f90", 20)
    };
    let ratio = work("5000") / work("500");
    assert!((8.0..=11.0).contains(&ratio), "{ratio}");
}

#[test]
fn a_fit_with_large_caps_is_not_hot() {
    let source = "#include <math.h>
        static double a[1000000], x = 1;
        int main(void) {
            for (int k = 0; k < 100000; k++) {
                for (int j = 0; j < 100000; j++)
                    if (fabs((x = cos(x)) - 0.739) < 1e-3) break;
                if (x < 0.74) break;
            }
            for (int t = 0; t < 2000; t++)
                for (int i = 0; i < 1000000; i++) a[i] = 0.5 * a[i] + x;
        }";
    assert!(share(&Project::new(source), "", "main.c", 10) > 0.9);
}
