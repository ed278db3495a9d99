//! The program as text, for people who work on genacc.
//!
//! The notation is C's where that fits. A variable is its name and its number, as in `n.3`, and a temporary is `t.7`.
//! A place that is not a whole variable shows its address in bytes and its type: `[a.1 + i.2 * 8]:f64`. An index that
//! the language bounds has its extent behind it, as in `(j.4 < 100) * 8`. A statement's comment has its line and
//! its bytes, and then the bytes of its target and of its outermost expressions; `-` stands for none.

use std::fmt::{self, Display, Formatter, Write};

use super::{
    Anchor, Base, BinaryOp, Body, Callee, DataType, Expr, ExprKind, PathStep, Place, ProcId, Program, StmtId, StmtKind,
    Type, UnaryOp, VarId,
};

impl Display for Type {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let bits = self.size().unwrap_or(0) * 8;
        match self {
            Self::Bool => write!(out, "bool"),
            Self::Int { signed: true, .. } => write!(out, "i{bits}"),
            Self::Int { signed: false, .. } => write!(out, "u{bits}"),
            Self::Real { .. } => write!(out, "f{bits}"),
            Self::Complex { .. } => write!(out, "c{bits}"),
            Self::Pointer => write!(out, "ptr"),
            Self::Aggregate => write!(out, "aggregate"),
        }
    }
}

impl Display for Anchor {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match self.bytes() {
            Some((_, bytes)) => write!(out, "{bytes:?}"),
            None => write!(out, "-"),
        }
    }
}

impl Display for BinaryOp {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::Remainder => "%",
            Self::ShiftLeft => "<<",
            Self::ShiftRight => ">>",
            Self::BitAnd => "&",
            Self::BitOr => "|",
            Self::BitXor => "^",
            Self::And => "&&",
            Self::Or => "||",
            Self::Less => "<",
            Self::LessEqual => "<=",
            Self::Greater => ">",
            Self::GreaterEqual => ">=",
            Self::Equal => "==",
            Self::NotEqual => "!=",
        })
    }
}

impl Display for Program {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        for (id, constant) in self.constants.iter() {
            let definition = constant.definition.as_ref().map(|expr| format!(" = {}", self.show_expr(expr)));
            writeln!(out, "const {}.{} = {}{}", constant.name, id.0, constant.value, definition.unwrap_or_default())?;
        }
        for (id, record) in self.records.iter().filter(|(_, record)| !record.members.is_empty()) {
            let size = record.size.as_ref().map_or("?".into(), |size| self.show_expr(size));
            writeln!(out, "record.{} of {size} bytes", id.0)?;
            for member in &record.members {
                writeln!(out, "  +{} {}: {}", member.offset, member.name, self.show_type(&member.ty))?;
            }
        }
        for (id, var) in self.vars.iter() {
            if self.objects[var.object].frame.is_none() {
                writeln!(out, "static {}", self.show_declaration(id))?;
            }
        }
        self.procs.ids().try_for_each(|proc| self.write_proc(out, proc))
    }
}

impl Program {
    fn write_proc(&self, out: &mut Formatter, id: ProcId) -> fmt::Result {
        let proc = &self.procs[id];
        let root = match &proc.body {
            Body::System => return Ok(()),
            Body::Missing | Body::Undeclared => return writeln!(out, "\nproc {}: not given", proc.name),
            Body::Opaque { cause, .. } => return writeln!(out, "\nproc {}: opaque because of {cause}", proc.name),
            Body::Statements(root) => *root,
        };
        let params: Vec<String> = proc.params.iter().map(|&param| self.show_declaration(param)).collect();
        let result = proc.result.map(|ty| format!(" -> {ty}")).unwrap_or_default();
        writeln!(out, "\nproc {}({}){result}", proc.name, params.join(", "))?;
        for &local in proc.locals.iter().filter(|local| !proc.params.contains(local)) {
            writeln!(out, "  local {}", self.show_declaration(local))?;
        }
        for &var in &proc.paths {
            let Some(path) = &self.vars[var].path else { continue };
            let step = |step: &PathStep| match step {
                PathStep::Member(name) => format!(" .{name}"),
                PathStep::Subscripts(subscripts) => format!(" [{}]", self.show_list(subscripts)),
                PathStep::Dereference => " *".into(),
            };
            let (base, steps) = (self.show_var(path.base), path.steps.iter().map(step).collect::<String>());
            writeln!(out, "  path {} = {base}{steps} at {}", self.show_declaration(var), self.show_place(&path.place))?;
        }
        self.write_tree(out, root, 1)
    }

    fn write_tree(&self, out: &mut Formatter, id: StmtId, depth: usize) -> fmt::Result {
        let stmt = &self.stmts[id];
        write!(out, "{}s{}: {}  ; line {}", "  ".repeat(depth), id.0, self.show_stmt(id), stmt.span.line)?;
        write!(out, ", bytes {}", stmt.anchor)?;
        let parts = stmt.target().map(|place| place.anchor).into_iter().chain(stmt.operands().map(|expr| expr.anchor));
        let parts: Vec<String> = parts.map(|anchor| anchor.to_string()).collect();
        if !parts.is_empty() {
            write!(out, " ({})", parts.join(", "))?;
        }
        if let Some(cause) = stmt.host_only {
            write!(out, ", host only: {cause}")?;
        }
        out.write_char('\n')?;
        self.children(id).try_for_each(|child| self.write_tree(out, child, depth + 1))
    }

