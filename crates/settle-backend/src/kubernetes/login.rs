//! The ways to log in to an API server.
//!
//! kube's own are not used. They run a plugin three times, quote its output in errors, renew nothing after a 401, and
//! use up the kubeconfig's refresh token without storing the next.

use std::path::PathBuf;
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
    TokenFile(PathBuf),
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

impl Login {
    pub async fn credentials(&mut self) -> io::Result<Credentials> {
        match self {
            Self::None => Ok(Credentials::default()),
            Self::Header(value) => Ok(Credentials { authorization: Some(value.clone()), ..Credentials::default() }),
            Self::TokenFile(path) => {
                let token = fs::read_to_string(&path).map_err(|error| {
                    io::Error::other(format!("cannot read the token in `{}`: {error}", path.display()))
                })?;
                let expiry = Timestamp::now().checked_add(TOKEN_FILE_INTERVAL).ok();
                Ok(Credentials::bearer(token.trim_start_matches('\u{feff}'), expiry))
            }
            Self::Plugin(plugin) => plugin.run().await,
            Self::Oidc(oidc) => oidc.credentials().await,
        }
    }
}
