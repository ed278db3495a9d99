//! Building statements, and the temporaries that live for one of them.

use super::{Lowered, Lowerer};
use crate::front::fortran::text::Location;
use crate::ir::{
    Anchor, Base, Binding, Call, Callee, Draft, Expr, ExprKind, LabelId, Object, Place, Positions, StmtId, StmtKind,
    Type, Var, VarId,
};

/// One source statement, while it is lowered.
#[derive(Default)]
pub struct Open {
    pub at: Location,
    pub anchor: Anchor,
    pub start: u32,
    /// The statements of the innermost open block.
    pub drafts: Vec<Draft>,
    temporaries: Vec<VarId>,
    /// The counters of the loops over its array expressions, one for each dimension.
    pub indices: Vec<VarId>,
    /// The arrays whose bounds it asks for.
    pub inquired: Vec<VarId>,
    /// What in it cannot run on a device.
    pub host_only: Option<&'static str>,
    pub binding: Option<Binding>,
}

impl Lowerer<'_, '_> {
    pub(super) fn next_position(&mut self) -> u32 {
        self.body.position += 2;
        self.body.position
    }

    fn draft_at(&self, kind: StmtKind, positions: Positions, children: Vec<Draft>) -> Draft {
        let span = self.file_of(self.scope).span(self.body.open.at);
        Draft { anchor: self.body.open.anchor, ..Draft::new(kind, span, positions, children) }
    }

    pub(super) fn emit(&mut self, kind: StmtKind, children: Vec<Draft>) {
        let draft = self.draft_at(kind, self.body.open.start..self.body.position, children);
        self.body.open.drafts.push(draft);
    }

    pub(super) fn assign(&mut self, place: Place, value: Expr) {
        self.emit(StmtKind::Assign(Box::new(place), value), Vec::new());
    }

    pub(super) fn emit_call(&mut self, callee: Callee, args: Vec<Expr>, result: Option<Place>) {
        self.emit(StmtKind::Call(Box::new(Call { callee, args, result, lends_places: true })), Vec::new());
    }

    /// Runs `lower`, and returns what it emits as a block.
    pub(super) fn block(&mut self, lower: impl FnOnce(&mut Self) -> Lowered<()>) -> Lowered<Draft> {
        let (outer, start) = (std::mem::take(&mut self.body.open.drafts), self.next_position());
        lower(self)?;
        let (inner, end) = (std::mem::replace(&mut self.body.open.drafts, outer), self.next_position());
        Ok(self.draft_at(StmtKind::Block, start..end, inner))
    }

    pub(super) fn emit_if(
        &mut self,
        condition: Expr,
        yes: impl FnOnce(&mut Self) -> Lowered<()>,
        no: impl FnOnce(&mut Self) -> Lowered<()>,
    ) -> Lowered<()> {
        let branches = vec![self.block(yes)?, self.block(no)?];
        self.emit(StmtKind::If(condition), branches);
        Ok(())
    }

    pub(super) fn jump(&mut self, label: LabelId) -> Lowered<()> {
        self.emit(StmtKind::Goto(label), Vec::new());
        Ok(())
    }

    pub(super) fn jump_if(&mut self, condition: Expr, label: LabelId) -> Lowered<()> {
        self.emit_if(condition, |this| this.jump(label), |_| Ok(()))
    }

    pub(super) fn new_label(&mut self) -> LabelId {
        self.program.labels.push(StmtId::default())
    }

    /// Runs `lower` as a statement of its own, and returns all that it emits as one draft.
    pub(super) fn as_statement(
        &mut self,
        at: Location,
        lower: impl FnOnce(&mut Self) -> Lowered<()>,
    ) -> Lowered<Draft> {
        let open = Open { at, start: self.next_position(), ..Open::default() };
        let outer = std::mem::replace(&mut self.body.open, open);
        self.body.inlined = 0;
        lower(self)?;
        let positions = self.body.open.start..self.next_position();
        let mut drafts = std::mem::take(&mut self.body.open.drafts);
        let single = (drafts.len() == 1).then(|| drafts.pop()).flatten();
        let draft = single.unwrap_or_else(|| self.draft_at(StmtKind::Block, 0..0, drafts));
        let open = std::mem::replace(&mut self.body.open, outer);
        open.temporaries.iter().for_each(|&var| self.program.vars[var].scope.end = positions.end);
        Ok(Draft {
            positions,
            inquired: [open.inquired, draft.inquired].concat(),
            host_only: open.host_only.or(draft.host_only),
            binding: open.binding.into_iter().chain(draft.binding).min(),
            ..draft
        })
    }

    /// Keeps the open statement off the device.
    pub(super) fn host_only(&mut self, what: &'static str) {
        self.body.open.host_only.get_or_insert(what);
    }

    /// Keeps the open statement out of the kernels that start after a position.
    pub(super) fn uses_binding(&mut self, position: u32, what: &'static str) {
        self.body.open.binding = self.body.open.binding.into_iter().chain([Binding { position, what }]).min();
    }

    /// A variable of the current procedure that has no name.
    pub(super) fn unnamed(&mut self, ty: Type) -> VarId {
        let scalar = (ty != Type::Aggregate).then_some(ty);
        let object = self.program.objects.push(Object {
            frame: Some(self.body.proc),
            scalar,
            size: ty.size().map(Expr::int),
            ..Object::default()
        });
        self.program.vars.push(Var::new(object, ty))
    }

    /// The same for the rest of the open statement, without a statement that starts its life.
    pub(super) fn undeclared_temporary(&mut self, ty: Type) -> VarId {
        let var = self.unnamed(ty);
        self.program.vars[var].scope.start = self.next_position();
        self.body.open.temporaries.push(var);
        var
    }

    pub(super) fn temporary(&mut self, ty: Type) -> Place {
        let var = self.undeclared_temporary(ty);
        self.emit(StmtKind::Declare(var), Vec::new());
        self.place_of(var)
    }

    pub(super) fn place_of(&self, var: VarId) -> Place {
        Place::new(Base::Var(var), self.program.vars[var].ty)
    }

    /// A value as it is now, whatever runs next.
    pub(super) fn pinned(&mut self, value: Expr) -> Expr {
        if matches!(value.kind, ExprKind::Int(_) | ExprKind::Real(_) | ExprKind::Constant(_)) {
            return value;
        }
        let place = self.temporary(value.ty);
        self.assign(place.clone(), value);
        Expr::load(place)
    }

    /// Evaluates some scalars for their accesses alone.
    pub(super) fn discard(&mut self, mut values: Vec<Expr>) {
        values.retain(|value| value.any(|part| matches!(part.kind, ExprKind::Load(_))));
        if !values.is_empty() {
            self.pinned(Expr::new(ExprKind::Unknown(values), Type::DOUBLE));
        }
    }
}