    /// A statement without its children.
    pub fn show_stmt(&self, id: StmtId) -> String {
        match &self.stmts[id].kind {
            StmtKind::Block => "block".into(),
            StmtKind::Declare(var) => format!("declare {}", self.show_var(*var)),
            StmtKind::Assign(place, value) => format!("{} = {}", self.show_place(place), self.show_expr(value)),
            StmtKind::Call(call) => {
                let result = call.result.as_ref().map(|place| format!("{} = ", self.show_place(place)));
                let callee = match &call.callee {
                    Callee::Procedure(proc) => self.procs[*proc].name.clone(),
                    Callee::Library(routine) => format!("library {}", routine.name),
                    Callee::Indirect(pointer) => format!("*{}", self.show_operand(pointer)),
                };
                format!("{}call {callee}({})", result.unwrap_or_default(), self.show_list(&call.args))
            }
            StmtKind::If(condition) => format!("if {}", self.show_expr(condition)),
            StmtKind::Loop(found) => {
                let word = if found.is_implicit { "implicit loop" } else { "loop" };
                let Some(counter) = &found.counter else { return format!("{word}, exit L{}", found.exit.0) };
                let test = counter.test.map_or("to".into(), |test| format!("while {test}"));
                let [start, limit, step] = [&counter.start, &counter.limit, &counter.step].map(|e| self.show_expr(e));
                let var = self.show_var(counter.var);
                format!("{word} {var} from {start} {test} {limit} by {step}, exit L{}", found.exit.0)
            }
            StmtKind::Label(label) => format!("L{}:", label.0),
            StmtKind::Goto(label) => format!("goto L{}", label.0),
            StmtKind::Return(None) => "return".into(),
            StmtKind::Return(Some(value)) => format!("return {}", self.show_expr(value)),
            StmtKind::Inactive { vars, procs, .. } => {
                let vars = vars.iter().map(|&var| self.show_var(var));
                let names: Vec<String> = vars.chain(procs.iter().map(|&proc| self.procs[proc].name.clone())).collect();
                format!("inactive code with {}", names.join(", "))
            }
        }
    }

    pub fn show_var(&self, var: VarId) -> String {
        format!("{}.{}", if self.vars[var].is_temporary() { "t" } else { &self.vars[var].name }, var.0)
    }

    fn show_declaration(&self, var: VarId) -> String {
        match &self.vars[var].declared {
            DataType::Unknown => format!("{}: {}", self.show_var(var), self.vars[var].ty),
            declared => format!("{}: {}", self.show_var(var), self.show_type(declared)),
        }
    }

    fn show_type(&self, ty: &DataType) -> String {
        match ty {
            DataType::Unknown => "?".into(),
            DataType::Function => "function".into(),
            DataType::Number(number) => number.to_string(),
            DataType::Pointer(target) => format!("*{}", self.show_type(target)),
            DataType::Array(element, count) => {
                let count = count.as_ref().map(|count| self.show_expr(count)).unwrap_or_default();
                format!("[{count}]{}", self.show_type(element))
            }
            DataType::Record(record) => format!("record.{}", record.0),
        }
    }

    pub fn show_place(&self, place: &Place) -> String {
        let mut address = match &place.base {
            Base::Var(var) if place.is_whole => return self.show_var(*var),
            Base::Var(var) => format!("&{}", self.show_var(*var)),
            Base::Pointer(pointer) => self.show_operand(pointer),
        };
        for subscript in &place.subscripts {
            let (index, stride) = (self.show_operand(&subscript.index), self.show_operand(&subscript.stride));
            address += &match &subscript.extent {
                Some(extent) => format!(" + ({index} < {}) * {stride}", self.show_operand(extent)),
                None => format!(" + {index} * {stride}"),
            };
        }
        if place.offset != 0 {
            address += &format!(" + {}", place.offset);
        }
        format!("{}[{address}]:{}", if place.volatile { "volatile " } else { "" }, place.ty)
    }

    pub fn show_expr(&self, expr: &Expr) -> String {
        match &expr.kind {
            ExprKind::Int(value) => value.to_string(),
            ExprKind::Real(value) => format!("{value:?}"),
            ExprKind::Constant(constant) => format!("{}.{}", self.constants[*constant].name, constant.0),
            ExprKind::Text => "\"...\"".into(),
            ExprKind::Load(place) => self.show_place(place),
            ExprKind::Address(place) => format!("&{}", self.show_place(place)),
            ExprKind::Procedure(proc) => format!("&{}", self.procs[*proc].name),
            ExprKind::Output(param) => format!("output({})", self.show_var(*param)),
            ExprKind::Unary(UnaryOp::Negate, operand) => format!("-{}", self.show_operand(operand)),
            ExprKind::Unary(UnaryOp::Not, operand) => format!("!{}", self.show_operand(operand)),
            ExprKind::Unary(UnaryOp::Complement, operand) => format!("~{}", self.show_operand(operand)),
            ExprKind::Binary(op, sides) => {
                format!("{} {op} {}", self.show_operand(&sides[0]), self.show_operand(&sides[1]))
            }
            ExprKind::Convert(inner) => format!("{}({})", expr.ty, self.show_expr(inner)),
            ExprKind::Select(parts) => format!("select({})", self.show_list(&parts[..])),
            ExprKind::Intrinsic(routine, args) => format!("{}({})", routine.name, self.show_list(args)),
            ExprKind::Unknown(parts) => format!("unknown({})", self.show_list(parts)),
        }
    }

    fn show_operand(&self, expr: &Expr) -> String {
        let text = self.show_expr(expr);
        if matches!(expr.kind, ExprKind::Binary(..)) { format!("({text})") } else { text }
    }

    fn show_list(&self, exprs: &[Expr]) -> String {
        exprs.iter().map(|expr| self.show_expr(expr)).collect::<Vec<_>>().join(", ")
    }
}
