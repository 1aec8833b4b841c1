//! From the lines of a provider's log to the words about a call that takes long.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use serde_json::{Value as Json, json};
use settle_converge::Settings;
use settle_lifecycle::{Cause, Event, Observer, Policy, ProviderPool, Runtime, Surroundings, Waits};
use settle_provider::{LoggedCall, RequestLog};
use settle_value::{Marks, Value};
use tokio::time::advance;
use tokio_util::sync::CancellationToken;

const SECRETS: [&str; 4] = ["opensesame", "my pass/word", "https://chat.example.com/rooms/lobby", "alpha/be"];

#[derive(Default)]
struct Watcher(RefCell<Waits>);

impl Observer for Watcher {
    fn notify(&self, _event: Event) {}

    fn watch(&self, waits: Waits) {
        self.0.replace(waits);
    }
}

fn words(call: &LoggedCall, id: Option<&str>) -> String {
    let watcher = Rc::new(Watcher::default());
    let surroundings = Surroundings::real(watcher.clone(), CancellationToken::new());
    let runtime = Runtime::new(ProviderPool::new(None), Policy::CONVERGE, Settings::built_in(), surroundings);
    SECRETS.iter().for_each(|secret| runtime.learn_secrets(&Value::string(*secret).with_marks(Marks::SENSITIVE)));
    let cause = Cause::Provider(call.last_logged(id).map(|logged| watcher.0.borrow().redacted(logged)));
    cause.to_string().trim_start_matches("waiting on the provider").trim_start_matches("; ").to_owned()
}

/// A line that the provider logs while it serves the call of that name, about a `thing`.
fn line(call: &str, mut fields: Json) -> String {
    (fields["tf_req_id"], fields["tf_resource_type"]) = (json!(call), json!("thing"));
    fields.to_string()
}

fn get(call: &str, url: &str) -> String {
    line(call, json!({ "method": "GET", "url": url }))
}

fn aws_request(call: &str, operation: &str) -> String {
    let fields = json!({
        "http.method": "POST",
        "http.url": "https://ec2.us-east-1.amazonaws.com/object?Signature=hidden",
        "http.request.body": "hidden".repeat(1000),
        "http.request.header.authorization": "hidden",
        "rpc.method": operation,
    });
    line(call, fields)
}

fn aws_answer(call: &str, operation: &str, status: u16) -> String {
    line(call, json!({ "http.status_code": status, "http.response.body": "hidden", "rpc.method": operation }))
}

fn after(lines: &[String]) -> String {
    let log = RequestLog::default();
    let call = log.begin(&"thing".into());
    lines.iter().for_each(|line| log.record(line));
    words(&call, None)
}

async fn pass(seconds: u64) {
    advance(Duration::from_secs(seconds)).await;
}

