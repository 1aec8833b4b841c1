//! The `local-exec` provisioner.

use std::io;
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use settle_syntax::Diagnostic;
use settle_value::Value;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;

use super::transcript::Transcript;

/// A command may leave a daemon behind that keeps its output open.
const OUTPUT_GRACE: Duration = Duration::from_millis(200);

/// The interpreter and the command.
pub(super) fn words(config: &Value) -> Result<Vec<String>, Diagnostic> {
    let script = config.get("command").and_then(Value::as_str);
    let Some(script) = script.filter(|script| !script.is_empty() && config.is_wholly_known()) else {
        return Err(Diagnostic::error("the provisioner has no command").help("give `command` a value"));
    };
    let interpreter = config.get("interpreter").and_then(Value::items).unwrap_or_default();
    let mut words: Vec<String> = interpreter.iter().filter_map(Value::as_str).map(str::to_owned).collect();
    if words.is_empty() {
        words = settle_sys::SHELL.map(str::to_owned).into();
    }
    words.push(script.to_owned());
    Ok(words)
}

pub(super) async fn execute(
    words: Vec<String>,
    config: &Value,
    folder: &Path,
    transcript: &Transcript<'_>,
) -> Result<(), Diagnostic> {
    let working_folder = folder.join(config.get("working_dir").and_then(Value::as_str).unwrap_or("."));
    // On Windows a relative path would otherwise start from our own folder.
    let is_path = words[0].contains(std::path::is_separator);
    let interpreter = if is_path { working_folder.join(&words[0]) } else { words[0].clone().into() };
    let mut command = Command::from(settle_sys::program(interpreter));
    command.args(&words[1..]).current_dir(working_folder);
    let environment = config.get("environment").and_then(Value::entries).into_iter().flatten();
    command.envs(environment.filter_map(|(name, value)| Some((&**name, value.as_str()?))));
    let is_quiet = config.get("quiet").and_then(Value::as_bool) == Some(true);
    transcript.begin((!is_quiet).then_some(words));
    let error = match run(command, |line| transcript.output(line)).await {
        Ok(status) if status.success() => return Ok(()),
        Ok(status) => transcript.failure(status),
        Err(error) => Diagnostic::error(format!("the provisioner could not start: {error}")),
    };
    Err(error.help("correct the command"))
}

/// Runs a command with both its outputs on one pipe, so that their lines stay in order.
async fn run(mut command: Command, mut on_line: impl FnMut(String)) -> io::Result<ExitStatus> {
    let (reader, writer) = io::pipe()?;
    let mut child =
        command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer).kill_on_drop(true).spawn()?;
    drop(command);
    let mut lines = BufReader::new(settle_sys::read_in_background(reader)?).split(b'\n');
    let mut forward = std::pin::pin!(async {
        while let Ok(Some(line)) = lines.next_segment().await {
            on_line(String::from_utf8_lossy(&line).trim_end_matches('\r').to_owned());
        }
    });
    tokio::select! {
        () = &mut forward => child.wait().await,
        status = child.wait() => {
            let _ = tokio::time::timeout(OUTPUT_GRACE, forward).await;
            status
        }
    }
}
