//! The journal: one line of JSON for each change to the state since it was last saved.

use std::cell::Ref;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use async_trait::async_trait;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use settle_address::{Dependencies, ResourceInstance};
use settle_syntax::Diagnostic;
use settle_value::Str;
use sha2::{Digest, Sha256};

use crate::dependency_lists::{DependencyLists, Names};
use crate::{Doubt, DoubtCause, ObjectAddress, State, StoredObject};

pub(crate) const FORMAT_VERSION: u64 = 2;
/// Ends a line that a kill has cut short, so that others can follow it. JSON never holds this control character.
pub const CANCEL_LINE: &[u8] = b"\x18\n";

/// Where an object's lifecycle records what it is about to do, and what came of it.
#[async_trait(?Send)]
pub trait Journal {
    /// The state with every record so far.
    fn state(&self) -> Ref<'_, State>;
    fn record(&self, record: Record) -> Result<(), Diagnostic>;
    /// Waits until the records are durable. No write is sent before this has succeeded.
    async fn sync(&self) -> Result<(), Diagnostic>;
    /// Waits until the recorded doubt about a remote object would outlast the loss of this machine. Says whether
    /// there was anything to wait for.
    async fn announce(&self, _instance: &ResourceInstance) -> Result<bool, Diagnostic> {
        Ok(false)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Record {
    /// What follows applies to the state with this lineage and serial.
    Base {
        version: u64,
        lineage: String,
        serial: u64,
        /// Of a state that was about to be written. If that write failed, another run may have taken its serial.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        digest: Option<String>,
        /// The time of the doubts that this state names ahead. Only those with a record of their own were sent.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        queued: Option<Timestamp>,
        /// The state that the run began with, if it read that from another file.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        input: Option<String>,
    },
    /// A create is about to be sent, or has gone unanswered. Without a doubt, it is known to have made nothing.
    Doubt {
        instance: ResourceInstance,
        doubt: Option<Doubt>,
    },
    /// An update or a deletion is about to be sent. The next refresh finds what came of it.
    Intent {
        address: ObjectAddress,
    },
    /// Stores an object. With `deposing`, the one in its place is first set aside under that key.
    Put {
        address: ObjectAddress,
        object: Arc<StoredObject>,
        deposing: Option<Str>,
    },
    /// A create has returned this instance's object, which ends the doubt. Otherwise it is a `Put`.
    Created {
        instance: ResourceInstance,
        object: Arc<StoredObject>,
        deposing: Option<Str>,
        /// When it returned, if an API may deny the object for a while.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        at: Option<Timestamp>,
    },
    Remove {
        address: ObjectAddress,
    },
}

impl Record {
    pub fn apply_to(self, state: &mut State) {
        match self {
            Record::Base { .. } | Record::Intent { .. } => {}
            Record::Doubt { instance, doubt: Some(doubt) } => drop(state.notes.doubts.insert(instance, doubt)),
            Record::Doubt { instance, doubt: None } => drop(state.notes.doubts.remove(&instance)),
            Record::Created { instance, object, deposing, at } => {
                state.notes.doubts.remove(&instance);
                state.notes.created.extend(at.map(|at| (instance.clone(), at)));
                Record::Put { address: instance.into(), object, deposing }.apply_to(state);
            }
            Record::Put { address, object, deposing } => {
                if let Some((key, old)) = deposing.zip(state.objects.insert(address.clone(), object)) {
                    state.objects.insert(ObjectAddress { deposed: Some(key), ..address }, old);
                }
            }
            Record::Remove { address } => drop(state.objects.remove(&address)),
        }
    }

    fn dependencies(&mut self) -> Option<&mut Dependencies> {
        let (Record::Put { object, .. } | Record::Created { object, .. }) = self else { return None };
        Some(&mut Arc::make_mut(object).dependencies)
    }

    fn subject(&self) -> Option<&ResourceInstance> {
        match self {
            Record::Base { .. } => None,
            Record::Doubt { instance, .. } | Record::Created { instance, .. } => Some(instance),
            Record::Intent { address } | Record::Put { address, .. } | Record::Remove { address } => {
                Some(&address.instance)
            }
        }
    }
}

pub(crate) enum Replay {
    /// How many instances it had news of.
    Done(usize),
    Newer(u64),
    /// Some or all of it could not be used. The instances are those that the unused part names.
    Unusable {
        cause: String,
        instances: BTreeSet<ResourceInstance>,
    },
}

pub(crate) fn digest(state: &[u8]) -> String {
    format!("{:x}", Sha256::digest(state))
}

/// Whether the journal's run went on to save this very state, and recorded nothing more.
pub(crate) fn ends_in(journal: &[u8], state: &[u8]) -> bool {
    let wanted = Some(digest(state));
    let records = journal.rsplit(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok());
    let mut last_bases = records.map_while(|record| match record {
        Record::Base { digest, .. } => Some(digest),
        _ => None,
    });
    last_bases.any(|digest| digest == wanted)
}

/// The last `input` that the journal names. `None` if nothing was done on its strength, so that it is of no account.
pub(crate) fn input_of(journal: &[u8]) -> Option<Option<String>> {
    let records = || whole_lines(journal).map(|line| serde_json::from_slice(line).ok());
    let input = |record| if let Some(Record::Base { input, .. }) = record { input } else { None };
    records().any(|record| !matches!(record, Some(Record::Base { .. }))).then(|| records().rev().find_map(input))
}

/// A kill can cut the last line short. Nothing was sent on the strength of that line.
fn whole_lines(journal: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    let lines = journal.split_inclusive(|byte| *byte == b'\n');
    lines.filter(|line| line.ends_with(b"\n") && !line.ends_with(CANCEL_LINE))
}

/// `None` stands for a damaged line. The objects share one table of dependencies, as those of a state do.
fn records(journal: &[u8]) -> Vec<Option<Record>> {
    let (mut records, mut lists) = (Vec::new(), DependencyLists::default());
    for line in whole_lines(journal) {
        let mut record = serde_json::from_slice(line).ok();
        if let Some(dependencies) = record.as_mut().and_then(Record::dependencies) {
            lists.push(Names::of(&std::mem::take(dependencies)));
        }
        records.push(record);
    }
    let holders =
        records.iter_mut().filter(|record| matches!(record, Some(Record::Put { .. } | Record::Created { .. })));
    for (record, list) in holders.zip(lists.finish()) {
        match record.as_mut().and_then(Record::dependencies).zip(list.ok()) {
            Some((dependencies, list)) => *dependencies = list,
            None => *record = None,
        }
    }
    records
}

/// Applies to `state`, which was read from `stored`, the records that follow its own `Base`.
pub(crate) fn replay(journal: &[u8], stored: &[u8], state: &mut State) -> Replay {
    // A server may give a state back in another layout than it was sent in.
    let digests = [digest(stored), digest(&state.encode().unwrap_or_default())];
    let mut lines = records(journal);
    let mut start = None;
    for (position, line) in lines.iter().enumerate() {
        match line {
            Some(Record::Base { version, .. }) if *version > FORMAT_VERSION => return Replay::Newer(*version),
            Some(Record::Base { lineage, serial, digest, .. })
                if (lineage, serial) == (&state.lineage, &state.serial)
                    && digest.as_ref().is_none_or(|digest| digests.contains(digest)) =>
            {
                start = Some(position);
            }
            _ => {}
        }
    }
    let named = |lines: &[Option<Record>]| -> BTreeSet<ResourceInstance> {
        lines.iter().flatten().filter_map(Record::subject).cloned().collect()
    };
    let Some(start) = start else {
        if lines.iter().all(|line| matches!(line, Some(Record::Base { .. }))) {
            return Replay::Done(0);
        }
        let cause = "it continues another version of the state, so another run has written it since".to_owned();
        doubt_creates(&lines, state);
        return Replay::Unusable { cause, instances: named(&lines) };
    };
    let end = (start..lines.len()).find(|position| lines[*position].is_none()).unwrap_or(lines.len());
    let outcome = match &lines[end..] {
        [] => {
            if let Some(Record::Base { queued: Some(at), .. }) = &lines[start] {
                state.notes.doubts.retain(|_, doubt| (doubt.cause, doubt.since) != (DoubtCause::Queued, *at));
            }
            Replay::Done(named(&lines[start..]).len())
        }
        rest => Replay::Unusable { cause: format!("its line {} is damaged", end + 1), instances: named(rest) },
    };
    lines.drain(start..end).flatten().for_each(|record| record.apply_to(state));
    doubt_creates(&lines[start..], state);
    outcome
}

/// What unusable records say was created, or was about to be, stays in doubt unless the state has it.
fn doubt_creates(unused: &[Option<Record>], state: &mut State) {
    let mut created = BTreeMap::new();
    for record in unused.iter().flatten() {
        match record {
            Record::Doubt { instance, doubt: Some(doubt) } => drop(created.insert(instance, doubt.id.clone())),
            Record::Created { instance, .. } => drop(created.entry(instance).or_default()),
            Record::Doubt { instance, doubt: None } => drop(created.remove(instance)),
            _ => {}
        }
    }
    created.retain(|instance, _| state.current(instance).is_none());
    for (instance, id) in created {
        let doubt = Doubt { since: Timestamp::now(), cause: DoubtCause::JournalUnusable, id };
        state.notes.doubts.entry(instance.clone()).or_insert(doubt);
    }
}
