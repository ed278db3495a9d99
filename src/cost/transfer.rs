//! LogGP: what it costs to cross the link.

use super::Machine;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    ToDevice,
    ToHost,
}

impl Machine {
    pub fn transfer_seconds(&self, bytes: f64, direction: Direction) -> f64 {
        let link = &self.link;
        let bandwidth =
            if direction == Direction::ToDevice { link.to_device_bytes_per_s } else { link.to_host_bytes_per_s };
        link.latency_s + link.overhead_s + bytes.max(0.0) / bandwidth
    }

    /// Giving a block room on the device and taking it away again, with the copies asked for.
    pub fn mapping_seconds(&self, bytes: f64, copies_in: bool, copies_out: bool) -> f64 {
        let copy = |happens: bool, direction| if happens { self.transfer_seconds(bytes, direction) } else { 0.0 };
        self.compiler.mapping_s + copy(copies_in, Direction::ToDevice) + copy(copies_out, Direction::ToHost)
    }
}
