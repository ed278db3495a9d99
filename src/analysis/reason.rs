//! Why a loop is where it is. Each code is stable, and comes with what the user can do.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::source::Span;

#[derive(Clone, Debug)]
pub struct Reason {
    pub code: Code,
    pub message: String,
    pub span: Span,
    /// The other line that is involved, such as the second access of a dependence.
    pub related: Option<Span>,
}

impl Reason {
    pub fn new(code: Code, span: Span, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), span, related: None }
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
    UnknownSubscript "unknown-subscript" "write each element through a subscript that is linear in the counter"
    MayAlias "may-alias" "pass all of the program's files, use separate arrays, or declare C pointers `restrict`"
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
    Threads "threads" "run genacc on the serial version of the program, and let signal handlers only set a flag"
    ErrorState "error-state" "test the values themselves, for example with `isnan`, and keep the default floating-point modes"
    Unreachable "unreachable" "pass the file that calls it, or leave out the one with the main program"
    DeviceMemory "device-memory" "choose a machine with more memory, or a smaller size"
    UnknownSize "unknown-size" "give the real size with --param, or use --all-safe"
    TooSmall "too-small" "give the real size with -D or --param, or use --all-safe"
    TransfersDominate "transfers-dominate" "make the loops around it parallel too, so that its data can stay on the device"
    InnerIsBetter "inner-is-better" "nothing: the loops inside it are offloaded instead"
    Offloaded "offloaded" "nothing: review the directive"
    KeepsDataOnDevice "keeps-data-on-device" "nothing: review the directive"
    Inside "inside" "nothing: it runs on the device with the loop around it"
    AssumesMacro "assumes-macro" "nothing: a test in the source stops a build or a run whose values the proof does not cover"
    Restructure "restructure" "pass --restructure to make this change"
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
