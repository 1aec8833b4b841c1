//! `settle version`. Wrappers compare the first version that they find with `required_version`, so that is the language's.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::json;
use settle_install::{LOCK_FILE_NAME, platform};
use settle_lang::constant;
use settle_syntax::{Block, LANGUAGE_VERSION, SourceFile, TERRAFORM_VERSION, parse_native};

use super::context::Context;
use super::exit::{CommandResult, Exit};
use crate::arguments::VersionFlags;
use crate::release::RELEASE;

pub fn run(context: &Context, flags: &VersionFlags) -> CommandResult {
    let selections = selections(&context.root.path).unwrap_or_default();
    let program = std::env::args_os().next().unwrap_or_default();
    let (name, version) = identity(Path::new(&program), flags.is_for_wrapper);
    let text = if flags.json {
        let versions = json!({
            "terraform_version": version,
            "settle_version": RELEASE,
            "platform": platform(),
            "provider_selections": selections,
        });
        format!("{versions:#}\n")
    } else {
        let providers = selections.iter().map(|(source, version)| format!("+ provider {source} v{version}\n"));
        let owning_up = if name == "settle" { "" } else { "This is settle, " };
        [format!("{name} v{version}\n{owning_up}release {RELEASE} on {}\n", platform())]
            .into_iter()
            .chain(providers)
            .collect()
    };
    context.terminal.print_data(text)?;
    Ok(Exit::Success)
}

/// Through a link with another engine's name, name and version are those that tools expect of that engine. Terragrunt
/// asks with `-version`, and warns of any name that it does not know.
fn identity(program: &Path, is_for_wrapper: bool) -> (&'static str, &'static str) {
    // On Windows a wrapper may find the program as `terraform.EXE`.
    let name = program.file_name().map(|name| name.to_string_lossy().to_lowercase());
    match name.as_deref().map(|name| name.trim_end_matches(".exe")) {
        Some("terraform") => ("Terraform", TERRAFORM_VERSION),
        name if is_for_wrapper || name == Some("tofu") => ("OpenTofu", LANGUAGE_VERSION),
        _ => ("settle", LANGUAGE_VERSION),
    }
}

/// The versions in the lock file. Tools ask for the version first, so a broken file is left for `init` to report.
fn selections(folder: &Path) -> Option<BTreeMap<String, String>> {
    let body = parse_native(&SourceFile::read(&folder.join(LOCK_FILE_NAME), LOCK_FILE_NAME).ok()?).ok()?;
    let selection = |block: &Block| {
        let version = block.body.attributes.iter().find(|attribute| &*attribute.name == "version")?;
        Some((block.labels.first()?.text.to_string(), constant(&version.value).ok()?.as_str()?.to_owned()))
    };
    Some(body.blocks.iter().filter_map(selection).collect())
}
