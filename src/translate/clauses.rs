//! What each clause of a directive means, and which have no equivalent.

use super::found::Found;
use super::runtime::with_presence;
use crate::cost::Direction;
use crate::emit::{DataKind, Dialect, Item};
use crate::front::Clause;
use crate::plan::Mapping;
use crate::source::Result;

const DIRECTIVES: &str = "parallel kernels serial loop data host_data enter exit update atomic routine declare end";
/// They say how a loop runs, or are part of a directive's name.
const PLAIN: &str = "gang worker vector seq auto independent read write capture finalize if_present default";
/// Leaving them out changes no result: everything then runs in turn, in the compiler's own shape.
const HINTS: &str = "async wait cache num_workers vector_length";

#[derive(Debug, Default)]
pub struct Clauses {
    pub data: Vec<(DataKind, Item)>,
    pub privates: Vec<Item>,
    pub first_values: Vec<Item>,
    pub reductions: Vec<(String, String)>,
    pub device_pointers: Vec<String>,
    pub condition: Vec<String>,
    pub gangs: Option<String>,
    pub collapse: Option<String>,
    pub hints: Vec<String>,
}

impl Clauses {
    pub fn of(found: &Found, dialect: Dialect) -> Result<Self> {
        let (directive, mut all) = (&found.directive, Self::default());
        let is_among = |words: &str, name: &str| words.split(' ').any(|word| word == name);
        let has_addresses = dialect != Dialect::IntelOffload;
        for clause in &directive.clauses {
            let (name, argument) = (clause.name.as_str(), clause.argument.clone());
            let refusal = || found.refusal(name, "rewrite the directive without it");
            let items = || items_of(found, clause);
            match name {
                "gang" if directive.name() == "routine" => return Err(refusal()),
                _ if is_among(DIRECTIVES, name) || is_among(PLAIN, name) => {}
                _ if is_among(HINTS, name) => all.hints.push(format!("`{name}`")),
                "if" => all.condition.extend(argument.map(|test| with_presence(&test, dialect))),
                "num_gangs" if clause.items().count() == 1 => all.gangs = argument,
                "collapse" if clause.items().all(|(prefix, _)| prefix.is_empty()) => all.collapse = argument,
                "tile" => all.collapse = Some(clause.items().count().to_string()),
                "private" => all.privates.extend(items()?),
                "firstprivate" => all.first_values.extend(items()?),
                "reduction" => {
                    let listed = clause
                        .items()
                        .map(|(operator, name)| (operator.trim_end_matches(':').trim().into(), name.into()));
                    all.reductions.extend(listed);
                }
                "deviceptr" if has_addresses && directive.name() != "data" && directive.name() != "declare" => {
                    all.device_pointers.extend(items()?.into_iter().map(|item| item.text));
                }
                "use_device" if has_addresses => {
                    all.data.extend(items()?.into_iter().map(|item| (DataKind::UseDevice, item)))
                }
                // The host's pointers point to the right place already.
                "attach" | "detach" | "no_create" | "link" | "device_resident" if dialect == Dialect::OpenMp => {}
                _ => {
                    let kind = kind_of(found, name).filter(|_| argument.is_some()).ok_or_else(refusal)?;
                    all.data.extend(items()?.into_iter().map(|item| (kind, item)));
                }
            }
        }
        let is_exit = |kind: &DataKind| *kind == DataKind::Exit { copies: true };
        if dialect != Dialect::OpenMp && directive.has("finalize") && all.data.iter().any(|(kind, _)| is_exit(kind)) {
            return Err(found.refusal("finalize", "write an `update` first, and then `delete` with `finalize`"));
        }
        Ok(all)
    }
}

fn items_of(found: &Found, clause: &Clause) -> Result<Vec<Item>> {
    let item = |(modifier, text): (&str, &str)| {
        if !modifier.is_empty() && !modifier.to_ascii_lowercase().starts_with("readonly") {
            return Err(found.refusal(&format!("{}({modifier}", clause.name), "rewrite the directive without it"));
        }
        // The name of a section is what stands before its last subscripts.
        let last_part = text
            .rfind(['%', '>', '.'])
            .filter(|&at| !text[at..].contains(':') || text[at..].contains(['[', '(']))
            .unwrap_or(0);
        let end = text[last_part..].find(['[', '(']).map_or(text.len(), |at| last_part + at);
        let is_member = text[..last_part].matches(['[', '(']).count() == text[..last_part].matches([']', ')']).count();
        let end = if is_member { end } else { text.find(['[', '(']).unwrap_or(text.len()) };
        Ok(Item { name: text[..end].trim().into(), text: text.into() })
    };
    clause.items().filter(|(_, text)| !text.is_empty()).map(item).collect()
}

fn kind_of(found: &Found, clause: &str) -> Option<DataKind> {
    let clause = clause
        .strip_prefix("present_or_")
        .or(clause.strip_prefix('p').filter(|rest| rest.starts_with('c')))
        .unwrap_or(clause);
    let copied = |to_device, to_host| DataKind::Scope(Mapping::Copied { to_device, to_host });
    Some(match (found.directive.name(), clause) {
        ("enter", "copyin" | "create") => DataKind::Enter { copies: clause == "copyin" },
        ("exit", "delete") if found.directive.has("finalize") => DataKind::Finalize,
        ("exit", "copyout" | "delete") => DataKind::Exit { copies: clause == "copyout" },
        ("update", "self" | "host") => DataKind::Update(Direction::ToHost),
        ("update", "device") => DataKind::Update(Direction::ToDevice),
        ("enter" | "exit" | "update", _) => return None,
        (_, "copy") => copied(true, true),
        (_, "copyin") => copied(true, false),
        (_, "copyout") => copied(false, true),
        (_, "create") => copied(false, false),
        (_, "present") => DataKind::Scope(Mapping::Present),
        _ => return None,
    })
}
