//! `settle state replace-provider`, the states that users give in files, and the backup that comes before any edit.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use settle_address::ProviderSource;
use settle_backend::file_error;
use settle_config::Config;
use settle_encryption::Encryption;
use settle_project::{backend, encryption, ledger, unused_backup_path};
use settle_state::{Ledger, State};
use settle_syntax::{Diagnostic, Diagnostics};
use settle_sys::{is_same_file, private_file};

use super::approval::confirm;
use super::context::Context;
use super::exit::{CommandResult, Exit};
use crate::arguments::ReplaceProviderCommand;
use crate::stdio;
use crate::view::json::listings;

/// The state in a file that is to take the place of another.
pub fn read_given(context: &Context, config: &Config, file: &Path) -> Result<State, Diagnostics> {
    let bytes = if file == Path::new("-") { stdio::read_all() } else { fs::read(file) };
    let bytes = bytes.map_err(|error| file_error("read", file, &error))?;
    if bytes.trim_ascii().is_empty() {
        let error = Diagnostic::error(format!("`{}` is empty, so it holds no state", file.display()));
        return Err(error.help("give the output of `settle state pull`").into());
    }
    decode(context, config, &bytes, file)
}

/// A state file that the user names may be in the clear whatever the configuration says, as `state pull` prints it so.
pub fn decode(context: &Context, config: &Config, bytes: &[u8], file: &Path) -> Result<State, Diagnostics> {
    let opened = match settle_encryption::is_encrypted(bytes) {
        true => &encryption::of(&context.root, config)?.open_state(bytes)?,
        false => bytes,
    };
    Ok(State::decode(opened, &file.display().to_string())?)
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
        resources.push(address.instance.path().to_string());
    }
    resources.sort();
    resources.dedup();
    if resources.is_empty() {
        context.terminal.print("No matching resources found.\n");
        return Ok(Exit::Success);
    }
    context.terminal.emit(listings::provider_replacement(from, to, &resources));
    context.terminal.print_text(&format!("These resources go from {from} to {to}:\n\n  {}\n", resources.join("\n  ")));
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
            Some(file) => backend::configured(&context.root, None)?.with_state_file(file.into())?,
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
        self.file.as_ref().is_some_and(|own| is_same_file(own, file))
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
