//! The invariants. They compare what the person was shown and told with what happened in the cloud.

mod deletions;
mod grants;
mod histories;
mod lineage;
mod verdict;

use std::collections::{BTreeMap, BTreeSet};

use settle_address::Mode;
use settle_state::{ObjectAddress, State};

pub use self::histories::Histories;
use crate::cloud::Kind;

pub const ONLY_SHOWN: &str = "only what was shown";
pub const ALL_SHOWN: &str = "exit 0 means done";
pub const NO_SILENT_COPY: &str = "no silent copy";
pub const NO_UNATTENDED_COPY: &str = "no unattended copy";
pub const NOTHING_LOST: &str = "nothing lost";
pub const SECRETS_KEPT: &str = "secrets are kept";
pub const BOUNDED: &str = "bounded";
pub const COMES_TO_REST: &str = "comes to rest";
pub const HONEST: &str = "settled means settled";

/// An object's type with its id, or with its name.
type Key = (Kind, String);

/// What is known of one run.
#[derive(Default)]
pub struct Audit {
    /// What its approved plans allow, by name.
    grants: BTreeMap<Key, grants::Grant>,
    /// The serials of the objects that they delete or replace.
    doomed: BTreeSet<u64>,
    /// The serials of all the objects that they start from.
    known: BTreeSet<u64>,
    /// The stored ids that they leave out, as `-target` can, and so do not read.
    unread: BTreeSet<Key>,
    /// The writes that they show and that the cloud has not seen made.
    owed: Vec<verdict::Debt>,
    /// The same for data sources, by name.
    owed_reads: BTreeSet<String>,
    /// By id.
    feints: BTreeMap<Key, deletions::Feint>,
    pub has_plan: bool,
    /// The API has given an answer that was not the truth of the moment.
    pub was_misled: bool,
    /// A write has returned other values than were planned.
    pub was_surprised: bool,
    /// A provider has refused its settings.
    pub was_refused: bool,
    /// By that, by a stop, by a full journal or by a kill.
    pub was_cut_short: bool,
}

pub fn is_managed(address: &ObjectAddress) -> bool {
    address.instance.resource.mode == Mode::Managed
}

/// The type and id of each stored object that is managed.
pub fn stored_ids(state: &State) -> Vec<Key> {
    let id_in = |attributes: &str| Some(attributes.split_once(r#""id":""#)?.1.split_once('"')?.0.to_owned());
    let ids = state.objects.iter().filter(|(address, _)| is_managed(address)).map(|(address, object)| {
        (Kind::of(&address.instance.resource.type_name), id_in(&object.attributes).expect("a stored object has an id"))
    });
    ids.collect()
}
