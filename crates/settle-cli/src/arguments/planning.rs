//! The flags of the commands that make a plan. The comments here are the help texts.

use std::path::PathBuf;

use clap::{ArgAction, Args};
use settle_address::{Mode, ResourceInstance, Selector};

use super::destination::DestinationFlags;
use super::stacks::StackFlags;
use super::values::{address, selector};

#[derive(Args)]
pub struct SelectionFlags {
    /// Plan only this address or glob, and what it depends on
    #[arg(long, value_name = "ADDRESS", value_parser = selector, conflicts_with_all = ["exclude", "exclude_file"])]
    pub target: Vec<Selector>,
    /// Take targets from this file, one to a line
    #[arg(long, value_name = "FILE", conflicts_with_all = ["exclude", "exclude_file"])]
    pub target_file: Vec<PathBuf>,
    /// Leave out this address or glob, and what depends on it
    #[arg(long, value_name = "ADDRESS", value_parser = selector)]
    pub exclude: Vec<Selector>,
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
    #[command(flatten)]
    pub stacks: StackFlags,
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
    #[arg(long, value_name = "FILE", conflicts_with_all = ["destroy", "refresh_only", "all", "changed"])]
    pub generate_config_out: Option<PathBuf>,
    /// Write the `moved`, `import` and `removed` blocks that the plan suggests to this new file
    #[arg(long, value_name = "FILE", conflicts_with_all = ["destroy", "refresh_only", "invoke", "all", "changed"])]
    pub write_fixes: Option<PathBuf>,
    /// Show the plan by its causes, in place of each object's changes
    #[arg(long, conflicts_with = "json")]
    pub summary: bool,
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
    /// Show the plan by its causes, in place of each object's changes
    #[arg(long, conflicts_with = "json")]
    pub summary: bool,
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
    /// Explain this saved plan, and read nothing remote
    #[arg(long, value_name = "FILE", conflicts_with = "file")]
    pub plan: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    /// An instance, a block or a module; among several stacks, as in STACK:ADDRESS
    pub address: String,
    /// The same as -plan
    #[arg(value_name = "PLAN")]
    pub file: Option<String>,
}

fn action_address(text: &str) -> Result<ResourceInstance, &'static str> {
    let action = text.parse::<ResourceInstance>().ok().filter(|it| it.resource.mode == Mode::Action);
    action.ok_or("write it like `action.TYPE.NAME` or `module.NAME.action.TYPE.NAME[0]`")
}
