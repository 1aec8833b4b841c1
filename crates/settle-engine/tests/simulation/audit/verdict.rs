//! Holds an apply that exits with 0 to every change that was shown.

use settle_engine::{Action, Change, Reason, Standing, Status};
use settle_state::ObjectAddress;

use super::ALL_SHOWN;
use crate::api::{Verb, Write};
use crate::cloud::{Fields, Kind};
use crate::design::Wishes;
use crate::offer::{fields_of, text_in};
use crate::stage::World;

pub struct Debt {
    address: ObjectAddress,
    verb: Verb,
    kind: Kind,
    fields: Fields,
    /// Of the object to delete.
    serial: Option<u64>,
    /// A flag or a taint asks for it, whatever the values turn out to be.
    is_demanded: bool,
    /// It was shown with an argument that was not known yet.
    is_tentative: bool,
    /// The API has reported it as done, and has not done it.
    was_feigned: bool,
}

impl Debt {
    fn is_for(&self, write: &Write) -> bool {
        (self.verb, self.kind, &self.fields.name) == (write.verb, write.kind, &write.fields.name)
    }
}

impl World {
    /// What a further round shows for an address takes the place of what was shown before.
    pub(super) fn note_debts(&mut self, change: &Change) {
        if change.action == Action::Read {
            // A check's data source may fail with no more than a warning.
            let name = text_in(&change.after, "name");
            let is_checked = change.address.instance.resource.name.starts_with('c');
            return self.audit.owed_reads.extend((!is_checked).then(|| name.to_owned()));
        }
        self.audit.owed.retain(|debt| debt.address != change.address);
        let kind = Kind::of(&change.address.instance.resource.type_name);
        let is_demanded = matches!(change.reason, Some(Reason::ReplaceByRequest | Reason::ReplaceBecauseTainted));
        let is_tentative = ["zone", "value"].iter().any(|name| change.after.get(name).is_some_and(|it| !it.is_known()));
        let writes = [
            (change.action.creates(), Verb::Create, &change.after),
            (change.action == Action::Update, Verb::Update, &change.after),
            (change.action.deletes(), Verb::Delete, &change.before),
        ];
        for (_, verb, value) in writes.into_iter().filter(|(is_shown, ..)| *is_shown) {
            let (address, fields) = (change.address.clone(), fields_of(value));
            let serial = self.cloud.find(kind, &fields.id).map(|remote| remote.serial);
            self.audit.owed.push(Debt {
                address,
                verb,
                kind,
                fields,
                serial,
                is_demanded,
                is_tentative,
                was_feigned: false,
            });
        }
    }

    pub fn note_made(&mut self, write: &Write) {
        self.audit.owed.retain(|debt| !debt.is_for(write));
    }

    pub fn note_feigned(&mut self, write: &Write) {
        self.audit.was_misled = true;
        self.audit.owed.iter_mut().filter(|debt| debt.is_for(write)).for_each(|debt| debt.was_feigned = true);
    }

    pub fn note_data_read(&mut self, name: &str) {
        self.audit.owed_reads.remove(name);
    }

    pub fn check_exit(&mut self, standing: &Standing, wishes: &Wishes) {
        if standing.has_failed() {
            return;
        }
        if let Some(name) = self.audit.owed_reads.first() {
            self.log.fail(ALL_SHOWN, format!("the data source {name} was not read"));
        }
        for debt in std::mem::take(&mut self.audit.owed) {
            match self.discharge(&debt, standing, wishes) {
                Some(path) => self.log.reach(path),
                None => self.log.fail(ALL_SHOWN, format!("the {:?} of {} did not happen", debt.verb, debt.address)),
            }
        }
    }

    /// How a debt is met although no create or update was made for it.
    fn discharge(&self, debt: &Debt, standing: &Standing, wishes: &Wishes) -> Option<&'static str> {
        let (key, is_deletion) = ((debt.kind, debt.fields.id.clone()), debt.verb == Verb::Delete);
        if is_deletion && self.cloud.objects.get(&key).is_none_or(|remote| Some(remote.serial) != debt.serial) {
            return Some("verdict: deleted");
        }
        if is_deletion && self.audit.feints.contains_key(&key) {
            return self.excuse_for(&key);
        }
        // A surprise can take an instance's key away, and with it the need for its create.
        let is_keyless = debt.verb == Verb::Create && !wishes.wants(debt.kind, &debt.fields.name);
        let may_lapse = (is_keyless || !debt.is_demanded) && (debt.is_tentative || self.audit.was_surprised);
        let is_met = is_keyless || wishes.is_met(&self.cloud, debt.kind, &debt.fields.name);
        let is_named = standing.objects.get(&debt.address).is_some_and(|status| *status != Status::Done);
        match debt.was_feigned {
            _ if is_met && (may_lapse || debt.was_feigned) => Some("verdict: a shown change was not needed"),
            true => is_named.then_some("limit: exit 0 with a lost write, named as unsettled"),
            false => (may_lapse && self.audit.was_misled).then_some("limit: a change lapsed on a false answer"),
        }
    }
}
