//! The flags of `settle query`.

use std::path::PathBuf;

use clap::Args;

#[derive(Args)]
pub struct QueryFlags {
    /// Write a `resource` and an `import` block for each object to this new file
    #[arg(long, value_name = "FILE")]
    pub generate_config_out: Option<PathBuf>,
    /// Print a line of JSON for each event
    #[arg(long)]
    pub json: bool,
}
