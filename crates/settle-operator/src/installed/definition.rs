//! A CRD, and the little that is kept of it. All of AWS's take 100 MB.

use std::borrow::Cow;
use std::rc::Rc;

use kube::Resource;
use kube::api::{ApiResource, GroupVersionKind, ObjectMeta};
use kube::core::ClusterResourceScope;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::layout::{Layout, Schema};
use crate::naming;

/// As in `Bucket.s3.aws.upbound.io`.
pub type KindName = Rc<str>;

/// Its schemas stay text, since most CRDs of a cluster are of no interest.
#[derive(Clone, Debug, Deserialize)]
pub struct Crd {
    pub metadata: ObjectMeta,
    spec: Spec,
    #[serde(default)]
    status: Status,
}

#[derive(Clone, Debug, Deserialize)]
struct Spec {
    group: String,
    scope: String,
    names: Names,
    versions: Vec<Version>,
}

#[derive(Clone, Debug, Deserialize)]
struct Names {
    kind: String,
    plural: String,
}

#[derive(Clone, Debug, Deserialize)]
struct Version {
    name: String,
    served: bool,
    storage: bool,
    schema: Option<Validation>,
}

#[derive(Clone, Debug, Deserialize)]
struct Validation {
    #[serde(rename = "openAPIV3Schema")]
    root: Box<RawValue>,
}

#[derive(Clone, Debug, Default, Deserialize)]
struct Status {
    conditions: Option<Vec<Condition>>,
}

#[derive(Clone, Debug, Deserialize)]
struct Condition {
    r#type: String,
    status: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Managed,
    ProviderConfig,
    /// Crossplane's note that an object uses a ProviderConfig.
    Usage,
}

#[derive(Debug)]
pub struct Definition {
    pub name: KindName,
    pub resource: ApiResource,
    /// The group's first label, such as `s3`.
    pub label: Box<str>,
    pub is_namespaced: bool,
    pub role: Role,
    /// The resource type, if settle printed this CRD.
    pub own_type: Option<Box<str>>,
    pub(super) for_provider: Layout,
    pub(super) at_provider: Layout,
    /// The CRD's uid and generation.
    pub revision: (Option<String>, Option<i64>),
}

impl Crd {
    pub fn kind_name(&self) -> KindName {
        format!("{}.{}", self.spec.names.kind, self.spec.group).into()
    }

    pub fn revision(&self) -> (Option<String>, Option<i64>) {
        (self.metadata.uid.clone(), self.metadata.generation)
    }

    pub fn is_established(&self) -> bool {
        self.status.conditions.iter().flatten().any(|it| it.r#type == "Established" && it.status == "True")
    }

    pub fn served_versions(&self) -> Vec<String> {
        self.spec.versions.iter().filter(|version| version.served).map(|version| version.name.clone()).collect()
    }

    /// At the version that is stored, which takes no conversion. `None` if it is not one of this provider's kinds.
    pub fn definition(&self, provider: &str) -> Option<Definition> {
        let Spec { group, scope, names, versions } = &self.spec;
        let (label, root_group) = naming::split_group(provider, group)?;
        let version = versions.iter().filter(|version| version.served).max_by_key(|version| version.storage)?;
        let root: Schema<'_> = serde_json::from_str(version.schema.as_ref()?.root.get()).ok()?;
        let part = |outer: &str, inner: &str| root.properties.get(outer)?.properties.get(inner);
        let role = match names.kind.as_str() {
            _ if part("spec", "forProvider").is_some() => Role::Managed,
            "ProviderConfig" | "ClusterProviderConfig" if group == root_group => Role::ProviderConfig,
            "ProviderConfigUsage" if group == root_group => Role::Usage,
            _ => return None,
        };
        let group_of = |other: Option<&str>| match other {
            Some(label) if label == naming::family(provider) => root_group.to_owned(),
            Some(label) => format!("{label}.{root_group}"),
            None => group.clone(),
        };
        let layout = |outer, inner| part(outer, inner).map_or(Layout::Free, |schema| Layout::of(schema, &group_of));
        let own_type = root.description.strip_prefix("A ").and_then(|it| it.strip_suffix(", managed by settle."));
        let gvk = GroupVersionKind::gvk(group, &version.name, &names.kind);
        Some(Definition {
            name: self.kind_name(),
            resource: ApiResource::from_gvk_with_plural(&gvk, &names.plural),
            label: label.into(),
            is_namespaced: scope == "Namespaced",
            role,
            own_type: own_type.map(Box::from),
            for_provider: layout("spec", "forProvider"),
            at_provider: layout("status", "atProvider"),
            revision: self.revision(),
        })
    }
}

impl Definition {
    pub fn is_own(&self) -> bool {
        self.own_type.is_some()
    }

    /// Whether an object of this kind can refer to one of `other`.
    pub fn may_refer_to(&self, other: &str) -> bool {
        self.is_own() || self.for_provider.points_to(other)
    }
}

impl Resource for Crd {
    type DynamicType = ();
    type Scope = ClusterResourceScope;

    fn kind((): &()) -> Cow<'_, str> {
        "CustomResourceDefinition".into()
    }

    fn group((): &()) -> Cow<'_, str> {
        "apiextensions.k8s.io".into()
    }

    fn version((): &()) -> Cow<'_, str> {
        "v1".into()
    }

    fn plural((): &()) -> Cow<'_, str> {
        "customresourcedefinitions".into()
    }

    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}
