//! What a plan does about addresses that share a remote object: rivals, removed owners and renamed blocks.

use std::collections::{BTreeMap, BTreeSet};

use settle_address::ResourceInstance;
use settle_converge::{Claim, differing_paths};
use settle_lifecycle::id_of;
use settle_state::ObjectAddress;
use settle_syntax::{Diagnostic, Diagnostics};
use settle_value::{Path, Str, Type, Value};

use super::Planner;
use super::renames::Pair;
use crate::lists::Rewrite;
use crate::rivals::{Owner, co_owners};
use crate::{Action, Change, Clash, Goal, Program, Remark, Run, Stake};

enum Arrangement {
    Block {
        rivals: Vec<ResourceInstance>,
        predecessors: Vec<ObjectAddress>,
    },
    Forget {
        leaving: ObjectAddress,
        keeper: ResourceInstance,
    },
    /// Without `is_sure` that the two are one object, it may not go against `create_before_destroy`.
    Rename {
        old: ResourceInstance,
        new: ObjectAddress,
        is_sure: bool,
    },
}

impl Planner<'_> {
    pub(super) fn settle_owners(&self) {
        if self.options.goal != Goal::Normal {
            return;
        }
        let arrangements = self.arrange(&self.changes.borrow());
        let mut changes = self.changes.borrow_mut();
        let mut shifted = BTreeSet::new();
        for arrangement in arrangements {
            match arrangement {
                Arrangement::Block { rivals, predecessors } => {
                    block(&self.run.program, changes.values_mut(), (&rivals, &[], Clash::Values), &predecessors);
                }
                Arrangement::Forget { leaving, keeper } => {
                    if let Some(change) = changes.get_mut(&leaving).filter(|change| change.action.deletes()) {
                        change.give_up_object(Remark::KeptFor(keeper));
                    }
                }
                Arrangement::Rename { old, new, is_sure } => {
                    let is_late = self.prior.borrow().current(&old).is_some_and(|it| it.create_before_destroy);
                    let pair = changes.get(&old.clone().into()).zip(changes.get(&new)).filter(|_| is_sure);
                    pair.into_iter().for_each(|(old, new)| self.suggest(&Pair { old, new }, &mut shifted));
                    if let Some(change) = changes.get_mut(&new).filter(|change| !change.is_blocked()) {
                        change.remarks.extend((is_sure || !is_late).then_some(Remark::Succeeds(old)));
                    }
                }
            }
        }
    }

    /// What other stacks have to be compared with.
    pub(super) fn stakes(&self) -> Vec<Stake> {
        let (run, changes) = (self.run, self.changes.borrow());
        if !run.runtime.pool.has_company() || self.options.goal != Goal::Normal {
            return Vec::new();
        }
        let connections = self.walk.connections();
        let accounts: BTreeMap<_, _> =
            connections.iter().filter_map(|it| Some((&it.address, run.runtime.pool.account_of(it)?))).collect();
        let is_relevant = |it: &&Change| {
            !it.is_out_of_scope() && it.action != Action::Forget && run.may_share_objects(&it.address, &it.provider)
        };
        let stake = |owner: Owner<'_>| {
            let (account, config) = (*accounts.get(owner.provider)?, self.walk.configured(&owner));
            let Owner { address, claim, wish, overwritten, .. } = owner;
            Some(Stake { address: address.clone(), account, claim, config, wish, overwritten })
        };
        changes.values().filter(is_relevant).flat_map(|change| self.owners(change)).filter_map(stake).collect()
    }

    fn arrange(&self, changes: &BTreeMap<ObjectAddress, Change>) -> Vec<Arrangement> {
        let run = self.run;
        let relevant =
            || changes.values().filter(|it| !it.is_out_of_scope() && run.may_share_objects(&it.address, &it.provider));
        let owners: Vec<Owner<'_>> =
            relevant().filter(|it| it.action != Action::Forget).flat_map(|change| self.owners(change)).collect();
        let mut arrangements = Vec::new();
        let mut matched = BTreeSet::new();
        for group in co_owners(&owners) {
            matched.extend(group.iter().map(|owner| owner.address));
            let (leaving, staying): (Vec<&Owner<'_>>, Vec<&Owner<'_>>) =
                group.into_iter().partition(|owner| owner.wish.is_null());
            let verdict =
                (staying.len() > 1).then(|| self.walk.judge_owners(&staying, true, &mut self.prior.borrow_mut().notes));
            if verdict.as_ref().is_some_and(Diagnostic::is_error) {
                let rivals = staying.iter().map(|owner| owner.address.instance.clone()).collect();
                arrangements.push(Arrangement::Block {
                    rivals,
                    predecessors: leaving.iter().map(|it| it.address.clone()).collect(),
                });
            }
            run.runtime.report(Diagnostics::from_iter(verdict));
            arrangements.extend(leaving.iter().filter_map(|owner| self.hand_over(owner, &staying)));
        }
        let unmatched: Vec<&Change> = relevant().filter(|change| !matched.contains(&change.address)).collect();
        self.warn_of_equal_identities(&unmatched);
        let rename = |Pair { old, new }| Arrangement::Rename {
            old: old.address.instance.clone(),
            new: new.address.clone(),
            is_sure: false,
        };
        let is_guessed_at = |it: &&Change| run.runtime.policy.verifies && !matched.contains(&it.address);
        let guessed_at: Vec<&Change> =
            changes.values().filter(|it| it.action != Action::NoOp).filter(is_guessed_at).collect();
        arrangements.extend(self.likely_renames(&guessed_at).into_iter().map(rename));
        let updates = relevant().filter(|change| change.action == Action::Update);
        let staying = relevant().filter(|change| matches!(change.action, Action::NoOp | Action::Update));
        let fights = run.judge_lists(
            updates.map(|change| Rewrite { change, before: &change.before, after: &change.after }),
            staying.map(|change| (change, &change.after)),
        );
        arrangements.extend(fights.into_iter().map(|rivals| Arrangement::Block { rivals, predecessors: Vec::new() }));
        arrangements
    }

    /// What becomes of an object whose address goes while another address wants an object of the same id.
    fn hand_over(&self, leaving: &Owner<'_>, staying: &[&Owner<'_>]) -> Option<Arrangement> {
        let type_name = &leaving.address.instance.resource.type_name;
        let has_it_now = |it: &&&Owner<'_>| has_object(self.run, type_name, &it.claim, &leaving.claim);
        Some(match staying.iter().find(has_it_now) {
            Some(keeper) => {
                Arrangement::Forget { leaving: leaving.address.clone(), keeper: keeper.address.instance.clone() }
            }
            None => Arrangement::Rename {
                old: leaving.address.instance.clone(),
                new: staying.first()?.address.clone(),
                is_sure: true,
            },
        })
    }

    /// A replacement that leads to another object also gives up the old one.
    fn owners<'a>(&self, change: &'a Change) -> impl Iterator<Item = Owner<'a>> + use<'a> {
        let owner = self.owner(change);
        let predecessor =
            (change.action.is_replace() && change.action.deletes() && owner.claim.read.is_none()).then(|| {
                let sure_id =
                    self.run.runtime.settings.sure_id(&change.address.instance.resource.type_name, &change.before);
                Owner {
                    claim: Claim { sure_id, read: Some(change.before.clone()) },
                    wish: Value::null(Type::Dynamic),
                    overwritten: Vec::new(),
                    ..owner
                }
            });
        [owner].into_iter().chain(predecessor)
    }

    fn owner<'a>(&self, change: &'a Change) -> Owner<'a> {
        let wish = self.held_wishes.borrow().get(&change.address).unwrap_or(&change.after).clone();
        let settings = &self.run.runtime.settings;
        let template_id = |value: &Value| settings.sure_id(&change.address.instance.resource.type_name, value);
        let sure_id = template_id(if wish.is_null() { &change.before } else { &wish });
        // A replacement under another id leaves the object that was read.
        let leaves = change.action.is_replace() && (sure_id.is_none() || template_id(&change.before) != sure_id);
        let stays_under_id =
            sure_id.is_none() && change.replace_paths.iter().all(|path| !self.is_part_of_id(change, path));
        let read = (!change.before.is_null() && (!leaves || stays_under_id)).then(|| change.before.clone());
        Owner {
            address: &change.address,
            provider: &change.provider,
            claim: Claim { sure_id, read },
            wish,
            overwritten: self.overwritten(change),
        }
    }

    /// The arguments that this refresh found changed, or that did not keep what the last apply wrote.
    fn overwritten(&self, change: &Change) -> Vec<Str> {
        let drift = self.drift.borrow().get(&change.address).map(|drift| differing_paths(&drift.before, &drift.after));
        let drifted = drift.into_iter().flatten().filter_map(|path| path.0.first()?.name().cloned());
        let prior = self.prior.borrow();
        let recorded = prior.notes.differences.get(&change.address.instance).into_iter().flat_map(|it| it.paths());
        drifted.chain(recorded.filter_map(|path| path.split(['.', '[']).next()).map(Str::from)).collect()
    }

    /// Whether the old value at a path shows in the object's id, so that changing it leads to another object.
    fn is_part_of_id(&self, change: &Change, path: &Path) -> bool {
        let old = change.before.at(path);
        old.as_ref().and_then(Value::as_str).zip(id_of(&change.before)).is_some_and(|(old, id)| id.contains(old))
    }

    /// Arguments named like the provider's identity attributes only suggest that two objects are one.
    fn warn_of_equal_identities(&self, changes: &[&Change]) {
        let guess = |change: &Change| {
            let identity =
                self.run.program.declared(&change.address.instance.path())?.bound.ty.schema.identity.as_ref()?;
            let mut parts = Vec::new();
            for (name, attribute) in &identity.attributes.attributes {
                match change
                    .after
                    .get(name)
                    .filter(|part| part.is_known() && !part.is_null() && part.marks().is_empty())
                {
                    Some(part) => parts.push(format!("{name} = {part}")),
                    None if attribute.required => return None,
                    None => {}
                }
            }
            identity.attributes.attributes.values().any(|attribute| attribute.required).then(|| parts.join(", "))
        };
        let guessed = changes
            .iter()
            .map(|change| Owner { claim: Claim { sure_id: guess(change), read: None }, ..self.owner(change) });
        for group in co_owners(&guessed.collect::<Vec<_>>()) {
            self.run.runtime.report(self.walk.judge_owners(&group, false, &mut self.prior.borrow_mut().notes));
        }
    }
}

