//! The state in memory. Attributes stay JSON, since only a provider's schema can read them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use settle_address::{Dependencies, ProviderInstance, ProviderSource, ResourceInstance};
use settle_value::{Path, Str, Value};

use crate::Notes;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct State {
    /// Names the history that this state belongs to. Empty until it is first saved.
    pub lineage: String,
    pub serial: u64,
    pub outputs: BTreeMap<Str, StoredOutput>,
    pub objects: BTreeMap<ObjectAddress, Arc<StoredObject>>,
    pub checks: Vec<CheckResult>,
    pub notes: Notes,
}

/// An instance's current object, or one that a replacement has set aside for deletion.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ObjectAddress {
    pub instance: ResourceInstance,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deposed: Option<Str>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredObject {
    pub provider: ProviderInstance,
    pub schema_version: u64,
    /// A compact JSON object.
    pub attributes: String,
    /// The attributes are a flat map of strings, as the oldest states have.
    pub is_flat: bool,
    pub sensitive: Vec<Path>,
    pub private: Vec<u8>,
    pub identity: Option<StoredIdentity>,
    /// Its creation did not finish, so the next apply replaces it.
    pub tainted: bool,
    /// Every block that it depended on when last planned. They order its deletion once its own block is gone.
    pub dependencies: Dependencies,
    pub create_before_destroy: bool,
    /// Its block had `destroy = false`, so it is forgotten and not deleted once that is gone.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub skip_destroy: bool,
    #[serde(default, skip_serializing_if = "Writer::is_unknown")]
    pub writer: Writer,
}

/// The provider release that returned an object's attributes, as in `hashicorp/aws 6.46.0`.
///
/// It only saves a call, so it is no reason to write a state: all writers are equal.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Writer(pub Option<Str>);

impl Writer {
    fn is_unknown(&self) -> bool {
        self.0.is_none()
    }
}

impl PartialEq for Writer {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredIdentity {
    pub schema_version: u64,
    pub json: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct StoredOutput {
    /// Without marks.
    pub value: Value,
    pub sensitive: bool,
}

/// How the conditions of one block came out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckResult {
    /// `resource`, `output`, `check` or `var`.
    pub object_kind: String,
    pub config_addr: String,
    pub status: CheckStatus,
    pub objects: Option<Vec<CheckedObject>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckedObject {
    pub object_addr: String,
    pub status: CheckStatus,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failure_messages: Vec<String>,
}

/// In order of precedence: several results sum up to the greatest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CheckStatus {
    Pass,
    Unknown,
    Fail,
    Error,
}

impl From<ResourceInstance> for ObjectAddress {
    fn from(instance: ResourceInstance) -> Self {
        Self { instance, deposed: None }
    }
}

impl fmt::Display for ObjectAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.instance.fmt(f)?;
        self.deposed.iter().try_for_each(|key| write!(f, " (deposed object {key})"))
    }
}

impl State {
    pub fn current(&self, instance: &ResourceInstance) -> Option<&Arc<StoredObject>> {
        self.objects.get(&instance.clone().into())
    }

    /// The providers of its objects, under the hosts that it records.
    pub fn provider_sources(&self) -> BTreeSet<ProviderSource> {
        self.objects.values().map(|object| object.provider.config.source.clone()).collect()
    }

    /// Whether the two differ in nothing but lineage and serial.
    pub fn has_same_content(&self, other: &State) -> bool {
        self.objects == other.objects
            && self.outputs == other.outputs
            && self.checks == other.checks
            && self.notes == other.notes
    }
}
