//! What a finished plan tells the user: each loop's decision, each nest's forecast, and what crosses the link.

pub mod array_syntax;
pub mod decisions;
pub mod forecast;
pub mod traffic;
