//! What `--dump` prints of the values and the plan. It is for people who work on genacc, and its form may change.
//!
//! Statements (`s12`) and variables (`n.3`) have the numbers that they have in the printed IR.

mod plan;
mod values;

pub use self::plan::PlanDump;
pub use self::values::ValuesDump;
use crate::analysis::values::Operation;

/// A sum of products, each with its coefficient.
fn sum(terms: impl Iterator<Item = (i64, Vec<String>)>) -> String {
    let mut text = String::new();
    for (coefficient, mut factors) in terms {
        if coefficient.unsigned_abs() != 1 || factors.is_empty() {
            factors.insert(0, coefficient.unsigned_abs().to_string());
        }
        text += match (text.is_empty(), coefficient < 0) {
            (true, false) => "",
            (true, true) => "-",
            (false, false) => " + ",
            (false, true) => " - ",
        };
        text += &factors.join("*");
    }
    if text.is_empty() { "0".into() } else { text }
}

fn list<T>(items: impl IntoIterator<Item = T>, show: impl Fn(T) -> String) -> String {
    items.into_iter().map(show).collect::<Vec<_>>().join(", ")
}

fn operation(operation: Operation, a: &str, b: &str) -> String {
    match operation {
        Operation::Binary(op) => format!("(({a}) {op} ({b}))"),
        Operation::Min => format!("min({a}, {b})"),
        Operation::Max => format!("max({a}, {b})"),
        Operation::Wrap(ty) => format!("{ty}({a})"),
    }
}
