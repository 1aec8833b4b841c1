//! The `kubernetes` backend: a Secret for each workspace, locked by a Lease.

mod access;
mod api;
mod exec;
mod kubeconfig;
mod lease;
mod login;
mod oidc;
mod secrets;
mod yaml;

use std::io;

use async_trait::async_trait;
use serde_json::{Map, Value as Json};
use settle_service::Arguments;
use settle_state::LockInfo;
use settle_syntax::Diagnostic;

use self::api::Api;
use crate::remote::{Attempt, Remote};

/// The start of a Secret's name, the key of its data, and the label that marks it.
const STATE: &str = "tfstate";
const SUFFIX_LABEL: &str = "tfstateSecretSuffix";
const WORKSPACE_LABEL: &str = "tfstateWorkspace";
const LONGEST_LABEL: usize = 63;
const NAMING_RULE: &str = "use up to 63 lower-case letters, digits, `-` and `.`, with a letter or a digit at each end";
/// How often a call starts over because the object changed under it.
const MOST_TRIES: usize = 5;

pub(crate) struct Kubernetes {
    api: Api,
    namespace: String,
    suffix: String,
    labels: Vec<(String, String)>,
}

/// The objects of one state.
struct Workspace<'a> {
    backend: &'a Kubernetes,
    name: &'a str,
    secret_name: String,
}

/// An empty one counts as absent, as in Go.
fn text_of(value: &Json) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

fn given(value: &Json) -> Option<String> {
    text_of(value).map(str::to_owned)
}

fn keeps_changing(kind: &str) -> io::Error {
    io::Error::other(format!("something else keeps changing the {kind}"))
}

/// Whether it can be both a part of an object's name and a label.
fn is_name(text: &str) -> bool {
    let is_allowed = |it: char| it.is_ascii_lowercase() || it.is_ascii_digit() || it == '-';
    let is_word = |word: &str| !word.is_empty() && word.chars().all(is_allowed) && word.trim_matches('-') == word;
    text.len() <= LONGEST_LABEL && text.split('.').all(is_word)
}

impl Kubernetes {
    pub fn new(arguments: Arguments) -> Result<Self, Diagnostic> {
        let suffix = arguments.required("secret_suffix", &[])?;
        let namespace = arguments.text_or("namespace", &["KUBE_NAMESPACE"]).unwrap_or("default".to_owned());
        for (argument, text) in [("secret_suffix", &suffix), ("namespace", &namespace)] {
            if !is_name(text) {
                return Err(arguments.invalid(argument, NAMING_RULE));
            }
        }
        let (access, login) = access::resolve(arguments)?;
        Ok(Self { api: Api::new(access, login), namespace, suffix, labels: arguments.pairs("labels") })
    }

    fn secrets(&self) -> String {
        format!("/api/v1/namespaces/{}/secrets", self.namespace)
    }

    fn secret_name(&self, workspace: &str) -> String {
        format!("{STATE}-{workspace}-{}", self.suffix)
    }

    fn secret_path(&self, workspace: &str) -> String {
        format!("{}/{}", self.secrets(), self.secret_name(workspace))
    }

    fn workspace<'a>(&'a self, name: &'a str) -> io::Result<Workspace<'a>> {
        if !is_name(name) {
            return Err(io::Error::other(format!("Kubernetes cannot name a workspace `{name}`: {NAMING_RULE}")));
        }
        Ok(Workspace { backend: self, name, secret_name: self.secret_name(name) })
    }

    /// The server finds no Secret in a namespace that does not exist. Few roles may ask, so only a plain no counts.
    async fn check_namespace(&self) -> io::Result<()> {
        match self.api.get(&format!("/api/v1/namespaces/{}", self.namespace)).await {
            Ok(None) => Err(io::Error::other(format!("there is no namespace `{}`", self.namespace))),
            _ => Ok(()),
        }
    }
}

impl Workspace<'_> {
    fn labels(&self) -> Map<String, Json> {
        let Kubernetes { suffix, labels, .. } = self.backend;
        let own = [
            (STATE, "true"),
            (SUFFIX_LABEL, suffix),
            (WORKSPACE_LABEL, self.name),
            ("app.kubernetes.io/managed-by", "terraform"),
        ];
        let given = labels.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        own.into_iter().chain(given).map(|(name, value)| (name.to_owned(), value.into())).collect()
    }

    /// The name alone does not tell, since both the workspace and the suffix may have a `-`.
    fn owns(&self, object: &Json) -> bool {
        let ours = self.labels();
        [SUFFIX_LABEL, WORKSPACE_LABEL].iter().all(|name| object["metadata"]["labels"].get(name) == ours.get(*name))
    }
}

#[async_trait]
impl Remote for Kubernetes {
    fn locate(&self, workspace: &str) -> String {
        self.api.name() + &self.secret_path(workspace)
    }

    fn place_within_cluster(&self, workspace: &str) -> Option<String> {
        Some(self.secret_path(workspace))
    }

    async fn workspaces(&self) -> io::Result<Vec<String>> {
        let secrets = self.api.list(&self.secrets(), &format!("{STATE}=true,{SUFFIX_LABEL}={}", self.suffix)).await?;
        if secrets.is_empty() {
            self.check_namespace().await?;
        }
        let name_in = |secret: &Json| {
            let name = text_of(&secret["metadata"]["labels"][WORKSPACE_LABEL])?;
            (secret["metadata"]["name"] == self.secret_name(name)).then(|| name.to_owned())
        };
        Ok(secrets.iter().filter_map(name_in).collect())
    }

    async fn read(&self, workspace: &str) -> io::Result<Vec<u8>> {
        match self.workspace(workspace)?.read().await? {
            Some(state) => Ok(state),
            None => self.check_namespace().await.map(|()| Vec::new()),
        }
    }

    async fn write(&self, workspace: &str, bytes: &[u8]) -> io::Result<()> {
        self.workspace(workspace)?.write(bytes).await
    }

    async fn delete(&self, workspace: &str) -> io::Result<()> {
        let workspace = self.workspace(workspace)?;
        workspace.delete_secrets().await?;
        workspace.delete_lease().await
    }

    async fn try_lock(&self, workspace: &str, lock: &LockInfo) -> io::Result<Attempt> {
        self.workspace(workspace)?.lock(lock).await
    }

    async fn unlock(&self, workspace: &str, lock: &LockInfo) -> io::Result<bool> {
        self.workspace(workspace)?.unlock(lock).await
    }

    fn why_no_forced_unlock(&self) -> Option<&'static str> {
        None
    }
}
