//! Carries out the decisions on failed calls: narrowing, waiting and reporting.

use settle_address::ProviderInstance;
use settle_converge::{Attempts, ErrorClass, Failure, Operation, Response, Verdict};
use settle_provider::Problem;
use settle_state::ObjectAddress;
use tokio::time::Instant;

use super::gate::Passage;
use crate::{Engine, Event};

/// The attempts at one operation.
pub(crate) struct Retries<'a> {
    engine: &'a Engine,
    provider: &'a ProviderInstance,
    /// Absent for the calls that are about the provider itself.
    address: Option<&'a ObjectAddress>,
    operation: Operation,
    attempts: Attempts,
    first_failure: Option<Instant>,
    pub failures: usize,
    pub has_fresh_dependency: bool,
    /// The next attempt must have the provider to itself.
    pub alone: bool,
}

impl<'a> Retries<'a> {
    pub fn new(
        engine: &'a Engine,
        provider: &'a ProviderInstance,
        address: Option<&'a ObjectAddress>,
        operation: Operation,
    ) -> Self {
        let (attempts, first_failure, failures, has_fresh_dependency, alone) = Default::default();
        Self { engine, provider, address, operation, attempts, first_failure, failures, has_fresh_dependency, alone }
    }

    pub fn classify(&self, problems: &[Problem]) -> Verdict {
        if problems.iter().any(|problem| problem.is_crash) {
            return Verdict { class: ErrorClass::UnknownOutcome, wait: None };
        }
        let errors = problems.iter().filter(|problem| problem.is_error());
        let text: Vec<String> = errors.map(|error| format!("{}: {}", error.summary, error.detail)).collect();
        let type_name = self.address.map_or("", |address| &address.instance.resource.type_name);
        self.engine.setup.settings.classify(&self.provider.config.source.name, type_name, &text.join("\n"))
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
        let engine = self.engine;
        if !engine.setup.converge || engine.is_stopping() {
            return Response::Fail;
        }
        let verdict = self.classify(problems);
        if verdict.class.is_pushback() {
            let mut pace = passage.lane.pace.borrow_mut();
            if pace.push_back(passage.generation, passage.concurrent) && passage.overlapped {
                self.narrowed(pace.limit(), verdict.class.phrase());
            }
        }
        self.failures += 1;
        let failure = Failure {
            operation: self.operation,
            verdict,
            overlapped: passage.overlapped,
            has_fresh_dependency: self.has_fresh_dependency,
            // Time spent queueing before the first attempt is not charged to the budget.
            elapsed: self.first_failure.get_or_insert_with(Instant::now).elapsed(),
        };
        let response =
            self.attempts.respond(&failure, &engine.setup.settings.budgets, engine.random.borrow_mut().f64());
        let wait = match response {
            Response::Fail | Response::LookUp => return response,
            Response::RetryAlone => None,
            Response::RetryAfter(wait) => Some(wait),
        };
        self.alone |= wait.is_none();
        if let Some(address) = self.address.cloned() {
            engine.notify(Event::Retrying { address, reason: verdict.class.phrase().to_owned(), wait });
        }
        if let Some(requested) = verdict.wait.filter(|_| verdict.class == ErrorClass::Throttle) {
            passage.lane.paused_until.update(|until| until.max(Some(Instant::now() + requested)));
        }
        if engine.pause(wait.unwrap_or_default()).await.is_ok() { response } else { Response::Fail }
    }

    fn narrowed(&self, limit: usize, reason: &str) {
        self.engine.notify(Event::Narrowed { provider: self.provider.to_string(), limit, reason: reason.to_owned() });
    }
}
