//! What each name means in each scope.

mod bindings;
mod constants;
mod declare;
mod initial_targets;
mod layout;
mod records;
mod units;

pub use self::bindings::{Passing, Specific};
use rustc_hash::FxHashMap;

pub use self::layout::{Cluster, ClusterId};
pub use self::units::link_name;
use super::File;
use super::syntax::{AbsentNames, Argument, Attributes, Header, Problem, Term, Unit};
use crate::ir::{Arena, Type, ids};
use crate::source::FortranFlags;

ids!(SymbolId, ScopeId, RoutineId, RecordId);

/// A type with its kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Integer(u8),
    Real(u8),
    /// With the bytes of one part.
    Complex(u8),
    Logical(u8),
    /// With its length, if that is constant.
    Character(Option<u32>),
    Record(RecordId),
    /// It comes from a module that is not there.
    Unknown,
}

#[derive(Clone, Debug, Default)]
pub enum Role<'a> {
    #[default]
    Data,
    /// A module procedure or an internal one.
    Procedure(RoutineId),
    /// An external or dummy procedure, or a pointer to one, with its interface if it has one.
    External(Option<RoutineId>),
    Intrinsic,
    StatementFunction(&'a [Argument], &'a Term),
    Namelist(&'a [String]),
    /// It comes from a module that is not there.
    Absent,
}

#[derive(Debug, Default)]
pub struct Symbol<'a> {
    pub name: &'a str,
    pub scope: ScopeId,
    pub role: Role<'a>,
    /// `None` leaves it to the first letter.
    pub kind: Option<Kind>,
    pub attributes: Attributes,
    /// Whether only its use declares it.
    pub is_implicit: bool,
    pub dimensions: &'a [Argument],
    pub initial: Option<&'a Term>,
    /// An integer constant's value, and whether a macro decides it.
    pub value: Option<(i64, bool)>,
    /// The name under which C can reach it.
    pub binding: Option<String>,
    /// For a member of COMMON or EQUIVALENCE: its storage, and its offset there.
    pub placement: Option<(ClusterId, i64)>,
    /// Whether subscripts may pass its declared end, as those of `w(1)` in COMMON do.
    pub is_open_ended: bool,
    /// What a library calls it, if a USE renames it.
    pub library_name: Option<&'a str>,
    /// For a component: its offset in the record.
    pub offset: i64,
}

/// Every name of MPI and of NetCDF's modules has one of these.
const LIBRARY_PREFIXES: [&str; 8] = ["mpi_", "mpix_", "pmpi_", "ompi_", "nf_", "nf90", "nfmpi_", "pnetcdf_"];

#[derive(Debug, Default)]
pub struct Scope<'a> {
    pub file: usize,
    pub host: Option<ScopeId>,
    /// Its name, if it is a module.
    pub module: Option<&'a str>,
    /// The line above which a directive about a module's variables may go.
    pub directive_line: Option<u32>,
    /// The procedure or main program that it is, or is a BLOCK of.
    pub routine: Option<RoutineId>,
    /// Its own names and those that it takes from modules.
    pub names: FxHashMap<&'a str, SymbolId>,
    pub generics: FxHashMap<&'a str, Vec<SymbolId>>,
    records: FxHashMap<&'a str, RecordId>,
    pub own: Vec<SymbolId>,
    implicit: [Option<Kind>; 26],
    absent_names: AbsentNames,
    /// Whether each name is public, and whether the others are private.
    access: FxHashMap<&'a str, bool>,
    is_private: bool,
    pub saves_all: bool,
    /// Whether it has names from an IEEE module. A procedure then saves and restores the floating-point state.
    pub uses_ieee: bool,
    commons: Vec<(&'a str, SymbolId)>,
    equivalences: Vec<&'a [Term]>,
    /// The lengths that its declarations give strings. They are worked out on each entry.
    pub lengths: Vec<&'a Term>,
    /// The values in its DATA statements.
    data_values: Vec<&'a Term>,
    pub user_data: Vec<&'a str>,
    pub problem: Option<Problem>,
}

