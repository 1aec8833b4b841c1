//! A credential plugin: a program that prints a token, or a certificate and its key.

use std::io::{self, IsTerminal};
use std::process::Stdio;

use serde_json::{Value as Json, json};
use tokio::process::Command;

use super::login::Credentials;
use super::{given, text_of};

const VERSIONS: [&str; 2] = ["client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1"];

pub(super) struct Plugin {
    command: String,
    config: Json,
    cluster: Json,
}

/// YAML reads an unquoted `3600` or `true` as something other than text.
fn word(value: &Json) -> String {
    match value {
        Json::String(text) => text.clone(),
        Json::Null => String::new(),
        other => other.to_string(),
    }
}

impl Plugin {
    /// `config` is a kubeconfig's `exec`.
    pub fn new(config: Json, cluster: Json) -> io::Result<Self> {
        if !VERSIONS.contains(&config["apiVersion"].as_str().unwrap_or_default()) {
            return Err(io::Error::other(format!("the API version of `exec` must be {}", VERSIONS.join(" or "))));
        }
        let command = given(&config["command"]).ok_or_else(|| io::Error::other("`exec` needs a `command`"))?;
        Ok(Self { command, config, cluster })
    }

    fn failure(&self, cause: &str) -> io::Error {
        io::Error::other(format!("the credential plugin `{}` {cause}", self.command))
    }

    /// Its own messages and questions go straight to the user.
    async fn output(&self) -> io::Result<Vec<u8>> {
        let config = &self.config;
        let is_interactive = config["interactiveMode"] != "Never" && io::stdin().is_terminal();
        if config["interactiveMode"] == "Always" && !is_interactive {
            return Err(self.failure("needs a terminal, as its `interactiveMode` is Always"));
        }
        let spec = json!({ "interactive": is_interactive });
        let mut request = json!({ "kind": "ExecCredential", "apiVersion": config["apiVersion"], "spec": spec });
        if config["provideClusterInfo"] == true {
            request["spec"]["cluster"] = self.cluster.clone();
        }
        let items = |name: &str| config[name].as_array().into_iter().flatten();
        let child = Command::from(settle_sys::program(&self.command))
            .args(items("args").map(word))
            .envs(items("env").filter_map(|it| Some((text_of(&it["name"])?, word(&it["value"])))))
            .env("KUBERNETES_EXEC_INFO", request.to_string())
            .stdin(if is_interactive { Stdio::inherit() } else { Stdio::null() })
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn();
        let hint = text_of(&config["installHint"]).map(|hint| format!(". {hint}")).unwrap_or_default();
        let child = child.map_err(|error| self.failure(&format!("cannot be started: {error}{hint}")))?;
        match child.wait_with_output().await? {
            output if output.status.success() => Ok(output.stdout),
            output => Err(self.failure(&format!("failed ({})", output.status))),
        }
    }

    pub async fn run(&self) -> io::Result<Credentials> {
        let output = self.output().await?;
        let answer: Json = serde_json::from_slice(output.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&output))
            .map_err(|_| self.failure("did not print an ExecCredential in JSON"))?;
        let field = |name: &str| text_of(&answer["status"][name]);
        let identity = field("clientCertificateData").zip(field("clientKeyData"));
        if field("token").is_none() && identity.is_none() {
            return Err(self.failure("gave neither a token nor a certificate with its key"));
        }
        let expiry = field("expirationTimestamp").map(str::parse).transpose();
        Ok(Credentials {
            identity: identity.map(|(certificate, key)| (certificate.into(), key.into())),
            expiry: expiry.map_err(|_| self.failure("gave an `expirationTimestamp` that is not a time"))?,
            ..field("token").map(|token| Credentials::bearer(token, None)).unwrap_or_default()
        })
    }
}
