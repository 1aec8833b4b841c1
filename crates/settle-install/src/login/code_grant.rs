//! OAuth's authorization code grant (RFC 6749), with a proof key (RFC 7636).

use std::ops::RangeInclusive;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde_json::Value as Json;
use settle_syntax::Diagnostic;
use sha2::{Digest, Sha256};
use url::{Url, form_urlencoded};
use uuid::Uuid;

use super::callback::Callback;
use crate::http::{self, Http, Request};

const HOW_TO_GO_ON: &str = "run `settle login` again; if it stays so, tell whoever runs the host";

/// What a host lists as `login.v1`.
pub struct CodeGrant {
    client: String,
    authorization: Url,
    token: Url,
    /// Port 0 leaves the choice to the system.
    ports: RangeInclusive<u16>,
    scope: String,
}

pub struct PendingGrant {
    /// For the browser.
    pub address: Url,
    grant: CodeGrant,
    callback: Callback,
    state: String,
    verifier: String,
}

impl CodeGrant {
    pub(super) fn read(base: &Url, service: &Json) -> Result<Self, String> {
        let texts = |name: &str| service[name].as_array().map(|it| Vec::from_iter(it.iter().filter_map(Json::as_str)));
        if texts("grant_types").is_some_and(|types| !types.contains(&"authz_code")) {
            return Err("Its `login.v1` does not allow the grant type `authz_code`.".into());
        }
        let unusable = |name: &str| format!("Its `login.v1` has no usable `{name}`.");
        let text = |name: &str| service[name].as_str().ok_or_else(|| unusable(name));
        let url = |name: &str| http::resolve(base, text(name)?).map_err(|_| unusable(name));
        // A `host` block gives its numbers as text.
        let port = |port: &Json| port.to_string().trim_matches('"').parse::<u16>().ok().filter(|port| *port >= 1024);
        let ports = match service["ports"].as_array().map(|ports| Vec::from_iter(ports.iter().map(port))).as_deref() {
            None => 0..=0,
            Some(&[Some(first), Some(last)]) if first <= last => first..=last,
            Some(_) => return Err(unusable("ports")),
        };
        let scope = texts("scopes").unwrap_or_default().join(" ");
        Ok(Self { client: text("client")?.into(), authorization: url("authz")?, token: url("token")?, ports, scope })
    }

    /// Starts to listen for the browser.
    pub fn begin(self) -> Result<PendingGrant, Diagnostic> {
        let random = || Uuid::new_v4().simple().to_string();
        let (callback, state, verifier) = (Callback::listen(self.ports.clone())?, random(), random() + &random());
        let mut address = self.authorization.clone();
        address
            .query_pairs_mut()
            .append_pair("response_type", "code")
            .append_pair("client_id", &self.client)
            .append_pair("redirect_uri", &callback.address)
            .append_pair("state", &state)
            .append_pair("code_challenge", &BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&verifier)))
            .append_pair("code_challenge_method", "S256")
            .extend_pairs((!self.scope.is_empty()).then_some(("scope", &self.scope)));
        Ok(PendingGrant { address, grant: self, callback, state, verifier })
    }
}

impl PendingGrant {
    pub(super) fn complete(self, http: &Http) -> Result<String, Diagnostic> {
        let failure = |cause: String| Diagnostic::error("the host gave no token").detail(cause).help(HOW_TO_GO_ON);
        let code = self.callback.wait(http, &self.state)?;
        let code = code.map_err(|reason| failure(format!("It says: {}", http::printable(&reason))))?;
        let form = [
            ("grant_type", "authorization_code"),
            ("code", &code),
            ("client_id", &self.grant.client),
            ("redirect_uri", &self.callback.address),
            ("code_verifier", &self.verifier),
        ];
        let answer = http.require(Request { form: Some(&form), ..Request::to(&self.grant.token) });
        let answer = answer.map_err(|error| error.help(HOW_TO_GO_ON))?;
        // Some servers answer with a form.
        let as_form = || form_urlencoded::parse(answer.body.trim_ascii()).collect();
        let issued: Json = serde_json::from_slice(&answer.body).unwrap_or_else(|_| as_form());
        let token = issued["access_token"].as_str().filter(|token| !token.is_empty());
        token.map(String::from).ok_or_else(|| failure("Its answer has no `access_token`.".into()))
    }
}
