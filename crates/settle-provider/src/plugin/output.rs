//! What a plugin last printed, kept to explain a crash.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

use tokio::io::{AsyncRead, AsyncReadExt};

use super::log::Log;
use crate::RequestLog;

const LAST_LINES: usize = 20;
const PANIC_LINES: usize = 60;
const LONGEST_LINE: usize = 2000;
/// A request's address may come after its body.
const LONGEST_LOGGED_LINE: usize = 1 << 20;
/// How the Go runtime begins its last words.
const PANIC_OPENINGS: [&str; 5] = ["panic: ", "fatal error: ", "SIGSEGV: ", "SIGABRT: ", "SIGQUIT: "];
/// These logs may quote requests and their secrets, and would crowd out the lines that matter.
const VERBOSE_LOGS: [&str; 4] = ["\"@level\":\"trace\"", "\"@level\":\"debug\"", "[TRACE]", "[DEBUG]"];
/// Marks the provider's own log, which may quote secrets at any level.
const OWN_LOG: [&str; 2] = ["{\"@caller\":", "\"@module\":"];

#[derive(Clone, Default)]
pub struct LastOutput {
    provider: Arc<str>,
    lines: Arc<Mutex<Lines>>,
    pub requests: RequestLog,
}

#[derive(Default)]
struct Lines {
    kept: VecDeque<String>,
    is_panic: bool,
}

/// Splits one of a plugin's streams into lines.
pub struct Recorder {
    output: LastOutput,
    line: Vec<u8>,
}

impl LastOutput {
    pub fn of(provider: Arc<str>) -> Self {
        Self { provider, ..Self::default() }
    }

    pub fn recorder(&self) -> Recorder {
        Recorder { output: self.clone(), line: Vec::new() }
    }

    /// The start of the panic if there was one, or else the last lines.
    pub fn text(&self) -> String {
        let lines = self.lines.lock().unwrap_or_else(PoisonError::into_inner);
        lines.kept.iter().map(|line| log_message(line).unwrap_or_else(|| line.clone())).collect::<Vec<_>>().join("\n")
    }

    fn add(&self, line: &str) {
        let is_verbose_log = || VERBOSE_LOGS.iter().any(|level| line.contains(level));
        let opens_panic = PANIC_OPENINGS.iter().any(|opening| line.starts_with(opening));
        let mut lines = self.lines.lock().unwrap_or_else(PoisonError::into_inner);
        if opens_panic && !lines.is_panic {
            *lines = Lines { kept: VecDeque::new(), is_panic: true };
        }
        if lines.is_panic && lines.kept.len() == PANIC_LINES || !opens_panic && is_verbose_log() {
            return;
        }
        if !lines.is_panic && lines.kept.len() == LAST_LINES {
            lines.kept.pop_front();
        }
        lines.kept.push_back(line.to_owned());
    }
}

fn log_message(line: &str) -> Option<String> {
    let entry: serde_json::Value = serde_json::from_str(line).ok()?;
    Some(entry.get("@message")?.as_str()?.to_owned())
}

impl Recorder {
    pub fn record(&mut self, bytes: &[u8]) {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.line.extend_from_slice(&piece[..piece.len().min(LONGEST_LOGGED_LINE - self.line.len())]);
            if piece.ends_with(b"\n") {
                self.end_line();
            }
        }
    }

    /// Reads to the end. A plugin whose pipe is full stops working.
    pub async fn drain(mut self, mut stream: impl AsyncRead + Unpin) {
        let mut buffer = vec![0; 64 << 10];
        while let Ok(length @ 1..) = stream.read(&mut buffer).await {
            self.record(&buffer[..length]);
        }
    }

    fn end_line(&mut self) {
        if !self.line.is_empty() {
            let line = String::from_utf8_lossy(&self.line);
            let line = line.trim_end();
            self.output.requests.record(line);
            if let Some(log) = Log::wanted() {
                log.forward(&self.output.provider, line);
            }
            if Log::wanted().is_some() || !OWN_LOG.iter().any(|mark| line.contains(mark)) {
                self.output.add(&line[..line.floor_char_boundary(LONGEST_LINE)]);
            }
            self.line.clear();
        }
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        self.end_line();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept(printed: &str) -> String {
        let output = LastOutput::default();
        let mut recorder = output.recorder();
        printed.as_bytes().chunks(7).for_each(|chunk| recorder.record(chunk));
        drop(recorder);
        output.text()
    }

    #[test]
    fn a_long_panic_keeps_its_start() {
        let text = kept(&format!("before\npanic: boom\n{}", "frame\n".repeat(500)));
        assert!(text.starts_with("panic: boom\nframe"), "{text}");
        assert_eq!(text.lines().count(), PANIC_LINES);
    }

    #[test]
    fn other_output_keeps_its_end_without_verbose_logs() {
        let logs = "{\"@level\":\"debug\",\"@message\":\"token\"}\n{\"@level\":\"error\",\"@message\":\"no disk\"}\n";
        let text = kept(&format!("{}{logs}unfinished", "line\n".repeat(500)));
        assert!(text.ends_with("line\nno disk\nunfinished"), "{text}");
        assert_eq!(text.lines().count(), LAST_LINES);
    }

    #[test]
    fn a_providers_own_log_is_not_kept() {
        let line = |message: &str| format!("{{\"@level\":\"error\",\"@message\":\"{message}\",\"@module\":\"aws\"}}\n");
        let text = kept(&format!("{}{}last", line("token"), line(&"token".repeat(LONGEST_LINE))));
        assert_eq!(text, "last");
    }

    #[test]
    fn a_long_line_is_cut() {
        assert_eq!(kept(&"x".repeat(10 * LONGEST_LINE)).len(), LONGEST_LINE);
    }
}
