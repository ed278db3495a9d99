//! Ctrl-C and its kin, held back while stopping at once would leave files or processes behind.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;

use super::{Error, Result};

const SIGNALS: [i32; 3] = [SIGINT, SIGTERM, SIGHUP];

static IS_IMMEDIATE: AtomicBool = AtomicBool::new(false);
static TEMPORARY: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
static IS_REQUESTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| {
    let flag = Arc::<AtomicBool>::default();
    for signal in SIGNALS {
        _ = signal_hook::flag::register(signal, flag.clone());
    }
    if let Ok(mut signals) = Signals::new(SIGNALS) {
        _ = std::thread::Builder::new().spawn(move || signals.forever().for_each(end_unless_deferred));
    }
    // With a handler, a write past the limit on file sizes fails like one to a full disk.
    _ = signal_hook::flag::register(SIGXFSZ, Arc::default());
    flag
});

fn end_unless_deferred(signal: i32) {
    if IS_IMMEDIATE.load(Ordering::SeqCst) {
        for folder in TEMPORARY.lock().unwrap_or_else(PoisonError::into_inner).iter() {
            _ = std::fs::remove_dir_all(folder);
        }
        _ = signal_hook::low_level::emulate_default_handler(signal);
    }
}

/// For a scratch folder that is still needed after `resume`.
pub fn remove_on_signal(folder: &Path) {
    TEMPORARY.lock().unwrap_or_else(PoisonError::into_inner).push(folder.to_owned());
}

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
