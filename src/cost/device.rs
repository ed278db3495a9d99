//! The time of one launch.

use super::roofline::{Bound, PlainLoad, longest, overlapped};
use super::{Machine, Spending};
use crate::profile::Operations;

/// The part of the shorter times that the longest does not hide. It also breaks ties between schedules.
const EXPOSED: f64 = 0.1;
/// What an integer division and an address take, in integer operations.
const INTEGER_DIVISION: f64 = 20.0;
const ADDRESS: f64 = 2.0;
/// The threads for each element with which `floating_atomic_s` is measured.
const ATOMIC_THREADS: f64 = 1024.0;

/// The work of one launch.
#[derive(Clone, Copy, Debug, Default)]
pub struct KernelLoad {
    /// They count for every lane that they keep busy, used or not.
    pub operations: Operations,
    /// The bytes that pass the first cache, the second cache and memory.
    pub bytes: [f64; 3],
    /// The accesses whose lanes are each on a line of their own.
    pub scattered_loads: f64,
    pub scattered_stores: f64,
    /// What one thread does one after another, with all threads that fit running side by side.
    pub serial_seconds: f64,
    /// The gangs whose results a reduction combines; 0 without one.
    pub reduced_gangs: f64,
    /// What the atomic updates of the busiest element take.
    pub atomic_seconds: f64,
    /// The share of the device's units that get no gang.
    pub idle_units: f64,
    /// What its private arrays add to the launch, in units of `private_launch_s`.
    pub private_launches: f64,
    pub plain: PlainLoad,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct KernelCost {
    pub spending: Spending,
    pub bound: Bound,
}

impl Machine {
    /// One atomic update of an element that some threads share. A floating-point one retries, the more often the more they are.
    pub fn atomic_seconds(&self, is_floating: bool, threads: f64) -> f64 {
        if is_floating {
            self.compiler.floating_atomic_s * (threads / ATOMIC_THREADS).sqrt()
        } else {
            self.device.atomic_s
        }
    }

    /// The whole device's time for some operations.
    fn compute_seconds(&self, work: &Operations) -> f64 {
        let device = &self.device;
        work.flops / device.flops_per_s
            + work.single_flops / device.single_flops_per_s
            + integers(work) / device.integer_operations_per_s
            + work.divisions / device.divisions_per_s
            + work.specials / device.specials_per_s
    }

    /// One thread's time for them.
    pub fn thread_seconds(&self, work: &Operations) -> f64 {
        let device = &self.device;
        let slow = work.divisions / device.divisions_per_s + work.specials / device.specials_per_s;
        (work.flops + work.single_flops + integers(work) + slow * device.flops_per_s) * device.operation_latency_s
    }

    /// One launch, with its overhead.
    pub fn kernel_cost(&self, load: &KernelLoad) -> KernelCost {
        let (device, runtime, work) = (&self.device, &self.compiler, &load.operations);
        let [first, second, memory] = load.bytes;
        let compute_s = self.compute_seconds(work);
        let cache = (first / device.first_cache_bytes_per_s + load.scattered_loads / device.scattered_loads_per_s)
            .max(second / device.cache_bytes_per_s + load.scattered_stores / device.scattered_stores_per_s);
        let memory_s = memory / device.memory_bytes_per_s;
        let running = overlapped(
            &[
                (compute_s / (1.0 - load.idle_units), Bound::Compute),
                (cache / (1.0 - load.idle_units), Bound::Cache),
                (memory_s, Bound::Memory),
                (load.atomic_seconds, Bound::Atomics),
                (load.serial_seconds, Bound::Latency),
            ],
            EXPOSED,
        );
        let reduction = match load.reduced_gangs {
            0.0 => 0.0,
            gangs => runtime.reduction_s + gangs * runtime.reduction_per_gang_s,
        };
        let launch = runtime.launch_s + load.private_launches * runtime.private_launch_s;
        let spending = Spending {
            kernel_s: launch + reduction + running.0,
            compute_s,
            memory_s: memory_s.max(cache),
            device_operations_j: work.flops * device.flop_j
                + work.single_flops * device.single_flop_j
                + integers(work) * device.integer_operation_j
                + work.divisions * device.division_j
                + work.specials * device.special_j
                + first * device.first_cache_byte_j
                + second * device.cache_byte_j
                + memory * device.memory_byte_j,
            roofline_s: load.plain.seconds(device.flops_per_s, device.memory_bytes_per_s),
            ..Spending::default()
        };
        KernelCost { spending, bound: longest([running, (reduction, Bound::Reduction), (launch, Bound::Launch)]).1 }
    }
}

fn integers(work: &Operations) -> f64 {
    work.integers + INTEGER_DIVISION * work.integer_divisions + ADDRESS * work.accesses
}
