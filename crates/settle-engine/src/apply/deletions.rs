//! Objects that still read back after their deletion. They hold nothing up, and are dealt with after the last task.

use settle_lifecycle::{Subject, id_of};
use settle_provider::Object;
use settle_state::{ObjectAddress, Record};
use settle_value::Value;

use super::execution::Execution;
use super::verification::Written;
use crate::schedule::concurrently;
use crate::{Action, Change, Fallible, Halt, Status};

pub(super) struct Lingering<'e> {
    pub subject: Subject<'e>,
    pub change: &'e Change,
    pub object: Object,
    /// How many writes had finished before the deletion began.
    pub writes_before: usize,
    /// The same for [`Execution::acts`].
    pub acts_before: usize,
}

impl<'e> Execution<'e> {
    pub(super) async fn confirm_deletions(&self) {
        let mut lingering = self.lingering.take();
        lingering.retain(|it| !self.lives_on(it));
        let confirmed = concurrently(&lingering, async |it| match Box::pin(self.confirm(it)).await {
            Ok(true) => Ok(()),
            Err(halt @ Halt::Failed(_)) => self.put_back(it).and(Err(halt)),
            unconfirmed => {
                self.leave_unverified(it);
                unconfirmed.map(drop)
            }
        });
        self.run.runtime.reported(confirmed.await);
    }

    /// True if the object goes after all, an error if it surely stays, and false if there is no telling.
    async fn confirm(&self, it: &Lingering<'e>) -> Fallible<bool> {
        let Lingering { subject, object, .. } = it;
        match self.may_repeat(it) {
            true => subject.confirm_deletion(self.ledger, object, self.is_setting(it)).await,
            false => Ok(!subject.outlasts_wait(object).await?),
        }
    }

    /// A setting or an association goes by its parent's id, and can be read for as long as that exists.
    fn is_setting(&self, Lingering { subject, change, object, .. }: &Lingering<'e>) -> bool {
        let (Some(stored), Some(id)) = (self.plan.prior.objects.get(&change.address), id_of(&object.value)) else {
            return false;
        };
        self.plan.changes.iter().any(|other| {
            let instance = &other.address.instance;
            ["id", "arn"].iter().any(|name| other.before.get(name).and_then(Value::as_str) == Some(id))
                && instance.resource.type_name != subject.ty.name
                && stored.dependencies.contains(&instance.path())
        })
    }

    /// Whether what reads back looks like the object of another write or address, as after a replacement.
    fn lives_on(&self, Lingering { subject, change, object, writes_before, .. }: &Lingering<'e>) -> bool {
        let is_at_its_provider = |other: &Change| other.provider.config.source == change.provider.config.source;
        let lives_on = |other: &Change, value| {
            is_at_its_provider(other)
                && subject.may_live_on_in(&object.value, &other.address.instance.resource.type_name, value)
        };
        let written = self.written.borrow();
        let has_its_id = |other: &Change| {
            other.action == Action::NoOp
                && !other.after.is_null()
                && other.address.instance.resource.type_name == subject.ty.name
                && other.provider == change.provider
                && id_of(&other.after) == id_of(&object.value)
        };
        // A successor under `create_before_destroy` comes first, and may be the very object that was to go.
        let is_successor = |other: &Change| other.address.instance.resource.type_name == subject.ty.name;
        let mut relevant =
            written.iter().enumerate().filter(|(order, it)| order >= writes_before || is_successor(it.change));
        relevant.any(|(_, it)| lives_on(it.change, &it.object.value)) || self.plan.changes.iter().any(has_its_id)
    }

    /// A second delete undoes nothing only if nothing else was written since the first began, or only other objects of
    /// its type. What a failed write, a provisioner or a type that acts has made is not known.
    fn may_repeat(&self, Lingering { subject, change, object, writes_before, acts_before }: &Lingering<'e>) -> bool {
        let is_other_object = |it: &Written<'e>| {
            it.subject.ty.name == subject.ty.name
                && it.change.provider == change.provider
                && subject.tells_apart(&object.value, &it.object.value)
        };
        let is_harmless = |it: &Written<'e>| !it.subject.connection.build.is_remote() || is_other_object(it);
        let standing = self.standing.borrow();
        let is_failed_write =
            |other: &Change| !other.after.is_null() && standing.objects.get(&other.address) == Some(&Status::Failed);
        self.acts.get() == *acts_before
            && self.written.borrow().iter().skip(*writes_before).all(is_harmless)
            && !self.plan.changes.iter().any(is_failed_write)
    }

    fn leave_unverified(&self, Lingering { subject, change, object, .. }: &Lingering<'e>) {
        subject.warn_of_unverified_deletion(object);
        self.standing.borrow_mut().observe(&change.address, Status::Unverified);
    }

    /// Beside a successor it is set aside, so that the next apply deletes it.
    fn put_back(&self, Lingering { subject, change, .. }: &Lingering<'e>) -> Fallible<()> {
        let object = self.plan.prior.objects.get(&change.address).cloned().ok_or_else(Halt::impossible)?;
        let is_taken = self.ledger.state().objects.contains_key(&subject.address);
        let deposed = if is_taken { Some(self.new_deposed_key()) } else { subject.address.deposed.clone() };
        let address = ObjectAddress { instance: change.address.instance.clone(), deposed };
        self.count(|counts| counts.destroyed -= 1);
        self.standing.borrow_mut().set(change.address.clone(), Status::Failed);
        subject.record(self.ledger, Record::Put { address, object, deposing: None })
    }
}
