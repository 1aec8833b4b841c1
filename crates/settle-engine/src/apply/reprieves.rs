//! Tentative replacements. Their deletions wait until their arguments are known, and may then not be needed.
//!
//! The tasks keep tofu's order, but an early deletion's own task only marks that all before it is done. The deletion is
//! made by the write that finds it needed: that of its own object, or of one that it depends on.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap};

use settle_lifecycle::{Planned, Subject};
use settle_syntax::Diagnostic;
use settle_value::{Path, Value};
use tokio::sync::OnceCell;

use super::execution::Execution;
use super::order::{Group, group_for, groups_of};
use crate::walk::Wanted;
use crate::{Action, Fallible, Halt, Plan, schedule};

#[derive(Default)]
pub(super) struct Reprieves {
    /// By their positions in the plan.
    cases: BTreeMap<usize, Case>,
    dependants: HashMap<Group, Dependants>,
    /// The deletions that failed in another object's task.
    pub failed: RefCell<BTreeSet<usize>>,
}

#[derive(Default)]
struct Case {
    /// Absent while it is open.
    is_kept: Cell<Option<bool>>,
    dependencies: Vec<Group>,
    deletion: OnceCell<Fallible<()>>,
}

#[derive(Default)]
struct Dependants {
    positions: Vec<usize>,
    clearing: OnceCell<Fallible<()>>,
}

impl Reprieves {
    pub fn new(plan: &Plan) -> Self {
        let mut reprieves = Self::default();
        for (position, change) in plan.changes.iter().enumerate().filter(|(_, change)| change.is_tentative()) {
            let (instance, stored) = (&change.address.instance, plan.prior.objects.get(&change.address));
            let blocks = stored.iter().flat_map(|it| it.dependencies.iter()).filter(|block| **block != instance.path());
            let dependencies: Vec<Group> = blocks.map(|block| group_for(instance, block)).collect();
            dependencies
                .iter()
                .for_each(|it| reprieves.dependants.entry(it.clone()).or_default().positions.push(position));
            reprieves.cases.insert(position, Case { dependencies, ..Case::default() });
        }
        reprieves
    }

    /// Whether the task of a deletion is to leave its object alone.
    pub fn suspends(&self, position: usize, action: Action) -> bool {
        let is_suspended = |case: &Case| action == Action::DeleteThenCreate || case.is_kept.get() == Some(true);
        self.cases.get(&position).is_some_and(is_suspended)
    }
}

impl<'e> Execution<'e> {
    /// The plan for the existing object, if its replacement is not needed after all. Else what the plan has shown to be
    /// deleted before its create is gone by now.
    pub(super) async fn reprieve(
        &self,
        wanted: &Wanted<'e>,
        subject: &Subject<'e>,
        position: usize,
        config: &Value,
    ) -> Fallible<Option<Planned>> {
        let (Some(case), change) = (self.reprieves.cases.get(&position), &self.plan.changes[position]) else {
            return Ok(None);
        };
        let trial = async {
            let planned = subject.plan_update(&self.prior_object(subject, change), config).await.ok()?;
            let successor =
                (planned.action != Action::DeleteThenCreate).then(|| subject.plan_create(config, Vec::new()));
            Some((successor?.await.ok()?, planned))
        };
        // A dependency may be found to need its replacement while the provider is being asked.
        let is_open = || case.is_kept.get().is_none();
        if is_open()
            && let Some((successor, planned)) = trial.await
            && is_open()
        {
            self.check_against_shown(wanted, subject, change, &successor, config)?;
            case.is_kept.set(Some(true));
            let path = change.replace_paths.first().cloned().unwrap_or_else(Path::default);
            let then = if planned.action == Action::Update { "updated in place" } else { "kept" };
            let warning = Diagnostic::warning(format!("{} is {then}, and not replaced", change.address))
                .detail(format!("The plan did not know `{path}`, which has turned out to force no replacement."))
                .help("nothing is needed; pass -replace for a new object all the same");
            self.run.runtime.report(subject.place(warning, &path));
            return Ok(Some(planned));
        }
        case.is_kept.set(Some(false));
        for dependants in groups_of(&change.address.instance).iter().filter_map(|it| self.reprieves.dependants.get(it))
        {
            dependants.clearing.get_or_init(|| self.clear_away(&dependants.positions)).await.clone()?;
        }
        self.delete_early(position).await.map(|()| None)
    }

    /// What depends on a replaced object goes with it, as shown, and each before what it depends on.
    async fn clear_away(&self, dependants: &[usize]) -> Fallible<()> {
        let cases = &self.reprieves.cases;
        let doomed: Vec<usize> =
            dependants.iter().copied().filter(|it| cases[it].is_kept.get() != Some(true)).collect();
        doomed.iter().for_each(|position| cases[position].is_kept.set(Some(false)));
        // A step for each group joins its dependants to its members, so that edges grow linearly.
        let (mut waits, mut joints) = (vec![Vec::new(); doomed.len()], HashMap::new());
        for (step, position) in doomed.iter().enumerate() {
            for group in groups_of(&self.plan.changes[*position].address.instance) {
                let count = doomed.len() + joints.len();
                waits[step].push(*joints.entry(group).or_insert(count));
            }
        }
        waits.resize(doomed.len() + joints.len(), Vec::new());
        for (step, position) in doomed.iter().enumerate() {
            cases[position].dependencies.iter().filter_map(|it| joints.get(it)).for_each(|it| waits[*it].push(step));
        }
        let delete = async |step: usize| {
            let Some(position) = doomed.get(step).copied() else { return Ok(()) };
            self.delete_early(position).await.map_err(|halt| {
                let Halt::Failed(_) = halt else { return halt };
                self.run.runtime.report(halt.into_errors());
                self.reprieves.failed.borrow_mut().insert(position);
                Halt::Blocked { by: Box::new(self.plan.changes[position].address.instance.clone()) }
            })
        };
        schedule::run_all(&waits, delete).await
    }

    async fn delete_early(&self, position: usize) -> Fallible<()> {
        if self.plan.changes[position].action != Action::DeleteThenCreate {
            return Ok(());
        }
        self.reprieves.cases[&position].deletion.get_or_init(|| Box::pin(self.delete(position))).await.clone()
    }
}
