//! Writing a plan to a file, and reading it back.

use std::fs;
use std::path::Path;

use settle_backend::{BackendRecord, file_error};
use settle_encryption::Encryption;
use settle_engine::{Plan, SavedPlan};
use settle_state::Ledger;
use settle_syntax::{Diagnostic, Diagnostics};
use settle_sys::write_private_file;

use crate::project::Project;
use crate::resume::{OVERRIDES_ENTRY, STATE_ENTRY};
use crate::root_folder::RootFolder;
use crate::{backend, encryption};

pub fn write(
    root: &RootFolder,
    project: &Project,
    ledger: &Ledger,
    plan: Plan,
    converge: bool,
    file: &Path,
) -> Result<(), Diagnostics> {
    Ok(store(file, &sealed(root, project, ledger, plan, converge)?)?)
}

/// Unless it is encrypted, a plan holds sensitive values in the clear.
pub fn store(file: &Path, sealed: &[u8]) -> Result<(), Diagnostic> {
    write_private_file(file, sealed).map_err(|error| file_error("write the plan to", file, &error))
}

/// What the file of a plan holds.
pub fn sealed(
    root: &RootFolder,
    project: &Project,
    ledger: &Ledger,
    plan: Plan,
    converge: bool,
) -> Result<Vec<u8>, Diagnostics> {
    let Project { config, settings_file, providers, .. } = project;
    let mut files = config.files.clone();
    let workspace = root.workspace()?;
    let place = backend::of_state(root, config)?.locate(&workspace);
    files.extend(ledger.is_remote().then(|| (STATE_ENTRY.to_owned(), place.clone())));
    if ledger.is_remote()
        && let Some((record, block)) = BackendRecord::read(&root.data_folder())?.zip(backend::declared(root, config)?)
    {
        files.extend(record.settings()?.overrides_of(&block).map(|text| (OVERRIDES_ENTRY.to_owned(), text)));
    }
    let state_file = Path::new(&place).strip_prefix(&root.base).unwrap_or(place.as_ref());
    let saved = SavedPlan {
        plan,
        files,
        settings: settings_file.as_ref().map(|settings| settings.text.clone()),
        providers: providers.factories.iter().map(|(source, factory)| (source.clone(), factory.version())).collect(),
        workspace,
        converge,
        // The plan may be applied on another system.
        state_file: (!ledger.is_remote()).then(|| settle_sys::paths::slashed(state_file)),
        journal: ledger.found().filter(|_| ledger.has_unsaved_recovery()).map(|found| found.digest.clone()),
        given: project.given.clone(),
    };
    let encryption = encryption::of(root, config)?;
    let sealed = encryption.seal_plan(&saved.encode()?)?;
    root.warnings.check(encryption.clear_plan_warning().into_iter().collect::<Diagnostics>())?;
    Ok(sealed)
}

pub fn read(root: &RootFolder, file: &Path) -> Result<SavedPlan, Diagnostics> {
    opened(root, &read_stored(file)?, &file.display().to_string())
}

/// Opens a plan with the keys of the configuration in the folder, since the plan's own is sealed within it.
pub fn opened(root: &RootFolder, stored: &[u8], name: &str) -> Result<SavedPlan, Diagnostics> {
    let encryption = match root.config() {
        Ok(config) => encryption::of(root, &config)?,
        // A plan in clear needs nothing from the folder.
        Err(_) if !settle_encryption::is_encrypted(stored) => Encryption::default(),
        Err(errors) => return Err(errors),
    };
    Ok(SavedPlan::decode(&encryption.open_plan(stored)?, name)?)
}

/// A plan that was made with a journal is not made stale by the saving of that same journal.
pub fn follow_recovery(saved: &mut SavedPlan, ledger: &Ledger) {
    let prior = &mut saved.plan.prior;
    if let Some(found) = ledger.found().filter(|found| saved.journal.as_ref() == Some(&found.digest))
        && (&found.state.lineage, found.state.serial) == (&prior.lineage, prior.serial)
    {
        (prior.lineage, prior.serial) = (ledger.state().lineage.clone(), ledger.state().serial);
    }
}

pub fn read_stored(file: &Path) -> Result<Vec<u8>, Diagnostic> {
    if file.is_dir() {
        let error = Diagnostic::error(format!("`{}` is a folder, not a saved plan", file.display()));
        return Err(error.help(format!("to work in it, run `settle -chdir={} apply`", file.display())));
    }
    fs::read(file).map_err(|error| file_error("read the plan", file, &error))
}
