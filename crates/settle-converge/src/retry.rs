//! What to do after a failed call.

use std::time::Duration;

use crate::{Budgets, ErrorClass, ErrorMeaning, FailedCall};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// Any call that changes nothing.
    Read,
    /// The same, when it reads an object that the state has.
    Refresh,
    /// Reading a data source or opening an ephemeral resource. The protocol does not promise that this changes nothing.
    Query,
    Create,
    Update,
    Delete,
}

#[derive(Clone, Copy, Debug)]
pub struct Failure {
    pub operation: Operation,
    pub meaning: ErrorMeaning,
    /// Another call of its kind was in progress on the same provider configuration.
    pub overlapped: bool,
    /// This run has just created something that the object depends on, or for a delete, deleted a dependant.
    pub follows_change: bool,
    /// The arguments name a principal that this run has just made.
    pub names_new_principal: bool,
    /// The provider's process was configured before this phase of the run began.
    pub is_process_old: bool,
    /// Since the first attempt began.
    pub elapsed: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Response {
    Fail,
    /// The create may have taken effect, so it must not simply be sent again.
    LookUp,
    RetryAfter(Duration),
    RetryAlone,
    RetryInNewProcess,
}

/// The history of one operation's failures.
#[derive(Clone, Copy, Debug, Default)]
pub struct Attempts {
    waits: u32,
    tried_alone: bool,
    tried_new_process: bool,
}

const FIRST_WAIT: Duration = Duration::from_millis(250);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
/// A server that asks for more than this is not waited for.
const LONGEST_REQUESTED_WAIT: Duration = Duration::from_secs(3600);
/// An object that is in use by something outside the run stays so, and whoever waits should soon be told.
const BUDGET_OF_OBJECT_IN_USE: Duration = Duration::from_secs(20);

impl Attempts {
    /// `jitter` lies between 0 and 1.
    pub fn respond(&mut self, failure: &Failure, budgets: &Budgets, jitter: f64) -> Response {
        let (operation, meaning) = (failure.operation, failure.meaning);
        let budget = match (meaning.class, operation) {
            (class, _) if failure.awaits_release() && class.is_pushback() => budgets.lag.max(budgets.retry),
            _ if failure.awaits_release() => budgets.lag,
            (ErrorClass::Exists, _) => return Response::Fail,
            (_, Operation::Create) if meaning.may_have_acted => return Response::LookUp,
            (_, Operation::Create) if meaning.call != FailedCall::Own => return Response::Fail,
            (ErrorClass::Permanent, _) => return Response::Fail,
            (ErrorClass::Conflict, Operation::Delete) if !failure.follows_change => {
                budgets.retry.min(BUDGET_OF_OBJECT_IN_USE)
            }
            (ErrorClass::Conflict | ErrorClass::Throttle | ErrorClass::Unavailable, _) => budgets.retry,
            (ErrorClass::Expired, _) if failure.is_process_old && !self.tried_new_process => {
                self.tried_new_process = true;
                return Response::RetryInNewProcess;
            }
            (_, Operation::Query) => return Response::Fail,
            // The write was taken and then went wrong, as a rollout does. The words of that fault are not the call's.
            (_, Operation::Update | Operation::Delete) if meaning.call == FailedCall::Wait => return Response::Fail,
            (ErrorClass::UnknownOutcome, _) => budgets.unknown_outcome,
            (ErrorClass::Lag, _) if failure.follows_change => budgets.lag,
            // The plan has read the object, so this may be one replica's answer. The first wait is always allowed.
            (ErrorClass::Other, Operation::Update | Operation::Delete) if meaning.not_found => Duration::ZERO,
            // The refusal may as well be for good, so it gets less patience than words that are known to mean lag.
            (ErrorClass::Refused, _) if failure.names_new_principal => budgets.lag / 2,
            (ErrorClass::Lag | ErrorClass::Refused, _) | (ErrorClass::Other, Operation::Read | Operation::Refresh)
                if failure.overlapped && !self.tried_alone =>
            {
                self.tried_alone = true;
                return Response::RetryAlone;
            }
            // Providers have many words for an object that one replica lacks.
            (ErrorClass::Other, Operation::Refresh) if !self.tried_alone => Duration::ZERO,
            (ErrorClass::Lag | ErrorClass::Expired | ErrorClass::Refused | ErrorClass::Other, _) => {
                return Response::Fail;
            }
        };
        let backoff = FIRST_WAIT.saturating_mul(1 << self.waits.min(16)).min(LONGEST_BACKOFF);
        let requested = failure.meaning.wait.unwrap_or_default();
        let wait = backoff.mul_f64(0.5 + jitter.clamp(0.0, 1.0) / 2.0).max(requested);
        if requested > LONGEST_REQUESTED_WAIT || (self.waits > 0 && failure.elapsed + wait > budget) {
            return Response::Fail;
        }
        self.waits += 1;
        Response::RetryAfter(wait)
    }
}

impl Failure {
    /// Whether the API has yet to notice that the user of an object is gone.
    fn awaits_release(&self) -> bool {
        self.operation == Operation::Delete && self.meaning.in_use && self.follows_change
    }

    /// Why the call is tried again, in a few words.
    pub fn reason(&self) -> &'static str {
        match self.meaning.class {
            _ if self.awaits_release() => ErrorClass::Lag.phrase(),
            ErrorClass::Refused if self.names_new_principal => "it names a principal that has only just been made",
            ErrorClass::Other if self.operation == Operation::Refresh && !self.overlapped => "its read failed",
            ErrorClass::Other if self.meaning.not_found && self.operation != Operation::Refresh => {
                "the API denies what a read has just shown"
            }
            class => class.phrase(),
        }
    }
}

impl ErrorClass {
    /// Whether the API asks for fewer calls at once.
    pub fn is_pushback(self) -> bool {
        matches!(self, ErrorClass::Conflict | ErrorClass::Throttle | ErrorClass::Unavailable)
    }

    /// What happened, in a few words.
    pub fn phrase(self) -> &'static str {
        match self {
            ErrorClass::Exists => "it already exists",
            ErrorClass::UnknownOutcome => "the API gave no clear answer",
            ErrorClass::Conflict => "it conflicted with another change",
            ErrorClass::Throttle | ErrorClass::Unavailable => "the API is throttling or unavailable",
            ErrorClass::Expired => "the provider's credentials have expired",
            ErrorClass::Lag => "the API does not see an earlier change yet",
            ErrorClass::Permanent | ErrorClass::Refused | ErrorClass::Other => "it failed beside other calls",
        }
    }
}
