//! A generated program, in neither language.
//!
//! It is well defined by construction. Every variable is set before the statements run, every subscript is in bounds,
//! and every value is a whole number far from overflow, so that no order of summing changes a result.

use std::rc::Rc;

use super::builds::Builds;
use super::names::Names;
use super::records::FIELDS;

/// Values are reduced by this wherever they could grow.
pub const MODULUS: i64 = 1009;
/// Each procedure has all of these. Counters and indices stay within `0..n`.
pub const COUNTERS: [&str; 4] = ["i", "j", "l", "m"];
pub const LOCAL_INDICES: [&str; 2] = ["ka", "kb"];
pub const LOCAL_VALUES: [&str; 4] = ["s", "t", "u", "v"];
/// Procedures that see the globals also have these.
pub const GLOBAL_INDEX: &str = "kg";
pub const GLOBAL_VALUE: &str = "total";
/// Global tables of `n` indices: a permutation at first, and one with repeats.
pub const TABLES: [&str; 2] = ["perm", "bin"];

/// What a program has besides arrays, scalars and calls.
#[derive(Clone, Debug, Default)]
pub struct Features {
    pub has_records: bool,
    /// Whether Fortran's procedures have a module of their own, and USE statements rename.
    pub has_modules: bool,
    pub has_clashes: bool,
    pub builds: Option<Builds>,
}

#[derive(Clone, Debug)]
pub struct Program {
    pub features: Features,
    /// The value of `n`, and of the constant that sizes the arrays which are not allocated.
    pub size: i64,
    pub is_sized_at_run_time: bool,
    pub is_floating: bool,
    /// Counters at the top in C; fixed form, COMMON and external procedures in Fortran.
    pub is_legacy: bool,
    /// In C, the structure is behind a pointer and a matrix's rows share a block. In Fortran, it is an array's element.
    pub is_indirect: bool,
    /// Whether it calls `shuffle`, whose source genacc does not get.
    pub has_library: bool,
    pub arrays: Vec<Rc<Array>>,
    /// Each may call those before it.
    pub procedures: Vec<Procedure>,
    pub main: Vec<Stmt>,
    pub main_names: Names,
}

#[derive(Clone, Debug)]
pub struct Procedure {
    pub name: String,
    /// Its arguments are `n`, these, the index `k` and, unless it is a function, the value `r` by reference.
    pub arrays: Vec<Rc<Array>>,
    pub body: Vec<Stmt>,
    /// A function returns this, and writes only its own variables.
    pub result: Option<Expr>,
    pub is_recursive: bool,
    pub has_records: bool,
    pub names: Names,
    /// If it is defined twice, what its definition for `DEBUG` does first.
    pub debug_prologue: Option<Vec<Stmt>>,
}

