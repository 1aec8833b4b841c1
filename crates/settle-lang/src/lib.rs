//! Expression evaluation and the built-in functions.

mod access;
mod call;
mod conditional;
mod constraint;
mod evaluate;
mod failure;
pub mod functions;
mod involved;
mod iteration;
mod operators;
mod references;
mod scope;
mod template;

pub use constraint::TypeConstraint;
pub use evaluate::{constant, evaluate, evaluate_as};
pub use involved::with_values;
pub use iteration::elements;
pub use references::{Use, references, uses};
pub use scope::{Bindings, Environment, Reference, Scope, Variables};
