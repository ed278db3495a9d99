//! How genacc's own time and memory grow with the program: `cargo bench --bench scale`.
//!
//! Most generated programs have one connected call graph, 20 calls deep, whose functions share arrays. The others repeat
//! one thing, as generated code does.
//! `cargo bench --bench scale -- FOLDER...` times those folders instead, each as one program, and with any
//! options of `annotate` among them. `-- cold` only times what cold code adds to `--restructure`.
//! GNU `time` measures the peak memory.

use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const DEPTH: usize = 20;
const LINES_PER_FUNCTION: usize = 20;
const RUNS: usize = 3;
const SOURCE_EXTENSIONS: [&str; 11] = ["c", "h", "f", "for", "ftn", "fpp", "f77", "f90", "f95", "f03", "f08"];

struct Shape {
    name: &'static str,
    functions_per_file: usize,
    /// How many functions of the next layer each function calls.
    calls: usize,
    /// How many global arrays there are for a number of functions.
    arrays: fn(usize) -> usize,
}

const SHAPES: [Shape; 4] = [
    Shape { name: "2 calls each, 16 arrays", functions_per_file: 50, calls: 2, arrays: |_| 16 },
    Shape { name: "1 call each, 16 arrays", functions_per_file: 50, calls: 1, arrays: |_| 16 },
    Shape { name: "2 calls each, one file", functions_per_file: usize::MAX, calls: 2, arrays: |_| 16 },
    Shape {
        name: "2 calls each, an array per 25 functions",
        functions_per_file: 50,
        calls: 2,
        arrays: |count| count / 25,
    },
];

fn function(shape: &Shape, index: usize, width: usize) -> String {
    let arrays = (shape.arrays)(width * DEPTH);
    let [a, b] = [index % arrays, (index + 1 + index / arrays % (arrays - 1)) % arrays];
    let next_layer = (index / width + 1) * width;
    let call = |which: usize| match next_layer + (index * (which + 1) + which) % width {
        callee if which < shape.calls && callee < width * DEPTH => format!("total += f{callee}(n, y, x);"),
        _ => format!("total += {which};"),
    };
    let (first, second) = (call(0), call(1));
    format!(
        "double f{index}(int n, double *x, double *y) {{
  int i, j;
  double total = 0;
  for (i = 1; i < n - 1; i++)
    for (j = 1; j < n - 1; j++)
      g{a}[i][j] = 0.25 * (g{b}[i - 1][j] + g{b}[i + 1][j] + g{b}[i][j - 1] + x[i * n + j]);
  {first}
  for (i = 0; i < n; i++) {{
    double row = 0;
    for (j = 0; j < n; j++)
      row += g{a}[i][j] * x[j];
    y[i] = row + {index};
  }}
  for (i = 1; i < 8; i++)
    y[i] += 0.5 * y[i - 1];
  if (n > {index} % 7)
    total += g{b}[1][1];
  {second}
  return total;
}}
"
    )
}

/// Writes a C program of about `lines` lines.
fn generate_c(shape: &Shape, lines: usize, folder: &Path) -> Result<()> {
    let width = lines / LINES_PER_FUNCTION / DEPTH;
    let (count, arrays) = (width * DEPTH, (shape.arrays)(width * DEPTH));
    let (mut header, mut main) = (
        String::from("#define N 1024\n"),
        String::from("#include <stdio.h>\n#include <stdlib.h>\n#include \"all.h\"\n"),
    );
    for array in 0..arrays {
        writeln!(header, "extern double g{array}[N][N];")?;
        writeln!(main, "double g{array}[N][N];")?;
    }
    let declare = |text: &mut String, index: usize| writeln!(text, "double f{index}(int, double *, double *);");
    (0..width).try_for_each(|index| declare(&mut main, index))?;
    main += "int main(void) {\n  double *x = calloc(N * N, 8), *y = calloc(N * N, 8), total = 0;\n  for (int t = 0; t < 100; t++) {\n";
    (0..width).try_for_each(|index| writeln!(main, "    total += f{index}(N, x, y);"))?;
    main += "  }\n  printf(\"%g\\n\", total);\n  return 0;\n}\n";
    for (file, indices) in (0..count).collect::<Vec<_>>().chunks(shape.functions_per_file).enumerate() {
        let bodies: String = indices.iter().map(|&index| function(shape, index, width)).collect();
        let mut text = String::from("#include <math.h>\n#include \"all.h\"\n");
        let called = bodies.split("+= f").skip(1).filter_map(|rest| rest.split('(').next()?.parse().ok());
        called
            .collect::<std::collections::BTreeSet<usize>>()
            .into_iter()
            .try_for_each(|index| declare(&mut text, index))?;
        std::fs::write(folder.join(format!("part{file}.c")), text + &bodies)?;
    }
    std::fs::write(folder.join("all.h"), header)?;
    Ok(std::fs::write(folder.join("main.c"), main)?)
}

