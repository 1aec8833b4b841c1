//! What follows a failed call.

use std::time::Duration;

use ErrorClass::{Conflict, Exists, Expired, Lag, Other, Permanent, Refused, Throttle, Unavailable, UnknownOutcome};
use Operation::{Create, Delete, Query, Read, Update};
use Response::{Fail, LookUp, RetryAfter, RetryAlone, RetryInNewProcess};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use settle_converge::{Attempts, Budgets, ErrorClass, ErrorMeaning, FailedCall, Failure, Operation, Response};

const CLASSES: [ErrorClass; 10] =
    [Exists, UnknownOutcome, Conflict, Throttle, Unavailable, Expired, Lag, Permanent, Refused, Other];
const LATER: Response = RetryAfter(Duration::from_millis(250));

fn failure(operation: Operation, class: ErrorClass) -> Failure {
    let meaning =
        ErrorMeaning { may_have_acted: matches!(class, UnknownOutcome | Unavailable), ..ErrorMeaning::of_class(class) };
    Failure {
        operation,
        meaning,
        overlapped: false,
        follows_change: false,
        names_new_principal: false,
        is_process_old: false,
        elapsed: Duration::ZERO,
    }
}

/// With every circumstance that can speak for a retry.
fn busy(operation: Operation, class: ErrorClass) -> Failure {
    Failure { overlapped: true, follows_change: true, is_process_old: true, ..failure(operation, class) }
}

fn first_response(failure: Failure) -> Response {
    Attempts::default().respond(&failure, &Budgets::default(), 1.0)
}

#[test]
fn each_class_has_its_response() {
    // To a create, an update or delete, a read, and a data source.
    for (class, when_quiet, when_busy) in [
        (Exists, [Fail; 4], [Fail; 4]),
        (UnknownOutcome, [LookUp, LATER, LATER, Fail], [LookUp, LATER, LATER, Fail]),
        (Conflict, [LATER; 4], [LATER; 4]),
        (Throttle, [LATER; 4], [LATER; 4]),
        (Unavailable, [LookUp, LATER, LATER, LATER], [LookUp, LATER, LATER, LATER]),
        (Expired, [Fail; 4], [RetryInNewProcess; 4]),
        (Lag, [Fail; 4], [LATER, LATER, LATER, Fail]),
        (Permanent, [Fail; 4], [Fail; 4]),
        (Refused, [Fail; 4], [RetryAlone, RetryAlone, RetryAlone, Fail]),
        (Other, [Fail; 4], [Fail, Fail, RetryAlone, Fail]),
    ] {
        for write in [Update, Delete] {
            let operations = [Create, write, Read, Query];
            assert_eq!(operations.map(|it| first_response(failure(it, class))), when_quiet, "{class:?}");
            assert_eq!(operations.map(|it| first_response(busy(it, class))), when_busy, "{class:?}");
        }
    }
}

#[test]
fn a_write_that_went_wrong_after_it_was_taken_is_not_sent_again() {
    for class in [UnknownOutcome, Lag, Refused] {
        let failure = busy(Update, class);
        assert_eq!(
            first_response(Failure { meaning: ErrorMeaning { call: FailedCall::Wait, ..failure.meaning }, ..failure }),
            Fail
        );
    }
}

#[test]
fn a_delete_waits_long_only_behind_a_delete_of_this_run() {
    let time_spent = |failure: Failure| {
        let (mut attempts, mut elapsed) = (Attempts::default(), Duration::ZERO);
        while let RetryAfter(wait) = attempts.respond(&Failure { elapsed, ..failure }, &Budgets::default(), 1.0) {
            elapsed += wait;
        }
        elapsed.as_secs()
    };
    assert!(time_spent(failure(Delete, Conflict)) <= 20);
    assert!(time_spent(busy(Delete, Conflict)) > 240);
    assert!(time_spent(failure(Update, Conflict)) > 240);
}

#[test]
fn a_new_principal_excuses_only_a_refusal_and_not_for_long() {
    let naming = |class| Failure { names_new_principal: true, follows_change: true, ..failure(Create, class) };
    let responses = [Refused, Other, Exists, Permanent, UnknownOutcome].map(|class| first_response(naming(class)));
    assert_eq!(responses, [LATER, Fail, Fail, Fail, LookUp]);

    let mut attempts = Attempts::default();
    let after = |seconds| Failure { elapsed: Duration::from_secs(seconds), ..naming(Refused) };
    let responses = [0, 20, 30].map(|seconds| attempts.respond(&after(seconds), &Budgets::default(), 1.0) == Fail);
    assert_eq!(responses, [false, false, true]);
}

