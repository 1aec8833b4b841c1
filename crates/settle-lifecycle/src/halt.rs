//! Why work did not finish. No variant can be taken for success, and none is silent.

use std::rc::Rc;

use settle_address::{ProviderInstance, ResourceInstance};
use settle_syntax::{Diagnostic, Diagnostics};

pub type Fallible<T> = Result<T, Halt>;

#[derive(Clone, Debug)]
pub enum Halt {
    Failed(Errors),
    /// The run was asked to stop.
    Stopped,
    /// A shown change needs a new plan, which a further round makes.
    Postponed,
    /// It must not be written while this address is in doubt, has a rival, or has failed to give up its id.
    Blocked {
        by: Box<ResourceInstance>,
    },
    Refused(Rc<Refusal>),
}

/// Diagnostics with at least one error among them.
#[derive(Clone, Debug)]
pub struct Errors(Diagnostics);

/// A provider has refused its configuration. All its objects share this one cause.
#[derive(Debug)]
pub struct Refusal {
    pub provider: ProviderInstance,
    pub errors: Errors,
}

impl Halt {
    /// For what the engine's own bookkeeping rules out.
    #[track_caller]
    pub fn impossible() -> Self {
        Diagnostics::default().into()
    }

    /// Changes the errors that are this work's own.
    pub fn map(self, change: impl FnMut(Diagnostic) -> Diagnostic) -> Self {
        match self {
            Self::Failed(Errors(errors)) => errors.map(change).into(),
            other => other,
        }
    }

    /// Whether it has errors of its own, and all are of one kind.
    pub fn fails_only(&self, is_of_kind: impl Fn(&Diagnostic) -> bool) -> bool {
        matches!(self, Self::Failed(Errors(errors)) if errors.iter().filter(|it| it.is_error()).all(is_of_kind))
    }

    /// Gives a next step to the errors that have none.
    pub fn or_help(self, help: &str) -> Self {
        self.map(|error| if error.help.is_none() { error.help(help) } else { error })
    }

    /// The halt of two pieces of work. An error is never lost.
    pub fn and(self, other: Halt) -> Self {
        match (self, other) {
            (Self::Refused(first), Self::Refused(second)) if first.provider == second.provider => Self::Refused(first),
            (Self::Failed(Errors(mut errors)), other) => {
                errors.extend(other.into_errors());
                Self::Failed(Errors(errors))
            }
            (Self::Refused(refusal), other) => Self::Failed(refusal.errors.clone()).and(other),
            (_, other) => other,
        }
    }

    /// Empty where the cause is a stop or another address.
    pub fn into_errors(self) -> Diagnostics {
        match self {
            Self::Failed(errors) => errors.0,
            Self::Refused(refusal) => refusal.errors.0.clone(),
            Self::Stopped | Self::Postponed | Self::Blocked { .. } => Diagnostics::default(),
        }
    }
}

impl From<Diagnostics> for Errors {
    #[track_caller]
    fn from(mut diagnostics: Diagnostics) -> Self {
        if !diagnostics.has_errors() {
            let error = Diagnostic::error("settle has lost track of a part of its work");
            let place = std::panic::Location::caller().to_string();
            diagnostics.push(error.detail(place).help("this is a fault of settle: report it with this message"));
        }
        Self(diagnostics)
    }
}

impl From<Diagnostics> for Halt {
    #[track_caller]
    fn from(diagnostics: Diagnostics) -> Self {
        Self::Failed(diagnostics.into())
    }
}

impl From<Diagnostic> for Halt {
    fn from(error: Diagnostic) -> Self {
        Diagnostics::from(error).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_always_has_an_error() {
        assert!(Halt::from(Diagnostics::default()).into_errors().has_errors());
        assert!(Halt::from(Diagnostic::warning("mild")).into_errors().has_errors());
    }

    #[test]
    fn joining_keeps_every_error() {
        let failed = |text: &str| Halt::from(Diagnostic::error(text));
        let joined = Halt::Stopped.and(failed("first")).and(Halt::Postponed).and(failed("second"));
        assert_eq!(joined.into_errors().iter().map(|it| &*it.summary).collect::<Vec<_>>(), ["first", "second"]);
    }
}
