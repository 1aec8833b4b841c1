//! Keeps `spec.conversion` of the provider's CRDs pointed at the webhook.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use futures::StreamExt;
use futures::stream::BoxStream;
use kube::ResourceExt;
use kube::runtime::WatchStreamExt;
use kube::runtime::watcher::{self, Event, watcher};
use settle_syntax::Diagnostic;
use tokio::time::{MissedTickBehavior, interval};

use super::definition::{Definition, EARLIER, PAGE_SIZE};
use super::endpoint::is_settles;
use super::versions::Versions;
use super::webhook::Webhook;
use crate::calls::CallError;

/// The first write and three corrections. Each write makes the API server drop the kind's caches and watches.
const MOST_WRITES: u32 = 4;
const RETRY_INTERVAL: Duration = Duration::from_secs(10);

type Events = BoxStream<'static, watcher::Result<Event<Definition>>>;
type Choice = Box<dyn Fn(&str, &str) -> bool + Send>;

struct Pointer {
    webhook: Webhook,
    is_taken: Choice,
    /// By the name of the CRD.
    writes: HashMap<String, u32>,
    to_retry: BTreeSet<String>,
}

pub async fn start(webhook: Webhook, is_taken: Choice) -> Result<(), Diagnostic> {
    let config = watcher::Config::default().page_size(PAGE_SIZE);
    let mut events = watcher(webhook.definitions.api.clone(), config).default_backoff().boxed();
    let stop = webhook.stop.clone();
    let mut pointer = Pointer { webhook, is_taken, writes: HashMap::new(), to_retry: BTreeSet::new() };
    while let Some(event) = events.next().await {
        if matches!(event, Ok(Event::InitDone)) {
            break;
        }
        match pointer.see(event).await {
            Err(failure) if failure.is_refusal() => return Err(failure.into()),
            outcome => log(outcome),
        }
    }
    tokio::spawn(stop.run_until_cancelled_owned(pointer.follow(events)));
    Ok(())
}

fn log(outcome: Result<(), CallError>) {
    if let Some(failure) = outcome.err().filter(|failure| !failure.is_conflict()) {
        tracing::warn!(error = failure.message, "conversions are not taken over yet; trying again");
    }
}

impl Pointer {
    async fn follow(mut self, mut events: Events) {
        let mut retries = interval(RETRY_INTERVAL);
        retries.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                Some(event) = events.next() => log(self.see(event).await),
                _ = retries.tick() => {
                    for name in self.to_retry.clone() {
                        log(self.retry(&name).await);
                    }
                }
            }
        }
    }

    async fn see(&mut self, event: watcher::Result<Event<Definition>>) -> Result<(), CallError> {
        match event {
            Ok(Event::InitApply(crd) | Event::Apply(crd)) => return self.attend(&crd).await,
            Ok(Event::Delete(crd)) => drop(self.writes.remove(&crd.name_any())),
            Ok(Event::Init | Event::InitDone) => {}
            // The watch is too old, and the watcher lists again.
            Err(watcher::Error::WatchError(status)) if status.code == 410 => {}
            Err(watcher::Error::InitialListFailed(error)) => return Err(CallError::of("list CRDs", error)),
            Err(error) => return Err(CallError { code: None, message: format!("cannot watch CRDs: {error}") }),
        }
        Ok(())
    }

    async fn retry(&mut self, name: &str) -> Result<(), CallError> {
        let crd = self.webhook.definitions.get(name).await?;
        self.to_retry.remove(name);
        match crd {
            Some(crd) => self.attend(&crd).await,
            None => Ok(()),
        }
    }

    async fn attend(&mut self, crd: &Definition) -> Result<(), CallError> {
        let (name, present) = (crd.name_any(), &crd.spec.conversion);
        let is_ours =
            self.webhook.definitions.includes(&name) && (self.is_taken)(&crd.spec.group, &crd.spec.names.kind);
        if !is_ours || !needs_webhook(crd) {
            return Ok(());
        }
        if is_settles(present) && *present != self.webhook.conversion(&name) {
            self.webhook.reload_certificate().await;
        }
        let wanted = self.webhook.conversion(&name);
        if *present == wanted {
            return Ok(());
        }
        let writes = self.writes.entry(name.clone()).or_default();
        if *writes >= MOST_WRITES {
            if std::mem::replace(writes, MOST_WRITES + 1) == MOST_WRITES {
                give_up(&name, is_settles(present));
            }
            return Ok(());
        }
        let earlier =
            if is_settles(present) { crd.annotations().get(EARLIER).cloned() } else { Some(present.to_string()) };
        if let Err(failure) = self.webhook.definitions.set_conversion(crd, &wanted, earlier).await {
            self.to_retry.insert(name);
            return Err(failure);
        }
        *writes += 1;
        tracing::info!(crd = name, "took over the conversions of a CRD");
        Ok(())
    }
}

/// A dead webhook breaks even versions that are alike, and a version that is no longer served may still be in etcd.
fn needs_webhook(crd: &Definition) -> bool {
    let differ = || {
        let versions = Versions::of(crd).inspect_err(|error| tracing::warn!("{}", error.summary));
        versions.is_ok_and(|versions| versions.differ())
    };
    crd.spec.versions.len() > 1 && (crd.spec.conversion["strategy"] == "Webhook" || differ())
}

fn give_up(crd: &str, is_another_operator: bool) {
    let help = match is_another_operator {
        true => "give every operator of this provider the same namespace and -conversion flags, then restart them",
        false => {
            "pause the Provider's revision with the annotation crossplane.io/paused=true, then restart the operator"
        }
    };
    tracing::warn!(crd, help, "something keeps changing `spec.conversion` of this CRD, so it is now left alone");
}
