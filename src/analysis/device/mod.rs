//! Whether a parallel loop can also be a kernel, and what must be on the device for that.
//!
//! `site` checks that a directive can go on the loop: it has the form that compilers accept and room above it, and neither the user's
//! own directives (`claims`) nor threads, signals, `errno` (`environment`) or MPI (`messages`) stand in the way.
//! `needs` goes through the loop and
//! all that it calls, and collects the routines, the static variables that those read (`globals`), the pointers that it follows
//! (`indirect`) and the names that its clauses must cover (`data_names`). The result is a [`Needs`], or the first reason against one.

mod claims;
mod data_names;
mod environment;
mod globals;
mod indirect;
mod messages;
mod needs;
mod openmp;
mod site;
#[cfg(test)]
mod tests;

pub use self::claims::UserClaims;
use self::environment::Environment;
pub use self::indirect::Indirection;
use self::messages::Messages;
pub use self::needs::{INACTIVE, Needs};
use crate::analysis::dependence::DependenceFacts;
use crate::analysis::layer::builds_on;

/// Tells what a loop needs in order to run on a device.
#[derive(Debug)]
pub struct DeviceFacts<'a> {
    below: DependenceFacts<'a>,
    environment: Environment,
    pub messages: Messages,
}

builds_on!(DeviceFacts, DependenceFacts);

impl<'a> DeviceFacts<'a> {
    pub fn new(below: DependenceFacts<'a>) -> Self {
        let environment = Environment::new(below.program, &below.calls, &below.points_to, &below.effects);
        Self { environment, messages: Messages::new(&below), below }
    }
}
