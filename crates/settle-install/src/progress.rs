//! What an installation reports as it goes.

use std::fmt;
use std::path::PathBuf;

use settle_address::{ModulePath, ProviderSource};
use settle_config::{LooseVersion, Version};

use crate::LOCK_FILE_NAME;

#[derive(Clone, Debug, PartialEq)]
pub enum Progress {
    AlreadyInstalled {
        source: ProviderSource,
        version: Version,
    },
    Installed {
        source: ProviderSource,
        version: Version,
        from: PathBuf,
    },
    /// Comes many times for each download.
    Receiving {
        source: ProviderSource,
        bytes: u64,
        total: Option<u64>,
    },
    Downloaded {
        source: ProviderSource,
        version: Version,
        platform: String,
        trust: Trust,
    },
    Overridden {
        source: ProviderSource,
        folder: PathBuf,
    },
    /// The lock file knew the provider only under the other public host, whose builds have other checksums.
    LockEntryAdded {
        source: ProviderSource,
        version: Version,
        beside: ProviderSource,
    },
    LockFileWritten {
        is_new: bool,
    },
    /// The lock file is read-only, and lacks a checksum that other commands will ask for.
    LockFileOutdated,
    FetchingModule {
        path: ModulePath,
        /// Without credentials.
        source: String,
        version: Option<LooseVersion>,
    },
    /// For `-from-module`.
    CopyingModule {
        source: String,
        version: Option<LooseVersion>,
    },
}

/// What speaks for a download, apart from the lock file.
#[derive(Clone, Debug, PartialEq)]
pub enum Trust {
    Signed {
        key_id: String,
        has_expired: bool,
    },
    /// It has the checksum that the registry gives, but the registry has no key for the provider.
    Unsigned,
    /// It has a checksum that the mirror gives.
    Checksum,
    Unchecked,
}

impl fmt::Display for Trust {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Trust::Signed { key_id, has_expired: false } => write!(f, "signed, key ID {key_id}"),
            Trust::Signed { key_id, .. } => write!(f, "signed, key ID {key_id}; the key or its signature has expired"),
            Trust::Unsigned => f.write_str("not signed: the registry has no key for this provider"),
            Trust::Checksum => f.write_str("matches the mirror's checksum"),
            Trust::Unchecked => f.write_str("the mirror gives no checksum"),
        }
    }
}

impl fmt::Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Progress::AlreadyInstalled { source, version } => write!(f, "Using {source} v{version}, already installed"),
            Progress::Installed { source, version, from } => {
                write!(f, "Installed {source} v{version} from {}", from.display())
            }
            Progress::Receiving { source, bytes, total } => {
                let total = total.map(|total| format!(" of {}", total.div_ceil(1 << 20))).unwrap_or_default();
                write!(f, "Downloading {source}: {}{total} MiB", bytes.div_ceil(1 << 20))
            }
            Progress::Downloaded { source, version, platform, trust } => {
                write!(f, "Downloaded {source} v{version} for {platform} ({trust})")
            }
            Progress::Overridden { source, folder } => {
                write!(f, "Skipped {source}: `dev_overrides` takes it from {}", folder.display())
            }
            Progress::LockEntryAdded { source, version, beside } => write!(
                f,
                "Locked {source} at v{version} in an entry of its own: the checksums for {} do not vouch for its builds",
                beside.host_name()
            ),
            Progress::LockFileWritten { is_new: true } => write!(f, "Created {LOCK_FILE_NAME}; commit it"),
            Progress::LockFileWritten { is_new: false } => write!(f, "Updated {LOCK_FILE_NAME}; review and commit it"),
            Progress::LockFileOutdated => write!(
                f,
                "Left {LOCK_FILE_NAME} as it is, though it lacks checksums for this platform; \
                 to add them, run `settle init` without `-lockfile=readonly`"
            ),
            Progress::FetchingModule { path, source, version } => {
                let version = version.as_ref().map(|version| format!(" v{version}")).unwrap_or_default();
                write!(f, "Fetching {source}{version} for {path}")
            }
            Progress::CopyingModule { source, version } => {
                let version = version.as_ref().map(|version| format!(" v{version}")).unwrap_or_default();
                write!(f, "Copying {source}{version} into this folder")
            }
        }
    }
}
