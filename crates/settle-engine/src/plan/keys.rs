//! The same object under a new key: it moves there, and is not destroyed and created again.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use settle_address::{InstanceKey, Mode, ResourceInstance, ResourcePath};
use settle_lifecycle::Subject;
use settle_provider::Object;
use settle_state::ObjectAddress;
use settle_value::Value;

use super::Planner;
use super::fixes::Fix;
use crate::program::Declared;
use crate::schedule::concurrently;
use crate::{Action, Change, Fallible, Goal, Reason, Remark};

/// An address whose configuration asks for the very id that the object at another address has.
struct Match {
    from: ResourceInstance,
    to: ResourceInstance,
    id: String,
}

/// The positions of a `count` name nothing, unlike the keys of a `for_each`.
fn differ_in_indexes(a: &ResourceInstance, b: &ResourceInstance) -> bool {
    let is_index = |key: &InstanceKey| matches!(key, InstanceKey::Index(_));
    let modules = a.module.0.iter().zip(b.module.0.iter()).map(|(a, b)| (&a.1, &b.1));
    modules.chain([(&a.key, &b.key)]).all(|(a, b)| a == b || (is_index(a) && is_index(b)))
}

impl<'e> Planner<'e> {
    /// Takes the addresses of a block that has been planned key by key, and plans again those that objects move among.
    pub(super) async fn follow_ids(&self, declared: Declared<'e>, addresses: &[ObjectAddress]) -> Fallible<()> {
        // What runs around a create or a delete may be the very point of a new key.
        if self.options.goal != Goal::Normal || self.selection.round.is_some() || declared.runs_more_than_writes() {
            return Ok(());
        }
        let (candidates, fitting) = (self.matches(addresses), RefCell::new(BTreeMap::new()));
        if candidates.is_empty() || self.is_named_by_trigger(declared) || self.may_lose_parent(declared, &candidates) {
            return Ok(());
        }
        concurrently(&candidates, async |it| {
            if Box::pin(self.fits(it)).await == Some(true) {
                fitting.borrow_mut().insert(&it.to, it);
            }
            Ok(())
        })
        .await?;
        let matches = fitting.into_inner();
        if matches.is_empty() {
            return Ok(());
        }
        let origins = self.permutation(&matches);
        let affected: BTreeSet<&ResourceInstance> = origins.iter().flat_map(|(to, from)| [*to, *from]).collect();
        let earlier = self.take_changes(declared, addresses, &affected);
        self.relocate(&origins);
        concurrently(&affected, async |instance| {
            let origin = origins.get(instance).and_then(|from| earlier.get(*from));
            Box::pin(self.plan_after_move(instance, origin)).await?;
            let mut changes = self.changes.borrow_mut();
            if let Some((change, origin)) = changes.get_mut(&(*instance).clone().into()).zip(origin) {
                change.previous_address = Some(origin.address.instance.clone());
                let remark = matches.get(instance).map(|it| Remark::FollowsId(it.id.clone()));
                change.remarks.push(remark.unwrap_or(Remark::Displaced));
            }
            Ok(())
        })
        .await?;
        // A `moved` block needs a free place to go to, and leaves one that nothing declares.
        let is_plain = |it: &&&Match| earlier[&it.from].action == Action::Delete && earlier[&it.to].before.is_null();
        let blocks = matches.values().filter(is_plain).map(|it| Fix::Move { from: it.from.clone(), to: it.to.clone() });
        self.fixes.borrow_mut().extend(blocks);
        Ok(())
    }

