//! A plugin's process: starting it, watching it, and making sure that it ends.

use std::io;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use settle_sys::{Tie, spawn_tied};
use tokio::process::{Child, ChildStdout, Command};
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::collection;
use super::log::Log;
use super::output::LastOutput;
use super::transport::Transport;

/// Tells a plugin that an engine started it, and not a person. It is the same everywhere.
const MAGIC_COOKIE: &str = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2";
/// A dying process closes its streams a moment before its exit can be seen.
pub const EXIT_PATIENCE: Duration = Duration::from_secs(2);
/// The plugin's own children may hold its pipes open after it has ended.
const LAST_WORDS: Duration = Duration::from_millis(200);

pub struct Program {
    pub executable: PathBuf,
    pub name: Arc<str>,
    pub working_folder: PathBuf,
    pub is_stateless: bool,
}

/// Dropping it kills the process.
pub struct Process {
    pub output: LastOutput,
    kill: CancellationToken,
    /// How it ended, once it has.
    ending: watch::Receiver<Option<String>>,
    pub transport: Transport,
}

impl Process {
    /// Also returns the stream on which the plugin announces its socket.
    pub async fn start(program: &Program, transport: Transport) -> io::Result<(Self, ChildStdout)> {
        let (mut child, tie) = spawn_tied(command(program, &transport)).await?;
        let (stdout, stderr) = child.stdout.take().zip(child.stderr.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        let (output, kill) = (LastOutput::of(program.name.clone()), CancellationToken::new());
        let (report, ending) = watch::channel(None);
        let draining = tokio::spawn(output.recorder().drain(stderr));
        tokio::spawn(supervise(child, tie, draining, kill.clone(), report));
        Ok((Self { output, kill, ending, transport }, stdout))
    }

    pub fn is_alive(&self) -> bool {
        self.ending.borrow().is_none()
    }

    /// How the process ended, if it does within `patience`.
    pub async fn ending_within(&self, patience: Duration) -> Option<String> {
        timeout(patience, self.ending()).await.ok().flatten()
    }

    /// Kills the process if it still runs, and waits until nothing of it is left.
    pub async fn end(&self) {
        self.kill.cancel();
        self.ending().await;
        self.transport.clean_up();
    }

    pub fn with_last_output(&self, cause: String) -> String {
        match self.output.text().trim() {
            "" => cause,
            output => format!("{cause} Its last output:\n\n{output}"),
        }
    }

    async fn ending(&self) -> Option<String> {
        self.ending.clone().wait_for(Option::is_some).await.ok()?.clone()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill.cancel();
    }
}

async fn supervise(
    mut child: Child,
    _tie: Tie,
    draining: JoinHandle<()>,
    kill: CancellationToken,
    report: watch::Sender<Option<String>>,
) {
    let status = match kill.run_until_cancelled(child.wait()).await {
        Some(status) => status,
        None => {
            let _ = child.start_kill();
            child.wait().await
        }
    };
    let _ = timeout(LAST_WORDS, draining).await;
    report.send_replace(Some(status.map_or_else(|error| error.to_string(), |status| status.to_string())));
}

fn command(program: &Program, transport: &Transport) -> Command {
    let mut command = Command::new(&program.executable);
    command
        .current_dir(&program.working_folder)
        .env("TF_PLUGIN_MAGIC_COOKIE", MAGIC_COOKIE)
        .env("PLUGIN_PROTOCOL_VERSIONS", "5,6")
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true);
    // Left on, the SDKs' trace logs take half of a small provider's time. The provider's own log names its requests,
    // and stays as under tofu. `TF_LOG` is never set for it, since that makes some providers act differently.
    for variable in ["TF_LOG_SDK", "TF_LOG_SDK_PROTO", "TF_LOG_SDK_FRAMEWORK"] {
        if Log::wanted().is_none() && std::env::var_os(variable).is_none() {
            command.env(variable, "off");
        }
    }
    command.envs(collection::growth_percent(program).map(|percent| ("GOGC", percent)));
    transport.offer(&mut command);
    command
}
