//! A proof of identity that a program prints.

use std::io;
use std::process::Stdio;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value as Json;
use settle_net::variable;
use tokio::process::Command;
use tokio::time::timeout;

use crate::files::{self, parse_object};
use crate::impersonation::account_in;
use crate::web::{number, required, text, within};

const PERMISSION: &str = "GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES";
const USUAL_PATIENCE: Duration = Duration::from_secs(30);
const MOST_QUOTED: usize = 400;

pub(super) struct Executable {
    /// Split at white space, with no shell and no quoting.
    command: String,
    environment: Vec<(String, String)>,
    patience: Duration,
    /// Where the program keeps its last answer.
    output_file: Option<String>,
}

impl Executable {
    pub fn described_by(file: &Json) -> io::Result<Self> {
        let settings = &file["credential_source"]["executable"];
        let output_file = text(settings, "output_file").map(str::to_owned);
        let account = text(file, "service_account_impersonation_url").and_then(account_in);
        let told = [
            ("AUDIENCE", text(file, "audience")),
            ("TOKEN_TYPE", text(file, "subject_token_type")),
            ("INTERACTIVE", Some("0")),
            ("IMPERSONATED_EMAIL", account.as_deref()),
            ("OUTPUT_FILE", output_file.as_deref()),
        ];
        let named =
            |(name, value): (&str, Option<&str>)| Some((format!("GOOGLE_EXTERNAL_ACCOUNT_{name}"), value?.into()));
        let patience = number(settings, "timeout_millis").filter(|it| *it > 0).map(Duration::from_millis);
        Ok(Self {
            command: required(settings, "command")?.to_owned(),
            environment: told.into_iter().filter_map(named).collect(),
            patience: patience.unwrap_or(USUAL_PATIENCE),
            output_file,
        })
    }

    pub async fn proof(&self) -> io::Result<String> {
        if let Some(proof) = self.kept_proof() {
            return Ok(proof);
        }
        if variable(PERMISSION).as_deref() != Some("1") {
            return Err(io::Error::other(format!("the credentials name a program: set {PERMISSION}=1 to let it run")));
        }
        let mut words = self.command.split_whitespace();
        let program = words.next().unwrap_or_default();
        self.run(program, words).await.map_err(within(format!("`{program}` gave no token")))
    }

    /// A kept answer that does not say when it ends would be used for ever.
    fn kept_proof(&self) -> Option<String> {
        let answer = parse_object(&files::read(self.output_file.as_ref()?).ok()?)?;
        number(&answer, "expiration_time").filter(|end| *end > 0).and(proof_in(&answer).ok())
    }

    async fn run(&self, program: &str, arguments: impl Iterator<Item = &str>) -> io::Result<String> {
        let mut command = Command::from(settle_sys::program(program));
        command.args(arguments).envs(self.environment.clone()).stdin(Stdio::null()).kill_on_drop(true);
        let too_slow = |_| io::Error::other(format!("it took more than {} ms", self.patience.as_millis()));
        let output = timeout(self.patience, command.output()).await.map_err(too_slow)??;
        let answer = parse_object(if output.stdout.trim_ascii().is_empty() { &output.stderr } else { &output.stdout });
        match answer {
            Some(answer) if output.status.success() || answer["success"] == false => proof_in(&answer),
            None if output.status.success() => Err(io::Error::other("it printed no JSON object")),
            Some(_) => Err(io::Error::other(format!("it ended with {}", output.status))),
            None => {
                let said: String = String::from_utf8_lossy(&output.stderr).chars().take(MOST_QUOTED).collect();
                Err(io::Error::other(format!("it ended with {}. {said}", output.status).trim_end().to_owned()))
            }
        }
    }
}

fn proof_in(answer: &Json) -> io::Result<String> {
    let end = answer["expiration_time"].as_i64().filter(|end| *end != 0);
    let fault = if answer["success"] == false {
        ["code", "message"].map(|name| text(answer, name).unwrap_or("?")).join(": ")
    } else if answer["success"] != true || number(answer, "version") != Some(1) {
        "its answer needs `success` and the `version` 1".to_owned()
    } else if end.is_some_and(|end| end < Timestamp::now().as_second()) {
        "its token has expired".to_owned()
    } else {
        let is_saml = required(answer, "token_type")? == "urn:ietf:params:oauth:token-type:saml2";
        return required(answer, if is_saml { "saml_response" } else { "id_token" }).map(str::to_owned);
    };
    Err(io::Error::other(fault))
}
