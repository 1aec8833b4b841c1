//! The flags of `settle reconcile`.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;

use super::values::duration;

#[derive(Args)]
pub struct ReconcileFlags {
    /// Work on every root module under this folder, in the order of their dependencies
    #[arg(long, conflicts_with = "folders")]
    pub all: bool,
    /// Look for drift this often
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = interval)]
    pub interval: Duration,
    /// Also delete, replace and forget objects, without a person's approval
    #[arg(long, conflicts_with = "observe")]
    pub allow_destroy: bool,
    /// Only report what differs, and write nothing
    #[arg(long)]
    pub observe: bool,
    /// Serve /healthz, /readyz and /metrics here, as in 127.0.0.1:9090
    #[arg(long, value_name = "ADDRESS")]
    pub listen: Option<String>,
    /// Root modules, each with its own state; without any, the working folder
    #[arg(value_name = "DIR")]
    pub folders: Vec<PathBuf>,
}

fn interval(text: &str) -> Result<Duration, &'static str> {
    Some(duration(text)?).filter(|length| !length.is_zero()).ok_or("give a time above zero, as in 30s or 5m")
}
