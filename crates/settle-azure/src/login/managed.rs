//! The identity of the machine or service that this runs on. `azure_identity` knows only two of its six kinds.

use std::path::{Path, PathBuf};
use std::{fs, io};

use reqwest::header::AUTHORIZATION;
use reqwest::{Client, RequestBuilder, StatusCode, Url};
use settle_net::variable;
use settle_service::{Reply, parse_url};

use super::{Settings, Token, now, seconds};
use crate::web::{Web, header, json_of, text_at};

const INSTANCE_ENDPOINT: &str = "http://169.254.169.254/metadata/identity/oauth2/token";
const ARC_ENDPOINT: &str = "http://127.0.0.1:40342/metadata/identity/oauth2/token";
const LARGEST_ARC_KEY: u64 = 4096;

enum Host {
    Instance,
    AppService { secret: String },
    ServiceFabric { secret: String },
    MachineLearning { secret: String },
    CloudShell,
    Arc,
}

pub(super) struct ManagedIdentity {
    host: Host,
    endpoint: Url,
    /// Of an identity that a user assigned.
    client: Option<String>,
    web: Web,
}

impl ManagedIdentity {
    pub fn new(settings: &Settings, web: &Web) -> io::Result<Self> {
        let (host, endpoint) = find_host(settings);
        let endpoint = parse_url(&endpoint).ok_or_else(|| io::Error::other(format!("`{endpoint}` is no address")))?;
        let client = settings.client.is_set().then(|| settings.client.text()).transpose()?;
        Ok(Self { host, endpoint, client, web: web.without_proxy()? })
    }

    pub async fn token(&self, resource: &str) -> io::Result<Token> {
        if self.client.is_some() && matches!(self.host, Host::ServiceFabric { .. } | Host::CloudShell | Host::Arc) {
            return Err(io::Error::other("this host has only its own identity: leave out `client_id`"));
        }
        // An instance's service answers so while it is being updated.
        let passing = [StatusCode::NOT_FOUND, StatusCode::GONE];
        let passing = if matches!(self.host, Host::Instance) { &passing[..] } else { &[] };
        let mut reply = self.web.send_despite(passing, |client| Ok(self.request(client, resource))).await?;
        if matches!(self.host, Host::Arc) && reply.status == StatusCode::UNAUTHORIZED {
            let proof = format!("Basic {}", arc_key(&reply)?);
            reply = self.web.send(|client| Ok(self.request(client, resource).header(AUTHORIZATION, &proof))).await?;
        }
        let answer = json_of(&reply)?;
        let by_lifetime = || seconds(&answer["expires_in"]).map(|lifetime| now().saturating_add(lifetime));
        let expiry = seconds(&answer["expires_on"]).or_else(by_lifetime).unwrap_or_default();
        Ok(Token { text: text_at(&answer, "/access_token")?, expiry })
    }

    fn request(&self, client: &Client, resource: &str) -> RequestBuilder {
        let get =
            |version| client.get(self.endpoint.clone()).query(&[("api-version", version), ("resource", resource)]);
        let identity = [("client_id", &self.client)];
        match &self.host {
            Host::Instance => get("2018-02-01").query(&identity).header("Metadata", "true"),
            Host::AppService { secret } => get("2019-08-01").query(&identity).header("X-IDENTITY-HEADER", secret),
            Host::ServiceFabric { secret } => get("2019-07-01-preview").header("Secret", secret),
            Host::MachineLearning { secret } => {
                let id = self.client.clone().or_else(|| variable("DEFAULT_IDENTITY_CLIENT_ID"));
                get("2017-09-01").query(&[("clientid", id)]).header("Secret", secret)
            }
            Host::CloudShell => {
                client.post(self.endpoint.clone()).form(&[("resource", resource)]).header("Metadata", "true")
            }
            Host::Arc => get("2020-06-01").header("Metadata", "true"),
        }
    }
}

fn find_host(settings: &Settings) -> (Host, String) {
    match (variable("IDENTITY_ENDPOINT"), variable("IDENTITY_HEADER"), variable("MSI_ENDPOINT")) {
        (Some(endpoint), Some(secret), _) => match variable("IDENTITY_SERVER_THUMBPRINT") {
            Some(_) => (Host::ServiceFabric { secret }, endpoint),
            None => (Host::AppService { secret }, endpoint),
        },
        (_, _, Some(endpoint)) => {
            (variable("MSI_SECRET").map_or(Host::CloudShell, |secret| Host::MachineLearning { secret }), endpoint)
        }
        (Some(endpoint), ..) if variable("IMDS_ENDPOINT").is_some() => (Host::Arc, endpoint),
        _ => match &settings.identity_endpoint {
            Some(endpoint) => (Host::Instance, endpoint.clone()),
            None if ArcAgent::here().program.exists() => (Host::Arc, ARC_ENDPOINT.to_owned()),
            None => (Host::Instance, INSTANCE_ENDPOINT.to_owned()),
        },
    }
}

struct ArcAgent {
    program: PathBuf,
    keys: PathBuf,
}

impl ArcAgent {
    fn here() -> Self {
        match variable("ProgramData").map(|data| Path::new(&data).join("AzureConnectedMachineAgent")) {
            Some(folder) => Self { program: folder.join("himds.exe"), keys: folder.join("Tokens") },
            None => Self { program: "/opt/azcmagent/bin/himds".into(), keys: "/var/opt/azcmagent/tokens".into() },
        }
    }
}

/// The agent names a file that only those can read who may use the identity. No other file is sent.
fn arc_key(challenge: &Reply) -> io::Result<String> {
    let named = header(challenge, "www-authenticate").and_then(|text| text.strip_prefix("Basic realm="));
    let (path, folder) = (Path::new(named.unwrap_or_default()), ArcAgent::here().keys);
    let failure = |cause: String| io::Error::other(format!("the Arc agent asks for `{}`, {cause}", path.display()));
    let is_key = path.parent() == Some(&folder) && path.extension().is_some_and(|extension| extension == "key");
    if !is_key || fs::metadata(path).is_ok_and(|file| file.len() > LARGEST_ARC_KEY) {
        return Err(failure(format!("which is not a key in `{}`", folder.display())));
    }
    fs::read_to_string(path).map_err(|error| failure(format!("which cannot be read: {error}")))
}
