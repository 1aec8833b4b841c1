//! Running other programs.

use std::ffi::OsStr;
use std::process::Command;

/// A program by its path, or by a name that is looked for in `PATH`.
pub fn program(name: impl AsRef<OsStr>) -> Command {
    Command::new(name)
}

/// Has the system's shell run a line.
pub fn shell(line: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", line]);
    command
}
