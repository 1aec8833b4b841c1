//! What all passes share.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use kube::api::ListParams;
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
use super::outcome::Attempt;
use super::sites::Sites;
use crate::Offer;

const SURVEY_FRESHNESS: Duration = Duration::from_secs(2);
const SURVEY_PAGE: u32 = 500;

pub struct Context {
    pub offer: Rc<Offer>,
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
    /// As in `Bucket/logs`.
    pub fn title(&self, key: &Key) -> String {
        format!("{}/{}", self.offer.kinds[key.kind].resource.kind, key.name)
    }

    pub async fn find(&self, key: &Key) -> Attempt<Option<Rc<Managed>>> {
        let known = self.estate.borrow().get(key);
        if known.is_some() || self.selector.is_none() {
            return Ok(known);
        }
        Ok(self.cluster.get(&self.offer.kinds[key.kind].resource, &key.name).await?.map(Rc::new))
    }

    pub fn holders(&self, link: &Link) -> Vec<Key> {
        self.estate.borrow().links.holders(link).cloned().collect()
    }

    /// Includes the other shards, which takes a list of all objects. Only deletions need that.
    pub async fn holders_anywhere(&self, link: &Link) -> Attempt<Vec<Key>> {
        let holders = self.holders(link);
        if self.selector.is_none() {
            return Ok(holders);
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
        Ok(links.holders(link).filter(|key| estate.get(key).is_none()).cloned().chain(holders).collect())
    }

    async fn list_links(&self) -> Attempt<Links> {
        let mut links = Links::default();
        for (position, kind) in self.offer.kinds.iter().enumerate() {
            let (objects, mut params) =
                (self.cluster.objects(&kind.resource), ListParams::default().limit(SURVEY_PAGE));
            loop {
                let page = self.cluster.call("list the other shards' objects", objects.list(&params)).await?;
                for object in page.items.into_iter().map(Managed::from) {
                    let key = Key { kind: position, name: object.name.clone() };
                    links.add(&key, &Link::all_of(&self.offer, &key, &object));
                }
                params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
                if params.continue_token.is_none() {
                    break;
                }
            }
        }
        Ok(links)
    }
}
