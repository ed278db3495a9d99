//! The map from the preprocessor's tokens back to the bytes of the compiled file.
//!
//! The preprocessor tells each token's line, but not where it expanded a macro. So each line that the user wrote is cut at
//! every use of one, with its arguments. The pieces between the uses are looked for among the line's expanded tokens, once
//! from the left and once from the right. A piece that both searches put in the same place can be nowhere else, and what
//! lies between two such pieces is the expansion of the use between them.
//!
//! A run of tokens has bytes if it starts and ends in pieces or at the edges of expansions, unless one macro wrote all of
//! it. So `a[N]` and `i + N` have bytes, and the value of `N` has none. Neither have the tokens of an included file, nor
//! those on a line that cannot be matched. The lines of one macro's arguments count as one.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::lexer::{Lexeme, lex};
use super::tokens::Tokens;
use crate::source::SourceFile;

/// What is known of one token.
#[derive(Clone, Copy, Debug, Default)]
struct Edges {
    /// The first byte of a run that starts with it, and the end of one that ends with it.
    start: Option<u32>,
    end: Option<u32>,
    /// The first token of the expansion that it is in.
    expansion: Option<u32>,
}

/// By the tokens' origins.
#[derive(Debug, Default)]
pub struct SourceMap(Vec<Edges>);

/// A token of the user's text.
struct Written<'a> {
    text: &'a [u8],
    bytes: Range<u32>,
}

impl SourceMap {
    /// `tokens` are all that the preprocessor made of `file`, and `macros` has every name that it defined.
    pub fn new(tokens: &Tokens, file: &SourceFile, macros: &FxHashSet<Vec<u8>>) -> Self {
        let mut map = Self(vec![Edges::default(); tokens.count() as usize]);
        let written = written_tokens(file);
        let joined = joined_lines(&written, file, macros);
        let lines_of = |line: u32| {
            let around = joined.get(joined.partition_point(|lines| lines.end <= line));
            around.filter(|lines| lines.contains(&line)).cloned().unwrap_or(line..line.saturating_add(1))
        };
        let index = |line: u32| written.partition_point(|token| (token.bytes.start as usize) < file.start_of(line));
        let own: Vec<u32> = (0..tokens.count()).filter(|&at| tokens[at].file == 0).collect();
        for line in own.chunk_by(|&a, &b| a + 1 == b && lines_of(tokens[a].line).contains(&tokens[b].line)) {
            let (expanded, lines) =
                (Vec::from_iter(line.iter().map(|&at| tokens.text(at))), lines_of(tokens[line[0]].line));
            let on_lines = written.get(index(lines.start)..index(lines.end)).unwrap_or_default();
            map.add_line(line[0] as usize, &expanded, on_lines, macros);
        }
        map
    }

    /// The bytes of the tokens from the origin `first` to the origin `last`.
    pub fn bytes(&self, first: u32, last: u32) -> Option<Range<u32>> {
        let (first, last) = (self.0.get(first as usize)?, self.0.get(last as usize)?);
        if first.expansion.is_some() && first.expansion == last.expansion {
            return None;
        }
        Some(first.start?..last.end?)
    }

    /// Where a run ends that ends with the token of some origin.
    pub fn end(&self, last: u32) -> Option<u32> {
        self.0.get(last as usize)?.end
    }

    /// Maps the tokens of one line, which start at the origin `first`.
    fn add_line(&mut self, first: usize, expanded: &[&[u8]], written: &[Written], macros: &FxHashSet<Vec<u8>>) {
        let texts: Vec<&[u8]> = written.iter().map(|token| token.text).collect();
        let pieces =
            if texts == expanded { Vec::from_iter(Some(0..texts.len())) } else { between_uses(&texts, macros) };
        let piece_texts: Vec<&[&[u8]]> = pieces.iter().map(|piece| &texts[piece.clone()]).collect();
        let Some(places) = places_of(&piece_texts, expanded) else { return };
        let edges = &mut self.0[first..first + expanded.len()];
        // Where the piece before ended, among the expanded tokens and among the written ones.
        let mut previous: Option<(usize, usize)> = None;
        for (piece, place) in pieces.into_iter().zip(places) {
            let Some(place) = place else {
                previous = None;
                continue;
            };
            if let Some((from, name)) = previous
                && from < place
            {
                edges[from..place].fill(Edges { expansion: Some((first + from) as u32), ..Edges::default() });
                edges[from].start = Some(written[name].bytes.start);
                // Arguments that go on in the next line end there.
                let depth: i32 = texts[name..piece.start].iter().map(|text| parenthesis(text)).sum();
                edges[place - 1].end = (depth == 0).then_some(written[piece.start - 1].bytes.end);
            }
            for (edge, token) in edges[place..].iter_mut().zip(&written[piece.clone()]) {
                *edge = Edges { start: Some(token.bytes.start), end: Some(token.bytes.end), expansion: None };
            }
            previous = Some((place + piece.len(), piece.end));
        }
    }
}

