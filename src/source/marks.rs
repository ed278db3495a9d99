//! Which text is genacc's, in a file that an editor or a formatter may have changed since.
//!
//! genacc inserts whole lines that end in a mark. A formatter then wraps them, wraps the mark itself, and joins a brace to
//! the user's line. So C is read as tokens, and a mark claims what stands before it only if that has a known shape:
//!
//! - a pragma of one of the dialects;
//! - a `_Static_assert`, or the definition of a guard;
//! - any statement or preprocessor line between a marked `#if` and its marked `#endif`, and those two;
//! - a pair of braces.
//!
//! In Fortran it claims a directive, a preprocessor line, a SAVE statement, or one that names genacc or its stand-in for a NaN.
//! All other text is the user's, whatever comment it carries. So are braces and conditionals into which the user has put
//! code, as that code would change its meaning without them.

use std::ops::Range;

use bstr::ByteSlice;

use super::lexer::{Lexeme, lex};

/// The comments that end every inserted logical line.
pub const C_MARK: &str = "/* genacc */";
pub const FORTRAN_MARK: &str = "! genacc";

/// The lines around inserted C code.
pub const C_OPENINGS: [&str; 2] = ["#ifdef _OPENACC", "#ifdef _OPENMP"];
pub const C_CLOSING: &str = "#endif";

/// Stands in the lines that stop a build with both OpenACC and the user's OpenMP.
pub const WITHOUT_OPENMP: &str = "genacc: build without OpenMP";

/// Stands in the line that stops a build whose own preprocessor step lacks the directives' macro.
pub const WITH_MACRO: &str = "genacc: run cpp with -D";

/// Starts the names of the macros for guards.
pub const GUARD_MACRO: &str = "GENACC_GUARD";

/// Starts the comment above restructured code.
pub const RESTRUCTURED: &str = "Restructured by genacc";

/// The number that stands for a NaN during a reduction. Every floating type holds it exactly as the same literal.
pub const NAN_STAND_IN: &str = "3.1415e38";

/// The statements of a C block that ends the program. The file may include no header, and its own names may clash with one's.
pub fn c_stop(message: &str) -> [String; 2] {
    ["extern void exit(int)".into(), format!("__builtin_printf(\"{message}\\n\"), exit(1)")]
}

/// How the directives of all dialects start.
const C_FAMILIES: [&[u8]; 5] = [b"acc", b"omp", b"offload", b"offload_transfer", b"accomn"];
const FORTRAN_SENTINELS: [&str; 4] = ["!$acc", "!$omp", "!dir$", "!accomn"];

/// Whether a comment is the mark of either language, however it is wrapped or spaced.
pub fn is_mark(comment: &[u8]) -> bool {
    let kept = comment.iter().filter(|byte| !byte.is_ascii_whitespace() && !matches!(byte, b'\\' | b'*'));
    let text: Vec<u8> = kept.take(9).map(u8::to_ascii_lowercase).collect();
    text == b"/genacc/" || text == b"!genacc"
}

/// A preprocessor line, or code up to a mark, a preprocessor line or the end of a statement.
#[derive(Default)]
struct Phrase<'a> {
    tokens: Vec<&'a [u8]>,
    /// Where the tokens are, and the backslashes between them.
    places: Vec<Range<usize>>,
    mark: Option<Range<usize>>,
    is_inserted: bool,
}

impl<'a> Phrase<'a> {
    fn directive(&self) -> Option<&'a [u8]> {
        (self.tokens.first() == Some(&&b"#"[..])).then(|| self.tokens.get(1).copied().unwrap_or_default())
    }

    /// Whether its mark claims it wherever it stands.
    fn has_own_shape(&self) -> bool {
        match self.tokens[..] {
            [b"#", b"pragma", family, ..] => C_FAMILIES.contains(&family),
            [b"#", b"define", name, ..] => name.starts_with(GUARD_MACRO.as_bytes()),
            [b"_Static_assert" | b"static_assert", .., b";"] => true,
            _ => false,
        }
    }
}

