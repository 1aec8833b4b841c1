//! Takes the parts of a request from a line of a provider's log. Headers, bodies, queries and logins are never kept.

use serde::Deserialize;
use serde_json::Value as Json;

use super::{Deed, Request};

const METHODS: [&str; 7] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];
const STATE_WAIT: &str = "Waiting for state to become: [";
/// A line with none of these is not worth parsing.
const CLUES: [&str; 3] = ["http", STATE_WAIT, "sleeping for"];
/// A longer part is left out, since cutting it could cut a secret beyond recognition.
const LONGEST_PART: usize = 512;

pub(super) struct Entry {
    /// The provider's own id for the call that it is serving. The engine is never told it.
    pub call: String,
    pub type_name: String,
    /// What an answer has in common with its request.
    pub exchange: String,
    pub news: News,
}

pub(super) enum News {
    Began(Deed),
    /// An attempt is over, with a status unless it got no answer.
    Ended(Request, Option<u16>),
    /// Of a request that an earlier line names.
    Status(u16),
}

/// The names are those of terraform-plugin-log, of the SDK's logging transport, of AWS's and of go-retryablehttp.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    #[serde(rename = "@message")]
    message: Json,
    tf_req_id: Json,
    #[serde(alias = "tf_data_source_type", alias = "tf_ephemeral_resource_type")]
    #[serde(alias = "tf_list_resource_type", alias = "tf_action_type")]
    tf_resource_type: Json,
    tf_http_trans_id: Json,
    #[serde(alias = "http.method", alias = "tf_http_req_method")]
    method: Json,
    #[serde(alias = "http.url", alias = "fullURI")]
    url: Json,
    #[serde(rename = "Host")]
    host: Json,
    tf_http_req_uri: Json,
    #[serde(alias = "http.status_code", alias = "tf_http_res_status_code")]
    status_code: Json,
    #[serde(rename = "rpc.service", alias = "aws.service")]
    service: Json,
    #[serde(rename = "rpc.method", alias = "aws.operation")]
    operation: Json,
    request: Json,
    error: Json,
}

pub(super) fn parse(line: &str) -> Option<Entry> {
    if !CLUES.iter().any(|clue| line.contains(clue)) {
        return None;
    }
    if !line.starts_with('{') {
        // A line without a level may be from the middle of a dumped body.
        let (news, (call, type_name, exchange)) = (from_text(after_level(line)?)?, Default::default());
        return Some(Entry { call, type_name, exchange, news });
    }
    let fields: Fields = serde_json::from_str(line).ok()?;
    let operation = match [part(&fields.service), part(&fields.operation)] {
        [service, operation] if service.is_empty() || operation.is_empty() => operation.to_owned(),
        both => both.join("/"),
    };
    let exchange = Some(part(&fields.tf_http_trans_id)).filter(|id| !id.is_empty()).unwrap_or(&operation).to_owned();
    let (call, type_name) = (part(&fields.tf_req_id).to_owned(), part(&fields.tf_resource_type).to_owned());
    Some(Entry { call, type_name, exchange, news: from_fields(&fields, operation)? })
}

fn text(field: &Json) -> &str {
    field.as_str().unwrap_or_default()
}

fn part(field: &Json) -> &str {
    bounded(text(field))
}

fn bounded(part: &str) -> &str {
    if part.len() > LONGEST_PART { "" } else { part }
}

fn status(code: u64) -> Option<u16> {
    u16::try_from(code).ok().filter(|code| (100..600).contains(code))
}

fn from_fields(fields: &Fields, operation: String) -> Option<News> {
    let request = match text(&fields.tf_http_req_uri) {
        "" => request(text(&fields.method), text(&fields.url)),
        uri => request(text(&fields.method), &format!("http://{}{uri}", text(&fields.host))),
    };
    let request = request.map(|request| Request { operation, ..request });
    let message = text(&fields.message);
    match (request, fields.status_code.as_u64().and_then(status)) {
        (Some(request), None) if fields.error.is_null() => Some(News::Began(Deed::Request(request))),
        // The line that announces the retry follows.
        (Some(_), None) => None,
        (Some(request), status) => Some(News::Ended(request, status)),
        (None, Some(status)) => Some(News::Status(status)),
        (None, None) if message == "retrying request" => from_text(&format!("{}: retrying", text(&fields.request))),
        (None, None) => from_text(after_level(message).unwrap_or(message)),
    }
}

/// Go's logger may put the time before the level.
fn after_level(line: &str) -> Option<&str> {
    let line = line.trim_start_matches(|it: char| it.is_ascii_digit() || " /:.".contains(it));
    ["[DEBUG] ", "[INFO] ", "[WARN] "].iter().find_map(|level| line.strip_prefix(level))
}

fn from_text(message: &str) -> Option<News> {
    if let Some(states) = message.strip_prefix(STATE_WAIT) {
        return Some(News::Began(Deed::StateWait(bounded(states.strip_suffix(']')?).to_owned())));
    }
    if ["Rate limit ", "Abuse detection "].iter().any(|it| message.starts_with(it)) {
        return message.contains("sleeping for").then_some(News::Began(Deed::RateLimit));
    }
    let (method, rest) = message.split_once(' ')?;
    let (url, rest) = rest.split_once(' ').unwrap_or((rest, ""));
    match rest.strip_prefix("(status: ") {
        Some(rest) => Some(News::Ended(request(method, url)?, status(rest.split_once(')')?.0.parse().ok()?))),
        None if rest.starts_with("retrying") => Some(News::Ended(request(method, url.strip_suffix(':')?)?, None)),
        None if rest.is_empty() => Some(News::Began(Deed::Request(request(method, url)?))),
        None => None,
    }
}

fn request(method: &str, url: &str) -> Option<Request> {
    let method = METHODS.into_iter().find(|known| *known == method)?;
    let url = url.strip_prefix("https://").or_else(|| url.strip_prefix("http://"))?;
    let (authority, rest) = url.split_at(url.find(['/', '?', '#']).unwrap_or(url.len()));
    // A password that was not escaped may hold a slash, and would then be taken for the host and the path.
    let (host, path) = match rest.contains('@') {
        true => ("", ""),
        false => (authority.rsplit('@').next()?, rest.split(['?', '#', ';']).next()?),
    };
    Some(Request { method, host: bounded(host).to_owned(), path: bounded(path).to_owned(), operation: String::new() })
}
