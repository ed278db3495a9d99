//! Computes the elements of a scratch row where they are read, so that the row and the loop that fills it can go.
//!
//! ```text
//! do i = 1, n; row(i) = a(i,j) + b(i,j); end do
//! do i = 2, n; c(i,j) = row(i-1); end do               do i = 2, n; c(i,j) = (a(i-1,j) + b(i-1,j)); end do
//! ```
//!
//! The row may hold small blocks, whose elements both loops name by number. The values may go through scalars.

use rustc_hash::FxHashMap;

use super::{Needed, Outcome, Rewrite};
use crate::algebra::Sym;
use crate::ir::{Expr, ExprKind, StmtId, StmtKind, Type, VarId};
use crate::restructure::band::Level;
use crate::restructure::code::{Kind, Node, Sum, Token, flat, references};
use crate::restructure::listed;
use crate::restructure::scene::Scene;

/// The tokens that all copies of the values may have together.
const MAX_TOKENS: usize = 8000;

/// A loop that only fills rows, inside the loop whose scratch they are.
struct Producer<'a> {
    around: &'a Node,
    stmt: StmtId,
    /// The variable that the rows' subscripts and values are written in: the counter, or an integer that it gives.
    index: VarId,
    rows: Vec<Row>,
    /// The value that each of its scalars has so far.
    scalars: FxHashMap<String, String>,
}

/// `var[index + offset] = value`, where the value names no other row.
struct Row {
    var: VarId,
    root: Sym,
    offset: i64,
    /// The numbers for the other subscripts, with a gap for the index.
    numbers: Vec<Option<i64>>,
    value: Vec<Token>,
}

pub fn substitute<'a>(scene: &Scene<'a>, nodes: &'a [Node]) -> Outcome {
    let (node, stmt) = (&nodes[0], nodes[0].stmt.filter(|&stmt| !scene.has_jumps(stmt)).or_skip()?);
    let at = node
        .body()
        .iter()
        .position(|inner| inner.kind == Kind::Loop)
        .filter(|at| at + 1 < node.body().len())
        .or_skip()?;
    let producer = Producer::of(scene, node, &node.body()[at]).or_skip()?;
    producer
        .keeps_inputs(scene, stmt)
        .or_refuse("what its scratch is computed from changes before the scratch is read")?;
    let (mut body, mut tokens) = (node.body().to_vec(), Some(0));
    body.remove(at);
    for consumer in &mut body[at..] {
        consumer.lists_mut(&mut |list| {
            tokens = tokens.and_then(|count| Some(count + producer.replace_reads(scene, list)?))
        });
    }
    (tokens.or_skip()? <= MAX_TOKENS).or_skip()?;
    let names = listed(producer.arrays().into_iter().map(|var| scene.name(var)));
    Ok(Rewrite::new(
        vec![scene.style.refilled(node, body)],
        format!("computed the elements of {names} where they are read"),
    ))
}

impl<'a> Producer<'a> {
    fn of(scene: &Scene<'a>, around: &'a Node, node: &'a Node) -> Option<Self> {
        let (program, level) = (scene.program, Level::of(scene, node).filter(|level| scene.is_long(level.stmt))?);
        let parts = scene.parts_of(node)?;
        let defined = match scene.actions(parts.first()?)[..] {
            [only] if matches!(program.stmts[only].kind, StmtKind::Assign(..)) => program.stmts[only].assigned_scalar(),
            _ => None,
        };
        let defined = defined.filter(|&var| !program.vars[var].ty.is_floating());
        let index = defined.unwrap_or(level.var);
        let is_own = program.vars[index].ty.is_integer() && !scene.facts.is_read_after(index, level.stmt);
        (is_own && scene.is_spelled_out(index, node) && defined.is_none_or(|var| program.is_register(var)))
            .then_some(())?;
        let mut producer = Self { around, stmt: level.stmt, index, rows: Vec::new(), scalars: FxHashMap::default() };
        for (own, stmts) in node.body().iter().zip(&parts).skip(usize::from(defined.is_some())) {
            (defined.is_none() || !scene.mentions(own.head(), &level.counter)).then_some(())?;
            producer.add(scene, node, own, stmts)?;
        }
        let (arrays, set) = (producer.arrays(), scene.facts.scalars_set_in(&[level.stmt.next()]));
        let is_left = |row: &Row| {
            let mut gone = arrays.iter().copied().chain(set.iter().copied().filter(|&var| var != index));
            gone.any(|var| scene.mentions(&row.value, scene.name(var)))
        };
        if arrays.is_empty() || producer.rows.iter().any(is_left) {
            return None;
        }
        arrays.into_iter().all(|var| producer.can_go(scene, var).is_some()).then_some(producer)
    }

    fn arrays(&self) -> Vec<VarId> {
        let mut all: Vec<VarId> = self.rows.iter().map(|row| row.var).collect();
        all.sort();
        all.dedup();
        all
    }

