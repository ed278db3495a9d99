//! A generated program as C.

use super::builds::{DEBUG, LAG, RETYPED, TUNED};
use super::names::{Bias, Names, Spelling, respelled};
use super::program::*;
use super::records::LOCAL_RECORDS;

const RECORDS: &str = "\
typedef struct { int tag; num load; } nucleus;
typedef struct { num mass; nucleus core; } cell;
typedef struct { int tag; num *to; } link;
typedef struct { int tag; struct { num v[N]; } inner; } box;
static num weight(cell c) { return c.mass - c.core.load; }
static cell blend(cell c) { cell made = {0}; made.core = c.core; made.mass += c.core.load; return made; }
static void clear(cell *c) { *c = (cell){3, {1, 5}}; }
";

pub fn source(program: &Program) -> String {
    let mut writer = Writer { program, text: String::new(), depth: 0, spelling: Spelling::new() };
    writer.file();
    writer.text.replace("STATE", if program.is_indirect { "state->" } else { "state." })
}

pub fn library(program: &Program) -> String {
    number_type(program) + "void shuffle(int n, num *a) { num first = a[0]; a[0] = a[n - 1] + 1; a[n - 1] = first; }\n"
}

fn number_type(program: &Program) -> String {
    let usual = format!("typedef {} num;\n", if program.is_floating { "double" } else { "long" });
    match program.features.builds {
        Some(_) => format!("#ifdef {RETYPED}\ntypedef int num;\n#else\n{usual}#endif\n"),
        None => usual,
    }
}

/// What the flags of a build choose.
fn configuration(size: i64) -> String {
    format!(
        "\
#include <assert.h>
#ifndef LENGTH
#define LENGTH {size}
#endif
#define N LENGTH
#if defined {TUNED}
#define {LAG} 1
#define SCALE(value) (3 * (value))
#else
#define {LAG} 0
#define SCALE(value) (value)
#endif
#ifdef {DEBUG}
#define TRACE(value) printf(\"%ld\\n\", (long)(value))
#else
#define TRACE(value)
#endif
"
    )
}

struct Writer<'a> {
    program: &'a Program,
    text: String,
    depth: usize,
    spelling: Spelling,
}

fn length(shape: Shape, n: &str) -> String {
    match shape {
        Shape::Line | Shape::Grid | Shape::Rows | Shape::Records => n.into(),
        Shape::Long => format!("(2 * {n} + 2)"),
        Shape::FlatGrid => format!("{n} * {n}"),
    }
}

fn declaration(array: &Array, name: &str) -> String {
    let is_fixed = matches!(array.storage, Storage::Global | Storage::Local);
    match (array.shape, is_fixed) {
        _ if array.storage == Storage::Boxed => format!("box {name} = {{0}}"),
        (Shape::Records, true) => format!("cell {name}[N] = {{0}}"),
        (Shape::Records, false) => format!("cell *{name}"),
        (Shape::Grid, true) => format!("num {name}[N][N]"),
        (Shape::Grid, false) if array.storage == Storage::DescribedArgument => format!("num {name}[n][n]"),
        (Shape::Grid, false) => format!("num (*{name})[N]"),
        (Shape::Rows, _) => format!("num **{name}"),
        (shape, true) => format!("num {name}[{}]", length(shape, "N")),
        (_, false) => format!("num *{name}"),
    }
}

