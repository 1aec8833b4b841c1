//! The text of a kubeconfig, as untyped JSON.
//!
//! kube's own types refuse a whole file for a null or a missing field in any entry, such as the `config: null` that
//! gcloud has left in many. client-go takes those for empty.

use std::io;

use kube::config::{Kubeconfig, KubeconfigError};
use serde_json::Value as Json;

/// kube leaves the value of a key that it does not know as it is.
const WRAPPER: &str = "whole";

/// PowerShell writes UTF-16.
fn decode(bytes: &[u8]) -> io::Result<String> {
    let wide = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16(&rest.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>()).ok()
    };
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => wide(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => wide(rest, u16::from_be_bytes),
        _ => str::from_utf8(bytes).ok().map(|text| text.trim_start_matches('\u{feff}').to_owned()),
    };
    text.ok_or_else(|| io::Error::other("it is neither UTF-8 nor UTF-16"))
}

/// The first document as the value of one key, with each line one further down.
fn wrapped(text: &str) -> String {
    let (mut whole, mut has_begun) = (format!("{WRAPPER}:\n"), false);
    for line in text.lines() {
        let is_marker = matches!(line.split([' ', '\t']).next(), Some("---" | "...")) || line.starts_with('%');
        if is_marker && has_begun {
            break;
        }
        has_begun |= !is_marker && line.trim_start().starts_with(|first| first != '#');
        whole += &format!("  {}\n", if is_marker { "" } else { line });
    }
    whole
}

/// An error quotes nothing of the file, which has secrets.
pub(super) fn parse(bytes: &[u8]) -> io::Result<Json> {
    let text = decode(bytes)?;
    let as_yaml = |_| Kubeconfig::from_yaml(&wrapped(&text)).map(|mut it| it.other.remove(WRAPPER).unwrap_or_default());
    match serde_json::from_str(&text).or_else(as_yaml) {
        Ok(config @ (Json::Object(_) | Json::Null)) => Ok(config),
        Err(KubeconfigError::Parse(error)) if let Some(place) = error.location() => {
            let line = place.line().saturating_sub(1);
            Err(io::Error::other(format!("line {line} is not YAML, or repeats a key")))
        }
        _ => Err(io::Error::other("it is not a kubeconfig")),
    }
}
