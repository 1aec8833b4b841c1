//! Applying a joint plan, each stack in its turn.

use std::cell::RefCell;
use std::collections::BTreeMap;

use async_trait::async_trait;
use settle_engine::{Applied, Approver, Party, Plan, Run, Stake};
use settle_syntax::Diagnostics;
use tokio::sync::Notify;

use super::aftermath::Deeds;
use super::plan::{JointPlan, Planning};
use super::verdict::{Ending, Verdict};
use super::{Desk, Further, Joint, Member};
use crate::contests;
use crate::order::{Need, Order, Room};

pub(super) struct Course<'a> {
    pub joint: &'a Joint,
    pub plan: &'a JointPlan,
    pub is_seen: bool,
    /// The plan's, and what has turned up since.
    pub order: RefCell<Order>,
    pub endings: RefCell<BTreeMap<String, Ending>>,
    pub ended: Notify,
    pub room: Room,
    pub deeds: RefCell<BTreeMap<String, Deeds>>,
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
        let (plan, order) = (&plan, RefCell::new(plan.order.clone()));
        let stakes = RefCell::new(plan.planned().map(|(name, it)| (name.to_owned(), it.plan.stakes.clone())).collect());
        let (endings, ended, room, deeds) = Default::default();
        let course = Course { joint: self, plan, is_seen, order, endings, ended, room, deeds, stakes };
        plan.order.run_in(&course.room, async |name| course.see_to(name).await).await;
        course.note_outdated_reads();
        course.look_for_losses().await;
        let (order, mut endings) = (course.order.into_inner(), course.endings.into_inner());
        Verdict { stacks: order.sorted().into_iter().filter_map(|name| endings.remove_entry(name)).collect() }
    }
}

impl Course<'_> {
    async fn see_to(&self, name: &str) {
        let member = self.joint.members.get(name);
        let ending = match (self.plan.stacks.get(name), member, self.obstacle_before(name)) {
            (Some(Planning::Skipped(cause)), ..) => Ending::Skipped { cause: cause.clone() },
            (Some(Planning::Planned(_)), _, Some(cause)) => Ending::Skipped { cause },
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
        self.ended.notify_waiters();
    }

    pub fn obstacle_before(&self, name: &str) -> Option<String> {
        let (order, endings) = (self.order.borrow(), self.endings.borrow());
        order.prerequisites(name).find_map(|earlier| endings.get(earlier)?.obstacle(earlier)).map(str::to_owned)
    }

    async fn apply_stack(&self, name: &str, member: &Member, shown: &Plan) -> Result<Ending, Diagnostics> {
        if shown.options.preview.is_some() {
            return self.apply_sequel(name, member, shown).await;
        }
        let run = &member.start().await?;
        if !self.plan.order.needs(name).any(|(_, need)| matches!(need, Need::Bequest)) {
            return self.carry_out(name, member, run, shown).await;
        }
        let mut plan = shown.clone();
        member.desk.report(self.judge(name, run, &mut plan));
        self.carry_out(name, member, run, &plan).await
    }

    /// Holds a stack's plan against the latest of the others.
    pub fn judge(&self, name: &str, run: &Run, plan: &mut Plan) -> Diagnostics {
        let mut stakes = self.stakes.borrow_mut();
        let others = stakes.iter().filter_map(|(name, stakes)| {
            Some(Party { name, run: &self.plan.stacks.get(name)?.planned()?.run, stakes })
        });
        let is_in_order = |first: &str, second: &str| {
            let is_done = self.endings.borrow().get(first).is_some_and(|it| it.obstacle(first).is_none());
            is_done || self.order.borrow().before([second]).contains(first)
        };
        let diagnostics = contests::settle_late((name, run, plan), others, is_in_order);
        stakes.insert(name.to_owned(), std::mem::take(&mut plan.stakes));
        diagnostics
    }

    pub async fn carry_out(&self, name: &str, member: &Member, run: &Run, plan: &Plan) -> Result<Ending, Diagnostics> {
        let (ledger, rounds) = (member.ledger()?, Rounds { desk: &*member.desk, run });
        let Some(Applied { standing, diagnostics }) = member.attended(run.apply(plan, &ledger, &rounds)).await else {
            return Ok(Ending::Interrupted);
        };
        member.desk.report(diagnostics);
        let state = ledger.state();
        self.joint.place_of(name).into_iter().for_each(|place| self.joint.board.post(place, &state));
        self.deeds.borrow_mut().insert(name.to_owned(), Deeds::of(plan, &state));
        Ok(Ending::Applied { standing, outputs: state.outputs.clone(), outdated: Vec::new(), lost: Vec::new() })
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
