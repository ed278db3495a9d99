//! Trees to [`Program`]: names resolved, types applied, side effects made statements.

mod alignment;
mod calls;
mod declarations;
mod declarators;
mod enumerations;
mod expressions;
mod functions;
mod initializers;
mod literals;
mod loops;
mod macros;
mod operators;
mod other_builds;
mod outline;
mod paths;
mod sites;
mod statements;
mod types;
mod variadic;

use std::collections::BTreeSet;

use bstr::ByteSlice;
use rustc_hash::{FxHashMap, FxHashSet};

use self::statements::Function;
use self::types::{CType, Qualifiers, Record};
use super::items::{Item, declared_names};
use super::lexer::words;
use super::unit::ParsedUnit;
use crate::front::MAX_DEPTH;
use crate::front::cpp::end_of;
use crate::front::tree::{Failure, Node, Tree};
use crate::ir::{
    Anchor, Body, Callees, ConstantId, Expr, Object, ObjectId, Proc, ProcId, Program, Type, Unit, UnitId, VarId,
};
use crate::source::{FileId, Sources, Span};

/// A construct that genacc does not read.
#[derive(Debug)]
struct Unreadable {
    token: u32,
    cause: String,
}

type Lowered<T> = Result<T, Unreadable>;

fn unreadable<T>(node: Node, cause: impl Into<String>) -> Lowered<T> {
    Err(Unreadable { token: node.start(), cause: cause.into() })
}

fn required<'a>(node: Node<'a>, field: &'static str) -> Lowered<Node<'a>> {
    node.field(field).map_or_else(|| unreadable(node, "unusual syntax"), Ok)
}

#[derive(Clone, Debug)]
enum Binding {
    Var(VarId, CType),
    Function(ProcId, CType),
    Typedef(CType, Qualifiers),
    Enumerator(Expr),
    /// Declared in a way that genacc could not read.
    Unreadable,
}

#[derive(Debug, Default)]
struct Scope<'a> {
    names: FxHashMap<&'a [u8], Binding>,
    tags: FxHashMap<&'a [u8], usize>,
    enumerations: FxHashMap<&'a [u8], Option<Type>>,
    vars: Vec<VarId>,
}

/// What the units share, as a linker would see it.
#[derive(Debug, Default)]
struct Linker {
    program: Program,
    objects: FxHashMap<Vec<u8>, ObjectId>,
    procs: FxHashMap<Vec<u8>, ProcId>,
    /// How many units define a function of each name for the others.
    definitions: FxHashMap<Vec<u8>, u32>,
    /// How many units include each given file.
    inclusions: FxHashMap<FileId, u32>,
    /// Names in unreadable code, which may reach whatever is linked under them.
    leaked_names: FxHashSet<Vec<u8>>,
    /// What an earlier lowering of the same units found for their calls through pointers.
    callees: Callees,
}

struct Lowerer<'a> {
    linker: &'a mut Linker,
    unit: &'a ParsedUnit,
    unit_id: UnitId,
    /// The id of each of the unit's files.
    files: Vec<FileId>,
    scopes: Vec<Scope<'a>>,
    records: Vec<Record<'a>>,
    function: Option<Function<'a>>,
    /// The tokens of the top-level item being lowered.
    item: std::ops::Range<u32>,
    in_system_header: bool,
    /// Whether the sizes being lowered cancel.
    counts_elements: bool,
    /// The token that first declares each function at file scope.
    declared_at: FxHashMap<ProcId, u32>,
    enum_vars: FxHashSet<VarId>,
    volatile_vars: FxHashSet<VarId>,
    /// The tokens at which an integer macro's expansion has become a constant.
    named_expansions: FxHashSet<u32>,
    /// Those constants, each with its macro.
    macro_constants: BTreeSet<(u32, ConstantId)>,
    other_builds: other_builds::Pending<'a>,
    /// The words of the items that could not be read.
    leaked_names: Vec<&'a [u8]>,
}

