//! Version 4 of the state file, as tofu and terraform read and write it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::{fmt, io};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;
use serde_json::{Value as Json, json};
use settle_address::{
    Dependencies, InstanceKey, Mode, ModuleInstance, ProviderInstance, ProviderSource, Resource, ResourceInstance,
};
use settle_syntax::{Diagnostic, LANGUAGE_VERSION};
use settle_value::{Path, Step, Str, Type, json};

use crate::dependency_lists::{DependencyLists, Names};
use crate::layout::Indented;
use crate::{CheckResult, Notes, ObjectAddress, State, StoredIdentity, StoredObject, StoredOutput, Writer};

const VERSION: u64 = 4;

/// What must be read before the rest can be trusted to mean anything.
#[derive(Deserialize)]
struct Versions {
    version: Option<u64>,
    encrypted_data: Option<serde::de::IgnoredAny>,
    settle: Option<NotesVersion>,
}

#[derive(Deserialize)]
struct NotesVersion {
    version: u64,
}

#[derive(Serialize, Deserialize)]
struct File<R> {
    version: u64,
    #[serde(default, deserialize_with = "null_as_default")]
    terraform_version: String,
    #[serde(default, deserialize_with = "null_as_default")]
    serial: u64,
    #[serde(default, deserialize_with = "null_as_default")]
    lineage: String,
    outputs: Option<BTreeMap<Str, Output>>,
    resources: Option<R>,
    check_results: Option<Vec<CheckResult>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    settle: Option<Json>,
}

#[derive(Serialize, Deserialize)]
struct Output {
    value: Box<RawValue>,
    #[serde(rename = "type")]
    ty: Type,
    #[serde(default, deserialize_with = "null_as_default", skip_serializing_if = "std::ops::Not::not")]
    sensitive: bool,
}

/// The `resources` that have been read, with the dependencies of their instances apart and in the same order.
#[derive(Default)]
struct Resources {
    entries: Vec<ResourceEntry<Names>>,
    dependencies: DependencyLists,
}

impl<'de> Deserialize<'de> for Resources {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self::default())
    }
}

impl<'de> Visitor<'de> for Resources {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a sequence")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut entries: A) -> Result<Self, A::Error> {
        while let Some(mut entry) = entries.next_element::<ResourceEntry<Names>>()? {
            if entry.mode != "ephemeral" {
                for instance in entry.instances.iter_mut().flatten() {
                    self.dependencies.push(instance.dependencies.take().unwrap_or_default());
                }
                self.entries.push(entry);
            }
        }
        Ok(self)
    }
}

/// `L` is a list of dependencies.
#[derive(Serialize, Deserialize)]
struct ResourceEntry<L> {
    #[serde(skip_serializing_if = "Option::is_none")]
    module: Option<ModuleInstance>,
    mode: String,
    #[serde(rename = "type")]
    type_name: Str,
    name: Str,
    /// On each instance instead, where the provider block has `for_each`.
    #[serde(skip_serializing_if = "Option::is_none")]
    provider: Option<String>,
    instances: Option<Vec<InstanceEntry<L>>>,
}

#[derive(Serialize, Deserialize)]
struct InstanceEntry<L> {
    #[serde(skip_serializing_if = "Option::is_none")]
    index_key: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    deposed: Option<Str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    provider: Option<String>,
    #[serde(default, deserialize_with = "null_as_default")]
    schema_version: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    attributes: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    attributes_flat: Option<Box<RawValue>>,
    sensitive_attributes: Option<Vec<Vec<Json>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    identity_schema_version: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    identity: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    private: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    dependencies: Option<L>,
    #[serde(default, deserialize_with = "null_as_default", skip_serializing_if = "std::ops::Not::not")]
    create_before_destroy: bool,
    #[serde(default, deserialize_with = "null_as_default", skip_serializing_if = "std::ops::Not::not")]
    skip_destroy: bool,
}

/// Go reads a null as if the field were missing, and tools that write states rely on that.
fn null_as_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(deserializer: D) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

