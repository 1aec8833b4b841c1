//! Which login goes with a repository: the `oci_credentials` and `oci_default_credentials` blocks, and Docker's files.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use settle_syntax::Diagnostic;

use super::{RepositoryName, docker};
use crate::cli_syntax::{Item, invalid, text};

const HELPER: &str = "docker_credentials_helper";

#[derive(Clone)]
pub enum Secret {
    Password { user: String, password: String },
    Tokens { access: Option<String>, refresh: String },
}

#[derive(Clone)]
pub enum Source {
    Given(Secret),
    /// The end of the name of a program.
    Helper(String),
}

/// A login, and the repositories that it is for: all, if it has no prefix.
pub type Rule = (Option<RepositoryName>, Source);

#[derive(Default)]
pub struct OciLogins {
    blocks: Vec<Rule>,
    default_helper: Option<Source>,
    usual_files: Vec<PathBuf>,
    /// These stand in place of the usual ones, and must be readable.
    named_files: Option<Vec<PathBuf>>,
    /// It stops only the commands that need a login.
    mistake: Option<Diagnostic>,
}

impl Source {
    pub fn secret(&self, registry: &str) -> Result<Option<Secret>, Diagnostic> {
        match self {
            Source::Given(secret) => Ok(Some(secret.clone())),
            Source::Helper(name) => docker::ask_helper(name, registry),
        }
    }
}

impl OciLogins {
    pub fn new(path: &dyn Fn(&str) -> Option<PathBuf>) -> Self {
        Self { usual_files: docker::usual_files(path), ..Self::default() }
    }

    pub fn add_block(&mut self, block: &Item) {
        for label in block.value.items() {
            match rule(label) {
                Ok(rule) => self.blocks.push(rule),
                Err(mistake) => _ = self.mistake.get_or_insert(mistake),
            }
        }
    }

    /// Paths in the block start from the folder of its `file`.
    pub fn add_defaults(&mut self, block: &Item, file: &Path) {
        if let Err(mistake) = self.read_defaults(block, file.parent().unwrap_or(file)) {
            self.mistake.get_or_insert(mistake);
        }
    }

    fn read_defaults(&mut self, block: &Item, folder: &Path) -> Result<(), Diagnostic> {
        self.default_helper = argument(block, HELPER)?.map(Source::Helper);
        let discovers = !matches!(argument(block, "discover_ambient_credentials")?.as_deref(), Some("false" | "0"));
        self.named_files = match block.value.get("docker_style_config_files") {
            Some(files) if !discovers => {
                let summary = "`docker_style_config_files` cannot go with `discover_ambient_credentials = false`";
                return Err(invalid(&files.span, summary));
            }
            Some(files) => {
                let paths = files.value.elements().iter().map(|path| Ok(folder.join(text(files, path)?)));
                Some(paths.collect::<Result<_, Diagnostic>>()?)
            }
            None => (!discovers).then(Vec::new),
        };
        Ok(())
    }

    /// The one with the longest prefix. Among equals, the CLI configuration comes first, and then each file in turn.
    pub fn choose(&self, name: &RepositoryName) -> Result<Option<Source>, Diagnostic> {
        self.mistake.clone().map_or(Ok(()), Err)?;
        let mut rules = self.blocks.clone();
        rules.extend(self.default_helper.clone().map(|helper| (None, helper)));
        for file in self.named_files.as_ref().unwrap_or(&self.usual_files) {
            match docker::rules(file) {
                Ok(more) => rules.extend(more),
                Err(error) if self.named_files.is_some() => return Err(error),
                // The usual files belong to other programs.
                Err(_) => {}
            }
        }
        let fit = |(prefix, source): Rule| Some((prefix.map_or(Some(0), |prefix| name.parts_in(&prefix))?, source));
        Ok(rules.into_iter().filter_map(fit).min_by_key(|(parts, _)| Reverse(*parts)).map(|(_, source)| source))
    }
}

fn rule(block: &Item) -> Result<Rule, Diagnostic> {
    let mistake = |summary: &str| invalid(&block.span, &format!("`oci_credentials` {summary}"));
    let prefix = RepositoryName::parse_prefix(&block.name).ok_or_else(|| {
        mistake("must be labelled with a registry's host, and perhaps the start of a repository's path")
    })?;
    let [user, password, access, refresh, helper] =
        ["username", "password", "access_token", "refresh_token", HELPER].map(|name| argument(block, name));
    let source = match (user?, password?, access?, refresh?, helper?) {
        (Some(user), Some(password), None, None, None) => Source::Given(Secret::Password { user, password }),
        (None, None, Some(access), Some(refresh), None) => {
            Source::Given(Secret::Tokens { access: Some(access).filter(|it| !it.is_empty()), refresh })
        }
        (None, None, None, None, Some(helper)) if prefix.path.is_empty() => Source::Helper(helper),
        (None, None, None, None, Some(_)) => return Err(mistake("can name a helper only for a whole registry")),
        _ => {
            let kinds = format!("`username` and `password`, or `access_token` and `refresh_token`, or `{HELPER}`");
            return Err(mistake(&format!("must have {kinds}")));
        }
    };
    Ok((Some(prefix), source))
}

fn argument(block: &Item, name: &str) -> Result<Option<String>, Diagnostic> {
    block.value.get(name).map(|item| text(item, &item.value).map(String::from)).transpose()
}