/// Returns the program, and the files in which something was unreadable.
pub fn lower(units: &[ParsedUnit], sources: &mut Sources, callees: Callees) -> (Program, Vec<FileId>) {
    let mut linker = Linker { callees, ..Linker::default() };
    for unit in units {
        for (item, _) in unit.items.iter().filter(|(item, _)| item.body.is_some() && !is_internal(unit, item)) {
            let name = declared_names(&unit.tokens, item).next().unwrap_or_default();
            *linker.definitions.entry(name.to_vec()).or_default() += 1;
        }
        for file in unit.included_given_files() {
            *linker.inclusions.entry(file).or_default() += 1;
        }
    }
    let mut doubtful = Vec::new();
    for unit in units {
        let files = unit
            .files
            .iter()
            .map(|file| file.real_path.as_ref().map_or(unit.main_file, |path| sources.add_included(path)));
        let files = files.collect();
        let mut lowerer = Lowerer {
            unit_id: linker.program.units.push(Unit {
                clashing_macro: unit.clashing_macro.clone(),
                has_macros_above_math: unit.has_macros_above_math,
                end: Some(Span { file: unit.main_file, line: end_of(&sources[unit.main_file]) }),
                number_types: unit.variants.number_types.clone(),
                lost_macro_names: unit.lost_macro_names.then_some(Span { file: unit.main_file, line: 1 }),
                ..Unit::default()
            }),
            linker: &mut linker,
            unit,
            files,
            scopes: vec![Scope::default()],
            records: Vec::new(),
            function: None,
            item: 0..0,
            in_system_header: false,
            counts_elements: false,
            declared_at: FxHashMap::default(),
            enum_vars: FxHashSet::default(),
            volatile_vars: FxHashSet::default(),
            named_expansions: FxHashSet::default(),
            macro_constants: BTreeSet::new(),
            other_builds: other_builds::Pending::default(),
            leaked_names: Vec::new(),
        };
        if !lowerer.lower_unit() {
            doubtful.push(unit.main_file);
        }
    }
    other_builds::stop_for_shared_twins(&mut linker.program, units, &linker.procs);
    if linker.definitions.get(&b"main"[..]) == Some(&1) {
        // In one program, the linker chooses among several definitions.
        let is_rival =
            |proc: &Proc| proc.exported && linker.definitions.get(proc.name.as_bytes()).is_some_and(|&count| count > 1);
        for id in linker.program.procs.ids() {
            linker.program.procs[id].address_taken |= is_rival(&linker.program.procs[id]);
        }
    }
    for name in &linker.leaked_names {
        if let Some(&object) = linker.objects.get(name) {
            linker.program.objects[object].leaked = true;
        }
        if let Some(&proc) = linker.procs.get(name) {
            linker.program.procs[proc].address_taken = true;
        }
    }
    (linker.program, doubtful)
}

/// Whether a function definition is for its own unit only.
fn is_internal(unit: &ParsedUnit, item: &Item) -> bool {
    let has =
        |word: &[u8]| (item.tokens.start..item.body.unwrap_or(item.tokens.end)).any(|at| unit.tokens.text(at) == word);
    has(b"static") || has(b"inline") && !has(b"extern") && unit.tokens[item.tokens.start].file != 0
}

impl<'a> Lowerer<'a> {
    /// Returns whether all of the user's code was readable.
    fn lower_unit(&mut self) -> bool {
        let mut readable = true;
        for (item, tree) in &self.unit.items {
            (self.item, self.in_system_header) = (item.tokens.clone(), item.is_system);
            if let Err(problem) = self.lower_item(item, tree) {
                self.scopes.truncate(1);
                self.function = None;
                self.give_up_on(item, problem);
                readable &= item.is_system;
            }
            self.note_file_scope_pragmas(item);
        }
        self.leak_names();
        self.finish_other_builds();
        self.linker.program.units[self.unit_id].globals = self.scopes.pop().map(|scope| scope.vars).unwrap_or_default();
        self.record_macros();
        readable
    }

