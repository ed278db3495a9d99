//! Random uses of whole records, and of their components.
//!
//! A `cell` has the values `FIELDS`, one of them in a nested record. Fortran gives them default values.

use super::generate::{Generator, Scope};
use super::program::*;

pub const FIELDS: [&str; 2] = ["mass", "core.load"];
/// A procedure with records has these.
pub const LOCAL_RECORDS: [&str; 2] = ["ra", "rb"];
pub const LOCAL_FIELDS: [&str; 3] = ["ra.mass", "ra.core.load", "rb.mass"];

impl Generator {
    /// An element of an array of records, or a local record.
    fn record_among(&mut self, scope: &Scope, element: Expr) -> Option<Expr> {
        match element {
            Expr::Field(record, _) => Some(*record),
            _ if scope.has_records => Some(Expr::Name(self.pick(&LOCAL_RECORDS))),
            _ => None,
        }
    }

    pub fn record(&mut self, scope: &Scope) -> Expr {
        let element = match self.pick_array(scope, |array| array.shape == Shape::Records) {
            Some(array) if self.chance(0.6) => self.element_of(scope, array),
            _ => N,
        };
        let record = match self.record_among(scope, element) {
            Some(record) if self.chance(0.7) => record,
            _ => Expr::Construct(Expr::Wrap(self.any_element(scope).into()).into()),
        };
        if self.chance(0.2) { Expr::Apply("blend", record.into()) } else { record }
    }

    /// Sets a whole record.
    pub fn record_assignment(&mut self, scope: &Scope) -> Option<Stmt> {
        let element = if scope.is_function { N } else { self.target(scope) };
        let record = self.record_among(scope, element)?;
        Some(if self.chance(0.25) { Stmt::Clear(record) } else { Stmt::Assign(record, self.record(scope)) })
    }
}
