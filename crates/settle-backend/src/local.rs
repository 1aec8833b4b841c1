//! The layout of the local backend.

use std::path::{Path, PathBuf};
use std::{fs, io};

use settle_service::Arguments;
use settle_syntax::Diagnostic;

use crate::DEFAULT_WORKSPACE;

const STATE_FILE: &str = "terraform.tfstate";

#[derive(Clone)]
pub(crate) struct Local {
    default_state: PathBuf,
    workspaces: PathBuf,
    /// `-state`, which stands for the state of any workspace.
    pub forced_state: Option<PathBuf>,
}

impl Local {
    pub fn new(arguments: Arguments) -> Result<Self, Diagnostic> {
        let path = |name, default: &str| match arguments.values.get(name).is_some_and(|value| value == "") {
            true => Err(arguments.invalid(name, "give a path that is not empty")),
            false => Ok(PathBuf::from(arguments.text(name).as_deref().unwrap_or(default))),
        };
        let (default_state, workspaces) = (path("path", STATE_FILE)?, path("workspace_dir", "terraform.tfstate.d")?);
        Ok(Self { default_state, workspaces, forced_state: None })
    }

    pub fn within(self, folder: &Path) -> Self {
        Self {
            default_state: folder.join(self.default_state),
            workspaces: folder.join(self.workspaces),
            forced_state: self.forced_state.map(|file| folder.join(file)),
        }
    }

    pub fn state_file(&self, workspace: &str) -> PathBuf {
        match (&self.forced_state, workspace) {
            (Some(file), _) => file.clone(),
            (None, DEFAULT_WORKSPACE) => self.default_state.clone(),
            (None, _) => self.folder(workspace).join(STATE_FILE),
        }
    }

    pub fn folder(&self, workspace: &str) -> PathBuf {
        self.workspaces.join(workspace)
    }

    pub fn workspaces(&self) -> io::Result<Vec<String>> {
        let entries: Vec<_> = match fs::read_dir(&self.workspaces) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            result => result.and_then(Iterator::collect)?,
        };
        let folders = entries.into_iter().filter(|entry| entry.path().is_dir());
        Ok(folders.filter_map(|entry| entry.file_name().into_string().ok()).collect())
    }
}
