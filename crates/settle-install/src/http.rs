//! Requests to registries, mirrors and download servers.

use std::error::Error;
use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;
use std::sync::{OnceLock, mpsc};
use std::time::{Duration, Instant};

use flate2::read::MultiGzDecoder;
use reqwest::blocking::{Client, RequestBuilder, Response};
use reqwest::{StatusCode, header, redirect};
use serde::de::DeserializeOwned;
use settle_net::{Proxies, Tls, is_end_by_closing};
use settle_syntax::{Diagnostic, LANGUAGE_VERSION};
use sha2::{Digest, Sha256};
use tokio_util::sync::CancellationToken;
use url::Url;

use crate::file_error;
use crate::retries::{self, Retries};

/// For a download to begin, and for each further part of it. A caching proxy may first fetch all of it.
const PATIENCE: Duration = Duration::from_secs(600);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(300);
const STOP_CHECK_INTERVAL: Duration = Duration::from_millis(100);
const MOST_REDIRECTS: usize = 10;
const LARGEST_DOCUMENT: u64 = 64 << 20;

/// Hears how many bytes have come, and how many there will be.
pub type Meter<'a> = &'a dyn Fn(u64, Option<u64>);

pub struct Http {
    /// Made on first use, since it starts a thread.
    client: OnceLock<Result<Client, String>>,
    pub stop: CancellationToken,
    retries: Retries,
}

/// Why an attempt failed, and whether another could succeed.
struct Failure {
    error: Box<Diagnostic>,
    is_transient: bool,
    /// The pause that the server asks for.
    retry_after: Option<Duration>,
}

impl From<Diagnostic> for Failure {
    fn from(error: Diagnostic) -> Self {
        Self { error: error.into(), is_transient: false, retry_after: None }
    }
}

impl Http {
    pub fn new(stop: CancellationToken, retries: Retries) -> Self {
        Self { client: OnceLock::new(), stop, retries }
    }

    pub fn check_not_stopped(&self) -> Result<(), Diagnostic> {
        if self.stop.is_cancelled() { Err(interrupted()) } else { Ok(()) }
    }

