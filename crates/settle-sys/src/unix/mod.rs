//! Linux and macOS.

mod files;
mod locks;
mod places;
mod plugins;
mod process;
mod terminal;
#[cfg(any(test, not(target_os = "linux")))]
mod watchdog;

pub use files::*;
pub use locks::*;
pub use places::*;
pub use plugins::*;
pub use process::*;
pub use terminal::*;

/// musl's own allocator takes one lock for all threads, and is several times as slow.
#[cfg(target_env = "musl")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
