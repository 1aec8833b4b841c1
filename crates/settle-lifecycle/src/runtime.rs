//! What all work on objects shares: providers, rules, the clock, and where its news goes.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashSet};
use std::rc::Rc;
use std::time::Duration;

use jiff::Timestamp;
use settle_address::{ProviderInstance, ProviderSource};
use settle_converge::Settings;
use settle_provider::{Problem, Reply};
use settle_state::State;
use settle_syntax::{Diagnostic, Diagnostics};
use settle_value::{Str, Value};
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;

use crate::pool::gate::{Gate, Permit, Route, Traffic};
use crate::secrets::Secrets;
use crate::subject::{Principals, Turns, Validations};
use crate::{Event, Fallible, Halt, Observer, Policy, ProviderPool, Waits};

/// What a runtime takes from the world.
pub struct Surroundings {
    pub observer: Rc<dyn Observer>,
    /// Once cancelled, no new work begins.
    pub stop: CancellationToken,
    /// The time of day at the start. From there the runtime follows tokio's clock, which a test can pause.
    pub now: Timestamp,
    pub seed: u64,
}

pub struct Runtime {
    pub pool: Rc<ProviderPool>,
    pub policy: Policy,
    pub settings: Settings,
    /// Also interrupts the calls that are under way.
    pub stop: CancellationToken,
    /// Lets those end, and admits no more. `stop` implies it.
    pub wind_down: CancellationToken,
    pub random: RefCell<fastrand::Rng>,
    pub(crate) gate: Rc<Gate>,
    pub(crate) secrets: Rc<Secrets>,
    pub(crate) waits: Waits,
    pub(crate) turns: Turns,
    pub(crate) principals: Principals,
    pub(crate) validations: Validations,
    observer: Rc<dyn Observer>,
    clock: (Timestamp, Instant),
    pub(crate) phase_began: Cell<Instant>,
    /// When the first object of this phase read as gone. All of them share the waits that follow.
    first_miss: Cell<Option<Instant>>,
    /// How many waits for a second read of drift have followed one another in this phase, and when the last ends.
    drift_waits: Cell<(usize, Option<Instant>)>,
    /// The providers of the state that is being changed, under the hosts that it records.
    hosts: RefCell<BTreeSet<ProviderSource>>,
    reported: RefCell<Diagnostics>,
    /// Phases evaluate the same things and objects share providers, and each diagnostic is worth one mention.
    mentioned: RefCell<HashSet<(bool, String)>>,
    /// Errors also go to the observer as they happen.
    pub announces_errors: Cell<bool>,
}

impl Surroundings {
    pub fn real(observer: Rc<dyn Observer>, stop: CancellationToken) -> Self {
        Self { observer, stop, now: Timestamp::now(), seed: fastrand::u64(..) }
    }
}

impl Runtime {
    pub fn new(pool: Rc<ProviderPool>, policy: Policy, settings: Settings, surroundings: Surroundings) -> Self {
        let Surroundings { observer, stop, now, seed } = surroundings;
        let (secrets, turns, first_miss, hosts, reported, mentioned, announces_errors) = Default::default();
        let waits = Waits::new(Rc::clone(&secrets));
        observer.watch(waits.clone());
        Self {
            gate: pool.gate(),
            random: RefCell::new(fastrand::Rng::with_seed(seed)),
            clock: (now, Instant::now()),
            phase_began: Cell::new(Instant::now()),
            wind_down: stop.child_token(),
            pool,
            policy,
            settings,
            stop,
            secrets,
            waits,
            turns,
            principals: Principals::default(),
            validations: Validations::default(),
            observer,
            first_miss,
            drift_waits: Cell::default(),
            hosts,
            reported,
            mentioned,
            announces_errors,
        }
    }

    /// A plan, its writes and their verification are a phase each.
    pub fn begin_phase(&self) {
        self.phase_began.set(Instant::now());
        self.first_miss.take();
        self.drift_waits.take();
        self.turns.forget_failures();
        self.validations.forget();
    }

    pub fn remember_hosts(&self, state: &State) {
        self.hosts.borrow_mut().extend(state.provider_sources());
    }

    /// The two public registries are one to settle but not to the other engines, so a state keeps the host that it has.
    /// A new provider follows the configuration, or else the state's other providers.
    pub(crate) fn as_recorded(&self, provider: &ProviderInstance) -> ProviderInstance {
        let (hosts, mut provider) = (self.hosts.borrow(), provider.clone());
        let source = &mut provider.config.source;
        let recorded =
            hosts.get(source).or_else(|| hosts.iter().find(|other| other.is_public() && source.host.is_none()));
        source.host = recorded.map_or(source.host.clone(), |recorded| recorded.host.clone());
        provider
    }

