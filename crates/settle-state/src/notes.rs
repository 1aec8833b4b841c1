//! What settle remembers between runs, under the state's `settle` key. Other engines ignore and drop it.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use settle_address::ResourceInstance;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Notes {
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub doubts: BTreeMap<ResourceInstance, Doubt>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub differences: BTreeMap<ResourceInstance, Difference>,
    /// The objects created in the last moments of the latest apply, which an API may not show yet.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub created: BTreeMap<ResourceInstance, Timestamp>,
}

/// A create was sent and its outcome never learnt: an object may exist that the state does not have.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Doubt {
    pub since: Timestamp,
    pub cause: String,
}

/// An object still differed from its configuration after it was written. Values are kept as digests only.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Difference {
    pub since: Timestamp,
    /// The remote value at each differing path. Absent where it changes with every read.
    pub remote: BTreeMap<String, Option<String>>,
    pub configuration: String,
    pub provider_version: String,
    /// Writing does not help, so it is no longer written. Otherwise it is pending.
    pub held: bool,
}

impl Difference {
    pub fn paths(&self) -> BTreeSet<&str> {
        self.remote.keys().map(String::as_str).collect()
    }
}

impl Notes {
    pub const FORMAT_VERSION: u64 = 1;

    pub fn is_empty(&self) -> bool {
        *self == Notes::default()
    }

    /// Follows an object to its new address.
    pub fn rename(&mut self, from: &ResourceInstance, to: &ResourceInstance) {
        let (doubt, difference) = (self.doubts.remove(from), self.differences.remove(from));
        self.doubts.extend(doubt.map(|doubt| (to.clone(), doubt)));
        self.differences.extend(difference.map(|difference| (to.clone(), difference)));
        let created = self.created.remove(from);
        self.created.extend(created.map(|at| (to.clone(), at)));
    }
}
