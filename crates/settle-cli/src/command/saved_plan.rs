//! Writing a plan to a file, and picking up from one.

use std::collections::BTreeMap;
use std::fs::{self, OpenOptions, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::sync::Arc;

use settle_config::{Config, Variable};
use settle_engine::{Input, Plan, SavedPlan};
use settle_state::Ledger;
use settle_syntax::{Diagnostic, Diagnostics, SourceFile};
use settle_value::{Str, Value};

use super::Context;
use super::session::{SETTINGS_FILE, Session, ask_for_missing};
use crate::backend::file_error;
use crate::encryption::{self, Encryption};
use crate::providers::{self, Factories};

/// The entry among a plan's files that says which remote state it was made from.
const STATE_ENTRY: &str = "#state";

pub fn write(context: &Context, session: &Session, plan: Plan, file: &Path) -> Result<(), Diagnostics> {
    let mut files = session.config.files.clone();
    files.extend(remote_state(context, &session.config)?.map(|address| (STATE_ENTRY.to_owned(), address)));
    let saved = SavedPlan {
        plan,
        files,
        settings: session.settings.as_ref().map(|settings| settings.text.clone()),
        providers: session.providers.iter().map(|(source, factory)| (source.clone(), factory.version())).collect(),
        workspace: context.workspace()?,
        converge: session.converge,
    };
    let encryption = encryption::of(context, &session.config)?;
    let sealed = encryption.seal_plan(&saved.encode()?)?;
    write_privately(file, &sealed).map_err(|error| file_error("write the plan to", file, &error))?;
    context.check(encryption.clear_plan_warning().into_iter().collect::<Diagnostics>())
}

fn remote_state(context: &Context, config: &Config) -> Result<Option<String>, Diagnostics> {
    let (backend, workspace) = (context.backend(config)?, context.workspace()?);
    Ok(backend.is_remote().then(|| backend.locate(&workspace)))
}

/// Unless it is encrypted, a plan holds sensitive values in the clear.
fn write_privately(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(path)?;
    // A file that was there already has kept its mode. A device is not ours to change.
    if file.metadata()?.is_file() {
        file.set_permissions(Permissions::from_mode(0o600))?;
    }
    file.write_all(bytes)
}

/// Reads a plan with the keys of the configuration in the folder, since the plan's own is sealed within it.
pub fn open(context: &Context, file: &Path) -> Result<SavedPlan, Diagnostics> {
    let stored = read_stored(file)?;
    let encryption = match context.config() {
        Ok(config) => encryption::of(context, &config)?,
        // A plan in clear needs nothing from the folder.
        Err(_) if !settle_encryption::is_encrypted(&stored) => Encryption::default(),
        Err(errors) => return Err(errors),
    };
    Ok(SavedPlan::decode(&encryption.open_plan(&stored)?, &file.display().to_string())?)
}

fn read_stored(file: &Path) -> Result<Vec<u8>, Diagnostic> {
    if file.is_dir() {
        let error = Diagnostic::error(format!("`{}` is a folder, not a saved plan", file.display()));
        return Err(error.help(format!("to work in it, run `settle -chdir={} apply`", file.display())));
    }
    fs::read(file).map_err(|error| file_error("read the plan", file, &error))
}

/// The configuration as it was when the plan was made.
pub fn config(context: &Context, saved: &SavedPlan) -> Result<Config, Diagnostics> {
    context.load(&saved.files, &|variable| saved.plan.variables.get(&variable.name).cloned())
}

pub async fn resume(context: &Context, saved: &SavedPlan) -> Result<(Session, Ledger), Diagnostics> {
    let workspace = context.workspace()?;
    if workspace != saved.workspace {
        let error =
            Diagnostic::error(format!("the plan is for the workspace `{}`, not `{workspace}`", saved.workspace));
        return Err(error
            .help(format!("run `settle workspace select {}`, or make a new plan", saved.workspace))
            .into());
    }
    let config = config(context, saved)?;
    let variables = variables(context, &config, &saved.plan).await?;
    context.adopt_planned_values(saved.plan.variables.clone());
    if let Some((planned, current)) = saved.files.get(STATE_ENTRY).zip(remote_state(context, &config)?)
        && *planned != current
    {
        let error = Diagnostic::error(format!("the plan is for the state in {planned}, not {current}"));
        return Err(error.help("initialise this folder with the same -backend-config, or make a new plan").into());
    }
    let ledger = context.lock_state(&config, "apply").await?;
    let providers = providers::installed(&context.install_folders(), &config, &ledger.state())?;
    check_versions(saved, &providers)?;
    let settings = saved.settings.as_ref().map(|text| SourceFile::new(SETTINGS_FILE, text));
    Ok((Session { config: Arc::new(config), variables, settings, providers, converge: saved.converge }, ledger))
}

/// The plan's own values, and new ones for the ephemeral variables, which it does not hold.
async fn variables(context: &Context, config: &Config, plan: &Plan) -> Result<BTreeMap<Str, Input>, Diagnostics> {
    let declared = &config.root().variables;
    let mut assignments = context.assignments()?;
    ask_for_missing(context, declared.values().filter(|variable| variable.ephemeral), &mut assignments).await?;
    let (mut inputs, mut errors) = (BTreeMap::new(), Diagnostics::default());
    errors.extend(assignments.undeclared(declared).into_iter().filter(Diagnostic::is_error));
    for (name, variable) in declared {
        let is_wanted = variable.ephemeral || assignments.is_explicit(name);
        let given = is_wanted.then(|| errors.take(assignments.input(variable))).flatten().flatten();
        let planned = plan.variables.get(name);
        if given.as_ref().zip(planned).is_some_and(|(given, planned)| !is_same(variable, &given.value, planned)) {
            let error = Diagnostic::error(format!("the plan was made with another value for `{name}`"));
            errors.push(error.help("leave the value out, or make a new plan with it"));
        }
        let input = planned.map(|value| Input { value: value.clone(), span: None }).or(given);
        inputs.extend(input.map(|input| (name.clone(), input)));
    }
    errors.into_result(inputs)
}

fn is_same(variable: &Variable, given: &Value, planned: &Value) -> bool {
    let converted =
        |value: &Value| variable.constraint.as_ref().map_or(Ok(value.clone()), |it| it.apply(value.clone()));
    // A flag gives text to a variable without a type, whose default may be a number.
    let is_spelt = || given.as_str().is_some() && given.convert(&planned.ty()).is_ok_and(|it| it == *planned);
    converted(given) == converted(planned) || is_spelt()
}

fn check_versions(saved: &SavedPlan, installed: &Factories) -> Result<(), Diagnostics> {
    let mismatches = saved.providers.iter().filter_map(|(source, planned)| {
        let version = installed.get(source).map(|factory| factory.version()).filter(|version| version != planned)?;
        let error = Diagnostic::error(format!("the plan was made with {source} {planned}, but {version} is installed"));
        Some(error.help("make a new plan"))
    });
    mismatches.collect::<Diagnostics>().into_result(())
}
