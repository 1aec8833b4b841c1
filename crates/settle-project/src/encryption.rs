//! Encryption of states and saved plans, as the configuration and the environment ask for it.

use settle_config::{Config, early_scope};
use settle_encryption::{ENVIRONMENT_VARIABLE, Encryption};
use settle_state::Ledger;
use settle_syntax::{Diagnostic, Diagnostics};

use crate::environment::Environment;
use crate::root_folder::RootFolder;

/// Cheap enough to call wherever it is needed: keys are obtained on first use, and once for `root`.
pub fn of(root: &RootFolder, config: &Config) -> Result<Encryption, Diagnostics> {
    let (block, environment) = (config.root().encryption.as_ref(), environment_text(&root.parameters.environment)?);
    if block.is_none() && environment.is_empty() {
        return Ok(Encryption::default());
    }
    let encryption = root.with_given_values(|values| {
        let scope = early_scope(config, values, &root.path, root.site(&root.workspace()?));
        Encryption::configure(block, environment, &scope, &root.keys)
    })?;
    root.warnings.check(encryption.warnings())?;
    Ok(encryption)
}

/// For a command that may write. As in tofu, a local state so moves to a rotated key even if nothing changes.
pub fn prepare_to_write(root: &RootFolder, config: &Config, ledger: &Ledger) -> Result<(), Diagnostics> {
    if of(root, config)?.fetch_state_key() && !ledger.is_remote() {
        ledger.store_anew();
    }
    Ok(())
}

fn environment_text(environment: &Environment) -> Result<&str, Diagnostic> {
    environment.get(ENVIRONMENT_VARIABLE).unwrap_or_default().to_str().ok_or_else(|| {
        Diagnostic::error(format!("{ENVIRONMENT_VARIABLE} is not valid UTF-8"))
            .help("set it to the content of an `encryption` block, in HCL or JSON")
    })
}
