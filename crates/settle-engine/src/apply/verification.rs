//! After the last task: reads back what was written, looks for rivals, and records what did not settle.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use settle_address::ResourceInstance;
use settle_converge::{Claim, HoldPolicy, differing_paths};
use settle_lifecycle::{ReadBack, Subject, id_of};
use settle_provider::Object;
use settle_state::{Notes, ObjectAddress};
use settle_syntax::Diagnostic;
use settle_value::{Path, Value};

use super::execution::Execution;
use crate::lists::Rewrite;
use crate::rivals::{Owner, co_owners};
use crate::schedule::{self, concurrently};
use crate::{Action, Change, Event, Fallible, Status};

pub(super) struct Written<'e> {
    pub subject: Subject<'e>,
    pub change: &'e Change,
    /// The arguments that were sent, and the object that was planned from them.
    pub config: Value,
    pub wish: Value,
    pub object: Object,
}

type ReadBacks<'e> = BTreeMap<&'e ObjectAddress, Fallible<ReadBack>>;

impl<'e> Execution<'e> {
    pub(super) async fn verify(&self) {
        let (runtime, written, neighbours) = (&self.run.runtime, self.written.take(), self.neighbours());
        if !runtime.policy.verifies || written.len() + neighbours.len() == 0 || runtime.is_stopping() {
            return;
        }
        runtime.notify(Event::Verifying { objects: written.len() + neighbours.len() });
        let (read_backs, beside) = (RefCell::new(ReadBacks::new()), RefCell::new(ReadBacks::new()));
        let own = concurrently(&written, async |it| {
            let read_back = match Box::pin(it.subject.verify(&it.object, &it.config, self.age_of(it.change))).await {
                // Every result is kept until the last is in, so an equal value is shared.
                Ok(ReadBack::Settled(read)) if read == it.object.value => {
                    Ok(ReadBack::Settled(it.object.value.clone()))
                }
                other => other,
            };
            read_backs.borrow_mut().insert(&it.change.address, read_back);
            Ok(())
        });
        let others = concurrently(&neighbours, async |it| {
            let read = Box::pin(self.read_neighbour(it.change)).await;
            beside.borrow_mut().insert(&it.change.address, read);
            Ok(())
        });
        runtime.reported(schedule::all(<[_; 2]>::from(futures::join!(own, others))));
        let (read_backs, beside) = (read_backs.into_inner(), beside.into_inner());
        let mut rivals = self.find_rivals(&written, &read_backs, &beside).await;
        rivals.extend(self.find_fights_over_lists(&written, read_backs.iter().chain(&beside)));
        for it in neighbours.iter().filter(|it| !rivals.contains(&it.change.address)) {
            beside.get(&it.change.address).into_iter().for_each(|read_back| self.record_neighbour(it, read_back));
        }
        for it in written.iter().filter(|it| !rivals.contains(&it.change.address)) {
            read_backs.get(&it.change.address).into_iter().for_each(|read_back| self.record_read_back(it, read_back));
        }
        rivals.into_iter().for_each(|rival| self.standing.borrow_mut().observe(rival, Status::Rival));
    }

    /// How long ago an object was created, if an API may still deny it.
    pub(super) fn age_of(&self, change: &Change) -> Option<Duration> {
        self.ledger.state().notes.created.get(&change.address.instance).map(|at| self.run.runtime.age_of(*at))
    }

    fn record_read_back(&self, written: &Written<'e>, read_back: &Fallible<ReadBack>) {
        let (subject, instance) = (&written.subject, &written.change.address.instance);
        let unsettle = |status: Status, warning: Diagnostic| {
            self.standing.borrow_mut().observe(&written.change.address, status);
            self.run.runtime.report(subject.place(warning, &Path::default()));
        };
        let difference = match read_back {
            Err(halt) => {
                let warning = Diagnostic::warning(format!(
                    "{instance} is unverified: it was written, but could not be read back"
                ))
                .detail(halt.clone().into_errors().to_string())
                .help("run a plan to see whether it has settled");
                return unsettle(Status::Unverified, warning);
            }
            Ok(ReadBack::Settled(read)) => {
                let recorded = self.ledger.state().notes.differences.get(instance).cloned();
                recorded.filter(|recorded| subject.still_remembers(recorded, read, &written.config))
            }
            Ok(ReadBack::Gone) => {
                let warning =
                    Diagnostic::warning(format!("{instance} is pending: it was written, and now reads as gone"))
                        .detail("The API has lost it, or another writer has deleted it.")
                        .help("the next apply creates it again");
                unsettle(Status::Pending, warning);
                None
            }
            Ok(ReadBack::Differs(mismatch)) => {
                let difference =
                    subject.survived(mismatch, &written.config, self.ledger.state().notes.differences.get(instance));
                if !difference.held || subject.hold_policy() != HoldPolicy::Accept {
                    let status = if difference.held { Status::Held } else { Status::Pending };
                    unsettle(status, subject.mismatch_warning(mismatch, difference.held));
                }
                Some(difference).filter(|_| !mismatch.is_own_accord)
            }
        };
        self.ledger.edit(|state| match difference {
            Some(difference) => drop(state.notes.differences.insert(instance.clone(), difference)),
            None => drop(state.notes.differences.remove(instance)),
        });
    }