/// A main program, a procedure, an ENTRY into one, or an interface.
#[derive(Debug)]
pub struct Routine<'a> {
    pub unit: &'a Unit,
    pub header: &'a Header,
    pub scope: ScopeId,
    /// An alternate return has no symbol.
    pub dummies: Vec<Option<SymbolId>>,
    pub result: Option<SymbolId>,
    /// The routine that holds its statements, and that one's ways in, its own first.
    pub master: RoutineId,
    pub entries: Vec<RoutineId>,
    pub is_interface: bool,
    /// Whether code outside the given files could call it.
    pub is_exported: bool,
}

#[derive(Debug, Default)]
pub struct Record<'a> {
    pub parent: Option<RecordId>,
    /// Whether it extends a type that is not given.
    pub lacks_parent: bool,
    /// A parent's components are here too, and the parent itself under its type's name.
    pub components: FxHashMap<&'a str, SymbolId>,
    pub size: Option<i64>,
    /// 0 until its definition has been read.
    alignment: u64,
    /// Whether a copy allocates, or calls a procedure.
    pub owns_storage: bool,
    /// Whether the end of its life may call a procedure.
    pub has_final: bool,
    pub has_assignment: bool,
    /// Whether the start of its life gives some component a value.
    pub has_defaults: bool,
    /// Whether a pointer or an allocatable lies anywhere in it.
    pub holds_pointers: bool,
    pub has_private_parts: bool,
}

pub struct Symbols<'a> {
    pub files: &'a [File],
    pub flags: &'a FortranFlags,
    pub table: Arena<SymbolId, Symbol<'a>>,
    pub scopes: Arena<ScopeId, Scope<'a>>,
    pub routines: Arena<RoutineId, Routine<'a>>,
    pub records: Arena<RecordId, Record<'a>>,
    pub clusters: Arena<ClusterId, Cluster<'a>>,
    /// The external procedures of each name. A folder of programs may hold several.
    pub externals: FxHashMap<&'a str, Vec<RoutineId>>,
    /// The procedures of each name that the linker sees.
    pub linked: FxHashMap<String, Vec<RoutineId>>,
    /// The procedures that run without a call that names them: initial targets, and those for input and output.
    pub bound: Vec<SymbolId>,
    /// The text of each type's bindings, and the names in it.
    pub bindings: Vec<(&'a [u8], Vec<SymbolId>)>,
    /// Each type's own bindings; `None` if they are not understood.
    type_bindings: FxHashMap<RecordId, Option<Vec<(String, bindings::Binding)>>>,
    /// Whether a type binds a procedure that runs without a call.
    pub has_unwritten_bindings: bool,
    /// Whether any procedure reads or writes a derived type.
    pub has_defined_io: bool,
    /// Whether a module is used that is neither given nor a known library's.
    pub lacks_module: bool,
    modules: FxHashMap<&'a str, Vec<(usize, &'a Unit)>>,
    /// The scope of each module and each BLOCK, by the address of its declarations.
    nested: FxHashMap<usize, ScopeId>,
    /// How many modules wait for the one being declared.
    depth: usize,
}

impl<'a> std::ops::Index<SymbolId> for Symbols<'a> {
    type Output = Symbol<'a>;

    fn index(&self, id: SymbolId) -> &Symbol<'a> {
        &self.table[id]
    }
}

