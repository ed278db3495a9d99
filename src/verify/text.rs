//! Comparing two texts, number by number.
//!
//! Numbers that stand at the same place in lines of the same wording form a series, such as a column of a table. A small
//! one may differ by a few times the largest noise in its series: by chance, it may have shown none itself. Any
//! other may differ by that noise once, up to a limit, since a long sum in single precision is off by more than the tolerance.

use std::cell::LazyCell;
use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::bytes::{Match, Regex, RegexSet};
use rustc_hash::FxHashMap;

use super::compare::{Contents, Difference, Rules};

/// A number with this many digits may differ by 1 in the last, since printing rounds.
const ROUNDED_DIGITS: usize = 6;
/// Rounding always one way errs more than another order does, so this is ample.
const NOISE_FACTOR: f64 = 8.0;
/// The share of the tolerance that is left to rounding alone: 1e-12 in double precision.
const ROUNDING_SHARE: f64 = 1e-4;
/// How many times the tolerance a long sum may be off by, where rounding alone moves the serial one as far.
const LONG_SUM_FACTOR: f64 = 100.0;
const EXCERPT_BYTES: usize = 120;
/// The words of a finding that name a line of text.
pub const LINE_DIFFERS: &str = "differs on line";

/// A number, with Fortran's exponents too, or any other byte but a blank.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let real = r"[-+]?(?:\d+\.\d*|\.\d+)(?:[eEdD][-+]?\d+|[-+]\d{3}\b)?";
    Regex::new(&format!(r"(?-u){real}|[-+]?\d+(?:[eE][-+]?\d+)?|[-+]?(?i:nan)\b|\S")).expect("the pattern is fixed")
});

pub struct TextRules<'a> {
    pub rules: &'a Rules,
    pub ignored: &'a RegexSet,
}

#[derive(PartialEq, Eq, Hash)]
struct Series {
    /// The line without its numbers and blanks.
    wording: Vec<u8>,
    token: usize,
}

/// How far other roundings moved the numbers that they moved by more than the tolerance.
type Noise = FxHashMap<Series, f64>;

/// Two tokens in the same place that are not the same.
struct Mismatch {
    token: usize,
    columns: [usize; 2],
    are_numbers: bool,
    /// If they are reals.
    numbers: Option<[Number; 2]>,
}

#[derive(Clone, Copy)]
struct Number {
    value: f64,
    is_fraction: bool,
    /// The worth of its last digit.
    last_place: f64,
    /// Whether it has enough digits to blame the last on printing.
    is_rounded: bool,
}

