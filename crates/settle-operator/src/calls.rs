//! Reaching the API server, and calls to it that fail.

use std::fmt;
use std::time::Duration;

use kube::Client;
use settle_syntax::Diagnostic;

pub async fn connect() -> Result<Client, Diagnostic> {
    Client::try_default().await.map_err(|error| {
        Diagnostic::error("cannot find a Kubernetes cluster")
            .detail(error.to_string())
            .help("set KUBECONFIG, or run in a pod with a service account")
    })
}

/// `purpose` completes "cannot …".
pub async fn call_within<T>(
    patience: Duration,
    purpose: &str,
    call: impl Future<Output = kube::Result<T>>,
) -> Result<T, CallError> {
    match tokio::time::timeout(patience, Box::pin(call)).await {
        Ok(answer) => answer.map_err(|error| CallError::of(purpose, error)),
        Err(_) => Err(CallError { code: None, message: format!("cannot {purpose}: the API server did not answer") }),
    }
}

#[derive(Clone, Debug)]
pub struct CallError {
    /// The HTTP status, if an answer came.
    pub code: Option<u16>,
    pub message: String,
}

impl CallError {
    pub fn of(purpose: &str, error: kube::Error) -> Self {
        let (code, cause) = match error {
            kube::Error::Api(status) => (Some(status.code), status.message),
            error => (None, error.to_string()),
        };
        Self { code, message: format!("cannot {purpose}: {cause}") }
    }

    /// The object is no longer the one that the caller knew.
    pub fn is_stale(&self) -> bool {
        matches!(self.code, Some(404 | 409))
    }

    pub fn is_conflict(&self) -> bool {
        self.code == Some(409)
    }

    pub fn is_refusal(&self) -> bool {
        matches!(self.code, Some(401 | 403))
    }
}

impl fmt::Display for CallError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}