    fn matches(&self, addresses: &[ObjectAddress]) -> Vec<Match> {
        let (changes, runtime) = (self.changes.borrow(), &self.run.runtime);
        let all = || addresses.iter().filter_map(|address| changes.get(address));
        let may_lose_object = |it: &Change| it.action.deletes() || it.action == Action::Update;
        if !all().any(|it| may_lose_object(it) && self.run.may_share_objects(&it.address, &it.provider)) {
            return Vec::new();
        }
        let mut claims: BTreeMap<_, [Vec<&Change>; 2]> = BTreeMap::new();
        for change in all() {
            for (side, value) in [&change.before, &change.after].into_iter().enumerate() {
                if let Some(id) = runtime.sure_id(&change.address.instance.resource.type_name, value) {
                    claims.entry((&change.provider, id)).or_default()[side].push(change);
                }
            }
        }
        let unsettled: BTreeSet<_> =
            addresses.iter().filter(|it| it.deposed.is_some()).map(|it| &it.instance).collect();
        let is_free = |it: &Change| !unsettled.contains(&it.address.instance) && self.is_free_to_move(it);
        let pair = |((_, id), [has, wants]): ((_, String), [Vec<&Change>; 2])| {
            let (&[from], &[to]) = (&has[..], &wants[..]) else { return None };
            let (source, destination) = (&from.address.instance, &to.address.instance);
            // Under a name, an update of the id is a rename that someone has asked for.
            let is_rename = |it: &Change| it.action == Action::Update && !differ_in_indexes(source, destination);
            // Without both ids there is no telling that an updated object gives up its own.
            let has_id = |value: &Value| runtime.sure_id(&source.resource.type_name, value).is_some();
            let stays = |it: &Change| it.action == Action::Update && !(has_id(&it.before) && has_id(&it.after));
            (source != destination && [from, to].iter().all(|it| is_free(it) && !is_rename(it) && !stays(it)))
                .then(|| Match { from: source.clone(), to: destination.clone(), id })
        };
        claims.into_iter().filter_map(pair).collect()
    }

    /// A trigger is about the object under a key, and would miss that this is another one now.
    fn is_named_by_trigger(&self, declared: Declared<'e>) -> bool {
        let program = &self.run.program;
        let followers =
            program.graph.followers[declared.bound.node].iter().filter_map(|it| program.graph.resource_at(*it));
        followers.map(ResourcePath::keyless).any(|it| program.triggers_of(&it).contains(&declared.block.resource))
    }

    /// Whether an object that the block depends on may be destroyed and created again. Its children have to go with it.
    fn may_lose_parent(&self, declared: Declared<'e>, matches: &[Match]) -> bool {
        let (prior, changes, runtime) = (self.prior.borrow(), self.changes.borrow(), &self.run.runtime);
        let blocks: BTreeSet<&ResourcePath> = declared.bound.dependencies.iter().collect();
        let stored = matches.iter().filter_map(|it| prior.current(&it.from)).flat_map(|it| it.dependencies.iter());
        // What becomes of a block that this one no longer waits for is not known yet.
        let former: BTreeSet<_> =
            stored.filter(|it| it.resource.mode == Mode::Managed && !blocks.contains(it)).collect();
        if !former.is_empty() && prior.objects.keys().any(|address| former.contains(&address.instance.path())) {
            return true;
        }
        let is_write = |it: &&Change| it.action.deletes() || it.action.creates();
        let writes = changes.values().filter(is_write).filter(|it| blocks.contains(&it.address.instance.path()));
        let mut by_type: BTreeMap<_, [BTreeSet<Option<String>>; 2]> = BTreeMap::new();
        for change in writes.filter(|it| self.is_remote(it) || self.runs_more_than_writes(it)) {
            let type_name = &change.address.instance.resource.type_name;
            let [deleted, created] = by_type.entry(type_name).or_default();
            deleted.extend(change.action.deletes().then(|| runtime.sure_id(type_name, &change.before)));
            created.extend(change.action.creates().then(|| runtime.sure_id(type_name, &change.after)));
        }
        by_type.values().any(|[deleted, created]| {
            let is_open = deleted.contains(&None) || created.contains(&None);
            !deleted.is_empty() && !created.is_empty() && (is_open || !deleted.is_disjoint(created))
        })
    }

    /// Whether a change comes of its key and its arguments alone.
    fn is_free_to_move(&self, change: &Change) -> bool {
        let instance = &change.address.instance;
        let is_plain = match change.action {
            Action::Create | Action::Update | Action::Delete => true,
            action => action.deletes() && change.reason == Some(Reason::ReplaceBecauseCannotUpdate),
        };
        let prior = self.prior.borrow();
        is_plain
            && change.importing.is_none()
            && change.previous_address.is_none()
            && self.selection.names(instance)
            && !self.options.replace.contains(instance)
            && !prior.notes.doubts.contains_key(instance)
            && prior.current(instance).is_none_or(|stored| !stored.tainted)
            && self.run.may_share_objects(&change.address, &change.provider)
    }

    /// Whether the provider can make of the object what its new address wants. `None` if that cannot be told.
    async fn fits(&self, Match { from, to, .. }: &Match) -> Option<bool> {
        let wanted = self.walk.instance(to)?;
        let (subject, config) = (self.walk.subject(&wanted).ok()?, self.walk.arguments(&wanted).ok()?);
        let change = self.changes.borrow().get(&from.clone().into())?.clone();
        let object = self.recalled(&subject, &change.address, &change)?;
        let action = subject.plan_update(&object, &config).await.ok()?.action;
        // An id that a provider plans may count only within some argument, so then all of them must be equal.
        let has_template = self.run.runtime.settings.sure_id(&subject.ty.name, &object.value).is_some();
        Some(
            (action == Action::NoOp || (action == Action::Update && has_template))
                && !self.is_triggered(&wanted).ok()?,
        )
    }