/// The two procedures of the next layer that one calls, unless it is in the last layer.
fn callees(index: usize, width: usize) -> Option<[usize; 2]> {
    let next_layer = (index / width + 1) * width;
    (next_layer < width * DEPTH).then(|| [next_layer + index % width, next_layer + (2 * index + 1) % width])
}

/// A routine in the style of a linear algebra library: mostly comments, and calls that pass parts of matrices.
fn library_routine(index: usize, width: usize) -> String {
    let manual = "*     A is a matrix of M rows and N columns, stored with stride LDA.\n".repeat(60);
    let [first, second] = callees(index, width).map_or(["CONTINUE"; 2].map(String::from), |[first, second]| {
        [
            format!("CALL R{first}(M-J+1, JB, ALPHA, A(J,J), LDA, B, LDB, INFO)"),
            format!("CALL R{second}(JB, N-J, T, B(1,J), LDB, A(J,1), LDA, INFO)"),
        ]
    });
    format!(
        "      SUBROUTINE R{index}(M, N, ALPHA, A, LDA, B, LDB, INFO)
{manual}      INTEGER M, N, LDA, LDB, INFO, I, J, JB, NB
      DOUBLE PRECISION ALPHA, A(LDA,*), B(LDB,*), T, ZERO
      PARAMETER (ZERO = 0.0D+0, NB = 32)
      INTRINSIC ABS, MAX, MIN
      INFO = 0
      IF (M .LT. 0 .OR. N .LT. 0) THEN
         INFO = -1
      ELSE IF (LDA .LT. MAX(1, M) .OR.
     $         LDB .LT. MAX(1, M)) THEN
         INFO = -5
      END IF
      IF (INFO .NE. 0) THEN
         WRITE (*,*) 'R{index}', INFO
         RETURN
      END IF
      T = ZERO
      DO 20 J = 1, N
         DO 10 I = 1, M
            B(I,J) = ALPHA*A(I,J) + B(I,J)
            T = MAX(T, ABS(A(I,J)))
   10    CONTINUE
   20 CONTINUE
      IF (T .EQ. ZERO) GO TO 60
      DO 30 J = 1, MIN(M, N), NB
         JB = MIN(NB, N-J+1)
         {first}
         IF (INFO .NE. 0) GO TO 60
         {second}
   30 CONTINUE
      DO 50 J = N, 2, -1
         IF (A(1,J) .NE. ZERO) THEN
            DO 40 I = 1, M
               B(I,J-1) = B(I,J-1) - A(I,J)*B(I,J)/T
   40       CONTINUE
         END IF
   50 CONTINUE
   60 RETURN
      END
"
    )
}

/// Writes a fixed-form library of about `lines` lines, with a routine in each file and no main program.
fn generate_library(lines: usize, folder: &Path) -> Result<()> {
    let width = lines / library_routine(0, 1).lines().count() / DEPTH;
    for index in 0..width * DEPTH {
        std::fs::write(folder.join(format!("r{index}.f")), library_routine(index, width))?;
    }
    Ok(())
}

const MODULE_ARRAYS: usize = 16;
const PROCEDURES_PER_MODULE: usize = 25;

fn import(procedure: usize) -> String {
    format!("use part{}, only: p{procedure}", procedure / PROCEDURES_PER_MODULE)
}

fn module_procedure(index: usize, width: usize) -> String {
    let [a, b] = [index % MODULE_ARRAYS, (index + 1) % MODULE_ARRAYS];
    let callees = callees(index, width);
    let [first_import, second_import] = callees.map(|both| both.map(import)).unwrap_or_default();
    let [first, second] =
        callees.map(|both| both.map(|callee| format!("call p{callee}(y, x, total)"))).unwrap_or_default();
    format!(
        "  subroutine p{index}(x, y, total)
    {first_import}
    {second_import}
    real(dp), intent(inout) :: x(:), y(:), total
    integer :: i, j
    do j = 2, size(x) - 1
      do i = 2, size(x) - 1
        g{a}(i,j) = 0.25_dp * (g{b}(i-1,j) + g{b}(i+1,j) + g{b}(i,j-1) + x(i))
      end do
    end do
    {first}
    columns: do j = 1, size(y)
      y(j) = 0
      do i = 1, size(x)
        y(j) = y(j) + g{a}(i,j) * x(i)
      end do
    end do columns
    total = total + sum(y(:8))
    {second}
  end subroutine
"
    )
}

