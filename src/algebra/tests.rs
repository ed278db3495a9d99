//! The algebra against brute force, on seeded random inputs.

use std::cell::Cell;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestCaseResult, TestRunner};

use super::solver::{Row, System};
use super::{Answer, Constraint, Constraints, Poly, Sym, can_fall_within};

fn for_all<S: Strategy>(cases: u32, inputs: S, property: impl Fn(S::Value) -> TestCaseResult) {
    let config = Config { cases, failure_persistence: None, rng_seed: RngSeed::Fixed(1), ..Config::default() };
    TestRunner::new(config).run(&inputs, property).unwrap_or_else(|failure| panic!("{failure}"));
}

/// How often each answer came, so that a property cannot hold vacuously.
#[derive(Debug, Default)]
struct Tally {
    yes: Cell<u32>,
    no: Cell<u32>,
    unknown: Cell<u32>,
}

impl Tally {
    fn count(&self, answer: Answer) {
        let counter = match answer {
            Answer::Yes => &self.yes,
            Answer::No => &self.no,
            Answer::Unknown => &self.unknown,
        };
        counter.set(counter.get() + 1);
    }

    #[track_caller]
    fn assert_decisive(&self) {
        let total = self.yes.get() + self.no.get() + self.unknown.get();
        assert!(self.yes.get().min(self.no.get()) > total / 10, "one answer is too rare: {self:?}");
        assert!(self.unknown.get() <= total / 100, "too many are undecided: {self:?}");
    }
}

/// Every point whose coordinates are all in `low..=high`.
fn grid(dimensions: u32, low: i64, high: i64) -> Vec<Vec<i64>> {
    let side = high - low + 1;
    let point = |index: i64| (0..dimensions).map(|axis| low + index / side.pow(axis) % side).collect();
    (0..side.pow(dimensions)).map(point).collect()
}

fn symbols<const COUNT: usize>() -> [Poly; COUNT] {
    std::array::from_fn(|id| Sym(id as u32).into())
}

fn value_at(poly: &Poly, point: &[i64]) -> i64 {
    assert!(!poly.is_lost());
    poly.evaluate(|sym| point[sym.0 as usize] as f64) as i64
}

/// Coefficients with their factors, kept apart from `Poly` so that they can check it.
type Terms = Vec<(i64, Vec<u32>)>;

fn terms(most_terms: usize, highest_degree: usize) -> impl Strategy<Value = Terms> {
    vec((-4..=4_i64, vec(0..3_u32, 0..=highest_degree)), 1..=most_terms)
}

fn poly_of(terms: &Terms) -> Poly {
    terms.iter().fold(Poly::from(0), |sum, (coefficient, factors)| {
        sum + factors.iter().fold(Poly::from(*coefficient), |product, &id| product * Poly::from(Sym(id)))
    })
}

fn sum_at(terms: &Terms, point: &[i64]) -> i64 {
    let product = |factors: &[u32]| factors.iter().map(|&id| point[id as usize]).product::<i64>();
    terms.iter().map(|(coefficient, factors)| coefficient * product(factors)).sum()
}

fn row(variables: u32) -> impl Strategy<Value = Row> {
    (-20..=20_i128, vec(-7..=7_i128, variables as usize)).prop_map(|(constant, rest)| [vec![constant], rest].concat())
}

/// Confines `systems` to a box, so that enumerating the box is the whole truth.
fn assert_solver_matches_enumeration(variables: u32, reach: i64, systems: impl Strategy<Value = System>) {
    let (points, tally) = (grid(variables, -reach, reach), Tally::default());
    for_all(1500, systems, |mut system| {
        let has_solution = points.iter().any(|point| {
            let value = |row: &Row| row[0] + row[1..].iter().zip(point).map(|(a, &x)| a * i128::from(x)).sum::<i128>();
            system.zero.iter().all(|row| value(row) == 0) && system.non_negative.iter().all(|row| value(row) >= 0)
        });
        for variable in 1..=variables as usize {
            for sign in [1, -1] {
                let mut wall = vec![0; variables as usize + 1];
                (wall[0], wall[variable]) = (reach.into(), sign);
                system.non_negative.push(wall);
            }
        }
        let answer = system.has_solution();
        tally.count(answer);
        prop_assert_ne!(answer, if has_solution { Answer::No } else { Answer::Yes });
        Ok(())
    });
    tally.assert_decisive();
}

#[test]
fn solver_matches_enumeration_on_mixed_systems() {
    let systems = (vec(row(3), 0..=2), vec(row(3), 1..=4));
    assert_solver_matches_enumeration(3, 3, systems.prop_map(|(zero, non_negative)| System { zero, non_negative }));
}

/// Thin slabs have real solutions but few integer ones, which leaves the dark shadow and the splinters to decide.
#[test]
fn solver_matches_enumeration_on_thin_slabs() {
    let faces = |(lower, width): (Row, i128)| {
        let mut upper: Row = lower.iter().map(|value| -value).collect();
        upper[0] += width;
        [lower, upper]
    };
    let systems = vec((row(2), 1..=5_i128), 2)
        .prop_map(move |slabs| System { zero: Vec::new(), non_negative: slabs.into_iter().flat_map(faces).collect() });
    assert_solver_matches_enumeration(2, 8, systems);
}

/// Two iterations of `for i in 0..rows, for j in 0..n + overhang`, the first in an earlier row,
/// and the difference of their subscripts `(n + padding)*i + j`. The symbols are `n, i, j, i', j'`.
fn two_rows(rows: i64, overhang: &Poly, padding: i64) -> (Constraints, Poly) {
    let [n, i, j, later_i, later_j] = symbols();
    let mut known = Constraints::default();
    for bound in [&n - 1, i.clone(), &later_i - &i - 1, -&later_i + rows - 1] {
        known.at_least_zero(bound);
    }
    for column in [&j, &later_j] {
        known.at_least_zero(column.clone());
        known.at_least_zero(&n + overhang - 1 - column);
    }
    (known, (n + padding) * (i - later_i) + j - later_j)
}