    pub fn now(&self) -> Timestamp {
        let (at_start, started) = self.clock;
        at_start.checked_add(started.elapsed()).unwrap_or(at_start)
    }

    pub fn age_of(&self, moment: Timestamp) -> Duration {
        self.now().duration_since(moment).try_into().unwrap_or_default()
    }

    pub fn notify(&self, event: Event) {
        self.observer.notify(event);
    }

    pub fn report(&self, diagnostics: impl Into<Diagnostics>) {
        for diagnostic in diagnostics.into() {
            let text = format!("{diagnostic} {}", diagnostic.subject.as_deref().unwrap_or_default());
            if self.mentioned.borrow_mut().insert((diagnostic.is_error(), text)) {
                if diagnostic.is_error() && self.announces_errors.get() {
                    self.notify(Event::Error(Box::new(diagnostic.clone())));
                }
                self.reported.borrow_mut().push(diagnostic);
            }
        }
    }

    /// Reports the errors of a result, if it has any.
    pub fn reported<T>(&self, result: Fallible<T>) -> Option<T> {
        result.map_err(|halt| self.report(halt.into_errors())).ok()
    }

    pub fn has_errors(&self) -> bool {
        self.reported.borrow().has_errors()
    }

    pub fn take_reported(&self) -> Diagnostics {
        self.mentioned.borrow_mut().retain(|(is_error, _)| !is_error);
        self.reported.take()
    }

    /// Keeps the sensitive strings of a value out of later messages.
    pub fn learn_secrets(&self, value: &Value) {
        self.secrets.learn(value);
    }

    pub fn without_secrets(&self, text: String) -> String {
        self.secrets.hide(text)
    }

    /// A provider's words, without the sensitive values that it may have echoed.
    pub fn diagnose(&self, problem: Problem) -> Diagnostic {
        let diagnostic = Diagnostic::new(problem.severity, self.secrets.hide(problem.summary));
        let diagnostic = diagnostic.detail(self.secrets.hide(problem.detail));
        if problem.is_crash && !self.stop.is_cancelled() {
            diagnostic.help("this is a fault of the provider: report it to its authors")
        } else {
            diagnostic
        }
    }

    /// Reports the warnings of a reply, and returns its value or its errors.
    pub fn accept<T>(&self, reply: Reply<T>, diagnose: impl Fn(Problem) -> Diagnostic) -> Fallible<T> {
        let (errors, warnings): (Vec<_>, Vec<_>) =
            reply.problems.into_iter().map(diagnose).partition(|it| it.is_error());
        self.report(Diagnostics(warnings));
        reply.value.filter(|_| errors.is_empty()).ok_or_else(|| Diagnostics(errors).into())
    }

    pub fn is_stopping(&self) -> bool {
        self.wind_down.is_cancelled()
    }

    pub async fn pause(&self, duration: Duration) -> Fallible<()> {
        self.wind_down.run_until_cancelled(sleep(duration)).await.ok_or(Halt::Stopped)
    }

    /// Waits until so long after the first object of this phase read as gone.
    pub(crate) async fn pause_after_first_miss(&self, delay: Duration) -> Fallible<()> {
        let first = self.first_miss.get().unwrap_or_else(Instant::now);
        self.first_miss.set(Some(first));
        self.wind_down.run_until_cancelled(sleep_until(first + delay)).await.ok_or(Halt::Stopped)
    }

    /// Objects that are read together wait together. Far down a chain of dependants, the wait is cut short.
    pub(crate) async fn pause_for_replicas(&self, delay: Duration) -> Fallible<()> {
        const MOST_FULL_WAITS: usize = 10;
        let ((earlier, until), now) = (self.drift_waits.get(), Instant::now());
        let count = earlier + usize::from(until.is_none_or(|until| until <= now));
        let delay = if count > MOST_FULL_WAITS { delay / 10 } else { delay };
        self.drift_waits.set((count, until.max(Some(now + delay))));
        self.pause(delay).await
    }

    /// Work that `completes` what has begun goes on while the run winds down.
    pub(crate) async fn admitted(
        &self,
        route: &Rc<Route>,
        ticket: u64,
        alone: bool,
        completes: bool,
    ) -> Fallible<Permit> {
        let end = if completes { &self.stop } else { &self.wind_down };
        let permit = end.run_until_cancelled(self.gate.enter(route, ticket, alone)).await;
        permit.flatten().filter(|_| !end.is_cancelled()).ok_or(Halt::Stopped)
    }

    /// Runs work that belongs to no provider configuration within the run's limits. A lower `ticket` goes first.
    pub async fn locally<T>(&self, traffic: Traffic, ticket: u64, work: impl Future<Output = T>) -> Fallible<T> {
        let route = self.gate.route(self.pool.caller(None), traffic, &Str::default(), &self.settings);
        Ok(self.admitted(&route, ticket, false, true).await?.run(work).await.0)
    }
}
