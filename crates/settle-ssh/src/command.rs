//! Runs a script on the host.

use std::fmt;
use std::time::Duration;

use russh::{ChannelMsg, Pty, Sig};
use tokio::time::timeout;

use crate::lines::Lines;
use crate::{Client, Error, Platform};

/// Output that stops within a line for this long is probably a prompt, which someone should see.
const PROMPT_DELAY: Duration = Duration::from_secs(1);
/// The terminal that tofu asks for.
const COLUMNS: u32 = 40;
const ROWS: u32 = 80;
const TERMINAL_MODES: [(Pty, u32); 3] = [(Pty::ECHO, 0), (Pty::TTY_OP_ISPEED, 14400), (Pty::TTY_OP_OSPEED, 14400)];

#[derive(Debug, PartialEq, Eq)]
pub enum Exit {
    Status(u32),
    Signal(String),
    /// The connection ended first. The command may have finished, or may still be running.
    Unknown,
}

impl Client {
    /// Uploads a script to `path` and runs it, once. If it succeeds it is emptied, since it may hold secrets.
    pub async fn run_script(
        &mut self,
        script: &[u8],
        path: &str,
        on_line: &mut dyn FnMut(String),
    ) -> Result<Exit, Error> {
        let platform = self.route.platform;
        let command = platform.program(path)?;
        if platform == Platform::Unix {
            let shebang: &[u8] = if script.starts_with(b"#!") { b"" } else { b"#!/bin/sh\n" };
            self.write(&[shebang, script].concat(), path).await?;
            let mut said = Vec::new();
            if self.run(&format!("chmod 0755 {command}"), &mut |line| said.push(line)).await? != Exit::Status(0) {
                return Err(Error::Upload(format!("the script could not be made executable: {}", said.join(" "))));
            }
        } else {
            self.write(script, path).await?;
        }
        let exit = self.run(&command, on_line).await?;
        if exit == Exit::Status(0) {
            // The script may have removed its folder, or shut the host down.
            let _ = self.write(b"", path).await;
        }
        Ok(exit)
    }

    async fn run(&mut self, command: &str, on_line: &mut dyn FnMut(String)) -> Result<Exit, Error> {
        let mut channel = self.channel().await?;
        // A host may refuse these two, and the command then runs without.
        if self.route.agent.is_some() {
            channel.agent_forward(false).await?;
        }
        if self.route.platform == Platform::Unix {
            channel.request_pty(false, "xterm", COLUMNS, ROWS, 0, 0, &TERMINAL_MODES).await?;
        }
        channel.exec(true, command).await?;
        // A quick command may be over already.
        let _ = channel.eof().await;
        let (mut output, mut errors, mut exit) = (Lines::default(), Lines::default(), Exit::Unknown);
        loop {
            match timeout(PROMPT_DELAY, channel.wait()).await {
                Ok(Some(ChannelMsg::Data { data })) => output.feed(&data, on_line),
                Ok(Some(ChannelMsg::ExtendedData { data, .. })) => errors.feed(&data, on_line),
                Ok(Some(ChannelMsg::ExitStatus { exit_status })) => exit = Exit::Status(exit_status),
                Ok(Some(ChannelMsg::ExitSignal { signal_name, .. })) => exit = Exit::Signal(name_of(signal_name)),
                Ok(Some(ChannelMsg::Failure)) => return Err(Error::CommandRefused),
                pause @ (Ok(None | Some(ChannelMsg::Close)) | Err(_)) => {
                    output.flush(on_line);
                    errors.flush(on_line);
                    if pause.is_ok() {
                        return Ok(exit);
                    }
                }
                Ok(Some(_)) => {}
            }
        }
    }
}

fn name_of(signal: Sig) -> String {
    match signal {
        Sig::Custom(name) => name,
        known => format!("{known:?}"),
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Status(status) => write!(f, "exit status: {status}"),
            Self::Signal(name) => write!(f, "signal: {name}"),
            Self::Unknown => f.write_str("no exit status, since the connection ended first"),
        }
    }
}
