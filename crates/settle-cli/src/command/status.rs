//! `settle status`

use settle_address::ResourceInstance;
use settle_config::Config;
use settle_state::Notes;
use settle_syntax::Diagnostic;

use super::context::Context;
use super::exit::{CommandResult, Exit};
use crate::arguments::StatusFlags;
use crate::view::{self, json};

pub async fn run(context: &Context, flags: &StatusFlags) -> CommandResult {
    let config = context.root.root_config()?;
    if !flags.clear.is_empty() {
        return clear(context, &config, &flags.clear).await;
    }
    let notes = context.read_state(&config).await?.notes;
    if context.wants_document(flags.json) {
        context.terminal.print_document(&format!("{:#}\n", json::status(&notes)))?;
    }
    if !flags.json {
        context.terminal.print(&view::status::render(&notes));
    }
    Ok(Exit::Success)
}

async fn clear(context: &Context, config: &Config, addresses: &[ResourceInstance]) -> CommandResult {
    let ledger = context.lock_state(config, "status -clear").await?;
    let is_noted =
        |notes: &Notes, address| notes.doubts.contains_key(address) || notes.differences.contains_key(address);
    if let Some(address) = addresses.iter().find(|address| !is_noted(&ledger.state().notes, address)) {
        let error = Diagnostic::error(format!("`{address}` is not held, pending or in doubt"));
        return Err(error.help("`settle status` lists those that are").into());
    }
    ledger.edit(|state| {
        state.notes.doubts.retain(|address, _| !addresses.contains(address));
        state.notes.differences.retain(|address, _| !addresses.contains(address));
    });
    ledger.finish().await?;
    context.terminal.print(&addresses.iter().map(|address| format!("Cleared {address}\n")).collect::<String>());
    Ok(Exit::Success)
}
