//! The commands and flags that concern the backend. The comments here are the help texts.

use clap::{ArgAction, Args, Subcommand};

#[derive(Args, Clone)]
pub struct BackendFlags {
    /// Check the backend, and install the providers of its state too
    #[arg(long, alias = "cloud", action = ArgAction::Set, default_value = "true", value_name = "BOOL", hide_possible_values = true)]
    pub backend: bool,
    /// Add to the backend block: NAME=VALUE, or a file of arguments
    #[arg(long, value_name = "SETTING")]
    pub backend_config: Vec<String>,
    /// Take a changed backend as it is, and leave the state in the old one
    #[arg(long, conflicts_with = "migrate_state")]
    pub reconfigure: bool,
    /// Copy the state of every workspace to a changed backend
    #[arg(long)]
    pub migrate_state: bool,
    /// Like -migrate-state, without asking
    #[arg(long)]
    pub force_copy: bool,
}

#[derive(Subcommand)]
pub enum BackendCommand {
    /// Keep several states for one configuration
    #[command(subcommand, alias = "env")]
    Workspace(WorkspaceCommand),
    /// Lift the lock that a dead run left on a remote state
    ForceUnlock {
        /// Do not ask first
        #[arg(long)]
        force: bool,
        /// Also lift the locks that the same run left on the other root modules under this folder
        #[arg(long)]
        all: bool,
        /// The ID in the message of the run that was refused
        id: String,
    },
}

#[derive(Subcommand)]
pub enum WorkspaceCommand {
    /// Create a workspace and select it; with -state, it starts as a copy of that file
    New { name: String },
    /// Work in another workspace from now on
    Select {
        /// Create it if there is none of that name
        #[arg(long)]
        or_create: bool,
        name: String,
    },
    /// List the workspaces
    List,
    /// Print the name of the selected workspace
    Show,
    /// Delete a workspace whose state is empty
    Delete {
        /// Delete it even if that leaves objects unmanaged
        #[arg(long)]
        force: bool,
        name: String,
    },
}

impl BackendCommand {
    /// Whether a program may be reading standard output.
    pub fn prints_data(&self) -> bool {
        matches!(self, BackendCommand::Workspace(_))
    }
}
