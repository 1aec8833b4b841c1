//! The loop of `settle reconcile`: one root module, kept at its fixed point by one pass after another.

mod activity;
mod allowance;
mod fellows;
mod metrics;
mod narrowing;
mod news;
mod pass;
mod remainder;
mod watch;

use std::cell::{Cell, RefCell};
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use settle_engine::{Observer, Run};
use settle_lifecycle::ProviderPool;
use settle_state::Ledger;
use settle_syntax::Diagnostics;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use self::activity::Recorder;
use self::fellows::Alone;
pub use self::fellows::{Berth, Fellows};
pub use self::metrics::{FolderMetrics, Metrics};
pub use self::pass::Ending;
use self::pass::{Pass, Report};
pub use self::watch::Watch;
use crate::{backoff, jittered};

const LONGEST_WAIT_FOR_LOCK: Duration = Duration::from_secs(10);
/// A budget that earns a write every few milliseconds must not turn into as many passes.
const SHORTEST_WAIT_FOR_LIMIT: Duration = Duration::from_secs(1);
/// A provider may hold on to credentials that have expired, and only a new process reads them again.
const FAILURES_BEFORE_RESTART: u32 = 3;

#[derive(Clone, Copy, Debug)]
pub struct LoopOptions {
    pub interval: Duration,
    pub allows_destroy: bool,
    pub only_observes: bool,
    pub parallelism: Option<usize>,
}

/// A root module on disk, with its backend and its installed providers.
#[async_trait(?Send)]
pub trait Folder {
    /// Reads the files anew, and locks the state without waiting, unless the loop only observes.
    async fn open(&mut self, request: Request<'_>) -> Result<Opened, Diagnostics>;

    /// The warnings since `open` began, those of giving up the lock included.
    fn take_warnings(&mut self) -> Diagnostics;
}

pub struct Request<'a> {
    /// Is to be told of each file before that is read.
    pub watch: &'a Watch,
    pub only_observes: bool,
    pub pool: Rc<ProviderPool>,
    pub observer: Rc<dyn Observer>,
    pub stop: CancellationToken,
}

pub struct Opened {
    pub run: Run,
    pub ledger: Ledger,
}

pub struct Loop<F> {
    folder: F,
    fellows: Box<dyn Fellows>,
    options: LoopOptions,
    stop: CancellationToken,
    watch: Watch,
    pool: Rc<ProviderPool>,
    recorder: Rc<Recorder>,
    inhabited: Rc<RefCell<Option<String>>>,
    metrics: FolderMetrics,
    /// Passes in a row that have failed, and that have found the state locked.
    failures: u32,
    lockouts: u32,
    last_outcome: Option<Ending>,
}

impl<F: Folder> Loop<F> {
    pub fn new(
        folder: F,
        path: PathBuf,
        options: LoopOptions,
        metrics: FolderMetrics,
        stop: CancellationToken,
    ) -> Self {
        Self {
            fellows: Box::new(Alone),
            watch: Watch::new(path),
            pool: ProviderPool::new(options.parallelism),
            recorder: Rc::new(Recorder::new(metrics.clone())),
            inhabited: Rc::default(),
            failures: 0,
            lockouts: 0,
            last_outcome: None,
            folder,
            options,
            stop,
            metrics,
        }
    }

    pub fn among(self, Berth { fellows, pool, inhabited }: Berth) -> Self {
        Self { fellows, pool, inhabited, ..self }
    }

