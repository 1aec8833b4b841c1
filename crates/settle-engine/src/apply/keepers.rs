//! The objects that an apply has written or keeps, so that no delete hits one of them.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use settle_address::ProviderInstance;
use settle_converge::{are_told_apart, may_take_over, texts_in};
use settle_lifecycle::{Subject, id_of};
use settle_provider::Object;
use settle_state::ObjectAddress;
use settle_syntax::Diagnostic;
use settle_value::{Path, Str, Value};

use super::execution::Execution;
use crate::schedule::concurrently;
use crate::{Action, Change, Fallible, Goal, Halt, Plan, Run, Status};

/// Some types have one id for all their objects, such as the name of the region.
const MOST_COMPARED: usize = 8;

pub(super) struct Keeper<'e> {
    pub change: &'e Change,
    /// Absent if it is unchanged.
    written: Option<(Object, Value)>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Name {
    Template(String),
    Id(String),
}

type Kind<'e> = (&'e ProviderInstance, &'e Str);
type Namesakes<'e> = Vec<Rc<Keeper<'e>>>;

pub(super) struct Keepers<'e> {
    run: &'e Run,
    /// Those of which the plan deletes an object. No other is of interest.
    kinds: BTreeSet<Kind<'e>>,
    by_name: RefCell<BTreeMap<(Kind<'e>, Name), Namesakes<'e>>>,
    /// Those that a delete may have hit, each with the address of that delete.
    at_risk: RefCell<BTreeMap<&'e ObjectAddress, (Rc<Keeper<'e>>, &'e ObjectAddress)>>,
}

fn kind_of(change: &Change) -> Kind<'_> {
    (&change.provider, &change.address.instance.resource.type_name)
}

impl<'e> Keepers<'e> {
    pub fn new(run: &'e Run, plan: &'e Plan) -> Self {
        let changes = || plan.changes.iter().filter(|_| plan.options.goal == Goal::Normal);
        let deletions = changes().filter(|it| it.action.deletes() && run.may_share_objects(&it.address, &it.provider));
        let keepers = Self {
            run,
            kinds: deletions.map(kind_of).collect(),
            by_name: RefCell::default(),
            at_risk: RefCell::default(),
        };
        for change in changes().filter(|it| it.action == Action::NoOp && plan.prior.objects.contains_key(&it.address)) {
            keepers.add(change, &change.after, || None);
        }
        keepers
    }

    pub fn note_write(&self, change: &'e Change, object: &Object, config: &Value) {
        self.add(change, &object.value, || Some((object.clone(), config.clone())));
    }

    fn add(&self, change: &'e Change, value: &Value, written: impl FnOnce() -> Option<(Object, Value)>) {
        if self.kinds.contains(&kind_of(change)) && self.run.may_share_objects(&change.address, &change.provider) {
            let (keeper, mut by_name) = (Rc::new(Keeper { change, written: written() }), self.by_name.borrow_mut());
            let name = self.name_of(change, value);
            name.into_iter().for_each(|name| by_name.entry((kind_of(change), name)).or_default().push(keeper.clone()));
        }
    }

    /// Where a template applies, it alone says which object is meant.
    fn name_of(&self, change: &Change, value: &Value) -> Option<Name> {
        let by_template = self.run.runtime.settings.sure_id(kind_of(change).1, &value.without_deep_marks());
        by_template.map(Name::Template).or_else(|| id_of(value).map(|id| Name::Id(id.to_owned())))
    }
}

