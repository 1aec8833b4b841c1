//! Who holds a lock, in the form that tofu and terraform also store.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use settle_syntax::Diagnostic;
use settle_sys as sys;

const TAKEN: &str = "is locked by another run";
const RUN_PREFIX: &str = "settle run ";

/// All the locks of one process have it, so that they can be lifted together.
static RUN: LazyLock<String> = LazyLock::new(|| format!("{RUN_PREFIX}{}", uuid::Uuid::new_v4()));

/// What every engine stores with a lock, so that others can tell whose it is.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct LockInfo {
    #[serde(rename = "ID")]
    pub id: String,
    pub operation: String,
    pub info: String,
    pub who: String,
    pub version: String,
    pub created: String,
    pub path: String,
}

impl LockInfo {
    pub fn new(operation: &str, path: &str) -> Self {
        Self {
            id: uuid::Uuid::new_v4().to_string(),
            operation: operation.to_owned(),
            info: RUN.clone(),
            who: sys::user_at_host(),
            version: settle_syntax::LANGUAGE_VERSION.to_string(),
            created: jiff::Timestamp::now().to_string(),
            path: path.to_owned(),
        }
    }

    /// Fields that cannot be read are empty: a lock counts whoever wrote it.
    pub fn decode(bytes: &[u8]) -> Self {
        serde_json::from_slice(bytes).unwrap_or_default()
    }

    pub fn encode(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    /// The error for a state, called `name`, that another run has locked.
    pub fn refusal(name: &str) -> Diagnostic {
        Diagnostic::error(format!("the state in {name} {TAKEN}"))
    }

    /// Whether an error is a [`refusal`](Self::refusal), which waiting may cure.
    pub fn is_refusal(error: &Diagnostic) -> bool {
        error.subject.is_none() && error.summary.ends_with(TAKEN)
    }

    pub fn is_of_same_run(&self, other: &Self) -> bool {
        self.id == other.id || (self.info.starts_with(RUN_PREFIX) && self.info == other.info)
    }

    pub fn describe(&self) -> String {
        let [who, created, operation] =
            [&self.who, &self.created, &self.operation].map(|text| if text.is_empty() { "?" } else { text });
        format!("{who} has held it since {created}, for {operation}.")
    }
}