impl<'a> Symbols<'a> {
    /// A scope and its hosts, the nearest first.
    pub fn chain(&self, scope: ScopeId) -> impl Iterator<Item = &Scope<'a>> {
        std::iter::successors(Some(&self.scopes[scope]), |scope| scope.host.map(|host| &self.scopes[host]))
    }

    pub fn find(&self, scope: ScopeId, name: &str) -> Option<SymbolId> {
        self.chain(scope).find_map(|scope| scope.names.get(name).copied())
    }

    pub fn find_record(&self, scope: ScopeId, name: &str) -> Option<RecordId> {
        self.chain(scope).find_map(|scope| scope.records.get(name).copied())
    }

    /// The specific procedures behind a generic name or an operator. A nearer name of another sort hides them.
    pub fn specifics(&self, scope: ScopeId, name: &str) -> Vec<SymbolId> {
        let visible =
            self.chain(scope).take_while(|scope| scope.generics.contains_key(name) || !scope.names.contains_key(name));
        visible.filter_map(|scope| scope.generics.get(name)).flatten().copied().collect()
    }

    /// Every name that a scope sees, in order.
    pub fn visible(&self, scope: ScopeId) -> Vec<(&'a str, SymbolId)> {
        let mut all: Vec<_> =
            self.chain(scope).flat_map(|scope| &scope.names).map(|(&name, &symbol)| (name, symbol)).collect();
        all.sort_by_key(|entry| entry.0);
        all.dedup_by_key(|entry| entry.0);
        all
    }

    /// Whether a name that a scope does not declare may come from a module that is not there.
    pub fn may_be_absent(&self, scope: ScopeId, name: &str) -> bool {
        let has_prefix = LIBRARY_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
        self.chain(scope)
            .any(|scope| scope.absent_names >= if has_prefix { AbsentNames::Prefixed } else { AbsentNames::Any })
    }

    /// Whether a scope sees a member of a COMMON block.
    pub fn declares_common(&self, scope: ScopeId, block: &str) -> bool {
        let owners =
            self.chain(scope).flat_map(|scope| scope.names.values()).map(|&symbol| &self.scopes[self[symbol].scope]);
        owners.flat_map(|owner| &owner.commons).any(|member| member.0 == block)
    }

    /// A scope's own symbol of a name, made on first mention.
    pub fn local(&mut self, scope: ScopeId, name: &'a str) -> SymbolId {
        let Scope { names, own, .. } = &mut self.scopes[scope];
        *names.entry(name).or_insert_with(|| {
            own.push(self.table.next_id());
            self.table.push(Symbol { name, scope, ..Symbol::default() })
        })
    }

    /// The same for a name that an executable statement brings in.
    pub fn implicit_local(&mut self, scope: ScopeId, name: &'a str) -> SymbolId {
        let is_new = !self.scopes[scope].names.contains_key(name);
        let id = self.local(scope, name);
        self.table[id].is_implicit |= is_new;
        id
    }

    /// The scope of the module or the BLOCK that has these declarations.
    pub fn scope_of<T>(&self, declarations: &T) -> Option<ScopeId> {
        self.nested.get(&std::ptr::from_ref(declarations).addr()).copied()
    }

    pub fn kind_of(&self, symbol: SymbolId) -> Kind {
        self[symbol].kind.unwrap_or_else(|| self.implicit_kind(self[symbol].scope, self[symbol].name))
    }

    pub fn implicit_kind(&self, scope: ScopeId, name: &str) -> Kind {
        let letter = usize::from(name.bytes().next().unwrap_or(b'a').saturating_sub(b'a')).min(25);
        let stated = self.chain(scope).find_map(|scope| scope.implicit[letter]);
        stated.unwrap_or(self.default_kind(letter))
    }

    /// The type that a first letter gives without IMPLICIT: `i` to `n` make an integer. `a` is letter 0.
    fn default_kind(&self, letter: usize) -> Kind {
        if (8..14).contains(&letter) { self.integer() } else { self.real() }
    }

    pub fn integer(&self) -> Kind {
        Kind::Integer(self.integer_bytes())
    }

    pub fn logical(&self) -> Kind {
        Kind::Logical(self.integer_bytes())
    }

    pub fn real(&self) -> Kind {
        Kind::Real(self.real_bytes(false))
    }

    fn integer_bytes(&self) -> u8 {
        if self.flags.default_integer_8 { 8 } else { 4 }
    }

    pub fn real_bytes(&self, is_double: bool) -> u8 {
        let single = if self.flags.default_real_8 { 8 } else { 4 };
        if !is_double {
            single
        } else if self.flags.default_double_8 {
            8
        } else {
            2 * single
        }
    }

    /// The bytes of one value.
    pub fn size_of(&self, kind: Kind) -> Option<i64> {
        match kind {
            Kind::Logical(bytes) => Some(bytes.into()),
            Kind::Character(length) => length.map(i64::from),
            Kind::Record(record) => self.records[record].size,
            _ => kind.ir().size(),
        }
    }

    /// The bytes of one of a symbol's elements. A polymorphic one may be larger than its declared type.
    pub fn element_bytes(&self, symbol: SymbolId) -> Option<i64> {
        self.size_of(self.kind_of(symbol)).filter(|_| !self[symbol].attributes.has(Attributes::POLYMORPHIC))
    }

    pub fn record_of(&self, kind: Kind) -> Option<&Record<'a>> {
        if let Kind::Record(record) = kind { Some(&self.records[record]) } else { None }
    }

    fn mark(&mut self, symbol: SymbolId, attributes: Attributes) {
        self.table[symbol].attributes = self[symbol].attributes | attributes;
    }

    pub fn is_public(&self, symbol: SymbolId) -> bool {
        self.scopes[self[symbol].scope].exports(self[symbol].name)
    }
}

