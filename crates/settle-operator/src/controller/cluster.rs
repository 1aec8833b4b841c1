//! Calls to the API server.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::time::Duration;

use k8s_openapi::api::core::v1::Secret;
use kube::api::{ApiResource, DynamicObject, ListParams};
use kube::core::GroupVersion;
use kube::{Api, Client};
use tokio::sync::{OnceCell, Semaphore};
use tokio::time::Instant;

use super::managed::{Key, Managed};
use super::outcome::{Attempt, Outcome};
use crate::calls::{CallError, call_within};
use crate::fields::SecretKeyRef;

/// Each call at once takes a connection of its own.
const MOST_CALLS: usize = 16;
const LONGEST_CALL: Duration = Duration::from_secs(30);
const PAGE: u32 = 500;
/// Thousands of objects read one credentials Secret.
const SECRET_FRESHNESS: Duration = Duration::from_secs(1);

type SecretRead = Rc<OnceCell<Answer<Option<BTreeMap<String, Vec<u8>>>>>>;
pub type Answer<T> = Result<T, CallError>;

pub struct Cluster {
    pub client: Client,
    /// Where the state Secrets and the lease are.
    pub namespace: String,
    /// A dry run, in which every write is refused.
    pub is_dry: bool,
    calls: Semaphore,
    secrets: RefCell<HashMap<(String, String), (Instant, SecretRead)>>,
    discovered: RefCell<HashMap<(String, String), ApiResource>>,
}

impl From<CallError> for Outcome {
    fn from(error: CallError) -> Self {
        Outcome::error(error.message)
    }
}

impl Cluster {
    pub fn new(client: Client, namespace: Option<String>, is_dry: bool) -> Self {
        let namespace = namespace.unwrap_or_else(|| client.default_namespace().to_owned());
        let (secrets, discovered) = Default::default();
        Self { client, namespace, is_dry, calls: Semaphore::new(MOST_CALLS), secrets, discovered }
    }

    pub fn objects(&self, resource: &ApiResource, namespace: Option<&str>) -> Api<DynamicObject> {
        match namespace {
            Some(namespace) => Api::namespaced_with(self.client.clone(), namespace, resource),
            None => Api::all_with(self.client.clone(), resource),
        }
    }

    pub fn secrets(&self, namespace: &str) -> Api<Secret> {
        Api::namespaced(self.client.clone(), namespace)
    }

    /// `purpose` completes "cannot …".
    pub async fn call<T>(&self, purpose: &str, call: impl Future<Output = kube::Result<T>>) -> Answer<T> {
        let _turn = self.calls.acquire().await;
        call_within(LONGEST_CALL, purpose, call).await
    }

    pub async fn write<T>(&self, purpose: &str, call: impl Future<Output = kube::Result<T>>) -> Answer<T> {
        match self.is_dry {
            true => Err(CallError { code: None, message: format!("cannot {purpose} in a dry run") }),
            false => self.call(purpose, call).await,
        }
    }

    pub async fn get(&self, resource: &ApiResource, key: &Key) -> Attempt<Option<Managed>> {
        let objects = self.objects(resource, key.namespace.as_deref().map(checked_name).transpose()?);
        let purpose = format!("read {}", key.title());
        Ok(self.call(&purpose, objects.get_opt(checked_name(&key.name)?)).await?.map(Managed::from))
    }

    /// Hands over a page's objects before it asks for the next.
    pub async fn list(
        &self,
        resource: &ApiResource,
        namespace: Option<&str>,
        mut take: impl FnMut(DynamicObject),
    ) -> Attempt<()> {
        let objects = self.objects(resource, namespace.map(checked_name).transpose()?);
        let (purpose, mut params) =
            (format!("list {}.{}", resource.plural, resource.group), ListParams::default().limit(PAGE));
        loop {
            let page = self.call(&purpose, objects.list(&params)).await?;
            page.items.into_iter().for_each(&mut take);
            params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
            if params.continue_token.is_none() {
                return Ok(());
            }
        }
    }

    pub async fn discover(&self, api_version: &str, kind: &str) -> Attempt<ApiResource> {
        let key = (api_version.to_owned(), kind.to_owned());
        if let Some(resource) = self.discovered.borrow().get(&key) {
            return Ok(resource.clone());
        }
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        [group, version].into_iter().filter(|part| !part.is_empty()).try_for_each(|it| checked_name(it).map(drop))?;
        let wanted = GroupVersion::gv(group, version).with_kind(kind);
        let purpose = format!("find the kind {kind} in {api_version}");
        let (resource, _) = self.call(&purpose, kube::discovery::pinned_kind(&self.client, &wanted)).await?;
        self.discovered.borrow_mut().insert(key, resource.clone());
        Ok(resource)
    }

    pub fn forget_secret(&self, namespace: &str, name: &str) {
        self.secrets.borrow_mut().remove(&(namespace.to_owned(), name.to_owned()));
    }

    pub async fn secret_value(&self, wanted: &SecretKeyRef) -> Attempt<Vec<u8>> {
        let SecretKeyRef { name, namespace, .. } = wanted;
        let place = (checked_name(namespace)?.to_owned(), checked_name(name)?.to_owned());
        let read = {
            let mut secrets = self.secrets.borrow_mut();
            secrets.retain(|_, (began, _)| began.elapsed() < SECRET_FRESHNESS);
            secrets.entry(place).or_insert_with(|| (Instant::now(), SecretRead::default())).1.clone()
        };
        let data = read.get_or_init(|| async {
            let purpose = format!("read the Secret {namespace}/{name}");
            Ok(self.call(&purpose, self.secrets(namespace).get_opt(name)).await?.map(secret_data))
        });
        match data.await {
            Err(error) => Err(error.clone().into()),
            Ok(None) => Err(Outcome::waiting(format!("the Secret {namespace}/{name} does not exist"))),
            Ok(Some(data)) => {
                wanted.content(data).map_err(|lack| Outcome::waiting(format!("the Secret {namespace}/{name} {lack}")))
            }
        }
    }
}

pub fn secret_data(secret: Secret) -> BTreeMap<String, Vec<u8>> {
    secret.data.into_iter().flatten().map(|(key, bytes)| (key, bytes.0)).collect()
}

/// A name from a spec becomes part of a URL, where it must stay one segment.
pub fn checked_name(name: &str) -> Attempt<&str> {
    let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-' || c == '.';
    match name.starts_with(|c: char| c.is_ascii_alphanumeric()) && name.chars().all(is_allowed) {
        true => Ok(name),
        false => Err(Outcome::error(format!("{name:?} is not a Kubernetes name: use a-z, 0-9, `-` and `.`"))),
    }
}
