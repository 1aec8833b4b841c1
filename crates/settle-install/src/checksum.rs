//! The checksums of a lock file: `h1:` of a package's files, and `zh:` of its zip.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, BufReader};
use std::path::Path;
use std::time::SystemTime;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use settle_sys::Stamp;
use sha2::{Digest, Sha256};

use crate::write_atomically;

/// File times are coarse, so a file that has only just changed could change again and keep them.
const SETTLED_AFTER_SECONDS: i64 = 2;

/// Whether a package could be checked against it. Other kinds stay out of the lock file.
pub fn is_known_kind(hash: &str) -> bool {
    let is_digest = |text: &str| text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte));
    matches!(hash.split_once(':'), Some(("h1" | "zh", digest)) if !digest.is_empty() && is_digest(digest))
}

/// Remembers each file's digest by its identity, since a provider may be over a gigabyte.
#[derive(Clone, Copy)]
pub struct Checksums<'a> {
    pub cache_folder: Option<&'a Path>,
}

impl Checksums<'_> {
    /// The digest of a listing such as `sha256sum` prints, with the files in byte order.
    pub fn of_folder(self, folder: &Path) -> io::Result<String> {
        let mut files = Vec::new();
        list_files(folder, OsStr::new(""), &mut files)?;
        files.sort();
        let mut listing = Sha256::new();
        for file in files {
            let name = file.as_encoded_bytes();
            if name.contains(&b'\n') {
                return Err(io::Error::other("a file's name has a line break"));
            }
            listing.update([self.digest(&folder.join(&file))?.as_bytes(), b"  ", name, b"\n"].concat());
        }
        Ok(format!("h1:{}", STANDARD.encode(listing.finalize())))
    }

    pub fn of_zip(self, file: &Path) -> io::Result<String> {
        Ok(format!("zh:{}", self.digest(file)?))
    }

    fn digest(self, path: &Path) -> io::Result<String> {
        if !fs::metadata(path)?.is_file() {
            return Err(io::Error::other(format!("`{}` is not a plain file", path.display())));
        }
        let stamp = Stamp::of(path)?;
        let name = format!("{:x}-{:x}", stamp.identity.0, stamp.identity.1);
        let memo = self.cache_folder.map(|folder| folder.join("checksums").join(name));
        if let Some(digest) = memo.as_ref().and_then(|memo| recall(memo, stamp)) {
            return Ok(digest);
        }
        let now = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_secs().cast_signed());
        let (file, mut hasher) = (File::open(path)?, Sha256::new());
        io::copy(&mut BufReader::with_capacity(1 << 18, &file), &mut hasher)?;
        let digest = format!("{:x}", hasher.finalize());
        let is_settled = now - stamp.changed.0 > SETTLED_AFTER_SECONDS && stamp == Stamp::of_open(&file)?;
        if let Some(memo) = memo.filter(|_| is_settled) {
            // Without the memo the next run is only slower.
            let _ = write_atomically(&memo, sealed(&digest, stamp).as_bytes());
        }
        Ok(digest)
    }
}

fn recall(memo: &Path, file: Stamp) -> Option<String> {
    let record = fs::read_to_string(memo).ok()?;
    let (digest, _) = record.split_once(' ')?;
    (record == sealed(digest, file)).then(|| digest.to_owned())
}

/// The digest with a seal that breaks if the file changes or the record is damaged.
fn sealed(digest: &str, file: Stamp) -> String {
    format!("{digest} {:x}\n", Sha256::digest(format!("{digest} {file:?}")))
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
    fn a_memo_counts_only_while_it_and_its_file_are_unchanged() {
        let folder = tempfile::tempdir().unwrap();
        let (file, memo) = (folder.path().join("file"), folder.path().join("memo"));
        fs::write(&file, "one").unwrap();
        let record = sealed("abc", Stamp::of(&file).unwrap());
        let recalled =
            |record: &str| fs::write(&memo, record).map(|()| recall(&memo, Stamp::of(&file).unwrap())).unwrap();
        assert_eq!(recalled(&record).as_deref(), Some("abc"));
        assert_eq!(recalled(&record.replacen("abc", "abd", 1)), None);
        fs::write(&file, "three").unwrap();
        assert_eq!(recalled(&record), None);
    }
}