/// Writes a free-form program of about `lines` lines, whose modules share allocatable arrays.
fn generate_modules(lines: usize, folder: &Path) -> Result<()> {
    // A layer is made of whole modules, so that none uses itself.
    let width = (lines / LINES_PER_FUNCTION / DEPTH).next_multiple_of(PROCEDURES_PER_MODULE);
    for module in 0..width * DEPTH / PROCEDURES_PER_MODULE {
        let indices = module * PROCEDURES_PER_MODULE..(module + 1) * PROCEDURES_PER_MODULE;
        let bodies: String = indices.map(|index| module_procedure(index, width)).collect();
        let text = format!("module part{module}\n  use fields\n  implicit none\ncontains\n{bodies}end module\n");
        std::fs::write(folder.join(format!("part{module}.f90")), text)?;
    }
    let mut text = String::from("module fields\n  integer, parameter :: dp = kind(1d0), n = 1024\n");
    (0..MODULE_ARRAYS).try_for_each(|array| writeln!(text, "  real(dp), allocatable :: g{array}(:,:)"))?;
    std::fs::write(folder.join("fields.f90"), text + "end module\n")?;

    let mut main = String::from("program main\n  use fields\n");
    (0..width).try_for_each(|index| writeln!(main, "  {}", import(index)))?;
    main += "  real(dp) :: x(n) = 1, y(n) = 1, total = 0\n";
    (0..MODULE_ARRAYS).try_for_each(|array| writeln!(main, "  allocate(g{array}(n,n), source=0.0_dp)"))?;
    main += "  do k = 1, 100\n";
    (0..width).try_for_each(|index| writeln!(main, "    call p{index}(x, y, total)"))?;
    Ok(std::fs::write(folder.join("main.f90"), main + "  end do\n  print *, total\nend program\n")?)
}

/// A program in one file that grows by repeating some pieces.
struct Repetition {
    name: &'static str,
    file: &'static str,
    /// Fixed and repeated texts in turn. `$I` is the number of the copy from 1, `$P` the one before, `$H` half of it,
    /// `$L` the last and `$N` one more.
    texts: &'static [&'static str],
}

const C_HEAD: &str = "int printf(const char *, ...);\n#define N 1000000\nstatic double u[N], v[N], y[$N], f[$N];\n";
const C_STEPS: &str = "int main(void) {\n  for (int t = 0; t < 1000; t++) {\n";
const C_TAIL: &str = "  }\n  printf(\"%f\\n\", u[1]);\n}\n";
const C_LOOP: &str = "  for (int i = 1; i < N; i++)\n    u[i] += v[i - 1] * $I;\n";
const FORTRAN_HEAD: &str = "module m\n  integer, parameter :: n = 1000000\n  real(8) :: u(n), v(n)\ncontains\n";
const FORTRAN_STEPS: &str = "end module\nuse m\ndo it = 1, 1000\n";
const FORTRAN_TAIL: &str = "end do\nprint *, u(2)\nend\n";

