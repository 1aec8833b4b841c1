//! Flags as tofu's users write them, turned into what clap reads, and back for help texts.

use clap::{Arg, Command};

use super::grammar::with_flags;

/// A pipeline writes `-out=$PLAN`, and leaves the variable empty to go without.
const UNSET_BY_EMPTY: [&str; 12] = [
    "out",
    "plan",
    "module",
    "generate-config-out",
    "state",
    "state-out",
    "backup",
    "backup-out",
    "lockfile",
    "plugin-dir",
    "json-into",
    "type",
];

/// Gives every flag two dashes and its value after `=`, and adds the words of `TF_CLI_ARGS`.
pub fn for_clap(
    grammar: &Command,
    (names, mut typed): (Vec<String>, Vec<String>),
    environment: &dyn Fn(&str) -> Option<String>,
) -> Result<Vec<String>, String> {
    if names == ["show"] {
        // Only there does a bare `-state` take no value. It asks for what `show` does anyway.
        typed.retain(|word| as_flag(word) != Some(("state", None)));
    }
    let mut words = Vec::new();
    if !names.is_empty() {
        for variable in ["TF_CLI_ARGS".to_owned(), format!("TF_CLI_ARGS_{}", names.join("_").replace('-', "_"))] {
            let split = shlex::split(&environment(&variable).unwrap_or_default());
            words.extend(split.ok_or_else(|| format!("{variable} has a quote that is not closed"))?);
        }
    }
    words.extend(typed);
    let command = names.iter().fold(grammar, |level, name| level.find_subcommand(name).unwrap_or(level));
    let words = respelt([&with_flags(command), grammar], words);
    Ok(["settle".to_owned()].into_iter().chain(names).chain(words).collect())
}

/// The names of the command and its subcommand, and all other words.
pub fn split_command(grammar: &Command, words: Vec<String>) -> (Vec<String>, Vec<String>) {
    let (mut names, mut rest, mut level) = (Vec::new(), Vec::new(), grammar);
    let mut words = words.into_iter();
    while level.has_subcommands()
        && let Some(word) = words.next()
    {
        let is_version = names.is_empty() && matches!(word.as_str(), "-v" | "-version" | "--version");
        let name = match as_flag(&word) {
            _ if is_version => "version",
            Some((name @ ("install-autocomplete" | "uninstall-autocomplete"), None)) => name,
            _ => word.as_str(),
        };
        if let Some(inner) = level.find_subcommand(name) {
            names.push(inner.get_name().to_owned());
            rest.extend(is_version.then(|| "-version".to_owned()));
            level = inner;
        } else if let Some((name, value)) = as_flag(&word) {
            let needs_value = value.is_none() && find_flag(grammar, name).is_some_and(|flag| kind(flag) == Kind::Value);
            rest.push(word);
            rest.extend(needs_value.then(|| words.next()).flatten());
        } else {
            rest.push(word);
            break;
        }
    }
    (names, rest.into_iter().chain(words).collect())
}

/// A flag is the command's own, or else one of the shared ones.
fn respelt(owners: [&Command; 2], words: Vec<String>) -> Vec<String> {
    let mut result = Vec::new();
    let mut words = words.into_iter().peekable();
    while let Some(word) = words.next() {
        if word == "--" {
            return result.into_iter().chain([word]).chain(words).collect();
        }
        let Some((name, value)) = as_flag(&word) else {
            result.push(word);
            continue;
        };
        let kind = owners.iter().find_map(|owner| find_flag(owner, name)).map(kind);
        let is_its_value =
            |next: &String| kind == Some(Kind::Value) || (kind.is_some() && (next == "true" || next == "false"));
        let value = value.map(str::to_owned).or_else(|| words.next_if(is_its_value));
        let flag = format!("--{name}");
        match (kind, value.as_deref().map_or(Some(true), truth), value) {
            (Some(Kind::Switch), Some(true), _) => result.push(flag),
            (Some(Kind::Switch), Some(false), _) => result.retain(|earlier| *earlier != flag),
            (Some(Kind::Truth), Some(truth), _) => result.push(format!("{flag}={truth}")),
            (Some(Kind::Value), _, Some(value)) if value.is_empty() && UNSET_BY_EMPTY.contains(&name) => {
                result.retain(|earlier| !earlier.starts_with(&format!("{flag}=")));
            }
            (_, _, Some(value)) => result.push(format!("{flag}={value}")),
            (_, _, None) => result.push(flag),
        }
    }
    result
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// Off unless it is given.
    Switch,
    /// On unless it is given as false.
    Truth,
    Value,
}

fn kind(flag: &Arg) -> Kind {
    match flag.get_default_values() {
        _ if !flag.get_action().takes_values() => Kind::Switch,
        [default] if default == "true" => Kind::Truth,
        _ => Kind::Value,
    }
}

fn find_flag<'a>(command: &'a Command, name: &str) -> Option<&'a Arg> {
    command
        .get_arguments()
        .find(|flag| flag.get_long() == Some(name) || flag.get_all_aliases().is_some_and(|all| all.contains(&name)))
}

fn as_flag(word: &str) -> Option<(&str, Option<&str>)> {
    let rest = word.strip_prefix("--").or_else(|| word.strip_prefix('-')).filter(|rest| rest.len() > 1)?;
    Some(rest.split_once('=').map_or((rest, None), |(name, value)| (name, Some(value))))
}

pub fn truth(word: &str) -> Option<bool> {
    match word.to_ascii_lowercase().as_str() {
        "true" | "t" | "1" => Some(true),
        "false" | "f" | "0" => Some(false),
        _ => None,
    }
}

pub fn with_single_dashes(text: &str) -> String {
    // clap's hint about `--` would send someone who mistyped a flag the wrong way.
    let lines = text.split_inclusive('\n').filter(|line| !line.contains("as a value, use"));
    let text = lines.collect::<String>().replace("\n\n\n", "\n\n");
    [' ', '\'', '[', '<', '|']
        .iter()
        .fold(text, |text, before| text.replace(&format!("{before}--"), &format!("{before}-")))
}
