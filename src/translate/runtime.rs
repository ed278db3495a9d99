//! Calls of OpenACC's runtime. genacc's own are translated, and the user's that move data are refused.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::Regex;

use super::found::{c_words, code_lines};
use super::text::Edits;
use crate::cost::Direction;
use crate::emit::{Call, Construct, DataKind, Dialect, Operands, Syntax};
use crate::front::{Lexeme, lex_c, preprocessor_word};
use crate::source::{Error, FileId, Result, SourceFile};

/// How the routines start that touch the device's data.
const DATA_ROUTINES: &str = "copyin copyout create delete pcopyin pcreate present_or update attach detach map_data unmap_data malloc free memcpy deviceptr hostptr is_present";
const OWN_HELP: &str = "annotate the program for that dialect with --emit";
const KINDS: [DataKind; 7] = [
    DataKind::Enter { copies: true },
    DataKind::Enter { copies: false },
    DataKind::Exit { copies: true },
    DataKind::Exit { copies: false },
    DataKind::Attach,
    DataKind::Update(Direction::ToHost),
    DataKind::Update(Direction::ToDevice),
];

pub fn translate_calls(
    (id, file): (FileId, &SourceFile),
    syntax: Syntax,
    dialect: Dialect,
    edits: &mut Edits,
) -> Result<()> {
    let refusal = |name: &str, line: u32| {
        let help = if file.is_marked(line) { OWN_HELP } else { "move the data with a directive" };
        Error::new(format!("`{name}` has no equivalent in this dialect"), help).at(&file.path, line)
    };
    if let Some(line) =
        (1..=file.line_count()).find(|&line| file.is_marked(line) && file.line(line).contains_str("_Pragma(\"acc"))
    {
        return Err(Error::new("this atomic update is part of a macro", OWN_HELP).at(&file.path, line));
    }
    let words = match syntax {
        _ if !file.bytes.to_ascii_lowercase().contains_str("acc_") => return Ok(()),
        Syntax::C => c_words(file),
        _ => code_lines(file, syntax).into_iter().flat_map(|line| fortran_words(file, line)).collect(),
    };
    let moves_data = |word: &[u8]| {
        word.strip_prefix(b"acc_").is_some_and(|rest| DATA_ROUTINES.split(' ').any(|known| rest.starts_with_str(known)))
    };
    let mut replaced = BTreeSet::new();
    for lines in inserted_blocks(file).into_iter().filter(|_| syntax == Syntax::C) {
        let statements = statements(file, &lines);
        let construct = match statements.iter().map(|statement| call(&with_presence(statement, dialect))).collect() {
            Some(calls) if dialect != Dialect::IntelOffload => Construct::Calls(calls),
            _ if statements.concat().contains("acc_set_device_num") => Construct::ChoiceOfDevice,
            _ if statements.concat().replace(' ', "") == "#include<openacc.h>" => Construct::Include,
            None if dialect == Dialect::OpenMp && statements.iter().any(|own| own.contains("acc_update")) => {
                Construct::Calls(Vec::new())
            }
            _ => continue,
        };
        edits.replace(id, &lines, construct);
        replaced.extend(lines);
    }
    // The clauses of a directive are translated with it.
    let is_own_test =
        |line: u32, word: &[u8]| word == b"acc_is_present" && file.is_marked(line) && can_test_presence(dialect);
    match words.iter().find(|(line, word)| moves_data(word) && !replaced.contains(line) && !is_own_test(*line, word)) {
        Some((line, name)) => Err(refusal(&name.to_str_lossy(), *line)),
        None => Ok(()),
    }
}

fn can_test_presence(dialect: Dialect) -> bool {
    matches!(dialect, Dialect::OpenMp | Dialect::OpenMpTarget)
}