#[rustfmt::skip]
const REPETITIONS: [Repetition; 9] = [
    Repetition { name: "C, one long function", file: "p.c", texts: &[
        C_HEAD, "", "static void rhs(void) {\n", "  f[$I] = y[$I] * y[$H];\n", "}\n", "", C_STEPS, "",
        "  rhs();\n  for (int i = 0; i < N; i++)\n    u[i] += f[i % $N];\n", "", C_TAIL,
    ] },
    Repetition { name: "C, one long loop body", file: "p.c", texts: &[
        C_HEAD, "", C_STEPS, "", "  for (int i = 0; i < N; i++) {\n    double t0 = u[i];\n",
        "    double t$I = t$H * 0.5 + v[i];\n", "    u[i] = t1;\n  }\n", "", C_TAIL,
    ] },
    Repetition { name: "C, many loops in one function", file: "p.c", texts: &[C_HEAD, "", C_STEPS, C_LOOP, C_TAIL] },
    Repetition { name: "C, many small functions", file: "p.c", texts: &[
        C_HEAD, "static void g$I(void) {\n  for (int i = 1; i < N; i++)\n    u[i] += v[i - 1] * $I;\n}\n",
        C_STEPS, "  g$I();\n", C_TAIL,
    ] },
    Repetition { name: "C, many arrays", file: "p.c", texts: &[
        C_HEAD, "static double a$I[N];\n",
        C_STEPS, "  for (int i = 0; i < N; i++)\n    u[i] += a$I[i]++;\n", C_TAIL,
    ] },
    Repetition { name: "C, many tests", file: "p.c", texts: &[
        C_HEAD, "", C_STEPS, "", "  for (int i = 0; i < N; i++) {\n    double x = u[i];\n",
        "    if (x > $I)\n      x = x * 0.5 + v[i];\n", "    u[i] = x;\n  }\n", "", C_TAIL,
    ] },
    Repetition { name: "C, one long chain of calls", file: "p.c", texts: &[
        C_HEAD, "", "static void g0(void) {}\n",
        "static void g$I(void) {\n  for (int i = 1; i < N; i++)\n    u[i] += v[i - 1];\n  g$P();\n}\n",
        C_STEPS, "", "  g$L();\n", "", C_TAIL,
    ] },
    Repetition { name: "Fortran, one long loop body", file: "p.f90", texts: &[
        FORTRAN_HEAD, "", FORTRAN_STEPS, "", "  do i = 1, n\n    t0 = u(i)\n",
        "    t$I = t$H * 0.5 + v(i)\n", "    u(i) = t1\n  end do\n", "", FORTRAN_TAIL,
    ] },
    Repetition { name: "Fortran, many small subroutines", file: "p.f90", texts: &[
        FORTRAN_HEAD, "subroutine s$I\n  do i = 2, n\n    u(i) = u(i) + v(i-1) * $I\n  end do\nend subroutine\n",
        FORTRAN_STEPS, "  call s$I\n", FORTRAN_TAIL,
    ] },
];

fn generate_repetition(shape: &Repetition, lines: usize, folder: &Path) -> Result<()> {
    let count = lines / shape.texts.iter().skip(1).step_by(2).map(|text| text.lines().count()).sum::<usize>();
    let mut program = String::new();
    for (index, text) in shape.texts.iter().enumerate() {
        for copy in 1..=if index % 2 == 0 { 1 } else { count } {
            let numbers = [("$I", copy), ("$P", copy - 1), ("$H", copy / 2), ("$L", count), ("$N", count + 1)];
            program += &numbers.iter().fold(text.to_string(), |text, (name, n)| text.replace(name, &n.to_string()));
        }
    }
    Ok(std::fs::write(folder.join(shape.file), program)?)
}

/// The seconds and the peak MiB of `genacc annotate --diff` on two threads.
fn measure(folder: &Path, options: &[&str]) -> Result<(f64, f64)> {
    let mut command = Command::new("time");
    command
        .args(["-f", "%e %M", env!("CARGO_BIN_EXE_genacc"), "annotate", "--diff", "--jobs", "2"])
        .args(options)
        .arg(folder);
    let output = command.stdout(Stdio::null()).output()?;
    let messages = String::from_utf8_lossy(&output.stderr);
    match messages.lines().last().and_then(|line| line.split_once(' ')) {
        Some((seconds, kibibytes)) if output.status.success() => {
            Ok((seconds.parse()?, kibibytes.parse::<f64>()? / 1024.0))
        }
        _ => Err(messages.into()),
    }
}

/// The run of median time.
fn measure_median(folder: &Path, options: &[&str]) -> Result<(f64, f64)> {
    let mut runs = (0..RUNS).map(|_| measure(folder, options)).collect::<Result<Vec<_>>>()?;
    runs.sort_by(|a, b| a.0.total_cmp(&b.0));
    Ok(runs[RUNS / 2])
}

/// Prints one row, for the programs that `generate` writes under `stem`.
fn time_shape(name: &str, stem: &Path, generate: impl Fn(usize, &Path) -> Result<()>) -> Result<()> {
    let mut results = Vec::new();
    for lines in [10_000, 100_000] {
        let folder = PathBuf::from(format!("{}-{lines}", stem.display()));
        std::fs::create_dir_all(&folder)?;
        generate(lines, &folder)?;
        results.push(measure_median(&folder, &[])?);
    }
    let cells: Vec<String> =
        results.iter().map(|(seconds, memory)| format!("{seconds:.2} s, {memory:.0} MiB")).collect();
    println!("| {name} | {} | {:.1} |", cells.join(" | "), results[1].0 / results[0].0);
    Ok(())
}

