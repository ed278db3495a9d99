//! A generated program as Fortran, with rows as columns.

use super::builds::{DEBUG, LAG, RETYPED, TUNED};
use super::names::{Bias, Names, Spelling, respelled};
use super::program::*;
use super::records::LOCAL_RECORDS;

/// `NUMBER` is the values' type.
const RECORDS: &str = "\
type nucleus
integer :: tag = 1
NUMBER :: load = 5
end type
type cell
NUMBER :: mass = 3
type(nucleus) :: core
end type
type link
integer :: tag = 0
NUMBER, pointer :: to(:) => null()
end type
type lining
NUMBER, allocatable :: v(:)
end type
type box
integer :: tag = 2
type(lining) :: inner
end type
contains
function weight(c)
type(cell), intent(in) :: c
NUMBER :: weight
weight = c%mass - c%core%load
end function
function blend(c) result(made)
type(cell), intent(in) :: c
type(cell) :: made
made%mass = made%mass + made%core%load
made%core = c%core
end function
subroutine clear(c)
type(cell), intent(out) :: c
end subroutine";

/// Both forms break a statement after this many characters, wherever that falls.
const WIDTH: usize = 66;

pub fn source(program: &Program) -> String {
    let mut writer = Writer { program, text: String::new(), depth: 0, spelling: Spelling::new() };
    writer.file();
    writer.text
}

pub fn library(program: &Program) -> String {
    let (number, other) = if program.is_floating { ("real", 10) } else { ("integer", 4) };
    format!(
        "subroutine shuffle(n, a)
#ifdef {RETYPED}
{number}({other}) a(n), first
#else
{number}(8) a(n), first
#endif
first = a(1); a(1) = a(n) + 1; a(n) = first
end
"
    )
}

pub fn file_name(program: &Program) -> &'static str {
    match (program.is_legacy, program.features.builds.is_some()) {
        (true, true) => "main.F",
        (true, false) => "main.f",
        (false, true) => "main.F90",
        (false, false) => "main.f90",
    }
}

/// What the flags of a build choose.
fn configuration(program: &Program) -> String {
    format!(
        "\
#ifndef LENGTH
#define LENGTH {}
#endif
integer, parameter :: nmax = LENGTH
#ifdef {RETYPED}
integer, parameter :: wp = {}
#else
integer, parameter :: wp = 8
#endif
#if defined {TUNED}
integer, parameter :: {LAG} = 1
#else
integer, parameter :: {LAG} = 0
#endif
#ifdef {DEBUG}
#define TRACE print *,
#else
#define TRACE unseen =
#endif",
        program.size,
        if program.is_floating { 10 } else { 4 }
    )
}

fn renames(spelling: &Spelling) -> String {
    let rename = |(name, local): (&String, &String)| format!(", {local} => {name}");
    spelling.iter().map(rename).collect()
}

struct Writer<'a> {
    program: &'a Program,
    text: String,
    depth: usize,
    spelling: Spelling,
}

fn rank(array: &Array) -> usize {
    1 + usize::from(matches!(array.shape, Shape::Grid | Shape::Rows))
}

