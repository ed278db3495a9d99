//! Holds restructured C to the rules that GCC 14 and Clang 16 have made errors.

use super::Task;
use super::draft::Draft;
use crate::source::{Language, SourceFile};

const STRICT: [&str; 5] = [
    "-fsyntax-only",
    "-Werror=incompatible-pointer-types",
    "-Werror=int-conversion",
    "-Werror=implicit-function-declaration",
    "-Werror=implicit-int",
];

/// Takes back a change that the compiler refuses in a file where it had accepted the original. Tells whether there was one.
pub fn drop_refused(task: &Task, draft: &mut Draft) -> bool {
    let changed = draft.sources();
    let compile =
        |file: &SourceFile, options| task.compiler.run(&file.path, options, &file.bytes[file.preamble().len()..]);
    for (id, file) in changed.given() {
        if file.language() != Some(Language::C) || draft.hunks.iter().all(|hunk| hunk.file != id) {
            continue;
        }
        let refusal =
            [&STRICT[..], &STRICT[..1]].into_iter().map_while(|options| Some((options, compile(file, options).err()?)));
        let mut new_errors = refusal.filter(|(options, _)| compile(&task.sources[id], options).is_ok());
        let Some((_, error)) = new_errors.next() else { continue };
        let at = draft
            .hunks
            .iter()
            .find(|hunk| hunk.file == id && error.line.is_some_and(|line| hunk.lines.contains(&line)));
        let start = at.map(|hunk| hunk.lines.start);
        draft.retain(|hunk| hunk.file != id || start.is_some_and(|start| start != hunk.lines.start));
        return true;
    }
    false
}
