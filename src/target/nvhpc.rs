//! NVIDIA's HPC SDK. No output has run under it, so it keeps those of GCC's limits that guard a result.

use super::{Capabilities, gcc};

pub const OPENACC: Capabilities = Capabilities {
    has_steady_launches: true,
    names_routines_in_callers: true,
    copies_frames: false,
    fits_gangs: true,
    shared_frame_bytes: i64::MAX,
    ..gcc::OPENACC
};
