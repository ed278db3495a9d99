//! Random text through each language's normalizers: no panic, and no effect of how the lines end.

use std::path::Path;

use bstr::{BString, ByteSlice};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::*;

const COMMON: &str =
    "\n|\n|\n| |\t|(|)|,|=|;|'|\"|\\|&|*|/|x|1|0|.|\x0c|\x1a|\0|é|\u{feff}|acc |parallel loop |private(";
const C: &str = "/*|*/|//|\\\n|\n#pragma |\n#pragma acc | /* genacc */|\n#if 0\n|\n#else\n|\n#endif\n|\n#define N |N|\n#line 7\n|??/\
    |{|}|int |typedef |struct |for (int i = 0; i < 9; i++) |void f(void) {|_Pragma(|__attribute__((|L'|0x|1e+";
const FORTRAN: &str = "\n      |\n      |\n     &|\n     0|\n\t1|\nC|\nD|\n   10 |!|\n!$acc |\n!$acc& |\nc$omp |\n!$ | ! genacc|&\n|&\n&\
    |4H|do 10 i = 1, 9|do i = 1, 9|end|end do|continue|format(|include |subroutine s|real |if (|then|data |::|%|\n#if 0\n|\n#endif\n\
    |                                                                ";

/// The lines of the directives, and those of the loops or of the error.
fn reading(path: &Path, text: &[u8]) -> (Vec<u32>, std::result::Result<Vec<u32>, Option<u32>>) {
    std::fs::write(path, text).unwrap();
    let (flags, file) = (Flags::default(), SourceFile::new(path.to_owned(), text.to_vec(), true));
    let mut lines = directive_lines(&file);
    lines.extend(Family::OpenAcc.directives(&file, &flags.fortran).iter().map(|directive| directive.line));
    let compiler = Compiler::new(Path::new("gcc"), &flags).unwrap();
    let program =
        Sources::read(&[path.to_owned()]).and_then(|mut sources| read_program(&mut sources, &compiler, &flags, &[]));
    let loops = program.map(|program| program.loops().map(|(id, _)| program.stmts[id].span.line).collect());
    (lines, loops.map_err(|error| error.line))
}

fn check_random_text(name: &str, pieces: &str, frame: [&str; 2], cases: u32) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    let pieces: Vec<Vec<u8>> = COMMON.split('|').chain(pieces.split('|')).map(Vec::from).collect();
    let piece = prop_oneof![20 => select(pieces), 1 => (14..=u8::MAX).prop_map(|byte| vec![byte])];
    let texts = proptest::collection::vec(piece, 0..24)
        .prop_map(|pieces| BString::from([frame[0].as_bytes(), &pieces.concat(), frame[1].as_bytes()].concat()));
    let config = Config { cases, failure_persistence: None, rng_seed: RngSeed::Fixed(1), ..Config::default() };
    let outcome = TestRunner::new(config).run(&texts, |text| {
        let on_windows = [b"\xEF\xBB\xBF", &text.replace("\n", "\r\n")[..]].concat();
        prop_assert_eq!(reading(&path, &text), reading(&path, &on_windows));
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

#[test]
fn c() {
    check_random_text("a.c", C, ["void g(int *a) {\n", "\nfor (int i = 0; i < 9; i++) a[i] = 0;\n}\n"], 150);
}

const FORTRAN_FRAME: [&str; 2] =
    ["      real a(9)\n      ", "\n      do i = 1, 9\n      a(i) = 0\n      end do\n      end\n"];

#[test]
fn fixed_form() {
    check_random_text("a.f", FORTRAN, FORTRAN_FRAME, 1000);
}

#[test]
fn free_form() {
    check_random_text("a.f90", FORTRAN, FORTRAN_FRAME, 1000);
}

#[test]
fn preprocessed_fortran() {
    check_random_text("a.F", FORTRAN, FORTRAN_FRAME, 100);
}
