//! What speaks for and against one folder being a root module.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use settle_backend::BackendRecord;
use settle_config::{Config, Module, ResourceBlock, is_local_source};
use settle_project::RootFolder;
use settle_project::places::resolved;

use super::discovery::is_config_file;
use super::gleaning::Texts;

pub(super) struct Candidate<'a> {
    pub name: &'a str,
    pub root: Rc<RootFolder>,
    /// Absent if its files have mistakes.
    pub config: Option<Config>,
    has_known_calls: bool,
    pub texts: Texts,
}

impl<'a> Candidate<'a> {
    pub fn read(name: &'a str, root: Rc<RootFolder>) -> Self {
        let (whole, texts) = (root.lone_module(), Texts::of(&root.path));
        let has_known_calls =
            whole.as_ref().is_ok_and(|it| it.root().calls.values().all(|call| !call.source.is_empty()));
        Self { name, config: whole.or_else(|_| root.root_config()).ok(), has_known_calls, texts, root }
    }

    pub fn lies_under(&self, names: &[&str]) -> bool {
        self.name.split('/').any(|part| names.contains(&part.trim_start_matches('_')))
    }

    pub fn has_backend(&self) -> bool {
        self.config.as_ref().is_some_and(|config| config.root().backend.is_some())
    }

    /// Only a state that holds something counts: an example that was tried once has an empty one.
    pub fn has_state(&self) -> bool {
        let workspaces = self.root.path.join("terraform.tfstate.d").read_dir().into_iter().flatten().flatten();
        let mut folders = workspaces.map(|entry| entry.path()).chain([self.root.path.clone()]);
        BackendRecord::read(&self.root.data_folder()).is_ok_and(|record| record.is_some())
            || folders.any(|folder| has_objects(&folder.join("terraform.tfstate")))
    }

    /// A folder with nothing but variables or provider settings is there to be copied or linked to.
    pub fn declares_anything(&self) -> bool {
        let has_been_applied = self.root.path.join("terraform.tfstate").exists();
        has_been_applied
            || self.config.as_ref().map(Config::root).is_none_or(|module| {
                !module.resources.is_empty() || !module.calls.is_empty() || !module.outputs.is_empty()
            })
    }

    /// Whether it has what few modules have.
    pub fn has_marks_of_root(&self) -> bool {
        let files = ["terraform.tfvars", "terraform.tfstate", ".terraform.lock.hcl"];
        let reads_state = |module: &Module| module.resources.values().any(ResourceBlock::reads_state);
        files.iter().any(|name| self.root.path.join(name).exists())
            || self.config.as_ref().map(Config::root).is_some_and(|it| !it.providers.is_empty() || reads_state(it))
    }

    /// The folders that follow `source =` in its text, be that in a comment or in a file that does not parse.
    pub fn mentioned_folders(&self) -> impl Iterator<Item = PathBuf> {
        self.texts.sources().flatten().filter(|it| is_local_source(it)).map(|it| resolved(&self.root.path.join(it)))
    }

    pub fn may_call_any_folder(&self) -> bool {
        !self.has_known_calls && self.texts.sources().any(|source| source.is_none())
    }

    /// Those of the local modules that it calls, and those that hold nothing but the targets of its links.
    pub fn used_folders(&self) -> Vec<PathBuf> {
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

pub(super) fn has_objects(state_file: &Path) -> bool {
    let state = std::fs::read(state_file).ok().and_then(|bytes| serde_json::from_slice::<Stored>(&bytes).ok());
    state.is_some_and(|state| state.resources.is_none_or(|all| !all.is_empty()))
}

/// An encrypted state shows no resources.
#[derive(serde::Deserialize)]
struct Stored {
    resources: Option<Vec<serde::de::IgnoredAny>>,
}
