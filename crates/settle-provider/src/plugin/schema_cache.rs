//! Providers' descriptions of themselves, kept on disk between runs.
//!
//! A file is a line that says which executable it is for, the encoded description, and a checksum of both.
//! Its name ends in a digest of the environment: an argument can be required only while some variable is unset.
//! The cache is only ever a shortcut: whatever goes wrong with it, the provider is asked.

use std::cmp::Reverse;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use bytes::Bytes;
use prost::Message;
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use super::wire::Description;

/// Raise it when [`Description`] or a message within it gains a field: older files would lack that field.
const FORMAT_VERSION: u32 = 3;
const MOST_ENTRIES_PER_EXECUTABLE: usize = 4;
const MOST_BYTES: u64 = 512 << 20;

/// These belong to the shell or to settle, and change from one command to the next without changing a schema.
const IGNORED_VARIABLES: [&str; 4] = ["_", "SHLVL", "PWD", "OLDPWD"];
const IGNORED_PREFIXES: [&str; 3] = ["TF_VAR_", "TF_CLI_ARGS", "TF_LOG"];

/// Short-lived credentials and endpoints, which a provider uses once it is configured. Being set can make an argument
/// optional, and the value changes nothing more.
const CONNECTION_PREFIXES: [&str; 10] = [
    "ARM_OIDC_TOKEN",
    "AWS_ACCESS_KEY_ID",
    "AWS_CREDENTIAL_EXPIRATION",
    "AWS_ENDPOINT_URL",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SECURITY_TOKEN",
    "AWS_SESSION_TOKEN",
    "GITHUB_TOKEN",
    "GOOGLE_OAUTH_ACCESS_TOKEN",
    "VAULT_TOKEN",
];

pub struct CacheEntry {
    folder: PathBuf,
    /// How the names of this executable's entries start. It comes from the path alone, so a new build replaces them.
    stem: String,
    file: PathBuf,
    executable: PathBuf,
    heading: String,
}

impl CacheEntry {
    pub fn new(cache_folder: &Path, executable: &Path) -> Option<Self> {
        let executable = executable.canonicalize().ok().filter(|it| !is_script(it))?;
        let folder = cache_folder.join("schemas");
        let path_hash = crc32fast::hash(executable.as_os_str().as_encoded_bytes());
        let stem = format!("{}-{path_hash:08x}", executable.file_name()?.display());
        let file = folder.join(format!("{stem}-{}", environment_digest()));
        Some(Self { heading: heading(&executable)?, folder, stem, file, executable })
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
        // If the executable was replaced meanwhile, there is no telling which build answered.
        if heading(&self.executable).as_ref() == Some(&self.heading) {
            let _ = self.write(description).and_then(|()| self.evict_least_recently_used());
        }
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
            if (is_own && own_entries > MOST_ENTRIES_PER_EXECUTABLE) || bytes + file.len() > MOST_BYTES {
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

/// A plugin inherits the environment. Its values are secrets, so only a digest of them all reaches the disk.
fn environment_digest() -> String {
    let mut variables: Vec<_> = std::env::vars_os().filter(|(name, _)| !is_ignored(name)).collect();
    variables.sort();
    let mut digest = Sha256::new();
    for (name, value) in variables {
        let (name, value) = (name.as_encoded_bytes(), value.as_encoded_bytes());
        let is_connection = CONNECTION_PREFIXES.iter().any(|prefix| name.starts_with(prefix.as_bytes()));
        let value = if is_connection && !value.is_empty() { b"set" } else { value };
        digest.update([name, b"=", value, b"\0"].concat());
    }
    format!("{:x}", digest.finalize())
}

fn is_ignored(variable: &OsStr) -> bool {
    variable.to_str().is_some_and(|name| {
        IGNORED_VARIABLES.contains(&name) || IGNORED_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
    })
}

fn heading(executable: &Path) -> Option<String> {
    Some(format!("settle schemas {FORMAT_VERSION} {executable:?} {:?}\n", settle_sys::Stamp::of(executable).ok()?))
}
