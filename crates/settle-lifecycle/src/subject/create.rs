//! Creates: never sent twice unless the first is known to have made nothing.

use std::sync::Arc;

use settle_converge::{ErrorClass, FailedCall, Operation, Response};
use settle_provider::{ApplyRequest, Object, Problem, Reply, Written};
use settle_state::{Doubt, DoubtCause, Journal, Record};
use settle_syntax::Diagnostic;
use settle_value::{Path, Str, Value};

use super::Subject;
use super::doubt::Presence;
use super::look_up::Finding;
use super::write::Write;
use crate::{Activity, Event, Fallible, Halt};

/// A create whose absence has been proved each time is sent at most this often.
const MOST_SENDS_AFTER_LOOK_UPS: usize = 3;

pub struct Creation<'a> {
    pub journal: &'a dyn Journal,
    pub config: &'a Value,
    pub planned: &'a Object,
    /// The object that this one replaces, or null.
    pub predecessor: &'a Value,
    /// The key under which a predecessor that still exists is set aside.
    pub deposing: Option<Str>,
    /// It stays tainted until its provisioners have run.
    pub awaits_provisioners: bool,
}

impl Subject<'_> {
    /// The caller has dealt with any earlier doubt. It also says when the activity has ended, since provisioners are
    /// part of it.
    pub async fn create(&self, creation: &Creation<'_>) -> Fallible<Object> {
        let Creation { journal, config, planned, .. } = *creation;
        let _turn = self.turn_to_create(&planned.value).await?;
        let earlier = journal.state().notes.doubts.get(&self.address.instance).cloned();
        let made_nothing = || self.record(journal, self.doubt_record(earlier.clone()));
        let mut retries = self.retries(Operation::Create);
        let (mut was_lost, mut sends) = (false, 0);
        loop {
            let request = ApplyRequest { prior: &self.ty.null(), planned, config };
            let intent = self.doubt_record(Some(self.doubt(creation, DoubtCause::Interrupted)));
            let (reply, passage) =
                self.send(journal, Write { activity: Activity::Create, intent, request, alone: retries.alone }).await?;
            let (has_errors, problems) = (reply.has_errors(), reply.problems);
            let is_answered = match reply.written {
                Written::Object { object, is_legacy } => {
                    if !has_errors {
                        retries.succeeded(&passage);
                    }
                    return self.keep(creation, object, is_legacy, problems);
                }
                Written::Unreadable => {
                    self.note_doubt(creation, DoubtCause::Unreadable)?;
                    return Err(self.in_doubt(self.failure(problems)));
                }
                Written::Nothing if !has_errors => {
                    if let Some(adopted) = Box::pin(self.after_loss(creation, was_lost)).await? {
                        return Ok(adopted);
                    }
                    (was_lost, retries.alone) = (true, true);
                    continue;
                }
                Written::Nothing => true,
                Written::NoAnswer => false,
            };
            let meaning = retries.classify(&problems);
            // A provider that was asked to stop may have had its request accepted.
            let is_refused = is_answered && !meaning.may_have_acted && !self.runtime.stop.is_cancelled();
            if is_answered && meaning.class == ErrorClass::Exists && meaning.call == FailedCall::Own {
                made_nothing()?;
                let help = self.dialect.adoption(&self.address, self.sure_id(&planned.value).as_deref());
                return Err(self.failure(problems).map(|error| error.help(&help)));
            }
            if is_refused {
                made_nothing()?;
                retries.names_new_principal |= self.names_new_principal(config, &problems);
                match retries.failed(&problems, &passage).await {
                    Response::Fail | Response::LookUp => return Err(self.give_up(problems, &retries)),
                    Response::RetryAfter(_) | Response::RetryAlone | Response::RetryInNewProcess => continue,
                }
            }
            let cause = if meaning.call == FailedCall::Own { DoubtCause::Unanswered } else { DoubtCause::FailedLater };
            let doubt = self.note_doubt(creation, cause)?;
            let is_passing = meaning.class.is_pushback() || meaning.class == ErrorClass::UnknownOutcome;
            // A write that its provider waited for was accepted, and may take longer to show than any look-up.
            let may_look = is_passing && matches!(meaning.call, FailedCall::Own | FailedCall::Other);
            if !may_look || retries.failed(&problems, &passage).await != Response::LookUp {
                return Err(self.in_doubt(self.failure(problems)));
            }
            sends += 1;
            let failure = self.failure(problems);
            Box::pin(self.prove_absence(&doubt, &failure)).await?;
            made_nothing()?;
            if sends >= MOST_SENDS_AFTER_LOOK_UPS {
                return Err(
                    failure.map(|error| error.help("nothing was created in several attempts; apply again later"))
                );
            }
        }
    }

    fn doubt(&self, creation: &Creation<'_>, cause: DoubtCause) -> Doubt {
        Doubt { since: self.runtime.now(), cause, id: self.sure_id(&creation.planned.value) }
    }

    pub(crate) fn doubt_record(&self, doubt: Option<Doubt>) -> Record {
        Record::Doubt { instance: self.address.instance.clone(), doubt }
    }

    fn note_doubt(&self, creation: &Creation<'_>, cause: DoubtCause) -> Fallible<Doubt> {
        let doubt = self.doubt(creation, cause);
        self.record(creation.journal, self.doubt_record(Some(doubt.clone()))).map(|()| doubt)
    }

    fn in_doubt(&self, failure: Halt) -> Halt {
        let adoption = self.dialect.adoption(&self.address, None);
        let help = format!("it may exist, so it was not created again and is now in doubt. Look for it; {adoption}");
        failure.map(|error| error.help(&help))
    }

    fn record_created(&self, creation: &Creation<'_>, object: &Object, tainted: bool) -> Fallible<()> {
        self.note_principal(&object.value);
        let object = Arc::new(self.storable(object, tainted || creation.awaits_provisioners)?);
        let (instance, deposing) = (self.address.instance.clone(), creation.deposing.clone());
        let at = (self.runtime.policy.look_ups && self.connection.build.is_remote()).then(|| self.runtime.now());
        self.record(creation.journal, Record::Created { instance, object, deposing, at })
    }

    /// Stores the object that a create returned. Beside an error it is tainted: no read shows all that is missing.
    fn keep(
        &self,
        creation: &Creation<'_>,
        object: Object,
        is_legacy: bool,
        problems: Vec<Problem>,
    ) -> Fallible<Object> {
        let checked = self
            .accept(Reply { value: Some(()), problems })
            .and_then(|()| self.check_result(&creation.planned.value, &object.value, is_legacy));
        self.record_created(creation, &object, checked.is_err())?;
        let help = "the object exists and is tainted: the next apply replaces it, or `settle untaint` keeps it";
        checked.map(|()| object).map_err(|halt| halt.or_help(help))
    }

    /// The provider reported success and then absence. Returns the object if it is found, or `None` to create again.
    async fn after_loss(&self, creation: &Creation<'_>, is_second: bool) -> Fallible<Option<Object>> {
        let (runtime, settings) = (self.runtime, &self.runtime.settings);
        self.note_doubt(creation, DoubtCause::Lost)?;
        if !runtime.policy.look_ups || settings.acts(&self.ty.name) {
            let fault = "reported the create as done, but returned no object";
            return Err(self.provider_fault(fault, &Path::default()).into());
        }
        let reason = DoubtCause::Lost.to_string();
        runtime.notify(Event::LookingUp { address: self.address.clone(), reason: reason.clone() });
        let stop = |help: String| Err(self.error(&reason).help(help).into());
        match self.look_for_lost(creation).await? {
            Finding::Match(id, object) => {
                self.record_created(creation, &object, false)?;
                runtime.notify(Event::Adopted { address: self.address.clone(), id });
                Ok(Some(object))
            }
            Finding::Something(id) => {
                let adoption = self.dialect.adoption(&self.address, Some(&id));
                stop(format!("an object was found, but may not be this one: {adoption}"))
            }
            Finding::Absent if is_second => {
                self.record(creation.journal, self.doubt_record(None))?;
                stop("the API has now dropped it twice, the second time with no other write beside it; ask its operators why".into())
            }
            Finding::Absent => Ok(None),
            Finding::Nothing if is_second || settings.stops_on_lost_create(&self.ty.name) => {
                Err(self.in_doubt(self.error(&reason).into()))
            }
            Finding::Nothing => {
                let warning =
                    Diagnostic::warning("a create that was reported as done left no object, so it is sent again")
                        .detail("`on_lost_create` asks for that. If the first was made after all, it is an orphan.")
                        .help("look for a second copy; an id template in settle.hcl lets settle prove its absence");
                runtime.report(self.place(warning, &Path::default()));
                // The warning waits for the end of the run, and the next create ends the doubt: a kill would hide both.
                let reason = "its create left no object that could be found, which may be an orphan".to_owned();
                runtime.notify(Event::Retrying { address: self.address.clone(), reason, wait: None });
                Ok(None)
            }
        }
    }

    /// After an unknown outcome nothing is adopted, since what is there may be half made or another's.
    async fn prove_absence(&self, doubt: &Doubt, failure: &Halt) -> Fallible<()> {
        if doubt.id.is_some() {
            let reason = ErrorClass::UnknownOutcome.phrase().to_owned();
            self.runtime.notify(Event::LookingUp { address: self.address.clone(), reason });
        }
        match self.look_for_doubted(doubt).await {
            Ok(Presence::Absent) => Ok(()),
            Ok(Presence::Found { id }) => {
                let help = format!("it exists now: {}", self.dialect.adoption(&self.address, Some(&id)));
                Err(failure.clone().map(|error| error.help(&help)))
            }
            Ok(Presence::Unknown) | Err(_) => Err(self.in_doubt(failure.clone())),
        }
    }
}
