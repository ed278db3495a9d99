//! The time of one parallel loop on ordinary cores.

use super::roofline::{Bound, longest, overlapped};
use super::{Cores, HostCost, KernelCost, Machine, Scratchpad, Spending};

/// The part of the shorter times that the longest does not hide.
const EXPOSED: f64 = 0.2;

/// The work of one run of the loop.
#[derive(Clone, Copy, Debug, Default)]
pub struct CoresLoad {
    /// What it costs the host's one core.
    pub serial: HostCost,
    /// The part of that which wider vectors save.
    pub saved_s: f64,
    /// The pieces that are dealt out to the cores.
    pub pieces: f64,
    /// How many values each core hands to a reduction.
    pub reduced: f64,
    pub atomics: f64,
    /// What each core waits for transfers. With a scratchpad, this replaces the host's caches.
    pub dma_s: Option<f64>,
}

impl Machine {
    pub fn cores_cost(&self, cores: &Cores, load: &CoresLoad) -> KernelCost {
        let (runtime, pieces) = (&self.compiler, load.pieces.max(1.0));
        // The last round of pieces may leave cores idle.
        let busy = pieces / (pieces / cores.count).ceil();
        let own_s = if load.dma_s.is_some() { load.serial.core_s } else { load.serial.seconds };
        let compute_s = (own_s - load.saved_s).max(0.0) / cores.speed / busy;
        let memory_s = load.dma_s.unwrap_or(load.serial.memory_bytes / self.device.memory_bytes_per_s);
        let atomic_s = load.atomics * self.device.atomic_s / busy.sqrt();
        // A core waits for its own transfers.
        let exposed = if load.dma_s.is_some() { 1.0 } else { EXPOSED };
        let running =
            overlapped(&[(compute_s, Bound::Compute), (memory_s, Bound::Memory), (atomic_s, Bound::Atomics)], exposed);
        let combining_s = runtime.reduction_per_gang_s + load.reduced * self.host.accumulation_s / cores.speed;
        let reduction = if load.reduced > 0.0 { runtime.reduction_s + cores.count * combining_s } else { 0.0 };
        let spending = Spending {
            kernel_s: runtime.launch_s + reduction + running.0,
            compute_s: compute_s * busy / cores.count,
            memory_s,
            device_operations_j: running.0 * busy / cores.count * (self.device.active_w - self.device.idle_w).max(0.0),
            roofline_s: (load.serial.core_s / cores.speed / cores.count).max(memory_s),
            ..Spending::default()
        };
        let bound = longest([running, (reduction, Bound::Reduction), (runtime.launch_s, Bound::Launch)]).1;
        KernelCost { spending, bound }
    }
}

impl Scratchpad {
    /// LogGP for one strided transfer, while `cores` share the bandwidth.
    pub fn transfer_seconds(&self, bytes: f64, rows: f64, cores: f64) -> f64 {
        self.latency_s + self.overhead_s + (rows - 1.0).max(0.0) * self.gap_s + bytes * cores / self.bytes_per_s
    }
}
