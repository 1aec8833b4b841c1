//! One plan for all the stacks. A stack that follows one with changes gets a preview, made with the planned outputs.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use settle_engine::{Counts, Given, Goal, Plan, PlanOptions, Preview, Run};
use settle_state::State;
use settle_syntax::{Diagnostic, Diagnostics};
use settle_value::Str;

use super::board::Outputs;
use super::{Joint, Member, precautions};
use crate::contests;
use crate::order::{Need, Order};

pub struct JointPlan {
    pub goal: Goal,
    /// The order of its apply, which for a destroy is the reverse of the estate's.
    pub order: Order,
    pub stacks: BTreeMap<String, Planning>,
    /// The errors and warnings of each stack's own plan.
    pub remarks: BTreeMap<String, Diagnostics>,
    /// Those that concern several stacks.
    pub diagnostics: Diagnostics,
}

pub enum Planning {
    Planned(Box<Planned>),
    Failed,
    /// Because this stack has failed.
    Skipped(String),
}

pub struct Planned {
    pub run: Run,
    pub plan: Plan,
    /// Where its variables got their values.
    pub given: BTreeMap<Str, Given>,
}

/// The plans as they are made. Nothing is reported before the end, since a stack may have to be planned again.
#[derive(Default)]
struct Draft {
    stacks: BTreeMap<String, Planning>,
    diagnostics: BTreeMap<String, Diagnostics>,
}

impl Planning {
    pub fn planned(&self) -> Option<&Planned> {
        if let Planning::Planned(planned) = self { Some(planned) } else { None }
    }

    /// The failure that keeps what follows this stack from going on.
    fn obstacle<'a>(&'a self, own_name: &'a str) -> Option<&'a str> {
        match self {
            Planning::Planned(_) => None,
            Planning::Failed => Some(own_name),
            Planning::Skipped(cause) => Some(cause),
        }
    }
}

impl JointPlan {
    /// In the order of the apply.
    pub fn in_order(&self) -> impl Iterator<Item = (&str, &Planning)> {
        self.order.sorted().into_iter().filter_map(|name| Some((name, self.stacks.get(name)?)))
    }

    pub fn plans(&self) -> impl Iterator<Item = &Plan> {
        self.stacks.values().filter_map(Planning::planned).map(|planned| &planned.plan)
    }

    pub fn has_failed(&self) -> bool {
        self.stacks.values().any(|planning| planning.planned().is_none())
    }

    /// Rivals are errors too, although the rest of their stacks is planned.
    pub fn has_errors(&self) -> bool {
        self.has_failed() || self.remarks.values().chain([&self.diagnostics]).any(Diagnostics::has_errors)
    }

    pub fn has_effect(&self) -> bool {
        self.plans().any(Plan::has_effect)
    }

    pub fn is_settled(&self) -> bool {
        !self.has_failed() && self.plans().all(Plan::is_settled)
    }

    pub fn counts(&self) -> Counts {
        self.plans().filter(|_| self.goal != Goal::RefreshOnly).map(Plan::counts).sum()
    }

    /// Leaves out what waits for a stack without a plan.
    fn skip_followers(&mut self) {
        for name in self.order.sorted() {
            let obstacle = obstacle_before(&self.order, &self.stacks, name);
            if let Some(cause) = obstacle.filter(|_| self.stacks.get(name).is_some_and(|it| it.planned().is_some())) {
                self.stacks.insert(name.to_owned(), Planning::Skipped(cause));
            }
        }
    }
}

fn obstacle_before(order: &Order, stacks: &BTreeMap<String, Planning>, name: &str) -> Option<String> {
    order.prerequisites(name).find_map(|earlier| stacks.get(earlier)?.obstacle(earlier)).map(str::to_owned)
}

impl Joint {
    /// No provider is left running. It fails as a whole only for a cycle that the files did not show.
    pub async fn plan(&self, options: &PlanOptions) -> Result<JointPlan, Diagnostics> {
        let (draft, mut order) = (RefCell::<Draft>::default(), self.estate.order.clone());
        // No destroy reads a state whose address other objects give, and a preview may not know it.
        for (name, _) in
            self.estate.stacks.iter().filter(|(_, it)| it.has_hidden_reads || options.goal == Goal::Destroy)
        {
            for earlier in self.formerly_read(name) {
                order.add_if_possible(name, earlier, Need::State(None));
            }
        }
        let planned = self.plan_until_ordered(options, &draft, &mut order).await;
        if let Some(commons) = &self.commons {
            commons.close().await;
        }
        planned?;
        let Draft { stacks, diagnostics: remarks } = draft.into_inner();
        let order = if options.goal == Goal::Destroy { self.order_of_destroy(order, &stacks) } else { order };
        let mut plan = JointPlan { goal: options.goal, order, stacks, remarks, diagnostics: Diagnostics::default() };
        contests::settle(&mut plan);
        precautions::take(&mut plan, self);
        plan.skip_followers();
        Ok(plan)
    }

