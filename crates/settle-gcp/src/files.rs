//! Files that hold secrets. No error quotes their contents.

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde_json::Value as Json;

use crate::web::within;

pub(crate) fn read(path: impl AsRef<Path>) -> io::Result<Vec<u8>> {
    fs::read(&path).map_err(within(format!("cannot read `{}`", path.as_ref().display())))
}

/// The file of this name, or else the text itself.
pub(crate) fn path_or_contents(text: &str) -> io::Result<Vec<u8>> {
    let path = settle_sys::from_home(text);
    if path.exists() { read(path) } else { Ok(text.into()) }
}

pub(crate) fn parse_object(bytes: &[u8]) -> Option<Json> {
    serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)).ok().filter(Json::is_object)
}

pub(crate) fn read_object(path: &Path) -> io::Result<Json> {
    parse_object(&read(path)?).ok_or_else(|| io::Error::other(format!("`{}` is not a JSON object", path.display())))
}

/// Where Google's libraries look for a file that `gcloud` wrote.
pub(crate) fn of_gcloud(name: &str) -> Option<PathBuf> {
    Some(settle_sys::settings_folder()?.join("gcloud").join(name))
}
