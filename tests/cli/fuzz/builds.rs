//! Programs that are annotated under one set of flags and built under another.

use std::ops::Range;

use fastrand::Rng;

use super::generate::{Generator, Scope};
use super::program::*;

/// Turns on traces, and chooses between statements and between a procedure's two bodies.
pub const DEBUG: &str = "DEBUG";
/// Chooses `LAG`, `SCALE` and statements.
pub const TUNED: &str = "TUNED";
/// Gives the values another type, in which they are still exact.
pub const RETYPED: &str = "RETYPED";
/// An index that is 1 with `TUNED`, and else 0.
pub const LAG: &str = "LAG";

#[derive(Clone, Debug, Default)]
pub struct Builds {
    /// The flags that genacc gets.
    pub planned: String,
    /// The flags that the program is built with.
    pub other: String,
    pub other_size: i64,
}

impl Builds {
    pub fn random(rng: &mut Rng, size: i64, sizes: Range<i64>) -> Self {
        let other_size = if rng.bool() { rng.i64(sizes) } else { size };
        let mut builds = Self { other: format!("-DLENGTH={other_size}"), other_size, ..Self::default() };
        for (switch, chance) in [(DEBUG, 0.2), ("NDEBUG", 0.7), (TUNED, 0.5), (RETYPED, 0.0)] {
            let is_planned = rng.f64() < chance;
            if is_planned {
                builds.planned += &format!(" -D{switch}");
            }
            if is_planned != rng.bool() {
                builds.other += &format!(" -D{switch}");
            }
        }
        builds
    }
}

impl Generator {
    /// A statement that only some builds have, or that they have in two forms.
    pub fn build_dependent(&mut self, scope: &Scope) -> Stmt {
        let seen = if self.chance(0.8) { self.any_element(scope) } else { Expr::Name(self.pick(&scope.values)) };
        // A function may be called from an output statement, which in Fortran allows no other.
        match self.rng.u8(if scope.is_function { 4 } else { 0 }..6) {
            0 => Stmt::Trace(seen),
            1 => Stmt::Assert(seen),
            2 | 3 => Stmt::IfDefined(DEBUG, vec![Stmt::Print(seen)], Vec::new()),
            roll => {
                let then = self.statements(&mut scope.clone());
                let otherwise = if roll == 4 { self.statements(&mut scope.clone()) } else { Vec::new() };
                Stmt::IfDefined(self.pick(&[DEBUG, TUNED]), then, otherwise)
            }
        }
    }
}
