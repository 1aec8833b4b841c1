//! ProviderConfigs, and the provider processes that each one keeps running.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use futures::future::join_all;
use kube::api::{Patch, PatchParams};
use serde::Deserialize;
use serde_json::json;
use settle_lifecycle::Build;
use settle_lifecycle::single::Site;
use settle_reconcile::ProviderBudget;
use settle_value::{Marks, Value};
use tokio::sync::Mutex;

use super::context::Context;
use super::conventions::{FINALIZER, IN_USE_FINALIZER};
use super::links::Link;
use super::managed::Managed;
use super::outcome::{Attempt, Outcome};
use crate::fields::{self, SecretKeyRef};

/// Not every provider's schema calls its credentials sensitive.
const SECRET_WORDS: [&str; 7] = ["token", "secret", "password", "key", "credential", "auth", "header"];

#[derive(Default)]
pub struct Sites {
    pub configs: RefCell<BTreeMap<Rc<str>, Rc<Managed>>>,
    current: RefCell<BTreeMap<String, Station>>,
    /// Those of earlier credentials, which end with their last pass.
    retired: RefCell<Vec<Rc<Site>>>,
    /// Of the passes that find a ProviderConfig without its finalizer, one adds it.
    guarding: Mutex<()>,
}

#[derive(Clone)]
pub struct Station {
    pub site: Rc<Site>,
    pub budget: Rc<RefCell<ProviderBudget>>,
}

impl Context {
    pub async fn station(&self, user: &Managed) -> Attempt<Station> {
        let name = user.provider_config();
        let arguments = self.provider_arguments(name, self.guarded_config(name, user).await?).await?;
        let mut current = self.sites.current.borrow_mut();
        let known = current.get(name).cloned();
        if let Some(known) = known.clone().filter(|known| known.site.arguments == arguments) {
            return Ok(known);
        }
        let (source, schemas) = (self.offer.source.clone(), self.offer.schemas.clone());
        let build = Build { source, factory: self.factory.clone(), schemas };
        let site = Rc::new(Site::new(build, arguments, self.settings.clone(), self.parallelism));
        let station = Station { site, budget: known.as_ref().map(|known| known.budget.clone()).unwrap_or_default() };
        if let Some(known) = known {
            tracing::info!(provider_config = name, "the credentials have changed");
            self.sites.retired.borrow_mut().push(known.site);
        }
        current.insert(name.to_owned(), station.clone());
        Ok(station)
    }

    async fn provider_arguments(&self, name: &str, config: Option<Rc<Managed>>) -> Attempt<Value> {
        let block = self.offer.schemas.provider();
        let at_fault = |cause: String| Outcome::error(format!("the ProviderConfig `{name}`: {cause}"));
        let json = match config.as_ref().map(|config| &config.spec["credentials"]) {
            Some(credentials) if credentials["source"] == "Secret" => {
                let place = SecretKeyRef::deserialize(&credentials["secretRef"])
                    .map_err(|_| at_fault("spec.credentials.secretRef needs a name, a namespace and a key".into()))?;
                self.cluster.secret_value(&place).await?
            }
            None if !block.attributes.is_empty() || !block.blocks.is_empty() => {
                return Err(Outcome::waiting(format!("the ProviderConfig `{name}` does not exist")));
            }
            _ => b"{}".to_vec(),
        };
        let arguments = fields::provider_arguments(block, &json).map_err(at_fault)?;
        Ok(arguments.map_children(|step, value| {
            let is_secret = step.name().is_some_and(|name| SECRET_WORDS.iter().any(|word| name.contains(word)));
            if is_secret && !value.is_null() { value.clone().with_marks(Marks::SENSITIVE) } else { value.clone() }
        }))
    }

    /// A ProviderConfig has its finalizer before anything is created with it.
    async fn guarded_config(&self, name: &str, user: &Managed) -> Attempt<Option<Rc<Managed>>> {
        let _turn = self.sites.guarding.lock().await;
        let Some(config) = self.sites.configs.borrow().get(name).cloned() else { return Ok(None) };
        if config.is_deleted && !user.has_finalizer(FINALIZER) {
            return Err(Outcome::waiting(format!("the ProviderConfig `{name}` is being deleted")));
        }
        if !config.is_deleted && !config.has_finalizer(IN_USE_FINALIZER) {
            self.mark_in_use(&config, true).await?;
        }
        Ok(Some(config))
    }

    /// Lets a deleted ProviderConfig go, once the last object that needs its credentials has gone.
    pub async fn release_provider_configs(&self) -> Attempt<()> {
        let configs: Vec<Rc<Managed>> = self.sites.configs.borrow().values().cloned().collect();
        for config in configs.iter().filter(|config| config.is_deleted && config.has_finalizer(IN_USE_FINALIZER)) {
            // A pass that is under way may be about to create.
            if !self.sites.has_pass(&config.name)
                && self.holders_anywhere(&Link::Uses(config.name.to_string())).await?.is_empty()
            {
                self.mark_in_use(config, false).await?;
            }
        }
        Ok(())
    }

    async fn mark_in_use(&self, config: &Managed, is_in_use: bool) -> Attempt<()> {
        let others = config.finalizers.iter().map(String::as_str).filter(|name| *name != IN_USE_FINALIZER);
        let finalizers: Vec<&str> = others.chain(is_in_use.then_some(IN_USE_FINALIZER)).collect();
        let patch = Patch::Merge(json!({"metadata": {"resourceVersion": config.version, "finalizers": finalizers}}));
        let (configs, params) = (self.cluster.objects(&self.offer.provider_config), PatchParams::default());
        let latest =
            match self.cluster.call("update a ProviderConfig", configs.patch(&config.name, &params, &patch)).await {
                Ok(latest) => Managed::from(latest),
                // Another shard was quicker, as a rule. If not, the next pass tries again.
                Err(error) if error.is_stale() => return Ok(()),
                Err(error) => return Err(error.into()),
            };
        let mut known = self.sites.configs.borrow_mut();
        if let Some(known) = known.get_mut(&config.name).filter(|known| known.is_older_than(&latest)) {
            *known = Rc::new(latest);
        }
        Ok(())
    }
}

impl Sites {
    fn has_pass(&self, name: &str) -> bool {
        self.current.borrow().get(name).is_some_and(|station| Rc::strong_count(&station.site) > 1)
    }

    pub fn all(&self) -> Vec<Rc<Site>> {
        let (current, retired) = (self.current.borrow(), self.retired.borrow());
        current.values().map(|station| station.site.clone()).chain(retired.iter().cloned()).collect()
    }

    /// Ends the processes that nothing uses any more. `is_named` says whether an object still names a configuration.
    pub async fn tidy(&self, is_named: impl Fn(&str) -> bool) {
        let unnamed: Vec<_> = self.current.borrow_mut().extract_if(.., |name, _| !is_named(name)).collect();
        self.retired.borrow_mut().extend(unnamed.into_iter().map(|(_, station)| station.site));
        let unused: Vec<_> = self.retired.borrow_mut().extract_if(.., |site| Rc::strong_count(site) == 1).collect();
        join_all(unused.iter().map(|site| site.pool.shut_down())).await;
        for site in self.all() {
            site.pool.tidy().await;
        }
    }
}
