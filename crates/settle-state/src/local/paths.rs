//! Where a local state really is, and where the files that go with it are.

use std::path::{Path, PathBuf};
use std::{fs, io};

use settle_sys as sys;

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

pub(super) struct Paths {
    /// With its links followed, also to a file that is yet to be made.
    pub state: PathBuf,
    /// This and the lock's holder are beside the name that was given, where tofu has them.
    pub backup: PathBuf,
    pub lock_info: PathBuf,
    /// This and the copy are beside the file itself, so that every link to it finds them.
    pub journal: PathBuf,
    pub copy: PathBuf,
}

impl Paths {
    pub fn of(given: &Path) -> Self {
        let follow = |link: &PathBuf| fs::read_link(link).ok().map(|target| folder_of(link).join(target));
        let target = std::iter::successors(Some(given.to_owned()), follow).take(MOST_LINKS).last();
        // The link of a pipe, as in `/dev/stdin`, opens although it names no file.
        let state = target.filter(|target| target.exists() || !given.exists()).unwrap_or_else(|| given.to_owned());
        let home = if sys::may_write_in(folder_of(&state)) { &state } else { given };
        let name = given.file_name().unwrap_or_default().to_string_lossy();
        Self {
            backup: given.with_added_extension("backup"),
            lock_info: given.with_file_name(format!(".{}.lock.info", name.strip_prefix('.').unwrap_or(&name))),
            journal: home.with_added_extension("journal"),
            copy: home.with_added_extension("settle-copy"),
            state,
        }
    }
}

pub(super) fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

pub(super) fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

pub(super) fn read_if_present(path: &Path) -> io::Result<Option<Vec<u8>>> {
    if_present(fs::read(path))
}
