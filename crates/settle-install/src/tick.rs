//! Telling when a file's stamp can stand for its content. File times are coarse, so a file that has only just changed
//! could change again and keep them.

use std::path::Path;
use std::thread;
use std::time::{Duration, SystemTime};

use settle_sys::Stamp;

const SETTLED_AFTER_SECONDS: i64 = 2;
/// Most file systems' clocks tick in far less than all of these together.
const PAUSES: [Duration; 25] = [Duration::from_millis(2); 25];

/// A time that the clock of one file system has reached. Whatever changes there from now on gets no earlier one.
#[derive(Clone, Copy)]
pub struct Tick(Stamp);

impl Tick {
    /// Waits for the next tick on the file system of `folder`, unless that takes long.
    pub fn next_in(folder: &Path) -> Option<Self> {
        let now = || tempfile::tempfile_in(folder).and_then(|file| Stamp::of_open(&file)).ok();
        let start = now()?;
        PAUSES.into_iter().find_map(|pause| {
            thread::sleep(pause);
            now().filter(|now| now.changed > start.changed).map(Self)
        })
    }

    pub fn follows(self, file: Stamp) -> bool {
        self.0.identity.0 == file.identity.0 && self.0.changed > file.changed
    }
}

/// Whether the clock of any file system has ticked since.
pub fn is_settled(file: Stamp) -> bool {
    let now = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_secs().cast_signed());
    now - file.changed.0 > SETTLED_AFTER_SECONDS
}
