//! Bad input gives exit 2, a place and a next step, and nothing is written.

use std::cell::Cell;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::support::{Project, SMOOTHING};

/// `main.c` would be annotated, were it not for the `extra` file or the `args`.
#[track_caller]
fn check_error(extra: (&str, &[u8]), args: &str, expected: &[&str]) {
    let project = Project::new(SMOOTHING).with(extra.0, extra.1);
    let before = project.files();
    let run = project.genacc(&format!("annotate {args}"));
    assert!(run.code == Some(2) && run.stdout.is_empty(), "{run:?}");
    for part in expected.iter().chain(&["error: ", "help: "]) {
        assert!(run.stderr.contains(part), "no `{part}` in\n{}", run.stderr);
    }
    assert_eq!(project.files(), before);
}

const NOTES: (&str, &[u8]) = ("docs/notes.txt", b"");

#[test]
fn a_missing_file() {
    check_error(NOTES, "main.c absent.c", &["absent.c: "]);
}

#[test]
fn paths_without_sources() {
    check_error(NOTES, "main.c docs/notes.txt", &["notes.txt: "]);
    check_error(NOTES, "docs", &["no source files"]);
    check_error(("solver.f90", b"end\n"), "solver.f90", &["C source"]);
}

#[test]
fn a_missing_header() {
    check_error(("other.c", b"\n#include \"absent.h\"\n"), ".", &["other.c:2: ", "absent.h", "-I"]);
}

#[test]
fn a_syntax_error() {
    check_error(("other.c", b"int f(void) {\n    int x = 1;\n    return x +;\n}\n"), ".", &["other.c:3: "]);
}

#[test]
fn a_utf_16_file() {
    check_error(("other.c", b"\xff\xfei\0n\0t\0"), ".", &["other.c:1: ", "UTF-8"]);
}

#[test]
fn a_malformed_machine_file() {
    for text in ["{\n\"format\": 1,\n\"name\" oops}", "{\n\n\"format\": 999 }", "{\n\"host\": {\n\"active_w\": -1 }}"] {
        check_error(("gpu.json", text.as_bytes()), ". --machine gpu.json", &["gpu.json:3: ", "genacc machines"]);
    }
}

#[test]
fn an_unknown_machine() {
    check_error(NOTES, ". --machine abacus", &["abacus", "genacc machines"]);
}

#[test]
fn no_compiler() {
    check_error(NOTES, ". --cc ./absent-cc", &["absent-cc", "--cc"]);
}

#[test]
fn bad_options_are_named() {
    let project = Project::new(SMOOTHING);
    for options in ["--param n", "--param n=-1", "--jobs 0", "--objective speed", "--out copy --diff"] {
        let run = project.genacc(&format!("annotate . {options}"));
        assert!(run.code == Some(2) && run.stderr.contains(options.split(' ').next().unwrap()), "{run:?}");
    }
    assert_eq!(project.text("main.c"), SMOOTHING);
}

/// Its tokens are separated by blanks, so that edits can replace whole ones.
const SEED_PROGRAM: &str = "void * malloc ( unsigned long ) ;
    struct cell { double v ; int k ; } cells [ 64 ] ;
    static double twice ( double x ) { return 2 * x ; }
    int main ( int n , char * * argv ) {
        double * a = malloc ( n * n * 8 ) , * b = malloc ( n * n * 8 ) , * p , s = 0 ;
        int i = 0 , j = 0 , t = 0 ;
        for ( t = 0 ; t < 900 ; t ++ ) {
            for ( i = 1 ; i < n - 1 ; i ++ )
                for ( j = 0 ; j < n ; j += 1 )
                    b [ i * n + j ] = twice ( a [ ( i - 1 ) * n + j ] ) ;
            p = a ; a = b ; b = p ;
            if ( a [ 3 ] > 1 ) goto done ;
        }
        for ( i = 63 ; i >= 0 ; i -= 1 ) s += cells [ i ] . v + a [ i / 2 ] ;
        done : return s ;
    }";

/// An edit that keeps a token's kind often still compiles, and so reaches the analyses.
const KINDS: [&[&str]; 4] = [
    &["0", "1", "2", "3", "8", "63", "900", "n", "i", "j", "t", "-1", "0.5", "9223372036854775807", "4294967295u"],
    &["+", "-", "/", "%", "<", ">", ">=", "<<", "!=", "&&"],
    &["a", "b", "p", "argv", "cells"],
    &["double", "int", "char", "unsigned", "_Bool"],
];

fn with_tokens_swapped(edits: Vec<(Index, Index)>) -> Vec<u8> {
    let mut tokens: Vec<_> = SEED_PROGRAM.split(' ').collect();
    let kind_of = |token| KINDS.into_iter().find(|kind| kind.contains(&token));
    let places: Vec<_> = (0..tokens.len()).filter_map(|at| Some((at, kind_of(tokens[at])?))).collect();
    for (place, replacement) in edits {
        let &(at, kind) = place.get(&places);
        tokens[at] = kind[replacement.index(kind.len())];
    }
    tokens.join(" ").into()
}

#[test]
fn damaged_sources_never_crash() {
    let seed = SEED_PROGRAM.as_bytes();
    let debris = select(&["{", "}", "(", "\"", "/*", "\\\n", "\0", "\r", "\n#if 0\n", "\n#pragma acc\n", "é"][..]);
    let sources = prop_oneof![
        4 => proptest::collection::vec(any::<(Index, Index)>(), 1..4).prop_map(with_tokens_swapped),
        1 => (0..seed.len()).prop_map(|end| seed[..end].to_vec()),
        1 => (0..seed.len(), debris).prop_map(|(at, debris)| [&seed[..at], debris.as_bytes(), &seed[at..]].concat()),
    ];
    let config = Config { cases: 120, failure_persistence: None, rng_seed: RngSeed::Fixed(1), ..Config::default() };
    let (accepted, rejected) = (Cell::new(0), Cell::new(0));
    let inputs = (sources.prop_map(bstr::BString::from), select(&["", "--all-safe"][..]));
    let outcome = TestRunner::new(config).run(&inputs, |(source, options)| {
        let run = Project::new(source).genacc(&format!("annotate . {options}"));
        prop_assert!(matches!(run.code, Some(0 | 2)), "{run:?}");
        let count = if run.code == Some(0) { &accepted } else { &rejected };
        count.set(count.get() + 1);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
    assert!(accepted.get().min(rejected.get()) >= 20, "{accepted:?} accepted, {rejected:?} rejected");
}
