//! `settle fmt`

use std::fs;
use std::path::{Component, Path, PathBuf};

use settle_syntax::{Diagnostic, Diagnostics, SourceFile};
use similar::TextDiff;

use super::context::Context;
use super::exit::{CommandResult, Exit};
use crate::arguments::FmtFlags;

const ENDINGS: [&str; 7] = [".tf", ".tofu", ".tfvars", ".tftest.hcl", ".tofutest.hcl", ".tfmock.hcl", ".tfquery.hcl"];

pub fn run(context: &Context, flags: &FmtFlags) -> CommandResult {
    let mut run = Run { context, flags, errors: Diagnostics::default(), found_unformatted: false };
    match flags.targets.as_slice() {
        [] => run.target(Path::new(".")),
        [dash] if dash == Path::new("-") => run.format(None),
        targets => targets.iter().for_each(|target| run.target(target)),
    }
    context.check_not_interrupted()?;
    let exit = match run.errors.is_empty() {
        false => Exit::FormatFailure,
        true if flags.check && run.found_unformatted => Exit::NotFormatted,
        true => Exit::Success,
    };
    context.report(run.errors);
    Ok(exit)
}

struct Run<'a> {
    context: &'a Context,
    flags: &'a FmtFlags,
    /// One file's mistake does not keep the others from being formatted.
    errors: Diagnostics,
    found_unformatted: bool,
}

impl Run<'_> {
    fn target(&mut self, path: &Path) {
        match fs::metadata(path) {
            Err(error) => self.errors.push(file_error("read", path, &error)),
            Ok(metadata) if metadata.is_dir() => self.folder(path),
            Ok(_) if has_native_syntax(path) => self.format(Some(path)),
            Ok(_) => self.errors.push(
                Diagnostic::error(format!("`{}` is not a file that can be formatted", path.display()))
                    .help(format!("name files that end in {}, or pass - to read standard input", ENDINGS.join(", "))),
            ),
        }
    }

    fn folder(&mut self, folder: &Path) {
        let entries = fs::read_dir(folder).and_then(Iterator::collect::<Result<Vec<_>, _>>);
        let mut entries =
            self.errors.take(entries.map_err(|error| file_error("read", folder, &error))).unwrap_or_default();
        entries.retain(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
        entries.sort_by_key(fs::DirEntry::file_name);
        for entry in entries.iter().take_while(|_| !self.context.root.stop.is_cancelled()) {
            // A link to a folder is not followed, so a circle of them ends.
            match entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                true if self.flags.recursive => self.folder(&entry.path()),
                false if has_native_syntax(&entry.path()) => self.format(Some(&entry.path())),
                _ => {}
            }
        }
    }

    /// Without a path, formats standard input.
    fn format(&mut self, path: Option<&Path>) {
        let outcome = match path {
            Some(path) => self.file(path),
            None => self.standard_input(),
        };
        self.found_unformatted |= self.errors.take(outcome).unwrap_or(false);
    }

    /// Tells whether the file needs a change.
    fn file(&self, path: &Path) -> Result<bool, Diagnostics> {
        let FmtFlags { check, diff, list, write, .. } = *self.flags;
        let file = SourceFile::read(path, &relative(path, &self.context.root.path).to_string_lossy())?;
        let formatted = settle_syntax::format(&file)?;
        let differs = formatted != file.text;
        if differs && list {
            self.context.terminal.print_data(format!("{}\n", file.name))?;
        }
        if differs && write && !check {
            fs::write(path, &formatted).map_err(|error| file_error("write", path, &error))?;
        }
        if differs && diff {
            self.context.terminal.print_data(unified_diff(&file, &formatted))?;
        }
        if !(list || write || diff || check) {
            self.print_content(&formatted)?;
        }
        Ok(differs)
    }

    fn standard_input(&self) -> Result<bool, Diagnostics> {
        let text = crate::stdio::read_all().and_then(|bytes| std::io::read_to_string(bytes.as_slice()));
        let file = SourceFile::new("<stdin>", text.map_err(|error| file_error("read", Path::new("<stdin>"), &error))?);
        let formatted = settle_syntax::format(&file)?;
        match (self.flags.check, self.flags.diff) {
            (true, _) => {}
            (false, true) => self.context.terminal.print_data(unified_diff(&file, &formatted))?,
            (false, false) => self.print_content(&formatted)?,
        }
        Ok(formatted != file.text)
    }

    /// As with tofu, what is printed ends in a newline even if the file does not.
    fn print_content(&self, text: &str) -> Result<(), Diagnostic> {
        self.context.terminal.print_data(format!("{}\n", text.strip_suffix('\n').unwrap_or(text)))
    }
}

fn has_native_syntax(path: &Path) -> bool {
    ENDINGS.iter().any(|ending| path.as_os_str().as_encoded_bytes().ends_with(ending.as_bytes()))
}

fn unified_diff(file: &SourceFile, formatted: &str) -> String {
    let diff = TextDiff::from_lines(file.text.as_str(), formatted);
    diff.unified_diff().header(&format!("old/{}", file.name), &format!("new/{}", file.name)).to_string()
}

/// The shortest way to write `path` from the absolute `folder`, without looking at links.
fn relative(path: &Path, folder: &Path) -> PathBuf {
    let mut absolute = PathBuf::new();
    for component in folder.join(path).components() {
        match component {
            Component::ParentDir => drop(absolute.pop()),
            other => absolute.push(other),
        }
    }
    let shared = absolute.components().zip(folder.components()).take_while(|(a, b)| a == b).count();
    let upward = folder.components().skip(shared).map(|_| Component::ParentDir);
    upward.chain(absolute.components().skip(shared)).collect()
}

fn file_error(verb: &str, path: &Path, error: &std::io::Error) -> Diagnostic {
    let failure = Diagnostic::error(format!("cannot {verb} `{}`", path.display()));
    failure.detail(error.to_string()).help("check the path and its permissions")
}