/// Whether `keeper` has the object that `leaving` gives up. One that is only being renamed to its id has another today.
pub(crate) fn has_object(run: &Run, type_name: &str, keeper: &Claim, leaving: &Claim) -> bool {
    keeper.read.as_ref().is_some_and(|read| {
        let id = run.runtime.settings.sure_id(type_name, read);
        keeper.read == leaving.read || (id.is_some() && id == leaving.sure_id)
    })
}

/// Rivals and what depends on them are not written, and the object that they were to take over stays. The rest of the
/// plan goes on. `elsewhere` names the rivals in other stacks.
pub(crate) fn block<'a>(
    program: &Program,
    changes: impl Iterator<Item = &'a mut Change>,
    (rivals, elsewhere, clash): (&[ResourceInstance], &[String], Clash),
    predecessors: &[ObjectAddress],
) {
    let graph = &program.graph;
    let followers =
        rivals.iter().filter_map(|it| graph.node_of(it)).flat_map(|node| graph.followers[node].iter().copied());
    let depends = graph.descendants(followers);
    for change in changes.filter(|change| !change.is_blocked()) {
        let instance = &change.address.instance;
        let follows = change.action != Action::NoOp && graph.node_of(instance).is_some_and(|node| depends[node]);
        if predecessors.contains(&change.address) || (!change.after.is_null() && (follows || rivals.contains(instance)))
        {
            (change.action, change.reason, change.after) = (Action::NoOp, None, change.before.clone());
            let remark = Remark::Blocked { rivals: rivals.to_vec(), elsewhere: elsewhere.to_vec(), clash };
            (change.replace_paths, change.remarks) = (Vec::new(), vec![remark]);
        }
    }
}
