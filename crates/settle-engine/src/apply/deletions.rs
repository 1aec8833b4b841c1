//! Objects that still read back after their deletion. They hold nothing up, and are dealt with after the last task.

use settle_lifecycle::{Subject, id_of, label_of};
use settle_provider::Object;
use settle_state::{ObjectAddress, Record};
use settle_syntax::Diagnostic;
use settle_value::Path;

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
}

impl<'e> Execution<'e> {
    pub(super) async fn confirm_deletions(&self) {
        let mut lingering = self.lingering.take();
        lingering.retain(|it| !self.lives_on(it));
        let confirmed = concurrently(&lingering, async |it| {
            if !self.may_repeat(it) {
                let outlasts = Box::pin(it.subject.outlasts_wait(&it.object)).await;
                if !matches!(outlasts, Ok(false)) {
                    self.leave_unverified(it);
                }
                return outlasts.map(drop);
            }
            match Box::pin(it.subject.confirm_deletion(self.ledger, &it.object)).await {
                Err(halt @ Halt::Failed(_)) => self.put_back(it).and(Err(halt)),
                other => other.inspect_err(|_| self.leave_unverified(it)),
            }
        });
        self.run.runtime.reported(confirmed.await);
    }

    /// Whether what reads back looks like the object of another write or address, as after a replacement.
    fn lives_on(&self, Lingering { subject, change, object, writes_before }: &Lingering<'e>) -> bool {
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
    /// its type. What a failed write or a provisioner has made is not known.
    fn may_repeat(&self, Lingering { subject, change, object, writes_before }: &Lingering<'e>) -> bool {
        let is_other_object = |it: &Written<'e>| {
            it.subject.ty.name == subject.ty.name
                && it.change.provider == change.provider
                && subject.tells_apart(&object.value, &it.object.value)
        };
        let is_harmless = |it: &Written<'e>| {
            let declared = self.run.program.declared(&it.change.address.instance.path());
            declared.is_some_and(|declared| declared.block.provisioners.is_empty())
                && (!it.subject.connection.build.is_remote() || is_other_object(it))
        };
        let standing = self.standing.borrow();
        let is_failed_write =
            |other: &Change| !other.after.is_null() && standing.objects.get(&other.address) == Some(&Status::Failed);
        self.written.borrow().iter().skip(*writes_before).all(is_harmless)
            && !self.plan.changes.iter().any(is_failed_write)
    }

    /// The object has left the state, so this is the last that anybody hears of it.
    fn leave_unverified(&self, Lingering { subject, change, object, .. }: &Lingering<'e>) {
        let label = label_of(&object.value).unwrap_or("the object".into());
        let warning = Diagnostic::warning(format!("{} is unverified: it may not be deleted", subject.address))
            .detail(format!("After its deletion {label} still read back, and it was not safe to delete it again."))
            .help("it is no longer in the state: see whether it is gone, and delete it by hand if not");
        self.run.runtime.report(subject.place(warning, &Path::default()));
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
