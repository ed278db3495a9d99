//! Random subscripts, values and arguments.

use std::rc::Rc;

use super::builds::LAG;
use super::generate::{Generator, Nest, Role, Scope};
use super::program::*;
use super::ranges::Ranged;
use super::records::FIELDS;

impl Generator {
    /// The nest whose rules the next reference follows, if any.
    pub fn careful(&mut self, scope: &Scope) -> Option<Nest> {
        scope.nest.clone().filter(|nest| !self.chance(nest.sloppiness))
    }

    /// The scalars among `names` that carry nothing from another iteration.
    fn readable(&mut self, scope: &Scope, names: &[&'static str]) -> Option<&'static str> {
        let nest = self.careful(scope);
        let is_settled = |name: &&str| {
            nest.as_ref().is_none_or(|nest| {
                nest.defined.contains(name) || !nest.temporaries.contains(name) && nest.reduction.0 != *name
            })
        };
        self.rng.choice(names.iter().copied().filter(is_settled).collect::<Vec<_>>())
    }

    /// A counter, mostly the innermost, or another index within `0..n`.
    fn variable(&mut self, scope: &Scope) -> Ranged {
        match (self.rng.u8(..10), scope.counters.last(), self.readable(scope, &scope.indices)) {
            (0..5, Some(innermost), _) => innermost.clone(),
            (5..8, Some(_), _) => self.pick(&scope.counters),
            (..9, _, Some(name)) => Ranged::below(Expr::Name(name), self.n),
            _ => Ranged::constant(self.rng.i64(..self.n.least()).rem_euclid(self.n.least())),
        }
    }

    pub fn loop_bounds(&mut self, scope: &Scope) -> (Ranged, Ranged) {
        let n = self.n;
        let low = match self.rng.u8(..12) {
            0 => self.variable(scope),
            1 => self.variable(scope).plus(1),
            roll => Ranged::constant(i64::from(roll < 5) + i64::from(roll < 3)),
        };
        let end = match self.rng.u8(..14) {
            0 => self.variable(scope),
            1 => self.variable(scope).plus(1),
            2 => Ranged(N.with("/", Expr::Int(2)), n / 2, n / 2),
            roll => Ranged(N, n, n).plus(-i64::from(roll < 6)),
        };
        (low, end)
    }

    /// One of the forms that differ for each value of `index`.
    fn injective(&mut self, index: &Ranged) -> Ranged {
        let (n, Ranged(variable, low, high)) = (self.n, index.clone());
        if self.program.features.builds.is_some() && self.chance(0.03) {
            return Ranged(variable.with("+", Expr::Name(LAG)), low, high + 1);
        }
        match self.rng.u8(..10) {
            0 => Ranged(N.plus(-1).with("-", variable), n - 1 - high, n - 1 - low),
            1 => Ranged(Expr::Int(2).with("*", variable), low * 2, high * 2).plus(self.rng.i64(0..3)),
            2 => Ranged(variable.with("+", N), low + n, high + n).plus(self.rng.i64(-1..3)),
            3..6 => index.clone().plus(self.rng.i64(-2..3)),
            _ => index.clone(),
        }
    }

    fn in_bounds(&mut self, shape: Shape, mut draw: impl FnMut(&mut Self) -> Ranged) -> Expr {
        let extent = if shape == Shape::Long { self.n * 2 + 2 } else { self.n };
        std::iter::repeat_with(|| draw(self)).find(|index| index.fits(extent)).unwrap().0
    }

    pub fn own_subscript(&mut self, counter: &Ranged, shape: Shape) -> Expr {
        self.in_bounds(shape, |this| this.injective(counter))
    }

    pub fn subscript(&mut self, scope: &Scope, shape: Shape) -> Expr {
        self.in_bounds(shape, |this| {
            let (n, one, other) = (this.n, this.variable(scope), this.variable(scope));
            match this.rng.u8(..20) {
                0 => Ranged(one.0.with("+", other.0), one.1 + other.1, one.2 + other.2),
                1 => Ranged(one.0.with("-", other.0).with("+", N), one.1 - other.2 + n, one.2 - other.1 + n),
                2 => Ranged(one.0.with("/", Expr::Int(2)), one.1 / 2, one.2 / 2),
                3 => Ranged::below(Expr::IndexMod(one.0.plus(1).into(), N.into()), n),
                4 => Ranged::below(Expr::IndexMin(one.0.plus(1).into(), N.plus(-1).into()), n),
                5..8 if scope.sees_globals => Ranged::below(Expr::Lookup(this.pick(&TABLES), one.0.into()), n),
                _ => this.injective(&one),
            }
        })
    }

    pub fn element_of(&mut self, scope: &Scope, array: Rc<Array>) -> Expr {
        let mut subscripts: Vec<_> =
            (0..=usize::from(array.shape.is_grid())).map(|_| self.subscript(scope, array.shape)).collect();
        let outputs = self.careful(scope).map_or(Vec::new(), |nest| nest.outputs);
        if let Some((_, own, position)) = outputs.into_iter().find(|(output, ..)| *output == array) {
            let position = position.min(subscripts.len() - 1);
            subscripts[position] = own;
        }
        if array.shape == Shape::Records {
            return Expr::Field(Expr::Element(array, subscripts).into(), self.pick(&FIELDS));
        }
        Expr::Element(array, subscripts)
    }

    pub fn any_element(&mut self, scope: &Scope) -> Expr {
        let array = self.pick(&scope.arrays);
        self.element_of(scope, array)
    }

    pub fn target(&mut self, scope: &Scope) -> Expr {
        let array = match self.careful(scope) {
            Some(nest) => self.pick(&nest.outputs).0,
            None => self.pick(&scope.arrays),
        };
        self.element_of(scope, array)
    }

    fn operand(&mut self, scope: &Scope) -> Expr {
        if self.program.features.has_records && self.chance(0.05) {
            return Expr::Apply("weight", self.record(scope).into());
        }
        if self.program.features.has_clashes && self.chance(0.15) {
            return self.pick(&[Expr::Convert(Expr::Name("bias").into()), Expr::Half]);
        }
        if self.program.features.builds.is_some() && self.chance(0.03) {
            return Expr::Wrap(Expr::Scale(self.any_element(scope).into()).into());
        }
        let scratch = scope.nest.as_ref().and_then(|nest| self.rng.choice(&nest.scratch).cloned());
        let chosen = match self.rng.u8(..20) {
            0..4 => self.readable(scope, &scope.values).map(Expr::Name),
            4..6 => Some(Expr::Convert(self.subscript(scope, Shape::Line).into())),
            6 => Some(Expr::Value(self.rng.i64(0..50))),
            7..9 => self.call_of(scope, &[Role::Function]).map(|call| Expr::Call(call.into())),
            9..12 => scratch.map(|array| self.element_of(scope, array)),
            _ => None,
        };
        chosen.unwrap_or_else(|| self.any_element(scope))
    }

    pub fn value(&mut self, scope: &Scope) -> Expr {
        let first = self.operand(scope);
        if self.chance(0.25) {
            return first;
        }
        let scaled = Expr::Value(self.rng.i64(2..8)).with("*", first);
        let sum = (0..self.rng.usize(..3)).fold(scaled, |sum, _| sum.with(self.pick(&["+", "-"]), self.operand(scope)));
        Expr::Wrap(sum.into())
    }

    pub fn condition(&mut self, scope: &Scope) -> Expr {
        let operator = self.pick(&["<", ">", "==", ">="]);
        match self.rng.u8(..3) {
            0 => self.variable(scope).0.with(operator, self.subscript(scope, Shape::Line)),
            _ if operator == "==" => {
                Expr::IndexMod(self.variable(scope).0.into(), Expr::Int(2).into()).with("==", Expr::Int(0))
            }
            _ => self.operand(scope).with(operator, Expr::Value(self.rng.i64(100..900))),
        }
    }

    fn line_in(&mut self, scope: &Scope, array: Rc<Array>) -> View {
        match array.shape {
            Shape::Line => View::Whole(array),
            Shape::Long => {
                let offsets = [Expr::Int(0), Expr::Int(1), N, N.plus(-1), N.plus(2), self.variable(scope).0];
                View::Slice(array, self.pick(&offsets))
            }
            _ => {
                let Expr::Element(array, mut subscripts) = self.element_of(scope, array) else { unreachable!() };
                View::Row(array, subscripts.remove(0))
            }
        }
    }

    /// Any `n` elements that lie side by side.
    pub fn line(&mut self, scope: &Scope) -> View {
        let array = self.pick_lines(scope);
        self.line_in(scope, array)
    }

    fn pick_lines(&mut self, scope: &Scope) -> Rc<Array> {
        std::iter::repeat_with(|| self.pick(&scope.arrays)).find(|array| array.shape != Shape::Records).unwrap()
    }

    pub fn call_of(&mut self, scope: &Scope, roles: &[Role]) -> Option<Call> {
        let at = self
            .rng
            .choice((0..self.roles.len()).filter(|&at| roles.contains(&self.roles[at].0)).collect::<Vec<_>>())?;
        let ((role, work), callee) = (self.roles[at], self.program.procedures[at].clone());
        let own = self.careful(scope).map(|nest| self.pick(&nest.outputs)).filter(|_| role != Role::Function);
        let own = own.filter(|(array, ..)| array.shape != Shape::Records);
        let first = own.as_ref().map_or_else(|| self.pick_lines(scope), |own| own.0.clone());
        let is_aliased = self.chance(0.15);
        let second =
            self.pick_array(scope, |array| array.shape != Shape::Records && is_aliased == (*array == first))?;
        let mut arrays = vec![self.line_in(scope, first), self.line_in(scope, second)];
        if let Some(grid) = callee.arrays.get(2) {
            arrays.push(View::Whole(self.pick_array(scope, |array| array.shape == grid.shape)?));
        }
        let own = own.filter(|(array, ..)| array.shape == Shape::Line);
        let mut scalars = vec![own.map_or_else(|| self.subscript(scope, Shape::Line), |own| own.1)];
        if role != Role::Function {
            scalars.push(if self.rng.bool() { self.target(scope) } else { Expr::Name(self.pick(&scope.values)) });
        }
        self.affords(scope, work).then_some(Call { name: callee.name, arrays, scalars })
    }
}
