//! Where states are, in a form that is equal for two ways to one state. Nothing here asks a backend.

use std::path::{Component, Path, PathBuf};

use settle_address::Mode;
use settle_backend::{Backend, BackendRecord, DEFAULT_WORKSPACE};
use settle_config::{Config, state_reads};
use settle_state::{State, StoredObject};
use settle_syntax::Span;
use settle_value::{Str, Type, Value, json};

use crate::backend;
use crate::root_folder::RootFolder;

pub struct Place {
    pub text: String,
    /// Otherwise the folder is not initialised for its backend, and `-backend-config` may yet move its state.
    pub is_sure: bool,
}

#[derive(Default)]
pub struct Reads {
    /// Each with the block that reads it.
    pub places: Vec<(String, Span)>,
    /// There may be others, which only a plan can tell.
    pub is_incomplete: bool,
}

pub fn of(backend: &Backend, workspace: &str) -> String {
    let place = backend.locate(workspace);
    if backend.is_remote() { place } else { resolved(place.as_ref()).display().to_string() }
}

/// The absolute path without links, of a file that need not exist.
pub fn resolved(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let split =
        path.ancestors().find_map(|start| Some((settle_sys::real_path(start).ok()?, path.strip_prefix(start).ok()?)));
    let Some((mut real, rest)) = split else { return path };
    for part in rest.components() {
        match part {
            Component::ParentDir => drop(real.pop()),
            part => real.push(part),
        }
    }
    real
}

/// The state of a root module. Without `config`, which could not be read, it is the one that was last used.
pub fn of_own_state(root: &RootFolder, config: Option<&Config>) -> Option<Place> {
    let place = |backend: Backend, is_sure| Some(Place { text: of(&backend, &root.workspace().ok()?), is_sure });
    if let Some(backend) = config.and_then(|config| backend::of_state(root, config).ok()) {
        return place(backend, true);
    }
    let settings = match (BackendRecord::read(&root.data_folder()).ok()?, config) {
        (Some(record), _) => Some(record.settings().ok()?),
        (None, Some(config)) => backend::declared(root, config).ok()?,
        (None, None) => None,
    };
    place(backend::configured(root, settings.as_ref()).ok()?, false)
}

/// Where `init` would put the state, given its `-backend-config`.
pub fn after_init(root: &RootFolder, overrides: &[String]) -> Option<String> {
    let config = root.root_config().ok()?;
    let backend = match backend::of_state(root, &config) {
        Ok(current) if overrides.is_empty() || config.root().backend.is_none() => current,
        _ => {
            let settings = backend::with_overrides(root, &config, backend::declared(root, &config).ok()??, overrides);
            backend::configured(root, Some(&settings.ok()?)).ok()?
        }
    };
    Some(of(&backend, &root.workspace().ok()?))
}

/// The states that a configuration reads.
pub fn read_by(root: &RootFolder, config: &Config) -> Reads {
    let found =
        root.with_given_values(|values| Ok(state_reads(config, values, &root.path, root.site(&root.workspace()?))));
    let Ok(found) = found else { return Reads { is_incomplete: true, ..Reads::default() } };
    let mut reads = Reads { is_incomplete: found.is_incomplete, ..Reads::default() };
    for read in found.known {
        match backend::named(&read.backend, &read.config, &root.base) {
            Ok(backend) => reads.places.push((of(&backend, &read.workspace), read.header)),
            Err(_) => reads.is_incomplete = true,
        }
    }
    reads
}

/// The state that a `terraform_remote_state` with this value has read.
pub fn read_with(root: &RootFolder, value: &Value) -> Option<String> {
    let value = value.without_deep_marks();
    let backend = backend::named(value.get("backend")?.as_str()?, value.get("config")?, &root.base).ok()?;
    Some(of(&backend, value.get("workspace").and_then(Value::as_str).unwrap_or(DEFAULT_WORKSPACE)))
}

/// The states that were read for a state's last apply.
pub fn formerly_read(root: &RootFolder, state: &State) -> Vec<String> {
    let readers = state.objects.iter().filter(|(_, object)| object.provider.config.source.is_built_in());
    let readers = readers.filter(|(address, _)| address.instance.resource.mode == Mode::Data);
    let place = |object: &StoredObject| {
        let stored: serde_json::Value = serde_json::from_str(&object.attributes).ok()?;
        let argument = |(name, ty): (&str, Type)| Some((Str::from(name), json::from_json(&stored[name], &ty).ok()?));
        let types = [("backend", Type::String), ("config", Type::Dynamic), ("workspace", Type::String)];
        read_with(root, &Value::object(types.into_iter().filter_map(argument)))
    };
    readers.filter_map(|(_, object)| place(object)).collect()
}