    /// Ids that were unknown in the plan are known now. Unchanged objects with the same id are read again to compare.
    async fn find_rivals(
        &self,
        written: &[Written<'e>],
        read_backs: &ReadBacks<'e>,
        neighbours: &ReadBacks<'e>,
    ) -> BTreeSet<&'e ObjectAddress> {
        let run = self.run;
        let owner = |change: &'e Change, stored: &Value, read: Option<Value>, wish: &Value| {
            let sure_id = run.runtime.settings.sure_id(&change.address.instance.resource.type_name, stored);
            let changed = read.iter().flat_map(|read| differing_paths(stored, read));
            Owner {
                address: &change.address,
                provider: &change.provider,
                overwritten: changed.filter_map(|path| path.0.first()?.name().cloned()).collect(),
                claim: Claim { sure_id, read },
                wish: wish.clone(),
            }
        };
        let (mut owners, mut ids) = (Vec::new(), BTreeSet::new());
        for it in written.iter().filter(|it| run.may_share_objects(&it.change.address, &it.change.provider)) {
            let (read, unkept) = match read_backs.get(&it.change.address) {
                Some(Ok(ReadBack::Settled(value))) => (Some(value.clone()), &[][..]),
                Some(Ok(ReadBack::Differs(mismatch))) => (Some(mismatch.remote.clone()), &mismatch.paths[..]),
                _ => (None, &[][..]),
            };
            ids.extend(id_of(&it.object.value).map(|id| (&it.change.provider, &it.subject.ty.name, id)));
            let mut owner = owner(it.change, &it.object.value, read, &it.wish);
            owner.overwritten.extend(unkept.iter().filter_map(|path| path.0.first()?.name().cloned()));
            owners.push(owner);
        }
        let has_writers = !owners.is_empty();
        for change in self.plan.changes.iter().filter(|change| has_writers && self.is_bystander(change)) {
            let type_name = &change.address.instance.resource.type_name;
            let shares_id = id_of(&change.after).is_some_and(|id| ids.contains(&(&change.provider, type_name, id)));
            let read = match neighbours.get(&change.address) {
                Some(Ok(ReadBack::Settled(read))) => Some(read.clone()),
                Some(Ok(ReadBack::Differs(mismatch))) => Some(mismatch.remote.clone()),
                Some(_) => None,
                None if shares_id => Box::pin(self.read_again(change)).await,
                None => None,
            };
            owners.push(owner(change, &change.after, read, &change.after));
        }
        let mut rivals = BTreeSet::new();
        for group in
            co_owners(&owners).iter().filter(|group| group.iter().any(|it| read_backs.contains_key(it.address)))
        {
            let mut evidence = Notes::default();
            let judgement = self.walk.judge_owners(group, true, &mut evidence);
            self.ledger.edit(|state| state.notes.differences.extend(evidence.differences));
            rivals.extend(group.iter().filter(|_| judgement.is_error()).map(|owner| owner.address));
            run.runtime.report(judgement);
        }
        rivals
    }

    fn find_fights_over_lists<'a>(
        &self,
        written: &'a [Written<'e>],
        read_backs: impl Iterator<Item = (&'a &'e ObjectAddress, &'a Fallible<ReadBack>)>,
    ) -> Vec<&'e ObjectAddress> {
        let plan = self.plan;
        let change_of =
            |instance: &ResourceInstance| plan.position_of(instance).map(|position| &plan.changes[position]);
        let rewrites = read_backs.filter_map(|(address, read_back)| match read_back {
            Ok(ReadBack::Differs(it)) if it.planned.action == Action::Update => Some(Rewrite {
                change: change_of(&address.instance)?,
                before: &it.remote,
                after: &it.planned.object.value,
            }),
            _ => None,
        });
        let unchanged = plan.changes.iter().filter(|change| self.is_bystander(change)).map(|it| (it, &it.after));
        let wanted = written.iter().map(|it| (it.change, &it.object.value)).chain(unchanged);
        let rivals = self.run.judge_lists(rewrites, wanted);
        rivals.iter().flatten().filter_map(change_of).map(|change| &change.address).collect()
    }

    async fn read_again(&self, change: &Change) -> Option<Value> {
        let subject = self.walk.stored_subject(&change.address, &change.provider).ok()?;
        let known = self.prior_object(&subject, change).with_value(change.after.clone());
        Some(subject.read(&known, None).await.ok()?.value)
    }
}
