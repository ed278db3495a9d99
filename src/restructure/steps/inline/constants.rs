//! Copies a Fortran callee's own PARAMETERs to where it is inlined.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::Names;
use super::fortran::{Inliner, MAX_DEPTH};
use crate::ir::{Proc, StmtId};
use crate::restructure::code::{Token, flat, split, type_statement};
use crate::restructure::scene::Scene;

/// A scalar PARAMETER as its procedure declares it.
struct Constant {
    ty: Vec<Token>,
    name: String,
    value: Vec<Token>,
}

impl Inliner<'_> {
    /// Checks that a word that is no variable means the same in the caller, or else gives `new` a copy of its constant.
    pub fn other_word(
        &self,
        key: &str,
        new: &mut FxHashMap<String, String>,
        names: &mut Names,
        depth: usize,
    ) -> Option<()> {
        let scene = self.scene;
        // Two declarations of a size agree only until one is edited.
        let declares_size = |proc: &Proc| {
            let constants = &scene.program.units[proc.unit].constants;
            let start = proc.root().and_then(|root| {
                scene.program.children(root).find(|&id| scene.program.stmts[id].site.before.is_some())
            });
            constants.iter().any(|entry| scene.program.constants[entry.0].name.eq_ignore_ascii_case(key))
                && start.and_then(|start| constant(scene, proc, start, key)).is_some()
        };
        let is_shared = || ![self.callee, &scene.program.procs[scene.proc]].into_iter().any(declares_size);
        if new.contains_key(key)
            || self.defines_alike(key, 0) && scene.visible(key, self.site.call).is_none() && is_shared()
        {
            return Some(());
        }
        let Constant { mut ty, name, mut value } =
            constant(scene, self.callee, self.start, key).filter(|_| depth < MAX_DEPTH)?;
        // The copy of a size must not outlive an edit of it.
        let mut constants =
            scene.program.units[self.callee.unit].constants.iter().map(|entry| &scene.program.constants[entry.0]);
        if let Some(size) = constants.find(|own| own.name.eq_ignore_ascii_case(key))
            && !value.iter().any(Token::is_word)
            && i32::try_from(size.value).is_ok()
        {
            scene.require(self.site.callee, &format!("{name} == {}", size.value), |_| true)?;
        }
        for tokens in [&mut ty, &mut value] {
            let macros = scene.reading.macros(self.callee.span.file)?;
            for word in tokens.iter().filter(|token| token.is_word()) {
                let is_macro = macros.defines(&word.text) || scene.macros.defines(&word.text);
                (!is_macro && scene.visible(&word.key, self.start).is_none()).then_some(())?;
                self.other_word(&word.key, new, names, depth + 1)?;
            }
            // A keyword argument keeps its name.
            let renames_keyword = tokens.windows(2).any(|pair| pair[1].is("=") && new.contains_key(&pair[0].key));
            (self.has_same_kinds(tokens) && !renames_keyword).then_some(())?;
            scene.rename_all(tokens, new);
        }
        let (ty, value) = (format!("{}, {}", flat(&ty), scene.style.keyword("parameter")), flat(&value));
        let declare = || {
            let name = scene.fresh(&format!("{name}_{}", self.callee.name));
            scene.declare(&ty, &format!("{name} = {value}"));
            name
        };
        new.insert(key.into(), names.shared.entry(format!("{ty} {key} = {value}")).or_insert_with(declare).clone());
        Some(())
    }

    /// Whether the names in numbers such as `1.0_wp` mean the same in the caller.
    pub fn has_same_kinds(&self, tokens: &[Token]) -> bool {
        let is_number = |token: &&Token| token.text.starts_with(|c: char| c.is_ascii_digit() || c == '.');
        let mut kinds = tokens.iter().filter(is_number).filter_map(|token| token.key.split_once('_'));
        kinds.all(|(_, kind)| self.defines_alike(kind, 0))
    }
}

/// The constant of some name that is declared above `start`, if a type statement there gives its type.
fn constant(scene: &Scene, callee: &Proc, start: StmtId, key: &str) -> Option<Constant> {
    let (file, lines) = (callee.span.file, callee.span.line..scene.program.stmts[start].site.before?);
    let text = scene.reading.sources[file].text(lines.clone());
    let (mut ty, mut found) = (None, None);
    for tokens in scene.reading.style(file)?.statements(&text, lines.start)? {
        // These have names of their own.
        let is_scope = tokens[0].is_any(&["interface", "abstract", "end", "endtype"]);
        (!is_scope && !tokens.iter().any(|token| token.is(";"))).then_some(())?;
        let Some((words, entities)) = type_statement(&tokens) else { continue };
        let is_it = |entity: &Range<usize>| tokens.get(entity.start).is_some_and(|name| name.is(key));
        let Some(entity) = split(&tokens, entities, ",").into_iter().find(is_it) else { continue };
        let mut attributes = split(&tokens, words, ",").into_iter().map(|range| &tokens[range]);
        let first = attributes.next()?;
        let is_constant =
            tokens[0].is("parameter") || attributes.clone().count() == 1 && attributes.next()?.first()?.is("parameter");
        ty = ty.or((!tokens[0].is("parameter")).then(|| first.to_vec()));
        match &tokens[entity] {
            [_] if attributes.next().is_none() => {}
            [name, equals, value @ ..] if equals.is("=") && is_constant => {
                found = Some((name.text.clone(), value.to_vec()))
            }
            _ => return None,
        }
    }
    found.zip(ty).map(|((name, value), ty)| Constant { ty, name, value })
}
