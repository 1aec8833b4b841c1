//! What all passes share.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use settle_converge::Settings;
use settle_provider::ProviderFactory;
use tokio::sync::Mutex;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::cluster::Cluster;
use super::estate::Estate;
use super::links::{Link, Links};
use super::managed::{Key, Managed};
use super::metrics::Metrics;
use super::outcome::{Attempt, Outcome};
use super::sites::Sites;
use crate::installed::{Catalog, KindName};

const SURVEY_FRESHNESS: Duration = Duration::from_secs(2);

pub struct Context {
    pub catalog: Rc<Catalog>,
    pub reads_crds: Cell<bool>,
    pub factory: Arc<dyn ProviderFactory>,
    pub settings: Settings,
    pub interval: Duration,
    pub parallelism: Option<usize>,
    pub selector: Option<String>,
    pub cluster: Cluster,
    pub estate: RefCell<Estate>,
    pub sites: Sites,
    pub metrics: Metrics,
    /// The links of the objects of every shard, and when they were listed.
    pub survey: Mutex<Option<(Instant, Links)>>,
    /// Once cancelled, no further call goes to a provider.
    pub halt: CancellationToken,
}

impl Context {
    /// As in `aws`.
    pub fn provider(&self) -> &str {
        &self.catalog.offer.source.name
    }

    /// Whether the estate has every object of a kind.
    fn sees_all(&self, kind: &KindName) -> bool {
        self.selector.is_none() && self.estate.borrow().listed.contains(kind)
    }

    pub async fn find(&self, key: &Key) -> Attempt<Option<Rc<Managed>>> {
        let known = self.estate.borrow().get(key);
        match self.catalog.definition(&key.kind).filter(|_| known.is_none() && !self.sees_all(&key.kind)) {
            Some(definition) => Ok(self.cluster.get(&definition.resource, key).await?.map(Rc::new)),
            None => Ok(known),
        }
    }

    /// The objects of a kind in one namespace that pass `test`, in the order of their names.
    pub async fn select(
        &self,
        kind: &KindName,
        namespace: Option<&str>,
        test: impl Fn(&Managed) -> bool,
    ) -> Attempt<Vec<Rc<Managed>>> {
        let Some(definition) = self.catalog.definition(kind).filter(|_| !self.sees_all(kind)) else {
            let estate = self.estate.borrow();
            let objects = estate.of_kind(kind).map(|(_, object)| object);
            return Ok(objects.filter(|it| it.namespace.as_deref() == namespace && test(it)).cloned().collect());
        };
        let mut found = Vec::new();
        let take = |object| found.extend(Some(Managed::from(object)).filter(&test).map(Rc::new));
        self.cluster.list(&definition.resource, namespace, take).await?;
        Ok(found)
    }

    pub fn holders(&self, link: &Link) -> Vec<Key> {
        self.estate.borrow().links.holders(link).cloned().collect()
    }

    pub async fn holders_anywhere(&self, link: &Link) -> Attempt<Vec<Key>> {
        self.anywhere(|links| links.holders(link).cloned().collect()).await
    }

    /// Includes the other shards, which takes a list of all objects. Only deletions need that.
    pub async fn anywhere(&self, keys_in: impl Fn(&Links) -> Vec<Key>) -> Attempt<Vec<Key>> {
        let own = keys_in(&self.estate.borrow().links);
        if self.selector.is_none() {
            return Ok(own);
        }
        let mut survey = self.survey.lock().await;
        let (_, links) = match survey.take().filter(|(taken, _)| taken.elapsed() < SURVEY_FRESHNESS) {
            Some(fresh) => survey.insert(fresh),
            None => {
                let links = self.list_links().await?;
                survey.insert((Instant::now(), links))
            }
        };
        let estate = self.estate.borrow();
        Ok(keys_in(links).into_iter().filter(|key| estate.get(key).is_none()).chain(own).collect())
    }

    /// Fails while a kind that passes `matters` cannot be listed.
    pub fn check_listed(&self, matters: impl Fn(&KindName) -> bool) -> Attempt<()> {
        match self.estate.borrow().unlisted.iter().find(|kind| matters(kind)) {
            Some(kind) => Err(Outcome::waiting(format!(
                "the objects of {kind} may need it, and are not listed yet; if this lasts, the operator's log says why"
            ))),
            None => Ok(()),
        }
    }

    async fn list_links(&self) -> Attempt<Links> {
        let (mut links, kinds) = (Links::default(), self.estate.borrow().listed.clone());
        for definition in kinds.iter().filter_map(|kind| self.catalog.definition(kind)) {
            if self.catalog.serves(&definition) {
                let take = |object| {
                    let object = Managed::from(object);
                    let key = Key::of(&definition.name, &object);
                    links.add(&key, &Link::all_of(&self.catalog, &key, &object));
                };
                self.cluster.list(&definition.resource, None, take).await?;
            }
        }
        Ok(links)
    }
}