/// Rewrites genacc's tests of whether the block behind a name is on the device. To OpenMP, a null pointer is present.
pub fn with_presence(text: &str, dialect: Dialect) -> String {
    static TEST: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"acc_is_present\s*\(\s*\(\s*void\s*\*\s*\)([^,]+),\s*1\s*\)").expect("the pattern is fixed")
    });
    let spelling = match dialect {
        Dialect::OpenMpTarget => "($1 != 0 && omp_target_is_present($1, omp_get_default_device()))",
        Dialect::OpenMp => "($1 != 0)",
        _ => "$0",
    };
    TEST.replace_all(text, spelling).into_owned()
}

/// genacc's own lines in each `#ifdef _OPENACC` block that it inserted, the first and the last included.
fn inserted_blocks(file: &SourceFile) -> Vec<Vec<u32>> {
    let (mut blocks, mut open) = (Vec::new(), None::<Vec<u32>>);
    for line in (1..=file.line_count()).filter(|&line| file.is_marked(line)) {
        let directive = preprocessor_word(file, line).unwrap_or_default();
        if directive.starts_with(b"ifdef") && directive.contains_str("_OPENACC") {
            open = Some(Vec::new());
        }
        open.iter_mut().for_each(|lines| lines.push(line));
        if let Some(mut lines) = open.take_if(|_| directive.starts_with(b"endif")) {
            lines.extend(line + 1..=file.end_of_logical_line(line));
            blocks.push(lines);
        }
    }
    blocks
}

/// The statements inside such a block, spaced as `emit` writes calls.
fn statements(file: &SourceFile, lines: &[u32]) -> Vec<String> {
    let text = bstr::join("\n", lines.iter().map(|&line| file.line(line)));
    let (mut all, mut statement) = (Vec::new(), String::new());
    let mut previous = (Lexeme::Comment, 0..0);
    for (lexeme, place) in lex_c(&text).filter(|(_, place)| text[place.clone()] != *b"\\") {
        let (token, before) = (&text[place.clone()], &text[previous.1.clone()]);
        let is_spaced = match token {
            b"(" if previous.0 == Lexeme::Word => matches!(before, b"if" | b"for"),
            b")" => false,
            b"*" if matches!(before, b"*" | b"void" | b"char") => before != b"*",
            _ => before != b"(" && previous.1.end < place.start,
        };
        if lexeme == Lexeme::Comment {
            all.push(std::mem::take(&mut statement));
        } else {
            statement += if is_spaced && !statement.is_empty() { " " } else { "" };
            statement += &token.to_str_lossy();
        }
        previous = (lexeme, place);
    }
    all.pop();
    all.into_iter().skip(1).collect()
}

fn fortran_words(file: &SourceFile, line: u32) -> Vec<(u32, Vec<u8>)> {
    let code = file.line(line).split_str("!").next().unwrap_or_default().to_ascii_lowercase();
    code.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_').map(|word| (line, word.to_vec())).collect()
}

/// Reads a statement that `emit` wrote.
fn call(statement: &str) -> Option<Call> {
    let (kind, (before, arguments)) =
        KINDS.into_iter().find_map(|kind| Some((kind, statement.split_once(&format!("{}(", kind.routine()))?)))?;
    let arguments = arguments.strip_suffix(");")?;
    let header = |each: &str| each.split("if (acc_is_present(").next().unwrap_or(each).trim().to_owned();
    let (test, each) = before.find("for (").map_or((before, None), |at| (&before[..at], Some(header(&before[at..]))));
    // The test for presence is the last.
    let test = test.split_once("acc_is_present(").map_or(test.trim().strip_suffix(')'), |(others, _)| Some(others));
    let test = test.and_then(|test| test.strip_prefix("if (")).map(|test| test.trim().trim_end_matches("&&").trim());
    let (address, operands) = match arguments.strip_prefix("(void **)&") {
        Some(slot) => (slot, Operands::Slot),
        None => arguments.rsplit_once(", ").map(|(address, bytes)| (address, Operands::Bytes(bytes.into())))?,
    };
    let condition = test.filter(|test| !test.is_empty()).map(String::from).into_iter().collect();
    Some(Call { kind, condition, each, address: address.into(), operands, if_present: false })
}