    fn recalled(&self, subject: &Subject<'e>, address: &ObjectAddress, origin: &Change) -> Option<Object> {
        let stored = self.prior.borrow().objects.get(address).cloned()?;
        Some(subject.recall(&stored, origin.before.clone(), !self.options.skip_refresh))
    }

    /// By its new address, where each object comes from. One that is pushed out takes the place that the first of that
    /// chain of moves has left, and is deleted or replaced there.
    fn permutation<'m>(
        &self,
        matches: &BTreeMap<&'m ResourceInstance, &'m Match>,
    ) -> BTreeMap<&'m ResourceInstance, &'m ResourceInstance> {
        let mut origins: BTreeMap<_, _> = matches.values().map(|it| (&it.to, &it.from)).collect();
        let sources: BTreeSet<&ResourceInstance> = origins.values().copied().collect();
        let prior = self.prior.borrow();
        for displaced in matches.keys().filter(|to| !sources.contains(*to) && prior.current(to).is_some()) {
            let chain = std::iter::successors(Some(*displaced), |to| matches.get(to).map(|it| &it.from));
            origins.extend(chain.last().map(|vacated| (vacated, *displaced)));
        }
        origins
    }

    /// Withdraws what was planned for some of a block's addresses.
    fn take_changes(
        &self,
        declared: Declared<'e>,
        addresses: &[ObjectAddress],
        affected: &BTreeSet<&ResourceInstance>,
    ) -> BTreeMap<ResourceInstance, Change> {
        let (mut changes, mut changing) = (self.changes.borrow_mut(), self.changing.borrow_mut());
        let taken =
            affected.iter().filter_map(|it| Some(((*it).clone(), changes.remove(&(*it).clone().into())?))).collect();
        changing.remove(&declared.bound.node);
        for change in addresses.iter().filter_map(|it| changes.get(it)).filter(|it| it.action != Action::NoOp) {
            changing.entry(declared.bound.node).or_default().insert(change.address.instance.module.clone());
        }
        taken
    }

    fn relocate(&self, origins: &BTreeMap<&ResourceInstance, &ResourceInstance>) {
        fn permute<K: Ord + From<ResourceInstance>, V>(
            map: &mut BTreeMap<K, V>,
            origins: &BTreeMap<&ResourceInstance, &ResourceInstance>,
        ) {
            let key = |instance: &ResourceInstance| K::from(instance.clone());
            let moved: Vec<_> =
                origins.iter().filter_map(|(to, from)| Some((key(to), map.remove(&key(from))?))).collect();
            map.extend(moved);
        }
        let (prior, mut drift) = (&mut *self.prior.borrow_mut(), self.drift.borrow_mut());
        permute(&mut prior.objects, origins);
        permute(&mut prior.notes.differences, origins);
        permute(&mut prior.notes.created, origins);
        // That the object of a destination was deleted outside is no longer a cause of anything.
        drift.retain(|address, it| it.action != Action::Delete || !origins.contains_key(&address.instance));
        permute(&mut drift, origins);
        for (to, from) in origins {
            if let Some(drift) = drift.get_mut(&(*to).clone().into()) {
                (drift.address, drift.previous_address) = ((*to).clone().into(), Some((*from).clone()));
            }
        }
    }

    /// `origin` is what was first planned for the object that is now at this address.
    async fn plan_after_move(&self, instance: &ResourceInstance, origin: Option<&Change>) -> Fallible<()> {
        let address = ObjectAddress::from(instance.clone());
        if let Some(wanted) = self.walk.instance(instance) {
            let subject = self.walk.subject(&wanted)?;
            let prior = origin.and_then(|origin| self.recalled(&subject, &address, origin));
            return wanted.blame(self.plan_from(&wanted, &subject, prior, None).await);
        }
        let Some(origin) = origin else { return Ok(()) };
        let subject = self.walk.stored_subject(&address, &origin.provider)?;
        let Some(prior) = self.recalled(&subject, &address, origin) else { return Ok(()) };
        self.plan_removal(&subject, prior, Some(self.deletion_reason(instance))).await
    }
}
