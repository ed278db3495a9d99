//! Sunway. No compiler for it is at hand, so the tiles are checked by enumerating their addresses.

use std::collections::BTreeMap;

use regex::Regex;

use super::{assert_has, joined};
use crate::support::Project;

const SCRATCHPAD_BYTES: i64 = 64 << 10;
const COUNTERS: [&str; 3] = ["i", "j", "k"];

/// For each subscript: its loop, a factor and an offset.
type Reference = Vec<(usize, i64, i64)>;

/// A nest whose first array is written. Each array has the bytes of an element, and its references.
struct Nest {
    trips: Vec<i64>,
    arrays: Vec<(i64, Vec<Reference>)>,
}

impl Nest {
    fn random(seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let trips: Vec<i64> = (0..random.usize(1..=3)).map(|_| [3, 40, 130, 300][random.usize(..4)]).collect();
        let trips: Vec<i64> = trips
            .iter()
            .enumerate()
            .map(|(at, &own)| if at == 0 { own * [1, 30][random.usize(..2)] } else { own })
            .collect();
        let mut arrays = vec![(8, vec![(0..trips.len()).map(|level| (level, 1, 0)).collect()])];
        for _ in 0..random.usize(1..=5) {
            let mut levels: Vec<usize> = (0..trips.len()).collect();
            random.shuffle(&mut levels);
            let shape: Vec<(usize, i64)> =
                levels[..random.usize(1..=levels.len())].iter().map(|&level| (level, random.i64(1..=2))).collect();
            let count = random.usize(1..=4);
            let references = (0..count)
                .map(|_| shape.iter().map(|&(level, factor)| (level, factor, random.i64(0..5))).collect())
                .collect();
            arrays.push(([4, 8][random.usize(..2)], references));
        }
        Self { trips, arrays }
    }

    fn extents(&self, array: usize) -> Vec<i64> {
        self.arrays[array].1[0].iter().map(|&(level, factor, _)| factor * self.trips[level] + 5).collect()
    }

    fn source(&self) -> String {
        let (mut text, mut terms) = (String::new(), Vec::new());
        for (at, (bytes, references)) in self.arrays.iter().enumerate() {
            let extents: String = self.extents(at).iter().map(|extent| format!("[{extent}]")).collect();
            text += &format!("{} a{at}{extents};\n", if *bytes == 8 { "double" } else { "float" });
            let subscripts = |own: &Reference| {
                own.iter()
                    .map(|&(level, factor, offset)| format!("[{factor} * {} + {offset}]", COUNTERS[level]))
                    .collect::<String>()
            };
            terms.extend(references.iter().map(|own| format!("a{at}{}", subscripts(own))));
        }
        text += "void nest(void) {\n";
        text.extend(
            self.trips
                .iter()
                .zip(COUNTERS)
                .map(|(trips, counter)| format!("for (int {counter} = 0; {counter} < {trips}; {counter}++)\n")),
        );
        text + &format!("{} = {};\n}}\n", terms[0], terms[1..].join(" + "))
    }

    /// The bytes of the box around all that the first tile touches of an array.
    fn box_bytes(&self, array: usize, tiles: &[i64]) -> i64 {
        let (bytes, references) = &self.arrays[array];
        let mut reach = vec![(i64::MAX, i64::MIN); references[0].len()];
        for point in 0..tiles.iter().product() {
            let counter = |level: usize| point / tiles[..level].iter().product::<i64>() % tiles[level];
            for (dimension, &(level, factor, offset)) in references.iter().flat_map(|own| own.iter().enumerate()) {
                let subscript = factor * counter(level) + offset;
                reach[dimension] = (reach[dimension].0.min(subscript), reach[dimension].1.max(subscript));
            }
        }
        bytes * reach.iter().map(|(least, most)| most - least + 1).product::<i64>()
    }
}

/// The arrays in each clause of the directives, and each loop's tile.
fn directives(annotated: &str, trips: &[i64]) -> (BTreeMap<usize, String>, Vec<i64>) {
    let text = joined(annotated);
    let (mut clauses, mut clause) = (BTreeMap::new(), "");
    let line = text.lines().find(|line| line.contains("parallel loop")).unwrap();
    for found in Regex::new(r"(copyin|copyout|copy|swapin|cache|entire)\(|\ba(\d)").unwrap().captures_iter(line) {
        match found.get(1) {
            Some(name) => clause = name.as_str(),
            None => _ = clauses.insert(found[2].parse().unwrap(), clause.to_owned()),
        }
    }
    let tile = |(&trips, counter): (&i64, &str)| {
        let pattern = Regex::new(&format!(r"tile\((\d+)\).*\nfor \(int {counter}")).unwrap();
        pattern.captures(&text).map_or(trips, |found| trips.min(found[1].parse().unwrap()))
    };
    (clauses, trips.iter().zip(COUNTERS).map(tile).collect())
}

