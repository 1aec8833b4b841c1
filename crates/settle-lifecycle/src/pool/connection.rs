//! A provider configuration with its values, and the process that serves it.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use settle_address::ProviderInstance;
use settle_converge::{Operation, Response};
use settle_provider::{Problem, Provider, Reply};
use settle_syntax::Diagnostic;
use settle_value::{Path, Str, Value};
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::gate::{Caller, Gate, Traffic, Workload};
use super::growth::Usage;
use super::{Account, Build};
use crate::retry::Retries;
use crate::waiting::Stage;
use crate::{Fallible, Halt, Refusal, Runtime, Waiter};

/// What a provider from `dev_overrides` reports.
pub(super) const DEVELOPMENT_VERSION: &str = "0.0.0";

/// Points a diagnostic at a setting of a provider.
pub type Placement = Rc<dyn Fn(Diagnostic, &Path) -> Diagnostic>;

/// Its process starts with the first call, and again after a crash or a renewal.
pub struct Connection {
    pub address: ProviderInstance,
    pub build: Build,
    /// Names the provider's build, as a stored object's writer does. A development build has no name.
    pub(crate) release: Option<Str>,
    pub(super) config: Value,
    pub(super) place: RefCell<Placement>,
    pub(super) account: OnceCell<Option<Account>>,
    /// Its process is for calls that must not take others down with them, or wait for them.
    is_private: bool,
    /// Since it was last tidied.
    was_used: Cell<bool>,
    pub(super) process: Mutex<Process>,
    pub(crate) usage: Usage,
    prober: OnceCell<Prober>,
    stand_in: OnceCell<Rc<Connection>>,
}

/// The same configuration in another process, which look-ups use in turn.
pub(crate) struct Prober {
    pub connection: Rc<Connection>,
    pub turn: Mutex<()>,
}

pub(super) enum Process {
    NotStarted,
    Ready { process: Arc<dyn Provider>, configured: Instant },
    Refused(Rc<Refusal>),
}

impl Connection {
    /// One that no pool keeps.
    pub fn new(build: Build, address: ProviderInstance, config: Value, place: Placement) -> Rc<Self> {
        Self::with_privacy(build, address, config, place, false)
    }

    fn with_privacy(
        build: Build,
        address: ProviderInstance,
        config: Value,
        place: Placement,
        is_private: bool,
    ) -> Rc<Self> {
        let (source, version) = (&build.source, build.factory.version());
        let is_release = version != DEVELOPMENT_VERSION && !source.is_built_in();
        let release = is_release.then(|| format!("{}/{} {version}", source.namespace, source.name).into());
        let (place, process, (account, was_used, usage, prober, stand_in)) =
            (RefCell::new(place), Mutex::new(Process::NotStarted), Default::default());
        Rc::new(Self {
            address,
            build,
            release,
            config,
            place,
            account,
            is_private,
            was_used,
            process,
            usage,
            prober,
            stand_in,
        })
    }

    /// The same address, with a test's double in place of a process.
    pub fn answered_by(&self, double: Arc<dyn Provider>) -> Rc<Self> {
        let (build, place) = (self.build.doubled_by(double.clone()), self.place.borrow().clone());
        let connection = Self::new(build, self.address.clone(), self.config.clone(), place);
        if let Ok(mut slot) = connection.process.try_lock() {
            *slot = Process::Ready { process: double, configured: Instant::now() };
        }
        connection
    }

    /// Otherwise its calls may go to another account or region than those of the apply.
    pub fn has_known_config(&self) -> bool {
        self.config.is_wholly_known()
    }

    fn private_twin(&self) -> Rc<Self> {
        let place = self.place.borrow().clone();
        Self::with_privacy(self.build.clone(), self.address.clone(), self.config.clone(), place, true)
    }

    pub(crate) fn prober(&self) -> &Prober {
        self.prober.get_or_init(|| Prober { connection: self.private_twin(), turn: Mutex::new(()) })
    }

    /// For a caller that blocks the thread, and so cannot wait for another task to finish configuring.
    pub fn uncontended(self: &Rc<Self>) -> &Rc<Self> {
        if self.process.try_lock().is_ok() { self } else { self.stand_in.get_or_init(|| self.private_twin()) }
    }

    fn twins(&self) -> impl Iterator<Item = &Rc<Connection>> {
        let idle_prober = self.prober.get().filter(|prober| prober.turn.try_lock().is_ok());
        idle_prober.map(|prober| &prober.connection).into_iter().chain(self.stand_in.get())
    }

    /// Lets go of a refusal, of a dead process and of idle private ones, so that the next call starts anew.
    pub(super) fn tidy(&self, is_at_rest: bool) {
        let is_idle = !self.was_used.take() || is_at_rest;
        if let Ok(mut slot) = self.process.try_lock()
            && ((self.is_private && is_idle) || !matches!(&*slot, Process::Ready { process, .. } if process.is_alive()))
        {
            *slot = Process::NotStarted;
        }
        self.twins().for_each(|twin| twin.tidy(is_at_rest));
    }

