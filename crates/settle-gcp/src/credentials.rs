//! The kinds of credentials, and requests under their current token.

use std::io;
use std::pin::Pin;
use std::time::Duration;

use reqwest::{Client, RequestBuilder, StatusCode};
use serde_json::Value as Json;
use settle_service::Reply;
use tokio::sync::Mutex;

use crate::federation::Federation;
use crate::impersonation::Impersonation;
use crate::key::Key;
use crate::metadata::MetadataServer;
use crate::refresh::Refresh;
use crate::token::Token;
use crate::web::{refusal, required, send_checked, text, within};

/// What a token may do, unless it is an impersonated account's. Roles are what narrows it.
pub(crate) const ANY_SERVICE: &str = "https://www.googleapis.com/auth/cloud-platform";

/// Where tokens come from.
pub(crate) enum Grant {
    Given(String),
    Key(Key),
    Refresh(Refresh),
    Federation(Box<Federation>),
    Impersonation(Box<Impersonation>),
    Metadata(MetadataServer),
}

impl Grant {
    /// Reads a credentials file.
    pub fn described_by(file: &Json, universe: &str) -> io::Result<Self> {
        let impersonating = |source| -> io::Result<Self> {
            Ok(Self::Impersonation(Box::new(Impersonation::described_by(file, Credentials::new(source, None))?)))
        };
        match required(file, "type")? {
            "service_account" => Key::described_by(file, universe).map(Self::Key),
            "authorized_user" => Refresh::of_user(file).map(Self::Refresh),
            "external_account_authorized_user" => Refresh::of_workforce_user(file, universe).map(Self::Refresh),
            "external_account" => {
                let federation = Self::Federation(Box::new(Federation::described_by(file, universe)?));
                match text(file, "service_account_impersonation_url") {
                    Some(_) => impersonating(federation),
                    None => Ok(federation),
                }
            }
            "impersonated_service_account" => impersonating(
                Self::described_by(&file["source_credentials"], universe).map_err(within("in `source_credentials`"))?,
            ),
            other => Err(io::Error::other(format!("the `type` {other:?} is not supported"))),
        }
    }

    /// It is boxed because an impersonation asks other credentials in turn.
    fn token<'a>(&'a self, client: &'a Client) -> Pin<Box<dyn Future<Output = io::Result<Token>> + Send + 'a>> {
        Box::pin(async move {
            match self {
                Self::Given(token) => Ok(Token::lasting(token, Duration::MAX)),
                Self::Key(key) => key.token(client).await,
                Self::Refresh(refresh) => refresh.token(client).await,
                Self::Federation(federation) => federation.token(client).await,
                Self::Impersonation(impersonation) => impersonation.token(client).await,
                Self::Metadata(server) => server.token().await,
            }
        })
    }
}

pub(crate) struct Credentials {
    grant: Grant,
    /// The project that requests are billed to.
    pub quota_project: Option<String>,
    current: Mutex<Option<Token>>,
}

impl Credentials {
    pub fn new(grant: Grant, quota_project: Option<String>) -> Self {
        Self { grant, quota_project, current: Mutex::default() }
    }

    /// A token may end before its time, so one that is refused is replaced once.
    pub async fn send(
        &self,
        client: &Client,
        mut request: RequestBuilder,
        check: fn(&Reply) -> io::Result<()>,
    ) -> io::Result<Reply> {
        if let Some(project) = &self.quota_project {
            request = request.header("x-goog-user-project", project);
        }
        let (token, copy) = (self.token(client, None).await?, request.try_clone());
        let reply = send_checked(request.bearer_auth(&token), check).await?;
        match (&self.grant, copy.filter(|_| reply.status == StatusCode::UNAUTHORIZED)) {
            (_, None) => Ok(reply),
            (Grant::Given(_), _) => {
                Err(within("the access token that was given is wrong or has expired")(refusal(&reply)))
            }
            (_, Some(copy)) => send_checked(copy.bearer_auth(self.token(client, Some(&token)).await?), check).await,
        }
    }

    async fn token(&self, client: &Client, refused: Option<&str>) -> io::Result<String> {
        let mut current = self.current.lock().await;
        current.take_if(|token| Some(&*token.value) == refused);
        if let Some(token) = current.as_ref().filter(|token| !token.is_due()) {
            return Ok(token.value.clone());
        }
        match (self.grant.token(client).await, current.as_mut()) {
            (Ok(token), _) => Ok(current.insert(token).value.clone()),
            // The old one may still serve. Once it is refused, the next failure to renew it is reported.
            (Err(_), Some(old)) => {
                old.postpone_renewal();
                Ok(old.value.clone())
            }
            (Err(error), None) => Err(error),
        }
    }
}
