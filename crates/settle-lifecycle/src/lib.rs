//! The life of one object: read, decide, write and verify. It knows no graph, so any loop can drive it.

mod action;
mod decide;
mod event;
mod halt;
mod policy;
mod pool;
mod retry;
pub mod rules;
mod runtime;
mod secrets;
pub mod single;
mod subject;
mod waiting;

pub use action::{Action, Reason};
pub use decide::Decision;
pub use event::{Activity, Event, InvocationStage, Observer};
pub use halt::{Errors, Fallible, Halt, Refusal};
pub use policy::Policy;
pub use pool::gate::Traffic;
pub use pool::{Account, Accounts, Build, Company, Connection, Placement, ProviderPool};
pub use runtime::{Runtime, Surroundings};
pub use subject::*;
pub use waiting::{Cause, LONG_WAIT, Obstacle, Wait, Waiter, Waits};
