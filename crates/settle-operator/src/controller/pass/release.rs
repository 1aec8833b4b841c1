//! Lets a deleted Kubernetes object go, after its external object if the policies say so.

use std::collections::BTreeSet;

use settle_provider::Object;
use settle_reconcile::IntendedWrite;

use super::speech::listed;
use super::{Reach, Visit};
use crate::controller::conventions::{EXTERNAL_NAME, Readiness};
use crate::controller::handle::Edit;
use crate::controller::journal::ClusterJournal;
use crate::controller::links::Link;
use crate::controller::managed::{Key, Policies};
use crate::controller::outcome::{Attempt, Outcome};

const RELEASED: &str = "ReleasedExternalResource";

impl Visit<'_> {
    pub(super) async fn release(&self, journal: &ClusterJournal<'_>, policies: Policies) -> Attempt<()> {
        let name = self.handle.view().annotation(EXTERNAL_NAME).map(str::to_owned);
        let name = name.or_else(|| self.stranded_id(journal.dossier)).map(|name| format!(" {name:?}"));
        let may_exist = journal.dossier.has_object() || journal.doubt().is_some() || name.is_some();
        let name = name.unwrap_or_default();
        if may_exist && policies.delete {
            self.wait_for_dependants().await?;
            self.heed_retry(journal.dossier);
            self.delete_external(&mut self.reach(journal, policies).await?, &name).await?;
        } else if may_exist
            && !self.only_foresees(Some("release"), || format!("it would leave the external object{name}"))
        {
            self.event(RELEASED, &format!("Left the external object{name} in place, as the policies ask")).await;
        }
        let (cluster, dossier) = (&self.context.cluster, journal.dossier);
        if cluster.is_dry {
            self.findings.borrow_mut().action.get_or_insert("release");
            return Ok(());
        }
        // An owner has to be in the Secret's namespace, or in none.
        if dossier.is_stored() && self.handle.key.namespace.is_none() {
            dossier.store(cluster, Some(self.handle.as_owner())).await?;
        }
        self.handle.edit(Edit { finalizer: Some(false), ..Edit::default() }).await?;
        self.is_released.set(true);
        if dossier.is_stored()
            && let Err(error) = dossier.delete(cluster).await
        {
            tracing::warn!(%error, "the state Secret is left to the garbage collector");
        }
        Ok(())
    }

    async fn wait_for_dependants(&self) -> Attempt<()> {
        let (context, own) = (self.context, &self.handle.key);
        context.check_listed(|kind| context.catalog.definition(kind).is_some_and(|it| it.may_refer_to(&own.kind)))?;
        let mut dependants = context.holders_anywhere(&Link::Needs(own.clone())).await?;
        for key in context.anywhere(|links| links.choosers(own).map(|(_, key)| key.clone()).collect()).await? {
            if let Some(chooser) = context.find(&key).await?.filter(|_| !dependants.contains(&key))
                && context.chosen_by(&key, &chooser).await?.contains(own)
            {
                dependants.push(key);
            }
        }
        if !dependants.is_empty() {
            // Those that wait for this object in turn form a circle with it, which has no first.
            let waiting = self.kept_waiting().await?;
            dependants.retain(|dependant| !waiting.contains(dependant));
        }
        let titles: Vec<String> = dependants.iter().map(Key::title).collect();
        match titles.is_empty() {
            true => Ok(()),
            false => Err(Outcome::waiting(format!("it is deleted after what refers to it: {}", listed(&titles)))),
        }
    }

    /// The objects whose deletion waits for this one, directly or through others.
    async fn kept_waiting(&self) -> Attempt<BTreeSet<Key>> {
        let (mut waiting, mut unvisited) = (BTreeSet::new(), vec![(self.handle.key.clone(), self.handle.view())]);
        while let Some((key, object)) = unvisited.pop() {
            let links = Link::all_of(&self.context.catalog, &key, &object).into_iter();
            let named = links.filter_map(|link| if let Link::Needs(target) = link { Some(target) } else { None });
            for target in named.chain(self.context.chosen_by(&key, &object).await?) {
                if !waiting.contains(&target)
                    && let Some(deleted) = self.context.find(&target).await?.filter(|target| target.is_deleted)
                {
                    waiting.insert(target.clone());
                    unvisited.push((target, deleted));
                }
            }
        }
        Ok(waiting)
    }

    async fn delete_external(&self, reach: &mut Reach<'_>, name: &str) -> Attempt<()> {
        let Some(current) = self.observe(reach).await? else {
            let proposal = if reach.journal.doubt().is_some() { self.propose(reach, None).await.ok() } else { None };
            return self.resolve_doubt(reach, proposal.as_ref()).await;
        };
        match self.remaining_owner(reach, &current).await?.map(|owner| owner.title()) {
            Some(owner)
                if self.only_foresees(Some("release"), || {
                    format!("it would leave the external object{name} to {owner}")
                }) => {}
            None if self.only_foresees(Some("delete"), || format!("it would delete the external object{name}")) => {}
            Some(owner) => self.event(RELEASED, &format!("Left the external object{name} to {owner}")).await,
            None => {
                self.delete(reach, &Box::pin(self.with_unread_arguments(reach, current)).await).await?;
                self.event("DeletedExternalResource", &format!("Deleted the external object{name}")).await;
            }
        }
        Ok(())
    }

    async fn delete(&self, reach: &Reach<'_>, current: &Object) -> Attempt<()> {
        self.findings.borrow_mut().readiness = Some(Readiness::Deleting);
        // No configuration has this digest, so an open breaker does not apply.
        let write = IntendedWrite { wish: "deletion".to_owned(), paths: Vec::new() };
        let sending = async { Ok(reach.instance.delete(reach.journal, current).await?) };
        self.within_budget(reach, "delete", &write, self.showing_if_slow(Some(Readiness::Deleting), sending)).await
    }
}
