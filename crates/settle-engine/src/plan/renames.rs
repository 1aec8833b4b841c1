//! Guesses that a create is of an object that the plan deletes. They suggest a move, and choose among tofu's orders.

use std::collections::{BTreeMap, BTreeSet};

use settle_address::{ResourceInstance, ResourcePath};
use settle_converge::{conflicts, texts_in};
use settle_lifecycle::id_of;
use settle_syntax::Diagnostic;
use settle_value::{Str, Value};

use super::Planner;
use super::fixes::Fix;
use crate::{Action, Change, Reason};

/// Pairing removed objects with new ones by their values is quadratic, so it is for plans of an ordinary size.
const MOST_PAIRS_COMPARED: usize = 250_000;

pub(super) struct Pair<'a> {
    pub old: &'a Change,
    pub new: &'a Change,
}

impl Pair<'_> {
    /// How much of the address has stayed.
    fn likeness(&self) -> usize {
        let (old, new) = (&self.old.address.instance, &self.new.address.instance);
        let module_keys = |it: &ResourceInstance| it.module.0.iter().map(|(_, key)| key.clone()).collect::<Vec<_>>();
        let kept = [old.resource == new.resource, old.key == new.key, module_keys(old) == module_keys(new)];
        kept.into_iter().filter(|is_kept| *is_kept).count() + usize::from(old.module == new.module)
    }
}

/// The pairs in which each is the other's one best match. Among equals a guess would be a coin's.
fn unambiguous<'p, 'a>(pairs: &'p [Pair<'a>]) -> impl Iterator<Item = &'p Pair<'a>> {
    let mut best: BTreeMap<_, (usize, usize)> = BTreeMap::new();
    let ends = |pair: &Pair<'a>| [(false, &pair.old.address), (true, &pair.new.address)];
    for (pair, likeness) in pairs.iter().map(|pair| (pair, pair.likeness())) {
        for end in ends(pair) {
            let (most, count) = best.entry(end).or_default();
            *count = if likeness > *most { 1 } else { *count + usize::from(likeness == *most) };
            *most = likeness.max(*most);
        }
    }
    pairs.iter().filter(move |pair| ends(pair).iter().all(|end| best[end] == (pair.likeness(), 1)))
}

