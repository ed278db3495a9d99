//! Fortran's executable statements, as far as their nesting goes.
//!
//! A DO whose last statement is shared, jumped to or does some work is read as if it ended in END DO.

use std::collections::VecDeque;

use super::style::Style;
use super::token::{Token, closer_of};
use super::tree::{Kind, Node, Part};

/// The words that another word or a number may follow. Elsewhere a blank or a line break would lie inside a name.
const KEYWORDS: [&str; 20] = [
    "call", "go", "to", "goto", "do", "end", "enddo", "endif", "else", "then", "cycle", "exit", "case", "select",
    "stop", "print", "read", "return", "error", "double",
];

struct Parser<'a> {
    style: &'a Style,
    statements: VecDeque<Vec<Token>>,
    /// The labels of all DO statements, and those of all jumps.
    ends: Vec<u32>,
    targets: Vec<u32>,
    /// The label that has just ended an inner loop, and may end more.
    ended: Option<u32>,
}

pub fn parse(statements: Vec<Vec<Token>>, style: &Style) -> Option<Vec<Node>> {
    let statements: Vec<Vec<Token>> = statements.into_iter().map(separate).collect::<Option<Vec<_>>>()?.concat();
    statements.iter().all(|statement| is_plain(statement)).then_some(())?;
    let number = |statement: &Vec<Token>, at: usize| statement[at].text.parse().ok();
    let ends = statements.iter().filter_map(|statement| number(statement, do_label(statement)?)).collect();
    let targets = statements.iter().filter_map(|statement| number(statement, goto_label(statement)?)).collect();
    let mut parser = Parser { style, statements: statements.into(), ends, targets, ended: None };
    parser.list(None).filter(|_| parser.statements.is_empty() && parser.ended.is_none())
}

/// The statements between the semicolons of a line. Each semicolon becomes part of the gap before the next statement.
fn separate(tokens: Vec<Token>) -> Option<Vec<Vec<Token>>> {
    let (mut all, mut gap) = (vec![Vec::new()], None);
    for mut token in tokens {
        if token.is(";") {
            (gap.is_none() && token.start.is_none() && !token.ends_line).then_some(())?;
            gap = Some(token.blanks + ";");
            all.push(Vec::new());
            continue;
        }
        token.blanks.insert_str(0, &gap.take().unwrap_or_default());
        all.last_mut()?.push(token);
    }
    Some(all)
}

/// Whether it is a statement with whole names, whose only jump is a plain GOTO.
fn is_plain(statement: &[Token]) -> bool {
    let is_name = |token: &Token| token.text.ends_with(|c: char| c.is_ascii_alphanumeric() || c == '_');
    let is_split = |(at, pair): (usize, &[Token])| {
        is_name(&pair[0])
            && pair[1].text.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
            && !pair[0].is_any(&KEYWORDS)
            && do_label(statement) != Some(at)
    };
    let is_odd = |pair: &[Token]| {
        pair[0].is_any(&["err", "end", "eor"]) && pair[1].is("=")
            || (pair[0].is("(") || pair[0].is(",")) && pair[1].is("*") && statement.iter().any(|word| word.is("call"))
    };
    let action = action_of(statement);
    let jumps = action.first().is_some_and(|first| first.key.starts_with("goto") || first.is("go"))
        || action.first().is_some_and(|first| !first.is_word());
    statement[0].is("format") && statement[0].label().is_some()
        || !statement.windows(2).enumerate().any(|entry| is_split(entry) || is_odd(entry.1))
            && (!jumps || goto_label(statement).is_some())
}

/// A statement without its construct's name.
fn unnamed(statement: &[Token]) -> &[Token] {
    if statement.get(1).is_some_and(|second| second.is(":")) { &statement[2..] } else { statement }
}

/// What follows `keyword (...)`.
fn after_condition<'a>(statement: &'a [Token], keyword: &str) -> Option<&'a [Token]> {
    let [first, open, ..] = statement else { return None };
    let rest = &statement[closer_of(statement, 1).filter(|_| first.is(keyword) && open.is("("))? + 1..];
    (!rest.first().is_some_and(|next| next.is("=") || next.is("%"))).then_some(rest)
}

fn action_of(statement: &[Token]) -> &[Token] {
    after_condition(statement, "if").unwrap_or(statement)
}

/// Where a DO statement names its last one.
pub fn do_label(statement: &[Token]) -> Option<usize> {
    let at = statement.len() - unnamed(statement).len();
    (statement.get(at)?.is("do") && statement.get(at + 1)?.text.parse::<u32>().is_ok()).then_some(at + 1)
}

