//! One object with the provider that manages it, and all that can be done to it.

mod assess;
mod create;
mod defaults;
mod delete;
mod doubt;
mod ephemeral;
mod invoke;
mod lingering;
mod list;
mod look_up;
mod mismatch;
mod namesake;
mod plan;
mod principals;
mod read;
mod second_read;
mod turns;
mod update;
mod validation;
mod verify;
mod write;

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;

use settle_address::Dependencies;
use settle_converge::{Operation, Response};
use settle_provider::{Problem, Provider, Reply, ResourceType};
use settle_state::ObjectAddress;
use settle_syntax::Diagnostic;
use settle_value::{Path, Value};
use tokio::time::Instant;

pub use self::assess::{Assessment, Circumstances};
pub use self::create::Creation;
pub use self::doubt::Presence;
pub use self::mismatch::Mismatch;
pub use self::plan::Planned;
pub(crate) use self::principals::Principals;
pub use self::read::YOUTH;
pub use self::second_read::{Drift, Reread};
pub(crate) use self::turns::Turns;
pub(crate) use self::validation::Validations;
pub use self::verify::ReadBack;
pub use self::write::describe_difference;
use crate::pool::gate::{Passage, Permit, Traffic};
use crate::retry::Retries;
use crate::waiting::{Stage, Waiting};
use crate::{Activity, Build, Connection, Event, Fallible, Halt, Runtime, Waiter};

/// How messages speak to whoever wrote the object down, be that in a `.tf` file or in a manifest.
pub trait Dialect {
    /// Points a diagnostic at an argument of an object.
    fn place(&self, diagnostic: Diagnostic, address: &ObjectAddress, path: &Path) -> Diagnostic;
    /// How to take over an existing object.
    fn adoption(&self, address: &ObjectAddress, id: Option<&str>) -> String;
}

pub struct Subject<'e> {
    pub runtime: &'e Runtime,
    pub connection: Rc<Connection>,
    pub ty: ResourceType,
    pub address: ObjectAddress,
    /// Work with a lower one goes first.
    pub ticket: u64,
    /// This run has just created something that it depends on, or for a delete, deleted something that depended on it.
    pub follows_change: bool,
    /// The types of what this run has deleted and that depended on it.
    pub deleted_dependants: BTreeSet<String>,
    /// What the state is to say of its block.
    pub creates_before_destroy: bool,
    pub skips_destroy: bool,
    pub dependencies: Dependencies,
    /// The paths whose changes do not count. An empty one stands for all.
    pub ignored: &'e [Path],
    dialect: &'e dyn Dialect,
    /// How events name it, as in `id=vpc-1234`.
    label: RefCell<Option<String>>,
    started: Cell<Option<Instant>>,
}

pub fn label_of(value: &Value) -> Option<String> {
    ["id", "name"].into_iter().find_map(|name| {
        let field = value.get(name).filter(|field| field.marks().is_empty() && value.marks().is_empty())?;
        Some(format!("{name}={}", field.as_str()?))
    })
}

pub fn id_of(value: &Value) -> Option<&str> {
    value.get("id")?.as_str().filter(|id| !id.is_empty())
}

impl Runtime {
    /// Whether two addresses of this type can have one object. Equal local objects, or equal runs, are a coincidence.
    pub fn may_share_objects(&self, build: &Build, type_name: &str) -> bool {
        self.policy.verifies && build.is_remote() && !self.settings.acts(type_name)
    }
}

/// Whether no object of a type can do without an argument, which is then surely a part of the remote object. An
/// optional one may only steer the provider, as `overwrite` does.
pub fn is_essential(ty: &ResourceType, argument: &str) -> bool {
    let block = ty.block();
    block.attributes.get(argument).is_some_and(|attribute| attribute.required)
        || block.blocks.get(argument).is_some_and(|nested| nested.min_items > 0)
}

impl<'e> Subject<'e> {
    pub fn new(
        runtime: &'e Runtime,
        dialect: &'e dyn Dialect,
        connection: Rc<Connection>,
        ty: ResourceType,
        address: ObjectAddress,
    ) -> Self {
        let (follows_change, creates_before_destroy, skips_destroy, dependencies, ignored, label, started) =
            Default::default();
        Self {
            ticket: runtime.gate.ticket(),
            runtime,
            connection,
            ty,
            address,
            follows_change,
            deleted_dependants: BTreeSet::new(),
            creates_before_destroy,
            skips_destroy,
            dependencies,
            ignored,
            dialect,
            label,
            started,
        }
    }

    /// The same object in a process of its own, since a wrong id can crash a provider.
    pub(crate) fn apart(&self) -> Self {
        let connection = self.connection.prober().connection.clone();
        Self::new(self.runtime, self.dialect, connection, self.ty.clone(), self.address.clone())
    }

