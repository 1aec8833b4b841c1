//! A request that is signed with AWS credentials as the proof of identity, which Google's own library makes and trades.
//!
//! The library takes no HTTP client, and its own follows other rules for proxies and certificates than Go's, has no
//! timeouts, and panics on a machine without trusted certificates. So no other login goes through it.

use std::io;
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use google_cloud_auth::credentials::external_account::Builder;
use google_cloud_auth::errors::CredentialsError;
use serde_json::Value as Json;
use settle_net::variable;
use settle_service::explain;
use tokio::time::timeout;

use crate::credentials::ANY_SERVICE;
use crate::token::Token;

/// The library does not tell how long a token lasts. None is shorter than this.
const ASSUMED_LIFE: Duration = Duration::from_secs(600);
const PATIENCE: Duration = Duration::from_secs(60);

/// `file` describes an external account.
pub(super) async fn token(file: &Json) -> io::Result<Token> {
    // The library connects with whichever provider is the default of the process.
    #[allow(deprecated)]
    rustls::crypto::ring::default_provider().install_default().ok();
    let mut file = file.clone();
    // It would ask the instance's metadata for a session even so, and a container or a function has none.
    let has_region = variable("AWS_REGION").or_else(|| variable("AWS_DEFAULT_REGION")).is_some();
    if has_region && variable("AWS_ACCESS_KEY_ID").and(variable("AWS_SECRET_ACCESS_KEY")).is_some() {
        file["credential_source"]["imdsv2_session_token_url"] = Json::Null;
    }
    // Its credentials keep a failure for good, so each attempt has new ones.
    let attempt = || async {
        let credentials = Builder::new(file.clone()).with_scopes([ANY_SERVICE]).build_access_token_credentials();
        credentials.map_err(|error| CredentialsError::from_source(false, error))?.access_token().await
    };
    let attempts = attempt.retry(ExponentialBuilder::new()).when(CredentialsError::is_transient);
    let outcome = timeout(PATIENCE, attempts).await.map_err(|_| io::Error::other("there was no answer in time"))?;
    Ok(Token::lasting(&outcome.map_err(|error| explain(&error))?.token, ASSUMED_LIFE))
}
