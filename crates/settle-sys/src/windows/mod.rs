//! Windows 10 and later.
#![expect(unsafe_code, reason = "the standard library has no range locks, access lists, jobs or console modes")]

mod access;
mod files;
mod locks;
mod places;
mod plugins;
mod process;
mod terminal;

use std::io;

pub use access::*;
pub use files::*;
pub use locks::*;
pub use places::*;
pub use plugins::*;
pub use process::*;
pub use terminal::*;

/// For the calls that fail with zero.
fn check(outcome: i32) -> io::Result<()> {
    if outcome == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
