//! What `-json` prints, in the formats that OpenTofu publishes.

mod actions;
mod checks;
mod configuration;
mod functions;
pub mod hooks;
pub mod listings;
pub mod members;
mod modules;
mod plan;
mod reports;
pub mod stacks;
mod state;
pub mod stream;
mod value;
pub mod waiting;
mod why;

pub use configuration::{configuration, lone_module};
pub use functions::functions;
pub use plan::plan;
pub use reports::{status, validation};
pub use state::{outputs, state};
pub use value::plain;
pub use why::why;
