//! Workload and workforce identity federation: another party's proof of identity is traded for a token.

mod aws;
mod certificate;
mod executable;

use std::io;

use reqwest::{Client, Url};
use serde_json::{Value as Json, json};

use self::certificate::Certificate;
use self::executable::Executable;
use crate::credentials::ANY_SERVICE;
use crate::files;
use crate::token::Token;
use crate::web::{accepted, address, required, send, text, within};

pub(crate) struct Federation {
    /// The description of an `external_account`.
    file: Json,
    token_url: Url,
    source: Source,
}

/// Where the proof comes from. It is fetched anew for each token.
enum Source {
    File(String),
    Url(Url),
    Executable(Executable),
    Certificate,
    Aws,
}

impl Source {
    fn described_by(file: &Json) -> io::Result<Self> {
        let source = &file["credential_source"];
        match (text(source, "environment_id"), text(source, "file"), text(source, "url")) {
            (Some("aws1"), ..) => Ok(Self::Aws),
            (Some(other), ..) if other.starts_with("aws") => {
                Err(io::Error::other(format!("the `environment_id` {other:?} is not supported")))
            }
            (_, Some(path), _) => Ok(Self::File(path.to_owned())),
            (_, _, Some(url)) => address(url, "url").map(Self::Url),
            _ if source["executable"].is_object() => Executable::described_by(file).map(Self::Executable),
            _ if source["certificate"].is_object() => Ok(Self::Certificate),
            _ => Err(io::Error::other("`credential_source` names no file, URL, executable or certificate")),
        }
    }
}

impl Federation {
    pub fn described_by(file: &Json, universe: &str) -> io::Result<Self> {
        required(file, "audience")?;
        required(file, "subject_token_type")?;
        let source = Source::described_by(file)?;
        let host = if matches!(source, Source::Certificate) { "sts.mtls" } else { "sts" };
        let usual = format!("https://{host}.{universe}/v1/token");
        let token_url = address(text(file, "token_url").unwrap_or(&usual), "token_url")?;
        // The library that signs for AWS reads the same fields, and is to stop at the federated token.
        let mut file = file.clone();
        file["token_url"] = token_url.as_str().into();
        file["service_account_impersonation_url"] = Json::Null;
        Ok(Self { file, token_url, source })
    }

    pub async fn token(&self, client: &Client) -> io::Result<Token> {
        self.prove(client).await.map_err(within("the login by identity federation failed"))
    }

    async fn prove(&self, client: &Client) -> io::Result<Token> {
        let source = &self.file["credential_source"];
        let proof = match &self.source {
            Source::File(path) => unwrapped(&files::read(path)?, &source["format"])?,
            Source::Url(url) => {
                let fetched = fetch(client, url, &source["headers"]).await;
                let context = format!("{} gave no token", url.origin().ascii_serialization());
                unwrapped(&fetched.map_err(within(context))?, &source["format"])?
            }
            Source::Executable(executable) => executable.proof().await?,
            Source::Certificate => {
                let certificate = Certificate::described_by(&source["certificate"])?;
                return self.exchange(&certificate.client, &certificate.proof).await;
            }
            Source::Aws => return aws::token(&self.file).await,
        };
        self.exchange(client, &proof).await
    }

    async fn exchange(&self, client: &Client, proof: &str) -> io::Result<Token> {
        let mut form = vec![
            ("grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"),
            ("requested_token_type", "urn:ietf:params:oauth:token-type:access_token"),
            ("scope", ANY_SERVICE),
            ("audience", required(&self.file, "audience")?),
            ("subject_token_type", required(&self.file, "subject_token_type")?),
            ("subject_token", proof),
        ];
        let mut request = client.post(self.token_url.clone());
        let options = text(&self.file, "workforce_pool_user_project").map(|it| json!({"userProject": it}).to_string());
        match (text(&self.file, "client_id"), text(&self.file, "client_secret")) {
            (Some(id), Some(secret)) => request = request.basic_auth(id, Some(secret)),
            (Some(_), None) => {}
            (None, _) => form.extend(options.as_deref().map(|options| ("options", options))),
        }
        Token::issued(send(request.form(&form)).await?)
    }
}

async fn fetch(client: &Client, url: &Url, headers: &Json) -> io::Result<Vec<u8>> {
    let headers = headers.as_object().into_iter().flatten().filter_map(|(name, value)| Some((name, value.as_str()?)));
    let request = headers.fold(client.get(url.clone()), |request, (name, value)| request.header(name, value));
    Ok(accepted(send(request).await?)?.body)
}

/// The proof is the whole text, or a field of it.
fn unwrapped(bytes: &[u8], format: &Json) -> io::Result<String> {
    match text(format, "type").unwrap_or("text") {
        "text" => Ok(String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').trim().to_owned()),
        "json" => {
            let field = required(format, "subject_token_field_name")?;
            let object = files::parse_object(bytes).ok_or_else(|| io::Error::other("the token is not in JSON"))?;
            required(&object, field).map(str::to_owned).map_err(within("in the JSON with the token"))
        }
        other => Err(io::Error::other(format!("the `format` {other:?} is neither `text` nor `json`"))),
    }
}
