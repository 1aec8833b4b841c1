//! The names of each workspace's state and lock.

use settle_net::clean_path;

const STATE_SUFFIX: &str = ".tfstate";

pub(super) struct Layout {
    /// Nothing, or a clean path that ends with a slash.
    pub prefix: String,
}

impl Layout {
    pub fn new(prefix: &str) -> Self {
        let prefix = clean_path(prefix);
        Self { prefix: if prefix.is_empty() { prefix } else { prefix + "/" } }
    }

    pub fn state(&self, workspace: &str) -> String {
        clean_path(&format!("{}{workspace}{STATE_SUFFIX}", self.prefix))
    }

    pub fn lock(&self, workspace: &str) -> String {
        clean_path(&format!("{}{workspace}.tflock", self.prefix))
    }

    pub fn workspace_of(&self, object: &str) -> Option<String> {
        let name = object.strip_prefix(&self.prefix)?.strip_suffix(STATE_SUFFIX)?;
        (!name.is_empty() && !name.contains('/')).then(|| name.to_owned())
    }
}
