//! Calls, and which of them the routine table describes.

use std::sync::LazyLock;

use bstr::ByteSlice;

use super::expressions::Value;
use super::types::CType;
use super::variadic::LIST_ROUTINES;
use super::{Binding, Lowered, Lowerer, required, unreadable};
use crate::front::tree::Node;
use crate::ir::{
    ArgumentUse, Base, BinaryOp, Body, Call, Callee, Expr, ExprKind, Library, Meaning, Place, Returns, Routine,
    StmtKind, Type,
};

const PROT_READ: i64 = 1;
/// The bits of `MAP_SHARED`, `MAP_PRIVATE` and `MAP_FIXED`.
const MAP_KIND: i64 = 0x1f;
const MAP_PRIVATE: i64 = 2;

// A test checks that the table parses.
pub(super) static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
    Library::parse(include_str!("../../../../grammars/c/library.json"), str::to_owned).unwrap_or_default()
});

impl<'a> Lowerer<'a> {
    pub(super) fn call(&mut self, node: Node<'a>, value_is_used: bool) -> Lowered<Value> {
        let function = required(node, "function")?;
        if LIST_ROUTINES.contains(&self.text(function.start())) {
            return Ok(Value::nothing());
        }
        let (mut callee, ty) = self.callee(function)?;
        let values = required(node, "arguments")?.children().map(|arg| self.value(arg)).collect::<Lowered<Vec<_>>>()?;
        let may_print = matches!(callee, Callee::Procedure(proc) if self.linker.program.procs[proc].is_variadic);
        if may_print {
            self.read_strings(&values, node)?;
        }
        let is_printf = matches!(callee, Callee::Library(routine) if routine.name.ends_with("printf"));
        if (may_print || is_printf) && self.has_hidden_access(node) {
            return unreadable(node, "`%n`, which writes through an argument, or `%m`, which reads `errno`");
        }
        self.note_traded_procedures(&callee, &values, value_is_used.then_some(&ty));
        let mut args: Vec<Expr> = values.into_iter().map(|value| value.expr).collect();
        match callee {
            Callee::Procedure(proc) => self.note_use(proc),
            Callee::Library(routine) if routine.is_pure() => {
                return Ok(Value { expr: Expr::new(ExprKind::Intrinsic(routine, args), ty.ir()), ty });
            }
            Callee::Library(routine) if routine.name.ends_with("setjmp") || routine.name.ends_with("context") => {
                return unreadable(node, "`setjmp`, which can return twice");
            }
            Callee::Library(routine) if routine.use_of(0) == ArgumentUse::Allocation && !args.is_empty() => {
                let result = Some(pointee(std::mem::replace(&mut args[0], Expr::int(0))));
                self.emit(StmtKind::Call(Box::new(Call { callee, args, result, lends_places: false })), node)?;
                return Ok(Value::arithmetic(Expr::unknown(Type::INT)));
            }
            Callee::Library(routine) if routine.meaning == Some(Meaning::Map) && !self.maps_privately(&args) => {
                let Some(&Binding::Function(proc, _)) = self.lookup(self.text(function.start())) else {
                    return unreadable(node, "a shared mapping");
                };
                callee = Callee::Procedure(proc);
            }
            Callee::Library(routine) => {
                for (at, arg) in required(node, "arguments")?.children().enumerate() {
                    let is_datatype = routine.buffers.iter().any(|buffer| buffer[2] == at);
                    if let Some(bytes) = is_datatype.then(|| self.datatype_bytes(arg)).flatten() {
                        args[at] = Expr::new(ExprKind::Int(bytes), Type::LONG);
                    }
                }
            }
            _ => {}
        }
        let result = (value_is_used && ty != CType::Void).then(|| self.temporary(&ty, node)).transpose()?;
        self.emit_call(Call { callee, args, result: result.clone(), lends_places: false }, node)?;
        Ok(result.map_or_else(Value::nothing, |result| Value { expr: Expr::load(result), ty }))
    }