#[test]
fn what_denies_a_stored_object_gets_one_more_try() {
    let two_responses = |operation, overlapped, not_found| {
        let plain = failure(operation, Other);
        let failure = Failure { overlapped, meaning: ErrorMeaning { not_found, ..plain.meaning }, ..plain };
        let mut attempts = Attempts::default();
        [(); 2].map(|()| attempts.respond(&failure, &Budgets::default(), 1.0))
    };
    assert_eq!(two_responses(Operation::Refresh, false, false), [LATER, Fail]);
    assert_eq!(two_responses(Operation::Refresh, true, false), [RetryAlone, Fail]);
    assert_eq!([Update, Delete].map(|write| two_responses(write, false, true)), [[LATER, Fail]; 2]);
    assert_eq!([Create, Query].map(|other| two_responses(other, false, true)), [[Fail, Fail]; 2]);
}

#[test]
fn a_requested_wait_is_kept_unless_it_is_absurd() {
    let after = |seconds| {
        let meaning = ErrorMeaning { wait: Some(Duration::from_secs(seconds)), ..ErrorMeaning::of_class(Throttle) };
        first_response(Failure { meaning, ..failure(Update, Throttle) })
    };
    assert_eq!(after(900), RetryAfter(Duration::from_secs(900)));
    assert_eq!(after(3601), Fail);
}

/// The time that has elapsed is left to the test.
fn failures() -> impl Strategy<Value = Failure> {
    let kind = (select(vec![Read, Query, Create, Update, Delete]), select(CLASSES.to_vec()));
    let call = select(vec![FailedCall::Own, FailedCall::Own, FailedCall::Other, FailedCall::Later, FailedCall::Wait]);
    let wait = prop::option::weighted(0.2, (0..100u64).prop_map(Duration::from_secs));
    (kind, call, wait, any::<[bool; 5]>()).prop_map(|((operation, class), call, wait, flags)| {
        let [shows_5xx, in_use, overlapped, follows_change, is_process_old] = flags;
        let plain = failure(operation, class);
        let may_have_acted = plain.meaning.may_have_acted || shows_5xx;
        let meaning = ErrorMeaning { class, wait, call, may_have_acted, in_use, not_found: false };
        Failure { meaning, overlapped, follows_change, is_process_old, ..plain }
    })
}

fn budgets() -> impl Strategy<Value = Budgets> {
    prop::array::uniform3((0..600u64).prop_map(Duration::from_secs)).prop_map(|[retry, unknown_outcome, lag]| Budgets {
        retry,
        unknown_outcome,
        lag,
        ..Budgets::default()
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn retries_end_within_their_budget(
        failures in prop::collection::vec(failures(), 1..4),
        budgets in budgets(),
        jitter in 0.0..=1.0,
    ) {
        let longest = budgets.retry.max(budgets.unknown_outcome).max(budgets.lag);
        let (mut attempts, mut elapsed) = (Attempts::default(), Duration::ZERO);
        let (mut lone_tries, mut new_processes) = (0, 0);
        for (count, failure) in failures.iter().cycle().enumerate() {
            match attempts.respond(&Failure { elapsed, ..*failure }, &budgets, jitter) {
                Fail | LookUp => break,
                RetryAlone => lone_tries += 1,
                RetryInNewProcess => new_processes += 1,
                RetryAfter(wait) => {
                    prop_assert!(wait >= failure.meaning.wait.unwrap_or(Duration::from_millis(125)));
                    prop_assert!(elapsed.is_zero() || elapsed + wait <= longest);
                    elapsed += wait;
                }
            }
            prop_assert!(lone_tries <= 1 && new_processes <= 1 && count < 50);
        }
    }

    #[test]
    fn a_create_is_repeated_only_if_it_was_itself_refused(
        history in prop::collection::vec(failures(), 0..6),
        budgets in budgets(),
    ) {
        let mut attempts = Attempts::default();
        for failure in history {
            let response = attempts.respond(&Failure { operation: Create, ..failure }, &budgets, 0.5);
            let ErrorMeaning { class, call, may_have_acted, .. } = failure.meaning;
            let is_refusal = [Conflict, Throttle, Expired, Lag, Refused].contains(&class);
            prop_assert!((is_refusal && call == FailedCall::Own && !may_have_acted) || [Fail, LookUp].contains(&response));
        }
    }

    #[test]
    fn no_budget_is_too_small_for_one_retry(budgets in budgets(), seconds in 0..100_000u64) {
        let late = Failure { elapsed: Duration::from_secs(seconds), ..failure(Update, Conflict) };
        prop_assert_ne!(Attempts::default().respond(&late, &budgets, 0.0), Fail);
    }
}
