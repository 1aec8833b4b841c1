//! The life of one object: read, plan, write and verify. It knows no graph, so any loop can drive it.

pub(crate) mod create;
pub(crate) mod look_up;
pub(crate) mod plan;
pub(crate) mod planned_creates;
pub(crate) mod read;
pub(crate) mod verify;
pub(crate) mod write;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use settle_converge::{Operation, Response};
use settle_provider::{Problem, Provider, Reply, ResourceType};
use settle_state::ObjectAddress;
use settle_syntax::Diagnostic;
use settle_value::{Path, Value};
use tokio::time::Instant;

use crate::providers::connection::Connection;
use crate::providers::gate::{Passage, Permit, Traffic};
use crate::providers::retry::Retries;
use crate::rules::ignore::Ignored;
use crate::single::Dialect;
use crate::walk::{Declared, Walk, Wanted};
use crate::{Activity, Engine, Event, Fallible};

/// An object, with the provider that manages it.
pub(crate) struct Subject<'e> {
    pub engine: &'e Engine,
    pub connection: Rc<Connection>,
    pub ty: ResourceType,
    pub address: ObjectAddress,
    pub ticket: u64,
    /// This run has just created something that it depends on.
    pub has_fresh_dependency: bool,
    /// What the state is to say of `create_before_destroy`.
    pub creates_before_destroy: bool,
    pub ignored: Ignored<'e>,
    /// Present for an object that stands alone.
    pub dialect: Option<&'e dyn Dialect>,
    /// Absent once its block is gone.
    declared: Option<Declared<'e>>,
    /// How events name it, as in `id=vpc-1234`.
    label: RefCell<Option<String>>,
    started: Cell<Option<Instant>>,
}

impl<'e> Walk<'e> {
    pub fn subject(&self, wanted: &Wanted<'e>) -> Fallible<Subject<'e>> {
        Ok(Subject::new(
            self.engine,
            self.connection(wanted)?,
            wanted.declared.bound.ty.clone(),
            wanted.address.clone().into(),
        ))
    }

    /// For an object that the configuration does not ask for.
    pub fn stored_subject(
        &self,
        address: &ObjectAddress,
        provider: &settle_address::ProviderInstance,
    ) -> Fallible<Subject<'e>> {
        let (source, instance) = (&provider.config.source, &address.instance);
        let ty = self.engine.catalog.resource_type(source, &instance.resource).map_err(|error| error.about(address))?;
        let provider_meta = self.engine.graph.provider_metas.get(&instance.module.path(), source);
        let ty = ResourceType { provider_meta, ..ty };
        Ok(Subject::new(self.engine, self.stored_connection(provider, address)?, ty, address.clone()))
    }
}

pub(crate) fn label_of(value: &Value) -> Option<String> {
    ["id", "name"].into_iter().find_map(|name| {
        let field = value.get(name).filter(|field| field.marks().is_empty() && value.marks().is_empty())?;
        Some(format!("{name}={}", field.as_str()?))
    })
}

pub(crate) fn id_of(value: &Value) -> Option<&str> {
    value.get("id")?.as_str().filter(|id| !id.is_empty())
}

impl<'e> Subject<'e> {
    pub fn new(engine: &'e Engine, connection: Rc<Connection>, ty: ResourceType, address: ObjectAddress) -> Self {
        let (ticket, declared) = (engine.gate.ticket(), engine.declared(&address.instance.path()));
        let (has_fresh_dependency, label, started) = Default::default();
        let creates_before_destroy = declared.is_some_and(|declared| declared.bound.creates_before_destroy);
        Self {
            engine,
            connection,
            ty,
            address,
            ticket,
            has_fresh_dependency,
            creates_before_destroy,
            ignored: declared.map(|declared| Ignored::of(&declared.block.lifecycle.ignore_changes)).unwrap_or_default(),
            dialect: None,
            declared,
            label,
            started,
        }
    }

    async fn admitted(&self, traffic: Traffic, alone: bool) -> Fallible<Permit> {
        let engine = self.engine;
        let route = engine.gate.route(Some(&self.connection.address), traffic, &self.ty.name, &engine.setup.settings);
        engine.admitted(&route, self.ticket, alone).await
    }

