//! Waiting for a backend that is away, as during an election, a restart or a break in a VPN.
//!
//! tofu saves at most every 20 seconds, and so misses most short outages. settle saves before each create.

use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use settle_service::is_outage;
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep, timeout_at};
use tokio_util::sync::CancellationToken;

const PATIENCE: Duration = Duration::from_secs(120);
const POLL: Duration = Duration::from_secs(1);
const REMINDER_INTERVAL: Duration = Duration::from_secs(10);

/// Is told as a wait begins, and every ten seconds from then on.
pub type OnBackendWait = Arc<dyn Fn(BackendWait) + Send + Sync>;

/// It has nothing of the error's text or of the state's path, since either may hold a token.
pub struct BackendWait {
    /// Since the call first went out.
    pub elapsed: Duration,
    server: String,
    purpose: &'static str,
    is_busy: bool,
    remaining: Duration,
}

pub(crate) struct Outage {
    server: String,
    /// Set by the first failure since a success. All calls share the wait.
    deadline: Mutex<Option<Instant>>,
    stop: CancellationToken,
    on_wait: OnBackendWait,
}

impl fmt::Display for BackendWait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { server, purpose, is_busy, remaining, .. } = self;
        let trouble = if *is_busy { "says that it cannot serve now" } else { "does not answer" };
        write!(f, "waiting up to {}s more to {purpose}: {server} {trouble}", remaining.as_millis().div_ceil(1000))
    }
}

/// The scheme and the host of a state's place.
fn server_of(place: &str) -> String {
    let Some((scheme, rest)) = place.split_once("://") else { return "the server".to_owned() };
    let host = rest.split(['/', '?', '#']).next().and_then(|authority| authority.rsplit('@').next());
    format!("{scheme}://{}", host.unwrap_or_default().escape_debug())
}

impl Outage {
    pub fn new(place: &str, stop: CancellationToken, on_wait: OnBackendWait) -> Self {
        Self { server: server_of(place), deadline: Mutex::default(), stop, on_wait }
    }

    /// Makes a call that met an outage once more, as soon as `probe` meets none.
    pub async fn outlast<T>(
        &self,
        purpose: &'static str,
        call: impl AsyncFn() -> io::Result<T>,
        probe: impl AsyncFn() -> io::Result<()>,
    ) -> io::Result<T> {
        let began = Instant::now();
        let mut outcome = call().await;
        if let Some(kind) = outcome.as_ref().err().filter(|error| is_outage(error)).map(io::Error::kind) {
            let deadline = *self.deadline.lock().await.get_or_insert_with(|| Instant::now() + PATIENCE);
            let is_back = async {
                let mut probed = std::pin::pin!(async {
                    while probe().await.as_ref().is_err_and(is_outage) {
                        sleep(POLL).await;
                    }
                });
                // A backend that is back at the first probe was not waited for.
                let mut next = Instant::now() + POLL;
                while timeout_at(next, &mut probed).await.is_err() {
                    let (server, is_busy) = (self.server.clone(), kind == io::ErrorKind::ResourceBusy);
                    let remaining = deadline.saturating_duration_since(Instant::now());
                    (self.on_wait)(BackendWait { elapsed: began.elapsed(), server, purpose, is_busy, remaining });
                    next = Instant::now() + REMINDER_INTERVAL;
                }
            };
            if Instant::now() < deadline
                && self.stop.run_until_cancelled(timeout_at(deadline, is_back)).await == Some(Ok(()))
            {
                outcome = call().await;
            }
        }
        if outcome.is_ok() {
            self.deadline.lock().await.take();
        }
        outcome
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn unwatched() -> Outage {
        Outage::new("s3://bucket/key", CancellationToken::new(), Arc::new(drop))
    }

    /// Whether the call succeeds, and the seconds that it takes, on a backend that is away for so many.
    async fn meet(outage: &Outage, seconds: u64) -> (bool, u64) {
        let start = Instant::now();
        let call = async || (start.elapsed().as_secs() >= seconds).then_some(()).ok_or(io::ErrorKind::TimedOut.into());
        (outage.outlast("save", &call, &call).await.is_ok(), start.elapsed().as_secs())
    }

    #[tokio::test(start_paused = true)]
    async fn each_outage_has_one_wait() {
        let outage = unwatched();
        assert_eq!(meet(&outage, 100).await, (true, 100));
        assert_eq!(meet(&outage, 1000).await, (false, 120));
        assert_eq!(meet(&outage, 1000).await, (false, 0));
        assert_eq!(meet(&outage, 0).await, (true, 0));
        assert_eq!(meet(&outage, 100).await, (true, 100));
        outage.stop.cancel();
        assert_eq!(meet(&outage, 100).await, (false, 0));
    }

    #[tokio::test(start_paused = true)]
    async fn wait_names_only_the_server() {
        let (sender, said) = std::sync::mpsc::channel();
        let on_wait = Arc::new(move |wait: BackendWait| sender.send(wait.to_string()).unwrap());
        meet(&Outage::new("https://me:token@host:8/token?token", CancellationToken::new(), on_wait), 15).await;
        let expected =
            [119, 109].map(|left| format!("waiting up to {left}s more to save: https://host:8 does not answer"));
        assert_eq!(said.try_iter().collect::<Vec<_>>(), expected);
    }

    #[tokio::test(start_paused = true)]
    async fn refusal_has_no_wait_and_a_silent_probe_no_longer_one() {
        let (outage, start) = (unwatched(), Instant::now());
        for (kind, seconds) in [(io::ErrorKind::Other, 0), (io::ErrorKind::TimedOut, 120)] {
            assert!(outage.outlast::<()>("save", async || Err(kind.into()), std::future::pending).await.is_err());
            assert_eq!(start.elapsed().as_secs(), seconds);
        }
    }
}
