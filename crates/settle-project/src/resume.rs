//! Picking up from a saved plan: what it brings, and what must not have changed since it was made.

use std::collections::BTreeMap;

use settle_backend::{Backend, BackendRecord};
use settle_config::{Config, Variable};
use settle_engine::{Input, Plan, SavedPlan};
use settle_syntax::{Diagnostic, Diagnostics};
use settle_value::{Str, Value};

use crate::attendant::Attendant;
use crate::backend;
use crate::providers::Factories;
use crate::root_folder::RootFolder;

/// The entry among a plan's files that says which remote state it was made from.
pub const STATE_ENTRY: &str = "#state";
/// The entry with the `-backend-config` of that state, unless some of it may be secret.
pub const OVERRIDES_ENTRY: &str = "#backend-config";

/// The configuration as it was when the plan was made.
pub fn planned_config(root: &RootFolder, saved: &SavedPlan) -> Result<Config, Diagnostics> {
    let values = |variable: &Variable| saved.plan.variables.get(&variable.name).cloned();
    root.load_in_workspace(&saved.files, &values, &saved.workspace)
}

pub fn check_workspace(root: &RootFolder, saved: &SavedPlan) -> Result<(), Diagnostic> {
    let (planned, current) = (&saved.workspace, root.workspace()?);
    if *planned != current {
        let error = Diagnostic::error(format!("the plan is for the workspace `{planned}`, not `{current}`"));
        return Err(error.help(format!("run `settle workspace select {planned}`, or make a new plan")));
    }
    Ok(())
}

/// The backend of the state that the plan was made for. Only `-state` can say that a local one has moved since.
pub fn planned_backend(root: &RootFolder, config: &Config, saved: &SavedPlan) -> Result<Backend, Diagnostics> {
    let record = BackendRecord::read(&root.data_folder())?;
    if let Some(file) = saved.state_file.as_ref().filter(|_| root.parameters.state_file.is_none())
        && record.as_ref().is_none_or(|record| record.kind() == "local")
    {
        return Ok(backend::configured(root, None)?.with_state_file(root.base.join(file))?);
    }
    let carried = match saved.files.get(OVERRIDES_ENTRY) {
        Some(overrides) if record.is_none() && root.parameters.state_file.is_none() => {
            backend::declared(root, config)?.and_then(|block| block.with_saved_overrides(overrides))
        }
        _ => None,
    };
    let backend = carried
        .map_or_else(|| backend::of_state(root, config), |settings| Ok(backend::configured(root, Some(&settings))?))?;
    let current = backend.locate(&saved.workspace);
    // A state that has been written is known by its lineage, which the apply checks.
    let is_vouched_for =
        |planned: &str| saved.plan.prior.serial > 0 && backend.may_also_be_at(&saved.workspace, planned);
    if let Some(planned) = saved.files.get(STATE_ENTRY).filter(|it| **it != current && !is_vouched_for(it)) {
        let error = Diagnostic::error(format!("the plan is for the state in {planned}, not {current}"));
        return Err(error.help("initialise this folder with the same -backend-config, or make a new plan").into());
    }
    Ok(backend)
}

/// The plan's own values, and new ones for the ephemeral variables, which it does not hold.
pub async fn inputs(
    root: &RootFolder,
    config: &Config,
    plan: &Plan,
    attendant: Option<&dyn Attendant>,
) -> Result<BTreeMap<Str, Input>, Diagnostics> {
    let declared = &config.root().variables;
    let mut assignments = root.assignments()?;
    root.ask_for_missing(attendant, declared.values().filter(|variable| variable.ephemeral), &mut assignments).await?;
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

pub fn check_versions(saved: &SavedPlan, installed: &Factories) -> Result<(), Diagnostics> {
    let mismatches = saved.providers.iter().filter_map(|(source, planned)| {
        let version = installed.get(source).map(|factory| factory.version()).filter(|version| version != planned)?;
        let error = Diagnostic::error(format!("the plan was made with {source} {planned}, but {version} is installed"));
        Some(error.help("make a new plan"))
    });
    mismatches.collect::<Diagnostics>().into_result(())
}
