//! The logins that Docker, Podman and ORAS keep: in their files, and in credential helpers.

use std::io;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value as Json;
use settle_syntax::Diagnostic;

use super::RepositoryName;
use super::logins::{Rule, Secret, Source};
use super::name::DOCKER_HUB;
use crate::{file_error, program};

const NO_LOGIN: &str = "credentials not found in native keychain";
/// In place of a user, it says that the secret is a refresh token.
const TOKEN_USER: &str = "<token>";
/// Under this name `docker login` keeps the login for Docker Hub.
const HUB_SERVER: &str = "https://index.docker.io/v1/";

/// In the order of their precedence.
pub fn usual_files(path: &dyn Fn(&str) -> Option<PathBuf>) -> Vec<PathBuf> {
    let in_home = |within: &str| path("HOME").map(|home| home.join(within));
    let (root, within) = settle_sys::CONTAINER_LOGINS;
    let first = path(root).map(|root| root.join(within));
    let folders = [first, path("XDG_CONFIG_HOME").or_else(|| in_home(".config"))].into_iter().flatten();
    let of_docker = [".docker/config.json", ".dockercfg"].into_iter().filter_map(in_home);
    folders.map(|folder| folder.join("containers/auth.json")).chain(of_docker).collect()
}

pub fn rules(file: &Path) -> Result<Vec<Rule>, Diagnostic> {
    let read = || -> io::Result<Json> {
        Ok(serde_json::from_str(std::fs::read_to_string(file)?.trim_start_matches('\u{feff}'))?)
    };
    let document = read().map_err(file_error("read", file))?;
    let helper = |name: &Json| Some(Source::Helper(name.as_str().filter(|name| !name.is_empty())?.into()));
    let section = |name: &str, source: &dyn Fn(&Json) -> Option<Source>| -> Vec<Rule> {
        let entries = document[name].as_object().into_iter().flatten();
        let prefix = |key: &str| RepositoryName::parse_prefix(if key == HUB_SERVER { DOCKER_HUB } else { key });
        entries.filter_map(|(key, entry)| Some((Some(prefix(key)?), source(entry)?))).collect()
    };
    let mut rules = section("auths", &|entry| stored_secret(entry).map(Source::Given));
    rules.extend(section("credHelpers", &helper));
    rules.extend(helper(&document["credsStore"]).map(|helper| (None, helper)));
    Ok(rules)
}

/// An entry with no secret only notes that a helper has one.
fn stored_secret(entry: &Json) -> Option<Secret> {
    let pair = || String::from_utf8(BASE64_STANDARD.decode(entry["auth"].as_str()?).ok()?).ok();
    let pair = pair().unwrap_or_default();
    match (pair.split_once(':'), entry["identitytoken"].as_str().filter(|token| !token.is_empty())) {
        (None | Some((_, "")), Some(token)) => Some(Secret::Tokens { access: None, refresh: token.into() }),
        (login, _) => login.map(|(user, password)| Secret::Password { user: user.into(), password: password.into() }),
    }
}

pub fn ask_helper(name: &str, registry: &str) -> Result<Option<Secret>, Diagnostic> {
    let helper = format!("docker-credential-{name}");
    let failure = |cause: String| {
        Diagnostic::error(format!("`{helper}` cannot give the login for `{registry}`"))
            .detail(cause)
            .help("check the helper, which the CLI configuration or Docker's `config.json` names")
    };
    if name.contains(['/', '\\']) {
        return Err(failure("The name of a helper cannot be a path.".into()));
    }
    let server = if registry == DOCKER_HUB { HUB_SERVER.into() } else { format!("https://{registry}") };
    let output = program::ask(settle_sys::program(&helper).arg("get"), &server)
        .map_err(|error| failure(format!("It cannot be run: {error}.")))?;
    if !output.status.success() {
        // By the protocol, a helper complains on its standard output.
        let said = if output.stdout.trim_ascii().is_empty() { &output.stderr } else { &output.stdout };
        let complaint = program::complaint(&output, said);
        return if complaint == NO_LOGIN { Ok(None) } else { Err(failure(complaint)) };
    }
    let answer: Json =
        serde_json::from_slice(&output.stdout).map_err(|error| failure(format!("Its answer is not JSON: {error}.")))?;
    // Go reads names in any case, so helpers need not agree on one.
    let field = |name: &str| answer.as_object()?.iter().find(|(key, _)| key.eq_ignore_ascii_case(name))?.1.as_str();
    Ok(match ["Username", "Secret"].map(|name| field(name).unwrap_or_default()) {
        ["", ""] => None,
        [TOKEN_USER, token] => Some(Secret::Tokens { access: None, refresh: token.into() }),
        [user, password] => Some(Secret::Password { user: user.into(), password: password.into() }),
    })
}
