//! What the two loops share: the schedule, write budgets and the breaker, logs, and the health and metrics server.
//! [`folder`] is the loop of `settle reconcile`.

mod budget;
pub mod folder;
mod history;
mod logging;
mod schedule;
mod server;

pub use budget::ProviderBudget;
pub use history::{IntendedWrite, Refusal, WriteHistory};
pub use logging::start_logging;
pub use schedule::{backoff, jittered};
pub use server::{Health, listen, serve};
