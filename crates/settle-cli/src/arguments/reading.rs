//! The flags of the commands that report without a plan. The comments here are the help texts.

use std::convert::Infallible;
use std::path::PathBuf;

use clap::Args;
use settle_address::ResourceInstance;

use super::stacks::StackFlags;
use super::test::TestFolder;
use super::values::address;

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
pub struct ValidateFlags {
    #[command(flatten)]
    pub stacks: StackFlags,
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
    #[arg(value_name = "DIR", value_parser = folder, conflicts_with_all = ["all", "changed"])]
    pub folder: Option<PathBuf>,
}

#[derive(Args)]
pub struct StatusFlags {
    #[command(flatten)]
    pub stacks: StackFlags,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    /// Forget that this object is held, pending or in doubt
    #[arg(long, value_name = "ADDRESS", value_parser = address::<ResourceInstance>, conflicts_with_all = ["json", "all", "changed"])]
    pub clear: Vec<ResourceInstance>,
}

#[derive(Args)]
pub struct OutputCommand {
    #[command(flatten)]
    pub stacks: StackFlags,
    /// Print JSON, with sensitive values
    #[arg(long)]
    pub json: bool,
    /// Print a string, number or bool with nothing around it
    #[arg(long, conflicts_with_all = ["json", "all", "changed"], requires = "name")]
    pub raw: bool,
    /// Print only this output, even if it is sensitive
    pub name: Option<String>,
}

#[derive(Args)]
pub struct ShowCommand {
    /// Print JSON, with sensitive values
    #[arg(long, group = "form")]
    pub json: bool,
    /// Print a saved plan by its causes
    #[arg(long, group = "form")]
    pub summary: bool,
    /// Print that summary for a pull request
    #[arg(long, group = "form")]
    pub markdown: bool,
    /// Print that summary as a page to search and filter
    #[arg(long, group = "form")]
    pub html: bool,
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

/// A pipeline writes `"$DIR"`, and leaves the variable empty for the working folder.
fn folder(text: &str) -> Result<PathBuf, Infallible> {
    Ok(if text.is_empty() { "." } else { text }.into())
}
