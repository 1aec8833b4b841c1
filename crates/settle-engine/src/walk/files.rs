//! The files that expressions read, so that an apply can tell whether one has changed since the plan.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::Walk;

/// Empty for a file that cannot be read.
fn digest(path: &Path) -> String {
    let mut hasher = Sha256::new();
    let copied = File::open(path).and_then(|mut file| std::io::copy(&mut file, &mut hasher));
    copied.map(|_| format!("{:x}", hasher.finalize())).unwrap_or_default()
}

impl Walk<'_> {
    /// By path from the root module, since a saved plan may be applied in another folder.
    pub fn digests_of_files_read(&self) -> BTreeMap<String, String> {
        let name = |path: &PathBuf| path.strip_prefix(&self.run.inputs.folder).unwrap_or(path).display().to_string();
        self.files_read.borrow().iter().map(|path| (name(path), digest(path))).collect()
    }

    pub fn first_changed_file<'a>(&self, planned: &'a BTreeMap<String, String>) -> Option<&'a str> {
        let changed = planned.iter().find(|(name, planned)| digest(&self.run.inputs.folder.join(name)) != **planned);
        changed.map(|(name, _)| name.as_str())
    }
}
