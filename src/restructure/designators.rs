//! A Fortran variable or a part of one, as some tokens name it and the IR types it.

use std::ops::Range;

use super::code::{Token, closer_of, flat, split};
use super::scene::Scene;
use crate::ir::{DataType, StmtId, Type, VarId};

/// Such as `s%block(k)%u(:,j)`.
pub struct Designator {
    pub tokens: Range<usize>,
    /// The type of its elements.
    pub ty: DataType,
    pub parts: Vec<Part>,
}

/// One name of a designator.
pub struct Part {
    /// From the designator's start to this name.
    pub path: Range<usize>,
    pub subscripts: Vec<Range<usize>>,
    /// Where it ends, with its subscripts.
    pub end: usize,
    /// That of the array as it is declared.
    pub rank: usize,
    /// The variable that stands for it, if one does.
    pub var: Option<VarId>,
}

impl Designator {
    /// The one that starts with the name at `start`. `None` for a string, and for what is no variable.
    pub fn read(scene: &Scene, tokens: &[Token], start: usize, stmt: StmtId) -> Option<Self> {
        let program = scene.program;
        let var = scene.visible(&tokens[start].key, stmt)?;
        let (mut ty, mut at, mut parts) = (&program.vars[var].declared, start, Vec::new());
        loop {
            let mut rank = 0;
            while let Some(element) = ty.element() {
                rank += usize::from(matches!(ty, DataType::Array(..)));
                ty = element;
            }
            if matches!(ty, DataType::Unknown | DataType::Number(Type::Int { signed: false, .. })) {
                return None;
            }
            let (path, mut end, mut subscripts) = (start..at + 1, at + 1, Vec::new());
            if tokens.get(end).is_some_and(|next| next.is("(")) {
                end = closer_of(tokens, end)? + 1;
                subscripts = split(tokens, at + 2..end - 1, ",");
                if subscripts.len() != rank {
                    return None;
                }
            }
            let text = scene.key(&flat(&tokens[path.clone()])).replace(' ', "");
            let is_it = |&own: &VarId| scene.key_of(own).replace(' ', "") == text;
            let var = if at == start { Some(var) } else { program.procs[scene.proc].paths.iter().copied().find(is_it) };
            parts.push(Part { path, subscripts, end, rank, var });
            if !tokens.get(end).is_some_and(|next| next.is("%")) {
                return Some(Self { tokens: start..end, ty: ty.clone(), parts });
            }
            at = end + 1;
            let name = &tokens.get(at)?.key;
            ty = &program.records[ty.record()?].members.iter().find(|member| member.name == *name)?.ty;
        }
    }

    /// Whether it is one element or one scalar, given that its subscripts are no arrays.
    pub fn is_scalar(&self, tokens: &[Token]) -> bool {
        self.parts.iter().all(|part| !part.is_array(tokens))
    }
}

impl Part {
    pub fn is_array(&self, tokens: &[Token]) -> bool {
        let is_range =
            |range: &Range<usize>| [":", "::"].iter().any(|mark| split(tokens, range.clone(), mark).len() > 1);
        self.rank > 0 && (self.subscripts.is_empty() || self.subscripts.iter().any(is_range))
    }
}
