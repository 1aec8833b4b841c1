//! `settle workspace`

use settle_address::Mode;
use settle_backend::{Backend, DEFAULT_WORKSPACE};
use settle_config::Config;
use settle_project::workspace::{check_workspace_name, select_workspace, workspace_override};
use settle_project::{backend, ledger};
use settle_syntax::{Diagnostic, Diagnostics};

use crate::arguments::WorkspaceCommand;
use crate::command::context::Context;
use crate::command::exit::{CommandResult, Exit};
use crate::command::state_edits;
use crate::view::json::listings;
use crate::view::wording::counted;

pub async fn run(context: &Context, command: &WorkspaceCommand) -> CommandResult {
    let workspaces = || Workspaces::load(context);
    let text = match command {
        WorkspaceCommand::Show => format!("{}\n", context.root.workspace()?),
        WorkspaceCommand::List => {
            let (selected, names) = (context.root.workspace()?, workspaces().await?.names);
            context.terminal.emit(listings::workspaces(&names, &selected));
            let line = |name: String| format!("{} {name}\n", if name == selected { '*' } else { ' ' });
            context.terminal.print_data(names.into_iter().map(line).collect::<String>() + "\n")?;
            return Ok(Exit::Success);
        }
        WorkspaceCommand::New { name } => workspaces().await?.create(name).await?,
        WorkspaceCommand::Select { name, or_create } => workspaces().await?.select(name, *or_create).await?,
        WorkspaceCommand::Delete { name, force } => workspaces().await?.delete(name, *force).await?,
    };
    context.terminal.emit_text(&text);
    context.terminal.print_data(text)?;
    Ok(Exit::Success)
}

struct Workspaces<'a> {
    context: &'a Context,
    config: Config,
    backend: Backend,
    names: Vec<String>,
}

impl<'a> Workspaces<'a> {
    async fn load(context: &'a Context) -> Result<Self, Diagnostics> {
        let config = context.root.root_config()?;
        let backend = backend::current(&context.root, &config)?;
        Ok(Self { context, config, names: backend.workspaces().await?, backend })
    }

    async fn create(&self, name: &str) -> Result<String, Diagnostics> {
        let Self { context, config, backend, .. } = self;
        check_selectable(context, name)?;
        if self.check_exists(name).is_ok() {
            let error = Diagnostic::error(format!("the workspace `{name}` already exists"));
            return Err(error.help(format!("run `settle workspace select {name}`")).into());
        }
        let given =
            context.flags.state.as_ref().map(|file| state_edits::read_given(context, config, file)).transpose()?;
        let ledger =
            ledger::open_in(&context.root, config, backend, name, context.write_access("workspace new")).await?;
        // Another run may have made and filled it since it was listed.
        if let Some(given) = given.filter(|_| ledger.state().objects.is_empty()) {
            ledger.edit(|state| *state = given);
            ledger.checkpoint().await?;
        }
        backend.create_workspace(name, &ledger).await?;
        select_workspace(&context.root.data_folder(), name)?;
        Ok(format!("Created and switched to workspace \"{name}\"!\n"))
    }

    async fn select(&self, name: &str, or_create: bool) -> Result<String, Diagnostics> {
        check_selectable(self.context, name)?;
        match self.check_exists(name) {
            Err(_) if or_create => return self.create(name).await,
            result => result?,
        }
        select_workspace(&self.context.root.data_folder(), name)?;
        Ok(format!("Switched to workspace \"{name}\".\n"))
    }

    async fn delete(&self, name: &str, force: bool) -> Result<String, Diagnostics> {
        let Self { context, config, backend, .. } = self;
        self.check_exists(name)?;
        let refusal = |cause: &str, help: &str| {
            Err(Diagnostic::error(format!("the workspace `{name}` {cause}")).help(help).into())
        };
        if name == DEFAULT_WORKSPACE {
            return refusal("cannot be deleted", "to empty it, run `settle destroy`");
        }
        if name == context.root.workspace()? {
            return refusal("is the selected one", "select another first");
        }
        let ledger =
            ledger::open_in(&context.root, config, backend, name, context.write_access("workspace delete")).await?;
        let managed =
            ledger.state().objects.keys().filter(|address| address.instance.resource.mode == Mode::Managed).count();
        let remaining = managed + ledger.state().notes.doubts.len();
        if remaining > 0 && !force {
            let cause = format!("still tracks {}", counted(remaining, "object"));
            return refusal(&cause, "destroy them first, or pass -force to leave them unmanaged");
        }
        backend.delete_workspace(name).await?;
        Ok(format!("Deleted workspace \"{name}\"!\n"))
    }

    fn check_exists(&self, name: &str) -> Result<(), Diagnostic> {
        if self.names.iter().any(|known| known == name) {
            return Ok(());
        }
        let error = Diagnostic::error(format!("there is no workspace `{name}`"));
        Err(error.suggest(
            name,
            &self.names,
            "`settle workspace list` shows them, and `settle workspace new` makes one",
        ))
    }
}

fn check_selectable(context: &Context, name: &str) -> Result<(), Diagnostic> {
    check_workspace_name(name)?;
    match workspace_override(&context.root.parameters.environment).filter(|forced| forced != name) {
        Some(forced) => {
            Err(Diagnostic::error(format!("TF_WORKSPACE keeps `{forced}` selected")).help("unset it first"))
        }
        None => Ok(()),
    }
}