    /// Takes its process away, if that was configured by `moment`.
    pub(super) fn give_up_process(&self, moment: Instant) -> Option<Arc<dyn Provider>> {
        self.twins().for_each(|twin| drop(twin.give_up_process(moment)));
        let mut slot = self.process.try_lock().ok()?;
        let Process::Ready { process, configured } = &*slot else { return None };
        let process = (*configured <= moment).then(|| process.clone())?;
        *slot = Process::NotStarted;
        Some(process)
    }
}

impl Runtime {
    /// A process that may or may not be configured.
    pub async fn general_process(&self, build: &Build) -> Fallible<Arc<dyn Provider>> {
        Ok(self.pool.general_process(build).await.map_err(|problem| self.diagnose(problem).about(&build.source))?)
    }

    /// A process that is never configured.
    pub async fn bare_process(&self, build: &Build) -> Fallible<Arc<dyn Provider>> {
        Ok(self.pool.start(build).await.map_err(|problem| self.diagnose(problem).about(&build.source))?)
    }

    pub async fn process(&self, connection: &Connection) -> Fallible<Arc<dyn Provider>> {
        Ok(self.dated_process(connection).await?.0)
    }

    /// With the moment at which it was configured.
    pub(crate) async fn dated_process(&self, connection: &Connection) -> Fallible<(Arc<dyn Provider>, Instant)> {
        let mut slot = connection.process.lock().await;
        connection.was_used.set(true);
        match &*slot {
            Process::Ready { process, configured } if process.is_alive() => return Ok((process.clone(), *configured)),
            Process::Refused(refusal) => return Err(Halt::Refused(refusal.clone())),
            Process::NotStarted | Process::Ready { .. } => {}
        }
        match Box::pin(self.configured(connection)).await {
            Ok(process) => {
                let configured = Instant::now();
                connection.usage.clear();
                *slot = Process::Ready { process: process.clone(), configured };
                Ok((process, configured))
            }
            Err(Halt::Failed(errors)) => {
                let refusal = Rc::new(Refusal { provider: connection.address.clone(), errors });
                *slot = Process::Refused(refusal.clone());
                Err(Halt::Refused(refusal))
            }
            Err(other) => Err(other),
        }
    }

    pub(super) async fn configured(&self, connection: &Connection) -> Fallible<Arc<dyn Provider>> {
        let Connection { address, build, config, .. } = connection;
        // Callers may hold every permit while they wait for this, so it has a gate of its own.
        let gate = Gate::new(None, Workload::Run);
        let route = gate.route(Caller::default(), Traffic::Compute, &build.source.name, &self.settings);
        let mut retries = Retries::new(self, connection, None, Operation::Read);
        let waiting = |stage| self.waits.note(Waiter::Provider(address.clone()), stage);
        let _starting = waiting(Stage::Start);
        loop {
            let process = match connection.is_private {
                true => self.pool.start(build).await,
                false => self.pool.unconfigured_process(build).await,
            };
            let process = process.map_err(|problem| self.diagnose(problem).about(&build.source))?;
            let configure = async {
                let _waiting = waiting(Stage::call(&*process, &Str::default(), None));
                let mut reply = process.validate_provider(config).await;
                if !reply.has_errors() {
                    reply.problems.extend(process.configure(config).await.problems);
                }
                reply
            };
            let (reply, passage) = gate.enter(&route, 0, false).await.ok_or(Halt::Stopped)?.run(configure).await;
            if reply.has_errors() && retries.failed(&reply.problems, &passage).await != Response::Fail {
                continue;
            }
            return self.accept_about_provider(connection, reply).map(|()| process);
        }
    }

    pub async fn validate_provider(&self, connection: &Connection) -> Fallible<()> {
        let reply = self.general_process(&connection.build).await?.validate_provider(&connection.config).await;
        self.accept_about_provider(connection, reply)
    }

    fn accept_about_provider(&self, connection: &Connection, reply: Reply<()>) -> Fallible<()> {
        self.accept(reply, |problem| {
            let path = problem.path.clone();
            connection.place.borrow()(self.diagnose(problem).about(&connection.address), &path)
        })
    }

    /// Forgets a process if its reply shows that it has crashed, so that the next call starts another.
    pub(crate) async fn drop_if_crashed(
        &self,
        connection: &Connection,
        process: &Arc<dyn Provider>,
        problems: &[Problem],
    ) {
        if problems.iter().any(|problem| problem.is_crash) {
            let mut slot = connection.process.lock().await;
            if matches!(&*slot, Process::Ready { process: current, .. } if Arc::ptr_eq(current, process)) {
                *slot = Process::NotStarted;
                self.pool.end(process).await;
            }
        }
    }
}
