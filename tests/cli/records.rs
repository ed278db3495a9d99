//! Data that kernels reach through records, and sizes that lie in their members.

use crate::support::Project;
use crate::support::changes::{Change, c_program};

const RECORDS: &str = "#include <string.h>
    typedef struct { int n; double *u; } Field;
    typedef struct { double w, z; Field *f, two[2], *many; double *p[3]; } Grid;
    static void init(Field *f, int n) {\nf->n = n;\nf->u = calloc(n, sizeof(double));\n}
    static void show(Field *f) {
        double s = 0;
        for (int i = 0; i < f->n; i++) s = 0.9 * s + f->u[i];
        printf(\"%.9g\\n\", s);
    }
    static void bump(Grid *g, int i) {\ng->f->u[i] += g->w + i;\n}
    static double other[N];";

/// Runs some steps on a grid of records. `EACH` stands for a loop over `i`. Returns the annotated source.
#[track_caller]
fn run_steps(step: &str) -> String {
    let step = step.replace("EACH", "for (int i = 0; i < N; i++)\n");
    let main = format!(
        "Grid *g = calloc(1, sizeof *g);
        g->f = malloc(sizeof(Field));
        init(g->f, N);
        init(&g->two[0], N);
        init(&g->two[1], N);
        g->many = malloc(5 * sizeof(Field));
        for (int b = 0; b < 5; b++) {{\ninit(&g->many[b], N);\n}}
        for (int b = 0; b < 3; b++) {{\ng->p[b] = calloc(N, sizeof(double));\n}}
        for (int t = 0; t < 4; t++) {{\n{step}\n}}
        STEP(other)
        show(g->f);
        show(g->two);
        show(g->two + 1);
        for (int b = 0; b < 5; b++) show(&g->many[b]);
        for (int b = 0; b < 3; b++) printf(\"%g\\n\", g->p[b][7]);"
    );
    c_program(RECORDS, &main).follows(Change::None)
}

#[test]
fn kernels_follow_records_behind_records() {
    for step in [
        "EACH g->f->u[i] += g->w * i + g->f->n;\ng->w += 1;\ng->f->u[3] = 0;",
        "EACH bump(g, i);\ng->w += 1;\nshow(g->f);",
        "EACH g->two[t & 1].u[i] += i + t;\ng->two[0].u[t] = 0;",
        "EACH g->p[t % 3][i] += i + t;\ng->p[1][t] = 0;",
        "for (int b = 0; b < 5; b++)\nfor (int i = 0; i < g->many[b].n; i++)\ng->many[b].u[i] += i + b;\ng->many[t].n -= 9;",
    ] {
        let source = run_steps(step);
        assert!(source.matches("acc parallel").count() > 1, "{source}");
    }
}

#[test]
fn the_host_may_swap_copy_and_renew_what_records_hold() {
    for host in [
        "double *old = g->f->u;\ng->f->u = g->p[0];\ng->p[0] = old;",
        "Field old = *g->f;\n*g->f = g->two[0];\ng->two[0] = old;",
        "Field copy;\nmemcpy(&copy, g->f, sizeof copy);\ncopy.u[4] = 0;\ncopy.n = 3;\nshow(&copy);",
        "show(g->f);\nfree(g->f->u);\ninit(g->f, N + t);",
        "g->f->u = realloc(g->f->u, (N + t) * sizeof(double));\ng->f->u[0] = 0;",
    ] {
        run_steps(&format!("EACH g->f->u[i] += i;\n{host}"));
    }
}

#[test]
fn members_that_share_a_block_keep_their_order() {
    run_steps("g->p[1] = g->p[0];\nfor (int b = 0; b < 2; b++)\nEACH g->p[b][i] = 0.5 * g->p[b][i] + b;");
    run_steps(
        "g->many[1] = g->many[0];\nfor (int b = 0; b < 2; b++)\nEACH g->many[b].u[i] = 0.5 * g->many[b].u[i] + b;",
    );
    run_steps("g->p[2] = t & 1 ? NULL : g->p[0];\nEACH if (g->p[2]) g->f->u[i] += g->p[2][i] + 1;\ng->p[2] = g->p[0];");
}

#[test]
fn a_lag_in_a_member_follows_every_copy_of_its_record() {
    let items = "#include <string.h>
        typedef struct { int lag, n[2]; double *u; } Job;
        static double u[N], v[N];
        static void run(Job job) {
            for (int i = 1; i < job.n[1]; i++)
                job.u[i] = job.u[i - job.lag] + i;
        }";
    for (lines, kernels) in [
        ("Job b = a;\na = b;", 2),
        ("Job b = a;\nsscanf(\"1\", \"%d\", &b.lag);\na = b;", 1),
        ("Job b = {1, {1, N}, v};\nmemcpy(&a, &b, sizeof(int));", 1),
        ("*(char *)&a = 1;", 1),
        ("a = (Job){a.lag + 1, {1, N}, a.u};", 1),
        ("Job both[2] = {a, {1, {1, N}, u}};\na = both[argc];", 1),
    ] {
        let main = format!("Job a = {{0, {{1, N}}, u}};\n{lines}\nSTEP(v)\nrun(a);\nprintf(\"%g\\n\", u[9] + v[9]);");
        let source = c_program(items, &main).follows(Change::None);
        assert_eq!(source.matches("acc parallel").count(), kernels, "{source}");
    }
}

#[test]
fn a_mapped_region_may_be_read_only_or_partly_unmapped() {
    let items = "#include <sys/mman.h>
        static double u[N];
        static void add(double *a, const double *b) {\nfor (int i = 0; i < N; i++)\na[i] += b[i] + i;\n}";
    for (access, step) in
        [("PROT_READ", "add(u, w);"), ("PROT_READ | PROT_WRITE", "add(w, u);\nif (t == 1) munmap(w + 512, 4096);")]
    {
        let main = format!(
            "double *w = mmap(0, 8192, {access}, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            for (int t = 0; t < 4; t++) {{\n{step}\n}}
            printf(\"%g %g\\n\", u[9], w[9]);"
        );
        c_program(items, &main).follows(Change::None);
    }
}

#[test]
fn a_routine_follows_no_pointer_in_a_static_record() {
    let source = "void *calloc(unsigned long, unsigned long);
        static struct { double *a; } state;
        static void by_name(double *to, int k) { to[k] = state.a[k]; }
        static void by_argument(double *to, const double *from, int k) { to[k] = from[k]; }
        int main(void) {
            double *b = calloc(99, 8);
            state.a = calloc(99, 8);
            for (int k = 0; k < 99; k++) by_name(b, k); // host: routine
            for (int k = 0; k < 99; k++) by_argument(b, state.a, k); // offload
            return b[3];
        }";
    Project::new(source).check_verdicts("--all-safe");
}

#[test]
fn a_routine_gets_a_record_with_pointers_by_value() {
    let items = "typedef struct { int n; double *x, *unused, *w; } Table;
        static Table make(int n) {
            Table t = {n, malloc(n * sizeof(double)), 0, malloc(n * sizeof(double))};
            for (int i = 0; i < n; i++) { t.x[i] = i; t.w[i] = i % 3; }
            return t;
        }
        static double weight(Table t, int i) { return t.w[i % t.n]; }
        static double at(Table t, int i) { return t.x[(7 * i) % t.n] * weight(t, i); }
        static double through(const Table *p, int i) { Table t = *p; return t.x[i % t.n]; }";
    let main = "Table t = make(N), u = make(N);
        double sum = 0;
        for (int step = 0; step < 3; step++) {
            for (int i = 0; i < N; i++) // @par
                sum += at(t, i) + 2 * at(u, i + 1);
            t.x[3] += 5;
            u.w[4] += 1;
        }
        for (int i = 0; i < N; i++)
            sum += at(t, i) + through(&u, i);
        printf(\"%g\\n\", sum);";
    let project = crate::support::changes::c_program(items, main);
    let report = project.explain("--all-safe");
    let decisions: Vec<&str> = report.loops.iter().rev().take(2).map(|found| found.decision.as_str()).collect();
    assert_eq!(decisions, ["host", "offload"], "{report:?}");
    crate::support::runs::check_program(&project);
}

#[test]
fn a_size_that_a_loop_works_out_in_a_member_names_its_allocation() {
    let items = "typedef struct { int most; double *x; } Table;
        static double *load(const int *counts, int *most) {
            *most = 0;
            for (int k = 0; k < 3; k++)
                if (counts[k] > *most) *most = counts[k];
            double *x = malloc(*most * sizeof(double));
            for (int i = 0; i < *most; i++) x[i] = (i ? x[i - 1] : 0) + i % 3;
            return x;
        }
        static double at(Table t, int i) { return t.x[i % t.most]; }";
    let main = "int counts[] = {4, 30 + argc, 7};
        Table t;
        t.x = load(counts, &t.most);
        double sum = 0;
        for (int i = 0; i < N; i++)
            sum += at(t, i);
        printf(\"%g\\n\", sum);";
    let project = crate::support::changes::c_program(items, main);
    assert_eq!(project.explain("--all-safe").loops.last().unwrap().decision, "offload");
    crate::support::runs::check_program(&project);
}
