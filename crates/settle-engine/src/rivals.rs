//! Addresses that share one remote object, at plan time and at verification.

use std::collections::BTreeMap;

use settle_address::ProviderInstance;
use settle_converge::{Claim, Wish, contested_arguments, shared_objects};
use settle_lifecycle::is_essential;
use settle_state::{Difference, Notes, ObjectAddress};
use settle_syntax::{Diagnostic, Severity};
use settle_value::{Path, Str, Value};

use crate::graph::BoundResource;
use crate::walk::Walk;

pub(crate) struct Owner<'a> {
    pub address: &'a ObjectAddress,
    pub provider: &'a ProviderInstance,
    pub claim: Claim,
    /// What it plans the object to be. Null if it is being deleted.
    pub wish: Value,
    /// The arguments that a read has been seen to change, which are therefore a part of the remote object.
    pub overwritten: Vec<Str>,
}

/// Owners are compared with this many of the first, and with the one before them, so that the cost stays linear.
const MOST_COMPARED: usize = 8;

/// The groups of owners that have one object.
pub(crate) fn co_owners<'o, 'a>(owners: &'o [Owner<'a>]) -> Vec<Vec<&'o Owner<'a>>> {
    let mut by_type: BTreeMap<_, Vec<&Owner<'_>>> = BTreeMap::new();
    for owner in owners {
        by_type.entry((owner.provider, &owner.address.instance.resource.type_name)).or_default().push(owner);
    }
    let mut groups = Vec::new();
    for alike in by_type.into_values() {
        let claims: Vec<Claim> = alike.iter().map(|owner| owner.claim.clone()).collect();
        groups.extend(shared_objects(&claims).into_iter().map(|group| group.into_iter().map(|i| alike[i]).collect()));
    }
    groups
}

/// One of the addresses that want an object, in this stack or in another.
pub(crate) struct Contender<'a> {
    pub name: String,
    pub claim: &'a Claim,
    pub wish: &'a Value,
    pub overwritten: &'a [Str],
    /// Its block, and the arguments of its instance.
    pub configured: Option<(&'a BoundResource, Value)>,
}

pub(crate) struct Judgement {
    /// An error if the contenders are shown to fight.
    pub diagnostic: Diagnostic,
    /// The argument that they differ on, or else empty.
    pub path: Path,
    /// An argument whose fight only this read has shown, with the positions of those that it does not suit.
    pub evidence: Option<(String, Vec<usize>)>,
}

/// The most places that a diagnostic points at.
pub(crate) const MOST_LABELS: usize = 20;

impl Walk<'_> {
    /// `notes` keeps the evidence of a fight that the next read would not show again.
    pub(crate) fn judge_owners(&self, owners: &[&Owner<'_>], is_sure: bool, notes: &mut Notes) -> Diagnostic {
        let bound = |owner: &Owner<'_>| Some(self.run.program.declared(&owner.address.instance.path())?.bound);
        let contenders = owners.iter().map(|owner| Contender {
            name: owner.address.to_string(),
            claim: &owner.claim,
            wish: &owner.wish,
            overwritten: &owner.overwritten,
            configured: bound(owner).zip(self.configured(owner)),
        });
        let Judgement { diagnostic, path, evidence } = judge(&contenders.collect::<Vec<_>>(), is_sure);
        if let Some((name, losers)) = evidence {
            for loser in losers {
                let difference = || Difference::at(&name, self.run.runtime.now());
                notes.differences.entry(owners[loser].address.instance.clone()).or_insert_with(difference);
            }
        }
        let places = owners.iter().filter_map(|owner| Some((bound(owner)?.body.span_of(&path), owner.address)));
        places.take(MOST_LABELS).fold(diagnostic, |it, (span, address)| it.label(span, address.to_string()))
    }

    pub(crate) fn configured(&self, owner: &Owner<'_>) -> Option<Value> {
        self.arguments(&self.instance(&owner.address.instance)?).ok()
    }
}

/// It is a fight only if `is_sure` that the contenders have one object.
pub(crate) fn judge(contenders: &[Contender<'_>], is_sure: bool) -> Judgement {
    let configs: Vec<_> = contenders.iter().filter_map(|it| Some((it, it.configured.as_ref()?))).collect();
    let wishes: Vec<Wish<'_>> = configs
        .iter()
        .map(|(it, (bound, config))| Wish { config, planned: it.wish, ignored: &bound.ignored })
        .collect();
    let pairs = (1..wishes.len()).flat_map(|b| (0..(b - 1).min(MOST_COMPARED)).chain([b - 1]).map(move |a| (a, b)));
    let differing: Vec<&str> = pairs.flat_map(|(a, b)| contested_arguments(wishes[a], wishes[b])).collect();
    let essential = differing.iter().find(|name| configs.iter().any(|(_, (bound, _))| is_essential(&bound.ty, name)));
    let overwritten = |name: &&&str| contenders.iter().any(|it| it.overwritten.iter().any(|it| **it == ***name));
    let fought = essential.or_else(|| differing.iter().find(overwritten)).filter(|_| is_sure);
    let evidence = fought.filter(|_| essential.is_none()).map(|name| {
        let is_loser =
            |it: &Contender<'_>| it.claim.read.as_ref().is_some_and(|read| read.get(name) != it.wish.get(name));
        (name.to_string(), (0..contenders.len()).filter(|at| is_loser(&contenders[*at])).collect())
    });
    let contested = fought.or(differing.first()).copied();
    let names = contenders.iter().map(|it| it.name.as_str()).collect::<Vec<_>>().join(", ");
    let object =
        contenders.iter().find_map(|it| it.claim.sure_id.as_ref()).map_or_else(String::new, |id| format!(" ({id})"));
    let manage = if is_sure { "manage" } else { "may manage" };
    let diagnostic = match contested {
        Some(argument) => Diagnostic::new(
            if fought.is_some() { Severity::Error } else { Severity::Warning },
            format!("{names} {manage} one remote object{object}, and want different values for `{argument}`"),
        )
        .detail(match fought {
            Some(_) => "The configuration is at fault: each write undoes the others, and deleting one deletes the object of all.",
            None => "If the API stores that argument, each write will undo the others.",
        })
        .help("merge them into one resource; settle forgets the removed ones and keeps the object"),
        None => Diagnostic::warning(format!("{names} {manage} one remote object{object}"))
            .detail("They agree for now. Once they differ, each write will undo the others.")
            .help("keep one of them; settle forgets the removed ones and keeps the object"),
    };
    Judgement { diagnostic, path: contested.map(Path::attribute).unwrap_or_default(), evidence }
}
