//! What a run on the stand-in device measured: how much of the serial work left the host, and which lines move data.
//!
//! The share is one less the work that the annotated program does outside its kernels, over the serial program's work.
//! Both are host code under the same flags, so it does not depend on how GCC builds a kernel for the CPU.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use bstr::ByteSlice;

use super::Workshop;
use super::build::{Additions, words};
use super::locate::Located;
use super::process::number;
use super::runs::Trial;
use crate::source::Result;

/// Merging the ends of two blocks would charge one of them, or its call, to the other.
const METER_FLAGS: &str = "-fsanitize-coverage=trace-pc -fno-optimize-sibling-calls -fno-crossjumping -fno-ipa-icf";
const METER_LINK: &str = "-Wl,--wrap=memcpy,--wrap=memmove,--wrap=memset -Wl,--no-as-needed";

#[derive(Debug)]
pub struct Measured {
    /// From 0 to 1. `None` if a program ended without giving its count.
    pub device_share: Option<f64>,
    pub transfers: u64,
    /// Those with the most bytes come first.
    pub lines: Vec<LineTraffic>,
}

#[derive(Debug)]
pub struct LineTraffic {
    /// `None` for all the code that has no line.
    pub place: Option<Located>,
    pub bytes: u64,
    pub transfers: u64,
}

/// What the device reports for one call in the program.
struct Site<'a> {
    bytes: u64,
    transfers: u64,
    code: &'a [u8],
}

impl Workshop<'_> {
    /// What makes a build count its work.
    pub(super) fn meter(&self) -> Result<Additions> {
        let mut shared = words(METER_LINK);
        shared.push(self.watch()?.into());
        Ok(Additions { compile: words(METER_FLAGS), shared, ..Additions::default() })
    }

    pub(super) fn measure(&self, trial: &Trial) -> Result<Measured> {
        let (serial, all) = (self.serial_work()?, trial.run.count("work"));
        let on_host = all.saturating_sub(trial.run.count("kernel-work"));
        let device_share = (serial > 0 && all > 0).then(|| serial.saturating_sub(on_host) as f64 / serial as f64);

        let reported = trial.run.reported("site");
        let sites: Vec<Site> = reported.iter().filter_map(|line| Site::read(line)).collect();
        let codes: Vec<&[u8]> = sites.iter().map(|site| site.code).collect();
        let mut by_place = BTreeMap::new();
        for (site, place) in sites.iter().zip(self.locate_all(&codes, &trial.build, &self.annotated)?) {
            let line = by_place.entry(place.clone()).or_insert(LineTraffic { place, bytes: 0, transfers: 0 });
            line.bytes += site.bytes;
            line.transfers += site.transfers;
        }
        let mut lines: Vec<LineTraffic> = by_place.into_values().collect();
        lines.sort_by_key(|line| Reverse(line.bytes));
        Ok(Measured { device_share, transfers: trial.run.count("transfers"), lines })
    }
}

impl<'a> Site<'a> {
    fn read(line: &'a [u8]) -> Option<Self> {
        let mut fields = line.splitn_str(3, " ");
        Some(Self { bytes: number(fields.next()?)?, transfers: number(fields.next()?)?, code: fields.next()? })
    }
}
