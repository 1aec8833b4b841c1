//! The text of a kubeconfig, as untyped JSON.
//!
//! kube's own types refuse a whole file for a null or a missing field in any entry, such as the `config: null` that
//! gcloud has left in many. client-go takes those for empty.

use std::io;

use serde_json::Value as Json;
use serde_saphyr::{DuplicateKeyPolicy, from_multiple_with_options, options};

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

/// An error quotes nothing of the file, which has secrets.
pub(super) fn parse(bytes: &[u8]) -> io::Result<Json> {
    let text = decode(bytes)?;
    let as_yaml = |_| {
        let documents = from_multiple_with_options(&text, options! { duplicate_keys: DuplicateKeyPolicy::LastWins });
        documents.map(|all: Vec<Json>| all.into_iter().next().unwrap_or_default()).map_err(|error| error.location())
    };
    match serde_json::from_str(&text).or_else(as_yaml) {
        Ok(config @ (Json::Object(_) | Json::Null)) => Ok(config),
        Err(Some(place)) => Err(io::Error::other(format!("line {} is not YAML", place.line()))),
        _ => Err(io::Error::other("it is not a kubeconfig")),
    }
}
