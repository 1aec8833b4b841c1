//! Other Kubernetes objects that have the same external object.

use std::collections::BTreeSet;
use std::rc::Rc;

use settle_converge::{Claim, shared_objects};
use settle_lifecycle::single::Proposal;
use settle_provider::Object;
use settle_value::{Path, Step};

use super::keep::Drafting;
use super::{Reach, Visit};
use crate::controller::conventions::Reason;
use crate::controller::dossier::Dossier;
use crate::controller::journal::Scratch;
use crate::controller::links::Link;
use crate::controller::managed::{Key, Managed};
use crate::controller::outcome::{Attempt, Outcome};
use crate::controller::request::Effort;
use crate::fields::field_name;
use crate::installed::Binding;

/// Some types give every object one id, and each peer costs a read.
const MOST_PEERS: usize = 8;

impl Visit<'_> {
    /// Fails if another object wants other values for the same external object.
    pub(super) async fn check_rivals(&self, reach: &Reach<'_>, proposal: &Proposal) -> Attempt<()> {
        let links = self.claim_links(reach, &proposal.claim);
        // Nothing is awaited between these two, so of two that are new, the later one sees the earlier.
        let intended = proposal.claim.sure_id.clone().filter(|_| !links.is_empty());
        self.context.estate.borrow_mut().intend(&self.handle.key, intended);
        let keys = links.iter().flat_map(|link| self.context.holders(link)).collect();
        for (key, peer) in self.peers(reach, keys).await? {
            // A peer that cannot be read or planned writes nothing either.
            let Ok(theirs) = Box::pin(self.proposal_of(reach, &key, &peer)).await else { continue };
            let argument = reach
                .instance
                .contested_argument(proposal, &theirs)
                .filter(|_| are_one(&proposal.claim, &theirs.claim));
            let may_write = peer.policies().is_ok_and(|it| it.update || theirs.claim.read.is_none());
            if let Some(argument) = argument.filter(|_| may_write) {
                let path = Path(vec![Step::Attribute(argument.into())]);
                let (field, rival) = (reach.kind.field_path(&path), key.title());
                let message = format!(
                    "{rival} has the same external object, and wants another value for {field}. Neither is written \
                     until they agree, or one is deleted"
                );
                return Err(Outcome::new(Reason::Rival, message));
            }
        }
        Ok(())
    }

    /// Another object that manages or wants this external object, and is not going away.
    pub(super) async fn remaining_owner(&self, reach: &Reach<'_>, current: &Object) -> Attempt<Option<Key>> {
        let (claim, mut keys) = (reach.instance.claim(&current.value), BTreeSet::new());
        for link in self.claim_links(reach, &claim) {
            keys.extend(self.context.holders_anywhere(&link).await?);
        }
        for (key, peer) in self.peers(reach, keys).await? {
            let dossier = Dossier::load(&self.context.cluster, &key, &peer).await?;
            // It has yet to adopt what it names.
            if !dossier.has_object() && may_show(reach.kind, &peer, current) {
                return Ok(Some(key));
            }
            let instance = self.instance(reach.kind, &reach.station, Rc::default());
            let theirs = instance.refresh(&Scratch(&dossier)).await?;
            if theirs.is_some_and(|theirs| are_one(&claim, &instance.claim(&theirs.value))) {
                return Ok(Some(key));
            }
        }
        Ok(None)
    }

    fn claim_links(&self, Reach { journal, kind, instance, .. }: &Reach<'_>, claim: &Claim) -> Vec<Link> {
        let (view, memory) = (self.handle.view(), journal.dossier.memory.borrow());
        let names = [&memory.external_name, &memory.given_name].into_iter().filter(|_| claim.read.is_some());
        let shown_id = claim.read.as_ref().and_then(|read| kind.at_provider(read)["id"].as_str().map(str::to_owned));
        let names: Vec<&Option<String>> = if kind.definition.is_own() { names.collect() } else { vec![&shown_id] };
        let ids = names.into_iter().chain([&claim.sure_id]).flatten().filter(|_| instance.may_share_object());
        let arn =
            claim.read.as_ref().and_then(|read| read.get("arn")?.as_str()).filter(|_| instance.may_share_object());
        let claims = ids.map(|id| Link::claims(&self.context.catalog, &self.handle.key, &view, id));
        claims.chain(arn.map(|arn| Link::Shows(arn.to_owned()))).collect()
    }

    /// A paused object counts: it still has its external object.
    async fn peers(&self, reach: &Reach<'_>, keys: BTreeSet<Key>) -> Attempt<Vec<(Key, Rc<Managed>)>> {
        let mut peers = Vec::new();
        let is_alike =
            |key: &Key| self.context.catalog.binding(&key.kind).is_ok_and(|it| it.ty.name == reach.kind.ty.name);
        for key in keys.into_iter().filter(|key| *key != self.handle.key && is_alike(key)) {
            let is_owner = |peer: &Rc<Managed>| !peer.is_deleted && !peer.policies().is_ok_and(|it| it.only_observes());
            peers.extend(self.context.find(&key).await?.filter(is_owner).map(|peer| (key, peer)));
            if peers.len() == MOST_PEERS {
                break;
            }
        }
        Ok(peers)
    }

    async fn proposal_of(&self, reach: &Reach<'_>, key: &Key, peer: &Managed) -> Attempt<Proposal> {
        let kind = &self.context.catalog.binding(&key.kind).map_err(Outcome::error)?;
        let dossier = Dossier::load(&self.context.cluster, key, peer).await?;
        let instance = self.instance(kind, &reach.station, Rc::default());
        let current = instance.refresh(&Scratch(&dossier)).await?;
        let existing = current.as_ref().map(|current| &current.value);
        let request = self.context.request(kind, peer, &dossier, existing, Effort::Whole).await?;
        let (journal, policies) = (&Scratch(&dossier), peer.policies().unwrap_or(reach.policies));
        let drafting = Drafting { kind, instance: &instance, journal, dossier: &dossier, policies };
        Ok(drafting.propose(request, current).await?.0)
    }
}

/// Many objects have one id, such as the log streams `app` of all groups.
fn may_show(kind: &Binding, peer: &Managed, object: &Object) -> bool {
    let (mine, theirs) = (kind.at_provider(&object.value), peer.at_provider());
    let required = kind.block().attributes.iter().filter(|(_, it)| it.required).map(|(name, _)| field_name(name));
    let agrees = |field: &str| mine[field].as_str().zip(theirs[field].as_str()).map(|(mine, theirs)| mine == theirs);
    agrees("arn").unwrap_or_else(|| required.filter_map(|field| agrees(&field)).all(|is_same| is_same))
}

fn are_one(mine: &Claim, theirs: &Claim) -> bool {
    !shared_objects(&[mine.clone(), theirs.clone()]).is_empty()
}
