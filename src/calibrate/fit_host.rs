//! The host's parameters.

use super::fit::{Fit, excess, mean};

/// What `short_loop` issues besides starting its loop.
const SHORT_LOOP_OPERATIONS: f64 = 12.0;
/// The stream that `host.c` meters in the second cache.
const CACHED_STREAM: &str = "host.stream.262144";

impl Fit<'_> {
    pub fn host(&mut self) {
        let value = |name: &str| self.results.value(name);
        for (path, name) in [
            ("host.flops_per_s", "host.flop"),
            ("host.vector_flops_per_s", "host.vector_flop"),
            ("host.single_vector_flops_per_s", "host.single_vector_flop"),
            ("host.integer_operations_per_s", "host.integer"),
            ("host.first_touch_bytes_per_s", "host.first_touch"),
        ] {
            self.set_rate(path, value(name));
        }
        for (path, name) in [
            ("host.division_s", "host.division"),
            ("host.integer_division_s", "host.integer_division"),
            ("host.special_s", "host.special"),
            ("host.accumulation_s", "host.sum_chain"),
            ("host.division_latency_s", "host.division_chain"),
        ] {
            self.set(path, value(name));
        }
        let host = self.machine.host.clone();
        self.set("host.multiplication_s", value("host.product_chain").map(|both| excess(both, host.accumulation_s)));
        let body = SHORT_LOOP_OPERATIONS / host.integer_operations_per_s;
        self.set("host.loop_s", value("host.short_loop").map(|whole| excess(whole, body)));
        self.set_exactly("host.first_cache_bytes", value("host.first_cache"));
        self.set_exactly("host.cache_bytes", value("host.second_cache"));
        self.host_memory();
        self.host_energy();
    }

    /// A core of a shared machine gets only part of the last cache, so its size is read off the curves.
    fn host_memory(&mut self) -> Option<()> {
        let [stream, gather, column] =
            ["host.stream", "host.gather", "host.column"].map(|name| self.results.curve(name));
        let (host, largest) = (self.machine.host.clone(), stream.largest_size()?);
        let levels = [
            (2.0 * host.first_cache_bytes, host.cache_bytes / 2.0),
            (1.5 * host.cache_bytes, 4.0 * host.cache_bytes),
            (largest / 8.0, largest),
        ];
        let [streamed, gathered] =
            [&stream, &gather].map(|curve| levels.map(|(least, most)| curve.plateau(least, most)));
        for (level, name) in ["cache", "last_cache", "memory"].into_iter().enumerate() {
            self.set_rate(&format!("host.{name}_bytes_per_s"), streamed[level]);
            self.set(&format!("host.{name}_access_s"), gathered[level]);
        }
        let knees = [(&stream, streamed), (&gather, gathered)]
            .map(|(curve, times)| Some(curve.knee(times[1]?, times[2]?)?.ln()));
        self.set("host.last_cache_bytes", mean(knees).map(|log| log.exp().max(host.cache_bytes)));
        let (near, far) = (column.plateau(0.0, 512.0)?, column.plateau(4096.0, 8192.0)?);
        self.set("host.tlb_pages", column.knee(near, far));
        // Every eighth element of a column starts a new line.
        self.set("host.page_walk_s", Some(excess(far, near + self.machine.host.memory_access_s / 8.0)));
        Some(())
    }

    fn host_energy(&mut self) -> Option<()> {
        let largest = format!("host.stream.{}", self.results.curve("host.stream").largest_size()?);
        let [chain, flop, cache, memory] =
            ["host.sum_chain", "host.flop", CACHED_STREAM, &largest].map(|name| self.results.host_draw(name));
        let waiting_w = self.results.host_draw("device.operation_chain").or(chain)?.watts;
        self.set("host.waiting_w", Some(waiting_w));
        self.set("host.active_w", mean([chain, flop, cache, memory].map(|draw| Some(draw?.watts))));
        for (path, draw) in [("host.flop_j", flop), ("host.cache_byte_j", cache), ("host.memory_byte_j", memory)] {
            self.set(path, draw.map(|draw| draw.joules(waiting_w, 0.0)));
        }
        Some(())
    }
}