    /// The system calls only what its prototypes declare as functions, and may hand one out as `void *`, as `dlsym` does.
    fn note_traded_procedures(&mut self, callee: &Callee, values: &[Value], result: Option<&CType>) {
        let program = &self.linker.program;
        let is_unknown = match callee {
            Callee::Procedure(proc) => matches!(program.procs[*proc].body, Body::System),
            Callee::Library(routine) => routine.is_unpredictable(),
            Callee::Indirect(_) => false,
        };
        let leads = |ty: &CType| program.leads_to_function(&self.data_type(ty));
        let is_untyped = |ty: &CType| ty.element() == Some(&CType::Void);
        let trades = |value: &Value| {
            value.expr.as_procedure().is_none() && value.expr.unconverted().kind != ExprKind::Int(0) && leads(&value.ty)
                || value.ty.element().is_some_and(is_untyped)
        };
        let may_trade =
            is_unknown && (values.iter().any(trades) || result.is_some_and(|ty| leads(ty) || is_untyped(ty)));
        self.linker.program.trades_procedures |= may_trade;
    }

    /// A call through a pointer becomes one for each procedure that it may reach.
    fn emit_call(&mut self, call: Call, node: Node<'a>) -> Lowered<()> {
        let Callee::Indirect(pointer) = &call.callee else { return self.emit(StmtKind::Call(Box::new(call)), node) };
        let positions = self.draft(StmtKind::Block, node, Vec::new()).positions;
        let callees = self.linker.callees.get(&(self.unit_id, positions.start, positions.end));
        if let Some(crash) = callees.filter(|all| all.is_empty()).and(LIBRARY.get("NULL")) {
            return self.emit(StmtKind::Call(Box::new(Call { callee: Callee::Library(crash), ..call })), node);
        }
        let Some((&last, others)) = callees.and_then(|all| all.split_last()) else {
            // In a block, it keeps the positions by which a second lowering finds it.
            let alone = self.draft(StmtKind::Call(Box::new(call)), node, Vec::new());
            return self.push(self.draft(StmtKind::Block, node, vec![alone]), node);
        };
        let address = |proc| Expr::new(ExprKind::Procedure(proc), Type::Pointer);
        let call_of = |proc| {
            let (callee, args, result) = (Callee::Indirect(address(proc)), call.args.clone(), call.result.clone());
            self.draft(StmtKind::Call(Box::new(Call { callee, args, result, lends_places: false })), node, Vec::new())
        };
        let chain = others.iter().rev().fold(call_of(last), |rest, &proc| {
            let branches = [call_of(proc), rest].map(|branch| self.draft(StmtKind::Block, node, vec![branch]));
            let test = Expr::binary(BinaryOp::Equal, pointer.clone(), address(proc), Type::INT);
            self.draft(StmtKind::If(test), node, branches.into())
        });
        self.push(self.draft(StmtKind::Block, node, vec![chain]), node)
    }

    /// The size of a predefined datatype, which MPICH writes as a number that holds it, and Open MPI as an address.
    fn datatype_bytes(&self, arg: Node) -> Option<i64> {
        let is_cast = |word: &&[u8]| matches!(*word, b"(" | b")" | b"*" | b"&" | b"void" | b"MPI_Datatype");
        let words: Vec<&[u8]> = arg.tokens().map(|at| self.text(at)).filter(|word| !is_cast(word)).collect();
        let [word] = words[..] else { return None };
        if let Some([high, low, _, _]) = word.strip_prefix(b"0x4c00") {
            return i64::from_str_radix([*high, *low].to_str().ok()?, 16).ok();
        }
        match word.strip_prefix(b"ompi_mpi_")? {
            b"byte" | b"char" | b"unsigned_char" | b"signed_char" => Some(1),
            b"short" | b"unsigned_short" => Some(2),
            b"int" | b"unsigned" | b"float" | b"int32_t" | b"uint32_t" => Some(4),
            b"double" | b"long" | b"unsigned_long" | b"long_long_int" | b"int64_t" | b"uint64_t"
            | b"c_float_complex" => Some(8),
            b"c_double_complex" => Some(16),
            _ => None,
        }
    }

