//! Equations with symbolic strides, such as `n*(i - i') + j - j' = 0`.
//!
//! If `|j - j'| < n` is proved, that one equation splits into two linear ones.

use super::{Answer, Constraint, Constraints, Poly, Sym};

/// How many strides away from zero a remainder may reach and still be split by cases.
const MAX_SPILL: i64 = 2;
/// The most values of a scaled difference that are tried one by one.
const MAX_CASES: i64 = 8;
const MAX_SPLITS: usize = 6;

/// Whether `low <= difference <= high` can hold. `varies` tells indices from sizes.
pub fn can_fall_within(
    known: &Constraints,
    difference: &Poly,
    (low, high): (i64, i64),
    varies: &dyn Fn(Sym) -> bool,
) -> Answer {
    let (content, constant) = (difference.content(), difference.constant_term());
    let (Some(low), Some(high), false) = (low.checked_sub(constant), high.checked_sub(constant), difference.is_lost())
    else {
        return Answer::Unknown;
    };
    if content == 0 {
        return if low <= 0 && 0 <= high { known.has_solution() } else { Answer::No };
    }
    let (scaled, _) = (difference - constant).divide(&content.into());
    let (first, last) = (-(low.saturating_neg().div_euclid(content)), high.div_euclid(content));
    if last.saturating_sub(first) >= MAX_CASES {
        let mut all = known.clone();
        all.at_least_zero(&scaled - first);
        all.at_least_zero(-&scaled + last);
        return all.has_solution();
    }
    (first..=last).fold(Answer::No, |sofar, value| {
        sofar.or_else(|| can_vanish(known.clone(), vec![&scaled - value], varies, MAX_SPLITS))
    })
}

/// Whether all of `equations` can be zero at once.
fn can_vanish(
    mut known: Constraints,
    mut equations: Vec<Poly>,
    varies: &dyn Fn(Sym) -> bool,
    splits_left: usize,
) -> Answer {
    while let Some(equation) = equations.pop() {
        let split = strides(&equation, varies).into_iter().filter(|_| splits_left > 0).find_map(|stride| {
            let (quotient, remainder) = equation.divide(&stride);
            Some((spill(&known, &remainder, &stride)?, stride, quotient, remainder))
        });
        let Some(((first, last), stride, quotient, remainder)) = split else {
            known.add(Constraint::Zero(equation));
            continue;
        };
        return (first..=last).fold(Answer::No, |sofar, multiple| {
            sofar.or_else(|| {
                let mut parts = equations.clone();
                parts.extend([&quotient + multiple, &remainder - &stride * multiple]);
                can_vanish(known.clone(), parts, varies, splits_left - 1)
            })
        });
    }
    known.has_solution()
}

/// The symbolic factors of the indices, the simplest first.
fn strides(equation: &Poly, varies: &dyn Fn(Sym) -> bool) -> Vec<Poly> {
    let mut found: Vec<Poly> = Vec::new();
    for index in equation.symbols().filter(|&sym| varies(sym)) {
        let Some(factor) = equation.coefficient_of(index) else { continue };
        if factor.degree() == 0 || factor.symbols().any(varies) {
            continue;
        }
        let factor = if factor.terms()[0].1 < 0 { -&factor } else { factor };
        let primitive = factor.divide_exactly(&factor.content().into());
        for stride in [Some(factor), primitive].into_iter().flatten() {
            if !found.contains(&stride) {
                found.push(stride);
            }
        }
    }
    found.sort_by_key(Poly::degree);
    found
}

/// The multiples of a non-zero `stride` that `remainder` can equal.
fn spill(known: &Constraints, remainder: &Poly, stride: &Poly) -> Option<(i64, i64)> {
    if remainder.is_zero() && known.proves(&Constraint::NonZero(stride.clone())) {
        return Some((0, 0));
    }
    let reach =
        |side: &Poly| (0..=MAX_SPILL).find(|multiple| known.proves_non_negative(&(stride * (multiple + 1) - side - 1)));
    Some((-reach(&-remainder)?, reach(remainder)?))
}