impl State {
    /// Reads a state file. An empty one is an empty state. `name` is for messages.
    pub fn decode(bytes: &[u8], name: &str) -> Result<State, Diagnostic> {
        if bytes.is_empty() {
            return Ok(State::default());
        }
        let damaged = |cause: String| {
            Diagnostic::error(format!("the state in {name} is damaged"))
                .detail(cause)
                .help(format!("nothing was changed; repair the file, or restore it from {name}.backup or another copy"))
        };
        if let Some(cause) = wrong_start(bytes) {
            return Err(damaged(cause.into()));
        }
        let versions: Versions = serde_json::from_slice(bytes).map_err(|error| damaged(error.to_string()))?;
        let unsupported =
            |what: String, help: &str| Err(Diagnostic::error(format!("the state in {name} {what}")).help(help));
        match versions {
            Versions { encrypted_data: Some(_), .. } => {
                unsupported("is encrypted".into(), "give its method in the `encryption` block, or in TF_ENCRYPTION")
            }
            Versions { version: None, .. } => Err(damaged("it has no `version`".into())),
            Versions { version: Some(version @ ..VERSION), .. } => match placeholder(bytes) {
                Some(state) => Ok(state),
                None => unsupported(
                    format!("has the old format {version}"),
                    "upgrade it with one `tofu apply -refresh-only`",
                ),
            },
            Versions { version: Some(VERSION), settle: Some(NotesVersion { version }), .. }
                if version > Notes::FORMAT_VERSION =>
            {
                unsupported(format!("has a `settle` key of the newer format {version}"), "use a newer settle")
            }
            Versions { version: Some(VERSION), .. } => {
                serde_json::from_slice(bytes).map_err(|error| error.to_string()).and_then(from_file).map_err(damaged)
            }
            Versions { version: Some(version), .. } => {
                unsupported(format!("has the newer format {version}"), "use the engine that wrote it")
            }
        }
    }

    pub fn encode(&self) -> Result<Vec<u8>, Diagnostic> {
        self.write_to(Vec::new())
    }

    pub(crate) fn encode_indented(&self) -> Result<Vec<u8>, Diagnostic> {
        self.write_to(Indented::default()).map(|indented| indented.bytes)
    }

    fn write_to<W: io::Write>(&self, mut writer: W) -> Result<W, Diagnostic> {
        let written = serde_json::to_writer(&mut writer, self);
        written.and_then(|()| writer.write_all(b"\n").map_err(serde_json::Error::io)).map_err(|error| {
            Diagnostic::error("the state cannot be written as JSON")
                .detail(error.to_string())
                .help("change the value that is named, and apply again")
        })?;
        Ok(writer)
    }
}

fn wrong_start(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0xef, 0xbb, 0xbf, ..] => Some("it starts with a byte order mark; save it as UTF-8 without one"),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Some("it is in UTF-16, as PowerShell's `>` writes it; save it as UTF-8"),
        [0, ..] => Some("a write was cut short, and the copy that it made beside the file is gone"),
        _ => None,
    }
}

/// A state of an old format that holds nothing, as old releases and many HTTP servers have for a new workspace.
fn placeholder(bytes: &[u8]) -> Option<State> {
    let file: Json = serde_json::from_slice(bytes).ok()?;
    let is_empty = |it: &Json| it.is_null() || *it == json!({}) || *it == json!([]);
    let holds_nothing = |part: &Json| ["resources", "outputs", "backend"].iter().all(|name| is_empty(&part[name]));
    let modules = file["modules"].as_array().into_iter().flatten();
    (file["version"] != 0 && modules.chain([&file]).all(holds_nothing)).then(|| State {
        lineage: file["lineage"].as_str().unwrap_or_default().to_owned(),
        serial: file["serial"].as_u64().unwrap_or_default(),
        ..State::default()
    })
}

/// Whether the `settle` key of a stored state is of version 1, whose doubts can quote errors.
pub(crate) fn has_first_notes(bytes: &[u8]) -> bool {
    matches!(serde_json::from_slice(bytes), Ok(Versions { settle: Some(NotesVersion { version: 1 }), .. }))
}

