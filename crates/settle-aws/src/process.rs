//! Credentials from a `credential_process`, and the JSON in which it, a container and an instance give them.

use std::io;
use std::process::Stdio;
use std::time::Duration;

use aws_credential_types::Credentials;
use jiff::Timestamp;
use serde_json::{Map, Value as Json};
use tokio::process::Command;
use tokio::time::timeout;

const PATIENCE: Duration = Duration::from_secs(60);

/// The command keeps the terminal, where it may ask for a password or an MFA code.
pub(crate) async fn credentials(command_line: &str) -> io::Result<Credentials> {
    let failure = |cause: String| io::Error::other(format!("`credential_process` {cause}"));
    let mut command = Command::from(settle_sys::shell(command_line));
    command.stdout(Stdio::piped()).kill_on_drop(true);
    let child = command.spawn().map_err(|error| failure(format!("cannot start: {error}")))?;
    let output = timeout(PATIENCE, child.wait_with_output()).await;
    let output = output.map_err(|_| failure(format!("gave no answer in {} seconds", PATIENCE.as_secs())))??;
    if !output.status.success() {
        return Err(failure(format!("ended with {}", output.status)));
    }
    decode(&output.stdout, "SessionToken").map_err(|error| failure(format!("failed: {error}")))
}

/// Names match in any case, as in Go. An error quotes nothing of the answer.
pub(crate) fn decode(answer: &[u8], token_name: &str) -> io::Result<Credentials> {
    let fields: Map<String, Json> =
        serde_json::from_slice(answer).map_err(|_| io::Error::other("the answer is not a JSON object"))?;
    let field = |name: &str| {
        let (_, value) = fields.iter().find(|(key, _)| key.eq_ignore_ascii_case(name))?;
        value.as_str().filter(|text| !text.is_empty()).map(str::to_owned)
    };
    let required = |name| field(name).ok_or_else(|| io::Error::other(format!("the answer has no {name}")));
    let expiry = field("Expiration").map(|text| text.parse::<Timestamp>()).transpose();
    let expiry = expiry.map_err(|_| io::Error::other("the Expiration in the answer is not a time"))?;
    let (id, secret) = (required("AccessKeyId")?, required("SecretAccessKey")?);
    Ok(Credentials::new(id, secret, field(token_name), expiry.map(Into::into), "json"))
}
