//! The commands and their flags. The comments here are the help texts.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgAction, Args, Parser, Subcommand};
use settle_address::{Mode, ResourceInstance, Target};
use settle_engine::DeprecationScope;

use super::backend::BackendCommand;
use super::completion::Shell;
use super::destination::DestinationFlags;
use super::fmt::FmtFlags;
use super::graph::GraphFlags;
use super::install::InstallCommand;
use super::login::LoginCommand;
use super::query::QueryFlags;
use super::reconcile::ReconcileFlags;
use super::state::StateCommand;
use super::test::{TestFlags, TestFolder};
use super::values::{address, duration};

/// Runs Terraform and OpenTofu configurations. An apply reaches the fixed point, or stops and names the cause.
#[derive(Parser)]
#[command(name = "settle", args_override_self = true)]
pub struct Line {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub shared: SharedFlags,
}

#[derive(Subcommand)]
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
    /// Trace why an object changes, or is pending, held or in doubt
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

#[derive(Args, Clone)]
#[command(next_help_heading = "Options of every command")]
pub struct SharedFlags {
    /// Work in this folder
    #[arg(long, global = true, value_name = "DIR")]
    pub chdir: Option<PathBuf>,
    /// Set a variable
    #[arg(long, global = true, value_name = "NAME=VALUE")]
    pub var: Vec<String>,
    /// Set variables from a file
    #[arg(long, global = true, value_name = "FILE")]
    pub var_file: Vec<String>,
    /// Ask for missing variables and for approval
    #[arg(long, global = true, action = ArgAction::Set, default_value = "true", value_name = "BOOL", hide_possible_values = true)]
    pub input: bool,
    /// Never make more calls to providers at once
    #[arg(long, global = true, value_name = "N")]
    pub parallelism: Option<NonZeroUsize>,
    /// Use this state file
    #[arg(long, global = true, value_name = "FILE")]
    pub state: Option<PathBuf>,
    /// Keep other runs out of the state
    #[arg(long, global = true, action = ArgAction::Set, default_value = "true", value_name = "BOOL", hide_possible_values = true)]
    pub lock: bool,
    /// Wait this long for the lock
    #[arg(long, global = true, value_name = "DURATION", default_value = "0s", value_parser = duration)]
    pub lock_timeout: Duration,
    /// Print each warning on one line
    #[arg(long, global = true)]
    pub compact_warnings: bool,
    /// Print warnings that differ only in their place as one
    #[arg(long, global = true, action = ArgAction::Set, default_value = "true", value_name = "BOOL", hide_possible_values = true)]
    pub consolidate_warnings: bool,
    /// Print errors that differ only in their place as one
    #[arg(long, global = true)]
    pub consolidate_errors: bool,
    /// Warn of deprecated variables and outputs in these modules: module:all, module:local or module:none
    #[arg(long, global = true, value_name = "SCOPE", default_value = "module:all", value_parser = deprecation_scope)]
    pub deprecation: DeprecationScope,
    /// Has no effect, as it concerns backends that settle does not have
    #[arg(long, global = true, hide = true)]
    pub ignore_remote_version: bool,
    /// Leave out the lines that only report progress
    #[arg(long, global = true)]
    pub concise: bool,
    /// Print sensitive values in plans, states and outputs
    #[arg(long, global = true)]
    pub show_sensitive: bool,
    /// Print plain text
    #[arg(long, global = true)]
    pub no_color: bool,
}

#[derive(Args)]
pub struct VersionFlags {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    /// The command was given as a flag, as wrappers do
    #[arg(long = "version", hide = true)]
    pub is_for_wrapper: bool,
}

