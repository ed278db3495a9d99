//! What the tests share: a scratch project, the checks of verdicts, runs and errors, and the test device.

pub mod changes;
pub mod device;
mod disguises;
pub mod errors;
mod machines;
mod project;
pub mod runs;
mod verdicts;
mod verification;

pub use disguises::check_same_result;
pub use machines::{eager_machine, slow_atomics, slow_launches};
pub use project::{Project, Report, Run, repository, repository_text};
pub use verdicts::{check, check_fixed, check_free, check_with};
pub use verification::{MEMORY, ORDER};

/// Flags that shrink the programs whose sizes are macros.
pub const SMALL_SIZE: &str = "-DN=32 -DSTEPS=10";

/// A program that is worth offloading, with a kernel, resident data and an `update`.
pub const SMOOTHING: &str = "\
int printf(const char *, ...);
#ifndef N
#define N 4000000
#endif
#ifndef STEPS
#define STEPS 5000
#endif
static double a[N], b[N];
int main(void) {
    for (int i = 0; i < N; i++)
        a[i] = i % 7;
    for (int t = 0; t < STEPS; t++) {
        for (int i = 1; i < N - 1; i++)
            b[i] = 0.5 * (a[i - 1] + a[i + 1]);
        for (int i = 1; i < N - 1; i++)
            a[i] = b[i] + 1;
        printf(\"%f\\n\", a[5]);
    }
    return 0;
}
";
