//! The account of the machine or the pod, from Google's metadata server.

use std::io;
use std::time::Duration;

use reqwest::Client;
use reqwest::redirect::Policy;
use settle_net::{Tls, variable};
use settle_service::{Reply, Retries, explain};
use tokio::net::lookup_host;
use tokio::sync::OnceCell;
use tokio::time::timeout;

use crate::credentials::ANY_SERVICE;
use crate::token::Token;
use crate::web::{address, within};

const USUAL_HOST: &str = "169.254.169.254";
const USUAL_NAME: &str = "metadata.google.internal.:80";
const FLAVOR: (&str, &str) = ("metadata-flavor", "Google");
const TOKEN_PATH: &str = "computeMetadata/v1/instance/service-accounts/default/token";
/// This is how long it takes to say that there are no credentials, where nothing answers at the address.
const PATIENCE: Duration = Duration::from_secs(2);
const SILENCE_TIMEOUT: Duration = Duration::from_secs(15);
/// On Kubernetes, the server takes a few seconds to know a new pod.
const RETRIES: Retries =
    Retries { most: 5, first_wait: Duration::from_millis(100), longest_wait: Duration::from_secs(2) };
const WAYS_TO_LOG_IN: &str = "there are no Google Cloud credentials. Run `gcloud auth application-default login`, or \
    set GOOGLE_APPLICATION_CREDENTIALS to a key or a federation file, or GOOGLE_OAUTH_ACCESS_TOKEN to a token. \
    The metadata server gave none";

pub(crate) struct MetadataServer {
    /// It goes through no proxy.
    client: Client,
    named_host: Option<String>,
    is_present: OnceCell<()>,
}

impl MetadataServer {
    pub fn new() -> io::Result<Self> {
        let builder = settle_service::client(Tls::default().config()?).no_proxy().redirect(Policy::none());
        let client = builder.connect_timeout(PATIENCE).read_timeout(SILENCE_TIMEOUT).build();
        let client = client.map_err(|error| explain(&error))?;
        Ok(Self { client, named_host: variable("GCE_METADATA_HOST"), is_present: OnceCell::new() })
    }

    pub async fn token(&self) -> io::Result<Token> {
        self.ask().await.map_err(within(WAYS_TO_LOG_IN))
    }

    async fn ask(&self) -> io::Result<Token> {
        if self.named_host.is_none() {
            self.is_present.get_or_try_init(|| self.detect()).await?;
        }
        let host = self.named_host.as_deref().unwrap_or(USUAL_HOST);
        let url = address(&format!("http://{host}/{TOKEN_PATH}"), "GCE_METADATA_HOST")?;
        let request = || self.client.get(url.clone()).query(&[("scopes", ANY_SERVICE)]).header(FLAVOR.0, FLAVOR.1);
        Token::issued(RETRIES.send(|| Reply::to(request()), Reply::is_transient).await?)
    }

    /// Other clouds answer at the same address, and a server that is still starting is known only by its name.
    async fn detect(&self) -> io::Result<()> {
        let greeting = Reply::to(self.client.get(format!("http://{USUAL_HOST}/")).header(FLAVOR.0, FLAVOR.1));
        let answers =
            async { greeting.await.is_ok_and(|it| it.headers.get(FLAVOR.0).is_some_and(|it| it == FLAVOR.1)) };
        let is_its_address = |found: std::net::SocketAddr| found.ip().to_string() == USUAL_HOST;
        let has_name = async { lookup_host(USUAL_NAME).await.is_ok_and(|mut found| found.any(is_its_address)) };
        let either = async {
            tokio::select! { true = answers => true, true = has_name => true, else => false }
        };
        match timeout(PATIENCE, either).await {
            Ok(true) => Ok(()),
            _ => Err(io::Error::other("this machine is not on Google Cloud")),
        }
    }
}
