//! Digests on disk, each under the identity of its file. Without a memo, the next run is only slower.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use settle_sys::Stamp;
use sha2::{Digest, Sha256};

use crate::write_atomically;

const FOLDER: &str = "checksums";
const ANCHOR: &str = "anchor";

pub struct Memos {
    folder: PathBuf,
    /// What every seal covers besides its file.
    anchor: Option<Stamp>,
}

impl Memos {
    pub fn of_user(cache_folder: &Path) -> Self {
        Self { folder: cache_folder.join(FOLDER), anchor: None }
    }

    /// A data folder may come with a checkout, so its memos count only beside the very file that was there when they
    /// were made. No copy has that file's stamp.
    pub fn of_project(data_folder: &Path) -> Option<Self> {
        let folder = data_folder.join(FOLDER);
        let anchor = Some(folder.join(ANCHOR)).filter(|anchor| !anchor.is_symlink())?;
        Some(Self { anchor: Some(Stamp::of(&anchor).ok()?), folder })
    }

    pub fn begin_in_project(data_folder: &Path) -> Option<Self> {
        let folder = data_folder.join(FOLDER);
        let _ = fs::create_dir_all(&folder).and_then(|()| File::create_new(folder.join(ANCHOR)));
        Self::of_project(data_folder)
    }

    pub fn recall(&self, file: Stamp) -> Option<String> {
        let record = fs::read_to_string(Some(self.path(file)).filter(|path| path.is_file())?).ok()?;
        let (digest, _) = record.split_once(' ')?;
        (record == self.sealed(digest, file)).then(|| digest.to_owned())
    }

    pub fn keep(&self, file: Stamp, digest: &str) {
        if self.recall(file).is_none() {
            let _ = write_atomically(&self.path(file), self.sealed(digest, file).as_bytes());
        }
    }

    fn path(&self, file: Stamp) -> PathBuf {
        self.folder.join(format!("{:x}-{:x}", file.identity.0, file.identity.1))
    }

    /// The digest with a seal that breaks if the file changes or the record is damaged.
    fn sealed(&self, digest: &str, file: Stamp) -> String {
        let anchor = self.anchor.map(|anchor| format!(" {anchor:?}")).unwrap_or_default();
        format!("{digest} {:x}\n", Sha256::digest(format!("{digest} {file:?}{anchor}")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_memo_counts_only_while_it_and_its_file_are_unchanged() {
        let folder = tempfile::tempdir().unwrap();
        let (file, memos) = (folder.path().join("file"), Memos::of_user(folder.path()));
        let written = |text| fs::write(&file, text).and_then(|()| Stamp::of(&file)).unwrap();
        let stamp = written("one");
        memos.keep(stamp, "abc");
        assert_eq!(memos.recall(stamp).as_deref(), Some("abc"));
        assert_eq!(memos.recall(written("three")), None);
        fs::write(memos.path(stamp), memos.sealed("abc", stamp).replacen("abc", "abd", 1)).unwrap();
        assert_eq!(memos.recall(stamp), None);
    }

    #[test]
    fn the_memos_of_a_project_do_not_count_in_a_copy_of_it() {
        let [own, other] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let stamp = Stamp::of_open(&tempfile::tempfile().unwrap()).unwrap();
        let [memos, copy] = [&own, &other].map(|folder| Memos::begin_in_project(folder.path()).unwrap());
        memos.keep(stamp, "abc");
        fs::copy(memos.path(stamp), copy.path(stamp)).unwrap();
        let recalled = [&own, &other].map(|folder| Memos::of_project(folder.path()).unwrap().recall(stamp));
        assert_eq!(recalled, [Some("abc".into()), None]);
    }
}
