//! Requests to registries, mirrors and download servers.

use std::error::Error;
use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;

use backon::BlockingRetryable;
use reqwest::blocking::{Client, Response};
use reqwest::{StatusCode, header, redirect};
use serde::de::DeserializeOwned;
use settle_net::{Proxies, Tls};
use settle_syntax::Diagnostic;
use sha2::{Digest, Sha256};
use tokio_util::sync::CancellationToken;
use url::Url;

use crate::file_error;

/// For an answer to begin, and for each further part of it.
const PATIENCE: Duration = Duration::from_secs(30);
const PAUSES_BEFORE_RETRIES: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(1)];
const MOST_REDIRECTS: usize = 10;
const LARGEST_DOCUMENT: u64 = 64 << 20;

/// Hears how many bytes have come, and how many there will be.
pub type Meter<'a> = &'a dyn Fn(u64, Option<u64>);

pub struct Http {
    /// Made on first use, since it starts a thread.
    client: OnceLock<Result<Client, String>>,
    stop: CancellationToken,
}

/// Why an attempt failed, and whether another could succeed.
struct Failure {
    error: Box<Diagnostic>,
    is_transient: bool,
}

impl From<Diagnostic> for Failure {
    fn from(error: Diagnostic) -> Self {
        Self { error: error.into(), is_transient: false }
    }
}

impl Http {
    pub fn new(stop: CancellationToken) -> Self {
        Self { client: OnceLock::new(), stop }
    }

    pub fn check_not_stopped(&self) -> Result<(), Diagnostic> {
        match self.stop.is_cancelled() {
            true => Err(Diagnostic::error("the installation was interrupted").help("run the command again")),
            false => Ok(()),
        }
    }

    /// A small answer, or nothing if the server has no such thing.
    pub fn get(&self, url: &Url, token: Option<&str>) -> Result<Option<Answer>, Diagnostic> {
        self.with_retries(|| {
            let Some(response) = self.follow(url, token)? else { return Ok(None) };
            let module_location = response.headers().get("x-terraform-get").and_then(|it| it.to_str().ok());
            let mut answer =
                Answer { url: response.url().clone(), module_location: module_location.map(Into::into), body: vec![] };
            self.receive(response, LARGEST_DOCUMENT, &mut |part| {
                answer.body.extend_from_slice(part);
                Ok(())
            })?;
            Ok(Some(answer))
        })
    }

    pub fn require(&self, url: &Url) -> Result<Answer, Diagnostic> {
        self.get(url, None)?.ok_or_else(|| missing(url))
    }

    /// Returns the SHA-256 of the file, in hexadecimal.
    pub fn download(&self, url: &Url, path: &Path, limit: u64, meter: Meter) -> Result<String, Diagnostic> {
        self.with_retries(|| {
            let response = self.follow(url, None)?.ok_or_else(|| missing(url))?;
            let mut file = File::create(path).map_err(file_error("write", path))?;
            let (mut hasher, mut received, total) = (Sha256::new(), 0, response.content_length());
            self.receive(response, limit, &mut |part| {
                hasher.update(part);
                received += part.len() as u64;
                meter(received, total);
                file.write_all(part).map_err(file_error("write", path))
            })?;
            Ok(format!("{:x}", hasher.finalize()))
        })
    }

    fn with_retries<T>(&self, attempt: impl Fn() -> Result<T, Failure>) -> Result<T, Diagnostic> {
        let unless_stopped = || {
            self.check_not_stopped()?;
            attempt()
        };
        let retried = unless_stopped.retry(PAUSES_BEFORE_RETRIES.into_iter()).when(|failure| failure.is_transient);
        retried.call().map_err(|failure| *failure.error)
    }

    /// Follows redirects here, so that the token goes to the first server alone however the chain runs.
    fn follow(&self, first: &Url, token: Option<&str>) -> Result<Option<Response>, Failure> {
        let mut url = first.clone();
        for _ in 0..=MOST_REDIRECTS {
            let mut request = self.client()?.get(url.clone());
            if let Some(token) = token.filter(|_| url.origin() == first.origin()) {
                request = request.bearer_auth(token);
            }
            let response = request.send().map_err(|error| unreachable(&url, &error.without_url()))?;
            let location = response.headers().get(header::LOCATION).and_then(|it| it.to_str().ok());
            match (response.status(), location) {
                (status, Some(location)) if status.is_redirection() => url = resolve(&url, location)?,
                (status, _) if status.is_success() => return Ok(Some(response)),
                (StatusCode::NOT_FOUND, _) => return Ok(None),
                (status, _) => return Err(refusal(&url, status)),
            }
        }
        Err(malformed(first, format!("It redirects more than {MOST_REDIRECTS} times.")).into())
    }

