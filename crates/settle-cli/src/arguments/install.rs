//! The commands that install providers and modules. The comments here are the help texts.

use std::path::PathBuf;

use clap::{ArgAction, Args, Subcommand};

use super::backend::BackendFlags;
use super::stacks::StackFlags;
use super::test::TestFolder;

#[derive(Subcommand)]
pub enum InstallCommand {
    /// Set up the backend, and install the modules and providers that the configuration needs
    Init(InitFlags),
    /// Install the modules that the configuration calls
    Get {
        /// Fetch every module anew, in the newest version allowed
        #[arg(long)]
        update: bool,
        #[command(flatten)]
        test_folder: TestFolder,
        /// Print a line of JSON for each message
        #[arg(long)]
        json: bool,
    },
    /// Show which modules need which providers; lock, mirror or describe them
    Providers {
        #[command(subcommand)]
        command: Option<ProvidersCommand>,
        #[command(flatten)]
        test_folder: TestFolder,
    },
}

#[derive(Subcommand)]
pub enum ProvidersCommand {
    /// Add the checksums of other platforms to the lock file
    Lock(LockFlags),
    /// Download providers into a folder that can serve as a mirror
    Mirror {
        /// Such as linux_amd64; may be repeated
        #[arg(long, value_name = "OS_ARCH")]
        platform: Vec<String>,
        /// With false, take the newest versions allowed, whatever the lock file says
        #[arg(long, action = ArgAction::Set, default_value = "true", value_name = "BOOL", hide_possible_values = true)]
        lock_file: bool,
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
    /// Print the schemas of the installed providers
    Schema {
        /// Print JSON, which is the only form
        #[arg(long, required = true)]
        json: bool,
    },
}

#[derive(Args)]
pub struct LockFlags {
    /// Such as linux_amd64; may be repeated
    #[arg(long, value_name = "OS_ARCH")]
    pub platform: Vec<String>,
    /// Take the packages from this folder, and not from their registries
    #[arg(long, value_name = "DIR", conflicts_with = "net_mirror")]
    pub fs_mirror: Option<PathBuf>,
    /// Take the packages from this network mirror, and not from their registries
    #[arg(long, value_name = "URL")]
    pub net_mirror: Option<String>,
    /// Has no effect: checksums always come from the packages' origin
    #[arg(long, hide = true)]
    pub enable_plugin_cache: bool,
    #[command(flatten)]
    pub test_folder: TestFolder,
    /// Only these, such as hashicorp/aws
    #[arg(value_name = "PROVIDER")]
    pub providers: Vec<String>,
}

#[derive(Args, Clone)]
pub struct InitFlags {
    #[command(flatten)]
    pub stacks: StackFlags,
    /// Take providers from this folder only
    #[arg(long, value_name = "DIR")]
    pub plugin_dir: Vec<PathBuf>,
    /// Take the newest versions allowed, whatever the lock file says
    #[arg(long)]
    pub upgrade: bool,
    /// Fail rather than change the lock file
    #[arg(long, value_name = "MODE", value_parser = ["readonly"], conflicts_with = "upgrade")]
    pub lockfile: Option<String>,
    #[command(flatten)]
    pub backend: BackendFlags,
    /// With false, use the modules that are installed and fetch none
    #[arg(long, action = ArgAction::Set, default_value = "true", value_name = "BOOL", hide_possible_values = true)]
    pub get: bool,
    #[command(flatten)]
    pub test_folder: TestFolder,
    /// Print a line of JSON for each message
    #[arg(long)]
    pub json: bool,
    /// First copy this module into the folder, which must be empty
    #[arg(long, value_name = "SOURCE", conflicts_with_all = ["all", "changed"])]
    pub from_module: Option<String>,
}

impl InstallCommand {
    pub fn streams_json(&self) -> bool {
        matches!(self, InstallCommand::Init(InitFlags { json: true, .. }) | InstallCommand::Get { json: true, .. })
    }

    /// Whether a program may be reading standard output.
    pub fn prints_data(&self) -> bool {
        matches!(self, InstallCommand::Providers { command: Some(ProvidersCommand::Schema { .. }), .. })
    }
}
