//! Files that only their owner may read.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::path::Path;

use crate::system::{make_private, open_private};

/// As [`OpenOptions`].
pub struct PrivateFile {
    options: OpenOptions,
    must_be_new: bool,
}

/// Options that create a missing file for its owner alone. A file that exists keeps its permissions.
pub fn private_file() -> PrivateFile {
    PrivateFile { options: OpenOptions::new(), must_be_new: false }
}

impl PrivateFile {
    pub fn read(mut self, read: bool) -> Self {
        self.options.read(read);
        self
    }

    pub fn write(mut self, write: bool) -> Self {
        self.options.write(write);
        self
    }

    pub fn append(mut self, append: bool) -> Self {
        self.options.append(append);
        self
    }

    pub fn truncate(mut self, truncate: bool) -> Self {
        self.options.truncate(truncate);
        self
    }

    pub fn create_new(self, must_be_new: bool) -> Self {
        Self { must_be_new, ..self }
    }

    pub fn open(self, path: impl AsRef<Path>) -> io::Result<File> {
        open_private(self.options, self.must_be_new, path.as_ref())
    }
}

/// Writes a file in place, and leaves it to its owner alone even if it existed.
pub fn write_private_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = private_file().write(true).truncate(true).open(path)?;
    make_private(&file, path)?;
    file.write_all(bytes)
}
