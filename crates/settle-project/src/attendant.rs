//! Whoever attends a run while its project is opened.

use async_trait::async_trait;
use settle_config::Variable;
use settle_syntax::Diagnostic;

#[async_trait(?Send)]
pub trait Attendant {
    /// Values for the variables, in their order, until the answers run out. The engine reports the rest.
    async fn ask_for(&self, missing: &[&Variable]) -> Result<Vec<String>, Diagnostic>;

    /// Takes a warning that cannot wait for the next report, since it bears on all that comes after it.
    fn warn_at_once(&self, warning: Diagnostic);
}
