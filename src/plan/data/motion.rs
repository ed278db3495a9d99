//! Some moves, with what they cost.

use std::iter::Sum;
use std::ops::{Add, Mul, Range};

use crate::analysis::sections::Section;
use crate::ir::{Point, StmtId};
use crate::plan::model::{Move, MoveKind, Test};

/// A way must cost less than this share of a simpler one to replace it.
const CLEARLY_CHEAPER: f64 = 0.99;

/// What some data motion costs. Prices compare by their fields in order, so no time makes up for a launch without its data.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct Price {
    /// The launches of kernels that can neither map their data nor find it on the device.
    pub stranded: f64,
    pub seconds: f64,
}

impl Price {
    pub const STRANDED: Self = Self { stranded: 1.0, seconds: 0.0 };

    pub fn seconds(seconds: f64) -> Self {
        Self { stranded: 0.0, seconds }
    }

    /// Whether it is less than a share of another.
    pub fn is_below(self, share: f64, other: Self) -> bool {
        if self.stranded > 0.0 || other.stranded > 0.0 {
            self.stranded < share * other.stranded
        } else {
            self.seconds < share * other.seconds
        }
    }
}

impl Add for Price {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { stranded: self.stranded + other.stranded, seconds: self.seconds + other.seconds }
    }
}

impl Mul<f64> for Price {
    type Output = Self;

    fn mul(self, times: f64) -> Self {
        Self { stranded: self.stranded * times, seconds: self.seconds * times }
    }
}

impl Sum for Price {
    fn sum<I: Iterator<Item = Self>>(prices: I) -> Self {
        prices.fold(Self::default(), Add::add)
    }
}

/// Data motion for some statements.
#[derive(Clone, Debug, Default)]
pub struct Motion {
    /// Over a whole run, with the transfers that callees and kernels make by themselves.
    pub price: Price,
    /// Each move with its own seconds.
    pub moves: Vec<(Move, f64)>,
    /// The ranges of statements over which the group is resident.
    pub regions: Vec<Range<StmtId>>,
    pub has_pauses: bool,
}

impl Motion {
    pub fn then(mut self, mut next: Self) -> Self {
        self.price = self.price + next.price;
        self.has_pauses |= next.has_pauses;
        self.moves.append(&mut next.moves);
        self.regions.append(&mut next.regions);
        self
    }

    pub fn is_clearly_cheaper_than(&self, other: &Self) -> bool {
        self.price.is_below(CLEARLY_CHEAPER, other.price)
    }

    /// The same moves under the guards for their points, which hold in `share` of the runs.
    pub fn under(&self, share: f64, guard: impl Fn(Point) -> Vec<Test>) -> Self {
        let guarded = |(moved, seconds): &(Move, f64)| {
            (Move { guard: [guard(moved.point), moved.guard.clone()].concat(), ..moved.clone() }, seconds * share)
        };
        Self {
            price: self.price * share,
            moves: self.moves.iter().map(guarded).collect(),
            regions: Vec::new(),
            has_pauses: self.has_pauses,
        }
    }

    pub fn add(&mut self, point: Point, kind: MoveKind, section: Section, seconds: f64) {
        self.price.seconds += seconds;
        self.moves.push((Move { point, kind, section, guard: Vec::new() }, seconds));
    }
}