#[tokio::test(start_paused = true)]
async fn each_form_of_log_is_understood() {
    let (sent, refused) = (aws_request("a", "EC2/CreateVpc"), aws_answer("a", "EC2/CreateVpc", 503));
    let transport = json!({
        "tf_http_req_method": "PUT", "tf_http_req_uri": "/v1/things?hidden", "Host": "api.example.com",
        "tf_http_trans_id": "1", "Authorization": "hidden",
    });
    let status = |exchange| line("a", json!({ "tf_http_res_status_code": 429, "tf_http_trans_id": exchange }));
    let retry = "2026/01/02 03:04:05 [DEBUG] GET http://[::1]:80/things (status: 502): retrying in 1s (3 left)";
    let told_retry = json!({ "@message": "retrying request", "request": "GET https://host/things (status: 500)" });
    let ec2 = "last request: POST ec2.us-east-1.amazonaws.com EC2/CreateVpc";
    let cases = [
        (vec![sent.clone()], format!("{ec2} (0s ago)")),
        (vec![sent.clone(), refused.clone()], format!("{ec2} (status 503, 0s ago)")),
        (
            vec![sent.clone(), refused, aws_request("a", "EC2/DescribeVpcs"), sent],
            format!("{ec2} (0s ago, 2 times so far, earlier status 503)"),
        ),
        (
            vec![line("a", transport.clone()), status("1")],
            "last request: PUT api.example.com/v1/things (status 429, 0s ago)".into(),
        ),
        (vec![line("a", transport), status("2")], "last request: PUT api.example.com/v1/things (0s ago)".into()),
        (
            vec![get("a", "http://[::1]:80/things"), retry.into(), retry.into()],
            "last request: GET [::1]:80/things (status 502, 0s ago, 2 times so far)".into(),
        ),
        (vec![line("a", told_retry)], "last request: GET host/things (status 500, 0s ago)".into()),
        (
            vec!["[DEBUG] DELETE https://host/things".into()],
            "last request, for this or another object: DELETE host/things (0s ago)".into(),
        ),
        (
            vec![json!({ "@message": "Waiting for state to become: [ACTIVE in-use]" }).to_string()],
            "last logged, for this or another object: polling for the state `ACTIVE in-use` (0s ago)".into(),
        ),
        (
            vec!["[DEBUG] Rate limit 5000 reached, sleeping for 9m (until noon) before retrying".into()],
            "last logged, for this or another object: sleeping for the API's rate limit (0s ago)".into(),
        ),
    ];
    for (lines, expected) in cases {
        assert_eq!(after(&lines), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn an_address_keeps_only_its_plain_words() {
    let cases = [
        ("https://me:hidden@host/a?token=hidden#hidden", "host/a"),
        ("https://me:12/hidden@host/a", "…"),
        ("https://me:hidden/a", "…/a"),
        ("https://host/a;session=hidden", "host/a"),
        ("https://hooks.slack.com/services/plain/words", "hooks.slack.com/…"),
        ("https://host/api/webhooks/plain/words", "host/api/webhooks/…"),
        ("https://vault:8200/v1/secret/data/payroll", "vault:8200/v1/secret/…"),
        ("https://host/bot123456:AAE-x/sendMessage", "host/…/sendMessage"),
        ("https://host/6f1c2a9e-0b7d-4c55-9a31-7e0d2b8c4f10/9f86d081884c/4711", "host/…/…/…"),
        ("https://host/xKqPwZrTaB/qzjxkvwmtr/abababababababab", "host/…/…/…"),
        ("https://en4x7k2q9z.example.net/", "….example.net"),
        ("https://host/resourceGroups/web/Microsoft.Compute", "host/resourceGroups/web/Microsoft.Compute"),
        ("https://host/a/opensesame/b", "host/a/…/b"),
        ("https://host/OpenSesame/my-opensesame/%6fpensesame", "host/…/…/…"),
        ("https://host/my%20pass%2Fword", "host/…"),
        ("https://host/my+pass/word", "host/…/…"),
        ("https://host/alpha/be/c", "host/…/c"),
        ("https://opensesame.example.org/a", "…/a"),
        ("https://chat.example.com/rooms/lobby", "…/…/…"),
        ("https://ho\u{1b}[2Jst/a\r\nb/\u{202e}c/\u{9b}d", "…/…/…/…"),
        (&format!("https://host{}", "/a".repeat(100)), &format!("host{}/…", "/a".repeat(12))),
        (&format!("https://host/{}", "a".repeat(100_000)), "host"),
    ];
    for (url, expected) in cases {
        assert_eq!(after(&[get("a", url)]), format!("last request: GET {expected} (0s ago)"), "{url:.100}");
    }
}

#[tokio::test(start_paused = true)]
async fn free_text_is_never_repeated() {
    let ignored = [
        "GET https://host/from/a/dumped/body".to_owned(),
        "[DEBUG] GET https://host/a with the password hidden".to_owned(),
        "[DEBUG] GET https://host/a (status: hidden)".to_owned(),
        "{\"method\":\"GET\",\"url\":\"https://host/cut".to_owned(),
        format!("{{\"http\":{}", "[".repeat(100_000)),
        line("a", json!({ "method": "hidden", "url": "https://host/a" })),
        line("a", json!({ "method": ["GET"], "url": { "http": 1 }, "status_code": 1e99 })),
        line("a", json!({ "method": "GET", "url": "postgres://me:hidden@http/a" })),
    ];
    for line in ignored {
        assert_eq!(after(std::slice::from_ref(&line)), "", "{line:.100}");
    }
    for odd in ["opensesame", "a\u{1b}[2J", "9f86d081884c"] {
        let polling = format!("[DEBUG] Waiting for state to become: [{odd}]");
        assert_eq!(after(&[polling]), "last logged, for this or another object: polling (0s ago)");
        assert_eq!(after(&[aws_request("a", odd)]), "last request: POST ec2.us-east-1.amazonaws.com … (0s ago)");
    }
}

#[tokio::test(start_paused = true)]
async fn a_request_is_a_calls_own_only_if_it_can_be_no_others() {
    let (log, unsure) = (RequestLog::default(), "last request, for this or another object of the type");
    log.record(&get("earlier", "https://host/old"));
    pass(1).await;
    let [first, second, unrelated] = ["thing", "thing", "other"].map(|name| log.begin(&name.into()));
    assert_eq!(words(&first, None), "");
    log.record(&get("a", "https://host/one"));
    pass(1).await;
    log.record(&get("b", "https://host/two"));
    assert_eq!(words(&second, None), format!("{unsure}: GET host/one (1s ago)"));
    assert_eq!(words(&second, Some("two")), "last request: GET host/two (0s ago)");
    assert_eq!(words(&unrelated, None), "");

    // A line that comes just after the end of a call may still be its own.
    drop(first);
    log.record(&get("a", "https://host/one"));
    assert!(words(&second, None).starts_with(unsure));
    pass(2).await;
    log.record(&get("b", "https://host/two"));
    assert_eq!(words(&second, None), "last request: GET host/two (0s ago, 2 times so far)");
}

#[tokio::test(start_paused = true)]
async fn a_request_that_hangs_outlasts_a_crowd() {
    let log = RequestLog::default();
    let call = log.begin(&"thing".into());
    log.record(&aws_request("slow", "EC2/CreateVpc"));
    pass(10).await;
    for name in (0..3000).map(|number| number.to_string()) {
        let _call = log.begin(&"thing".into());
        log.record(&get(&name, "https://host/quick"));
        log.record(&line(&name, json!({ "http.status_code": 200 })));
    }
    assert_eq!(words(&call, None), "last request: POST ec2.us-east-1.amazonaws.com EC2/CreateVpc (10s ago)");
}
