//! Opening a root module's state, through its backend and its encryption.

use settle_backend::{Backend, Opening};
use settle_config::Config;
use settle_state::{Access, Backup, Input, Ledger, State};
use settle_syntax::{Diagnostic, Diagnostics};

use crate::destination::Destination;
use crate::root_folder::RootFolder;
use crate::{backend, encryption};

/// The state of the selected workspace. A lock lasts until the ledger is dropped.
pub async fn open(root: &RootFolder, config: &Config, access: Access<'_>) -> Result<Ledger, Diagnostics> {
    open_in(root, config, &backend::of_state(root, config)?, &root.workspace()?, access).await
}

/// The state of the selected workspace, without taking its lock.
pub async fn read_state(root: &RootFolder, config: &Config) -> Result<State, Diagnostics> {
    Ok(open(root, config, Access::Read).await?.state().clone())
}

/// The state of any workspace in any backend.
pub async fn open_in(
    root: &RootFolder,
    config: &Config,
    backend: &Backend,
    workspace: &str,
    access: Access<'_>,
) -> Result<Ledger, Diagnostics> {
    let (wanted, name) = (&root.parameters.destination, backend.locate(workspace));
    let Destination { file, backup } = match backend.is_remote() {
        true if *wanted != Destination::default() => {
            let warning = Diagnostic::warning("-state-out and -backup have no effect with a remote backend");
            root.warnings
                .check(warning.help(format!("the state stays in {name}; `settle state pull` makes a copy")))?;
            Destination::default()
        }
        true => Destination::default(),
        false => wanted.for_input(name.as_ref())?,
    };
    let Some(file) = file else { return open_with(root, config, (backend, workspace), access, None, backup).await };
    let read = open_with(root, config, (backend, workspace), Access::Read, None, Backup::Nowhere).await?;
    let input = Input { name, state: read.state().clone() };
    open_with(root, config, (&backend.clone().with_state_file(file)?, workspace), access, Some(input), backup).await
}

async fn open_with(
    root: &RootFolder,
    config: &Config,
    (backend, workspace): (&Backend, &str),
    access: Access<'_>,
    input: Option<Input>,
    backup: Backup,
) -> Result<Ledger, Diagnostics> {
    let (encryption, later_warnings) = (encryption::of(root, config)?, root.warnings.clone());
    let opening = Opening {
        workspace,
        access,
        folder: &root.base,
        data_folder: &root.data_folder(),
        stop: &root.stop,
        wrap: &|storage| encryption.wrap_storage(storage),
        on_stuck_lock: Box::new(move |error| later_warnings.push_late_error(error)),
        on_wait: root.on_backend_wait.clone(),
        input,
        backup,
    };
    let mut warnings = Diagnostics::default();
    let ledger = backend.open(opening, &mut warnings).await?;
    root.warnings.check(warnings)?;
    Ok(ledger)
}

/// What a plan that holds no lock has to say after a crash.
pub fn unsaved_recovery(ledger: &Ledger) -> Diagnostics {
    let warning = || {
        Diagnostic::warning("the last apply was interrupted")
            .detail("This plan has what it did, recovered from the journal. Without a lock, a plan saves nothing.")
            .help("apply again in this folder to finish its work, or run `settle refresh` to save the state alone")
    };
    ledger.has_unsaved_recovery().then(warning).into_iter().collect()
}
