//! Functions of paths as text. None looks at the disk, so `..` is resolved without following links.

use std::path::Path;

use settle_sys::paths::NATIVE;
use settle_value::{Type, Value};

use super::signature::{Function, STRING};

pub(super) fn functions() -> Vec<Function> {
    vec![
        Function::on_text("basename", |path| Ok(NATIVE.base_name(path).to_owned())),
        Function::on_text("dirname", |path| Ok(NATIVE.folder_name(path))),
        Function::on_text("pathexpand", expand_home),
        Function::new("abspath", [STRING], Type::String, |args| {
            Ok(Value::string(absolute(&args.context.environment.named_folder, args.text(0))))
        }),
    ]
}

/// Clean, and with `/` between its parts.
pub(super) fn absolute(folder: &Path, path: &str) -> String {
    NATIVE.with_slashes(&NATIVE.clean(&folder.join(path).to_string_lossy()))
}

pub fn expand_home(path: &str) -> Result<String, String> {
    match path.strip_prefix('~') {
        None => Ok(path.to_owned()),
        Some(rest) if rest.is_empty() || rest.starts_with(['/', '\\']) => {
            let home = settle_sys::home_folder().ok_or("the home folder is not known")?;
            Ok(NATIVE.clean(&format!("{}/{rest}", home.display())))
        }
        Some(_) => Err("only your own home folder can be written with `~`".to_owned()),
    }
}