impl Planner<'_> {
    /// Suggests the moves that seem to be meant, and returns each create with the deletions that it should follow.
    pub(super) fn likely_renames<'a>(&self, changes: &[&'a Change]) -> Vec<Pair<'a>> {
        let mut by_type: BTreeMap<_, [Vec<&Change>; 2]> = BTreeMap::new();
        for change in changes.iter().filter(|it| it.action.deletes() || it.action.creates()) {
            let [deletions, creates] =
                by_type.entry((&change.provider, &change.address.instance.resource.type_name)).or_default();
            deletions.extend(change.action.deletes().then_some(change));
            creates.extend(change.action.creates().then_some(change));
        }
        let (mut order, mut taken) = (Vec::new(), BTreeSet::new());
        for [deletions, creates] in by_type.into_values() {
            if !(1..=MOST_PAIRS_COMPARED).contains(&(deletions.len() * creates.len())) {
                continue;
            }
            let mut likely = Vec::new();
            for new in creates {
                let others = deletions.iter().copied().filter(|old| old.address.instance != new.address.instance);
                let is_remote = self.run.may_share_objects(&new.address, &new.provider);
                let takes_id = self.takes_id(new);
                let mut olds: Vec<&Change> = others.clone().filter(|old| is_remote && takes_id(old)).collect();
                order.extend(olds.iter().map(|old| Pair { old, new }));
                if olds.is_empty() {
                    let is_equal = self.has_equal_arguments(new);
                    olds.extend(others.filter(|old| is_equal(&old.before)));
                    let may_lead =
                        |old: &&&Change| is_remote && (old.action, new.action) == (Action::Delete, Action::Create);
                    let first = olds.iter().filter(may_lead).find(|old| taken.insert(&old.address));
                    order.extend(first.map(|old| Pair { old, new }));
                }
                likely.extend(olds.into_iter().map(|old| Pair { old, new }));
            }
            let mut shifted = BTreeSet::new();
            unambiguous(&likely).for_each(|pair| self.suggest(pair, &mut shifted));
        }
        order
    }

    fn configured<'c>(&self, change: &'c Change) -> Vec<(&'c Str, &'c Value)> {
        let declared = self.run.program.declared(&change.address.instance.path());
        let is_set = move |name: &Str| declared.is_some_and(|declared| declared.bound.body.sets(name));
        let arguments = change.after.entries().into_iter().flatten();
        arguments.filter(move |(name, value)| is_set(name) && !value.is_null()).collect()
    }

    /// A test of whether a create will have the id of an object, going by its plan or by arguments that both have.
    fn takes_id(&self, new: &Change) -> impl Fn(&Change) -> bool {
        let texts: Vec<(&Str, BTreeSet<String>)> =
            self.configured(new).into_iter().map(|(name, it)| (name, texts_in(it))).collect();
        move |old| {
            let Some(id) = id_of(&old.before) else { return false };
            let is_kept = |part: &str| {
                let had = |name: &Str| old.before.get(name).is_some_and(|value| texts_in(value).contains(part));
                id_of(&new.after) == Some(part) || texts.iter().any(|(name, texts)| texts.contains(part) && had(name))
            };
            // An ARN or a path ends with the object's name, and the provider's settings give the rest.
            let name = new.after.get("name").and_then(Value::as_str).filter(|name| is_kept(name));
            let is_qualified =
                id.starts_with("arn:") || id.starts_with("projects/") || id.starts_with("/subscriptions/");
            is_kept(id)
                || id.split(['/', ':']).all(is_kept)
                || (is_qualified && name.is_some() && id.rsplit(['/', ':']).next() == name)
        }
    }

    /// A test of whether an object has all that the configuration of a create sets.
    pub(super) fn has_equal_arguments(&self, new: &Change) -> impl Fn(&Value) -> bool {
        let configured = self.configured(new);
        let is_telling = !configured.is_empty() && configured.iter().all(|(_, value)| value.is_known());
        move |object| {
            is_telling && configured.iter().all(|(name, it)| object.get(name).is_some_and(|had| !conflicts(it, had)))
        }
    }

    /// `shifted` has the blocks whose objects have been said to shift.
    pub(super) fn suggest(&self, Pair { old, new }: &Pair<'_>, shifted: &mut BTreeSet<ResourcePath>) {
        let (from, to) = (&old.address.instance, &new.address.instance);
        let is_unasked = |it: &Change| !it.action.is_replace() || it.reason == Some(Reason::ReplaceBecauseCannotUpdate);
        let (warning, advice) = match (old.action, new.action) {
            _ if old.address.deposed.is_some() || !is_unasked(old) || !is_unasked(new) => return,
            (Action::Delete, Action::Create) => {
                self.fixes.borrow_mut().push(Fix::Move { from: from.clone(), to: to.clone() });
                (
                    format!("{from} seems to be renamed to {to}, so it is destroyed and created again"),
                    format!("to keep the object, add:\n\nmoved {{\n  from = {from}\n  to   = {to}\n}}"),
                )
            }
            _ if from.path() == to.path() && shifted.insert(to.path()) => (
                format!("{from} seems only to shift to {to}, and is destroyed and created again"),
                "to keep the objects of this block, undo the edit, and first give them keys that stay, with `for_each` \
                 and `moved`; or move them with `settle state mv`"
                    .to_owned(),
            ),
            _ => return,
        };
        let header = self.run.program.declared(&to.path()).map(|declared| &declared.block.header);
        let warning = header.into_iter().fold(Diagnostic::warning(warning), Diagnostic::at);
        self.run.runtime.report(warning.help(advice).about(to));
    }
}
