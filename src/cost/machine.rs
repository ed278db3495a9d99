//! A machine's description, as versioned JSON.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use serde::{Deserialize, Deserializer, Serialize};

use crate::source::{Error, Result};

pub const DEFAULT_MACHINE: &str = "h100-gcc";
const FORMAT: u32 = 1;
const MAX_FILE_BYTES: u64 = 1 << 20;

const BUILT_IN: [(&str, &str); 2] = [
    ("h100-gcc", include_str!("../../cost-models/h100-gcc.json")),
    ("h200-gcc", include_str!("../../cost-models/h200-gcc.json")),
];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Machine {
    #[serde(deserialize_with = "known_format")]
    pub format: u32,
    pub name: String,
    pub description: String,
    pub host: Host,
    pub device: Device,
    pub link: Link,
    pub compiler: Runtime,
}

/// Declares a group of parameters, each of which must be a positive number.
macro_rules! parameters {
    ($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            $($(#[$field_doc])* #[serde(deserialize_with = "positive")] pub $field: f64,)*
        }
    };
}

parameters! {
    /// One core.
    Host {
        flops_per_s,
        integer_operations_per_s,
        /// From one addition of a running sum to the next.
        accumulation_s,
        cache_bytes,
        cache_bytes_per_s,
        memory_bytes_per_s,
        active_w,
        /// While it waits for the device.
        waiting_w,
    }
}

parameters! {
    Device {
        flops_per_s,
        integer_operations_per_s,
        memory_bytes,
        memory_bytes_per_s,
        cache_bytes_per_s,
        /// The least that one thread's access fetches.
        sector_bytes,
        /// What one thread waits for a statement's loads.
        load_latency_s,
        /// What one thread waits for an operation.
        operation_latency_s,
        resident_threads,
        resident_gangs,
        /// The threads that run in lockstep.
        lanes,
        /// From one atomic update of an integer to the next of the same.
        #[serde(default = "defaults::atomic_s")]
        atomic_s,
        active_w,
        idle_w,
    }
}

parameters! {
    /// LogGP: a message costs `latency + overhead + bytes / bandwidth`.
    Link {
        latency_s,
        overhead_s,
        to_device_bytes_per_s,
        to_host_bytes_per_s,
    }
}

parameters! {
    /// The compiler's and its runtime's costs and limits.
    Runtime {
        start_up_s,
        launch_s,
        /// What a launch costs on top while no small block is on the device.
        unpooled_launch_s,
        /// The largest block that counts as small.
        pooled_block_bytes,
        /// Allocating and freeing one block of device memory.
        mapping_s,
        reduction_s,
        reduction_per_gang_s,
        /// Starting and ending one inner vector loop.
        vector_loop_s,
        /// The most threads that a gang can have whatever the kernel.
        threads_per_gang,
        /// The vector length for long loops.
        wide_vector,
        /// The same as the device's `atomic_s` for a floating-point number, among 65,536 threads.
        #[serde(default = "defaults::floating_atomic_s")]
        floating_atomic_s,
    }
}

/// For the parameters that a file in this format may lack.
mod defaults {
    pub fn atomic_s() -> f64 {
        1e-9
    }

    pub fn floating_atomic_s() -> f64 {
        5e-6
    }
}

fn positive<'de, D: Deserializer<'de>>(deserializer: D) -> std::result::Result<f64, D::Error> {
    let value = f64::deserialize(deserializer)?;
    if (1e-30..=1e30).contains(&value) {
        Ok(value)
    } else {
        Err(serde::de::Error::custom(format!("{value} is not a positive number from 1e-30 to 1e30")))
    }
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
        serde_json::from_slice(text.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(text)).map_err(|error| {
            let next_step = format!("`genacc machines {DEFAULT_MACHINE}` prints a valid machine file to start from");
            Error::new(format!("malformed machine file: {error}"), next_step).at(path, error.line().max(1) as u32)
        })
    }
}
