//! `credentials.tfrc.json`, which the other engines write too.

use std::fs;
use std::io;
use std::path::Path;

use serde_json::{Map, Value as Json, json};
use settle_syntax::Diagnostic;
use tempfile::NamedTempFile;

use crate::hosts::normal;

pub fn has(path: &Path, host: &str) -> bool {
    let Ok(mut document) = read(path) else { return false };
    hosts(&mut document).is_ok_and(|hosts| hosts.keys().any(|name| normal(name) == host))
}

/// Replaces or removes one host's entry, and keeps all else.
pub fn set(path: &Path, host: &str, token: Option<&str>) -> Result<(), Diagnostic> {
    let update = || {
        let mut document = read(path)?;
        let hosts = hosts(&mut document)?;
        hosts.retain(|name, _| normal(name) != host);
        hosts.extend(token.map(|token| (host.to_owned(), json!({ "token": token }))));
        // A link stays a link.
        replace(&path.canonicalize().unwrap_or_else(|_| path.into()), format!("{document:#}\n").as_bytes())
    };
    update().map_err(|error| {
        Diagnostic::error(format!("cannot update `{}`", path.display()))
            .detail(error.to_string())
            .help("check the file, its permissions and the free space")
    })
}

fn read(path: &Path) -> io::Result<Json> {
    let text = match fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
        text => text?,
    };
    match text.trim_start_matches('\u{feff}').trim() {
        "" => Ok(json!({})),
        text => Ok(serde_json::from_str(text)?),
    }
}

fn hosts(document: &mut Json) -> io::Result<&mut Map<String, Json>> {
    let hosts = document.as_object_mut().and_then(|it| it.entry("credentials").or_insert(json!({})).as_object_mut());
    hosts.ok_or_else(|| io::Error::other("it must be a JSON object, and so must its `credentials`"))
}

/// Nobody else can read the file at any time, and no reader sees half of it.
fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let draft = NamedTempFile::new_in(folder)?.into_temp_path();
    settle_sys::write_private_file(&draft, content)?;
    Ok(draft.persist(path)?)
}
