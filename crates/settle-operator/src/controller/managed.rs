//! A Kubernetes object as the controller sees it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use jiff::Timestamp;
use kube::api::DynamicObject;
use serde::Deserialize;
use serde_json::Value as Json;

use super::conventions::*;
use super::outcome::{Attempt, Outcome};
use crate::conversion::UPJET_FIELDS;
use crate::fields;
use crate::installed::{KindName, Selector};
use crate::naming;

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
const APPLIER: &str = "kubectl-client-side-apply";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub kind: KindName,
    pub namespace: Option<Rc<str>>,
    pub name: Rc<str>,
}

#[derive(Clone, Debug)]
pub struct Managed {
    pub name: Rc<str>,
    pub namespace: Option<Rc<str>>,
    pub uid: String,
    pub version: String,
    pub generation: i64,
    pub is_deleted: bool,
    /// Only those that the controller acts on.
    pub annotations: Vec<(String, String)>,
    pub labels: Vec<(String, String)>,
    /// The uid of its controlling owner, such as a composite.
    pub controller: Option<String>,
    pub finalizers: Vec<String>,
    pub spec: Packed,
    /// The spec as `kubectl apply` sent it, if that was in another version and no other tool has written one so.
    pub applied: Packed,
    pub status: Packed,
}

/// JSON as text, which takes a tenth of the memory.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Packed(Rc<str>);

