//! Where configuration files come from, and which of them count.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::sync::Arc;

use settle_address::ModulePath;
use settle_syntax::{Diagnostic, SourceFile};
use settle_sys::paths::NATIVE;

use crate::LooseConstraint;

/// A call of a module that is not at a local path.
pub struct ModuleRequest<'a> {
    pub path: &'a ModulePath,
    pub source: &'a str,
    pub version: Option<&'a LooseConstraint>,
}

/// The entry of [`crate::Config::files`] that holds the folder of an installed module.
pub(crate) fn folder_entry(path: &ModulePath) -> String {
    format!("#modules/{}", path.0.join("."))
}

/// A tree of files. Paths are clean, use `/`, and start from the working folder, which is `.`.
pub trait Files {
    /// The names of the files directly within a folder, in any order.
    fn list(&self, folder: &str) -> io::Result<Vec<String>>;

    fn read(&self, path: &str) -> Result<Arc<SourceFile>, Diagnostic>;

    /// The folder that holds a module from elsewhere. Callers are asked for before what they call.
    fn installed_module(&self, request: &ModuleRequest) -> Result<String, Diagnostic> {
        Err(Diagnostic::error(format!("`{}` is not installed", request.path)).help("run `settle init`"))
    }

    /// The root module's query files that are to be read: see [`crate::WithQueries`].
    fn query_files(&self) -> Vec<String> {
        Vec::new()
    }

    /// The folder of the root module: see [`Rooted`].
    fn root_module(&self) -> &str {
        "."
    }

    /// Where a function such as `file` starts from, if the source of a module calls one.
    fn root(&self) -> PathBuf {
        std::env::current_dir().unwrap_or_default()
    }
}

/// The files on disk, around a root module.
pub struct Folder(pub PathBuf);

impl Files for Folder {
    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        let mut names = Vec::new();
        for entry in std::fs::read_dir(self.0.join(folder))? {
            let entry = entry?;
            if !entry.path().is_dir() {
                names.push(entry.file_name().to_string_lossy().into_owned());
            }
        }
        Ok(names)
    }

    fn read(&self, path: &str) -> Result<Arc<SourceFile>, Diagnostic> {
        SourceFile::read(&self.0.join(path), path)
    }

    fn root(&self) -> PathBuf {
        std::path::absolute(&self.0).unwrap_or_else(|_| self.0.clone())
    }
}

/// The same files, with the root module in a given folder. Paths, and so `path.module`, still start from the working one.
pub struct Rooted<F> {
    files: F,
    folder: String,
}

impl<F> Rooted<F> {
    pub fn new(files: F, folder: &Path) -> Self {
        Self { files, folder: join(&folder.to_string_lossy().replace(MAIN_SEPARATOR, "/"), ".") }
    }
}

impl<F: Files> Files for Rooted<F> {
    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        self.files.list(folder)
    }

    fn read(&self, path: &str) -> Result<Arc<SourceFile>, Diagnostic> {
        self.files.read(path)
    }

    fn installed_module(&self, request: &ModuleRequest) -> Result<String, Diagnostic> {
        self.files.installed_module(request)
    }

    fn root_module(&self) -> &str {
        &self.folder
    }

    fn root(&self) -> PathBuf {
        self.files.root()
    }
}

/// Texts by path, as in [`crate::Config::files`]. A folder that has none of them is empty rather than missing.
impl Files for BTreeMap<String, String> {
    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        let prefix = if folder == "." { String::new() } else { format!("{folder}/") };
        let within = self.range(prefix.clone()..).map_while(|(path, _)| path.strip_prefix(&prefix));
        Ok(within.filter(|name| !name.contains('/')).map(str::to_owned).collect())
    }

    fn read(&self, path: &str) -> Result<Arc<SourceFile>, Diagnostic> {
        self.get(path).map(|text| SourceFile::new(path, text)).ok_or_else(|| {
            Diagnostic::error(format!("`{path}` is not in the saved configuration")).help("make a new plan")
        })
    }

    fn installed_module(&self, request: &ModuleRequest) -> Result<String, Diagnostic> {
        self.get(&folder_entry(request.path)).cloned().ok_or_else(|| {
            Diagnostic::error(format!("`{}` is not in the saved configuration", request.path)).help("make a new plan")
        })
    }
}

pub(crate) struct ConfigFile {
    pub path: String,
    pub is_override: bool,
}

/// The files that make up a module, in the order in which they apply.
pub(crate) fn config_files(folder: &str, names: Vec<String>) -> Vec<ConfigFile> {
    let names = BTreeSet::from_iter(names);
    let mut files = Vec::new();
    for name in names.iter().filter(|name| !name.starts_with('.')) {
        let (native_name, json) = name.strip_suffix(".json").map_or((name.as_str(), ""), |rest| (rest, ".json"));
        let stem = match native_name.rsplit_once('.') {
            Some((stem, "tofu")) => stem,
            Some((stem, "tf")) if !names.contains(&format!("{stem}.tofu{json}")) => stem,
            _ => continue,
        };
        files.push(ConfigFile {
            path: join(folder, name),
            is_override: stem == "override" || stem.ends_with("_override"),
        });
    }
    files.sort_by_key(|file| file.is_override);
    files
}

/// Joins and cleans paths by their text alone, as tofu does, so `..` does not follow links.
pub(crate) fn join(folder: &str, relative: &str) -> String {
    NATIVE.with_slashes(&NATIVE.clean(&format!("{folder}/{relative}")))
}
