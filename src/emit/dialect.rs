//! The dialects, and what each asks of a plan.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::construct::Construct;
use super::syntax::Syntax;
use super::words::{Line, Words, between};
use super::{fpga, openacc, openmp, openmp_target, phi, ranks, requirements, sunway};
use crate::cost::DEFAULT_MACHINE;
use crate::front::{Family, lex_c};
use crate::source::{C_CLOSING, Error, Result, Sources};
use crate::target::{Memory, Spreading, Target};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Dialect {
    #[default]
    OpenAcc,
    OpenMp,
    OpenMpTarget,
    IntelOffload,
    Sunway,
    Mhoat,
}

impl Dialect {
    pub fn target(self) -> Target {
        let (spreading, memory) = match self {
            Self::OpenAcc | Self::Mhoat => (Spreading::Gangs, Memory::Tracked),
            Self::OpenMp => (Spreading::Threads, Memory::Shared),
            Self::OpenMpTarget => (Spreading::Teams, Memory::Tracked),
            Self::IntelOffload => (Spreading::Threads, Memory::Stated),
            Self::Sunway => (Spreading::Tiles, Memory::Shared),
        };
        Target { spreading, memory, has_pipelines: self == Self::Mhoat, ..Target::default() }
    }

    pub fn default_machine(self) -> &'static str {
        match self {
            Self::OpenAcc => DEFAULT_MACHINE,
            Self::OpenMp => "xeon16-gcc",
            Self::OpenMpTarget => "h100-gcc-openmp",
            Self::IntelOffload => "phi7120p-icc",
            Self::Sunway => "sw26010-swacc",
            Self::Mhoat => "h100-stratix10",
        }
    }

    pub fn family(self) -> Family {
        match self {
            Self::OpenAcc | Self::Sunway | Self::Mhoat => Family::OpenAcc,
            Self::OpenMp | Self::OpenMpTarget | Self::IntelOffload => Family::OpenMp,
        }
    }

    /// The logical lines that say a construct. There are none if the dialect does without it.
    pub fn spell(self, syntax: Syntax, construct: &Construct) -> Vec<Line> {
        match (self, construct) {
            (_, Construct::Brace(brace)) => vec![vec![(*brace).into()]],
            (_, Construct::Require(requirement)) => requirements::spell(syntax, self.family(), requirement),
            (Self::OpenAcc | Self::Mhoat | Self::OpenMpTarget, Construct::ChoiceOfDevice) => {
                ranks::choice_of_device(syntax, self.family())
            }
            (_, Construct::WithoutOpenMp) => requirements::without_openmp(syntax),
            (_, Construct::Save(names)) => Words::starting(syntax, "save").list("", names).finish(),
            (_, Construct::Code(lines)) if syntax == Syntax::C => {
                between(&format!("#ifdef {}", self.family().macro_name()), lines.clone(), C_CLOSING)
            }
            (_, Construct::Code(lines)) => lines.clone(),
            (_, Construct::AtomicBody) => {
                let directive = self.spell(syntax, &Construct::Atomic("update".into())).concat().join(" ");
                let pragma = format!("_Pragma(\"{}\")", directive.trim_start_matches("#pragma "));
                self.spell(
                    syntax,
                    &Construct::Code(vec![vec!["#define for(...)".into(), "for (__VA_ARGS__)".into(), pragma]]),
                )
            }
            (_, Construct::Guard(name, term)) => {
                vec![
                    [format!("#define {name}")]
                        .into_iter()
                        .chain(format!("({term})").split_inclusive("||").map(|word| word.trim().into()))
                        .collect(),
                ]
            }
            (_, Construct::Conditional(line)) => vec![vec![line.clone()]],
            (Self::OpenAcc, _) => openacc::spell(syntax, construct),
            (Self::OpenMp, _) => openmp::spell(syntax, construct),
            (Self::OpenMpTarget, _) => openmp_target::spell(syntax, construct),
            (Self::IntelOffload, _) => phi::spell(syntax, construct),
            (Self::Sunway, _) => sunway::spell(syntax, construct),
            (Self::Mhoat, _) => fpga::spell(syntax, construct),
        }
    }

    /// Refuses a program with a macro that would replace one of the dialect's words in some text.
    pub fn check_macros<'t>(self, sources: &Sources, text: impl Iterator<Item = &'t String>) -> Result<()> {
        let words = text
            .filter(|_| self != Self::OpenAcc)
            .flat_map(|text| text.split(|c: char| !c.is_alphanumeric() && c != '_'));
        let used: BTreeSet<&str> = words.filter(|word| self.own_words().split(' ').any(|own| own == *word)).collect();
        for file in sources.all().filter(|_| !used.is_empty()) {
            for line in 1..=file.line_count() {
                if let Some(name) = macro_defined_by(file.line(line)).filter(|name| used.contains(&**name)) {
                    let title = format!("the macro `{name}` would replace a word of the directives");
                    return Err(Error::new(title, "rename the macro").at(&file.path, line));
                }
            }
        }
        Ok(())
    }

    /// Its words that a macro could replace, beyond those of OpenACC, which the front ends look for.
    fn own_words(self) -> &'static str {
        match self {
            Self::OpenAcc => "",
            Self::OpenMp => "simd simdlen schedule dynamic lastprivate firstprivate",
            Self::OpenMpTarget => {
                "target teams distribute simd map to from tofrom alloc release end num_teams firstprivate"
            }
            Self::IntelOffload => {
                "simd simdlen schedule dynamic lastprivate firstprivate target mic in out inout nocopy length"
            }
            Self::Sunway => "local tile cache annotate entire dimension swapin order",
            Self::Mhoat => "target_dev GPU FPGA",
        }
    }
}

fn macro_defined_by(line: &[u8]) -> Option<Cow<'_, str>> {
    line.trim_ascii_start().starts_with(b"#").then_some(())?;
    let mut tokens = lex_c(line).skip(1).map(|(_, range)| String::from_utf8_lossy(&line[range]));
    tokens.next().filter(|first| first == "define").and(tokens.next())
}
