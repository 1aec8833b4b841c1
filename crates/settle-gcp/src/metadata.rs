//! The account of the machine or the pod, from Google's metadata server.

use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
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

const USUAL_ADDRESS: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::new(169, 254, 169, 254)), 80);
const USUAL_NAME: &str = "metadata.google.internal.";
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
        let host = self.named_host.clone().unwrap_or_else(|| USUAL_ADDRESS.to_string());
        let url = address(&format!("http://{host}/{TOKEN_PATH}"), "GCE_METADATA_HOST")?;
        let request = || self.client.get(url.clone()).query(&[("scopes", ANY_SERVICE)]).header(FLAVOR.0, FLAVOR.1);
        Token::issued(RETRIES.send(|| Reply::to(request()), Reply::is_transient).await?)
    }

    async fn detect(&self) -> io::Result<()> {
        match timeout(PATIENCE, is_googles(&self.client, USUAL_ADDRESS, USUAL_NAME)).await {
            Ok(true) => Ok(()),
            _ => Err(io::Error::other("this machine is not on Google Cloud")),
        }
    }
}

/// Other clouds answer at the same address, and a server that is still starting is known only by its name.
async fn is_googles(client: &Client, address: SocketAddr, name: &str) -> bool {
    let greeting = Reply::to(client.get(format!("http://{address}/")).header(FLAVOR.0, FLAVOR.1));
    let answers = async { greeting.await.is_ok_and(|it| it.headers.get(FLAVOR.0).is_some_and(|it| it == FLAVOR.1)) };
    let found = lookup_host((name, address.port()));
    let has_name = async { found.await.is_ok_and(|mut found| found.any(|it| it == address)) };
    tokio::select! { true = answers => true, true = has_name => true, else => false }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
    use tokio::net::TcpListener;

    use super::*;

    /// Whether a server that answers with this header, or not at all, is taken for Google's.
    async fn passes(header: Option<&'static str>, name: &str) -> io::Result<bool> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let address = listener.local_addr()?;
        tokio::spawn(async move {
            let Some(header) = header else { return std::future::pending().await };
            let mut lines = BufReader::new(listener.accept().await?.0).lines();
            while lines.next_line().await?.is_some_and(|line| !line.is_empty()) {}
            let answer = format!("HTTP/1.1 200 OK\r\n{header}\r\nContent-Length: 0\r\n\r\n");
            lines.get_mut().write_all(answer.as_bytes()).await
        });
        Ok(is_googles(&MetadataServer::new()?.client, address, name).await)
    }

    #[tokio::test]
    async fn the_server_is_known_by_its_answer_or_by_its_name() -> io::Result<()> {
        assert!(passes(Some("Metadata-Flavor: Google"), "127.0.0.2").await?);
        assert!(passes(None, "127.0.0.1").await?);
        assert!(!passes(Some("Server: EC2ws"), "127.0.0.2").await?);
        Ok(())
    }
}
