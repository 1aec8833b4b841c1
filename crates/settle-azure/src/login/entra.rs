//! An application's login, by Microsoft's library over our own client.

use std::io;
use std::sync::Arc;

use async_trait::async_trait;
use azure_core::cloud::CustomConfiguration;
use azure_core::credentials::TokenCredential;
use azure_core::error::ErrorKind;
use azure_core::http::headers::Headers;
use azure_core::http::{AsyncRawResponse, Body, ClientOptions, HttpClient, Request, RetryOptions, Transport};
use azure_identity::{
    ClientAssertionCredential, ClientAssertionCredentialOptions, ClientSecretCredential, ClientSecretCredentialOptions,
};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, Url};

use super::{Assertion, Token, first_success, scope};
use crate::web::{Web, json_of, text_at};

pub(super) struct Application {
    pub tenant: String,
    pub client: String,
    pub authority: Url,
    pub web: Web,
}

/// The first proof that Entra ID takes counts.
pub(super) struct Entra(Vec<Arc<dyn TokenCredential>>);

impl Application {
    pub fn token_endpoint(&self) -> String {
        format!("{}/{}/oauth2/v2.0/token", self.authority.origin().ascii_serialization(), self.tenant)
    }

    pub fn with_secret(self, secret: String) -> io::Result<Entra> {
        let options = Some(ClientSecretCredentialOptions { client_options: self.options() });
        let proof = ClientSecretCredential::new(&self.tenant, self.client, secret.into(), options).map_err(cause)?;
        Ok(Entra(vec![proof]))
    }

    pub fn with_assertions(self, assertions: impl Iterator<Item = Assertion>) -> io::Result<Entra> {
        let mut proofs: Vec<Arc<dyn TokenCredential>> = Vec::new();
        for assertion in assertions {
            let options = Some(ClientAssertionCredentialOptions { client_options: self.options() });
            let proof = ClientAssertionCredential::new(self.tenant.clone(), self.client.clone(), assertion, options);
            proofs.push(proof.map_err(cause)?);
        }
        Ok(Entra(proofs))
    }

    fn options(&self) -> ClientOptions {
        let mut cloud = CustomConfiguration::default();
        cloud.authority_host = self.authority.to_string();
        ClientOptions {
            transport: Some(Transport::new(Arc::new(TokenPoster(self.web.clone())))),
            retry: RetryOptions::none(),
            cloud: Some(Arc::new(cloud.into())),
            ..ClientOptions::default()
        }
    }
}

impl Entra {
    pub async fn token(&self, resource: &str) -> io::Result<Token> {
        let scope = scope(resource);
        let scopes = &[scope.as_str()];
        let token = first_success(&self.0, |proof| async move { proof.get_token(scopes, None).await.map_err(cause) });
        let token = token.await?;
        Ok(Token { text: token.token.secret().to_owned(), expiry: token.expires_on.unix_timestamp() })
    }
}

/// Without the library's wrapping, which names its own types.
fn cause(error: azure_core::Error) -> io::Error {
    let chain = std::iter::successors(Some(&error as &dyn std::error::Error), |error| (*error).source());
    io::Error::other(chain.last().map(ToString::to_string).unwrap_or_default())
}

pub(super) fn for_library(error: io::Error) -> azure_core::Error {
    azure_core::Error::new(ErrorKind::Credential, error)
}

/// Also judges the answers: the library cannot read an error of several lines, and takes any JSON for a token.
#[derive(Debug)]
struct TokenPoster(Web);

#[async_trait]
impl HttpClient for TokenPoster {
    async fn execute_request(&self, request: &Request) -> azure_core::Result<AsyncRawResponse> {
        let Body::Bytes(form) = request.body() else { return Err(for_library(io::ErrorKind::Unsupported.into())) };
        let post = |client: &Client| {
            let request = client.post(request.url().clone());
            Ok(request.header(CONTENT_TYPE, "application/x-www-form-urlencoded").body(form.clone()))
        };
        let reply = self.0.send(post).await.map_err(for_library)?;
        json_of(&reply).and_then(|answer| text_at(&answer, "/access_token")).map_err(for_library)?;
        Ok(AsyncRawResponse::from_bytes(reply.status.as_u16().into(), Headers::new(), reply.body))
    }
}
