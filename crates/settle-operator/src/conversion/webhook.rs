//! Starting the webhook. Every replica runs all of it, leader or not.

use kube::Client;
use serde_json::Value as Json;
use settle_address::ProviderSource;
use settle_syntax::Diagnostic;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::catalog::Catalog;
use super::certificate::{self, Identity};
use super::definition::Definitions;
use super::endpoint::Endpoint;
use super::{pointing, server};
use crate::calls::connect;

pub struct Conversion {
    pub provider: ProviderSource,
    /// `HOST:PORT`, or `:PORT` for every interface.
    pub listen: String,
    pub endpoint: Endpoint,
    /// For the Service and the certificate's Secret. The default is the client's.
    pub namespace: Option<String>,
    pub stop: CancellationToken,
}

pub struct Webhook {
    pub(super) definitions: Definitions,
    pub(super) stop: CancellationToken,
    client: Client,
    namespace: String,
    endpoint: Endpoint,
    identity: watch::Sender<Identity>,
}

impl Webhook {
    /// Returns once it answers, and goes on in the background until `conversion.stop`. No CRD is changed yet.
    pub async fn serve(conversion: Conversion) -> Result<Self, Diagnostic> {
        let Conversion { provider, listen, endpoint, namespace, stop } = conversion;
        let client = connect().await?;
        let namespace = namespace.unwrap_or_else(|| client.default_namespace().to_owned());
        let (listener, address) = settle_reconcile::listen(&listen).await?;
        let identity = watch::Sender::new(certificate::obtain(&client, &namespace, &endpoint.host(&namespace)).await?);
        let definitions = Definitions::new(client.clone(), &provider);
        let serving = server::serve(listener, identity.subscribe(), Catalog::new(definitions.clone()));
        tokio::spawn(stop.clone().run_until_cancelled_owned(serving));
        tracing::info!(listen = %address, "serving conversions");
        Ok(Self { definitions, stop, client, namespace, endpoint, identity })
    }

    /// Points the provider's CRDs at this webhook, if `is_taken` accepts their group and kind. Returns once it has been
    /// through those that are installed, and looks after new and changed ones in the background.
    pub async fn take_over(self, is_taken: impl Fn(&str, &str) -> bool + Send + 'static) -> Result<(), Diagnostic> {
        pointing::start(self, Box::new(is_taken)).await
    }

    pub(super) fn conversion(&self, crd: &str) -> Json {
        self.endpoint.conversion(&self.namespace, crd, &self.identity.borrow().certificate)
    }

    /// If the Secret was deleted, a later replica has made another.
    pub(super) async fn reload_certificate(&self) {
        match certificate::obtain(&self.client, &self.namespace, &self.endpoint.host(&self.namespace)).await {
            Ok(identity) => drop(self.identity.send_replace(identity)),
            Err(error) => tracing::warn!(error = error.summary, "the certificate could not be read again"),
        }
    }
}
