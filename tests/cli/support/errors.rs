//! What bad input must lead to, in any language.

use std::cell::Cell;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::{Project, SMOOTHING};

/// `main.c` would be annotated, were it not for the `extra` file or the `args`.
#[track_caller]
pub fn check_error(extra: (&str, &[u8]), args: &str, expected: &[&str]) {
    let project = Project::new(SMOOTHING).with(extra.0, extra.1);
    let before = project.files();
    let run = project.genacc(&format!("annotate {args}"));
    assert!(run.code == Some(2) && run.stdout.is_empty(), "{run:?}");
    for part in expected.iter().chain(&["error: ", "help: "]) {
        assert!(run.stderr.contains(part), "no `{part}` in\n{}", run.stderr);
    }
    assert_eq!(project.files(), before);
}

/// A valid program, and the ways to damage it.
pub struct Damage {
    pub file: &'static str,
    /// Its tokens are separated by blanks, so that edits can replace whole ones.
    pub seed: &'static str,
    /// An edit that keeps a token's kind often still compiles, and so reaches the analyses.
    pub kinds: &'static [&'static [&'static str]],
    pub debris: &'static [&'static str],
}

impl Damage {
    fn with_tokens_swapped(&self, edits: Vec<(Index, Index)>) -> Vec<u8> {
        let mut tokens: Vec<_> = self.seed.split(' ').collect();
        let kind_of = |token| self.kinds.iter().find(|kind| kind.contains(&token));
        let places: Vec<_> = (0..tokens.len()).filter_map(|at| Some((at, kind_of(tokens[at])?))).collect();
        for (place, replacement) in edits {
            let &(at, kind) = place.get(&places);
            tokens[at] = kind[replacement.index(kind.len())];
        }
        tokens.join(" ").into()
    }

    pub fn check_no_crash(&self) {
        let seed = self.seed.as_bytes();
        let debris = select(self.debris);
        let sources = prop_oneof![
            4 => proptest::collection::vec(any::<(Index, Index)>(), 1..4).prop_map(|edits| self.with_tokens_swapped(edits)),
            1 => (0..seed.len()).prop_map(|end| seed[..end].to_vec()),
            1 => (0..seed.len(), debris).prop_map(|(at, debris)| [&seed[..at], debris.as_bytes(), &seed[at..]].concat()),
        ];
        let config = Config { cases: 120, failure_persistence: None, rng_seed: RngSeed::Fixed(1), ..Config::default() };
        let (accepted, rejected) = (Cell::new(0), Cell::new(0));
        let inputs = (sources.prop_map(bstr::BString::from), select(&["", "--all-safe"][..]));
        let outcome = TestRunner::new(config).run(&inputs, |(source, options)| {
            let run = Project::of(self.file, source).genacc(&format!("annotate . {options}"));
            prop_assert!(matches!(run.code, Some(0 | 2)), "{run:?}");
            let count = if run.code == Some(0) { &accepted } else { &rejected };
            count.set(count.get() + 1);
            Ok(())
        });
        outcome.unwrap_or_else(|failure| panic!("{failure}"));
        assert!(accepted.get() >= 20 && rejected.get() >= 15, "{accepted:?} accepted, {rejected:?} rejected");
    }
}
