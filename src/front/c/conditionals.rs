//! One file's `#if` branches and macro definitions, each with the conditions under which another build differs there.

use std::ops::Range;

use bstr::ByteSlice;
use rustc_hash::FxHashSet;

use super::layout::{LogicalLine, logical_lines};
use super::lexer::words;
use super::tokens::nesting;
use crate::source::SourceFile;

/// No build that follows genacc's directives changes these.
const FIXED: [&[u8]; 4] = [b"defined", b"_OPENACC", b"_OPENMP", b"__cplusplus"];

pub type Code<'a> = Vec<&'a [u8]>;

/// A branch in code that this build compiles. Those inside an inactive one are a part of that.
#[derive(Debug)]
pub struct Branch<'a> {
    /// From the line after the opening directive up to the closing one.
    pub lines: Range<u32>,
    pub is_active: bool,
    /// One of these holds in each build where that is the other way.
    pub switch: Vec<String>,
    pub code: Code<'a>,
    /// The branch of its `#if` that this build takes, or else one that has code.
    pub rival: Option<usize>,
    /// Whether it starts between two top-level items.
    pub is_between_items: bool,
    pub is_between_members: bool,
    pub includes_users_header: bool,
}

#[derive(Debug)]
pub struct Definition<'a> {
    pub name: &'a [u8],
    pub parameters: Code<'a>,
    pub body: Code<'a>,
    pub is_active: bool,
    /// The innermost branch around it.
    pub branch: Option<usize>,
}

#[derive(Default)]
pub struct Conditionals<'a> {
    pub branches: Vec<Branch<'a>>,
    pub definitions: Vec<Definition<'a>>,
    pub undefined: Code<'a>,
    /// The lines of code that this build compiles.
    pub active: Vec<LogicalLine<'a>>,
}

impl<'a> Conditionals<'a> {
    pub fn new(file: &'a SourceFile, active_lines: &FxHashSet<u32>) -> Self {
        let mut lines = logical_lines(file);
        lines.iter_mut().for_each(|line| line.tokens.retain(|&token| token != b"\\"));
        let is_active = |line: &LogicalLine| line.lines.clone().any(|number| active_lines.contains(&number));
        let (mut found, mut groups) = (Self::default(), groups_of(&lines).into_iter().peekable());
        let mut innermost: Vec<Option<usize>> = vec![None; lines.len()];
        let (mut depth, mut last) = (0, &b";"[..]);
        for (at, line) in lines.iter().enumerate() {
            let is_read = innermost[at].is_none_or(|branch| found.branches[branch].is_active);
            if let Some(group) = groups.next_if(|group| group[0] == at).filter(|_| is_read && !is_guard(&lines[at..])) {
                let first = found.branches.len();
                found.add_group(&lines, &group, &is_active, depth, last);
                for (number, ends) in group.windows(2).enumerate() {
                    innermost[ends[0] + 1..ends[1]].fill(Some(first + number));
                }
            }
            match (line.directive(), line.tokens.get(2)) {
                (Some(b"define"), Some(_)) => {
                    found.definitions.push(definition(file, line, is_active(line), innermost[at]))
                }
                (Some(b"undef"), Some(&name)) => found.undefined.push(name),
                (None, _) if is_active(line) => {
                    depth += line.tokens.iter().map(|token| nesting(token)).sum::<i32>();
                    last = line.tokens.last().copied().unwrap_or(last);
                }
                _ => {}
            }
        }
        lines.retain(|line| line.directive().is_none() && is_active(line));
        Self { active: lines, ..found }
    }

