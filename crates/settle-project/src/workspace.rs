//! Which workspace is selected.

use std::path::Path;
use std::{fs, io};

use settle_backend::{DEFAULT_WORKSPACE, file_error};
use settle_syntax::Diagnostic;

use crate::environment::Environment;

/// `TF_WORKSPACE`, which outranks the selection in the data folder.
pub fn workspace_override(environment: &Environment) -> Option<String> {
    environment.get("TF_WORKSPACE")?.to_str().map(str::to_owned)
}

pub(crate) fn selected_workspace(environment: &Environment, data_folder: &Path) -> Result<String, Diagnostic> {
    let file = data_folder.join("environment");
    let name = match workspace_override(environment).map_or_else(|| fs::read_to_string(&file), Ok) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
        result => result.map_err(|error| file_error("read", &file, &error))?,
    };
    let name = Some(name.trim()).filter(|name| !name.is_empty()).unwrap_or(DEFAULT_WORKSPACE);
    check_workspace_name(name).map(|()| name.to_owned())
}

pub fn select_workspace(data_folder: &Path, name: &str) -> Result<(), Diagnostic> {
    let file = data_folder.join("environment");
    fs::create_dir_all(data_folder)
        .and_then(|()| fs::write(&file, name))
        .map_err(|error| file_error("write", &file, &error))
}

/// A name becomes a folder here, and part of a URL in other backends.
pub fn check_workspace_name(name: &str) -> Result<(), Diagnostic> {
    let is_allowed = |character: char| character.is_ascii_alphanumeric() || "-_.~$&+=:@".contains(character);
    if name.chars().all(is_allowed) && !matches!(name, "" | "." | "..") {
        return Ok(());
    }
    Err(Diagnostic::error(format!("`{name}` cannot be the name of a workspace"))
        .help("use letters, digits, `-` and `_`"))
}
