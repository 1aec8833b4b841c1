//! What settle remembers between runs, under the state's `settle` key. Other engines ignore and drop it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use jiff::Timestamp;
use serde::de::IntoDeserializer;
use serde::{Deserialize, Deserializer, Serialize};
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
    #[serde(deserialize_with = "class_or_sentence")]
    pub cause: DoubtCause,
    /// The sure id that the create was sent for. The configuration may name another by now.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
}

/// Only a class is stored, never an error's text: providers quote secrets in forms that no filter knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DoubtCause {
    Interrupted,
    Unanswered,
    FailedLater,
    Unreadable,
    Lost,
    JournalUnusable,
    StateLost,
    /// Named in a remote state ahead of its turn. The run may have ended long before that came.
    Queued,
}

impl fmt::Display for DoubtCause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Interrupted => "the run ended before the create was answered",
            Self::Unanswered => "its create got no clear answer",
            Self::FailedLater => "its provider failed in a call that may have followed the create",
            Self::Unreadable => "its create returned an object that cannot be read",
            Self::Lost => "the provider reported the create as done, but returned no object",
            Self::JournalUnusable => {
                "an interrupted apply was creating it, and that run's journal could not be replayed"
            }
            Self::StateLost => "it was created, but its state Secret is gone",
            Self::Queued => "its create was among the next of a run that left no journal, and may have been sent",
        })
    }
}

/// Version 1 stored a sentence, which could quote an error. Its opening gives the class, and the rest is dropped.
fn class_or_sentence<'de, D: Deserializer<'de>>(deserializer: D) -> Result<DoubtCause, D::Error> {
    const OPENINGS: [(&str, DoubtCause); 4] = [
        ("the run ended", DoubtCause::Interrupted),
        ("its provider failed", DoubtCause::FailedLater),
        ("the provider reported", DoubtCause::Lost),
        ("an interrupted apply", DoubtCause::JournalUnusable),
    ];
    let text = String::deserialize(deserializer)?;
    let class: Result<_, D::Error> = DoubtCause::deserialize(text.as_str().into_deserializer());
    let opened = || OPENINGS.iter().find(|(opening, _)| text.starts_with(opening)).map(|(_, cause)| *cause);
    Ok(class.ok().or_else(opened).unwrap_or(DoubtCause::Unanswered))
}

/// An object still differed from its configuration after it was written. Values are kept as digests only.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Difference {
    pub since: Timestamp,
    /// The remote value at each differing path. Absent where it changes with every read.
    pub remote: BTreeMap<String, Option<String>>,
    /// The same for each leaf within those paths, under a digest of its name. Version 1 has none.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub leaves: BTreeMap<String, Option<String>>,
    pub configuration: String,
    pub provider_version: String,
    /// Writing does not help, so it is no longer written. Otherwise it is pending.
    pub held: bool,
}

impl Difference {
    /// Says no more than that an argument did not keep its value, and so can never become a hold.
    pub fn at(argument: &str, since: Timestamp) -> Self {
        let (leaves, configuration, provider_version) = Default::default();
        Self {
            since,
            remote: [(argument.to_owned(), None)].into(),
            leaves,
            configuration,
            provider_version,
            held: false,
        }
    }

    pub fn paths(&self) -> BTreeSet<&str> {
        self.remote.keys().map(String::as_str).collect()
    }
}

impl Notes {
    pub const FORMAT_VERSION: u64 = 2;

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
