//! Errors and warnings as data: what happened, where, and what to do next.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use crate::{Span, did_you_mean};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Diagnostic {
    pub severity: Severity,
    pub summary: String,
    /// The cause at more length, or a provider's own words. May be empty.
    pub detail: String,
    /// Places with a remark each. The first is the one at fault.
    pub labels: Box<[(Span, String)]>,
    pub help: Option<String>,
    /// The address of the object that was being worked on.
    pub subject: Option<Box<str>>,
    /// What the references at fault stood for: `var.x` and `is "a"`. It holds no secret.
    pub values: Option<Arc<BTreeMap<String, String>>>,
}

impl Diagnostic {
    pub fn error(summary: impl Into<String>) -> Self {
        Self::new(Severity::Error, summary)
    }

    pub fn warning(summary: impl Into<String>) -> Self {
        Self::new(Severity::Warning, summary)
    }

    pub fn new(severity: Severity, summary: impl Into<String>) -> Self {
        let (detail, labels, help, subject, values) = Default::default();
        Self { severity, summary: summary.into(), detail, labels, help, subject, values }
    }

    pub fn label(mut self, span: &Span, remark: impl Into<String>) -> Self {
        self.labels = self.labels.into_iter().chain([(span.clone(), remark.into())]).collect();
        self
    }

    /// Makes this the place at fault, ahead of those given so far.
    pub fn label_first(mut self, span: &Span, remark: impl Into<String>) -> Self {
        self.labels = [(span.clone(), remark.into())].into_iter().chain(self.labels).collect();
        self
    }

    pub fn at(self, span: &Span) -> Self {
        self.label(span, "")
    }

    /// Gives the diagnostic a place, unless it has one.
    pub fn or_at(self, span: &Span) -> Self {
        if self.labels.is_empty() { self.at(span) } else { self }
    }

    pub fn detail(mut self, detail: impl Into<String>) -> Self {
        self.detail = detail.into();
        self
    }

    pub fn help(mut self, next_step: impl Into<String>) -> Self {
        self.help = Some(next_step.into());
        self
    }

    /// Suggests the candidate closest to a misspelt name, or else gives `otherwise` as the next step.
    pub fn suggest<S: AsRef<str>>(
        self,
        given: &str,
        candidates: impl IntoIterator<Item = S>,
        otherwise: impl Into<String>,
    ) -> Self {
        match did_you_mean(given, candidates) {
            Some(name) => self.help(format!("did you mean `{name}`?")),
            None => self.help(otherwise),
        }
    }

    pub fn about(mut self, subject: impl fmt::Display) -> Self {
        self.subject.get_or_insert_with(|| subject.to_string().into());
        self
    }

    /// Each reference at fault, in order of name, with what is said of it.
    pub fn values(&self) -> impl Iterator<Item = (&String, &String)> {
        self.values.as_deref().into_iter().flatten()
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    pub fn span(&self) -> Option<&Span> {
        self.labels.first().map(|(span, _)| span)
    }
}

/// One line, for logs and tests. The terminal has a richer form.
impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(span) = self.span() {
            write!(f, "{span}: ")?;
        }
        f.write_str(&self.summary)?;
        if !self.detail.is_empty() {
            write!(f, ": {}", self.detail)?;
        }
        Ok(())
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Diagnostics(pub Vec<Diagnostic>);

impl Diagnostics {
    pub fn push(&mut self, diagnostic: Diagnostic) {
        self.0.push(diagnostic);
    }

    /// Keeps the error of a result, and returns its value if there is one.
    pub fn take<T>(&mut self, result: Result<T, impl Into<Diagnostics>>) -> Option<T> {
        result.map_err(|errors| self.extend(errors.into())).ok()
    }

    pub fn has_errors(&self) -> bool {
        self.0.iter().any(Diagnostic::is_error)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> std::slice::Iter<'_, Diagnostic> {
        self.0.iter()
    }

    pub fn map(self, change: impl FnMut(Diagnostic) -> Diagnostic) -> Self {
        self.0.into_iter().map(change).collect()
    }

    /// `value`, unless an error was collected. Warnings alone are dropped.
    pub fn into_result<T>(self, value: T) -> Result<T, Diagnostics> {
        if self.has_errors() { Err(self) } else { Ok(value) }
    }
}

impl From<Diagnostic> for Diagnostics {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(vec![diagnostic])
    }
}

impl Extend<Diagnostic> for Diagnostics {
    fn extend<I: IntoIterator<Item = Diagnostic>>(&mut self, more: I) {
        self.0.extend(more);
    }
}

impl FromIterator<Diagnostic> for Diagnostics {
    fn from_iter<I: IntoIterator<Item = Diagnostic>>(all: I) -> Self {
        Self(all.into_iter().collect())
    }
}

impl IntoIterator for Diagnostics {
    type Item = Diagnostic;
    type IntoIter = std::vec::IntoIter<Diagnostic>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<String> = self.iter().map(Diagnostic::to_string).collect();
        f.write_str(&lines.join("\n"))
    }
}
