//! Who holds a lock, and the lock on a local state file, of the kind that tofu and terraform also take.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, fcntl};
use nix::libc;
use nix::unistd::{User, gethostname, getuid};
use serde::{Deserialize, Serialize};
use settle_syntax::Diagnostic;

const TAKEN: &str = "is locked by another run";

/// What every engine stores with a lock, so that others can tell whose it is.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct LockInfo {
    #[serde(rename = "ID")]
    pub id: String,
    pub operation: String,
    pub info: String,
    pub who: String,
    pub version: String,
    pub created: String,
    pub path: String,
}

impl LockInfo {
    pub fn new(operation: &str, path: &str) -> Self {
        let user = User::from_uid(getuid()).ok().flatten().map(|user| user.name).unwrap_or_default();
        Self {
            id: uuid::Uuid::new_v4().to_string(),
            operation: operation.to_owned(),
            info: "settle".to_owned(),
            who: format!("{user}@{}", gethostname().unwrap_or_default().display()),
            version: settle_syntax::LANGUAGE_VERSION.to_string(),
            created: jiff::Timestamp::now().to_string(),
            path: path.to_owned(),
        }
    }

    /// Fields that cannot be read are empty: a lock counts whoever wrote it.
    pub fn decode(bytes: &[u8]) -> Self {
        serde_json::from_slice(bytes).unwrap_or_default()
    }

    pub fn encode(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    /// The error for a state, called `name`, that another run has locked.
    pub fn refusal(name: &str) -> Diagnostic {
        Diagnostic::error(format!("the state in {name} {TAKEN}"))
    }

    /// Whether an error is a [`refusal`](Self::refusal), which waiting may cure.
    pub fn is_refusal(error: &Diagnostic) -> bool {
        error.subject.is_none() && error.summary.ends_with(TAKEN)
    }

    pub fn describe(&self) -> String {
        let [who, created, operation] =
            [&self.who, &self.created, &self.operation].map(|text| if text.is_empty() { "?" } else { text });
        format!("{who} has held it since {created}, for {operation}.")
    }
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

/// Opens or creates the file at `path` and locks it. `None` if another process has it.
pub(crate) fn open_locked(path: &Path) -> io::Result<Option<File>> {
    loop {
        let file = OpenOptions::new().read(true).write(true).create(true).truncate(false).open(path)?;
        if !try_lock(&file)? {
            return Ok(None);
        }
        // The last holder may have replaced the file between our opening and locking it.
        let inode = file.metadata()?.ino();
        if fs::metadata(path).is_ok_and(|current| current.ino() == inode) {
            return Ok(Some(file));
        }
    }
}

/// The file beside the state that says who holds the lock.
pub(crate) fn info_path(state: &Path) -> PathBuf {
    state.with_file_name(format!(".{}.lock.info", state.file_name().unwrap_or_default().display()))
}

pub(crate) fn write_info(state: &Path, operation: &str) -> io::Result<()> {
    let name = state.file_name().unwrap_or_default().to_string_lossy();
    fs::write(info_path(state), LockInfo::new(operation, &name).encode())
}

pub(crate) fn describe_holder(state: &Path) -> Option<String> {
    Some(LockInfo::decode(&fs::read(info_path(state)).ok()?).describe())
}