impl Writer<'_> {
    fn line(&mut self, text: impl AsRef<str>) {
        let text = respelled(text.as_ref(), &self.spelling);
        let text = &*text.replace("STATE", if self.program.is_indirect { "state(2)" } else { "state" });
        if text.starts_with('#') {
            return self.text += &format!("{text}\n");
        }
        self.depth -= usize::from(["end do", "end if", "else"].contains(&text));
        let indented = "  ".repeat(self.depth) + text;
        let parts: Vec<_> = indented.as_bytes().chunks(WIDTH).map(String::from_utf8_lossy).collect();
        let (margin, continuation) = if self.program.is_legacy { ("      ", "\n     &") } else { ("", "&\n&") };
        self.text += &format!("{margin}{}\n", parts.join(continuation));
        self.depth += usize::from(text.starts_with("do ") || text.ends_with("then") || text == "else");
    }

    fn kind(&self) -> &'static str {
        if self.program.features.builds.is_some() { "wp" } else { "8" }
    }

    fn number_type(&self) -> String {
        format!("{}({})", if self.program.is_floating { "real" } else { "integer" }, self.kind())
    }

    fn convert(&self, index: &str) -> String {
        format!("{}({index}, {})", if self.program.is_floating { "real" } else { "int" }, self.kind())
    }

    fn is_link(&self, array: &Array) -> bool {
        array.storage == Storage::Pointer && self.program.features.has_records
    }

    fn name(&self, array: &Array) -> String {
        match array.storage {
            Storage::Member => format!("STATE%{}", array.name),
            Storage::Boxed => format!("{}%inner%v", array.name),
            _ if self.is_link(array) => format!("{}%to", array.name),
            _ => array.name.clone(),
        }
    }

    fn bounds(&self, array: &Array, n: Expr) -> String {
        let length = match array.shape {
            Shape::Long => Expr::Int(2).with("*", n).plus(2),
            Shape::FlatGrid => n.clone().with("*", n),
            _ => n,
        };
        let low = if array.lower == 1 { String::new() } else { format!("{}:", array.lower) };
        vec![low + &self.expr(&length.plus(array.lower - 1)); rank(array)].join(",")
    }

    fn declare(&mut self, array: &Array, name: &str) {
        let has_pointers = self.program.arrays.iter().any(|array| array.storage == Storage::Pointer);
        let target = if has_pointers { ", target" } else { "" };
        let deferred = |low: &str| vec![format!("{low}:"); rank(array)].join(",");
        let (attributes, bounds) = match array.storage {
            Storage::Boxed => return self.line(format!("type(box) :: {name}")),
            _ if self.is_link(array) => return self.line(format!("type(link) :: {name}")),
            Storage::Global | Storage::Local => (target.into(), self.bounds(array, Expr::Name("nmax"))),
            Storage::Heap | Storage::GlobalHeap => (format!(", allocatable{target}"), deferred("")),
            Storage::Member => (", allocatable".into(), deferred("")),
            Storage::Pointer => (", pointer".into(), deferred("")),
            Storage::Argument if self.program.is_legacy && rank(array) == 1 => {
                (String::new(), format!("{}:*", array.lower))
            }
            Storage::Argument => (String::new(), self.bounds(array, N)),
            Storage::DescribedArgument => (String::new(), deferred(&array.lower.to_string())),
        };
        let ty = if array.shape == Shape::Records { "type(cell)".into() } else { self.number_type() };
        self.line(format!("{ty}{attributes} :: {name}({bounds})"));
    }

    fn declare_all(&mut self, storages: &[Storage]) {
        for array in self.program.arrays.iter().filter(|array| storages.contains(&array.storage)) {
            self.declare(array, &array.name);
        }
    }

    fn file(&mut self) {
        let program = self.program;
        let has_own_module = program.features.has_modules && !program.is_legacy && !program.procedures.is_empty();
        self.line(if program.features.has_records { "module basics" } else { "module shared" });
        match program.features.builds {
            Some(_) => configuration(program).lines().for_each(|line| self.line(line)),
            None => self.line(format!("integer, parameter :: nmax = {}", program.size)),
        }
        if program.features.has_records {
            RECORDS.replace("NUMBER", &self.number_type()).lines().for_each(|line| self.line(line));
            ["end module", "module shared", "use basics"].into_iter().for_each(|line| self.line(line));
        }
        if program.features.has_clashes {
            self.line("integer, parameter :: bias = 1");
        }
        self.line(format!("integer :: {GLOBAL_INDEX} = 1, {}(0:nmax-1), {}(0:nmax-1)", TABLES[0], TABLES[1]));
        self.line(format!("{} :: {GLOBAL_VALUE} = 3", self.number_type()));
        self.declare_all(if program.is_legacy {
            &[Storage::GlobalHeap]
        } else {
            &[Storage::Global, Storage::GlobalHeap]
        });
        self.line("type fields");
        self.line("integer :: unused");
        self.declare_all(&[Storage::Member]);
        self.line("end type");
        self.line("type(fields), target :: STATE");
        if has_own_module {
            ["end module", "module steps", "use shared"].into_iter().for_each(|line| self.line(line));
        }
        self.line(if program.is_legacy { "end module" } else { "contains" });
        for procedure in &program.procedures {
            if let Some(prologue) = &procedure.debug_prologue {
                self.line(format!("#ifdef {DEBUG}"));
                self.procedure(procedure, prologue);
                self.line("#else");
                self.procedure(procedure, &[]);
                self.line("#endif");
            } else {
                self.procedure(procedure, &[]);
            }
        }
        if !program.is_legacy {
            self.line("end module");
        }

        self.line("program fuzz");
        if has_own_module {
            self.line(format!("use steps, only:{}", &renames(&program.main_names.procedures)[1..]));
        }
        self.enter(&program.main_names, true);
        self.declare_all(&[Storage::Local, Storage::Heap, Storage::Pointer, Storage::Boxed]);
        let is_fixed = |storage| matches!(storage, Storage::Global | Storage::Local | Storage::Boxed);
        for array in program.arrays.iter().filter(|array| !is_fixed(array.storage)) {
            let storage = if array.storage == Storage::Pointer { Storage::Pointer } else { Storage::Heap };
            self.declare(&Array { storage, name: String::new(), ..**array }, &format!("spare_{}", array.name));
        }
        self.locals("", &program.main_names, program.features.has_records);
        self.line(if program.is_sized_at_run_time { "n = nmax + command_argument_count()" } else { "n = nmax" });
        self.line(format!("{} = [(mod(fi + 2, n), fi = 0, n - 1)]", TABLES[0]));
        self.line(format!("{} = [(mod(fi * fi, 3), fi = 0, n - 1)]", TABLES[1]));
        self.block(&program.main);
        self.line("end program");
    }

    /// A unit's first statements. Those after them are in its own names.
    fn enter(&mut self, names: &Names, uses_module: bool) {
        self.spelling.clear();
        if uses_module || !names.variables.is_empty() {
            let hidden = if matches!(names.bias, Bias::Inherited) { "" } else { ", module_bias => bias" };
            self.line(format!("use shared{hidden}{}", renames(&names.variables)));
        }
        if names.truncates {
            self.line("implicit integer (h)");
        }
        self.spelling =
            [&names.locals, &names.variables, &names.procedures].into_iter().flat_map(Spelling::clone).collect();
    }

    fn procedure(&mut self, procedure: &Procedure, prologue: &[Stmt]) {
        self.spelling = procedure.names.locals.clone();
        let (kind, last) = if procedure.result.is_some() { ("function", "") } else { ("subroutine", ", r") };
        let arrays: Vec<_> = procedure.arrays.iter().map(|array| array.name.clone()).collect();
        let prefix = if procedure.is_recursive { "recursive " } else { "" };
        self.line(format!("{prefix}{kind} {}(n, {}, k{last})", procedure.name, arrays.join(", ")));
        self.enter(&procedure.names, self.program.is_legacy);
        procedure.arrays.iter().for_each(|array| self.declare(array, &array.name));
        self.line(format!("{} :: {}", self.number_type(), if last.is_empty() { &procedure.name } else { "r" }));
        self.locals(&procedure.name, &procedure.names, procedure.has_records);
        self.block(prologue);
        self.block(&procedure.body);
        procedure.result.iter().for_each(|result| self.line(format!("{} = {}", procedure.name, self.expr(result))));
        self.line(format!("end {kind}"));
        self.spelling.clear();
    }

    fn locals(&mut self, own_name: &str, names: &Names, has_records: bool) {
        let program = self.program;
        if program.is_legacy {
            self.declare_all(&[Storage::Global]);
            for array in program.arrays.iter().filter(|array| array.storage == Storage::Global) {
                self.line(format!("common /mesh/ {}", array.name));
            }
            let callees = program.procedures.iter().take_while(|callee| callee.name != own_name);
            for function in callees.filter(|callee| callee.result.is_some()) {
                self.line(format!("{}, external :: {}", self.number_type(), function.name));
            }
        }
        self.line("integer :: fi, fj, seed");
        self.line(format!("{} :: {}", self.number_type(), LOCAL_VALUES.join(", ")));
        if has_records {
            self.line(format!("type(cell) :: {}", LOCAL_RECORDS.join(", ")));
        }
        let bias = match names.bias {
            Bias::Inherited => String::new(),
            Bias::Constant(value) => format!("integer, parameter :: bias = {value}"),
            Bias::Variable(value) => format!("integer :: bias\nbias = {value}"),
            Bias::Defined(value) => format!("integer bias\nparameter (bias = {value})"),
        };
        bias.lines().for_each(|line| self.line(line));
        if program.features.has_clashes {
            self.line("half = 2.5");
        }
        let set = |names: &[&str]| (0..).zip(names).map(|(at, name)| format!("; {name} = {at}")).collect::<String>();
        self.line(format!("seed = 5{}{}", set(&LOCAL_INDICES), set(&LOCAL_VALUES)));
    }

    fn block(&mut self, block: &[Stmt]) {
        block.iter().for_each(|stmt| self.stmt(stmt));
    }

    fn stmt(&mut self, stmt: &Stmt) {
        let text = match stmt {
            Stmt::Assign(target, value) => format!("{} = {}", self.expr(target), self.expr(value)),
            Stmt::Add(target, value) => format!("{0} = {0} + {1}", self.expr(target), self.expr(value)),
            Stmt::Keep(target, comparison, value) => {
                let (target, value) = (self.expr(target), self.expr(value));
                match self.program.is_legacy {
                    true => format!("if ({value} {comparison} {target}) {target} = {value}"),
                    false => {
                        format!("{target} = {}({target}, {value})", if *comparison == ">" { "max" } else { "min" })
                    }
                }
            }
            Stmt::For { counter, low, end, step, keeps_counter, body } => {
                let (low, last) = (self.expr(low), self.expr(&end.clone().plus(-1)));
                self.line(match step {
                    1 => format!("do {counter} = {low}, {last}"),
                    2.. => format!("do {counter} = {low}, {last}, {step}"),
                    _ => format!("do {counter} = {last}, {low}, {step}"),
                });
                self.block(body);
                self.line("end do");
                if !keeps_counter {
                    return;
                }
                format!("s = s + {counter}")
            }
            Stmt::Repeat { counter, trips, body } => {
                self.line(format!("{counter} = 0"));
                self.line(format!("do while ({counter} < {trips})"));
                self.line(format!("{counter} = {counter} + 1"));
                self.block(body);
                "end do".into()
            }
            Stmt::If(test, then, otherwise) => {
                self.line(format!("if ({}) then", self.expr(test)));
                self.block(then);
                if !otherwise.is_empty() {
                    self.line("else");
                }
                self.block(otherwise);
                "end if".into()
            }
            Stmt::Break => "exit".into(),
            Stmt::Continue => "cycle".into(),
            Stmt::Return => "return".into(),
            Stmt::Call(call) => format!("call {}", self.call(call)),
            Stmt::Shuffle(view) => format!("call shuffle(n, {})", self.section(view)),
            Stmt::Print(value) => format!("print '(i0)', int({}, 8)", self.expr(value)),
            Stmt::Fill(_) | Stmt::PrintAll(_) => return self.stmt(&stmt.expanded().unwrap()),
            Stmt::Clear(record) => format!("call clear({})", self.expr(record)),
            Stmt::CopyBox(to, from) => format!("{} = {}", to.name, from.name),
            Stmt::IfDefined(switch, then, otherwise) => {
                self.line(format!("#ifdef {switch}"));
                self.block(then);
                if !otherwise.is_empty() {
                    self.line("#else");
                }
                self.block(otherwise);
                "#endif".into()
            }
            Stmt::Trace(value) => {
                // What the macro stands for could push a full line past its last column.
                let mark = if self.program.is_legacy { "\n     &" } else { " &\n" };
                self.text += &format!("      TRACE{mark}");
                let start = self.text.len();
                self.line(self.expr(value));
                return self.text.replace_range(start..start + if self.program.is_legacy { 6 } else { 0 }, "");
            }
            Stmt::Assert(value) => {
                self.line("#ifndef NDEBUG");
                self.stmt(&Stmt::Print(value.clone()));
                "#endif".into()
            }
            Stmt::Point(pointer, view @ View::Whole(_)) if self.is_link(pointer) => {
                format!("{} = link(1, {})", pointer.name, self.section(view))
            }
            Stmt::Swap(one, other) if self.is_link(one) => {
                format!("spare_{0} = {0}; {0} = {1}; {1} = spare_{0}", one.name, other.name)
            }
            Stmt::Point(pointer, view) => format!("{} => {}", self.name(pointer), self.section(view)),
            Stmt::Swap(one, other) => {
                let (spare, names) = (format!("spare_{}", one.name), [self.name(one), self.name(other)]);
                for (from, to) in [(&names[0], &spare), (&names[1], &names[0]), (&spare, &names[1])] {
                    let is_pointer = one.storage == Storage::Pointer;
                    self.line(if is_pointer {
                        format!("{to} => {from}")
                    } else {
                        format!("call move_alloc({from}, {to})")
                    });
                }
                return;
            }
            Stmt::Copy(to, from) => format!("{} = ({})", self.section(to), self.section(from)),
            Stmt::Allocate(array) => format!("allocate({}({}))", self.name(array), self.bounds(array, N)),
            Stmt::Free(array) => format!("deallocate({})", self.name(array)),
        };
        self.line(text);
    }

    /// The array, the offset of the view's first element, and any column.
    fn start<'a>(&self, view: &'a View) -> (&'a Array, Expr, String) {
        match view {
            View::Whole(array) => (array, Expr::Int(0), String::new()),
            View::Slice(array, offset) => (array, offset.clone(), String::new()),
            View::Row(array, row) if array.shape == Shape::FlatGrid => (array, row.clone().with("*", N), String::new()),
            View::Row(array, row) => (array, Expr::Int(0), format!(", {}", self.expr(&row.clone().plus(array.lower)))),
        }
    }

    fn section(&self, view: &View) -> String {
        let (array, offset, column) = self.start(view);
        let last = if offset == Expr::Int(0) { N } else { offset.clone().with("+", N) };
        let [first, last] = [offset.plus(array.lower), last.plus(array.lower - 1)].map(|bound| self.expr(&bound));
        format!("{}({first}:{last}{column})", self.name(array))
    }

    fn call(&self, call: &Call) -> String {
        let arrays = call.arrays.iter().map(|view| match (view, self.start(view)) {
            (View::Whole(array), _) => self.name(array),
            (_, (array, offset, column)) if self.program.is_legacy => {
                format!("{}({}{column})", self.name(array), self.expr(&offset.plus(array.lower)))
            }
            _ => self.section(view),
        });
        // In parentheses, the index is a copy, which the callee's writes cannot change.
        let index = format!("({})", self.expr(&call.scalars[0]));
        let arguments: Vec<_> =
            arrays.chain([index]).chain(call.scalars.get(1).map(|scalar| self.expr(scalar))).collect();
        format!("{}(n, {})", call.name, arguments.join(", "))
    }

    fn expr(&self, expr: &Expr) -> String {
        let is_floating = self.program.is_floating;
        expr.infix(&|leaf| match leaf {
            Expr::Int(value) => value.to_string(),
            Expr::Value(value) if is_floating && self.kind() == "8" => format!("{value}d0"),
            Expr::Value(value) => format!("{value}{}_{}", if is_floating { ".0" } else { "" }, self.kind()),
            Expr::Name(name) => name.replace('.', "%"),
            Expr::Element(array, at) => {
                let at = if array.shape == Shape::FlatGrid {
                    &[at[0].clone().with("*", N).with("+", at[1].clone())]
                } else {
                    &at[..]
                };
                let subscripts: Vec<_> = at.iter().rev().map(|at| self.expr(&at.clone().plus(array.lower))).collect();
                format!("{}({})", self.name(array), subscripts.join(", "))
            }
            Expr::Lookup(table, at) => format!("{table}({})", self.expr(at)),
            Expr::IndexMod(left, right) => format!("mod({}, {})", self.expr(left), self.expr(right)),
            Expr::IndexMin(left, right) => format!("min({}, {})", self.expr(left), self.expr(right)),
            Expr::Wrap(value) => format!("mod({}, {})", self.expr(value), self.expr(&Expr::Value(MODULUS))),
            Expr::Convert(index) => self.convert(&self.expr(index)),
            Expr::Call(call) => self.call(call),
            Expr::Field(record, field) => format!("{}%{}", self.expr(record), field.replace('.', "%")),
            Expr::Construct(mass) => format!("cell(mass = {})", self.expr(mass)),
            Expr::Apply(function, record) => format!("{function}({})", self.expr(record)),
            Expr::Scale(value) => format!("(1 + 2 * {LAG}) * {}", self.expr(value)),
            Expr::Half => self.convert("2 * half"),
            Expr::Binary(..) => unreachable!(),
        })
    }
}
