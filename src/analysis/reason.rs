//! Why a loop is where it is. Each code is stable, and comes with what the user can do.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::source::Span;

/// A loop with more is beyond advice.
const MAX_OBJECTIONS: usize = 200;

#[derive(Clone, Debug)]
pub struct Reason {
    pub code: Code,
    pub message: String,
    pub span: Span,
    /// The other line that is involved, such as the second access of a dependence.
    pub related: Option<Span>,
    /// A remedy for this case, in place of its code's.
    pub help: Option<&'static str>,
}

impl Reason {
    pub fn new(code: Code, span: Span, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), span, related: None, help: None }
    }

    pub fn with_help(self, help: &'static str) -> Self {
        Self { help: Some(help), ..self }
    }

    /// What it shares with the reasons that differ only in their places and figures.
    pub fn kind(&self) -> (&'static str, &str) {
        let mut is_quoted = false;
        let is_figure = |letter: char| {
            is_quoted ^= letter == '`';
            !is_quoted && letter.is_ascii_digit()
        };
        (self.code.id(), &self.message[..self.message.find(is_figure).unwrap_or(self.message.len())])
    }
}

/// Where a check sends what it finds against a loop. A proof ends at the first reason. Advice needs them all, and goes on
/// as if the user had removed each, so what it gets is no proof and must never reach a directive.
#[derive(Debug)]
pub enum Objections {
    Fatal,
    Noted(Vec<Reason>),
}

impl Objections {
    pub fn raise(&mut self, checked: Result<(), Reason>) -> Result<(), Reason> {
        let (Self::Noted(all), Err(reason)) = (&mut *self, &checked) else { return checked };
        if all.len() >= MAX_OBJECTIONS {
            return checked;
        }
        // A call that must leave the loop takes its other faults along.
        let covers = |known: &Reason| {
            let is_call = matches!(known.code, Code::SideEffect | Code::UnknownCall);
            known.span == reason.span && (is_call || known.code == reason.code)
                || is_call && known.related == Some(reason.span)
        };
        if !all.iter().any(covers) {
            all.push(reason.clone());
        }
        Ok(())
    }

    pub fn noted(&self) -> &[Reason] {
        if let Self::Noted(all) = self { all } else { &[] }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} on line {}: {}", self.code.id(), self.span.line, self.message)
    }
}

/// A code's entry in `reasons.toml`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Explanation {
    pub meaning: String,
    pub example: String,
    pub file: Option<String>,
    options: String,
    priced: Option<String>,
}

static EXPLANATIONS: LazyLock<BTreeMap<String, Explanation>> =
    LazyLock::new(|| toml::from_str(include_str!("reasons.toml")).unwrap_or_default());

impl Explanation {
    /// Those with which the example gets its code.
    pub fn options(&self) -> String {
        self.priced.clone().unwrap_or_else(|| format!("--all-safe {}", self.options))
    }
}

impl Code {
    /// Whether the loop could run on the device, and only its price keeps it on the host.
    pub fn is_cost(self) -> bool {
        use Code::{Contention, DeviceMemory, InnerIsBetter, TooSmall, TransfersDominate, UnknownSize};
        matches!(self, TooSmall | TransfersDominate | Contention | DeviceMemory | UnknownSize | InnerIsBetter)
    }

    /// The remedy for a reader who writes one of the languages.
    pub fn remedy_in(self, is_fortran: bool) -> &'static str {
        match (self, is_fortran) {
            (Self::MayAlias, false) => {
                "if they never overlap, declare the pointers `restrict`, or write `// genacc: no-overlap(a, b)` with their names above the loop"
            }
            (Self::MayAlias, true) => {
                "if they never overlap, write `! genacc: no-overlap(a, b)` with their names above the loop"
            }
            (Self::UnknownSubscript, false) => {
                "if no two iterations touch one element, write `// genacc: independent` above the loop; if it is scratch, give each iteration its own"
            }
            (Self::UnknownSubscript, true) => {
                "if no two iterations touch one element, write `! genacc: independent` above the loop; if it is scratch, give each iteration its own"
            }
            (Self::LoopForm, false) => "write the header as `for (i = a; i < b; i++)`, with the counter alone in it",
            (Self::LoopForm, true) => "write the header as `do i = a, b`, with a step that is a constant",
            (Self::IndirectData, true) => "pass the array to a procedure that holds the loop, or use one plain array",
            (Self::ErrorState, true) => "test the values themselves, and keep the default floating-point modes",
            _ => self.remedy(),
        }
    }

    pub fn explanation(self) -> Option<&'static Explanation> {
        EXPLANATIONS.get(self.id())
    }
}

macro_rules! codes {
    ($($variant:ident $id:literal $remedy:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Code {
            $($variant),*
        }

        impl Code {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn id(self) -> &'static str {
                match self {
                    $(Self::$variant => $id),*
                }
            }

            pub fn remedy(self) -> &'static str {
                match self {
                    $(Self::$variant => $remedy),*
                }
            }
        }
    };
}

