//! A key in Key Vault or a Managed HSM, which encrypts and decrypts other keys.

use std::io;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use reqwest::header::CONTENT_LENGTH;
use reqwest::{Client, StatusCode, Url};
use serde_json::{Map, Value as Json};
use settle_service::Arguments;
use settle_syntax::Diagnostic;
use tokio::sync::OnceCell;

use crate::cloud::Environment;
use crate::login::{Login, Settings};
use crate::web::{USUAL_PATIENCE, Web, below, header, refusal, secure_url, text_at};

const VERSION: [(&str, &str); 1] = [("api-version", "7.4")];

pub struct VaultKey {
    /// Of the key, without a version.
    url: Url,
    environment: Environment,
    login: Settings,
    session: OnceCell<Session>,
}

struct Session {
    web: Web,
    login: Login,
    resource: String,
}

/// Only a symmetric key gives more than the ciphertext.
pub struct Sealed {
    pub algorithm: String,
    pub key_version: String,
    pub ciphertext: Vec<u8>,
    pub iv: Vec<u8>,
    pub tag: Vec<u8>,
    pub associated_data: Vec<u8>,
}

/// What a vault asks of a login.
struct Challenge {
    resource: String,
    tenant: Option<String>,
}

impl VaultKey {
    pub fn new(arguments: Arguments) -> Result<Self, Diagnostic> {
        let vault = secure_url(&arguments.text("vault_uri").unwrap_or_default())
            .map_err(|_| arguments.invalid("vault_uri", "give an address like `https://NAME.vault.azure.net`"))?;
        let name = arguments.text("vault_key_name").unwrap_or_default();
        if !(1..=127).contains(&name.len()) || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') {
            return Err(arguments.invalid("vault_key_name", "give 1 to 127 letters, digits and hyphens"));
        }
        let (environment, login) = (Environment::new(arguments)?, Settings::of_key_provider(arguments));
        Ok(Self { url: below(&vault, &["keys", &name]), environment, login, session: OnceCell::new() })
    }

    /// With the key's current version.
    pub async fn encrypt(&self, algorithm: &str, plaintext: &[u8]) -> io::Result<Sealed> {
        let answer = self.operate(&["encrypt"], algorithm, &[("value", plaintext)]).await?;
        let id = text_at(&answer, "/kid")?;
        let optional = |field: &str| if answer[field].is_string() { bytes(&answer, field) } else { Ok(Vec::new()) };
        Ok(Sealed {
            algorithm: algorithm.to_owned(),
            // https://VAULT/keys/NAME/VERSION
            key_version: id.split('/').nth(5).unwrap_or_default().to_owned(),
            ciphertext: bytes(&answer, "value")?,
            iv: optional("iv")?,
            tag: optional("tag")?,
            associated_data: optional("aad")?,
        })
    }

    pub async fn decrypt(&self, sealed: &Sealed) -> io::Result<Vec<u8>> {
        let Sealed { algorithm, key_version, ciphertext, iv, tag, associated_data } = sealed;
        if !key_version.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            return Err(io::Error::other("the stored `key_version` is not a version of a key"));
        }
        let path: Vec<_> = [key_version, "decrypt"].into_iter().filter(|name| !name.is_empty()).collect();
        let fields = [("value", &ciphertext[..]), ("iv", iv), ("tag", tag), ("aad", associated_data)];
        bytes(&self.operate(&path, algorithm, &fields).await?, "value")
    }

    async fn operate(&self, path: &[&str], algorithm: &str, fields: &[(&str, &[u8])]) -> io::Result<Json> {
        let fields = fields.iter().filter(|(_, bytes)| !bytes.is_empty());
        let mut body: Map<_, _> =
            fields.map(|(name, bytes)| ((*name).to_owned(), BASE64_URL_SAFE_NO_PAD.encode(bytes).into())).collect();
        body.insert("alg".to_owned(), algorithm.into());
        let url = below(&self.url, path);
        let Session { web, login, resource } = self.session.get_or_try_init(|| self.log_in(&url)).await?;
        let token = login.token(resource).await?;
        web.json(|client| client.post(url.clone()).query(&VERSION).bearer_auth(&token).json(&body)).await
    }

    /// A first request, with no token and no body, learns what the token must be for.
    async fn log_in(&self, url: &Url) -> io::Result<Session> {
        let web = Web::new(USUAL_PATIENCE)?;
        let knock = |client: &Client| Ok(client.post(url.clone()).query(&VERSION).header(CONTENT_LENGTH, 0));
        let reply = web.send(knock).await?;
        let text = header(&reply, "www-authenticate").filter(|_| reply.status == StatusCode::UNAUTHORIZED);
        let Challenge { resource, tenant } = Challenge::parse(text.ok_or_else(|| refusal(&reply))?, url)?;
        let mut settings = self.login.clone();
        settings.tenant = settings.tenant.or(tenant);
        let login = Login::choose(&settings, &self.environment.cloud(&web).await?, &web).await?;
        Ok(Session { web, login, resource })
    }
}

impl Challenge {
    fn parse(text: &str, vault: &Url) -> io::Result<Self> {
        let field = |name: &str| {
            let value = text.split([' ', ',']).find_map(|part| part.strip_prefix(name)?.strip_prefix('='))?;
            Some(value.trim_matches('"'))
        };
        let resource = field("scope").or_else(|| field("resource")).unwrap_or_default().trim_end_matches("/.default");
        // Otherwise any server could ask for a token that opens another service.
        let domain = secure_url(resource).ok().and_then(|url| Some(format!(".{}", url.domain()?)));
        if !domain.zip(vault.domain()).is_some_and(|(domain, own)| own.ends_with(&domain)) {
            return Err(io::Error::other(format!(
                "the vault asks for a token for {resource:?}, which is not its domain"
            )));
        }
        let authority =
            field("authorization").or_else(|| field("authorization_uri")).and_then(|it| secure_url(it).ok());
        let tenant =
            authority.and_then(|url| Some(url.path_segments()?.next()?.parse::<uuid::Uuid>().ok()?.to_string()));
        Ok(Self { resource: resource.to_owned(), tenant })
    }
}

fn bytes(answer: &Json, field: &str) -> io::Result<Vec<u8>> {
    let decoded =
        answer[field].as_str().and_then(|text| BASE64_URL_SAFE_NO_PAD.decode(text.trim_end_matches('=')).ok());
    decoded.ok_or_else(|| io::Error::other(format!("the answer has no `{field}` in base64")))
}
