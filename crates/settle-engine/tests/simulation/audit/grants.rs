//! What approved plans allow, and how often.

use settle_engine::{Action, Plan};

use super::{BOUNDED, ONLY_SHOWN, is_managed, stored_ids};
use crate::api::{Verb, Write};
use crate::cloud::Kind;
use crate::offer::fields_of;
use crate::stage::World;

/// The five minutes of the retry budget hold some 27 waits at their shortest. The rest is for lone tries and look-ups.
const MOST_CALLS_PER_WRITE: u32 = 35;

#[derive(Default)]
pub struct Grant {
    /// Under which the object is created.
    pub address: String,
    /// For each verb.
    shown: [u32; 3],
    sent: [u32; 3],
    accepted_creates: u32,
}

impl Grant {
    pub fn writes_values(&self) -> bool {
        self.shown[Verb::Create as usize] + self.shown[Verb::Update as usize] > 0
    }
}

impl World {
    /// A plan is approved, by a person who has seen it or else by a flag.
    pub fn grant(&mut self, plan: &Plan, is_attended: bool) {
        self.audit.has_plan = true;
        let ids = stored_ids(&plan.prior);
        self.audit.known.extend(ids.iter().filter_map(|key| self.cloud.objects.get(key)).map(|remote| remote.serial));
        let is_planned = |address: &_| plan.changes.iter().any(|it| it.address == *address && !it.is_out_of_scope());
        let stored = plan.prior.objects.keys().filter(|address| is_managed(address)).zip(ids);
        let left_out = stored.filter(|(address, _)| plan.options.is_partial() && !is_planned(*address));
        self.audit.unread.extend(left_out.map(|(_, id)| id));
        for change in plan.changes.iter().filter(|change| change.action != Action::NoOp) {
            self.note_debts(change);
            if !is_managed(&change.address) {
                continue;
            }
            let (kind, address) = (Kind::of(&change.address.instance.resource.type_name), &change.address.instance);
            if is_attended && change.doubt().is_some() {
                self.log.reach("person: lifted a doubt");
                self.histories.lift(&address.to_string());
            }
            let (before, after) = (fields_of(&change.before), fields_of(&change.after));
            let mut allow = |verb: Verb, name: &str| {
                let grant = self.audit.grants.entry((kind, name.to_owned())).or_default();
                grant.shown[verb as usize] += 1;
                if verb == Verb::Create {
                    grant.address = address.to_string();
                }
            };
            if change.action.creates() {
                allow(Verb::Create, &after.name);
            }
            if change.action == Action::Update || change.is_tentative() {
                allow(Verb::Update, &after.name);
            }
            if change.action.deletes() {
                allow(Verb::Delete, &before.name);
                self.audit.doomed.extend(self.cloud.find(kind, &before.id).map(|remote| remote.serial));
            }
        }
    }

    pub fn check_sent(&mut self, Write { verb, kind, fields, .. }: &Write) {
        let grant = self.audit.grants.entry((*kind, fields.name.clone())).or_default();
        grant.sent[*verb as usize] += 1;
        let (shown, sent) = (grant.shown[*verb as usize], grant.sent[*verb as usize]);
        if shown == 0 {
            self.log.fail(ONLY_SHOWN, format!("no approved plan has the {verb:?} of {}", fields.name));
        } else if sent > shown * MOST_CALLS_PER_WRITE {
            self.log.fail(BOUNDED, format!("the {verb:?} of {} was sent {sent} times", fields.name));
            self.kill();
        }
    }

    /// A second one may follow a loss, if that can be proved or `settle.hcl` asks for it.
    pub fn check_create_accepted(&mut self, Write { kind, fields, .. }: &Write) {
        let most = if self.creates_again || matches!(kind, Kind::Templated | Kind::Planned) { 2 } else { 1 };
        let grant = self.audit.grants.entry((*kind, fields.name.clone())).or_default();
        grant.accepted_creates += 1;
        if grant.accepted_creates > grant.shown[Verb::Create as usize] * most {
            self.log.fail(BOUNDED, format!("{} creates of {} were accepted", grant.accepted_creates, fields.name));
        }
    }

    pub fn check_deleted(&mut self, serial: u64, id: &str) {
        if !self.audit.doomed.contains(&serial) {
            self.log.fail(ONLY_SHOWN, format!("{id} is not the object whose deletion was approved"));
        }
    }
}
