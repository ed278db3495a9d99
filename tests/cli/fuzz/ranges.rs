//! The values that an index can have, at both sizes that a program is built with.

use std::ops::{Add, Div, Mul, Sub};

use super::program::Expr;

/// A number in the build that genacc sees, and in the one that runs.
#[derive(Clone, Copy)]
pub struct Both(pub [i64; 2]);

/// An index, with the least and the greatest value that it can have.
#[derive(Clone)]
pub struct Ranged(pub Expr, pub Both, pub Both);

impl From<i64> for Both {
    fn from(value: i64) -> Self {
        Self([value; 2])
    }
}

impl Both {
    pub fn with(self, other: impl Into<Self>, combine: fn(i64, i64) -> i64) -> Self {
        let other = other.into();
        Self([0, 1].map(|build| combine(self.0[build], other.0[build])))
    }

    pub fn least(self) -> i64 {
        self.0[0].min(self.0[1])
    }

    pub fn most(self) -> i64 {
        self.0[0].max(self.0[1])
    }
}

macro_rules! operators {
    ($($name:ident $method:ident),*) => {
        $(impl<T: Into<Both>> $name<T> for Both {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.with(other, $name::$method)
            }
        })*
    };
}

operators!(Add add, Sub sub, Mul mul, Div div);

impl Ranged {
    pub fn constant(value: i64) -> Self {
        Self(Expr::Int(value), value.into(), value.into())
    }

    pub fn below(index: Expr, end: Both) -> Self {
        Self(index, 0.into(), end - 1)
    }

    pub fn plus(self, amount: i64) -> Self {
        Self(self.0.plus(amount), self.1 + amount, self.2 + amount)
    }

    pub fn fits(&self, extent: Both) -> bool {
        [self.1, self.2].into_iter().all(|bound| bound.least() >= 0 && (extent - bound).least() > 0)
    }
}
