//! What a person or a program gets to see. Text is always built with colour, which the terminal may strip.

mod change;
pub mod diagnostic;
mod diff;
mod event;
pub mod fixes;
pub mod graph;
pub mod json;
pub mod lens;
pub mod literal;
pub mod plan;
pub mod progress;
pub mod query;
pub mod review;
pub mod stacks;
pub mod state;
pub mod status;
pub mod test;
#[cfg(test)]
mod tests;
pub mod verdict;
pub mod why;
pub mod wording;
