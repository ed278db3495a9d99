//! Tables of row pointers in their usual forms, beside the host code that real programs have.

use crate::support::changes::{Change, c_program};

/// A way to build `sheet(n)`, the index of its first row and column, and the way to free `a`.
struct Form {
    builder: &'static str,
    first: u32,
    release: &'static str,
}

/// What the host does between two steps.
const HOST_CODE: [&str; 5] = [
    "a[n / 2][argc] = t;\nshow(b, n);",
    "for (int k = 1; k < n; k += 3) {\nput(a[k], k);\nprintf(\"%g\\n\", get(b, k, 2));\n}",
    "double **old = a; a = b; b = old;\nb[2][3] = 0;",
    "#ifdef DEBUG\nshow(a, n);\n#endif",
    "show(a, n);\nRELEASE\na = sheet(n);",
];

impl Form {
    #[track_caller]
    fn is_carried(&self) {
        let Self { builder, first, release } = self;
        let each =
            format!("for (int i = {first}; i < n + {first}; i++)\nfor (int j = {first}; j < n + {first}; j++)\n");
        let items = format!(
            "static double **sheet(int n) {{\n{builder}\nreturn s;\n}}
            static void step(double **a, int n, int t) {{\n{each}a[i][j] = 0.5 * a[i][j] + i + 2 * j + t;\n}}
            static void show(double **a, int n) {{
                double s = 0;
                {each}s = 0.9 * s + a[i][j];
                printf(\"%.9g\\n\", s);
            }}
            static double get(double **a, int i, int j) {{ return a[i][j]; }}
            static void put(double *row, int j) {{\nrow[j] = -1;\n}}"
        );
        for host in HOST_CODE.map(|code| code.replace("RELEASE", release)) {
            let main = format!(
                "int n = 11 + argc;
                double **a = sheet(n);
                double **b = sheet(n);
                for (int t = 0; t < 4; t++) {{\nstep(a, n, t);\nstep(b, n, -t);\n{host}\n}}
                show(a, n);
                show(b, n);"
            );
            c_program(&items, &main).follows(Change::Flags("-DDEBUG"));
        }
    }
}

#[test]
fn rows_are_cut_from_one_block() {
    let builder = "double **s = malloc(n * sizeof *s), *cells = calloc(n * n, sizeof *cells);
        for (int r = 0; r < n; r++) s[r] = cells + r * n;";
    Form { builder, first: 0, release: "free(a[0]);\nfree(a);" }.is_carried();
}

#[test]
fn rows_start_as_null() {
    let builder = "double **s = malloc(n * sizeof *s);
        for (int r = 0; r < n; r++)
            s[r] = NULL;
        for (int r = 0; r < n; r++) {
            s[r] = calloc(n, sizeof **s);
        }";
    let release = "for (int r = 0; r < n; r++) {\nfree(a[r]);\na[r] = NULL;\n}\nfree(a);";
    Form { builder, first: 0, release }.is_carried();
}

#[test]
fn rows_are_chained_behind_their_table() {
    let builder = "double **s = calloc(1, n * sizeof(double *) + n * n * sizeof(double));
        s[0] = (double *)(s + n);
        for (int r = 1; r < n; r++)
            s[r] = s[r - 1] + n;";
    Form { builder, first: 0, release: "free(a);" }.is_carried();
}

#[test]
fn the_first_row_moves_on_in_its_slot() {
    let builder = "double **s = malloc(n * sizeof *s);
        s[0] = calloc(n * n + 1, sizeof **s);
        s[0] += 1;
        for (int r = 1; r < n; r++)
            s[r] = s[r - 1] + n;";
    Form { builder, first: 0, release: "free(a[0] - 1);\nfree(a);" }.is_carried();
}

#[test]
fn rows_and_columns_count_from_one() {
    let builder = "double **s = (double **)malloc(n * sizeof *s) - 1, *cells = calloc(n * n, sizeof *cells);
        for (int r = 1; r <= n; r++)
            s[r] = cells + (r - 1) * n - 1;";
    Form { builder, first: 1, release: "free(a[1] + 1);\nfree(a + 1);" }.is_carried();
}

#[test]
fn rows_that_overlap_are_refused() {
    for (row, verdict) in [("(double *)(a + 100) + 100 * i", "offload"), ("(double *)(a + 100) + 99 * i", "host")] {
        let main = format!(
            "double **a = malloc(100 * 8 + 100 * 100 * 8);
            for (int i = 0; i < 100; i++)
                a[i] = {row};
            for (int i = 0; i < 100; i++)
                for (int j = 0; j < 100; j++)
                    a[i][j] = i;
            return a[1][0];"
        );
        let project = c_program("", &main);
        assert_eq!(project.explain("--all-safe").loop_at("main.c", 12).decision, verdict, "{row}");
    }
}

#[test]
fn a_pitch_that_is_too_small_fails_its_guard() {
    for sizes in ["40, 30", "30, 40"] {
        let main = format!(
            "int sizes[2] = {{{sizes}}}, pitch = sizes[argc - 1], used = sizes[argc];
            STEP(w)
            for (int c = 0; c < 99; c++)
                for (int i = 0; i < used; i++)
                    w[c * pitch + i] = 0.5 * w[c * pitch + i] + c;
            printf(\"%g %g\\n\", w[31], w[65]);"
        );
        c_program("static double w[9000];", &main).follows(Change::None);
    }
}

/// Builders of `s[nx][ny][nz]`, and whether its rows are proved apart.
const CUBES: [(&str, bool); 7] = [
    (
        "s[0] = ROWS;\ns[0][0] = calloc(nx * ny * nz + 1, 8);\nif (!s[0][0])\nexit(1);\ns[0][0] += 1;
        for (int j = 1; j < ny; j++)\ns[0][j] = s[0][j - 1] + nz;
        for (int i = 1; i < nx; i++) {\ns[i] = s[i - 1] + ny;\ns[i][0] = s[i - 1][0] + ny * nz;
        for (int j = 1; j < ny; j++)\ns[i][j] = s[i][j - 1] + nz;\n}",
        true,
    ),
    (
        "s[0] = ROWS;\ns[0][0] = CELLS;\nfor (int j = 1; j < ny; j++)\ns[0][j] = s[0][j - 1] + nz;
        for (int i = 1; i < nx; i++) {\ns[i] = s[i - 1] + ny;\ns[i][0] = s[i - 1][0] + nz;
        for (int j = 1; j < ny; j++)\ns[i][j] = s[i][j - 1] + nz;\n}",
        false,
    ),
    (
        "double **rows = ROWS, *cells = CELLS;\nEACH_I {\ns[i] = rows + i * ny;\nEACH_J\ns[i][j] = cells + (i * ny + j) * nz;\n}",
        true,
    ),
    (
        "double **rows = ROWS, *cells = CELLS;\nEACH_I {\ns[i] = rows + i * ny;\nEACH_J\ns[i][j] = cells + (i + j) * nz;\n}",
        false,
    ),
    ("double *cells = CELLS;\nEACH_I {\ns[i] = ROWS_OF_PLANE;\nEACH_J\ns[i][j] = cells + (i * ny + j) * nz;\n}", false),
    (
        "EACH_I {\ns[i] = ROWS_OF_PLANE;\ns[i][0] = calloc(ny * nz, sizeof(double));
        for (int j = 1; j < ny; j++)\ns[i][j] = s[i][0] + j * nz;\n}",
        true,
    ),
    ("double **rows = ROWS;\nEACH_I {\ns[i] = rows + i * ny;\nEACH_J\ns[i][j] = calloc(nz, sizeof(double));\n}", true),
];

#[test]
fn three_levels_are_cut_in_all_usual_ways() {
    for (builder, is_apart) in CUBES {
        let builder = builder
            .replace("ROWS_OF_PLANE", "malloc(ny * sizeof(double *))")
            .replace("ROWS", "malloc(nx * ny * sizeof(double *))")
            .replace("CELLS", "calloc(nx * ny * nz, sizeof(double))")
            .replace("EACH_I", "for (int i = 0; i < nx; i++)")
            .replace("EACH_J", "for (int j = 0; j < ny; j++)");
        let mark = if is_apart { "par" } else { "seq" };
        let items = format!(
            "static double ***cube(int nx, int ny, int nz) {{\ndouble ***s = malloc(nx * sizeof *s);\n{builder}\nreturn s;\n}}"
        );
        let main = format!(
            "int n = 4 + argc;
            double ***a = cube(n, n + 1, n + 2);
            double ***b = cube(n, n + 1, n + 2);
            for (int t = 0; t < 3; t++) {{
                for (int i = 0; i < n; i++) // @{mark}
                    for (int j = 0; j <= n; j++)
                        for (int k = 0; k < n + 2; k++)
                            a[i][j][k] = 0.5 * a[i][j][k] + b[i][j][k] + i + 2 * j * k;
                b[n - 1][argc][2] = a[2][1][1];
                for (int i = 0; i < n; i++)
                    printf(\"%g %g\\n\", a[i][2][3], a[n - 1][i][2]);
            }}"
        );
        crate::support::runs::check_program(&c_program(&items, &main));
    }
}
