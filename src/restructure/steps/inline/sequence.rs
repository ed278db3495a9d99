//! An array argument that a Fortran callee sees in a shape of its own, from some element of the caller's array on.

use crate::restructure::code::{Node, Sum, references};
use crate::restructure::scene::Scene;

pub struct Sequence {
    pub array: String,
    /// The caller's subscripts of the first element.
    pub start: Vec<Sum>,
    /// The callee's lower bounds.
    pub lower: Vec<Sum>,
    /// The callee's extents but the last, if the caller's array has one dimension. Otherwise the dimensions correspond.
    pub folded: Option<Vec<Sum>>,
    /// The caller's dimension that a section runs along. The callee then stays within that.
    pub axis: Option<usize>,
}

impl Sequence {
    /// Writes each element of `stand_in` as the caller's.
    pub fn redirect(&self, scene: &Scene, node: &mut Node, stand_in: &str) {
        node.lists_mut(&mut |list| {
            while let Some(found) = references(list, &scene.key(stand_in), true).pop() {
                let subscripts = found.subscripts.iter().map(|range| scene.sum(&list[range.clone()]));
                let offsets = subscripts.zip(&self.lower).map(|(subscript, lower)| subscript.plus(lower, -1));
                let text = self.element(offsets.collect());
                scene.style.replace(list, found.range, &text);
            }
        });
    }

    fn element(&self, mut offsets: Vec<Sum>) -> String {
        for extent in self.folded.iter().flatten().rev() {
            let slower = offsets.pop().unwrap_or_default();
            let rows = Sum::name(&format!("{}*{}", extent.operand(), slower.operand()));
            offsets.last_mut().into_iter().for_each(|faster| *faster = faster.plus(&rows, 1));
        }
        offsets.resize(self.start.len(), Sum::default());
        offsets.rotate_right(self.axis.unwrap_or(0));
        let subscripts: Vec<String> =
            self.start.iter().zip(&offsets).map(|(start, offset)| start.plus(offset, 1).to_string()).collect();
        format!("{}({})", self.array, subscripts.join(","))
    }
}
