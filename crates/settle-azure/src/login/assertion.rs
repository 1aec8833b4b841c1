//! What an application shows in place of a secret. It is made anew for each login, as it lasts only minutes.

use std::{fmt, io};

use async_trait::async_trait;
use azure_core::http::ClientMethodOptions;
use azure_identity::ClientAssertion;
use reqwest::header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE};
use reqwest::{Client, Url};
use settle_net::variable;
use settle_service::parse_url;

use super::entra::for_library;
use super::{Certificate, FEDERATED_FILE, Given, Settings};
use crate::cloud::Cloud;
use crate::web::{Web, during, text_at};

pub(super) enum Assertion {
    Given(Given),
    Signed(Box<Certificate>),
    Actions(Issuer),
    Pipeline(Issuer),
}

/// The service of a CI system that gives ID tokens to its jobs.
pub(super) struct Issuer {
    url: Url,
    token: String,
    web: Web,
}

impl Assertion {
    /// The engines disagree on which of these outranks which. All speak for one application, so each may be tried.
    pub fn id_tokens(settings: &Settings, cloud: &Cloud, web: &Web) -> Vec<io::Result<Self>> {
        let mut sources = Vec::new();
        sources.extend(settings.service_connection.as_deref().map(|id| Self::of_pipeline(settings, id, web)));
        sources.extend(settings.id_token.is_set().then(|| Ok(Self::Given(settings.id_token.clone()))));
        sources.extend(Self::of_pod().map(Ok));
        sources.extend(cloud.federation_audiences().map(|audience| Self::of_actions(settings, audience, web)));
        sources
    }

    pub fn of_pod() -> Option<Self> {
        variable(FEDERATED_FILE).map(|path| Self::Given(Given::in_file(FEDERATED_FILE, path)))
    }

    fn of_actions(settings: &Settings, audience: &str, web: &Web) -> io::Result<Self> {
        let help = "give `oidc_token` or `oidc_token_file_path`, or let the GitHub job have `id-token: write`";
        Issuer::new(settings, &[("audience", audience)], web, help).map(Self::Actions)
    }

    fn of_pipeline(settings: &Settings, connection: &str, web: &Web) -> io::Result<Self> {
        let query = [("api-version", "7.1"), ("serviceConnectionId", connection)];
        Issuer::new(settings, &query, web, "pass SYSTEM_ACCESSTOKEN to the pipeline's step").map(Self::Pipeline)
    }

    pub async fn text(&self) -> io::Result<String> {
        let (answer, field) = match self {
            Self::Given(given) => return given.text(),
            Self::Signed(certificate) => return certificate.assertion(),
            Self::Actions(Issuer { url, token, web }) => {
                let get = |client: &Client| {
                    client.get(url.clone()).bearer_auth(token).header(ACCEPT, "application/json; api-version=2.0")
                };
                (web.json(get).await, "/value")
            }
            Self::Pipeline(Issuer { url, token, web }) => {
                // The last header asks for a 401 in place of the sign-in page.
                let post = |client: &Client| {
                    let request = client.post(url.clone()).bearer_auth(token).header(CONTENT_LENGTH, 0);
                    request.header(CONTENT_TYPE, "application/json").header("X-TFS-FedAuthRedirect", "Suppress")
                };
                (web.json(post).await, "/oidcToken")
            }
        };
        answer.and_then(|answer| text_at(&answer, field)).map_err(during("`oidc_request_url` gives no ID token"))
    }
}

impl Issuer {
    /// What the address has in its query already wins over `query`.
    fn new(settings: &Settings, query: &[(&str, &str)], web: &Web, help: &str) -> io::Result<Self> {
        let (Some(url), Some(token)) = (&settings.request_url, &settings.request_token) else {
            return Err(io::Error::other(format!("`oidc_request_url` or `oidc_request_token` is missing: {help}")));
        };
        let mut url = parse_url(url).ok_or_else(|| io::Error::other("`oidc_request_url` is not an address"))?;
        for (name, value) in query {
            if url.query_pairs().all(|(given, _)| given != *name) {
                url.query_pairs_mut().append_pair(name, value);
            }
        }
        Ok(Self { url, token: token.trim().to_owned(), web: web.clone() })
    }
}

#[async_trait]
impl ClientAssertion for Assertion {
    async fn secret(&self, _: Option<ClientMethodOptions<'_>>) -> azure_core::Result<String> {
        self.text().await.map_err(for_library)
    }
}

impl fmt::Debug for Assertion {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Assertion").finish_non_exhaustive()
    }
}
