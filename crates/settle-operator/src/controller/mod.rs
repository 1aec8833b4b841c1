//! The controller: Kubernetes objects in, engine calls out.

mod cluster;
mod configs;
mod context;
mod conventions;
mod dossier;
mod dry_run;
mod estate;
mod handle;
mod journal;
mod links;
mod managed;
mod memory;
mod metrics;
mod outcome;
mod pass;
mod pointers;
mod queue;
mod request;
mod sites;
mod start;
mod watch;
mod whereabouts;
mod work;

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use futures::future::LocalBoxFuture;
use settle_converge::Settings;
use settle_provider::ProviderFactory;
use settle_reconcile::{Health, serve};
use settle_syntax::Diagnostic;
use sha2::{Digest, Sha256};
use tokio_util::sync::CancellationToken;

use self::cluster::{Cluster, checked_name};
use self::context::Context;
pub use self::dry_run::{Forecast, dry_run};
use self::estate::Estate;
use self::start::check_cluster;
use crate::installed::Catalog;
use crate::{Offer, calls, lease};

pub struct Operator {
    pub offer: Offer,
    pub factory: Arc<dyn ProviderFactory>,
    pub settings: Settings,
    /// The time between two looks at an object that has not changed.
    pub interval: Duration,
    /// For the state Secrets and the lease. The default is the client's.
    pub namespace: Option<String>,
    /// A label selector, which makes this one shard of an estate.
    pub selector: Option<String>,
    pub lease: Option<String>,
    pub elects_leader: bool,
    pub listen: Option<String>,
    pub parallelism: Option<usize>,
    pub stop: CancellationToken,
}

impl Operator {
    async fn connect(&self, is_dry: bool) -> Result<Context, Diagnostic> {
        let client = calls::connect().await?;
        let catalog = Rc::new(Catalog::new(self.offer.clone(), self.settings.clone()));
        let (sites, metrics, survey) = Default::default();
        Ok(Context {
            estate: RefCell::new(Estate::new(catalog.clone())),
            catalog,
            reads_crds: true.into(),
            factory: self.factory.clone(),
            settings: self.settings.clone(),
            interval: self.interval,
            parallelism: self.parallelism,
            selector: self.selector.clone(),
            cluster: Cluster::new(client, self.namespace.clone(), is_dry),
            sites,
            metrics,
            survey,
            halt: self.stop.child_token(),
        })
    }
}

/// Runs until `operator.stop`, or until the lease is lost.
pub fn run(operator: Operator) -> LocalBoxFuture<'static, Result<(), Diagnostic>> {
    Box::pin(async move {
        let (context, stop) = (operator.connect(false).await?, operator.stop);
        let lease_name = operator.lease.unwrap_or_else(|| default_lease(&context));
        for name in [&context.cluster.namespace, &lease_name] {
            checked_name(name)
                .map_err(|outcome| Diagnostic::error(outcome.message).help("correct -namespace or -lease"))?;
        }
        let health = Health::default();
        if let Some(address) = &operator.listen {
            serve(address, context.metrics.registry(), health.clone()).await?;
        }
        let Some(()) = stop.run_until_cancelled(check_cluster(&context)).await.transpose()? else { return Ok(()) };
        // A replica that waits for the lease is ready too, or a rolling update would never end the old leader.
        health.set_ready(true);
        if !operator.elects_leader {
            lead(&context).await;
            return Ok(());
        }
        let Cluster { client, namespace, .. } = &context.cluster;
        let Some(leadership) = lease::lead(client.clone(), namespace, &lease_name, &stop).await else { return Ok(()) };
        let halt_when_lost = async {
            context.halt.run_until_cancelled(leadership.lost.cancelled()).await;
            context.halt.cancel();
        };
        tokio::join!(biased; halt_when_lost, lead(&context));
        if leadership.lost.is_cancelled() {
            let error =
                Diagnostic::error(format!("the lease {namespace}/{lease_name} was lost, so this replica stopped"));
            return Err(error.help("start it again; if this recurs, check that the API server answers within seconds"));
        }
        leadership.release().await;
        Ok(())
    })
}

async fn lead(context: &Context) {
    context.metrics.leader.set(1);
    tracing::info!(provider = %context.catalog.offer.source, "the operator has started");
    work::work(context).await;
    tracing::info!("the operator has stopped");
}

/// Replicas of one shard share it. The types are left out, so that an update that adds one has a single leader.
fn default_lease(context: &Context) -> String {
    let shard = context.selector.as_ref().map(|selector| format!("-{:.8x}", Sha256::digest(selector)));
    format!("settle-{}{}", context.provider().replace('_', "-"), shard.unwrap_or_default())
}
