//! Syntax and symbols to [`Program`]: bounds made arithmetic, array syntax made loops, side effects made statements.

mod addresses;
mod allocation;
mod arguments;
mod arrays;
mod bound_calls;
mod bounds;
mod calls;
mod classes;
mod common_blocks;
mod designators;
mod drafts;
mod inactive;
mod input_output;
mod inquiries;
mod intrinsics;
mod libraries;
mod linking;
mod loops;
mod opaque;
mod operators;
mod paths;
mod procedures;
mod records;
mod statements;
mod storage;
mod tables;
mod types;
mod values;
mod views;
mod visibility;

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use self::drafts::Open;
use self::storage::Storage;
use self::values::Operand;
use self::visibility::Inherited;
use super::File;
use super::symbols::{ClusterId, RoutineId, ScopeId, SymbolId, Symbols};
use super::syntax::Problem;
use super::text::Bytes;
use super::usage::Usage;
use crate::front::assertions::Declared;
use crate::ir::{Anchor, ConstantId, LabelId, ObjectId, ProcId, Program, RecordId, VarId};

type Lowered<T> = Result<T, Problem>;

struct Lowerer<'a, 'b> {
    symbols: &'b mut Symbols<'a>,
    /// What an earlier run found out, and what this one sees.
    known: &'b Usage,
    seen: Usage,
    program: &'b mut Program,
    declared: &'b Declared<'b>,
    /// What the C files define or declare, by name.
    c_procs: FxHashMap<String, ProcId>,
    c_objects: FxHashMap<String, ObjectId>,
    /// The record of the first derived type. The others follow it.
    first_record: RecordId,
    procs: FxHashMap<RoutineId, ProcId>,
    /// The stand-ins for code that is not among the given files, by name and by whether that code is missing.
    outside: FxHashMap<(String, bool), ProcId>,
    /// The variables that make up each symbol, and the parameters that pass each dummy.
    cells: FxHashMap<SymbolId, Rc<[VarId]>>,
    params: FxHashMap<SymbolId, Rc<[VarId]>>,
    /// Each symbol's storage, under each name that it has somewhere.
    storage: FxHashMap<(SymbolId, &'a str), Rc<Storage>>,
    clusters: FxHashMap<ClusterId, ObjectId>,
    constants: FxHashMap<SymbolId, ConstantId>,
    /// The parameters that keep their value throughout a call.
    steady: FxHashSet<VarId>,
    /// Made for the first code that this build leaves out.
    /// The procedures to which another build may pass one array twice.
    may_get_overlapping: FxHashSet<ProcId>,
    outside_names: Option<Rc<inactive::OutsideNames<'a>>>,
    inherited: FxHashMap<ScopeId, Rc<Inherited<'a>>>,
    scope: ScopeId,
    body: Body<'a>,
}

/// The procedure being lowered.
#[derive(Default)]
struct Body<'a> {
    routine: RoutineId,
    proc: ProcId,
    /// The statement being lowered.
    open: Open,
    position: u32,
    /// The names that constructs and statement functions bring in, the innermost last.
    bindings: Vec<(&'a str, Operand)>,
    /// Where the outermost open ASSOCIATE starts.
    associated_at: Option<u32>,
    labels: FxHashMap<u32, LabelId>,
    /// How many jumps lead to each label.
    jump_counts: FxHashMap<u32, usize>,
    placed_labels: FxHashSet<u32>,
    constructs: Vec<loops::Construct<'a>>,
    /// The label of each ENTRY that is still to come, the next one last.
    entries: Vec<LabelId>,
    /// The name by which it first used each symbol.
    names: FxHashMap<(ScopeId, SymbolId), &'a str>,
    /// The symbol through which it uses each scalar in COMMON.
    common_names: FxHashMap<ClusterId, SymbolId>,
    /// Whether it has transposed an array, which the compiler may do by exchanging strides.
    transposes: bool,
    /// How many statement functions the open statement has inlined.
    inlined: usize,
    /// The line of the `#if` or `#else` whose statements are being lowered; 0 if there is none.
    branch_line: u32,
}

/// Lowers every procedure into `program`, and returns what they do with their names.
pub fn lower(symbols: &mut Symbols, known: &Usage, declared: &Declared, program: &mut Program) -> Usage {
    let exported_procs = program.procs.iter().filter(|(_, proc)| proc.exported);
    let exported_objects = program.objects.iter().filter(|(_, object)| object.exported);
    let mut lowerer = Lowerer {
        c_procs: exported_procs.map(|(id, proc)| (proc.name.clone(), id)).collect(),
        c_objects: exported_objects.map(|(id, object)| (object.name.clone(), id)).collect(),
        first_record: program.records.next_id(),
        symbols,
        known,
        declared,
        seen: Usage::default(),
        program,
        procs: FxHashMap::default(),
        outside: FxHashMap::default(),
        cells: FxHashMap::default(),
        params: FxHashMap::default(),
        storage: FxHashMap::default(),
        clusters: FxHashMap::default(),
        constants: FxHashMap::default(),
        steady: FxHashSet::default(),
        may_get_overlapping: FxHashSet::default(),
        outside_names: None,
        inherited: FxHashMap::default(),
        scope: ScopeId::default(),
        body: Body::default(),
    };
    lowerer.add_records();
    lowerer.lower_procedures();
    for (&routine, &proc) in lowerer.procs.iter().filter(|(_, proc)| lowerer.may_get_overlapping.contains(proc)) {
        lowerer.seen.shared.extend(lowerer.symbols.routines[routine].dummies.iter().flatten());
        for &param in &lowerer.program.procs[proc].params {
            lowerer.program.vars[param].restricted = false;
        }
    }
    lowerer.seen
}

impl<'a> Lowerer<'a, '_> {
    fn file_of(&self, scope: ScopeId) -> &'a File {
        &self.symbols.files[self.symbols.scopes[scope].file]
    }

    /// Some bytes of the current file.
    fn anchor(&self, bytes: &Bytes) -> Anchor {
        let file = self.file_of(self.scope);
        if file.is_given { Anchor::new(file.ids[0], bytes.clone()) } else { Anchor::NONE }
    }

    /// A name as the current file writes it, or else the one that declares it.
    fn spelling(&self, name: &'a str, symbol: SymbolId) -> &'a str {
        let declared = || self.file_of(self.symbols[symbol].scope).spelling(name);
        self.file_of(self.scope).spelling(name).or_else(declared).unwrap_or(name)
    }

    /// A name as the current file writes it.
    fn spelled(&self, name: &str) -> String {
        self.file_of(self.scope).spelling(name).unwrap_or(name).to_owned()
    }

    /// What the innermost construct or statement function that has a name means by it.
    fn binding(&self, name: &str) -> Option<&Operand> {
        self.body.bindings.iter().rfind(|(bound, _)| *bound == name).map(|(_, operand)| operand)
    }

    fn unreadable<T>(&self, cause: impl Into<String>) -> Lowered<T> {
        Err(Problem { at: self.body.open.at, cause: cause.into() })
    }

    /// Runs `lower` with the names of another scope, and none of a construct's.
    fn within<T>(&mut self, scope: ScopeId, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = (std::mem::replace(&mut self.scope, scope), std::mem::take(&mut self.body.bindings));
        let result = lower(self);
        (self.scope, self.body.bindings) = outer;
        result
    }
}