fn phrases(text: &[u8]) -> Vec<Phrase<'_>> {
    let mut all = vec![Phrase::default()];
    let (mut end, mut depth, mut is_over) = (0, 0, false);
    let mut starts_line = true;
    for (lexeme, place) in lex(text) {
        let (token, gap) = (&text[place.clone()], &text[end..place.start]);
        let line_ends = gap.find_iter("\n").count().max(gap.find_iter("\r").count());
        let is_spliced = text[..end].ends_with(b"\\") && line_ends == 1;
        let breaks_line = line_ends > 0 && !is_spliced;
        (end, starts_line) = (place.end, starts_line || breaks_line);
        let Some(last) = all.last_mut() else { break };
        let is_directive = last.directive().is_some();
        is_over |= is_directive && breaks_line;
        if lexeme == Lexeme::Comment {
            if is_directive && !is_over {
                last.mark = is_mark(token).then_some(place);
            } else if !is_directive && last.mark.is_none() && is_mark(token) {
                (last.mark, is_over) = (Some(place), true);
            }
            continue;
        }
        let opens_directive = token == b"#" && starts_line;
        // What follows a label or a macro without a semicolon is a statement of its own.
        let opens_assertion = !is_directive && matches!(token, b"_Static_assert" | b"static_assert");
        if is_over || opens_directive || opens_assertion {
            all.push(Phrase::default());
        }
        let Some(last) = all.last_mut() else { break };
        starts_line = false;
        last.places.push(place);
        if token != b"\\" {
            last.tokens.push(token);
            last.mark = None;
        }
        is_over = false;
        if last.directive().is_none() {
            depth = (depth + i32::from(token == b"(") - i32::from(token == b")")).max(0);
            is_over = depth == 0 && matches!(token, b";" | b"{" | b"}");
        } else if matches!(last.tokens[..], [_, b"else" | b"elif"]) {
            // Both branches may open the same parenthesis.
            depth = 0;
        }
    }
    all
}

/// The places of genacc's tokens and marks in C text, in order.
pub fn inserted_in_c(text: &[u8]) -> Vec<Range<usize>> {
    if !text.contains_str("genacc") {
        return Vec::new();
    }
    let mut all = phrases(text);
    all.iter_mut().for_each(|phrase| phrase.is_inserted = phrase.mark.is_some() && phrase.has_own_shape());
    let mut places = Vec::new();
    claim_conditionals(&mut all);
    claim_braces(&mut all, &mut places);
    for phrase in all.into_iter().filter(|phrase| phrase.is_inserted) {
        places.extend(phrase.places.into_iter().chain(phrase.mark));
    }
    places.sort_by_key(|place| place.start);
    places
}

fn claim_conditionals(all: &mut [Phrase]) {
    let mut open = Vec::new();
    for last in 0..all.len() {
        let directive = all[last].directive().unwrap_or_default();
        if directive.starts_with(b"if") {
            open.push(last);
        }
        let Some(first) = open.pop_if(|_| directive == b"endif") else { continue };
        if all[first].mark.is_none() || all[last].mark.is_none() {
            continue;
        }
        let block = &mut all[first..=last];
        let is_whole = block.iter().all(|phrase| phrase.mark.is_some());
        for phrase in block {
            let is_frame = phrase.directive().is_some_and(|word| word.starts_with(b"if") || word.starts_with(b"e"));
            let is_frame = is_frame && phrase.directive() != Some(b"error");
            phrase.is_inserted |= phrase.mark.is_some() && (is_whole || !is_frame);
        }
    }
}

/// Takes each pair of marked braces out of its phrases. Of a pair that must stay, it takes only the marks.
fn claim_braces(all: &mut [Phrase], places: &mut Vec<Range<usize>>) {
    let mut open = Vec::new();
    for last in 0..all.len() {
        let phrase = &all[last];
        if phrase.mark.is_none() || phrase.is_inserted || phrase.directive().is_some() {
            continue;
        }
        let brace = phrase.tokens.last().copied().unwrap_or_default();
        if brace == b"{" {
            open.push(last);
        }
        let Some(first) = open.pop_if(|_| brace == b"}") else { continue };
        let is_users = |phrase: &&Phrase| !phrase.is_inserted && phrase.directive().is_none();
        let inside = &all[first + 1..=last];
        let code: Vec<&[u8]> = inside.iter().filter(is_users).flat_map(|phrase| phrase.tokens.clone()).collect();
        let next = all[last + 1..].iter().filter(is_users).find_map(|phrase| phrase.tokens.first().copied());
        // The branches of an `#if` need not add up to one statement.
        let has_branches = inside.iter().any(|phrase| matches!(phrase.directive(), Some(b"else" | b"elif")));
        let is_needless = match shape_of(&code[..code.len() - 1]) {
            Shape::Statement { takes_else } => !takes_else || next != Some(b"else"),
            Shape::Unbalanced => has_branches,
            Shape::Other => false,
        };
        for end in [first, last] {
            places.extend(all[end].mark.take());
            if is_needless {
                all[end].tokens.pop();
                places.extend(all[end].places.pop());
            }
        }
    }
}

