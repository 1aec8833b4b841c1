//! The log of a loop: lines of JSON on standard error.

use std::io::Write;

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

/// `stream` gives standard error. A second call changes nothing.
pub fn start_logging<W: Write + 'static>(stream: fn() -> W) {
    let setting =
        ["TF_LOG_CORE", "TF_LOG"].iter().find_map(|name| std::env::var(name).ok().filter(|it| !it.is_empty()));
    // Libraries stay at warnings whatever is asked: their debug lines may show requests, and so secrets.
    let targets = Targets::new().with_default(Level::WARN).with_target("settle", level(setting.as_deref()));
    let lines = tracing_subscriber::fmt::layer()
        .json()
        .flatten_event(true)
        .with_span_list(false)
        .with_target(false)
        .with_writer(stream)
        // Complaining of a closed standard error on standard error would panic.
        .log_internal_errors(false);
    drop(tracing_subscriber::registry().with(lines).with(targets).try_init());
}

/// The log is all that a loop says, so `TF_LOG` can only add to it.
fn level(setting: Option<&str>) -> Level {
    match setting.map(str::to_ascii_lowercase).as_deref() {
        None | Some("off" | "error" | "warn" | "info") => Level::INFO,
        Some(_) => Level::DEBUG,
    }
}
