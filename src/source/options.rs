//! A compiler's command line, sorted by what each option does to the meaning of a source.
//!
//! `options.toml` knows the options, and spells other compilers' as GCC's. One that it lacks may do anything, and is refused.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde::Deserialize;

use super::flags::FileOption;
use super::{Error, FortranFlags, Result, read_text};

/// The preprocessor's options that take a path, joined or as the next word.
const PATH_OPTIONS: [&str; 9] =
    ["-I", "-isystem", "-iquote", "-idirafter", "-include-pch", "-include", "-imacros", "-isysroot", "--sysroot"];
const UNKNOWN: &str = "is not known to genacc, and may change what the source means";
const MAX_RESPONSE_FILES: usize = 100;
const MAX_RESPONSE_BYTES: u64 = 16 << 20;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Effect {
    None,
    Tuning,
    Built,
    Linked,
    Preprocessor,
    Fortran,
    Means(String),
    Refused(String),
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    effect: Effect,
    /// On a file of the other language, these options do nothing.
    language: Option<String>,
    options: String,
}

#[derive(Debug, Default, Deserialize)]
struct Table {
    rule: Vec<Rule>,
}

struct Pattern {
    words: Vec<String>,
    rule: &'static Rule,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| toml::from_str(include_str!("options.toml")).unwrap_or_default());

/// The longest first.
static PATTERNS: LazyLock<Vec<Pattern>> = LazyLock::new(|| {
    let mut all = Vec::new();
    for rule in &TABLE.rule {
        let prefixes: &[&str] = if matches!(rule.effect, Effect::Tuning) { &["-f", "-fno-"] } else { &[""] };
        for text in rule.options.lines().flat_map(|line| line.split(", ")) {
            let words = |prefix| format!("{prefix}{text}").split(' ').map(String::from).collect();
            all.extend(prefixes.iter().map(|prefix| Pattern { words: words(prefix), rule }));
        }
    }
    let length =
        |pattern: &Pattern| pattern.words.iter().map(|word| word.trim_end_matches('*').len() + 1).sum::<usize>();
    all.sort_by_key(|pattern| std::cmp::Reverse(length(pattern)));
    all
});

impl Pattern {
    fn starts(&self, words: &[String]) -> bool {
        let fits =
            |(own, word): (&String, &String)| own.strip_suffix('*').map_or(own == word, |own| word.starts_with(own));
        self.words.len() <= words.len() && self.words.iter().zip(words).all(fits)
    }
}

/// What a command says about one file.
#[derive(Debug, Default)]
pub struct FileFlags {
    pub preprocessor: Vec<FileOption>,
    pub fortran: FortranFlags,
    /// What else a build of a C file needs.
    pub built: Vec<String>,
    /// Each refused option, with the reason.
    pub refusals: Vec<String>,
}

pub struct Reader<'a> {
    /// Where the compiler runs.
    pub folder: &'a Path,
    pub is_fortran: bool,
    /// Whether the program has files in both languages.
    pub is_mixed: bool,
    /// The options on which, by the user's word, the program does not depend.
    pub ignored: &'a [String],
}

