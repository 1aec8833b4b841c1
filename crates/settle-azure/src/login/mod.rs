//! Choosing a way to log in to Microsoft Entra ID, and keeping its tokens fresh.

mod assertion;
mod certificate;
mod cli;
mod entra;
mod managed;
mod pfx;
mod settings;

use std::collections::HashMap;
use std::io;

use jiff::Timestamp;
use serde_json::Value as Json;
use settle_net::variable;
use tokio::sync::Mutex;

use self::assertion::Assertion;
use self::certificate::Certificate;
use self::cli::Cli;
use self::entra::{Application, Entra};
use self::managed::ManagedIdentity;
use self::settings::Given;
pub(crate) use self::settings::{Settings, decode_base64, setting};
use crate::cloud::Cloud;
use crate::web::{Web, during};

const RENEWAL_MARGIN_SECONDS: i64 = 300;
const FEDERATED_FILE: &str = "AZURE_FEDERATED_TOKEN_FILE";
const WAYS: [Way; 6] = [Way::Certificate, Way::Secret, Way::Oidc, Way::ManagedIdentity, Way::Aks, Way::Cli];

#[derive(Clone, Copy)]
enum Way {
    Certificate,
    Secret,
    Oidc,
    ManagedIdentity,
    Aks,
    Cli,
}

enum Source {
    Entra(Entra),
    Managed(ManagedIdentity),
    Cli(Cli),
}

struct Token {
    text: String,
    /// In seconds since 1970.
    expiry: i64,
}

pub(crate) struct Login {
    /// Names the way, and those that were passed over for it.
    failure: String,
    source: Source,
    tokens: Mutex<HashMap<String, Token>>,
}

impl Login {
    /// As in tofu, a way that lacks something is passed over, so one block can serve a pipeline and a desk.
    pub async fn choose(settings: &Settings, cloud: &Cloud, web: &Web) -> io::Result<Self> {
        let mut faults = Vec::new();
        for way in WAYS.into_iter().filter(|way| way.is_asked_for(settings)) {
            match way.source(settings, cloud, web).await {
                Ok(source) => {
                    faults.push(format!("cannot log in with {}", way.name()));
                    return Ok(Self { failure: faults.join("\n"), source, tokens: Mutex::default() });
                }
                Err(error) => faults.push(format!("cannot log in with {}: {error}", way.name())),
            }
        }
        if faults.is_empty() {
            let ways = "`client_secret`, `client_certificate`, `use_oidc`, `use_msi` or `use_cli`";
            faults.push(format!("no way to log in to Azure is turned on: set {ways}"));
        }
        Err(io::Error::other(faults.join("\n")))
    }

    /// `resource` names a service, such as `https://storage.azure.com`.
    pub async fn token(&self, resource: &str) -> io::Result<String> {
        let mut tokens = self.tokens.lock().await;
        let lasting = |seconds: i64| tokens.get(resource).filter(|token| token.expiry > now() + seconds);
        if let Some(token) = lasting(RENEWAL_MARGIN_SECONDS) {
            return Ok(token.text.clone());
        }
        let renewed = match &self.source {
            Source::Entra(entra) => entra.token(resource).await,
            Source::Managed(identity) => identity.token(resource).await,
            Source::Cli(cli) => cli.token(resource).await,
        };
        match renewed {
            Ok(token) => Ok(tokens.entry(resource.to_owned()).insert_entry(token).get().text.clone()),
            // What is left of the old one may be enough to save the state.
            Err(error) => lasting(0).map(|token| token.text.clone()).ok_or_else(|| during(&self.failure)(error)),
        }
    }

    /// Only the CLI has one selected.
    pub async fn selected_subscription(&self) -> io::Result<String> {
        match &self.source {
            Source::Cli(_) => cli::selected_subscription().await.map_err(during(&self.failure)),
            _ => Err(io::Error::other("`subscription_id` is missing")),
        }
    }
}

impl Way {
    fn name(self) -> &'static str {
        match self {
            Self::Certificate => "the client certificate",
            Self::Secret => "the client secret",
            Self::Oidc => "OIDC",
            Self::ManagedIdentity => "the managed identity",
            Self::Aks => "the AKS workload identity",
            Self::Cli => "the Azure CLI",
        }
    }

    fn is_asked_for(self, settings: &Settings) -> bool {
        match self {
            Self::Certificate => settings.certificate.is_set(),
            Self::Secret => settings.secret.is_set(),
            // Outside a pod, terraform takes one flag for the other.
            Self::Oidc => settings.uses_oidc || settings.uses_aks && variable(FEDERATED_FILE).is_none(),
            Self::ManagedIdentity => settings.uses_msi,
            Self::Aks => settings.uses_aks,
            Self::Cli => settings.uses_cli,
        }
    }

    async fn source(self, settings: &Settings, cloud: &Cloud, web: &Web) -> io::Result<Source> {
        let application = |tenant: Option<String>, client: Option<String>| {
            let tenant = tenant.or_else(|| settings.tenant.clone());
            io::Result::Ok(Application {
                tenant: tenant.ok_or_else(|| io::Error::other("`tenant_id` is missing"))?,
                client: client.map_or_else(|| settings.client.text(), Ok)?,
                authority: cloud.login.clone(),
                web: web.clone(),
            })
        };
        let (application, assertions) = match self {
            Self::Cli => return Ok(Source::Cli(Cli::new(settings))),
            Self::ManagedIdentity => return ManagedIdentity::new(settings, web).map(Source::Managed),
            Self::Secret => return application(None, None)?.with_secret(settings.secret.text()?).map(Source::Entra),
            Self::Certificate => {
                let application = application(None, None)?;
                let pfx = settings.certificate.bytes()?;
                let certificate = Certificate::new(&pfx, &settings.certificate_password, &application)?;
                (application, vec![Ok(Assertion::Signed(Box::new(certificate)))])
            }
            Self::Oidc => (application(None, None)?, Assertion::id_tokens(settings, cloud, web)),
            Self::Aks => {
                let file =
                    Assertion::of_pod().ok_or_else(|| io::Error::other(format!("{FEDERATED_FILE} is not set")))?;
                (application(variable("AZURE_TENANT_ID"), variable("AZURE_CLIENT_ID"))?, vec![Ok(file)])
            }
        };
        // A way whose sources give no ID token is passed over too.
        first_success(&assertions, |assertion| async move {
            assertion.as_ref().map_err(|error| io::Error::other(error.to_string()))?.text().await
        })
        .await?;
        application.with_assertions(assertions.into_iter().flatten()).map(Source::Entra)
    }
}

/// The error has what each attempt failed with.
async fn first_success<'a, C, T, F: Future<Output = io::Result<T>>>(
    candidates: &'a [C],
    attempt: impl Fn(&'a C) -> F,
) -> io::Result<T> {
    let mut faults = Vec::new();
    for candidate in candidates {
        match attempt(candidate).await {
            Ok(outcome) => return Ok(outcome),
            Err(error) => faults.push(error.to_string()),
        }
    }
    faults.dedup();
    Err(io::Error::other(faults.join("\n")))
}

fn now() -> i64 {
    Timestamp::now().as_second()
}

/// Some services write numbers as text.
fn seconds(field: &Json) -> Option<i64> {
    field.as_i64().or_else(|| field.as_str()?.parse().ok())
}

fn scope(resource: &str) -> String {
    format!("{resource}/.default")
}