enum Shape {
    Statement {
        takes_else: bool,
    },
    Unbalanced,
    /// No statement, or several.
    Other,
}

fn shape_of(code: &[&[u8]]) -> Shape {
    let (mut depth, mut open_ifs, mut open_dos) = (0, 0, 0);
    for (at, &token) in code.iter().enumerate() {
        depth += i32::from(matches!(token, b"(" | b"{")) - i32::from(matches!(token, b")" | b"}"));
        if depth != 0 {
            continue;
        }
        open_ifs += i32::from(token == b"if") - i32::from(token == b"else");
        open_dos += i32::from(token == b"do");
        match (token, code.get(at + 1).copied()) {
            (_, None | Some(b"else" | b";")) => {}
            (b";" | b"}", Some(b"while")) if open_dos > 0 => open_dos -= 1,
            // These go on after a compound literal, and start no statement.
            (b"}", Some(b"." | b"[" | b",")) => {}
            (b";" | b"}", _) => return Shape::Other,
            _ => {}
        }
    }
    match code {
        [] => Shape::Other,
        _ if depth != 0 => Shape::Unbalanced,
        _ => Shape::Statement { takes_else: open_ifs > 0 },
    }
}

/// For each line of a Fortran file, whether genacc inserted it.
pub fn inserted_in_fortran(lines: &[&[u8]]) -> Vec<bool> {
    let mut marked = vec![false; lines.len()];
    for (last, line) in lines.iter().enumerate() {
        if line.trim_ascii_end().ends_with(C_MARK.as_bytes()) {
            let first = (1..=last).rev().find(|&at| !lines[at - 1].trim_ascii_end().ends_with(b"\\")).unwrap_or(0);
            marked[first..=last].fill(lines[first].starts_with(b"#"));
            continue;
        }
        if !line.rfind_byte(b'!').is_some_and(|at| is_mark(&line[at..])) {
            continue;
        }
        if line.trim_ascii_start().starts_with(b"!$") && line.contains_str(WITHOUT_OPENMP) {
            marked[last] = true;
            continue;
        }
        if after_sentinel(line).is_some() {
            let continues = |at: usize| {
                after_sentinel(lines[at]).is_some_and(|text| text.starts_with(b"&"))
                    && after_sentinel(lines[at - 1]).is_some()
            };
            let first = (1..=last).rev().find(|&at| !continues(at)).unwrap_or(0);
            marked[first..=last].fill(true);
            continue;
        }
        let continues = |at: usize| {
            let is_fixed =
                matches!(lines[at], [b' ', b' ', b' ', b' ', b' ', sign, ..] if b"&$+*123456789".contains(sign));
            is_fixed || fortran_code(lines[at - 1]).ends_with(b"&")
        };
        let first = (1..=last).rev().find(|&at| !continues(at)).unwrap_or(0);
        let names_genacc = |line: &&[u8]| {
            ["genacc", NAN_STAND_IN].iter().any(|word| fortran_code(line).to_ascii_lowercase().contains_str(word))
        };
        let opening = fortran_code(lines[first]).trim_ascii_start().to_ascii_lowercase();
        let is_save = opening.starts_with(b"save ") && !opening.contains(&b'=') && !opening.contains(&b';');
        if !fortran_code(line).is_empty() && (is_save || lines[first..=last].iter().any(names_genacc)) {
            marked[first..=last].fill(true);
        }
    }
    marked
}

/// A directive's line after its sentinel, without blanks.
fn after_sentinel(line: &[u8]) -> Option<Vec<u8>> {
    let text: Vec<u8> = line.iter().filter(|byte| !byte.is_ascii_whitespace()).map(u8::to_ascii_lowercase).collect();
    FORTRAN_SENTINELS.iter().find_map(|sentinel| Some(text.strip_prefix(sentinel.as_bytes())?.to_vec()))
}

/// A Fortran line without its comment.
pub fn fortran_code(line: &[u8]) -> &[u8] {
    if matches!(line, [b'c' | b'C', b' ' | b'\t', ..] | [b'*', ..]) {
        return &[];
    }
    let mut quote = None;
    for (at, &byte) in line.iter().enumerate() {
        match quote {
            None if byte == b'!' => return line[..at].trim_ascii(),
            None if matches!(byte, b'\'' | b'"') => quote = Some(byte),
            Some(opening) if byte == opening => quote = None,
            _ => {}
        }
    }
    line.trim_ascii()
}

