//! Carries out the decisions on failed calls: narrowing, waiting and reporting.

use std::collections::BTreeSet;

use settle_converge::{Attempts, ErrorClass, ErrorMeaning, Failure, Operation, Response};
use settle_provider::Problem;
use settle_state::ObjectAddress;
use tokio::time::Instant;

use crate::pool::gate::Passage;
use crate::waiting::Stage;
use crate::{Connection, Event, Runtime, Waiter};

/// The attempts at one operation.
pub(crate) struct Retries<'a> {
    runtime: &'a Runtime,
    connection: &'a Connection,
    /// Absent for the calls that are about the provider itself.
    address: Option<&'a ObjectAddress>,
    operation: Operation,
    attempts: Attempts,
    first_failure: Option<Instant>,
    pub failures: usize,
    pub follows_change: bool,
    pub deleted_dependants: BTreeSet<String>,
    pub names_new_principal: bool,
    /// The next attempt must have the provider to itself.
    pub alone: bool,
}

impl<'a> Retries<'a> {
    pub fn new(
        runtime: &'a Runtime,
        connection: &'a Connection,
        address: Option<&'a ObjectAddress>,
        operation: Operation,
    ) -> Self {
        let (attempts, first_failure, failures, follows_change, deleted_dependants, alone) = Default::default();
        Self {
            runtime,
            connection,
            address,
            operation,
            attempts,
            first_failure,
            failures,
            follows_change,
            deleted_dependants,
            names_new_principal: false,
            alone,
        }
    }

    fn type_name(&self) -> &str {
        self.address.map_or("", |address| &address.instance.resource.type_name)
    }

    fn acts(&self) -> bool {
        self.address.is_some() && self.runtime.settings.acts(self.type_name())
    }

    pub fn classify(&self, problems: &[Problem]) -> ErrorMeaning {
        if problems.iter().any(|problem| problem.is_crash) {
            return ErrorMeaning::of_class(ErrorClass::UnknownOutcome);
        }
        // The text may be that of the function or the job that was run.
        if self.acts() {
            return ErrorMeaning::of_class(ErrorClass::Permanent);
        }
        let errors = problems.iter().filter(|problem| problem.is_error());
        let text: Vec<String> = errors.map(|error| format!("{}: {}", error.summary, error.detail)).collect();
        let provider = &self.connection.build.source.name;
        self.runtime.settings.classify_after(&self.deleted_dependants, provider, self.type_name(), &text.join("\n"))
    }

    pub fn succeeded(&self, passage: &Passage) {
        let mut pace = passage.lane.pace.borrow_mut();
        pace.succeed(passage.latency);
        if passage.was_alone && pace.serialize() {
            self.narrowed(1, "a call that had failed beside others worked alone");
        }
    }

    /// Decides, and waits if the decision is to try again later.
    pub async fn failed(&mut self, problems: &[Problem], passage: &Passage) -> Response {
        let runtime = self.runtime;
        if !runtime.policy.retries || runtime.is_stopping() || self.acts() {
            return Response::Fail;
        }
        let meaning = self.classify(problems);
        if meaning.class.is_pushback() {
            let mut pace = passage.lane.pace.borrow_mut();
            if pace.push_back(passage.generation, passage.concurrent) && passage.overlapped {
                self.narrowed(pace.limit(), meaning.class.phrase());
            }
        }
        self.failures += 1;
        let failure = Failure {
            operation: self.operation,
            meaning,
            overlapped: passage.overlapped,
            follows_change: self.follows_change,
            names_new_principal: self.names_new_principal,
            is_process_old: passage.is_process_old,
            // Time spent queueing before the first attempt is not charged to the budget.
            elapsed: self.first_failure.get_or_insert_with(Instant::now).elapsed(),
        };
        let response = self.attempts.respond(&failure, &runtime.settings.budgets, runtime.random.borrow_mut().f64());
        let wait = match response {
            Response::Fail | Response::LookUp => return response,
            Response::RetryAlone => None,
            Response::RetryAfter(wait) => Some(wait),
            Response::RetryInNewProcess => {
                runtime.pool.retire(self.connection, runtime.phase_began.get());
                Some(Default::default())
            }
        };
        self.alone |= wait.is_none();
        if let Some(address) = self.address.cloned() {
            runtime.notify(Event::Retrying { address, reason: failure.reason().to_owned(), wait });
        }
        let is_throttle = matches!(meaning.class, ErrorClass::Throttle | ErrorClass::Unavailable);
        if let Some(requested) = meaning.wait.filter(|_| is_throttle) {
            passage.lane.paused_until.update(|until| until.max(Some(Instant::now() + requested)));
        }
        let wait = wait.unwrap_or_default();
        let waiter =
            self.address.cloned().map_or_else(|| Waiter::Provider(self.connection.address.clone()), Waiter::Object);
        let _waiting =
            runtime.waits.note(waiter, Stage::Retry { attempt: self.failures + 1, reason: failure.reason(), wait });
        if runtime.pause(wait).await.is_ok() { response } else { Response::Fail }
    }

    fn narrowed(&self, limit: usize, reason: &str) {
        let provider = self.connection.address.to_string();
        self.runtime.notify(Event::Narrowed { provider, limit, reason: reason.to_owned() });
    }
}
