//! The `moved`, `import` and `removed` blocks that a plan suggests, each tried out in a plan that nobody sees.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::future::LocalBoxFuture;
use settle_address::{ResourceInstance, ResourcePath};
use settle_lifecycle::{Subject, id_of};
use settle_provider::Object;
use settle_state::State;
use settle_value::{Str, Value};

use super::Planner;
use super::moves::Moves;
use super::selection::Round;
use crate::walk::Wanted;
use crate::{Action, Change, Plan, PlanOptions, Run};

/// A move makes the arguments of dependants known, and only then can those be matched.
const MOST_TRIALS: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fix {
    Move {
        from: ResourceInstance,
        to: ResourceInstance,
    },
    /// Without an id, a person has to look for the object.
    Import {
        to: ResourceInstance,
        id: Option<String>,
    },
    /// The block's objects leave the state, and stay.
    Remove(ResourcePath),
}

/// Why a fix cannot be taken as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Objection {
    ReplacedAnyway,
    NotFound,
    /// The state has the object under an address that only some of its block's instances would give up.
    StillDeleted,
}

/// What a trial plan needs to look for the objects that it would create.
pub(super) struct Search {
    /// The ids that the state has, by type.
    known: BTreeSet<(Str, String)>,
    /// For a create, the id of an object of another type that the plan deletes, and that has its arguments.
    predecessors: BTreeMap<ResourceInstance, (ResourceInstance, String)>,
}

impl Run {
    /// It reads no stored object again, and reports nothing.
    pub fn fixes<'a>(&'a self, plan: &'a Plan) -> LocalBoxFuture<'a, BTreeMap<Fix, Option<Objection>>> {
        Box::pin(async move {
            let fixes = self.supervise(self.try_fixes(plan)).await;
            self.runtime.take_reported();
            fixes
        })
    }

    async fn try_fixes(&self, plan: &Plan) -> BTreeMap<Fix, Option<Objection>> {
        let (mut latest, mut fixes) = (Cow::Borrowed(plan), BTreeMap::new());
        for _ in 0..MOST_TRIALS {
            let news: Vec<Fix> = latest.fixes.iter().filter(|fix| !fixes.contains_key(*fix)).cloned().collect();
            fixes.extend(news.iter().map(|fix| (fix.clone(), None)));
            let Some(moved) = after_moves(&latest, &news) else { break };
            let Some(trial) = self.trial_plan(&latest, &moved, false).await else { break };
            latest = Cow::Owned(trial);
        }
        let Some(last) = self.trial_plan(&latest, &latest.prior, true).await else { return fixes };
        let found = last.fixes.iter().filter(|fix| matches!(fix, Fix::Import { .. } | Fix::Remove(_)));
        fixes.extend(found.map(|fix| (fix.clone(), None)));
        let removed: BTreeSet<ResourcePath> = fixes
            .keys()
            .filter_map(|fix| if let Fix::Remove(block) = fix { Some(block.clone()) } else { None })
            .collect();
        let doomed =
            last.changes.iter().filter(|it| it.action.deletes() && !removed.contains(&it.address.instance.path()));
        let doomed: BTreeSet<_> = doomed.filter_map(|it| Some((&it.provider, id_of(&it.before)?))).collect();
        let objection = |fix: &Fix| match fix {
            Fix::Import { id: None, .. } => Some(Objection::NotFound),
            Fix::Move { to, .. } | Fix::Import { to, .. } => {
                let change = last.position_of(to).map(|position| &last.changes[position])?;
                let is_doomed = id_of(&change.before).is_some_and(|id| doomed.contains(&(&change.provider, id)));
                match fix {
                    _ if change.action.is_replace() && !change.is_tentative() => Some(Objection::ReplacedAnyway),
                    Fix::Import { .. } if is_doomed && !change.action.is_replace() => Some(Objection::StillDeleted),
                    _ => None,
                }
            }
            Fix::Remove(_) => None,
        };
        fixes.iter_mut().for_each(|(fix, found)| *found = objection(fix));
        fixes
    }

    /// Plans again what `latest` changes. All else is taken from the state, so no data source is read twice.
    async fn trial_plan(&self, latest: &Plan, state: &State, searches: bool) -> Option<Plan> {
        let is_open = |it: &&Change| it.action != Action::NoOp || it.is_blocked();
        let open = || latest.changes.iter().filter(is_open);
        let instances =
            open().map(|it| &it.address.instance).chain(open().filter_map(Change::keeper)).cloned().collect();
        let (round, options) =
            (Round { instances, ..Round::default() }, PlanOptions { skip_refresh: true, ..latest.options.clone() });
        let mut planner = Planner::new(self, state, &options, latest.time, self.inputs.variables.clone(), Some(&round));
        planner.search = searches.then(|| planner.search_after(latest));
        Box::pin(planner.run()).await.ok()
    }
}

