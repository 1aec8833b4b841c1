//! The `settle` command.

mod arguments;
mod command;
mod interrupt;
mod json_file;
mod log;
mod message;
mod release;
mod reporter;
mod stack;
mod stdio;
mod style;
mod terminal;
mod view;

use std::io;
use std::process::ExitCode;

use terminal::Terminal;

fn main() -> ExitCode {
    settle_sys::prepare_process();
    let worker = stack::deep_thread("settle").spawn(run);
    // A panic has printed its own message.
    worker.and_then(|worker| worker.join().unwrap_or(Ok(ExitCode::FAILURE))).unwrap_or_else(|error| {
        Terminal::new(false).print_error(&format!("Error: settle cannot start: {error}\n"));
        ExitCode::FAILURE
    })
}

fn run() -> io::Result<ExitCode> {
    let invocation = match arguments::read() {
        Ok(invocation) => invocation,
        Err(usage) => return Ok(usage.print()),
    };
    // The engine runs on this thread. The one worker carries the traffic with plugins, and watches for signals.
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    let exit = runtime.block_on(command::run(invocation));
    runtime.shutdown_background();
    Ok(exit.into())
}
