//! Which stacks a changed file bears on. In doubt a stack is chosen, since that costs only a plan.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use settle_config::Config;
use settle_project::places::resolved;
use settle_project::{RootFolder, SETTINGS_FILE, VariableSource};
use settle_syntax::Diagnostic;
use settle_sys::paths::slashed;
use walkdir::{DirEntry, WalkDir};

use super::Stack;
use super::discovery::is_config_file;
use super::git::ChangedFile;
use crate::names::upwards;

/// What a stack is made from, besides its own folder.
#[derive(Default)]
struct Sources {
    /// Each stands for all beneath it that no stack has to itself.
    paths: BTreeSet<PathBuf>,
    /// Its modules could not be loaded, so they may be anywhere.
    is_incomplete: bool,
}

pub(super) fn stacks(
    top: &RootFolder,
    stacks: &BTreeMap<String, Stack>,
    configs: &BTreeMap<String, Option<Config>>,
    files: &[ChangedFile],
) -> BTreeSet<String> {
    let folders: BTreeSet<&Path> = stacks.values().map(|stack| &*stack.root.path).collect();
    let data_folder = top.data_folder();
    let written = files.iter().filter(|file| !is_made_by_a_run(file, &data_folder));
    let files: Vec<(&Path, Option<&Path>)> =
        written.map(|file| (&*file.path, file.path.ancestors().find(|it| folders.contains(it)))).collect();
    warn_of_removed_stacks(top, &files);
    let has_changed = |(name, stack): &(&String, &Stack)| {
        let sources = sources(top, name, stack, configs.get(*name).and_then(Option::as_ref));
        files.iter().any(|(file, home)| {
            let mut within_home = file
                .ancestors()
                .take(home.map_or(usize::MAX, |home| file.ancestors().count() - home.ancestors().count() + 1));
            *home == Some(&*stack.root.path)
                || (file.starts_with(&stack.root.path) && !is_config(file))
                || (sources.is_incomplete && home.is_none())
                || within_home.any(|path| sources.paths.contains(path))
        })
    };
    stacks.iter().filter(has_changed).map(|(name, _)| name.clone()).collect()
}

/// Not every repository ignores these.
fn is_made_by_a_run(file: &ChangedFile, data_folder: &Path) -> bool {
    let name = file.path.file_name().unwrap_or_default().to_string_lossy();
    let beside_state = name.split_once(".tfstate").map(|(_, rest)| rest);
    beside_state
        .is_some_and(|it| it.is_empty() || it.ends_with("backup") || it.starts_with(".journal") || it == ".lock.info")
        || file.path.ancestors().any(|folder| folder.ends_with(data_folder))
        || (!file.is_tracked && (name == ".terraform.lock.hcl" || name.ends_with("plan")))
}

fn sources(top: &RootFolder, name: &str, stack: &Stack, config: Option<&Config>) -> Sources {
    let root = &stack.root;
    let var_files = root.parameters.variables.iter().filter_map(|source| match source {
        VariableSource::File(file) => Some(file),
        VariableSource::Value(_) => None,
    });
    let backend_files = stack.backend_config.iter().filter(|it| !it.contains('='));
    let mut paths: Vec<PathBuf> = var_files.chain(backend_files).map(|file| root.path.join(file)).collect();
    paths.extend(upwards(name).map(|folder| top.path.join(folder).join(SETTINGS_FILE)));
    let mut folders = BTreeSet::from([root.path.clone()]);
    for (file, text) in config.iter().flat_map(|config| &config.files).filter(|(file, _)| !file.starts_with('#')) {
        let path = root.path.join(file);
        let folder = path.parent().unwrap_or(&root.path).to_owned();
        // A function's path starts from the stack, unless `path.module` is put before it.
        paths.extend(paths_leading_out(text).flat_map(|way| [folder.join(way), root.path.join(way)]));
        paths.extend([path, folder.clone()]);
        folders.insert(folder);
    }
    paths.extend(folders.iter().flat_map(|folder| links_under(folder)));
    Sources {
        paths: paths.iter().map(|path| resolved(path)).collect(),
        is_incomplete: config.is_none_or(|config| config.modules.len() == 1 && !config.root().calls.is_empty()),
    }
}

fn links_under(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let is_searched = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !entry.file_type().is_dir() || !(name.starts_with('.') || name == "node_modules")
    };
    let entries = WalkDir::new(folder).into_iter().filter_entry(is_searched).flatten();
    entries.filter(DirEntry::path_is_symlink).map(DirEntry::into_path)
}

/// As in `file("../shared/policy.json")`. Of a path with an interpolation, it gives the folder before that.
fn paths_leading_out(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices("../").filter(|(at, _)| !text[..*at].ends_with("../")).filter_map(|(at, _)| {
        let rest = &text[at..];
        let (path, after) = rest.split_at(rest.find(['"', '$', '*', '\n']).unwrap_or(rest.len()));
        if after.starts_with(['$', '*']) { path.rsplit_once('/').map(|(folder, _)| folder) } else { Some(path) }
    })
}

fn is_config(path: &Path) -> bool {
    is_config_file(&path.file_name().unwrap_or_default().to_string_lossy())
}

/// Nothing plans a folder that is gone, so its objects stay.
fn warn_of_removed_stacks(top: &RootFolder, files: &[(&Path, Option<&Path>)]) {
    let has_config = |folder: &Path| folder.read_dir().into_iter().flatten().flatten().any(|it| is_config(&it.path()));
    let emptied = files.iter().filter(|(file, _)| is_config(file)).filter_map(|(file, _)| file.parent());
    for folder in emptied.collect::<BTreeSet<_>>().into_iter().filter(|folder| !has_config(folder)) {
        if let Ok(name) = folder.strip_prefix(&top.path) {
            let warning = Diagnostic::warning(format!("`{}` has no configuration files any more", slashed(name)));
            top.warnings
                .push(warning.help("if it was a stack that still has objects, put it back and destroy it first"));
        }
    }
}