/// `None` if no object moves.
fn after_moves(plan: &Plan, fixes: &[Fix]) -> Option<State> {
    let is_due = |from, to| plan.prior.current(from).is_some() && plan.prior.current(to).is_none();
    let origins = fixes.iter().filter_map(|fix| match fix {
        Fix::Move { from, to } if is_due(from, to) => Some((to.clone(), from.clone())),
        _ => None,
    });
    let origins = Some(origins.collect::<BTreeMap<_, _>>()).filter(|origins| !origins.is_empty())?;
    let mut state = plan.prior.clone();
    Moves::of(origins).relocate(&mut state);
    Some(state)
}

impl<'e> Planner<'e> {
    fn search_after(&self, plan: &Plan) -> Search {
        let (mut known, mut leaving) = (BTreeSet::new(), Vec::new());
        for change in &plan.changes {
            let (instance, runtime) = (&change.address.instance, &self.run.runtime);
            let id = id_of(&change.before).filter(|_| change.before.get("id").is_some_and(|id| id.marks().is_empty()));
            let ids =
                id.map(str::to_owned).into_iter().chain(runtime.sure_id(&instance.resource.type_name, &change.before));
            known.extend(ids.map(|id| (instance.resource.type_name.clone(), id)));
            let is_leaving = change.action == Action::Delete && self.run.program.declared(&instance.path()).is_none();
            leaving.extend(id.filter(|_| is_leaving).map(|id| (change, id)));
        }
        let predecessor = |new: &Change| {
            let is_other_type =
                |old: &Change| old.address.instance.resource.type_name != new.address.instance.resource.type_name;
            let is_equal = self.has_equal_arguments(new);
            let mut equals = leaving
                .iter()
                .filter(|(old, _)| old.provider == new.provider && is_other_type(old) && is_equal(&old.before));
            let (old, id) = equals.next().filter(|_| equals.next().is_none())?;
            Some((new.address.instance.clone(), (old.address.instance.clone(), (*id).to_owned())))
        };
        let creates = plan.changes.iter().filter(|change| change.action == Action::Create);
        Search { predecessors: creates.filter_map(predecessor).collect(), known }
    }

    /// In a trial plan, the object that is already there for an address which the state lacks.
    pub(super) async fn find_existing(&self, wanted: &Wanted<'e>, subject: &Subject<'e>) -> Option<Object> {
        let search = self.search.as_ref()?;
        let (instance, config) = (&wanted.address, self.walk.arguments(wanted).ok()?);
        let doubt = self.prior.borrow().notes.doubts.get(instance).cloned().filter(|it| subject.is_blocked_by(it));
        let planned = subject.plan_create(&config, Vec::new()).await.ok()?.object.value;
        let inherited = search.predecessors.get(instance).map(|(_, id)| id.clone());
        let ids = [doubt.as_ref().and_then(|doubt| doubt.id.clone()), subject.sure_id(&planned), inherited];
        let is_known = |id: &str| search.known.contains(&(subject.ty.name.clone(), id.to_owned()));
        let is_remote = self.run.may_share_objects(&subject.address, &subject.connection.address);
        for id in ids.into_iter().flatten().filter(|id| is_remote && !is_known(id)).collect::<BTreeSet<_>>() {
            let found = subject.look_once(&id, &planned).await;
            if let Some(object) = found.filter(|object| !id_of(&object.value).is_some_and(is_known)) {
                self.put(&subject.address, Arc::new(subject.storable(&object, false).ok()?));
                self.prior.borrow_mut().notes.doubts.remove(instance);
                self.fixes.borrow_mut().push(Fix::Import { to: instance.clone(), id: Some(id) });
                return Some(object);
            }
        }
        self.fixes.borrow_mut().extend(doubt.map(|_| Fix::Import { to: instance.clone(), id: None }));
        None
    }

    /// A `removed` block takes no key, so it fits a block only if other addresses keep all of its objects.
    pub(super) fn suggest_removals(&self) {
        let Some(search) = &self.search else { return };
        let (changes, mut fixes) = (self.changes.borrow(), self.fixes.borrow_mut());
        let value_at =
            |instance: &ResourceInstance| changes.get(&instance.clone().into()).filter(|it| !it.action.deletes());
        let is_taken_over =
            |new, id: &str| value_at(new).and_then(|it| it.before.get("id")).and_then(Value::as_str) == Some(id);
        let inherited: BTreeSet<&ResourceInstance> = search
            .predecessors
            .iter()
            .filter(|(new, (_, id))| is_taken_over(new, id))
            .map(|(_, (old, _))| old)
            .collect();
        let mut blocks: BTreeMap<ResourcePath, bool> = BTreeMap::new();
        for change in changes.values().filter(|it| self.run.program.declared(&it.address.instance.path()).is_none()) {
            let is_kept = inherited.contains(&change.address.instance) || change.is_kept_for_another();
            *blocks.entry(change.address.instance.path()).or_insert(true) &= is_kept;
        }
        fixes.extend(blocks.into_iter().filter(|(_, is_kept)| *is_kept).map(|(block, _)| Fix::Remove(block)));
    }
}
