//! LogGP: what it costs to cross the link.

use super::{Machine, Spending};
use crate::profile::hit_rate;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    ToDevice,
    ToHost,
}

impl Machine {
    /// The host waits for each message, so the next starts after latency and overhead, or after the gap if that is longer.
    pub fn transfer_seconds(&self, bytes: f64, direction: Direction) -> f64 {
        let link = &self.link;
        let [latency, overhead, gap, bandwidth] = match direction {
            Direction::ToDevice => [link.latency_s, link.overhead_s, link.gap_s, link.to_device_bytes_per_s],
            Direction::ToHost => {
                [link.to_host_latency_s, link.to_host_overhead_s, link.to_host_gap_s, link.to_host_bytes_per_s]
            }
        };
        // The driver copies through a buffer of its own, which is quicker from the host's cache.
        let cached = hit_rate(bytes, self.host.last_cache_bytes);
        let per_byte = cached / link.cached_bytes_per_s.max(bandwidth) + (1.0 - cached) / bandwidth;
        (latency + overhead).max(gap) + bytes.max(0.0) * per_byte
    }

    /// Some seconds of transfers, before their bytes are counted.
    pub fn link_spending(&self, seconds: f64) -> Spending {
        Spending { link_s: seconds, link_bytes: seconds * self.link.to_device_bytes_per_s, ..Spending::default() }
    }

    /// Giving a block room on the device and taking it away again, with the copies asked for.
    pub fn mapping_seconds(&self, bytes: f64, copies_in: bool, copies_out: bool) -> f64 {
        let copy = |happens: bool, direction| if happens { self.transfer_seconds(bytes, direction) } else { 0.0 };
        self.compiler.mapping_s + copy(copies_in, Direction::ToDevice) + copy(copies_out, Direction::ToHost)
    }
}
