//! Provider processes, and the gate that every call to them passes. A loop keeps its pool from pass to pass.

mod company;
mod connection;
mod double;
pub(crate) mod gate;
mod growth;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use settle_address::{ProviderInstance, ProviderSource};
use settle_provider::{Problem, Provider, ProviderFactory, Schemas};
use settle_value::Value;
use tokio::task::JoinHandle;
use tokio::time::Instant;

use self::company::Membership;
pub use self::company::{Account, Accounts, Company};
pub use self::connection::{Connection, Placement};
use self::gate::{Caller, Gate, Workload};

/// Providers are written for short runs: those on the plugin framework keep about 20 kB of every call until they end.
const MOST_CALLS: u64 = 10_000;

/// One executable of a provider, run in one folder.
#[derive(Clone)]
pub struct Build {
    pub source: ProviderSource,
    pub factory: Arc<dyn ProviderFactory>,
    pub schemas: Arc<dyn Schemas>,
    /// For a test's double, the build that it stands in for. That still validates, and has the functions.
    pub original: Option<Arc<Build>>,
}

/// The address of a build's factory. The pool holds each factory that it has a key for, so no other can take its place.
type BuildKey = usize;

pub struct ProviderPool {
    gate: RefCell<Rc<Gate>>,
    membership: Option<Membership>,
    running: RefCell<Vec<Arc<dyn Provider>>>,
    /// Those that were replaced, and are being shut down beside the work.
    ending: RefCell<Vec<JoinHandle<()>>>,
    /// One for each build, for validation.
    general: RefCell<BTreeMap<BuildKey, General>>,
    connections: RefCell<BTreeMap<(ProviderInstance, BuildKey), Rc<Connection>>>,
    /// Since the processes were last renewed.
    calls: Cell<u64>,
}

struct General {
    _build: Build,
    process: Arc<dyn Provider>,
    /// The first configuration takes it over, which saves a start.
    is_taken: bool,
}

impl Build {
    pub async fn load(source: ProviderSource, factory: Arc<dyn ProviderFactory>) -> Result<Self, Problem> {
        Ok(Self { schemas: factory.schemas().await?, source, factory, original: None })
    }

    /// A provider that takes no settings reaches no API: it makes nothing remote, and holds no credentials.
    pub fn is_remote(&self) -> bool {
        self.original.is_none() && self.takes_settings() && !self.source.is_logical()
    }

    /// Of the stateless providers, only one that takes settings can be asked to read from a server.
    fn is_local(&self) -> bool {
        self.factory.is_stateless() && !self.takes_settings()
    }

    fn takes_settings(&self) -> bool {
        let settings = self.schemas.provider();
        !settings.attributes.is_empty() || !settings.blocks.is_empty()
    }

    fn key(&self) -> BuildKey {
        Arc::as_ptr(&self.factory).addr()
    }
}

impl ProviderPool {
    /// `parallelism` is a hard cap on calls at once. Without it ten writes go at once, and reads find their own limit.
    pub fn new(parallelism: Option<usize>) -> Rc<Self> {
        Self::for_workload(parallelism, Workload::Run)
    }

    pub(crate) fn for_workload(parallelism: Option<usize>, workload: Workload) -> Rc<Self> {
        Self::behind(Gate::new(parallelism, workload), None)
    }

    /// One of several that share a gate. Its processes are its own.
    pub fn in_company(company: &Company, accounts: Accounts) -> Rc<Self> {
        Self::behind(company.gate.clone(), Some(company.admit(accounts)))
    }

    fn behind(gate: Rc<Gate>, membership: Option<Membership>) -> Rc<Self> {
        let (running, ending, general, connections, calls) = Default::default();
        Rc::new(Self { gate: RefCell::new(gate), membership, running, ending, general, connections, calls })
    }

    pub fn has_company(&self) -> bool {
        self.membership.is_some()
    }

    /// Only a pool in company knows accounts, and only those of remote providers whose configuration is known.
    pub fn account_of(&self, connection: &Connection) -> Option<Account> {
        let Membership { accounts, .. } = self.membership.as_ref()?;
        let is_known = || connection.build.is_remote() && connection.has_known_config();
        *connection.account.get_or_init(|| is_known().then(|| accounts(&connection.build.source, &connection.config)))
    }

