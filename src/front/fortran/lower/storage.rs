//! The variables and objects behind each symbol.
//!
//! A symbol is a few *cells*: its value, its storage or a pointer to that, then any bounds that are
//! set at run time. A dummy's cells are its procedure's parameters.

use std::rc::Rc;

use super::allocation::unallocated;
use super::designators::{Axis, Descriptor};
use super::values::{difference, product, retyped, sum};
use super::{Lowered, Lowerer};
use crate::front::fortran::symbols::{ClusterId, Kind, Role, SymbolId};
use crate::front::fortran::syntax::{Attributes, Term};
use crate::ir::{Base, Bounds, Coverage, Expr, ExprKind, Object, ObjectId, Place, Shape, Type, Var, VarId};

/// What a symbol's cells hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Value,
    /// The array, the string or the record itself.
    Inline,
    Address,
    /// An address, the extents, and the strides if elements may lie apart.
    Shape,
    /// The same, and then the lower bounds.
    Descriptor,
}

/// A symbol under one name.
#[derive(Debug)]
pub struct Storage {
    pub vars: Vec<VarId>,
    /// The scalar, or the first element.
    pub place: Place,
    pub axes: Vec<Axis>,
    pub descriptor: Option<Descriptor>,
}

impl<'a> Lowerer<'a, '_> {
    pub(super) fn class_of(&self, id: SymbolId) -> Class {
        let (symbol, kind) = (&self.symbols[id], self.symbols.kind_of(id));
        let is_number = symbol.dimensions.is_empty() && kind.ir() != Type::Aggregate;
        let keeps_reference = self.known.shared.contains(&id)
            || symbol.attributes.has(Attributes::TARGET | Attributes::VOLATILE | Attributes::ASYNCHRONOUS);
        match () {
            _ if !matches!(symbol.role, Role::Data) => Class::Address,
            _ if symbol.has_descriptor() => Class::Descriptor,
            _ if symbol.attributes.has(Attributes::DUMMY) => match () {
                _ if symbol.is_assumed_shape() => Class::Shape,
                _ if is_number && (!keeps_reference || symbol.attributes.has(Attributes::VALUE)) => Class::Value,
                _ => Class::Address,
            },
            _ if is_number && symbol.placement.is_none_or(|(cluster, _)| self.is_scalar_cluster(cluster)) => {
                Class::Value
            }
            // Static storage cannot have the size that each call gives an automatic array.
            _ if self.known.captured.contains(&id)
                && !symbol.dimensions.is_empty()
                && self.symbols.constant_bounds(id).is_none() =>
            {
                Class::Address
            }
            _ => Class::Inline,
        }
    }

    /// Whether the compiler gives it one place for all calls.
    pub(super) fn is_saved(&self, id: SymbolId) -> bool {
        let (symbol, scope) = (&self.symbols[id], &self.symbols.scopes[self.symbols[id].scope]);
        let Some(routine) = scope.routine.map(|routine| &self.symbols.routines[routine]) else { return true };
        let saves_all =
            scope.saves_all || self.symbols.flags.no_automatic && !routine.header.attributes.has(Attributes::RECURSIVE);
        symbol.attributes.has(Attributes::SAVE)
            || symbol.initial.is_some()
            || symbol.placement.is_some()
            || saves_all && self.can_be_saved(id)
    }

    fn can_be_saved(&self, id: SymbolId) -> bool {
        let symbol = &self.symbols[id];
        !symbol.attributes.has(Attributes::DUMMY | Attributes::RESULT)
            && (symbol.has_descriptor() || self.symbols.constant_bounds(id).is_some())
    }

    /// Whether the analyses see one place for all calls. That also suits what a host shares with its internal
    /// procedures, and a main program's arrays, which old programs count on to start as zeros.
    pub(super) fn is_static(&self, id: SymbolId) -> bool {
        let (symbol, routine) = (&self.symbols[id], self.symbols.scopes[self.symbols[id].scope].routine);
        let is_mains = routine
            .is_some_and(|routine| self.is_main(routine) && self.symbols.routines[routine].scope == symbol.scope);
        self.is_saved(id)
            || self.known.captured.contains(&id)
            || is_mains && !symbol.dimensions.is_empty() && self.can_be_saved(id)
    }

    /// Whether GCC gets it wrong in a kernel. It keeps all that a host shares with its internal procedures
    /// in one record, and maps that over the top of any array that is in it.
    fn is_in_shared_frame(&self, id: SymbolId) -> bool {
        let is_in_frame = |id: SymbolId| self.known.captured.contains(&id) && !self.is_saved(id);
        let mut neighbours = self.symbols.scopes[self.symbols[id].scope].own.iter();
        is_in_frame(id) && (neighbours.any(|&other| is_in_frame(other) && self.class_of(other) != Class::Value))
    }

    pub(super) fn has_strides(&self, id: SymbolId) -> bool {
        self.known.has_gaps.contains(&id)
    }

    /// The type of each cell, with the inquiry function that gives it and the dimension.
    fn layout_of(&self, id: SymbolId) -> Vec<(Type, Option<(&'static str, usize)>)> {
        let (class, rank) = (self.class_of(id), self.symbols[id].dimensions.len());
        let first = match class {
            Class::Value => self.symbols.kind_of(id).ir(),
            Class::Inline => Type::Aggregate,
            _ => Type::Pointer,
        };
        let mut layout = vec![(first, None)];
        if matches!(class, Class::Shape | Class::Descriptor) {
            layout.extend((0..rank).map(|axis| (Type::INT, Some(("size", axis)))));
            layout.extend((0..rank).filter(|_| self.has_strides(id)).map(|_| (Type::LONG, None)));
            layout.extend(
                (0..rank).filter(|_| class == Class::Descriptor).map(|axis| (Type::INT, Some(("lbound", axis)))),
            );
        }
        layout
    }

    fn new_cell(&mut self, id: SymbolId, ty: Type, is_static: bool) -> VarId {
        let symbol = &self.symbols[id];
        let routine = self.symbols.scopes[symbol.scope].routine;
        let object = self.program.objects.push(Object {
            name: symbol.name.into(),
            frame: routine.filter(|_| !is_static).and_then(|routine| self.procs.get(&routine).copied()),
            size: ty.size().map(Expr::int),
            scalar: (ty != Type::Aggregate).then_some(ty),
            initial: if is_static && ty != Type::Aggregate { vec![Expr::unknown(ty)] } else { Vec::new() },
            defined: true,
            exported: routine.is_none() && self.symbols.is_public(id),
            ..Object::default()
        });
        self.program
            .vars
            .push(Var { may_be_absent: symbol.attributes.has(Attributes::OPTIONAL), ..Var::new(object, ty) })
    }

    pub(super) fn cells_of(&mut self, id: SymbolId) -> Rc<[VarId]> {
        if let Some(cells) = self.cells.get(&id) {
            return Rc::clone(cells);
        }
        let (layout, is_static) = (self.layout_of(id), self.is_static(id));
        let cells: Rc<[VarId]> = layout.iter().map(|&(ty, _)| self.new_cell(id, ty, is_static)).collect();
        if let Some((cluster, offset)) = self.symbols[id].placement {
            let object = self.cluster_object(cluster);
            (self.program.vars[cells[0]].object, self.program.vars[cells[0]].offset) = (object, offset);
        }
        if is_static && self.symbols[id].attributes.has(Attributes::ALLOCATABLE) {
            for (&cell, value) in cells.iter().zip(unallocated(self.symbols[id].dimensions.len(), false)) {
                self.program.objects[self.program.vars[cell].object].initial = vec![value];
            }
        }
        self.link_variable(id, &cells);
        self.cells.insert(id, Rc::clone(&cells));
        cells
    }

    /// The parameters through which a call passes a dummy. A captured dummy is copied from them to its cells.
    pub(super) fn params_of(&mut self, id: SymbolId) -> Rc<[VarId]> {
        if let Some(params) = self.params.get(&id) {
            return Rc::clone(params);
        }
        let params = match self.is_static(id) {
            true => self.layout_of(id).into_iter().map(|(ty, _)| self.new_cell(id, ty, false)).collect(),
            false => self.cells_of(id),
        };
        let (is_modified, attributes) = (self.known.modified.contains(&id), self.symbols[id].attributes);
        for &param in params.iter() {
            self.program.vars[param].is_output = match self.class_of(id) {
                Class::Value => is_modified && !attributes.has(Attributes::VALUE),
                class => class == Class::Descriptor && self.known.reshaped.contains(&id),
            };
            self.program.vars[param].restricted = !attributes.has(Attributes::POINTER | Attributes::TARGET);
            self.steady.extend((!is_modified && self.class_of(id) == Class::Value).then_some(param));
        }
        self.params.insert(id, Rc::clone(&params));
        params
    }

    fn is_scalar_cluster(&self, cluster: ClusterId) -> bool {
        self.symbols.clusters[cluster].is_scalar && self.c_object_of_block(cluster).is_none()
    }

    pub(super) fn cluster_object(&mut self, id: ClusterId) -> ObjectId {
        let cluster = &self.symbols.clusters[id];
        let scalar = self.is_scalar_cluster(id).then(|| self.symbols.kind_of(cluster.members[0]).ir());
        let object = Object {
            name: self.symbols[cluster.members[0]].name.into(),
            size: scalar.map(|_| Expr::int(cluster.size)),
            scalar,
            initial: scalar.map(Expr::unknown).into_iter().collect(),
            defined: true,
            exported: cluster.block.is_some()
                || self.symbols.scopes[self.symbols[cluster.members[0]].scope].routine.is_none(),
            ..Object::default()
        };
        *self.clusters.entry(id).or_insert_with(|| self.program.objects.push(object))
    }

    /// A symbol's storage under the name that the current scope has for it. The first call for a
    /// variable with bounds that are not constant must come where its life starts.
    pub(super) fn storage_of(&mut self, id: SymbolId, name: &'a str) -> Lowered<Rc<Storage>> {
        // The compiler knows two names of one module variable for the same, and takes only one in a directive.
        let name = *self.body.names.entry((self.scope, id)).or_insert(name);
        let name = self.spelling(name, id);
        if let Some(storage) = self.storage.get(&(id, name)) {
            return Ok(Rc::clone(storage));
        }
        let cells = self.cells_of(id);
        let is_named = !self.program.vars[cells[0]].name.is_empty();
        let mut alias = |cell: &VarId| {
            let Var { object, offset, ty, may_be_absent, .. } = self.program.vars[*cell];
            if is_named { self.program.vars.push(Var { offset, may_be_absent, ..Var::new(object, ty) }) } else { *cell }
        };
        let vars: Vec<VarId> = cells.iter().map(&mut alias).collect();
        let rank = self.symbols[id].dimensions.len();
        for (&var, (_, inquiry)) in vars.iter().zip(self.layout_of(id)) {
            self.program.vars[var].name =
                inquiry.map(|(function, axis)| inquiry_name(function, name, axis, rank)).unwrap_or_default();
            self.program.vars[var].has_no_address = true;
        }
        self.program.vars[vars[0]].name = name.into();
        let place = self.first_place(id, vars[0]);
        // A bound that asks for the array's own finds a scalar, and so does not come back here.
        self.storage.insert(
            (id, name),
            Rc::new(Storage { vars: vars.clone(), place: place.clone(), axes: Vec::new(), descriptor: None }),
        );
        let mut storage = Storage { vars, place, axes: Vec::new(), descriptor: None };
        self.within(self.symbols[id].scope, |this| this.complete(id, name, &mut storage))?;
        let storage = Rc::new(storage);
        self.storage.insert((id, name), Rc::clone(&storage));
        Ok(storage)
    }

    fn first_place(&self, id: SymbolId, var: VarId) -> Place {
        let (kind, class) = (self.symbols.kind_of(id), self.class_of(id));
        let base = if matches!(class, Class::Value | Class::Inline) {
            Base::Var(var)
        } else {
            Base::Pointer(Expr::load(self.place_of(var)))
        };
        Place {
            offset: self.program.vars[var].offset,
            size: self.symbols.size_of(kind),
            is_whole: class == Class::Value,
            volatile: self.symbols[id].attributes.has(Attributes::VOLATILE),
            ..Place::new(base, kind.ir())
        }
    }

    /// Works out a symbol's bounds, and tells the analyses what a directive can say about it.
    fn complete(&mut self, id: SymbolId, name: &str, storage: &mut Storage) -> Lowered<()> {
        let (class, kind, var) = (self.class_of(id), self.symbols.kind_of(id), storage.vars[0]);
        let cells: Vec<Place> = storage.vars.iter().map(|&var| self.place_of(var)).collect();
        let descriptor =
            Descriptor { cells, rank: self.symbols[id].dimensions.len(), has_strides: self.has_strides(id) };
        storage.axes = match class {
            Class::Descriptor => descriptor.axes(self.element_size(kind), None),
            Class::Shape => {
                descriptor.axes(self.element_size(kind), Some(self.stated_bounds(id, name, &mut storage.vars)?))
            }
            _ => Axis::contiguous(self.stated_bounds(id, name, &mut storage.vars)?, self.element_size(kind), false),
        };
        storage.descriptor = (class == Class::Descriptor).then_some(descriptor);
        let size = storage
            .axes
            .last()
            .map_or(Some(self.element_size(kind)), |last| Some(product(last.stride.clone(), last.count.clone()?)));
        let (attributes, object) = (self.symbols[id].attributes, self.program.vars[var].object);
        let is_rebound = self.known.rebound.contains(&id);
        let coverage = match class {
            Class::Address if attributes.has(Attributes::DUMMY) && !storage.axes.is_empty() => Coverage::Claimed,
            Class::Descriptor if attributes.has(Attributes::ALLOCATABLE) => Coverage::Block,
            _ if self.symbols[id].takes_gaps() => Coverage::MayHaveGaps,
            _ => Coverage::Exact,
        };
        // A size in the user's own constants stays right, and reads well, in a directive.
        let spans = |(cluster, _): (ClusterId, i64)| {
            self.symbols.constant_size(id) == Some(self.symbols.clusters[cluster].size)
                && self.c_object_of_block(cluster).is_none()
        };
        if class == Class::Inline
            && self.symbols[id]
                .placement
                .is_none_or(|placement| spans(placement) && self.program.objects[object].size.is_none())
        {
            self.program.objects[object].size = size.clone().filter(|_| self.symbols.size_of(kind).is_some());
        }
        if let Some(value) = self.symbols[id]
            .initial
            .and_then(|initial| self.symbols.evaluate(self.scope, initial))
            .filter(|_| class == Class::Value)
        {
            let is_known =
                self.symbols[id].initial.and_then(|initial| self.symbols.evaluate_noting_macros(self.scope, initial))
                    == Some((value, false));
            self.program.objects[object].initial =
                vec![if is_known { Expr::int(value).converted(kind.ir()) } else { Expr::unknown(kind.ir()) }];
        }
        let stored = &mut self.program.objects[object];
        stored.leaked |= attributes.has(Attributes::VOLATILE) && stored.frame.is_none();
        stored.read_only = attributes.has(Attributes::PARAMETER);
        stored.owns_its_target =
            coverage == Coverage::Block && !is_rebound && !attributes.has(Attributes::TARGET | Attributes::DUMMY);
        let obstacle = self.obstacle(id);
        let variable = &mut self.program.vars[var];
        variable.has_no_address =
            attributes.has(Attributes::DUMMY | Attributes::RESULT) || self.known.passed.contains(&id);
        variable.obstacle = obstacle;
        variable.refuses_private = attributes.has(Attributes::IN_NAMELIST);
        if class != Class::Value {
            variable.shape = if size.is_some() { Shape::Sized } else { Shape::Unsized };
            variable.element_size = storage.axes.last().map(|last| last.stride.clone());
            let lower = storage.axes.iter().map(|axis| axis.lower.clone()).collect();
            variable.bounds = Some(Bounds { lower, size, coverage, is_rebound });
        }
        Ok(())
    }

    pub(super) fn element_size(&self, kind: Kind) -> Expr {
        self.symbols.size_of(kind).map_or(Expr::unknown(Type::LONG), Expr::int)
    }

    /// Each dimension's lower bound and extent, as its declaration states them.
    pub(super) fn stated_bounds(
        &mut self,
        id: SymbolId,
        name: &str,
        vars: &mut Vec<VarId>,
    ) -> Lowered<Vec<(Expr, Option<Expr>)>> {
        let dimensions = self.symbols[id].dimensions;
        let mut all = Vec::new();
        for (axis, dimension) in dimensions.iter().enumerate() {
            let (lower, upper) = dimension.value.bounds();
            // Before `*` existed, `x(1)` stood for an argument of any size.
            let is_open = axis + 1 == dimensions.len()
                && self.symbols[id].attributes.has(Attributes::DUMMY)
                && matches!(dimension.value, Term::Int(1, _));
            let mut kept = |this: &mut Self, value: Expr, function| {
                this.kept_bound(id, value, inquiry_name(function, name, axis, dimensions.len()), vars)
            };
            let lower = lower.map_or(Ok(Expr::int(1)), |lower| self.integer(lower))?;
            let lower = kept(self, lower, "lbound");
            let upper = upper.filter(|_| !is_open).map(|upper| self.integer(upper)).transpose()?;
            let count = upper.map(|upper| kept(self, sum(upper, difference(Expr::int(1), lower.clone())), "size"));
            all.push((lower, count.or_else(|| self.symbols.implied_extent(id).map(Expr::int))));
        }
        Ok(all)
    }

    /// A bound as it is when the array's life starts, whatever happens to its variables later.
    fn kept_bound(&mut self, id: SymbolId, value: Expr, name: String, vars: &mut Vec<VarId>) -> Expr {
        let is_shared = self.known.captured.contains(&id);
        let may_change = value.any(|part| match &part.kind {
            ExprKind::Load(place) => is_shared || place.as_scalar().is_none_or(|var| !self.steady.contains(&var)),
            kind => matches!(kind, ExprKind::Unknown(_) | ExprKind::Intrinsic(..)),
        });
        if !may_change {
            return value;
        }
        // A bound of static storage is a constant, even if genacc cannot work it out.
        let is_constant = !is_shared && self.is_static(id);
        let var = self.new_cell(id, Type::INT, is_shared || is_constant);
        (self.program.vars[var].name, self.program.vars[var].has_no_address) = (name, true);
        vars.push(var);
        if !is_constant {
            self.assign(self.place_of(var), retyped(value, Type::INT));
        }
        Expr::load(self.place_of(var)).converted(Type::LONG)
    }

    /// Why no directive can name a symbol.
    fn obstacle(&self, id: SymbolId) -> Option<&'static str> {
        let (symbol, kind, class) = (&self.symbols[id], self.symbols.kind_of(id), self.class_of(id));
        let is_number = symbol.dimensions.is_empty() && !matches!(kind, Kind::Record(_));
        let has_entries =
            self.symbols.scopes[symbol.scope].routine.is_some_and(|id| self.symbols.routines[id].entries.len() > 1);
        Some(match class {
            _ if symbol.attributes.has(Attributes::PARAMETER) => {
                "is a PARAMETER array, which GCC would copy back into read-only memory; a variable with that value can be mapped"
            }
            _ if matches!(kind, Kind::Character(_)) => "is a string",
            _ if symbol.attributes.has(Attributes::POLYMORPHIC) || self.symbols.size_of(kind).is_none() => {
                "has a type whose size is not fixed"
            }
            _ if self.has_strides(id) => "may be a section whose elements lie apart",
            _ if self.is_in_shared_frame(id) => {
                "is shared with an internal procedure, and GCC cannot map that without SAVE"
            }
            _ if symbol.attributes.has(Attributes::RESULT) && has_entries => "has another name for each ENTRY",
            Class::Value => return None,
            Class::Inline | Class::Address if symbol.attributes.has(Attributes::RESULT) => {
                "is a function's result, whose storage is the caller's"
            }
            Class::Descriptor if symbol.dimensions.is_empty() => "is a scalar pointer or allocatable",
            Class::Inline if is_number => "shares its storage through COMMON or EQUIVALENCE",
            _ if is_number => "is an argument that may share its storage with something else that the procedure uses",
            _ => return None,
        })
    }
}

/// The call that gives an array's bound, in the letter case of its name.
fn inquiry_name(function: &str, array: &str, axis: usize, rank: usize) -> String {
    let function = if array.bytes().any(|byte| byte.is_ascii_lowercase()) {
        function.into()
    } else {
        function.to_ascii_uppercase()
    };
    if rank == 1 && function.eq_ignore_ascii_case("size") {
        format!("{function}({array})")
    } else {
        format!("{function}({array},{})", axis + 1)
    }
}
