//! The finalizer that keeps a ProviderConfig for as long as an object needs its credentials.

use std::rc::Rc;

use kube::api::{DynamicObject, Patch, PatchParams};
use serde_json::json;

use super::context::Context;
use super::conventions::{FINALIZER, IN_USE_FINALIZER};
use super::links::Link;
use super::managed::{Key, Managed};
use super::outcome::{Attempt, Outcome};

impl Context {
    /// A ProviderConfig has its finalizer before anything is created with it.
    pub(super) async fn guarded_config(&self, key: &Key, user: &Managed) -> Attempt<Option<Rc<Managed>>> {
        let _turn = self.sites.guarding.lock().await;
        let Some(config) = self.sites.configs.borrow().get(key).cloned() else { return Ok(None) };
        if config.is_deleted && !user.has_finalizer(FINALIZER) {
            return Err(Outcome::waiting(format!("{} is being deleted", described(key))));
        }
        if !config.is_deleted && !config.has_finalizer(IN_USE_FINALIZER) && !self.cluster.is_dry {
            self.mark_in_use(key, &config, true).await?;
        }
        Ok(Some(config))
    }

    /// Lets a deleted ProviderConfig go, once the last object that needs its credentials has gone.
    pub async fn release_provider_configs(&self) -> Attempt<()> {
        let mut configs = self.sites.configs.borrow().clone();
        configs.retain(|_, config| config.is_deleted && config.has_finalizer(IN_USE_FINALIZER));
        for (key, config) in &configs {
            self.check_listed(|_| true)?;
            // A pass that is under way may be about to create.
            let is_used = async || {
                Attempt::Ok(
                    self.sites.has_pass(key) || !self.holders_anywhere(&Link::Uses(key.clone())).await?.is_empty(),
                )
            };
            if !is_used().await? && !self.is_used_by_crossplane(key).await? && !is_used().await? {
                self.mark_in_use(key, config, false).await?;
            }
        }
        Ok(())
    }

    /// Crossplane may still serve the types that were not chosen, and notes each use of theirs.
    async fn is_used_by_crossplane(&self, config: &Key) -> Attempt<bool> {
        let (kind, group) = config.kind.split_once('.').unwrap_or_default();
        let usages = self.catalog.definition(&format!("ProviderConfigUsage.{group}"));
        let Some(usages) = usages.filter(|_| !self.catalog.offer.kinds.is_empty()) else { return Ok(false) };
        let mut is_used = false;
        let take = |DynamicObject { data, .. }| {
            let (used, user) = (&data["providerConfigRef"], &data["resourceRef"]);
            let text = |field: &str| user[field].as_str().unwrap_or_default();
            let user = format!("{}.{}", text("kind"), text("apiVersion").split('/').next().unwrap_or_default());
            is_used |= used["name"] == *config.name
                && used["kind"].as_str().is_none_or(|used| used == kind)
                && !self.catalog.definition(&user).is_some_and(|user| self.catalog.serves(&user));
        };
        self.cluster.list(&usages.resource, config.namespace.as_deref(), take).await?;
        Ok(is_used)
    }

    async fn mark_in_use(&self, key: &Key, config: &Managed, is_in_use: bool) -> Attempt<()> {
        let Some(definition) = self.catalog.definition(&key.kind) else { return Ok(()) };
        let others = config.finalizers.iter().map(String::as_str).filter(|name| *name != IN_USE_FINALIZER);
        let finalizers: Vec<&str> = others.chain(is_in_use.then_some(IN_USE_FINALIZER)).collect();
        let patch = Patch::Merge(json!({"metadata": {"resourceVersion": config.version, "finalizers": finalizers}}));
        let (configs, params) =
            (self.cluster.objects(&definition.resource, key.namespace.as_deref()), PatchParams::default());
        let latest =
            match self.cluster.write("update a ProviderConfig", configs.patch(&key.name, &params, &patch)).await {
                Ok(latest) => Managed::from(latest),
                // Another shard was quicker, as a rule. If not, the next pass tries again.
                Err(error) if error.is_stale() => return Ok(()),
                Err(error) => return Err(error.into()),
            };
        let mut known = self.sites.configs.borrow_mut();
        if let Some(known) = known.get_mut(key).filter(|known| known.is_older_than(&latest)) {
            *known = Rc::new(latest);
        }
        Ok(())
    }
}

/// As in "the ProviderConfig `default`".
pub fn described(config: &Key) -> String {
    let title = config.title();
    let (kind, name) = title.split_once('/').unwrap_or_default();
    format!("the {kind} `{name}`")
}
