//! A machine's description, as versioned JSON.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use serde::{Deserialize, Deserializer, Serialize};

use super::parameters::{Cores, Device, Fpga, Host, Link, RANGE, Runtime, Scratchpad};
use crate::source::{Error, Result};

pub const DEFAULT_MACHINE: &str = "h100-gcc";
pub const CLANG_MACHINE: &str = "h100-clang";
const FORMAT: u32 = 1;
const MAX_FILE_BYTES: u64 = 1 << 20;

const BUILT_IN: [(&str, &str); 13] = [
    ("h100-gcc", include_str!("../../cost-models/h100-gcc.json")),
    ("h200-gcc", include_str!("../../cost-models/h200-gcc.json")),
    ("a100-gcc", include_str!("../../cost-models/a100-gcc.json")),
    ("rtx4090-gcc", include_str!("../../cost-models/rtx4090-gcc.json")),
    ("h100-nvhpc", include_str!("../../cost-models/h100-nvhpc.json")),
    ("epyc9654", include_str!("../../cost-models/epyc9654.json")),
    ("xeon16-gcc", include_str!("../../cost-models/xeon16-gcc.json")),
    ("h100-gcc-openmp", include_str!("../../cost-models/h100-gcc-openmp.json")),
    ("h200-clang", include_str!("../../cost-models/h200-clang.json")),
    ("h100-clang", include_str!("../../cost-models/h100-clang.json")),
    ("phi7120p-icc", include_str!("../../cost-models/phi7120p-icc.json")),
    ("sw26010-swacc", include_str!("../../cost-models/sw26010-swacc.json")),
    ("h100-stratix10", include_str!("../../cost-models/h100-stratix10.json")),
];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Machine {
    #[serde(deserialize_with = "known_format")]
    pub format: u32,
    pub name: String,
    pub description: String,
    #[serde(default, skip_serializing_if = "Toolchain::is_gcc")]
    pub toolchain: Toolchain,
    pub host: Host,
    pub device: Device,
    pub link: Link,
    pub compiler: Runtime,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cores: Option<Cores>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scratchpad: Option<Scratchpad>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fpga: Option<Fpga>,
    /// By each parameter's path, such as `host.flops_per_s`.
    #[serde(default)]
    pub sources: BTreeMap<String, Source>,
}

/// The compilers that build the port.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Toolchain {
    #[default]
    Gcc,
    /// NVIDIA's HPC SDK.
    Nvhpc,
    /// LLVM's OpenMP offloading.
    Clang,
}

impl Toolchain {
    pub fn is_gcc(&self) -> bool {
        *self == Self::Gcc
    }
}

/// Where a parameter's value comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    Measured,
    DataSheet,
    #[default]
    Assumed,
}

fn known_format<'de, D: Deserializer<'de>>(deserializer: D) -> std::result::Result<u32, D::Error> {
    let format = u32::deserialize(deserializer)?;
    if format == FORMAT {
        Ok(format)
    } else {
        Err(serde::de::Error::custom(format!("format {format} is unknown; this genacc reads format {FORMAT}")))
    }
}

impl Machine {
    pub fn built_in() -> Result<Vec<Self>> {
        BUILT_IN.iter().map(|(name, _)| Self::load(Path::new(name))).collect()
    }

    /// A built-in machine by name, or a machine file.
    pub fn load(name_or_path: &Path) -> Result<Self> {
        if let Some((_, text)) = BUILT_IN.iter().find(|(name, _)| name_or_path.as_os_str() == *name) {
            return Self::parse(name_or_path, text.as_bytes());
        }
        let read = || {
            let mut text = Vec::new();
            match File::open(name_or_path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut text)? as u64 {
                ..=MAX_FILE_BYTES => Ok(text),
                _ => Err(io::Error::other(format!("it is larger than {} MiB", MAX_FILE_BYTES >> 20))),
            }
        };
        let text = read().map_err(|error| {
            Error::new(
                format!("not a built-in machine, nor a readable file: {error}"),
                "`genacc machines` lists the built-in ones",
            )
            .in_file(name_or_path)
        })?;
        Self::parse(name_or_path, &text)
    }

    pub fn parse(path: &Path, text: &[u8]) -> Result<Self> {
        let malformed = |cause: String| {
            let next_step = format!("`genacc machines {DEFAULT_MACHINE}` prints a valid machine file to start from");
            Error::new(format!("malformed machine file: {cause}"), next_step)
        };
        let mut machine: Self = serde_json::from_slice(text.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(text))
            .map_err(|error| malformed(error.to_string()).at(path, error.line().max(1) as u32))?;
        let mut given = std::mem::take(&mut machine.sources);
        let source = |(name, value): (&str, &mut f64)| {
            (name.to_owned(), given.remove(name).filter(|_| *value > 0.0).unwrap_or_default())
        };
        machine.sources = machine.parameters().map(source).collect();
        if let Some(name) = given.keys().next() {
            return Err(malformed(format!("`sources` names `{name}`, which is no parameter")).in_file(path));
        }
        machine.derive_missing();
        Ok(machine)
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).unwrap_or_default() + "\n"
    }

    /// Sets the parameter at a path, if a machine file could hold the value.
    pub fn set(&mut self, path: &str, value: f64, source: Source) {
        let found = self.parameters().find(|(name, _)| *name == path && RANGE.contains(&value));
        if let Some((_, own)) = found {
            *own = value;
            self.sources.insert(path.to_owned(), source);
        }
    }

    pub fn measured_count(&self) -> usize {
        self.sources.values().filter(|&&source| source == Source::Measured).count()
    }
}
