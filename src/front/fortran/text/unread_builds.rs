//! The builds in which a declaration or an expression means something else.
//!
//! A plan holds whichever number or type a macro stands for, and updates cover macros that stand for statements or that are only
//! printed. Any other body may change a bound, a subscript or an attribute, so the `#if` that would choose it stops the build.
//! So does one that decides whether a variable outlives its procedure or shares its storage, which module a name comes from, or which numbers bound an array,
//! and one that holds a part of a construct.

use std::ops::Range;

use bstr::ByteSlice;
use rustc_hash::FxHashSet;

use super::preprocess::AS_GFORTRAN;
use super::{is_name_byte, words};
use crate::front::c::{Conditionals, holding_at_end};
use crate::source::{Compiler, SourceFile};

/// The preprocessor's conditions for those builds.
#[derive(Debug, Default)]
pub struct UnreadBuilds {
    /// Only a test above a default can tell that the build has replaced it.
    pub at_start: Vec<String>,
    pub at_end: Vec<String>,
}

const TYPE_WORDS: &str = "real integer complex logical character double precision dble cmplx dcmplx kind len \
    selected_real_kind selected_int_kind real32 real64 int32 int64 c_float c_double c_int c_long";

const STORAGE_WORDS: [&str; 10] =
    ["save", "data", "common", "equivalence", "namelist", "value", "target", "pointer", "volatile", "asynchronous"];

/// `parts` has the compiled file and then its headers, with their active lines.
/// `unmarked` has the conditions under which an integer macro that lost its name has another value.
pub(super) fn find(
    parts: &[(&SourceFile, &FxHashSet<u32>)],
    operands: &FxHashSet<Vec<u8>>,
    unmarked: &[String],
    compiler: &Compiler,
) -> UnreadBuilds {
    let files: Vec<SourceFile> = parts.iter().map(|(file, _)| without_code(file)).collect();
    let read: Vec<Conditionals> = files.iter().zip(parts).map(|(file, part)| Conditionals::new(file, part.1)).collect();
    let definitions = || read.iter().flat_map(|part| part.definitions.iter().map(move |found| (part, found)));
    let telling = definitions().filter(|(_, found)| operands.contains(found.name) && !is_value_or_type(&found.body));
    let telling: FxHashSet<&[u8]> = telling.map(|(_, found)| found.name).collect();
    let chosen = definitions().filter(|(_, found)| telling.contains(found.name));
    let branches = chosen.filter_map(|(part, found)| Some(&part.branches[found.branch?]));
    let named: &FxHashSet<String> =
        &parts[0].1.iter().flat_map(|&line| Vec::from_iter(words(&code_of(parts[0].0, line)))).collect();
    let changes = read.iter().zip(parts).enumerate().flat_map(|(number, (part, (file, active)))| {
        part.branches.iter().filter(move |branch| {
            let lines = || branch.lines.clone().map(|line| code_of(file, line));
            // A header's statements do not keep their branches, and the code around them is in another file.
            let is_telling = |line: Vec<u8>| {
                let names = with_storage(&line).or(assigned(&line).filter(|_| branch.is_active));
                names.is_some_and(|names| names.is_empty() || names.iter().any(|name| named.contains(name)))
            };
            number > 0 && lines().any(is_telling)
                || splits_construct(lines())
                || !lines().any(|line| ends_unit(&line))
                    && (changes_storage(file, active, &branch.lines)
                        || branch.is_active && lines().any(|line| gives_meanings(&line))
                        || branch.rival.is_some_and(|rival| {
                            literal_shapes(file, &branch.lines) != literal_shapes(file, &part.branches[rival].lines)
                        }))
        })
    });
    let mut conditions: Vec<String> = branches.chain(changes).flat_map(|branch| branch.switch.clone()).collect();
    conditions.extend(unmarked.iter().cloned());
    conditions.sort();
    conditions.dedup();
    let options = [&AS_GFORTRAN[..], &["-traditional-cpp"]].concat();
    let holding = holding_at_end(&files[0], conditions.iter(), compiler, &options);
    conditions.retain(|condition| !holding.contains(condition));
    let is_name = |token: &&[u8]| token[0].is_ascii_alphabetic() && !operands.contains(*token);
    let defaults = definitions().filter(|(_, found)| {
        telling.contains(found.name)
            && found.parameters.is_empty()
            && !found.body.starts_with(&[b"."])
            && found.body.iter().any(is_name)
    });
    let mut at_start: Vec<String> = defaults.map(|(_, found)| format!("defined({})", found.name.as_bstr())).collect();
    at_start.retain(|condition| holding.contains(condition));
    let holding =
        holding_at_end(&SourceFile::new(files[0].path.clone(), Vec::new(), false), at_start.iter(), compiler, &options);
    at_start.retain(|condition| !holding.contains(condition));
    UnreadBuilds { at_start, at_end: conditions }
}

