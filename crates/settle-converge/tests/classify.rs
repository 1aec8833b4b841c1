//! The built-in error rules, on messages as providers word them.

use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use settle_converge::ErrorClass::{self, *};
use settle_converge::{ErrorMeaning, FailedCall, Settings};

fn classify(message: &str) -> ErrorMeaning {
    Settings::built_in().classify("kubernetes", "any_type", message)
}

#[track_caller]
fn check(expected: ErrorClass, messages: &[&str]) {
    let classes = messages.iter().map(|message| (classify(message).class, message));
    let wrong: Vec<_> = classes.filter(|(class, _)| *class != expected).collect();
    assert!(wrong.is_empty(), "expected {expected:?}: {wrong:#?}");
}

#[test]
fn an_object_that_is_there_wins_over_its_status() {
    check(
        Exists,
        &[
            "POST http://127.0.0.1:4000/repos/acme/app/actions/variables: 409 Already exists []",
            r#"unexpected response code '409': {"message": "a already exists"}"#,
            "creating IAM Role (app): StatusCode: 409, RequestID: 1, EntityAlreadyExists: Role with name app",
            "StatusCode: 400, RepositoryAlreadyExistsException",
            "StatusCode: 409, BucketAlreadyOwnedByYou: ",
            "googleapi: Error 409: The resource 'projects/p/global/networks/n' already\n  exists, alreadyExists",
            r#"Status=409 Code="StorageAccountAlreadyTaken""#,
            "POST https://gitlab.test/api/v4/projects: 400 {message: {name: [has already been taken]}}",
            "422 Validation Failed [{Resource:Label Field:name Code:already_exists Message:}]",
        ],
    );
}

#[test]
fn a_call_that_may_have_taken_effect_is_unknown() {
    check(
        UnknownOutcome,
        &[
            "Could not create API object: POST http://127.0.0.1:4000/objects giving up after 1 attempt(s)",
            "POST http://h/x giving up after 3 attempt(s): dial tcp 127.0.0.1:1: connect: connection refused",
            "context deadline exceeded (Client.Timeout exceeded while awaiting headers)",
            "Could not create API object: internal validation failed; object ID is not set, but *may* have been created",
            r#"Post "http://127.0.0.1:4000/repos/acme/app/actions/variables": EOF"#,
            "POST http://127.0.0.1:4000/variables: 502  []",
            "POST http://127.0.0.1:4000/variables: 500 too many requests in flight, try again []",
            r#"POST http://h/x: 500 {"status": 409}"#,
            "POST http://h/x: 503 upstream connect error or disconnect/reset before headers",
            "POST http://h/x: 503 backend timeout, try again",
            "POST http://h/x: 500 dial tcp 10.0.0.1:5432: connect: connection refused",
            "POST http://h/x: 524 []",
            "exceeded maximum number of attempts, 25, https response error StatusCode: 500, RequestID: , api error",
            "https response error StatusCode: 201, RequestID: , deserialization failed, failed to decode response body",
            "failed to get rate limit token, retry quota exceeded, 3 available, 5 requested",
            "read tcp 10.0.0.2:50429->10.0.0.1:443: read: connection reset by peer",
            "Plugin did not respond: The plugin encountered an error",
            r#"an error on the server ("unknown") has prevented the request from succeeding (post configmaps)"#,
            "the server was unable to return a response in the time allotted, but may still be processing the request",
            "POST https://h/x giving up after 4 attempt(s): dial tcp 10.0.0.1:443: i/o timeout",
            r#"Get "https://h/x/7": dial tcp 10.0.0.1:443: i/o timeout"#,
            "unexpected status 504",
            "HTTP 408",
        ],
    );
}

#[test]
fn conflicts() {
    check(
        Conflict,
        &[
            r#"Could not update API object: unexpected response code '412': {"message": "stale"}"#,
            "PUT http://127.0.0.1:4000/contents/a: 409 a is at 1 but expected 2 []",
            "StatusCode: 400, api error PriorRequestNotComplete: The request was rejected",
            "OperationAborted: A conflicting conditional operation is currently in progress",
            r#"Code="AnotherOperationInProgress" Message="Another operation on this or dependent resource""#,
            r#"Status=429 Code="RetryableError" Details=[{"code":"ReferencedResourceNotProvisioned"}]"#,
            "There were concurrent policy changes. Please retry",
            "googleapi: Error 400: The resource 'projects/p/global/networks/n' is not ready, resourceNotReady",
            r#"Operation cannot be fulfilled on configmaps "a": the object has been modified; please apply"#,
            "the server reported a conflict (post configmaps)",
            "400 POST https://repo.test/api/repositories/a Could not merge and save new descriptor [revision 500]",
        ],
    );
}

