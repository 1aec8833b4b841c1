//! `settle state push` and `settle state replace-provider`, and the backup that comes before any edit.

use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use settle_address::ProviderSource;
use settle_backend::file_error;
use settle_config::Config;
use settle_encryption::Encryption;
use settle_project::{backend, encryption, ledger};
use settle_state::{Ledger, State, StoredObject, private_file};
use settle_syntax::{Diagnostic, Diagnostics};

use super::approval::confirm;
use super::context::Context;
use super::exit::{CommandResult, Exit};
use crate::arguments::{BackupFlag, ReplaceProviderCommand};

pub async fn push(context: &Context, config: &Config, file: &Path, force: bool, backup: &BackupFlag) -> CommandResult {
    let pushed = read_given(context, config, file)?;
    let edited = EditedState::open(context, config, None, "state push").await?;
    let ledger = &edited.ledger;
    if !force && !covers_recovery(ledger, &pushed) {
        check_succession(&ledger.state(), &pushed)?;
    }
    if *ledger.state() != pushed || force {
        edited.back_up(backup.backup_file.as_deref())?;
        ledger.overwrite(pushed).await?;
    }
    ledger.finish().await?;
    Ok(Exit::Success)
}

/// The state in a file that is to take the place of another.
pub fn read_given(context: &Context, config: &Config, file: &Path) -> Result<State, Diagnostics> {
    let bytes = read_input(file).map_err(|error| file_error("read", file, &error))?;
    if bytes.trim_ascii().is_empty() {
        let error = Diagnostic::error(format!("`{}` is empty, so it holds no state", file.display()));
        return Err(error.help("give the output of `settle state pull`").into());
    }
    decode(context, config, &bytes, file)
}

/// Whether only the recovery from this folder's journal came between, and the pushed state has all that it brought.
fn covers_recovery(ledger: &Ledger, pushed: &State) -> bool {
    let current = ledger.state();
    let is_kept = |(address, object): (_, &Arc<StoredObject>)| {
        pushed.objects.get(address).is_some_and(|it| it.attributes == object.attributes)
    };
    pushed.lineage == current.lineage
        && pushed.serial > ledger.found_serial()
        && current.objects.iter().all(is_kept)
        && current.notes.doubts.keys().all(|instance| pushed.notes.doubts.contains_key(instance))
}

fn read_input(file: &Path) -> io::Result<Vec<u8>> {
    if file != Path::new("-") {
        return fs::read(file);
    }
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes).map(|_| bytes)
}

/// A state file that the user names may be in the clear whatever the configuration says, as `state pull` prints it so.
pub fn decode(context: &Context, config: &Config, bytes: &[u8], file: &Path) -> Result<State, Diagnostics> {
    let opened = match settle_encryption::is_encrypted(bytes) {
        true => &encryption::of(&context.root, config)?.open_state(bytes)?,
        false => bytes,
    };
    Ok(State::decode(opened, &file.display().to_string())?)
}

/// Refuses a push that would lose what the current state knows.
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

pub async fn replace_provider(context: &Context, config: &Config, command: &ReplaceProviderCommand) -> CommandResult {
    let ReplaceProviderCommand { from, to, .. } = command;
    let edited = EditedState::open(context, config, context.flags.state.as_deref(), "state replace-provider").await?;
    let ledger = &edited.ledger;
    let mut state = ledger.state().clone();
    // A source without a host stands for both public registries, and one with a host for that alone.
    let is_meant = |it: &ProviderSource| it == from && (from.host.is_none() || it.host_name() == from.host_name());
    let mut resources = Vec::new();
    for (address, object) in state.objects.iter_mut().filter(|(_, it)| is_meant(&it.provider.config.source)) {
        Arc::make_mut(object).provider.config.source = to.clone();
        resources.push(format!("  {}\n", address.instance.path()));
    }
    resources.sort();
    resources.dedup();
    if resources.is_empty() {
        context.terminal.print("No matching resources found.\n");
        return Ok(Exit::Success);
    }
    context.terminal.print(&format!("These resources go from {from} to {to}:\n\n{}", resources.concat()));
    if !command.auto_approve {
        let unasked =
            || Diagnostic::error("the change needs approval, and there is nobody to ask").help("pass -auto-approve");
        if !confirm(context, "Do you want to make these changes?").await.ok_or_else(unasked)? {
            context.terminal.print("The state is left as it is.\n");
            return Ok(Exit::Failure);
        }
    }
    edited.back_up(command.backup.backup_file.as_deref())?;
    // An ordinary edit would not be saved if only the public host differs.
    ledger.overwrite(state).await?;
    ledger.finish().await?;
    context.terminal.print(&format!("\nSuccessfully replaced provider for {} resources.\n", resources.len()));
    Ok(Exit::Success)
}

/// A state that is locked for an edit.
pub struct EditedState {
    pub ledger: Ledger,
    /// Absent if it is remote.
    file: Option<PathBuf>,
    encryption: Encryption,
}

impl EditedState {
    /// Opens `file` whatever the backend is, as that is how a pulled state is edited, or else the current state.
    pub async fn open(
        context: &Context,
        config: &Config,
        file: Option<&Path>,
        operation: &str,
    ) -> Result<Self, Diagnostics> {
        let backend = match file {
            Some(file) => backend::plain_local()?.with_state_file(file.into())?,
            None => backend::of_state(&context.root, config)?,
        };
        let workspace = context.root.workspace()?;
        Ok(Self {
            ledger: ledger::open_in(&context.root, config, &backend, &workspace, context.write_access(operation))
                .await?,
            file: (!backend.is_remote()).then(|| backend.locate(&workspace).into()),
            encryption: encryption::of(&context.root, config)?,
        })
    }

    pub fn is_in(&self, file: &Path) -> bool {
        let own = self.file.as_ref().and_then(|own| own.canonicalize().ok());
        own.is_some() && own == file.canonicalize().ok()
    }

    /// The usual backup lasts only until the next write, so each edit leaves one of its own.
    /// A remote state is not brought to this disk unless `-backup` asks for that.
    pub fn back_up(&self, chosen: Option<&Path>) -> Result<(), Diagnostic> {
        let path = match (chosen, &self.file) {
            _ if self.ledger.state().lineage.is_empty() => return Ok(()),
            (Some(path), _) if path != Path::new("-") => path.into(),
            (None, Some(file)) => unused_backup_path(file),
            _ => return Ok(()),
        };
        let bytes = self.encryption.seal_state(&self.ledger.state().encode()?)?;
        let file = private_file().write(true).truncate(true).open(&path);
        file.and_then(|mut file| file.write_all(&bytes)).map_err(|error| file_error("write the backup", &path, &error))
    }
}

/// Edits in a script follow each other within a second, and must not share a name.
fn unused_backup_path(state: &Path) -> PathBuf {
    let named = |second: i64| PathBuf::from(format!("{}.{second}.backup", state.display()));
    (jiff::Timestamp::now().as_second()..i64::MAX).map(named).find(|path| !path.exists()).unwrap_or_default()
}
