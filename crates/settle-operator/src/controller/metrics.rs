//! The operator's metrics. Their labels never name an object.

use std::cell::RefCell;
use std::collections::BTreeMap;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

use super::conventions::Reason;
use crate::installed::KindName;

type Labels = Vec<(&'static str, String)>;

#[derive(Default)]
pub struct Metrics {
    passes: Family<Labels, Counter>,
    writes: Family<Labels, Counter>,
    objects: Family<Labels, Gauge>,
    shown: RefCell<BTreeMap<Labels, i64>>,
    pub leader: Gauge,
}

impl Metrics {
    pub fn registry(&self) -> Registry {
        let mut registry = Registry::with_prefix("settle_operator");
        registry.register("passes", "Passes over objects, by the reason of Synced", self.passes.clone());
        registry.register("writes", "Creates, updates, replacements and deletions", self.writes.clone());
        registry.register("objects", "Objects, by the reason of Synced", self.objects.clone());
        registry.register("leader", "Whether this replica is the one at work", self.leader.clone());
        registry
    }

    pub fn count_pass(&self, kind: &str, reason: Reason) {
        self.passes.get_or_create(&labels(kind, &[("reason", reason.name())])).inc();
    }

    pub fn count_write(&self, kind: &str, action: &str, succeeded: bool) {
        let outcome = if succeeded { "success" } else { "failure" };
        self.writes.get_or_create(&labels(kind, &[("action", action), ("outcome", outcome)])).inc();
    }

    /// A series that has emptied stays, at zero.
    pub fn show_census(&self, census: BTreeMap<(KindName, Reason), i64>) {
        let mut shown = self.shown.borrow_mut();
        shown.values_mut().for_each(|count| *count = 0);
        for ((kind, reason), count) in census {
            *shown.entry(labels(&kind, &[("reason", reason.name())])).or_default() += count;
        }
        for (labels, count) in shown.iter() {
            self.objects.get_or_create(labels).set(*count);
        }
    }
}

fn labels(kind: &str, others: &[(&'static str, &str)]) -> Labels {
    let own = [("kind", kind.split('.').next().unwrap_or_default())];
    own.iter().chain(others).map(|(name, value)| (*name, (*value).to_owned())).collect()
}
