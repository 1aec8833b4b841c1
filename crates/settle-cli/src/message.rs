//! One line of output for a program to read, with its level and its time.

use serde_json::{Value as Json, json};
use settle_syntax::Diagnostic;

use crate::style::without_colour;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Debug,
    Info,
    Warn,
    Error,
}

impl Level {
    pub fn of(diagnostic: &Diagnostic) -> Self {
        if diagnostic.is_error() { Level::Error } else { Level::Warn }
    }

    pub fn name(self) -> &'static str {
        match self {
            Level::Debug => "debug",
            Level::Info => "info",
            Level::Warn => "warn",
            Level::Error => "error",
        }
    }
}

pub struct Message {
    level: Level,
    members: Vec<(String, Json)>,
}

impl Message {
    pub fn new(kind: &str, text: impl AsRef<str>) -> Self {
        let empty = Self { level: Level::Info, members: Vec::new() };
        empty.with("type", json!(kind)).with("@message", json!(without_colour(text.as_ref()).trim()))
    }

    pub fn with(mut self, name: &str, member: Json) -> Self {
        self.members.push((name.to_owned(), member));
        self
    }

    pub fn at_level(self, level: Level) -> Self {
        Self { level, ..self }
    }

    pub fn into_line(self) -> String {
        let envelope = [("@level", self.level.name()), ("@module", "tofu.ui"), ("@timestamp", &timestamp())]
            .map(|(name, text)| (name.to_owned(), json!(text)));
        format!("{}\n", envelope.into_iter().chain(self.members).collect::<Json>())
    }
}

pub fn timestamp() -> String {
    format!("{:.6}", jiff::Timestamp::now())
}
