//! `-json-into`, which goes with `-json`, and `-json` on the commands that only have messages to print.

use std::path::PathBuf;

use clap::{Arg, ArgAction, ArgMatches, value_parser};

use super::grammar::{Command, with_flags};

const JSON: &str = "json";
const INTO: &str = "json_into";
/// A place in the help, after a command's own flags.
const LAST: usize = 100;

/// These get `-json` here. What they print becomes messages by itself.
const WITH_MESSAGES: [&str; 19] = [
    "force-unlock",
    "import",
    "login",
    "logout",
    "providers lock",
    "providers mirror",
    "state list",
    "state mv",
    "state push",
    "state replace-provider",
    "state rm",
    "state show",
    "taint",
    "untaint",
    "workspace delete",
    "workspace list",
    "workspace new",
    "workspace select",
    "workspace show",
];

/// These, and all below them, get no `-json-into`.
const WITH_ONE_OUTPUT: [&str; 4] = ["metadata", "operator", "providers schema", "version"];

/// What the command line asks of output for programs.
pub struct JsonOutput {
    /// Standard output is to be messages, one to a line.
    pub is_streamed: bool,
    /// `-json-into`
    pub file: Option<PathBuf>,
    /// The command's JSON is one document, and no stream of messages.
    pub is_document: bool,
}

impl JsonOutput {
    pub(super) fn read(command: &Command, mut matches: &ArgMatches) -> Self {
        let mut names = Vec::new();
        while let Some((name, inner)) = matches.subcommand() {
            names.push(name);
            matches = inner;
        }
        Self {
            is_streamed: command.streams_json() || WITH_MESSAGES.contains(&&*names.join(" ")) && matches.get_flag(JSON),
            file: matches.try_get_one(INTO).ok().flatten().cloned(),
            is_document: matches!(
                command,
                Command::Output(_) | Command::Show(_) | Command::Status(_) | Command::Validate(_) | Command::Why(_)
            ),
        }
    }
}

/// `path` has the names that lead to `command`, and is empty at the top. `chosen` are those below it, if any are known.
pub(super) fn add_flags(mut command: clap::Command, path: &str, chosen: &[String]) -> clap::Command {
    if WITH_ONE_OUTPUT.contains(&path) {
        return command;
    }
    if WITH_MESSAGES.contains(&path) {
        let help = "Print a line of JSON for each message";
        command = command.arg(Arg::new(JSON).long(JSON).action(ArgAction::SetTrue).help(help).display_order(LAST));
    }
    let into = Arg::new(INTO).long("json-into").value_name("FILE").value_parser(value_parser!(PathBuf));
    let into = into.display_order(LAST + 1);
    if !command.has_subcommands() && with_flags(&command).get_arguments().any(|flag| flag.get_id() == JSON) {
        command =
            command.arg(into.conflicts_with(JSON).help("Print as usual, and write what -json prints to this file"));
    } else if path == "console" {
        command = command.arg(into.help("Also write each answer to this file, as a line of JSON"));
    }
    command.mut_subcommands(|inner| {
        if chosen.first().is_some_and(|name| name != inner.get_name()) {
            return inner;
        }
        let path = format!("{path} {}", inner.get_name());
        add_flags(inner, path.trim_start(), chosen.get(1..).unwrap_or_default())
    })
}
