//! All that this crate asks of Unix: private files, locks, and the identity of files and users.

use std::fs::{self, File, Metadata, OpenOptions, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, fcntl};
use nix::libc;
use nix::unistd::{AccessFlags, User, access, gethostname, getuid};

const OWNER_ONLY: u32 = 0o600;
const WHOLE_FILE: libc::flock =
    libc::flock { l_type: libc::F_WRLCK as _, l_whence: libc::SEEK_SET as _, l_start: 0, l_len: 0, l_pid: 0 };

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

/// Opens a file to be written anew. Nobody may read it who could not before, or who may not read the `model`.
pub fn create_no_wider_than(model: &Metadata, path: &Path) -> io::Result<File> {
    let mode = model.mode() & 0o666 | OWNER_ONLY;
    let file = OpenOptions::new().write(true).create(true).truncate(true).mode(mode).open(path)?;
    if let Some(own) = Some(file.metadata()?).filter(Metadata::is_file) {
        // Another user's file keeps the permissions that they gave it.
        let _ = file.set_permissions(Permissions::from_mode(own.mode() & mode));
    }
    Ok(file)
}

pub fn write_at(file: &File, offset: usize, bytes: &[u8]) -> io::Result<()> {
    file.write_all_at(bytes, offset as u64)
}

pub fn read_at(file: &File, offset: usize, bytes: &mut [u8]) -> io::Result<()> {
    file.read_exact_at(bytes, offset as u64)
}

/// Makes a file, or the names in a folder, durable. Some shared and virtual file systems cannot, and work without.
pub fn sync(file: &File) -> io::Result<()> {
    file.sync_data().or_else(|error| match error.raw_os_error().map(Errno::from_raw) {
        Some(Errno::EINVAL | Errno::ENOTSUP | Errno::ENOSYS) => Ok(()),
        _ => Err(error),
    })
}

/// Locks a whole file. `false` if another process has it.
///
/// The other engines' `fcntl` locks do not see `flock`, and a plain `fcntl` lock ends when any descriptor of the file
/// closes. A lock on the open file description conflicts with theirs, and lasts as long as `file`.
pub fn try_lock(file: &File) -> io::Result<bool> {
    match fcntl(file, FcntlArg::F_OFD_SETLK(&WHOLE_FILE)) {
        Ok(_) => Ok(true),
        Err(Errno::EAGAIN | Errno::EACCES) => Ok(false),
        Err(error) => Err(error.into()),
    }
}

/// Whether anyone else has locked the file. Asking keeps nobody from locking it.
pub fn is_locked(file: &File) -> bool {
    let mut holder = WHOLE_FILE;
    fcntl(file, FcntlArg::F_OFD_GETLK(&mut holder)).is_ok() && i32::from(holder.l_type) != libc::F_UNLCK
}

/// Whether `path` still leads to the open `file`.
pub fn is_file_at(file: &File, path: &Path) -> io::Result<bool> {
    Ok(Some(identity(file.metadata()?)) == fs::metadata(path).map(identity).ok())
}

/// Whether both exist and are one file, through whatever links and mounts.
pub fn is_same_file(first: impl AsRef<Path>, second: impl AsRef<Path>) -> bool {
    let first = fs::metadata(first).map(identity).ok();
    first.is_some() && first == fs::metadata(second).map(identity).ok()
}

fn identity(file: Metadata) -> (u64, u64) {
    (file.dev(), file.ino())
}

/// Whether another process that we can see has the file open.
pub fn is_open_elsewhere(path: &Path) -> bool {
    let (Ok(path), ours) = (path.canonicalize(), std::process::id()) else { return false };
    let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
    let is_other = |name: &str| name.parse().is_ok_and(|process: u32| process != ours);
    let others = entries(Path::new("/proc")).filter(|entry| entry.file_name().to_str().is_some_and(is_other));
    let mut descriptors = others.flat_map(|process| entries(&process.path().join("fd")));
    descriptors.any(|descriptor| fs::read_link(descriptor.path()).is_ok_and(|target| target == path))
}

/// For a folder that is yet to be made, the nearest one above it decides.
pub fn may_write_in(folder: &Path) -> bool {
    let mut answers = folder.ancestors().chain([Path::new(".")]).map(|folder| access(folder, AccessFlags::W_OK));
    let answer = answers.find(|answer| *answer != Err(Errno::ENOENT));
    !matches!(answer, Some(Err(Errno::EACCES | Errno::EROFS | Errno::EPERM)))
}

/// A part that is not known is empty.
pub fn user_at_host() -> String {
    let user = User::from_uid(getuid()).ok().flatten().map(|user| user.name).unwrap_or_default();
    format!("{user}@{}", gethostname().unwrap_or_default().display())
}
