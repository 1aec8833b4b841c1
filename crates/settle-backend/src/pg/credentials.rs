//! Certificates and passwords: those that the parameters name, and those in the user's home.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::pki_types::ServerName;
use settle_net::{Check, Tls, variable};
use settle_sys::account;

use super::parameters::Parameters;
use super::socket::Encryption;

pub(super) fn system_user() -> Option<String> {
    account().map(|account| account.name).or_else(|| variable("USER"))
}

/// `HOME` counts only for a user without an account, as in lib/pq.
fn usual_file(name: &str) -> Option<String> {
    let home = account().map(|account| account.home).or_else(std::env::home_dir)?;
    Some(home.join(".postgresql").join(name)).filter(|path| path.exists())?.to_str().map(str::to_owned)
}

/// `None` for a connection without TLS, for which no file is read.
pub(super) fn take_encryption(parameters: &mut Parameters, host: &str) -> Result<Option<Encryption>, String> {
    let [mode, root, certificate, key, inline, sni] =
        ["sslmode", "sslrootcert", "sslcert", "sslkey", "sslinline", "sslsni"].map(|key| parameters.take(key));
    // Unlike libpq, tofu's driver requires TLS by default.
    let mode = mode.as_deref().unwrap_or("require");
    if mode == "disable" || host.starts_with('/') {
        return Ok(None);
    }
    let name = ServerName::try_from(host.to_owned()).map_err(|_| "give the host as a name or an IP address")?;
    let sends_name = sni.is_none_or(|sni| sni.starts_with('1'));
    // lib/pq checks any name that it has sent, whatever the mode.
    let is_named = sends_name && matches!(name, ServerName::DnsName(_));
    let check = match mode {
        "allow" | "prefer" => Check::Nothing,
        "require" if !root.as_ref().is_some_and(|path| Path::new(path).exists()) => Check::Nothing,
        "require" | "verify-ca" if !is_named => Check::Issuer,
        "require" | "verify-ca" | "verify-full" => Check::IssuerAndName,
        _ => return Err("set `sslmode` to disable, prefer, require, verify-ca or verify-full".to_owned()),
    };
    let is_inline = inline.is_some_and(|inline| inline == "true");
    let read = |parameter: &str, value: String| match is_inline {
        true => Ok(value.into_bytes()),
        false if value.contains("-----BEGIN") => Err(format!("`{parameter}` takes a path, unless `sslinline=true`")),
        false => fs::read(&value).map_err(|error| format!("`{parameter}` names {value}: {error}")),
    };
    let or_usual = |given: Option<String>, name| if is_inline { given } else { given.or_else(|| usual_file(name)) };
    let is_there = |value: &String| is_inline || !matches!(Path::new(value).try_exists(), Ok(false));
    let identity = match or_usual(certificate, "postgresql.crt").filter(is_there) {
        Some(certificate) => {
            let key = or_usual(key, "postgresql.key").ok_or("give the key of the client's certificate in `sslkey`")?;
            Some((read("sslcert", certificate)?, read("sslkey", key)?))
        }
        None => None,
    };
    let roots = root.filter(|_| check != Check::Nothing).map(|root| read("sslrootcert", root)).transpose()?;
    let mut config = Tls { check, roots, identity }.config().map_err(|error| error.to_string())?;
    config.enable_sni = sends_name || mode == "verify-full";
    Ok(Some(Encryption { config: Arc::new(config), name, is_required: !matches!(mode, "allow" | "prefer") }))
}

/// From the first line of a password file that fits the host, port, database and user.
pub(super) fn stored_password(file: Option<String>, wanted: [&str; 4]) -> Option<String> {
    let path = file.map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".pgpass")))?;
    String::from_utf8_lossy(&fs::read(path).ok()?).lines().find_map(|line| {
        let [host, port, database, user, password] = fields(line).try_into().ok()?;
        let is_socket = host == "localhost" && wanted[0].starts_with('/');
        let host = if is_socket { wanted[0] } else { &host };
        let fits =
            [host, &port, &database, &user].iter().zip(wanted).all(|(field, wanted)| ["*", wanted].contains(field));
        fits.then_some(password)
    })
}

fn fields(line: &str) -> Vec<String> {
    let (mut fields, mut field, mut characters) = (Vec::new(), String::new(), line.chars());
    while let Some(character) = characters.next() {
        match character {
            ':' => fields.push(std::mem::take(&mut field)),
            '\\' => field.extend(characters.next()),
            _ => field.push(character),
        }
    }
    fields.push(field);
    fields
}
