//! Plans one instance of a `data` block: read now if that is safe, or else during apply.

use std::sync::Arc;

use settle_lifecycle::Subject;
use settle_lifecycle::rules::{marks, proposed::proposed};
use settle_provider::ResourceType;
use settle_state::{CheckStatus, StoredObject};
use settle_syntax::{Diagnostic, Severity};
use settle_value::{Value, json};

use super::Planner;
use super::managed::unchanged;
use crate::walk::conditions::Checked;
use crate::walk::{Walk, Wanted};
use crate::{Action, Change, Fallible, Goal, Halt, Reason};

impl<'e> Planner<'e> {
    pub(super) async fn plan_data(&self, wanted: &Wanted<'e>) -> Fallible<()> {
        self.walk.check_preconditions(wanted)?;
        let config = self.walk.arguments(wanted)?;
        let subject = self.walk.subject(wanted)?;
        let block = subject.ty.block();
        let postponed = |reason: Reason| {
            let value = proposed(block, &Value::unknown(block.ty().clone()), &config.without_deep_marks());
            let change = unchanged(&subject, subject.ty.null());
            Change { action: Action::Read, reason: Some(reason), after: marks::like(block, &value, &config), ..change }
        };
        let obstacles = [
            (!config.is_wholly_known(), Reason::ReadBecauseConfigUnknown),
            (self.awaits_changes(wanted), Reason::ReadBecauseDependencyPending),
        ];
        self.prior.borrow_mut().objects.remove(&subject.address);
        if let Some((_, reason)) = obstacles.into_iter().find(|(applies, _)| *applies) {
            let change = postponed(reason);
            let value = change.after.clone();
            if self.options.goal == Goal::Normal {
                self.add(change);
            }
            return self.walk.conclude(wanted, value);
        }
        if let Some((change, stored)) = self.earlier_read(wanted, || marks::config_digest(block, &config)) {
            self.put(&change.address, stored.clone());
            self.add(change.clone());
            return self.walk.conclude(wanted, change.after.clone());
        }
        let read = self.walk.read_data(wanted, &subject, &config).await?;
        // A preview reads outputs that are not known yet, which no state can hold.
        if let Some(object) =
            read.as_ref().filter(|it| self.options.goal != Goal::Destroy && it.value.is_wholly_known())
        {
            self.put(&subject.address, Arc::new(stored_data(&subject, object)?));
        }
        let value = read.map(|object| object.value);
        let mut change = match &value {
            // A check looks at the infrastructure as the apply leaves it.
            _ if wanted.declared.block.check.is_some() && self.options.goal == Goal::Normal => {
                let change = postponed(Reason::ReadBecauseCheckNested);
                Change { after: value.clone().unwrap_or(change.after.clone()), ..change }
            }
            Some(value) => unchanged(&subject, value.clone()),
            None => return Ok(()),
        };
        change.config_digest = marks::config_digest(block, &config);
        self.add(change);
        value.map_or(Ok(()), |value| self.walk.conclude(wanted, value))
    }

    /// Whether something that an instance must not be read before has a change. Other instances of its module do not count.
    pub(super) fn awaits_changes(&self, wanted: &Wanted<'e>) -> bool {
        let (changing, module) = (self.changing.borrow(), &wanted.address.module);
        let has_change = |node: &usize| {
            let is_neighbour = *self.run.program.graph.nodes[*node].module() == module.path();
            changing.get(node).is_some_and(|modules| !is_neighbour || modules.contains(module))
        };
        self.options.goal == Goal::Normal
            && (wanted.declared.bound.reads_after.iter().any(has_change) || self.awaits_other_stack(wanted))
    }
}

impl<'e> Walk<'e> {
    /// Within a `check` block, a read that fails is a warning and a failed check, and gives `None`.
    pub(crate) async fn read_data(
        &self,
        wanted: &Wanted<'e>,
        subject: &Subject<'e>,
        config: &Value,
    ) -> Fallible<Option<settle_provider::Object>> {
        let read = async {
            subject.validate(config).await?;
            subject.read_data(config).await
        };
        match (read.await, &wanted.declared.block.check) {
            (Err(halt @ (Halt::Failed(_) | Halt::Refused(_))), Some(check)) => {
                let errors = halt.into_errors();
                let checked = Checked::named(&wanted.frame, "check", check);
                self.checks.record(
                    &checked,
                    CheckStatus::Fail,
                    // Results are stored, and a provider's words may quote a secret.
                    Some("Its data source could not be read.".to_owned()),
                );
                errors.iter().for_each(|error| self.note_failed_check(&checked, error));
                self.run.runtime.report(errors.map(|error| Diagnostic { severity: Severity::Warning, ..error }));
                Ok(None)
            }
            (read, _) => read.map(Some),
        }
    }
}

/// Data sources are never deleted, so the state keeps no order for them.
pub(crate) fn stored_data(subject: &Subject<'_>, object: &settle_provider::Object) -> Fallible<StoredObject> {
    Ok(StoredObject {
        dependencies: Default::default(),
        create_before_destroy: false,
        ..subject.storable(object, false)?
    })
}

/// `None` if the schema has changed since it was stored.
pub(crate) fn stored_value(ty: &ResourceType, stored: &StoredObject) -> Option<Value> {
    let value = json::decode(&stored.attributes, ty.block().ty()).ok()?;
    Some(marks::with_sensitive(ty.block(), &value, &stored.sensitive))
}
