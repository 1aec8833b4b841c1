//! Making sure at `init` that the selected workspace exists. An apply in one that does not would create everything again.

use settle_backend::{Backend, DEFAULT_WORKSPACE};
use settle_project::workspace::{select_workspace, workspace_override};
use settle_syntax::{Diagnostic, Diagnostics};

use crate::command::context::Context;
use crate::style::{BOLD, paint};

const NEW: &str = "to make it, run `settle init` without TF_WORKSPACE, and then `settle workspace new`";

/// Goes on wherever tofu does: without a `backend` block, and in a backend that has no workspace but the default.
pub async fn check(context: &Context, backend: &Backend, has_block: bool) -> Result<(), Diagnostics> {
    let selected = context.root.workspace()?;
    if selected == DEFAULT_WORKSPACE {
        return Ok(());
    }
    backend.check_workspace(&selected)?;
    let names = backend.workspaces().await?;
    // A role may be allowed to read its own state, and not to list it.
    if names.contains(&selected) || backend.read(&selected).await.is_ok_and(|state| !state.is_empty()) {
        return Ok(());
    }
    let is_forced = workspace_override(&context.root.parameters.environment).is_some();
    let missing = format!("there is no workspace `{selected}`");
    let chosen = match names.as_slice() {
        [only] if has_block && !is_forced => Some(only),
        _ if !has_block || names.len() == 1 => {
            let warning = Diagnostic::warning(format!("{missing}, so an apply starts from an empty state"));
            return context.check(warning.suggest(&selected, &names, "check its name, unless it is meant to be new"));
        }
        _ if is_forced || !context.flags.input => None,
        _ => choose(context, &missing, &names).await,
    };
    context.check_not_interrupted()?;
    let Some(chosen) = chosen else {
        let help = if is_forced { NEW } else { "set TF_WORKSPACE to one of them, or run `settle init` at a terminal" };
        let error = Diagnostic::error(missing).detail(format!("The backend has {}.", names.join(", ")));
        return Err(error.suggest(&selected, &names, help).into());
    };
    context.terminal.print(&format!("There is no workspace \"{selected}\". Switched to workspace \"{chosen}\".\n"));
    Ok(select_workspace(&context.root.data_folder(), chosen)?)
}

async fn choose<'a>(context: &Context, missing: &str, names: &'a [String]) -> Option<&'a String> {
    let choices: String = (1..).zip(names).map(|(number, name)| format!("\n  {number}. {name}")).collect();
    let question = paint(BOLD, format_args!("In this backend, {missing}. Which number should be selected?"));
    let answer = context.ask(&format!("{question}{choices}"), false).await?;
    names.get(answer.trim().parse::<usize>().ok()?.checked_sub(1)?)
}
