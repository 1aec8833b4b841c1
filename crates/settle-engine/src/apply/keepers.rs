//! The objects that an apply has written or keeps, so that no delete hits one of them.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use settle_address::ProviderInstance;
use settle_converge::are_told_apart;
use settle_lifecycle::{Subject, id_of};
use settle_provider::Object;
use settle_syntax::Diagnostic;
use settle_value::{Path, Str, Value};

use super::execution::Execution;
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

pub(super) struct Keepers<'e> {
    run: &'e Run,
    /// Those of which the plan deletes an object. No other is of interest.
    kinds: BTreeSet<Kind<'e>>,
    by_name: RefCell<BTreeMap<(Kind<'e>, Name), Vec<Rc<Keeper<'e>>>>>,
}

pub(super) enum Target<'e> {
    Wanted(Rc<Keeper<'e>>),
    /// With the wanted objects that have its id, and that nothing proves to be the same or another.
    Unwanted(Vec<Rc<Keeper<'e>>>),
}

fn kind_of(change: &Change) -> Kind<'_> {
    (&change.provider, &change.address.instance.resource.type_name)
}

impl<'e> Keepers<'e> {
    pub fn new(run: &'e Run, plan: &'e Plan) -> Self {
        let changes = || plan.changes.iter().filter(|_| plan.options.goal == Goal::Normal);
        let deletions = changes().filter(|it| it.action.deletes() && run.may_share_objects(&it.address, &it.provider));
        let keepers = Self { run, kinds: deletions.map(kind_of).collect(), by_name: RefCell::default() };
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
    /// What a delete would hit.
    pub(super) async fn target_of(
        &self,
        subject: &Subject<'e>,
        change: &'e Change,
        doomed: &Object,
    ) -> Fallible<Target<'e>> {
        let name = self.keepers.kinds.contains(&kind_of(change)).then(|| self.keepers.name_of(change, &doomed.value));
        let Some(name) = name.flatten() else { return Ok(Target::Unwanted(Vec::new())) };
        let is_sure = matches!(name, Name::Template(_));
        let latest = |all: &Vec<_>| all.iter().rev().take(MOST_COMPARED).cloned().collect();
        let namesakes: Option<Vec<Rc<Keeper<'e>>>> =
            self.keepers.by_name.borrow().get(&(kind_of(change), name)).map(latest);
        let mut unproved = Vec::new();
        for keeper in namesakes.unwrap_or_default() {
            let (wanted, written) =
                (self.object_of(subject, &keeper), keeper.written.as_ref().map(|(_, config)| config));
            if !is_sure && are_told_apart(&doomed.value, &wanted.value) {
                continue;
            }
            let unread = |halt| {
                let other = &keeper.change.address;
                let error = subject.error(format!(
                    "{} was not deleted: {other} has its id, and may be the same object",
                    subject.address
                ));
                Halt::from(error.help("the read that was to tell has failed; apply again")).and(halt)
            };
            if is_sure || subject.delete_would_hit(doomed, &wanted, written).await.map_err(unread)? {
                return Ok(Target::Wanted(keeper));
            }
            unproved.push(keeper);
        }
        Ok(Target::Unwanted(unproved))
    }

    fn object_of(&self, subject: &Subject<'e>, keeper: &Keeper<'e>) -> Object {
        keeper.written.as_ref().map_or_else(|| self.prior_object(subject, keeper.change), |(object, _)| object.clone())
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

    /// After a delete that nothing could tell to be harmless.
    pub(super) async fn check_survivors(&self, subject: &Subject<'e>, change: &Change, unproved: &[Rc<Keeper<'e>>]) {
        for keeper in unproved {
            let read = subject.refresh(&self.object_of(subject, keeper), self.age_of(keeper.change), None).await;
            // It was read just before the delete, and many providers call a missing object an error.
            if read.map_or_else(|halt| matches!(halt, Halt::Failed(_)), |read| read.value.is_null()) {
                let (old, new) = (&change.address, &keeper.change.address);
                let error = subject
                    .error(format!("{new} can no longer be read, now that the old object of {old} is deleted"))
                    .detail("The two had one id, and no read had shown them to be one object.")
                    .help("apply again to create it; an id template in settle.hcl lets settle tell ahead");
                self.run.runtime.report(error);
                self.standing.borrow_mut().observe(new, Status::Pending);
            }
        }
    }
}