    fn add_group(
        &mut self,
        lines: &[LogicalLine<'a>],
        group: &[usize],
        is_active: &dyn Fn(&LogicalLine) -> bool,
        depth: i32,
        last: &[u8],
    ) {
        let bodies: Vec<&[LogicalLine]> = group.windows(2).map(|ends| &lines[ends[0] + 1..ends[1]]).collect();
        let conditions: Vec<Option<String>> = group.iter().map(|&at| condition_of(&lines[at])).collect();
        let taken = bodies.iter().position(|body| body.iter().any(is_active));
        let has_code =
            |body: &&[LogicalLine]| body.iter().any(|line| line.directive().is_none() && !line.tokens.is_empty());
        let first = self.branches.len();
        for (number, body) in bodies.iter().enumerate() {
            let earlier = || conditions[..number].iter().flatten();
            let mut switch: Vec<String> = match (taken, &conditions[number]) {
                (Some(taken), own) if taken == number => {
                    earlier().cloned().chain(own.as_deref().map(negated)).collect()
                }
                (Some(taken), _) if taken < number => conditions[taken].as_deref().map(negated).into_iter().collect(),
                (_, Some(own)) => vec![own.clone()],
                (_, None) => vec![earlier().map(|condition| negated(condition)).collect::<Vec<_>>().join(" && ")],
            };
            switch.retain(|condition| words(condition.as_bytes()).any(|word| !FIXED.contains(&word)));
            let others = || (0..bodies.len()).filter(|&other| other != number);
            let rival =
                taken.filter(|&taken| taken != number).or_else(|| others().find(|&other| has_code(&bodies[other])));
            self.branches.push(Branch {
                lines: lines[group[number]].lines.end..lines[group[number + 1]].lines.start,
                is_active: taken == Some(number),
                switch,
                code: body
                    .iter()
                    .filter(|line| line.directive().is_none())
                    .flat_map(|line| line.tokens.clone())
                    .collect(),
                rival: rival.map(|rival| first + rival),
                is_between_items: depth == 0 && matches!(last, b";" | b"}"),
                is_between_members: depth > 0 && matches!(last, b";" | b"{"),
                includes_users_header: body
                    .iter()
                    .any(|line| line.directive() == Some(b"include") && line.tokens.get(2) != Some(&&b"<"[..])),
            });
        }
    }
}

/// For each `#if` in order, its line and those of its `#elif`s, its `#else` and its `#endif`.
fn groups_of(lines: &[LogicalLine]) -> Vec<Vec<usize>> {
    let (mut groups, mut open) = (Vec::<Vec<usize>>::new(), Vec::new());
    for (at, line) in lines.iter().enumerate() {
        let directive = line.directive().unwrap_or_default();
        if directive.starts_with(b"if") {
            open.push(groups.len());
            groups.push(vec![at]);
        } else if let Some(&group) = open.last().filter(|_| directive.starts_with(b"el") || directive == b"endif") {
            groups[group].push(at);
            open.pop_if(|_| directive == b"endif");
        }
    }
    groups
}

/// Whether some lines start with an include guard, and not with a macro's default.
fn is_guard(lines: &[LogicalLine]) -> bool {
    let mut lines = lines.iter().filter(|line| !line.tokens.is_empty());
    let (Some(test), Some(next), Some(third)) = (lines.next(), lines.next(), lines.next()) else { return false };
    let (Some(condition), [_, b"define", name, body @ ..]) = (condition_of(test), &next.tokens[..]) else {
        return false;
    };
    condition == format!("!defined({})", name.as_bstr())
        && matches!(body, [] | [b"1"])
        && third.directive() != Some(b"endif")
}

fn condition_of(line: &LogicalLine) -> Option<String> {
    let mut text = String::new();
    for token in line.tokens.iter().skip(2).map(|token| token.to_str_lossy()) {
        let is_operator = ["&&", "||", "==", "!=", "<=", ">="].contains(&&*token);
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        if is_operator || text.ends_with(['&', '|', '=']) || text.ends_with(is_word) && token.starts_with(is_word) {
            text.push(' ');
        }
        text += &token;
    }
    match line.directive()? {
        b"if" | b"elif" => Some(text),
        b"ifdef" | b"elifdef" => Some(format!("defined({text})")),
        b"ifndef" | b"elifndef" => Some(format!("!defined({text})")),
        _ => None,
    }
}

fn negated(condition: &str) -> String {
    match condition.strip_prefix('!') {
        _ if condition.contains([' ', '<', '>', '&', '|', '+', '-', '?']) => format!("!({condition})"),
        Some(inner) => inner.into(),
        None => format!("!{condition}"),
    }
}

fn definition<'a>(file: &SourceFile, line: &LogicalLine<'a>, is_active: bool, branch: Option<usize>) -> Definition<'a> {
    let (name, rest) = (line.tokens[2], &line.tokens[3..]);
    let has_parameters =
        rest.first() == Some(&&b"("[..]) && file.line(line.lines.start).contains_str([name, b"("].concat());
    let length = rest.iter().position(|&token| token == b")").filter(|_| has_parameters).map_or(0, |end| end + 1);
    Definition { name, parameters: rest[..length].to_vec(), body: rest[length..].to_vec(), is_active, branch }
}
