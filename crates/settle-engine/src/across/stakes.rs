//! Addresses in different stacks that share one remote object.

use std::collections::BTreeMap;

use settle_address::ResourceInstance;
use settle_converge::{Claim, shared_objects};
use settle_lifecycle::Account;
use settle_state::{Difference, ObjectAddress};
use settle_syntax::{Diagnostic, Span};
use settle_value::{Str, Value};

use super::in_stack;
use crate::plan::owners::{block, has_object};
use crate::rivals::{Contender, Judgement, MOST_LABELS, judge};
use crate::{Clash, Plan, Remark, Run};

/// What one address says of a remote object, and wants of it.
#[derive(Clone, Debug)]
pub struct Stake {
    pub(crate) address: ObjectAddress,
    pub(crate) account: Account,
    pub(crate) claim: Claim,
    pub(crate) config: Option<Value>,
    /// Null if it is being deleted.
    pub(crate) wish: Value,
    pub(crate) overwritten: Vec<Str>,
}

pub struct Party<'a> {
    pub name: &'a str,
    pub run: &'a Run,
    pub stakes: &'a [Stake],
}

/// The numbers are positions among the parties.
pub enum Ruling {
    /// The diagnostic has no places yet, since each lies in another folder. An error blocks the owners.
    Shared { diagnostic: Diagnostic, places: Vec<(usize, Span, String)>, owners: Vec<Owned> },
    /// It is not deleted, since `keeper` has the same object.
    Kept { leaving: Owned, keeper: String },
    /// One creates what the other deletes, so it has to come second.
    Succession { leaving: Owned, coming: Owned },
}

pub struct Owned {
    pub party: usize,
    /// As `STACK:ADDRESS`.
    pub name: String,
    address: ObjectAddress,
    /// The argument that it has lost a fight over, which the next read would not show again.
    lost: Option<String>,
}

type Held<'a> = (usize, &'a Stake);

/// What is shared within one stack has been dealt with by its plan.
pub fn rulings(parties: &[Party<'_>]) -> Vec<Ruling> {
    let mut by_type: BTreeMap<_, Vec<Held<'_>>> = BTreeMap::new();
    for (party, stake) in (0..).zip(parties).flat_map(|(at, party)| party.stakes.iter().map(move |it| (at, it))) {
        by_type.entry((stake.account, &stake.address.instance.resource.type_name)).or_default().push((party, stake));
    }
    let mut all = Vec::new();
    for alike in by_type.into_values().filter(|alike| spans_stacks(alike)) {
        let claims: Vec<Claim> = alike.iter().map(|(_, stake)| stake.claim.clone()).collect();
        for group in shared_objects(&claims) {
            let (leaving, staying): (Vec<Held<'_>>, Vec<Held<'_>>) =
                group.into_iter().map(|at| alike[at]).partition(|(_, stake)| stake.wish.is_null());
            all.extend(spans_stacks(&staying).then(|| shared(parties, &staying)));
            all.extend(leaving.into_iter().filter_map(|held| hand_over(parties, held, &staying)));
        }
    }
    all
}

fn spans_stacks(held: &[Held<'_>]) -> bool {
    held.iter().any(|(party, _)| *party != held[0].0)
}

fn owned(parties: &[Party<'_>], (party, stake): Held<'_>) -> Owned {
    Owned { party, name: in_stack(parties[party].name, &stake.address), address: stake.address.clone(), lost: None }
}

fn shared(parties: &[Party<'_>], staying: &[Held<'_>]) -> Ruling {
    let bound =
        |(party, stake): &Held<'_>| Some(parties[*party].run.program.declared(&stake.address.instance.path())?.bound);
    let mut owners: Vec<Owned> = staying.iter().map(|held| owned(parties, *held)).collect();
    let contenders = staying.iter().zip(&owners).map(|(held @ (_, stake), owner)| Contender {
        name: owner.name.clone(),
        claim: &stake.claim,
        wish: &stake.wish,
        overwritten: &stake.overwritten,
        configured: bound(held).zip(stake.config.clone()),
    });
    let Judgement { diagnostic, path, evidence } = judge(&contenders.collect::<Vec<_>>(), true);
    if let Some((name, losers)) = evidence {
        losers.into_iter().for_each(|loser| owners[loser].lost = Some(name.clone()));
    }
    let places = staying
        .iter()
        .zip(&owners)
        .filter_map(|(held, owner)| Some((owner.party, bound(held)?.body.span_of(&path).clone(), owner.name.clone())));
    Ruling::Shared { diagnostic, places: places.take(MOST_LABELS).collect(), owners }
}

fn hand_over(parties: &[Party<'_>], leaving @ (party, stake): Held<'_>, staying: &[Held<'_>]) -> Option<Ruling> {
    let type_name = &stake.address.instance.resource.type_name;
    let has_it_now = |(at, other): &&Held<'_>| has_object(parties[*at].run, type_name, &other.claim, &stake.claim);
    let others = || staying.iter().filter(|(other, _)| *other != party);
    let leaving = owned(parties, leaving);
    Some(match others().find(has_it_now) {
        Some(keeper) => Ruling::Kept { leaving, keeper: owned(parties, *keeper).name },
        None => Ruling::Succession { leaving, coming: owned(parties, *others().next()?) },
    })
}

impl Plan {
    pub fn keep_for(&mut self, leaving: &Owned, keeper: String) {
        let change = self.changes.iter_mut().find(|it| it.address == leaving.address && it.action.deletes());
        change.into_iter().for_each(|change| change.give_up_object(Remark::KeptElsewhere(keeper.clone())));
    }

    /// Neither writes nor deletes those among `owners` that are `party`'s, whose plan this is.
    pub fn block(&mut self, run: &Run, party: usize, owners: &[Owned], clash: Clash) {
        let (own, others): (Vec<&Owned>, Vec<&Owned>) = owners.iter().partition(|owner| owner.party == party);
        for (owner, name) in own.iter().filter_map(|owner| Some((owner, owner.lost.as_ref()?))) {
            let difference = || Difference::at(name, run.runtime.now());
            self.prior.notes.differences.entry(owner.address.instance.clone()).or_insert_with(difference);
        }
        let rivals: Vec<ResourceInstance> = own.iter().map(|owner| owner.address.instance.clone()).collect();
        let addresses: Vec<ObjectAddress> = own.iter().map(|owner| owner.address.clone()).collect();
        let elsewhere: Vec<String> = others.iter().map(|owner| owner.name.clone()).collect();
        block(&run.program, self.changes.iter_mut(), (&rivals, &elsewhere, clash), &addresses);
        let is_blocked =
            |plan: &Self, instance| plan.position_of(instance).is_some_and(|at| plan.changes[at].is_blocked());
        let kept =
            self.invocations.iter().filter(|it| !it.trigger.as_ref().is_some_and(|it| is_blocked(self, &it.resource)));
        self.invocations = kept.cloned().collect();
    }
}
