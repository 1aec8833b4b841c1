//! The state file, its journal and its lock.

mod dependency_lists;
mod format;
mod journal;
mod layout;
mod ledger;
mod local;
mod lock;
mod memory;
mod model;
mod notes;
mod storage;

pub use journal::{CANCEL_LINE, Journal, Record};
pub use ledger::{Found, Input, Keeping, Ledger};
pub use local::{Backup, JournalFile, LocalStorage};
pub use lock::LockInfo;
pub use memory::{MemoryFiles, MemoryStorage};
pub use model::*;
pub use notes::{Difference, Doubt, DoubtCause, Notes};
pub use storage::{Access, Explained, Storage};
