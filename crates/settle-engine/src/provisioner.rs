//! The `local-exec` provisioner.

use std::collections::VecDeque;
use std::io;
use std::process::{ExitStatus, Stdio};
use std::sync::LazyLock;
use std::time::Duration;

use settle_config::Provisioner;
use settle_lang::Scope;
use settle_provider::{Attribute, Block};
use settle_syntax::{Diagnostic, Diagnostics, Severity};
use settle_value::{Type, Value};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::unix::pipe;
use tokio::process::Command;

use crate::body::BoundBody;
use crate::{Event, Fallible, Run};
use settle_lifecycle::Subject;
use settle_lifecycle::Traffic;

const LINES_KEPT_FOR_ERRORS: usize = 40;
/// A command may leave a daemon behind that keeps its output open.
const OUTPUT_GRACE: Duration = Duration::from_millis(200);

pub(crate) fn schema() -> &'static Block {
    static SCHEMA: LazyLock<Block> = LazyLock::new(|| {
        Block::of_attributes([
            ("command", Attribute::required(Type::String)),
            ("interpreter", Attribute::optional(Type::list(Type::String))),
            ("working_dir", Attribute::optional(Type::String)),
            ("environment", Attribute::optional(Type::map(Type::String))),
            ("quiet", Attribute::optional(Type::Bool)),
        ])
    });
    &SCHEMA
}

pub(crate) fn bind(provisioner: &Provisioner) -> Result<BoundBody, Diagnostics> {
    BoundBody::bind(&provisioner.body, &provisioner.header, schema())
}

impl Run {
    /// Runs one provisioner. It is never repeated.
    pub(crate) async fn provision(
        &self,
        subject: &Subject<'_>,
        provisioner: &Provisioner,
        scope: &dyn Scope,
    ) -> Fallible<()> {
        let (runtime, address) = (&self.runtime, &subject.address);
        let config = bind(provisioner)?.evaluate(schema(), scope)?;
        let failure = |summary: String| Diagnostic::error(summary).at(&provisioner.header).about(address);
        let text = |name: &str| config.get(name).and_then(Value::as_str);
        let Some(script) = text("command").filter(|script| !script.is_empty() && config.is_wholly_known()) else {
            return Err(failure("the provisioner has no command".to_owned()).help("give `command` a value").into());
        };
        let interpreter = config.get("interpreter").and_then(Value::items).unwrap_or_default();
        let mut words: Vec<String> = interpreter.iter().filter_map(Value::as_str).map(str::to_owned).collect();
        if words.is_empty() {
            words = vec!["/bin/sh".to_owned(), "-c".to_owned()];
        }
        words.push(script.to_owned());
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).current_dir(self.inputs.folder.join(text("working_dir").unwrap_or(".")));
        let environment = config.get("environment").and_then(Value::entries).into_iter().flatten();
        command.envs(environment.filter_map(|(name, value)| Some((&**name, value.as_str()?))));

        let is_shown = config.deep_marks().is_empty();
        let is_quiet = config.get("quiet").and_then(Value::as_bool) == Some(true);
        let mut last_lines = VecDeque::new();
        let on_line = |line: String| {
            if is_shown {
                last_lines.drain(..(last_lines.len() + 1).saturating_sub(LINES_KEPT_FOR_ERRORS));
                last_lines.push_back(line.clone());
                runtime.notify(Event::ProvisionerOutput { address: address.clone(), line });
            }
        };
        let running = async {
            runtime.notify(Event::Provisioning {
                address: address.clone(),
                command: (is_shown && !is_quiet).then_some(words),
            });
            runtime.stop.run_until_cancelled(run(command, on_line)).await
        };
        let outcome = runtime.locally(Traffic::Write, subject.ticket, running).await?;
        let error = match outcome {
            Some(Ok(status)) if status.success() => return Ok(()),
            Some(Ok(status)) => {
                failure(format!("the provisioner failed with {status}")).detail(Vec::from(last_lines).join("\n"))
            }
            Some(Err(error)) => failure(format!("the provisioner could not start: {error}")),
            None => return Err(failure("the provisioner was interrupted".to_owned()).into()),
        };
        if provisioner.continues_on_failure {
            runtime.report(Diagnostic { severity: Severity::Warning, ..error });
            return Ok(());
        }
        let consequence =
            if provisioner.on_destroy { "the object is kept" } else { "the object is tainted, and will be replaced" };
        Err(error.help(format!("{consequence}; correct the command, or set `on_failure = continue`")).into())
    }
}

/// Runs a command with both its outputs on one pipe, so that their lines stay in order.
async fn run(mut command: Command, mut on_line: impl FnMut(String)) -> io::Result<ExitStatus> {
    let (reader, writer) = io::pipe()?;
    let mut child =
        command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer).kill_on_drop(true).spawn()?;
    drop(command);
    let mut lines = BufReader::new(pipe::Receiver::from_owned_fd(reader.into())?).split(b'\n');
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
