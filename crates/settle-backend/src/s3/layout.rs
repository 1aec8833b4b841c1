//! The key of each workspace's state.

use settle_net::clean_path;
use settle_service::Arguments;
use settle_syntax::Diagnostic;

use crate::DEFAULT_WORKSPACE;

pub(super) struct Layout {
    key: String,
    /// What precedes the name of a workspace: nothing, or a clean path that ends with a slash.
    pub prefix: String,
}

impl Layout {
    pub fn new(arguments: Arguments) -> Result<Self, Diagnostic> {
        let key = arguments.required("key", &[])?;
        let prefix = arguments.values.get("workspace_key_prefix").and_then(|it| it.as_str()).unwrap_or("env:");
        for (name, path) in [("key", key.as_str()), ("workspace_key_prefix", prefix)] {
            if path.starts_with('/') || path.ends_with('/') {
                return Err(arguments.invalid(name, "give a path that has no slash at either end"));
            }
        }
        let prefix = clean_path(prefix);
        Ok(Self { key, prefix: if prefix.is_empty() { prefix } else { prefix + "/" } })
    }

    /// As in tofu, `.`, `..` and `//` are letters of the default workspace's key, and are resolved in the others.
    pub fn state_key(&self, workspace: &str) -> String {
        match workspace {
            DEFAULT_WORKSPACE => self.key.clone(),
            _ => clean_path(&format!("{}{workspace}/{}", self.prefix, self.key)),
        }
    }

    pub fn workspace_of(&self, key: &str) -> Option<String> {
        let (name, _) = key.strip_prefix(&self.prefix)?.split_once('/')?;
        (!name.is_empty() && self.state_key(name) == key).then(|| name.to_owned())
    }
}
