//! New statements, written and indented as their file would have them.

use std::ops::Range;

use super::labels::do_label;
use super::layout;
use super::print::{FIXED_MARGIN, width};
use super::token::{LineStart, Token, flat, from_latin_1, to_latin_1};
use super::tree::{Kind, Node, Part};
use crate::emit::Syntax;
use crate::source::{Form, SourceFile};

const LINE_LIMIT: usize = 100;
const FREE_FORM_LIMIT: usize = 132;
const FIXED_FORM_LIMIT: usize = 72;
const MAX_INDENTED: usize = 20;
const RELATIONS: [(&str, &str); 6] =
    [("<", ".lt."), ("<=", ".le."), (">", ".gt."), (">=", ".ge."), ("==", ".eq."), ("/=", ".ne.")];

#[derive(Clone, Debug)]
pub struct Style {
    pub syntax: Syntax,
    pub(super) line_limit: usize,
    /// One level of indentation.
    pub(super) unit: String,
    /// Whether comparisons are written like `.le.`.
    has_dotted_relations: bool,
}

impl Style {
    pub fn of(file: &SourceFile, syntax: Syntax) -> Self {
        let lines = || (1..=file.line_count()).map(|line| from_latin_1(file.line(line)));
        let longest = lines().map(|line| width(&line)).max().unwrap_or(0).max(LINE_LIMIT);
        let line_limit = match syntax {
            Syntax::C => longest,
            Syntax::Fortran { form: Form::Free, .. } => longest.min(FREE_FORM_LIMIT),
            Syntax::Fortran { .. } => FIXED_FORM_LIMIT,
        };
        let step_after = |line: u32| {
            let code = file.line(line).trim_ascii_start().to_ascii_lowercase();
            let more = file.indentation(line + 1).strip_prefix(file.indentation(line))?;
            ((code.starts_with(b"for") || code.starts_with(b"do ")) && !more.is_empty()).then(|| from_latin_1(more))
        };
        let is_dotted = |line: String| RELATIONS.iter().any(|entry| line.to_ascii_lowercase().contains(entry.1));
        let has_dotted_relations = match syntax {
            Syntax::Fortran { form: Form::Fixed { .. }, is_upper_case } => is_upper_case || lines().any(is_dotted),
            _ => false,
        };
        Self {
            syntax,
            line_limit,
            has_dotted_relations,
            unit: (1..file.line_count()).find_map(step_after).unwrap_or("    ".into()),
        }
    }

    pub fn is_c(&self) -> bool {
        self.syntax == Syntax::C
    }

    pub fn has_syntax_of(&self, other: &Self) -> bool {
        (self.is_c(), self.is_fixed()) == (other.is_c(), other.is_fixed())
    }

    pub fn is_fixed(&self) -> bool {
        matches!(self.syntax, Syntax::Fortran { form: Form::Fixed { .. }, .. })
    }

    /// Those of some lines of a file.
    pub fn tokens_on(&self, file: &SourceFile, lines: Range<u32>) -> Option<Vec<Token>> {
        let text = file.text(lines.clone());
        if self.is_c() {
            Some(layout::c(&text, lines.start))
        } else {
            Some(self.statements(&text, lines.start)?.concat())
        }
    }

    /// The tokens of some lines of Fortran, each line with those that continue it.
    pub fn statements(&self, text: &[u8], first: u32) -> Option<Vec<Vec<Token>>> {
        let Syntax::Fortran { form, .. } = self.syntax else { return None };
        layout::fortran(text, first, form)
    }

    /// Whichever of two spellings the language has, in the file's letter case.
    pub fn either(&self, c: &str, fortran: &str) -> String {
        self.syntax.keyword(if self.is_c() { c } else { fortran })
    }

    /// A word of the language in the file's letter case.
    pub fn keyword(&self, word: &str) -> String {
        self.syntax.keyword(word)
    }

    /// The condition that all of some hold.
    pub fn all_of(&self, tests: &[String]) -> String {
        tests.join(&self.either(" && ", " .and. "))
    }

    pub fn tokens(&self, text: &str) -> Vec<Token> {
        let text = to_latin_1(text);
        let mut tokens =
            if self.is_c() { layout::c(&text, 0) } else { layout::fortran_line(&text, 0).unwrap_or_default() };
        tokens.iter_mut().for_each(|token| (token.start, token.line) = (None, 0));
        tokens
    }

    fn line(&self, text: &str) -> Vec<Token> {
        let mut tokens = self.tokens(text);
        tokens.first_mut().into_iter().for_each(|first| self.start_line(first, ""));
        tokens
    }

