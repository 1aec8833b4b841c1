//! `settle state` and its flags. The comments here are the help texts.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use settle_address::{ProviderSource, ResourceInstance, Target};

use super::values::address;

#[derive(Subcommand)]
pub enum StateCommand {
    /// List the addresses of the objects
    #[command(alias = "ls")]
    List {
        /// List only objects with this id
        #[arg(long)]
        id: Option<String>,
        #[arg(value_name = "ADDRESS", value_parser = address::<Target>)]
        addresses: Vec<Target>,
    },
    /// Print the state file
    Pull,
    /// Replace the state with a state file
    Push {
        /// Push it even if it is older, or of another lineage
        #[arg(long)]
        force: bool,
        #[command(flatten)]
        backup: BackupFlag,
        /// The state file, or `-` for standard input
        file: PathBuf,
    },
    /// Print one object
    Show {
        #[arg(value_parser = address::<ResourceInstance>)]
        address: ResourceInstance,
    },
    /// Give objects another address
    #[command(alias = "move")]
    Mv(MoveCommand),
    /// Forget objects without destroying them
    #[command(alias = "remove")]
    Rm {
        /// Only say what would be removed
        #[arg(long)]
        dry_run: bool,
        #[command(flatten)]
        backup: BackupFlag,
        #[arg(value_name = "ADDRESS", required = true, value_parser = address::<Target>)]
        addresses: Vec<Target>,
    },
    /// Hand the objects of one provider to another
    ReplaceProvider(ReplaceProviderCommand),
}

#[derive(Args)]
pub struct MoveCommand {
    /// Only say what would be moved
    #[arg(long)]
    pub dry_run: bool,
    #[command(flatten)]
    pub backup: BackupFlag,
    /// Move the objects to this state file, which is made if there is none
    #[arg(long, value_name = "FILE")]
    pub state_out: Option<PathBuf>,
    /// Like -backup, for the file of -state-out
    #[arg(long, value_name = "FILE")]
    pub backup_out: Option<PathBuf>,
    #[arg(value_parser = address::<Target>)]
    pub source: Target,
    #[arg(value_parser = address::<Target>)]
    pub destination: Target,
}

#[derive(Args)]
pub struct ReplaceProviderCommand {
    /// Do not ask for approval
    #[arg(long)]
    pub auto_approve: bool,
    #[command(flatten)]
    pub backup: BackupFlag,
    #[arg(value_parser = address::<ProviderSource>)]
    pub from: ProviderSource,
    #[arg(value_parser = address::<ProviderSource>)]
    pub to: ProviderSource,
}

#[derive(Args)]
pub struct BackupFlag {
    /// Copy the state here first, or with `-` nowhere [default for a local state: STATE.SECONDS.backup]
    #[arg(long = "backup", value_name = "FILE")]
    pub backup_file: Option<PathBuf>,
}

impl StateCommand {
    /// Whether a program may be reading standard output.
    pub fn prints_data(&self) -> bool {
        !matches!(self, StateCommand::Push { .. } | StateCommand::Mv(_) | StateCommand::ReplaceProvider(_))
    }
}
