//! Integers and addresses that are linear in the iteration numbers of the open loops, with constant factors.

use crate::algebra::Sym;
use crate::ir::{BinaryOp, ObjectId, StmtId};

pub const MAX_DEPTH: usize = 8;

/// Storage that no other block overlaps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Block {
    Object(ObjectId),
    /// An allocation that a caller made, and one that the procedure makes itself.
    Given(Sym),
    New(StmtId),
}

/// `block + constant + sum(slope * iteration)`, the outermost loop first. Iterations count from 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Linear {
    pub block: Option<Block>,
    pub constant: i64,
    pub slopes: [i64; MAX_DEPTH],
}

impl From<i64> for Linear {
    fn from(constant: i64) -> Self {
        Self { constant, ..Self::default() }
    }
}

impl From<Block> for Linear {
    fn from(block: Block) -> Self {
        Self { block: Some(block), ..Self::default() }
    }
}

impl Linear {
    pub fn as_const(self) -> Option<i64> {
        (self == self.constant.into()).then_some(self.constant)
    }

    /// This and a multiple of a number.
    pub fn plus(mut self, other: Self, factor: i64) -> Option<Self> {
        let add = |own: i64, other: i64| own.checked_add(other.checked_mul(factor)?);
        if other.block.is_some() {
            return None;
        }
        self.constant = add(self.constant, other.constant)?;
        for (own, other) in self.slopes.iter_mut().zip(other.slopes) {
            *own = add(*own, other)?;
        }
        Some(self)
    }

    pub fn times(self, other: Self) -> Option<Self> {
        let (factor, rest) = self.as_const().map(|own| (own, other)).or(other.as_const().map(|other| (other, self)))?;
        Self::default().plus(rest, factor)
    }

    /// The least and the greatest value of a number, given the open loops' trips.
    pub fn range(self, trips: &[i64]) -> Option<(i64, i64)> {
        let widen = |(low, high): (i64, i64), (slope, trips): (&i64, &i64)| {
            let reach = slope.checked_mul(trips - 1)?;
            Some((low.checked_add(reach.min(0))?, high.checked_add(reach.max(0))?))
        };
        if self.block.is_some() {
            return None;
        }
        self.slopes.iter().zip(trips).try_fold((self.constant, self.constant), widen)
    }

    /// The result of an operator. A comparison must come out the same in all iterations.
    pub fn apply(self, op: BinaryOp, other: Self, trips: &[i64]) -> Option<Self> {
        match op {
            BinaryOp::Add => self.plus(other, 1).or_else(|| other.plus(self, 1)),
            BinaryOp::Subtract => self.plus(other, -1),
            BinaryOp::Multiply => self.times(other),
            _ if op.mirrored().is_some() => {
                let (low, high) = self.plus(other, -1)?.range(trips)?;
                let outcomes = [low, 0.clamp(low, high), high].map(|difference| op.apply(difference, 0));
                if outcomes.iter().any(|outcome| *outcome != outcomes[0]) {
                    return None;
                }
                outcomes[0].map(Self::from)
            }
            _ => op.apply(self.as_const()?, other.as_const()?).map(Self::from),
        }
    }
}
