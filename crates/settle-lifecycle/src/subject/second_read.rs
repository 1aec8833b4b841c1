//! Drift that would be written is read twice, since the replicas of an API can disagree.

use std::time::Duration;

use settle_converge::differs_only_in_order;
use settle_provider::Object;
use settle_syntax::Diagnostic;
use settle_value::{Path, Step, Value};

use super::{Assessment, Subject, id_of};
use crate::{Action, Decision, Reason};

const WAIT: Duration = Duration::from_secs(1);

impl Subject<'_> {
    /// The object to plan from in place of `first`, which is what a read made of `stored`. `None` if that read stands.
    pub async fn second_read(
        &self,
        stored: &Value,
        first: &Object,
        assessment: &Assessment,
        config: &Value,
    ) -> Option<Object> {
        let is_write =
            matches!(assessment.decision, Decision::Update | Decision::Replace(Reason::ReplaceBecauseCannotUpdate));
        let may_read = self.runtime.policy.look_ups && self.connection.build.is_remote();
        let paths = assessment.paths(&first.value);
        let mut undone: Vec<&Step> = paths.iter().filter_map(|path| path.0.first()).collect();
        undone.retain(|step| stored.child(step) != first.value.child(step));
        if !is_write || !may_read || undone.is_empty() || self.runtime.settings.acts(&self.ty.name) {
            return None;
        }
        self.runtime.pause_after_first_miss(WAIT).await.ok()?;
        // Whatever goes wrong here must not fail a plan that tofu would make.
        let second = self.read(&first.with_value(stored.clone()), None).await.ok()?;
        let has_changed = |step: &&Step| second.value.child(step) != first.value.child(step);
        if second.value.is_null() || id_of(&second.value) != id_of(&first.value) || !undone.iter().any(has_changed) {
            return None;
        }
        // Only an order that differs from read to read is shown to mean nothing.
        let in_stored_order = second.with_value(second.value.map_children(|step, read| {
            let is_noise = |kept: &&Value| undone.contains(&&step) && differs_only_in_order(kept, read);
            stored.child(&step).filter(|_| has_changed(&&step)).filter(is_noise).unwrap_or(read).clone()
        }));
        if !self.plan_update(&in_stored_order, config).await.is_ok_and(|planned| planned.action == Action::NoOp) {
            return Some(second);
        }
        let path = Path(undone.into_iter().filter(has_changed).take(1).cloned().collect());
        let finding = match in_stored_order.value == second.value {
            true => "The first differed from the configuration, and the second did not.",
            false => "The second had the configured items, in another order than the first.",
        };
        let warning = Diagnostic::warning(format!("{} is not written: two reads disagree on `{path}`", self.address))
            .detail(finding)
            .help("nothing is needed: drift that two reads agree on is corrected");
        self.runtime.report(self.place(warning, &path));
        Some(in_stored_order)
    }
}
