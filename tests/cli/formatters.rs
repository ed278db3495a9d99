//! Annotated sources after a formatter.

use crate::support::{Project, Run};

const STYLES: [&str; 7] = ["LLVM", "GNU", "Google", "Chromium", "Microsoft", "Mozilla", "WebKit"];

/// Its port has long pragmas, braces, and blocks of runtime calls.
const ROWS: &str = "\
int printf(const char *, ...);
void *malloc(unsigned long);
static double the_previous_temperatures[400], the_following_temperatures[400];
int main(int count, char **words) {
    int number_of_the_rows = 19 + count;
    double **table_of_row_pointers = malloc(number_of_the_rows * sizeof *table_of_row_pointers), sum = 0;
    for (int i = 0; i < number_of_the_rows; i++)
        table_of_row_pointers[i] = malloc(20 * sizeof(double));
    for (int t = 0; t < 10; t++) {
        for (int i = 0; i < number_of_the_rows; i++)
            for (int j = 0; j < 20; j++)
                table_of_row_pointers[i][j] = i + j + t;
        for (int i = 0; i < 400; i++) {
            the_following_temperatures[i] = the_previous_temperatures[i] + 1;
            sum += the_following_temperatures[i];
        }
        if (t % 2 == 0) // Now and then.
            printf(\"%f\\n\", the_following_temperatures[t]);
        else
            for (int k = 0; k < t; k++)
                printf(\"%f\\n\", table_of_row_pointers[k][3]);
    }
    printf(\"%f\\n\", sum);
}
";

fn format(project: &Project, style: &str) {
    Run::of(project.command("clang-format", "-i main.c").arg(format!("--style={style}"))).succeeds();
}

fn without_layout(text: &str) -> String {
    text.replace([' ', '\t', '\n', '\\'], "")
}

#[test]
fn annotate_translate_and_strip_work_after_clang_format() {
    let port = Project::new(ROWS).annotate("--all-safe");
    assert!(["{ /* genacc */", "acc_attach(", " \\\n"].iter().all(|part| port.contains(part)), "{port}");
    let translated = |project: &Project| {
        project.genacc("translate main.c --emit openmp-target --out omp").succeeds();
        without_layout(&project.text("omp/main.c"))
    };
    let translation = translated(&Project::new(&port));
    for style in STYLES.into_iter().chain(["{ColumnLimit: 30, IndentPPDirectives: AfterHash, UseTab: Always}"]) {
        let project = Project::new(&port);
        format(&project, style);
        project.genacc("annotate main.c --all-safe --check").succeeds();
        assert_eq!(translated(&project), translation, "{style}");
        project.genacc("annotate main.c --all-safe --emit openmp-target").succeeds();
        format(&project, style);
        project.genacc("strip main.c").succeeds();
        assert_eq!(without_layout(&project.text("main.c")).replace("//", ""), without_layout(ROWS).replace("//", ""));
    }
}

#[test]
fn indented_fortran_directives_stay_as_they_are() {
    let source = "real a(99)\ndo i = 1, 99\na(i) = i\nend do\nprint *, a\nend\n";
    let indented = Project::of("main.f90", source).annotate("--all-safe").replace("!$acc", "   !$ACC");
    let project = Project::of("main.f90", indented.replacen("do i", "  do i", 1));
    project.genacc("annotate . --all-safe --check").succeeds();
    project.genacc("strip .").succeeds();
    assert_eq!(project.text("main.f90"), source.replacen("do i", "  do i", 1));
}
