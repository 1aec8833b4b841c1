//! All that is particular to an operating system. No other crate asks which one it runs on.
//!
//! `unix` and `windows` give the same names, which are documented in `unix`.

pub mod paths;
mod private;
#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod system;

use std::env::{self, consts};
use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

pub use private::{PrivateFile, private_file, write_private_file};
pub use system::*;

/// Tells a file from every other, and from what it was before a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    /// The volume, and the file's number on it.
    pub identity: (u64, u64),
    length: u64,
    modified: (i64, i64),
    /// Seconds since 1970, and nanoseconds. Unlike `modified`, no program that copies or unpacks sets it.
    pub changed: (i64, i64),
}

pub struct Account {
    pub name: String,
    pub home: PathBuf,
}

/// What [`EchoOff`] hides.
#[derive(Clone, Copy, PartialEq)]
pub enum Echo {
    Everything,
    /// Such as the `^C` of an interrupt.
    ControlKeys,
}

/// A path within the folder that an environment variable names.
pub type Place = (&'static str, &'static str);

/// This machine as packages name it: `linux_amd64`.
pub fn platform() -> String {
    let system = match consts::OS {
        "macos" => "darwin",
        other => other,
    };
    let processor = match consts::ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        "x86" => "386",
        other => other,
    };
    format!("{system}_{processor}")
}

/// What `~` stands for. As in tofu, `HOME` outranks the user's profile on Windows too.
pub fn home_folder() -> Option<PathBuf> {
    env::var_os("HOME").filter(|home| !home.is_empty()).map(PathBuf::from).or_else(env::home_dir)
}

/// Fills in a `~` that is the whole first part.
pub fn from_home(path: impl AsRef<Path>) -> PathBuf {
    let path = path.as_ref();
    path.strip_prefix("~").ok().and_then(|rest| Some(home_folder()?.join(rest))).unwrap_or_else(|| path.to_owned())
}

/// As in Go, the working folder goes by the name in `PWD`, links and all. A link may be moved, so ask once for
/// a run, and open nothing by the answer.
pub fn as_the_shell_names(folder: &Path) -> PathBuf {
    let named = env::var_os("PWD").map(PathBuf::from);
    named.filter(|named| cfg!(unix) && named.is_absolute() && is_same_file(named, folder)).unwrap_or(folder.into())
}

/// Whether two names are of one environment variable.
pub fn is_same_variable(first: &OsStr, second: &str) -> bool {
    if cfg!(windows) { first.eq_ignore_ascii_case(second) } else { first == second }
}

/// Where the user's programs keep what they can make again.
pub fn cache_folder() -> Option<PathBuf> {
    let root = |name| if name == "HOME" { env::home_dir() } else { env::var_os(name).map(PathBuf::from) };
    CACHE_FOLDERS.iter().find_map(|(name, within)| Some(root(*name).filter(|root| root.is_absolute())?.join(within)))
}

/// Has the system's shell run a line.
pub fn shell(line: &str) -> Command {
    let mut command = program(SHELL[0]);
    command.args([SHELL[1], line]);
    command
}

/// Whether `path` still leads to the open `file`.
pub fn is_file_at(file: &File, path: &Path) -> io::Result<bool> {
    Ok(Some(Stamp::of_open(file)?.identity) == identity(path))
}

/// Whether both exist and are one file, through whatever links and mounts.
pub fn is_same_file(first: impl AsRef<Path>, second: impl AsRef<Path>) -> bool {
    identity(first.as_ref()).is_some_and(|first| Some(first) == identity(second.as_ref()))
}

fn identity(path: &Path) -> Option<(u64, u64)> {
    Stamp::of(path).ok().map(|stamp| stamp.identity)
}

/// For a folder that is yet to be made, the nearest one above it decides.
pub fn may_write_in(folder: &Path) -> bool {
    use io::ErrorKind::{NotFound, PermissionDenied, ReadOnlyFilesystem};
    let answers = folder.ancestors().chain([Path::new(".")]).map(check_write_access);
    let answer = answers.map(|answer| answer.map_err(|error| error.kind())).find(|answer| *answer != Err(NotFound));
    !matches!(answer, Some(Err(PermissionDenied | ReadOnlyFilesystem)))
}

/// A part that is not known is empty.
pub fn user_at_host() -> String {
    // A static build cannot ask a directory service.
    let user = account().map(|account| account.name).or_else(|| env::var("USER").ok());
    format!("{}@{}", user.unwrap_or_default(), host_name())
}
