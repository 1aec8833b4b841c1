//! `init -from-module`: a module's files as the start of a new root module.

use std::cell::OnceCell;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use settle_config::{Files, Folder, is_local_source};
use settle_syntax::{Diagnostic, Diagnostics, SourceFile};
use url::Url;

use super::fetch::Place;
use super::source::{Package, Source};
use super::{ModuleInstaller, subfolder};
use crate::tree::copy_tree;
use crate::{Progress, file_error};

impl ModuleInstaller<'_> {
    /// Fills the root module's folder, which must be empty. The modules that the copy calls are not installed yet.
    pub fn copy_into_root(mut self, source: &str) -> Result<(), Diagnostic> {
        let root = &self.folders.folder;
        self.require_empty_root()?;
        let source = Source::parse(&from_anywhere(source, root)?)?;
        let (place, base, version) = match &source.package {
            Package::Registry(module) => self.ask_registry(module, None)?,
            Package::Remote(remote) => (Place::Source(remote.clone()), String::new(), None),
        };
        (self.report)(Progress::CopyingModule { source: source.shown(), version });
        let staged = self.stage(&place, &self.folders.data_folder.join("from-module"))?;
        let module = staged.folder().join(subfolder::find(&staged.folder(), &format!("{base}/{}", source.within))?);
        require_no_call_outside(&module)?;
        let copy = || copy_visible(&module.canonicalize()?, root, &root.canonicalize()?);
        copy().map_err(file_error("copy the module into", root))
    }

    fn require_empty_root(&self) -> Result<(), Diagnostic> {
        let root = &self.folders.folder;
        let mut entries = root.read_dir().map_err(file_error("list", root))?.flatten();
        match entries.find(|entry| entry.file_name() != ".terraform" && entry.path() != self.folders.data_folder) {
            None => Ok(()),
            Some(entry) => Err(Diagnostic::error("`-from-module` needs an empty folder")
                .detail(format!("This one has `{}`.", entry.file_name().display()))
                .help("run it in a new folder, or leave out `-from-module` to initialize what is here")),
        }
    }
}

/// A relative path as a source that does not depend on its caller.
fn from_anywhere(source: &str, root: &Path) -> Result<String, Diagnostic> {
    if !is_local_source(source) && ![".", ".."].contains(&source) {
        return Ok(source.into());
    }
    let as_url = |path: PathBuf| Url::from_file_path(path).map_err(|()| io::ErrorKind::InvalidFilename.into());
    root.join(source).canonicalize().and_then(as_url).map(String::from).map_err(file_error("read", Path::new(source)))
}

/// After the copy, `../` would lead to whatever lies around the new root module.
fn require_no_call_outside(module: &Path) -> Result<(), Diagnostic> {
    let files = Fenced { folder: Folder(module.into()), outside: OnceCell::new() };
    // Any other mistake is reported once the copy is loaded.
    settle_config::load(&files, &|_| None, &mut Diagnostics::default());
    files.outside.get().map_or(Ok(()), |outside| {
        Err(Diagnostic::error(format!("the module calls `{outside}`, which is outside its folder"))
            .detail("Only the module's own folder is copied.")
            .help("copy a folder that holds both, or call the module from a `module` block"))
    })
}

/// Notes the first folder outside of it that is asked for.
struct Fenced {
    folder: Folder,
    outside: OnceCell<String>,
}

impl Files for Fenced {
    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        if folder.split('/').next() != Some("..") {
            return self.folder.list(folder);
        }
        self.outside.get_or_init(|| folder.into());
        Err(io::ErrorKind::NotFound.into())
    }

    fn read(&self, path: &str) -> Result<Arc<SourceFile>, Diagnostic> {
        self.folder.read(path)
    }

    fn root(&self) -> PathBuf {
        self.folder.root()
    }
}

/// As in the other engines, names that start with `.` are left out at every depth. So is `root`, if it lies in `from`.
fn copy_visible(from: &Path, to: &Path, root: &Path) -> io::Result<()> {
    fs::create_dir_all(to)?;
    for entry in from.read_dir()? {
        let entry = entry?;
        let (path, target) = (entry.path(), to.join(entry.file_name()));
        if entry.file_name().as_encoded_bytes().starts_with(b".") || path == root {
            continue;
        }
        if entry.file_type()?.is_dir() { copy_visible(&path, &target, root)? } else { copy_tree(&path, &target)? }
    }
    Ok(())
}
