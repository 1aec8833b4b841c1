//! Applying a joint plan. A preview is never applied: its stack is planned again, and held to what the preview showed.

use std::cell::RefCell;
use std::collections::BTreeMap;

use async_trait::async_trait;
use settle_engine::{Applied, Approver, Change, Goal, Party, Plan, PlanOptions, Run, Stake};
use settle_syntax::{Diagnostic, Diagnostics, Severity};

use super::plan::{JointPlan, Planned, Planning};
use super::verdict::{Ending, Verdict};
use super::{Desk, Further, Joint, Member};
use crate::contests;

struct Course<'a> {
    joint: &'a Joint,
    plan: &'a JointPlan,
    is_seen: bool,
    endings: RefCell<BTreeMap<String, Ending>>,
    /// Of each stack's latest plan.
    stakes: RefCell<BTreeMap<String, Vec<Stake>>>,
}

struct Rounds<'a> {
    desk: &'a dyn Desk,
    run: &'a Run,
}

impl Joint {
    /// `is_seen` says that a person has approved the plan, and with it the creates that it shows to be in doubt.
    /// Each stack's lock is given up as soon as that stack has ended.
    pub async fn apply(&self, mut plan: JointPlan, is_seen: bool) -> Verdict {
        for planning in plan.stacks.values_mut() {
            if let Planning::Planned(planned) = planning {
                planned.plan.options.retry_doubts |= is_seen && planned.plan.options.preview.is_none();
            }
        }
        let plan = &plan;
        let stakes =
            plan.stacks.iter().filter_map(|(name, it)| Some((name.clone(), it.planned()?.plan.stakes.clone())));
        let course =
            Course { joint: self, plan, is_seen, endings: RefCell::default(), stakes: RefCell::new(stakes.collect()) };
        plan.order.run(async |name| course.see_to(name).await).await;
        let mut endings = course.endings.into_inner();
        for (name, member) in &self.members {
            if let Some(Ending::Applied { outdated, .. }) = endings.get_mut(name).filter(|_| plan.goal != Goal::Destroy)
            {
                let places = member.window.places_outdated();
                let owners = places.iter().filter_map(|place| self.estate.owner_of(place));
                *outdated = owners.filter(|owner| owner != name).map(str::to_owned).collect();
            }
        }
        Verdict { stacks: plan.order.sorted().into_iter().filter_map(|name| endings.remove_entry(name)).collect() }
    }
}

impl Course<'_> {
    async fn see_to(&self, name: &str) {
        let member = self.joint.members.get(name);
        let obstacle = self
            .plan
            .order
            .needs(name)
            .find_map(|(it, _)| Some(self.endings.borrow().get(it)?.obstacle(it)?.to_owned()));
        let ending = match (self.plan.stacks.get(name), member, obstacle) {
            (Some(Planning::Skipped(cause)), ..) => Ending::Skipped { cause: cause.clone(), had_changes: false },
            (Some(Planning::Planned(planned)), _, Some(cause)) => {
                Ending::Skipped { cause, had_changes: planned.plan.has_shown_writes() }
            }
            (Some(Planning::Planned(_)), Some(member), _) if member.root.stop.is_cancelled() => Ending::Interrupted,
            (Some(Planning::Planned(planned)), Some(member), None) => {
                let ending = Box::pin(self.apply_stack(name, member, &planned.plan)).await;
                member.pool.shut_down().await;
                ending.unwrap_or_else(|errors| {
                    member.desk.report(errors);
                    Ending::Unplanned
                })
            }
            _ => Ending::Unplanned,
        };
        member.into_iter().for_each(|member| drop(member.ledger.take()));
        self.endings.borrow_mut().insert(name.to_owned(), ending);
    }

    async fn apply_stack(&self, name: &str, member: &Member, shown: &Plan) -> Result<Ending, Diagnostics> {
        if shown.options.preview.is_none() {
            return self.carry_out(name, member, &member.start().await?, shown).await;
        }
        member.window.foresee(BTreeMap::new());
        let (mut planned, mut diagnostics) =
            member.plan(PlanOptions { preview: None, time: Some(shown.time), ..shown.options.clone() }).await;
        let Some(Planned { run, plan, .. }) = &mut planned else { return Err(diagnostics) };
        diagnostics.extend(self.judge(name, run, plan));
        member.desk.report(diagnostics);
        // A person's word is for the doubts that they were shown.
        let was_shown =
            |it: &Change| shown.position_of(&it.address.instance).is_some_and(|at| shown.changes[at].doubt().is_some());
        plan.options.retry_doubts |=
            self.is_seen && plan.changes.iter().filter(|it| it.doubt().is_some()).all(was_shown);
        if let Some(excess) = plan.excess_over(shown)
            && !member.desk.approve(run, plan, Further::Sequel(&excess)).await
        {
            let had_changes = shown.has_shown_writes();
            let addresses: Vec<String> = excess.addresses.iter().map(ToString::to_string).collect();
            let severity = if had_changes { Severity::Error } else { Severity::Warning };
            let diagnostic =
                Diagnostic::new(severity, "this stack was not applied, since it now needs more than the plan showed")
                    .detail(format!(
                        "With the stacks before it applied, it would also change {}.",
                        addresses.join(", ")
                    ))
                    .help("plan and apply again to review those changes and make them");
            member.desk.report(diagnostic.into());
            return Ok(Ending::Left { had_changes });
        }
        self.carry_out(name, member, run, plan).await
    }

    /// Holds a stack's new plan against the latest of the others.
    fn judge(&self, name: &str, run: &Run, plan: &mut Plan) -> Diagnostics {
        let mut stakes = self.stakes.borrow_mut();
        let others = stakes.iter().filter_map(|(name, stakes)| {
            Some(Party { name, run: &self.plan.stacks.get(name)?.planned()?.run, stakes })
        });
        let is_in_order = |first: &str, second: &str| {
            let is_done = self.endings.borrow().get(first).is_some_and(|it| it.obstacle(first).is_none());
            is_done || self.plan.order.before([second]).contains(first)
        };
        let diagnostics = contests::settle_late((name, run, plan), others, is_in_order);
        stakes.insert(name.to_owned(), std::mem::take(&mut plan.stakes));
        diagnostics
    }

    async fn carry_out(&self, name: &str, member: &Member, run: &Run, plan: &Plan) -> Result<Ending, Diagnostics> {
        let (ledger, rounds) = (member.ledger()?, Rounds { desk: &*member.desk, run });
        let Some(Applied { standing, diagnostics }) = member.attended(run.apply(plan, &ledger, &rounds)).await else {
            return Ok(Ending::Interrupted);
        };
        member.desk.report(diagnostics);
        let state = ledger.state();
        self.joint.place_of(name).into_iter().for_each(|place| self.joint.board.post(place, &state));
        Ok(Ending::Applied { standing, outputs: state.outputs.clone(), outdated: Vec::new() })
    }
}

#[async_trait(?Send)]
impl Approver for Rounds<'_> {
    fn allows_rounds(&self) -> bool {
        self.desk.allows_rounds()
    }

    async fn approve_round(&self, number: usize, plan: &Plan, is_routine: bool) -> bool {
        self.desk.approve(self.run, plan, Further::Round { number, is_routine }).await
    }
}
