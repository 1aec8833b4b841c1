//! How a pass over one object ended.

use jiff::Timestamp;
use settle_lifecycle::Halt;
use settle_syntax::{Diagnostic, Diagnostics};

use super::conventions::{EXTERNAL_NAME, Reason};

/// A step that cannot go on says why.
pub type Attempt<T> = Result<T, Outcome>;

#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    pub reason: Reason,
    pub message: String,
    /// When a refused write is allowed again.
    pub until: Option<Timestamp>,
}

impl Outcome {
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
        Self { reason, message: message.into(), until: None }
    }

    pub fn success() -> Self {
        Self::new(Reason::Success, "")
    }

    pub fn error(message: impl Into<String>) -> Self {
        Self::new(Reason::Error, message)
    }

    pub fn waiting(message: impl Into<String>) -> Self {
        Self::new(Reason::Waiting, message)
    }

    pub fn about(self, field: &str) -> Self {
        Self { message: format!("{field}: {}", self.message), ..self }
    }
}

impl From<Diagnostics> for Outcome {
    fn from(errors: Diagnostics) -> Self {
        Self::error(errors.iter().map(sentence).collect::<Vec<_>>().join("\n"))
    }
}

impl From<Halt> for Outcome {
    fn from(halt: Halt) -> Self {
        match halt {
            Halt::Stopped => Self::error("the pass was stopped"),
            halt => halt.into_errors().into(),
        }
    }
}

impl From<Diagnostic> for Outcome {
    fn from(error: Diagnostic) -> Self {
        Self::error(sentence(&error))
    }
}

/// The engine's advice is about files and commands, so only what it says in the operator's dialect is passed on.
pub fn sentence(diagnostic: &Diagnostic) -> String {
    let field = diagnostic.subject.as_deref().filter(|subject| subject.starts_with("spec."));
    let advice =
        diagnostic.help.as_deref().filter(|help| help.contains(EXTERNAL_NAME) || help.contains("outlives_delete"));
    let field = field.map(|field| format!("{field}: ")).unwrap_or_default();
    let advice = advice.map(|advice| format!("; {advice}")).unwrap_or_default();
    format!("{field}{diagnostic}{advice}")
}
