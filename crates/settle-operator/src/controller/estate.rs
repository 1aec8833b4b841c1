//! The objects of this shard as last seen, with what passes remember of each and when each is due.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;
use std::time::Duration;

use super::conventions::Reason;
use super::dossier::Dossier;
use super::links::{Link, Links};
use super::managed::{Key, Managed};
use super::queue::{Queue, Urgency};
use crate::installed::{Catalog, KindName};

/// Even a change waits, so that a burst of them is one pass and no cycle of them can spin.
pub const CHANGE_DELAY: Duration = Duration::from_millis(100);

pub struct Estate {
    catalog: Rc<Catalog>,
    entries: BTreeMap<Key, Entry>,
    /// The kinds that are watched, and have been listed. Of the others, an object that is not known may still exist.
    pub listed: BTreeSet<KindName>,
    pub unlisted: BTreeSet<KindName>,
    /// The objects that a pass is at, each with whether it has been woken meanwhile.
    running: HashMap<Key, bool>,
    pub links: Links,
    pub queue: Queue,
}

struct Entry {
    object: Rc<Managed>,
    links: Vec<Link>,
    /// The id of the external object that it is about to create.
    intended: Option<String>,
    recall: Recall,
}

/// What one pass leaves for the next. Losing it costs a call, and nothing else.
#[derive(Clone, Default)]
pub struct Recall {
    pub dossier: Option<Rc<Dossier>>,
    /// Digests of the last status that was sent, and of what the API server made of it.
    pub status: Option<(u64, u64)>,
    pub failures: u32,
    /// The error of the last write that failed.
    pub write_error: Option<String>,
    pub reason: Option<Reason>,
}

/// What a pass hands back.
pub struct Finish {
    /// The object that the pass acted on, with its own changes.
    pub handled: Rc<Managed>,
    pub recall: Recall,
    pub wait: Duration,
}

impl Estate {
    pub fn new(catalog: Rc<Catalog>) -> Self {
        let (entries, listed, unlisted, running, links, queue) = Default::default();
        Self { catalog, entries, listed, unlisted, running, links, queue }
    }

    pub fn get(&self, key: &Key) -> Option<Rc<Managed>> {
        self.entries.get(key).map(|entry| entry.object.clone())
    }

    pub fn dossier(&self, key: &Key) -> Option<Rc<Dossier>> {
        self.entries.get(key)?.recall.dossier.clone()
    }

    pub fn all(&self) -> impl Iterator<Item = (&Key, &Rc<Managed>)> {
        self.entries.iter().map(|(key, entry)| (key, &entry.object))
    }

    /// In the order of their namespaces and names.
    pub fn of_kind(&self, kind: &KindName) -> impl Iterator<Item = (&Key, &Rc<Managed>)> {
        let first = Key { kind: kind.clone(), namespace: None, name: "".into() };
        self.entries.range(first..).take_while(move |(key, _)| key.kind == *kind).map(|(key, it)| (key, &it.object))
    }

    /// Takes in a version from the watch or from a write, unless a later one is known.
    pub fn see(&mut self, key: &Key, object: Rc<Managed>) {
        if self.entries.get(key).is_none_or(|entry| entry.object.is_older_than(&object)) {
            self.put(key, object);
        }
    }

    pub fn put(&mut self, key: &Key, object: Rc<Managed>) {
        if self.entries.get(key).is_some_and(|entry| entry.object.uid != object.uid) {
            self.remove(key);
        }
        let before = self.get(key);
        let entry = self.entries.entry(key.clone()).or_insert_with(|| Entry {
            object: object.clone(),
            links: Vec::new(),
            intended: None,
            recall: Recall::default(),
        });
        entry.object = object.clone();
        self.relink(key);
        // A running pass compares fingerprints when it ends, since it may have made the change itself.
        let has_changed = before.as_ref().is_none_or(|before| before.fingerprint() != object.fingerprint());
        if has_changed && (before.is_none() || !self.running.contains_key(key)) {
            self.wake(key);
        }
        self.wake_readers(key, before.as_deref(), &object);
    }

