//! One build of a provider, and putting it in place.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use settle_address::ProviderSource;
use settle_config::Version;
use settle_syntax::Diagnostic;
pub use settle_sys::platform;
use tempfile::TempDir;

use crate::archive::{self, Digests};
use crate::tree::link_or_copy;

pub const EXECUTABLE_PREFIX: &str = "terraform-provider-";

pub enum Package {
    Folder(PathBuf),
    Zip(PathBuf),
}

/// A package beside its final place, where it can be checked first. Dropping it removes it.
pub struct Staged {
    workspace: TempDir,
    target: PathBuf,
    /// Of the files that were unpacked into it.
    pub digests: Digests,
}

/// The file `terraform-provider-NAME`, perhaps with a version after it.
pub fn executable_in(folder: &Path, name: &str) -> Option<PathBuf> {
    let prefix = format!("{EXECUTABLE_PREFIX}{name}");
    let is_executable = |path: &PathBuf| {
        let rest = path.file_name().and_then(|file| file.to_str()?.strip_prefix(&prefix));
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['_', '.'])) && path.is_file()
    };
    folder.read_dir().ok()?.flatten().map(|entry| entry.path()).filter(is_executable).min()
}

pub fn require_executable(folder: &Path, name: &str, origin: &str) -> Result<(), Diagnostic> {
    executable_in(folder, name).map(drop).ok_or_else(|| {
        Diagnostic::error(format!("`{origin}` holds no executable of the provider"))
            .help(format!("its name must begin with `{EXECUTABLE_PREFIX}{name}`"))
    })
}

/// This platform's place in the unpacked layout, which projects, mirrors and the plugin cache share.
pub fn unpacked_in(root: &Path, source: &ProviderSource, version: &Version) -> PathBuf {
    root.join(source.to_string()).join(version.to_string()).join(platform())
}

impl Package {
    pub fn path(&self) -> &Path {
        let (Package::Folder(path) | Package::Zip(path)) = self;
        path
    }

    /// Links to a folder, or unpacks a zip.
    pub fn stage(&self, target: &Path) -> io::Result<Staged> {
        let mut staged = Staged::beside(target)?;
        match self {
            Package::Folder(folder) => link_or_copy(&settle_sys::real_path(folder)?, &staged.folder())?,
            Package::Zip(file) => staged.unpack_provider(file)?,
        }
        Ok(staged)
    }
}

impl Staged {
    /// Its folder does not exist yet.
    pub fn beside(target: &Path) -> io::Result<Self> {
        let parent = target.parent().unwrap_or(Path::new(""));
        fs::create_dir_all(parent)?;
        Ok(Self { workspace: TempDir::new_in(parent)?, target: target.into(), digests: Digests::new() })
    }

    pub fn unpack_provider(&mut self, zip: &Path) -> io::Result<()> {
        self.digests = archive::unpack_provider(zip, &self.folder())?;
        Ok(())
    }

    pub fn workspace(&self) -> &Path {
        self.workspace.path()
    }

    /// Where a download goes before it is unpacked.
    pub fn archive(&self) -> PathBuf {
        self.workspace.path().join("archive")
    }

    pub fn folder(&self) -> PathBuf {
        self.workspace.path().join("package")
    }

    pub fn put_in_place(self) -> io::Result<()> {
        // The mirror may be the project's own provider folder, and the package already where it belongs.
        if self.target.canonicalize().ok() == Some(self.folder().canonicalize()?) {
            return Ok(());
        }
        match fs::rename(&self.target, self.workspace.path().join("replaced")) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
            _ => settle_sys::rename_new(&self.folder(), &self.target),
        }
    }
}
