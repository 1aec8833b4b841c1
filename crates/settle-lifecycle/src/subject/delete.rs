//! Deletions: sent until one succeeds, or fails for good.

use settle_converge::{Operation, Response};
use settle_provider::{ApplyRequest, Object, Reply, Written};
use settle_state::{Journal, Record};
use settle_value::Path;

use super::Subject;
use super::write::Write;
use crate::rules::marks;
use crate::{Activity, Fallible};

impl Subject<'_> {
    pub async fn delete(&self, journal: &dyn Journal, prior: &Object) -> Fallible<()> {
        self.delete_in_turn(&prior.value, async || self.send_deletion(journal, prior).await).await
    }

    /// For a caller that [has the turn](Subject::delete_in_turn).
    pub async fn send_deletion(&self, journal: &dyn Journal, prior: &Object) -> Fallible<()> {
        let mut retries = self.retries(Operation::Delete);
        let nothing = prior.with_value(self.ty.null());
        loop {
            let request = ApplyRequest { prior: &prior.value, planned: &nothing, config: &nothing.value };
            let intent = Record::Intent { address: self.address.clone() };
            let (reply, passage) =
                self.send(journal, Write { activity: Activity::Delete, intent, request, alone: retries.alone }).await?;
            if !reply.has_errors() {
                retries.succeeded(&passage);
                self.accept(Reply { value: Some(()), problems: reply.problems })?;
                let Written::Nothing = reply.written else {
                    let fault = "reported a deletion as done, but returned an object";
                    return Err(self.provider_fault(fault, &Path::default()).into());
                };
                return self.record(journal, Record::Remove { address: self.address.clone() });
            }
            if retries.failed(&reply.problems, &passage).await == Response::Fail {
                self.keep_remains(journal, reply.written)?;
                return Err(self.give_up(reply.problems, &retries));
            }
        }
    }

    /// As in tofu, the state takes what a failed delete returns: it may tell how far that got.
    fn keep_remains(&self, journal: &dyn Journal, written: Written) -> Fallible<()> {
        let stored = journal.state().objects.get(&self.address).cloned();
        let (Written::Object { object, .. }, Some(stored)) = (written, stored) else { return Ok(()) };
        let object =
            Object { value: marks::with_sensitive(self.ty.block(), &object.value, &stored.sensitive), ..object };
        let object = self.restored(&object, &stored)?;
        self.record(journal, Record::Put { address: self.address.clone(), object, deposing: None })
    }
}