impl TextRules<'_> {
    pub fn compare(&self, name: &str, expected: &Contents, actual: &Contents) -> Difference {
        let scale = LazyCell::new(|| self.scale(&expected.own));
        let [serial_noise, own_noise] = [expected, actual].map(|contents| self.noise(contents));
        let is_small = |[a, b]: [Number; 2]| {
            let limit = self.rules.tolerance * *scale;
            a.size(b) <= limit || a.gap(b) <= ROUNDING_SHARE * limit
        };
        let is_near = |[a, b]: [Number; 2]| a.gap(b) <= LONG_SUM_FACTOR * self.rules.tolerance * a.size(b);
        let is_allowed = |line: &[u8], mismatch: &Mismatch| {
            let Some([a, b]) = mismatch.numbers else { return false };
            if self.are_close(a, b) {
                return true;
            }
            let series = Series { wording: wording(line), token: mismatch.token };
            let is_within = |noise: &Noise| noise.get(&series).is_some_and(|noise| a.gap(b) <= NOISE_FACTOR * noise);
            // Two sums that the serial program adds in one order cancel in any rounding, so only the port shows their noise.
            is_small([a, b]) && (is_within(&serial_noise) || a.value == 0.0 && is_within(&own_noise))
                || is_near([a, b]) && serial_noise.get(&series).is_some_and(|&noise| a.gap(b) <= noise)
        };
        let (mut ours, mut theirs) = (self.lines(&expected.own), self.lines(&actual.own));
        let mut retimed = self.lines(expected.retimed.as_deref().unwrap_or_default());
        loop {
            let (lines, other_time) = ([ours.next(), theirs.next()], retimed.next());
            let is_timing = |line: &[u8], mismatch: &Mismatch| {
                other_time.is_some_and(|(_, other)| self.follows_clock(line, other, mismatch))
            };
            let mismatch = match lines {
                [None, None] if is_cut(&expected.own) == is_cut(&actual.own) => return Difference::default(),
                [None, None] => return Difference::of(format!("{name} ends with a line break in only one run")),
                [Some((_, a)), Some((_, b))] => {
                    match mismatches(a, b).into_iter().find(|one| !is_allowed(a, one) && !is_timing(a, one)) {
                        Some(mismatch) => mismatch,
                        None => continue,
                    }
                }
                _ => Mismatch { token: 0, columns: [0, 0], are_numbers: false, numbers: None },
            };
            let [a, b] = [0, 1].map(|side| {
                lines[side].map_or("(no more lines)".into(), |(_, line)| excerpt(line, mismatch.columns[side]))
            });
            let number = lines[0].or(lines[1]).map_or(0, |(number, _)| number);
            let gap = mismatch.numbers.map_or(String::new(), |[x, y]| {
                let (gap, tolerance) = (x.gap(y) / x.size(y), self.rules.tolerance);
                format!(", by {gap:.1e} of the value where the tolerance is {tolerance:.0e}")
            });
            let details = vec![
                format!("{name} {LINE_DIFFERS} {number}{gap}"),
                format!("  serial:    {a}"),
                format!("  annotated: {b}"),
            ];
            return Difference {
                details,
                may_be_rounding: mismatch.numbers.is_some_and(|pair| is_small(pair) || is_near(pair)),
                may_be_timing: mismatch.are_numbers,
            };
        }
    }

    /// The lines that are compared, each after its number.
    fn lines<'t>(&self, text: &'t [u8]) -> impl Iterator<Item = (usize, &'t [u8])> {
        (1..).zip(text.lines()).filter(|(_, line)| !self.ignored.is_match(line))
    }

    /// Whether a number of a line is another in `retimed`. Where one has outgrown its field there, the later ones are lost.
    fn follows_clock(&self, line: &[u8], retimed: &[u8], mismatch: &Mismatch) -> bool {
        let changed = mismatches(line, retimed);
        let overflow = changed.iter().find(|own| retimed.get(own.columns[1]) == Some(&b'*'));
        let has_moved = |own: &Mismatch| own.are_numbers && own.numbers.is_none_or(|[a, b]| !self.are_close(a, b));
        mismatch.are_numbers
            && (overflow.is_some_and(|own| own.token <= mismatch.token)
                || changed.iter().any(|own| own.token == mismatch.token && has_moved(own)))
    }

    fn are_close(&self, a: Number, b: Number) -> bool {
        let Rules { tolerance, absolute_tolerance, .. } = *self.rules;
        let printing =
            |number: Number| if number.is_rounded && tolerance > 0.0 { 1.5 * number.last_place } else { 0.0 };
        a.gap(b) <= (absolute_tolerance + tolerance * a.size(b)).max(printing(a)).max(printing(b))
    }

    /// The size of the data that a residual may stem from. A program need not print that, so it is at least 1.
    fn scale(&self, text: &[u8]) -> f64 {
        let tokens = self.lines(text).flat_map(|(_, line)| TOKEN.find_iter(line));
        tokens.filter_map(Number::read).map(|number| number.value.abs()).fold(1.0, f64::max)
    }

    /// Only what moves in every rounding is noise. A step count or a cell index that stands on an edge tips over one way.
    fn noise(&self, contents: &Contents) -> Noise {
        let each = contents.rounded.iter().map(|rounded| self.movement(&contents.own, rounded));
        let in_both = |all: Noise, next: Noise| {
            all.into_iter()
                .filter_map(|(series, gap)| next.get(&series).map(|other| (series, gap.max(*other))))
                .collect()
        };
        each.reduce(in_both).unwrap_or_default()
    }

    fn movement(&self, text: &[u8], rounded: &[u8]) -> Noise {
        let mut noise = Noise::default();
        for ((_, line), (_, moved)) in self.lines(text).zip(self.lines(rounded)) {
            let own_wording = wording(line);
            if own_wording != wording(moved) {
                continue;
            }
            for mismatch in mismatches(line, moved) {
                let Some([a, b]) = mismatch.numbers else { continue };
                // Printing follows the rounding too.
                let places = [a, b].into_iter().filter(|number| number.value != 0.0).map(|number| number.last_place);
                let gap = a.gap(b) - 1.5 * places.fold(f64::INFINITY, f64::min);
                if NOISE_FACTOR * gap > self.rules.tolerance * a.size(b) {
                    let series = Series { wording: own_wording.clone(), token: mismatch.token };
                    let largest = noise.entry(series).or_default();
                    *largest = largest.max(gap);
                }
            }
        }
        noise
    }
}