impl Scope<'_> {
    fn exports(&self, name: &str) -> bool {
        self.access.get(name).copied().unwrap_or(!self.is_private)
    }
}

impl Symbol<'_> {
    /// Whether it finds its storage, and its bounds, at run time.
    pub fn has_descriptor(&self) -> bool {
        self.attributes.has(Attributes::ALLOCATABLE | Attributes::POINTER) && matches!(self.role, Role::Data)
    }

    /// Whether it can stand for elements that lie apart, without a copy.
    pub fn takes_gaps(&self) -> bool {
        (self.is_assumed_shape() || self.attributes.has(Attributes::POINTER))
            && !self.attributes.has(Attributes::CONTIGUOUS)
    }

    pub fn is_assumed_shape(&self) -> bool {
        !self.has_descriptor()
            && self.dimensions.iter().any(|bounds| matches!(&bounds.value, Term::Triplet(parts) if parts[1].is_none()))
    }
}

impl Kind {
    pub fn ir(self) -> Type {
        match self {
            Self::Integer(bytes) => Type::Int { bytes, signed: true },
            // The 80-bit kind is stored in 16 bytes.
            Self::Real(bytes) => Type::Real { bytes: bytes.next_power_of_two() },
            Self::Complex(bytes) => Type::Complex { bytes: 2 * bytes.next_power_of_two() },
            Self::Logical(_) => Type::Bool,
            Self::Character(_) | Self::Record(_) | Self::Unknown => Type::Aggregate,
        }
    }

    /// The same type with another kind. One that is not known, or that no compiler has, makes the type unknown.
    pub fn with_bytes(self, bytes: Option<i64>) -> Self {
        match (self, bytes.filter(|bytes| [1, 2, 4, 8, 10, 16].contains(bytes)).map(|bytes| bytes as u8)) {
            (Self::Integer(_), Some(bytes)) => Self::Integer(bytes),
            (Self::Real(_), Some(bytes)) => Self::Real(bytes),
            (Self::Complex(_), Some(bytes)) => Self::Complex(bytes),
            (Self::Logical(_), Some(bytes)) => Self::Logical(bytes),
            (Self::Character(_), _) => self,
            _ => Self::Unknown,
        }
    }

    /// What the intrinsic KIND gives.
    pub fn number(self) -> Option<i64> {
        match self {
            Self::Integer(bytes) | Self::Real(bytes) | Self::Complex(bytes) | Self::Logical(bytes) => {
                Some(bytes.into())
            }
            Self::Character(_) => Some(1),
            _ => None,
        }
    }
}