impl Writer<'_> {
    fn line(&mut self, text: impl AsRef<str>) {
        let text = respelled(text.as_ref(), &self.spelling);
        self.depth -= usize::from(text.starts_with('}'));
        self.text += &format!("{}{text}\n", "    ".repeat(self.depth));
        self.depth += usize::from(text.ends_with('{'));
    }

    fn is_link(&self, array: &Array) -> bool {
        array.storage == Storage::Pointer && self.program.features.has_records
    }

    fn name(&self, array: &Array) -> String {
        match array.storage {
            Storage::Member => format!("STATE{}", array.name),
            Storage::Boxed => format!("{}.inner.v", array.name),
            _ if self.is_link(array) => format!("{}.to", array.name),
            _ => array.name.clone(),
        }
    }

    fn declare(&mut self, prefix: &str, storages: &[Storage]) {
        for array in self.program.arrays.iter().filter(|array| storages.contains(&array.storage)) {
            match self.is_link(array) {
                true => self.line(format!("link {} = {{0}};", array.name)),
                false => self.line(format!("{prefix}{};", declaration(array, &array.name))),
            }
        }
    }

    fn file(&mut self) {
        let program = self.program;
        ["math", "stdio", "stdlib", "string"].iter().for_each(|header| self.line(format!("#include <{header}.h>")));
        self.text += &match program.features.builds {
            Some(_) => configuration(program.size),
            None => format!("#define N {}\n", program.size),
        };
        self.text += &number_type(program);
        if program.features.has_records {
            self.text += RECORDS;
        }
        if program.features.has_clashes {
            self.text += "enum { bias = 1 };\ntypedef double unit;\n";
        }
        self.line(format!("static int {GLOBAL_INDEX} = 1, {}[N], {}[N];", TABLES[0], TABLES[1]));
        self.line(format!("static num {GLOBAL_VALUE} = 3;"));
        self.declare("static ", &[Storage::Global, Storage::GlobalHeap]);
        self.line("static struct {");
        self.line("int unused;");
        self.declare("", &[Storage::Member]);
        self.line(if program.is_indirect { "} *state;" } else { "} state;" });
        self.line("void shuffle(int n, num *a);");
        for procedure in &program.procedures {
            self.enter(&procedure.names);
            if let Some(prologue) = &procedure.debug_prologue {
                self.line(format!("#ifdef {DEBUG}"));
                self.procedure(procedure, prologue);
                self.line("#else");
                self.procedure(procedure, &[]);
                self.line("#endif");
            } else {
                self.procedure(procedure, &[]);
            }
            if let Bias::Defined(_) = procedure.names.bias {
                self.line("#undef bias");
            }
        }
        self.enter(&program.main_names);
        self.line("int main(int argc, char **argv) {");
        self.line(if program.is_sized_at_run_time { "int n = N - 1 + argc;" } else { "int n = N;" });
        self.declare("", &[Storage::Local, Storage::Heap, Storage::Pointer, Storage::Boxed]);
        self.locals(&program.main_names, program.features.has_records);
        self.line(format!("while (fi < n) {}[fi] = (fi + 2) % n, {}[fi] = fi * fi % 3, fi++;", TABLES[0], TABLES[1]));
        if program.is_indirect {
            self.line("state = malloc(sizeof *state);");
        }
        self.block(&program.main);
        self.line("return 0;");
        self.line("}");
    }

    fn enter(&mut self, names: &Names) {
        self.spelling = names.locals.clone();
        if let Bias::Defined(value) = names.bias {
            self.line(format!("#define bias {value}"));
        }
    }

    fn procedure(&mut self, procedure: &Procedure, prologue: &[Stmt]) {
        let arrays: Vec<_> = procedure.arrays.iter().map(|array| declaration(array, &array.name)).collect();
        let (result, last) = if procedure.result.is_some() { ("num", "") } else { ("void", ", num *r") };
        self.line(format!("static {result} {}(int n, {}, int k{last}) {{", procedure.name, arrays.join(", ")));
        self.locals(&procedure.names, procedure.has_records);
        self.block(prologue);
        self.block(&procedure.body);
        procedure.result.iter().for_each(|result| self.line(format!("return {};", self.expr(result))));
        self.line("}");
    }

    fn locals(&mut self, names: &Names, has_records: bool) {
        match names.bias {
            Bias::Constant(value) => self.line(format!("enum {{ bias = {value} }};")),
            Bias::Variable(value) => self.line(format!("int bias = {value};")),
            Bias::Inherited | Bias::Defined(_) => {}
        }
        if names.truncates {
            self.line("typedef int unit;");
        }
        if has_records {
            self.line(format!(
                "cell {} = {{3, {{1, 5}}}}, {} = {{.core.load = 2}};",
                LOCAL_RECORDS[0], LOCAL_RECORDS[1]
            ));
        }
        let set = |names: &[&str]| (0..).zip(names).map(|(at, name)| format!("{name} = {at}")).collect::<Vec<_>>();
        self.line(format!(
            "int fi = 0, fj, seed = 5, {}, {};",
            set(&COUNTERS).join(", "),
            set(&LOCAL_INDICES).join(", ")
        ));
        self.line(format!("num {};", set(&LOCAL_VALUES).join(", ")));
    }

    fn block(&mut self, block: &[Stmt]) {
        block.iter().for_each(|stmt| self.stmt(stmt));
    }

    /// A lone loop or assignment goes without braces, as it often does.
    fn nested(&mut self, header: String, body: &[Stmt]) {
        if let [only @ (Stmt::For { keeps_counter: false, .. } | Stmt::Assign(..) | Stmt::Add(..))] = body {
            self.line(header);
            self.depth += 1;
            self.stmt(only);
            self.depth -= 1;
        } else {
            self.line(header + " {");
            self.block(body);
            self.line("}");
        }
    }

    fn stmt(&mut self, stmt: &Stmt) {
        let text = match stmt {
            Stmt::Assign(target, value) => format!("{} = {};", self.expr(target), self.expr(value)),
            Stmt::Add(target, value) => format!("{} += {};", self.expr(target), self.expr(value)),
            Stmt::Keep(target, comparison, value) => {
                let (target, value) = (self.expr(target), self.expr(value));
                match self.program.is_floating && !self.program.is_legacy {
                    true => {
                        format!("{target} = {}({target}, {value});", if *comparison == ">" { "fmax" } else { "fmin" })
                    }
                    false => format!("if ({value} {comparison} {target}) {target} = {value};"),
                }
            }
            Stmt::For { counter, low, end, step, keeps_counter, body } => {
                let declared = if self.program.is_legacy || *keeps_counter { "" } else { "int " };
                let [low, end, last] = [low, end, &end.clone().plus(-1)].map(|bound| self.expr(bound));
                let range = match step {
                    1 => format!("{low}; {counter} < {end}; {counter}++"),
                    2.. => format!("{low}; {counter} <= {last}; {counter} += {step}"),
                    _ => format!("{last}; {counter} >= {low}; {counter} -= {}", -step),
                };
                self.nested(format!("for ({declared}{counter} = {range})"), body);
                if !keeps_counter {
                    return;
                }
                format!("s += {counter};")
            }
            Stmt::Repeat { counter, trips, body } => {
                self.line(format!("{counter} = 0;"));
                return self.nested(format!("while ({counter}++ < {trips})"), body);
            }
            Stmt::If(test, then, otherwise) => {
                self.nested(format!("if ({})", self.expr(test)), then);
                if !otherwise.is_empty() {
                    self.nested("else".into(), otherwise);
                }
                return;
            }
            Stmt::Break => "break;".into(),
            Stmt::Continue => "continue;".into(),
            Stmt::Return => "return;".into(),
            Stmt::Call(call) => self.call(call) + ";",
            Stmt::Shuffle(view) => format!("shuffle(n, {});", self.view(view)),
            Stmt::Print(value) => format!("printf(\"%ld\\n\", (long)({}));", self.expr(value)),
            Stmt::Fill(_) | Stmt::PrintAll(_) => return self.stmt(&stmt.expanded().unwrap()),
            Stmt::Clear(record) => format!("clear(&{});", self.expr(record)),
            Stmt::CopyBox(to, from) => format!("{} = {};", to.name, from.name),
            Stmt::IfDefined(switch, then, otherwise) => {
                self.line(format!("#ifdef {switch}"));
                self.block(then);
                if !otherwise.is_empty() {
                    self.line("#else");
                }
                self.block(otherwise);
                "#endif".into()
            }
            Stmt::Trace(value) => format!("TRACE({});", self.expr(value)),
            Stmt::Assert(value) => format!("assert(printf(\"%ld\\n\", (long){}) > 0);", self.expr(value)),
            Stmt::Point(pointer, view @ View::Whole(_)) if self.is_link(pointer) => {
                format!("{} = (link){{1, {}}};", pointer.name, self.view(view))
            }
            Stmt::Swap(one, other) if self.is_link(one) => {
                format!("{{ link spare = {0}; {0} = {1}; {1} = spare; }}", one.name, other.name)
            }
            Stmt::Allocate(array) if array.storage == Storage::Boxed => return,
            Stmt::Allocate(array) if array.shape == Shape::Records => {
                format!("{} = calloc(n, sizeof(cell));", self.name(array))
            }
            Stmt::Point(pointer, view) => format!("{} = {};", self.name(pointer), self.view(view)),
            Stmt::Swap(one, other) => {
                format!(
                    "{{ {} = {1}; {1} = {2}; {2} = spare; }}",
                    declaration(one, "spare"),
                    self.name(one),
                    self.name(other)
                )
            }
            Stmt::Copy(to, from) => format!("memmove({}, {}, n * sizeof(num));", self.view(to), self.view(from)),
            Stmt::Allocate(array) => {
                self.line(format!("{0} = malloc({1} * sizeof *{0});", self.name(array), length(array.shape, "n")));
                if array.shape != Shape::Rows || !self.program.is_indirect {
                    return self.for_each_row(array, "", "[fi] = malloc(n * sizeof(num))");
                }
                self.line(format!("{}[0] = malloc(n * n * sizeof(num));", self.name(array)));
                let row = if self.program.is_legacy { "[0] + fi * n" } else { "[fi - 1] + n" };
                format!("for (fi = 1; fi < n; fi++) {0}[fi] = {0}{row};", self.name(array))
            }
            Stmt::Free(array) if array.shape == Shape::Rows && self.program.is_indirect => {
                format!("free({0}[0]); free({0});", self.name(array))
            }
            Stmt::Free(array) => {
                self.for_each_row(array, "free(", "[fi])");
                format!("free({});", self.name(array))
            }
        };
        self.line(text);
    }

    fn for_each_row(&mut self, array: &Array, before: &str, after: &str) {
        if array.shape == Shape::Rows {
            self.line(format!("for (fi = 0; fi < n; fi++) {before}{}{after};", self.name(array)));
        }
    }

    fn view(&self, view: &View) -> String {
        match view {
            View::Whole(array) => self.name(array),
            View::Slice(array, offset) => format!("&{}[{}]", self.name(array), self.expr(offset)),
            View::Row(array, row) if array.shape == Shape::FlatGrid => {
                format!("{} + {}", self.name(array), self.expr(&row.clone().with("*", N)))
            }
            View::Row(array, row) => format!("{}[{}]", self.name(array), self.expr(row)),
        }
    }

    fn call(&self, call: &Call) -> String {
        let scalars =
            call.scalars.iter().zip(["", "&"]).map(|(scalar, prefix)| format!("{prefix}{}", self.expr(scalar)));
        let arguments: Vec<_> = call.arrays.iter().map(|view| self.view(view)).chain(scalars).collect();
        format!("{}(n, {})", call.name, arguments.join(", "))
    }

    fn expr(&self, expr: &Expr) -> String {
        expr.infix(&|leaf| match leaf {
            Expr::Int(value) | Expr::Value(value) => value.to_string(),
            Expr::Name("r") => "*r".into(),
            Expr::Name(name) => name.to_string(),
            Expr::Element(array, at) if array.shape == Shape::FlatGrid => {
                format!("{}[{}]", self.name(array), self.expr(&at[0].clone().with("*", N).with("+", at[1].clone())))
            }
            Expr::Element(array, at) => {
                at.iter().fold(self.name(array), |text, at| format!("{text}[{}]", self.expr(at)))
            }
            Expr::Lookup(table, at) => format!("{table}[{}]", self.expr(at)),
            Expr::IndexMod(left, right) => format!("(({}) % {})", self.expr(left), self.expr(right)),
            Expr::IndexMin(left, right) => format!("({0} < {1} ? {0} : {1})", self.expr(left), self.expr(right)),
            Expr::Wrap(value) if self.program.is_floating => format!("fmod({}, {MODULUS})", self.expr(value)),
            Expr::Wrap(value) => format!("({}) % {MODULUS}", self.expr(value)),
            Expr::Convert(index) => format!("(num)({})", self.expr(index)),
            Expr::Call(call) => self.call(call),
            Expr::Field(record, field) => format!("{}.{field}", self.expr(record)),
            Expr::Construct(mass) => format!("(cell){{.mass = {}}}", self.expr(mass)),
            Expr::Apply(function, record) => format!("{function}({})", self.expr(record)),
            Expr::Scale(value) => format!("SCALE({})", self.expr(value)),
            Expr::Half => "(num)(2 * (unit)2.5)".into(),
            Expr::Binary(..) => unreachable!(),
        })
    }
}
