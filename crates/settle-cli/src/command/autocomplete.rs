//! `settle -install-autocomplete` and `settle -uninstall-autocomplete`, which edit the start-up files of shells.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use settle_backend::file_error;
use settle_syntax::Diagnostic;
use settle_sys::BASH_FILES;

use super::context::Context;
use super::exit::{CommandResult, Exit};
use crate::arguments::Shell;

const ZSH_LINE: &str = "if (( $+commands[settle] )); then eval \"$(settle completions zsh)\"; fi";

/// A line that belongs in a start-up file.
struct Hook {
    /// The first that exists takes the line.
    files: Vec<PathBuf>,
    /// Where there is this folder, the file is ours to make and to remove.
    owned_within: Option<PathBuf>,
    line: &'static str,
}

pub fn install(context: &Context) -> CommandResult {
    let hooks = hooks()?;
    let places: Vec<_> = hooks.iter().filter_map(|hook| Some((hook, hook.place()?))).collect();
    if places.is_empty() {
        let error = Diagnostic::error("there is no start-up file of bash, zsh or fish in your home folder");
        return Err(error.help("add the output of `settle completions SHELL` to that of your shell").into());
    }
    for (hook, file) in places {
        let is_new = hook.add_to(file).map_err(|error| file_error("write", file, &error))?;
        let news = if is_new { "Added completion to" } else { "Completion is already in" };
        context.terminal.print(&format!("{news} {}\n", file.display()));
    }
    context.terminal.print("It works in each new shell that has settle on its PATH.\n");
    Ok(Exit::Success)
}

pub fn uninstall(context: &Context) -> CommandResult {
    let mut was_installed = false;
    for hook in hooks()? {
        for file in hook.files.iter().filter(|file| file.is_file()) {
            if hook.remove_from(file).map_err(|error| file_error("write", file, &error))? {
                context.terminal.print(&format!("Removed completion from {}\n", file.display()));
                was_installed = true;
            }
        }
    }
    if !was_installed {
        context.terminal.print("No start-up file has settle's completion.\n");
    }
    Ok(Exit::Success)
}

fn hooks() -> Result<[Hook; 3], Diagnostic> {
    let home = std::env::home_dir().ok_or_else(|| Diagnostic::error("you have no home folder").help("set HOME"))?;
    let folder = |name| std::env::var_os(name).filter(|it| !it.is_empty()).map(PathBuf::from);
    let fish = folder("XDG_CONFIG_HOME").unwrap_or_else(|| home.join(".config")).join("fish");
    let zsh = folder("ZDOTDIR").unwrap_or_else(|| home.clone()).join(".zshrc");
    let bash = BASH_FILES.map(|name| home.join(name));
    Ok([
        Hook { files: bash.into(), owned_within: None, line: Shell::Bash.script().trim_end() },
        Hook { files: vec![zsh], owned_within: None, line: ZSH_LINE },
        Hook {
            files: vec![fish.join("completions").join("settle.fish")],
            owned_within: Some(fish),
            line: Shell::Fish.script().trim_end(),
        },
    ])
}

impl Hook {
    fn place(&self) -> Option<&PathBuf> {
        self.files.iter().find(|file| file.is_file() || self.owned_within.as_ref().is_some_and(|it| it.is_dir()))
    }

    fn is(&self, line: &[u8]) -> bool {
        line.trim_ascii_end() == self.line.as_bytes()
    }

    /// `false` if it is there already.
    fn add_to(&self, file: &Path) -> io::Result<bool> {
        let text = if file.exists() { fs::read(file)? } else { Vec::new() };
        if lines(&text).any(|line| self.is(line)) {
            return Ok(false);
        }
        file.parent().map(fs::create_dir_all).transpose()?;
        let gap = if text.is_empty() || text.ends_with(b"\n") { "" } else { "\n" };
        let addition = format!("{gap}{}\n", self.line);
        OpenOptions::new().append(true).create(true).open(file)?.write_all(addition.as_bytes()).map(|()| true)
    }

    /// `false` if it is not there.
    fn remove_from(&self, file: &Path) -> io::Result<bool> {
        let text = fs::read(file)?;
        let rest = lines(&text).filter(|line| !self.is(line)).collect::<Vec<_>>().concat();
        if rest.len() == text.len() {
            return Ok(false);
        }
        if rest.is_empty() && self.owned_within.is_some() {
            return fs::remove_file(file).map(|()| true);
        }
        // In place, as the file is often a link. It is never emptied, so a full disk cannot lose it.
        let mut opened = OpenOptions::new().write(true).open(file)?;
        opened.write_all(&rest)?;
        opened.set_len(rest.len() as u64).map(|()| true)
    }
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_inclusive(|byte| *byte == b'\n')
}
