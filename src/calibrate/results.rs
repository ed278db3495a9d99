//! What the benchmarks printed. `benchmarks/meter.h` describes the lines.

use std::collections::BTreeMap;
use std::path::Path;

use crate::cost::Toolchain;
use crate::source::{Error, Result, read_text};

pub const FILE_NAME: &str = "results.txt";
const MAX_BYTES: u64 = 1 << 20;

#[derive(Debug, Default)]
pub struct Results {
    pub processor: Option<String>,
    pub card: Option<String>,
    pub toolchain: Toolchain,
    lines: BTreeMap<String, Vec<f64>>,
}

/// A benchmark's power, and the units of work that it did in a second meanwhile.
#[derive(Clone, Copy)]
pub struct Draw {
    pub watts: f64,
    pub rate: f64,
}

impl Results {
    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE_NAME);
        let next_step = "run the run.sh that `calibrate --stage` wrote, and bring its results.txt back";
        if !path.exists() {
            return Err(Error::new("the benchmarks have no results", next_step).in_file(folder));
        }
        let mut results = Self::default();
        for (at, line) in read_text(&path, MAX_BYTES)?.lines().enumerate().filter(|(_, line)| !line.trim().is_empty()) {
            let (name, rest) = line.trim().split_once(char::is_whitespace).unwrap_or((line, "?"));
            let number = |word: &str| word.parse().ok().filter(|value: &f64| value.is_finite() && *value >= 0.0);
            match name {
                "processor" => results.processor = Some(rest.trim().into()),
                "card" => results.card = Some(rest.trim().into()),
                "toolchain" if rest == "clang" => results.toolchain = Toolchain::Clang,
                _ => {
                    let numbers = rest.split_whitespace().map(number).collect::<Option<_>>();
                    let refuse = || Error::new("this is no benchmark's result", next_step).at(&path, at as u32 + 1);
                    results.lines.insert(name.into(), numbers.ok_or_else(refuse)?);
                }
            }
        }
        results
            .value("host.flop")
            .ok_or_else(|| Error::new("the host's results are missing", next_step).in_file(&path))?;
        Ok(results)
    }

    fn column(&self, name: &str, column: usize) -> Option<f64> {
        self.lines.get(name)?.get(column).copied().filter(|&value| value > 0.0)
    }

    /// The seconds for one unit of work, or a fact.
    pub fn value(&self, name: &str) -> Option<f64> {
        self.column(name, 0)
    }

    /// The same without some seconds that each call spent on other things.
    pub fn net(&self, name: &str, overhead: f64) -> Option<f64> {
        let gross = self.value(name)?;
        Some((gross - overhead / self.column(name, 1)?).max(0.05 * gross))
    }

    pub fn host_draw(&self, name: &str) -> Option<Draw> {
        Some(Draw { rate: self.column(name, 2)?, watts: self.column(name, 3)? })
    }

    pub fn device_draw(&self, name: &str) -> Option<Draw> {
        Some(Draw { rate: self.column(name, 2)?, watts: self.column(name, 4)? })
    }

    /// The results named `PREFIX.SIZE`, by size.
    pub fn curve(&self, prefix: &str) -> Curve {
        let point = |name: &String| {
            let size = name.strip_prefix(prefix)?.strip_prefix('.')?.parse::<u64>().ok()?;
            Some((size as f64, self.value(name)?))
        };
        let mut points: Vec<(f64, f64)> = self.lines.keys().filter_map(point).collect();
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        Curve(points)
    }
}

pub struct Curve(Vec<(f64, f64)>);

impl Curve {
    pub fn largest_size(&self) -> Option<f64> {
        Some(self.0.last()?.0)
    }

    /// The median over some sizes.
    pub fn plateau(&self, least: f64, most: f64) -> Option<f64> {
        let mut times: Vec<f64> =
            self.0.iter().filter(|point| (least..=most).contains(&point.0)).map(|point| point.1).collect();
        times.sort_by(f64::total_cmp);
        Some((times.get(times.len().checked_sub(1)? / 2)? + times[times.len() / 2]) / 2.0)
    }

    /// The last size at which it rises through the middle between two times.
    pub fn knee(&self, low: f64, high: f64) -> Option<f64> {
        let middle = (low + high) / 2.0;
        let pair = self.0.windows(2).rfind(|pair| pair[0].1 <= middle && middle < pair[1].1)?;
        Some(pair[0].0 * (pair[1].0 / pair[0].0).powf((middle - pair[0].1) / (pair[1].1 - pair[0].1)))
    }
}
