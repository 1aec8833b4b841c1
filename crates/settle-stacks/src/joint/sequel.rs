//! A preview is never applied. Its stack is planned again in its turn, and that plan is held to the preview.

use std::collections::BTreeMap;
use std::sync::Arc;

use settle_engine::{Change, Plan, PlanOptions};
use settle_syntax::{Diagnostic, Diagnostics};

use super::apply::Course;
use super::plan::Planned;
use super::verdict::Ending;
use super::{Further, Member};
use crate::order::Need;

impl Course<'_> {
    pub async fn apply_sequel(&self, name: &str, member: &Member, shown: &Plan) -> Result<Ending, Diagnostics> {
        let (mut planned, mut diagnostics) = sequel(member, shown, None).await;
        while self.await_new_prerequisites(name, member).await {
            if let Some(cause) = self.obstacle_before(name) {
                return Ok(Ending::Skipped { cause });
            }
            (planned, diagnostics) = sequel(member, shown, None).await;
        }
        // A saved plan writes what it has read, although a data source may never answer the same twice.
        if !member.desk.allows_rounds() && planned.as_ref().is_some_and(|it| !it.plan.excess_over(shown).is_empty()) {
            (planned, diagnostics) = sequel(member, shown, Some(Arc::new(shown.clone()))).await;
        }
        let Some(Planned { run, plan, .. }) = &mut planned else { return Err(diagnostics) };
        diagnostics.extend(self.judge(name, run, plan));
        member.desk.report(diagnostics);
        // A person's word is for the doubts that they were shown.
        let was_shown =
            |it: &Change| shown.position_of(&it.address.instance).is_some_and(|at| shown.changes[at].doubt().is_some());
        plan.options.retry_doubts |=
            self.is_seen && plan.changes.iter().filter(|it| it.doubt().is_some()).all(was_shown);
        let excess: Vec<String> = plan.excess_over(shown).iter().map(ToString::to_string).collect();
        if excess.is_empty() || member.desk.approve(run, plan, Further::Sequel).await {
            return self.carry_out(name, member, run, plan).await;
        }
        let error = Diagnostic::error("this stack was not applied, since it now needs more than the plan showed")
            .detail(format!("With the stacks before it applied, it would also change {}.", excess.join(", ")))
            .help("plan and apply again to review those changes and make them");
        member.desk.report(error.into());
        Ok(Ending::Left)
    }

    /// Waits for the stacks whose states its plan has read at addresses that the preview did not know, if there are any.
    async fn await_new_prerequisites(&self, name: &str, member: &Member) -> bool {
        let places = member.window.places_read();
        let read = places.iter().filter_map(|place| self.joint.estate.awaited_for(name, place));
        let is_new = |earlier: &&str| {
            let mut order = self.order.borrow_mut();
            let is_known = order.prerequisites(name).any(|known| known == *earlier);
            !is_known && order.add_if_possible(name, earlier, Need::State(None))
        };
        let new: Vec<&str> = read.filter(is_new).collect();
        let is_pending = || !new.iter().all(|earlier| self.endings.borrow().contains_key(*earlier));
        let wait = async {
            while is_pending() {
                self.ended.notified().await;
            }
        };
        if is_pending() {
            self.room.step_out(wait).await;
        }
        !new.is_empty()
    }
}

async fn sequel(member: &Member, shown: &Plan, reads_of: Option<Arc<Plan>>) -> (Option<Planned>, Diagnostics) {
    member.window.foresee(BTreeMap::new());
    let options = PlanOptions { preview: None, time: Some(shown.time), reads_of, ..shown.options.clone() };
    let (mut planned, diagnostics) = member.plan(options).await;
    if let Some(Planned { plan, .. }) = &mut planned {
        plan.keep_as(shown);
        plan.options.reads_of = None;
    }
    (planned, diagnostics)
}
