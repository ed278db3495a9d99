//! What a finished plan tells the user: each loop's decision, each nest's forecast, what crosses the link, and
//! what to do next.

pub mod advice;
pub mod array_syntax;
pub mod decisions;
pub mod forecast;
mod repetition;
pub mod traffic;