codes! {
    NotCounted "not-counted" "write it as a counted loop whose bounds and counter the body leaves alone"
    EarlyExit "early-exit" "let the loop run to its end and record the finding in a reduction"
    SideEffect "side-effect" "move the call out of the loop, or compute its results beforehand"
    UnknownCall "unknown-call" "pass the file that defines it, or move it out of the loop"
    Volatile "volatile" "copy the value to an ordinary variable before the loop"
    CarriedScalar "carried-scalar" "compute the variable from the counter, or set it at the top of each iteration"
    LastValue "last-value" "set the variable again after the loop, or use another one inside it"
    StrictFp "strict-fp" "drop --strict-fp if a reordered sum is acceptable"
    Dependence "dependence" "write to a second array, or reorder the loops so that another one carries the dependence"
    UnknownSubscript "unknown-subscript" "write each element through a subscript that is linear in the counter, or assert `independent`"
    MayAlias "may-alias" "pass all of the program's files, use separate arrays, or assert `no-overlap`"
    Opaque "opaque" "move that construct into a function of its own"
    UserDirective "user-directive" "remove your directive, for example with `genacc strip --user-directives`, to let genacc plan this loop"
    LoopForm "loop-form" "write the header as `for (i = a; i < b; i++)` or `do i = a, b`, with the counter alone in it"
    NoRoom "no-room" "start the loop on a line of its own that nothing jumps to, in a file that genacc is given and can edit"
    MacroClash "macro-clash" "rename the macro or the variable"
    Inactive "inactive-code" "move the `#if` out of the loop, or make it an ordinary `if`"
    NotOnDevice "not-on-device" "use types and library routines that the device has"
    Routine "routine" "pass the callee everything that it uses as arguments"
    IndirectData "indirect-data" "copy the pointer to a local variable before the loop, or use one flat array"
    Unmappable "unmappable" "copy it to an ordinary variable before the loop, or pass it to a procedure that holds the loop"
    ArraySyntax "array-syntax" "write the statement as DO loops, which can run on the device too"
    UnknownExtent "unknown-extent" "keep the array and its size in variables that are in scope around the loop or its callers"
    Threads "threads" "leave other threads out, let signal handlers only set a flag, and wait for each receive in its own procedure with no loop between"
    ErrorState "error-state" "test the values themselves, for example with `isnan`, and keep the default floating-point modes"
    Unreachable "unreachable" "pass the file that calls it, or leave out the one with the main program"
    DeviceMemory "device-memory" "choose a machine with more memory, or a smaller size"
    UnknownSize "unknown-size" "give the real size with --param, or use --all-safe"
    TooSmall "too-small" "give the real size with -D or --param, or use --all-safe"
    TransfersDominate "transfers-dominate" "make the loops around it parallel too, so that its data can stay on the device"
    Contention "contention" "sum into a local scalar, and store that after the loop"
    InnerIsBetter "inner-is-better" "nothing: the loops inside it are offloaded instead"
    Offloaded "offloaded" "nothing: review the directive"
    KeepsDataOnDevice "keeps-data-on-device" "nothing: review the directive"
    Inside "inside" "nothing: it runs on the device with the loop around it"
    AssumesMacro "assumes-macro" "nothing: a test in the source stops a build or a run whose values the proof does not cover"
    Restructure "restructure" "pass --restructure to make this change"
    NotRestructured "not-restructured" "remove that cause, or make the change by hand"
    Restructured "restructured" "nothing: review the change"
    Skipped "skipped" "remove the assertion or the option to let genacc decide"
    Asserted "asserted" "check that it still holds whenever the code changes; `genacc verify` can help"
    Private "private" "nothing: review the directive"
    Atomic "atomic" "nothing: review the directive"
    LastPrivate "last-private" "nothing: review the directive"
    ArrayReduction "array-reduction" "nothing: review the directive"
    Tiled "tiled" "nothing: review the directive"
    Pipelined "pipelined" "nothing: review the directive"
    Dialect "dialect" "choose another --emit, or keep the data in plain arrays that every caller treats alike"
    Guarded "guarded" "nothing: the loop runs on the host when the test fails"
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::FileId;

    fn on_line(code: Code, line: u32, message: &str) -> Reason {
        Reason::new(code, Span { file: FileId(0), line }, message)
    }

    #[test]
    fn reasons_are_alike_up_to_their_figures_but_not_their_names() {
        let [first, later, other] =
            ["`u1` on line 3", "`u1` on line 45", "`u2` on line 3"].map(|text| on_line(Code::Dependence, 1, text));
        assert_eq!(first.kind(), later.kind());
        assert_ne!(first.kind(), other.kind());
    }

    #[test]
    fn an_objection_ends_a_proof_and_is_noted_once_for_advice() {
        let all = [(Code::SideEffect, 2), (Code::NotOnDevice, 2), (Code::Dependence, 3), (Code::Dependence, 3)];
        let mut objections = Objections::Noted(Vec::new());
        for (code, line) in all {
            assert!(Objections::Fatal.raise(Err(on_line(code, line, ""))).is_err());
            assert!(objections.raise(Err(on_line(code, line, ""))).is_ok());
        }
        assert_eq!(
            Vec::from_iter(objections.noted().iter().map(|reason| reason.code)),
            [Code::SideEffect, Code::Dependence]
        );
    }
}
