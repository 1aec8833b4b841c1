//! The commands. Each gathers what the engine or the state needs, and hands the result to a view.

mod apply;
mod approval;
mod backend;
mod console;
mod context;
mod fmt;
mod generate;
mod graph;
mod import;
mod inspection;
mod install;
mod operator;
mod output;
mod plan;
mod reconcile;
mod refresh;
mod saved_plan;
mod session;
mod show;
mod state;
mod state_edits;
mod state_moves;
mod status;
mod taint;
mod validate;
mod version;
mod why;

use std::process::ExitCode;

use settle_syntax::Diagnostics;

pub use self::context::Context;
use crate::arguments::{Command, Invocation};
use crate::log::{self, Level};
use crate::terminal::Format;
use crate::view::json::stream;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Success,
    /// The cause has been reported.
    Failure,
    /// There is more to do, and `-detailed-exitcode` asked to be told.
    Unsettled,
    /// `fmt` has reported an error.
    FormatFailure,
    /// `fmt -check` has found a file to change.
    NotFormatted,
}

impl Exit {
    fn code(self) -> u8 {
        match self {
            Exit::Success => 0,
            Exit::Failure => 1,
            Exit::Unsettled | Exit::FormatFailure => 2,
            Exit::NotFormatted => 3,
        }
    }
}

/// The errors of a command that gives up are reported for it.
pub type CommandResult = Result<Exit, Diagnostics>;

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit.code())
    }
}

pub async fn run(Invocation { command, shared, variables }: Invocation) -> Exit {
    let mut context = Context::new(shared, variables, command.prints_data());
    log::start(&context.terminal);
    log::write(Level::Info, &format!("settle release {}", crate::RELEASE));
    if command.streams_json() {
        context.terminal.choose(Format::Json);
        context.terminal.emit(stream::version());
    } else if context.flags.concise {
        context.terminal.choose(Format::Concise);
    }
    let outcome = match context.enter_folder() {
        Ok(()) => dispatch(&context, command).await,
        Err(error) => Err(error.into()),
    };
    let exit = *outcome.as_ref().unwrap_or(&Exit::Failure);
    context.report(outcome.err().unwrap_or_default());
    log::write(Level::Info, &format!("exiting with {}", exit.code()));
    exit
}

async fn dispatch(context: &Context, command: Command) -> CommandResult {
    match command {
        Command::Install(command) => install::run(context, command).await,
        Command::Validate(flag) => validate::run(context, &flag).await,
        Command::Plan(command) => plan::run(context, &command).await,
        Command::Apply(command) => match &command.plan {
            Some(file) => apply::run_saved(context, &command.flags, file).await,
            None => apply::run(context, &command.flags).await,
        },
        Command::Destroy(mut flags) => {
            flags.planning.destroy = true;
            apply::run(context, &flags).await
        }
        Command::Refresh(flags) => refresh::run(context, &flags).await,
        Command::Operator(command) => operator::run(context, command).await,
        Command::Reconcile(flags) => reconcile::run(context, &flags).await,
        Command::Console => console::run(context).await,
        Command::Graph(_) => graph::run(context).await,
        Command::Completions { shell } => {
            context.terminal.print_data(shell.script())?;
            Ok(Exit::Success)
        }
        Command::Why(command) => why::run(context, &command).await,
        Command::Status(flags) => status::run(context, &flags).await,
        Command::Output(command) => output::run(context, &command).await,
        Command::Show(command) => show::run(context, &command).await,
        Command::Import { address, id } => import::run(context, &address, &id).await,
        Command::Taint(command) => taint::run(context, &command, true).await,
        Command::Untaint(command) => taint::run(context, &command, false).await,
        Command::State(command) => state::run(context, &command).await,
        Command::Backend(command) => backend::run(context, command).await,
        Command::Fmt(flags) => fmt::run(context, &flags),
        Command::Version(flag) => version::run(context, flag.json),
    }
}