#[test]
fn tiles_fit_the_scratchpad() {
    let (mut fullest, mut staged, mut arrays) = (0, 0, 0);
    for seed in 0..60 {
        let nest = Nest::random(seed);
        let annotated = Project::new(nest.source()).annotate("--all-safe --emit sunway");
        let (clauses, tiles) = directives(&annotated, &nest.trips);
        let bytes = |(&array, clause): (&usize, &String)| match clause.as_str() {
            "entire" => nest.arrays[array].0 * nest.extents(array).iter().product::<i64>(),
            "cache" => 4096,
            _ => nest.box_bytes(array, &tiles),
        };
        let total: i64 = clauses.iter().map(bytes).sum();
        assert!(total <= SCRATCHPAD_BYTES, "{total} bytes:\n{annotated}");
        (fullest, staged, arrays) = (
            fullest.max(total),
            staged + clauses.values().filter(|clause| *clause != "cache").count(),
            arrays + nest.arrays.len(),
        );
    }
    assert!(2 * fullest > SCRATCHPAD_BYTES && 10 * staged > 9 * arrays, "{fullest} bytes; {staged} of {arrays} arrays");
}

#[test]
fn each_kind_of_access_has_its_clause() {
    let project = Project::new(
        "int printf(const char *, ...);
static double a[200][200], b[200][200], c[200][200], far[90000], weights[5];
static int where[200];
int main(void) {
    double t;
    b[3][4] = far[0] = weights[3] = 1;
    for (int i = 0; i < 200; i++)
        for (int j = 0; j < 200; j++) {
            t = weights[j % 5] * far[where[i]];
            a[i][j] = t + b[j][i];
            c[i][j] += t;
        }
    printf(\"%f %f\\n\", a[4][3], c[4][3]);
}
",
    );
    let annotated = project.annotate("--all-safe --emit sunway");
    assert_has(
        &annotated,
        &[
            "tile(",
            "local(t)",
            "annotate(entire(weights))",
            "cache(far)",
            "swapin(b(dimension order:1,2))",
            "copyout(a)",
            "copy(c)",
        ],
    );
    project.verify_fully(". --emit sunway").passes_by(&["order"]);
}

#[test]
fn fortran_counts_dimensions_from_the_first() {
    let source = "subroutine s(a, b)\n real a(500, 500), b(500, 500)\n do j = 1, 500\n do i = 1, 500\n a(i, j) = b(j, i)\n end do\n end do\nend\n";
    assert_has(
        &Project::of("main.f90", source).annotate("--all-safe --emit sunway"),
        &["copyout(a)", "swapin(b(dimension order:2,1))"],
    );
}

/// A tile that came back whole would undo what another core wrote between its elements.
#[test]
fn interleaved_writes_go_straight_to_memory() {
    let source = "double a[9000];\nvoid f(void) {\n for (int i = 0; i < 4000; i++)\n  a[2 * i] = a[2 * i + 3];\n}\n";
    let annotated = Project::new(source).annotate("--all-safe --emit sunway");
    assert!(annotated.contains("parallel loop") && !annotated.contains("copy"), "{annotated}");
}

#[test]
fn an_inner_loop_whose_counter_is_read_afterwards_is_not_cut() {
    let c = "#include <stdio.h>
static double a[4][20000];
int main(void) {
    int j, ends[4];
    for (int i = 0; i < 4; i++) {
        for (j = 0; j < 20000; j++)
            a[i][j] = i + j;
        ends[i] = LAST;
    }
    printf(\"%g %d\\n\", a[3][7], ends[2]);
}
";
    let fortran = "real(8), save :: a(20000, 4)
integer ends(4)
do i = 1, 4
  do j = 1, 20000
    a(j, i) = i + j
  end do
  ends(i) = LAST
end do
print *, a(7, 3), ends(2)
end
";
    for (name, source) in [("main.c", c), ("main.f90", fortran)] {
        for (last, tiles) in [("i", 2), ("j", 1)] {
            let project = Project::of(name, source.replace("LAST", last));
            let annotated = project.annotate("--all-safe --emit sunway");
            assert_eq!(annotated.matches("tile(").count(), tiles, "{annotated}");
            project.verify_fully(". --emit sunway").passes_by(&["order"]);
        }
    }
}
