//! Clang 19 with libomptarget. It keeps those of GCC's limits that guard a result.

use super::{Capabilities, gcc};

pub const OPENMP: Capabilities = Capabilities {
    // The driver passes a kernel's arguments.
    has_steady_launches: true,
    has_simd_lanes: false,
    offloads_fortran: false,
    // The GPU's code generator has no dynamic stack, and Clang refuses even a pointer to such a type.
    has_variable_length_arrays: false,
    folds_wide_literals: false,
    ..gcc::OPENMP
};
