//! The commands and flags of other engines that settle does not have. Each is refused by name, with what to do.

use clap::error::{ContextKind, ErrorKind};

const COMMANDS: [(&str, &str); 1] =
    [("metadata", "run `tofu metadata functions -json`; settle has the same functions")];

const FLAGS: [(&str, &str); 9] = [
    ("backup", "a local state is backed up beside itself; for another copy, run `settle state pull` first"),
    ("backup-out", "a local state is backed up beside itself; for another copy, run `settle state pull` first"),
    ("state-out", "copy the state, and pass the copy as -state"),
    ("config", "pass -chdir"),
    ("module", "run `settle -chdir=DIR show -config -json`"),
    ("module-depth", "leave it out: the graph has every module"),
    ("plan", "leave it out: the graph is that of the configuration"),
    ("install-autocomplete", "add the output of `settle completions SHELL` to your shell's start-up file"),
    ("uninstall-autocomplete", "remove the output of `settle completions SHELL` from your shell's start-up file"),
];

/// What to say in place of clap's error, if the word that it does not know is one of these.
pub fn explain(error: &clap::Error) -> Option<String> {
    let (known, context, dash): (&[_], _, _) = match error.kind() {
        ErrorKind::InvalidSubcommand => (&COMMANDS, ContextKind::InvalidSubcommand, ""),
        ErrorKind::UnknownArgument => (&FLAGS, ContextKind::InvalidArg, "-"),
        _ => return None,
    };
    let word = error.get(context)?.to_string();
    let (name, help) = known.iter().find(|(name, _)| *name == word.trim_start_matches('-'))?;
    Some(format!("settle does not support `{dash}{name}` here\n  help: {help}"))
}
