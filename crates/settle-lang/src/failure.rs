//! An error on its way out of an expression. Most are swallowed by `try`, `can` or an unused branch, so whatever
//! takes work to say is left until one comes out.

use settle_syntax::{Diagnostic, Expr, Span};
use settle_value::{Str, Value};

use crate::involved::with_values_within;
use crate::{Bindings, Scope};

pub(crate) type Evaluated<T = Value> = Result<T, Failure>;

/// Boxed, because it is a part of every stack frame of a deep recursion.
pub(crate) struct Failure(Box<Parts>);

struct Parts {
    diagnostic: Diagnostic,
    elaboration: Option<Box<dyn FnOnce(Diagnostic) -> Diagnostic>>,
    focus: Focus,
    /// The names of the loops that it came out of, innermost first.
    bindings: Vec<(Str, Value)>,
}

/// The part of the source whose references are shown.
enum Focus {
    Undecided,
    On(Span),
    Nothing,
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(Box::new(Parts { diagnostic, elaboration: None, focus: Focus::Undecided, bindings: Vec::new() }))
    }
}

impl Failure {
    /// An error of the scope, which has said all there is to say.
    pub fn of_scope(diagnostic: Diagnostic) -> Self {
        let mut failure = Self::from(diagnostic);
        failure.0.focus = Focus::Nothing;
        failure
    }

    /// `elaboration` runs only if the error is shown.
    pub fn elaborated(diagnostic: Diagnostic, elaboration: impl FnOnce(Diagnostic) -> Diagnostic + 'static) -> Self {
        let mut failure = Self::from(diagnostic);
        failure.0.elaboration = Some(Box::new(elaboration));
        failure
    }

    pub fn without_elaboration(mut self) -> Self {
        self.0.elaboration = None;
        self
    }

    pub fn span(&self) -> Option<&Span> {
        self.0.diagnostic.span()
    }

    pub fn or_at(mut self, span: &Span) -> Self {
        self.0.diagnostic = self.0.diagnostic.or_at(span);
        self
    }

    /// The first call decides whose values are shown: those within `span`, or else at the place of the error.
    pub fn focused(mut self, span: Option<&Span>) -> Self {
        if matches!(self.0.focus, Focus::Undecided) {
            self.0.focus = span.or(self.span()).cloned().map_or(Focus::Nothing, Focus::On);
        }
        self
    }

    pub fn within_loop(mut self, bindings: &[(&str, Value)]) -> Self {
        self.0.bindings.extend(bindings.iter().map(|(name, value)| (Str::from(*name), value.clone())));
        self
    }

    /// The diagnostic as it stands, for one that quotes it and may itself be swallowed.
    pub fn into_plain(self) -> Diagnostic {
        self.0.diagnostic
    }

    /// The diagnostic without values, to be quoted by another.
    pub fn into_cause(self) -> Diagnostic {
        match self.0.elaboration {
            Some(elaborate) => elaborate(self.0.diagnostic),
            None => self.0.diagnostic,
        }
    }

    /// The diagnostic in full, once it has come out of `expr`.
    pub fn explain(self, expr: &Expr, scope: &dyn Scope) -> Diagnostic {
        let mut failure = self.focused(None);
        let Focus::On(focus) = std::mem::replace(&mut failure.0.focus, Focus::Nothing) else {
            return failure.into_cause();
        };
        let bindings = std::mem::take(&mut failure.0.bindings);
        let values: Vec<(&str, Value)> = bindings.iter().map(|(name, value)| (&**name, value.clone())).collect();
        with_values_within(failure.into_cause(), expr, &focus, &Bindings { outer: scope, values: &values })
    }
}
