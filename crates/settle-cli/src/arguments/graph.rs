//! The flags of `settle graph`. The comments here are the help texts.

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::stacks::StackFlags;

#[derive(Args)]
pub struct GraphFlags {
    #[command(flatten)]
    pub stacks: StackFlags,
    /// What to draw, in place of the resource blocks alone
    #[arg(long = "type", value_name = "TYPE", conflicts_with_all = ["all", "changed"])]
    pub kind: Option<GraphKind>,
    /// Take the configuration and the state from this saved plan; the type is then `apply`
    #[arg(long, value_name = "FILE", conflicts_with_all = ["all", "changed"])]
    pub plan: Option<PathBuf>,
    /// Draw cycles in red, where they would be an error; the type is then `plan`
    #[arg(long)]
    pub draw_cycles: bool,
    /// Has no effect, as in tofu
    #[arg(long, value_name = "N", hide = true)]
    module_depth: Option<i64>,
    /// Has no effect, as nothing is hidden
    #[arg(long, hide = true)]
    verbose: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum GraphKind {
    Plan,
    PlanRefreshOnly,
    PlanDestroy,
    Apply,
}
