//! The files that have changed since a git revision.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use settle_project::places::resolved;
use settle_syntax::Diagnostic;
use settle_sys::path_from_bytes;

pub(super) struct ChangedFile {
    /// Absolute. It may be gone.
    pub path: PathBuf,
    pub is_tracked: bool,
}

/// What this branch has done since it left `revision`, with what is not committed yet. What `revision` alone has
/// done since is not the branch's to undo.
pub(super) fn changed_files(folder: &Path, revision: &str) -> Result<Vec<ChangedFile>, Diagnostic> {
    let in_repository = |error: Diagnostic| error.help("-changed needs git, and a working folder within a repository");
    let top = git(folder, &["rev-parse", "--show-toplevel"]).map_err(in_repository)?;
    let top = resolved(&path_from_bytes(top.trim_ascii_end()));
    let named =
        git(&top, &["rev-parse", "--verify", "--end-of-options", &format!("{revision}^{{commit}}")]).map_err(|_| {
            Diagnostic::error(format!("git knows no commit `{revision}`"))
                .help("check the name; a shallow clone may have to fetch it first")
        })?;
    // A shallow clone may lack the common ancestor.
    let base = git(&top, &["merge-base", String::from_utf8_lossy(&named).trim(), "HEAD"]).unwrap_or(named);
    let base = String::from_utf8_lossy(&base);
    let tracked = git(&top, &["diff", "--name-only", "--no-renames", "--no-relative", "-z", base.trim(), "--"])?;
    let untracked = git(&top, &["ls-files", "--others", "--exclude-standard", "-z"])?;
    let listed = |list: &[u8], is_tracked| -> Vec<ChangedFile> {
        let names = list.split(|byte| *byte == 0).filter(|name| !name.is_empty());
        names.map(|name| ChangedFile { path: top.join(path_from_bytes(name)), is_tracked }).collect()
    };
    Ok(listed(&tracked, true).into_iter().chain(listed(&untracked, false)).collect())
}

fn git(folder: &Path, words: &[&str]) -> Result<Vec<u8>, Diagnostic> {
    let failure = |detail: String| {
        let error = Diagnostic::error(format!("`git {}` failed", words.first().unwrap_or(&"")));
        error.detail(detail).help("mend the repository, or leave out -changed")
    };
    let output = Command::new("git").args(words).current_dir(folder).stdin(Stdio::null()).output();
    let output = output.map_err(|error| failure(error.to_string()))?;
    match output.status.success() {
        true => Ok(output.stdout),
        false => Err(failure(String::from_utf8_lossy(&output.stderr).trim().to_owned())),
    }
}