    /// Takes in a statement that assigns a scalar or an element.
    fn add(&mut self, scene: &Scene, around: &Node, node: &Node, stmts: &[StmtId]) -> Option<()> {
        let (facts, program, head, target) = (scene.facts, scene.program, node.head(), node.target()?);
        let &[id] = &scene.actions(stmts)[..] else { return None };
        let StmtKind::Assign(place, value) = &program.stmts[id].kind else { return None };
        let is_index_value = |part: &Expr| {
            matches!(&part.kind, ExprKind::Convert(inner)
                if part.ty.is_floating() && inner.any(|part| part.as_scalar() == Some(self.index)))
        };
        let is_exact = place.ty.is_floating()
            && !matches!(value.kind, ExprKind::Convert(_))
            && value.ty == place.ty
            && head[target.len()].is("=")
            && !value.any(is_index_value);
        if !is_exact {
            return None;
        }
        let mut value = head[target.len() + 1..head.len() - usize::from(scene.style.is_c())].to_vec();
        scene.rename_all(&mut value, &self.scalars);
        self.replace_reads(scene, &mut value).filter(|_| value.len() <= MAX_TOKENS)?;
        if let Some(var) = place.as_scalar() {
            let is_own = !facts.is_carried(var, self.stmt)
                && !facts.is_read_after(var, self.stmt)
                && !program.object_of(var).address_taken
                && target.last()?.is(&scene.key_of(var))
                && scene.is_spelled_out(var, around);
            self.scalars.insert(scene.key_of(var), enclosed(&value));
            return is_own.then_some(());
        }
        let (var, write) =
            (place.named_var()?, facts.values.accesses_at(id, id).iter().find(|access| access.is_write)?);
        let found = references(target, &scene.key_of(var), !scene.style.is_c()).into_iter().next()?;
        let subscripts: Vec<Sum> = found.subscripts.iter().map(|range| scene.sum(&target[range.clone()])).collect();
        let mut moving = subscripts.iter().filter(|subscript| subscript.as_constant().is_none());
        let subscript = moving.next().filter(|_| moving.next().is_none() && found.range == (0..target.len()))?;
        let numbers: Vec<Option<i64>> = subscripts.iter().map(Sum::as_constant).collect();
        let is_at_index = matches!(&subscript.terms[..], [(1, word)] if scene.key(word) == scene.key_of(self.index));
        let is_beside = |other: &Row| {
            let gap = |numbers: &[Option<i64>]| numbers.iter().position(Option::is_none);
            other.var != var || other.numbers != numbers && gap(&other.numbers) == gap(&numbers)
        };
        if !is_at_index || !self.rows.iter().all(is_beside) {
            return None;
        }
        self.rows.push(Row { var, root: write.root, offset: subscript.constant, numbers, value });
        Some(())
    }

    /// Checks that an array is scratch of the loop around, which writes to it only here, and only names its elements.
    fn can_go(&self, scene: &Scene, var: VarId) -> Option<()> {
        let (facts, program) = (scene.facts, scene.program);
        let (run, root) = (facts.values.run_of(self.around.stmt?)?, self.rows.iter().find(|row| row.var == var)?.root);
        let (_, trust) = facts.replaceable(run, root).filter(|found| found.0 == var)?;
        let own: Vec<_> = facts.values.accesses_in(run).iter().filter(|access| access.root == root).collect();
        let is_only_writer = own.iter().all(|access| {
            program.contains(run.stmt, access.stmt)
                && if access.is_write { program.contains(self.stmt, access.stmt) } else { access.stmt > self.stmt }
        });
        let is_elementwise =
            program.subtree(run.stmt).all(|(_, stmt)| !stmt.is_implicit_loop() && !stmt.inquired.contains(&var));
        // A number must mean one element, and not run on into the next row.
        let is_ruled = |row: &Row| {
            row.var != var || row.numbers.len() == 1 || own.iter().all(|access| facts.keeps_to_its_rows(access))
        };
        let is_plain = is_only_writer
            && is_elementwise
            && self.rows.iter().find(|row| row.var == var).is_some_and(is_ruled)
            && !scene.takes_address(run.stmt, |place| place.named_var() == Some(var))
            && scene.is_spelled_out(var, self.around);
        is_plain.then(|| scene.trust(trust, own.into_iter()))
    }