    fn receive(
        &self,
        mut response: Response,
        limit: u64,
        take: &mut dyn FnMut(&[u8]) -> Result<(), Diagnostic>,
    ) -> Result<(), Failure> {
        let (url, mut buffer, mut left) = (response.url().clone(), vec![0; 1 << 16], limit);
        loop {
            self.check_not_stopped()?;
            let length = response.read(&mut buffer).map_err(|error| unreachable(&url, &error))?;
            if length == 0 {
                return Ok(());
            }
            let too_large = || malformed(&url, format!("It is larger than the limit of {} MiB.", limit >> 20));
            left = left.checked_sub(length as u64).ok_or_else(too_large)?;
            take(&buffer[..length])?;
        }
    }

    fn client(&self) -> Result<&Client, Diagnostic> {
        let build = || {
            let builder = Client::builder().user_agent(concat!("settle/", env!("CARGO_PKG_VERSION")));
            let tls = Tls::default().config().map_err(|error| causes(&error))?;
            let builder = builder.use_preconfigured_tls(tls).proxy(Proxies::from_environment().into_rule());
            builder.redirect(redirect::Policy::none()).timeout(PATIENCE).build().map_err(|error| causes(&error))
        };
        self.client.get_or_init(build).as_ref().map_err(|cause| {
            Diagnostic::error("cannot set up HTTPS").detail(cause).help("check the system's certificates")
        })
    }
}

pub struct Answer {
    /// After redirects. Relative addresses in the answer start from it.
    pub url: Url,
    /// The header `X-Terraform-Get`.
    pub module_location: Option<String>,
    pub body: Vec<u8>,
}

impl Answer {
    pub fn json<T: DeserializeOwned>(&self) -> Result<T, Diagnostic> {
        serde_json::from_slice(&self.body).map_err(|error| malformed(&self.url, error.to_string()))
    }
}

/// An address that a server gave. It may not lead from HTTPS to anything less.
pub fn resolve(base: &Url, reference: &str) -> Result<Url, Diagnostic> {
    let url = base.join(reference).map_err(|error| malformed(base, format!("An address in it is wrong: {error}.")))?;
    if url.scheme() == "https" || url.scheme() == "http" && base.scheme() == "http" {
        return Ok(url);
    }
    Err(malformed(base, format!("It leads to `{}`, which is not HTTPS.", shown(&url))))
}

/// `base` with further parts of a path, each of which stays one part whatever it holds.
pub fn below(base: &Url, parts: &[&str]) -> Url {
    let mut url = base.clone();
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(parts);
    }
    url
}

/// Without the parts that may be secret.
pub fn shown(url: &Url) -> String {
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    format!("{}://{}{port}{}", url.scheme(), url.host_str().unwrap_or_default(), url.path())
}

pub fn malformed(url: &Url, cause: impl Into<String>) -> Diagnostic {
    Diagnostic::error(format!("the answer from `{}` cannot be used", shown(url)))
        .detail(cause)
        .help("check the address; if it is right, tell whoever runs the server")
}

fn missing(url: &Url) -> Diagnostic {
    Diagnostic::error(format!("there is nothing at `{}`", shown(url))).help("check the address")
}

fn unreachable(url: &Url, error: &dyn Error) -> Failure {
    let error = Diagnostic::error(format!("cannot fetch `{}`", shown(url)))
        .detail(causes(error))
        .help("check the network, `HTTPS_PROXY` and `SSL_CERT_FILE`, then try again");
    Failure { error: error.into(), is_transient: true }
}

fn refusal(url: &Url, status: StatusCode) -> Failure {
    let help = match status {
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
            "for a registry or a mirror, give a token for its host in a `credentials` block or in `TF_TOKEN_<host>`"
        }
        _ => "try again later",
    };
    let error = Diagnostic::error(format!("`{}` answered {status}", shown(url))).help(help);
    Failure { error: error.into(), is_transient: status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS }
}

fn causes(error: &dyn Error) -> String {
    std::iter::successors(Some(error), |error| (*error).source())
        .map(ToString::to_string)
        .collect::<Vec<_>>()
        .join(": ")
}
