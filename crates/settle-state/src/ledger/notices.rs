//! Which creates a remote state names before they are sent, so that the loss of the machine hides none.
//!
//! Each notice uploads the whole state. While that is cheap, only creates that are about to go are named. After that, so
//! are the next ones in the queue, in batches that grow as far as it takes to keep the cost linear.

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;
use settle_address::ResourceInstance;

use crate::{Doubt, DoubtCause};

/// Notices may upload this many bytes, and this many times the state, before the batch grows.
const ALLOWANCE: (usize, usize) = (512 << 10, 5);
/// Where writes are rationed, it also grows after this many.
const RATION: usize = 2;
const FIRST_BATCH: usize = 16;

type Doubts = BTreeMap<ResourceInstance, Doubt>;
/// Where one is known.
type SureId = Option<String>;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Ready(usize),
    Planned(usize),
}

#[derive(Default)]
pub(super) struct Notices {
    queue: BTreeMap<Place, (ResourceInstance, SureId)>,
    places: HashMap<ResourceInstance, Place>,
    arrivals: usize,
    /// How many of the queue each write names.
    batch: usize,
    uploaded: usize,
    writes_left: Option<usize>,
    /// What the stored state names, whether or not the writes since the last sure one have landed.
    named: HashMap<ResourceInstance, SureId>,
    /// It names creates that the run has not recorded.
    names_ahead: bool,
}

impl Notices {
    pub fn new(is_rationed: bool) -> Self {
        Self { writes_left: is_rationed.then_some(RATION), ..Self::default() }
    }

    pub fn plan(&mut self, instance: ResourceInstance, id: SureId) {
        self.put(Place::Planned, instance, id);
    }

    pub fn ready(&mut self, instance: ResourceInstance, id: SureId) {
        self.put(Place::Ready, instance, id);
    }

    fn put(&mut self, place: fn(usize) -> Place, instance: ResourceInstance, id: SureId) {
        self.remove(&instance);
        self.arrivals += 1;
        self.places.insert(instance.clone(), place(self.arrivals));
        self.queue.insert(place(self.arrivals), (instance, id));
    }

    pub fn remove(&mut self, instance: &ResourceInstance) {
        self.places.remove(instance).and_then(|place| self.queue.remove(&place));
    }

    pub fn clear(&mut self) {
        self.queue.clear();
        self.places.clear();
    }

    /// A doubt under another id would be resolved by a look-up in the wrong place.
    pub fn names(&self, instance: &ResourceInstance, doubt: &Doubt) -> bool {
        self.named.get(instance).is_some_and(|id| id.is_none() || *id == doubt.id)
    }

    /// Whether the stored state names creates that will never be sent.
    pub fn has_leftovers(&self) -> bool {
        self.names_ahead && self.queue.is_empty()
    }

    /// Counts a write that is made only for a notice, when the state has this size.
    pub fn charge(&mut self, size: usize) {
        self.uploaded += size;
        let is_over_ration = self.writes_left == Some(0);
        self.writes_left = self.writes_left.map(|left| left.saturating_sub(1));
        if is_over_ration || self.uploaded > ALLOWANCE.0 + ALLOWANCE.1 * size {
            self.batch = self.batch.saturating_mul(2).max(FIRST_BATCH);
        }
    }

    /// The doubts to store besides the `recorded` ones.
    pub fn next_batch(&self, recorded: &Doubts, since: Timestamp) -> Doubts {
        let unsent = self.queue.values().filter(|(instance, _)| !recorded.contains_key(instance)).take(self.batch);
        unsent.cloned().map(|(instance, id)| (instance, Doubt { since, cause: DoubtCause::Queued, id })).collect()
    }

    /// A state with these doubts is about to be written.
    pub fn narrow_to(&mut self, doubts: &Doubts) {
        self.named.retain(|instance, id| doubts.get(instance).is_some_and(|it| it.id.is_none() || it.id == *id));
    }

    /// The stored state has these doubts.
    pub fn confirm(&mut self, doubts: &Doubts, names_ahead: bool) {
        self.named = doubts.iter().map(|(instance, doubt)| (instance.clone(), doubt.id.clone())).collect();
        self.names_ahead = names_ahead;
    }
}
