//! The logins that need a signature, which Google's own library makes.
//!
//! The library takes no HTTP client, and its own follows other rules for proxies and certificates than Go's, has no
//! timeouts, and panics on a machine without trusted certificates. So plain exchanges of tokens do not go through it.

use std::io;
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use google_cloud_auth::credentials::{AccessTokenCredentials, external_account, service_account};
use google_cloud_auth::errors::CredentialsError;
use serde_json::Value as Json;
use settle_net::variable;
use settle_service::explain;
use tokio::time::timeout;

use crate::credentials::ANY_SERVICE;
use crate::token::Token;
use crate::web::{required, within};

/// The library does not tell how long a token lasts. None is shorter than this.
const ASSUMED_LIFE: Duration = Duration::from_secs(600);
const PATIENCE: Duration = Duration::from_secs(60);

/// The library signs and connects with whichever provider is the default of the process.
fn install_crypto() {
    #[allow(deprecated)]
    rustls::crypto::ring::default_provider().install_default().ok();
}

/// A token that the key signs itself, so no server is asked.
pub(crate) async fn signed_with(key: &Json) -> io::Result<Token> {
    let signed = async {
        let mut fields = serde_json::json!({ "project_id": "" });
        for name in ["client_email", "private_key_id", "private_key"] {
            fields[name] = required(key, name)?.into();
        }
        let access = service_account::AccessSpecifier::from_scopes([ANY_SERVICE]);
        let builder = || service_account::Builder::new(fields.clone()).with_access_specifier(access.clone());
        token_of(|| builder().build_access_token_credentials()).await
    };
    signed.await.map_err(within("the key of the service account cannot be used"))
}

/// Trades a request that is signed with AWS credentials for a token. `file` describes an external account.
pub(crate) async fn vouched_for_by_aws(file: &Json) -> io::Result<Token> {
    let mut file = file.clone();
    // The library would ask the instance's metadata for a session even so, and a container or a function has none.
    let has_region = variable("AWS_REGION").or_else(|| variable("AWS_DEFAULT_REGION")).is_some();
    if has_region && variable("AWS_ACCESS_KEY_ID").and(variable("AWS_SECRET_ACCESS_KEY")).is_some() {
        file["credential_source"]["imdsv2_session_token_url"] = Json::Null;
    }
    let builder = || external_account::Builder::new(file.clone()).with_scopes([ANY_SERVICE]);
    token_of(|| builder().build_access_token_credentials()).await
}

/// The library's credentials keep a failure for good, so each attempt has new ones.
async fn token_of<E: std::error::Error + Send + Sync + 'static>(
    build: impl Fn() -> Result<AccessTokenCredentials, E>,
) -> io::Result<Token> {
    install_crypto();
    let attempt = || async {
        let credentials = build().map_err(|error| CredentialsError::from_source(false, error))?;
        credentials.access_token().await
    };
    let attempts = attempt.retry(ExponentialBuilder::new()).when(CredentialsError::is_transient);
    let outcome = timeout(PATIENCE, attempts).await.map_err(|_| io::Error::other("there was no answer in time"))?;
    Ok(Token::lasting(&outcome.map_err(|error| explain(&error))?.token, ASSUMED_LIFE))
}
