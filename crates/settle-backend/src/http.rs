//! The `http` backend: one state at an address, and optionally two more addresses for its lock.

use std::io;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::redirect::Policy;
use reqwest::{Client, Method, StatusCode, Url};
use settle_net::{Check, Tls};
use settle_state::LockInfo;
use settle_syntax::Diagnostic;
use sha2::{Digest, Sha256};

use crate::arguments::Arguments;
use crate::remote::{Attempt, Remote, explain};
use crate::web::{self, Reply, Retries, md5_base64};

const MOST_REDIRECTS: usize = 10;

pub(crate) struct Http {
    reader: Client,
    /// Follows only the redirects that keep the method. The others would turn a write into a read that succeeds.
    writer: Client,
    update: Endpoint,
    lock: Option<Endpoint>,
    unlock: Option<Endpoint>,
    headers: HeaderMap,
    login: Option<(String, Option<String>)>,
    retries: Retries,
    held_id: Mutex<Option<String>>,
}

#[derive(Clone)]
struct Endpoint {
    method: Method,
    url: Url,
}

/// Each argument can also be given as `TF_HTTP_` and its name.
fn variable_for(name: &str) -> String {
    format!("TF_HTTP_{}", name.to_uppercase())
}

fn setting(arguments: Arguments, name: &str) -> Option<String> {
    arguments.text_or(name, &[&variable_for(name)])
}

impl Endpoint {
    fn new(arguments: Arguments, address: &str, text: &str, method: &str, default: &str) -> Result<Self, Diagnostic> {
        let url = web::parse_url(text).ok_or_else(|| arguments.invalid(address, "give an http:// or https:// URL"))?;
        let method = Method::from_bytes(setting(arguments, method).as_deref().unwrap_or(default).as_bytes())
            .map_err(|_| arguments.invalid(method, format!("give an HTTP method, such as {default}")))?;
        Ok(Self { method, url })
    }
}

impl Http {
    pub fn new(arguments: Arguments) -> Result<Self, Diagnostic> {
        let address = arguments.required("address", &[&variable_for("address")])?;
        let optional = |address, method, default| {
            let text = setting(arguments, address);
            text.map(|text| Endpoint::new(arguments, address, &text, method, default)).transpose()
        };
        let count =
            |name, default| Ok::<_, Diagnostic>(arguments.count(name, &[&variable_for(name)])?.unwrap_or(default));
        let (reader, writer) = clients(arguments)?;
        let login = setting(arguments, "username").map(|name| (name, setting(arguments, "password")));
        Ok(Self {
            reader,
            writer,
            update: Endpoint::new(arguments, "address", &address, "update_method", "POST")?,
            lock: optional("lock_address", "lock_method", "LOCK")?,
            unlock: optional("unlock_address", "unlock_method", "UNLOCK")?,
            headers: headers(arguments, login.is_some())?,
            login,
            retries: Retries {
                most: count("retry_max", 2)?,
                first_wait: Duration::from_secs(count("retry_wait_min", 1)?.into()),
                longest_wait: Duration::from_secs(count("retry_wait_max", 30)?.into()),
            },
            held_id: Mutex::default(),
        })
    }

    async fn send(&self, Endpoint { method, url }: &Endpoint, body: Option<&[u8]>) -> io::Result<Reply> {
        let attempt = || {
            let client = if body.is_some() { &self.writer } else { &self.reader };
            let mut request = client.request(method.clone(), url.clone()).headers(self.headers.clone());
            if let Some((name, password)) = &self.login {
                request = request.basic_auth(name, password.as_ref());
            }
            if let Some(body) = body {
                request = request.header(CONTENT_TYPE, "application/json").header("content-md5", md5_base64(body));
                request = request.body(body.to_vec());
            }
            Reply::to(request)
        };
        self.retries.send(attempt, Reply::is_transient).await
    }

