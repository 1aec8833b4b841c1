//! Credentials from a login to IAM Identity Center, which the SDK reads and renews.

use std::time::Duration;

use aws_config::Region;
use aws_config::provider_config::ProviderConfig;
use aws_config::sso::SsoCredentialsProvider;
use aws_smithy_runtime_api::client::http::{HttpConnector, HttpConnectorFuture, SharedHttpConnector, http_client_fn};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use aws_smithy_types::body::SdkBody;
use reqwest::{Client, Method};
use settle_service::Reply;

use crate::network::Network;

/// What a profile says about single sign-on.
pub(crate) struct Login {
    pub start_url: String,
    pub region: String,
    pub account: String,
    pub role: String,
    pub session: Option<String>,
}

pub(crate) fn provider(login: Login, network: &Network) -> SsoCredentialsProvider {
    let mut builder = SsoCredentialsProvider::builder()
        .configure(&config(network))
        .start_url(login.start_url)
        .region(Region::new(login.region))
        .account_id(login.account)
        .role_name(login.role);
    builder.set_session_name(login.session);
    builder.build()
}

fn config(network: &Network) -> ProviderConfig {
    let client = network.client.clone();
    ProviderConfig::without_region().with_region(Some(Region::new(network.region.clone()))).with_http_client(
        http_client_fn(move |settings, _| {
            let timeout = settings.connect_timeout().zip(settings.read_timeout()).map(|(connect, read)| connect + read);
            SharedHttpConnector::new(Connector { client: client.clone(), timeout })
        }),
    )
}

/// Lets the SDK use the backend's client, with its proxies and certificates, in place of a second TLS stack.
#[derive(Clone, Debug)]
struct Connector {
    client: Client,
    timeout: Option<Duration>,
}

impl HttpConnector for Connector {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let Self { client, timeout } = self.clone();
        HttpConnectorFuture::new(async move {
            let method = Method::try_from(request.method()).map_err(|error| ConnectorError::user(error.into()))?;
            let body = request.body().bytes().unwrap_or_default().to_vec();
            let mut outgoing = client.request(method, request.uri()).body(body);
            for (name, value) in request.headers() {
                outgoing = outgoing.header(name, value);
            }
            if let Some(timeout) = timeout {
                outgoing = outgoing.timeout(timeout);
            }
            let reply = Reply::to(outgoing).await.map_err(|error| ConnectorError::io(error.into()))?;
            let status = reply.status.as_u16().try_into().map_err(|error| ConnectorError::user(Box::new(error)))?;
            let mut response = HttpResponse::new(status, SdkBody::from(reply.body));
            for (name, value) in &reply.headers {
                if let Ok(value) = value.to_str() {
                    response.headers_mut().append(name.as_str().to_owned(), value.to_owned());
                }
            }
            Ok(response)
        })
    }
}
