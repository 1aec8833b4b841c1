//! The commands. Each gathers what the engine or the state needs, and hands the result to a view.

mod apply;
mod approval;
mod autocomplete;
mod backend;
mod console;
mod context;
mod exit;
mod fixes;
mod fmt;
mod generate;
mod graph;
mod import;
mod install;
mod login;
#[cfg(feature = "operator")]
mod operator;
mod output;
mod plan;
mod query;
mod reconcile;
mod refresh;
mod session;
mod show;
mod stacks;
mod state;
mod state_edits;
mod state_moves;
mod state_push;
mod status;
mod taint;
mod test;
mod validate;
mod version;
mod why;

use std::path::{Path, PathBuf};

use settle_backend::file_error;
use settle_project::{Environment, Parameters, RootFolder};
use settle_stacks::SavedStacks;
use settle_syntax::Diagnostic;

use self::context::Context;
use self::exit::{CommandResult, Exit};
use crate::arguments::{Command, Invocation, JsonOutput, MetadataCommand};
use crate::json_file::JsonFile;
use crate::message::Level;
use crate::release::RELEASE;
use crate::reporter::Reporter;
use crate::terminal::{Format, Terminal};
use crate::view::json::{self, stream};
use crate::view::progress;
use crate::{interrupt, log};

pub async fn run(Invocation { command, shared: flags, variables, json }: Invocation) -> Exit {
    let terminal = Terminal::new(!flags.no_color);
    let stop = interrupt::watch(&terminal);
    log::start(&terminal);
    log::write(Level::Info, &format!("settle release {RELEASE}"));
    if json.is_streamed {
        terminal.choose(Format::Json);
    } else if matches!(&command, Command::Why(why) if why.json) {
        terminal.choose(Format::Document);
    } else if flags.concise || (command.is_brief() && !terminal.is_live()) {
        terminal.choose(Format::Concise);
    }
    let reporter = Reporter::new(terminal.clone(), flags.clone(), command.prints_data()).into();
    let folders = enter_folder(flags.chdir.as_deref()).and_then(|it| open_json_file(&terminal, &json).map(|()| it));
    terminal.emit(stream::version());
    let exit = match folders {
        Ok((start_folder, folder)) => {
            let parameters = Parameters {
                environment: Environment::of_process(),
                variables,
                state_file: flags.state.clone(),
                destination: command.destination(),
                module_folder: command.module_folder(),
                ..Parameters::default()
            };
            let root = RootFolder::new(folder, start_folder, parameters, stop)
                .entered()
                .reporting_outages(progress::of_backend(&terminal));
            let context = Context { flags, terminal, root: root.into(), reporter };
            let result = dispatch(&context, command).await;
            context.conclude(result)
        }
        Err(error) => {
            reporter.report(error.into());
            Exit::Failure
        }
    };
    log::write(Level::Info, &format!("exiting with {}", exit.code()));
    exit
}

/// The working folder before and after `-chdir`.
fn enter_folder(chosen: Option<&Path>) -> Result<(PathBuf, PathBuf), Diagnostic> {
    let current = || std::env::current_dir().map_err(|error| file_error("read", Path::new("."), &error));
    let start_folder = current()?;
    if let Some(folder) = chosen {
        std::env::set_current_dir(folder).map_err(|error| file_error("change to the folder", folder, &error))?;
    }
    Ok((start_folder, current()?))
}

/// Its path starts from the folder of `-chdir`.
fn open_json_file(terminal: &Terminal, json: &JsonOutput) -> Result<(), Diagnostic> {
    if let Some(path) = &json.file {
        terminal.write_json_into(JsonFile::create(path, json.is_document)?);
    }
    Ok(())
}

async fn dispatch(context: &Context, command: Command) -> CommandResult {
    match command {
        Command::Install(command) => install::run(context, command).await,
        Command::Validate(flags) if flags.stacks.are_given() => stacks::validate(context, &flags).await,
        Command::Plan(command) if command.planning.stacks.are_given() => stacks::plan(context, &command).await,
        Command::Graph(flags) if flags.stacks.are_given() => stacks::graph(context, &flags),
        Command::Status(flags) if flags.stacks.are_given() => stacks::status(context, &flags).await,
        Command::Output(command) if command.stacks.are_given() => stacks::output(context, &command).await,
        Command::Validate(flag) => validate::run(context, &flag).await,
        Command::Plan(command) => plan::run(context, &command).await,
        Command::Apply(command) => match &command.plan {
            Some(file) if SavedStacks::is_in(file) => stacks::apply_saved(context, &command.flags, file).await,
            Some(file) => apply::run_saved(context, &command.flags, file).await,
            None => apply::run(context, &command.flags).await,
        },
        Command::Destroy(mut flags) => {
            flags.planning.destroy = true;
            apply::run(context, &flags).await
        }
        Command::Refresh(flags) => refresh::run(context, &flags).await,
        Command::Test(flags) => test::run(context, &flags).await,
        #[cfg(feature = "operator")]
        Command::Operator(command) => operator::run(context, command).await,
        #[cfg(not(feature = "operator"))]
        Command::Operator { .. } => Err(settle_service::left_out("the operator", "operator").into()),
        Command::Reconcile(flags) => reconcile::run(context, &flags).await,
        Command::Console { plan } => console::run(context, plan).await,
        Command::Graph(flags) => graph::run(context, &flags).await,
        Command::Completions { shell } => {
            context.terminal.print_data(shell.script())?;
            Ok(Exit::Success)
        }
        Command::InstallAutocomplete => autocomplete::install(context),
        Command::UninstallAutocomplete => autocomplete::uninstall(context),
        Command::Metadata(MetadataCommand::Functions { .. }) => {
            context.terminal.print_data(format!("{}\n", json::functions()))?;
            Ok(Exit::Success)
        }
        Command::Why(command) => why::run(context, &command).await,
        Command::Status(flags) => status::run(context, &flags).await,
        Command::Output(command) => output::run(context, &command).await,
        Command::Show(command) => show::run(context, &command).await,
        Command::Import { address, id, .. } => import::run(context, &address, &id).await,
        Command::Query(flags) => query::run(context, &flags).await,
        Command::Taint(command) => taint::run(context, &command, true).await,
        Command::Untaint(command) => taint::run(context, &command, false).await,
        Command::State(command) => state::run(context, &command).await,
        Command::Backend(command) => backend::run(context, command).await,
        Command::Login(command) => login::run(context, &command).await,
        Command::Fmt(flags) => fmt::run(context, &flags),
        Command::Version(flags) => version::run(context, &flags),
    }
}
