//! The backend that a folder was initialised with, which all engines keep in `terraform.tfstate` of the data folder.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde_json::{Map, Value as Json, json};
use settle_syntax::Diagnostic;
use settle_value::{Type, json::from_untyped_json};
use tempfile::NamedTempFile;

use crate::schema::block_type;
use crate::{BackendSettings, file_error};

const FILE: &str = "terraform.tfstate";
const FORMAT_VERSION: u64 = 3;

pub struct BackendRecord {
    kind: String,
    /// The block together with `-backend-config`.
    config: Map<String, Json>,
    /// Of the block alone.
    hash: Option<u64>,
}

impl BackendRecord {
    pub fn new(block: &BackendSettings, complete: &BackendSettings) -> Self {
        let mut config = complete.values.clone();
        if block.kind == "azurerm" {
            // An engine refuses a record with an argument that it lacks, even a null one.
            let foreign = crate::schema::azurerm::foreign_arguments(&config);
            config.retain(|name, value| !value.is_null() || !foreign.contains(&name.as_str()));
        }
        let hash = Some(hash(block, &config));
        // terraform cannot read tofu's empty list, and tofu minds a null only where it compares -backend-config.
        if block == complete && config.get("exec") == Some(&json!([])) {
            config["exec"] = Json::Null;
        }
        Self { kind: block.kind.clone(), hash, config }
    }

    pub fn read(data_folder: &Path) -> Result<Option<Self>, Diagnostic> {
        let path = data_folder.join(FILE);
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            result => result.map_err(|error| file_error("read", &path, &error))?,
        };
        if bytes.is_empty() {
            return Ok(None);
        }
        let damaged = || {
            Diagnostic::error(format!("`{}` is not a record of a backend", path.display()))
                .help("run `settle init -reconfigure` to write it anew")
        };
        let file: Json = serde_json::from_slice(&bytes).map_err(|_| damaged())?;
        if file["version"].as_u64().is_none_or(|version| version > FORMAT_VERSION) {
            return Err(damaged());
        }
        let backend = &file["backend"];
        let Some(kind) = backend["type"].as_str().filter(|kind| !kind.is_empty()) else { return Ok(None) };
        let config = backend["config"].as_object().ok_or_else(damaged)?.clone();
        Ok(Some(Self { kind: kind.to_owned(), config, hash: backend["hash"].as_u64() }))
    }

    pub fn write(&self, data_folder: &Path) -> Result<(), Diagnostic> {
        let file = json!({
            "version": FORMAT_VERSION,
            "serial": 1,
            "lineage": uuid::Uuid::new_v4().to_string(),
            "backend": { "type": self.kind, "config": self.config, "hash": self.hash },
            "modules": [{ "path": ["root"], "outputs": {}, "resources": {}, "depends_on": [] }],
        });
        let path = replaceable_path(data_folder)?;
        let write = || {
            fs::create_dir_all(data_folder)?;
            // It may hold credentials, and a temporary file is its owner's alone.
            let mut draft = NamedTempFile::new_in(data_folder)?;
            draft.write_all(format!("{file:#}\n").as_bytes())?;
            draft.persist(&path).map(drop).map_err(io::Error::from)
        };
        write().map_err(|error| file_error("write", &path, &error))
    }

    pub fn remove(data_folder: &Path) -> Result<(), Diagnostic> {
        let path = replaceable_path(data_folder)?;
        match fs::remove_file(&path) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(file_error("delete", &path, &error)),
            _ => Ok(()),
        }
    }

    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// Whether the folder was initialised with this very block, or with one that came to the same.
    pub fn fits(&self, block: &BackendSettings) -> bool {
        self.kind == block.kind && (self.hash == Some(hash(block, &self.config)) || self.has(block))
    }

    /// Whether `init` has nothing to change in it, whichever engine wrote it.
    pub fn is_up_to_date(&self, block: &BackendSettings, complete: &BackendSettings) -> bool {
        self.hash == Some(hash(block, &self.config)) && self.has(complete)
    }

    pub fn has(&self, settings: &BackendSettings) -> bool {
        self.settings().is_ok_and(|recorded| recorded == *settings)
    }

    pub fn settings(&self) -> Result<BackendSettings, Diagnostic> {
        let mut settings = BackendSettings::new(&self.kind)?;
        for (name, stored) in self.config.iter().filter(|(_, stored)| !stored.is_null()) {
            // Another engine's schema may have more attributes, which do not matter while they are null.
            let mut stored = stored.clone();
            if let Some(object) = stored.as_object_mut() {
                object.retain(|_, value| !value.is_null());
            }
            let value = from_untyped_json(&stored).map_err(|error| {
                Diagnostic::error(format!("the recorded `{name}` of the backend cannot be read: {error}"))
                    .help("run `settle init -reconfigure`")
            })?;
            settings.set(name, &value)?;
        }
        Ok(settings)
    }
}

