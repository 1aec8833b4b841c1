//! The converter: an object in one version of a CRD in, the same object in another out.

use serde::Deserialize;
use serde_json::{Value as Json, json};
use settle_syntax::Diagnostic;

use super::annotations::{Annotation, Entries, RENAMED, UNCONVERTED, UPJET_FIELDS};
use super::definition::Definition;
use super::fit::{Leftovers, fit, fit_fields, fit_whole};
use super::path::Path;
use super::renames;
use super::shape::Shape;

/// The versions of one CRD.
pub struct Versions {
    crd: String,
    versions: Vec<Version>,
}

struct Version {
    api_version: String,
    is_storage: bool,
    shape: Shape,
}

impl Versions {
    /// From the JSON text of a CustomResourceDefinition.
    pub fn parse(crd: &str) -> Result<Self, Diagnostic> {
        let definition = serde_json::from_str(crd);
        Self::of(&definition.map_err(|error| Diagnostic::error(format!("this is not a CRD: {error}")))?)
    }

    pub(super) fn of(definition: &Definition) -> Result<Self, Diagnostic> {
        #[derive(Deserialize)]
        struct Validation {
            #[serde(rename = "openAPIV3Schema")]
            shape: Shape,
        }
        let crd = definition.metadata.name.clone().unwrap_or_default();
        let mut versions = Vec::new();
        for version in &definition.spec.versions {
            let Validation { shape } = serde_json::from_str(version.schema.get()).map_err(|error| {
                Diagnostic::error(format!("cannot read the schema of {crd} {}: {error}", version.name))
                    .help("use only the storage version of this kind")
            })?;
            let api_version = format!("{}/{}", definition.spec.group, version.name);
            versions.push(Version { api_version, is_storage: version.storage, shape });
        }
        Ok(Self { crd, versions })
    }

    /// If not, the API server's own conversion, which changes only `apiVersion`, loses nothing.
    pub fn differ(&self) -> bool {
        self.versions.windows(2).any(|pair| pair[0].shape != pair[1].shape)
    }

    pub(super) fn is_storage(&self, api_version: &str) -> bool {
        self.version(api_version).is_ok_and(|version| version.is_storage)
    }

    /// Fails only for a version that the CRD lacks. Server-side apply also sends objects with parts cut out.
    pub fn convert(&self, object: &Json, api_version: &str) -> Result<Json, Diagnostic> {
        let from = self.version(object["apiVersion"].as_str().unwrap_or_default())?;
        let to = self.version(api_version)?;
        if from.api_version == to.api_version {
            return Ok(object.clone());
        }
        let is_body = |(name, _): &(&String, &Json)| !["apiVersion", "kind", "metadata"].contains(&name.as_str());
        let fields = object.as_object().into_iter().flatten().filter(is_body);
        let mut body: Json = fields.map(|(name, value)| (name.clone(), value.clone())).collect();
        let mut metadata = object["metadata"].clone();
        let [mut carried, mut renamed, mut upjets] =
            [UNCONVERTED, RENAMED, UPJET_FIELDS].map(|name| Annotation::read(&metadata, name));

        renames::apply(renames::of(&self.crd), &mut body, &from.shape, &to.shape, &mut renamed.entries);
        let mut left = Leftovers::new();
        let fields = body.as_object().map(|fields| fit_fields(fields, &to.shape, &Path::default(), &mut left));
        let mut converted = Json::Object(fields.unwrap_or_default());
        carried.entries.retain(|path, value| !put_back(path, value, &mut converted, &to.shape, &mut left));
        adopt(&mut upjets.entries, &mut converted, &from.shape, &to.shape, &mut left);
        carried.entries.extend(left.into_iter().map(|(path, value)| (path.to_string(), value)));
        if to.is_storage {
            carried.entries.retain(|path, value| is_a_wish(path, value));
        }

        [carried, renamed, upjets].into_iter().for_each(|annotation| annotation.write(&mut metadata));
        (converted["apiVersion"], converted["kind"]) = (api_version.into(), object["kind"].clone());
        if !metadata.is_null() {
            converted["metadata"] = metadata;
        }
        Ok(converted)
    }

    fn version(&self, api_version: &str) -> Result<&Version, Diagnostic> {
        self.versions.iter().find(|version| version.api_version == api_version).ok_or_else(|| {
            Diagnostic::error(format!("the CRD {} has no version `{api_version}`", self.crd))
                .help("use a version that the CRD lists")
        })
    }
}

/// Returns whether the entry is done with. A value gives way to one written since, and goes when its block has gone.
fn put_back(path: &str, value: &Json, object: &mut Json, version: &Shape, left: &mut Leftovers) -> bool {
    let Some(path) = Path::parse(path).filter(|path| path.is_in("spec") || path.is_in("status")) else { return false };
    let Some(shape) = version.at(&path) else { return false };
    match path.is_vacant(object) {
        true => fit(value, shape, &path, left).is_some_and(|value| path.put(object, value)),
        false => fit_whole(value, shape).is_some(),
    }
}

/// upjet's entry is the value only while the object's version lacks the field. After that it is a stale copy, which
/// would bring a removed field back.
fn adopt(upjets: &mut Entries, object: &mut Json, from: &Shape, to: &Shape, left: &mut Leftovers) {
    upjets.retain(|path, value| {
        let is_stale = Path::parse(path).is_some_and(|path| from.has(&path));
        !is_stale && !put_back(path, value, object, to, left)
    });
}

/// An entry in storage stops the object, which neither an old observation nor an empty list is worth.
fn is_a_wish(path: &str, value: &Json) -> bool {
    !Path::parse(path).is_some_and(|path| path.is_in("status")) && *value != json!([])
}
