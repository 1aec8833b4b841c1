//! What the `stack` blocks of every `settle.hcl` under the top say of each stack.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use glob::{MatchOptions, Pattern};
use settle_converge::{Folders, Settings, StackRule};
use settle_engine::path_from_top;
use settle_project::SETTINGS_FILE;
use settle_syntax::{Diagnostic, Diagnostics, SourceFile, Span};

use crate::names::{TOP, path_from_stack, upwards};

#[derive(Default)]
pub(super) struct Rules {
    /// By folder.
    pub files: BTreeMap<String, Arc<SourceFile>>,
    /// Those of an outer folder come first.
    blocks: Vec<Rule>,
}

struct Rule {
    folder: String,
    pattern: Pattern,
    block: StackRule,
}

#[derive(Default)]
pub(super) struct Provisions {
    pub var_files: Vec<String>,
    pub backend_config: Vec<String>,
    pub depends_on: BTreeMap<String, Span>,
    pub independent_of: BTreeSet<String>,
}

impl Rules {
    pub fn read(top: &Path, folders: &BTreeSet<String>) -> Result<Self, Diagnostics> {
        let (mut rules, mut outer_first) = (Self::default(), Vec::from_iter(folders));
        outer_first.sort_by_key(|folder| upwards(folder).count());
        for folder in outer_first {
            if folder != TOP && rules.excludes(folder) {
                continue;
            }
            let name = path_from_top(folder, SETTINGS_FILE);
            let file = SourceFile::read(&top.join(&name), &name)?;
            for block in Settings::with_file(&file)?.stack_rules() {
                let pattern = pattern(folder, &block.folders)?;
                rules.blocks.push(Rule { folder: folder.clone(), pattern, block: block.clone() });
            }
            rules.files.insert(folder.clone(), file);
        }
        Ok(rules)
    }

    /// An exclusion covers all that lies beneath.
    pub fn excludes(&self, folder: &str) -> bool {
        let covers = |rule: &Rule| upwards(folder).any(|it| (it != TOP || it == folder) && matches(&rule.pattern, it));
        self.blocks.iter().any(|rule| rule.block.exclude && covers(rule))
    }

    /// Whether a block names this very folder, which makes it a stack.
    pub fn names(&self, folder: &str) -> bool {
        self.blocks.iter().any(|rule| path_from_top(&rule.folder, &rule.block.folders.text) == folder)
    }

    pub fn var_files_of(&self, folder: &str) -> Vec<String> {
        let rules = self.blocks.iter().filter(|rule| matches(&rule.pattern, folder));
        rules.flat_map(|rule| rule.block.var_files.iter().cloned()).collect()
    }

    /// The nearest first, each named by its path from the stack.
    pub fn files_above(&self, stack: &str) -> Vec<(String, String)> {
        let files = upwards(stack).skip(1).filter_map(|folder| self.files.get(folder));
        files.map(|file| (path_from_stack(stack, &file.name), file.text.clone())).collect()
    }

    /// A name that matches nothing is a mistake, since a lost edge or file would go unnoticed.
    pub fn provisions(
        &self,
        top: &Path,
        stacks: &BTreeSet<String>,
    ) -> Result<BTreeMap<String, Provisions>, Diagnostics> {
        let (mut all, mut mistakes) = (BTreeMap::<String, Provisions>::new(), Diagnostics::default());
        for Rule { folder, block, .. } in &self.blocks {
            let mut matching = |folders: &Folders| {
                mistakes.take(self.matching(top, stacks, folder, folders, block.exclude)).unwrap_or_default()
            };
            let earlier =
                block.depends_on.iter().flat_map(|it| matching(it).into_iter().map(|name| (name, it.span.clone())));
            let earlier: Vec<(String, Span)> = earlier.collect();
            let ignored: Vec<String> = block.independent_of.iter().flat_map(&mut matching).collect();
            for stack in matching(&block.folders) {
                let provisions = all.entry(stack).or_default();
                provisions.var_files.extend(block.var_files.iter().cloned());
                provisions.backend_config.extend(block.backend_config.iter().cloned());
                provisions.depends_on.extend(earlier.iter().cloned());
                provisions.independent_of.extend(ignored.iter().cloned());
            }
        }
        mistakes.into_result(all)
    }

    fn matching(
        &self,
        top: &Path,
        stacks: &BTreeSet<String>,
        folder: &str,
        folders: &Folders,
        is_exclusion: bool,
    ) -> Result<Vec<String>, Diagnostic> {
        let (pattern, name) = (pattern(folder, folders)?, path_from_top(folder, &folders.text));
        let found: Vec<String> = stacks.iter().filter(|stack| matches(&pattern, stack)).cloned().collect();
        let is_elsewhere = name.starts_with("..") || self.excludes(&name);
        let is_glob = Pattern::escape(&folders.text) != folders.text;
        let is_excused = if is_exclusion { is_glob || top.join(&name).exists() } else { is_elsewhere };
        if found.is_empty() && !is_excused {
            let error = Diagnostic::error(format!("`{}` matches no stack", folders.text)).at(&folders.span);
            return Err(error.suggest(&name, stacks, "give the path of a root module, from the folder of this file"));
        }
        Ok(found)
    }
}

fn pattern(folder: &str, folders: &Folders) -> Result<Pattern, Diagnostic> {
    Pattern::new(&path_from_top(&Pattern::escape(folder), &folders.text)).map_err(|error| {
        Diagnostic::error(format!("`{}` is not a path or a glob: {}", folders.text, error.msg))
            .at(&folders.span)
            .help("write `*` for any name, and `**` for any number of folders")
    })
}

fn matches(pattern: &Pattern, folder: &str) -> bool {
    pattern.matches_with(folder, MatchOptions { require_literal_separator: true, ..MatchOptions::new() })
}