fn time_generated_programs() -> Result<()> {
    // `GENACC_BENCH_DIR` keeps the programs, for profiling.
    let scratch = tempfile::tempdir()?;
    let root = std::env::var_os("GENACC_BENCH_DIR").map_or(scratch.path().to_owned(), Into::into);
    println!("| Program | 10,000 lines | 100,000 lines | Ratio |\n|---|---|---|---|");
    for (number, shape) in SHAPES.iter().enumerate() {
        time_shape(shape.name, &root.join(format!("shape{number}")), |lines, folder| generate_c(shape, lines, folder))?;
    }
    time_shape("Fixed-form library, a routine per file", &root.join("library"), generate_library)?;
    time_shape("Free-form modules, 16 arrays", &root.join("modules"), generate_modules)?;
    for (number, shape) in REPETITIONS.iter().enumerate() {
        let stem = root.join(format!("repetition{number}"));
        time_shape(shape.name, &stem, |lines, folder| generate_repetition(shape, lines, folder))?;
    }
    Ok(())
}

/// A nest that shares a scratch row, in a program whose other functions each run once.
const HOT_AND_COLD: Repetition = Repetition {
    name: "A hot nest beside cold functions",
    file: "p.c",
    texts: &[
        "int printf(const char *, ...);\n#define N 2000\nstatic double u[N][N], row[N], table[64];\n",
        "static void set$I(void) {\n  double scale = 1.0 / $I;\n  for (int i = 1; i < 64; i++)\n    \
         table[i] += scale * table[i - 1];\n  if (table[9] > $I)\n    table[0] = scale;\n}\n",
        "static void set(void) {\n",
        "  set$I();\n",
        "}\nint main(void) {\n  set();\n  for (int t = 0; t < 1000; t++)\n    for (int j = 0; j < N; j++) {\n      \
         for (int i = 0; i < N; i++)\n        row[i] = u[j][i] + table[i % 64];\n      for (int i = 1; i < N; i++)\n        \
         u[j][i] = 0.5 * (row[i] + row[i - 1]);\n    }\n  printf(\"%f\\n\", u[1][1]);\n}\n",
    ],
};

fn time_cold_code() -> Result<()> {
    println!("\n| {} | `--no-hints` | `--restructure` |\n|---|---|---|", HOT_AND_COLD.name);
    for lines in [8, 24_000] {
        let folder = tempfile::tempdir()?;
        generate_repetition(&HOT_AND_COLD, lines, folder.path())?;
        let [plain, changed] = ["--no-hints", "--restructure"].map(|option| measure_median(folder.path(), &[option]));
        println!("| {lines} cold lines | {:.2} s | {:.2} s |", plain?.0, changed?.0);
    }
    Ok(())
}

/// All lines of a folder's sources, comments included.
fn count_lines(folder: &Path) -> Result<usize> {
    let mut lines = 0;
    for entry in ignore::WalkBuilder::new(folder).standard_filters(false).hidden(true).build() {
        let path = entry?.into_path();
        let extension = path.extension().unwrap_or_default();
        if path.is_file() && SOURCE_EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known)) {
            lines += std::fs::read(path)?.split_inclusive(|&byte| byte == b'\n').count();
        }
    }
    Ok(lines)
}

fn time_folders(folders: &[&str], options: &[&str]) -> Result<()> {
    println!("| Folder | Lines | Time | Peak memory | For each 1,000 lines |\n|---|---|---|---|---|");
    for folder in folders {
        let (lines, (seconds, memory)) = (count_lines(Path::new(folder))?, measure_median(Path::new(folder), options)?);
        let rate = seconds * 1000.0 / lines as f64;
        println!("| {folder} | {lines} | {seconds:.2} s | {memory:.0} MiB | {rate:.4} s |");
    }
    Ok(())
}

fn main() -> Result<()> {
    // Cargo adds `--bench` to the user's arguments.
    let args: Vec<String> = std::env::args().skip(1).filter(|arg| arg != "--bench").collect();
    let (options, folders): (Vec<&str>, Vec<&str>) =
        args.iter().map(String::as_str).partition(|arg| arg.starts_with('-'));
    match folders[..] {
        [] => time_generated_programs().and_then(|()| time_cold_code()),
        ["cold"] => time_cold_code(),
        _ => time_folders(&folders, &options),
    }
}
