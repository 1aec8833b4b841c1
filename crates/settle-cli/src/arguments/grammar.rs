//! The commands. The comments here are the help texts.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use settle_address::ResourceInstance;

use super::backend::BackendCommand;
use super::completion::Shell;
use super::destination::DestinationFlags;
use super::fmt::FmtFlags;
use super::graph::GraphFlags;
use super::install::InstallCommand;
use super::login::LoginCommand;
use super::planning::{ApplyCommand, ApplyFlags, PlanCommand, RefreshFlags, WhyCommand};
use super::query::QueryFlags;
use super::reading::{OutputCommand, ShowCommand, StatusFlags, ValidateFlags, VersionFlags};
use super::reconcile::ReconcileFlags;
use super::shared::SharedFlags;
use super::state::StateCommand;
use super::test::TestFlags;
use super::values::address;

/// Runs Terraform and OpenTofu configurations. An apply reaches the fixed point, or stops and names the cause.
#[derive(Parser)]
#[command(name = "settle", args_override_self = true)]
pub struct Line {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub shared: SharedFlags,
}

// To make the flags of every command would take a tenth of the start-up.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    #[command(flatten)]
    Install(InstallCommand),
    /// Check the configuration, without the state or any remote service
    Validate(ValidateFlags),
    /// Show what an apply would change
    Plan(PlanCommand),
    /// Make the infrastructure match the configuration
    Apply(ApplyCommand),
    /// Destroy everything that the state holds
    Destroy(ApplyFlags),
    /// Bring the state up to date with the remote objects
    Refresh(RefreshFlags),
    /// Run the module's tests, and destroy what they made
    Test(TestFlags),
    /// Keep applying, as files change and as objects drift
    Reconcile(ReconcileFlags),
    /// Manage a provider's resources as Kubernetes objects
    #[cfg(feature = "operator")]
    #[command(subcommand)]
    Operator(super::OperatorCommand),
    #[cfg(not(feature = "operator"))]
    #[command(hide = true, disable_help_flag = true)]
    Operator {
        #[arg(allow_hyphen_values = true)]
        _words: Vec<String>,
    },
    /// Evaluate expressions over the configuration and the state
    Console {
        /// Make a plan first, and give objects the values that it expects
        #[arg(long)]
        plan: bool,
    },
    /// Print the resources and their dependencies, for Graphviz
    Graph(GraphFlags),
    /// Trace why objects change, or are pending, held or in doubt
    Why(WhyCommand),
    /// List the objects that are held, pending or in doubt
    Status(StatusFlags),
    /// Print the outputs of the root module
    Output(OutputCommand),
    /// Print the state or a saved plan
    Show(ShowCommand),
    /// Take an existing object into the state
    Import {
        /// Read the root module from this folder; all else still comes from the working one
        #[arg(long, value_name = "DIR")]
        config: Option<PathBuf>,
        #[command(flatten)]
        destination: DestinationFlags,
        #[arg(value_parser = address::<ResourceInstance>)]
        address: ResourceInstance,
        /// The id under which the provider finds the object
        id: String,
    },
    /// Find existing objects, with the `list` blocks of .tfquery.hcl files
    Query(QueryFlags),
    /// Have the next apply replace an object
    Taint(TaintCommand),
    /// Take back the mark that has an object replaced
    Untaint(TaintCommand),
    /// Read or edit the state
    #[command(subcommand)]
    State(StateCommand),
    #[command(flatten)]
    Backend(BackendCommand),
    #[command(flatten)]
    Login(LoginCommand),
    /// Rewrite configuration files in the usual layout
    Fmt(FmtFlags),
    /// Print the version of the language, and the release of settle
    Version(VersionFlags),
    /// Print what a shell needs to complete commands and flags
    Completions { shell: Shell },
    /// Add completion to the start-up files of your shells; also spelt -install-autocomplete
    InstallAutocomplete,
    /// Take that out again; also spelt -uninstall-autocomplete
    UninstallAutocomplete,
    /// Describe the language, for editors and other tools
    #[command(subcommand)]
    Metadata(MetadataCommand),
}

#[derive(Subcommand)]
pub enum MetadataCommand {
    /// Print the signatures of the built-in functions
    Functions {
        /// Print JSON, which is the only form
        #[arg(long, required = true)]
        json: bool,
    },
}

#[derive(Args)]
pub struct TaintCommand {
    /// Succeed even if the state has no such object
    #[arg(long)]
    pub allow_missing: bool,
    #[command(flatten)]
    pub destination: DestinationFlags,
    #[arg(value_parser = address::<ResourceInstance>)]
    pub address: ResourceInstance,
}

/// A copy in which the deferred flags can be looked at.
pub(super) fn with_flags(command: &clap::Command) -> clap::Command {
    let mut copy = command.clone();
    copy.build();
    copy
}

impl Command {
    /// Where the root module is, if the command names that.
    pub fn module_folder(&self) -> Option<PathBuf> {
        match self {
            Command::Validate(ValidateFlags { folder, .. })
            | Command::Import { config: folder, .. }
            | Command::Show(ShowCommand { module: folder, .. }) => folder.clone(),
            _ => None,
        }
    }

    /// Whether a program may be reading standard output, so that warnings must stay out of it.
    pub fn prints_data(&self) -> bool {
        match self {
            Command::Output(_) | Command::Show(_) | Command::Status(_) | Command::Fmt(_) => true,
            Command::Operator { .. } => true,
            Command::Install(command) => command.prints_data(),
            Command::Backend(command) => command.prints_data(),
            Command::Console { .. } | Command::Graph(_) | Command::Completions { .. } => true,
            Command::Reconcile(_) | Command::Metadata(_) => true,
            Command::State(command) => command.prints_data(),
            Command::Validate(ValidateFlags { json, .. }) | Command::Version(VersionFlags { json, .. }) => *json,
            _ => false,
        }
    }

    /// Whether a line of progress for each object would bury what it prints.
    pub fn is_brief(&self) -> bool {
        match self {
            Command::Plan(PlanCommand { summary, .. })
            | Command::Apply(ApplyCommand { flags: ApplyFlags { summary, .. }, .. })
            | Command::Destroy(ApplyFlags { summary, .. }) => *summary,
            command => matches!(command, Command::Why(_)),
        }
    }

    /// Whether all that it prints is to be lines of JSON.
    pub fn streams_json(&self) -> bool {
        match self {
            Command::Plan(PlanCommand { json, .. })
            | Command::Apply(ApplyCommand { flags: ApplyFlags { json, .. }, .. })
            | Command::Destroy(ApplyFlags { json, .. })
            | Command::Test(TestFlags { json, .. })
            | Command::Query(QueryFlags { json, .. })
            | Command::Refresh(RefreshFlags { json, .. }) => *json,
            Command::Install(command) => command.streams_json(),
            _ => false,
        }
    }
}