    fn lower_item(&mut self, item: &Item, tree: &'a Result<Tree, Failure>) -> Lowered<()> {
        let tree = tree.as_ref().map_err(|failure| match *failure {
            Failure::Syntax(token) => {
                Unreadable { token, cause: format!("the syntax near `{}`", self.text(token).as_bstr()) }
            }
            Failure::TooDeep(token) => {
                Unreadable { token, cause: format!("nesting more than {MAX_DEPTH} levels deep") }
            }
        })?;
        // The grammar takes any words after a declarator for macros.
        let is_decoration =
            |&at: &u32| matches!(self.text(at), b"__attribute__" | b"__attribute" | b"__asm__" | b"__asm" | b"asm");
        if let Some(token) = item.tokens.clone().find(is_decoration) {
            return Err(Unreadable { token, cause: format!("`{}`", self.text(token).as_bstr()) });
        }
        for node in tree.root().children() {
            match node.kind() {
                "function_definition" => self.function_definition(node, item)?,
                "declaration" => self.declaration(node)?,
                "struct_specifier" | "union_specifier" | "enum_specifier" => self.declare_tag(node)?,
                _ => return unreadable(node, "an unusual declaration"),
            }
        }
        Ok(())
    }

    /// Makes an item opaque: anything that it names may be read, changed or called behind genacc's back.
    fn give_up_on(&mut self, item: &Item, problem: Unreadable) {
        let tokens = &self.unit.tokens;
        let own_name = item.body.and_then(|_| declared_names(tokens, item).next());
        let names_symbols = item.body.is_none() || item.tokens.clone().any(|at| tokens.text(at).contains_str("asm"));
        let first_use = item.body.unwrap_or(item.tokens.start);
        // A string may name a symbol too, as in `alias("f")` or in assembly code.
        for text in (first_use..item.tokens.end).filter(|_| !item.is_system).map(|at| tokens.text(at)) {
            for name in words(
                text.strip_prefix(b"\"")
                    .filter(|_| names_symbols)
                    .map_or(text, |inner| inner.trim_end_with(|c| c == '"')),
            ) {
                self.leaked_names.push(name);
                if let Some(&Binding::Function(proc, _)) = self.lookup(name) {
                    self.note_use(proc);
                }
            }
        }
        let Some(name) = own_name else {
            for name in declared_names(tokens, item) {
                self.scopes[0].names.entry(name).or_insert(Binding::Unreadable);
            }
            return;
        };
        let is_loop = |&at: &u32| match tokens.text(at) {
            b"for" | b"do" => true,
            b"while" => tokens.text(tokens.after_group(at + 1)) != b";",
            _ => false,
        };
        let loops = item.tokens.clone().filter(is_loop).map(|at| self.span(at)).collect();
        let body = Body::Opaque { cause: problem.cause, at: self.span(problem.token), loops };
        let proc = self.define_proc(name, item);
        self.linker.program.procs[proc].body = body;
        self.bind_definition(name, proc, CType::function(CType::Void));
    }

    /// A prototype that could not be read gives way to the definition.
    fn bind_definition(&mut self, name: &'a [u8], proc: ProcId, ty: CType) {
        if !matches!(self.scopes[0].names.get(name), Some(Binding::Function(..))) {
            self.scopes[0].names.insert(name, Binding::Function(proc, ty));
        }
    }

    /// Lets unknown code reach what unreadable code names, wherever that is declared.
    fn leak_names(&mut self) {
        let pragmas = self.unit.pragmas.iter().map(|(_, text)| words(text).collect::<Vec<_>>());
        let renamed = pragmas.filter(|words| matches!(words[..], [b"weak" | b"redefine_extname", ..])).flatten();
        for name in std::mem::take(&mut self.leaked_names).into_iter().chain(renamed) {
            let program = &mut self.linker.program;
            match self.scopes[0].names.get(name) {
                Some(&Binding::Var(var, _)) => program.objects[program.vars[var].object].leaked = true,
                Some(&Binding::Function(proc, _)) => program.procs[proc].address_taken = true,
                _ => _ = self.linker.leaked_names.insert(name.to_vec()),
            }
        }
    }

