//! Modules in repositories, fetched by the user's own `git` or `hg` with the user's own credentials.

use std::ffi::OsString;
use std::io::Write;
use std::path::{self, Path};
use std::process::{Command, Stdio};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use settle_syntax::Diagnostic;
use settle_sys::program;
use tempfile::{NamedTempFile, TempPath};
use url::Url;

use super::source::{Remote, take_parameter};
use crate::file_error;
use crate::http::shown;

/// A git hook that runs settle passes these on, and they would point git at the user's own repository.
const REPOSITORY_VARIABLES: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"];

/// Makes `folder` a checkout of the `ref` that the address names. Paths in git's settings start from `project`.
pub fn clone_git(remote: &Remote, project: &Path, folder: &Path) -> Result<(), Diagnostic> {
    let mut url = remote.url.clone();
    let reference = take_parameter(&mut url, "ref");
    if reference.as_ref().is_some_and(|name| name.starts_with('-')) {
        return Err(Diagnostic::error("a git `ref` cannot start with `-`").help("name a branch, a tag or a commit"));
    }
    let depth = take_parameter(&mut url, "depth").and_then(|depth| depth.parse::<u32>().ok());
    let depth = depth.filter(|commits| *commits > 0).map(|commits| format!("--depth={commits}"));
    let key = take_parameter(&mut url, "sshkey").map(|key| key_file(&key)).transpose()?;
    take_parameter(&mut url, "archive");
    let git = |within: &Path, subcommand: &[&str]| {
        let mut command = program("git");
        command.args(subcommand).current_dir(within);
        REPOSITORY_VARIABLES.iter().for_each(|name| _ = command.env_remove(name));
        if let Some(key) = &key {
            command.env("GIT_SSH_COMMAND", ssh_command(key));
        }
        command
    };
    let (address, folder) =
        (remote.written_with(url.query()), &path::absolute(folder).map_err(file_error("write", folder))?);
    let help = "check the address, the `ref` and your access; with `depth`, `ref` must be a branch or a tag";
    let run = |command: &mut Command| run(command, &address, &url, help);
    // A shallow clone has to name its branch or tag at once. A full one can go on to any commit.
    let branch = reference.as_ref().filter(|_| depth.is_some()).map(|name| format!("--branch={name}"));
    run(git(project, &["clone", "--quiet"]).args(&depth).args(&branch).args(["--", &address]).arg(folder))?;
    if let Some(reference) = reference.filter(|_| branch.is_none()) {
        run(&mut git(folder, &["checkout", "--quiet", &reference, "--"]))?;
    }
    if folder.join(".gitmodules").exists() {
        run(git(folder, &["submodule", "update", "--quiet", "--init", "--recursive"]).args(&depth))?;
    }
    Ok(())
}

/// Makes `folder` a checkout of the `rev` that the address names.
pub fn clone_mercurial(remote: &Remote, folder: &Path) -> Result<(), Diagnostic> {
    let mut url = remote.url.clone();
    let revision = take_parameter(&mut url, "rev");
    let address = remote.written_with(url.query());
    let run = |command: &mut Command| run(command, &address, &url, "check the address, the `rev` and your access");
    run(program("hg").args(["clone", "--noupdate", "--", &address]).arg(folder))?;
    run(program("hg").args(["update", "--"]).args(revision).current_dir(folder))
}

/// Only its owner can read the file, and dropping it removes it. It is closed, or Windows may refuse it to `ssh`.
fn key_file(encoded: &str) -> Result<TempPath, Diagnostic> {
    // In a query, `+` reads as a space.
    let key = STANDARD.decode(encoded.replace(' ', "+").replace(['\r', '\n'], "")).map_err(|_| {
        Diagnostic::error("the `sshkey` of a git source is not Base64").help("encode the key's file with `base64 -w0`")
    })?;
    let written = NamedTempFile::new().and_then(|mut file| file.write_all(&key).map(|()| file.into_temp_path()));
    written.map_err(file_error("write", &std::env::temp_dir()))
}

fn ssh_command(key: &Path) -> OsString {
    let mut command = std::env::var_os("GIT_SSH_COMMAND").filter(|it| !it.is_empty()).unwrap_or_else(|| "ssh".into());
    command.push(format!(" -i '{}'", key.to_string_lossy().replace('\'', r"'\''")));
    command
}

fn run(command: &mut Command, address: &str, url: &Url, help: &str) -> Result<(), Diagnostic> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output = command.stdin(Stdio::null()).output().map_err(|error| {
        Diagnostic::error(format!("cannot run `{program}`"))
            .detail(error.to_string())
            .help(format!("install {program}, and put it on the `PATH`"))
    })?;
    if output.status.success() {
        return Ok(());
    }
    let mut words = String::from_utf8_lossy(&output.stderr).trim().replace(address, &shown(url));
    // Over HTTP, the user's name is often a token.
    let user = Some(format!("{}@", url.username())).filter(|user| user != "@" && url.scheme().starts_with("http"));
    for secret in [url.password(), user.as_deref(), url.query()].into_iter().flatten().filter(|it| !it.is_empty()) {
        words = words.replace(secret, "…");
    }
    Err(Diagnostic::error(format!("{program} cannot fetch `{}`", shown(url))).detail(words).help(help))
}
