//! Roofline: code takes about as long as the resource that it loads most.

/// What limits a nest on one side.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Bound {
    #[default]
    Compute,
    /// Operations or loads that wait for each other.
    Latency,
    Cache,
    Memory,
    Atomics,
    Reduction,
    Launch,
}

impl Bound {
    pub fn name(self) -> &'static str {
        match self {
            Self::Compute => "compute",
            Self::Latency => "latency",
            Self::Cache => "cache",
            Self::Memory => "memory",
            Self::Atomics => "atomics",
            Self::Reduction => "reduction",
            Self::Launch => "launch",
        }
    }
}

pub(super) fn longest(times: impl IntoIterator<Item = (f64, Bound)>) -> (f64, Bound) {
    times.into_iter().fold((0.0, Bound::Compute), |longest, next| if next.0 > longest.0 { next } else { longest })
}

/// Resources overlap, but not perfectly: the longest time, and the `exposed` part of the others.
pub(super) fn overlapped(times: &[(f64, Bound)], exposed: f64) -> (f64, Bound) {
    let (seconds, bound) = longest(times.iter().copied());
    (seconds + exposed * (times.iter().map(|time| time.0).sum::<f64>() - seconds), bound)
}

/// All that the textbook Roofline knows, which reports show for comparison.
#[derive(Clone, Copy, Debug, Default)]
pub struct PlainLoad {
    pub flops: f64,
    /// Those of the accesses that move with their loop.
    pub bytes: f64,
}

impl PlainLoad {
    pub(super) fn seconds(self, flops_per_s: f64, bytes_per_s: f64) -> f64 {
        (self.flops / flops_per_s).max(self.bytes / bytes_per_s)
    }
}
