//! Running a module's test files. It knows no terminal and no flags.
//!
//! [`Tests`] are the files with the configurations that they test. A [`Suite`] has the providers for them, runs a
//! file into a [`Course`], and cleans up after that.

mod assertions;
mod clean_up;
mod course;
mod double;
mod doubles;
mod effects;
mod expectations;
mod keeping;
mod made_up;
mod names;
mod report;
mod run;
mod stage;
mod suite;
mod tests;

pub use course::Course;
pub use report::*;
pub use suite::{Suite, SuiteOptions};
pub use tests::{Selection, Tests};
