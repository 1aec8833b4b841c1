//! The folder within a package that follows `//` in a module's source.

use std::path::{Path, PathBuf};

use glob::Pattern;
use settle_net::clean_path;
use settle_syntax::Diagnostic;

/// `a://b//c?d` is the folder `c` within `a://b?d`.
pub fn split(text: &str) -> (String, &str) {
    let (path, query) = text.split_at(text.find('?').unwrap_or(text.len()));
    let start = path.find("://").map_or(0, |position| position + 3);
    match path[start..].split_once("//") {
        Some((before, within)) => (format!("{}{before}{query}", &path[..start]), within),
        None => (text.into(), ""),
    }
}

/// As the other engines record it, which keeps a `/` at the start, and a lone `.`.
pub fn clean(within: &str) -> Result<String, Diagnostic> {
    let clean = clean_path(within);
    if within.starts_with('/') {
        return Ok(format!("/{}", Vec::from_iter(clean.split('/').skip_while(|part| *part == "..")).join("/")));
    }
    if clean.split('/').next() == Some("..") {
        let error = Diagnostic::error("the folder after `//` leads outside the module's package");
        return Err(error.help("name a folder within the package"));
    }
    Ok(if clean.is_empty() && !within.is_empty() { ".".into() } else { clean })
}

/// The path of a sub-folder within a package. It may be a pattern that fits one folder.
pub fn find(package: &Path, within: &str) -> Result<PathBuf, Diagnostic> {
    let mut found = vec![PathBuf::new()];
    for part in within.split('/').filter(|part| !["", "."].contains(part)) {
        found = found.iter().flat_map(|folder| fitting(package, folder, part)).collect();
    }
    // A repository may hold links to anywhere.
    let is_inside = |folder: &Path| match (package.join(folder).canonicalize(), package.canonicalize()) {
        (Ok(folder), Ok(package)) => folder.starts_with(package),
        _ => false,
    };
    match &found[..] {
        [folder] if is_inside(folder) => Ok(folder.clone()),
        _ => Err(Diagnostic::error(format!("the module's package has no single folder `{}`", clean_path(within)))
            .help("check what follows `//` in `source`")),
    }
}

fn fitting(package: &Path, folder: &Path, part: &str) -> Vec<PathBuf> {
    let pattern = Pattern::new(&part.replace("[^", "[!").replace("**", "*")).ok();
    let fits = |name: &str| name == part || pattern.as_ref().is_some_and(|pattern| pattern.matches(name));
    let names = package.join(folder).read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name());
    let mut paths: Vec<_> = match part.contains(['*', '[']) {
        true => names.filter(|name| name.to_str().is_some_and(fits)).map(|name| folder.join(name)).collect(),
        false => vec![folder.join(part)],
    };
    paths.retain(|path| package.join(path).is_dir());
    paths
}