    /// Whether `mmap` gives new storage that nothing else changes.
    fn maps_privately(&self, args: &[Expr]) -> bool {
        let [address, _, protection, flags, _, _] = args else { return false };
        let value = |arg: &Expr| self.linker.program.constant_value(arg);
        address.unconverted().kind == ExprKind::Int(0)
            && value(protection).is_some_and(|protection| protection & PROT_READ != 0)
            && value(flags).is_some_and(|flags| flags & MAP_KIND == MAP_PRIVATE)
    }

    fn has_hidden_access(&self, call: Node) -> bool {
        let has_it = |text: &[u8]| {
            text.replace("%%", "")
                .split_str("%")
                .skip(1)
                .any(|rest| matches!(rest.iter().find(|byte| !b"hljzt".contains(byte)), Some(b'n' | b'm')))
        };
        call.tokens().map(|at| self.text(at)).any(|text| text.starts_with(b"\"") && has_it(text))
    }

    /// What is called, and the type of its result.
    fn callee(&mut self, node: Node<'a>) -> Lowered<(Callee, CType)> {
        let name = self.text(node.start());
        let is_name = node.tokens().len() == 1;
        let declared = match self.lookup(name).filter(|_| is_name) {
            Some(Binding::Function(proc, CType::Function(result))) => Some((*proc, CType::clone(result))),
            None if is_name => None,
            _ => {
                let pointer = self.value(node)?;
                let Some(CType::Function(result)) = pointer.ty.element() else {
                    return unreadable(node, "a call of something that is not a function");
                };
                return Ok((Callee::Indirect(pointer.expr), CType::clone(result)));
            }
        };
        let is_users = self.linker.definitions.contains_key(name)
            || declared.as_ref().is_some_and(|(proc, _)| {
                let proc = &self.linker.program.procs[*proc];
                !proc.exported && !matches!(proc.body, Body::System)
            });
        let routine = name
            .to_str()
            .ok()
            .and_then(|name| LIBRARY.get(name.trim_start_matches("__builtin_")))
            .filter(|_| !is_users);
        match (routine, declared) {
            (Some(routine), declared) => {
                Ok((Callee::Library(routine), declared.map_or_else(|| built_in_result(routine), |(_, ty)| ty)))
            }
            (None, Some((proc, result))) => Ok((Callee::Procedure(proc), result)),
            (None, None) if name.starts_with(b"__") || matches!(name, b"asm" | b"typeof" | b"_Generic") => {
                unreadable(node, format!("`{}`", name.as_bstr()))
            }
            // C89 declares an unknown function by calling it.
            (None, None) => Ok((Callee::Procedure(self.proc_named(name, false)), CType::INT)),
        }
    }
}

/// The place that a pointer to a pointer designates. `&p` gives `p` itself, which keeps its address untaken.
fn pointee(pointer: Expr) -> Place {
    match pointer.kind {
        ExprKind::Address(place) if place.ty == Type::Pointer => *place,
        _ => Place::new(Base::Pointer(pointer), Type::Pointer),
    }
}

/// The result type of a routine that the compiler knows without a declaration.
fn built_in_result(routine: &Routine) -> CType {
    let name = routine.name.as_str();
    let is_maths = routine.is_pure()
        && !name.starts_with("is")
        && !["abs", "signbit", "fpclassify", "popcount", "clz", "ctz"].contains(&name);
    match () {
        _ if routine.returns != Returns::Value => CType::pointer(CType::Void),
        _ if name == "expect" || name == "labs" => CType::Arithmetic(Type::LONG),
        _ if is_maths || name.starts_with("nan") => CType::Arithmetic(Type::DOUBLE),
        _ => CType::INT,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_routine_table_parses_with_its_suffixes() {
        assert!(super::LIBRARY.get("sqrtf").is_some_and(|routine| routine.is_pure() && routine.on_device));
        assert!(super::LIBRARY.get("rand").is_some_and(|routine| !routine.is_pure()));
    }
}
