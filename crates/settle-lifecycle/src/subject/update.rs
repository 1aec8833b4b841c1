//! Updates: a failed one stays failed until a repeat of it succeeds.

use std::time::Duration;

use settle_converge::{ErrorClass, ErrorMeaning, Operation, Response, changed_underfoot};
use settle_provider::{ApplyRequest, Object, Reply, Written};
use settle_state::{Journal, Record};
use settle_syntax::Diagnostic;
use settle_value::{Path, Value};

use super::plan::Planned;
use super::write::Write;
use super::{Subject, id_of, label_of};
use crate::{Action, Activity, Fallible, Halt};

impl Subject<'_> {
    /// Before a refusal is taken as final, `clear_way` may remove what is in the way, and says whether it has.
    pub async fn update(
        &self,
        journal: &dyn Journal,
        shown: &Object,
        planned: Planned,
        config: &Value,
        clear_way: impl AsyncFn() -> Fallible<bool>,
    ) -> Fallible<Object> {
        let updated = if planned.object.value == shown.value {
            // Only marks differ.
            self.announce(Activity::Update, Some(&shown.value));
            let object = shown.with_value(planned.object.value);
            self.store(journal, &object, false).map(|()| object)
        } else {
            self.try_update(journal, shown, planned.object, config, clear_way).await
        };
        self.announced(Activity::Update, updated, |object| label_of(&object.value))
    }

    async fn try_update(
        &self,
        journal: &dyn Journal,
        shown: &Object,
        first: Object,
        config: &Value,
        clear_way: impl AsyncFn() -> Fallible<bool>,
    ) -> Fallible<Object> {
        let (mut retries, mut has_cleared) = (self.retries(Operation::Update), false);
        let (mut prior, mut planned, mut shown) = (shown.clone(), first.clone(), shown.clone());
        loop {
            let request = ApplyRequest { prior: &prior.value, planned: &planned, config };
            let intent = Record::Intent { address: self.address.clone() };
            let (reply, passage) =
                self.send(journal, Write { activity: Activity::Update, intent, request, alone: retries.alone }).await?;
            // Even beside an error: some providers track what they did there, and nowhere else.
            if let Written::Object { object, .. } = &reply.written {
                self.store(journal, object, false)?;
                shown.private.clone_from(&object.private);
            }
            if !reply.has_errors() {
                retries.succeeded(&passage);
                self.accept(Reply { value: Some(()), problems: reply.problems })?;
                let Written::Object { object, is_legacy } = reply.written else {
                    return Box::pin(self.find_updated(journal, &prior, config)).await;
                };
                return self.check_result(&planned.value, &object.value, is_legacy).map(|()| object);
            }
            let is_repeatable = match &reply.written {
                Written::Object { object, .. } => id_of(&object.value).is_none_or(|id| Some(id) == id_of(&prior.value)),
                Written::Unreadable => false,
                Written::Nothing | Written::NoAnswer => true,
            };
            retries.names_new_principal |= self.names_new_principal(config, &reply.problems);
            let ErrorMeaning { class, may_have_acted, in_use, .. } = retries.classify(&reply.problems);
            let may_clear =
                !has_cleared && !may_have_acted && matches!(class, ErrorClass::Refused | ErrorClass::Conflict);
            let clear = async || clear_way().await.map_err(|more| self.failure(reply.problems.clone()).and(more));
            // What is in use is not freed by waiting.
            let is_cleared = is_repeatable && may_clear && in_use && clear().await?;
            let is_final =
                !is_repeatable || (!is_cleared && retries.failed(&reply.problems, &passage).await == Response::Fail);
            if is_final && !(is_repeatable && may_clear && clear().await?) {
                return Err(self.give_up(reply.problems, &retries));
            }
            has_cleared |= is_cleared || is_final;
            let failure = self.failure(reply.problems);
            let repeat = Box::pin(self.plan_repeat(&shown, &first.value, config, may_have_acted)).await;
            (prior, planned) = repeat.map_err(|more| failure.and(more))?;
        }
    }

    /// A provider whose own read after the update met a lagging replica reports success, and no object. The read here
    /// starts from the old values, so that only what the API really returns can show the update.
    async fn find_updated(&self, journal: &dyn Journal, prior: &Object, config: &Value) -> Fallible<Object> {
        let found = async {
            let may_look = self.runtime.policy.look_ups && !self.runtime.settings.acts(&self.ty.name);
            let read = may_look.then(|| self.refresh(prior, Some(Duration::ZERO), None))?.await.ok()?;
            let is_same = !read.value.is_null() && id_of(&read.value) == id_of(&prior.value);
            is_same.then(|| self.if_complete(&read, config))?.await
        };
        let object = found.await.ok_or_else(|| self.vanished(prior))?;
        self.store(journal, &object, false).map(|()| object)
    }

    /// The provider reported success and no object. The old one stays in the state until a read finds it gone.
    fn vanished(&self, prior: &Object) -> Halt {
        let name = label_of(&prior.value).unwrap_or("it".into());
        self.provider_fault("reported an update as done, but returned no object", &Path::default())
            .detail(format!("The state keeps {name}. The next plan shows whether it still exists."))
            .into()
    }

    /// The prior and the planned object of a repeat. An update is sent again only if it is still the one that was shown.
    async fn plan_repeat(
        &self,
        shown: &Object,
        target: &Value,
        config: &Value,
        may_have_acted: bool,
    ) -> Fallible<(Object, Object)> {
        let refuse = |cause: String, path: &Path| {
            let error = Diagnostic::error(format!("the update was not tried again, because {cause}"));
            Err(self.place(error, path).help("plan again to see what is to be done now").into())
        };
        // Not from what the failure returned: that can hold planned values which no read would put right.
        let mut current = self.read(shown, None).await?;
        if current.value.is_null() {
            return refuse("the object is gone".to_owned(), &Path::default());
        }
        let mut planned = self.plan_update(&current, config).await?;
        if let Some(path) = changed_underfoot(&shown.value, &current.value, &planned.object.value) {
            return refuse(format!("`{path}` has changed since the plan"), &path);
        }
        let shows_write = || {
            target.children().any(|(step, after)| {
                after.is_known() && shown.value.child(&step) != Some(after) && current.value.child(&step) == Some(after)
            })
        };
        if self.runtime.settings.keeps_history(&self.ty.name) && shows_write() {
            return refuse(
                "it seems to have been made, and a second one would stay in the object's history".to_owned(),
                &Path::default(),
            );
        }
        // Values that read right do not show that their write went through, so the provider must see them as still to do.
        if may_have_acted || planned.object.value == current.value {
            current.value =
                current.value.map_children(|step, now| match shown.value.child(&step).zip(target.child(&step)) {
                    Some((before, after)) if before != after && after.is_known() => before.clone(),
                    _ => now.clone(),
                });
            planned = self.plan_update(&current, config).await?;
        }
        match planned.replace_paths.first().filter(|_| planned.action != Action::Update) {
            Some(path) => refuse(format!("`{path}` would now force a replacement"), path),
            None if planned.object.value == current.value => {
                refuse("its provider finds nothing left to send".to_owned(), &Path::default())
            }
            None => Ok((current, planned.object)),
        }
    }
}
