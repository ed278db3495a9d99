//! Old Fortran runs from one member of a COMMON block into the next, as by `call clear(first, length_of_all)`.
//!
//! The members are separate objects here, so nothing that is known of such a block holds. Where the loops' own bounds
//! show an overrun, the loops that use the block stay serial. If it may change an integer, any size may be wrong, and
//! so all loops do.

use std::sync::OnceLock;

use super::DependenceFacts;
use crate::algebra::Poly;
use crate::analysis::pointers::{Location, Locations};
use crate::analysis::values::{Access, ScopeKind, Trust};
use crate::analysis::{Code, Reason};
use crate::ir::{Object, ObjectId, StmtId};

#[derive(Debug, Default)]
pub(super) struct Overruns(OnceLock<Vec<Overrun>>);

#[derive(Debug)]
struct Overrun {
    stmt: StmtId,
    member: ObjectId,
    is_write: bool,
    /// All of the block's members.
    block: Locations,
    may_change_sizes: bool,
}

impl DependenceFacts<'_> {
    pub fn check_overruns(&self, id: StmtId) -> Result<(), Reason> {
        let (program, overruns) = (self.program, self.overruns.0.get_or_init(|| self.find_overruns()));
        if overruns.is_empty() {
            return Ok(());
        }
        let touched: Locations = self.effects_within(id).touched().collect();
        let spoils =
            |overrun: &&Overrun| overrun.may_change_sizes || self.points_to.may_overlap(&touched, &overrun.block);
        let Some(overrun) = overruns.iter().find(spoils) else { return Ok(()) };
        let member = &program.objects[overrun.member].name;
        let message =
            format!("this runs out of `{member}` into the variables beside it in COMMON, which the loop may depend on");
        Err(Reason::new(Code::MayAlias, program.stmts[overrun.stmt].span, message))
    }

    fn find_overruns(&self) -> Vec<Overrun> {
        let (program, mut found) = (self.program, Vec::<Overrun>::new());
        for access in self.values.accesses.values() {
            let Some(member) = self.values.symbols.object(access.root) else { continue };
            let Some(block) = program.objects[member].block else { continue };
            let is_known = found.iter().any(|known| known.member == member && known.is_write == access.is_write);
            if is_known || !self.leaves_its_object(access) {
                continue;
            }
            let members = || program.objects.iter().filter(|(_, object)| object.block == Some(block));
            let is_size = |object: &Object| object.scalar.is_some_and(|ty| ty.is_integer());
            found.push(Overrun {
                stmt: access.stmt,
                member,
                is_write: access.is_write,
                block: members().map(|(id, _)| Location::Object(id)).collect(),
                may_change_sizes: access.is_write && members().any(|(_, object)| is_size(object)),
            });
        }
        found
    }

    fn leaves_its_object(&self, access: &Access) -> bool {
        let (Some(extent), Some(size), false) = (self.extent(access.root), &access.size, access.is_scalar) else {
            return false;
        };
        let is_broken = |margin: &Poly| {
            self.breaks_its_row(access, margin)
                && !self.is_tested_in_its_loops(access)
                && !self.values.proves(access.scope, Trust::ThisBuild, margin)
        };
        is_broken(&(extent - &access.offset - size)) || is_broken(&access.offset)
    }

    /// Whether a test within the loops that move an access may keep it from the ends of their ranges.
    fn is_tested_in_its_loops(&self, access: &Access) -> bool {
        let mut is_tested = false;
        for (_, scope) in self.values.scopes.chain(access.scope) {
            match scope.kind {
                ScopeKind::Loop(run) => {
                    let index = self.values.runs[run].index.as_ref();
                    if is_tested && index.is_some_and(|index| access.offset.mentions(index.sym)) {
                        return true;
                    }
                }
                _ => is_tested = true,
            }
        }
        false
    }
}