impl<'e> Execution<'e> {
    /// The wanted object that a delete would hit, if that can be proved.
    pub(super) async fn keeper_of(
        &self,
        subject: &Subject<'e>,
        change: &'e Change,
        doomed: &Object,
    ) -> Fallible<Option<Rc<Keeper<'e>>>> {
        let name = self.keepers.kinds.contains(&kind_of(change)).then(|| self.keepers.name_of(change, &doomed.value));
        let Some(name) = name.flatten() else { return Ok(None) };
        let is_sure = matches!(name, Name::Template(_));
        let latest = |all: &Vec<_>| all.iter().rev().take(MOST_COMPARED).cloned().collect();
        let mut namesakes: Namesakes<'e> =
            self.keepers.by_name.borrow().get(&(kind_of(change), name)).map(latest).unwrap_or_default();
        // A replacement may be of the very object that it shares, and then needs the delete.
        if change.action == Action::DeleteThenCreate {
            namesakes.retain(|it| it.written.is_some() && !may_take_over(&texts_in(&change.after), &doomed.value));
        }
        namesakes.retain(|it| is_sure || !are_told_apart(&doomed.value, &self.object_of(subject, it).value));
        let Some(first) = namesakes.first().filter(|_| !is_sure) else { return Ok(namesakes.pop()) };
        let unread = |halt| {
            let (own, other) = (&subject.address, &first.change.address);
            let error = subject.error(format!("{own} was not deleted: {other} has its id, and may be the same object"));
            Halt::from(error.help("the read that was to tell has failed; apply again")).and(halt)
        };
        let config_of = |keeper: &Keeper<'e>| keeper.written.as_ref().map(|(_, config)| config.clone());
        let wanted: Vec<_> = namesakes.iter().map(|it| (self.object_of(subject, it), config_of(it))).collect();
        if let Some(position) = subject.hit_by_delete(doomed, &wanted).await.map_err(unread)? {
            return Ok(Some(namesakes.swap_remove(position)));
        }
        // One that the plan has not read may have been gone for long.
        let is_read =
            |it: &Keeper<'e>| it.written.is_some() || !(it.change.is_out_of_scope() || self.plan.options.skip_refresh);
        let at_risk =
            namesakes.into_iter().filter(|it| is_read(it)).map(|it| (&it.change.address, (it, &change.address)));
        self.keepers.at_risk.borrow_mut().extend(at_risk);
        Ok(None)
    }

    fn object_of(&self, subject: &Subject<'e>, Keeper { change, written }: &Keeper<'e>) -> Object {
        let unchanged = || self.prior_object(subject, change).with_value(change.after.clone());
        written.as_ref().map_or_else(unchanged, |(object, _)| object.clone())
    }

    pub(super) fn report_sparing(&self, subject: &Subject<'e>, change: &Change, keeper: &Keeper<'e>) {
        let (old, new) = (&change.address, &keeper.change.address);
        let (summary, help) = match old == new {
            true => (
                format!("the old object of {new} is not deleted: its successor is the same remote object"),
                "for a new object, give the successor another name, or leave out `create_before_destroy`",
            ),
            false => (
                format!("{old} is forgotten and not deleted: {new} has the same remote object"),
                "nothing is needed; after a rename, a `moved` block says so ahead",
            ),
        };
        let warning = Diagnostic::warning(summary).help(help);
        self.run.runtime.report(subject.place(warning, &Path::default()));
    }

    /// Reads the objects that had the id of a deleted one, and that nothing could tell from it.
    pub(super) async fn check_survivors(&self) {
        let at_risk = self.keepers.at_risk.take();
        let checked = concurrently(at_risk.values(), async |(keeper, deleted)| {
            let (address, provider) = (&keeper.change.address, &keeper.change.provider);
            let subject = self.walk.stored_subject(address, provider)?;
            let known = self.object_of(&subject, keeper);
            let read = Box::pin(subject.refresh(&known, self.age_of(keeper.change), None)).await;
            // Many providers call a missing object an error.
            if read.map_or_else(|halt| !matches!(halt, Halt::Failed(_)), |read| !read.value.is_null()) {
                return Ok(());
            }
            self.standing.borrow_mut().observe(address, Status::Pending);
            Err(subject
                .error(format!("{address} can no longer be read, now that the old object of {deleted} is deleted"))
                .detail("The two had one id, and no read had shown them to be one object.")
                .help("apply again to create it; an id template in settle.hcl lets settle tell ahead")
                .into())
        });
        self.run.runtime.reported(checked.await);
    }
}