    pub(crate) fn caller<'a>(&self, connection: Option<&'a Connection>) -> Caller<'a> {
        Caller {
            member: self.membership.as_ref().map_or(0, |membership| membership.number),
            provider: connection.map(|connection| &connection.address),
            account: connection.and_then(|connection| self.account_of(connection)),
            is_local: connection.is_some_and(|connection| connection.build.is_local()),
        }
    }

    pub(crate) fn gate(&self) -> Rc<Gate> {
        self.gate.borrow().clone()
    }

    /// A connection is kept only for the same build, and a configuration that was wholly known and is unchanged.
    pub fn connect(&self, build: &Build, address: ProviderInstance, config: Value, place: Placement) -> Rc<Connection> {
        let (key, mut connections) = ((address.clone(), build.key()), self.connections.borrow_mut());
        if let Some(kept) = connections.get(&key).filter(|kept| config.is_wholly_known() && kept.config == config) {
            kept.place.replace(place);
            return kept.clone();
        }
        let connection = Connection::new(build.clone(), address, config, place);
        connections.insert(key, connection.clone());
        connection
    }

    /// Has these configurations start anew when they are next used.
    pub fn disconnect(&self, is_outdated: impl Fn(&ProviderInstance) -> bool) {
        self.connections.borrow_mut().retain(|(address, _), _| !is_outdated(address));
    }

    /// Lets go of all other builds. `tidy` ends their processes.
    pub fn keep_builds<'a>(&self, builds: impl IntoIterator<Item = &'a Build>) {
        let keys: Vec<BuildKey> = builds.into_iter().map(Build::key).collect();
        self.general.borrow_mut().retain(|key, _| keys.contains(key));
        self.connections.borrow_mut().retain(|(_, key), _| keys.contains(key));
    }

    /// Ends the processes that have grown, and those that may hold credentials and were configured at least so long
    /// ago. It is for a moment at which tofu starts its providers anew. No call may be under way.
    pub async fn renew(&self, age: Duration) {
        let now = Instant::now();
        for connection in self.connections.borrow().values() {
            let stale_since = now.checked_sub(age).filter(|_| connection.build.is_remote());
            if let Some(moment) = connection.has_grown().then_some(now).or(stale_since) {
                self.retire(connection, moment);
            }
        }
        self.end_unused().await;
    }

    /// Has a connection start another process, if its own was configured by `moment`. Calls under way keep the old one.
    pub(crate) fn retire(&self, connection: &Connection, moment: Instant) {
        if let Some(process) = connection.give_up_process(moment) {
            self.general.borrow_mut().retain(|_, general| !Arc::ptr_eq(&general.process, &process));
        }
    }

    /// Ends the processes that nothing uses any more, has refused configurations tried again, and at a moment of rest
    /// forgets how far the gate was narrowed.
    pub async fn tidy(&self) {
        self.tidy_up(true).await;
    }

    /// The same while work goes on: a process for look-ups is kept until a whole round has not used it.
    pub async fn tidy_meanwhile(&self) {
        self.tidy_up(false).await;
    }

    async fn tidy_up(&self, is_at_rest: bool) {
        if self.calls.get() >= MOST_CALLS {
            self.let_go();
        }
        if Rc::strong_count(&self.gate.borrow()) == 1 {
            self.gate.replace_with(|gate| gate.anew());
        }
        self.connections.borrow().values().for_each(|connection| connection.tidy(is_at_rest));
        self.general.borrow_mut().retain(|_, general| general.process.is_alive());
        self.end_unused().await;
    }

    async fn end_unused(&self) {
        let unused: Vec<_> =
            self.running.borrow_mut().extract_if(.., |process| Arc::strong_count(process) == 1).collect();
        join_all(unused.iter().map(|process| process.shut_down())).await;
    }

    pub(crate) fn count_call(&self) {
        self.calls.update(|calls| calls + 1);
    }

    fn let_go(&self) {
        self.general.take();
        self.connections.take();
        self.calls.take();
    }

    async fn start(&self, build: &Build) -> Result<Arc<dyn Provider>, Problem> {
        let process = build.factory.start().await?;
        self.running.borrow_mut().push(process.clone());
        Ok(process)
    }

    /// A process that may or may not be configured.
    async fn general_process(&self, build: &Build) -> Result<Arc<dyn Provider>, Problem> {
        self.general.borrow_mut().retain(|_, general| general.process.is_alive());
        if let Some(general) = self.general.borrow().get(&build.key()) {
            return Ok(general.process.clone());
        }
        let general = General { _build: build.clone(), process: self.start(build).await?, is_taken: false };
        Ok(self.general.borrow_mut().entry(build.key()).or_insert(general).process.clone())
    }

    /// A process that has not been configured, and that nobody else will configure.
    async fn unconfigured_process(&self, build: &Build) -> Result<Arc<dyn Provider>, Problem> {
        self.general_process(build).await?;
        let spare = self
            .general
            .borrow_mut()
            .get_mut(&build.key())
            .and_then(|general| (!std::mem::replace(&mut general.is_taken, true)).then(|| general.process.clone()));
        match spare {
            Some(process) => Ok(process),
            None => self.start(build).await,
        }
    }

    async fn end(&self, process: &Arc<dyn Provider>) {
        self.general.borrow_mut().retain(|_, general| !Arc::ptr_eq(&general.process, process));
        self.running.borrow_mut().retain(|other| !Arc::ptr_eq(other, process));
        process.shut_down().await;
    }

    /// Asks the calls in progress to return soon. The processes are of no use afterwards.
    pub async fn interrupt(&self) {
        let running = self.running.borrow().clone();
        join_all(running.iter().map(|process| process.interrupt())).await;
    }

    pub async fn shut_down(&self) {
        let running = self.running.take();
        self.let_go();
        join_all(running.iter().map(|process| process.shut_down())).await;
        join_all(self.ending.take()).await;
    }
}
