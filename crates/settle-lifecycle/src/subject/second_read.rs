//! Drift that would be written is read twice, since the replicas of an API can disagree.

use std::time::Duration;

use settle_converge::{conflicts, differs_only_in_order};
use settle_provider::Object;
use settle_syntax::Diagnostic;
use settle_value::{Path, Step, Value};

use super::{Assessment, Subject, id_of};
use crate::{Action, Decision, Reason};

const WAIT: Duration = Duration::from_secs(1);
const FURTHER_WAIT: Duration = Duration::from_millis(500);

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

/// The object to plan from, in place of the one that was read first.
pub struct Reread {
    pub object: Object,
    /// Where the reads keep disagreeing, so that there is no telling whether it has drifted.
    pub disputed: Vec<Path>,
}

impl Subject<'_> {
    /// Two reads in a row that agree decide. `None` if the first one stands.
    pub async fn second_read(&self, drift: Drift<'_>, assessment: &Assessment, config: &Value) -> Option<Reread> {
        let (runtime, stored, first) = (self.runtime, drift.stored, drift.read);
        let may_read =
            runtime.policy.look_ups && self.connection.build.is_remote() && !runtime.settings.acts(&self.ty.name);
        let mut written = may_read.then(|| drift.written(assessment)).filter(|written| !written.is_empty())?;
        // Whatever goes wrong here must not fail a plan that tofu would make.
        let read = async |wait| {
            runtime.pause_for_replicas(wait).await.ok()?;
            let read = self.read(&first.with_value(stored.clone()), None).await.ok();
            read.filter(|read| !read.value.is_null() && id_of(&read.value) == id_of(&first.value))
        };
        let second = match read(WAIT).await {
            None => read(FURTHER_WAIT).await?,
            Some(second) => second,
        };
        written.retain(|step| second.value.child(step) != first.value.child(step));
        let path = Path(vec![written.first()?.clone()]);
        let agree = |a: &Value, b: &Value| written.iter().all(|step| a.child(step) == b.child(step));
        let is_shuffled = |step: &Step| {
            first.value.child(step).zip(second.value.child(step)).is_some_and(|(a, b)| differs_only_in_order(a, b))
        };
        let (object, finding, is_disputed) = if written.iter().any(is_shuffled) {
            // Only an order that differs from read to read is shown to mean nothing.
            let wanted = &assessment.planned.object.value;
            let ordered = second.value.map_children(|step, read| {
                let is_noise = |it: &&Value| written.contains(&step) && differs_only_in_order(it, read);
                let order = if wanted.child(&step) == first.value.child(&step) { stored } else { wanted };
                order.child(&step).filter(|it| it.is_wholly_known()).filter(is_noise).unwrap_or(read).clone()
            });
            (second.with_value(ordered), "They had the same items in different orders.", false)
        } else if written.iter().any(|step| second.value.child(step) == stored.child(step)) {
            let third = read(FURTHER_WAIT).await?;
            let is_confirmed = agree(&third.value, &second.value);
            if !is_confirmed && !agree(&read(FURTHER_WAIT).await?.value, &second.value) {
                return None;
            }
            let finding = if is_confirmed {
                "Only the first differed from the state."
            } else {
                "Every other one differs from the state."
            };
            (second.clone(), finding, !is_confirmed)
        } else {
            return Some(Reread { object: second, disputed: Vec::new() });
        };
        if !self.plan_update(&object, config).await.is_ok_and(|planned| planned.action == Action::NoOp) {
            return Some(Reread { object: second, disputed: Vec::new() }).filter(|_| !is_disputed);
        }
        let help = match is_disputed {
            true => "see which value is the true one, and write the configured one with -retry-held if need be",
            false => "nothing is needed: drift that two reads in a row agree on is corrected",
        };
        let warning = Diagnostic::warning(format!("{} keeps its `{path}`: its reads disagree on it", self.address));
        runtime.report(self.place(warning.detail(finding).help(help), &path));
        Some(Reread { object, disputed: is_disputed.then_some(path).into_iter().collect() })
    }
}