    fn held_id(&self) -> std::sync::MutexGuard<'_, Option<String>> {
        self.held_id.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn clients(arguments: Arguments) -> Result<(Client, Client), Diagnostic> {
    let pem = |name| setting(arguments, name).map(String::into_bytes);
    let identity = match (pem("client_certificate_pem"), pem("client_private_key_pem")) {
        (Some(_), None) => return Err(arguments.invalid("client_certificate_pem", "add `client_private_key_pem`")),
        (None, Some(_)) => return Err(arguments.invalid("client_private_key_pem", "add `client_certificate_pem`")),
        (certificate, key) => certificate.zip(key),
    };
    let check = if arguments.flag("skip_cert_verification", &[]) { Check::Nothing } else { Check::IssuerAndName };
    let build = || {
        let tls = Tls { check, roots: pem("client_ca_certificate_pem"), identity }.config()?;
        let keeping_the_method = Policy::custom(|attempt| match attempt.status().as_u16() {
            307 | 308 if attempt.previous().len() <= MOST_REDIRECTS => attempt.follow(),
            _ => attempt.stop(),
        });
        let reader = web::client(tls.clone()).build().map_err(|error| explain(&error))?;
        let writer = web::client(tls).redirect(keeping_the_method).build().map_err(|error| explain(&error))?;
        Ok((reader, writer))
    };
    build().map_err(|error: io::Error| {
        Diagnostic::error("the `http` backend cannot use its certificates")
            .detail(error.to_string())
            .help("the `client_*_pem` arguments take the text of a PEM file")
    })
}

fn headers(arguments: Arguments, has_login: bool) -> Result<HeaderMap, Diagnostic> {
    let parse = |(name, value): (String, String)| {
        let invalid = |cause| arguments.invalid("headers", format!("remove or correct {name:?}: {cause}"));
        let header = HeaderName::try_from(&name).ok().zip(HeaderValue::try_from(value).ok());
        match header.ok_or_else(|| invalid("it has a character that a header cannot"))? {
            (name, _) if name == CONTENT_TYPE || name == "content-md5" => Err(invalid("the backend sets it")),
            (name, _) if name == AUTHORIZATION && has_login => Err(invalid("it cannot go with `username`")),
            header => Ok(header),
        }
    };
    arguments.pairs("headers").into_iter().map(parse).collect()
}

#[async_trait]
impl Remote for Http {
    fn locate(&self, _workspace: &str) -> String {
        let url = &self.update.url;
        // The query may name the state, and may hold a token.
        let query = url.query().map(|query| format!("?{:.8x}", Sha256::digest(query))).unwrap_or_default();
        format!("{}{}{query}", url.origin().ascii_serialization(), url.path())
    }

    fn has_workspaces(&self) -> bool {
        false
    }

    async fn workspaces(&self) -> io::Result<Vec<String>> {
        Ok(Vec::new())
    }

    async fn read(&self, _workspace: &str) -> io::Result<Vec<u8>> {
        let reply = self.send(&Endpoint { method: Method::GET, url: self.update.url.clone() }, None).await?;
        match reply.status {
            StatusCode::OK => Ok(reply.body),
            StatusCode::NO_CONTENT | StatusCode::NOT_FOUND => Ok(Vec::new()),
            _ => Err(reply.error()),
        }
    }

    async fn write(&self, _workspace: &str, bytes: &[u8]) -> io::Result<()> {
        let mut update = self.update.clone();
        if let Some(id) = self.held_id().as_ref() {
            update.url.query_pairs_mut().append_pair("ID", id);
        }
        self.send(&update, Some(bytes)).await?.accepted().map(drop)
    }

    async fn delete(&self, _workspace: &str) -> io::Result<()> {
        Err(io::Error::other("the only state of an `http` backend cannot be deleted"))
    }

    async fn try_lock(&self, _workspace: &str, lock: &LockInfo) -> io::Result<Attempt> {
        let Some(endpoint) = &self.lock else { return Ok(Attempt::Taken) };
        let reply = self.send(endpoint, Some(lock.encode().as_bytes())).await?;
        let attempt = match reply.status {
            StatusCode::OK => Attempt::Taken,
            StatusCode::CONFLICT | StatusCode::LOCKED => Attempt::against(LockInfo::decode(&reply.body), lock),
            _ => return Err(reply.error()),
        };
        *self.held_id() = matches!(attempt, Attempt::Taken).then(|| lock.id.clone());
        Ok(attempt)
    }

    async fn unlock(&self, _workspace: &str, lock: &LockInfo) -> io::Result<bool> {
        self.held_id().take();
        let Some(endpoint) = &self.unlock else { return Ok(false) };
        self.send(endpoint, Some(lock.encode().as_bytes())).await?.accepted().map(|_| true)
    }

    fn has_locks(&self) -> bool {
        self.lock.is_some()
    }

    fn why_no_forced_unlock(&self) -> Option<&'static str> {
        self.unlock.is_none().then_some("without an `unlock_address`, a lock can only be lifted at the server")
    }
}
