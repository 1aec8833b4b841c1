//! The credentials of an EC2 instance. The SDK for Rust lacks IMDSv1, on which tofu falls back: a container is often
//! one hop too far for the token of IMDSv2.

use std::io;
use std::time::Duration;

use aws_credential_types::Credentials;
use reqwest::{Client, StatusCode, Url};
use settle_net::variable;
use settle_service::Arguments;
use settle_service::{Reply, parse_url};
use settle_syntax::Diagnostic;
use tokio::time::sleep;

use crate::network::Network;
use crate::process::decode;

const ROLES: &str = "/latest/meta-data/iam/security-credentials/";
const TIMEOUT: Duration = Duration::from_secs(2);
const RETRY_WAITS: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(1)];

pub(crate) struct Instance {
    client: Client,
    /// `None` if the metadata must not be asked.
    url: Option<Url>,
    needs_token: bool,
}

impl Instance {
    pub fn new(arguments: Arguments, network: &Network) -> Result<Self, Diagnostic> {
        const ENDPOINT: &str = "ec2_metadata_service_endpoint";
        const MODE: &str = "ec2_metadata_service_endpoint_mode";
        let mode = arguments.text(MODE).or_else(|| network.profiles.setting(MODE)).unwrap_or_default();
        let usual = match &*mode.trim().to_lowercase() {
            "" | "ipv4" => "http://169.254.169.254",
            "ipv6" => "http://[fd00:ec2::254]",
            _ => return Err(arguments.invalid(MODE, "give `IPv4` or `IPv6`")),
        };
        let address = arguments.text_or(ENDPOINT, &["AWS_EC2_METADATA_SERVICE_ENDPOINT", "AWS_METADATA_URL"]);
        let address = address.as_deref().or(network.profiles.get(ENDPOINT)).unwrap_or(usual);
        let url = parse_url(address).ok_or_else(|| arguments.invalid(ENDPOINT, "give an http:// or https:// URL"))?;
        let skips = arguments.text("skip_metadata_api_check").or_else(|| variable("AWS_EC2_METADATA_DISABLED"));
        Ok(Self {
            client: network.client.clone(),
            url: Some(url).filter(|_| !skips.is_some_and(|text| text.eq_ignore_ascii_case("true"))),
            needs_token: network.profiles.is_on("ec2_metadata_v1_disabled"),
        })
    }

    pub async fn credentials(&self) -> io::Result<Credentials> {
        let Some(url) = &self.url else {
            return Err(io::Error::other("no keys or profile give any, and the instance's metadata is turned off"));
        };
        let answer = async {
            let mut waits = RETRY_WAITS.into_iter();
            loop {
                let reply = self.ask(url).await?;
                match waits.next().filter(|_| reply.is_transient() || reply.status == StatusCode::UNAUTHORIZED) {
                    Some(wait) => sleep(wait).await,
                    None => return decode(&reply.accepted()?.body, "Token"),
                }
            }
        };
        answer.await.map_err(|error| {
            io::Error::other(format!("no keys or profile give any, nor does the instance's metadata: {error}"))
        })
    }

    /// The reply with the credentials, or the first that is a refusal.
    async fn ask(&self, url: &Url) -> io::Result<Reply> {
        let at = |path: &str| format!("{}{path}", url.as_str().trim_end_matches('/'));
        let request = self.client.put(at("/latest/api/token")).header("x-aws-ec2-metadata-token-ttl-seconds", "300");
        let token = match Reply::to(request.header("content-length", "0").timeout(TIMEOUT)).await {
            Ok(reply) if reply.status.is_success() => Some(reply.body),
            refusal if self.needs_token => return refusal,
            _ => None,
        };
        let get = |path: &str| {
            let request = self.client.get(at(path)).timeout(TIMEOUT);
            Reply::to(token.iter().fold(request, |it, token| it.header("x-aws-ec2-metadata-token", token.trim_ascii())))
        };
        let roles = get(ROLES).await?;
        if !roles.status.is_success() {
            return Ok(roles);
        }
        get(&format!("{ROLES}{}", String::from_utf8_lossy(&roles.body).lines().next().unwrap_or_default())).await
    }
}
