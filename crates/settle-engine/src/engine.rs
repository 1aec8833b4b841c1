//! The engine of one run: what it is given, and what all its phases share.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use jiff::Timestamp;
use settle_address::{ProviderInstance, ProviderSource};
use settle_config::Config;
use settle_converge::Settings;
use settle_provider::{Problem, ProviderFactory};
use settle_syntax::{Diagnostic, Diagnostics, Span};
use settle_value::{Str, Value};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use crate::graph::Graph;
use crate::lifecycle::planned_creates::PlannedCreates;
use crate::providers::gate::{Gate, Permit, Route};
use crate::secrets::Secrets;
use crate::walk::ephemeral::Leases;
use crate::{Catalog, DeprecationScope, Event, Fallible, Observer, Processes, quiet};

pub struct Setup {
    pub config: Arc<Config>,
    /// The values given for the root module's variables.
    pub variables: BTreeMap<Str, Input>,
    /// Every provider that the configuration or the state needs, the built-in one included.
    pub providers: BTreeMap<ProviderSource, Arc<dyn ProviderFactory>>,
    pub settings: Settings,
    /// A hard cap on calls at once. Without it ten writes go at once, and reads find their own limit.
    pub parallelism: Option<usize>,
    /// Without it the engine behaves as tofu does: no retries, look-ups, rounds, verification or holds.
    pub converge: bool,
    pub deprecations: DeprecationScope,
    /// The absolute path of the root module.
    pub folder: PathBuf,
    /// The value of `path.cwd`.
    pub original_folder: PathBuf,
    pub workspace: String,
    pub observer: Rc<dyn Observer>,
    /// Once cancelled, no new work begins and providers are asked to stop.
    pub stop: CancellationToken,
    /// The time of day at the start. From there the engine follows tokio's clock, which a test can pause.
    pub now: Timestamp,
    pub seed: u64,
}

#[derive(Clone, Debug)]
pub struct Input {
    /// Not yet converted to the variable's type.
    pub value: Value,
    pub span: Option<Span>,
}

pub struct Engine {
    pub(crate) setup: Setup,
    pub(crate) catalog: Catalog,
    pub(crate) graph: Graph,
    pub(crate) gate: Rc<Gate>,
    pub(crate) processes: Rc<Processes>,
    /// The provider configurations whose refusal has been reported.
    pub(crate) refused: RefCell<BTreeSet<ProviderInstance>>,
    pub(crate) planned_creates: PlannedCreates,
    pub(crate) leases: Leases,
    pub(crate) secrets: Secrets,
    pub(crate) random: RefCell<fastrand::Rng>,
    /// The providers of the state that is being changed, under the hosts that it records.
    hosts: RefCell<BTreeSet<ProviderSource>>,
    started: Instant,
    reported: RefCell<Diagnostics>,
    /// Validation, plan and apply evaluate the same things, and each warning is worth one mention.
    warned: RefCell<BTreeSet<String>>,
}

impl Engine {
    /// Loads the providers' schemas and checks the configuration's structure against them.
    pub async fn new(setup: Setup) -> Result<Engine, Diagnostics> {
        Self::with_processes(setup, Rc::default()).await
    }

    /// An engine for one pass of a loop, which takes over the processes of the passes before.
    pub async fn with_processes(setup: Setup, processes: Rc<Processes>) -> Result<Engine, Diagnostics> {
        let loading = setup.providers.iter().map(|(source, factory)| async move {
            let schemas = factory.schemas().await.map_err(|problem| {
                Diagnostic::error(problem.summary).detail(problem.detail).about(source).help("run `settle init` again")
            })?;
            Ok((source.clone(), schemas))
        });
        let catalog = Catalog(join_all(loading).await.into_iter().collect::<Result<_, Diagnostic>>()?);
        let graph = Graph::build(&setup.config, &catalog)?;
        let (gate, random) = (Gate::new(setup.parallelism), RefCell::new(fastrand::Rng::with_seed(setup.seed)));
        let (refused, planned_creates, leases, secrets, hosts, reported, warned) = Default::default();
        let started = Instant::now();
        Ok(Engine {
            setup,
            catalog,
            graph,
            gate,
            processes,
            refused,
            planned_creates,
            leases,
            secrets,
            random,
            hosts,
            started,
            reported,
            warned,
        })
    }

    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    pub(crate) fn remember_hosts(&self, state: &settle_state::State) {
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

    pub(crate) fn now(&self) -> Timestamp {
        self.setup.now.checked_add(self.started.elapsed()).unwrap_or(self.setup.now)
    }

    pub(crate) fn age_of(&self, moment: Timestamp) -> Duration {
        self.now().duration_since(moment).try_into().unwrap_or_default()
    }

    pub(crate) fn notify(&self, event: Event) {
        self.setup.observer.notify(event);
    }

    pub(crate) fn report(&self, diagnostics: impl Into<Diagnostics>) {
        let is_new = |it: &Diagnostic| {
            it.is_error()
                || self.warned.borrow_mut().insert(format!("{it} {}", it.subject.as_deref().unwrap_or_default()))
        };
        self.reported.borrow_mut().extend(diagnostics.into().into_iter().filter(is_new));
    }

    /// Reports the errors of a result, and returns whether it was a success.
    pub(crate) fn succeeds(&self, result: Fallible<()>) -> bool {
        result.map_err(|errors| self.report(errors)).is_ok()
    }

    pub(crate) fn has_errors(&self) -> bool {
        self.reported.borrow().has_errors()
    }

    pub(crate) fn take_reported(&self) -> Diagnostics {
        self.reported.take()
    }

    /// A provider's words, without the sensitive values that it may have echoed.
    pub(crate) fn diagnose(&self, problem: Problem) -> Diagnostic {
        let diagnostic = Diagnostic::new(problem.severity, self.secrets.hide(problem.summary));
        let diagnostic = diagnostic.detail(self.secrets.hide(problem.detail));
        if problem.is_crash && !self.is_stopping() {
            diagnostic.help("this is a fault of the provider: report it to its authors")
        } else {
            diagnostic
        }
    }

    pub(crate) fn is_stopping(&self) -> bool {
        self.setup.stop.is_cancelled()
    }

    pub(crate) async fn pause(&self, duration: Duration) -> Fallible<()> {
        self.setup.stop.run_until_cancelled(sleep(duration)).await.ok_or_else(quiet)
    }

    pub(crate) async fn admitted(&self, route: &Rc<Route>, ticket: u64, alone: bool) -> Fallible<Permit> {
        let permit = self.setup.stop.run_until_cancelled(self.gate.enter(route, ticket, alone)).await;
        permit.flatten().filter(|_| !self.is_stopping()).ok_or_else(quiet)
    }

    /// Runs a phase. Meanwhile it renews ephemeral resources and passes a stop on to providers; afterwards it closes them.
    pub(crate) async fn supervise<T>(&self, work: impl Future<Output = T>) -> T {
        let pass_on_stop = async {
            self.setup.stop.cancelled().await;
            self.processes.interrupt().await;
            std::future::pending().await
        };
        let result = tokio::select! {
            biased;
            result = work => result,
            never = pass_on_stop => never,
            never = self.renew_leases() => match never {},
        };
        self.close_leases().await;
        if self.is_stopping() {
            self.report(Diagnostic::error("the run was interrupted").help("run it again to do the rest"));
        }
        result
    }
}
