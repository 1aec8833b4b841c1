//! Permissions, links, and the identity of files.

use std::ffi::OsStr;
use std::fs::{self, File, Metadata, OpenOptions, Permissions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};
use tempfile::NamedTempFile;

use crate::Stamp;

const OWNER_ONLY: u32 = 0o600;

impl Stamp {
    pub fn of(path: &Path) -> io::Result<Self> {
        fs::metadata(path).map(stamp)
    }

    pub fn of_open(file: &File) -> io::Result<Self> {
        file.metadata().map(stamp)
    }
}

fn stamp(file: Metadata) -> Stamp {
    let (modified, changed) = ((file.mtime(), file.mtime_nsec()), (file.ctime(), file.ctime_nsec()));
    Stamp { identity: (file.dev(), file.ino()), length: file.len(), modified, changed }
}

pub(crate) fn open_private(mut options: OpenOptions, must_be_new: bool, path: &Path) -> io::Result<File> {
    options.create(true).create_new(must_be_new).mode(OWNER_ONLY).open(path)
}

pub(crate) fn make_private(file: &File, _: &Path) -> io::Result<()> {
    // A device is not ours to change.
    if file.metadata()?.is_file() { set_mode(file, OWNER_ONLY) } else { Ok(()) }
}

/// Opens a file to be written anew. Nobody may read it who could not before, or who may not read the `model`.
pub fn create_no_wider_than(model: &Path, path: &Path) -> io::Result<File> {
    let mode = fs::metadata(model)?.mode() & 0o666 | OWNER_ONLY;
    let file = OpenOptions::new().write(true).create(true).truncate(true).mode(mode).open(path)?;
    if let Some(own) = Some(file.metadata()?).filter(Metadata::is_file) {
        // Another user's file keeps the permissions that they gave it.
        let _ = set_mode(&file, own.mode() & mode);
    }
    Ok(file)
}

/// A temporary file that gets the permissions of any new file, so that it can take another's place.
pub fn draft_in(folder: &Path) -> io::Result<NamedTempFile> {
    tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)
}

/// Unix's permission bits.
pub fn mode_of(file: &Metadata) -> u32 {
    file.mode()
}

pub fn set_mode(file: &File, mode: u32) -> io::Result<()> {
    file.set_permissions(Permissions::from_mode(mode))
}

pub(crate) fn check_write_access(folder: &Path) -> io::Result<()> {
    Ok(access(folder, Access::WRITE_OK)?)
}

pub fn write_at(file: &File, offset: usize, bytes: &[u8]) -> io::Result<()> {
    file.write_all_at(bytes, offset as u64)
}

pub fn read_at(file: &File, offset: usize, bytes: &mut [u8]) -> io::Result<()> {
    file.read_exact_at(bytes, offset as u64)
}

/// Makes a file durable. Some shared and virtual file systems cannot, and work without.
pub fn sync(file: &File) -> io::Result<()> {
    const UNSUPPORTED: [i32; 5] = [libc::EINVAL, libc::ENOTSUP, libc::EOPNOTSUPP, libc::ENOSYS, libc::ENOTTY];
    let is_unsupported = |error: &io::Error| error.raw_os_error().is_some_and(|code| UNSUPPORTED.contains(&code));
    // On macOS the first is `F_FULLFSYNC`, which a share may refuse while it takes a plain `fsync`.
    let plainly = |error| if is_unsupported(&error) { rustix::fs::fsync(file).map_err(Into::into) } else { Err(error) };
    file.sync_data().or_else(plainly).or_else(|error| if is_unsupported(&error) { Ok(()) } else { Err(error) })
}

/// Moves a file or a folder that has just been written.
pub fn rename_new(from: &Path, to: &Path) -> io::Result<()> {
    fs::rename(from, to)
}

/// Makes the names in a folder durable.
pub fn sync_folder(folder: &Path) -> io::Result<()> {
    sync(&File::open(folder)?)
}

/// Whether another process has the file open, as far as `/proc` shows.
pub fn is_open_elsewhere(path: &Path) -> bool {
    let (Ok(path), ours) = (path.canonicalize(), std::process::id()) else { return false };
    let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
    let is_other = |name: &str| name.parse().is_ok_and(|process: u32| process != ours);
    let others = entries(Path::new("/proc")).filter(|entry| entry.file_name().to_str().is_some_and(is_other));
    let mut descriptors = others.flat_map(|process| entries(&process.path().join("fd")));
    descriptors.any(|descriptor| fs::read_link(descriptor.path()).is_ok_and(|target| target == path))
}

/// A symbolic link, which not every user of Windows may make.
pub fn link(target: &Path, at: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, at)
}

/// A link to a folder by its absolute path, which every user may make. A failure may leave a broken one.
pub fn link_folder(target: &Path, at: &Path) -> io::Result<()> {
    link(target, at)
}

/// The absolute path without links, in a form that can be shown and passed to other programs.
pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize()
}

pub fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}
