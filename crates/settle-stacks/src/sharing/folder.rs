//! Whether a stack's own folder may bear on what a provider does.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use settle_address::ProviderSource;
use settle_value::Value;

/// A path may stand within a list, a URL, a command or a document.
const SEPARATORS: [char; 12] = [':', ';', ',', '=', '@', '"', '\'', ' ', '\t', '\n', '[', '('];

pub(super) struct Folder(PathBuf);

/// The names in a folder, in lower case, at one moment. A plan may add files.
pub(super) struct Entries(HashSet<String>);

impl Folder {
    pub fn new(path: &Path) -> Self {
        Self(path.to_owned())
    }

    pub fn entries(&self) -> Entries {
        let entries = self.0.read_dir().into_iter().flatten().flatten();
        let names = entries.map(|entry| entry.file_name().to_string_lossy().to_lowercase());
        Entries(names.chain([".", ".."].map(str::to_owned)).collect())
    }

    /// Whether the environment leads a provider to a file of this folder, or to a program that would be run in it.
    pub fn bears_on_login(&self, source: &ProviderSource) -> bool {
        let entries = self.entries();
        let is_for_providers = |name: &str| {
            ["AWS_", "ARM_", "AZURE_", "GOOGLE_", "GCLOUD_", "CLOUDSDK_", "SSL_", "HOME", "PATH"]
                .iter()
                .any(|it| name.starts_with(it))
        };
        let mut variables =
            std::env::vars_os().filter(|(name, _)| is_for_providers(&name.to_string_lossy().to_uppercase()));
        variables.any(|(_, text)| entries.is_named_in(&text.to_string_lossy()))
            || (&*source.name == "aws" && runs_aws_helper())
    }

    /// Whether a provider's settings may lead to other credentials here than in another folder.
    pub fn bears_on(&self, config: &Value) -> bool {
        let files = ["shared_config_files", "shared_credentials_files"]
            .into_iter()
            .filter_map(|name| config.get(name)?.items());
        self.entries().is_named_by(config)
            || files
                .flatten()
                .filter_map(Value::as_str)
                .any(|it| names_helper(&settle_sys::from_home(it.trim_start_matches("~/"))))
    }
}

impl Entries {
    pub fn is_named_by(&self, value: &Value) -> bool {
        match value.as_str() {
            Some(text) => self.is_named_in(text),
            None => value.children().any(|(_, child)| self.is_named_by(child)),
        }
    }

    pub fn is_named_in(&self, text: &str) -> bool {
        let words = text.split(SEPARATORS).map(|word| word.strip_prefix("//").unwrap_or(word));
        let mut starts = words.chain([text]).filter_map(|word| word.split(['/', '\\']).next());
        starts.any(|start| self.0.contains(&start.to_lowercase()))
    }
}

/// A `credential_process` runs in the provider's folder, and may choose an account by it.
fn runs_aws_helper() -> bool {
    let files = [("AWS_CONFIG_FILE", ".aws/config"), ("AWS_SHARED_CREDENTIALS_FILE", ".aws/credentials")];
    let path =
        |(variable, usual)| std::env::var_os(variable).map_or_else(|| settle_sys::from_home(usual), PathBuf::from);
    files.into_iter().any(|file| names_helper(&path(file)))
}

fn names_helper(file: &Path) -> bool {
    std::fs::read_to_string(file).is_ok_and(|text| text.contains("credential_process"))
}