    /// A line's indentation without the margin of fixed form.
    pub fn code_indent<'t>(&self, indent: &'t str) -> &'t str {
        if self.is_fixed() { indent.get(FIXED_MARGIN..).unwrap_or_default() } else { indent }
    }

    fn start_line(&self, token: &mut Token, indent: &str) {
        let margin = if self.is_fixed() { " ".repeat(FIXED_MARGIN) } else { String::new() };
        (token.start, token.blanks) = (Some(LineStart { margin, ..LineStart::default() }.into()), indent.into());
    }

    pub fn statement(&self, text: &str) -> Node {
        Node::new(Kind::Simple, self.line(&(text.to_owned() + &self.either(";", ""))))
    }

    pub fn assignment(&self, target: &str, value: &str) -> Node {
        self.statement(&format!("{target} = {value}"))
    }

    /// An element of an array. The subscripts come slowest first.
    pub fn element(&self, array: &str, subscripts: &[String]) -> String {
        match self.is_c() {
            true => format!("{array}[{}]", subscripts.join("][")),
            false => format!("{array}({})", subscripts.iter().rev().cloned().collect::<Vec<_>>().join(",")),
        }
    }

    /// A loop whose `last` is inclusive.
    pub fn counted(&self, counter: &str, [first, last]: [&str; 2], step: i64, body: Vec<Node>) -> Node {
        let (test, advance) = match step {
            1 => ("<=", "++".into()),
            -1 => (">=", "--".into()),
            _ => (if step > 0 { "<=" } else { ">=" }, format!(" += {step}")),
        };
        let head = match (self.is_c(), step) {
            (true, _) => format!("for ({counter} = {first}; {counter} {test} {last}; {counter}{advance}) {{"),
            (false, 1) => format!("{} {counter} = {first}, {last}", self.keyword("do")),
            (false, _) => format!("{} {counter} = {first}, {last}, {step}", self.keyword("do")),
        };
        self.construct(Kind::Loop, &head, body, "end do")
    }

    /// `if (condition)`, with the file's spelling of comparisons.
    fn test(&self, condition: &str) -> String {
        let mut tokens = self.tokens(condition);
        for token in tokens.iter_mut().filter(|_| self.has_dotted_relations) {
            if let Some((_, dotted)) = RELATIONS.iter().find(|entry| token.is(entry.0)) {
                token.text = self.keyword(dotted);
            }
        }
        format!("{} ({})", self.keyword("if"), flat(&tokens))
    }

    pub fn branch(&self, condition: &str, yes: Vec<Node>, no: Vec<Node>) -> Node {
        let head = format!("{} {}", self.test(condition), self.either("{", "then"));
        let mut node = self.construct(Kind::Branch, &head, yes, "end if");
        if !no.is_empty() {
            let mut other = self.construct(Kind::Branch, &self.either("else {", "else"), no, "end if");
            match self.is_c() {
                true => other.head_mut()[0].lead_like(&Token { blanks: " ".into(), ..Token::default() }),
                false => node.parts[0].foot.clear(),
            }
            node.parts.append(&mut other.parts);
        }
        node
    }

    /// `if (condition) action`, on one line.
    pub fn short_branch(&self, condition: &str, action: &str) -> Node {
        let mut node = Node::new(Kind::Branch, self.line(&self.test(condition)));
        node.body_mut().push(Node::new(Kind::Simple, self.tokens(&format!(" {action}{}", self.either(";", "")))));
        node
    }

    /// Statements with names of their own.
    pub fn scope(&self, declarations: &[String], body: Vec<Node>) -> Node {
        let mut node = self.construct(Kind::Block, &self.either("{", "block"), body, "end block");
        self.declare_in(&mut node, declarations);
        node
    }

    pub fn declare_in(&self, scope: &mut Node, declarations: &[String]) {
        let indent = scope.body().first().and_then(Node::indent).unwrap_or_default().to_owned();
        let nodes = declarations.iter().map(|text| self.statement(text)).collect();
        scope.body_mut().splice(..0, self.placed(nodes, &indent));
    }

    fn construct(&self, kind: Kind, head: &str, body: Vec<Node>, end: &str) -> Node {
        // Fixed form has no columns to spare for a wrapper, and a diff should not show a long nest for its indentation.
        let lines = body.iter().flat_map(Node::tokens).filter(|token| token.start.is_some()).count();
        let indent = if kind == Kind::Block && (self.is_fixed() || lines > MAX_INDENTED) { "" } else { &self.unit };
        let part =
            Part { head: self.line(head), body: self.placed(body, indent), foot: self.line(&self.either("}", end)) };
        Node::of_parts(kind, vec![part])
    }

    /// A loop's head and foot around other statements.
    pub fn refilled(&self, node: &Node, body: Vec<Node>) -> Node {
        let mut copy = node.clone();
        self.fill(&mut copy, 0, body);
        copy
    }

    /// Replaces a part's statements, and adds the braces or the END IF that they need.
    pub fn fill(&self, node: &mut Node, part: usize, body: Vec<Node>) {
        let own = node.indent().unwrap_or_default().to_owned();
        let (is_short_if, part) = (node.parts.len() == 1 && node.kind == Kind::Branch, &mut node.parts[part]);
        let inner = part.body.first().and_then(Node::indent).map_or(own.clone() + &self.unit, String::from);
        let is_lone_loop = matches!(&body[..], [only] if only.kind == Kind::Loop);
        let needs_foot = if self.is_c() { !is_lone_loop } else { is_short_if };
        if part.foot.is_empty() && needs_foot {
            part.head.extend(self.tokens(&self.either(" {", " then")));
            part.foot = self.line(&self.either("}", "end if"));
            part.foot[0].blanks.clone_from(&own);
        }
        if let Some(first) = part.foot.first_mut().filter(|first| first.start.is_none()) {
            self.start_line(first, &own);
        }
        part.body = self.placed(body, &inner);
    }

    /// Statements moved sideways, so that each starts a line at `indent`.
    pub fn placed(&self, mut nodes: Vec<Node>, indent: &str) -> Vec<Node> {
        for node in &mut nodes {
            let Some(old) = node.indent().map(String::from) else {
                node.head_mut().first_mut().into_iter().for_each(|first| self.start_line(first, indent));
                continue;
            };
            let shift = |text: &mut String| {
                let can_shift = !self.is_fixed() || !text.starts_with(|c: char| c != ' ');
                if can_shift && text.starts_with(&old) {
                    text.replace_range(..old.len(), indent);
                }
            };
            node.lists_mut(&mut |list| {
                for token in list {
                    let Some(start) = &mut token.start else { continue };
                    start.above.iter_mut().filter(|line| !line.trim().is_empty() && !self.is_fixed()).for_each(shift);
                    shift(&mut token.blanks);
                }
            });
        }
        nodes
    }

    /// Lines of a comment, at some indentation.
    pub fn comment(&self, text: &str, indent: &str) -> Vec<String> {
        let (first, next) = match () {
            _ if self.is_c() => (format!("{indent}/* "), format!("{indent}   ")),
            _ if self.is_fixed() => ("!     ".into(), "!     ".into()),
            _ => (format!("{indent}! "), format!("{indent}! ")),
        };
        let options =
            textwrap::Options::new(self.line_limit.min(LINE_LIMIT)).initial_indent(&first).subsequent_indent(&next);
        let text = text.replace("*/", "* /").replace("/*", "/ *") + &self.either(" */", "");
        textwrap::wrap(&text, options.break_words(false)).into_iter().map(String::from).collect()
    }

    /// Gives the statement that a token starts a label, or none.
    pub fn set_label(&self, token: &mut Token, label: Option<u32>) {
        let Some(start) = &mut token.start else { return };
        let text = label.map(|label| label.to_string()).unwrap_or_default();
        if self.is_fixed() {
            start.margin = format!("{text:<FIXED_MARGIN$}");
        } else {
            let column = width(&format!("{}{}", start.margin, token.blanks));
            token.blanks = " ".repeat(column.saturating_sub(text.len()).max(usize::from(label.is_some())));
            start.margin = text;
        }
    }

    /// Lets a DO end in a plain END DO.
    pub fn unlabel(&self, node: &mut Node) {
        let Some(at) = do_label(node.head()).filter(|_| !self.is_c()) else { return };
        let (indent, part) = (node.indent().unwrap_or_default().to_owned(), &mut node.parts[0]);
        let end = at + 1 + usize::from(part.head.get(at + 1).is_some_and(|next| next.is(",")));
        part.head.drain(at..end);
        part.head.get_mut(at).into_iter().for_each(|next| next.blanks = " ".into());
        let name = if at > 1 { format!(" {}", part.head[0].text) } else { String::new() };
        let mut foot = self.line(&(self.keyword("end do") + &name));
        foot[0].blanks = indent;
        if let Some((start, old)) = foot[0].start.as_mut().zip(part.foot.first().and_then(|old| old.start.as_ref())) {
            (start.above, start.sequence) = (old.above.clone(), old.sequence.clone());
        }
        if let Some((last, old)) = foot.last_mut().zip(part.foot.last()) {
            (last.tail, last.line) = (old.tail.clone(), old.line);
        }
        part.foot = foot;
    }

    /// A second copy of a loop's head and foot, which leaves the label, the name and their comments to the first.
    pub fn anonymous(&self, mut node: Node) -> Node {
        let body = std::mem::take(node.body_mut());
        let mut copy = node.bare_copy();
        self.unlabel(&mut copy);
        let part = &mut copy.parts[0];
        if !self.is_c() && part.head[1].is(":") {
            let name: Vec<Token> = part.head.drain(..2).collect();
            part.head[0].lead_like(&name[0]);
            part.foot.pop();
        }
        part.foot.iter_mut().filter(|first| first.label().is_some()).for_each(|first| self.set_label(first, None));
        part.body = body;
        copy
    }

    /// Puts text in the place of some tokens, and keeps their comments.
    pub fn replace(&self, tokens: &mut Vec<Token>, range: Range<usize>, text: &str) {
        let mut new = self.tokens(text);
        let tail: String = tokens[range.clone()].iter().map(|token| token.tail.as_str()).collect();
        new.first_mut().into_iter().for_each(|first| first.lead_like(&tokens[range.start]));
        new.last_mut().into_iter().for_each(|last| last.tail.clone_from(&tail));
        tokens.splice(range, new);
    }
}