fn is_index(sym: Sym) -> bool {
    sym != Sym(0)
}

#[test]
fn delinearization_never_misses_a_collision() {
    let tally = Tally::default();
    let inputs = (2..=4_i64, -2..=2_i64, 0..=2_i64, 1..=2_i64, -3..=3_i64, 0..=10_i64);
    for_all(400, inputs, |(rows, overhang, padding, scale, offset, width)| {
        // Mostly narrow windows, and a few too wide to be split into cases.
        let window = (0, if width < 9 { width / 4 } else { width });
        let collides = (1..=6).any(|n| {
            let most = n + overhang - 1;
            (1..rows).any(|rows_apart| {
                let difference = |columns_apart| scale * (columns_apart - (n + padding) * rows_apart) + offset;
                (-most..=most).any(|columns_apart| (window.0..=window.1).contains(&difference(columns_apart)))
            })
        });
        let (known, difference) = two_rows(rows, &overhang.into(), padding);
        let answer = can_fall_within(&known, &(difference * scale + offset), window, &is_index);
        tally.count(answer);
        prop_assert!(!collides || answer != Answer::No);
        Ok(())
    });
    tally.assert_decisive();
}

#[test]
fn delinearization_separates_rows_unless_they_spill() {
    let answer = |overhang: i64, padding| {
        let (known, difference) = two_rows(1000, &overhang.into(), padding);
        can_fall_within(&known, &difference, (0, 0), &is_index)
    };
    assert_eq!([answer(0, 0), answer(-1, 0), answer(2, 2)], [Answer::No; 3]);
    assert_eq!([answer(1, 0), answer(3, 2)], [Answer::Yes; 2]);
}

#[test]
fn delinearization_decides_a_spill_by_cases() {
    let [n, i, _, later_i, _] = symbols();
    // Columns up to 2n reach the next row, but not the one after it.
    let (known, difference) = two_rows(1000, &n, 0);
    let answer = |rows_apart| {
        let known = known.with(Constraint::NonNegative(&later_i - &i - rows_apart));
        can_fall_within(&known, &difference, (0, 0), &is_index)
    };
    assert_eq!([answer(1), answer(2)], [Answer::Yes, Answer::No]);
}

#[test]
fn what_is_proved_non_negative_is() {
    let (points, products_proved) = (grid(3, -2, 4), Cell::new(0));
    let inputs = (vec(-1..=2_i64, 3), vec((0..6, terms(3, 1)), 0..=2), terms(3, 2));
    for_all(1500, inputs, |(lower_bounds, conditions, goal)| {
        let mut known = Constraints::default();
        symbols::<3>().iter().zip(lower_bounds).for_each(|(symbol, bound)| known.at_least_zero(symbol - bound));
        for (kind, terms) in &conditions {
            known.add(match kind {
                0 => Constraint::Zero(poly_of(terms)),
                1 => Constraint::NonZero(poly_of(terms)),
                _ => Constraint::NonNegative(poly_of(terms)),
            });
        }
        if known.proves_non_negative(&poly_of(&goal)) {
            let holds = |constraint: &Constraint, point: &[i64]| match constraint {
                Constraint::NonNegative(poly) => value_at(poly, point) >= 0,
                Constraint::Zero(poly) => value_at(poly, point) == 0,
                Constraint::NonZero(poly) => value_at(poly, point) != 0,
            };
            for point in points.iter().filter(|point| known.iter().all(|constraint| holds(constraint, point))) {
                prop_assert!(sum_at(&goal, point) >= 0, "negative at {point:?}");
            }
            products_proved.set(products_proved.get() + u32::from(poly_of(&goal).degree() > 1));
        }
        Ok(())
    });
    assert!(products_proved.get() > 50, "only {products_proved:?} non-linear goals were proved");
}

#[test]
fn arithmetic_matches_evaluation() {
    for_all(500, (terms(4, 2), terms(4, 2), vec(-9..=9_i64, 3)), |(left, right, point)| {
        let (a, b) = (poly_of(&left), poly_of(&right));
        let (x, y) = (sum_at(&left, &point), sum_at(&right, &point));
        let results = [&a + &b, &a - &b, &a * &b, -&a].map(|poly| value_at(&poly, &point));
        prop_assert_eq!(results, [x + y, x - y, x * y, -x]);
        let substituted = a.substitute(|sym| (sym == Sym(0)).then(|| b.clone()));
        prop_assert_eq!(value_at(&substituted, &point), sum_at(&left, &[y, point[1], point[2]]));
        prop_assert_eq!(&a * &b + &b, b * (a + 1), "equal polynomials have one form");
        Ok(())
    });
}

#[test]
fn division_matches_evaluation() {
    for_all(500, (terms(5, 3), terms(3, 2), vec(-5..=5_i64, 3)), |(left, right, point)| {
        let (dividend, divisor) = (poly_of(&left), poly_of(&right));
        let (quotient, remainder) = dividend.divide(&divisor);
        if divisor.is_zero() {
            prop_assert!(quotient.is_lost() && remainder.is_lost());
            return Ok(());
        }
        let rebuilt = value_at(&quotient, &point) * sum_at(&right, &point) + value_at(&remainder, &point);
        prop_assert_eq!(rebuilt, sum_at(&left, &point));
        prop_assert_eq!((&dividend * &divisor).divide_exactly(&divisor), Some(dividend));
        Ok(())
    });
}