#[derive(Args)]
pub struct JsonFlag {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct ValidateFlags {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    /// Leave the test files unread
    #[arg(long)]
    pub no_tests: bool,
    #[command(flatten)]
    pub test_folder: TestFolder,
    /// Check the .tfquery.hcl files too
    #[arg(long)]
    pub query: bool,
    /// Check the module in this folder, with what is installed in the working one
    #[arg(value_name = "DIR")]
    pub folder: Option<PathBuf>,
}

#[derive(Args)]
pub struct SelectionFlags {
    /// Plan only this, and what it depends on
    #[arg(long, value_name = "ADDRESS", value_parser = address::<Target>, conflicts_with_all = ["exclude", "exclude_file"])]
    pub target: Vec<Target>,
    /// Take targets from this file, one to a line
    #[arg(long, value_name = "FILE", conflicts_with_all = ["exclude", "exclude_file"])]
    pub target_file: Vec<PathBuf>,
    /// Leave out this, and what depends on it
    #[arg(long, value_name = "ADDRESS", value_parser = address::<Target>)]
    pub exclude: Vec<Target>,
    /// Take what to leave out from this file, one to a line
    #[arg(long, value_name = "FILE")]
    pub exclude_file: Vec<PathBuf>,
}

#[derive(Args)]
pub struct RefreshFlags {
    #[command(flatten)]
    pub destination: DestinationFlags,
    #[command(flatten)]
    pub selection: SelectionFlags,
    /// Print a line of JSON for each event
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct PlanFlags {
    /// Plan to destroy everything
    #[arg(long, conflicts_with_all = ["refresh_only", "replace"])]
    pub destroy: bool,
    /// Only bring the state up to date with the remote objects
    #[arg(long, conflicts_with = "replace")]
    pub refresh_only: bool,
    /// Read the remote objects first
    #[arg(long, action = ArgAction::Set, default_value = "true", value_name = "BOOL", hide_possible_values = true)]
    pub refresh: bool,
    #[command(flatten)]
    pub selection: SelectionFlags,
    /// Replace this object even if it has not changed
    #[arg(long, value_name = "ADDRESS", value_parser = address::<ResourceInstance>)]
    pub replace: Vec<ResourceInstance>,
    /// Invoke this action, and change nothing else
    #[arg(long, value_name = "ADDRESS", value_parser = action_address,
        conflicts_with_all = ["destroy", "replace", "target", "target_file", "exclude", "exclude_file"])]
    pub invoke: Vec<ResourceInstance>,
    /// Write held objects once more
    #[arg(long)]
    pub retry_held: bool,
    /// Create objects that are in doubt, although they may exist
    #[arg(long)]
    pub retry_doubts: bool,
    /// Leave a `count` or `for_each` that is not known yet for a further round
    #[arg(long)]
    pub allow_deferral: bool,
    /// Retry, verify and hold; false makes one pass, as tofu does
    #[arg(long, action = ArgAction::Set, default_value = "true", value_name = "BOOL", hide_possible_values = true)]
    pub converge: bool,
}

#[derive(Args)]
pub struct PlanCommand {
    #[command(flatten)]
    pub planning: PlanFlags,
    #[command(flatten)]
    pub destination: DestinationFlags,
    /// Save the plan, for `settle apply FILE`
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// Write blocks to this new file for the imports that have none
    #[arg(long, value_name = "FILE", conflicts_with_all = ["destroy", "refresh_only"])]
    pub generate_config_out: Option<PathBuf>,
    /// Exit with 2 if there are changes or holds
    #[arg(long)]
    pub detailed_exitcode: bool,
    /// Print a line of JSON for each event
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct ApplyFlags {
    #[command(flatten)]
    pub planning: PlanFlags,
    #[command(flatten)]
    pub destination: DestinationFlags,
    /// Do not ask for approval
    #[arg(long)]
    pub auto_approve: bool,
    /// Let a destroy succeed although it only forgets the objects that have `destroy = false`
    #[arg(long)]
    pub suppress_forget_errors: bool,
    /// Exit with 2 if anything is left unsettled
    #[arg(long)]
    pub detailed_exitcode: bool,
    /// Print a line of JSON for each event
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct ApplyCommand {
    #[command(flatten)]
    pub flags: ApplyFlags,
    /// A saved plan, which needs no approval
    pub plan: Option<PathBuf>,
}

#[derive(Args)]
pub struct WhyCommand {
    #[command(flatten)]
    pub planning: PlanFlags,
    #[arg(value_parser = address::<ResourceInstance>)]
    pub address: ResourceInstance,
}

#[derive(Args)]
pub struct StatusFlags {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    /// Forget that this object is held, pending or in doubt
    #[arg(long, value_name = "ADDRESS", value_parser = address::<ResourceInstance>, conflicts_with = "json")]
    pub clear: Vec<ResourceInstance>,
}

#[derive(Args)]
pub struct OutputCommand {
    /// Print JSON, with sensitive values
    #[arg(long)]
    pub json: bool,
    /// Print a string, number or bool with nothing around it
    #[arg(long, conflicts_with = "json", requires = "name")]
    pub raw: bool,
    /// Print only this output, even if it is sensitive
    pub name: Option<String>,
}

#[derive(Args)]
pub struct ShowCommand {
    /// Print JSON, with sensitive values
    #[arg(long)]
    pub json: bool,
    /// Print this saved plan
    #[arg(long, value_name = "FILE", conflicts_with = "file")]
    pub plan: Option<PathBuf>,
    /// Print the configuration
    #[arg(long, requires = "json", conflicts_with_all = ["file", "plan"])]
    pub config: bool,
    /// Print what the module in this folder declares, which needs nothing to be installed
    #[arg(long, value_name = "DIR", requires = "json", conflicts_with_all = ["file", "plan", "config"])]
    pub module: Option<PathBuf>,
    /// A saved plan or a state file, in place of the current state
    pub file: Option<PathBuf>,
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

fn action_address(text: &str) -> Result<ResourceInstance, &'static str> {
    let action = text.parse::<ResourceInstance>().ok().filter(|it| it.resource.mode == Mode::Action);
    action.ok_or("write it like `action.TYPE.NAME` or `module.NAME.action.TYPE.NAME[0]`")
}

fn deprecation_scope(text: &str) -> Result<DeprecationScope, &'static str> {
    match text {
        "module:all" => Ok(DeprecationScope::All),
        "module:local" => Ok(DeprecationScope::Local),
        "module:none" => Ok(DeprecationScope::None),
        _ => Err("write `module:all`, `module:local` or `module:none`"),
    }
}
