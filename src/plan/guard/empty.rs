//! Keeping empty arrays away from the runtime.
//!
//! A runtime may take any two empty mappings for the same one, and stop. C's empty sections are spared that in a kernel or
//! a region, but cannot enter, leave, be updated, or be attached to a record.

use std::cell::RefCell;

use crate::algebra::{Constraint, Poly};
use crate::analysis::sections::{Extent, Part, Section};
use crate::analysis::values::ScopeKind;
use crate::ir::{Coverage, Point, StmtId};
use crate::plan::context::Context;
use crate::plan::kernel::requirements::Need;
use crate::plan::model::{Move, MoveKind, Test};

/// What is known about the sizes at the directives of one cluster.
pub struct Emptiness<'a> {
    pub context: Context<'a>,
    /// What the guard on the sizes says.
    pub guarded: Vec<Constraint>,
    /// Gets what the constants must be like where they alone keep a size positive.
    pub needs: &'a RefCell<Vec<Need>>,
}

impl Emptiness<'_> {
    /// That a value is positive, unless it surely is where `given` holds.
    fn doubt(&self, value: &Poly, point: Point, given: &[Constraint]) -> Option<Constraint> {
        let (facts, margin) = (self.context.facts, value - 1);
        let scope = facts.names_at(point).state.scope;
        if self.context.capabilities.maps_empty_arrays {
            return None;
        }
        let Some(assumed) = facts.assumptions_for(scope, &[given, &self.guarded].concat(), &margin) else {
            return Some(Constraint::NonNegative(margin));
        };
        self.needs.borrow_mut().extend(assumed.into_iter().map(|constraint| (point.stmt(), constraint)));
        None
    }

    /// The condition under which a section is not empty, unless it never is.
    pub fn of_section(&self, section: &Section, point: Point, given: &[Constraint]) -> Option<Constraint> {
        let var = &self.context.facts.program.vars[section.var];
        let is_member = var.path.is_some() && matches!(section.part, Part::Count(..)) && !section.bytes.is_zero();
        let is_sized = is_member || var.bounds.is_some() && !matches!(section.part, Part::Element(_));
        self.doubt(
            &section.bytes.divide_exactly(&section.bytes.content().max(1).into()).filter(|_| is_sized)?,
            point,
            given,
        )
    }

    /// The conditions under which an array's dimensions have elements, for those whose bounds may cross.
    /// Its size does not show that, as two negative extents have a positive product.
    pub fn of_crossed_bounds(&self, section: &Section, point: Point) -> Vec<Constraint> {
        let facts = self.context.facts;
        let at = facts.names_at(point);
        let dimensions = facts.dimensions(section.var, &at).filter(|_| section.part == Part::Whole).unwrap_or_default();
        let extents = dimensions.into_iter().filter_map(|(_, extent)| extent);
        let crossed = extents.filter(|extent| self.doubt(&(extent + 1), point, &[]).is_some());
        crossed.map(|extent| Constraint::NonNegative(extent - 1)).collect()
    }

    /// The same for a move.
    pub fn of_move(&self, moved: &Move, given: &[Constraint]) -> Option<Constraint> {
        let (facts, section) = (self.context.facts, &moved.section);
        if matches!(moved.kind, MoveKind::Scope(_))
            || !matches!(section.part, Part::Count(..) | Part::Behind(_, Extent::Bytes(_)))
        {
            return self.of_section(section, moved.point, given);
        }
        let unit = facts.element_size(section.var, &facts.names_at(moved.point));
        let count = unit.and_then(|unit| section.bytes.divide_exactly(&unit)).unwrap_or(section.bytes.clone());
        self.doubt(&count, moved.point, &[given, &section.given].concat())
    }

    /// The test that a move needs if only some paths to it have allocated its array.
    pub fn allocation_test(&self, moved: &Move) -> Option<Test> {
        let (facts, var) = (self.context.facts, moved.section.var);
        let variable = &facts.program.vars[var];
        variable.bounds.as_ref().filter(|bounds| bounds.coverage == Coverage::Block && variable.path.is_none())?;
        let at = facts.names_at(moved.point);
        let may_be_null = facts.values.symbols.may_be_null(&facts.pointer_value(var, at.state)?);
        (may_be_null && at.can_call("allocated")).then_some(Test::Allocated(var))
    }

    /// The conditions under which a kernel's perfect nest runs at all. If one fails, the host runs it and touches nothing.
    pub fn of_nest(&self, kernel: StmtId) -> Vec<Constraint> {
        let (program, values) = (self.context.facts.program, &self.context.facts.values);
        let only_loop_in = |&outer: &StmtId| {
            let end = program.stmts[outer].end;
            Some(outer.next().next()).filter(|&inner| inner < end && program.stmts[inner].end == end)
        };
        let reads_array = |stmt: StmtId| {
            values
                .run_of(stmt)
                .into_iter()
                .flat_map(|run| values.accesses_in(run))
                .any(|access| access.stmt == stmt && !access.is_scalar)
        };
        let nest =
            std::iter::successors(Some(kernel), only_loop_in).take_while(|&stmt| stmt == kernel || !reads_array(stmt));
        let trips = nest.map_while(|stmt| values.run_of(stmt)?.index.as_ref()).map(|index| index.width() + 1);
        let fixed = trips.filter(|trips| values.symbols.born(trips) <= values.visits[kernel].before.time);
        fixed.filter_map(|trips| self.doubt(&trips, Point::Before(kernel), &[])).collect()
    }

    /// Whether a kernel that runs surely touches a name, which then is not empty.
    pub fn is_touched(&self, kernel: StmtId, section: &Section, given: &[Constraint]) -> bool {
        let values = &self.context.facts.values;
        let outer = values.visits[kernel].before.scope;
        let surely_runs = |scope| {
            values.scopes.chain(scope).take_while(|(id, _)| !values.scopes.dominates(*id, outer)).all(|(_, scope)| {
                let ScopeKind::Loop(run) = scope.kind else { return false };
                let trips = values.runs[run].index.as_ref().map(|index| index.width() + 1);
                trips.is_some_and(|trips| self.doubt(&trips, Point::Before(kernel), given).is_none())
            })
        };
        let mut accesses = values.run_of(kernel).into_iter().flat_map(|run| values.accesses_in(run));
        accesses.any(|access| access.name == Some(section.var) && surely_runs(access.scope))
    }
}
