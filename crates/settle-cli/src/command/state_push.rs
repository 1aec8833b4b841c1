//! `settle state push`, which refuses to lose what the current state knows.

use std::path::Path;

use settle_config::Config;
use settle_state::{Ledger, State};
use settle_syntax::Diagnostic;

use super::context::Context;
use super::exit::{CommandResult, Exit};
use super::state_edits::{EditedState, read_given};
use crate::arguments::BackupFlag;

pub async fn run(context: &Context, config: &Config, file: &Path, force: bool, backup: &BackupFlag) -> CommandResult {
    let pushed = read_given(context, config, file)?;
    let edited = EditedState::open(context, config, None, "state push").await?;
    let ledger = &edited.ledger;
    let is_redundant = !force && adds_nothing(&ledger.state(), &pushed);
    if !force && !is_redundant && !covers_recovery(ledger, &pushed) && !ends_doubts(&ledger.state(), &pushed) {
        check_succession(&ledger.state(), &pushed)?;
    }
    if !is_redundant {
        edited.back_up(backup.backup_file.as_deref())?;
        ledger.overwrite(pushed).await?;
    }
    ledger.finish().await?;
    Ok(Exit::Success)
}

/// Whether only the recovery from this folder's journal came between, and the pushed state has all that it brought.
fn covers_recovery(ledger: &Ledger, pushed: &State) -> bool {
    let Some(found) = ledger.found().map(|found| &found.state) else { return false };
    let current = ledger.state();
    let mut recovered = current.objects.iter().filter(|(address, object)| found.objects.get(address) != Some(object));
    pushed.lineage == current.lineage
        && pushed.serial > found.serial
        && recovered.all(|(address, it)| pushed.objects.get(address).is_some_and(|own| own.attributes == it.attributes))
        && accounts_for_doubts(&current, pushed)
}

fn adds_nothing(current: &State, pushed: &State) -> bool {
    pushed.lineage == current.lineage && pushed.serial <= current.serial && pushed.has_same_content(current)
}

/// Whether the pushed state adds only what came of the creates in doubt, which a full disk keeps out of the journal.
fn ends_doubts(current: &State, pushed: &State) -> bool {
    let undoubted = pushed.objects.iter().filter(|(address, _)| {
        current.objects.contains_key(address) || !current.notes.doubts.contains_key(&address.instance)
    });
    (&pushed.lineage, pushed.serial) == (&current.lineage, current.serial)
        && pushed.objects.len() > current.objects.len()
        && undoubted.eq(&current.objects)
        && current.outputs.iter().all(|(name, output)| pushed.outputs.get(name) == Some(output))
        && accounts_for_doubts(current, pushed)
}

fn accounts_for_doubts(current: &State, pushed: &State) -> bool {
    // The object that a doubted create was to replace says nothing of that create.
    let has_outcome = |it| pushed.current(it).is_some_and(|object| current.current(it) != Some(object));
    current.notes.doubts.keys().all(|it| pushed.notes.doubts.contains_key(it) || has_outcome(it))
}

fn check_succession(current: &State, pushed: &State) -> Result<(), Diagnostic> {
    let cause = if current.lineage.is_empty() || current.has_same_content(&State::default()) {
        return Ok(());
    } else if current.lineage != pushed.lineage {
        format!("has the lineage `{}`, and the current one has `{}`", pushed.lineage, current.lineage)
    } else if pushed.serial < current.serial {
        format!("has the serial {}, and the current one is already at {}", pushed.serial, current.serial)
    } else if pushed.serial == current.serial && !pushed.has_same_content(current) {
        format!("differs from the current one, but has the same serial {}", pushed.serial)
    } else {
        return Ok(());
    };
    let error = Diagnostic::error(format!("the state to push {cause}"));
    Err(error.help("compare it with `settle state pull`, and pass -force if it is the one to keep"))
}
