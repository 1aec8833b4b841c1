//! The provider processes that each ProviderConfig keeps running.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use futures::future::join_all;
use serde_json::json;
use settle_lifecycle::Build;
use settle_lifecycle::single::Site;
use settle_reconcile::ProviderBudget;
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::configs::described;
use super::context::Context;
use super::managed::{Key, Managed, Packed};
use super::outcome::{Attempt, Outcome};
use super::whereabouts::Whereabouts;
use crate::credentials::{Config, Login, Usage};
use crate::installed::Binding;

/// A provider's arguments take long to put together, and thousands of objects share them.
const LOGIN_FRESHNESS: Duration = Duration::from_millis(500);

/// A ProviderConfig, and the region if the provider has to be given the object's.
type StationKey = (Key, Option<String>);
/// A ProviderConfig with its spec, and what an object says of its region.
type LoginKey = (Key, Option<Packed>, Option<String>, bool);

#[derive(Default)]
pub struct Sites {
    pub configs: RefCell<BTreeMap<Key, Rc<Managed>>>,
    current: RefCell<BTreeMap<StationKey, Station>>,
    recent: RefCell<Vec<(LoginKey, Instant, StationKey)>>,
    /// Those of earlier credentials, which end with their last pass.
    retired: RefCell<Vec<Rc<Site>>>,
    /// Of the passes that find a ProviderConfig without its finalizer, one adds it.
    pub(super) guarding: Mutex<()>,
}

#[derive(Clone)]
pub struct Station {
    pub site: Rc<Site>,
    pub budget: Rc<RefCell<ProviderBudget>>,
    /// Where its credentials lead, and when that was asked.
    pub whereabouts: Rc<Mutex<Option<(Instant, Whereabouts)>>>,
}

impl Context {
    pub async fn station(&self, user: &Managed, kind: &Binding) -> Attempt<Station> {
        let (config, region) = (user.provider_config(self.provider()), user.region());
        let spec = self.guarded_config(&config, user).await?.map(|config| config.spec.clone());
        let wanted = (config.clone(), spec.clone(), region.clone(), kind.takes_region());
        if let Some(station) = self.sites.recent_station(&wanted) {
            return Ok(station);
        }
        let usage = Usage { region: region.as_deref(), type_takes_region: kind.takes_region() };
        let Login { arguments, region } = self.login(&config, spec, usage).await?;
        let key = (config, region);
        self.sites.recent.borrow_mut().push((wanted, Instant::now(), key.clone()));
        let mut current = self.sites.current.borrow_mut();
        if let Some(known) = current.get(&key).filter(|known| known.site.arguments == arguments) {
            return Ok(known.clone());
        }
        let offer = &self.catalog.offer;
        let build = Build {
            source: offer.source.clone(),
            factory: self.factory.clone(),
            schemas: offer.schemas.clone(),
            original: None,
        };
        let station = Station {
            site: Rc::new(Site::new(build, arguments, self.settings.clone(), self.parallelism)),
            budget: current
                .iter()
                .find(|(other, _)| other.0 == key.0)
                .map(|it| it.1.budget.clone())
                .unwrap_or_default(),
            whereabouts: Rc::default(),
        };
        if let Some(known) = current.insert(key.clone(), station.clone()) {
            tracing::info!(provider_config = &*key.0.name, "the credentials have changed");
            self.sites.retired.borrow_mut().push(known.site);
        }
        Ok(station)
    }

    async fn login(&self, key: &Key, spec: Option<Packed>, usage: Usage<'_>) -> Attempt<Login> {
        let block = self.catalog.offer.schemas.provider();
        let spec = match spec {
            Some(spec) => spec.open(),
            None if block.attributes.is_empty() && block.blocks.is_empty() => {
                json!({"credentials": {"source": "None"}})
            }
            None => return Err(Outcome::waiting(format!("{} does not exist", described(key)))),
        };
        let config = Config { provider: self.provider(), block, spec: &spec, namespace: key.namespace.as_deref() };
        let at_fault = |cause: String| Outcome::error(format!("{}: {cause}", described(key)));
        let mut secrets = BTreeMap::new();
        for place in config.secrets().map_err(at_fault)? {
            let value = self.cluster.secret_value(&place).await?;
            secrets.insert(place, value);
        }
        config.login(&secrets, usage).map_err(at_fault)
    }
}

impl Sites {
    fn recent_station(&self, wanted: &LoginKey) -> Option<Station> {
        let mut recent = self.recent.borrow_mut();
        recent.retain(|(_, since, _)| since.elapsed() < LOGIN_FRESHNESS);
        self.current.borrow().get(&recent.iter().find(|(key, ..)| key == wanted)?.2).cloned()
    }

    pub(super) fn has_pass(&self, config: &Key) -> bool {
        self.current.borrow().iter().any(|(key, station)| key.0 == *config && Rc::strong_count(&station.site) > 1)
    }

    pub fn all(&self) -> Vec<Rc<Site>> {
        let (current, retired) = (self.current.borrow(), self.retired.borrow());
        current.values().map(|station| station.site.clone()).chain(retired.iter().cloned()).collect()
    }

    /// Ends the processes that nothing uses any more. `is_named` says whether an object still names a configuration.
    pub async fn tidy(&self, is_named: impl Fn(&Key) -> bool) {
        let unnamed: Vec<_> = self.current.borrow_mut().extract_if(.., |(config, _), _| !is_named(config)).collect();
        self.retired.borrow_mut().extend(unnamed.into_iter().map(|(_, station)| station.site));
        let unused: Vec<_> = self.retired.borrow_mut().extract_if(.., |site| Rc::strong_count(site) == 1).collect();
        join_all(unused.iter().map(|site| site.pool.shut_down())).await;
        for site in self.all() {
            site.pool.tidy_meanwhile().await;
        }
    }
}
