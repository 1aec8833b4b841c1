//! Each object from its creation on: whether it is stored or told of, and whether it gets a copy.

use std::collections::BTreeMap;

use settle_engine::Event;
use settle_state::State;
use settle_syntax::Diagnostics;

use super::lineage::{are_kin, leads_to};
use super::{NO_SILENT_COPY, NO_UNATTENDED_COPY, NOTHING_LOST, stored_ids};
use crate::api::Write;
use crate::cloud::{Fields, Kind};
use crate::stage::World;

/// By serial.
#[derive(Default)]
pub struct Histories(BTreeMap<u64, History>);

struct History {
    /// The address that created it, or the one to which its doubt has moved.
    address: String,
    /// A state on disk has had it.
    was_stored: bool,
    /// Since it was made, the person has been told that its address may have an object outside the state.
    was_reported: bool,
    /// A person has had its address created again all the same, at the prompt or in `settle.hcl`.
    was_given_up: bool,
    /// It took the id of an object that was gone, which a partial plan had to leave in the state.
    has_stale_twin: bool,
}

impl Histories {
    fn of(&mut self, address: &str) -> impl Iterator<Item = &mut History> {
        self.0.values_mut().filter(move |history| !history.was_stored && are_kin(&history.address, address))
    }

    pub fn report(&mut self, address: &str) {
        self.of(address).for_each(|history| history.was_reported = true);
    }

    pub(super) fn lift(&mut self, address: &str) {
        self.of(address).for_each(|history| history.was_given_up = true);
    }
}

impl World {
    pub fn hear(&mut self, diagnostics: &Diagnostics) {
        for diagnostic in diagnostics.iter() {
            self.log.note(|| format!("  {:?} about {:?}: {diagnostic}", diagnostic.severity, diagnostic.subject));
            let warns_of_stray = diagnostic.summary.contains("is in doubt")
                || diagnostic.detail.contains("orphan")
                || diagnostic.help.as_ref().is_some_and(|help| help.contains("import {"));
            diagnostic.subject.iter().filter(|_| warns_of_stray).for_each(|address| self.histories.report(address));
            self.hear_of_deletion(diagnostic);
        }
    }

    /// Events reach the person at once. Diagnostics come at the end, which a killed run never reaches.
    pub fn watch(&mut self, event: &Event) {
        if let Event::Retrying { address, reason, .. } = event
            && reason.contains("orphan")
        {
            self.histories.report(&address.to_string());
        }
    }

    /// Before a create takes effect. An object that the plan starts from is a predecessor, and no copy.
    pub fn check_for_copies(&mut self, Write { kind, fields, .. }: &Write) {
        let address = &self.audit.grants[&(*kind, fields.name.clone())].address;
        let others =
            self.cloud.objects.iter().filter(|(key, it)| key.0 == *kind && !self.audit.known.contains(&it.serial));
        for (_, other) in others {
            let (history, is_namesake) = (&self.histories.0[&other.serial], other.fields.name == fields.name);
            let how = || format!("{} is created at {address} beside {}", fields.name, other.fields.id);
            if is_namesake && !history.was_reported {
                self.log.fail(NO_SILENT_COPY, how());
            }
            match leads_to(&history.address, address) {
                true if history.was_given_up => self.log.reach("call: second copy, on a person's word"),
                true => self.log.fail(NO_UNATTENDED_COPY, how()),
                false if is_namesake => self.log.reach("limit: second copy under another address"),
                false => {}
            }
        }
    }

    pub fn note_birth(&mut self, Write { kind, fields, .. }: &Write, serial: u64, was_given_up: bool) {
        let key = (*kind, fields.name.clone());
        let (address, has_stale_twin) = (self.audit.grants[&key].address.clone(), self.audit.unread.contains(&key));
        let history = History { address, was_stored: false, was_reported: false, was_given_up, has_stale_twin };
        self.histories.0.insert(serial, history);
    }

    /// `state` is what the next run would recover from the disk.
    pub fn check_accounted_for(&mut self, state: &State) {
        let ids = stored_ids(state);
        self.excuse_feints(&ids);
        let doubts: Vec<String> = state.notes.doubts.keys().map(ToString::to_string).collect();
        for (key @ (_, id), remote) in &self.cloud.objects {
            let history = self.histories.0.get_mut(&remote.serial).expect("every object was created");
            let doubt =
                doubts.iter().filter(|it| are_kin(it, &history.address)).max_by_key(|it| **it == history.address);
            doubt.into_iter().for_each(|doubt| history.address.clone_from(doubt));
            match ids.iter().filter(|stored| *stored == key).count() {
                0 if history.was_stored => self.log.fail(NOTHING_LOST, format!("{id} exists, and has left the state")),
                0 if !history.was_reported && doubt.is_none() => {
                    self.log.fail(NOTHING_LOST, format!("{id} exists, but is not stored, in doubt or reported"));
                }
                0 => {}
                2.. if !history.has_stale_twin => {
                    self.log.fail(NOTHING_LOST, format!("{id} is stored under several addresses"));
                }
                _ => history.was_stored = true,
            }
        }
    }

    /// The objects outside the state that the person would find by following the reports.
    pub fn reported_strays(&self) -> Vec<(Kind, Fields)> {
        let is_stray = |history: &History| history.was_reported && !history.was_stored;
        let strays = self.cloud.objects.iter().filter(|(_, remote)| is_stray(&self.histories.0[&remote.serial]));
        strays.map(|((kind, _), remote)| (*kind, remote.fields.clone())).collect()
    }
}
