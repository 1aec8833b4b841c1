//! Reads a `connection` block, with tofu's defaults.

use std::path::Path;
use std::time::Duration;

use settle_lang::functions::parse_duration;
use settle_ssh::{Address, Agent, Host, Identity, KeyError, Platform, Proxy, ProxyProtocol, Route, TrustedKeys};
use settle_syntax::Diagnostic;
use settle_value::Value;

const DEFAULT_USER: &str = "root";
const DEFAULT_PORT: u16 = 22;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(5 * 60);

/// An empty string and a port of 0 count as not set. No error quotes a value.
#[derive(Clone, Copy)]
pub(super) struct Arguments<'a>(pub &'a Value);

impl<'a> Arguments<'a> {
    pub async fn route(self, folder: &Path) -> Result<Route, Diagnostic> {
        let name = self.text("host").ok_or_else(|| {
            Diagnostic::error("the connection's `host` is empty").help("give it an address that the object has")
        })?;
        let port = self.port("port")?.unwrap_or(DEFAULT_PORT);
        let target = self.host("", Address::new(name, port))?;
        let bastion = match self.text("bastion_host") {
            Some(name) => Some(self.host("bastion_", Address::new(name, self.port("bastion_port")?.unwrap_or(port)))?),
            None => None,
        };
        let platform = match self.text("target_platform") {
            None | Some("unix") => Platform::Unix,
            Some("windows") => Platform::Windows,
            Some(_) => return Err(invalid("target_platform", "is not a platform", "write \"unix\" or \"windows\"")),
        };
        // As in tofu, what is not a duration, such as a number without a unit, means the default.
        let timeout = self.text("timeout").and_then(parse_duration);
        let timeout = timeout.map_or(DEFAULT_TIMEOUT, |signed| signed.try_into().unwrap_or_default());
        Ok(Route { target, bastion, proxy: self.proxy()?, agent: self.agent(folder).await?, platform, timeout })
    }

    /// Another one at each call, if it has `%RAND%`.
    pub fn script_path(self, platform: Platform) -> String {
        let pattern = self.text("script_path").unwrap_or(match platform {
            Platform::Unix => "/tmp/terraform_%RAND%.sh",
            Platform::Windows => "C:/windows/temp/terraform_%RAND%.cmd",
        });
        pattern.replace("%RAND%", &fastrand::i32(0..).to_string())
    }

    /// The target as messages name it.
    pub fn label(self, target: &Host) -> String {
        let is_marked = |name| self.0.get(name).is_some_and(|value| !value.marks().is_empty());
        match (is_marked("host") || is_marked("port"), is_marked("user")) {
            (true, _) => "the host".to_owned(),
            (false, true) => target.address.to_string(),
            (false, false) => format!("{}@{}", target.user, target.address),
        }
    }

    /// What is not set under the prefix is the target's. tofu checks a bastion against `host_key` too.
    fn host(self, prefix: &str, address: Address) -> Result<Host, Diagnostic> {
        let own = |name: &str| self.text(&format!("{prefix}{name}"));
        let text = |name: &str| own(name).or_else(|| self.text(name));
        let flawed = |name: &'static str| move |error| unusable_key(&format!("{prefix}{name}"), &error);
        let has_targets_key = text("private_key") == self.text("private_key");
        let certificate = if has_targets_key { text("certificate") } else { own("certificate") };
        let identity = text("private_key").map(Identity::parse).transpose().map_err(flawed("private_key"))?;
        let identity = match (identity, certificate) {
            (Some(key), Some(certificate)) => Some(key.certified_by(certificate).map_err(flawed("certificate"))?),
            (identity, _) => identity,
        };
        Ok(Host {
            address,
            user: text("user").unwrap_or(DEFAULT_USER).to_owned(),
            password: text("password").map(str::to_owned),
            identity,
            trusted: text("host_key").map(TrustedKeys::parse).transpose().map_err(flawed("host_key"))?,
        })
    }

    fn proxy(self) -> Result<Option<Proxy>, Diagnostic> {
        let Some(name) = self.text("proxy_host") else { return Ok(None) };
        let protocol = match self.text("proxy_scheme") {
            // tofu speaks no TLS to a proxy, whatever the scheme.
            None | Some("http" | "https") => ProxyProtocol::Http,
            Some("socks5" | "socks5h") => ProxyProtocol::Socks5,
            Some(_) => return Err(invalid("proxy_scheme", "is not a kind of proxy", "write \"http\" or \"socks5\"")),
        };
        let port = self.port("proxy_port")?.ok_or_else(|| invalid("proxy_port", "is not set", "give it a value"))?;
        let login = match (self.text("proxy_user_name"), self.text("proxy_user_password")) {
            (None, None) => None,
            (user, password) => Some((user.unwrap_or_default().to_owned(), password.unwrap_or_default().to_owned())),
        };
        Ok(Some(Proxy { protocol, address: Address::new(name, port), login }))
    }

    /// By default it is used if there is one.
    async fn agent(self, folder: &Path) -> Result<Option<Agent>, Diagnostic> {
        let wish = self.0.get("agent").and_then(Value::as_bool);
        if wish == Some(false) {
            return Ok(None);
        }
        let usual = settle_sys::USUAL_SSH_AGENT.filter(|_| wish.is_some()).map(Into::into);
        let agent = match std::env::var_os("SSH_AUTH_SOCK").filter(|socket| !socket.is_empty()).or(usual) {
            Some(socket) => Agent::at(folder.join(socket)).await.map_err(|error| format!("leads to no agent: {error}")),
            None => Err("is not set".to_owned()),
        };
        match (agent, self.text("agent_identity")) {
            (Ok(agent), Some(identity)) => Ok(Some(agent.preferring(identity, folder.join(identity)))),
            (Ok(agent), None) => Ok(Some(agent)),
            (Err(_), _) if wish.is_none() => Ok(None),
            (Err(reason), _) => {
                Err(invalid("agent", &format!("is true, but SSH_AUTH_SOCK {reason}"), "start `ssh-agent`"))
            }
        }
    }

    fn text(self, name: &str) -> Option<&'a str> {
        self.0.get(name).and_then(Value::as_str).filter(|text| !text.is_empty())
    }

    fn port(self, name: &str) -> Result<Option<u16>, Diagnostic> {
        let Some(number) = self.0.get(name).and_then(Value::as_number) else { return Ok(None) };
        let port = number.to_u64().and_then(|port| u16::try_from(port).ok());
        let port = port.ok_or_else(|| invalid(name, "is not a port", "give it a whole number up to 65535"))?;
        Ok(Some(port).filter(|port| *port != 0))
    }
}

fn invalid(name: &str, flaw: &str, help: &str) -> Diagnostic {
    Diagnostic::error(format!("the connection's `{name}` {flaw}")).help(help)
}

fn unusable_key(name: &str, error: &KeyError) -> Diagnostic {
    let help = match error {
        KeyError::Encrypted => "load the key into `ssh-agent` and leave the argument out",
        KeyError::CertifiesAnotherKey => "give the key that belongs to it",
        KeyError::NotPrivateKey | KeyError::NotPublicKey | KeyError::NotCertificate => {
            "give the file's content, as `file(…)` reads it"
        }
    };
    invalid(name, &error.to_string(), help)
}