    fn retries(&self, operation: Operation) -> Retries<'_> {
        let mut retries = Retries::new(self.engine, &self.connection.address, Some(&self.address), operation);
        retries.has_fresh_dependency = self.has_fresh_dependency;
        retries
    }

    /// One call, under a permit. The process is chosen last, since the one before may have crashed meanwhile.
    async fn call<T>(
        &self,
        permit: Permit,
        call: &impl AsyncFn(&dyn Provider) -> Reply<T>,
    ) -> Fallible<(Reply<T>, Passage)> {
        let process = self.engine.process(&self.connection).await?;
        self.engine.processes.count_call();
        let (reply, passage) = permit.run(call(&*process)).await;
        self.engine.drop_if_crashed(&self.connection, &process, &reply.problems).await;
        Ok((reply, passage))
    }

    /// Makes a call that changes nothing, as often as the rules allow. `activity` is announced when it first goes out.
    pub async fn ask<T>(
        &self,
        traffic: Traffic,
        activity: Option<Activity>,
        call: impl AsyncFn(&dyn Provider) -> Reply<T>,
    ) -> Fallible<T> {
        let mut retries = self.retries(Operation::Read);
        self.engine.process(&self.connection).await?;
        loop {
            let permit = self.admitted(traffic, retries.alone).await?;
            activity.into_iter().for_each(|activity| self.announce(activity, None));
            let (reply, mut passage) = self.call(permit, &call).await?;
            if !reply.has_errors() {
                retries.succeeded(&passage);
                return self.settle(reply);
            }
            // An error about an argument comes from the configuration, not from a race.
            passage.overlapped &= traffic != Traffic::Compute || reply.problems.iter().all(|it| it.path.is_empty());
            if Box::pin(retries.failed(&reply.problems, &passage)).await == Response::Fail {
                return self.give_up(reply, &retries);
            }
        }
    }

    pub fn settle<T>(&self, reply: Reply<T>) -> Fallible<T> {
        self.engine.settle(reply, |problem: Problem| {
            let path = problem.path.clone();
            self.place(self.engine.diagnose(problem), &path)
        })
    }

    fn give_up<T>(&self, reply: Reply<T>, retries: &Retries<'_>) -> Fallible<T> {
        let class = retries.classify(&reply.problems).class;
        self.settle(reply).map_err(|errors| {
            errors.map(|error| match retries.failures {
                attempts @ 2.. if error.help.is_none() && class.is_pushback() => error.help(format!(
                    "settle tried {attempts} times; apply again later, or cap this provider or raise the budget in settle.hcl"
                )),
                attempts @ 2.. if error.help.is_none() => {
                    error.help(format!("settle tried {attempts} times; correct the cause above, and run it again"))
                }
                _ => error,
            })
        })
    }

    /// Points a diagnostic at an argument of this object's block.
    pub fn place(&self, diagnostic: Diagnostic, path: &Path) -> Diagnostic {
        if let Some(dialect) = self.dialect.filter(|_| !path.is_empty()) {
            return diagnostic.about(dialect.argument(path));
        }
        let span = self.declared.map(|declared| declared.bound.body.span_of(path));
        span.into_iter().fold(diagnostic, Diagnostic::or_at).about(&self.address)
    }

    pub fn error(&self, summary: impl Into<String>) -> Diagnostic {
        self.place(Diagnostic::error(summary), &Path::default())
    }

    /// A provider that breaks its contract is named, so that the report reaches its authors.
    fn provider_fault(&self, what: &str, path: &Path) -> Diagnostic {
        let source = &self.connection.address.config.source;
        self.place(Diagnostic::error(format!("the provider {source} {what}")), path)
            .help("this is a fault of the provider: report it to its authors, or try another version")
    }

    /// Says that an activity has begun, unless that has been said.
    pub fn announce(&self, activity: Activity, object: Option<&Value>) {
        if let Some(object) = object {
            self.label.replace(label_of(object));
        }
        if self.started.get().is_none() {
            self.started.set(Some(Instant::now()));
            self.engine.notify(Event::Started {
                address: self.address.clone(),
                activity,
                id: self.label.borrow().clone(),
            });
        }
    }

    /// Says how an announced activity ended.
    pub fn announced<T>(
        &self,
        activity: Activity,
        result: Fallible<T>,
        label: impl Fn(&T) -> Option<String>,
    ) -> Fallible<T> {
        if let Some(started) = self.started.take() {
            let address = self.address.clone();
            self.engine.notify(match &result {
                Ok(value) => Event::Finished { address, activity, id: label(value), elapsed: started.elapsed() },
                Err(_) => Event::Failed { address, activity },
            });
        }
        result
    }

    pub async fn validate(&self, config: &Value) -> Fallible<()> {
        self.ask(Traffic::Compute, None, async |provider| provider.validate(&self.ty, config).await).await
    }
}
