//! `modules.json`: which module is installed for each call, and where.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use settle_address::ModulePath;
use settle_config::{Config, ModuleRequest, is_local_source};
use settle_net::clean_path;
use settle_syntax::Diagnostic;

use super::source::Source;
use crate::{InstallFolders, file_error, write_atomically};

pub struct Manifest {
    path: PathBuf,
    pub records: BTreeMap<String, Record>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
struct Document {
    modules: Vec<Record>,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct Record {
    pub key: String,
    pub source: String,
    /// Only a module from a registry has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    pub dir: String,
}

pub fn key(path: &ModulePath) -> String {
    path.0.join(".")
}

impl Manifest {
    /// A file that is missing or damaged lists nothing, so that `init` installs anew.
    pub fn read(folders: &InstallFolders) -> Self {
        let path = folders.data_folder.join("modules/modules.json");
        let document = std::fs::read(&path).ok().and_then(|json| serde_json::from_slice::<Document>(&json).ok());
        let records = document.into_iter().flat_map(|document| document.modules);
        Self { path, records: records.map(|record| (record.key.clone(), record)).collect() }
    }

    pub fn write(&self) -> Result<(), Diagnostic> {
        let json = serde_json::to_vec(&Document { modules: self.records.values().cloned().collect() });
        let written = json.map_err(Into::into).and_then(|json| write_atomically(&self.path, &json));
        written.map_err(file_error("write", &self.path))
    }

    /// Drops the records of a module and of those that it calls, which are then chosen anew. False if there were none.
    pub fn forget(&mut self, key: &str) -> bool {
        let (before, below) = (self.records.len(), format!("{key}."));
        self.records.retain(|other, _| other != key && !other.starts_with(&below));
        self.records.len() < before
    }

    /// The folder of the module that a call asks for, if that is what is installed.
    pub fn folder(&self, folders: &InstallFolders, request: &ModuleRequest) -> Result<String, Diagnostic> {
        let needs_init =
            |cause: &str| Diagnostic::error(format!("`{}` {cause}", request.path)).help("run `settle init`");
        let record = self.records.get(&key(request.path)).filter(|record| folders.folder.join(&record.dir).is_dir());
        let record = record.ok_or_else(|| needs_init("is not installed"))?;
        if record.source != request.source && !Source::parse(request.source)?.is_recorded_as(&record.source) {
            return Err(needs_init("was installed from another source"));
        }
        let version = record.version.as_ref().and_then(|version| version.parse().ok());
        match (request.version, version) {
            (Some(wanted), Some(version)) if !wanted.allows(&version) => {
                Err(needs_init(&format!("is installed in version {version}, which does not fit `{wanted}`")))
            }
            (Some(_), None) => Err(needs_init("was installed without a version")),
            _ => Ok(record.dir.clone()),
        }
    }
}

impl InstallFolders {
    /// Lists exactly the calls of `config` and the modules that its tests name, each with its path and its source.
    /// The other engines want that even for modules at local paths.
    pub fn record_modules(&self, config: &Config, tested: &[(ModulePath, &str, &Config)]) -> Result<(), Diagnostic> {
        let mut manifest = Manifest::read(self);
        if config.root().calls.is_empty() && tested.is_empty() && manifest.records.is_empty() {
            return Ok(());
        }
        let mut installed = std::mem::take(&mut manifest.records);
        for (base, source, config) in [&(ModulePath::default(), "", config)].into_iter().chain(tested) {
            for (path, module) in &config.modules {
                let key = key(&base.join(path));
                let local =
                    |source| Some(Record { key: key.clone(), source, version: None, dir: module.folder.clone() });
                let record = match config.call(path).map_or(*source, |call| &call.source) {
                    "" => local(String::new()),
                    source if is_local_source(source) => local(local_source(source)),
                    _ => installed.remove(&key),
                };
                manifest.records.extend(record.map(|record| (key, record)));
            }
        }
        manifest.write()
    }
}

/// The other engines compare this text with their own clean form of the `source` argument.
fn local_source(source: &str) -> String {
    let clean = clean_path(source);
    if clean.starts_with("../") { clean } else { format!("./{clean}") }
}
