//! A state file that is written in place, and is never left half written.
//!
//! It must stay the same file: a tofu that waits for the lock has it open, and links and mounts lead to it. So the new
//! state first goes to a durable copy beside it, which stands in for the file if the write is cut short.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::Duration;

use serde::de::IgnoredAny;
use settle_sys::{self as sys, private_file};

use super::paths::{folder_of, read_if_present};

/// The first byte while the rest is written. With it, no engine can take a mix of two states for one.
const UNFINISHED: u8 = 0;
/// A write follows its copy at once, so damage that came later is not its doing.
const LONGEST_WRITE: Duration = Duration::from_secs(60);
/// Another process may be in the middle of a write.
const PAUSES_BEFORE_REREADS: [Duration; 2] = [Duration::from_millis(10), Duration::from_millis(200)];

pub(super) struct StateFile {
    /// With its links followed.
    path: PathBuf,
    copy: PathBuf,
    open: Option<File>,
    is_locked: bool,
    /// There was no such file before we opened it.
    is_new: bool,
}

impl StateFile {
    pub fn new(path: PathBuf, copy: PathBuf) -> Self {
        Self { path, copy, open: None, is_locked: false, is_new: false }
    }

    /// `false` if another process has the lock.
    pub fn try_lock(&mut self) -> io::Result<bool> {
        loop {
            let file = self.open_or_create(false)?;
            if !sys::try_lock(&file)? {
                return Ok(false);
            }
            // The last holder removes a file that it made only for the lock.
            if sys::is_file_at(&file, &self.path)? {
                (self.open, self.is_locked) = (Some(file), true);
                return Ok(true);
            }
        }
    }

    fn open_or_create(&mut self, is_private: bool) -> io::Result<File> {
        let open = |is_new| match is_private {
            true => private_file().read(true).write(true).create_new(is_new).open(&self.path),
            false => OpenOptions::new()
                .read(true)
                .write(true)
                .create(true)
                .truncate(false)
                .create_new(is_new)
                .open(&self.path),
        };
        let made = open(true);
        self.is_new = made.is_ok();
        made.or_else(|_| open(false))
    }

    /// Empty if there is no state.
    pub fn read(&self) -> io::Result<Vec<u8>> {
        let mut pauses = PAUSES_BEFORE_REREADS.into_iter();
        loop {
            let stored = read_if_present(&self.path)?.unwrap_or_default();
            match (self.copy_in_place_of(&stored), pauses.next()) {
                (Some(copy), _) => return Ok(copy),
                (None, Some(pause)) if stored.first() == Some(&UNFINISHED) => sleep(pause),
                (None, _) => return Ok(stored),
            }
        }
    }

    /// The copy, if `stored` is what a write of it left. After a loss of power, that may lack the mark.
    fn copy_in_place_of(&self, stored: &[u8]) -> Option<Vec<u8>> {
        let is_whole = |bytes: &[u8]| serde_json::from_slice::<IgnoredAny>(bytes).is_ok();
        let modified = |path: &Path| fs::metadata(path).and_then(|it| it.modified()).ok();
        let copied = modified(&self.copy)?;
        let gap = modified(&self.path)?.duration_since(copied).unwrap_or_default();
        let is_torn = *stored.first()? == UNFINISHED || (gap < LONGEST_WRITE && !is_whole(stored));
        is_torn.then(|| fs::read(&self.copy).ok()).flatten().filter(|copy| is_whole(copy))
    }

    /// Finishes a write that was cut short, if there is one.
    pub fn mend(&mut self) -> io::Result<()> {
        if !self.copy.exists() {
            return Ok(());
        }
        if let Some(copy) = self.copy_in_place_of(&read_if_present(&self.path)?.unwrap_or_default()) {
            overwrite(self.for_writing()?, &copy)?;
        }
        self.drop_copy();
        Ok(())
    }

    pub fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.mend()?;
        self.for_writing()?;
        // A disk that has room for the state alone must still take it.
        if self.make_copy(bytes).is_err() {
            self.drop_copy();
        }
        if overwrite(self.for_writing()?, bytes).is_err() {
            // The copy may have taken the room that the file needs.
            self.mend()?;
            overwrite(self.for_writing()?, bytes)?;
        }
        self.is_new = false;
        self.drop_copy();
        Ok(())
    }

    fn for_writing(&mut self) -> io::Result<&File> {
        // An editor or a checkout may have put another file in its place, and nobody would read the old one.
        if !self.open.as_ref().map_or(Ok(false), |file| sys::is_file_at(file, &self.path))? {
            if !self.is_locked {
                self.open = Some(self.open_or_create(true)?);
            } else if !self.try_lock()? {
                return Err(io::Error::other("the file was replaced, and another run has locked the new one"));
            }
        }
        match &self.open {
            Some(file) if file.metadata()?.is_file() => Ok(file),
            _ => Err(io::Error::other("it is not a regular file")),
        }
    }

    fn make_copy(&self, bytes: &[u8]) -> io::Result<()> {
        let mut copy = private_file().write(true).truncate(true).open(&self.copy)?;
        copy.write_all(bytes)?;
        sys::sync(&copy)?;
        sys::sync_folder(folder_of(&self.copy))
    }

    fn drop_copy(&self) {
        // One that stays is never used beside a whole state.
        let _ = fs::remove_file(&self.copy);
    }
}

fn overwrite(file: &File, bytes: &[u8]) -> io::Result<()> {
    if let Some(first) = bytes.get(..1) {
        let old_length = usize::try_from(file.metadata()?.len()).map_err(io::Error::other)?;
        let old_first = &mut [UNFINISHED][..old_length.min(1)];
        sys::read_at(file, 0, old_first)?;
        // The file grows before anything in it is lost, so that a full disk leaves the old state.
        let overlap = old_length.clamp(1, bytes.len());
        let grown =
            sys::write_at(file, 0, &[UNFINISHED]).and_then(|()| sys::write_at(file, overlap, &bytes[overlap..]));
        if let Err(error) = grown {
            file.set_len(old_length as u64)?;
            return sys::write_at(file, 0, old_first).and(Err(error));
        }
        sys::write_at(file, 1, &bytes[1..overlap])?;
        file.set_len(bytes.len() as u64)?;
        sys::write_at(file, 0, first)?;
    } else {
        file.set_len(0)?;
    }
    sys::sync(file)
}

impl Drop for StateFile {
    /// A file that was made for a lock, or for a write that failed, goes again. Not if a tofu waits for its lock, as that
    /// would then write into nothing.
    fn drop(&mut self) {
        if let Some(file) = self.open.as_ref().filter(|_| self.is_new)
            && file.metadata().is_ok_and(|it| it.len() == 0)
            && sys::is_file_at(file, &self.path).unwrap_or(false)
            && !sys::is_open_elsewhere(&self.path)
        {
            let _ = fs::remove_file(&self.path);
        }
    }
}
