//! Which proxy, if any, a request goes through.

use std::net::IpAddr;

use ipnet::IpNet;
use url::{Host, Url};

use crate::variable;

/// Each is written as its environment variable would be. An empty one names nothing.
#[derive(Default)]
pub struct Proxies {
    pub http: String,
    pub https: String,
    pub exceptions: String,
}

impl Proxies {
    pub fn from_environment() -> Self {
        let either = |name: &str| variable(name).or_else(|| variable(&name.to_lowercase())).unwrap_or_default();
        Self { http: either("HTTP_PROXY"), https: either("HTTPS_PROXY"), exceptions: either("NO_PROXY") }
    }

    pub fn is_address(text: &str) -> bool {
        parse_address(text).is_some()
    }

    /// For a client's builder, where it also turns off reqwest's own reading of the environment.
    pub fn into_rule(self) -> reqwest::Proxy {
        reqwest::Proxy::custom(move |url| self.choose(url))
    }

    pub fn choose(&self, url: &Url) -> Option<Url> {
        let proxy = parse_address(if url.scheme() == "https" { &self.https } else { &self.http })?;
        let (host, port) = (Target::from(url.host()?.to_owned()), url.port_or_known_default()?);
        let is_excepted = self.exceptions.split(',').any(|exception| covers(exception.trim(), &host, port));
        (!is_excepted && !host.is_this_machine()).then_some(proxy)
    }
}

fn parse_address(text: &str) -> Option<Url> {
    let (scheme, rest) = text.split_once("://").unwrap_or(("http", text));
    let scheme = match &*scheme.to_lowercase() {
        "https" => "https",
        // Go leaves it to the proxy to look up names, under either spelling.
        "socks5" | "socks5h" => "socks5h",
        _ => "http",
    };
    Url::parse(&format!("{scheme}://{rest}")).ok().filter(Url::has_host)
}

enum Target {
    Name(String),
    Address(IpAddr),
}

impl From<Host> for Target {
    fn from(host: Host) -> Self {
        match host {
            Host::Domain(name) => Self::Name(name),
            Host::Ipv4(address) => Self::Address(address.into()),
            Host::Ipv6(address) => Self::Address(address.to_canonical()),
        }
    }
}

impl Target {
    fn is_this_machine(&self) -> bool {
        match self {
            Self::Name(name) => name == "localhost",
            Self::Address(address) => address.is_loopback(),
        }
    }
}

/// Whether one entry of `NO_PROXY` applies.
fn covers(exception: &str, target: &Target, port: u16) -> bool {
    if exception == "*" {
        return true;
    }
    if let Ok(network) = exception.parse::<IpNet>() {
        return matches!(target, Target::Address(address) if network.contains(address));
    }
    let (host, only_port) = match exception.rsplit_once(':') {
        Some((host, port)) if host.ends_with(']') || !host.contains(':') => (host.trim_matches(['[', ']']), port),
        _ => (exception, ""),
    };
    let is_host = match target {
        Target::Address(address) => host.parse::<IpAddr>().is_ok_and(|host| host.to_canonical() == *address),
        Target::Name(name) => {
            let parent = host.strip_prefix("*.").or_else(|| host.strip_prefix('.'));
            let Ok(Host::Domain(domain)) = Host::parse(parent.unwrap_or(host)) else { return false };
            name.strip_suffix(&domain).is_some_and(|rest| rest.ends_with('.') || rest.is_empty() && parent.is_none())
        }
    };
    is_host && (only_port.is_empty() || only_port == port.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(proxies: &Proxies, url: &str) -> Option<String> {
        proxies.choose(&Url::parse(url).expect("a URL")).map(String::from)
    }

    #[track_caller]
    fn check(exceptions: &str, direct: &[&str], proxied: &[&str]) {
        let proxies = Proxies { http: "proxy.test".into(), https: "proxy.test".into(), exceptions: exceptions.into() };
        for url in direct {
            assert_eq!(chosen(&proxies, url), None, "{url}");
        }
        for url in proxied {
            assert_eq!(chosen(&proxies, url).as_deref(), Some("http://proxy.test/"), "{url}");
        }
    }

    #[test]
    fn this_machine_is_never_reached_through_a_proxy() {
        let direct = ["http://localhost:81", "https://127.8.0.1", "http://[::1]", "http://[::ffff:127.0.0.1]"];
        check("", &direct, &["http://a.localhost", "http://192.0.2.1", "http://a.test."]);
    }

    #[test]
    fn a_domain_covers_what_is_below_it_and_without_a_dot_itself() {
        check(" A.test ,,", &["http://a.test", "https://b.a.test:8"], &["http://ba.test", "http://test"]);
        check(".a.test", &["http://b.a.test"], &["http://a.test"]);
        check("*.a.test", &["http://c.b.a.test"], &["http://a.test"]);
        check("*a.test,http://b.test", &[], &["http://ba.test", "http://a.test", "http://b.test"]);
        check("bücher.test", &["http://xn--bcher-kva.test"], &[]);
        check("b.test, *", &["http://a.test", "http://192.0.2.1"], &[]);
    }

    #[test]
    fn a_port_narrows_an_exception() {
        check("a.test:443,:80", &["https://a.test", "http://b.a.test:443"], &["http://a.test", "https://a.test:8"]);
        check("192.0.2.1:80", &["http://192.0.2.1"], &["https://192.0.2.1"]);
        check("[2001:db8::1]:80", &["http://[2001:db8::1]"], &["https://[2001:db8::1]"]);
    }

    #[test]
    fn addresses_match_as_addresses() {
        check("192.0.2.9/25", &["http://192.0.2.127"], &["http://192.0.2.128", "http://a.test"]);
        check("2001:db8::/48", &["http://[2001:db8::7]"], &["http://[2001:db8:1::7]"]);
        check("2001:DB8:0::1", &["http://[2001:db8::1]:8"], &["http://[2001:db8::2]"]);
        check(".2.1,2.1", &[], &["http://192.0.2.1"]);
    }

    #[test]
    fn each_scheme_has_its_own_proxy() {
        let proxies = Proxies { http: "me:p%40ss@proxy.test:3128".into(), ..Proxies::default() };
        assert_eq!(chosen(&proxies, "http://a.test").as_deref(), Some("http://me:p%40ss@proxy.test:3128/"));
        assert_eq!(chosen(&proxies, "https://a.test"), None);
        let proxies = Proxies { https: "socks5://proxy.test:1080".into(), ..Proxies::default() };
        assert_eq!(chosen(&proxies, "https://a.test").as_deref(), Some("socks5h://proxy.test:1080"));
        assert_eq!(chosen(&proxies, "http://a.test"), None);
    }
}
