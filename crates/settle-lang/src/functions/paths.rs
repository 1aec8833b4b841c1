//! Functions of paths as text. None looks at the disk, so `..` is resolved without following links.

use std::path::Path;

use settle_value::{Type, Value};

use super::signature::{Function, STRING};

pub(super) fn functions() -> Vec<Function> {
    vec![
        Function::on_text("basename", |path| Ok(base_name(path).to_owned())),
        Function::on_text("dirname", |path| Ok(clean(&path[..path.rfind('/').map_or(0, |slash| slash + 1)]))),
        Function::on_text("pathexpand", expand_home),
        Function::new("abspath", [STRING], Type::String, |args| {
            Ok(Value::string(absolute(&args.context.environment.folder, args.text(0))))
        }),
    ]
}

fn base_name(path: &str) -> &str {
    path.rsplit('/').find(|part| !part.is_empty()).unwrap_or(if path.is_empty() { "." } else { "/" })
}

/// The shortest path that names the same place.
pub(super) fn clean(path: &str) -> String {
    let is_rooted = path.starts_with('/');
    let mut parts = Vec::new();
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part != ".." || (parts.pop_if(|last| *last != "..").is_none() && !is_rooted) {
            parts.push(part);
        }
    }
    match (is_rooted, parts.is_empty()) {
        (true, _) => format!("/{}", parts.join("/")),
        (_, true) => ".".to_owned(),
        _ => parts.join("/"),
    }
}

pub(super) fn absolute(folder: &Path, path: &str) -> String {
    clean(&folder.join(path).to_string_lossy())
}

pub fn expand_home(path: &str) -> Result<String, String> {
    match path.strip_prefix('~') {
        None => Ok(path.to_owned()),
        Some(rest) if rest.is_empty() || rest.starts_with(['/', '\\']) => {
            let home = std::env::home_dir().ok_or("the home folder is not known")?;
            Ok(clean(&format!("{}/{rest}", home.display())))
        }
        Some(_) => Err("only your own home folder can be written with `~`".to_owned()),
    }
}
