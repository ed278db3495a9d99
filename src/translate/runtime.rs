//! Calls of OpenACC's runtime. genacc's own are translated, and the user's that move data are refused.

use bstr::ByteSlice;

use super::found::{c_words, code_lines};
use super::text::Edits;
use crate::cost::Direction;
use crate::emit::{Call, Construct, DataKind, Dialect, Syntax};
use crate::source::{C_CLOSING, C_MARK, C_OPENINGS, Error, FileId, Result, SourceFile};

/// How the routines start that touch the device's data.
const DATA_ROUTINES: &str = "copyin copyout create delete pcopyin pcreate present_or update attach detach map_data unmap_data malloc free memcpy deviceptr hostptr is_present";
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
        Error::new(format!("`{name}` has no equivalent in this dialect"), "move the data with a directive")
            .at(&file.path, line)
    };
    let words = match syntax {
        _ if !file.bytes.to_ascii_lowercase().contains_str("acc_") => return Ok(()),
        Syntax::C => c_words(file),
        _ => code_lines(file, syntax).into_iter().flat_map(|line| fortran_words(file, line)).collect(),
    };
    let moves_data = |word: &[u8]| {
        word.strip_prefix(b"acc_").is_some_and(|rest| DATA_ROUTINES.split(' ').any(|known| rest.starts_with_str(known)))
    };
    let is_refused = |line: u32| !file.is_marked(line) || dialect == Dialect::IntelOffload;
    if let Some((line, name)) = words.iter().find(|(line, word)| moves_data(word) && is_refused(*line)) {
        return Err(refusal(&name.to_str_lossy(), *line));
    }
    let (mut block, mut line) = (None::<(u32, Vec<String>)>, 1);
    while line <= file.line_count() {
        let last = file.end_of_logical_line(line);
        let parts: Vec<_> = (line..=last).map(|own| file.line(own).trim().to_str_lossy()).collect();
        let text = parts
            .iter()
            .map(|part| part.trim_end_matches('\\').trim_end_matches(C_MARK).trim())
            .collect::<Vec<_>>()
            .join(" ");
        if file.is_marked(line) && text == C_OPENINGS[0] {
            block = Some((line, Vec::new()));
        } else if let Some((first, statements)) = block.take_if(|_| text == C_CLOSING) {
            let calls: Option<Vec<Call>> = statements.iter().map(|statement| call(statement)).collect();
            edits.replace(id, first..=last, calls.map_or(Construct::Include, Construct::Calls));
        } else if let Some((_, statements)) = &mut block {
            statements.push(text);
        }
        line = last + 1;
    }
    Ok(())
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
    let (test, each) =
        before.find("for (").map_or((before, None), |at| (&before[..at], Some(before[at..].trim().to_owned())));
    let test = test.replace(&format!("acc_is_present({arguments})"), "");
    let test = test
        .trim()
        .strip_prefix("if (")
        .and_then(|test| test.strip_suffix(')'))
        .map(|test| test.trim().trim_end_matches("&&").trim());
    let (address, bytes) =
        arguments.rsplit_once(", ").map_or((arguments, None), |(address, bytes)| (address, Some(bytes.into())));
    let condition = test.filter(|test| !test.is_empty()).map(String::from).into_iter().collect();
    Some(Call { kind, condition, each, address: address.into(), bytes, if_present: false })
}
