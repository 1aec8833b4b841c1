//! The credentials that ECS, EKS and the like serve to a container.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::time::Duration;
use std::{fs, io};

use aws_credential_types::Credentials;
use reqwest::redirect::Policy;
use reqwest::{Client, Url};
use settle_net::variable;
use settle_service::explain;
use settle_service::{Reply, Retries, parse_url};
use tokio::net::lookup_host;

use crate::process::decode;

const FULL_URI: &str = "AWS_CONTAINER_CREDENTIALS_FULL_URI";
const ECS: IpAddr = IpAddr::V4(Ipv4Addr::new(169, 254, 170, 2));
const EKS: [IpAddr; 2] =
    [IpAddr::V4(Ipv4Addr::new(169, 254, 170, 23)), IpAddr::V6(Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x23))];
const TIMEOUT: Duration = Duration::from_secs(30);
const RETRIES: Retries =
    Retries { most: 2, first_wait: Duration::from_millis(500), longest_wait: Duration::from_secs(1) };

pub(crate) struct Container {
    address: String,
    tls_client: Client,
}

impl Container {
    /// `None` outside a container that has a role.
    pub fn find(tls_client: &Client) -> Option<Self> {
        let of_ecs = variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI").map(|path| format!("http://{ECS}{path}"));
        Some(Self { address: of_ecs.or_else(|| variable(FULL_URI))?, tls_client: tls_client.clone() })
    }

    pub async fn credentials(&self) -> io::Result<Credentials> {
        self.ask().await.map_err(|error| io::Error::other(format!("the container's endpoint failed: {error}")))
    }

    async fn ask(&self) -> io::Result<Credentials> {
        let url = parse_url(&self.address).ok_or_else(|| io::Error::other(format!("{FULL_URI} is not a URL")))?;
        let client = if url.scheme() == "https" { self.tls_client.clone() } else { local_client(&url).await? };
        let token = match variable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE") {
            Some(path) => fs::read_to_string(&path)
                .map(Some)
                .map_err(|error| io::Error::other(format!("cannot read the token in {path}: {error}")))?,
            None => variable("AWS_CONTAINER_AUTHORIZATION_TOKEN"),
        };
        let attempt = || {
            let request = client.get(url.clone()).header("accept", "application/json").timeout(TIMEOUT);
            Reply::to(token.iter().fold(request, |request, token| request.header("authorization", token.trim())))
        };
        decode(&RETRIES.send(attempt, Reply::is_transient).await?.accepted()?.body, "Token")
    }
}

/// Without TLS the token must stay on this machine, and so must not pass a proxy either.
async fn local_client(url: &Url) -> io::Result<Client> {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let is_local = |ip: IpAddr| ip.is_loopback() || ip == ECS || EKS.contains(&ip);
    if !lookup_host((host, 0)).await?.all(|address| is_local(address.ip())) {
        return Err(io::Error::other(format!("{FULL_URI} must be https://, as {host} is not this machine")));
    }
    let tls = settle_net::Tls::default().config()?;
    let builder = Client::builder().no_proxy().redirect(Policy::none()).use_preconfigured_tls(tls);
    builder.build().map_err(|error| explain(&error))
}