impl Serialize for State {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        to_file(self).map_err(serde::ser::Error::custom)?.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for State {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        from_file(File::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}

fn from_file(file: File<Resources>) -> Result<State, String> {
    let mut state = State { lineage: file.lineage, serial: file.serial, ..State::default() };
    state.checks = file.check_results.unwrap_or_default();
    let writers = file.settle.as_ref().and_then(|notes| notes["writers"].as_object()).into_iter().flatten();
    let writers =
        writers.filter_map(|(source, writer)| Some((source.parse().ok()?, writer.as_str()?.into()))).collect();
    state.notes =
        file.settle.map_or(Ok(Notes::default()), serde_json::from_value).map_err(|error| error.to_string())?;
    for (name, output) in file.outputs.unwrap_or_default() {
        let value =
            json::decode(output.value.get(), &output.ty).map_err(|error| format!("output `{name}`: {error}"))?;
        state.outputs.insert(name, StoredOutput { value, sensitive: output.sensitive });
    }
    let mut parsed = Parsed { writers, providers: BTreeMap::new() };
    let Resources { entries, dependencies } = file.resources.unwrap_or_default();
    let mut dependencies = dependencies.finish();
    for entry in entries {
        let mode = match entry.mode.as_str() {
            "managed" => Mode::Managed,
            "data" => Mode::Data,
            other => return Err(format!("`{}.{}` has the unknown mode `{other}`", entry.type_name, entry.name)),
        };
        let resource = Resource { mode, type_name: entry.type_name, name: entry.name };
        let module = entry.module.unwrap_or_default();
        for (instance, dependencies) in entry.instances.into_iter().flatten().zip(&mut dependencies) {
            let key = match &instance.index_key {
                None => Some(InstanceKey::Single),
                Some(key) => json::from_untyped_json(key).ok().as_ref().and_then(InstanceKey::from_value),
            };
            let key = key.ok_or_else(|| format!("`{resource}` has an invalid `index_key`"))?;
            let address = ObjectAddress {
                instance: ResourceInstance { module: module.clone(), resource: resource.clone(), key },
                deposed: instance.deposed.clone().filter(|key| !key.is_empty()),
            };
            let object = dependencies.and_then(|dependencies| parsed.object(instance, &entry.provider, dependencies));
            let object = object.map_err(|cause| format!("`{address}`: {cause}"))?;
            if state.objects.insert(address.clone(), Arc::new(object)).is_some() {
                return Err(format!("`{address}` is there twice"));
            }
        }
    }
    Ok(state)
}

/// The addresses read so far. Most instances repeat those of their siblings.
struct Parsed {
    writers: BTreeMap<ProviderSource, Str>,
    providers: BTreeMap<String, ProviderInstance>,
}

impl Parsed {
    fn provider(&mut self, text: String) -> Result<ProviderInstance, String> {
        if let Some(known) = self.providers.get(&text) {
            return Ok(known.clone());
        }
        let provider = text.parse().map_err(|error: Diagnostic| error.summary)?;
        Ok(self.providers.entry(text).or_insert(provider).clone())
    }