/// A line in lower case, without its comment. A preprocessor's line is empty.
fn code_of(file: &SourceFile, line: u32) -> Vec<u8> {
    let code = file.line(line).split_str("!").next().filter(|code| !code.starts_with(b"#"));
    code.unwrap_or_default().to_ascii_lowercase()
}

/// Whether some lines hold only a part of an IF, a SELECT or a DO construct.
fn splits_construct(lines: impl Iterator<Item = Vec<u8>>) -> bool {
    let mut depth = 0;
    for line in lines {
        // A construct's name ends at a colon before any parenthesis.
        let start =
            line.find_byteset(":(").filter(|&at| line[at] == b':' && !line.contains_str("::")).map_or(0, |at| at + 1);
        let all: Vec<String> = words(&line[start..]).collect();
        let has_label = line
            .split_once_str("do")
            .is_some_and(|(_, rest)| rest.trim_ascii().first().is_some_and(u8::is_ascii_digit));
        match Vec::from_iter(all.iter().map(String::as_str))[..] {
            ["else" | "elseif" | "case", ..] if depth == 0 => return true,
            ["else" | "elseif", ..] => {}
            ["end", "if" | "do" | "select", ..] | ["endif" | "enddo" | "endselect", ..] => depth -= 1,
            [.., "then"] | ["select" | "selectcase", ..] => depth += 1,
            ["do", ..] if !has_label => depth += 1,
            _ => {}
        }
        if depth < 0 {
            return true;
        }
    }
    depth != 0
}

fn ends_unit(line: &[u8]) -> bool {
    let text: String = words(line).collect();
    text == "end" || ["endsubroutine", "endfunction", "endprogram", "endmodule"].iter().any(|end| text.starts_with(end))
}

/// Whether a line decides what a name that is not declared in it stands for.
fn gives_meanings(line: &[u8]) -> bool {
    let start: Vec<String> = words(line).take(2).collect();
    start.first().is_some_and(|first| first == "use") && assigned(line).is_none_or(|names| names != ["use"])
        || start == ["module", "procedure"]
}

/// The numbers in the bounds that some lines declare.
fn literal_shapes(file: &SourceFile, lines: &Range<u32>) -> Vec<Vec<u8>> {
    let is_declaration = |line: &Vec<u8>| {
        words(line)
            .next()
            .is_some_and(|first| first == "dimension" || TYPE_WORDS.split(' ').any(|known| known == first))
    };
    let mut numbers = Vec::new();
    for line in lines.clone().map(|line| code_of(file, line)).filter(is_declaration) {
        let pieces: Vec<&[u8]> = line.split_str("(").collect();
        for pair in pieces
            .windows(2)
            .filter(|pair| words(pair[0]).last().is_some_and(|name| TYPE_WORDS.split(' ').all(|known| known != name)))
        {
            let bounds = pair[1].split_str(")").next().unwrap_or_default().split(|&byte| !is_name_byte(byte));
            numbers.extend(bounds.filter(|word| word.first().is_some_and(u8::is_ascii_digit)).map(Vec::from));
        }
    }
    numbers
}

