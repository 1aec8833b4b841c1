//! The tokens for registry hosts: from variables, from the CLI configuration, or from a credentials helper.

mod file;
mod helper;

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use settle_syntax::Diagnostic;

use self::helper::Helper;
use crate::cli_syntax::{Item, labelled, text};
use crate::hosts::normal;
use crate::http::Bearer;

/// Hosts go by their [`normal`] names.
#[derive(Default)]
pub struct Credentials {
    of_variables: BTreeMap<String, String>,
    of_files: BTreeMap<String, String>,
    /// `credentials.tfrc.json`, and whether it is among the files that are read.
    file: Option<(PathBuf, bool)>,
    helper_folders: Vec<PathBuf>,
    helper: Option<Helper>,
    /// As in OpenTofu, a helper that is not installed is passed over.
    missing_helper: Option<String>,
}

/// Where `login` keeps a host's token.
pub enum TokenStore<'a> {
    File(PathBuf),
    Helper(&'a Helper),
}

impl Credentials {
    pub fn new(file: Option<(PathBuf, bool)>, helper_folders: Vec<PathBuf>) -> Self {
        Self { file, helper_folders, ..Self::default() }
    }

    /// `TF_TOKEN_my__registry_example_com` is for `my-registry.example.com`.
    pub fn add_variables(&mut self, variables: impl Iterator<Item = (String, String)>) {
        for (name, token) in variables.filter(|(_, token)| !token.is_empty()) {
            if let Some(host) = name.strip_prefix("TF_TOKEN_") {
                self.of_variables.insert(normal(&host.replace("__", "-").replace('_', ".")), token);
            }
        }
    }

    pub fn add_block(&mut self, block: &Item) -> Result<(), Diagnostic> {
        for (host, token) in labelled(block, "token") {
            self.of_files.insert(normal(host), text(token, &token.value)?.into());
        }
        Ok(())
    }

    /// Of several, the first that is installed counts.
    pub fn add_helper(&mut self, block: &Item) -> Result<(), Diagnostic> {
        for label in block.value.items() {
            let words = label
                .value
                .get("args")
                .into_iter()
                .flat_map(|args| args.value.elements().iter().map(move |word| text(args, word).map(String::from)));
            let found = Helper::find(&label.name, words.collect::<Result<_, _>>()?, &self.helper_folders);
            self.helper = self.helper.take().or(found);
            self.missing_helper = self.helper.is_none().then(|| label.name.clone());
        }
        Ok(())
    }

    pub fn token(&self, host: &str) -> Result<Option<Bearer>, Diagnostic> {
        match (self.of_variables.get(host).or(self.of_files.get(host)), &self.helper) {
            (None, Some(helper)) => Ok(helper.get(host)?.map(Bearer)),
            (token, _) => Ok(token.cloned().map(Bearer)),
        }
    }

    /// Adds to the error of a request what may have left it without a token.
    pub fn explain(&self, mut error: Diagnostic) -> Diagnostic {
        if let Some(name) = &self.missing_helper {
            error.detail = format!("{} {}", error.detail, helper::absence(name)).trim().into();
        }
        error
    }

    /// A token that is in the file stays there, since it would outrank the helper's.
    pub fn store_for(&self, host: &str) -> Result<TokenStore<'_>, Diagnostic> {
        let is_in_file = || self.file.as_ref().is_some_and(|(path, _)| file::has(path, host));
        match (self.of_files.contains_key(host), &self.helper, &self.file) {
            (true, ..) if !is_in_file() => Err(Diagnostic::error(format!(
                "the token for `{host}` is in a `credentials` block that settle did not write"
            ))
            .help("revoke that token, and remove the block from the CLI configuration")),
            (false, Some(helper), _) => Ok(TokenStore::Helper(helper)),
            (_, _, Some((path, _))) => Ok(TokenStore::File(path.clone())),
            _ => Err(Diagnostic::error("there is no home folder to keep tokens in").help("set `TF_TOKEN_<host>`")),
        }
    }

    /// What keeps the store from being what the user expects, or from deciding the host's token.
    pub fn warnings(&self, host: &str, store: &TokenStore) -> Vec<Diagnostic> {
        let outranked = self.of_variables.contains_key(host).then(|| {
            Diagnostic::warning(format!("a `TF_TOKEN_` variable holds a token for `{host}`, and outranks a stored one"))
                .help("unset the variable")
        });
        let unread = matches!((store, &self.file), (TokenStore::File(_), Some((_, false)))).then(|| {
            Diagnostic::warning("`credentials.tfrc.json` is not read while `TF_CLI_CONFIG_FILE` names another file")
                .help("unset the variable, or keep the token in that file")
        });
        let missing = self.missing_helper.as_ref().map(|name| {
            Diagnostic::warning("the credentials helper is passed over")
                .detail(helper::absence(name))
                .help("install it, or remove the `credentials_helper` block")
        });
        [outranked, unread, missing].into_iter().flatten().collect()
    }
}

impl TokenStore<'_> {
    pub fn store(&self, host: &str, token: &str) -> Result<(), Diagnostic> {
        match self {
            TokenStore::File(path) => file::set(path, host, Some(token)),
            TokenStore::Helper(helper) => helper.store(host, token),
        }
    }

    /// False if there is known to be nothing to forget.
    pub fn forget(&self, host: &str) -> Result<bool, Diagnostic> {
        match self {
            TokenStore::File(path) if !file::has(path, host) => Ok(false),
            TokenStore::File(path) => file::set(path, host, None).map(|()| true),
            TokenStore::Helper(helper) => helper.forget(host).map(|()| true),
        }
    }
}

impl fmt::Display for TokenStore<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            TokenStore::File(path) => write!(f, "the file {}", path.display()),
            TokenStore::Helper(helper) => write!(f, "the credentials helper `{}`", helper.name),
        }
    }
}
