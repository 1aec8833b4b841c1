//! The logins in `.netrc`, which go with modules and providers' zips that are fetched over HTTP.

use std::path::PathBuf;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use settle_syntax::Diagnostic;
use url::Url;

use crate::file_error;
use crate::hosts::host_of;

#[derive(Default)]
pub struct Netrc(Option<PathBuf>);

#[derive(Default)]
struct Entry<'a> {
    /// Absent for `default`.
    machine: Option<&'a str>,
    user: &'a str,
    password: &'a str,
}

impl Netrc {
    pub fn new(path: &dyn Fn(&str) -> Option<PathBuf>) -> Self {
        Self(path("NETRC").or_else(|| Some(path("HOME")?.join(settle_sys::NETRC))))
    }

    /// `url` with its host's login, unless it has one. Like any in an address, that follows only relative redirects.
    pub fn apply(&self, url: &Url) -> Result<Url, Diagnostic> {
        self.apply_if(url, |_| true)
    }

    /// The same, if an entry names the host. The `default` one is not for wherever a registry may point.
    pub fn named_for(&self, url: &Url) -> Option<Url> {
        self.apply_if(url, |entry| entry.machine.is_some()).ok().filter(|with_login| with_login != url)
    }

    fn apply_if(&self, url: &Url, is_wanted: fn(&Entry) -> bool) -> Result<Url, Diagnostic> {
        let mut url = url.clone();
        let Some(path) = self.0.as_ref().filter(|path| url.username().is_empty() && path.is_file()) else {
            return Ok(url);
        };
        let content = std::fs::read(path).map_err(file_error("read", path))?;
        if let Some(entry) = entry_for(&String::from_utf8_lossy(&content), &url).filter(is_wanted) {
            let [user, password] = [entry.user, entry.password].map(|it| utf8_percent_encode(it, NON_ALPHANUMERIC));
            // These fail only for a URL that cannot have a login.
            let _ = url.set_username(&user.to_string()).and(url.set_password(Some(&password.to_string())));
        }
        Ok(url)
    }
}

/// As in OpenTofu, the port is part of a machine's name.
fn entry_for<'a>(text: &'a str, url: &Url) -> Option<Entry<'a>> {
    let names = [host_of(url), format!("{}:{}", url.host_str()?, url.port_or_known_default()?)];
    let fits = |entry: &Entry| entry.machine.is_none_or(|it| names.iter().any(|name| name.eq_ignore_ascii_case(it)));
    entries(text).into_iter().filter(fits).min_by_key(|entry| entry.machine.is_none())
}

/// A word that is not known is passed over. Quotes are letters like any other.
fn entries(text: &str) -> Vec<Entry<'_>> {
    let (mut entries, mut keyword, mut is_in_macro) = (Vec::<Entry>::new(), None, false);
    for line in text.trim_start_matches('\u{feff}').lines() {
        is_in_macro &= !line.trim().is_empty();
        for word in line.split_whitespace() {
            match (keyword.take(), word, entries.last_mut()) {
                _ if is_in_macro => break,
                (Some("machine"), ..) => entries.push(Entry { machine: Some(word), ..Entry::default() }),
                (Some("login"), _, Some(entry)) => entry.user = word,
                (Some("password"), _, Some(entry)) => entry.password = word,
                (Some(_), ..) => {}
                (None, "default", _) => entries.push(Entry::default()),
                (None, "macdef", _) => is_in_macro = true,
                (None, "machine" | "login" | "password" | "account", _) => keyword = Some(word),
                _ if word.starts_with('#') => break,
                _ => {}
            }
        }
    }
    entries
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_entry_for_the_host_and_port_counts() {
        let text = "\u{feff}machine a.test login one password #1 # login no\r\n\
            macdef init\nmachine b.test login no\n\n\
            machine A.test login no\nmachine b.test:8443\n  account login login\n two password default\n\
            default login anyone";
        let login = |url: &str| entry_for(text, &url.parse().unwrap()).map(|it| format!("{}:{}", it.user, it.password));
        assert_eq!(login("https://a.test/").unwrap(), "one:#1");
        assert_eq!(login("https://b.test:8443/").unwrap(), "two:default");
        assert_eq!(login("https://b.test/").unwrap(), "anyone:");
    }
}
