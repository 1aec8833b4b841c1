//! `settle taint` and `settle untaint`

use std::sync::Arc;

use settle_address::Mode;
use settle_syntax::{Diagnostic, Severity};

use super::context::Context;
use super::exit::{CommandResult, Exit};
use super::state::not_in_state;
use crate::arguments::TaintCommand;

pub async fn run(
    context: &Context,
    TaintCommand { address, allow_missing, .. }: &TaintCommand,
    tainted: bool,
) -> CommandResult {
    if address.resource.mode != Mode::Managed {
        return Err(Diagnostic::error(format!("`{address}` is never replaced"))
            .help("name an object of a `resource` block")
            .into());
    }
    let ledger = context.lock_state(&context.root.config()?, if tainted { "taint" } else { "untaint" }).await?;
    let was_tainted = ledger.state().current(address).map(|object| object.tainted);
    match was_tainted {
        None => {
            let severity = if *allow_missing { Severity::Warning } else { Severity::Error };
            context.check(Diagnostic { severity, ..not_in_state(&ledger.state(), address) })?;
            return Ok(Exit::Success);
        }
        Some(false) if !tainted => {
            return Err(Diagnostic::error(format!("`{address}` is not tainted"))
                .help("`settle show` marks those that are")
                .into());
        }
        Some(_) => {}
    }
    ledger.edit(|state| {
        state.objects.entry(address.clone().into()).and_modify(|object| Arc::make_mut(object).tainted = tainted);
    });
    ledger.finish().await?;
    let news = if tainted { "is tainted, so the next apply replaces it" } else { "is no longer tainted" };
    context.terminal.print(&format!("{address} {news}.\n"));
    Ok(Exit::Success)
}
