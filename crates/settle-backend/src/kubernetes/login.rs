//! The ways to log in to an API server.
//!
//! kube's own are not used. They run a plugin three times, quote its output in errors, renew nothing after a 401, and
//! use up the kubeconfig's refresh token without storing the next.

use std::path::{Path, PathBuf};
use std::{fs, io};

use jiff::{SignedDuration, Timestamp};

use super::exec::Plugin;
use super::oidc::Oidc;

/// The kubelet replaces a pod's token well before it expires.
const TOKEN_FILE_INTERVAL: SignedDuration = SignedDuration::from_mins(1);

pub(super) enum Login {
    None,
    /// The value of `Authorization`.
    Header(String),
    TokenFile {
        path: PathBuf,
        /// It stands in while the file is missing or empty.
        last: Option<String>,
    },
    Plugin(Plugin),
    Oidc(Oidc),
}

#[derive(Default)]
pub(super) struct Credentials {
    pub authorization: Option<String>,
    /// A certificate and its key.
    pub identity: Option<(Vec<u8>, Vec<u8>)>,
    pub expiry: Option<Timestamp>,
}

impl Credentials {
    pub fn bearer(token: &str, expiry: Option<Timestamp>) -> Self {
        Self { authorization: Some(format!("Bearer {}", token.trim())), identity: None, expiry }
    }
}

fn read_token(path: &Path) -> io::Result<String> {
    let failure = |cause: &str| io::Error::other(format!("cannot read the token in `{}`: {cause}", path.display()));
    let text = fs::read_to_string(path).map_err(|error| failure(&error.to_string()))?;
    match text.trim_start_matches('\u{feff}').trim() {
        "" => Err(failure("the file is empty")),
        token => Ok(token.to_owned()),
    }
}

impl Login {
    pub async fn credentials(&mut self) -> io::Result<Credentials> {
        match self {
            Self::None => Ok(Credentials::default()),
            Self::Header(value) => Ok(Credentials { authorization: Some(value.clone()), ..Credentials::default() }),
            Self::TokenFile { path, last } => {
                let token = read_token(path).or_else(|error| last.clone().ok_or(error))?;
                let expiry = Timestamp::now().checked_add(TOKEN_FILE_INTERVAL).ok();
                Ok(Credentials::bearer(last.insert(token), expiry))
            }
            Self::Plugin(plugin) => plugin.run().await,
            Self::Oidc(oidc) => oidc.credentials().await,
        }
    }
}