    /// A plan may read a state that the files did not show it to. What that bears on is then planned again.
    async fn plan_until_ordered(
        &self,
        options: &PlanOptions,
        draft: &RefCell<Draft>,
        order: &mut Order,
    ) -> Result<(), Diagnostic> {
        loop {
            // A destroy reads the outputs as they are stored.
            let waits =
                if options.goal == Goal::Destroy { &Order::of(order.names().map(str::to_owned)) } else { &*order };
            waits.run(async |name| Box::pin(self.plan_stack(name, options, waits, draft)).await).await;
            let mut readers = BTreeSet::new();
            for (name, member) in &self.members {
                let read = member.window.places_read();
                for earlier in read.iter().filter_map(|place| self.estate.awaited_for(name, place)) {
                    readers.extend(order.add(name, earlier, Need::State(None)).then(|| name.clone()));
                }
            }
            order.check_for_cycle()?;
            let mut draft = draft.borrow_mut();
            let is_at_rest = |name: &str| {
                draft.stacks.get(name).and_then(Planning::planned).is_some_and(|it| !it.plan.bears_on_others())
            };
            readers.retain(|name| {
                options.goal != Goal::Destroy && !order.before([name.as_str()]).into_iter().all(is_at_rest)
            });
            if readers.is_empty() {
                return Ok(());
            }
            for name in order.with_followers(&readers) {
                draft.stacks.remove(&name);
                draft.diagnostics.remove(&name);
            }
        }
    }

    async fn plan_stack(&self, name: &str, options: &PlanOptions, order: &Order, draft: &RefCell<Draft>) {
        if draft.borrow().stacks.contains_key(name) {
            return;
        }
        let obstacle = obstacle_before(order, &draft.borrow().stacks, name);
        let planning = match (self.members.get(name), obstacle) {
            (None, _) => Planning::Failed,
            (_, Some(cause)) => Planning::Skipped(cause),
            (Some(member), _) if member.root.stop.is_cancelled() => Planning::Failed,
            (Some(member), None) => {
                let (preview, foreseen) = self.outlook(name, order, &draft.borrow().stacks);
                member.window.foresee(foreseen);
                let (planned, diagnostics) = member.preview(PlanOptions { preview, ..options.clone() }).await;
                member.pool.shut_down().await;
                draft.borrow_mut().diagnostics.insert(name.to_owned(), diagnostics);
                planned.map_or(Planning::Failed, |planned| Planning::Planned(Box::new(planned)))
            }
        };
        draft.borrow_mut().stacks.insert(name.to_owned(), planning);
    }

    /// Whether a stack is planned ahead of changes, and the outputs that those will leave.
    fn outlook(&self, name: &str, order: &Order, stacks: &BTreeMap<String, Planning>) -> (Option<Preview>, Outputs) {
        let changing = |name: &str| stacks.get(name)?.planned().filter(|it| it.plan.bears_on_others());
        let earlier = order.before([name]);
        let outputs = earlier.iter().filter_map(|name| {
            let Planned { run, plan, .. } = changing(name)?;
            Some((self.place_of(name)?.to_owned(), Some(run.program.outputs_after(plan))))
        });
        let declared: Vec<&str> =
            order.needs(name).filter(|(_, need)| matches!(need, Need::Declared(_))).map(|(it, _)| it).collect();
        let is_total = order
            .before(declared.iter().copied())
            .into_iter()
            .chain(declared.iter().copied())
            .any(|it| changing(it).is_some());
        let is_preview = earlier.iter().any(|name| changing(name).is_some());
        (is_preview.then_some(Preview { is_total, is_cautious: false }), outputs.collect())
    }

    /// A stack without a plan may use any other, unless its files show all that it reads.
    fn order_of_destroy(&self, order: Order, stacks: &BTreeMap<String, Planning>) -> Order {
        let mut reversed = order.reversed();
        let has_plan = |name: &str| stacks.get(name).is_some_and(|it| it.planned().is_some());
        for (unsure, _) in self.estate.stacks.iter().filter(|(name, stack)| stack.has_hidden_reads && !has_plan(name)) {
            let sooner: BTreeSet<String> = reversed.before([unsure.as_str()]).into_iter().map(str::to_owned).collect();
            for other in order.names().filter(|other| has_plan(other) && !sooner.contains(*other)) {
                reversed.add(other, unsure, Need::State(None));
            }
        }
        reversed
    }
}

impl Member {
    /// A preview may fail only because it looks for what is not there yet. It is then made again without looking: first
    /// where a block follows another stack's outputs, and then anywhere.
    async fn preview(&self, options: PlanOptions) -> (Option<Planned>, Diagnostics) {
        let (planned, first) = self.plan(options.clone()).await;
        let Some(preview) = options.preview.filter(|_| planned.is_none() && !self.root.stop.is_cancelled()) else {
            return (planned, first);
        };
        let cautious =
            |is_total| PlanOptions { preview: Some(Preview { is_cautious: true, is_total }), ..options.clone() };
        let (mut planned, mut diagnostics) = self.plan(cautious(preview.is_total)).await;
        if planned.is_none() && !preview.is_total {
            (planned, diagnostics) = self.plan(cautious(true)).await;
        }
        if planned.is_none() {
            return (None, first);
        }
        let errors: Vec<String> = first.iter().filter(|it| it.is_error()).map(ToString::to_string).collect();
        diagnostics.push(
            Diagnostic::warning(
                "its reads are left until the stacks before it are applied, since it cannot be planned with them now",
            )
            .detail(errors.join("\n"))
            .help("if those stacks do not make what is missing, this stack will fail then"),
        );
        (planned, diagnostics)
    }

    pub(super) async fn plan(&self, options: PlanOptions) -> (Option<Planned>, Diagnostics) {
        match self.ledger().map(|ledger| ledger.state().clone()) {
            Ok(state) => self.plan_from(&state, options).await,
            Err(error) => (None, error.into()),
        }
    }

    pub(super) async fn plan_from(&self, state: &State, options: PlanOptions) -> (Option<Planned>, Diagnostics) {
        let mut diagnostics = Diagnostics::default();
        let Some(run) = diagnostics.take(self.start().await) else { return (None, diagnostics) };
        let plan = self.attended(run.plan(state, options, &mut diagnostics)).await.flatten();
        (plan.map(|plan| Planned { run, plan, given: self.project.given.clone() }), diagnostics)
    }
}