    /// The procedure that a definition fills in.
    fn define_proc(&mut self, name: &'a [u8], item: &Item) -> ProcId {
        let id = self.proc_named(name, is_internal(self.unit, item));
        let (span, unit) = (self.span(item.tokens.start), self.unit_id);
        let proc = &mut self.linker.program.procs[id];
        (proc.span, proc.unit, proc.is_main) = (span, unit, name == b"main");
        id
    }

    fn proc_named(&mut self, name: &'a [u8], internal: bool) -> ProcId {
        if let Some(Binding::Function(proc, _)) = self.scopes[0].names.get(name) {
            return *proc;
        }
        // Several programs in one folder each define `main`. None of them is the one that others call.
        let is_shared = !internal && self.linker.definitions.get(name).is_none_or(|&count| count < 2);
        if let Some(&proc) = self.linker.procs.get(name).filter(|_| is_shared) {
            return proc;
        }
        let body = if self.in_system_header { Body::System } else { Body::Missing };
        let proc = Proc { name: name.to_str_lossy().into_owned(), exported: !internal, body, ..Proc::default() };
        let id = self.linker.program.procs.push(proc);
        if is_shared {
            self.linker.procs.insert(name.to_vec(), id);
        }
        id
    }

    fn linked_object(&mut self, name: &[u8]) -> ObjectId {
        let objects = &mut self.linker.program.objects;
        let new =
            || objects.push(Object { name: name.to_str_lossy().into_owned(), exported: true, ..Object::default() });
        *self.linker.objects.entry(name.to_vec()).or_insert_with(new)
    }

    /// Notes that a local name hides any variable called the same, for the rest of its function.
    fn hide(&mut self, token: u32) {
        if self.scopes.len() > 1 {
            let range = self.position(token)..self.position(self.item.end - 1);
            let name = self.text(token).to_str_lossy().into_owned();
            self.linker.program.units[self.unit_id].hidden.push((name, range));
        }
    }

    /// Notes a use of a function. The compiler wants to know that it is a device routine before the first one.
    fn note_use(&mut self, proc: ProcId) {
        let (found, start) = (&self.linker.program.procs[proc], self.item.start);
        let is_defined_above = found.unit == self.unit_id && found.root().is_some();
        let is_declared_above = self.declared_at.get(&proc).is_some_and(|&token| token < start);
        if !is_defined_above && !self.linker.program.units[self.unit_id].early_uses.contains_key(&proc) {
            let line = self.line_above_item(start).filter(|_| is_declared_above).map(|_| self.span(start));
            self.linker.program.units[self.unit_id].early_uses.insert(proc, line);
        }
    }

    fn lookup(&self, name: &[u8]) -> Option<&Binding> {
        self.scopes.iter().rev().find_map(|scope| scope.names.get(name))
    }

    fn scope(&mut self) -> &mut Scope<'a> {
        let innermost = self.scopes.len() - 1;
        &mut self.scopes[innermost]
    }

    /// Runs `lower` in a scope of its own that ends with `node`.
    fn scoped<T>(&mut self, node: Node, lower: impl FnOnce(&mut Self) -> Lowered<T>) -> Lowered<T> {
        self.scopes.push(Scope::default());
        let result = lower(self)?;
        let end = self.position(node.end().saturating_sub(1));
        for var in self.scopes.pop().map(|scope| scope.vars).unwrap_or_default() {
            self.linker.program.vars[var].scope.end = end;
        }
        Ok(result)
    }

    fn text(&self, token: u32) -> &'a [u8] {
        self.unit.tokens.text(token)
    }

    fn span(&self, token: u32) -> Span {
        let token = self.unit.tokens.get(token);
        token.map_or(Span { file: self.unit.main_file, line: 1 }, |token| Span {
            file: self.files[token.file as usize],
            line: token.line,
        })
    }

    fn anchor(&self, node: Node) -> Anchor {
        let (first, last) = (self.position(node.start()), self.position(node.end().saturating_sub(1)));
        Anchor::new(self.unit.main_file, self.unit.source_map.bytes(first, last))
    }

    fn position(&self, token: u32) -> u32 {
        self.unit.tokens.get(token).map_or(u32::MAX, |token| token.origin)
    }
}