#[derive(Debug, PartialEq)]
pub struct Array {
    pub name: String,
    pub shape: Shape,
    pub storage: Storage,
    /// Its lower bounds in Fortran.
    pub lower: i64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    /// `n` elements.
    Line,
    /// `2n + 2` elements.
    Long,
    /// `n` rows of `n`.
    Grid,
    /// The same, under one subscript.
    FlatGrid,
    /// The same, each row a block of its own in C.
    Rows,
    /// `n` records.
    Records,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Storage {
    Global,
    Local,
    Heap,
    GlobalHeap,
    /// Allocated, in a global structure.
    Member,
    /// In a nested record, whose assignment copies it. It is allocatable in Fortran.
    Boxed,
    /// A line within another array. In a program with records, the pointer is a component.
    Pointer,
    Argument,
    /// An assumed shape in Fortran.
    DescribedArgument,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    /// An index.
    Int(i64),
    Value(i64),
    Name(&'static str),
    Element(Rc<Array>, Vec<Expr>),
    Lookup(&'static str, Box<Expr>),
    Binary(Box<Expr>, &'static str, Box<Expr>),
    IndexMod(Box<Expr>, Box<Expr>),
    IndexMin(Box<Expr>, Box<Expr>),
    /// A value, reduced by `MODULUS`.
    Wrap(Box<Expr>),
    /// An index as a value.
    Convert(Box<Expr>),
    Call(Box<Call>),
    Field(Box<Expr>, &'static str),
    /// A record with this mass, and otherwise the default values.
    Construct(Box<Expr>),
    /// A function of a record: `blend` gives another, and `weight` a value.
    Apply(&'static str, Box<Expr>),
    /// A value, through a macro that `TUNED` chooses.
    Scale(Box<Expr>),
    /// Twice 2.5, held in a type that depends on the procedure.
    Half,
}

/// What an array argument or a pointer stands for.
#[derive(Clone, Debug, PartialEq)]
pub enum View {
    Whole(Rc<Array>),
    /// `n` elements from an offset.
    Slice(Rc<Array>, Expr),
    Row(Rc<Array>, Expr),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub name: String,
    pub arrays: Vec<View>,
    pub scalars: Vec<Expr>,
}

#[derive(Clone, Debug)]
pub enum Stmt {
    Assign(Expr, Expr),
    Add(Expr, Expr),
    /// Keeps the larger one with `>`, and the smaller with `<`.
    Keep(Expr, &'static str, Expr),
    /// Over `low..end`, from the top if the step is negative.
    For {
        counter: &'static str,
        low: Expr,
        end: Expr,
        step: i64,
        keeps_counter: bool,
        body: Vec<Stmt>,
    },
    /// A `while` loop whose counter runs from 1 to `trips`.
    Repeat {
        counter: &'static str,
        trips: i64,
        body: Vec<Stmt>,
    },
    If(Expr, Vec<Stmt>, Vec<Stmt>),
    Break,
    Continue,
    Return,
    Call(Call),
    Shuffle(View),
    Print(Expr),
    PrintAll(Rc<Array>),
    Point(Rc<Array>, View),
    Swap(Rc<Array>, Rc<Array>),
    Copy(View, View),
    /// Gives each element a value, in a loop that cannot be parallel.
    Fill(Rc<Array>),
    Allocate(Rc<Array>),
    Free(Rc<Array>),
    /// Gives a record its default values, through a call.
    Clear(Expr),
    /// Assigns the second array's record to the first's.
    CopyBox(Rc<Array>, Rc<Array>),
    IfDefined(&'static str, Vec<Stmt>, Vec<Stmt>),
    /// A macro that prints with `DEBUG`.
    Trace(Expr),
    /// An assertion that holds, and prints what it has seen.
    Assert(Expr),
}

pub const N: Expr = Expr::Name("n");

impl Shape {
    pub fn is_grid(self) -> bool {
        matches!(self, Self::Grid | Self::FlatGrid | Self::Rows)
    }
}

impl Storage {
    pub fn is_global(self) -> bool {
        matches!(self, Self::Global | Self::GlobalHeap | Self::Member)
    }

    pub fn is_allocated(self) -> bool {
        matches!(self, Self::Heap | Self::GlobalHeap | Self::Member)
    }
}

impl Expr {
    pub fn with(self, operator: &'static str, right: Self) -> Self {
        Self::Binary(self.into(), operator, right.into())
    }

    /// An index plus a constant, folded as a person would write it.
    pub fn plus(self, amount: i64) -> Self {
        match self {
            Self::Int(value) => Self::Int(value + amount),
            Self::Binary(left, operator @ ("+" | "-"), right) if matches!(*right, Self::Int(_)) => {
                let Self::Int(value) = *right else { unreachable!() };
                left.plus(amount + if operator == "+" { value } else { -value })
            }
            _ if amount == 0 => self,
            _ => self.with(if amount > 0 { "+" } else { "-" }, Self::Int(amount.abs())),
        }
    }

    /// Both languages write operators alike. `leaf` writes everything else.
    pub fn infix(&self, leaf: &dyn Fn(&Self) -> String) -> String {
        let Self::Binary(left, operator, right) = self else { return leaf(self) };
        let rank = |operator: &str| ["*/", "+-"].iter().position(|kind| kind.contains(operator)).unwrap_or(2);
        let operand = |side: &Self, tightest_to_wrap: usize| match side {
            Self::Binary(_, inner, _) if rank(inner) >= tightest_to_wrap => format!("({})", side.infix(leaf)),
            Self::Int(value) if *value < 0 => format!("({value})"),
            _ => side.infix(leaf),
        };
        format!("{} {operator} {}", operand(left, rank(operator) + 1), operand(right, rank(operator)))
    }
}

impl Stmt {
    /// The loops that visit each element of an array.
    pub fn for_each(array: &Rc<Array>, body: impl FnOnce(Expr) -> Vec<Self>) -> Self {
        let counters = &["fi", "fj"][..1 + usize::from(array.shape.is_grid())];
        let end = if array.shape == Shape::Long { Expr::Int(2).with("*", N).plus(2) } else { N };
        let element = Expr::Element(array.clone(), counters.iter().map(|&name| Expr::Name(name)).collect());
        let wrap = |body, &counter| {
            vec![Self::For { counter, low: Expr::Int(0), end: end.clone(), step: 1, keeps_counter: false, body }]
        };
        counters.iter().rev().fold(body(element), wrap).remove(0)
    }

    /// What `Fill` and `PrintAll` stand for.
    pub fn expanded(&self) -> Option<Self> {
        let seed = Expr::Name("seed");
        let next = Expr::IndexMod(seed.clone().with("*", Expr::Int(31)).plus(7).into(), Expr::Int(997).into());
        match self {
            Self::PrintAll(array) if array.shape == Shape::Records => Some(Self::for_each(array, |element| {
                FIELDS.map(|field| Self::Print(Expr::Field(element.clone().into(), field))).into()
            })),
            Self::Fill(array) => Some(Self::for_each(array, |element| {
                let element =
                    if array.shape == Shape::Records { Expr::Field(element.into(), FIELDS[0]) } else { element };
                vec![Self::Assign(seed.clone(), next), Self::Assign(element, Expr::Convert(seed.into()))]
            })),
            Self::PrintAll(array) => Some(Self::for_each(array, |element| vec![Self::Print(element)])),
            _ => None,
        }
    }

    /// Whether the program stays well defined without it.
    fn is_optional(&self) -> bool {
        !matches!(self, Self::Fill(_) | Self::Allocate(_) | Self::Free(_) | Self::Point(..))
    }

    fn blocks(&mut self) -> Vec<&mut Vec<Self>> {
        match self {
            Self::For { body, .. } | Self::Repeat { body, .. } => vec![body],
            Self::If(_, then, otherwise) | Self::IfDefined(_, then, otherwise) => vec![then, otherwise],
            _ => Vec::new(),
        }
    }
}

impl Program {
    pub fn builds(&self) -> Builds {
        self.features.builds.clone().unwrap_or(Builds { other_size: self.size, ..Builds::default() })
    }

    /// The program without its optional statement number `at`, if it has that many.
    pub fn without(&self, mut at: usize) -> Option<Self> {
        fn remove(block: &mut Vec<Stmt>, at: &mut usize) -> bool {
            for position in 0..block.len() {
                if block[position].is_optional() && std::mem::replace(at, at.wrapping_sub(1)) == 0 {
                    block.remove(position);
                    return true;
                }
                if block[position].blocks().into_iter().any(|inner| remove(inner, at)) {
                    return true;
                }
            }
            false
        }
        let mut smaller = self.clone();
        let is_removed = remove(&mut smaller.main, &mut at)
            || smaller.procedures.iter_mut().any(|procedure| remove(&mut procedure.body, &mut at));
        is_removed.then_some(smaller)
    }
}
