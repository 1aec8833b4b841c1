//! The leader's work: passes as they fall due, housekeeping, and an orderly end.

use std::convert::Infallible;
use std::pin::pin;
use std::rc::Rc;
use std::time::Duration;

use futures::StreamExt;
use futures::future::{OptionFuture, join_all};
use futures::stream::FuturesUnordered;
use tokio::time::{sleep, sleep_until, timeout};

use super::context::Context;
use super::estate::Recall;
use super::links::Link;
use super::managed::{Key, Managed};
use super::pass;
use super::watch::Watches;

/// The providers' gates decide how many calls go out. This only bounds the memory of the passes that wait there.
const MOST_PASSES: usize = 256;
const HOUSEKEEPING: Duration = Duration::from_secs(1);
const HOUSEKEEPINGS_PER_TIDYING: u64 = 5;
/// Together they stay under the 30 seconds that Kubernetes gives a pod.
const GRACE: Duration = Duration::from_secs(20);
const GRACE_AFTER_INTERRUPT: Duration = Duration::from_secs(5);

/// Returns after `context.halt`.
pub async fn work(context: &Context) {
    let mut watches = Watches::start(context);
    context.halt.run_until_cancelled(watches.catch_up()).await;
    let (mut passes, mut housekeeping) = (FuturesUnordered::new(), pin!(keep_house(context)));
    while !context.halt.is_cancelled() {
        while passes.len() < MOST_PASSES
            && let Some((key, object, recall)) = context.estate.borrow_mut().begin_due()
        {
            passes.push(run_pass(context, key, object, recall));
        }
        let next_due = context.estate.borrow().queue.next_moment().filter(|_| passes.len() < MOST_PASSES);
        tokio::select! {
            () = watches.follow() => {}
            Some(()) = passes.next() => {}
            Some(()) = OptionFuture::from(next_due.map(sleep_until)) => {}
            never = &mut housekeeping => match never {},
            () = context.halt.cancelled() => {}
        }
    }
    let mut drained = pin!(async {
        tokio::select! {
            _ = passes.count() => {}
            // It may hold a lock that a pass is waiting for.
            never = housekeeping => match never {},
        }
    });
    if timeout(GRACE, &mut drained).await.is_err() {
        tracing::warn!("calls are still in progress, so the providers are asked to stop");
        let sites = context.sites.all();
        let interrupted = join_all(sites.iter().map(|site| site.pool.interrupt()));
        drop(timeout(GRACE_AFTER_INTERRUPT, futures::future::join(interrupted, drained)).await);
    }
    join_all(context.sites.all().iter().map(|site| site.pool.shut_down())).await;
}

async fn run_pass(context: &Context, key: Key, object: Rc<Managed>, recall: Recall) {
    let (finish, _) = Box::pin(pass::run(context, key.clone(), object, recall)).await;
    context.estate.borrow_mut().finish(&key, finish);
}

async fn keep_house(context: &Context) -> Infallible {
    let (mut round, mut last_error) = (0_u64, None);
    loop {
        let error = context.release_provider_configs().await.err().map(|outcome| outcome.message);
        if let Some(error) = error.as_ref().filter(|_| error != last_error) {
            tracing::warn!(error, "a deleted ProviderConfig keeps its finalizer");
        }
        last_error = error;
        context.metrics.show_census(context.estate.borrow().census());
        round += 1;
        if round % HOUSEKEEPINGS_PER_TIDYING == 0 {
            let is_named =
                |config: &Key| context.estate.borrow().links.holders(&Link::Names(config.clone())).next().is_some();
            context.sites.tidy(is_named).await;
        }
        sleep(HOUSEKEEPING).await;
    }
}