/// C text as it compiles, so that two layouts of it are equal.
pub fn c_without_layout(text: &[u8]) -> Vec<u8> {
    let mut plain = Vec::new();
    for phrase in phrases(text) {
        for token in phrase.tokens {
            // A formatter splits a long string in two.
            match token.strip_prefix(b"\"").filter(|_| plain.ends_with(b"\" ")) {
                Some(rest) => _ = plain.splice(plain.len() - 2.., rest.iter().copied()),
                None => plain.extend(token),
            }
            plain.push(b' ');
        }
        plain.extend(if phrase.mark.is_some() { C_MARK } else { "" }.bytes().chain([b'\n']));
    }
    plain
}

#[cfg(test)]
mod tests {
    use crate::source::SourceFile;

    /// `@` stands for the mark.
    #[track_caller]
    fn check(name: &str, text: &str, users: &str) {
        let mark = if name.ends_with(".c") { super::C_MARK } else { super::FORTRAN_MARK };
        let file = SourceFile::new(name.into(), text.replace('@', mark).into(), true);
        let lines = (1..=file.line_count()).filter(|&line| !file.is_marked(line));
        let kept = bstr::concat(lines.map(|line| file.raw_line(line)));
        assert_eq!(String::from_utf8_lossy(&kept).replace(mark, "@"), users);
    }

    #[test]
    fn a_mark_covers_its_whole_logical_line() {
        check("a.c", "x;\r\n#pragma acc data \\\r\n copy(a) @\r\ny;\r\n", "x;\r\ny;\r\n");
        check("a.c", "#  pragma omp for /* genacc \\\n   */\ny;\n#pragma acc \\\n  wait \\\n @\n", "y;\n");
        check("a.c", "a: _Static_assert(N < 9,\n \"genacc: \"\n \"N\"); /* genacc\n */\ny;\n", "a:\ny;\n");
        check("a.f", "!$acc wait\n!$ACC DATA\n!$ACC& COPY(A) @\n      END\n", "!$acc wait\n      END\n");
        check("a.f", "      X = 1\n      IF (N > 1)\n     & STOP 'genacc: N!' @\n", "      X = 1\n");
        check("a.f90", "x = 1 ! &\nIF (n > 1) &\n  ERROR STOP 'genacc: n' !GENACC\n", "x = 1 ! &\n");
    }

    #[test]
    fn user_code_with_the_same_comment_stays() {
        let c = "x = 1; @\n#pragma acc wait\n@\n#pragma once @\n// #pragma acc wait @\n#if A @\ny; @\n#endif\n{ @\n";
        check("a.c", c, c);
        let fortran = "x = 1 @\n!$acc wait\n! stop 'genacc' @\nC     stop 'genacc' @\n@\n";
        check("a.f90", fortran, fortran);
    }

    #[test]
    fn braces_come_off_the_users_lines() {
        check("a.c", "if (a) { @\n  f();\n} @ else{@g(); // why\n  } @\n", "if (a)\n  f();\nelse g(); // why\n");
        check("a.c", "for (;;) { @\ndo { f(); } while (a);\n} @\n", "for (;;)\ndo { f(); } while (a);\n");
    }

    #[test]
    fn braces_that_the_user_has_come_to_need_stay() {
        check("a.c", "if (a)\n{ @\nf();\ng();\n} @\n", "if (a)\n{\nf();\ng();\n}\n");
        check("a.c", "if (a) { @\nif (b) f();\n} @\nelse g();\n", "if (a) {\nif (b) f();\n}\nelse g();\n");
        check("a.c", "if (a) { @\n#pragma acc wait @\n} @\n", "if (a) {\n}\n");
    }

    #[test]
    fn a_block_goes_but_for_the_users_lines() {
        let call = "if (n &&\n    m)\n  for (;;)\n    acc_copyin (a,\n 8); @\n";
        check("a.c", &format!("x;\n#ifdef _OPENACC @\n// why\n{call}#endif   @\n"), "x;\n// why\n");
        check("a.c", "#if N > 1 && \\\n M @\n#error \\\n \"genacc: N\" @\n#endif @\nx;", "x;");
        check("a.c", &format!("#if A @\nf();\n{call}#endif @\n"), "#if A @\nf();\n#endif @\n");
    }
}
