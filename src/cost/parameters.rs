//! A machine's parameters. A name's ending gives its unit. Those with a formula are optional in a machine file.

use serde::{Deserialize, Deserializer, Serialize};

use super::Machine;

pub const RANGE: std::ops::RangeInclusive<f64> = 1e-30..=1e30;

macro_rules! parameters {
    (|$machine:ident| $(
        $(#[$doc:meta])* $group:ident: $name:ident {
            $($(#[$required_doc:meta])* $required:ident,)*;
            $($(#[$optional_doc:meta])* $optional:ident = $default:expr,)*
        }
    )*) => {
        $(
            $(#[$doc])*
            #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
            #[serde(deny_unknown_fields)]
            pub struct $name {
                $($(#[$required_doc])* #[serde(deserialize_with = "positive")] pub $required: f64,)*
                $($(#[$optional_doc])* #[serde(default, deserialize_with = "positive")] pub $optional: f64,)*
            }
        )*

        impl Machine {
            /// Each parameter with its path.
            pub(super) fn parameters(&mut self) -> impl Iterator<Item = (&'static str, &mut f64)> {
                [$(
                    $((concat!(stringify!($group), ".", stringify!($required)), &mut self.$group.$required),)*
                    $((concat!(stringify!($group), ".", stringify!($optional)), &mut self.$group.$optional),)*
                )*].into_iter()
            }

            /// Gives a value to each optional parameter that was left out, and so is zero.
            pub(super) fn derive_missing(&mut self) {
                let $machine = self;
                $($(if $machine.$group.$optional == 0.0 {
                    $machine.$group.$optional = f64::clamp($default, *RANGE.start(), *RANGE.end());
                })*)*
            }
        }
    };
}

parameters! { |m|
    /// One core.
    host: Host {
        /// Without vectors.
        flops_per_s,
        /// It limits all operations and accesses together.
        integer_operations_per_s,
        /// From one addition of a running sum to the next.
        accumulation_s,
        /// The second cache.
        cache_bytes,
        cache_bytes_per_s,
        memory_bytes_per_s,
        active_w,
        /// While it waits for the device.
        waiting_w,;
        vector_flops_per_s = m.host.flops_per_s,
        single_vector_flops_per_s = m.host.vector_flops_per_s,
        /// Between independent ones. A square root counts as a division, and an exponential as one special function.
        division_s = 8.0 / m.host.flops_per_s,
        integer_division_s = 8.0 / m.host.integer_operations_per_s,
        special_s = 25.0 / m.host.flops_per_s,
        /// Between dependent ones.
        multiplication_s = m.host.accumulation_s,
        division_latency_s = 4.0 * m.host.accumulation_s,
        /// Starting and ending a loop.
        loop_s = 8.0 / m.host.integer_operations_per_s,
        first_cache_bytes = m.host.cache_bytes.min(32768.0),
        last_cache_bytes = m.host.cache_bytes,
        last_cache_bytes_per_s = m.host.memory_bytes_per_s,
        /// One of many scattered accesses.
        cache_access_s = 64.0 / m.host.cache_bytes_per_s,
        last_cache_access_s = 64.0 / m.host.last_cache_bytes_per_s,
        memory_access_s = 64.0 / m.host.memory_bytes_per_s,
        /// The pages whose addresses it remembers, and what an access to another costs on top.
        tlb_pages = 2048.0,
        page_walk_s = m.host.memory_access_s / 2.0,
        first_touch_bytes_per_s = m.host.memory_bytes_per_s / 5.0,
        flop_j = m.host.working_w() / m.host.flops_per_s,
        cache_byte_j = m.host.working_w() / m.host.cache_bytes_per_s,
        memory_byte_j = m.host.working_w() / m.host.memory_bytes_per_s,
    }

    device: Device {
        /// In double precision.
        flops_per_s,
        integer_operations_per_s,
        memory_bytes,
        memory_bytes_per_s,
        /// The second cache.
        cache_bytes_per_s,
        /// The least that one thread's access fetches.
        sector_bytes,
        /// What one thread waits for a load from memory.
        load_latency_s,
        /// What one thread waits for an operation.
        operation_latency_s,
        resident_threads,
        resident_gangs,
        /// The threads that run in lockstep.
        lanes,
        /// All of it, while a typical kernel runs, and while none does.
        active_w,
        idle_w,;
        single_flops_per_s = m.device.flops_per_s,
        divisions_per_s = m.device.flops_per_s / 8.0,
        specials_per_s = m.device.flops_per_s / 25.0,
        /// Its multiprocessors.
        units = (m.device.resident_threads / 2048.0).max(1.0),
        /// What each thread has while all resident threads run.
        thread_registers = 32.0,
        first_cache_bytes_per_s = 2.0 * m.device.cache_bytes_per_s,
        /// What one multiprocessor can use of the second cache.
        cache_bytes = 2e7,
        cache_latency_s = m.device.load_latency_s / 2.0,
        /// Accesses whose lanes are each on a line of their own.
        scattered_loads_per_s = m.device.first_cache_bytes_per_s / 32.0,
        scattered_stores_per_s = m.device.cache_bytes_per_s / 128.0,
        /// From one atomic update of an integer to the next of the same.
        atomic_s = 1e-9,
        /// On top of `idle_w`: while any kernel runs, and while arithmetic or memory runs at its full rate.
        awake_w = 0.02 * m.device.working_w(),
        compute_w = m.device.working_w(),
        memory_w = m.device.working_w(),
        flop_j = m.device.compute_w / m.device.flops_per_s,
        single_flop_j = m.device.compute_w / m.device.single_flops_per_s,
        integer_operation_j = m.device.compute_w / m.device.integer_operations_per_s,
        division_j = m.device.compute_w / m.device.divisions_per_s,
        special_j = m.device.compute_w / m.device.specials_per_s,
        first_cache_byte_j = m.device.memory_w / m.device.first_cache_bytes_per_s / 4.0,
        cache_byte_j = m.device.memory_w / m.device.cache_bytes_per_s / 2.0,
        memory_byte_j = m.device.memory_w / m.device.memory_bytes_per_s * 0.8,
    }

    /// LogGP. Without a prefix, a time is for the way to the device.
    link: Link {
        latency_s,
        overhead_s,
        to_device_bytes_per_s,
        to_host_bytes_per_s,;
        gap_s = m.link.overhead_s,
        to_host_latency_s = m.link.latency_s,
        to_host_overhead_s = m.link.overhead_s,
        to_host_gap_s = m.link.gap_s,
        /// For a message that fits the host's last cache.
        cached_bytes_per_s = m.link.to_device_bytes_per_s.min(m.link.to_host_bytes_per_s),
        active_w = 0.02 * m.device.idle_w,
        byte_j = m.link.active_w / m.link.to_device_bytes_per_s,
    }

    /// The compiler's and its runtime's costs and limits.
    compiler: Runtime {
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
        wide_vector,;
        /// The same as `vector_loop_s` with a reduction.
        vector_reduction_s = m.compiler.vector_loop_s,
        /// The same as the device's `atomic_s` for a floating-point number, that 1,024 threads share.
        floating_atomic_s = 5e-6,
        /// What private arrays add to a launch, and what one thread waits for an element.
        private_launch_s = 0.01 * m.compiler.launch_s,
        private_access_s = m.device.cache_latency_s,
        /// The iterations whose loads overlap in a loop that stores nothing.
        unrolling = 4.0,
    }
}

/// The groups that only some machines have. All their parameters are required.
macro_rules! extras {
    ($($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            $($(#[$field_doc])* #[serde(deserialize_with = "positive")] pub $field: f64,)*
        }
    )*};
}

extras! {
    /// The device as ordinary cores.
    Cores {
        count,
        /// That of one on scalar code, where the host's is 1.
        speed,
        vector_bytes,
    }

    /// Each core's own memory, and the DMA that fills it, as LogGP.
    Scratchpad {
        /// What the runtime leaves of it for data.
        bytes,
        /// What each array takes that goes through the software cache.
        cache_bytes,
        latency_s,
        overhead_s,
        /// From one row of a strided transfer to the next.
        gap_s,
        /// Of all cores together.
        bytes_per_s,
        /// A load or a store that goes straight to main memory.
        direct_access_s,
    }

    /// A second device, with a link of its own.
    Fpga {
        cycles_per_s,
        /// The operations that one nest may lay out.
        operations,
        addition_cycles,
        multiplication_cycles,
        division_cycles,
        special_cycles,
        memory_cycles,
        memory_bytes_per_s,
        link_latency_s,
        link_bytes_per_s,
        launch_s,
        /// Loading its configuration.
        start_up_s,
        active_w,
    }
}

impl Host {
    fn working_w(&self) -> f64 {
        (self.active_w - self.waiting_w).max(0.01 * self.active_w)
    }
}

impl Device {
    fn working_w(&self) -> f64 {
        (self.active_w - self.idle_w).max(0.01 * self.active_w)
    }
}

fn positive<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    let value = f64::deserialize(deserializer)?;
    if RANGE.contains(&value) {
        Ok(value)
    } else {
        Err(serde::de::Error::custom(format!("{value} is not a positive number from 1e-30 to 1e30")))
    }
}
