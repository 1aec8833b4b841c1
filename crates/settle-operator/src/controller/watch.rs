//! Keeps the catalog, the estate and the ProviderConfigs up to date with the cluster.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::rc::Rc;

use futures::stream::{AbortHandle, LocalBoxStream, SelectAll, StreamExt, abortable};
use kube::Api;
use kube::api::DynamicObject;
use kube::runtime::WatchStreamExt;
use kube::runtime::watcher::{self, Event, watcher};

use super::context::Context;
use super::links::Link;
use super::managed::{Key, Managed};
use crate::installed::{CRD_PAGE, Crd, Definition, KindName, Role};

/// A page is held in memory several times over while it is decoded.
const PAGE: u32 = 200;
/// An API server turns away a burst of 2,000 lists.
const MOST_FIRST_LISTS: usize = 8;

enum News {
    Crd(watcher::Result<Event<Crd>>),
    Object(Rc<Definition>, watcher::Result<Event<DynamicObject>>),
}

pub struct Watches<'c> {
    context: &'c Context,
    news: SelectAll<LocalBoxStream<'static, News>>,
    /// The CRDs that were known before a list that is under way, and have not come up in it yet.
    unconfirmed_kinds: Option<HashSet<KindName>>,
    waiting: VecDeque<Rc<Definition>>,
    /// The kinds whose first list has neither ended nor failed.
    starting: HashSet<KindName>,
    running: BTreeMap<KindName, Watch>,
}

struct Watch {
    stop: AbortHandle,
    /// As `unconfirmed_kinds`, of its objects.
    unconfirmed: HashSet<Key>,
    error: Option<String>,
}

impl<'c> Watches<'c> {
    pub fn start(context: &'c Context) -> Self {
        // Each watch has a connection of its own, and many systems start a process with a limit of 1,024.
        settle_sys::raise_file_limit();

        let (news, unconfirmed_kinds, waiting, starting, running) = Default::default();
        let mut watches = Self { context, news, unconfirmed_kinds, waiting, starting, running };
        if context.reads_crds.get() {
            let config = watcher::Config::default().page_size(CRD_PAGE);
            let crds = watcher(Api::all(context.cluster.client.clone()), config).default_backoff();
            watches.news.push(crds.map(News::Crd).boxed_local());
            watches.unconfirmed_kinds = Some(HashSet::new());
        }
        context.catalog.definitions().into_iter().for_each(|definition| watches.enlist(definition));
        watches
    }

    /// Follows until each kind has been listed, or has failed to be.
    pub async fn catch_up(&mut self) {
        while self.unconfirmed_kinds.is_some() || !self.waiting.is_empty() || !self.starting.is_empty() {
            self.follow().await;
        }
    }

    /// Why some kinds could not be listed.
    pub fn errors(&self) -> impl Iterator<Item = (&KindName, &String)> {
        let unlisted = |kind| self.context.estate.borrow().unlisted.contains::<KindName>(kind);
        self.running.iter().filter(move |it| unlisted(it.0)).filter_map(|(kind, it)| Some((kind, it.error.as_ref()?)))
    }

    /// Waits for one piece of news, and takes it in.
    pub async fn follow(&mut self) {
        // Links are made from what the catalog has, so it comes first.
        while self.unconfirmed_kinds.is_none()
            && self.starting.len() < MOST_FIRST_LISTS
            && let Some(definition) = self.waiting.pop_front()
        {
            self.watch(definition);
        }
        match self.news.next().await {
            Some(News::Crd(Ok(event))) => self.take_crd(event),
            Some(News::Crd(Err(error))) => tracing::warn!(%error, "the watch of CRDs failed, and is tried again"),
            Some(News::Object(definition, Ok(event))) => self.take_object(&definition, event),
            Some(News::Object(definition, Err(error))) => self.take_error(&definition.name, &error),
            None => std::future::pending().await,
        }
    }

    fn take_crd(&mut self, event: Event<Crd>) {
        let catalog = &self.context.catalog;
        match event {
            Event::Init => {
                self.unconfirmed_kinds = Some(catalog.definitions().iter().map(|it| it.name.clone()).collect())
            }
            Event::Apply(crd) | Event::InitApply(crd) => {
                if let Some(kinds) = &mut self.unconfirmed_kinds {
                    kinds.remove(&crd.kind_name());
                }
                if let Some(definition) =
                    Some(&crd).filter(|crd| crd.is_established()).and_then(|crd| catalog.learn(crd))
                {
                    self.enlist(definition);
                }
            }
            Event::Delete(crd) => self.drop_kind(&crd.kind_name()),
            Event::InitDone => {
                self.unconfirmed_kinds.take().into_iter().flatten().for_each(|kind| self.drop_kind(&kind))
            }
        }
    }

