//! Completion in shells. The shell runs settle with the line so far in `COMP_LINE`, as it does tofu.
//! The scripts that clap can generate would offer only flags with two dashes.

use clap::{Command, ValueEnum};

#[derive(Clone, Copy, ValueEnum)]
pub enum Shell {
    Bash,
    Zsh,
    Fish,
    #[value(alias = "pwsh")]
    Powershell,
}

impl Shell {
    /// Where settle offers nothing, each falls back on file names. A release has the same files.
    pub fn script(self) -> &'static str {
        match self {
            Shell::Bash => include_str!("../../completions/settle.bash"),
            Shell::Zsh => include_str!("../../completions/_settle"),
            Shell::Fish => include_str!("../../completions/settle.fish"),
            Shell::Powershell => include_str!("../../completions/settle.ps1"),
        }
    }
}

/// The commands or flags that the last word of `line` may be the start of.
pub fn candidates(mut grammar: Command, line: &str) -> Vec<String> {
    // This hands the shared flags down to every command.
    grammar.build();
    let Some((earlier, start)) = line.rsplit_once(' ') else { return Vec::new() };
    let words = earlier.split_whitespace().skip(1);
    let command = words.fold(&grammar, |command, word| command.find_subcommand(word).unwrap_or(command));
    let dashes = if start.starts_with("--") { "--" } else { "-" };
    let mut all: Vec<String> = if start.starts_with('-') {
        command
            .get_arguments()
            .filter(|flag| !flag.is_hide_set())
            .filter_map(|flag| Some(format!("{dashes}{}", flag.get_long()?)))
            .collect()
    } else {
        command.get_subcommands().map(|inner| inner.get_name().to_owned()).collect()
    };
    all.retain(|candidate| candidate.starts_with(start));
    all.sort();
    all
}
