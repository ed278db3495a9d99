//! The compiler flags and file endings that change what Fortran text means.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// gfortran keeps larger local arrays off the stack, and they keep their values.
const USUAL_STACK_LIMIT: u64 = 65536;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// Text past `columns` is ignored.
    Fixed {
        columns: usize,
    },
    Free,
}

#[derive(Clone, Debug, Default)]
pub struct FortranFlags {
    is_fixed: Option<bool>,
    fixed_columns: Option<usize>,
    /// Unless this is said, a file's ending decides.
    pub preprocesses: Option<bool>,
    pub debug_lines_are_code: bool,
    pub default_real_8: bool,
    pub default_double_8: bool,
    pub default_integer_8: bool,
    /// Whether local variables keep their values between calls.
    pub no_automatic: bool,
    /// Whether local variables get a value when their procedure starts.
    pub initializes_locals: bool,
    /// Whether a module's names are private unless it says otherwise.
    module_private: bool,
    /// Whether `\` starts an escape in a string. That moves no string's end, and no proof uses a literal's length or contents.
    backslash: bool,
    /// The flags in force, without their `-f`.
    pub written: Vec<String>,
    /// The flags of single files, by their real paths. They differ from these only in what stays within a file.
    pub(super) by_file: BTreeMap<PathBuf, FortranFlags>,
}

impl FortranFlags {
    /// Applies one of gfortran's flags, given without its `-f`. `None` if it is not one of these.
    pub fn with(mut self, flag: &str) -> Option<Self> {
        let flag = &flag.replace("-line-length=", "-line-length-");
        let is_on = !flag.starts_with("no-");
        match flag.strip_prefix("no-").unwrap_or(flag) {
            "fixed-form" | "free-form" => self.is_fixed = Some(flag == "fixed-form"),
            "d-lines-as-code" | "d-lines-as-comments" => self.debug_lines_are_code = flag == "d-lines-as-code",
            "default-real-8" => self.default_real_8 = is_on,
            "default-double-8" => self.default_double_8 = is_on,
            "default-integer-8" => self.default_integer_8 = is_on,
            "automatic" => self.no_automatic = !is_on,
            "module-private" => self.module_private = is_on,
            "backslash" => self.backslash = is_on,
            _ if flag.starts_with("init-") => self.initializes_locals = true,
            _ if flag.starts_with("max-stack-var-size=") => {
                let limit: u64 = flag.split_once('=')?.1.parse().ok()?;
                return if limit < USUAL_STACK_LIMIT { self.with("no-automatic") } else { Some(self) };
            }
            _ => match flag.split_once("-line-length-")? {
                ("fixed", "none" | "0") => self.fixed_columns = Some(usize::MAX),
                ("fixed", columns) => self.fixed_columns = Some(columns.parse().ok().filter(|&columns| columns >= 72)?),
                // A free-form line is read to its end, as the compiler refuses one that it would cut.
                ("free", columns) if columns == "none" || columns.parse::<usize>().is_ok() => {}
                _ => return None,
            },
        }
        self.written.retain(|earlier| subject_of(earlier) != subject_of(flag));
        self.written.push(flag.into());
        Some(self)
    }

    /// Applies flags that `written` has held.
    pub(super) fn with_all<'a>(mut self, flags: impl IntoIterator<Item = &'a String>) -> Self {
        for flag in flags {
            match self.clone().with(flag) {
                Some(changed) => self = changed,
                None => self.written.push(flag.clone()),
            }
        }
        self
    }

    /// The flags that all files must have alike, since they change what the files share.
    pub(super) fn shared_meaning(&self) -> [(&'static str, bool); 6] {
        [
            ("default-real-8", self.default_real_8),
            ("default-double-8", self.default_double_8),
            ("default-integer-8", self.default_integer_8),
            ("no-automatic", self.no_automatic),
            ("d-lines-as-code", self.debug_lines_are_code),
            // Inlining takes strings from one file to another.
            ("backslash", self.backslash),
        ]
    }

    /// The flags for one file.
    pub(super) fn of(&self, path: &Path) -> &Self {
        if self.by_file.is_empty() {
            return self;
        }
        path.canonicalize().ok().and_then(|real| self.by_file.get(&real)).unwrap_or(self)
    }

    pub fn form_of(&self, path: &Path) -> Form {
        let by_name = matches!(ending(path).to_ascii_lowercase().as_str(), "f" | "for" | "ftn" | "fpp" | "f77");
        let own = self.of(path);
        match own.is_fixed.unwrap_or(by_name) {
            true => Form::Fixed { columns: own.fixed_columns.unwrap_or(72) },
            false => Form::Free,
        }
    }

    pub fn has_private_modules(&self, path: &Path) -> bool {
        self.of(path).module_private
    }

    pub fn is_preprocessed(&self, path: &Path) -> bool {
        self.of(path).preprocesses.unwrap_or(ending(path).starts_with('F') || ending(path) == "fpp")
    }
}

/// What a flag decides. Of two flags about one thing, the later counts.
fn subject_of(flag: &str) -> &str {
    let subjects = ["-form", "d-lines", "fixed-line-length", "free-line-length"];
    subjects.into_iter().find(|subject| flag.contains(subject)).unwrap_or(flag.strip_prefix("no-").unwrap_or(flag))
}

fn ending(path: &Path) -> &str {
    path.extension().and_then(|ending| ending.to_str()).unwrap_or_default()
}
