//! Further rounds: the one way to go past a plan.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use settle_address::{ResourceInstance, ResourcePath, Target};
use settle_syntax::{Diagnostic, Severity};

use super::execution::{Execution, Sequel};
use super::{Apply, Approver};
use crate::plan::Planner;
use crate::plan::selection::Round;
use crate::{Action, Change, Invocation, Plan, Reason, Status};

impl Apply<'_> {
    pub(super) async fn all_rounds(&self, first: &Plan, approver: &dyn Approver) {
        let run = self.run;
        let mut sequel = self.carry_out(first).await;
        let (mut barred, mut earlier) = (BTreeSet::new(), BTreeMap::new());
        let mut latest = Cow::Borrowed(first);
        let most = if approver.allows_rounds() { run.runtime.settings.budgets.rounds } else { 1 };
        for done in 1.. {
            if sequel.next.is_empty() || run.runtime.is_stopping() {
                return;
            }
            let changed = latest.changes.iter().filter(|it| it.action == Action::Update || it.action.is_replace());
            earlier.extend(changed.map(|change| (change.address.clone(), change.clone())));
            (sequel.next.barred, sequel.next.earlier) = (barred.clone(), earlier.clone());
            let Some(mut plan) = self.plan_round([first, &latest], &sequel.next).await else {
                let unplanned: Vec<ResourceInstance> = sequel.causes.keys().cloned().collect();
                return unplanned.iter().for_each(|instance| self.leave_pending(instance, "needs a new plan", &sequel));
            };
            let unshown = unshown_triggers(first, &plan);
            let is_routine = |change: &Change| {
                let instance = &change.address.instance;
                is_routine(change, &sequel.next.blocks)
                    && (!unshown.contains(instance) || sequel.next.blocks.contains(&instance.path()))
            };
            let makes_progress = plan.changes.iter().any(Change::has_effect) || plan.deferred.is_empty();
            if done >= most || !makes_progress {
                return self.leave(&plan, &sequel, |_| true);
            }
            let all_routine = plan.changes.iter().all(is_routine);
            if plan.has_effect() && !approver.approve_round(done + 1, &plan, all_routine).await {
                let refused = self.with_dependants(&plan, |change| all_routine || !is_routine(change));
                self.leave(&plan, &sequel, |change| refused.contains(&change.address.instance));
                if !plan.changes.iter().any(|change| change.has_effect() && !refused.contains(&change.address.instance))
                {
                    return;
                }
                barred.extend(refused);
                let rest =
                    self.plan_round([first, &latest], &Round { barred: barred.clone(), ..sequel.next.clone() }).await;
                let Some(rest) = rest else { return };
                if !approver.approve_round(done + 1, &rest, rest.changes.iter().all(is_routine)).await {
                    return self.leave(&rest, &sequel, |_| true);
                }
                plan = rest;
            }
            self.name_causes(done + 1, &plan, &sequel);
            sequel = self.carry_out(&plan).await;
            latest = Cow::Owned(plan);
        }
    }

    fn name_causes(&self, number: usize, plan: &Plan, sequel: &Sequel) {
        let mut by_cause: BTreeMap<&String, Vec<String>> = BTreeMap::new();
        for instance in plan.changes.iter().filter(|it| it.has_effect()).map(|change| &change.address.instance) {
            if let Some(cause) = sequel.causes.get(instance) {
                by_cause.entry(cause).or_default().push(instance.to_string());
            }
        }
        for (cause, instances) in by_cause {
            self.run.runtime.report(
                Diagnostic::warning(format!("round {number} was needed, because {cause}"))
                    .detail(format!("That value is used by {}.", instances.join(", ")))
                    .help(
                        "nothing is needed here; the provider's authors can fix it by planning that value as unknown",
                    ),
            );
        }
    }

    async fn carry_out(&self, plan: &Plan) -> Sequel {
        self.ledger.edit(|state| state.clone_from(&plan.prior));
        let execution = Execution::new(self, plan);
        self.run.runtime.reported(execution.run().await);
        let sequel = execution.sequel.take();
        sequel.outdated.iter().for_each(|it| self.standing.borrow_mut().observe(&it.clone().into(), Status::Pending));
        sequel
    }

    /// All but what was deferred was read moments ago, and is not read again. After an error there is no round.
    async fn plan_round(&self, [first, latest]: [&Plan; 2], round: &Round) -> Option<Plan> {
        if self.run.runtime.has_errors() {
            return None;
        }
        let mut options = first.options.clone();
        options.skip_refresh |= round.blocks.is_empty();
        // A person's word was for the doubts that they were shown.
        options.retry_doubts &= round.blocks.is_empty();
        options.replace.retain(|instance| round.owes(instance));
        let planner =
            Planner::new(self.run, &self.ledger.state(), &options, first.time, self.inputs.clone(), Some(round));
        let mut plan = self.run.runtime.reported(Box::pin(planner.run()).await)?;
        self.carry_over_invocations(latest, round, &mut plan);
        let mut standing = self.standing.borrow_mut();
        standing.drop_lapsed(round.postponed.iter(), &plan);
        standing.note_standstills(&plan);
        Some(plan)
    }

    /// The changes that pass `test`, and those that depend on them.
    fn with_dependants(&self, plan: &Plan, test: impl Fn(&Change) -> bool) -> BTreeSet<ResourceInstance> {
        let graph = &self.run.program.graph;
        let effective = || plan.changes.iter().filter(|change| change.has_effect());
        let node_of =
            |change: &Change| graph.resources.get(&change.address.instance.path()).map(|resource| resource.node);
        let followers = effective()
            .filter(|change| test(change))
            .filter_map(node_of)
            .flat_map(|node| graph.followers[node].iter().copied());
        let depends = graph.descendants(followers);
        let chosen = effective().filter(|change| test(change) || node_of(change).is_some_and(|node| depends[node]));
        chosen.map(|change| change.address.instance.clone()).collect()
    }

    /// Reports changes of a round that is not carried out.
    fn leave(&self, plan: &Plan, sequel: &Sequel, is_left: impl Fn(&Change) -> bool) {
        for change in plan.changes.iter().filter(|change| change.has_effect() && is_left(change)) {
            let need = match change.action {
                Action::Create => "must be created",
                Action::Delete | Action::Forget => "must be removed",
                // The next plan will no longer see what asked for this.
                _ if matches!(change.reason, Some(Reason::ReplaceByTriggers | Reason::ReplaceByRequest)) => {
                    &format!("must be replaced (pass -replace='{}')", change.address.instance)
                }
                Action::DeleteThenCreate | Action::CreateThenDelete | Action::ForgetThenCreate => "must be replaced",
                Action::Update => "must be updated",
                Action::NoOp | Action::Read => continue,
            };
            self.leave_pending(&change.address.instance, need, sequel);
        }
        for deferred in &plan.deferred {
            let blocks = deferred.waiting.iter().map(ResourcePath::keyless);
            blocks.for_each(|block| self.standing.borrow_mut().observe(&block.into(), Status::Pending));
            let block: &Target = &deferred.block;
            let warning = Diagnostic::warning(format!("{block} is pending: {}", deferred.reason));
            self.run.runtime.report(warning.help("apply again to go on").about(block));
        }
    }

    /// It is a failure only if the plan had shown a change for it.
    fn leave_pending(&self, instance: &ResourceInstance, need: &str, sequel: &Sequel) {
        self.standing.borrow_mut().set(instance.clone(), Status::Pending);
        let (severity, summary) = match sequel.next.postponed.contains(instance) {
            true => (Severity::Error, format!("{instance} was not changed as the plan showed: it now {need}")),
            false => (Severity::Warning, format!("{instance} is pending: it {need}, which the plan did not show")),
        };
        let deferred = sequel.next.blocks.contains(&instance.path()).then(|| "its block was deferred".to_owned());
        let cause = sequel.causes.get(instance).or(deferred.as_ref()).or(sequel.causes.values().next());
        let diagnostic = Diagnostic::new(severity, summary)
            .detail(cause.map_or_else(String::new, |cause| format!("This is because {cause}.")))
            .help("plan and apply again to review that change and make it")
            .about(instance);
        let header = self.run.program.declared(&instance.path()).map(|declared| &declared.block.header);
        self.run.runtime.report(header.into_iter().fold(diagnostic, Diagnostic::at));
    }
}

/// The instances whose changes in a further round invoke what the first plan did not show.
fn unshown_triggers(first: &Plan, round: &Plan) -> BTreeSet<ResourceInstance> {
    let shown: BTreeSet<_> = first.invocations.iter().map(Invocation::identity).collect();
    let unshown = round.invocations.iter().filter(|invocation| !shown.contains(&invocation.identity()));
    unshown.filter_map(|invocation| Some(invocation.trigger.as_ref()?.resource.clone())).collect()
}

/// Whether `-auto-approve` covers a change that the first plan did not show.
fn is_routine(change: &Change, deferred: &BTreeSet<ResourcePath>) -> bool {
    match change.action {
        Action::NoOp | Action::Read | Action::Update => true,
        Action::Create => deferred.contains(&change.address.instance.path()),
        _ => false,
    }
}
