//! `settle validate`

use std::collections::HashSet;

use settle_engine::Run;
use settle_project::HostWithKeys;
use settle_stacks::Commons;
use settle_state::State;
use settle_syntax::{Diagnostic, Diagnostics, Span};

use super::context::Context;
use super::exit::{CommandResult, Exit};
use super::session::Session;
use super::test;
use crate::arguments::ValidateFlags;
use crate::style::{GREEN, paint};
use crate::view::json;
use crate::view::progress::Progress;

pub async fn run(context: &Context, flags: &ValidateFlags) -> CommandResult {
    let diagnostics = diagnose(context, flags, None).await;
    let exit = if diagnostics.has_errors() { Exit::Failure } else { Exit::Success };
    if context.wants_document(flags.json) {
        context.terminal.print_document(&format!("{:#}\n", json::validation(&diagnostics)))?;
    }
    if flags.json {
        return Ok(exit);
    }
    let has_warnings = !diagnostics.is_empty();
    context.report(diagnostics);
    if exit == Exit::Success {
        say_valid(context, "The configuration", has_warnings);
    }
    Ok(exit)
}

pub fn say_valid(context: &Context, subject: &str, has_warnings: bool) {
    let (gap, caveat) = if has_warnings { ("\n", ", but see the warnings above") } else { ("", "") };
    context.terminal.print(&format!("{gap}{} {subject} is valid{caveat}.\n", paint(GREEN.bold(), "Success!")));
}

/// `commons` has the processes that it may share with other stacks.
pub async fn diagnose(context: &Context, flags: &ValidateFlags, commons: Option<&Commons>) -> Diagnostics {
    let mut diagnostics = validate(context, flags, commons).await.unwrap_or_else(|errors| errors);
    if !flags.no_tests {
        diagnostics.extend(test::validate(context, &flags.test_folder).await.unwrap_or_else(|errors| errors));
    }
    // A test may name a module that the configuration calls too.
    let mut seen = HashSet::new();
    let is_new = |it: &Diagnostic| seen.insert((it.to_string(), it.subject.clone(), it.span().map(Span::range)));
    context.with_unreported(diagnostics).into_iter().filter(is_new).collect()
}

/// It holds for any values of the variables and any state, so it takes neither, and no key.
async fn validate(
    context: &Context,
    flags: &ValidateFlags,
    commons: Option<&Commons>,
) -> Result<Diagnostics, Diagnostics> {
    let config = if flags.query { context.root.config_with_queries() } else { context.root.config() }?;
    // Only its type, since `-backend-config` may give any of its arguments.
    if let Some(backend) = &config.root().backend {
        settle_backend::check_kind(&backend.kind).map_err(|error| error.at(&backend.header))?;
    }
    let mut session = Session::inspect(context, config, &State::default())?;
    session.project.settings_file = context.root.settings_file()?;
    if let Some(commons) = commons {
        commons.admit(&mut session.project, &context.root)?;
    }
    let keyless = HostWithKeys::default();
    session.run_with(context, keyless, async |run: &Run, _: &Progress| Ok(run.validate().await)).await
}