fn written_tokens(file: &SourceFile) -> Vec<Written<'_>> {
    let (start, mut written) = (file.preamble().len(), Vec::new());
    for (lexeme, range) in lex(&file.bytes[start..]) {
        let range = start + range.start..start + range.end;
        if lexeme != Lexeme::Comment && !file.is_inserted(range.start) {
            written.push(Written { bytes: range.start as u32..range.end as u32, text: &file.bytes[range] });
        }
    }
    written
}

/// The runs of lines that the arguments of macros tie together, in order.
fn joined_lines(written: &[Written], file: &SourceFile, macros: &FxHashSet<Vec<u8>>) -> Vec<Range<u32>> {
    let (mut all, mut line, mut open) = (Vec::<Range<u32>>::new(), 1, None::<(u32, i32)>);
    for (at, token) in written.iter().enumerate() {
        while line < file.line_count() && file.start_of(line + 1) <= token.bytes.start as usize {
            line += 1;
        }
        let starts_arguments = token.text == b"(" && at > 0 && macros.contains(written[at - 1].text);
        open = match open {
            // A directive's own parentheses need not match.
            _ if token.text == b"#" => None,
            Some((first, depth)) => Some((first, depth + parenthesis(token.text))),
            None => starts_arguments.then_some((line, 1)),
        };
        if let Some((first, _)) = open.take_if(|open| open.1 == 0).filter(|open| open.0 < line) {
            let first = all.pop_if(|last| last.contains(&first)).map_or(first, |last| last.start);
            all.push(first..line + 1);
        }
    }
    all
}

fn parenthesis(text: &[u8]) -> i32 {
    i32::from(text == b"(") - i32::from(text == b")")
}

/// The runs of tokens before, between and after the uses of macros. Any may be empty.
fn between_uses(texts: &[&[u8]], macros: &FxHashSet<Vec<u8>>) -> Vec<Range<usize>> {
    let (mut pieces, mut start, mut at) = (Vec::new(), 0, 0);
    while at < texts.len() {
        // The preprocessor has no definition of `__LINE__` and its kin.
        if !macros.contains(texts[at]) && !texts[at].starts_with(b"__") && texts[at] != b"_Pragma" {
            at += 1;
            continue;
        }
        pieces.push(start..at);
        at += 1;
        // Even a macro without arguments may expand to the name of one that takes what follows.
        let mut depth = 0;
        while at < texts.len() && (depth > 0 || texts[at] == b"(") {
            depth += parenthesis(texts[at]);
            at += 1;
        }
        start = at;
    }
    pieces.push(start..texts.len());
    pieces
}

/// Where each piece lies, if it can lie in only one place. The first starts the line, and the last ends it.
fn places_of(pieces: &[&[&[u8]]], line: &[&[u8]]) -> Option<Vec<Option<usize>>> {
    let [first, inner @ .., last] = pieces else {
        return if pieces == [line] { Some(vec![Some(0)]) } else { None };
    };
    let middle = line.strip_prefix(*first)?.strip_suffix(*last)?;
    let (mut leftmost, mut from) = (Vec::new(), 0);
    for piece in inner {
        let place = (from..=middle.len()).find(|&at| middle[at..].starts_with(piece))?;
        leftmost.push(place);
        from = place + piece.len();
    }
    let (mut places, mut end) = (vec![Some(first.len() + middle.len())], middle.len());
    for (piece, leftmost) in inner.iter().zip(leftmost).rev() {
        end = (0..=end).rfind(|&at| middle[..at].ends_with(piece))? - piece.len();
        places.push((end == leftmost).then_some(first.len() + end));
    }
    places.push(Some(0));
    places.reverse();
    Some(places)
}