fn is_cut(text: &[u8]) -> bool {
    text.last().is_some_and(|&last| last != b'\n')
}

fn wording(line: &[u8]) -> Vec<u8> {
    TOKEN
        .find_iter(line)
        .map(|token| if let [byte @ (..b'0' | b':'..)] = token.as_bytes() { *byte } else { b'0' })
        .collect()
}

fn mismatches(expected: &[u8], actual: &[u8]) -> Vec<Mismatch> {
    if expected == actual {
        return Vec::new();
    }
    let (ours, theirs): (Vec<Match>, Vec<Match>) =
        (TOKEN.find_iter(expected).collect(), TOKEN.find_iter(actual).collect());
    let (mut found, mut is_respelled) = (Vec::new(), false);
    for (token, (&a, &b)) in ours.iter().zip(&theirs).enumerate().filter(|(_, (a, b))| a.as_bytes() != b.as_bytes()) {
        is_respelled = true;
        // The sign of a NaN depends on the processor.
        if [a, b].iter().all(|token| token.as_bytes().to_ascii_lowercase().ends_with(b"nan")) {
            continue;
        }
        // Integers get no tolerance. `%g` prints some fractions like them.
        let numbers = Number::read(a).zip(Number::read(b)).map(<[Number; 2]>::from);
        let are_numbers = numbers.is_some();
        let numbers = numbers.filter(|&[x, y]| x.is_fraction || y.is_fraction || x.size(y) == 0.0);
        found.push(Mismatch { token, columns: [a.start(), b.start()], are_numbers, numbers });
    }
    // Blanks follow the width of a number. Where no number changed, they are results themselves, as in a picture.
    if ours.len() != theirs.len() || !is_respelled {
        found.push(Mismatch {
            token: ours.len(),
            columns: [expected.len(), actual.len()],
            are_numbers: false,
            numbers: None,
        });
    }
    found
}

impl Number {
    fn read(token: Match) -> Option<Self> {
        let text = token.as_bytes().to_str().ok()?;
        let end = text.char_indices().skip(1).find(|(_, c)| "eEdD+-".contains(*c)).map_or(text.len(), |(at, _)| at);
        let (mantissa, exponent) = (&text[..end], text[end..].trim_start_matches(char::is_alphabetic));
        let power: i32 = if exponent.is_empty() { 0 } else { exponent.parse().ok()? };
        let decimals = mantissa.split_once('.').map_or(0, |(_, decimals)| decimals.len());
        let digits = mantissa.bytes().filter(u8::is_ascii_digit).skip_while(|&digit| digit == b'0').count();
        // A long double may lie beyond what a double holds, on either side.
        let is_held = |value: &f64| value.is_finite() && (*value != 0.0 || digits == 0);
        Some(Self {
            value: format!("{mantissa}e{power}").parse().ok().filter(is_held)?,
            is_fraction: mantissa.contains('.') || !exponent.is_empty(),
            last_place: 10_f64.powf(f64::from(power) - decimals as f64),
            is_rounded: digits >= ROUNDED_DIGITS && decimals > 0,
        })
    }

    fn gap(self, other: Self) -> f64 {
        (self.value - other.value).abs()
    }

    fn size(self, other: Self) -> f64 {
        self.value.abs().max(other.value.abs())
    }
}

