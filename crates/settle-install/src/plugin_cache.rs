//! The folder of unpacked providers that projects share, and that several runs may fill at once.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use settle_address::ProviderSource;
use settle_config::Version;
use settle_syntax::Diagnostic;

use crate::file_error;
use crate::http::Http;
use crate::package::unpacked_in;

const PAUSE_BETWEEN_TRIES: Duration = Duration::from_millis(100);

/// One package's place in the cache. No other run writes there while this lives.
pub struct Slot {
    pub folder: PathBuf,
    _lock: File,
}

impl Slot {
    /// Waits for any run that is fetching the same package. The lock is the one that tofu takes.
    pub fn claim(cache: &Path, source: &ProviderSource, version: &Version, http: &Http) -> Result<Self, Diagnostic> {
        let folder = unpacked_in(cache, source, version);
        let path = folder.with_extension("lock");
        let lock = open(&path).map_err(file_error("write", &path))?;
        while !settle_sys::try_lock(&lock).map_err(file_error("lock", &path))? {
            http.check_not_stopped()?;
            std::thread::sleep(PAUSE_BETWEEN_TRIES);
        }
        Ok(Self { folder, _lock: lock })
    }
}

fn open(path: &Path) -> io::Result<File> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    File::options().read(true).write(true).create(true).truncate(false).open(path)
}
