//! Programs made of the idioms that `--restructure` and the proofs know, each varied so that it is sometimes not what it seems.
//!
//! A template has a frame and, after each line `====`, an idiom. `«a|b»` stands for one of its alternatives. With a name, as in
//! `«x:a|b»`, all places of that name in one idiom take the same position, and may nest. `«IDIOMS»` takes a few idioms, and
//! `LABEL` a label that no other has.

use std::collections::BTreeMap;

use fastrand::Rng;

const C: &str = include_str!("idioms/c.txt");
const FORTRAN: &str = include_str!("idioms/fortran.txt");

/// A file's name and its text. An even seed gives C.
pub fn program(seed: u64) -> (&'static str, String) {
    let (name, template) = if seed.is_multiple_of(2) { ("main.c", C) } else { ("main.F90", FORTRAN) };
    let (mut rng, all) = (Rng::with_seed(seed), Vec::from_iter(template.split("====\n")));
    // The first one follows the seed, so that a few seeds reach every idiom.
    let mut chosen = vec![1 + (seed / 2) as usize % (all.len() - 1)];
    chosen.extend((0..rng.usize(..3)).map(|_| rng.usize(1..all.len())));
    let idiom = |(label, at): (usize, usize)| {
        varied(all[at], &mut rng, &mut BTreeMap::new()).replace("LABEL", &(10 + label).to_string())
    };
    let idioms: String = chosen.into_iter().enumerate().map(idiom).collect();
    (name, varied(&all[0].replace("«IDIOMS»\n", &idioms), &mut rng, &mut BTreeMap::new()))
}

fn varied(text: &str, rng: &mut Rng, named: &mut BTreeMap<String, usize>) -> String {
    let Some((before, rest)) = text.split_once('«') else { return text.into() };
    let (mut depth, mut alternatives, mut letters) = (0, vec![String::new()], rest.chars());
    for letter in letters.by_ref() {
        depth += i32::from(letter == '«') - i32::from(letter == '»');
        match (letter, depth) {
            ('»', -1) => break,
            ('|', 0) => alternatives.push(String::new()),
            _ => alternatives.last_mut().unwrap().push(letter),
        }
    }
    let mut at = rng.usize(..alternatives.len());
    if let Some((name, first)) = alternatives[0].clone().split_once(':').filter(|(name, _)| is_name(name)) {
        (at, alternatives[0]) = (*named.entry(name.into()).or_insert(at), first.into());
    }
    [before, &varied(&alternatives[at], rng, named), &varied(letters.as_str(), rng, named)].concat()
}

fn is_name(text: &str) -> bool {
    text.len() == 1 && text.chars().all(|letter| letter.is_ascii_uppercase())
}
