//! Old code hands on a whole COMMON block by passing its first member and a length.
//!
//! `analysis::overruns` finds that where the length is known. One that is not is taken to cover the block if the callee
//! reads or writes a file with it, or if the program takes the LOC of a member.

use super::Lowerer;
use super::classes::Class;
use super::tables::library;
use super::values::Operand;
use crate::front::fortran::symbols::{Cluster, SymbolId};
use crate::ir::{Expr, Place};

impl<'a> Lowerer<'a, '_> {
    /// Stands for what a known callee may do past the ends of its arguments.
    pub(super) fn pass_whole_blocks(&mut self, given: &[(SymbolId, Operand)]) {
        let is_flat = |dummy| self.class_of(dummy) == Class::Address && self.symbols[dummy].dimensions.len() == 1;
        let flat = given.iter().filter(|(dummy, _)| is_flat(*dummy));
        let members: Vec<_> =
            flat.filter_map(|(dummy, actual)| Some((*dummy, actual, self.cluster_of(actual)?.block?))).collect();
        for &(dummy, actual, block) in &members {
            // A call that names two arrays of a block takes each for itself.
            if members.iter().filter(|other| other.2 == block).count() > 1 {
                continue;
            }
            if self.known.measured.iter().any(|&id| self.symbols.clusters[id].block == Some(block)) {
                let rest = self.rest_of_block(actual);
                self.hand_over("a use of a whole COMMON block", rest);
            } else if self.known.transferred.contains(&dummy) {
                self.transfer_rest_of_block(actual, self.known.modified.contains(&dummy));
            }
        }
    }

    pub(super) fn transfer_rest_of_block(&mut self, actual: &Operand, is_written: bool) {
        let rest = self.rest_of_block(actual);
        if !rest.is_empty() {
            self.emit_call(library(if is_written { "block-input" } else { "block-output" }), rest, None);
        }
    }

    fn cluster_of(&self, actual: &Operand) -> Option<&Cluster<'a>> {
        let Operand::Stored(view) = actual else { return None };
        Some(&self.symbols.clusters[self.symbols[view.variable].placement?.0])
    }

    /// The addresses of the later members, if an argument is the start of a block.
    pub(super) fn rest_of_block(&mut self, actual: &Operand) -> Vec<Expr> {
        let (Operand::Stored(view), Some(first)) = (actual, self.cluster_of(actual)) else { return Vec::new() };
        let is_zero = |index: &Expr| self.program.constant_value(index) == Some(0);
        let is_at_start = first.start == 0 && view.first().subscripts.iter().all(|subscript| is_zero(&subscript.index));
        let is_section = view.is_element && !view.axes.is_empty();
        if first.block.is_none() || !is_at_start || is_section {
            return Vec::new();
        }
        let later = self.symbols.clusters.values().iter().filter(|other| other.block == first.block && other.start > 0);
        let members: Vec<SymbolId> = later.map(|cluster| cluster.members[0]).collect();
        let address = |member| {
            let var = self.cells_of(member)[0];
            Expr::address(Place { is_whole: false, ..self.place_of(var) })
        };
        members.into_iter().map(address).collect()
    }
}
