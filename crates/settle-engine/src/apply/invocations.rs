//! Invoking the plan's actions. None is sent twice, in this round or in a further one.

use std::collections::BTreeSet;

use settle_converge::broken_promises;
use settle_lifecycle::describe_difference;
use settle_lifecycle::rules::marks;
use settle_state::Journal;
use settle_syntax::{Diagnostic, Severity};

use super::Apply;
use super::execution::Execution;
use super::surprises::keys_disagree;
use crate::plan::selection::Round;
use crate::{Fallible, Halt, Invocation, Plan, Status};

impl Execution<'_> {
    pub(super) async fn invoke(&self, position: usize) -> Fallible<()> {
        let invocation = &self.plan.invocations[position];
        let wanted = self.walk.instance(&invocation.action).ok_or_else(|| keys_disagree(&invocation.action))?;
        let sent = async {
            let (subject, config) = (self.walk.subject(&wanted)?, self.known_arguments(&wanted)?);
            let now = marks::storable(subject.ty.block(), &config);
            if let Some(path) = broken_promises(&invocation.config, &now).first() {
                let difference = Diagnostic::error(format!("`{path}` is no longer what the plan showed"))
                    .detail(describe_difference(&invocation.config, &now, path, ["shown", "now"]));
                // As with a write, only a provider's surprise excuses that.
                let difference = subject.place(difference, path);
                self.cause_upstream(&invocation.action).ok_or_else(|| difference.clone())?;
                self.run.runtime.report(Diagnostic { severity: Severity::Warning, ..difference });
            }
            subject.validate(&config).await?;
            // After a kill, its trigger must not be found undone.
            self.ledger.sync().await?;
            let on_sending = || self.invoked.borrow_mut().extend([invocation.identity()]);
            let result = subject.invoke(&config, invocation.trigger.as_ref(), on_sending).await;
            self.acts.update(|acts| acts + 1);
            result
        };
        wanted.blame(sent.await).map_err(|halt: Halt| halt.map(|error| error.help(next_step(invocation))))?;
        self.count(|counts| counts.invoked += 1);
        Ok(())
    }
}

fn next_step(Invocation { action, trigger, .. }: &Invocation) -> String {
    match trigger {
        Some(trigger) if trigger.moment.is_before() => {
            format!("an action is not tried again; {} was not written, so the next apply invokes it", trigger.resource)
        }
        _ => format!("an action is not tried again; see what it has done, then run `settle apply -invoke='{action}'`"),
    }
}

impl Apply<'_> {
    /// Has a further round invoke nothing a second time, and what is still owed for the changes that were made.
    pub(super) fn carry_over_invocations(&self, latest: &Plan, next: &Round, plan: &mut Plan) {
        let is_written =
            |it: &&Invocation| it.trigger.as_ref().is_some_and(|it| !next.postponed.contains(&it.resource));
        let (mut seen, mut standing) = (self.invoked.borrow().clone(), self.standing.borrow_mut());
        plan.invocations.extend(latest.invocations.iter().filter(is_written).cloned());
        plan.invocations.retain(|invocation| seen.insert(invocation.identity()));
        plan.invocations.sort_by_cached_key(Invocation::identity);
        // What a change that has lapsed would have triggered is owed no longer.
        let due: BTreeSet<_> = plan.invocations.iter().map(|invocation| &invocation.action).collect();
        for lapsed in latest.invocations.iter().filter(|invocation| !due.contains(&invocation.action)) {
            standing.set(lapsed.action.clone(), Status::Done);
        }
    }
}
