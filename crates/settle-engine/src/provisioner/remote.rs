//! The `remote-exec` and `file` provisioners, as far as they need no network.

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use settle_config::ProvisionerKind;
use settle_lang::functions::expand_home;
use settle_syntax::Diagnostic;
use settle_value::Value;

use super::{Transcript, check};
use crate::Inputs;

/// Reaches other hosts. It is given to the engine, which thus builds without a network library.
#[async_trait(?Send)]
pub trait Remote {
    /// `connection` has every argument of a `connection` block, with its marks. An error's help is its first step.
    async fn perform(
        &self,
        connection: &Value,
        errand: Errand<'_>,
        transcript: &Transcript<'_>,
    ) -> Result<(), Diagnostic>;
}

pub struct Errand<'a> {
    pub work: Work<'a>,
    /// A path is sensitive or ephemeral, so no error may repeat what was said about one.
    pub hides_paths: bool,
}

pub enum Work<'a> {
    /// In order, up to the first that fails.
    RunScripts(Vec<Vec<u8>>),
    Write {
        content: &'a str,
        destination: &'a str,
    },
    /// A final `/` of `source` is kept.
    Copy {
        source: PathBuf,
        destination: &'a str,
    },
}

pub(super) async fn execute(
    kind: ProvisionerKind,
    config: &Value,
    connection: Option<&Value>,
    inputs: &Inputs,
    transcript: &Transcript<'_>,
) -> Result<(), Diagnostic> {
    transcript.begin(None);
    check::arguments(kind, config)?;
    let connection = connection.ok_or_else(|| {
        Diagnostic::error(format!("the `{}` provisioner has no connection", kind.name()))
            .help("add a `connection` block to it or to its resource")
    })?;
    if !config.is_wholly_known() || !connection.is_wholly_known() {
        return Err(
            Diagnostic::error("an argument of the provisioner is not known").help("use values that exist by now")
        );
    }
    let paths = ["source", "destination", "script", "scripts"].map(|name| config.get(name));
    let hides_paths =
        paths.into_iter().chain([connection.get("script_path")]).flatten().any(|it| !it.deep_marks().is_empty());
    let text = |name: &str| config.get(name).and_then(Value::as_str);
    let work = match (text("destination"), text("content")) {
        (Some(destination), Some(content)) => Work::Write { content, destination },
        (Some(destination), None) => {
            Work::Copy { source: source(text("source").unwrap_or_default(), &inputs.folder, hides_paths)?, destination }
        }
        (None, _) => Work::RunScripts(scripts(config, &inputs.folder, hides_paths)?),
    };
    if kind == ProvisionerKind::RemoteExec && !transcript.shows_output {
        transcript.remark("(output suppressed, since an argument is sensitive or ephemeral)".to_owned());
    }
    let remote = inputs.remote.as_ref().ok_or_else(|| Diagnostic::error("this run cannot reach other hosts"))?;
    remote.perform(connection, Errand { work, hides_paths }, transcript).await
}

/// It need not exist yet: as in tofu, something else may write it while the host boots.
fn source(written: &str, folder: &Path, hides_paths: bool) -> Result<PathBuf, Diagnostic> {
    if written.is_empty() {
        return Err(Diagnostic::error("`source` is empty").help("give it the path of a file or a folder"));
    }
    Ok(folder.join(expand_home(written).map_err(|reason| unreadable(written, hides_paths, &reason))?))
}

fn scripts(config: &Value, folder: &Path, hides_paths: bool) -> Result<Vec<Vec<u8>>, Diagnostic> {
    if let Some(inline) = config.get("inline").and_then(Value::items) {
        return Ok(vec![texts("inline", inline)?.iter().flat_map(|line| [line, "\n"]).collect::<String>().into()]);
    }
    let paths = match config.get("script").filter(|script| !script.is_null()) {
        Some(script) => texts("script", std::slice::from_ref(script))?,
        None => texts("scripts", config.get("scripts").and_then(Value::items).unwrap_or_default())?,
    };
    let read = |path| std::fs::read(folder.join(path)).map_err(|error| unreadable(path, hides_paths, &error));
    paths.into_iter().map(read).collect()
}

fn texts<'a>(name: &str, values: &'a [Value]) -> Result<Vec<&'a str>, Diagnostic> {
    let texts = values.iter().map(|value| value.as_str().filter(|text| !text.is_empty()));
    texts.collect::<Option<_>>().ok_or_else(|| {
        Diagnostic::error(format!("`{name}` holds a null or an empty string"))
            .help("leave it out, as `compact` does for a list")
    })
}

fn unreadable(path: &str, is_hidden: bool, reason: &dyn std::fmt::Display) -> Diagnostic {
    let path = if is_hidden { "a sensitive path".to_owned() } else { format!("`{path}`") };
    Diagnostic::error(format!("cannot read {path}: {reason}")).help("correct the path")
}
