//! The metrics and the readiness of the folders in one process.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use jiff::Timestamp;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use super::pass::{Ending, Report};
use super::remainder::Cause;
use crate::Health;

type Labels = Vec<(&'static str, String)>;

/// Clones share their values.
#[derive(Clone)]
pub struct Metrics {
    passes: Family<Labels, Counter>,
    pass_seconds: Family<Labels, Histogram>,
    failures_in_a_row: Family<Labels, Gauge>,
    last_success: Family<Labels, Gauge>,
    writes: Family<Labels, Counter>,
    retries: Family<Labels, Counter>,
    objects: Family<Labels, Gauge>,
    unsettled: Family<Labels, Gauge>,
    health: Health,
    /// The folders whose last pass has failed, or that have not had one.
    unready: Arc<Mutex<BTreeSet<String>>>,
}

#[derive(Clone)]
pub struct FolderMetrics {
    all: Metrics,
    folder: String,
}

impl Metrics {
    pub fn new(health: Health) -> Self {
        let (passes, failures_in_a_row, last_success, writes, retries, objects, unsettled, unready) =
            Default::default();
        let from_10_ms_to_45_minutes: fn() -> Histogram = || Histogram::new(exponential_buckets(0.01, 4.0, 10));
        let pass_seconds = Family::new_with_constructor(from_10_ms_to_45_minutes);
        Self {
            passes,
            pass_seconds,
            failures_in_a_row,
            last_success,
            writes,
            retries,
            objects,
            unsettled,
            health,
            unready,
        }
    }

    pub fn registry(&self) -> Registry {
        let (mut registry, all) = (Registry::with_prefix("settle_reconcile"), self.clone());
        registry.register("passes", "Passes, by how they ended", all.passes);
        registry.register("pass_duration_seconds", "How long passes took", all.pass_seconds);
        registry.register("consecutive_failures", "Passes in a row that have failed", all.failures_in_a_row);
        registry.register("last_success_timestamp_seconds", "When a pass last ended without error", all.last_success);
        registry.register("writes", "Creates, updates, deletes and forgets", all.writes);
        registry.register("retries", "Calls to providers that were repeated", all.retries);
        registry.register("objects", "Managed objects in the state", all.objects);
        registry.register("unsettled_objects", "Objects that are not as configured, by reason", all.unsettled);
        registry
    }

    /// Adds a folder, with its counters at zero so that their first increase shows in a rate.
    pub fn of_folder(&self, folder: &str) -> FolderMetrics {
        let metrics = FolderMetrics { all: self.clone(), folder: folder.to_owned() };
        for outcome in Ending::ALL {
            drop(self.passes.get_or_create(&metrics.labels([("outcome", outcome.name())])));
        }
        for action in ["create", "update", "delete", "forget"] {
            [true, false].into_iter().for_each(|succeeded| drop(metrics.writes(action, succeeded)));
        }
        drop(self.retries.get_or_create(&metrics.labels([])));
        drop(self.last_success.get_or_create(&metrics.labels([])));
        metrics.set_ready(false);
        metrics
    }
}

impl FolderMetrics {
    pub fn folder(&self) -> &str {
        &self.folder
    }

    /// For a folder that no longer has a loop. Its counters stay, and nothing says any more that it is unwell.
    pub fn retire(&self) {
        let (all, labels) = (&self.all, self.labels([]));
        for gauge in [&all.failures_in_a_row, &all.last_success, &all.objects] {
            gauge.remove(&labels);
        }
        for cause in Cause::ALL {
            all.unsettled.remove(&self.labels([("reason", cause.name())]));
        }
        self.set_ready(true);
    }

    pub(super) fn note_write(&self, action: &str, succeeded: bool) {
        self.writes(action, succeeded).inc();
    }

    pub(super) fn note_retry(&self) {
        self.all.retries.get_or_create(&self.labels([])).inc();
    }

    pub(super) fn note_pass(&self, report: &Report, elapsed: Duration, failures: u32) {
        let (all, labels) = (&self.all, self.labels([]));
        if let Some(remainder) = &report.remainder {
            all.objects.get_or_create(&labels).set(remainder.objects as i64);
            for cause in Cause::ALL {
                let count = remainder.unsettled.values().filter(|other| **other == cause).count();
                all.unsettled.get_or_create(&self.labels([("reason", cause.name())])).set(count as i64);
            }
        }
        match report.outcome {
            Ending::Settled | Ending::Unsettled => {
                all.last_success.get_or_create(&labels).set(Timestamp::now().as_second());
                self.set_ready(true);
            }
            Ending::Failed => self.set_ready(false),
            Ending::Locked | Ending::Abandoned => {}
        }
        all.failures_in_a_row.get_or_create(&labels).set(failures.into());
        all.pass_seconds.get_or_create(&labels).observe(elapsed.as_secs_f64());
        // Last, so that whoever sees a pass counted sees the rest of it.
        all.passes.get_or_create(&self.labels([("outcome", report.outcome.name())])).inc();
    }

    fn writes(&self, action: &str, succeeded: bool) -> Counter {
        let result = if succeeded { "succeeded" } else { "failed" };
        self.all.writes.get_or_create_owned(&self.labels([("action", action), ("result", result)]))
    }

    fn set_ready(&self, is_ready: bool) {
        let mut unready = self.all.unready.lock().unwrap_or_else(PoisonError::into_inner);
        match is_ready {
            true => unready.remove(&self.folder),
            false => unready.insert(self.folder.clone()),
        };
        self.all.health.set_ready(unready.is_empty());
    }

    fn labels<const N: usize>(&self, more: [(&'static str, &str); N]) -> Labels {
        let all = [("folder", self.folder.as_str())].into_iter().chain(more);
        all.map(|(name, value)| (name, value.to_owned())).collect()
    }
}
