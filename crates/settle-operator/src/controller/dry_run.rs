//! One pass over every object, in which nothing is written: what a takeover would do.

use std::rc::Rc;

use futures::StreamExt;
use futures::future::LocalBoxFuture;
use futures::future::join_all;
use serde::Serialize;
use settle_syntax::Diagnostic;

use super::conventions::Reason;
use super::estate::Recall;
use super::managed::{Key, Managed};
use super::start::check_cluster;
use super::watch::Watches;
use super::{Operator, pass};

const MOST_PASSES: usize = 64;

#[derive(Debug, Serialize)]
pub struct Forecast {
    /// As in `Bucket.s3.aws.upbound.io/logs`, or the kind alone if its objects cannot be listed.
    pub object: String,
    /// `keep`, `create`, `update`, `replace`, `delete`, `release`, `wait` or `stop`.
    pub action: &'static str,
    /// The reason that `Synced` would have.
    pub reason: &'static str,
    pub notes: Vec<String>,
}

/// Hands over each forecast, in the order of kinds and names.
pub fn dry_run<'a>(
    operator: Operator,
    tell: &'a mut dyn FnMut(Forecast) -> Result<(), Diagnostic>,
) -> LocalBoxFuture<'a, Result<(), Diagnostic>> {
    Box::pin(async move {
        let context = &operator.connect(true).await?;
        let rehearse = async {
            check_cluster(context).await?;
            let mut watches = Watches::start(context);
            watches.catch_up().await;
            for (kind, error) in watches.errors() {
                let notes = vec![error.clone()];
                tell(Forecast { object: kind.to_string(), action: "stop", reason: Reason::Error.name(), notes })?;
            }
            drop(watches);
            let objects: Vec<(Key, Rc<Managed>)> =
                context.estate.borrow().all().map(|(key, object)| (key.clone(), object.clone())).collect();
            let passes =
                objects.into_iter().map(|(key, object)| Box::pin(pass::run(context, key, object, Recall::default())));
            let mut passes = futures::stream::iter(passes).buffered(MOST_PASSES);
            while let Some((_, forecast)) = passes.next().await {
                tell(forecast)?;
            }
            Ok(())
        };
        let result = context.halt.run_until_cancelled(rehearse).await;
        join_all(context.sites.all().iter().map(|site| site.pool.shut_down())).await;
        result.unwrap_or_else(|| Err(Diagnostic::error("the dry run was interrupted")))
    })
}
