//! Ctrl-C and SIGTERM: the first stops the run in good order, and the second ends the process.

use std::time::{Duration, Instant};

use settle_syntax::Diagnostic;
use settle_sys::Interrupts;
use tokio_util::sync::CancellationToken;

use crate::style::{YELLOW, paint};
use crate::terminal::Terminal;

/// `timeout` and other wrappers signal a process and then its group, which is one request to stop.
const MOMENT: Duration = Duration::from_millis(400);

/// A token that the first signal cancels.
pub fn watch(terminal: &Terminal) -> CancellationToken {
    let stop = CancellationToken::new();
    // Without handlers a signal kills the process, which the journal allows for.
    if let Ok(mut interrupts) = Interrupts::watch() {
        let (stop, terminal) = (stop.clone(), terminal.clone());
        tokio::spawn(async move {
            let mut first = None;
            loop {
                interrupts.next().await;
                if first.is_some_and(|at: Instant| at.elapsed() < MOMENT) {
                    continue;
                }
                if first.is_some() {
                    terminal.show_live(&[]);
                    terminal.print_error("\nExiting at once. The next run recovers what the journal holds.\n");
                    std::process::exit(1);
                }
                stop.cancel();
                let headline = paint(YELLOW.bold(), "Interrupt received.");
                // A loop's standard error is its log.
                match tracing::enabled!(tracing::Level::INFO) {
                    true => tracing::info!("stopping, and saving what has finished"),
                    false => terminal.print_error(&format!(
                        "\n{headline} Stopping, and saving what has finished. Interrupt again to exit at once.\n"
                    )),
                }
                first = Some(Instant::now());
            }
        });
    }
    stop
}

pub fn error() -> Diagnostic {
    Diagnostic::error("interrupted before anything was changed").help("run the command again when you are ready")
}
