//! Passing providers' logs on, as `TF_LOG_PROVIDER`, `TF_LOG` and `TF_LOG_PATH` ask.

use std::fs::File;
use std::io::{self, Write};
use std::sync::LazyLock;

use serde_json::{Map, Value};

const LEVELS: [&str; 5] = ["TRACE", "DEBUG", "INFO", "WARN", "ERROR"];
/// That of a line which names none.
const DEBUG: usize = 1;

pub struct Log {
    /// A position in [`LEVELS`].
    least_level: usize,
    /// Without one, lines go to standard error.
    file: Option<File>,
}

impl Log {
    pub fn wanted() -> Option<&'static Log> {
        static LOG: LazyLock<Option<Log>> = LazyLock::new(Log::from_environment);
        LOG.as_ref()
    }

    fn from_environment() -> Option<Self> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let wanted =
            variable("TF_LOG_PROVIDER").or_else(|| variable("TF_LOG")).filter(|it| !it.eq_ignore_ascii_case("off"))?;
        // Logs quote requests and their secrets.
        let open = |path| settle_sys::private_file().append(true).open(path).ok();
        Some(Self { least_level: level(&wanted).unwrap_or(0), file: variable("TF_LOG_PATH").and_then(open) })
    }

    pub fn forward(&self, provider: &str, line: &str) {
        let Some(text) = render(provider, line, self.least_level) else { return };
        // A log that cannot be written must not stop the run.
        let _ = match self.file.as_ref() {
            Some(mut file) => file.write_all(text.as_bytes()),
            None => io::stderr().write_all(text.as_bytes()),
        };
    }
}

fn level(name: &str) -> Option<usize> {
    LEVELS.iter().position(|level| level.eq_ignore_ascii_case(name))
}

/// A provider writes JSON objects, or plain lines that may name a level in brackets.
fn render(provider: &str, line: &str, least_level: usize) -> Option<String> {
    let Ok(fields) = serde_json::from_str::<Map<String, Value>>(line) else {
        let level = line.split(['[', ']']).nth(1).and_then(level).unwrap_or(DEBUG);
        return (level >= least_level).then(|| format!("[{}] provider.{provider}: {line}\n", LEVELS[level]));
    };
    let field = |name| fields.get(name).and_then(Value::as_str).unwrap_or_default();
    let level = Some(level(field("@level")).unwrap_or(DEBUG)).filter(|level| *level >= least_level)?;
    let details = fields.iter().filter(|(name, _)| !name.starts_with('@'));
    let details: String = details.map(|(name, value)| format!(" {name}={value}")).collect();
    Some(format!("{} [{}] provider.{provider}: {}{details}\n", field("@timestamp"), LEVELS[level], field("@message")))
}