/// What may be done to the external object.
#[derive(Clone, Copy, Debug)]
pub struct Policies {
    pub create: bool,
    pub update: bool,
    pub delete: bool,
    pub late_initialize: bool,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Reference {
    pub to: String,
    pub from: Origin,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Origin {
    pub api_version: Option<String>,
    pub kind: String,
    pub name: String,
    pub field_path: String,
}

impl Key {
    pub fn of(kind: &KindName, object: &Managed) -> Self {
        Self { kind: kind.clone(), namespace: object.namespace.clone(), name: object.name.clone() }
    }

    /// As in `Bucket/logs`, or `Bucket/shop/logs` in the namespace `shop`.
    pub fn title(&self) -> String {
        self.with_kind(self.kind.split('.').next().unwrap_or_default())
    }

    /// The same with the group, as in `Bucket.s3.aws.upbound.io/logs`.
    pub fn full_title(&self) -> String {
        self.with_kind(&self.kind)
    }

    fn with_kind(&self, kind: &str) -> String {
        [Some(kind), self.namespace.as_deref(), Some(&self.name)].into_iter().flatten().collect::<Vec<_>>().join("/")
    }
}

impl Packed {
    pub fn new(json: &Json) -> Self {
        Self(json.to_string().into())
    }

    pub fn open(&self) -> Json {
        serde_json::from_str(&self.0).unwrap_or_default()
    }
}

impl From<DynamicObject> for Managed {
    fn from(object: DynamicObject) -> Self {
        let applied = Packed::new(&applied_spec(&object).unwrap_or_default());
        let DynamicObject { metadata, data, .. } = object;
        let annotations = metadata.annotations.into_iter().flatten().filter(|(name, value)| {
            !value.is_empty()
                && (name.starts_with("crossplane.io/") || name.starts_with("settle/") || name == UPJET_FIELDS)
        });
        let mut owners = metadata.owner_references.into_iter().flatten();
        Self {
            name: metadata.name.unwrap_or_default().into(),
            namespace: metadata.namespace.map(Rc::from),
            uid: metadata.uid.unwrap_or_default(),
            version: metadata.resource_version.unwrap_or_default(),
            generation: metadata.generation.unwrap_or_default(),
            is_deleted: metadata.deletion_timestamp.is_some(),
            annotations: annotations.collect(),
            labels: metadata.labels.into_iter().flatten().collect(),
            controller: owners.find(|owner| owner.controller == Some(true)).map(|owner| owner.uid),
            finalizers: metadata.finalizers.unwrap_or_default(),
            spec: Packed::new(&data["spec"]),
            applied,
            status: Packed::new(&data["status"]),
        }
    }
}

fn applied_spec(DynamicObject { types, metadata, .. }: &DynamicObject) -> Option<Json> {
    let version = &types.as_ref()?.api_version;
    let entries = metadata.managed_fields.iter().flatten();
    let writers = entries.filter(|it| it.fields_v1.as_ref().is_some_and(|fields| fields.0.get("f:spec").is_some()));
    let mut managers = writers.filter(|it| it.api_version.as_ref() != Some(version)).map(|it| it.manager.as_deref());
    let is_only_writer = managers.next() == Some(Some(APPLIER)) && managers.next().is_none();
    let text = metadata.annotations.as_ref()?.get(LAST_APPLIED).filter(|_| is_only_writer)?;
    serde_json::from_str::<Json>(text).ok()?.get_mut("spec").map(Json::take)
}

impl Managed {
    /// Changes with everything that calls for a pass, and not with the status.
    pub fn fingerprint(&self) -> u64 {
        let has_finalizer = self.has_finalizer(FINALIZER);
        digest(&(&self.uid, self.generation, self.is_deleted, &self.annotations, &self.applied, has_finalizer))
    }

    /// The answer to a write can overtake the watch. Within one resource, versions are rising numbers.
    pub fn is_older_than(&self, other: &Managed) -> bool {
        (self.version.len(), &self.version) < (other.version.len(), &other.version)
    }

    pub fn annotation(&self, name: &str) -> Option<&str> {
        self.annotations.iter().find(|(other, _)| other == name).map(|(_, value)| value.as_str())
    }

    pub fn has_labels<'l>(&self, wanted: impl IntoIterator<Item = (&'l String, &'l String)>) -> bool {
        wanted.into_iter().all(|(name, value)| self.labels.iter().any(|it| it.0 == *name && it.1 == *value))
    }

    pub fn is_selected_by(&self, selector: &Selector, chooser: &Managed) -> bool {
        let is_sibling = self.controller.is_some() && self.controller == chooser.controller;
        self.uid != chooser.uid
            && self.has_labels(&selector.match_labels)
            && (is_sibling || !selector.match_controller_ref)
    }

    pub fn has_finalizer(&self, name: &str) -> bool {
        self.finalizers.iter().any(|finalizer| finalizer == name)
    }

    pub fn moment(&self, annotation: &str) -> Option<Timestamp> {
        self.annotation(annotation)?.parse().ok()
    }

    /// Whether a create was announced, and its result was not.
    pub fn has_open_create(&self) -> bool {
        let answered = self.moment(CREATE_SUCCEEDED).max(self.moment(CREATE_FAILED));
        self.annotation(CREATE_PENDING).is_some() && (answered.is_none() || answered < self.moment(CREATE_PENDING))
    }

    pub fn condition(&self, name: &str) -> Option<Json> {
        self.status.open()["conditions"].as_array()?.iter().find(|condition| condition["type"] == name).cloned()
    }

    pub fn is_true(&self, condition: &str) -> Option<bool> {
        self.condition(condition).map(|condition| condition["status"] == "True")
    }

    pub fn at_provider(&self) -> Json {
        self.status.open().get_mut("atProvider").map(Json::take).unwrap_or_default()
    }

    pub fn region(&self) -> Option<String> {
        let spec = self.spec.open();
        let region = ["forProvider", "initProvider"].into_iter().find_map(|part| spec[part]["region"].as_str());
        region.filter(|region| !region.is_empty()).map(str::to_owned)
    }

    /// A namespaced object names one of its own namespace, or a `ClusterProviderConfig`.
    pub fn provider_config(&self, provider: &str) -> Key {
        let reference = &self.spec.open()["providerConfigRef"];
        let kind = reference["kind"].as_str().unwrap_or("ClusterProviderConfig");
        Key {
            kind: match self.namespace {
                Some(_) => format!("{kind}.{}", naming::namespaced_root_group(provider)).into(),
                None => format!("ProviderConfig.{}", naming::root_group(provider)).into(),
            },
            namespace: self.namespace.clone().filter(|_| kind == "ProviderConfig"),
            name: reference["name"].as_str().unwrap_or("default").into(),
        }
    }

    pub fn references(&self) -> Attempt<Vec<Reference>> {
        let references = Option::deserialize(&self.spec.open()["references"]);
        references.map(Option::unwrap_or_default).map_err(|error| Outcome::error(format!("spec.references: {error}")))
    }

    pub fn policies(&self) -> Attempt<Policies> {
        let paused = |cause: String| Err(Outcome::new(Reason::Paused, format!("nothing is read or written {cause}")));
        if self.annotation(PAUSED) == Some("true") {
            return paused(format!("while the annotation {PAUSED} is \"true\""));
        }
        let spec = self.spec.open();
        let listed = spec["managementPolicies"].as_array();
        if listed.is_some_and(Vec::is_empty) {
            return paused("while spec.managementPolicies is empty".to_owned());
        }
        let allows = |action: &str| listed.is_none_or(|listed| listed.iter().any(|it| it == action || it == "*"));
        if !allows("Observe") {
            return Err(Outcome::error("spec.managementPolicies: add Observe, which every other policy needs"));
        }
        let delete = allows("Delete") && spec["deletionPolicy"] != "Orphan";
        Ok(Policies {
            create: allows("Create"),
            update: allows("Update"),
            delete,
            late_initialize: allows("LateInitialize"),
        })
    }
}

impl Origin {
    pub fn value_in(&self, target: &Managed) -> Attempt<Json> {
        let Self { kind, name, field_path, .. } = self;
        let within_status = field_path.strip_prefix("status.");
        let within_status = within_status.ok_or_else(|| Outcome::error("`fieldPath` has to start with `status.`"))?;
        let value = fields::get(&target.status.open(), within_status).map_err(Outcome::error)?.cloned();
        value.ok_or_else(|| Outcome::waiting(format!("{kind}/{name} has no {field_path}")))
    }
}

impl Policies {
    pub fn only_observes(self) -> bool {
        !self.create && !self.update
    }
}

/// For comparisons within this process only.
pub fn digest(value: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
