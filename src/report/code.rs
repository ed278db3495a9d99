//! `explain --code`.

use crate::analysis::Code;

pub fn explanation(code: Code) -> String {
    let Some(own) = code.explanation() else { return String::new() };
    let (file, example) = (own.file.as_deref().unwrap_or("example.c"), textwrap::indent(&own.example, "    "));
    let command = format!("genacc explain {file} {}", own.options());
    format!(
        "{}: {}\n\n`{}` gives it for:\n\n{example}\n\nWhat to do: {}.\n",
        code.id(),
        own.meaning,
        command.trim_end(),
        code.remedy()
    )
}
