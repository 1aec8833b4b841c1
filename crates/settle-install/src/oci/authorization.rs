//! Meeting a registry's challenge: with the password itself, or with a token from the server that it names.

use std::sync::{Mutex, OnceLock, PoisonError};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use regex::Regex;
use reqwest::header::{HeaderMap, WWW_AUTHENTICATE};
use serde_json::Value as Json;
use settle_syntax::Diagnostic;
use url::Url;

use super::RepositoryName;
use super::logins::{Secret, Source};
use super::name::DOCKER_HUB;
use crate::http::{self, Http, Login, Request};

const ADVICE: &str =
    "check the repository's name; then run `docker login`, or add an `oci_credentials` block to the CLI configuration";

pub struct Authorization {
    name: RepositoryName,
    source: Option<Source>,
    /// A helper runs only once the registry asks for a login.
    secret: OnceLock<Result<Option<Secret>, Diagnostic>>,
    header: Mutex<Option<String>>,
}

/// What the server that issues tokens gets.
struct Password(Option<String>);

impl Authorization {
    pub fn new(name: RepositoryName, source: Option<Source>) -> Self {
        Self { name, source, secret: OnceLock::new(), header: Mutex::default() }
    }

    fn secret(&self) -> Result<Option<Secret>, Diagnostic> {
        let read = || self.source.as_ref().map_or(Ok(None), |source| source.secret(&self.name.registry));
        self.secret.get_or_init(read).clone()
    }

    /// Whether there may be a login that the registry has not asked for yet.
    pub fn is_untried(&self) -> bool {
        self.source.is_some() && self.secret.get().is_none()
    }

    /// OpenTofu pulls from Docker Hub with no login, so one that fails must not put what is public out of reach.
    fn bearer(&self, http: &Http, challenge: &str) -> Result<String, Diagnostic> {
        match self.secret().and_then(|secret| self.token(http, challenge, secret)) {
            Err(failure) if self.name.registry == DOCKER_HUB && self.source.is_some() && self.header().is_none() => {
                self.token(http, challenge, None).or(Err(failure))
            }
            outcome => outcome,
        }
    }

    fn token(&self, http: &Http, challenge: &str, secret: Option<Secret>) -> Result<String, Diagnostic> {
        if let Some(Secret::Tokens { access: Some(token), .. }) = &secret
            && self.header().is_none()
        {
            return Ok(format!("Bearer {token}"));
        }
        let mut realm = parameter(challenge, "realm").and_then(|realm| Url::parse(&realm).ok());
        let mut realm = realm.take_if(|realm| realm.scheme() == "https").ok_or_else(|| {
            Diagnostic::error(format!("the registry `{}` names no HTTPS address for its tokens", self.name.registry))
                .help("tell whoever runs the registry")
        })?;
        let (service, asked) = (parameter(challenge, "service"), parameter(challenge, "scope").unwrap_or_default());
        let own = format!("repository:{}:pull", self.name.path);
        let scopes = Vec::from_iter([&*own].into_iter().chain(asked.split_whitespace().filter(|it| *it != own)));
        let answer = if let Some(Secret::Tokens { refresh, .. }) = &secret {
            let form = [
                ("grant_type", "refresh_token"),
                ("refresh_token", refresh),
                ("client_id", "settle"),
                ("service", service.as_deref().unwrap_or_default()),
                ("scope", &scopes.join(" ")),
            ];
            http.require(Request { form: Some(&form), ..Request::to(&realm).by(&Password(None)) })?
        } else {
            let pairs = service.iter().map(|it| ("service", &**it)).chain(scopes.iter().map(|it| ("scope", *it)));
            realm.query_pairs_mut().extend_pairs(pairs);
            http.require(Request::to(&realm).by(&Password(basic(secret))))?
        };
        let issued: Json = answer.json()?;
        let token =
            ["access_token", "token"].into_iter().find_map(|it| issued[it].as_str().filter(|it| !it.is_empty()));
        token.map(|token| format!("Bearer {token}")).ok_or_else(|| http::malformed(&realm, "It has no token."))
    }
}

impl Login for Authorization {
    fn header(&self) -> Option<String> {
        self.header.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// A token that has expired is refused with a challenge too, and so is renewed here.
    fn meet(&self, http: &Http, headers: &HeaderMap) -> Result<(), Diagnostic> {
        let scheme = |challenge: &str| challenge.split(' ').next().unwrap_or_default().to_lowercase();
        let mut challenges = headers.get_all(WWW_AUTHENTICATE).iter().filter_map(|it| it.to_str().ok());
        let header = match challenges.find(|it| matches!(&*scheme(it), "basic" | "bearer")) {
            Some(challenge) if scheme(challenge) == "bearer" => Some(self.bearer(http, challenge)?),
            Some(_) => basic(self.secret()?),
            None => None,
        };
        if header.is_some() {
            *self.header.lock().unwrap_or_else(PoisonError::into_inner) = header;
        }
        Ok(())
    }

    fn advice(&self) -> &'static str {
        ADVICE
    }
}

impl Login for Password {
    fn header(&self) -> Option<String> {
        self.0.clone()
    }

    fn advice(&self) -> &'static str {
        ADVICE
    }
}

fn basic(secret: Option<Secret>) -> Option<String> {
    let Secret::Password { user, password } = secret? else { return None };
    Some(format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}"))))
}

fn parameter(challenge: &str, name: &str) -> Option<String> {
    let parameters = Regex::new(r#"([\w-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,"]+))"#).ok()?;
    let (_, [_, value]) = parameters.captures_iter(challenge).find(|it| it[1].eq_ignore_ascii_case(name))?.extract();
    Some(Regex::new(r"\\(.)").ok()?.replace_all(value, "$1").into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_challenge_may_quote_commas_and_other_parameters() {
        let challenge =
            r#"Bearer error="no \"realm=x\"", Realm="https://a.test/t?service=no",service=b, scope="a:pull,push""#;
        let values = ["realm", "service", "scope", "absent"].map(|name| parameter(challenge, name).unwrap_or_default());
        assert_eq!(values, ["https://a.test/t?service=no", "b", "a:pull,push", ""]);
    }
}