    /// A small answer, or nothing if the server has no such thing.
    pub fn get(&self, url: &Url, token: Option<&str>) -> Result<Option<Answer>, Diagnostic> {
        let prepare = |request: RequestBuilder| {
            request.timeout(self.retries.document_timeout).header("X-Terraform-Version", LANGUAGE_VERSION)
        };
        self.with_retries(self.retries.for_documents, || {
            let Some((last, response)) = self.follow(url, token, &prepare)? else { return Ok(None) };
            let header = response.headers().get("x-terraform-get").filter(|it| !it.is_empty());
            let module_location = header.map(|it| String::from_utf8_lossy(it.as_bytes()).into_owned());
            let mut answer = Answer { asked: url.clone(), url: last, module_location, body: vec![] };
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
    pub fn download(
        &self,
        url: &Url,
        token: Option<&str>,
        path: &Path,
        limit: u64,
        meter: Meter,
    ) -> Result<String, Diagnostic> {
        self.with_retries(self.retries.for_downloads, || {
            let (_, response) = self.follow(url, token, &|request| request)?.ok_or_else(|| missing(url))?;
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

    fn with_retries<T>(&self, count: u32, attempt: impl Fn() -> Result<T, Failure>) -> Result<T, Diagnostic> {
        let mut pauses = retries::pauses(count);
        loop {
            self.check_not_stopped()?;
            let failure = match attempt() {
                Ok(outcome) => return Ok(outcome),
                Err(failure) => failure,
            };
            let Some(pause) = pauses.next().filter(|_| failure.is_transient) else { return Err(*failure.error) };
            let end = Instant::now() + failure.retry_after.unwrap_or(pause);
            while Instant::now() < end && !self.stop.is_cancelled() {
                std::thread::sleep(STOP_CHECK_INTERVAL);
            }
        }
    }

    /// Follows redirects here, so that the token goes to the first server alone however the chain runs.
    ///
    /// Also gives the last address, since that of the response lacks the user and password.
    fn follow(
        &self,
        first: &Url,
        token: Option<&str>,
        prepare: &dyn Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<Option<(Url, Response)>, Failure> {
        let mut url = first.clone();
        for _ in 0..=MOST_REDIRECTS {
            let request = match token.filter(|_| url.origin() == first.origin()) {
                Some(token) => self.client()?.get(without_login(&url)).bearer_auth(token),
                None => self.client()?.get(url.clone()),
            };
            let response = self.send(prepare(request), &url)?;
            let location = response.headers().get(header::LOCATION).and_then(|it| it.to_str().ok());
            match (response.status(), location) {
                (status, Some(location)) if status.is_redirection() => url = resolve(&url, location)?,
                (status, _) if status.is_success() => return Ok(Some((url, response))),
                (StatusCode::NOT_FOUND, _) => return Ok(None),
                _ => return Err(refusal(&url, &response)),
            }
        }
        Err(malformed(first, format!("It redirects more than {MOST_REDIRECTS} times.")).into())
    }

    /// Waits in another thread, so that a slow server does not hold up an interrupt.
    fn send(&self, request: RequestBuilder, url: &Url) -> Result<Response, Failure> {
        let (sender, receiver) = mpsc::channel();
        let thread = std::thread::Builder::new().spawn(move || drop(sender.send(request.send())));
        thread.map_err(|error| unreachable(url, &error))?;
        loop {
            match receiver.recv_timeout(STOP_CHECK_INTERVAL) {
                Ok(outcome) => return outcome.map_err(|error| unreachable(url, &error.without_url())),
                Err(mpsc::RecvTimeoutError::Timeout) => self.check_not_stopped()?,
                Err(error) => return Err(unreachable(url, &error)),
            }
        }
    }

    fn receive(
        &self,
        response: Response,
        limit: u64,
        take: &mut dyn FnMut(&[u8]) -> Result<(), Diagnostic>,
    ) -> Result<(), Failure> {
        let (url, mut buffer, mut left) = (response.url().clone(), vec![0; 1 << 16], limit);
        let headers = response.headers().clone();
        // A bucket serves a file as it was stored, whatever the request accepts.
        let is_packed = headers.get(header::CONTENT_ENCODING).is_some_and(|it| it == "gzip");
        let mut body: Box<dyn Read> =
            if is_packed { Box::new(MultiGzDecoder::new(response)) } else { Box::new(response) };
        loop {
            self.check_not_stopped()?;
            let length = match body.read(&mut buffer) {
                Err(error) if is_end_by_closing(&headers, &error) => 0,
                result => result.map_err(|error| unreachable(&url, &error))?,
            };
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
    pub asked: Url,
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

/// An address that a server gave. It keeps the user and password of `base` only if it names no host.
pub fn resolve(base: &Url, reference: &str) -> Result<Url, Diagnostic> {
    let url = base.join(reference).map_err(|error| malformed(base, format!("An address in it is wrong: {error}.")))?;
    match url.scheme() {
        "https" | "http" => Ok(url),
        _ => Err(malformed(base, format!("It leads to `{}`, which is neither HTTPS nor HTTP.", shown(&url)))),
    }
}

/// Where addresses that are relative to `url` start: after its last `/`.
pub fn folder_of(url: &Url) -> Url {
    url.join("./").unwrap_or_else(|_| url.clone())
}

fn without_login(url: &Url) -> Url {
    let mut url = url.clone();
    // These fail only for a URL that cannot have a login.
    let _ = url.set_password(None).and(url.set_username(""));
    url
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

pub fn interrupted() -> Diagnostic {
    Diagnostic::error("the installation was interrupted").help("run the command again")
}

fn missing(url: &Url) -> Diagnostic {
    Diagnostic::error(format!("there is nothing at `{}`", shown(url))).help("check the address")
}

fn unreachable(url: &Url, error: &dyn Error) -> Failure {
    let error = Diagnostic::error(format!("cannot fetch `{}`", shown(url)))
        .detail(causes(error))
        .help("check the network, `HTTPS_PROXY` and `SSL_CERT_FILE`, then try again");
    Failure { error: error.into(), is_transient: true, retry_after: None }
}

fn refusal(url: &Url, response: &Response) -> Failure {
    let status = response.status();
    let help = match status {
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
            "for a registry or a mirror, give a token for its host in a `credentials` block or in `TF_TOKEN_<host>`"
        }
        _ => "try again later",
    };
    let error = Diagnostic::error(format!("`{}` answered {status}", shown(url))).help(help);
    let seconds = response.headers().get(header::RETRY_AFTER).and_then(|it| it.to_str().ok()?.parse().ok());
    Failure {
        error: error.into(),
        is_transient: status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS,
        retry_after: seconds.map(|seconds| Duration::from_secs(seconds).min(LONGEST_RETRY_AFTER)),
    }
}

fn causes(error: &dyn Error) -> String {
    std::iter::successors(Some(error), |error| (*error).source())
        .map(ToString::to_string)
        .collect::<Vec<_>>()
        .join(": ")
}
