//! What STS is told when a role is assumed.

use std::path::PathBuf;
use std::{fs, io};

use jiff::{SignedDuration, Timestamp};
use settle_service::Arguments;
use settle_syntax::Diagnostic;

use crate::profiles::expand_path;

#[derive(Clone)]
pub(crate) struct Role {
    pub form: Vec<(String, String)>,
}

impl Role {
    pub fn new(arn: String, session: Option<String>) -> Self {
        let session = session.unwrap_or_else(|| format!("settle-{}", Timestamp::now().as_millisecond()));
        Self { form: vec![("RoleArn".to_owned(), arn), ("RoleSessionName".to_owned(), session)] }
    }

    pub fn with(mut self, parameter: &str, value: Option<String>) -> Self {
        self.form.extend(value.map(|value| (parameter.to_owned(), value)));
        self
    }

    pub fn of_backend(arguments: Arguments) -> Result<Option<Self>, Diagnostic> {
        arguments.exclusive("role_arn", "assume_role")?;
        let (role, prefix) = match arguments.nested("assume_role") {
            Some(role) => (role, ""),
            None if arguments.text("role_arn").is_some() => (arguments, "assume_role_"),
            None => return Ok(None),
        };
        Self::new(role.required("role_arn", &[])?, role.text("session_name")).with_options(role, prefix).map(Some)
    }

    pub fn of_web_identity(role: Arguments) -> Result<Self, Diagnostic> {
        let session = role.text_or("session_name", &["AWS_ROLE_SESSION_NAME"]);
        Self::new(role.required("role_arn", &["AWS_ROLE_ARN"])?, session).with_options(role, "")
    }

    /// The older arguments outside `assume_role` have a `prefix`.
    fn with_options(self, role: Arguments, prefix: &str) -> Result<Self, Diagnostic> {
        let prefixed = |name| format!("{prefix}{name}");
        let seconds = match role.text("duration").map(|text| text.parse::<SignedDuration>()) {
            Some(Ok(duration)) => Some(duration.as_secs().to_string()),
            Some(Err(_)) => return Err(role.invalid("duration", "give a time such as 1h or 15m")),
            None => role.text("assume_role_duration_seconds").filter(|seconds| seconds != "0"),
        };
        let policy = role.text(&prefixed("policy")).map(|policy| policy.trim().to_owned());
        let Self { mut form } =
            self.with("DurationSeconds", seconds).with("ExternalId", role.text("external_id")).with("Policy", policy);
        for (number, arn) in (1..).zip(role.texts(&prefixed("policy_arns"))) {
            form.push((format!("PolicyArns.member.{number}.arn"), arn));
        }
        for (number, key) in (1..).zip(role.texts(&prefixed("transitive_tag_keys"))) {
            form.push((format!("TransitiveTagKeys.member.{number}"), key));
        }
        for (number, (key, value)) in (1..).zip(role.pairs(&prefixed("tags"))) {
            form.extend([(format!("Tags.member.{number}.Key"), key), (format!("Tags.member.{number}.Value"), value)]);
        }
        Ok(Self { form })
    }
}

/// The proof of a web identity.
pub(crate) enum Token {
    Text(String),
    /// It is read anew each time, since it is rotated.
    File(PathBuf),
}

impl Token {
    pub fn new(arguments: Arguments) -> Result<Self, Diagnostic> {
        arguments.exclusive("web_identity_token", "web_identity_token_file")?;
        if let Some(text) = arguments.text_or("web_identity_token", &["AWS_WEB_IDENTITY_TOKEN"]) {
            return Ok(Self::Text(text));
        }
        let path = arguments.required("web_identity_token_file", &["AWS_WEB_IDENTITY_TOKEN_FILE"])?;
        Ok(Self::File(expand_path(&path)))
    }

    pub fn read(&self) -> io::Result<String> {
        let text = match self {
            Self::Text(text) => text.clone(),
            Self::File(path) => fs::read_to_string(path)
                .map_err(|error| io::Error::other(format!("cannot read the token in {}: {error}", path.display())))?,
        };
        Ok(text.trim().to_owned())
    }
}
