//! The checksums of a lock file: `h1:` of a package's files, and `zh:` of its zip.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use settle_sys::Stamp;
use sha2::{Digest, Sha256};

use crate::archive::Digests;
use crate::digest;
use crate::memos::Memos;
use crate::package::Staged;
use crate::tick::{Tick, is_settled};

/// A smaller file is hashed in less than a millisecond.
const FEWEST_BYTES_KEPT_IN_PROJECT: u64 = 1 << 20;

/// What this process knows of a file. It is locked while the file is read, so that others wait and do not read it too.
type Known = Arc<Mutex<Option<(Stamp, String)>>>;
static KNOWN: Mutex<BTreeMap<(u64, u64), Known>> = Mutex::new(BTreeMap::new());

/// Whether a package could be checked against it. Other kinds stay out of the lock file.
pub fn is_known_kind(hash: &str) -> bool {
    let is_digest = |text: &str| text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte));
    matches!(hash.split_once(':'), Some(("h1" | "zh", digest)) if !digest.is_empty() && is_digest(digest))
}

/// A provider may be over a gigabyte, so each file's digest is remembered for as long as its stamp stays the same.
#[derive(Clone, Copy, Default)]
pub struct Checksums<'a> {
    pub cache_folder: Option<&'a Path>,
    /// It outlasts the cache where each command runs in a container of its own.
    pub data_folder: Option<&'a Path>,
    /// Only `init` writes to the data folder.
    pub is_installing: bool,
}

impl Checksums<'_> {
    pub fn of_folder(self, folder: &Path) -> io::Result<String> {
        self.of_files(folder, &Digests::new(), None)
    }

    /// What was hashed while it was unpacked is not read again. Nobody else writes there, so it is remembered at once.
    pub fn of_staged(self, staged: &Staged) -> io::Result<String> {
        let is_kept = self.is_installing && !staged.digests.is_empty();
        let tick = is_kept.then(|| Tick::next_in(staged.workspace())).flatten();
        self.of_files(&staged.folder(), &staged.digests, tick)
    }

    pub fn of_zip(self, file: &Path) -> io::Result<String> {
        Ok(format!("zh:{}", self.digest(file, &Digests::new(), None)?))
    }

    /// The digest of a listing such as `sha256sum` prints, with the files in byte order.
    fn of_files(self, folder: &Path, unpacked: &Digests, tick: Option<Tick>) -> io::Result<String> {
        let mut files = Vec::new();
        list_files(folder, OsStr::new(""), &mut files)?;
        files.sort();
        let mut listing = Sha256::new();
        for file in files {
            let name = file.as_encoded_bytes();
            if name.contains(&b'\n') {
                return Err(io::Error::other("a file's name has a line break"));
            }
            let digest = self.digest(&folder.join(&file), unpacked, tick)?;
            listing.update([digest.as_bytes(), b"  ", name, b"\n"].concat());
        }
        Ok(format!("h1:{}", STANDARD.encode(listing.finalize())))
    }

    fn digest(self, path: &Path, unpacked: &Digests, tick: Option<Tick>) -> io::Result<String> {
        let metadata = fs::metadata(path)?;
        if !metadata.is_file() {
            return Err(io::Error::other(format!("`{}` is not a plain file", path.display())));
        }
        let stamp = Stamp::of(path)?;
        let known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner).entry(stamp.identity).or_default().clone();
        let mut known = known.lock().unwrap_or_else(PoisonError::into_inner);
        let of_user = self.cache_folder.map(Memos::of_user);
        let data_folder = self.data_folder.filter(|_| metadata.len() >= FEWEST_BYTES_KEPT_IN_PROJECT);
        let if_current = |(then, digest): &(Stamp, String)| (*then == stamp).then(|| digest.clone());
        let remembered = (known.as_ref().and_then(if_current))
            .or_else(|| of_user.as_ref()?.recall(stamp))
            .or_else(|| Memos::of_project(data_folder?)?.recall(stamp));
        let digest = match remembered {
            Some(digest) => digest,
            None => {
                let may_keep = is_settled(stamp) || tick.is_some_and(|tick| tick.follows(stamp));
                let file = File::open(path)?;
                let digest = match unpacked.get(&stamp.identity).and_then(if_current) {
                    Some(digest) => digest,
                    None => digest::copy(&mut &file, &mut io::sink())?.1,
                };
                if !may_keep || stamp != Stamp::of_open(&file)? {
                    return Ok(digest);
                }
                of_user.iter().for_each(|memos| memos.keep(stamp, &digest));
                digest
            }
        };
        if let Some(memos) = data_folder.filter(|_| self.is_installing).and_then(Memos::begin_in_project) {
            memos.keep(stamp, &digest);
        }
        *known = Some((stamp, digest.clone()));
        Ok(digest)
    }
}

/// Paths have `/` between their parts on every system. `within` is empty or ends with one.
fn list_files(root: &Path, within: &OsStr, files: &mut Vec<OsString>) -> io::Result<()> {
    for entry in root.join(within).read_dir()? {
        let entry = entry?;
        let mut path = OsString::from_iter([within, &entry.file_name()]);
        if entry.file_type()?.is_dir() {
            path.push("/");
            list_files(root, &path, files)?;
        } else {
            files.push(path);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_that_want_one_file_read_it_once() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("file");
        fs::write(&file, "one").unwrap();
        let tick = Tick::next_in(folder.path());
        let digest = |checksums: Checksums| checksums.digest(&file, &Digests::new(), tick).unwrap();
        // Only a thread that reads the file leaves a memo in its cache.
        let caches = ["a", "b", "c"].map(|name| folder.path().join(name));
        std::thread::scope(|scope| {
            for cache in &caches {
                scope.spawn(|| digest(Checksums { cache_folder: Some(cache), ..Checksums::default() }));
            }
        });
        assert_eq!(caches.iter().filter(|cache| cache.exists()).count(), 1);
        fs::write(&file, "two").unwrap();
        assert_eq!(digest(Checksums::default()), format!("{:x}", Sha256::digest("two")));
    }
}
