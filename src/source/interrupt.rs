//! Ctrl-C and its kin, held back while stopping at once would leave files or processes behind.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};

use super::{Error, Result};

static IS_IMMEDIATE: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
static IS_REQUESTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| {
    let flag = Arc::<AtomicBool>::default();
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        _ = signal_hook::flag::register_conditional_default(signal, IS_IMMEDIATE.clone());
        _ = signal_hook::flag::register(signal, flag.clone());
    }
    // With a handler, a write past the limit on file sizes fails like one to a full disk.
    _ = signal_hook::flag::register(SIGXFSZ, Arc::default());
    flag
});

/// From here on, a signal only takes effect at the next `check`.
pub fn defer() {
    LazyLock::force(&IS_REQUESTED);
    IS_IMMEDIATE.store(false, Ordering::SeqCst);
}

/// Lets signals end the process again, after a last `check`.
pub fn resume(state: &str) -> Result<()> {
    IS_IMMEDIATE.store(true, Ordering::SeqCst);
    check(state)
}

pub fn is_requested() -> bool {
    IS_REQUESTED.load(Ordering::Relaxed)
}

/// `state` tells the user what became of their files.
pub fn check(state: &str) -> Result<()> {
    match is_requested() {
        true => Err(Error::new(format!("interrupted; {state}"), "run the same command again")),
        false => Ok(()),
    }
}
