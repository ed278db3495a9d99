//! One row for each program of a suite, as a table, as JSON and as CSV.

use std::io::{self, Write};
use std::ops::Range;

use serde::Serialize;
use serde_json::json;

use super::{Report, write_table};

const SCHEMA: u32 = 1;
/// The columns of the text that only a verification fills.
const VERIFY_COLUMNS: Range<usize> = 6..9;

/// What is not known of a program, because it failed or was not run, is `None`.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Row {
    pub program: String,
    pub loops: Option<usize>,
    pub parallel: Option<usize>,
    pub offloaded: Option<usize>,
    /// The kernels' part of the predicted serial time.
    pub covered: Option<f64>,
    pub predicted_gain: Option<f64>,
    /// The reason code and the place of the first step of advice, or else of the hottest nest on the host.
    pub blocker: Option<&'static str>,
    pub blocker_at: Option<String>,
    pub verified: Option<&'static str>,
    pub serial_s: Option<f64>,
    pub gpu_s: Option<f64>,
    pub error: Option<String>,
    /// The measured part of the serial work that ran on the device.
    pub device_share: Option<f64>,
}

impl Report<'_> {
    pub fn row(&self) -> Row {
        let plan = self.plan;
        let blocker = self.first_obstacle();
        Row {
            loops: Some(plan.loops.len()),
            parallel: Some(plan.loops.iter().filter(|found| found.parallel).count()),
            offloaded: Some(self.offloaded().count()),
            covered: Some(self.covered_share()),
            predicted_gain: Some(if plan.kernels.is_empty() {
                1.0
            } else {
                plan.serial.seconds / plan.offloaded.seconds
            }),
            blocker: blocker.map(|(_, code)| code.id()),
            blocker_at: blocker.map(|(nest, _)| self.place(nest)),
            ..Row::default()
        }
    }
}

pub fn text(out: &mut impl Write, rows: &[Row]) -> io::Result<()> {
    let shown = |value: Option<String>| value.unwrap_or("-".into());
    let cells = |row: &Row| {
        let blocker = row.blocker.zip(row.blocker_at.as_ref()).map(|(code, place)| format!("{code} at {place}"));
        let counts = [row.loops, row.parallel, row.offloaded].map(|count| count.map(|count| count.to_string()));
        let figures = [
            row.covered.map(|share| format!("{:.0}%", 100.0 * share)),
            row.predicted_gain.map(|gain| format!("{gain:.2}x")),
            row.verified.map(String::from),
            row.serial_s.map(|seconds| format!("{seconds:.2} s")),
            row.gpu_s.map(|seconds| format!("{seconds:.2} s")),
            row.error.as_ref().map(|_| "failed".into()).or(blocker),
        ];
        [Some(row.program.clone())].into_iter().chain(counts).chain(figures).map(shown).collect::<Vec<_>>()
    };
    let header = [
        "program",
        "loops",
        "parallel",
        "offloaded",
        "covered",
        "predicted",
        "verified",
        "serial",
        "gpu",
        "top blocker",
    ];
    let mut table: Vec<Vec<String>> =
        [header.map(String::from).to_vec()].into_iter().chain(rows.iter().map(cells)).collect();
    if rows.iter().all(|row| row.verified.is_none()) {
        table.iter_mut().for_each(|row| _ = row.drain(VERIFY_COLUMNS));
    }
    write_table(out, &table)
}

/// `files` has each program's source files.
pub fn json(out: &mut impl Write, rows: &[Row], files: &[Vec<String>]) -> io::Result<()> {
    let with_files = |(row, files): (&Row, &Vec<String>)| {
        let mut entry = json!(row);
        entry["files"] = json!(files);
        entry
    };
    writeln!(
        out,
        "{:#}",
        json!({"schema": SCHEMA, "programs": rows.iter().zip(files).map(with_files).collect::<Vec<_>>()})
    )
}

pub fn csv(out: &mut impl Write, rows: &[Row]) -> io::Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    for row in rows {
        let [blocker_at, error] = [&row.blocker_at, &row.error].map(|cell| cell.as_deref().map(as_text));
        writer.serialize(Row { program: as_text(&row.program), blocker_at, error, ..row.clone() })?;
    }
    writer.flush()
}

/// A cell that no spreadsheet takes for a formula.
fn as_text(cell: &str) -> String {
    let is_formula = cell.starts_with(['\t', '\r']) || cell.trim_start().starts_with(['=', '+', '-', '@']);
    format!("{}{cell}", if is_formula { "'" } else { "" })
}