#[test]
fn throttles() {
    check(
        Throttle,
        &[
            "exceeded maximum number of attempts, 3, https response error StatusCode: 400, api error Throttling: slower",
            "failed to get rate limit token, retry quota exceeded, 0 available: api error ThrottlingException",
            "EC2 Error Code: RequestLimitExceeded.",
            "GET https://api.github.test/repos/a/b: 403 API rate limit of 5000 still exceeded [rate reset in 31m21s]",
            "non-200 OK status code: 403 Forbidden body: You have exceeded a secondary rate limit.",
            "googleapi: Error 403: Quota exceeded for quota metric 'Queries' and limit 'Queries per minute' of service",
            "the server has received too many requests and has asked us to try again later (post configmaps)",
            "POST http://h/x: 429 no free slot within the timeout",
        ],
    );
}

#[test]
fn a_server_that_is_unavailable_may_have_acted() {
    let messages = [
        "POST http://127.0.0.1:4000/variables: 503 Service Unavailable []",
        "the server is currently unable to handle the request (post configmaps)",
    ];
    check(Unavailable, &messages);
    assert!(messages.iter().all(|message| classify(message).may_have_acted));
}

#[test]
fn expired_credentials() {
    check(Expired, &["PUT http://h/x: 401 Bad credentials []", "StatusCode: 400, api error ExpiredToken: too old"]);
}

#[test]
fn an_error_of_another_call_is_told_from_a_refusal_of_the_write() {
    for (message, call, may_have_acted) in [
        ("creating RDS Cluster (db): ThrottlingException", FailedCall::Own, false),
        ("409: waiting for another operation: try to create it later", FailedCall::Own, false),
        ("POST http://h/x: 400 could not read the body", FailedCall::Own, false),
        ("creating Queue (q): failed to refresh cached credentials, status 403", FailedCall::Own, false),
        ("GET http://h/repos/a/b/actions/secrets/public-key: 403 Forbidden []", FailedCall::Own, false),
        ("waiting for RDS Cluster (db) create: ThrottlingException", FailedCall::Wait, true),
        ("timeout while waiting for state to become 'available'", FailedCall::Wait, true),
        ("Error waiting for Creating Instance: 429", FailedCall::Wait, true),
        ("reading the rule after creation: 429 Too Many Requests", FailedCall::Later, true),
        ("GET http://h/objects/7: 429 Too Many Requests []", FailedCall::Other, true),
        ("setting tags of Queue (q): StatusCode: 400, ThrottlingException", FailedCall::Other, true),
        ("reading key.pem: no such file or directory", FailedCall::Other, false),
    ] {
        let meaning = classify(message);
        assert_eq!((meaning.call, meaning.may_have_acted), (call, may_have_acted), "{message}");
    }
}

#[test]
fn lags() {
    check(
        Lag,
        &[
            "StatusCode: 400, MalformedPolicyDocument: Invalid principal in policy",
            "InvalidParameterValueException: The role defined for the function cannot be assumed by Lambda.",
            r#"Status=400 Code="PrincipalNotFound""#,
            "googleapi: Error 400: Service account a@p.iam.gserviceaccount.com does not exist., badRequest",
        ],
    );
}

#[test]
fn a_providers_own_wait_is_not_repeated() {
    check(
        Permanent,
        &[
            "waiting for project (504): timeout while waiting for state to become 'Deleted' (timeout: 10m0s)",
            "timeout while waiting for state to become 'ready' (timeout: 1m0s): Throttling: Rate exceeded",
        ],
    );
}

#[test]
fn a_call_that_had_no_effect_is_refused() {
    check(
        Refused,
        &[
            r#"unexpected response code '400': {"message": "descriptor 409 cannot be folded in"}"#,
            "POST http://127.0.0.1:429/objects/503: 422 invalid timeout []",
            "POST http://h/x: 400 parsing the body: EOF []",
            "creating Usage Plan (throttling): StatusCode: 403, AccessDenied",
            "reading project (500): GET https://gitlab.test/api/v4/projects/500: 403 Forbidden",
            "StatusCode: 409, api error BucketNotEmpty",
            r#"Post "http://localhost/api?timeout=32s": dial tcp 127.0.0.1:80: connect: connection refused"#,
            r#"Post "https://h/x": dial tcp 10.0.0.1:443: i/o timeout"#,
            "POST https://h/x giving up after 1 attempt(s): http: server gave HTTP response to HTTPS client",
            "POST https://h/x giving up after 1 attempt(s): tls: failed to verify certificate: x509: unknown authority",
            "dial tcp: lookup api.test on 127.0.0.53:53: no such host",
            "POST http://h/x giving up after 1 attempt(s): dial tcp 127.0.0.1:1: connect: connection refused",
            r#"configmaps is forbidden: User "a" cannot create resource"#,
        ],
    );
}

