//! Which backend a run works with: the block, checked against what the folder was initialised with.

mod block;

use std::path::Path;

use settle_backend::{Backend, BackendRecord, BackendSettings};
use settle_config::Config;
use settle_syntax::{Diagnostic, Diagnostics};
use settle_value::Value;

pub use self::block::{declared, with_overrides};
use crate::root_folder::RootFolder;

/// Stops at any difference between the block and the record, lest a run use another state than the last one did.
pub fn current(root: &RootFolder, config: &Config) -> Result<Backend, Diagnostics> {
    let block = declared(root, config)?;
    let error = match (block, BackendRecord::read(&root.data_folder())?) {
        (None, None) => return Ok(configured(root, None)?),
        (Some(block), Some(record)) if record.fits(&block) => {
            return Ok(configured(root, Some(&record.settings()?)).map_err(|error| at_block(error, config))?);
        }
        (Some(block), None) => {
            Diagnostic::error(format!("this folder is not initialised for the `{}` backend", block.kind()))
                .help("run `settle init`")
        }
        (block, Some(record)) => changed(block.as_ref(), &record),
    };
    Err(at_block(error, config).into())
}

/// The current backend as a run opens its state: with the state file that it was given.
pub fn of_state(root: &RootFolder, config: &Config) -> Result<Backend, Diagnostics> {
    let backend = current(root, config)?;
    match &root.parameters.state_file {
        Some(file) => Ok(backend.with_state_file(root.base.join(file))?),
        None => Ok(backend),
    }
}

/// The backend that a `terraform_remote_state` names.
pub(crate) fn named(kind: &str, arguments: &Value, base: &Path) -> Result<Backend, Diagnostic> {
    let mut settings = BackendSettings::new(kind)?;
    arguments.entries().into_iter().flatten().try_for_each(|(name, value)| settings.set(name, value))?;
    Backend::of_folder(&settings, base)
}

/// Without settings, the state is a file in the folder.
pub fn configured(root: &RootFolder, settings: Option<&BackendSettings>) -> Result<Backend, Diagnostic> {
    Backend::of_folder(settings.unwrap_or(&BackendSettings::new("local")?), &root.base)
}

pub fn changed(wanted: Option<&BackendSettings>, record: &BackendRecord) -> Diagnostic {
    let recorded = record.kind();
    let summary = match wanted.map(BackendSettings::kind) {
        None => format!("the `{recorded}` backend was removed since the last init"),
        Some(kind) if kind == recorded => format!("the settings of the `{kind}` backend changed since the last init"),
        Some(kind) => format!("the backend changed from `{recorded}` to `{kind}` since the last init"),
    };
    Diagnostic::error(summary).help(
        "run `settle init -migrate-state` to copy the state over, or `settle init -reconfigure` to leave it where it is",
    )
}

pub fn at_block(error: Diagnostic, config: &Config) -> Diagnostic {
    match &config.root().backend {
        Some(block) => error.or_at(&block.header),
        None => error,
    }
}
