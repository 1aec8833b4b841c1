//! All that is particular to an operating system.

mod files;
mod programs;

pub use files::*;
pub use programs::{program, shell};
