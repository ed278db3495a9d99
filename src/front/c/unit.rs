//! One file with its headers, from text to trees.

use std::path::PathBuf;

use rayon::prelude::*;

use super::conditionals::Conditionals;
use super::items::{self, Item};
use super::layout::Layout;
use super::normalize::Normalizer;
use super::preprocess::{Macro, Preprocessed};
use super::source_map::SourceMap;
use super::tokens::Tokens;
use super::variants::{Function, Known, Variants};
use crate::front::cpp::Included;
use crate::front::tree::{Failure, Tree};
use crate::source::{Error, FileId, Result, SourceFile, Sources};

#[derive(Debug)]
pub struct ParsedUnit {
    pub main_file: FileId,
    pub files: Vec<UnitFile>,
    pub tokens: Tokens,
    pub source_map: SourceMap,
    pub items: Vec<(Item, std::result::Result<Tree, Failure>)>,
    pub macros: Vec<Macro>,
    /// For each pragma, the origin of the token that follows it, and its text.
    pub pragmas: Vec<(u32, Vec<u8>)>,
    /// Whether the user's code packs or aligns anything.
    pub controls_layout: bool,
    /// Each macro without arguments, with the origin of the first token after its definition.
    pub macro_names: Vec<(String, u32)>,
    pub lost_macro_names: bool,
    /// The integer macros that were expanded without markers, with their bodies.
    pub unmarked: Vec<(String, Vec<u8>)>,
    pub variants: Variants,
    pub clashing_macro: Option<String>,
    pub has_macros_above_math: bool,
}

#[derive(Debug)]
pub struct UnitFile {
    /// The canonical path of a file that is not the system's.
    pub real_path: Option<PathBuf>,
    /// Set for the files that the user named.
    pub given: Option<(FileId, Layout)>,
}

impl ParsedUnit {
    pub fn new(main_file: FileId, unit: Preprocessed, sources: &Sources) -> Result<Self> {
        let aligns = |at: u32| {
            matches!(unit.tokens.text(at), b"aligned" | b"__aligned__" | b"_Alignas" | b"alignas")
                && !unit.files[unit.tokens[at].file as usize].is_system
        };
        let controls_layout = (0..unit.tokens.count()).any(aligns)
            || unit.pragmas.iter().any(|(_, text)| {
                ["pack", "ms_struct", "scalar_storage_order"]
                    .iter()
                    .any(|word| text.trim_ascii_start().starts_with(word.as_bytes()))
            });
        let tokens = items::without_decorations(&unit.tokens, &unit.files, unit.is_c23);
        let mut items = items::split(&tokens, &unit.files);
        items::drop_unused_system_items(&tokens, &mut items);
        let variants = variants_of(&unit, &tokens, &items, sources);
        let mut normalizer = Normalizer::default();
        let items: Vec<Item> = items
            .iter()
            .filter(|item| item.tokens.len() > 1 || tokens.text(item.tokens.start) != b";")
            .map(|item| normalizer.add(&tokens, item))
            .collect();
        let parse = |parser: &mut Option<tree_sitter::Parser>, item: Item| {
            let parser = parser
                .as_mut()
                .ok_or_else(|| Error::new("the C grammar does not match tree-sitter", "rebuild genacc"))?;
            let tree = Tree::parse(parser, &normalizer.spellings(&item), item.tokens.start);
            Ok((item, tree))
        };
        let items = items.into_par_iter().map_init(new_parser, parse).collect::<Result<_>>()?;
        let files = unit.files.iter().map(|file| {
            let real_path = (!file.is_system).then(|| file.path.canonicalize().ok()).flatten();
            let given = real_path.as_ref().and_then(|path| sources.find(path));
            UnitFile { real_path, given: given.map(|id| (id, Layout::new(&sources[id], &file.active_lines))) }
        });
        Ok(Self {
            main_file,
            files: files.collect(),
            tokens: normalizer.tokens,
            source_map: SourceMap::new(&unit.tokens, &sources[main_file], &unit.defined),
            items,
            macros: unit.macros,
            pragmas: unit.pragmas,
            controls_layout,
            macro_names: unit.macro_names,
            lost_macro_names: unit.lost_macro_names,
            unmarked: unit.unmarked,
            variants,
            clashing_macro: unit.clashing_macro,
            has_macros_above_math: unit.has_macros_above_math,
        })
    }

    pub fn included_given_files(&self) -> impl Iterator<Item = FileId> + '_ {
        self.files.iter().filter_map(|file| Some(file.given.as_ref()?.0)).filter(|&file| file != self.main_file)
    }
}

fn variants_of(unit: &Preprocessed, tokens: &Tokens, items: &[Item], sources: &Sources) -> Variants {
    let given = |file: &Included| Some(&sources[sources.find(&file.path.canonicalize().ok()?)?]);
    let read = |file: &Included| {
        let is_missing = !file.is_system && given(file).is_none();
        SourceFile::new(
            file.path.clone(),
            is_missing.then(|| std::fs::read(&file.path).ok()).flatten().unwrap_or_default(),
            false,
        )
    };
    let headers: Vec<SourceFile> = unit.files.iter().map(read).collect();
    let scan = |(file, header): (&Included, _)| {
        let source = if file.is_system { header } else { given(file).unwrap_or(header) };
        Conditionals::new(source, &file.active_lines)
    };
    let files: Vec<Conditionals> = unit.files.iter().zip(&headers).map(scan).collect();
    let function = |item: &Item| {
        let (first, last) = (&tokens[item.body.filter(|_| !item.is_system)?], &tokens[item.tokens.end - 1]);
        Some(Function {
            name: items::declared_names(tokens, item).next()?,
            file: first.file as usize,
            lines: first.line..last.line + 1,
            code: item.tokens.clone().map(|at| tokens.text(at)).collect(),
        })
    };
    let known = Known {
        functions: items.iter().filter_map(function).collect(),
        named: unit.macros.iter().map(|own| own.name.as_bytes()).collect(),
        omits_assertions: unit.omits_assertions,
    };
    Variants::new(&files, &known)
}

fn new_parser() -> Option<tree_sitter::Parser> {
    let mut parser = tree_sitter::Parser::new();
    parser.set_language(&tree_sitter_c::LANGUAGE.into()).ok()?;
    Some(parser)
}
