//! A Kubernetes object as the controller sees it.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use jiff::Timestamp;
use kube::api::DynamicObject;
use serde::Deserialize;
use serde_json::Value as Json;

use super::conventions::*;
use super::outcome::{Attempt, Outcome};
use crate::fields;

/// An object of one of the offered kinds.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    /// A position among the offer's kinds.
    pub kind: usize,
    pub name: Rc<str>,
}

#[derive(Clone, Debug)]
pub struct Managed {
    pub name: Rc<str>,
    pub uid: String,
    pub version: String,
    pub generation: i64,
    pub is_deleted: bool,
    /// Only those that the controller acts on.
    pub annotations: BTreeMap<String, String>,
    pub finalizers: Vec<String>,
    pub spec: Rc<Json>,
    pub status: Rc<Json>,
}

/// What may be done to the external object.
#[derive(Clone, Copy, Debug)]
pub struct Policies {
    pub create: bool,
    pub update: bool,
    pub delete: bool,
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

impl From<DynamicObject> for Managed {
    fn from(DynamicObject { metadata, mut data, .. }: DynamicObject) -> Self {
        let mut part = |name: &str| Rc::new(data.get_mut(name).map(Json::take).unwrap_or_default());
        let mut annotations = metadata.annotations.unwrap_or_default();
        annotations.retain(|name, value| {
            !value.is_empty() && (name.starts_with("crossplane.io/") || name.starts_with("settle/"))
        });
        Self {
            name: metadata.name.unwrap_or_default().into(),
            uid: metadata.uid.unwrap_or_default(),
            version: metadata.resource_version.unwrap_or_default(),
            generation: metadata.generation.unwrap_or_default(),
            is_deleted: metadata.deletion_timestamp.is_some(),
            annotations,
            finalizers: metadata.finalizers.unwrap_or_default(),
            spec: part("spec"),
            status: part("status"),
        }
    }
}

impl Managed {
    /// Changes with everything that calls for a pass, and not with the status.
    pub fn fingerprint(&self) -> u64 {
        digest(&(&self.uid, self.generation, self.is_deleted, &self.annotations, self.has_finalizer(FINALIZER)))
    }

    /// The answer to a write can overtake the watch. Within one resource, versions are rising numbers.
    pub fn is_older_than(&self, other: &Managed) -> bool {
        (self.version.len(), &self.version) < (other.version.len(), &other.version)
    }

    pub fn annotation(&self, name: &str) -> Option<&str> {
        self.annotations.get(name).map(String::as_str)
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

    pub fn condition(&self, name: &str) -> Option<&Json> {
        self.status["conditions"].as_array()?.iter().find(|condition| condition["type"] == name)
    }

    pub fn provider_config(&self) -> &str {
        self.spec["providerConfigRef"]["name"].as_str().unwrap_or("default")
    }

    pub fn references(&self) -> Attempt<Vec<Reference>> {
        let references = Option::deserialize(&self.spec["references"]);
        references.map(Option::unwrap_or_default).map_err(|error| Outcome::error(format!("spec.references: {error}")))
    }

    pub fn policies(&self) -> Attempt<Policies> {
        let paused = |cause: String| Err(Outcome::new(Reason::Paused, format!("nothing is read or written {cause}")));
        if self.annotation(PAUSED) == Some("true") {
            return paused(format!("while the annotation {PAUSED} is \"true\""));
        }
        let listed = self.spec["managementPolicies"].as_array();
        if listed.is_some_and(Vec::is_empty) {
            return paused("while spec.managementPolicies is empty".to_owned());
        }
        let allows = |action: &str| listed.is_none_or(|listed| listed.iter().any(|it| it == action || it == "*"));
        if !allows("Observe") {
            return Err(Outcome::error("spec.managementPolicies: add Observe, which every other policy needs"));
        }
        let delete = allows("Delete") && self.spec["deletionPolicy"] != "Orphan";
        Ok(Policies { create: allows("Create"), update: allows("Update"), delete })
    }
}

impl Origin {
    pub fn value_in<'t>(&self, target: &'t Managed) -> Attempt<&'t Json> {
        let Self { kind, name, field_path, .. } = self;
        let within_status = field_path.strip_prefix("status.");
        let within_status = within_status.ok_or_else(|| Outcome::error("`fieldPath` has to start with `status.`"))?;
        let value =
            fields::get(&target.status, within_status).map_err(Outcome::error)?.filter(|value| !value.is_null());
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
