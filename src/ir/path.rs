//! Names for what lies inside a variable, such as `grid->cells`, `rows[i]` or `sizes(1)`.
//!
//! A front end makes each a variable without storage, so that directives can use it like any other name.

use super::{Base, ExprKind, Object, Place, ProcId, Program, Type, Var, VarId};

/// Finding a name tries a procedure's paths one by one.
const MAX_PATHS: usize = 400;

#[derive(Debug)]
pub struct Path {
    pub place: Place,
    /// The variable whose own storage or target holds it, if no other pointer lies between.
    pub holder: Option<VarId>,
    /// Whether its text has a subscript.
    pub is_subscripted: bool,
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
    /// The variable for a path in a procedure, and whether it is new. `None` if a directive could not repeat it.
    pub fn path(&mut self, proc: ProcId, text: &str, place: &Place) -> Option<(VarId, bool)> {
        let is_same = |var: &VarId| {
            self.vars[*var].name == text && self.vars[*var].path.as_ref().is_some_and(|path| path.place == *place)
        };
        if let Some(known) = self.procs[proc].paths.iter().copied().find(is_same) {
            return Some((known, false));
        }
        let is_named = place.plain_operands()?.iter().all(|&var| !self.vars[var].name.is_empty());
        (is_named && self.procs[proc].paths.len() < MAX_PATHS).then_some(())?;
        let holder = match &place.base {
            Base::Var(var) => Some(*var),
            Base::Pointer(pointer) => pointer.as_scalar(),
        };
        let object = self.objects.push(Object { frame: Some(proc), scalar: Some(place.ty), ..Object::default() });
        let path = Path { place: place.clone(), holder, is_subscripted: text.contains(['[', '(']) };
        let var =
            Var { name: text.into(), has_no_address: true, path: Some(path.into()), ..Var::new(object, place.ty) };
        let var = self.vars.push(var);
        self.procs[proc].paths.push(var);
        Some((var, true))
    }

    /// Whether a path is a Fortran component, which the compiler maps together with its descriptor.
    pub fn is_component(&self, var: VarId) -> bool {
        self.vars[var].path.is_some() && self.vars[var].bounds.is_some() && self.vars[var].ty == Type::Pointer
    }
}
