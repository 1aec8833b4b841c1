//! Registry hosts: where their services are, and asking them as their user.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use serde_json::Value as Json;
use settle_syntax::Diagnostic;
use tokio_util::sync::CancellationToken;
use url::Url;

use crate::CliConfig;
use crate::http::{self, Answer, Http, Request};
use crate::oci::{Repository, RepositoryName};

/// By the name of the protocol, such as `providers.v1`. Most are addresses, but `login.v1` is an object.
pub type Services = BTreeMap<String, Json>;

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

/// The network as one command sees it.
pub struct Network<'a> {
    pub http: Http,
    pub config: &'a CliConfig,
    discovered: Mutex<BTreeMap<String, Discovery>>,
    /// Each keeps its login for the run.
    repositories: Mutex<BTreeMap<RepositoryName, Arc<Repository>>>,
}

impl<'a> Network<'a> {
    pub fn new(config: &'a CliConfig, stop: &CancellationToken) -> Self {
        let http = Http::new(stop.clone(), config.retries);
        Self { http, config, discovered: Mutex::default(), repositories: Mutex::default() }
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

    pub fn get_as_user_of(&self, host: &str, url: &Url) -> Result<Option<Answer>, Diagnostic> {
        let credentials = &self.config.credentials;
        match credentials.token(host) {
            Ok(token) => self.http.ask(Request::to(url).by(&token)).map_err(|error| credentials.explain(error)),
            // What is public stays in reach. A registry may hide the rest behind a 404.
            Err(failure) => self.http.ask(Request::to(url)).ok().flatten().map(Some).ok_or(failure),
        }
    }

    pub fn repository(&self, name: &RepositoryName) -> Result<Arc<Repository>, Diagnostic> {
        let mut repositories = self.repositories.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(repository) = repositories.get(name) {
            return Ok(repository.clone());
        }
        let repository = Arc::new(Repository::new(name, self.config.oci_logins.choose(name)?)?);
        repositories.insert(name.clone(), repository.clone());
        Ok(repository)
    }

    fn service(&self, host: &str, service: &str) -> Result<Url, Diagnostic> {
        let (base, services) = self.services(host)?;
        let address = services.get(service).and_then(Json::as_str).ok_or_else(|| {
            Diagnostic::error(format!("the host `{host}` does not offer the service `{service}`"))
                .help("check the host in `source`, and any `host` block for it in the CLI configuration")
        })?;
        http::resolve(&base, address)
    }

    pub fn services(&self, host: &str) -> Discovery {
        if let Some(services) = self.config.services.get(host) {
            return Ok((discovery_url(host)?, services.clone()));
        }
        // The lock is held while asking, so that parallel downloads ask once.
        let mut discovered = self.discovered.lock().unwrap_or_else(PoisonError::into_inner);
        discovered.entry(host.into()).or_insert_with(|| self.discover(host)).clone()
    }

    fn discover(&self, host: &str) -> Discovery {
        let url = discovery_url(host)?;
        let Some(answer) = self.get_as_user_of(host, &url)? else { return Ok((url, Services::new())) };
        answer.json().map(|services| (answer.url, services))
    }
}

fn discovery_url(host: &str) -> Result<Url, Diagnostic> {
    let url = Url::parse(&format!("https://{host}/.well-known/terraform.json")).ok().filter(|url| host_of(url) == host);
    url.ok_or_else(|| Diagnostic::error(format!("`{host}` is not a host name")).help("correct it in `source`"))
}
