//! A state in a local file, with its backup and journal beside it.

use std::cell::{Cell, RefCell};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use settle_syntax::Diagnostic;
use tokio::time::{Instant, sleep};

use crate::sys::{self, private_file};
use crate::{LockInfo, Storage, lock};

#[derive(Clone, Copy, Debug)]
pub enum Access<'a> {
    /// Takes no lock and writes nothing.
    Read,
    /// `operation` tells others why the state is locked. A lock that is taken is waited for up to `timeout`.
    Locked { operation: &'a str, timeout: Duration },
    /// Writes without the lock, as `-lock=false` asks.
    Unlocked,
}

pub struct LocalStorage {
    name: String,
    path: PathBuf,
    is_writable: bool,
    /// The state file, for as long as we hold its lock.
    locked: RefCell<Option<File>>,
    journal: RefCell<Option<Arc<File>>>,
    has_backup: Cell<bool>,
    backup_substitute: RefCell<Option<Vec<u8>>>,
}

const LOCK_POLL: Duration = Duration::from_millis(200);

impl LocalStorage {
    pub async fn open(path: &Path, access: Access<'_>) -> Result<Self, Diagnostic> {
        let name = path.display().to_string();
        // A state that is a symbolic link stays one: its target is replaced.
        let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let is_writable = !matches!(access, Access::Read);
        let (locked, journal, has_backup, backup_substitute) = Default::default();
        let storage = Self { name, path, is_writable, locked, journal, has_backup, backup_substitute };
        if let Access::Locked { operation, timeout } = access {
            storage.lock(operation, timeout).await?;
        }
        Ok(storage)
    }

    async fn lock(&self, operation: &str, timeout: Duration) -> Result<(), Diagnostic> {
        let failed = |error: io::Error| {
            Diagnostic::error(format!("cannot lock the state in {}", self.name))
                .detail(error.to_string())
                .help("check that you may write to the file and its folder")
        };
        fs::create_dir_all(self.folder()).map_err(failed)?;
        let started = Instant::now();
        loop {
            if let Some(file) = lock::open_locked(&self.path).map_err(failed)? {
                self.locked.replace(Some(file));
                return lock::write_info(&self.path, operation).map_err(failed);
            }
            if started.elapsed() >= timeout {
                return Err(LockInfo::refusal(&self.name)
                    .detail(lock::describe_holder(&self.path).unwrap_or_default())
                    .help(
                        "wait for that run, or pass -lock-timeout=5m; the lock ends with the process that holds it",
                    ));
            }
            sleep(LOCK_POLL).await;
        }
    }

    fn folder(&self) -> &Path {
        self.path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
    }

    fn beside(&self, extension: &str) -> PathBuf {
        self.path.with_added_extension(extension)
    }

    /// Replaces `target` by a file with the state's permissions. `prepare` sees it before it takes that name.
    fn replace(&self, target: &Path, bytes: &[u8], prepare: impl FnOnce(&File) -> io::Result<()>) -> io::Result<File> {
        // One fixed name, so that kills do not pile up copies of the state.
        let draft = self.beside("new");
        let mut file = private_file().write(true).truncate(true).open(&draft)?;
        if let Ok(current) = fs::metadata(&self.path) {
            file.set_permissions(current.permissions())?;
        }
        file.write_all(bytes)?;
        file.sync_all()?;
        prepare(&file)?;
        fs::rename(draft, target)?;
        Ok(file)
    }

    fn sync_folder(&self) -> io::Result<()> {
        File::open(self.folder())?.sync_all()
    }
}

fn read_if_present(path: &Path) -> io::Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

#[async_trait(?Send)]
impl Storage for LocalStorage {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn is_writable(&self) -> bool {
        self.is_writable
    }

    async fn read_state(&self) -> io::Result<Vec<u8>> {
        Ok(read_if_present(&self.path)?.unwrap_or_default())
    }

    async fn write_state(&self, bytes: &[u8]) -> io::Result<()> {
        fs::create_dir_all(self.folder())?;
        if !self.has_backup.get() {
            if let Some(original) = read_if_present(&self.path)?.filter(|original| !original.is_empty()) {
                let substitute = self.backup_substitute.borrow();
                self.replace(&self.beside("backup"), substitute.as_ref().unwrap_or(&original), |_| Ok(()))?;
            }
            self.has_backup.set(true);
        }
        // The new file is locked before it gets the name, so that the state is never open to others.
        let holds_lock = self.locked.borrow().is_some();
        let file = self.replace(&self.path, bytes, |file| match !holds_lock || sys::try_lock(file)? {
            true => Ok(()),
            false => Err(io::Error::other("another process has locked the new state file")),
        })?;
        self.locked.replace(holds_lock.then_some(file));
        self.sync_folder()
    }

    fn substitute_backup(&self, bytes: Vec<u8>) {
        self.backup_substitute.replace(Some(bytes));
    }

    async fn read_journal(&self) -> io::Result<Option<Vec<u8>>> {
        read_if_present(&self.beside("journal"))
    }

    fn append_to_journal(&self, line: &[u8]) -> io::Result<()> {
        let mut journal = self.journal.borrow_mut();
        let file = match &*journal {
            Some(file) => file,
            None => {
                let file = private_file().append(true).open(self.beside("journal"))?;
                self.sync_folder()?;
                journal.insert(Arc::new(file))
            }
        };
        file.as_ref().write_all(line)
    }

    async fn sync_journal(&self) -> io::Result<()> {
        let Some(file) = self.journal.borrow().clone() else { return Ok(()) };
        tokio::task::spawn_blocking(move || file.sync_data()).await?
    }

    fn remove_journal(&self) -> io::Result<()> {
        self.journal.take();
        fs::remove_file(self.beside("journal"))
    }

    fn set_journal_aside(&self) -> io::Result<String> {
        let extension = format!("journal.kept-{}", jiff::Timestamp::now().as_millisecond());
        fs::rename(self.beside("journal"), self.beside(&extension))?;
        Ok(format!("{}.{extension}", self.name))
    }
}

impl Drop for LocalStorage {
    fn drop(&mut self) {
        if let Some(file) = self.locked.take() {
            // Failures leave only litter: the lock itself ends when the file closes.
            let _ = fs::remove_file(lock::info_path(&self.path));
            if file.metadata().is_ok_and(|made_for_the_lock| made_for_the_lock.len() == 0) {
                let _ = fs::remove_file(&self.path);
            }
        }
    }
}