    fn enlist(&mut self, definition: Rc<Definition>) {
        self.end_watch(&definition.name);
        if definition.role == Role::ProviderConfig || self.context.catalog.serves(&definition) {
            self.context.estate.borrow_mut().unlisted.insert(definition.name.clone());
            self.waiting.push_back(definition);
        } else {
            self.known_keys(&definition.name).iter().for_each(|key| self.forget(key));
        }
    }

    fn watch(&mut self, definition: Rc<Definition>) {
        let mut config = watcher::Config::default().page_size(PAGE);
        config.label_selector = self.context.selector.clone().filter(|_| definition.role == Role::Managed);
        let events = watcher(self.context.cluster.objects(&definition.resource, None), config).default_backoff();
        let name = definition.name.clone();
        let (events, stop) = abortable(events.map(move |event| News::Object(definition.clone(), event)));
        self.news.push(events.boxed_local());
        self.starting.insert(name.clone());
        self.running.insert(name, Watch { stop, unconfirmed: HashSet::new(), error: None });
    }

    fn end_watch(&mut self, kind: &KindName) {
        self.running.remove(kind).into_iter().for_each(|watch| watch.stop.abort());
        self.waiting.retain(|definition| definition.name != *kind);
        self.starting.remove(kind);
        let mut estate = self.context.estate.borrow_mut();
        estate.listed.remove(kind);
        estate.unlisted.remove(kind);
    }

    fn drop_kind(&mut self, kind: &KindName) {
        self.end_watch(kind);
        self.known_keys(kind).iter().for_each(|key| self.forget(key));
        self.context.catalog.forget(kind);
    }

    /// One kind that cannot be listed does not hold up the others.
    fn take_error(&mut self, kind: &KindName, error: &watcher::Error) {
        use watcher::Error::{InitialListFailed, WatchError, WatchStartFailed};
        let code = match error {
            InitialListFailed(kube::Error::Api(status)) | WatchStartFailed(kube::Error::Api(status)) => status.code,
            WatchError(status) => status.code,
            _ => 0,
        };
        // The API server asks for patience while it prepares a kind, and for a new list when a watch is old.
        let Some(watch) = self.running.get_mut(kind).filter(|_| code != 429 && code != 410) else { return };
        self.starting.remove(kind);
        let error = error.to_string();
        if watch.error.replace(error.clone()).is_none() {
            let advice = if code == 403 { "; apply what `settle operator manifests` prints again" } else { "" };
            tracing::warn!(%kind, error, "a watch failed, and is tried again{advice}");
        }
    }

    fn take_object(&mut self, definition: &Definition, event: Event<DynamicObject>) {
        let kind = &definition.name;
        let known = matches!(event, Event::Init).then(|| self.known_keys(kind));
        let Some(watch) = self.running.get_mut(kind) else { return };
        match event {
            Event::Init => watch.unconfirmed = known.into_iter().flatten().collect(),
            Event::InitApply(mut object) => {
                let resource = &definition.resource;
                object.types.get_or_insert_default().api_version.clone_from(&resource.api_version);
                let object = Managed::from(object);
                watch.unconfirmed.remove(&Key::of(kind, &object));
                self.see(definition, object, true);
            }
            Event::InitDone => {
                watch.error = None;
                std::mem::take(&mut watch.unconfirmed).iter().for_each(|key| self.forget(key));
                self.starting.remove(kind);
                let mut estate = self.context.estate.borrow_mut();
                estate.unlisted.remove(kind);
                estate.listed.insert(kind.clone());
            }
            Event::Apply(object) => self.see(definition, object.into(), false),
            Event::Delete(object) => self.forget(&Key::of(kind, &object.into())),
        }
    }

    fn known_keys(&self, kind: &KindName) -> Vec<Key> {
        let (estate, configs) = (self.context.estate.borrow(), self.context.sites.configs.borrow());
        estate
            .of_kind(kind)
            .map(|(key, _)| key)
            .chain(configs.keys().filter(|key| key.kind == *kind))
            .cloned()
            .collect()
    }

    /// A list is believed whatever its versions, which start lower in a cluster that was restored from a backup.
    fn see(&self, definition: &Definition, object: Managed, is_listed: bool) {
        let (key, mut estate) = (Key::of(&definition.name, &object), self.context.estate.borrow_mut());
        let object = Rc::new(object);
        match definition.role {
            Role::Managed if is_listed => estate.put(&key, object),
            Role::Managed => estate.see(&key, object),
            Role::ProviderConfig | Role::Usage => {
                let before = self.context.sites.configs.borrow_mut().insert(key.clone(), object.clone());
                if before.is_none_or(|before| before.spec != object.spec) {
                    estate.wake_holders(&Link::Names(key));
                }
            }
        }
    }

    fn forget(&self, key: &Key) {
        self.context.estate.borrow_mut().remove(key);
        self.context.sites.configs.borrow_mut().remove(key);
    }
}
