//! The state file, its journal and its lock.

mod format;
mod journal;
mod ledger;
mod local;
mod lock;
mod memory;
mod model;
mod notes;
mod sys;

pub use journal::{CANCEL_LINE, Journal, Record};
pub use ledger::{Explained, Ledger, Storage};
pub use local::{Access, LocalStorage};
pub use lock::LockInfo;
pub use memory::{MemoryFiles, MemoryStorage};
pub use model::*;
pub use notes::{Difference, Doubt, DoubtCause, Notes};
pub use sys::{private_file, write_private_file};
