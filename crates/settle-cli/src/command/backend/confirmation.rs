//! Getting a yes for a change to the backend.

use settle_syntax::Diagnostic;

use crate::command::context::Context;
use crate::style::{BOLD, paint};

/// `flag` is the one that answers for a pipeline.
pub async fn confirm(context: &Context, question: &str, flag: &str) -> Result<bool, Diagnostic> {
    let prompt = format!("{}\n  Only 'yes' approves.", paint(BOLD, question));
    let answer = if context.flags.input { context.ask(&prompt, false).await } else { None };
    context.check_not_interrupted()?;
    answer.map(|answer| answer.trim() == "yes").ok_or_else(|| {
        Diagnostic::error("this needs approval, and there is nobody to ask")
            .detail(question)
            .help(format!("pass {flag}"))
    })
}
