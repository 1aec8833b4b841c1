//! The shared files of AWS: which are read, how they add up, and which profile is chosen.

use std::fs;
use std::path::PathBuf;

use settle_net::variable;
use settle_service::Arguments;
use settle_syntax::Diagnostic;

use crate::ini::{self, Section, Sections};
use crate::network::usual_file;

pub(crate) const KEY_ID: &str = "aws_access_key_id";
pub(crate) const SECRET: &str = "aws_secret_access_key";
pub(crate) const TOKEN: &str = "aws_session_token";
/// tofu takes these only from the first file that has the section.
const FIRST_FILE_ONLY: [&str; 3] = ["endpoint_url", "services", "ignore_configured_endpoint_urls"];

pub struct Profiles {
    /// Profiles are under their bare names, and other sections under their kind and name.
    sections: Sections,
    pub chosen: String,
}

impl Profiles {
    pub fn load(arguments: Arguments) -> Result<Self, Diagnostic> {
        let (configs, credentials) = (config_files(arguments), credentials_files(arguments));
        let mut sections = config_sections(read(&configs));
        let mut secrets = read(&credentials);
        secrets.retain(|name, _| !name.starts_with("profile "));
        merge(&mut sections, secrets);
        let demanded = arguments.text_or("profile", &["AWS_PROFILE"]);
        if let Some(name) = demanded.as_ref().filter(|name| !sections.contains_key(*name)) {
            let origin = if arguments.text("profile").is_some() { "`profile`" } else { "AWS_PROFILE" };
            let files: Vec<_> = configs.iter().chain(&credentials).map(|path| path.display().to_string()).collect();
            return Err(Diagnostic::error(format!("there is no AWS profile `{name}`"))
                .detail(format!("It is in none of these files: {}.", files.join(", ")))
                .help(format!("correct {origin}, or add the profile")));
        }
        let chosen = demanded.or_else(|| variable("AWS_DEFAULT_PROFILE")).unwrap_or_else(|| "default".to_owned());
        Ok(Self { sections, chosen })
    }

    pub fn has(&self, section: &str) -> bool {
        self.sections.contains_key(section)
    }

    /// An empty setting counts as absent.
    pub fn get_from(&self, section: &str, key: &str) -> Option<&str> {
        self.sections.get(section)?.get(key).map(String::as_str).filter(|text| !text.is_empty())
    }

    /// A setting of the chosen profile.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.get_from(&self.chosen, key)
    }

    /// The variable `AWS_KEY`, or else the setting `key` of the chosen profile.
    pub fn setting(&self, key: &str) -> Option<String> {
        variable(&format!("AWS_{}", key.to_uppercase())).or_else(|| self.get(key).map(str::to_owned))
    }

    pub fn is_on(&self, key: &str) -> bool {
        self.setting(key).is_some_and(|text| text.eq_ignore_ascii_case("true"))
    }

    pub fn service_endpoint(&self, service: &str) -> Option<&str> {
        self.get_from(&format!("services {}", self.get("services")?), &format!("{service}.endpoint_url"))
    }
}

fn config_files(arguments: Arguments) -> Vec<PathBuf> {
    let named = listed(arguments, "shared_config_files", "AWS_SHARED_CONFIG_FILE");
    files(named.unwrap_or_default(), "AWS_CONFIG_FILE", "config")
}

fn credentials_files(arguments: Arguments) -> Vec<PathBuf> {
    const VARIABLE: &str = "AWS_SHARED_CREDENTIALS_FILE";
    // In tofu the variable outranks the older argument.
    let named = listed(arguments, "shared_credentials_files", VARIABLE)
        .unwrap_or_else(|| arguments.text("shared_credentials_file").into_iter().collect());
    files(named, VARIABLE, "credentials")
}

fn listed(arguments: Arguments, name: &str, stand_in: &str) -> Option<Vec<String>> {
    let is_given = arguments.values.get(name).is_some_and(|value| value.is_array());
    if is_given { Some(arguments.texts(name)) } else { variable(stand_in).map(|path| vec![path]) }
}

fn files(named: Vec<String>, sdk_variable: &str, usual: &str) -> Vec<PathBuf> {
    if named.is_empty() {
        return vec![variable(sdk_variable).map_or_else(|| usual_file(usual), PathBuf::from)];
    }
    named.iter().map(|path| expand_path(path)).collect()
}

/// Fills in `$NAME`, `${NAME}` and a leading `~`.
pub(crate) fn expand_path(path: &str) -> PathBuf {
    let mut parts = path.split('$');
    let mut expanded = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let end = part.find(|it: char| !it.is_ascii_alphanumeric() && it != '_').unwrap_or(part.len());
        let braced = part.strip_prefix('{').and_then(|part| part.split_once('}'));
        let (name, rest) = braced.unwrap_or(part.split_at(end));
        expanded += &if name.is_empty() { "$".to_owned() } else { variable(name).unwrap_or_default() };
        expanded += rest;
    }
    settle_sys::from_home(expanded)
}

/// A file that cannot be read is empty: one configuration serves both laptops that have it and runners that do not.
fn read(paths: &[PathBuf]) -> Sections {
    let mut sections = Sections::new();
    for bytes in paths.iter().filter_map(|path| fs::read(path).ok()) {
        merge(&mut sections, ini::parse(&String::from_utf8_lossy(&bytes)));
    }
    sections
}

/// `[profile default]` replaces `[default]`, and no other profile counts without that word.
fn config_sections(all: Sections) -> Sections {
    let mut kept = Sections::new();
    for (name, section) in all {
        if let Some(profile) = name.strip_prefix("profile ") {
            kept.insert(profile.to_owned(), section);
        } else if name == "default" || name.starts_with("sso-session ") || name.starts_with("services ") {
            kept.entry(name).or_insert(section);
        }
    }
    kept
}

fn merge(sections: &mut Sections, later: Sections) {
    for (name, section) in later {
        match sections.get_mut(&name) {
            Some(earlier) => merge_section(earlier, section),
            None => drop(sections.insert(name, section)),
        }
    }
}

fn merge_section(earlier: &mut Section, mut later: Section) {
    // The halves of a key never come from two files.
    match (later.contains_key(KEY_ID), later.contains_key(SECRET)) {
        (true, true) => {}
        (false, false) => {
            later.remove(TOKEN);
            if earlier.contains_key(KEY_ID) != earlier.contains_key(SECRET) {
                earlier.retain(|key, _| key != KEY_ID && key != SECRET);
            }
        }
        _ => earlier.retain(|key, _| key != KEY_ID && key != SECRET),
    }
    later.retain(|key, _| !FIRST_FILE_ONLY.contains(&key.as_str()) && !key.contains('.'));
    earlier.append(&mut later);
}
