//! Connecting to PostgreSQL as a connection string and libpq's variables say.

use std::collections::BTreeMap;
use std::time::Duration;
use std::{fs, io};

use percent_encoding::percent_decode_str;
use settle_net::{Check, Tls};
use tokio_postgres::config::SslMode;
use tokio_postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::arguments::variable;
use crate::remote::explain;

type Parameters = BTreeMap<String, String>;

const VARIABLES: [(&str, &str); 15] = [
    ("host", "PGHOST"),
    ("hostaddr", "PGHOSTADDR"),
    ("port", "PGPORT"),
    ("dbname", "PGDATABASE"),
    ("user", "PGUSER"),
    ("password", "PGPASSWORD"),
    ("passfile", "PGPASSFILE"),
    ("options", "PGOPTIONS"),
    ("application_name", "PGAPPNAME"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("service", "PGSERVICE"),
    ("sslmode", "PGSSLMODE"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
    ("sslrootcert", "PGSSLROOTCERT"),
];

pub(super) struct Server {
    /// `host:port/database`
    pub name: String,
    config: Config,
    tls: MakeRustlsConnect,
}

impl Server {
    /// The error says what to correct, and never quotes the string.
    pub fn parse(text: &str) -> Result<Self, String> {
        let from_variables = VARIABLES.iter().filter_map(|(key, name)| Some((key.to_string(), variable(name)?)));
        let mut parameters: Parameters = from_variables.collect();
        let given = match text.strip_prefix("postgres://").or_else(|| text.strip_prefix("postgresql://")) {
            Some(rest) => parse_url(rest),
            None => parse_keywords(text),
        };
        let given = given.ok_or("write it as postgres://user:password@host/database, or as `key=value` pairs")?;
        parameters.extend(given.into_iter().filter(|(_, value)| !value.is_empty()));
        Self::new(parameters)
    }

    fn new(mut parameters: Parameters) -> Result<Self, String> {
        let (mode, tls) = take_tls(&mut parameters)?;
        let mut take = |key: &str| parameters.remove(key);
        let host = take("host").unwrap_or("localhost".to_owned());
        let port: u16 = take("port").map_or(Ok(5432), |port| port.parse()).map_err(|_| "the port is not a number")?;
        let user = take("user").or_else(|| variable("USER")).ok_or("name a user in it, or set PGUSER")?;
        let database = take("dbname").unwrap_or(user.clone());
        let timeout = take("connect_timeout").map_or(Ok(30), |seconds| seconds.parse());
        let timeout: u64 = timeout.map_err(|_| "`connect_timeout` is not a number")?;
        let mut config = Config::new();
        config.host(&host).port(port).user(&user).dbname(&database).keepalives_idle(Duration::from_secs(60));
        config.ssl_mode(if host.starts_with('/') { SslMode::Disable } else { mode });
        config.application_name(take("application_name").as_deref().unwrap_or("settle"));
        if timeout > 0 {
            config.connect_timeout(Duration::from_secs(timeout));
        }
        let password_file = take("passfile");
        let stored = || stored_password(password_file, [&host, &port.to_string(), &database, &user]);
        if let Some(password) = take("password").or_else(stored) {
            config.password(password);
        }
        let mut options = take("options").unwrap_or_default();
        for (key, value) in parameters {
            if matches!(&*key, "service" | "hostaddr") || key.starts_with("ssl") || key.starts_with("krb") {
                return Err(format!("the connection parameter `{key}` is not supported: remove it"));
            }
            // The rest are settings of the session, such as `search_path`.
            options += &format!(" -c {}", format!("{key}={value}").replace('\\', "\\\\").replace(' ', "\\ "));
        }
        if !options.is_empty() {
            config.options(&options);
        }
        let tls = MakeRustlsConnect::new(tls.config().map_err(|error| error.to_string())?);
        Ok(Self { name: format!("{host}:{port}/{database}"), config, tls })
    }

    pub async fn connect(&self) -> io::Result<Client> {
        let (client, connection) = self.config.connect(self.tls.clone()).await.map_err(|error| explain(&error))?;
        // If it fails, so does the client's next call.
        tokio::spawn(connection);
        Ok(client)
    }
}

fn take_tls(parameters: &mut Parameters) -> Result<(SslMode, Tls), String> {
    let mut read = |key: &str| {
        let path = parameters.remove(key);
        path.map(|path| fs::read(&path).map_err(|error| format!("`{key}` names {path}: {error}"))).transpose()
    };
    let (roots, identity) = (read("sslrootcert")?, read("sslcert")?.zip(read("sslkey")?));
    let unless_rootless = if roots.is_some() { Check::Issuer } else { Check::Nothing };
    // Unlike libpq, tofu's driver requires TLS by default.
    let (mode, check) = match parameters.remove("sslmode").as_deref().unwrap_or("require") {
        "disable" => (SslMode::Disable, Check::Nothing),
        "allow" | "prefer" => (SslMode::Prefer, Check::Nothing),
        "require" => (SslMode::Require, unless_rootless),
        "verify-ca" => (SslMode::Require, Check::Issuer),
        "verify-full" => (SslMode::Require, Check::IssuerAndName),
        _ => return Err("set `sslmode` to disable, prefer, require, verify-ca or verify-full".to_owned()),
    };
    Ok((mode, Tls { check, roots, identity }))
}

/// What follows the scheme: `user:password@host:port/database?key=value`, where every part is optional.
fn parse_url(text: &str) -> Option<Vec<(String, String)>> {
    let (rest, query) = text.split_once('?').unwrap_or((text, ""));
    let (authority, database) = rest.split_once('/').unwrap_or((rest, ""));
    let (login, address) = authority.rsplit_once('@').unwrap_or(("", authority));
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let (host, port) = address.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')).unwrap_or((address, ""));
    let host = host.trim_matches(['[', ']']);
    let mut pairs = vec![("user", user), ("password", password), ("host", host), ("port", port), ("dbname", database)];
    let query = query.replace('+', " ");
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        pairs.push(pair.split_once('=')?);
    }
    let decode = |text| Some(percent_decode_str(text).decode_utf8().ok()?.into_owned());
    pairs.into_iter().map(|(key, value)| decode(key).zip(decode(value))).collect()
}

/// `key=value key = 'a value'`, with backslash escapes.
fn parse_keywords(text: &str) -> Option<Vec<(String, String)>> {
    let (mut pairs, mut rest) = (Vec::new(), text.trim());
    while !rest.is_empty() {
        let (key, after) = rest.split_once('=')?;
        let (key, after) = (key.trim(), after.trim_start());
        if !key.chars().all(|character| character.is_ascii_alphanumeric() || "_.".contains(character)) {
            return None;
        }
        let quoted = after.strip_prefix('\'');
        let (mut characters, mut value) = (quoted.unwrap_or(after).chars(), String::new());
        loop {
            match (characters.next(), quoted) {
                (Some('\\'), _) => value.push(characters.next()?),
                (Some('\''), Some(_)) | (None, None) => break,
                (Some(character), None) if character.is_whitespace() => break,
                (character, _) => value.push(character?),
            }
        }
        pairs.push((key.to_owned(), value));
        rest = characters.as_str().trim_start();
    }
    Some(pairs)
}

/// The first line of a password file that fits the host, port, database and user.
fn stored_password(file: Option<String>, wanted: [&str; 4]) -> Option<String> {
    let path = file.map(Into::into).or_else(|| Some(std::env::home_dir()?.join(".pgpass")))?;
    fs::read_to_string(path).ok()?.lines().find_map(|line| {
        let (mut fields, mut characters) = (vec![String::new()], line.chars());
        while let Some(character) = characters.next() {
            match character {
                ':' => fields.push(String::new()),
                '\\' => fields.last_mut()?.extend(characters.next()),
                _ => fields.last_mut()?.push(character),
            }
        }
        let fits = fields.iter().zip(wanted).all(|(field, wanted)| field == "*" || field == wanted);
        fields.into_iter().nth(wanted.len()).filter(|_| fits)
    })
}
