//! What library routines do. Each language has a table in `grammars/`, and both share that of MPI.

use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::{Callee, Expr, ExprKind, Program, StmtKind, Type};

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Routine {
    #[serde(skip)]
    pub name: String,
    /// The routines that this entry describes, separated by blanks.
    names: String,
    /// Endings that give each name's variants, such as `f` in `sqrtf`.
    suffixes: Vec<String>,
    args: Vec<ArgumentUse>,
    /// The use of arguments beyond `args`.
    rest: ArgumentUse,
    pub returns: Returns,
    /// The arguments whose product is the number of bytes allocated or accessed.
    pub size: Vec<usize>,
    /// For each buffer of a message, the positions of its address, its count and its datatype.
    pub buffers: Vec<[usize; 3]>,
    pub request: Option<Request>,
    /// For a routine of MPI: what stands for it where the table's word is not enough.
    #[serde(skip)]
    pub unmodelled: Option<Box<Routine>>,
    pub effect: SideEffect,
    pub meaning: Option<Meaning>,
    pub computes: Option<Function>,
    /// Whether it raises its first argument to the power of its second.
    pub is_power: bool,
    /// For a minimum or a maximum: whether it returns the other argument if one is a NaN.
    pub drops_nan: bool,
    /// Whether it stores one converted value through each argument that it writes, as `scanf` does.
    scans: bool,
    /// Whether it turns a value of `errno` into a message.
    pub describes_errors: bool,
    pub errno: Errno,
    pub on_device: bool,
    /// Whether it needs more stack than a SIMD lane on a GPU has, as reducing a large angle does.
    pub uses_stack: bool,
    /// The cost of a call, in additions.
    pub operations: f64,
}

/// What a routine does with the storage behind a pointer argument.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ArgumentUse {
    #[default]
    Ignore,
    Read,
    /// It may also read it.
    Write,
    Free,
    /// It stores a pointer into the first argument there.
    Cursor,
    /// It stores the new allocation there.
    Allocation,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Returns {
    /// A number, or a pointer to the library's own storage.
    #[default]
    Value,
    /// A pointer into the first argument.
    Argument,
    Allocation,
    /// An allocation with defined contents.
    FilledAllocation,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SideEffect {
    #[default]
    None,
    InputOutput,
    /// It reads or changes the library's own state, such as a seed or a clock.
    State,
    /// It ends the program.
    Exit,
    /// It jumps across calls.
    Unwind,
    /// It starts code that runs beside the caller.
    Threads,
    /// It keeps using its arguments after it returns.
    Background,
    /// It registers a procedure that may then run at any moment.
    Handler,
    /// It reads the floating-point flags, or sets a mode for rounding, trapping or underflow.
    FloatingEnvironment,
    /// It may do anything, but has finished when it returns.
    Unknown,
}

/// What a routine does with the requests of nonblocking messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Request {
    /// It stores one through the argument at this position, and holds its first argument until that is complete.
    Posts(usize),
    /// It completes its first argument.
    Waits,
    /// It completes as many of its second argument as its first says.
    WaitsForAll,
    /// It may complete some.
    Polls,
}

/// What a routine has to do with `errno`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Errno {
    #[default]
    None,
    /// It is a function of numbers, and sets it for a domain or range error.
    Sets,
    /// It returns its address or its value.
    Gives,
    /// It prints or describes it.
    Reports,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Meaning {
    Min,
    Max,
    /// It copies its second argument's storage to its first's.
    Copy,
    /// It takes the arguments of `mmap`.
    Map,
    /// It stores the number of ranks.
    RankCount,
}

/// The functions of numbers that genacc can work out, because programs compute sizes and subscripts with them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Function {
    Power,
    /// To the left, or to the right for a negative count.
    Shift,
    SquareRoot,
    CubeRoot,
    Absolute,
    Floor,
    Ceiling,
    Round,
    /// The remainder that has the divisor's sign.
    Modulo,
}

impl Routine {
    /// An outside routine that writes the listed arguments, counted from 1, and reads the others.
    pub fn declared(name: &str, written: &[usize]) -> Self {
        let use_of = |argument| if written.contains(&argument) { ArgumentUse::Write } else { ArgumentUse::Read };
        let args = (1..=written.iter().copied().max().unwrap_or(0)).map(use_of).collect();
        Self {
            name: name.into(),
            args,
            rest: ArgumentUse::Read,
            effect: SideEffect::State,
            operations: 100.0,
            ..Self::default()
        }
    }