#[test]
fn the_rest_is_not_known() {
    check(
        Other,
        &[
            "",
            "GET http://h/x: 404 Not Found []",
            "status 400, then status 404",
            "HTTP 501",
            "the timeout must be positive",
            "bad value for idle_timeout",
            "no bucket named rate-limited-logs",
            "something broke, try again",
            "größe: 42é",
        ],
    );
}

const STATUS_FORMS: &[&str] = &[
    "POST http://h/id: # nope []",
    "creating thing: # nope",
    "failed: #",
    "# nope",
    "status code #",
    "status code: #, request id: 1",
    "StatusCode: #, RequestID: 1",
    "StatusCode=# -- Original Error",
    "googleapi: Error #: nope",
    "HTTP #",
    "HTTP/1.1 # nope",
    "RESPONSE #: nope",
    "unexpected response code '#': {}",
    "unexpected status # with error",
    "the server responded with #.",
    "request failed (#)",
    "[POST /rules][#] nope",
    r#"{"status":#,"message":"nope"}"#,
    r#"{"status_code": #}"#,
];

#[test]
fn every_form_of_a_status_counts() {
    for (status, class) in [("409", Conflict), ("429", Throttle), ("502", UnknownOutcome), ("422", Refused)] {
        let messages: Vec<String> = STATUS_FORMS.iter().map(|form| form.replace('#', status)).collect();
        check(class, &messages.iter().map(String::as_str).collect::<Vec<_>>());
    }
}

#[test]
fn waits() {
    for (message, seconds) in [
        ("429, Retry-After: 30", Some(30.0)),
        (r#"{"retry_after": 7}"#, Some(7.0)),
        ("retry after 5 seconds.", Some(5.0)),
        ("Try again in 2m", Some(120.0)),
        ("try again in 1 minute and 30 seconds", Some(90.0)),
        ("retry in 250ms", Some(0.25)),
        ("[rate reset in 4m10s]", Some(250.0)),
        ("retry in 1s or retry after 1.5s", Some(1.5)),
        ("Retry-After: 2030-01-01T00:00:00Z", None),
        ("Retry-After: 1900000000", None),
        ("no retry after 3 attempts", None),
        ("giving up after 3 attempt(s)", None),
        ("try again in 99999999999999999999999999h", None),
        ("try again later", None),
    ] {
        assert_eq!(classify(message).wait, seconds.map(Duration::from_secs_f64), "{message}");
    }
}

const OTHER_NUMBERS: &[&str] = &[
    "dial tcp 127.0.0.1:#",
    "dial tcp localhost:#: denied",
    "host api.status:# is down",
    "http://status:#/x",
    "GET http://h/status/# failed",
    "GET http://h/x?code=# failed",
    "on port #",
    "port: # ",
    "id: # ",
    "object_id: # ",
    "RequestID: #a-1",
    "i-0#abc",
    "status #1",
    "status 1#",
    "status #-a",
    "revision # is stale",
    "revision: # ",
    "revision (#)",
    "rule[#] is wrong",
    "took: # ms",
    "version: #.1",
    "at most # rules",
    "arn:aws:iam::#:role/a",
];

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn other_numbers_neither_make_nor_change_a_class(number in 400..600u16) {
        for form in OTHER_NUMBERS {
            let text = form.replace('#', &number.to_string());
            prop_assert_eq!(classify(&text).class, Other, "{}", text);
            prop_assert_eq!(classify(&format!("status 400, {text}")).class, Refused, "{}", text);
        }
    }

    #[test]
    fn no_wording_makes_a_server_error_safe_to_repeat(
        status in prop::sample::select(&["500", "502", "504"]),
        form in prop::sample::select(STATUS_FORMS),
        words in prop::sample::select(&["try again", "Throttling", "OperationAborted", "Invalid principal", "no such host"]),
    ) {
        let message = format!("{} {words}", form.replace('#', status));
        prop_assert_eq!(classify(&message).class, UnknownOutcome, "{}", message);
    }

    #[test]
    fn any_server_error_may_have_acted(status in 500..600u16, form in prop::sample::select(STATUS_FORMS)) {
        let message = format!("{} Throttling", form.replace('#', &status.to_string()));
        prop_assert!(classify(&message).may_have_acted, "{}", message);
    }

    #[test]
    fn any_text_can_be_classified(message in "(retry after |status |[45:( İé.0-9smh]|\\PC){0,30}") {
        classify(&message);
    }
}
