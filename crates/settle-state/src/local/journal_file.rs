//! A journal on disk. Its run keeps it locked, which tells it from that of a run that has ended.

use std::cell::RefCell;
use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Read, Write};
use std::path::PathBuf;
use std::sync::Arc;

use settle_syntax::Diagnostic;
use settle_sys::{self as sys, private_file};
use tokio::time::{Instant, sleep};

use super::LOCK_POLL;
use super::paths::{folder_of, if_present};
use crate::{Access, LockInfo};

pub struct JournalFile {
    path: PathBuf,
    is_writable: bool,
    /// In a folder that cannot be written a run does without a journal, as tofu always does.
    is_kept: bool,
    /// The file, for as long as it is ours.
    held: RefCell<Option<Arc<File>>>,
}

impl JournalFile {
    /// A writer takes over the journal of a run that has ended. Beside one that is going, a plan only reads, and any
    /// other writer is kept out. `state` is for messages.
    pub async fn open(path: PathBuf, state: &str, access: Access<'_>) -> Result<Self, Diagnostic> {
        let (is_writable, is_kept) = (!matches!(access, Access::Read), sys::may_write_in(folder_of(&path)));
        let mut journal = Self { path, is_writable, is_kept, held: RefCell::default() };
        let (started, timeout) = (Instant::now(), access.lock().map(|(_, timeout)| timeout).unwrap_or_default());
        while journal.is_writable && is_kept && !journal.take_over().map_err(|error| journal.unusable(&error))? {
            match access {
                Access::Plan { .. } => journal.is_writable = false,
                _ if started.elapsed() < timeout => sleep(LOCK_POLL).await,
                _ => {
                    return Err(LockInfo::refusal(state)
                        .detail(format!("That run is applying, and keeps its journal in {}.", journal.path.display()))
                        .help("wait for it to end, or pass -lock-timeout=5m"));
                }
            }
        }
        Ok(journal)
    }

    fn unusable(&self, error: &io::Error) -> Diagnostic {
        Diagnostic::error(format!("cannot open the journal {}", self.path.display()))
            .detail(error.to_string())
            .help("it is another run's; wait for that, or if it was killed, run settle as the same user")
    }

    /// `false` if there is a journal, and its run is still going.
    fn take_over(&self) -> io::Result<bool> {
        while let Some(file) = if_present(OpenOptions::new().read(true).append(true).open(&self.path))? {
            if !lock(&file) {
                return Ok(false);
            }
            // Its run may have ended in good order, and removed it, since we opened it.
            if sys::is_file_at(&file, &self.path)? {
                self.held.replace(Some(Arc::new(file)));
                break;
            }
        }
        Ok(true)
    }

    fn create(&self) -> io::Result<Arc<File>> {
        let rival = || io::Error::other("another run has begun to apply since this one read the state");
        fs::create_dir_all(folder_of(&self.path))?;
        let file = match private_file().read(true).append(true).create_new(true).open(&self.path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => return Err(rival()),
            result => result?,
        };
        if !lock(&file) || !sys::is_file_at(&file, &self.path)? {
            return Err(rival());
        }
        sys::sync_folder(folder_of(&self.path))?;
        Ok(Arc::new(file))
    }

    pub fn is_writable(&self) -> bool {
        self.is_writable
    }

    pub fn read(&self) -> io::Result<Option<Vec<u8>>> {
        if self.is_writable && self.is_kept {
            return self.held.borrow().as_ref().map(|_| fs::read(&self.path)).transpose();
        }
        let file = match if_present(File::open(&self.path)) {
            // A reader of the state need not be the user whose run this is.
            Err(error) if error.kind() == ErrorKind::PermissionDenied => None,
            result => result?.filter(|file| !sys::is_locked(file)),
        };
        let mut bytes = Vec::new();
        file.map(|mut file| file.read_to_end(&mut bytes).map(|_| bytes)).transpose()
    }

    pub fn append(&self, line: &[u8]) -> io::Result<()> {
        let mut held = self.held.borrow_mut();
        let file = match &*held {
            Some(file) => file,
            None if !self.is_kept => return Ok(()),
            None => held.insert(self.create()?),
        };
        file.as_ref().write_all(line)
    }

    pub async fn sync(&self) -> io::Result<()> {
        let Some(file) = self.held.borrow().clone() else { return Ok(()) };
        tokio::task::spawn_blocking(move || sys::sync(&file)).await?
    }

    /// It is let go only once it has no name, so that nobody takes it over in between.
    pub fn remove(&self) -> io::Result<()> {
        match self.held.take() {
            Some(file) if sys::is_file_at(&file, &self.path)? => fs::remove_file(&self.path),
            _ => Ok(()),
        }
    }

    /// Says where it is now.
    pub fn set_aside(&self) -> io::Result<String> {
        if !self.is_kept {
            return Ok(self.path.display().to_string());
        }
        let kept = self.path.with_added_extension(format!("kept-{}", jiff::Timestamp::now().as_millisecond()));
        fs::rename(&self.path, &kept)?;
        self.held.take();
        Ok(kept.display().to_string())
    }
}

/// On a file system that has no locks, `-lock=false` must still work.
fn lock(file: &File) -> bool {
    sys::try_lock(file).unwrap_or(true)
}