    pub fn use_of(&self, argument: usize) -> ArgumentUse {
        self.args.get(argument).copied().unwrap_or(self.rest)
    }

    /// The one member that a write through an argument changes, as `scanf` does through `&grid->n`.
    pub fn field_written_through(&self, arg: &Expr) -> Option<u32> {
        let ExprKind::Address(place) = &arg.kind else { return None };
        let is_one_number = self.scans && place.ty.size() > Some(1);
        if is_one_number { place.field } else { None }
    }

    pub fn posts(&self) -> bool {
        matches!(self.request, Some(Request::Posts(_)))
    }

    pub fn completes(&self) -> bool {
        self.request.is_some() && !self.posts()
    }

    /// The position of a buffer's count, and the bytes of one item. A front end puts those in place of a datatype that it knows.
    pub fn message_size(&self, buffer: usize, args: &[Expr]) -> Option<(usize, i64)> {
        let &[_, count, datatype] = self.buffers.iter().find(|own| own[0] == buffer)?;
        match args.get(datatype)? {
            Expr { kind: ExprKind::Int(bytes @ 1..), ty: Type::LONG, .. } if args.get(count)?.ty.is_integer() => {
                Some((count, *bytes))
            }
            _ => None,
        }
    }

    pub fn allocates(&self) -> bool {
        matches!(self.returns, Returns::Allocation | Returns::FilledAllocation)
    }

    pub fn releases(&self) -> bool {
        self.use_of(0) == ArgumentUse::Free
    }

    /// Whether a call only computes a number from numbers.
    pub fn is_pure(&self) -> bool {
        self.effect == SideEffect::None && self.args.is_empty() && self.rest == ArgumentUse::Ignore && !self.allocates()
    }

    /// Whether what it does to the program's storage is beyond the table.
    pub fn is_unpredictable(&self) -> bool {
        use SideEffect::{Background, Handler, Threads, Unknown, Unwind};
        matches!(self.effect, Unwind | Threads | Background | Handler | Unknown)
    }
}

#[derive(Debug, Default)]
pub struct Library(FxHashMap<String, Routine>);

impl Library {
    /// `spell` gives the language's name of a routine of MPI.
    pub fn parse(table: &str, spell: fn(&str) -> String) -> serde_json::Result<Self> {
        let mut library = Self::default();
        library.0.extend(routines(table)?.into_iter().map(|routine| (routine.name.clone(), routine)));
        for mut routine in routines(include_str!("../../grammars/mpi.json"))? {
            routine.name = spell(&routine.name);
            let effect = if routine.posts() { SideEffect::Background } else { SideEffect::Unknown };
            let unmodelled =
                Routine { name: routine.name.clone(), effect, meaning: routine.meaning, ..Routine::default() };
            routine.unmodelled = (routine.effect != SideEffect::Exit).then(|| unmodelled.into());
            library.0.insert(routine.name.clone(), routine);
        }
        Ok(library)
    }

    pub fn get(&self, name: &str) -> Option<&Routine> {
        // An entry such as `mpi_*` covers a whole library.
        self.0.get(name).or_else(|| self.0.get(&format!("{}_*", name.split_once('_')?.0)))
    }
}

fn routines(table: &str) -> serde_json::Result<Vec<Routine>> {
    let mut all = Vec::new();
    for mut entry in serde_json::from_str::<Vec<Routine>>(table)? {
        for stem in std::mem::take(&mut entry.names).split_whitespace() {
            let names = entry.suffixes.iter().map(String::as_str).chain([""]).map(|suffix| format!("{stem}{suffix}"));
            all.extend(names.map(|name| Routine { name, ..entry.clone() }));
        }
    }
    Ok(all)
}

impl Program {
    /// After a routine of MPI that the table lacks, any other may call back, or use an address that the library has kept.
    pub fn distrust_mpi_if_unlisted(&mut self) {
        let mut callees = self.stmts.values().iter().filter_map(|stmt| Some(&stmt.as_call()?.callee));
        if !callees.any(|callee| matches!(callee, Callee::Library(routine) if routine.name.ends_with("MPI_*"))) {
            return;
        }
        for id in self.stmts.ids() {
            if let StmtKind::Call(call) = &mut self.stmts[id].kind
                && let Callee::Library(Routine { unmodelled: Some(unmodelled), .. }) = call.callee
            {
                call.callee = Callee::Library(unmodelled);
            }
        }
    }
}
