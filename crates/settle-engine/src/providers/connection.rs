//! Starts, configures, restarts and ends provider processes.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use settle_address::{ProviderInstance, ProviderSource, ResourcePath};
use settle_converge::{Operation, Response};
use settle_provider::{Problem, Provider, ProviderFactory, Reply};
use settle_syntax::Diagnostics;
use settle_value::{Str, Value};
use tokio::sync::Mutex;

use super::gate::{Gate, Traffic};
use super::retry::Retries;
use crate::catalog::not_installed;
use crate::{Engine, Fallible, quiet};

/// What a provider from `dev_overrides` reports.
const DEVELOPMENT_VERSION: &str = "0.0.0";

/// A provider configuration with its values. Its process starts with the first call, and again after a crash.
pub(crate) struct Connection {
    pub address: ProviderInstance,
    /// Names the provider's build, as a stored object's writer does. A development build has no name.
    pub release: Option<Str>,
    config: Value,
    /// A process for look-ups, which must not take others down with it.
    is_private: bool,
    process: Mutex<Process>,
    prober: OnceCell<Prober>,
}

/// The same configuration in another process, which look-ups use in turn.
pub(crate) struct Prober {
    pub connection: Rc<Connection>,
    pub turn: Mutex<()>,
}

enum Process {
    NotStarted,
    Ready(Arc<dyn Provider>),
    /// Its configuration was refused. Each engine that meets this reports it once.
    Refused(Diagnostics),
}

impl Connection {
    fn new(address: ProviderInstance, release: Option<Str>, config: Value, is_private: bool) -> Rc<Self> {
        let (process, prober) = (Mutex::new(Process::NotStarted), OnceCell::new());
        Rc::new(Self { address, release, config, is_private, process, prober })
    }

    pub fn prober(&self) -> &Prober {
        let connection = || Connection::new(self.address.clone(), self.release.clone(), self.config.clone(), true);
        self.prober.get_or_init(|| Prober { connection: connection(), turn: Mutex::new(()) })
    }

    /// Lets go of a refusal, of a dead process and of an idle prober's, so that the next call starts anew.
    pub(super) fn tidy(&self) {
        if let Ok(mut slot) = self.process.try_lock()
            && (self.is_private || !matches!(&*slot, Process::Ready(process) if process.is_alive()))
        {
            *slot = Process::NotStarted;
        }
        if let Some(prober) = self.prober.get().filter(|prober| prober.turn.try_lock().is_ok()) {
            prober.connection.tidy();
        }
    }
}

impl Engine {
    pub(crate) fn factory(&self, source: &ProviderSource) -> Fallible<&Arc<dyn ProviderFactory>> {
        Ok(self.setup.providers.get(source).ok_or_else(|| not_installed(source))?)
    }

    /// A process is kept from one phase to the next only if its configuration was wholly known and is unchanged.
    pub(crate) fn connect(&self, address: ProviderInstance, config: Value) -> Rc<Connection> {
        self.secrets.learn(&config);
        let mut connections = self.processes.connections.borrow_mut();
        if let Some(kept) = connections.get(&address).filter(|kept| config.is_wholly_known() && kept.config == config) {
            return kept.clone();
        }
        let source = &address.config.source;
        let version = self.factory(source).ok().map(|factory| factory.version());
        let version = version.filter(|version| version != DEVELOPMENT_VERSION && !source.is_built_in());
        let release = version.map(|version| format!("{}/{} {version}", source.namespace, source.name).into());
        let connection = Connection::new(address.clone(), release, config, false);
        connections.insert(address, connection.clone());
        connection
    }

    /// Validation sees every variable as unknown, which is no reason to give up a kept process.
    pub(crate) fn connect_for_validation(&self, address: ProviderInstance, config: Value) -> Rc<Connection> {
        self.secrets.learn(&config);
        Connection::new(address, None, config, false)
    }

    /// Equal settings can mean something else after a change to what they come from, as the path of a file does.
    pub(crate) fn forget_connections_after(&self, changing: &BTreeSet<ResourcePath>) {
        let is_affected = |address: &ProviderInstance| {
            self.graph.upstream_of_provider(&address.config).iter().any(|block| changing.contains(*block))
        };
        self.processes.connections.borrow_mut().retain(|address, _| !is_affected(address));
    }

