//! Kubernetes events, each with a line in the log.

use jiff::Timestamp;
use k8s_openapi::api::core::v1::ObjectReference;
use k8s_openapi::api::events::v1::Event;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{MicroTime, ObjectMeta};
use kube::Api;
use kube::api::PostParams;

use super::Visit;

/// Where Kubernetes keeps the events of cluster-scoped objects.
const NAMESPACE: &str = "default";
const LONGEST_NOTE: usize = 1024;

impl Visit<'_> {
    pub(super) async fn event(&self, reason: &str, note: &str) {
        if self.context.cluster.is_dry {
            return;
        }
        tracing::info!(reason, "{note}");
        self.publish_event("Normal", reason, note).await;
    }

    pub(super) async fn warn(&self, reason: &str, note: &str) {
        tracing::warn!(reason, "{note}");
        self.publish_event("Warning", reason, note).await;
    }

    async fn publish_event(&self, severity: &str, reason: &str, note: &str) {
        let (cluster, owner) = (&self.context.cluster, self.handle.as_owner());
        let namespace = self.handle.key.namespace.as_deref();
        let event = Event {
            metadata: ObjectMeta { name: Some(format!("{}.{:x}", owner.uid, fastrand::u64(..))), ..Default::default() },
            regarding: Some(ObjectReference {
                api_version: Some(owner.api_version),
                kind: Some(owner.kind),
                name: Some(owner.name),
                namespace: namespace.map(str::to_owned),
                uid: Some(owner.uid),
                ..ObjectReference::default()
            }),
            event_time: Some(MicroTime(Timestamp::now())),
            type_: Some(severity.to_owned()),
            reason: Some(reason.to_owned()),
            note: Some(note[..note.floor_char_boundary(LONGEST_NOTE)].to_owned()),
            action: Some("Reconcile".to_owned()),
            reporting_controller: Some("settle".to_owned()),
            reporting_instance: Some(format!("settle-{}", self.context.provider())),
            ..Event::default()
        };
        let (events, params) =
            (Api::<Event>::namespaced(cluster.client.clone(), namespace.unwrap_or(NAMESPACE)), PostParams::default());
        if let Err(error) = cluster.write("record an event", events.create(&params, &event)).await {
            tracing::warn!(%error, "an event is only in this log");
        }
    }
}
