//! Links, and the identity of files.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::windows::fs::{OpenOptionsExt, symlink_dir, symlink_file};
use std::os::windows::io::AsRawHandle;
use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::{Duration, Instant};

use tempfile::NamedTempFile;
use windows_sys::Win32::Foundation::{
    ERROR_ACCESS_DENIED, ERROR_INVALID_FUNCTION, ERROR_NOT_SUPPORTED, ERROR_SHARING_VIOLATION,
};
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, FILE_BASIC_INFO, FILE_FLAG_BACKUP_SEMANTICS, FileBasicInfo, GetFileInformationByHandle,
    GetFileInformationByHandleEx,
};

use super::check;
use crate::Stamp;

/// A provider may be a gigabyte.
const LONGEST_SCAN: Duration = Duration::from_secs(60);
const TICKS_PER_SECOND: i64 = 10_000_000;
const SECONDS_FROM_1601_TO_1970: i64 = 11_644_473_600;

impl Stamp {
    pub fn of(path: &Path) -> io::Result<Self> {
        Self::of_open(&OpenOptions::new().access_mode(0).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(path)?)
    }

    pub fn of_open(file: &File) -> io::Result<Self> {
        let (mut about, mut times) = (BY_HANDLE_FILE_INFORMATION::default(), FILE_BASIC_INFO::default());
        let (handle, size) = (file.as_raw_handle(), size_of_val(&times) as u32);
        // SAFETY: the handle is open, and each buffer is of the type that its call fills.
        unsafe {
            check(GetFileInformationByHandle(handle, &mut about))?;
            check(GetFileInformationByHandleEx(handle, FileBasicInfo, (&raw mut times).cast(), size))?;
        }
        let whole = |high: u32, low: u32| u64::from(high) << 32 | u64::from(low);
        let time = |ticks: i64| (ticks / TICKS_PER_SECOND - SECONDS_FROM_1601_TO_1970, ticks % TICKS_PER_SECOND * 100);
        Ok(Self {
            identity: (about.dwVolumeSerialNumber.into(), whole(about.nFileIndexHigh, about.nFileIndexLow)),
            length: whole(about.nFileSizeHigh, about.nFileSizeLow),
            modified: time(times.LastWriteTime),
            // FAT does not keep the first.
            changed: time(times.ChangeTime.max(times.LastWriteTime)),
        })
    }
}

pub fn draft_in(folder: &Path) -> io::Result<NamedTempFile> {
    NamedTempFile::new_in(folder)
}

pub fn mode_of(file: &Metadata) -> u32 {
    if file.permissions().readonly() { 0o444 } else { 0o666 }
}

pub fn set_mode(file: &File, mode: u32) -> io::Result<()> {
    let mut permissions = file.metadata()?.permissions();
    permissions.set_readonly(mode & 0o200 == 0);
    file.set_permissions(permissions)
}

pub fn write_at(mut file: &File, offset: usize, bytes: &[u8]) -> io::Result<()> {
    file.seek(SeekFrom::Start(offset as u64))?;
    file.write_all(bytes)
}

pub fn read_at(mut file: &File, offset: usize, bytes: &mut [u8]) -> io::Result<()> {
    file.seek(SeekFrom::Start(offset as u64))?;
    file.read_exact(bytes)
}

pub fn sync(file: &File) -> io::Result<()> {
    file.sync_data().or_else(|error| match error.raw_os_error().map(i32::cast_unsigned) {
        Some(ERROR_INVALID_FUNCTION | ERROR_NOT_SUPPORTED) => Ok(()),
        _ => Err(error),
    })
}

/// NTFS saves a file's name with the file.
pub fn sync_folder(_: &Path) -> io::Result<()> {
    Ok(())
}

/// A virus scanner opens each new file, and no folder can be moved while a file in it is open.
pub fn rename_new(from: &Path, to: &Path) -> io::Result<()> {
    let is_in_use = |error: &io::Error| {
        matches!(error.raw_os_error().map(i32::cast_unsigned), Some(ERROR_ACCESS_DENIED | ERROR_SHARING_VIOLATION))
    };
    let started = Instant::now();
    loop {
        match fs::rename(from, to) {
            Err(error) if is_in_use(&error) && started.elapsed() < LONGEST_SCAN => sleep(Duration::from_millis(100)),
            outcome => return outcome,
        }
    }
}

/// There is no need to know: Windows refuses to remove a file that tofu has open.
pub fn is_open_elsewhere(_: &Path) -> bool {
    false
}

pub fn link(target: &Path, at: &Path) -> io::Result<()> {
    // A link's text is not read with `/` for `\`, as other paths are.
    let target: PathBuf = target.components().collect();
    if at.with_file_name("").join(&target).is_dir() { symlink_dir(target, at) } else { symlink_file(target, at) }
}

pub fn link_folder(target: &Path, at: &Path) -> io::Result<()> {
    link(target, at).or_else(|_| junction::create(target, at))?;
    // A junction to a share can be made, and leads nowhere.
    at.read_dir().map(drop)
}

pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    dunce::canonicalize(path)
}

pub fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).into_owned().into()
}
