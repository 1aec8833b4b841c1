//! Makes what a provider logged safe to show. A part stays only if it reads as plain words and is no known secret.
//!
//! No escape is a plain word, so a secret is hidden in its URL-encoded forms too.

use std::net::{IpAddr, SocketAddr};

use settle_provider::{Deed, Request};

use crate::secrets::Secrets;

const ELIDED: &str = "…";
const MOST_PARTS: usize = 12;
const LONGEST_NAME: usize = 28;
const MOST_WORDS: usize = 4;
const LONGEST_WORD: usize = 15;
/// As in `v1beta2` and `route53`.
const MOST_DIGITS: usize = 2;
const MOST_CONSONANTS_IN_A_ROW: usize = 4;
const LONGEST_OPERATION: usize = 100;
/// What follows one of these may be a credential, however plain it looks.
const HERALDS: [&str; 10] =
    ["token", "secret", "passw", "credential", "key", "hook", "session", "invit", "login", "lease"];

pub(super) fn redacted(deed: Deed, secrets: &Secrets) -> Deed {
    match deed {
        Deed::Request(Request { method, host, path, operation }) => {
            // The operation says more than the path, which would name a bucket's objects.
            let path = match operation.is_empty() {
                true => safe_path(path, host.to_ascii_lowercase().contains("hook"), secrets),
                false => String::new(),
            };
            let (host, operation) = (safe_host(&host, secrets), safe_operation(operation, secrets));
            Deed::Request(Request { method, host, path, operation })
        }
        Deed::StateWait(states) => {
            let states = secrets.hide(states);
            let is_safe = |state: &str| is_plain(&state.to_ascii_lowercase()) && !secrets.overlap(state);
            let are_safe = states.split(' ').count() <= MOST_PARTS && states.split(' ').all(is_safe);
            Deed::StateWait(if are_safe { states } else { String::new() })
        }
        Deed::RateLimit => Deed::RateLimit,
    }
}

fn safe_host(host: &str, secrets: &Secrets) -> String {
    let with_port = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
    let (name, port) = host.split_at(with_port.map_or(host.len(), |(name, _)| name.len()));
    if name.is_empty() || secrets.overlap(name) || secrets.hide(host.to_owned()) != host {
        return ELIDED.to_owned();
    }
    if host.parse::<SocketAddr>().is_ok() || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok() {
        return host.to_owned();
    }
    let labels: Vec<_> = name.split('.').map(|label| if is_plain(label) { label } else { ELIDED }).collect();
    labels.join(".") + port
}

fn safe_path(path: String, is_webhook: bool, secrets: &Secrets) -> String {
    let (mut safe, mut is_heralded) = (String::new(), is_webhook);
    for (place, segment) in secrets.hide(path).split('/').filter(|segment| !segment.is_empty()).enumerate() {
        if is_heralded || place == MOST_PARTS {
            return format!("{safe}/{ELIDED}");
        }
        safe.push('/');
        safe.push_str(if is_plain(segment) && !secrets.overlap(segment) { segment } else { ELIDED });
        is_heralded = HERALDS.iter().any(|herald| segment.to_ascii_lowercase().contains(herald));
    }
    safe
}

fn safe_operation(operation: String, secrets: &Secrets) -> String {
    let operation = secrets.hide(operation);
    let is_name = operation.len() <= LONGEST_OPERATION
        && operation.bytes().all(|it| it.is_ascii_alphanumeric() || b" /-".contains(&it))
        && operation.bytes().filter(u8::is_ascii_digit).count() <= 2 * MOST_DIGITS;
    if is_name { operation } else { ELIDED.to_owned() }
}

/// As in `objects`, `us-east-1`, `resourceGroups` or `Microsoft.Compute`.
fn is_plain(name: &str) -> bool {
    let words = || name.split(['-', '_', '.']).flat_map(humps);
    name.len() <= LONGEST_NAME
        && name.bytes().any(|it| it.is_ascii_alphabetic())
        && name.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_.".contains(&it))
        && name.bytes().filter(u8::is_ascii_digit).count() <= MOST_DIGITS
        && words().count() <= MOST_WORDS
        && words().all(is_word)
}

fn humps(name: &str) -> impl Iterator<Item = &[u8]> {
    name.as_bytes().chunk_by(|_, next| !next.is_ascii_uppercase())
}

/// Random letters have short humps, or long runs of consonants.
fn is_word(word: &[u8]) -> bool {
    let is_stub = word.len() < 3 && word.first().is_some_and(u8::is_ascii_uppercase);
    let mut runs = word.split(|it| b"aeiouy".contains(&it.to_ascii_lowercase()));
    !is_stub && word.len() <= LONGEST_WORD && runs.all(|run| run.len() <= MOST_CONSONANTS_IN_A_ROW)
}
