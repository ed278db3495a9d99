//! The C preprocessor in the traditional mode that gfortran uses, run so that integer macros keep their names.
//!
//! A first pass resolves only the directives. Each integer macro's body is then put between two
//! control characters, and a second pass expands everything.

use bstr::ByteSlice;
use rustc_hash::FxHashSet;

use super::{Line, Location, Macro, Macros, SourceMap, is_name_byte};
use crate::front::cpp::{Included, Origin, clashing_name, compiler_input, object_macro};
use crate::source::{Compiler, Form, Result, SourceFile};

/// A marked value is `OPEN`, the macro's number, `CLOSE` and the body.
const OPEN: u8 = 1;
const CLOSE: u8 = 2;
/// The macros of gfortran, without those of a C compiler that a variable could be named like.
pub const AS_GFORTRAN: [&str; 7] =
    ["-E", "-nostdinc", "-Ulinux", "-Uunix", "-U__STDC_HOSTED__", "-D__GFORTRAN__=1", "-D_LANGUAGE_FORTRAN=1"];

pub(super) struct Expanded {
    pub files: Vec<Included>,
    pub lines: Vec<Line<'static>>,
    pub macros: Macros,
}

pub(super) fn expand(file: &SourceFile, compiler: &Compiler, form: Form) -> Result<Expanded> {
    let mut input = compiler_input(file);
    if form != Form::Free {
        // Only the traditional mode knows that this is a continuation mark.
        input = input.replace("\n     #", "\n     &");
    }
    let run = |options: &[&str]| compiler.run(&file.path, &[&AS_GFORTRAN, options].concat(), &input);
    let mut expanded = Expanded { files: Vec::new(), lines: Vec::new(), macros: Macros::default() };
    let mut marked = Vec::new();
    let second_pass = compiler.resolve_directives(&file.path, &AS_GFORTRAN, &input).and_then(|resolved| {
        marked = expanded.mark_macros(file, &resolved);
        compiler.run_without_flags(&file.path, &["-E", "-traditional-cpp", "-undef", "-nostdinc"], &marked)
    });
    let text = second_pass.or_else(|first| {
        // The first pass reads comments and quotes as C does. A real error fails here too.
        expanded =
            Expanded { files: Vec::new(), lines: Vec::new(), macros: Macros { lost_names: true, ..Macros::default() } };
        // The traditional mode reports a directive's error one line late.
        run(&["-traditional-cpp"]).map_err(|second| if second.title == first.title { first } else { second })
    })?;
    let mut origin = Origin::new(&file.path, &mut expanded.files);
    let names = defined_names(&marked);
    for text in text.lines() {
        if !origin.advance(text, &mut expanded.files) && !text.trim_ascii().is_empty() {
            expanded.files[origin.file].active_lines.insert(origin.line);
            let mut line = unmarked(text, Location { file: origin.file as u32, line: origin.line });
            if origin.file == 0 {
                line.map =
                    SourceMap::of_expansion(&line.text, file.line(origin.line), file.start_of(origin.line), &names);
            }
            expanded.lines.push(line);
        }
    }
    Ok(expanded)
}

/// The names of all macros, with or without arguments, given the first pass's output.
fn defined_names(resolved: &[u8]) -> FxHashSet<&[u8]> {
    let definitions = resolved.lines().filter_map(|line| line.strip_prefix(b"#define "));
    let names = definitions.filter_map(|definition| definition.split(|&byte| !is_name_byte(byte)).next());
    names.chain([&b"__LINE__"[..], b"__FILE__"]).collect()
}

impl Expanded {
    fn mark_macros(&mut self, file: &SourceFile, resolved: &[u8]) -> Vec<u8> {
        let mut origin = Origin::new(&file.path, &mut self.files);
        let (mut marked, mut own_line) = (Vec::with_capacity(resolved.len()), 0);
        for line in resolved.lines() {
            let is_users = !origin.advance(line, &mut self.files) && !self.files[origin.file].is_system;
            if is_users && !line.trim_ascii().is_empty() {
                own_line = if origin.file == 0 { origin.line } else { own_line };
                self.files[origin.file].active_lines.insert(origin.line);
            }
            let number = is_users.then(|| self.macros.note(line, own_line)).flatten();
            match number.zip(object_macro(line)) {
                Some((number, (name, body))) => marked
                    .extend([b"#define ", name, b" ", &[OPEN], number.to_string().as_bytes(), &[CLOSE], body].concat()),
                None => marked.extend_from_slice(line),
            }
            marked.push(b'\n');
        }
        marked
    }
}

impl Macros {
    /// Takes note of a line of the first pass. Returns the number of the integer macro that it defines.
    fn note(&mut self, line: &[u8], own_line: u32) -> Option<usize> {
        if let Some(name) = line.strip_prefix(b"#define ").and_then(clashing_name) {
            self.clashing = Some(name.to_owned());
        }
        let changed = line.strip_prefix(b"#undef ").or(object_macro(line).map(|(name, _)| name))?.trim().to_str_lossy();
        let mut earlier = self.integers.iter_mut().filter(|earlier| earlier.name == changed).peekable();
        let is_steady = earlier.peek().is_none();
        earlier.for_each(|earlier| earlier.is_steady = false);
        let body = object_macro(line)?.1.replace(" ", "");
        self.names.push(changed.to_string());
        let is_integer =
            body.iter().any(u8::is_ascii_digit) && body.iter().all(|byte| b"0123456789()+-*/".contains(byte));
        let is_one_operand = body.iter().all(u8::is_ascii_digit) || body.starts_with(b"(") && body.ends_with(b")");
        self.lost_names |= is_integer && !is_one_operand && !body.starts_with(b"-");
        if is_integer && !is_one_operand {
            self.unmarked.push(format!("({changed}) != ({})", body.as_bstr()));
        }
        (is_integer && is_one_operand).then(|| {
            self.integers.push(Macro { name: changed.into_owned(), body, line: own_line, is_steady });
            self.integers.len() - 1
        })
    }
}

/// A line as the compiler would see it, and where the marks stood.
fn unmarked(text: &[u8], at: Location) -> Line<'static> {
    let mut parts = text.split(|&byte| byte == OPEN);
    let (mut plain, mut macros) = (parts.next().unwrap_or_default().to_vec(), Vec::new());
    for part in parts {
        let (number, rest) = part.split_once_str(&[CLOSE]).unwrap_or((b"", part));
        macros.extend(
            number.to_str().ok().and_then(|number| number.parse().ok()).map(|number: usize| (plain.len(), number)),
        );
        plain.extend_from_slice(rest);
    }
    Line { at, text: plain.into(), macros, map: SourceMap::default() }
}
