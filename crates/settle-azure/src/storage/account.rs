//! Where a storage account's blobs are, and what opens them.

use std::io;

use reqwest::header::CONTENT_LENGTH;
use reqwest::{Client, Url};
use serde_json::Value as Json;
use settle_service::Arguments;
use settle_syntax::Diagnostic;

use super::shared_key::SharedKey;
use crate::cloud::{Cloud, Environment};
use crate::login::{Login, Settings, setting};
use crate::web::{Web, below, during, secure_url, text_at};

const MANAGER_VERSION: [(&str, &str); 1] = [("api-version", "2023-01-01")];

pub(super) struct Account {
    pub name: String,
    pub environment: Environment,
    proof: Proof,
    login: Settings,
    resource_group: String,
    looks_up_endpoint: bool,
}

enum Proof {
    Key(SharedKey),
    Signature(String),
    Token,
    KeyFromManager,
}

pub(super) enum Authority {
    Key(SharedKey),
    /// A query string.
    Signature(String),
    Token(Login),
}

pub(super) struct Connection {
    pub endpoint: Url,
    pub authority: Authority,
}

impl Account {
    pub fn new(arguments: Arguments) -> Result<Self, Diagnostic> {
        let name = arguments.required("storage_account_name", &[])?;
        if !(3..=24).contains(&name.len()) || !name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9')) {
            return Err(arguments.invalid("storage_account_name", "give 3 to 24 lower-case letters and digits"));
        }
        let proof = match (setting(arguments, "access_key"), setting(arguments, "sas_token")) {
            (Some(key), _) => Proof::Key(SharedKey::new(&name, &key).map_err(|_| {
                arguments.invalid("access_key", "give it in base64, as Azure shows it, here or in ARM_ACCESS_KEY")
            })?),
            (_, Some(token)) => Proof::Signature(token.trim_start_matches('?').to_owned()),
            _ if arguments.flag("use_azuread_auth", &["ARM_USE_AZUREAD"]) => Proof::Token,
            _ => Proof::KeyFromManager,
        };
        let looks_up_endpoint = arguments.flag("lookup_blob_endpoint", &["ARM_USE_DNS_ZONE_ENDPOINT"]);
        let resource_group = match arguments.text("resource_group_name") {
            None if matches!(proof, Proof::KeyFromManager) => {
                let summary = format!("{} needs `resource_group_name` to look up the account's key", arguments.owner);
                let help = "add it, or set `use_azuread_auth = true`, ARM_ACCESS_KEY or ARM_SAS_TOKEN";
                return Err(Diagnostic::error(summary).help(help));
            }
            None if looks_up_endpoint => arguments.required("resource_group_name", &[])?,
            group => group.unwrap_or_default(),
        };
        let (environment, login) = (Environment::new(arguments)?, Settings::of_backend(arguments));
        Ok(Self { name, environment, proof, login, resource_group, looks_up_endpoint })
    }

    pub async fn connect(&self, web: &Web) -> io::Result<Connection> {
        let cloud = self.environment.cloud(web).await?;
        let log_in = || Login::choose(&self.login, &cloud, web);
        let usual_endpoint = || secure_url(&format!("https://{}.blob.{}", self.name, cloud.storage_suffix));
        let authority = match &self.proof {
            Proof::Key(key) => Authority::Key(key.clone()),
            Proof::Signature(query) => Authority::Signature(query.clone()),
            Proof::Token => Authority::Token(log_in().await?),
            Proof::KeyFromManager => {
                let listing = self.listing(&log_in().await?, &cloud, web).await?;
                let authority = Authority::Key(listing.key(&self.name).await?);
                // terraform always asks for the endpoint here, while tofu needs no right to.
                let endpoint = match listing.endpoint().await {
                    Err(_) if !self.looks_up_endpoint => usual_endpoint()?,
                    endpoint => endpoint?,
                };
                return Ok(Connection { endpoint, authority });
            }
        };
        let endpoint = match &authority {
            _ if !self.looks_up_endpoint => usual_endpoint()?,
            Authority::Token(login) => self.listing(login, &cloud, web).await?.endpoint().await?,
            _ => self.listing(&log_in().await?, &cloud, web).await?.endpoint().await?,
        };
        Ok(Connection { endpoint, authority })
    }

    async fn listing<'a>(&self, login: &Login, cloud: &Cloud, web: &'a Web) -> io::Result<Listing<'a>> {
        let subscription = match &self.login.subscription {
            Some(id) => id.clone(),
            None => login.selected_subscription().await?,
        };
        let group = below(&cloud.manager, &["subscriptions", &subscription, "resourceGroups", &self.resource_group]);
        let url = below(&group, &["providers", "Microsoft.Storage", "storageAccounts", &self.name]);
        Ok(Listing { url, token: login.token(&cloud.manager_resource).await?, web })
    }
}

/// The account in Azure Resource Manager.
struct Listing<'a> {
    url: Url,
    token: String,
    web: &'a Web,
}

impl Listing<'_> {
    async fn endpoint(&self) -> io::Result<Url> {
        let get = |client: &Client| client.get(self.url.clone()).query(&MANAGER_VERSION).bearer_auth(&self.token);
        let endpoint = |answer| secure_url(&text_at(&answer, "/properties/primaryEndpoints/blob")?);
        self.web.json(get).await.and_then(endpoint).map_err(during("cannot look up the account's endpoint"))
    }

    async fn key(&self, account: &str) -> io::Result<SharedKey> {
        let post = |client: &Client| {
            let request = client.post(below(&self.url, &["listKeys"])).query(&MANAGER_VERSION);
            request.bearer_auth(&self.token).header(CONTENT_LENGTH, 0)
        };
        let writing_key = |answer: Json| {
            let is_for_reading =
                |key: &&Json| key["permissions"].as_str().is_some_and(|it| it.eq_ignore_ascii_case("read"));
            let key = answer["keys"].as_array().into_iter().flatten().find(|key| !is_for_reading(key));
            SharedKey::new(account, &text_at(key.unwrap_or(&Json::Null), "/value")?)
        };
        let failure = during("cannot look up the account's key, which `use_azuread_auth = true` would do without");
        self.web.json(post).await.and_then(writing_key).map_err(failure)
    }
}
