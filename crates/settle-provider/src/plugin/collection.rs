//! How seldom a plugin collects its garbage. That trades memory for time, and a run may not need more than under tofu.
//!
//! `GOMEMLIMIT` is of no use here: a provider that has outgrown it collects all the time, and is five times as slow.

use super::process::Program;

/// Such a provider builds thousands of types when it starts, and tofu holds hundreds of megabytes of their schemas.
const LARGE_EXECUTABLE_BYTES: u64 = 100 << 20;

/// The value for `GOGC`, by which the heap may grow between collections. Without one it is the user's, or 100 percent
/// as under tofu.
pub fn growth_percent(program: &Program) -> Option<&'static str> {
    let is_large = || program.executable.metadata().is_ok_and(|file| file.len() >= LARGE_EXECUTABLE_BYTES);
    if std::env::var_os("GOGC").is_some() {
        None
    } else if program.is_stateless {
        // It is replaced before it gets large.
        Some("400")
    } else {
        is_large().then_some("200")
    }
}
