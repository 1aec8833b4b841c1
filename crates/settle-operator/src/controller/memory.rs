//! What the controller remembers of an object beside its state. All of it is a stored format.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use settle_reconcile::WriteHistory;

pub const MEMORY_VERSION: u64 = 3;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Memory {
    pub version: u64,
    /// The id of the latest external object. It outlives that object.
    pub external_name: Option<String>,
    /// The external name that a person gave, which may be another spelling of the id.
    pub given_name: Option<String>,
    /// The latest external object's value for the kind's name argument.
    pub name: Option<String>,
    /// Counts the external objects, so that an approval is good for one replacement.
    pub incarnation: u64,
    pub history: WriteHistory,
    /// The value of the retry annotation that was last acted on.
    pub retry: Option<String>,
    pub failed_write: Option<FailedWrite>,
    pub home: Option<Home>,
    /// Present if what the manifest omits is left as it is.
    pub keeping: Option<Keeping>,
    /// By field, as in `forProvider.vpcId`. Crossplane would write these into the spec.
    pub resolved: BTreeMap<String, Resolved>,
}

/// The last write, if it failed. Its error is not stored, since providers quote secrets in forms that no filter knows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FailedWrite {
    pub at: Timestamp,
    /// A digest of the configuration that it was for.
    pub wish: String,
}

/// Where an external object lives.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Home {
    pub account: Option<String>,
    /// A digest of what else could lead the provider to another place.
    pub credentials: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Keeping {
    /// The arguments that the manifest has taken charge of. Omitting one of them clears it.
    pub governed: BTreeSet<String>,
    /// The map keys that the object had when it was adopted, and its manifest had not.
    pub inherited: Option<BTreeSet<String>>,
    /// By field, the observed values that the provider would otherwise change. A successor gets them too.
    pub held: BTreeMap<String, Json>,
    pub at_rest: Option<Rest>,
}

/// The spec as it was when the external object last needed no write.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rest {
    pub generation: i64,
    pub stated: BTreeSet<String>,
}

/// What a `…Ref` or a `…Selector` came to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Resolved {
    /// A digest of what the spec asked for.
    pub asked: String,
    /// Each as `name` or `namespace/name`.
    pub targets: Vec<String>,
    pub value: Json,
}
