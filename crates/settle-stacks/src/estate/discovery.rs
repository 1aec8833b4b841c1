//! Which folders are root modules. To take a module or an example for one would create its objects.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use settle_backend::{BackendRecord, file_error};
use settle_config::{Config, is_local_source};
use settle_engine::path_from_top;
use settle_project::places::resolved;
use settle_project::{RootFolder, SETTINGS_FILE};
use settle_syntax::Diagnostic;
use settle_sys::paths::slashed;
use settle_value::Str;
use walkdir::{DirEntry, WalkDir};

use super::rules::Rules;
use crate::names::{TOP, way_to};

/// What lies under a folder of such a name is a stack only with a backend or a state of its own.
const FOR_REUSE: [&str; 3] = ["module", "modules", "templates"];
/// The same, and what it calls may still be a stack.
const FOR_SHOW: [&str; 7] = ["example", "examples", "fixture", "fixtures", "test", "testdata", "tests"];
const NOT_SEARCHED: [&str; 2] = ["node_modules", "terraform.tfstate.d"];

/// The folders under the top that have certain files.
#[derive(Default)]
pub(super) struct Tree {
    with_config: BTreeSet<String>,
    pub with_settings: BTreeSet<String>,
}

struct Candidate<'a> {
    name: &'a str,
    root: RootFolder,
    /// Absent if its files have mistakes.
    config: Option<Config>,
}

pub(super) fn is_config_file(name: &str) -> bool {
    let native = name.strip_suffix(".json").unwrap_or(name);
    !name.starts_with('.') && (native.ends_with(".tf") || native.ends_with(".tofu"))
}

impl Tree {
    /// Links to folders are not followed, so that no stack is found twice.
    pub fn under(top: &RootFolder) -> Self {
        let data_folder = top.data_folder();
        let is_searched = |entry: &DirEntry| {
            let name = entry.file_name().to_string_lossy();
            let is_apart =
                name.starts_with('.') || NOT_SEARCHED.contains(&&*name) || entry.path().ends_with(&data_folder);
            entry.depth() == 0 || !is_apart
        };
        let mut tree = Self::default();
        for entry in WalkDir::new(&top.path).into_iter().filter_entry(is_searched) {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    let path = error.path().unwrap_or(&top.path).to_owned();
                    let problem = file_error("look for stacks in", &path, &error.into());
                    top.warnings.push(Diagnostic { severity: settle_syntax::Severity::Warning, ..problem });
                    continue;
                }
            };
            let name = entry.file_name().to_string_lossy();
            let folders = match &*name {
                _ if entry.file_type().is_dir() => continue,
                SETTINGS_FILE => &mut tree.with_settings,
                name if is_config_file(name) => &mut tree.with_config,
                _ => continue,
            };
            let folder = entry.path().parent().and_then(|folder| folder.strip_prefix(&top.path).ok());
            folders.extend(folder.map(|folder| path_from_top(TOP, &slashed(folder))));
        }
        tree
    }

    /// Each with the variables that it declares, unless its files have mistakes.
    pub fn root_modules(&self, top: &RootFolder, rules: &Rules) -> BTreeMap<String, Option<Vec<Str>>> {
        let candidates: Vec<Candidate<'_>> = self.with_config.iter().map(|name| Candidate::read(top, name)).collect();
        let callers = candidates.iter().filter(|it| !it.lies_under(&FOR_SHOW) || it.has_state() || it.has_backend());
        let used: BTreeSet<PathBuf> = callers.flat_map(Candidate::used_folders).collect();
        let is_stack = |it: &&Candidate<'_>| {
            let is_apart = it.lies_under(&FOR_REUSE) || it.lies_under(&FOR_SHOW);
            let seems_root =
                !used.contains(&it.root.path) && (it.has_backend() || (!is_apart && it.declares_anything()));
            !rules.excludes(it.name) && (rules.names(it.name) || it.has_state() || seems_root)
        };
        let variables = |config: &Config| config.root().variables.keys().cloned().collect();
        candidates.iter().filter(is_stack).map(|it| (it.name.to_owned(), it.config.as_ref().map(variables))).collect()
    }
}

impl<'a> Candidate<'a> {
    fn read(top: &RootFolder, name: &'a str) -> Self {
        let path = resolved(&top.path.join(way_to(name)));
        let parameters = settle_project::Parameters { variables: Vec::new(), ..top.parameters.clone() };
        let root = RootFolder::new(path.clone(), path, parameters, top.stop.clone());
        Self { name, config: root.lone_module().or_else(|_| root.root_config()).ok(), root }
    }

    fn lies_under(&self, names: &[&str]) -> bool {
        self.name.split('/').any(|part| names.contains(&part.trim_start_matches('_')))
    }

    fn has_backend(&self) -> bool {
        self.config.as_ref().is_some_and(|config| config.root().backend.is_some())
    }

    /// Only a state that holds something counts: an example that was tried once has an empty one.
    fn has_state(&self) -> bool {
        let has_objects = |path: &Path| {
            let state = std::fs::read(path).ok().and_then(|bytes| serde_json::from_slice::<Stored>(&bytes).ok());
            state.is_some_and(|state| state.resources.is_none_or(|all| !all.is_empty()))
        };
        let workspaces = self.root.path.join("terraform.tfstate.d").read_dir().into_iter().flatten().flatten();
        let mut folders = workspaces.map(|entry| entry.path()).chain([self.root.path.clone()]);
        BackendRecord::read(&self.root.data_folder()).is_ok_and(|record| record.is_some())
            || folders.any(|folder| has_objects(&folder.join("terraform.tfstate")))
    }

    /// A folder with nothing but variables or provider settings is there to be copied or linked to.
    fn declares_anything(&self) -> bool {
        let has_been_applied = self.root.path.join("terraform.tfstate").exists();
        has_been_applied
            || self.config.as_ref().map(Config::root).is_none_or(|module| {
                !module.resources.is_empty() || !module.calls.is_empty() || !module.outputs.is_empty()
            })
    }

    /// Those of the local modules that it calls, and those that hold nothing but the targets of its links.
    fn used_folders(&self) -> Vec<PathBuf> {
        let Some(config) = &self.config else { return Vec::new() };
        let sources = config.root().calls.values().map(|call| &call.source).filter(|source| is_local_source(source));
        let files: BTreeSet<PathBuf> = config.files.keys().map(|file| resolved(&self.root.path.join(file))).collect();
        let is_all_linked = |folder: &&Path| {
            let entries = folder.read_dir().into_iter().flatten().flatten();
            let mut own = entries.filter(|entry| is_config_file(&entry.file_name().to_string_lossy()));
            own.all(|entry| files.contains(&entry.path())) && !has_values(folder)
        };
        let folders: BTreeSet<&Path> =
            files.iter().filter_map(|file| file.parent()).filter(|it| *it != self.root.path).collect();
        let linked = folders.into_iter().filter(is_all_linked).map(Path::to_owned);
        sources.map(|source| resolved(&self.root.path.join(source))).chain(linked).collect()
    }
}

/// With values of its own, a folder is an environment that others copy by links.
fn has_values(folder: &Path) -> bool {
    folder.join("terraform.tfvars").exists()
}

/// An encrypted state shows no resources.
#[derive(serde::Deserialize)]
struct Stored {
    resources: Option<Vec<serde::de::IgnoredAny>>,
}
