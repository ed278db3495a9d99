//! How genacc's own time and memory grow with the program: `cargo bench --bench scale`.
//!
//! Each generated program has one connected call graph, 20 calls deep, whose functions share arrays.
//! GNU `time` measures the peak memory.

use std::error::Error;
use std::fmt::Write;
use std::path::Path;
use std::process::{Command, Stdio};

const DEPTH: usize = 20;
const LINES_PER_FUNCTION: usize = 20;
const RUNS: usize = 3;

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

/// Writes a program of about `lines` lines.
fn generate(shape: &Shape, lines: usize, folder: &Path) -> Result<(), Box<dyn Error>> {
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

/// The seconds and the peak MiB of `genacc annotate --diff` on two threads.
fn measure(folder: &Path) -> Result<(f64, f64), Box<dyn Error>> {
    let mut command = Command::new("time");
    command.args(["-f", "%e %M", env!("CARGO_BIN_EXE_genacc"), "annotate", "--diff", "--jobs", "2"]).arg(folder);
    let output = command.stdout(Stdio::null()).output()?;
    let messages = String::from_utf8_lossy(&output.stderr);
    match messages.lines().last().and_then(|line| line.split_once(' ')) {
        Some((seconds, kibibytes)) if output.status.success() => {
            Ok((seconds.parse()?, kibibytes.parse::<f64>()? / 1024.0))
        }
        _ => Err(messages.into()),
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    // `GENACC_BENCH_DIR` keeps the programs, for profiling.
    let scratch = tempfile::tempdir()?;
    let root = std::env::var_os("GENACC_BENCH_DIR").map_or(scratch.path().to_owned(), Into::into);
    println!("| Program | 10,000 lines | 100,000 lines | Ratio |\n|---|---|---|---|");
    for (number, shape) in SHAPES.iter().enumerate() {
        let mut results = Vec::new();
        for lines in [10_000, 100_000] {
            let folder = root.join(format!("shape{number}-{lines}"));
            std::fs::create_dir_all(&folder)?;
            generate(shape, lines, &folder)?;
            let mut runs = (0..RUNS).map(|_| measure(&folder)).collect::<Result<Vec<_>, _>>()?;
            runs.sort_by(|a, b| a.0.total_cmp(&b.0));
            results.push(runs[RUNS / 2]);
        }
        let cells: Vec<String> =
            results.iter().map(|(seconds, memory)| format!("{seconds:.2} s, {memory:.0} MiB")).collect();
        println!("| {} | {} | {:.1} |", shape.name, cells.join(" | "), results[1].0 / results[0].0);
    }
    Ok(())
}
