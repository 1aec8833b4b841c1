//! Registry hosts: their tokens, and where their services are.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use settle_syntax::Diagnostic;
use tokio_util::sync::CancellationToken;
use url::Url;

use crate::CliConfig;
use crate::http::{self, Answer, Http};

/// What the user has set for each host, by its [`normal`] name.
#[derive(Default)]
pub struct Hosts {
    pub tokens: BTreeMap<String, String>,
    /// These stand in place of the host's own list.
    pub services: BTreeMap<String, Services>,
    pub has_credentials_helper: bool,
}

/// Addresses by the name of the protocol, such as `providers.v1`.
type Services = BTreeMap<String, String>;

#[derive(Clone, Copy)]
pub enum Service {
    Providers,
    Modules,
}

/// What a host lists, and the address from which relative entries start.
type Discovery = Result<(Url, Services), Diagnostic>;

/// A host as it is compared: in lower-case ASCII, and without the default port.
pub fn normal(host: &str) -> String {
    Url::parse(&format!("https://{host}")).map_or_else(|_| host.to_lowercase(), |url| host_of(&url))
}

pub fn host_of(url: &Url) -> String {
    url[url::Position::BeforeHost..url::Position::AfterPort].to_owned()
}

impl Hosts {
    /// `TF_TOKEN_my__registry_example_com` is for `my-registry.example.com`, and outranks the files.
    pub fn add_token_variables(&mut self, variables: impl Iterator<Item = (String, String)>) {
        for (name, token) in variables.filter(|(_, token)| !token.is_empty()) {
            if let Some(host) = name.strip_prefix("TF_TOKEN_") {
                self.tokens.insert(normal(&host.replace("__", "-").replace('_', ".")), token);
            }
        }
    }
}

/// The network as one command sees it.
pub struct Network<'a> {
    pub http: Http,
    hosts: &'a Hosts,
    discovered: Mutex<BTreeMap<String, Discovery>>,
}

impl<'a> Network<'a> {
    pub fn new(config: &'a CliConfig, stop: &CancellationToken) -> Self {
        Self { http: Http::new(stop.clone(), config.retries), hosts: &config.hosts, discovered: Mutex::default() }
    }

    /// Asks one of a host's services, with the host's token.
    pub fn ask(&self, host: &str, service: Service, path: &[&str]) -> Result<Option<Answer>, Diagnostic> {
        let host = normal(host);
        // Only for modules does OpenTofu add a `/` that the address lacks at its end.
        let base = match service {
            Service::Providers => http::folder_of(&self.service(&host, "providers.v1")?),
            Service::Modules => self.service(&host, "modules.v1")?,
        };
        self.get_as_user_of(&host, &http::below(&base, path))
    }

    pub fn token(&self, host: &str) -> Option<&str> {
        self.hosts.tokens.get(host).map(String::as_str)
    }

    pub fn get_as_user_of(&self, host: &str, url: &Url) -> Result<Option<Answer>, Diagnostic> {
        let token = self.token(host);
        self.http.get(url, token).map_err(|mut error| {
            if token.is_none() && self.hosts.has_credentials_helper {
                error.detail = format!("{} settle does not run a `credentials_helper`.", error.detail).trim().into();
            }
            error
        })
    }

    fn service(&self, host: &str, service: &str) -> Result<Url, Diagnostic> {
        let lacking = || {
            Diagnostic::error(format!("the host `{host}` does not offer the service `{service}`"))
                .help("check the host in `source`, and any `host` block for it in the CLI configuration")
        };
        if let Some(services) = self.hosts.services.get(host) {
            return discovery_url(host)?.join(services.get(service).ok_or_else(lacking)?).map_err(|_| lacking());
        }
        // The lock is held while asking, so that parallel downloads ask once.
        let mut discovered = self.discovered.lock().unwrap_or_else(PoisonError::into_inner);
        let (base, services) = discovered.entry(host.into()).or_insert_with(|| self.discover(host)).clone()?;
        http::resolve(&base, services.get(service).ok_or_else(lacking)?)
    }

    fn discover(&self, host: &str) -> Discovery {
        let url = discovery_url(host)?;
        let Some(answer) = self.get_as_user_of(host, &url)? else { return Ok((url, Services::new())) };
        // Some services, such as `login.v1`, are described by objects.
        let listed: BTreeMap<String, serde_json::Value> = answer.json()?;
        let services = listed.into_iter().filter_map(|(name, value)| Some((name, value.as_str()?.to_owned())));
        Ok((answer.url, services.collect()))
    }
}

fn discovery_url(host: &str) -> Result<Url, Diagnostic> {
    let url = Url::parse(&format!("https://{host}/.well-known/terraform.json")).ok().filter(|url| host_of(url) == host);
    url.ok_or_else(|| Diagnostic::error(format!("`{host}` is not a host name")).help("correct it in `source`"))
}