    /// Only for what they read: two objects that refer to each other would otherwise wake each other with every error.
    fn wake_readers(&mut self, key: &Key, before: Option<&Managed>, after: &Managed) {
        let is_news = before.is_none_or(|before| before.is_true("Ready") != after.is_true("Ready"));
        let is_affected = |reader: &&Key| {
            let Some(before) = before.filter(|_| !is_news) else { return true };
            let references = self.entries[*reader].object.references().unwrap_or_default();
            let mut origins = references.iter().map(|it| &it.from).filter(|origin| origin.name == *key.name);
            origins.any(|origin| origin.value_in(before) != origin.value_in(after))
        };
        let mut readers: Vec<Key> =
            self.links.holders(&Link::Reads(key.clone())).filter(is_affected).cloned().collect();
        if is_news || before.is_some_and(|before| before.labels != after.labels) {
            let choosers =
                self.links.choosers(key).filter(|(labels, _)| after.has_labels(labels.iter().map(|it| (&it.0, &it.1))));
            let is_waiting = |chooser: &&Key| self.entries[*chooser].recall.reason != Some(Reason::Success);
            readers.extend(choosers.map(|(_, chooser)| chooser).filter(is_waiting).cloned());
        }
        readers.iter().for_each(|reader| self.wake(reader));
    }

    pub fn remove(&mut self, key: &Key) {
        let Some(entry) = self.entries.remove(key) else { return };
        self.queue.remove(key);
        self.links.remove(key, &entry.links);
        self.wake_freed(&entry.links, &[]);
    }

    pub fn intend(&mut self, key: &Key, id: Option<String>) {
        if let Some(entry) = self.entries.get_mut(key).filter(|entry| entry.intended != id) {
            entry.intended = id;
            self.relink(key);
        }
    }

    fn relink(&mut self, key: &Key) {
        let Some(entry) = self.entries.get_mut(key) else { return };
        let mut links = Link::all_of(&self.catalog, key, &entry.object);
        links.extend(entry.intended.iter().map(|id| Link::claims(&self.catalog, key, &entry.object, id)));
        if links != entry.links {
            let before = std::mem::replace(&mut entry.links, links.clone());
            self.links.remove(key, &before);
            self.links.add(key, &links);
            self.wake_freed(&before, &links);
        }
    }

    /// Wakes the objects that a link has kept waiting: one that is to be deleted, or a rival.
    fn wake_freed(&mut self, before: &[Link], after: &[Link]) {
        for link in before.iter().filter(|link| !after.contains(link)) {
            match link {
                Link::Needs(target) if self.get(target).is_some_and(|target| target.is_deleted) => self.wake(target),
                Link::Selects { kind, .. } => self.wake_holders(&Link::Leaves(kind.clone())),
                Link::Claims { .. } | Link::Shows(_) => {
                    let is_rival = |key: &&Key| self.entries[*key].recall.reason == Some(Reason::Rival);
                    let rivals: Vec<Key> = self.links.holders(link).filter(is_rival).cloned().collect();
                    rivals.iter().for_each(|rival| self.wake(rival));
                }
                _ => {}
            }
        }
    }

    pub fn wake_holders(&mut self, link: &Link) {
        let holders: Vec<Key> = self.links.holders(link).cloned().collect();
        holders.iter().for_each(|key| self.wake(key));
    }

    fn wake(&mut self, key: &Key) {
        match self.running.get_mut(key) {
            Some(is_woken) => *is_woken = true,
            None => self.queue.push(key, Urgency::Change, CHANGE_DELAY),
        }
    }

    pub fn begin_due(&mut self) -> Option<(Key, Rc<Managed>, Recall)> {
        let key = self.queue.pop_due()?;
        let entry = self.entries.get(&key)?;
        self.running.insert(key.clone(), false);
        Some((key, entry.object.clone(), entry.recall.clone()))
    }

    pub fn finish(&mut self, key: &Key, Finish { handled, recall, wait }: Finish) {
        let is_woken = self.running.remove(key).unwrap_or_default();
        let Some(entry) = self.entries.get_mut(key) else { return };
        if entry.object.uid == handled.uid {
            entry.recall = recall;
        }
        match is_woken || entry.object.fingerprint() != handled.fingerprint() {
            true => self.wake(key),
            false => self.queue.push(key, Urgency::Routine, wait.max(CHANGE_DELAY)),
        }
    }

    /// How many objects each kind has, by the outcome of their last pass.
    pub fn census(&self) -> BTreeMap<(KindName, Reason), i64> {
        let mut counts = BTreeMap::new();
        for (key, entry) in &self.entries {
            entry
                .recall
                .reason
                .into_iter()
                .for_each(|reason| *counts.entry((key.kind.clone(), reason)).or_default() += 1);
        }
        counts
    }
}