    /// Checks that what the values are made of stays as it is until they are read.
    fn keeps_inputs(&self, scene: &Scene, around: StmtId) -> Option<()> {
        let (facts, program) = (scene.facts, scene.program);
        let children: Vec<StmtId> =
            program.children(around.next()).filter(|&id| program.stmts[id].end > self.stmt).collect();
        let mut reordering = scene.reordering(self.stmt, *children.last()?)?;
        let mut inputs = reordering.accesses(&[self.stmt.next()]);
        inputs.retain(|access| !access.is_write && self.rows.iter().all(|row| row.root != access.root));
        let is_input = |var: VarId| {
            scene.key_of(var) != scene.key_of(self.index)
                && self.rows.iter().any(|row| scene.mentions(&row.value, scene.name(var)))
        };
        let is_declared_later = |&var: &VarId| children.iter().any(|&child| facts.program.is_declared_in(var, child));
        let declared = program.procs[scene.proc].locals.iter().copied().filter(is_declared_later);
        let is_changed = facts.scalars_set_in(&children).into_iter().chain(declared).any(is_input);
        (!is_changed && !reordering.can_meet(&inputs, &reordering.accesses(&children), &[Vec::new()])).then_some(())?;
        scene.assumed.borrow_mut().append(&mut reordering.assumed);
        Some(())
    }

    /// Puts the values in the place of the rows' elements, and returns how many tokens that takes.
    fn replace_reads(&self, scene: &Scene, list: &mut Vec<Token>) -> Option<usize> {
        let mut tokens = 0;
        for var in self.arrays() {
            for found in references(list, &scene.key_of(var), !scene.style.is_c()).into_iter().rev() {
                let subscripts: Vec<&[Token]> =
                    found.subscripts.iter().map(|range| list.get(range.clone())).collect::<Option<_>>()?;
                let is_read = |row: &&Row| {
                    let agrees = |(number, text): (&Option<i64>, &&[Token])| {
                        number.is_none() || scene.sum(text).as_constant() == *number
                    };
                    row.var == var
                        && row.numbers.len() == subscripts.len()
                        && row.numbers.iter().zip(&subscripts).all(agrees)
                };
                let row = self.rows.iter().find(is_read)?;
                let subscript = subscripts[row.numbers.iter().position(Option::is_none)?];
                (is_pure(scene, subscript, &self.rows) && self.has_index_type(scene, subscript)?).then_some(())?;
                let value =
                    value_at(scene, &row.value, scene.name(self.index), &scene.sum(subscript).offset(-row.offset));
                tokens += value.len();
                scene.style.replace(list, found.range, &enclosed(&value));
            }
        }
        Some(tokens)
    }

    /// Whether a subscript can stand for the index in arithmetic and in comparisons.
    fn has_index_type(&self, scene: &Scene, subscript: &[Token]) -> Option<bool> {
        let (vars, around) = (&scene.program.vars, self.around.stmt?);
        let named: Vec<VarId> = subscript.iter().flat_map(|token| scene.vars_named(&token.key, around)).collect();
        let ty = vars[self.index].ty;
        let has_macro = subscript.iter().any(|token| scene.macros.defines(&token.text));
        Some(!has_macro && named.iter().all(|&var| vars[var].ty == ty) && (!named.is_empty() || ty == Type::INT))
    }
}

/// Whether a subscript can be written out several times.
fn is_pure(scene: &Scene, subscript: &[Token], rows: &[Row]) -> bool {
    let is_plain =
        |token: &Token| token.is_word() || token.text.parse::<u32>().is_ok() || token.is_any(&["+", "-", "*"]);
    subscript.iter().all(is_plain) && !rows.iter().any(|row| scene.mentions(subscript, scene.name(row.var)))
}

/// An expression with another value for its counter.
fn value_at(scene: &Scene, value: &[Token], counter: &str, at: &Sum) -> Vec<Token> {
    let (mut tokens, tight) = (value.to_vec(), |sum: &Sum| sum.to_string().replace(" + ", "+").replace(" - ", "-"));
    for found in references(value, &scene.key(counter), !scene.style.is_c()).into_iter().rev() {
        let start = found.range.start;
        let opens = start > 0 && (value[start - 1].nesting() > 0 || value[start - 1].is(","));
        let closes =
            |end: usize| value.get(end).is_some_and(|next| next.nesting() < 0 || next.is_any(&[",", "+", "-"]));
        let is_safe =
            opens && closes(start + 1) && !value[..start].iter().any(|token| scene.macros.defines(&token.text));
        // A number that is added to it joins its own.
        let added = value.get(start + 1..start + 3).filter(|_| is_safe && closes(start + 3));
        match added
            .filter(|pair| pair[0].nesting() == 0 && !pair[0].is(","))
            .and_then(|pair| scene.sum(pair).as_constant())
        {
            Some(number) => scene.style.replace(&mut tokens, start..start + 3, &tight(&at.offset(number))),
            None => scene.style.replace(&mut tokens, start..start + 1, &if is_safe { tight(at) } else { at.operand() }),
        }
    }
    tokens
}

/// Text that any operator takes whole.
fn enclosed(value: &[Token]) -> String {
    let is_number = matches!(value, [only] if only.text.starts_with(|c: char| c.is_ascii_digit()));
    if is_number { flat(value) } else { format!("({})", flat(value)) }
}
