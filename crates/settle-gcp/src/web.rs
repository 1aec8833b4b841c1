//! Requests to Google's services, and how these word their answers.

use std::io;
use std::time::Duration;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::redirect::{Attempt, Policy};
use reqwest::{Client, RequestBuilder, StatusCode, Url};
use serde_json::Value as Json;
use settle_net::Tls;
use settle_service::{Reply, Retries, explain, parse_url};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~').remove(b'@');
const MOST_REDIRECTS: usize = 10;
pub(crate) const RETRIES: Retries =
    Retries { most: 5, first_wait: Duration::from_millis(500), longest_wait: Duration::from_secs(8) };

pub(crate) fn client(tls: &Tls) -> io::Result<Client> {
    // Keys travel in headers and bodies that reqwest would take to another host. A 303 would make a read of a delete.
    let judge = |attempt: Attempt| {
        let is_same_origin = attempt.previous().first().is_some_and(|first| first.origin() == attempt.url().origin());
        let is_safe = is_same_origin && attempt.status() != StatusCode::SEE_OTHER;
        if is_safe && attempt.previous().len() <= MOST_REDIRECTS { attempt.follow() } else { attempt.stop() }
    };
    let builder = settle_service::client(tls.config()?).redirect(Policy::custom(judge)).no_gzip();
    builder.build().map_err(|error| explain(&error))
}

/// One segment of a path.
pub(crate) fn encode(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

pub(crate) fn address(text: &str, name: &str) -> io::Result<Url> {
    parse_url(text).ok_or_else(|| io::Error::other(format!("`{name}` does not give an HTTP address")))
}

/// Sends the request until an answer stands. `check` can find one damaged, which is worth another attempt.
pub(crate) async fn send_checked(request: RequestBuilder, check: fn(&Reply) -> io::Result<()>) -> io::Result<Reply> {
    let (client, request) = request.build_split();
    let request = request.map_err(|error| explain(&error.without_url()))?;
    let attempt = || async {
        let copy = request.try_clone().ok_or_else(|| io::Error::other("the request cannot be repeated"))?;
        let reply = Reply::to(RequestBuilder::from_parts(client.clone(), copy)).await?;
        match reply.status {
            StatusCode::REQUEST_TIMEOUT => Err(refusal(&reply)),
            _ => check(&reply).map(|()| reply),
        }
    };
    RETRIES.send_as_told(attempt).await
}

pub(crate) async fn send(request: RequestBuilder) -> io::Result<Reply> {
    send_checked(request, |_| Ok(())).await
}

/// Google's APIs word an error in one way, and its token services in OAuth's.
pub(crate) fn refusal(reply: &Reply) -> io::Error {
    let body: Json = serde_json::from_slice(&reply.body).unwrap_or_default();
    let parts = [&body["error"]["message"], &body["error"], &body["error_description"]];
    match parts.into_iter().filter_map(Json::as_str).collect::<Vec<_>>().join(": ") {
        words if words.is_empty() => reply.error(),
        words => Reply { status: reply.status, headers: Default::default(), body: words.into_bytes() }.error(),
    }
}

pub(crate) fn accepted(reply: Reply) -> io::Result<Reply> {
    if reply.status.is_success() { Ok(reply) } else { Err(refusal(&reply)) }
}

/// Nothing of a successful answer is quoted, as it may hold a secret.
pub(crate) fn accepted_json(reply: Reply) -> io::Result<Json> {
    serde_json::from_slice(&accepted(reply)?.body).map_err(|_| io::Error::other("the server's answer is not JSON"))
}

/// An empty text counts as absent.
pub(crate) fn text<'a>(json: &'a Json, name: &str) -> Option<&'a str> {
    json[name].as_str().filter(|text| !text.is_empty())
}

pub(crate) fn required<'a>(json: &'a Json, name: &str) -> io::Result<&'a str> {
    text(json, name).ok_or_else(|| io::Error::other(format!("`{name}` is missing")))
}

/// Google writes large numbers as text.
pub(crate) fn number(json: &Json, name: &str) -> Option<u64> {
    json[name].as_u64().or_else(|| text(json, name)?.parse().ok())
}

/// For `map_err`: puts what was being done before the cause.
pub(crate) fn within(context: impl AsRef<str>) -> impl FnOnce(io::Error) -> io::Error {
    move |error| io::Error::other(format!("{}: {error}", context.as_ref()))
}