    /// Runs until it is stopped, and then ends its providers.
    pub async fn run(mut self) {
        let (folder, LoopOptions { interval, allows_destroy, only_observes, .. }) =
            (self.metrics.folder(), self.options);
        let interval_seconds = interval.as_secs_f64();
        tracing::info!(folder, interval_seconds, allow_destroy = allows_destroy, observe = only_observes, "started");
        while !self.stop.is_cancelled() {
            let Some(turn) = self.stop.run_until_cancelled(self.fellows.await_turn()).await else { break };
            let (started, has_applied) = (Instant::now(), Cell::new(false));
            self.watch.begin_pass();
            self.recorder.begin_pass();
            let report = match turn {
                Ok(()) => self.pass(&has_applied).await,
                Err((outcome, diagnostics)) => Report { outcome, remainder: None, diagnostics },
            };
            self.fellows.note_pass(report.outcome, has_applied.get());
            let wait = self.conclude(&report, started.elapsed());
            if report.outcome == Ending::Failed && self.failures.is_multiple_of(FAILURES_BEFORE_RESTART) {
                self.pool.shut_down().await;
            }
            let folder = self.metrics.folder();
            tokio::select! {
                () = self.stop.cancelled() => {}
                () = self.fellows.await_news() => tracing::debug!(folder, "another stack has news"),
                is_edited = self.watch.wait_for_edit(wait) => if is_edited {
                    tracing::info!(folder, "files changed");
                    self.failures = 0;
                }
            }
        }
        self.pool.shut_down().await;
        tracing::info!(folder = self.metrics.folder(), "stopped");
    }

    async fn pass(&mut self, has_applied: &Cell<bool>) -> Report {
        // An engine that cannot write its journal cancels its token, which must end that pass alone.
        let stop = self.stop.child_token();
        let pass = Pass {
            options: self.options,
            watch: &self.watch,
            pool: &self.pool,
            recorder: &self.recorder,
            stop: &stop,
            inhabited: &self.inhabited,
            fellows: &*self.fellows,
            has_applied,
        };
        let mut report = pass.run(&mut self.folder).await;
        report.diagnostics.extend(self.folder.take_warnings());
        if stop.is_cancelled() {
            self.pool.shut_down().await;
        }
        self.pool.tidy().await;
        if self.stop.is_cancelled() && report.outcome == Ending::Failed {
            report.outcome = Ending::Abandoned;
        }
        report
    }

    /// Reports a pass, and returns how long to wait for the next.
    fn conclude(&mut self, report: &Report, elapsed: Duration) -> Duration {
        let outcome = report.outcome;
        self.lockouts = if outcome == Ending::Locked { self.lockouts.saturating_add(1) } else { 0 };
        match outcome {
            Ending::Failed => self.failures = self.failures.saturating_add(1),
            Ending::Settled | Ending::Unsettled => self.failures = 0,
            Ending::Locked | Ending::Abandoned => {}
        }
        let wait = self.next_wait(report);
        self.recorder.news.borrow_mut().tell(report);

        let (folder, writes) = (self.metrics.folder(), self.recorder.writes_in_pass());
        let (seconds, next_in_seconds) = (rounded_seconds(elapsed), rounded_seconds(wait));
        let is_news = self.last_outcome.replace(outcome) != Some(outcome) || writes > 0;
        match is_news {
            true => tracing::info!(folder, outcome = outcome.name(), writes, seconds, next_in_seconds, "pass ended"),
            false => tracing::debug!(folder, outcome = outcome.name(), writes, seconds, next_in_seconds, "pass ended"),
        }
        self.metrics.note_pass(report, elapsed, self.failures);
        wait
    }

    fn next_wait(&self, report: &Report) -> Duration {
        let jitter = fastrand::f64();
        let interval = jittered(self.options.interval, jitter);
        match report.outcome {
            Ending::Failed => backoff(self.failures, jitter),
            Ending::Locked => backoff(self.lockouts, jitter).min(jittered(LONGEST_WAIT_FOR_LOCK, jitter)),
            Ending::Abandoned => backoff(1, jitter),
            Ending::Settled | Ending::Unsettled => {
                let until = report.remainder.as_ref().and_then(|remainder| remainder.first_limit_to_end());
                let remaining =
                    until.map(|until| until.duration_since(Timestamp::now()).try_into().unwrap_or_default());
                remaining.map_or(interval, |remaining: Duration| interval.min(remaining.max(SHORTEST_WAIT_FOR_LIMIT)))
            }
        }
    }
}

fn rounded_seconds(length: Duration) -> f64 {
    length.as_millis() as f64 / 1000.0
}