impl Reader<'_> {
    pub fn read(&self, command: &[String]) -> Result<FileFlags> {
        let mut words = unwrapped(self.with_response_files(command.to_vec())?);
        // To GCC, this is the name of an optimization.
        if command.iter().take_while(|word| !word.starts_with('-')).take(2).any(|word| word.contains("gfortran")) {
            words.retain(|word| word != "-free");
        }
        let mut flags = FileFlags::default();
        self.add(&words, &mut flags);
        // CMake names both a precompiled header and its text.
        flags.preprocessor.dedup();
        Ok(flags)
    }

    fn with_response_files(&self, mut pending: Vec<String>) -> Result<Vec<String>> {
        let (mut words, mut count) = (Vec::new(), 0);
        pending.reverse();
        while let Some(word) = pending.pop() {
            let Some(path) = word.strip_prefix('@').map(|name| self.folder.join(name)) else {
                words.push(word);
                continue;
            };
            let next_step = "it is a response file in compile_commands.json; generate that again, and keep this file";
            let refusal = |title: &str| Error::new(title, next_step).in_file(&path);
            count += 1;
            if count > MAX_RESPONSE_FILES {
                return Err(refusal(&format!("one command reads more than {MAX_RESPONSE_FILES} response files")));
            }
            let text = read_text(&path, MAX_RESPONSE_BYTES).map_err(|error| refusal(&error.title))?;
            let inside =
                shlex::split(&text.replace('\r', "\n")).ok_or_else(|| refusal("a quote in it is not closed"))?;
            pending.extend(inside.into_iter().rev());
        }
        Ok(words)
    }

    fn add(&self, mut words: &[String], flags: &mut FileFlags) {
        while let Some(first) = words.first() {
            // The compiler, its wrappers and the files.
            if !first.starts_with('-') {
                words = &words[1..];
                continue;
            }
            let pattern = PATTERNS.iter().find(|pattern| pattern.starts(words));
            let option;
            (option, words) = words.split_at(pattern.map_or(1, |pattern| pattern.words.len()));
            if self.ignored.contains(first) || self.ignored.contains(&option.join(" ")) {
                continue;
            }
            let refusal = match pattern {
                Some(pattern) => self.follow(pattern.rule, option, flags).err(),
                None => Some(UNKNOWN),
            };
            flags.refusals.extend(refusal.map(|reason| format!("`{}` {reason}", option.join(" "))));
        }
    }

    /// The error says why it cannot.
    fn follow(
        &self,
        rule: &'static Rule,
        option: &[String],
        flags: &mut FileFlags,
    ) -> std::result::Result<(), &'static str> {
        if rule.language.as_ref().is_some_and(|language| (language == "fortran") != self.is_fortran) {
            return Ok(());
        }
        let word = &option[0];
        match &rule.effect {
            Effect::None | Effect::Tuning => {}
            Effect::Linked if self.is_mixed => return Err("changes the names by which C and Fortran call each other"),
            Effect::Built | Effect::Linked if self.is_fortran => flags.fortran.written.push(word[2..].into()),
            Effect::Built | Effect::Linked => flags.built.push(word.clone()),
            Effect::Preprocessor => flags.preprocessor.extend(self.for_preprocessor(option)),
            Effect::Fortran if word.ends_with("cpp") => flags.fortran.preprocesses = Some(word == "-cpp"),
            Effect::Fortran => {
                flags.fortran = flags.fortran.clone().with(&word[2..]).ok_or("has a value that genacc cannot follow")?
            }
            Effect::Means(others) => self.follow_each(others, flags)?,
            Effect::Refused(reason) => return Err(reason),
        }
        Ok(())
    }

    fn follow_each(&self, words: &str, flags: &mut FileFlags) -> std::result::Result<(), &'static str> {
        for word in words.split(' ') {
            let option = &[word.to_owned()];
            let pattern = PATTERNS.iter().find(|pattern| pattern.starts(option)).ok_or(UNKNOWN)?;
            self.follow(pattern.rule, option, flags)?;
        }
        Ok(())
    }

    fn for_preprocessor(&self, option: &[String]) -> Option<FileOption> {
        let text = option.concat();
        let Some(name) = PATH_OPTIONS.into_iter().find(|name| option[0].starts_with(name)) else {
            return Some((text, None));
        };
        let value = Path::new(text[name.len()..].trim_start_matches('='));
        let path = self.folder.join(value);
        match name {
            // Only its own compiler reads a precompiled header, but the header may lie beside it.
            "-include-pch" => Some(path.with_extension("")).filter(|header| header.is_file()).map(included),
            // The compiler then looks in the include folders.
            "-include" | "-imacros" if !path.exists() => Some((name.into(), Some(value.into()))),
            _ => Some((name.into(), Some(path))),
        }
    }
}

/// Reads the `-f` flags of genacc's own command line, given without their `-f`. The error is about the first that is refused.
pub fn fortran_flags(given: &[String]) -> std::result::Result<FortranFlags, String> {
    let words: Vec<String> = given.iter().map(|flag| format!("-f{flag}")).collect();
    let read = |is_fortran| {
        let mut flags = FileFlags::default();
        Reader { folder: Path::new("."), is_fortran, is_mixed: true, ignored: &[] }.add(&words, &mut flags);
        flags
    };
    let (c, fortran) = (read(false), read(true));
    if let Some((option, _)) = c.preprocessor.first() {
        return Err(format!(
            "`{option}` is followed only in compile_commands.json; give the macro that it defines with -D"
        ));
    }
    c.refusals.into_iter().chain(fortran.refusals).next().map_or(Ok(fortran.fortran), Err)
}

fn included(header: PathBuf) -> FileOption {
    ("-include".into(), Some(header))
}

