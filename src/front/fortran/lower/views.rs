//! Storage seen as an array: where its elements are, and what a descriptor for it holds.

use super::values::{difference, product, retyped, sum};
use crate::front::fortran::symbols::{Kind, SymbolId};
use crate::front::fortran::usage::Key;
use crate::ir::{Base, BinaryOp, Expr, ExprKind, Place, Subscript, Type};

/// Some storage, as an array of any rank.
#[derive(Clone, Debug)]
pub struct View {
    /// With the subscripts of the dimensions that are fixed.
    pub place: Place,
    pub axes: Vec<Axis>,
    pub kind: Kind,
    /// The first and the last name in its path.
    pub variable: SymbolId,
    pub last: SymbolId,
    pub key: Key,
    /// For a pointer or an allocatable, taken whole.
    pub descriptor: Option<Descriptor>,
    /// Whether the way it is written may leave gaps between its elements.
    pub has_gaps: bool,
    /// Whether an array of subscripts picks its elements.
    pub is_scattered: bool,
    /// Whether it lies in an array.
    pub is_element: bool,
}

/// One dimension of a view. Its element `k` is `origin + k * step` in the dimension of the storage.
#[derive(Clone, Debug)]
pub struct Axis {
    pub lower: Expr,
    pub count: Option<Expr>,
    pub origin: Expr,
    pub step: Expr,
    pub stride: Expr,
    /// The extent of the storage's dimension, where no subscript may pass it.
    pub limit: Option<Expr>,
}

/// The cells that say where an array is: the address, the extents, perhaps the strides, the lower bounds.
#[derive(Clone, Debug)]
pub struct Descriptor {
    pub cells: Vec<Place>,
    pub rank: usize,
    pub has_strides: bool,
}

impl Axis {
    /// The axes of an array in column order, from each lower bound and extent.
    pub fn contiguous(bounds: Vec<(Expr, Option<Expr>)>, mut stride: Expr, trusts_last: bool) -> Vec<Self> {
        let rank = bounds.len();
        let axis = |(at, (lower, count)): (usize, (Expr, Option<Expr>))| {
            let next = product(stride.clone(), count.clone().unwrap_or(Expr::unknown(Type::LONG)));
            let limit = count.clone().filter(|_| trusts_last || at + 1 < rank);
            Self {
                lower,
                count,
                origin: Expr::int(0),
                step: Expr::int(1),
                stride: std::mem::replace(&mut stride, next),
                limit,
            }
        };
        bounds.into_iter().enumerate().map(axis).collect()
    }

    pub fn subscript(&self, k: Expr) -> Subscript {
        Subscript {
            index: sum(self.origin.clone(), product(k, self.step.clone())),
            stride: self.stride.clone(),
            extent: self.limit.clone(),
        }
    }

    pub fn extent(&self) -> Expr {
        self.count.clone().unwrap_or(Expr::unknown(Type::LONG))
    }

    /// What LBOUND gives, which is 1 for an empty dimension.
    pub fn reported_lower(&self) -> Expr {
        let has_elements = Expr::binary(BinaryOp::Greater, self.extent(), Expr::int(0), Type::Bool);
        match self.lower.kind {
            ExprKind::Int(1) => self.lower.clone(),
            _ => Expr::new(ExprKind::Select(Box::new([has_elements, self.lower.clone(), Expr::int(1)])), Type::LONG),
        }
    }

    pub fn upper(&self) -> Expr {
        sum(self.extent(), difference(self.lower.clone(), Expr::int(1)))
    }
}

impl Descriptor {
    pub fn pointer(&self) -> Expr {
        Expr::load(self.cells[0].clone())
    }

    /// `stated` has the lower bounds of an assumed-shape array, whose cells hold none.
    pub fn axes(&self, element_size: Expr, stated: Option<Vec<(Expr, Option<Expr>)>>) -> Vec<Axis> {
        let cell = |at: usize| Expr::load(self.cells[at].clone()).converted(Type::LONG);
        let lower = |axis: usize| {
            stated.as_ref().map_or_else(|| cell(self.cells.len() - self.rank + axis), |stated| stated[axis].0.clone())
        };
        let mut axes = Axis::contiguous(
            (0..self.rank).map(|axis| (lower(axis), Some(cell(1 + axis)))).collect(),
            element_size,
            true,
        );
        for (at, axis) in axes.iter_mut().enumerate().filter(|_| self.has_strides) {
            axis.stride = cell(1 + self.rank + at);
        }
        axes
    }
}

impl View {
    /// The element that lies `offsets` past the first along each axis.
    pub fn element(&self, offsets: impl IntoIterator<Item = Expr>) -> Place {
        let mut place = self.place.clone();
        place.subscripts.extend(self.axes.iter().zip(offsets).map(|(axis, k)| axis.subscript(k)));
        place
    }

    pub fn first(&self) -> Place {
        let mut place = self.element(std::iter::repeat(Expr::int(0)));
        place.subscripts.retain(|subscript| subscript.index.kind != ExprKind::Int(0));
        place
    }

    pub fn address(&self) -> Expr {
        match self.first() {
            Place { base: Base::Pointer(pointer), subscripts, offset: 0, .. } if subscripts.is_empty() => pointer,
            place => Expr::address(place),
        }
    }

    /// `%re` or `%im` of complex numbers.
    pub fn complex_part(self, is_imaginary: bool) -> Self {
        let kind = Kind::Real(self.kind.number().unwrap_or(4) as u8);
        let size = kind.ir().size();
        let offset = self.place.offset + if is_imaginary { size.unwrap_or(0) } else { 0 };
        Self {
            place: Place { offset, size, ty: kind.ir(), is_whole: false, path: None, ..self.place },
            kind,
            has_gaps: true,
            descriptor: None,
            ..self
        }
    }

    pub fn shape(&self) -> Vec<Expr> {
        self.axes.iter().map(Axis::extent).collect()
    }

    /// What the cells of a descriptor for it hold, as far as there are cells for it.
    pub fn description(&self, has_strides: bool) -> Vec<Expr> {
        let strides =
            self.axes.iter().filter(|_| has_strides).map(|axis| product(axis.stride.clone(), axis.step.clone()));
        let extents = self.axes.iter().map(|axis| retyped(axis.extent(), Type::INT));
        let lower = self.axes.iter().map(|axis| retyped(axis.lower.clone(), Type::INT));
        [self.address()].into_iter().chain(extents).chain(strides).chain(lower).collect()
    }
}

/// How many values `first, last, step` has, if it has any.
pub fn trip_count(first: Expr, last: Expr, step: Expr) -> Expr {
    let span = sum(last, difference(step.clone(), first));
    match step.kind {
        ExprKind::Int(1) => span,
        ExprKind::Int(-1) => difference(Expr::int(0), span),
        _ => Expr::binary(BinaryOp::Divide, span, step, Type::LONG),
    }
}
