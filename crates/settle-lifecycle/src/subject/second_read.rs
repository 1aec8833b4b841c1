//! Drift that would be written is read twice, since the replicas of an API can disagree.

use std::time::Duration;

use settle_converge::{conflicts, differs_only_in_order};
use settle_provider::Object;
use settle_syntax::Diagnostic;
use settle_value::{Path, Step, Value};

use super::{Assessment, Subject, id_of};
use crate::{Action, Decision, Reason};

const WAIT: Duration = Duration::from_secs(1);

/// What a read has made of a stored object.
pub struct Drift<'a> {
    pub stored: &'a Value,
    pub read: &'a Object,
    /// Whether another object's arguments are computed from an attribute.
    pub is_used: &'a dyn Fn(&str) -> bool,
}

impl Drift<'_> {
    /// The attributes whose drift the object's own change would undo, or another's would follow.
    fn written(&self, assessment: &Assessment) -> Vec<Step> {
        let is_write =
            matches!(assessment.decision, Decision::Update | Decision::Replace(Reason::ReplaceBecauseCannotUpdate));
        let undone = if is_write { assessment.paths(&self.read.value) } else { Vec::new() };
        let is_written = |(step, read): &(Step, &Value)| {
            let Some(stored) = self.stored.child(step).filter(|stored| stored != read) else { return false };
            undone.iter().any(|path| path.0.first() == Some(step))
                || (conflicts(stored, read) && step.name().is_some_and(|name| (self.is_used)(name)))
        };
        self.read.value.children().filter(is_written).map(|(step, _)| step).collect()
    }
}

impl Subject<'_> {
    /// The object to plan from in place of the one that was read and assessed. `None` if that read stands.
    pub async fn second_read(&self, drift: Drift<'_>, assessment: &Assessment, config: &Value) -> Option<Object> {
        let (runtime, stored, first) = (self.runtime, drift.stored, drift.read);
        let may_read =
            runtime.policy.look_ups && self.connection.build.is_remote() && !runtime.settings.acts(&self.ty.name);
        let mut written = may_read.then(|| drift.written(assessment)).filter(|written| !written.is_empty())?;
        runtime.pause_after_first_miss(WAIT).await.ok()?;
        // Whatever goes wrong here must not fail a plan that tofu would make.
        let second = self.read(&first.with_value(stored.clone()), None).await.ok()?;
        written.retain(|step| second.value.child(step) != first.value.child(step));
        if second.value.is_null() || id_of(&second.value) != id_of(&first.value) || written.is_empty() {
            return None;
        }
        // Only an order that differs from read to read is shown to mean nothing.
        let in_stored_order = second.with_value(second.value.map_children(|step, read| {
            let is_noise = |kept: &&Value| written.contains(&step) && differs_only_in_order(kept, read);
            stored.child(&step).filter(is_noise).unwrap_or(read).clone()
        }));
        let undrifted = written.iter().find(|step| in_stored_order.value.child(step) == stored.child(step));
        let is_at_rest =
            async || self.plan_update(&in_stored_order, config).await.is_ok_and(|it| it.action == Action::NoOp);
        let Some(step) = undrifted else { return Some(second) };
        if !is_at_rest().await {
            return Some(second);
        }
        let finding = match second.value.child(step) == stored.child(step) {
            true => "The first differed from the state, and the second did not.",
            false => "The second had the stored items, in another order than the first.",
        };
        let path = Path(vec![step.clone()]);
        let warning = Diagnostic::warning(format!("{} keeps its `{path}`: two reads disagree on it", self.address))
            .detail(finding)
            .help("nothing is needed: drift that two reads agree on is corrected");
        runtime.report(self.place(warning, &path));
        Some(in_stored_order)
    }
}
