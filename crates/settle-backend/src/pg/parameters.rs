//! A connection string and the `PG*` variables as keys and values, read as tofu's driver, lib/pq, reads them.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;
use settle_net::variable;

const VARIABLES: [(&str, &str); 16] = [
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
    ("sslsni", "PGSSLSNI"),
];

type Pairs = Vec<(String, String)>;

pub(super) struct Parameters(BTreeMap<String, String>);

impl Parameters {
    pub fn parse(text: &str) -> Option<Self> {
        let from_variables = VARIABLES.iter().filter_map(|(key, name)| Some((key.to_string(), variable(name)?)));
        let mut all: BTreeMap<_, _> = from_variables.chain(parse_pairs(text)?).collect();
        // An empty value has undone its variable.
        all.retain(|_, value| !value.is_empty());
        Some(Self(all))
    }

    pub fn take(&mut self, key: &str) -> Option<String> {
        self.0.remove(key)
    }

    pub fn rest(self) -> Pairs {
        self.0.into_iter().collect()
    }
}

/// Of two with the same key, the later counts.
fn parse_pairs(text: &str) -> Option<Pairs> {
    match text.strip_prefix("postgres://").or_else(|| text.strip_prefix("postgresql://")) {
        Some(rest) => parse_url(rest),
        None => parse_keywords(text),
    }
}

/// What follows the scheme: `user:password@host:port/database?key=value`, where every part is optional.
fn parse_url(text: &str) -> Option<Pairs> {
    let (authority, rest) = text.split_at(text.find(['/', '?']).unwrap_or(text.len()));
    let rest = rest.split_once('#').map_or(rest, |(before, _)| before);
    let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (login, address) = authority.rsplit_once('@').unwrap_or(("", authority));
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let (host, port) = address.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')).unwrap_or((address, ""));
    let (host, database) = (host.trim_matches(['[', ']']), path.strip_prefix('/').unwrap_or(path));
    let query = query.replace('+', " ");
    let mut pairs: Vec<_> = query.split('&').map(|pair| pair.split_once('=').unwrap_or((pair, ""))).collect();
    pairs.sort_by_key(|(key, _)| *key);
    pairs.dedup_by_key(|(key, _)| *key);
    pairs.extend([("user", user), ("password", password), ("host", host), ("port", port), ("dbname", database)]);
    let decode = |text| Some(percent_decode_str(text).decode_utf8().ok()?.into_owned());
    let given = pairs.into_iter().filter(|(_, value)| !value.is_empty());
    let mut pairs: Pairs = given.map(|(key, value)| decode(key).zip(decode(value))).collect::<Option<_>>()?;
    // Where the query repeats a part of the address, lib/pq takes the value that sorts last. Another might name
    // another database than tofu's.
    pairs.sort_by_cached_key(|(key, value)| format!("{key}='{value}'"));
    Some(pairs)
}

/// `key=value key = 'a value'`, with backslash escapes.
fn parse_keywords(text: &str) -> Option<Pairs> {
    let (mut pairs, mut rest) = (Vec::new(), text.trim_start());
    while !rest.is_empty() {
        let (key, after) = rest.split_once('=')?;
        let (key, after) = (key.trim(), after.trim_start());
        // A mistyped URL would otherwise go to the server as a key, password and all.
        if key.is_empty() || !key.chars().all(|character| character.is_alphanumeric() || "_.-".contains(character)) {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(text: &str, expected: &[(&str, &str)]) {
        let pairs = parse_pairs(text).expect("it parses");
        let found: BTreeMap<_, _> = pairs.iter().map(|(key, value)| (&**key, &**value)).collect();
        assert_eq!(found, expected.iter().copied().collect());
    }

    #[test]
    fn urls() {
        check("postgres://", &[]);
        check(
            "postgresql://a:p%40+@[::1]:5/d#note",
            &[("user", "a"), ("password", "p@+"), ("host", "::1"), ("port", "5"), ("dbname", "d")],
        );
        check("postgres://?host=/run/pg&a=1+2&a=3&flag&b=", &[("host", "/run/pg"), ("a", "1 2")]);
        check("postgres:///b?dbname=a", &[("dbname", "b")]);
        check("postgres:///b?dbname=c", &[("dbname", "c")]);
    }

    #[test]
    fn keywords() {
        check(r" a = 'x \' y'b=1 b=2 c='' d=z\ ", &[("a", "x ' y"), ("b", "2"), ("c", ""), ("d", "z ")]);
        for text in ["a", "a='b", r"a=b\", "=b", "postgress://me:secret@host/db?a=b"] {
            assert_eq!(parse_pairs(text), None, "{text}");
        }
    }
}