    fn waiting(&self, stage: Stage) -> Waiting<'e> {
        self.runtime.waits.note(Waiter::Object(self.address.clone()), stage)
    }

    async fn admitted(&self, traffic: Traffic, alone: bool) -> Fallible<Permit> {
        let runtime = self.runtime;
        // A provider's pace does not bind its double.
        let connection = Some(&*self.connection).filter(|it| it.build.original.is_none());
        let route = runtime.gate.route(runtime.pool.caller(connection), traffic, &self.ty.name, &runtime.settings);
        let (gate, provider) = (runtime.gate.clone(), self.connection.address.clone());
        let _waiting = self.waiting(Stage::Gate { gate, route: route.clone(), provider, alone });
        runtime.admitted(&route, self.ticket, alone, matches!(traffic, Traffic::Renewal)).await
    }

    fn retries(&self, operation: Operation) -> Retries<'_> {
        let mut retries = Retries::new(self.runtime, &self.connection, Some(&self.address), operation);
        retries.follows_change = self.follows_change;
        retries.deleted_dependants.clone_from(&self.deleted_dependants);
        retries
    }

    /// One call, under a permit. The process is chosen last, since the one before may have crashed meanwhile.
    async fn call<T>(
        &self,
        permit: Permit,
        call: &impl AsyncFn(&dyn Provider) -> Reply<T>,
    ) -> Fallible<(Reply<T>, Passage)> {
        let (process, configured) = self.runtime.dated_process(&self.connection).await?;
        self.runtime.pool.count_call();
        let _waiting = self.waiting(Stage::call(&*process, &self.ty.name, self.label.borrow().as_deref()));
        let (reply, mut passage) = permit.run(call(&*process)).await;
        passage.is_process_old = configured < self.runtime.phase_began.get();
        self.runtime.drop_if_crashed(&self.connection, &process, &reply.problems).await;
        self.runtime.pool.note_end_of_call(&self.connection, process);
        Ok((reply, passage))
    }

    /// Makes a call that changes nothing, as often as the rules allow. `activity` is announced when it first goes out.
    async fn ask<T>(
        &self,
        traffic: Traffic,
        activity: Option<Activity>,
        call: impl AsyncFn(&dyn Provider) -> Reply<T>,
    ) -> Fallible<T> {
        let mut retries = self.retries(match activity {
            Some(Activity::Read | Activity::Open) => Operation::Query,
            Some(Activity::Refresh) => Operation::Refresh,
            _ => Operation::Read,
        });
        self.runtime.prepare(&self.connection).await?;
        loop {
            let permit = self.admitted(traffic, retries.alone).await?;
            activity.into_iter().for_each(|activity| self.announce(activity, None));
            let (reply, mut passage) = self.call(permit, &call).await?;
            if !reply.has_errors() {
                retries.succeeded(&passage);
                return self.accept(reply);
            }
            // An error about an argument comes from the configuration, not from a race.
            passage.overlapped &= traffic != Traffic::Compute || reply.problems.iter().all(|it| it.path.is_empty());
            if Box::pin(retries.failed(&reply.problems, &passage)).await == Response::Fail {
                return Err(self.give_up(reply.problems, &retries));
            }
        }
    }

    fn accept<T>(&self, reply: Reply<T>) -> Fallible<T> {
        self.runtime.accept(reply, |problem: Problem| {
            let path = problem.path.clone();
            self.place(self.runtime.diagnose(problem), &path)
        })
    }

    /// The errors among some problems. Their warnings are reported.
    fn failure(&self, problems: Vec<Problem>) -> Halt {
        self.accept(Reply::<()> { value: None, problems }).err().unwrap_or_else(Halt::impossible)
    }

    fn give_up(&self, problems: Vec<Problem>, retries: &Retries<'_>) -> Halt {
        let advice = match retries.classify(&problems).class.is_pushback() {
            true => "apply again later, or cap this provider or raise the budget in settle.hcl",
            false => "correct the cause above, and run it again",
        };
        match retries.failures {
            attempts @ 2.. => self.failure(problems).or_help(&format!("settle tried {attempts} times; {advice}")),
            _ => self.failure(problems),
        }
    }

    pub fn place(&self, diagnostic: Diagnostic, path: &Path) -> Diagnostic {
        self.dialect.place(diagnostic, &self.address, path)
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
            self.runtime.notify(Event::Started {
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
            self.runtime.notify(match &result {
                Ok(value) => Event::Finished { address, activity, id: label(value), elapsed: started.elapsed() },
                Err(_) => Event::Failed { address, activity },
            });
        }
        result
    }
}