/// Takes the options out that the driver only hands on. They count after its own.
fn unwrapped(words: Vec<String>) -> Vec<String> {
    let (mut words, mut own, mut handed_on) = (words.into_iter(), Vec::new(), Vec::new());
    while let Some(word) = words.next() {
        if let Some(list) = word.strip_prefix("-Wp,") {
            handed_on.extend(list.split(',').map(String::from));
        } else if matches!(word.as_str(), "-Xpreprocessor" | "-Xclang" | "-Xflang") {
            handed_on.extend(words.next());
        } else if matches!(word.as_str(), "-assume" | "-align") {
            let list = words.next().unwrap_or_default();
            own.extend(list.split(',').flat_map(|item| [word.clone(), item.into()]));
        } else {
            own.push(word);
        }
    }
    own.extend(handed_on);
    own
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(is_fortran: bool, command: &str) -> FileFlags {
        let reader = Reader { folder: Path::new("/b"), is_fortran, is_mixed: true, ignored: &["-fmine".into()] };
        reader.read(&shlex::split(command).unwrap()).unwrap()
    }

    #[test]
    fn ordinary_commands_pass() {
        for command in [
            "ccache mpicc -O3 -DNDEBUG -g3 -fPIC -march=native -Wall -Wno-error=unused -MD -MT a.o -MF a.o.d -o a.o -c a.c",
            "cc -fdiagnostics-color=always -D_FILE_OFFSET_BITS=64 -Winvalid-pch -std=c11 -pthread -MQ a.o -fmine -c a.c",
            "gcc -flto=auto -fstack-protector-strong -fno-omit-frame-pointer -fpeel-loops -Wl,-z,now -lm -L /x a.c",
            "gfortran -Jmod -fcheck=all -fbacktrace -ffree-line-length-none -fimplicit-none -std=f2008 -fpreprocessed -c a.f90",
            "gfortran -fmodule-private -fbackslash -fdump-core -fcommon -finit-real=snan -fconvert=swap -frecord-marker=4 a.f90",
            "gfortran -fno-range-check -fdollar-ok -fdec-math -funconstrained-commons -cpp -traditional-cpp --std=f2003 a.f90",
            "ifx -xHost -fp-model precise -warn all -check bounds -assume byterecl,buffered_io -module m -traceback a.f90",
            "nvfortran -fast -Minfo=accel -acc=gpu -gpu=cc80 -tp zen3 -Kieee -module m a.f90",
        ] {
            assert_eq!(read(command.ends_with("f90"), command).refusals, [""; 0], "{command}");
        }
    }

    #[test]
    fn what_changes_the_meaning_is_refused_by_name() {
        let c = "-fwrapv|-fno-strict-overflow|-funsigned-char|-fshort-enums|-fpack-struct=2|-m32|-frounding-math|-x c++|-fnew\
            |-traditional-cpp";
        let fortran = "-ffpe-trap=zero|-freal-4-real-8|-fno-align-commons|-fpack-derived|-fno-realloc-lhs|-fno-underscoring\
            |-onetrip|-fpe0|-real-size 128|-ffixed-line-length-60|-assume norealloc_lhs|-nus|-Mnew|-fdec|-fdec-structure\
            |-Mnobackslash|-ftrivial-auto-var-init=zero";
        for (is_fortran, options) in [(false, c), (true, fortran)] {
            for option in options.split('|') {
                let refusals = read(is_fortran, &format!("cc {option} -r8 -O2")).refusals;
                assert!(
                    refusals.len() == 1 && refusals[0].starts_with(&format!("`{option}` ")),
                    "{option}: {refusals:?}"
                );
            }
        }
    }

    #[test]
    fn other_compilers_spellings_become_gfortrans() {
        let wide = "fixed-line-length-132 default-real-8 default-double-8 default-integer-8 no-automatic";
        for (command, expected) in [
            ("nvfortran -Mextend -r8 -i8 -Msave", wide),
            ("ifx -extend-source -real-size 64 -integer-size 64 -save", wide),
            ("ftn -N 132 -s real64 -s integer64 -ev", wide),
            ("ifx -132 -extend-source 80 -fixed -free -zero", "fixed-line-length-80 free-form init-local-zero"),
            ("flang -ffixed-line-length=100", "fixed-line-length-100"),
            ("gfortran -free -fmax-stack-var-size=100000", ""),
            ("gfortran -fmax-stack-var-size=0", "no-automatic"),
        ] {
            assert_eq!(read(true, command).fortran.written.join(" "), expected);
        }
    }

    #[test]
    fn the_preprocessor_gets_what_is_handed_on() {
        let command = "clang -Wp,-DA=1,-MD,a.d -Xpreprocessor -U -Xpreprocessor B -D C -I inc \
            -Xclang -include-pch -Xclang h.pch -Xclang -include -Xclang h.h";
        let options = read(false, command).preprocessor;
        let words =
            options.iter().map(|(name, path)| name.clone() + path.as_deref().and_then(Path::to_str).unwrap_or(""));
        assert_eq!(words.collect::<Vec<_>>(), ["-DC", "-I/b/inc", "-DA=1", "-UB", "-includeh.h"]);
    }
}
