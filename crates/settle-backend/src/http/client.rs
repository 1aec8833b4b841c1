//! Requests to the state's server: the login, headers, redirects and retries.

use std::io::{self, Read};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flate2::read::MultiGzDecoder;
use reqwest::header::{self, AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::redirect::Policy;
use reqwest::{Method, StatusCode, Url};
use settle_net::{Check, Tls};
use settle_service::Arguments;
use settle_service::explain;
use settle_service::{self, Reply, Retries, md5_base64};
use settle_syntax::Diagnostic;

use super::{Endpoint, setting};

const MOST_REDIRECTS: usize = 10;
const CONTENT_MD5: HeaderName = HeaderName::from_static("content-md5");
/// They follow from the address and the body, so tofu passes them over in `headers`.
const DERIVED: [HeaderName; 4] = [header::HOST, header::CONTENT_LENGTH, header::TRANSFER_ENCODING, header::TRAILER];
const SECRET: [HeaderName; 4] = [AUTHORIZATION, header::PROXY_AUTHORIZATION, header::WWW_AUTHENTICATE, header::COOKIE];

pub(super) struct Client {
    client: reqwest::Client,
    headers: HeaderMap,
    retries: Retries,
}

pub(super) struct Answer {
    pub reply: Reply,
    /// A redirect that is meant for reads led here, so the reply may be any page, such as a login form.
    pub is_diverted: bool,
    /// An earlier try may have landed.
    pub is_to_a_repeat: bool,
}

impl AsRef<Reply> for Answer {
    fn as_ref(&self) -> &Reply {
        &self.reply
    }
}

impl Client {
    pub fn new(arguments: Arguments) -> Result<Self, Diagnostic> {
        let count = |name, default| {
            let given = setting(arguments, name).map_or(Ok(default), |text| text.parse::<i64>());
            given
                .map(|count| count.clamp(0, u32::MAX.into()) as u32)
                .map_err(|_| arguments.invalid(name, "give a whole number"))
        };
        let longest_wait = Duration::from_secs(count("retry_wait_max", 30)?.into());
        let first_wait = Duration::from_secs(count("retry_wait_min", 1)?.into()).min(longest_wait);
        let retries = Retries { most: count("retry_max", 2)?, first_wait, longest_wait };
        Ok(Self { client: client(arguments)?, headers: headers(arguments)?, retries })
    }

    pub async fn send(&self, endpoint: &Endpoint, body: Option<&[u8]>) -> io::Result<Answer> {
        let has_tried = AtomicBool::new(false);
        let attempt = || async {
            let is_to_a_repeat = has_tried.swap(true, Ordering::Relaxed);
            Ok(Answer { is_to_a_repeat, ..self.send_once(endpoint, body).await? })
        };
        self.retries.send_as_told(attempt).await
    }

    /// Follows redirects here, since reqwest would turn a write into a read, and drop the login on the way to HTTPS.
    pub async fn send_once(&self, first: &Endpoint, mut body: Option<&[u8]>) -> io::Result<Answer> {
        let (Endpoint { mut method, mut url }, mut headers) = (first.clone(), self.headers.clone());
        let mut is_diverted = false;
        for _ in 0..=MOST_REDIRECTS {
            // These headers come last, to replace a login that is in the URL.
            let mut request = self.client.request(method.clone(), url.clone()).headers(headers.clone());
            if let Some(body) = body {
                request = request.header(CONTENT_TYPE, "application/json").header(CONTENT_MD5, md5_base64(body));
                request = request.body(body.to_vec());
            }
            let reply = unpack(Reply::to(request).await?)?;
            let Some(next) = location(&reply, &url) else {
                return Ok(Answer { reply, is_diverted, is_to_a_repeat: false });
            };
            let is_same_site = is_at_or_below(&next, &first.url);
            let loses_tls = url.scheme() == "https" && next.scheme() != "https";
            match reply.status {
                StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT => {}
                StatusCode::SEE_OTHER => (method, body, is_diverted) = (Method::GET, None, true),
                _ if body.is_none() || is_same_site && !loses_tls => is_diverted = true,
                // Nobody has asked for the state to be sent to another site, or in clear.
                _ => return Ok(Answer { reply, is_diverted, is_to_a_repeat: false }),
            }
            if !is_same_site {
                SECRET.iter().for_each(|name| drop(headers.remove(name)));
            }
            url = next;
        }
        Err(io::Error::other(format!("the server redirects more than {MOST_REDIRECTS} times")))
    }
}

fn location(reply: &Reply, base: &Url) -> Option<Url> {
    let text =
        reply.headers.get(header::LOCATION).filter(|_| matches!(reply.status.as_u16(), 301..=303 | 307 | 308))?;
    base.join(str::from_utf8(text.as_bytes()).ok()?).ok()
}

fn is_at_or_below(url: &Url, site: &Url) -> bool {
    let is_below = |(name, parent): (&str, &str)| name.ends_with(&format!(".{parent}"));
    url.host() == site.host() || url.domain().zip(site.domain()).is_some_and(is_below)
}

fn unpack(mut reply: Reply) -> io::Result<Reply> {
    let is_packed =
        reply.headers.get(header::CONTENT_ENCODING).is_some_and(|it| it.as_bytes().eq_ignore_ascii_case(b"gzip"));
    if is_packed && !reply.body.is_empty() {
        let packed = std::mem::take(&mut reply.body);
        let unpacked = MultiGzDecoder::new(&*packed).read_to_end(&mut reply.body);
        unpacked.map_err(|error| {
            io::Error::other(format!("the server's answer is not the gzip that it claims: {error}"))
        })?;
    }
    Ok(reply)
}

fn client(arguments: Arguments) -> Result<reqwest::Client, Diagnostic> {
    let pem = |name| setting(arguments, name).map(String::into_bytes);
    let identity = match (pem("client_certificate_pem"), pem("client_private_key_pem")) {
        (Some(_), None) => return Err(arguments.invalid("client_certificate_pem", "add `client_private_key_pem`")),
        (None, Some(_)) => return Err(arguments.invalid("client_private_key_pem", "add `client_certificate_pem`")),
        (certificate, key) => certificate.zip(key),
    };
    let check = if arguments.flag("skip_cert_verification", &[]) { Check::Nothing } else { Check::IssuerAndName };
    let build = |tls| {
        // Small servers look headers up in the spelling that tofu sends.
        settle_service::client(tls)
            .redirect(Policy::none())
            .http1_title_case_headers()
            .build()
            .map_err(|error| explain(&error))
    };
    Tls { check, roots: pem("client_ca_certificate_pem"), identity }.config().and_then(build).map_err(|error| {
        Diagnostic::error("the `http` backend cannot use its certificates")
            .detail(error.to_string())
            .help("the `client_*_pem` arguments take the text of a PEM file")
    })
}

fn headers(arguments: Arguments) -> Result<HeaderMap, Diagnostic> {
    let username = setting(arguments, "username");
    let mut headers = HeaderMap::from_iter([(header::ACCEPT_ENCODING, HeaderValue::from_static("gzip"))]);
    for (name, value) in arguments.pairs("headers") {
        let invalid = |cause| arguments.invalid("headers", format!("remove or correct {name:?}: {cause}"));
        let header = HeaderName::try_from(&name).ok().zip(HeaderValue::try_from(value.trim_matches([' ', '\t'])).ok());
        match header.ok_or_else(|| invalid("it has a character that a header cannot"))? {
            (name, _) if name == CONTENT_TYPE || name == CONTENT_MD5 => return Err(invalid("the backend sets it")),
            (name, _) if name == AUTHORIZATION && username.is_some() => {
                return Err(invalid("it cannot go with `username`"));
            }
            (name, _) if DERIVED.contains(&name) => {}
            (name, value) => drop(headers.insert(name, value)),
        }
    }
    if let Some(username) = username {
        let login =
            BASE64_STANDARD.encode(format!("{username}:{}", setting(arguments, "password").unwrap_or_default()));
        headers.extend(HeaderValue::try_from(format!("Basic {login}")).map(|value| (AUTHORIZATION, value)));
    }
    Ok(headers)
}
