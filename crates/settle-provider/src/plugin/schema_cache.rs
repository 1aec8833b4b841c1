//! Providers' descriptions of themselves, kept on disk between runs.
//!
//! A file is a line that says which build it is for, the encoded description, and a checksum of both.
//! Its name ends in a digest of the environment: an argument can be required only while some variable is unset.
//! The cache is only ever a shortcut: whatever goes wrong with it, the provider is asked.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::SystemTime;

use bytes::Bytes;
use prost::Message;
use settle_sys::Stamp;
use tempfile::NamedTempFile;

use super::catalog::Catalog;
use super::schema_environment;
use super::wire::Description;

/// Raise it when [`Description`] or a message within it gains a field: older files would lack that field.
const FORMAT_VERSION: u32 = 3;
const MOST_ENTRIES_PER_BUILD: usize = 4;
const MOST_BYTES: u64 = 512 << 20;

/// The catalog of an entry, while this process uses it. Whoever has its lock is asking the provider.
pub type Shared = Arc<tokio::sync::Mutex<Weak<Catalog>>>;
static SHARED: Mutex<BTreeMap<(PathBuf, String), Shared>> = Mutex::new(BTreeMap::new());

/// Where a provider's schemas are kept, and what they are kept under.
pub struct SchemaCache {
    pub folder: PathBuf,
    /// The checksum that its package was found to have, and the stamp of its executable from before that check.
    /// With them, all copies of the package share their entries.
    pub package: Option<(String, Stamp)>,
}

pub struct CacheEntry {
    folder: PathBuf,
    /// How the names of this build's entries start. Where only its path names it, a new build replaces them.
    stem: String,
    file: PathBuf,
    executable: PathBuf,
    stamp: Stamp,
    heading: String,
}

impl CacheEntry {
    pub fn new(cache: &SchemaCache, executable: &Path) -> Option<Self> {
        let name = executable.file_name()?.display();
        let executable = executable.canonicalize().ok().filter(|it| !is_script(it))?;
        let stamp = Stamp::of(&executable).ok()?;
        let (build, condition) = match cache.package.as_ref().filter(|(_, checked)| *checked == stamp) {
            // A checksum does not say whether a file may be run.
            Some((checksum, _)) => {
                (checksum.clone(), (settle_sys::mode_of(&executable.metadata().ok()?) & 0o111).to_string())
            }
            None => (format!("{executable:?}"), format!("{stamp:?}")),
        };
        let folder = cache.folder.join("schemas");
        let stem = format!("{name}-{:08x}", crc32fast::hash(build.as_bytes()));
        let file = folder.join(format!("{stem}-{}", schema_environment::digest()));
        let heading = format!("settle schemas {FORMAT_VERSION} {build} {condition}\n");
        Some(Self { folder, stem, file, executable, stamp, heading })
    }

    pub fn shared(&self) -> Shared {
        let mut all = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
        all.entry((self.file.clone(), self.heading.clone())).or_default().clone()
    }

    /// If the executable was replaced meanwhile, there is no telling which build answered.
    pub fn is_current(&self) -> bool {
        Stamp::of(&self.executable).is_ok_and(|stamp| stamp == self.stamp)
    }

    pub fn load(&self) -> Option<Description> {
        let file = Bytes::from(fs::read(&self.file).ok()?);
        let (content, checksum) = file.split_last_chunk()?;
        let encoded = content.strip_prefix(self.heading.as_bytes())?;
        let is_intact = crc32fast::hash(content) == u32::from_le_bytes(*checksum);
        let description = is_intact.then(|| Description::decode(file.slice_ref(encoded)).ok()).flatten()?;
        let _ = self.mark_as_used();
        Some(description)
    }

    pub fn store(&self, description: &Description) {
        let _ = self.write(description).and_then(|()| self.evict_least_recently_used());
    }

    fn write(&self, description: &Description) -> io::Result<()> {
        let mut content = self.heading.clone().into_bytes();
        description.encode(&mut content)?;
        fs::create_dir_all(&self.folder)?;
        let mut draft = NamedTempFile::new_in(&self.folder)?;
        draft.write_all(&content)?;
        draft.write_all(&crc32fast::hash(&content).to_le_bytes())?;
        draft.persist(&self.file)?;
        Ok(())
    }

    fn mark_as_used(&self) -> io::Result<()> {
        File::options().write(true).open(&self.file)?.set_modified(SystemTime::now())
    }

    fn evict_least_recently_used(&self) -> io::Result<()> {
        let entries = fs::read_dir(&self.folder)?.flatten();
        let mut entries: Vec<_> = entries.filter_map(|entry| Some((entry.metadata().ok()?, entry))).collect();
        entries.sort_by_key(|(file, _)| Reverse(file.modified().ok()));
        let (mut own_entries, mut bytes) = (0, 0);
        for (file, entry) in entries {
            let is_own = entry.file_name().as_encoded_bytes().starts_with(self.stem.as_bytes());
            own_entries += usize::from(is_own);
            if (is_own && own_entries > MOST_ENTRIES_PER_BUILD) || bytes + file.len() > MOST_BYTES {
                // Another run may have removed it first.
                let _ = fs::remove_file(entry.path());
            } else {
                bytes += file.len();
            }
        }
        Ok(())
    }
}

/// What a script runs can change while the script does not.
fn is_script(executable: &Path) -> bool {
    let mut start = [0; 2];
    File::open(executable).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == *b"#!"
}