/// The part of a line around a column, with nothing in it that a terminal would act on.
pub fn excerpt(line: &[u8], column: usize) -> String {
    let start = column.saturating_sub(EXCERPT_BYTES / 2).min(line.len().saturating_sub(EXCERPT_BYTES));
    let end = line.len().min(start + EXCERPT_BYTES);
    let shown = |c: char| if c.is_control() && c != '\t' { c.escape_default().to_string() } else { c.into() };
    let text: String = line[start..end].chars().map(shown).collect();
    format!("{}{text}{}", if start > 0 { "..." } else { "" }, if end < line.len() { "..." } else { "" })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Each side is a program's text, and then its texts in other roundings.
    fn agree_in(tolerance: f64, serial: &[&str], annotated: &[&str]) -> bool {
        let contents = |texts: &[&str]| Contents {
            retimed: None,
            own: texts[0].into(),
            rounded: texts[1..].iter().map(|&text| text.into()).collect(),
        };
        let (rules, ignored) = (&Rules { tolerance, ..Rules::default() }, &RegexSet::new(["^time"]).unwrap());
        TextRules { rules, ignored }.compare("output", &contents(serial), &contents(annotated)).details.is_empty()
    }

    fn agree(tolerance: f64, a: &str, b: &str) -> bool {
        agree_in(tolerance, &[a], &[b])
    }

    #[test]
    fn rounding_is_no_difference() {
        for (a, b) in [
            ("sum=1.0000000000001", "sum=1.0000000000002"),
            ("0.12345678901234D+03", "0.12345678901299D+03"),
            ("0.1234567890123-100 x", "0.1234567890129-100 x"),
            ("  0.000 0", " -0.000 -0"),
            ("  nan", " -nan"),
            ("12.3456", "12.3457"),
            ("1.00000E+01", "9.99999E+00"),
            ("1000000", "999999.9999999"),
            ("a\ntime 1\nb\n", "a\r\ntime 2\r\nb\n"),
        ] {
            assert!(agree(1e-8, a, b), "{a} {b}");
        }
    }

    #[test]
    fn anything_else_is_one() {
        for (a, b) in [
            ("123456789012345678901", "123456789012345678902"),
            ("1.0", "1.1"),
            ("12.3456", "12.3458"),
            ("1.0", "-1.0"),
            ("1.0", "NaN"),
            ("inf", "-inf"),
            ("1e-18", "0"),
            ("0.1D-17", "0.0D+00"),
            ("1.0-100", "1.0-101"),
            ("1.0e999", "2.0e999"),
            ("1.0e-999", "2.0e-999"),
            ("1 2", "12"),
            ("# # #", "##  #"),
            ("ok", "ok 1"),
            ("ok", "ok "),
            ("ok", "ok\n"),
            ("ok\n", "ok\nmore\n"),
        ] {
            assert!(!agree(1e-8, a, b) && !agree(1e-8, b, a), "{a} {b}");
        }
        assert!(!agree(0.0, "12.3456", "12.3457") && agree(0.1, "1.0", "1.1"));
    }

    #[test]
    fn a_small_number_may_differ_by_its_noise() {
        assert!(agree_in(1e-8, &["error 3e-16", "error 9.0e-16"], &["error 0"]));
        assert!(agree_in(1e-8, &["sum 1e12 error 1e-4", "sum 1e12 error 9.0e-4"], &["sum 1e12 error 3e-4"]));
        assert!(agree_in(1e-8, &["u 0\nu 1e-17", "u 0\nu 9.0e-17"], &["u 2e-17\nu 0"]));
        assert!(agree_in(1e-8, &["error 0", "error 0"], &["error 1e-13", "error 8.0e-12"]));
        for [serial, rounded, annotated] in [
            ["t 1.0 charge 5.6e-18", "t 1.0 charge 5.60001e-18", "t 1.0 charge 0"],
            ["error 3e-16 charge 1e-18", "error 9.0e-16 charge 1e-18", "error 3e-16 charge 0"],
            ["error 3e-16", "error 9.0e-16", "error 3e-12"],
            // What a rounding tips over is no residual.
            ["cell 3.0", "cell 2.0", "cell 4.0"],
        ] {
            assert!(!agree_in(1e-8, &[serial, rounded], &[annotated]), "{annotated}");
        }
        // One rounding takes a time step less.
        assert!(!agree_in(1e-8, &["1.10e-18", "1.00e-18", "1.10e-18"], &["0.90e-18"]));
        // A race makes noise too.
        assert!(!agree_in(1e-8, &["5e-18", "5e-18"], &["3e-18", "1.0e-18"]));
    }

    #[test]
    fn a_long_sum_may_differ_as_far_as_rounding_moves_it() {
        assert!(agree_in(1e-4, &["3.76495", "3.77000", "3.76000"], &["3.76405"]));
        assert!(!agree_in(1e-4, &["3.76495", "3.76555", "3.76435"], &["3.76405"]));
        assert!(!agree_in(1e-4, &["3.76495", "3.77000", "3.76495"], &["3.76405"]));
        assert!(!agree_in(1e-4, &["3.76495", "4.00000", "3.50000"], &["3.70000"]));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn agreement_is_mutual(a in "[-+.0-9eEDx é\n]{0,12}", b in "[-+.0-9eEDx é\n]{0,3}") {
            let longer = a.clone() + &b;
            prop_assert_eq!(agree(1e-3, &a, &longer), agree(1e-3, &longer, &a));
        }
    }
}
