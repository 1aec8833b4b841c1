//! All that this crate asks of Unix: private files, locks, and the identity of files and users.

use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, fcntl};
use nix::libc;
use nix::unistd::{User, gethostname, getuid};

const OWNER_ONLY: u32 = 0o600;

/// Options that create a missing file for its owner alone. A file that exists keeps its permissions.
pub fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.create(true).mode(OWNER_ONLY);
    options
}

/// Writes a file in place, and leaves it to its owner alone even if it existed.
pub fn write_private_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = private_file().write(true).truncate(true).open(path)?;
    // A device is not ours to change.
    if file.metadata()?.is_file() {
        file.set_permissions(Permissions::from_mode(OWNER_ONLY))?;
    }
    file.write_all(bytes)
}

/// Locks a whole file. `false` if another process has it.
///
/// The other engines' `fcntl` locks do not see `flock`, and a plain `fcntl` lock ends when any descriptor of the file
/// closes. A lock on the open file description conflicts with theirs, and lasts as long as `file`.
pub(crate) fn try_lock(file: &File) -> io::Result<bool> {
    let whole_file =
        libc::flock { l_type: libc::F_WRLCK as _, l_whence: libc::SEEK_SET as _, l_start: 0, l_len: 0, l_pid: 0 };
    match fcntl(file, FcntlArg::F_OFD_SETLK(&whole_file)) {
        Ok(_) => Ok(true),
        Err(Errno::EAGAIN | Errno::EACCES) => Ok(false),
        Err(error) => Err(error.into()),
    }
}

/// Whether `path` still leads to the open `file`.
pub(crate) fn is_file_at(file: &File, path: &Path) -> io::Result<bool> {
    let inode = file.metadata()?.ino();
    Ok(fs::metadata(path).is_ok_and(|current| current.ino() == inode))
}

/// A part that is not known is empty.
pub(crate) fn user_at_host() -> String {
    let user = User::from_uid(getuid()).ok().flatten().map(|user| user.name).unwrap_or_default();
    format!("{user}@{}", gethostname().unwrap_or_default().display())
}
