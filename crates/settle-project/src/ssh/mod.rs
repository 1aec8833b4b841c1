//! Does the work of `remote-exec` and `file` over SSH.

mod route;

use std::path::PathBuf;

use async_trait::async_trait;
use settle_engine::{Errand, Remote, Transcript, Work};
use settle_ssh::{Client, Error, Exit};
use settle_syntax::Diagnostic;
use settle_value::Value;

use route::Arguments;

pub struct Ssh {
    /// The root module, where relative paths start.
    pub folder: PathBuf,
}

#[async_trait(?Send)]
impl Remote for Ssh {
    async fn perform(
        &self,
        connection: &Value,
        Errand { work, hides_paths }: Errand<'_>,
        transcript: &Transcript<'_>,
    ) -> Result<(), Diagnostic> {
        let arguments = Arguments(connection);
        let route = arguments.route(&self.folder).await?;
        let (label, platform) = (arguments.label(&route.target), route.platform);
        let failed = |error| diagnose(&error, &label, hides_paths);
        let checking = if route.target.trusted.is_some() { "" } else { ", without checking its key" };
        transcript.remark(format!("Connecting to {label} via SSH{checking}..."));
        let mut last_reason = String::new();
        let on_failure = |error: &Error| {
            if std::mem::replace(&mut last_reason, error.to_string()) != last_reason {
                transcript.remark(format!("Trying again ({last_reason})"));
            }
        };
        let mut client = Client::connect(route, on_failure).await.map_err(failed)?;
        transcript.remark("Connected!".to_owned());
        match work {
            Work::Write { content, destination } => client.write(content.as_bytes(), destination).await.map_err(failed),
            Work::Copy { source, destination } => client.copy(&source, destination).await.map_err(failed),
            Work::RunScripts(scripts) => {
                for script in scripts {
                    let path = arguments.script_path(platform);
                    let exit = client.run_script(&script, &path, &mut |line| transcript.output(line)).await;
                    let (exit, help) = match exit.map_err(failed)? {
                        Exit::Status(0) => continue,
                        exit @ Exit::Unknown => (exit, "put off a reboot until the script has ended"),
                        exit => (exit, "correct the script"),
                    };
                    return Err(transcript.failure(exit).help(help));
                }
                Ok(())
            }
        }
    }
}

fn diagnose(error: &Error, label: &str, hides_paths: bool) -> Diagnostic {
    let (verb, help) = match error.cause() {
        Error::Upload(_) => ("upload to", "check the paths, and that the user may write there"),
        Error::NoScp => ("upload to", "install `scp` on the host"),
        Error::CommandRefused => ("run a command on", "check what the host allows the user"),
        Error::Untrusted { .. } => ("connect to", "check `host_key`, and `bastion_host_key` for a bastion"),
        Error::LoginRefused { .. } => ("log in to", "check `user` and the credentials"),
        _ => ("connect to", "check the address, raise `timeout` for a slow host"),
    };
    let reason = match error {
        Error::Upload(_) if hides_paths => "The reason is not shown, since a path is sensitive.".to_owned(),
        _ => error.to_string(),
    };
    Diagnostic::error(format!("the provisioner could not {verb} {label}")).detail(reason).help(help)
}
