//! `login` and `logout`: getting a token from a host, and keeping it.

mod callback;
mod code_grant;

use serde_json::Value as Json;
use settle_syntax::Diagnostic;
use tokio_util::sync::CancellationToken;
use url::Url;

pub use self::code_grant::{CodeGrant, PendingGrant};
use crate::CliConfig;
use crate::credentials::TokenStore;
use crate::hosts::{Network, host_of};
use crate::http::{self, Bearer, Login, Request};

/// The user's standing with one host.
pub struct Account<'a> {
    /// As it is compared and stored.
    pub host: String,
    pub store: TokenStore<'a>,
    network: Network<'a>,
}

pub enum LoginMethod {
    /// `login.v1`
    CodeGrant(CodeGrant),
    /// `tfe.v2` alone: the user makes a token on a page, and types it in.
    TokenPage(TokenPage),
}

pub struct TokenPage {
    pub address: Url,
    /// Tells whose a token is.
    details: Url,
}

/// A token that the user has typed.
struct Typed(Bearer);

impl<'a> Account<'a> {
    pub fn new(config: &'a CliConfig, host: &str, stop: &CancellationToken) -> Result<Self, Diagnostic> {
        let url = Url::parse(&format!("https://{host}")).ok().filter(|_| !host.contains(['/', '\\', '@', '?', '#']));
        let host = host_of(&url.ok_or_else(|| {
            Diagnostic::error("that is not a host name").help("give the name alone, such as `registry.example.com`")
        })?);
        Ok(Self { store: config.credentials.store_for(&host)?, host, network: Network::new(config, stop) })
    }

    pub fn warnings(&self) -> Vec<Diagnostic> {
        self.network.config.credentials.warnings(&self.host, &self.store)
    }

    pub fn method(&self) -> Result<LoginMethod, Diagnostic> {
        let (base, services) = self.network.services(&self.host)?;
        match (services.get("login.v1").map(|it| CodeGrant::read(&base, it)), services.get("tfe.v2")) {
            (Some(Ok(grant)), _) => Ok(LoginMethod::CodeGrant(grant)),
            (_, Some(Json::String(api))) => {
                let api = http::resolve(&base, api)?;
                let address = http::resolve(&api, "/app/settings/tokens?source=terraform-login")?;
                Ok(LoginMethod::TokenPage(TokenPage { address, details: http::below(&api, &["account", "details"]) }))
            }
            (grant, _) => {
                Err(Diagnostic::error(format!("the host `{}` offers no login that settle can use", self.host))
                    .detail(grant.and_then(Result::err).unwrap_or("It lists neither `login.v1` nor `tfe.v2`.".into()))
                    .help("get a token from the host, and put it in a `credentials` block or in `TF_TOKEN_<host>`"))
            }
        }
    }

    /// Waits for the browser, and gives the token.
    pub fn complete(&self, grant: PendingGrant) -> Result<String, Diagnostic> {
        grant.complete(&self.network.http)
    }

    /// Fails unless the host accepts the token.
    pub fn user_of(&self, page: &TokenPage, token: &str) -> Result<String, Diagnostic> {
        let login = Typed(Bearer(token.into()));
        if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Diagnostic::error("that is not a token").help(login.advice()));
        }
        let request = Request { accept: Some("application/vnd.api+json"), ..Request::to(&page.details).by(&login) };
        let details: Json = self.network.http.require(request)?.json()?;
        let user = details["data"]["attributes"]["username"].as_str();
        user.map(http::printable).ok_or_else(|| http::malformed(&page.details, "It names no user."))
    }
}

impl Login for Typed {
    fn header(&self) -> Option<String> {
        self.0.header()
    }

    fn advice(&self) -> &'static str {
        "run `settle login` again, and paste the whole token"
    }
}
