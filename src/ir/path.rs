//! Names for what lies inside a variable, such as `grid->cells`, `rows[i]` or `sizes(1)`.
//!
//! A front end makes each a variable without storage, so that directives can use it like any other name.

use super::{Base, Expr, ExprKind, Inquiry, Object, Place, ProcId, Program, Type, Var, VarId};

/// Finding a name tries a procedure's paths one by one.
const MAX_PATHS: usize = 400;

#[derive(Debug)]
pub struct Path {
    /// The variable that it starts at.
    pub base: VarId,
    pub steps: Vec<PathStep>,
    /// The same storage as an address.
    pub place: Place,
    /// The variable whose own storage or target holds it, if no other pointer lies between.
    pub holder: Option<VarId>,
}

/// One step of a path, as the source writes it.
#[derive(Clone, Debug, PartialEq)]
pub enum PathStep {
    Member(String),
    /// An element of an array, or of what a pointer points into. Fortran's subscripts start at the lower bounds.
    Subscripts(Vec<Expr>),
    /// From a pointer to its record: `p->n` is this and then a member. Fortran leaves it implicit.
    Dereference,
}

impl Path {
    pub fn is_subscripted(&self) -> bool {
        self.steps.iter().any(|step| matches!(step, PathStep::Subscripts(_)))
    }

    pub fn ends_in_member(&self) -> bool {
        matches!(self.steps.last(), Some(PathStep::Member(_)))
    }
}

impl Place {
    /// The pointer or the array that this is an element of, as the source names it.
    pub fn name_of_base(&self) -> Option<VarId> {
        let Base::Pointer(pointer) = &self.base else { return self.base_var() };
        match &pointer.unconverted().kind {
            ExprKind::Load(place) => place.path.or_else(|| place.name_of_base()),
            ExprKind::Address(place) => place.name_of_base(),
            _ => None,
        }
    }

    /// The variables that finding the place reads, unless it takes more than variables and arithmetic.
    pub fn plain_operands(&self) -> Option<Vec<VarId>> {
        let (mut vars, mut is_plain) = (Vec::from_iter(self.base_var()), !self.volatile);
        for operand in self.operands() {
            operand.walk(&mut |part| match &part.kind {
                ExprKind::Load(place) | ExprKind::Address(place) => vars.extend(place.base_var()),
                ExprKind::Int(_)
                | ExprKind::Constant(_)
                | ExprKind::Unary(..)
                | ExprKind::Binary(..)
                | ExprKind::Convert(_) => {}
                _ => is_plain = false,
            });
        }
        is_plain.then_some(vars)
    }
}

impl Program {
    /// The variable that a procedure already has for a path.
    pub fn find_path(&self, proc: ProcId, text: &str, place: &Place) -> Option<VarId> {
        let is_same = |var: &VarId| {
            self.vars[*var].name == text && self.vars[*var].path.as_ref().is_some_and(|path| path.place == *place)
        };
        self.procs[proc].paths.iter().copied().find(is_same)
    }

    /// Whether a directive could repeat the way to a place, and its procedure has room for another path.
    pub fn can_add_path(&self, proc: ProcId, place: &Place) -> bool {
        let is_named = |vars: Vec<VarId>| vars.iter().all(|&var| !self.vars[var].is_temporary());
        self.procs[proc].paths.len() < MAX_PATHS && place.plain_operands().is_some_and(is_named)
    }

    /// A new variable for a path, if it can have one.
    pub fn add_path(&mut self, proc: ProcId, text: &str, place: &Place, steps: Vec<PathStep>) -> Option<VarId> {
        if !self.can_add_path(proc, place) {
            return None;
        }
        let holder = match &place.base {
            Base::Var(var) => Some(*var),
            Base::Pointer(pointer) => pointer.as_scalar(),
        };
        let path = Path { base: place.named_var()?, steps, place: place.clone(), holder };
        let object = self.objects.push(Object { frame: Some(proc), scalar: Some(place.ty), ..Object::default() });
        let var =
            Var { name: text.into(), has_no_address: true, path: Some(path.into()), ..Var::new(object, place.ty) };
        let var = self.vars.push(var);
        self.procs[proc].paths.push(var);
        Some(var)
    }

    /// Names a cell of a component's descriptor. Only the component lists it.
    pub fn add_inquiry(&mut self, text: String, cell: &Place, inquiry: Inquiry) -> Option<VarId> {
        let (array, frame) = (self.vars[inquiry.array].path.as_ref()?, self.object_of(inquiry.array).frame);
        let path = Path { base: array.base, steps: Vec::new(), place: cell.clone(), holder: array.holder };
        let object = self.objects.push(Object { frame, scalar: Some(cell.ty), ..Object::default() });
        let var = Var { name: text, has_no_address: true, path: Some(path.into()), ..Var::new(object, cell.ty) };
        Some(self.vars.push(Var { inquiry: Some(inquiry), ..var }))
    }

    /// Whether a path is a Fortran component, which the compiler maps together with its descriptor.
    pub fn is_component(&self, var: VarId) -> bool {
        self.vars[var].path.is_some() && self.vars[var].bounds.is_some() && self.vars[var].ty == Type::Pointer
    }
}