pub fn goto_label(statement: &[Token]) -> Option<usize> {
    let keys: Vec<&str> = action_of(statement).iter().map(|token| token.key.as_str()).collect();
    matches!(keys[..], ["goto", label] | ["go", "to", label] if label.parse::<u32>().is_ok())
        .then(|| statement.len() - 1)
}

/// The keyword of a statement that ends a construct or starts its next branch.
fn ending(statement: &[Token]) -> Option<&str> {
    let key = statement[0].key.as_str();
    let is_assignment = statement
        .iter()
        .enumerate()
        .any(|(at, token)| token.is("=") && statement[..at].iter().map(Token::nesting).sum::<i32>() == 0);
    match key {
        _ if is_assignment => None,
        "else" if statement.get(1).is_some_and(|next| next.is("where")) => None,
        "else" | "elseif" => Some("else"),
        _ => (key.starts_with("end") && key != "endfile").then_some("end"),
    }
}

impl Parser<'_> {
    /// Statements up to an ending, or up to and with the one that has `label`.
    fn list(&mut self, label: Option<u32>) -> Option<Vec<Node>> {
        let mut nodes = Vec::new();
        while let Some(next) = self.statements.front().filter(|next| ending(next).is_none() && self.ended.is_none()) {
            let own = next[0].label().filter(|&own| Some(own) == label);
            nodes.push(self.statement()?);
            self.ended = self.ended.or(own);
        }
        Some(nodes)
    }

    fn statement(&mut self) -> Option<Node> {
        let mut head = self.statements.pop_front()?;
        let bare = unnamed(&head);
        let second_is_word = bare.get(1).is_none_or(|next| next.is_word() || do_label(&head).is_some());
        let kind = match (bare.first()?.key.as_str(), after_condition(bare, "if")) {
            ("do", _) if second_is_word => return self.do_construct(head),
            ("dowhile", _) if after_condition(bare, "dowhile").is_some() => return self.do_construct(head),
            (_, Some([then])) if then.is("then") => Kind::Branch,
            (_, Some(action @ [_, ..])) => {
                let only = Node::new(Kind::Simple, head.split_off(head.len() - action.len()));
                let parts = vec![Part { head, body: vec![only], foot: Vec::new() }];
                return Some(Node::of_parts(Kind::Branch, parts));
            }
            ("select" | "block", _) if second_is_word => Kind::Other,
            (key @ ("selectcase" | "where" | "forall" | "associate"), _)
                if after_condition(bare, key).is_some_and(<[Token]>::is_empty) =>
            {
                Kind::Other
            }
            _ => return Some(Node::new(Kind::Simple, head)),
        };
        let mut parts = Vec::new();
        loop {
            let (body, next) = (self.list(None)?, self.statements.pop_front()?);
            if ending(&next)? == "end" {
                parts.push(Part { head, body, foot: next });
                return Some(Node::of_parts(kind, parts));
            }
            parts.push(Part { head: std::mem::replace(&mut head, next), body, foot: Vec::new() });
        }
    }

    fn do_construct(&mut self, head: Vec<Token>) -> Option<Node> {
        let label: Option<u32> = do_label(&head).and_then(|at| head[at].text.parse().ok());
        let mut node = Node::new(Kind::Loop, head);
        node.parts[0].body = self.list(label)?;
        let Some(label) = label.filter(|_| self.ended.is_some()) else {
            let foot = self.statements.pop_front().filter(|foot| ending(foot) == Some("end"))?;
            let is_target = foot[0].label().is_some_and(|own| self.targets.contains(&own));
            node.parts[0].foot = foot;
            return (!is_target && self.ended.is_none()).then_some(node);
        };
        (self.ended == Some(label)).then_some(())?;
        self.ends.remove(self.ends.iter().position(|&end| end == label)?);
        let is_shared = self.ends.contains(&label);
        self.ended = self.ended.filter(|_| is_shared);
        let (is_target, part) = (self.targets.contains(&label), &mut node.parts[0]);
        let is_own = |last: &Node| last.label() == Some(label) && !is_target;
        match part.body.pop_if(|last| is_own(last) && last.head().len() == 1 && last.starts_with("continue")) {
            Some(last) => part.foot = last.head().to_vec(),
            None => part.body.iter_mut().filter(|last| is_own(last)).for_each(|last| {
                self.style.set_label(&mut last.head_mut()[0], None);
            }),
        }
        if is_shared || node.parts[0].foot.is_empty() {
            self.style.unlabel(&mut node);
        }
        Some(node)
    }
}
