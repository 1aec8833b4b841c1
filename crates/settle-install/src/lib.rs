//! Fetching and verifying providers and modules, and the dependency lock file.
//!
//! The lock file and the data folder are laid out as OpenTofu's and Terraform's are, so that any of the three can
//! work in a folder that another initialised.
//!
//! Whatever may download blocks its thread, and must not be called directly from an asynchronous task.

mod archive;
mod checksum;
mod cli_config;
mod cli_syntax;
mod credentials;
mod digest;
mod download;
mod hosts;
mod http;
mod install;
mod installed;
mod lock_file;
mod login;
mod memos;
mod methods;
mod mirror;
mod modules;
mod netrc;
mod network_mirror;
mod oci;
mod package;
mod parallel;
mod platforms;
mod plugin_cache;
mod program;
mod progress;
mod registry;
mod retries;
mod signature;
mod sources;
mod tick;
mod tree;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

pub use cli_config::CliConfig;
pub use credentials::TokenStore;
pub use lock_file::LOCK_FILE_NAME;
pub use login::{Account, CodeGrant, LoginMethod, PendingGrant, TokenPage};
pub use modules::ModuleInstaller;
pub use package::platform;
pub use platforms::PlatformOptions;
pub use progress::{Progress, Trust};
use settle_address::ProviderSource;
use settle_config::{ProviderRequirement, Version, VersionConstraint};
use settle_syntax::{Diagnostic, Span};
use settle_sys::Stamp;
use tokio_util::sync::CancellationToken;

/// The folders that installing for one root module reads and writes.
#[derive(Clone, Debug)]
pub struct InstallFolders {
    pub folder: PathBuf,
    /// The working folder before `-chdir`.
    pub start_folder: PathBuf,
    /// Usually `.terraform` within `folder`.
    pub data_folder: PathBuf,
    /// Where checksums are remembered, for all projects.
    pub cache_folder: Option<PathBuf>,
}

#[derive(Clone, Debug, Default)]
pub struct Requirement {
    pub versions: Vec<VersionConstraint>,
    /// Absent if only the state needs the provider.
    pub span: Option<Span>,
}

pub type Requirements = BTreeMap<ProviderSource, Requirement>;

#[derive(Clone, Debug, Default)]
pub struct InstallOptions {
    /// If there are any, no other source is searched.
    pub plugin_dirs: Vec<PathBuf>,
    /// Choose versions anew, whatever the lock file says.
    pub upgrade: bool,
    pub lock_is_read_only: bool,
    pub stop: CancellationToken,
}

/// A provider that is in place and matches the lock file.
#[derive(Clone, Debug)]
pub struct Installed {
    /// With the host that it was found under.
    pub source: ProviderSource,
    pub version: Version,
    pub executable: PathBuf,
    /// It comes from `dev_overrides`, so nothing is known of its version and nothing was checked.
    pub is_dev_override: bool,
    /// The `h1:` checksum that its package was found to have, so two with one fingerprint are the same bytes under the
    /// same names. Absent if nothing was checked.
    pub fingerprint: Option<String>,
    /// Of the executable before it was checked. The fingerprint holds for as long as that stays the same.
    pub stamp: Option<Stamp>,
}

impl From<ProviderRequirement> for Requirement {
    fn from(requirement: ProviderRequirement) -> Self {
        Self { versions: requirement.versions, span: Some(requirement.span) }
    }
}

impl Requirement {
    fn constraint(&self) -> VersionConstraint {
        VersionConstraint::all_of(&self.versions)
    }

    /// A host that only the state names says which engine wrote it, and not where to download from.
    fn origin(&self, source: &ProviderSource) -> ProviderSource {
        let is_unqualified = self.span.is_none() && source.is_public();
        ProviderSource { host: source.host.clone().filter(|_| !is_unqualified), ..source.clone() }
    }

    /// Adds to an error why the provider is needed.
    fn explain(&self, mut error: Diagnostic) -> Diagnostic {
        match &self.span {
            Some(span) => error = error.label_first(span, "needed here"),
            None => error.detail = format!("The state has objects of this provider. {}", error.detail).trim().into(),
        }
        error
    }
}

impl InstallFolders {
    fn package_folder(&self, source: &ProviderSource, version: &Version) -> PathBuf {
        package::unpacked_in(&self.data_folder.join("providers"), source, version)
    }
}

/// The providers that have packages, which the built-in one has not.
fn plugins(requirements: &Requirements) -> impl Iterator<Item = (&ProviderSource, &Requirement)> {
    requirements.iter().filter(|(source, _)| !source.is_built_in())
}

/// The addresses under which a provider may be filed: its own, then that on the other public host.
fn addresses(source: &ProviderSource) -> Vec<ProviderSource> {
    let own = source.host_name();
    let others = ProviderSource::PUBLIC_HOSTS.into_iter().filter(|host| source.is_public() && *host != own);
    [own].into_iter().chain(others).map(|host| ProviderSource { host: Some(host.into()), ..source.clone() }).collect()
}

fn file_error(action: &str, path: &Path) -> impl FnOnce(io::Error) -> Diagnostic {
    move |error| {
        Diagnostic::error(format!("cannot {action} `{}`", path.display()))
            .detail(error.to_string())
            .help("check the path, its permissions and the free space, then run `settle init`")
    }
}

/// A reader sees the old content or the new, never a part.
fn write_atomically(path: &Path, content: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new(""));
    std::fs::create_dir_all(folder)?;
    let mut draft = settle_sys::draft_in(folder)?;
    draft.write_all(content)?;
    draft.persist(path)?;
    Ok(())
}
