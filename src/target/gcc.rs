//! GCC 12 and 14 with libgomp. Each limit was seen on a GPU or on a separate-memory device, or is a compile error.

use super::Capabilities;

pub const OPENACC: Capabilities = Capabilities {
    follows_addresses: true,
    // The runtime allocates a small block for each launch's arguments. Only while another lives does the driver pool those.
    has_steady_launches: false,
    // libgomp takes any two empty mappings for the same one, and stops.
    maps_empty_arrays: false,
    // It multiplies the trip counts unchecked.
    widens_collapsed_counts: false,
    // That upsets libgomp's reference counts.
    nests_descriptors: false,
    keeps_any_fortran_array: true,
    maps_common_by_member: true,
    names_routines_in_callers: false,
    copies_frames: true,
    // It always fills the device, and each gang then updates a reduction in turn.
    fits_gangs: false,
    has_simd_lanes: true,
    offloads_fortran: true,
    has_variable_length_arrays: true,
    folds_wide_literals: true,
    // Workers and wide vectors get a kernel's whole frame through 48 KiB of shared memory.
    shared_frame_bytes: 16 << 10,
    team_threads: 8,
    // Most of 128 KiB.
    team_stack_bytes: 104 << 10,
};

pub const OPENMP: Capabilities = Capabilities {
    // `omp_target_is_present` takes no size.
    follows_addresses: false,
    // Without a construct's end, a hidden pointer would enter too, and nothing would take it off the device again.
    keeps_any_fortran_array: false,
    maps_common_by_member: false,
    copies_frames: false,
    ..OPENACC
};
