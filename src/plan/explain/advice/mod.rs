//! What the user could do for a faster plan, and what each step would gain.
//!
//! 1. `blocked` proves each hot loop on the host again, going on past each objection. That gives all of its obstacles, and
//!    the kernel that it would be without them. Loops that are rightly serial are left out.
//! 2. `sketch` prices a set of nests in one pass, with the data on the device and a transfer wherever the host uses it.
//!    Those uses are obstacles too.
//! 3. `obstacles` joins the reasons that are alike, since one kind of edit mends them all.
//! 4. `steps` looks for the fewest obstacles whose removal gains most. One alone often gains nothing, because the next
//!    nest pulls the data back, so a step may hold several. The planner itself then prices the program without them.
//!
//! Each part has a budget that counts statements, so the advice is the same on any machine.

mod blocked;
mod obstacles;
mod sketch;
mod steps;

pub use self::obstacles::Obstacle;
pub use self::steps::Step;
