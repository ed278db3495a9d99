//! The parameters of the device, the link and the compiler's runtime.

use super::fit::{Fit, excess, mean};

/// The benchmarks that keep the whole device busy with arithmetic, each with its rate and its energy.
const ARITHMETIC: [(&str, &str, &str); 5] = [
    ("device.flop", "device.flops_per_s", "device.flop_j"),
    ("device.single_flop", "device.single_flops_per_s", "device.single_flop_j"),
    ("device.integer", "device.integer_operations_per_s", "device.integer_operation_j"),
    ("device.division", "device.divisions_per_s", "device.division_j"),
    ("device.special", "device.specials_per_s", "device.special_j"),
];
/// The same for its memories, from the nearest.
const MEMORIES: [(&str, &str, &str); 3] = [
    ("device.first_cache", "device.first_cache_bytes_per_s", "device.first_cache_byte_j"),
    ("device.second_cache", "device.cache_bytes_per_s", "device.cache_byte_j"),
    ("device.memory", "device.memory_bytes_per_s", "device.memory_byte_j"),
];
/// The gangs of the two reductions, and the sizes of the messages that fit the host's cache and that do not.
const GANGS: [f64; 2] = [16.0, 512.0];
const CACHED_MESSAGE: f64 = (1 << 23) as f64;
const LARGE_MESSAGE: f64 = (1 << 27) as f64;

impl Fit<'_> {
    pub fn device(&mut self) -> Option<()> {
        let (results, launch) = (self.results, self.results.value("runtime.launch")?);
        for (path, name) in [
            ("device.lanes", "device.lanes"),
            ("device.units", "device.units"),
            ("device.resident_threads", "device.threads"),
            ("device.resident_gangs", "device.gangs"),
            ("device.memory_bytes", "device.size"),
        ] {
            self.set_exactly(path, results.value(name));
        }
        // Each half of the cache serves its own multiprocessors.
        self.set_exactly("device.cache_bytes", results.value("device.cache").map(|bytes| bytes / 2.0));
        for (name, path, _) in ARITHMETIC.into_iter().chain(MEMORIES) {
            self.set_rate(path, results.net(name, launch));
        }
        self.set_rate("device.scattered_loads_per_s", results.net("device.scattered_load", launch));
        self.set_rate("device.scattered_stores_per_s", results.net("device.scattered_store", launch));
        for (path, name) in [
            ("device.operation_latency_s", "device.operation_chain"),
            ("device.cache_latency_s", "device.cache_chain"),
            ("device.load_latency_s", "device.memory_chain"),
            ("device.atomic_s", "device.atomic"),
            ("compiler.floating_atomic_s", "runtime.floating_atomic"),
            ("compiler.vector_loop_s", "runtime.vector_loop"),
            ("compiler.vector_reduction_s", "runtime.vector_reduction"),
        ] {
            self.set(path, results.net(name, launch));
        }
        self.runtime(launch);
        self.link("link.send", "", "to_device");
        self.link("link.fetch", "to_host_", "to_host");
        let cached = ["link.send", "link.fetch"].map(|name| results.value(&format!("{name}.{CACHED_MESSAGE}")));
        self.set("link.cached_bytes_per_s", mean(cached).map(|seconds| CACHED_MESSAGE / seconds));
        self.device_energy()
    }

    fn runtime(&mut self, launch: f64) -> Option<()> {
        let value = |name: &str| self.results.value(name);
        self.set("compiler.launch_s", Some(launch));
        self.set("compiler.start_up_s", self.results.curve("runtime.start").plateau(0.0, f64::MAX));
        self.set("compiler.unpooled_launch_s", value("runtime.unpooled_launch").map(|whole| excess(whole, launch)));
        self.set("compiler.mapping_s", value("runtime.mapping"));
        let private = value("runtime.private_launch");
        self.set("compiler.private_launch_s", private.map(|whole| excess(whole, launch)));
        self.set(
            "compiler.private_access_s",
            private.and_then(|whole| self.results.net("runtime.private_access", whole)),
        );
        let [few, many] = GANGS.map(|gangs| value(&format!("runtime.reduction.{gangs}")));
        let per_gang = excess(many?, few?) / (GANGS[1] - GANGS[0]);
        self.set("compiler.reduction_per_gang_s", Some(per_gang));
        self.set("compiler.reduction_s", Some(excess(few?, launch + GANGS[0] * per_gang)));
        Some(())
    }

    /// A message of one word takes L + o, and a large one G for each byte.
    fn link(&mut self, name: &str, prefix: &str, direction: &str) -> Option<()> {
        let value = |ending: &str| self.results.value(&format!("{name}.{ending}"));
        let word = value("8")?;
        let large = value(&LARGE_MESSAGE.to_string()).map(|whole| LARGE_MESSAGE / excess(whole, word));
        self.set(&format!("link.{direction}_bytes_per_s"), large);
        let overhead = value("overhead")?.min(0.99 * word);
        self.set(&format!("link.{prefix}overhead_s"), Some(overhead));
        self.set(&format!("link.{prefix}latency_s"), Some(word - overhead));
        self.set(&format!("link.{prefix}gap_s"), value("gap").map(|gap| gap.min(word)));
        Some(())
    }

    /// Each benchmark adds one kind of work to those before it, so the energies follow one by one.
    fn device_energy(&mut self) -> Option<()> {
        let draw = |name: &str| self.results.device_draw(name);
        let idle_w = draw("device.rest")?.watts;
        self.set("device.idle_w", Some(idle_w));
        self.set("device.awake_w", draw("device.operation_chain").map(|draw| excess(draw.watts, idle_w)));
        let base_w = idle_w + self.machine.device.awake_w;
        let busy = ARITHMETIC.into_iter().chain(MEMORIES).map(|entry| entry.0).chain(["runtime.launch"]);
        self.set("device.active_w", mean(busy.map(|name| Some(draw(name)?.watts))));
        self.set("device.compute_w", mean(ARITHMETIC.map(|entry| Some(excess(draw(entry.0)?.watts, base_w)))));
        self.set("device.memory_w", mean(MEMORIES.map(|entry| Some(excess(draw(entry.0)?.watts, base_w)))));
        for (name, _, path) in ARITHMETIC {
            self.set(path, draw(name).map(|draw| draw.joules(base_w, 0.0)));
        }
        // With each word go an addition and an address.
        let mut known = (self.machine.device.flop_j + 3.0 * self.machine.device.integer_operation_j) / 8.0;
        for (name, _, path) in MEMORIES {
            let joules = draw(name)?.joules(base_w, known);
            self.set(path, Some(joules));
            known += joules;
        }
        let copies = ["link.send", "link.fetch"].map(|name| draw(&format!("{name}.{LARGE_MESSAGE}")));
        self.set("link.active_w", mean(copies.map(|draw| Some(excess(draw?.watts, idle_w)))));
        self.set("link.byte_j", mean(copies.map(|draw| Some(draw?.joules(idle_w, 0.0) / LARGE_MESSAGE))));
        Some(())
    }
}