/// The record has the name of a state, and `TF_DATA_DIR` may point at a folder that holds a real one.
fn replaceable_path(data_folder: &Path) -> Result<PathBuf, Diagnostic> {
    let path = data_folder.join(FILE);
    let file: Json = serde_json::from_slice(&fs::read(&path).unwrap_or_default()).unwrap_or_default();
    if file["version"].as_u64().is_some_and(|version| version > FORMAT_VERSION) || file["encrypted_data"].is_string() {
        return Err(Diagnostic::error(format!("`{}` is a state, where the backend's record belongs", path.display()))
            .help("move it, or set TF_DATA_DIR to a folder of its own"));
    }
    Ok(path)
}

/// A CRC-32 of the kind and every argument, null or not. `layout` has the arguments that the record's writer knew.
fn hash(block: &BackendSettings, layout: &Map<String, Json>) -> u64 {
    let arguments = spell_object(&block.values, &block.schema, layout);
    crc32fast::hash(format!("<{};{arguments};>", quote(&block.kind)).as_bytes()).into()
}

fn spell_object(values: &Map<String, Json>, ty: &Type, layout: &Map<String, Json>) -> String {
    let set_names = values.iter().filter(|(_, value)| !value.is_null()).map(|(name, _)| name);
    let names: BTreeSet<&String> = layout.keys().chain(set_names).collect();
    let spell_attribute = |name: &String| {
        let attribute_type = ty.attributes().and_then(|attributes| attributes.get(name.as_str()));
        let text = match (values.get(name), attribute_type) {
            (Some(Json::Object(inner)), Some(inner_type @ Type::Object(_))) => {
                spell_object(inner, inner_type, layout.get(name).and_then(Json::as_object).unwrap_or(inner))
            }
            (Some(Json::Array(blocks)), Some(list)) if let Some(inner_type) = block_type(list) => {
                let block = blocks.first().and_then(Json::as_object).map(|it| spell_object(it, inner_type, it));
                match layout.get(name) {
                    // terraform has the block by itself, and not in a list.
                    Some(Json::Null | Json::Object(_)) => block.unwrap_or_else(|| spell(&Json::Null)),
                    _ => format!("[{}]", block.map(|text| text + ";").unwrap_or_default()),
                }
            }
            (value, _) => spell(value.unwrap_or(&Json::Null)),
        };
        text + ";"
    };
    format!("<{}>", names.into_iter().map(spell_attribute).collect::<String>())
}

fn spell(value: &Json) -> String {
    match value {
        Json::Null => "~".to_owned(),
        Json::Bool(flag) => if *flag { "T" } else { "F" }.to_owned(),
        Json::Number(number) => number.to_string(),
        Json::String(text) => quote(text),
        Json::Array(items) => format!("[{}]", items.iter().map(|item| spell(item) + ";").collect::<String>()),
        Json::Object(entries) => {
            let entries = entries.iter().map(|(key, entry)| format!("{}:{};", quote(key), spell(entry)));
            format!("{{{}}}", entries.collect::<String>())
        }
    }
}

/// As Go quotes a string.
fn quote(text: &str) -> String {
    let escape = |character: char| match character {
        '"' | '\\' | '\n' | '\r' | '\t' => character.escape_default().to_string(),
        _ if character.is_ascii_control() => format!("\\x{:02x}", u32::from(character)),
        _ => character.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}
