//! Tentative replacements. Their deletions wait until their arguments are known, and may then not be needed.
//!
//! The tasks keep tofu's order, but an early deletion's own task only marks that all before it is done. The deletion is
//! made by the write that finds it needed: that of its own object, of one that it depends on, or of one that takes its name.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap};

use settle_address::ProviderInstance;
use settle_converge::{own_names, texts_in};
use settle_lifecycle::{Planned, Subject};
use settle_syntax::Diagnostic;
use settle_value::{Str, Value};
use tokio::sync::OnceCell;

use super::execution::Execution;
use crate::groups::Group;
use crate::walk::Wanted;
use crate::{Action, Change, Fallible, Halt, Plan, schedule};

#[derive(Default)]
pub(super) struct Reprieves {
    /// By their positions in the plan.
    cases: BTreeMap<usize, Case>,
    dependants: HashMap<Group, Dependants>,
    by_name: BTreeMap<(ProviderInstance, Str), BTreeMap<String, Vec<usize>>>,
    /// The deletions that failed in another object's task.
    pub failed: RefCell<BTreeSet<usize>>,
}

#[derive(Default)]
struct Case {
    /// Absent while it is open.
    is_kept: Cell<Option<bool>>,
    /// All that comes before its deletion is done.
    is_ready: Cell<bool>,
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
            let instance = &change.address.instance;
            let alike =
                reprieves.by_name.entry((change.provider.clone(), instance.resource.type_name.clone())).or_default();
            own_names(&change.before).for_each(|name| alike.entry(name.to_owned()).or_default().push(position));
            dependencies(plan, change)
                .for_each(|it| reprieves.dependants.entry(it).or_default().positions.push(position));
            reprieves.cases.insert(position, Case::default());
        }
        reprieves
    }

    /// For the task of a deletion. True if that is to leave its object alone.
    pub fn suspend(&self, position: usize, action: Action) -> bool {
        let Some(case) = self.cases.get(&position) else { return false };
        case.is_ready.set(action == Action::DeleteThenCreate);
        case.is_ready.get() || case.is_kept.get() == Some(true)
    }

    /// Whether an object is still there that tofu would have deleted by now.
    fn is_in_the_way(&self, position: usize) -> bool {
        self.cases.get(&position).is_some_and(|case| case.is_ready.get() && case.is_kept.get() != Some(true))
    }

    fn dependants_of<'a>(&'a self, change: &'a Change) -> impl Iterator<Item = &'a Dependants> {
        change.groups().filter_map(|group| self.dependants.get(&group))
    }
}

/// The groups that the object of a change depended on.
fn dependencies(plan: &Plan, change: &Change) -> impl Iterator<Item = Group> {
    let own = change.address.instance.path();
    let blocks = plan.prior.objects.get(&change.address).into_iter().flat_map(|it| it.dependencies.iter());
    blocks.filter(move |block| **block != own).flat_map(|block| change.groups_for(block))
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
            let path = change.replace_paths.first().cloned().unwrap_or_default();
            let then = if planned.action == Action::Update { "updated in place" } else { "kept" };
            let warning = Diagnostic::warning(format!("{} is {then}, and not replaced", change.address))
                .detail(format!("The plan did not know `{path}`, which has turned out to force no replacement."))
                .help("nothing is needed; pass -replace for a new object all the same");
            self.run.runtime.report(subject.place(warning, &path));
            return Ok(Some(planned));
        }
        case.is_kept.set(Some(false));
        self.clear_dependants(change).await?;
        self.delete_early(position).await.map(|()| None)
    }

    /// Before a create, deletes the objects that may have its name.
    pub(super) async fn clear_name(&self, position: usize, planned: &Value) -> Fallible<()> {
        let change = &self.plan.changes[position];
        let kind = (change.provider.clone(), change.address.instance.resource.type_name.clone());
        let Some(alike) = self.reprieves.by_name.get(&kind) else { return Ok(()) };
        let texts = texts_in(planned);
        let holders = texts.iter().filter_map(|text| alike.get(text)).flatten().copied();
        for holder in holders.filter(|holder| *holder != position && self.reprieves.is_in_the_way(*holder)) {
            self.reprieves.cases[&holder].is_kept.set(Some(false));
            self.clear_dependants(&self.plan.changes[holder]).await?;
            self.clear_away(&[holder]).await?;
        }
        Ok(())
    }

    /// After an update was refused, deletes the dependants that tofu would have deleted before it. True if there were any.
    pub(super) async fn clear_way_for_update(&self, change: &Change) -> Fallible<bool> {
        let mut dependants = self.reprieves.dependants_of(change).flat_map(|dependants| &dependants.positions);
        if !dependants.any(|position| self.reprieves.is_in_the_way(*position)) {
            return Ok(false);
        }
        self.clear_dependants(change).await.map(|()| true)
    }

    async fn clear_dependants(&self, change: &Change) -> Fallible<()> {
        for dependants in self.reprieves.dependants_of(change) {
            dependants.clearing.get_or_init(|| self.clear_away(&dependants.positions)).await.clone()?;
        }
        Ok(())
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
            for group in self.plan.changes[*position].groups() {
                let count = doomed.len() + joints.len();
                waits[step].push(*joints.entry(group).or_insert(count));
            }
        }
        waits.resize(doomed.len() + joints.len(), Vec::new());
        for (step, position) in doomed.iter().enumerate() {
            let groups = dependencies(self.plan, &self.plan.changes[*position]);
            groups.filter_map(|it| joints.get(&it)).for_each(|it| waits[*it].push(step));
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

    /// One that is not ready, as when its provider is yet to be configured, is left to its own write.
    async fn delete_early(&self, position: usize) -> Fallible<()> {
        if !self.reprieves.is_in_the_way(position) {
            return Ok(());
        }
        self.reprieves.cases[&position].deletion.get_or_init(|| Box::pin(self.delete(position))).await.clone()
    }
}
