//! The command line, from words to an invocation.

mod backend;
mod completion;
#[cfg(feature = "operator")]
mod conversion;
mod destination;
mod fmt;
mod grammar;
mod graph;
mod install;
mod json;
mod login;
#[cfg(feature = "operator")]
mod operator;
mod planning;
mod query;
mod reading;
mod reconcile;
mod shared;
mod spelling;
mod stacks;
mod state;
mod test;
#[cfg(test)]
mod tests;
mod values;

use std::process::ExitCode;

use clap::{ArgMatches, CommandFactory, FromArgMatches};
use settle_project::VariableSource;

pub use backend::*;
pub use completion::Shell;
#[cfg(feature = "operator")]
pub use conversion::HandBackFlags;
pub use fmt::*;
pub use grammar::*;
pub use graph::*;
pub use install::*;
pub use json::JsonOutput;
pub use login::LoginCommand;
#[cfg(feature = "operator")]
pub use operator::*;
pub use planning::*;
pub use query::*;
pub use reading::*;
pub use reconcile::*;
pub use shared::SharedFlags;
pub use stacks::StackFlags;
pub use state::*;
pub use test::*;
pub use values::address;

use crate::terminal::Terminal;

pub struct Invocation {
    pub command: Command,
    pub shared: SharedFlags,
    pub json: JsonOutput,
    /// `-var` and `-var-file`, in the order in which they were given.
    pub variables: Vec<VariableSource>,
}

/// Help or completions that were asked for, or a mistake in the command line.
#[derive(Debug)]
pub struct Usage {
    text: String,
    is_mistake: bool,
}

impl Usage {
    fn mistake(cause: String) -> Self {
        Self { text: format!("Error: {cause}\n"), is_mistake: true }
    }

    /// A mistake gives 1, as scripts take 2 to mean that a plan has changes.
    pub fn print(&self) -> ExitCode {
        let terminal = Terminal::new(false);
        if self.is_mistake {
            terminal.print_error(&self.text);
            return ExitCode::FAILURE;
        }
        terminal.print(&self.text);
        ExitCode::SUCCESS
    }
}

impl From<clap::Error> for Usage {
    fn from(error: clap::Error) -> Self {
        let text = spelling::with_single_dashes(&error.render().to_string());
        let text = text.strip_prefix("error:").map_or(text.clone(), |rest| format!("Error:{rest}"));
        Self { text, is_mistake: error.use_stderr() }
    }
}

pub fn read() -> Result<Invocation, Usage> {
    if let Ok(line) = std::env::var("COMP_LINE") {
        let cursor = std::env::var("COMP_POINT").ok().and_then(|point| point.parse().ok()).unwrap_or(usize::MAX);
        let grammar = json::add_flags(Line::command(), "", &[]);
        let candidates = completion::candidates(grammar, &line.chars().take(cursor).collect::<String>());
        return Err(Usage { text: candidates.into_iter().map(|word| word + "\n").collect(), is_mistake: false });
    }
    let words = std::env::args_os().skip(1).map(|word| {
        word.into_string()
            .map_err(|word| Usage::mistake(format!("the argument `{}` is not valid UTF-8", word.display())))
    });
    parse(words.collect::<Result<_, _>>()?, &|name| std::env::var(name).ok())
}

fn parse(words: Vec<String>, environment: &dyn Fn(&str) -> Option<String>) -> Result<Invocation, Usage> {
    let grammar = Line::command();
    let (names, typed) = spelling::split_command(&grammar, words);
    let grammar = json::add_flags(grammar, "", &names);
    let words = spelling::for_clap(&grammar, (names, typed), environment).map_err(Usage::mistake)?;
    let matches = grammar.try_get_matches_from(words)?;
    let Line { command, mut shared } = Line::from_arg_matches(&matches)?;
    shared.input &= environment("TF_INPUT").as_deref().and_then(spelling::truth).unwrap_or(true);
    let json = JsonOutput::read(&command, &matches);
    shared.input &= !json.is_streamed;
    Ok(Invocation { command, json, variables: variable_flags(&matches, &shared), shared })
}

fn variable_flags(matches: &ArgMatches, shared: &SharedFlags) -> Vec<VariableSource> {
    let positions = |name| matches.indices_of(name).into_iter().flatten();
    let values = positions("var").zip(shared.var.iter().cloned().map(VariableSource::Value));
    let files = positions("var_file").zip(shared.var_file.iter().cloned().map(VariableSource::File));
    let mut flags: Vec<_> = values.chain(files).collect();
    flags.sort_by_key(|(position, _)| *position);
    flags.into_iter().map(|(_, flag)| flag).collect()
}
