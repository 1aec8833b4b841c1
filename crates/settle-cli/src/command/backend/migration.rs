//! Copying the states of all workspaces from one backend to another.

use std::fs;

use settle_backend::Backend;
use settle_config::Config;
use settle_project::ledger;
use settle_state::{Access, State};
use settle_syntax::{Diagnostic, Diagnostics};

use super::confirmation::confirm;
use crate::command::context::Context;
use crate::view::wording::counted;

pub struct Migration<'a> {
    pub context: &'a Context,
    pub config: &'a Config,
    pub source: Backend,
    pub destination: &'a Backend,
}

impl Migration<'_> {
    /// Returns the workspaces that were copied. A refusal copies none, and the new backend is used as it is;
    /// but as with tofu, it keeps the old backend if that has several workspaces.
    pub async fn run(&self, is_forced: bool) -> Result<Vec<String>, Diagnostics> {
        let (mut due, mut question) = (Vec::new(), "Copy the existing state to the new backend?".to_owned());
        let workspaces = self.source.workspaces().await?;
        for workspace in &workspaces {
            if let Some(line) = self.describe(workspace).await? {
                question += &line;
                due.push(workspace.clone());
            }
        }
        if !(due.is_empty() || is_forced || confirm(self.context, &question, "-force-copy").await?) {
            if workspaces.len() > 1 {
                let error = Diagnostic::error("the states were not copied, so the backend is not changed");
                return Err(error.help("answer yes, or go back to the old `backend` block").into());
            }
            return Ok(Vec::new());
        }
        for workspace in &due {
            self.copy(workspace).await?;
        }
        Ok(due)
    }

    /// What copying a workspace would do, unless there is nothing to copy.
    async fn describe(&self, workspace: &str) -> Result<Option<String>, Diagnostics> {
        let (from, to) = (self.source.locate(workspace), self.destination.locate(workspace));
        let is_one_file = fs::canonicalize(&from).is_ok_and(|from| fs::canonicalize(&to).is_ok_and(|to| from == to));
        if is_one_file {
            return Ok(None);
        }
        let state = self.read(&self.source, workspace).await?;
        if state.has_same_content(&State::default()) {
            return Ok(None);
        }
        self.destination.check_workspace(workspace)?;
        // Two settings may well lead to the same state.
        let present = self.read(self.destination, workspace).await?;
        if present.lineage == state.lineage && present.has_same_content(&state) {
            return Ok(None);
        }
        let loss = match present.has_same_content(&State::default()) {
            true => String::new(),
            false => format!(", REPLACING a state with {}", counted(present.objects.len(), "object")),
        };
        Ok(Some(format!("\n  {} from {from} to {to}{loss}", counted(state.objects.len(), "object"))))
    }

    async fn read(&self, backend: &Backend, workspace: &str) -> Result<State, Diagnostics> {
        let ledger = ledger::open_in(&self.context.root, self.config, backend, workspace, Access::Read).await?;
        Ok(ledger.state().clone())
    }

    async fn copy(&self, workspace: &str) -> Result<(), Diagnostics> {
        let Self { context, config, source, destination } = self;
        let access = context.write_access("migration");
        let from = ledger::open_in(&context.root, config, source, workspace, access).await?;
        let to = ledger::open_in(&context.root, config, destination, workspace, access).await?;
        let state = from.state().clone();
        let help = "the state is still in the old backend; run the same command again";
        to.overwrite(state).await.map_err(|error: Diagnostic| error.help(help))?;
        context.terminal.print(&format!("- Copied workspace \"{workspace}\" to {}\n", destination.locate(workspace)));
        Ok(())
    }
}
