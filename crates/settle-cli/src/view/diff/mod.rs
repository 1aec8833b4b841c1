//! The difference between two values, as a tree that is then written in the familiar layout.

mod align;
mod compare;
#[cfg(test)]
mod tests;
mod tree;
mod write;

pub use compare::{compare_objects, compare_values, unchanged};
pub use tree::Diff;
pub use write::{Layout, write_body, write_listed, write_outputs};