    fn object(
        &mut self,
        entry: InstanceEntry<Names>,
        shared_provider: &Option<String>,
        dependencies: Dependencies,
    ) -> Result<StoredObject, String> {
        let provider = entry
            .provider
            .filter(|own| !own.is_empty())
            .or_else(|| shared_provider.clone())
            .ok_or("it names no provider")?;
        let is_flat = entry.attributes.is_none() && entry.attributes_flat.is_some();
        let attributes = entry.attributes.or(entry.attributes_flat);
        let paths = entry.sensitive_attributes.unwrap_or_default();
        let schema_version = entry.identity_schema_version.unwrap_or_default();
        let provider: ProviderInstance = self.provider(provider)?;
        Ok(StoredObject {
            writer: Writer(self.writers.get(&provider.config.source).cloned()),
            provider,
            schema_version: entry.schema_version,
            attributes: compact(attributes.as_ref().map_or("{}", |it| it.get())),
            is_flat,
            sensitive: paths.iter().map(|steps| Path(steps.iter().map_while(read_step).collect())).collect(),
            private: STANDARD.decode(entry.private.unwrap_or_default()).map_err(|_| "`private` is not base64")?,
            identity: entry.identity.map(|identity| StoredIdentity { schema_version, json: compact(identity.get()) }),
            tainted: match entry.status.as_deref() {
                None | Some("") => false,
                Some("tainted") => true,
                Some(other) => return Err(format!("it has the unknown status `{other}`")),
            },
            dependencies,
            create_before_destroy: entry.create_before_destroy,
            skip_destroy: entry.skip_destroy,
        })
    }
}

/// Drops the layout and keeps every other byte, so that an unchanged object compares equal whoever wrote it.
fn compact(json: &str) -> String {
    let (mut in_string, mut escaped) = (false, false);
    let keep = |character: &char| {
        in_string ^= *character == '"' && !escaped;
        escaped = *character == '\\' && !escaped;
        in_string || !character.is_ascii_whitespace()
    };
    json.chars().filter(keep).collect()
}

/// `None` for a step into a set, so that the whole set counts as sensitive.
fn read_step(step: &Json) -> Option<Step> {
    match &step["value"] {
        Json::String(name) => Some(Step::Attribute(name.as_str().into())),
        key => match &key["value"] {
            Json::String(key) => Some(Step::Key(key.as_str().into())),
            index => Some(Step::Index(index.as_u64()?.try_into().ok()?)),
        },
    }
}

fn write_step(step: &Step) -> Json {
    match step {
        Step::Attribute(name) => json!({ "type": "get_attr", "value": name }),
        Step::Key(key) => json!({ "type": "index", "value": { "value": key, "type": "string" } }),
        Step::Index(index) => json!({ "type": "index", "value": { "value": index, "type": "number" } }),
    }
}

fn raw(json: &str) -> Result<Box<RawValue>, String> {
    RawValue::from_string(json.to_owned()).map_err(|error| error.to_string())
}

fn to_file(state: &State) -> Result<File<Vec<ResourceEntry<Dependencies>>>, String> {
    let output = |(name, output): (&Str, &StoredOutput)| {
        let ty = output.value.ty();
        let value = json::encode(&output.value, &ty).map_err(|error| format!("output `{name}`: {error}"))?;
        Ok((name.clone(), Output { value: raw(&value)?, ty, sensitive: output.sensitive }))
    };
    let objects: Vec<_> = state.objects.iter().collect();
    let blocks = objects.chunk_by(|(a, _), (b, _)| {
        a.instance.resource == b.instance.resource && a.instance.module == b.instance.module
    });
    let mut notes = serde_json::to_value(&state.notes).map_err(|error| error.to_string())?;
    notes["version"] = Notes::FORMAT_VERSION.into();
    let writers = common_writers(state);
    if !writers.is_empty() {
        notes["writers"] = json!(writers);
    }
    Ok(File {
        version: VERSION,
        terraform_version: LANGUAGE_VERSION.to_owned(),
        serial: state.serial,
        lineage: state.lineage.clone(),
        outputs: Some(state.outputs.iter().map(output).collect::<Result<_, String>>()?),
        resources: Some(blocks.map(resource_entry).collect::<Result<_, _>>()?),
        check_results: (!state.checks.is_empty()).then(|| state.checks.clone()),
        settle: (!state.notes.is_empty() || !writers.is_empty()).then_some(notes),
    })
}

/// The providers whose managed objects all have one writer.
fn common_writers(state: &State) -> BTreeMap<String, &Str> {
    let mut writers: BTreeMap<&ProviderSource, Option<&Str>> = BTreeMap::new();
    for (_, object) in state.objects.iter().filter(|(address, _)| address.instance.resource.mode == Mode::Managed) {
        let common = writers.entry(&object.provider.config.source).or_insert(object.writer.0.as_ref());
        *common = common.filter(|common| Some(*common) == object.writer.0.as_ref());
    }
    writers.into_iter().filter_map(|(source, writer)| Some((source.to_string(), writer?))).collect()
}

fn resource_entry(objects: &[(&ObjectAddress, &Arc<StoredObject>)]) -> Result<ResourceEntry<Dependencies>, String> {
    let (ObjectAddress { instance, .. }, first) = objects.first().ok_or("a resource has no instances")?;
    let is_per_instance = objects.iter().any(|(_, object)| object.provider.key != InstanceKey::Single);
    let entry = |(address, object): &(&ObjectAddress, &Arc<StoredObject>)| {
        let attributes = |flat: bool| (object.is_flat == flat).then(|| raw(&object.attributes)).transpose();
        let dependencies = &object.dependencies;
        Ok(InstanceEntry {
            index_key: match &address.instance.key {
                InstanceKey::Single => None,
                InstanceKey::Index(index) => Some(json!(index)),
                InstanceKey::Key(key) => Some(json!(key)),
            },
            status: object.tainted.then(|| "tainted".to_owned()),
            deposed: address.deposed.clone(),
            provider: is_per_instance.then(|| object.provider.to_string()),
            schema_version: object.schema_version,
            attributes: attributes(false)?,
            attributes_flat: attributes(true)?,
            sensitive_attributes: Some(
                object.sensitive.iter().map(|it| it.0.iter().map(write_step).collect()).collect(),
            ),
            identity_schema_version: object.identity.as_ref().map(|identity| identity.schema_version),
            identity: object.identity.as_ref().map(|identity| raw(&identity.json)).transpose()?,
            private: (!object.private.is_empty()).then(|| STANDARD.encode(&object.private)),
            dependencies: (!dependencies.is_empty()).then(|| dependencies.clone()),
            create_before_destroy: object.create_before_destroy,
            skip_destroy: object.skip_destroy,
        })
    };
    Ok(ResourceEntry {
        module: Some(instance.module.clone()).filter(|module| !module.is_root()),
        mode: instance.resource.mode.name().to_owned(),
        type_name: instance.resource.type_name.clone(),
        name: instance.resource.name.clone(),
        provider: (!is_per_instance).then(|| first.provider.to_string()),
        instances: Some(objects.iter().map(entry).collect::<Result<_, String>>()?),
    })
}