/// Whether a branch gives static or shared storage to a variable that the code around it names.
fn changes_storage(file: &SourceFile, active: &FxHashSet<u32>, branch: &Range<u32>) -> bool {
    let code = |line: u32| code_of(file, line);
    let ends_unit = |line: &u32| ends_unit(&code(*line));
    let declared: Vec<Vec<String>> = branch.clone().filter_map(|line| with_storage(&code(line))).collect();
    let (above, below) = ((1..branch.start).rev(), branch.end..=file.line_count());
    let around = above.take_while(|line| !ends_unit(line)).chain(below.take_while(|line| !ends_unit(line)));
    !declared.is_empty()
        && around.filter(|line| active.contains(line)).any(|line| {
            words(&code(line)).any(|word| declared.iter().any(|names| names.is_empty() || names.contains(&word)))
        })
}

/// The variable or the record that a line assigns as a whole.
fn assigned(line: &[u8]) -> Option<Vec<String>> {
    let target = line.split_once_str("=")?.0.rsplit_str(")").next()?.trim_ascii();
    let is_plain = target.iter().all(|&byte| is_name_byte(byte) || byte == b'%') && !line.contains_str("::");
    Some(vec![words(target).next().filter(|_| is_plain)?])
}

/// The variables to which a line gives static or shared storage. A bare SAVE names none, nor does a FINAL.
fn with_storage(line: &[u8]) -> Option<Vec<String>> {
    let first = words(line).next()?;
    if first == "final" && !line.contains(&b'=') {
        return Some(Vec::new());
    }
    let mut depth = 0;
    let is_outermost = |byte: &u8| {
        depth += i32::from(*byte == b'(') - i32::from(*byte == b')');
        depth == 0 || first == "equivalence"
    };
    let outermost: Vec<u8> = line.iter().copied().filter(is_outermost).collect();
    let (head, names) = match outermost.split_once_str("::") {
        Some(halves) => halves,
        None if outermost.contains(&b'=') => return None,
        None => outermost.split_at(outermost.find(&first)? + first.len()),
    };
    let has = |wanted: &[&str]| words(head).any(|word| wanted.contains(&word.as_str()));
    let names = names.split_str("/").step_by(2).flat_map(words);
    (has(&STORAGE_WORDS) || outermost.contains(&b'=') && !has(&["parameter", "use", "procedure", "generic"]))
        .then(|| names.collect())
}

/// A file with a placeholder for each line of Fortran, whose comments and strings are not C's.
fn without_code(file: &SourceFile) -> SourceFile {
    let mut is_directive = false;
    let line = |line: u32| -> &[u8] {
        let text = file.line(line);
        is_directive = text.starts_with(b"#") || is_directive && file.line(line - 1).ends_with(b"\\");
        match text {
            _ if file.is_marked(line) || text.trim_ascii().is_empty() => b"",
            _ if is_directive => text,
            _ => b";",
        }
    };
    SourceFile::new(file.path.clone(), bstr::join("\n", (1..=file.line_count()).map(line)), false)
}

fn is_value_or_type(body: &[&[u8]]) -> bool {
    let is_number = |token: &[u8]| matches!(token, [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..]);
    let is_real = |token: &[u8]| {
        is_number(token) && token.iter().take_while(|&&byte| byte != b'_').any(|byte| !byte.is_ascii_digit())
    };
    let is_type_word = |token: &[u8]| words(token).any(|word| TYPE_WORDS.split(' ').any(|known| known == word));
    let unbracketed: Vec<&[u8]> = body.iter().copied().filter(|token| !matches!(*token, b"(" | b")")).collect();
    match unbracketed[..] {
        // Only a plain integer keeps its name.
        [only] if only.iter().all(u8::is_ascii_digit) => true,
        [only] | [b"-", only] if is_real(only) || only.starts_with(b"\"") || only.starts_with(b"'") => true,
        [first, ..] if is_type_word(first) => {
            unbracketed.iter().all(|token| is_type_word(token) || is_number(token) || b"*=,".contains(&token[0]))
        }
        _ => false,
    }
}
