//! What can go wrong between here and the host.

use std::fmt;
use std::time::Duration;

#[derive(Debug)]
pub enum Error {
    /// The host, or the proxy before it, gave no connection.
    Unreachable(String),
    /// The host showed a key that is not trusted, and was sent no credential.
    Untrusted {
        shown: String,
        is_certificate: bool,
    },
    /// The host took none of the credentials.
    LoginRefused {
        tried: Vec<&'static str>,
        wanted: Vec<String>,
    },
    AtBastion(Box<Error>),
    /// No attempt succeeded in the time given. `last` is absent if none ended.
    TimedOut {
        after: Duration,
        last: Option<Box<Error>>,
    },
    /// The connection broke, or the host broke the protocol.
    Protocol(russh::Error),
    /// The host would not start a command.
    CommandRefused,
    NoScp,
    /// The text may name a path on either side.
    Upload(String),
}

impl Error {
    /// The error behind the time limit and the bastion.
    pub fn cause(&self) -> &Self {
        match self {
            Self::AtBastion(inner) | Self::TimedOut { last: Some(inner), .. } => inner.cause(),
            other => other,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreachable(reason) | Self::Upload(reason) => f.write_str(reason),
            Self::Untrusted { shown, .. } => write!(f, "the host key does not match: the host showed {shown}"),
            Self::LoginRefused { tried, wanted } => {
                let tried = if tried.is_empty() { "nothing".to_owned() } else { tried.join(", ") };
                write!(f, "the login was refused (tried: {tried})")?;
                if wanted.is_empty() { Ok(()) } else { write!(f, "; the host takes: {}", wanted.join(", ")) }
            }
            Self::AtBastion(inner) => write!(f, "at the bastion, {inner}"),
            Self::TimedOut { after, last: Some(last) } => write!(f, "timeout after {after:?}; the last error: {last}"),
            Self::TimedOut { after, last: None } => write!(f, "timeout after {after:?}, with no answer"),
            Self::Protocol(error) => write!(f, "the connection failed: {error}"),
            Self::CommandRefused => f.write_str("the host refused to start a command"),
            Self::NoScp => f.write_str("the host has no `scp` program"),
        }
    }
}

impl std::error::Error for Error {}

impl From<russh::Error> for Error {
    fn from(error: russh::Error) -> Self {
        Self::Protocol(error)
    }
}
