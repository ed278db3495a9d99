//! Roofline: code takes as long as the resource that it loads most.

use super::Machine;
use crate::profile::Traffic;

/// The work of one loop's own statements on the host, summed over a run.
#[derive(Clone, Copy, Debug, Default)]
pub struct HostLoad {
    pub flops: f64,
    pub integer_operations: f64,
    /// Iterations that wait for the previous one's sum.
    pub accumulations: f64,
    pub cache_bytes: f64,
    pub memory_bytes: f64,
}

/// The work of one launch.
#[derive(Clone, Copy, Debug, Default)]
pub struct KernelLoad {
    /// Operations count for every lane that they keep busy, used or not.
    pub flops: f64,
    pub integer_operations: f64,
    pub cache_bytes: f64,
    pub memory_bytes: f64,
    /// What one thread does one after another, with all threads that fit running side by side.
    pub serial_loads: f64,
    pub serial_operations: f64,
    pub serial_vector_loops: f64,
    /// The gangs whose results a reduction combines; 0 without one.
    pub reduced_gangs: f64,
    /// What the atomic updates of the busiest element take.
    pub atomic_seconds: f64,
}

impl Machine {
    pub fn add_traffic(&self, load: &mut HostLoad, traffic: Traffic, executions: f64) {
        *if traffic.footprint <= self.host.cache_bytes { &mut load.cache_bytes } else { &mut load.memory_bytes } +=
            traffic.bytes * executions;
    }

    pub fn host_seconds(&self, load: &HostLoad) -> f64 {
        let host = &self.host;
        let compute = load.flops / host.flops_per_s + load.integer_operations / host.integer_operations_per_s;
        let memory = load.cache_bytes / host.cache_bytes_per_s + load.memory_bytes / host.memory_bytes_per_s;
        compute.max(memory).max(load.accumulations * host.accumulation_s)
    }

    /// One atomic update of an element that others update too. A floating-point one retries, the more often the more threads run.
    pub fn atomic_seconds(&self, is_floating: bool, threads: f64) -> f64 {
        const MEASURED_THREADS: f64 = 65536.0;
        if is_floating {
            self.compiler.floating_atomic_s * (threads / MEASURED_THREADS).sqrt()
        } else {
            self.device.atomic_s
        }
    }

    /// One launch, with its overhead.
    pub fn kernel_seconds(&self, load: &KernelLoad) -> f64 {
        let (device, runtime) = (&self.device, &self.compiler);
        let bounds = [
            load.flops / device.flops_per_s + load.integer_operations / device.integer_operations_per_s,
            load.cache_bytes / device.cache_bytes_per_s,
            load.atomic_seconds,
            load.memory_bytes / device.memory_bytes_per_s,
            load.serial_loads * device.load_latency_s
                + load.serial_operations * device.operation_latency_s
                + load.serial_vector_loops * runtime.vector_loop_s,
        ];
        let reduction = if load.reduced_gangs > 0.0 {
            runtime.reduction_s + load.reduced_gangs * runtime.reduction_per_gang_s
        } else {
            0.0
        };
        // The bounds overlap, but never perfectly; that also breaks ties between schedules.
        const EXPOSED: f64 = 0.1;
        let longest = bounds.into_iter().fold(0.0, f64::max);
        runtime.launch_s + reduction + longest + EXPOSED * (bounds.iter().sum::<f64>() - longest)
    }
}