    async fn start(&self, source: &ProviderSource) -> Fallible<Arc<dyn Provider>> {
        let process = self.factory(source)?.start().await.map_err(|problem| self.diagnose(problem).about(source))?;
        self.processes.running.borrow_mut().push(process.clone());
        Ok(process)
    }

    /// A process that may or may not be configured.
    pub(crate) async fn general_process(&self, source: &ProviderSource) -> Fallible<Arc<dyn Provider>> {
        self.processes.general.borrow_mut().retain(|_, process| process.is_alive());
        if let Some(process) = self.processes.general.borrow().get(source) {
            return Ok(process.clone());
        }
        let process = self.start(source).await?;
        Ok(self.processes.general.borrow_mut().entry(source.clone()).or_insert(process).clone())
    }

    pub(crate) async fn process(&self, connection: &Connection) -> Fallible<Arc<dyn Provider>> {
        let mut slot = connection.process.lock().await;
        match &*slot {
            Process::Ready(process) if process.is_alive() => Ok(process.clone()),
            Process::Refused(errors) => {
                let is_news = self.refused.borrow_mut().insert(connection.address.clone());
                Err(if is_news { errors.clone() } else { quiet() })
            }
            Process::NotStarted | Process::Ready(_) => {
                let configured = Box::pin(self.configured(connection)).await;
                self.refused.borrow_mut().extend(configured.is_err().then(|| connection.address.clone()));
                *slot = configured.clone().map_or_else(Process::Refused, Process::Ready);
                configured
            }
        }
    }

    async fn configured(&self, connection: &Connection) -> Fallible<Arc<dyn Provider>> {
        let Connection { address, config, .. } = connection;
        let source = &address.config.source;
        // Callers may hold every permit while they wait for this, so it has a gate of its own.
        let gate = Gate::new(None);
        let route = gate.route(Some(address), Traffic::Compute, &source.name, &self.setup.settings);
        let mut retries = Retries::new(self, address, None, Operation::Read);
        loop {
            let may_share = !connection.is_private && self.processes.shared.borrow_mut().insert(source.clone());
            let process = if may_share { self.general_process(source).await? } else { self.start(source).await? };
            let configure = async {
                let mut reply = process.validate_provider(config).await;
                if !reply.has_errors() {
                    reply.problems.extend(process.configure(config).await.problems);
                }
                reply
            };
            let (reply, passage) = gate.enter(&route, 0, false).await.ok_or_else(quiet)?.run(configure).await;
            if reply.has_errors() && retries.failed(&reply.problems, &passage).await != Response::Fail {
                continue;
            }
            return self.settle_about_provider(address, reply).map(|()| process);
        }
    }

    /// A block that sets nothing is not checked, since the environment may supply everything.
    pub(crate) async fn validate_provider(&self, Connection { address, config, .. }: &Connection) -> Fallible<()> {
        if !self.graph.provider_bodies.contains_key(&address.config) {
            return Ok(());
        }
        let reply = self.general_process(&address.config.source).await?.validate_provider(config).await;
        self.settle_about_provider(address, reply)
    }

    fn settle_about_provider(&self, address: &ProviderInstance, reply: Reply<()>) -> Fallible<()> {
        let body = self.graph.provider_bodies.get(&address.config);
        let header = self.setup.config.provider(&address.config).map(|block| &block.header);
        self.settle(reply, |problem| {
            let span = body.map(|body| body.span_of(&problem.path)).or(header);
            let diagnostic = self.diagnose(problem).about(address);
            match span {
                Some(span) => diagnostic.at(span),
                None => diagnostic
                    .help(format!("give it its settings in a `provider \"{}\"` block", address.config.source.name)),
            }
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
            if matches!(&*slot, Process::Ready(current) if Arc::ptr_eq(current, process)) {
                *slot = Process::NotStarted;
                self.processes.end(process).await;
            }
        }
    }

    /// Reports the warnings of a reply, and returns its value or its errors.
    pub(crate) fn settle<T>(
        &self,
        reply: Reply<T>,
        diagnose: impl Fn(Problem) -> settle_syntax::Diagnostic,
    ) -> Fallible<T> {
        let (errors, warnings): (Vec<_>, Vec<_>) =
            reply.problems.into_iter().map(diagnose).partition(|it| it.is_error());
        self.report(Diagnostics(warnings));
        reply.value.filter(|_| errors.is_empty()).ok_or(Diagnostics(errors))
    }

    /// Ends every provider process.
    pub async fn shut_down(&self) {
        self.processes.shut_down().await;
    }
}
