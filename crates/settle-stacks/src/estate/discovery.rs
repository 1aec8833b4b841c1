//! Which folders are root modules. To take a module or an example for one would create its objects.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::rc::Rc;

use settle_backend::file_error;
use settle_config::Config;
use settle_engine::path_from_top;
use settle_project::places::resolved;
use settle_project::{RootFolder, SETTINGS_FILE};
use settle_syntax::Diagnostic;
use settle_sys::paths::slashed;
use settle_value::Str;
use walkdir::{DirEntry, WalkDir};

use super::candidate::{Candidate, has_objects};
use super::rules::Rules;
use crate::names::{TOP, upwards};

/// What lies under a folder of such a name is a stack only with a backend or a state of its own.
const FOR_REUSE: [&str; 3] = ["module", "modules", "templates"];
/// The same, and what it calls may still be a stack.
const FOR_SHOW: [&str; 7] = ["example", "examples", "fixture", "fixtures", "test", "testdata", "tests"];
const NOT_SEARCHED: [&str; 2] = ["node_modules", "terraform.tfstate.d"];
const STATE_FILE: &str = "terraform.tfstate";

/// The folders under the top that have certain files.
#[derive(Default)]
pub(super) struct Tree {
    with_config: BTreeSet<String>,
    with_state: BTreeSet<String>,
    pub with_settings: BTreeSet<String>,
}

pub(super) fn is_config_file(name: &str) -> bool {
    let native = name.strip_suffix(".json").unwrap_or(name);
    !name.starts_with('.') && (native.ends_with(".tf") || native.ends_with(".tofu"))
}

impl Tree {
    /// Links to folders are not followed, so that no stack is found twice.
    pub fn under(top: &RootFolder) -> Self {
        let data_folder = top.data_folder();
        let is_searched = |entry: &DirEntry| {
            let name = entry.file_name().to_string_lossy();
            let is_apart =
                name.starts_with('.') || NOT_SEARCHED.contains(&&*name) || entry.path().ends_with(&data_folder);
            entry.depth() == 0 || !is_apart
        };
        let mut tree = Self::default();
        for entry in WalkDir::new(&top.path).into_iter().filter_entry(is_searched) {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    let path = error.path().unwrap_or(&top.path).to_owned();
                    let problem = file_error("look for stacks in", &path, &error.into());
                    top.warnings.push(Diagnostic { severity: settle_syntax::Severity::Warning, ..problem });
                    continue;
                }
            };
            let name = entry.file_name().to_string_lossy();
            let folders = match &*name {
                _ if entry.file_type().is_dir() => continue,
                SETTINGS_FILE => &mut tree.with_settings,
                STATE_FILE => &mut tree.with_state,
                name if is_config_file(name) => &mut tree.with_config,
                _ => continue,
            };
            let folder = entry.path().parent().and_then(|folder| folder.strip_prefix(&top.path).ok());
            folders.extend(folder.map(|folder| path_from_top(TOP, &slashed(folder))));
        }
        tree
    }

    /// Each with the variables that it declares, unless its files have mistakes.
    pub fn root_modules(
        &self,
        top: &RootFolder,
        rules: &Rules,
        root_of: impl Fn(&str) -> Rc<RootFolder>,
    ) -> BTreeMap<String, Option<Vec<Str>>> {
        let candidates: Vec<Candidate<'_>> =
            self.with_config.iter().map(|name| Candidate::read(name, root_of(name))).collect();
        let callers: Vec<&Candidate<'_>> =
            candidates.iter().filter(|it| !it.lies_under(&FOR_SHOW) || it.has_state() || it.has_backend()).collect();
        let used: BTreeSet<PathBuf> = callers.iter().flat_map(|it| it.used_folders()).collect();
        let (mut stacks, mut guesses) = (Vec::new(), Vec::new());
        for it in candidates.iter().filter(|it| !rules.excludes(it.name)) {
            let (is_used, is_apart) =
                (used.contains(&it.root.path), it.lies_under(&FOR_REUSE) || it.lies_under(&FOR_SHOW));
            if rules.names(it.name) || it.has_state() || (it.has_backend() && !is_used) {
                stacks.push(it);
            } else if !is_used && !is_apart && it.declares_anything() {
                guesses.push(it);
            } else if !is_used && it.name.rsplit('/').next() == Some("test") && it.has_marks_of_root() {
                warn_of_doubt(top, it.name, "it may be there for tests");
            }
        }
        let likely: BTreeSet<&str> = stacks.iter().chain(&guesses).map(|it| it.name).collect();
        let mentioned: BTreeMap<PathBuf, &str> =
            callers.iter().flat_map(|it| it.mentioned_folders().map(|folder| (folder, it.name))).collect();
        let vague: Vec<&str> = callers.iter().filter(|it| it.may_call_any_folder()).map(|it| it.name).collect();
        for guess in guesses {
            let own_state = format!("{}/terraform.tfstate", guess.name.rsplit('/').next().unwrap_or_default());
            let around = upwards(guess.name).skip(1).find(|folder| likely.contains(folder));
            let is_unmarked =
                |_: &&str| !guess.has_marks_of_root() && !callers.iter().any(|it| it.texts.contain(&own_state));
            let suspect =
                around.or_else(|| vague.iter().copied().find(|caller| *caller != guess.name)).filter(is_unmarked);
            match mentioned.get(&guess.root.path).copied().filter(|caller| *caller != guess.name).or(suspect) {
                Some(caller) => warn_of_doubt(top, guess.name, &format!("it may be a module of `{caller}`")),
                None => stacks.push(guess),
            }
        }
        let variables = |config: &Config| config.root().variables.keys().cloned().collect();
        stacks.into_iter().map(|it| (it.name.to_owned(), it.config.as_ref().map(variables))).collect()
    }

    /// No command plans a folder without configuration files, so its objects stay.
    pub fn warn_of_abandoned_states(&self, top: &RootFolder, rules: &Rules, is_owned: impl Fn(&str) -> bool) {
        for folder in self.with_state.difference(&self.with_config).filter(|folder| !rules.excludes(folder)) {
            let file = resolved(&top.path.join(folder).join(STATE_FILE));
            if !is_owned(&file.display().to_string()) && has_objects(&file) {
                let warning =
                    Diagnostic::warning(format!("`{folder}` has a state with objects, and no configuration files"));
                top.warnings.push(warning.help("put them back and destroy it, or exclude the folder in settle.hcl"));
            }
        }
    }
}

fn warn_of_doubt(top: &RootFolder, folder: &str, reason: &str) {
    let warning = Diagnostic::warning(format!("`{folder}` is not taken for a stack, since {reason}"));
    top.warnings.push(warning.help("name it in a `stack` block of settle.hcl, with `exclude = true` if it is none"));
}
