//! The user's settings for where providers and modules come from. Other settings in the same files are passed over.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use settle_address::ProviderSource;
use settle_syntax::{Diagnostic, SourceFile};
use settle_sys::{self as sys, Place};

use crate::cli_syntax::{self, Item, Node, invalid, labelled, text};
use crate::credentials::Credentials;
use crate::hosts::{self, Services};
use crate::methods::{Method, Origin};
use crate::netrc::Netrc;
use crate::oci::OciLogins;
use crate::retries::{self, Retries};
use crate::signature::SignaturePolicy;
use crate::{InstallFolders, platform};

const FILE_VARIABLES: [&str; 2] = ["TF_CLI_CONFIG_FILE", "TERRAFORM_CONFIG"];
const PROJECT_MIRROR: &str = "terraform.d/plugins";

#[derive(Default)]
pub struct CliConfig {
    pub(crate) methods: Vec<Method>,
    pub(crate) plugin_cache: Option<PathBuf>,
    /// A cached package may be taken although the lock file has no checksum to hold it against.
    pub(crate) trusts_plugin_cache: bool,
    pub(crate) signature_policy: SignaturePolicy,
    pub(crate) retries: Retries,
    /// By the [`hosts::normal`] name of a host. These stand in place of its own list.
    pub(crate) services: BTreeMap<String, Services>,
    pub(crate) credentials: Credentials,
    pub(crate) oci_logins: OciLogins,
    pub(crate) netrc: Netrc,
    dev_overrides: Vec<(ProviderSource, PathBuf)>,
    pub(crate) has_installation_block: bool,
}

impl CliConfig {
    /// The file is found from where the command was started, and the paths in it from the project's folder.
    pub fn from_environment(folders: &InstallFolders) -> Result<Self, Diagnostic> {
        let variable = |name: &str| match std::env::var_os(name).filter(|value| !value.is_empty()) {
            Some(path) if FILE_VARIABLES.contains(&name) => Some(folders.start_folder.join(path).into()),
            None if name == "HOME" => std::env::home_dir().map(Into::into),
            value => value,
        };
        let mut config = Self::discover(&folders.folder, &variable)?;
        if !config.has_installation_block && folders.start_folder != folders.folder {
            config.methods.insert(0, Method::for_all(Origin::Folder(folders.start_folder.join(PROJECT_MIRROR))));
        }
        let variables =
            std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        config.credentials.add_variables(variables);
        Ok(config)
    }

    /// Like [`Self::from_environment`], with `variable` standing for the environment, and without `TF_TOKEN_*`.
    pub fn discover(folder: &Path, variable: &dyn Fn(&str) -> Option<OsString>) -> Result<Self, Diagnostic> {
        let path = |name: &str| variable(name).filter(|value| !value.is_empty()).map(|value| folder.join(value));
        let mut config = Self {
            credentials: Credentials::new(credentials_file(&path), helper_folders(&path)),
            oci_logins: OciLogins::new(&path),
            netrc: Netrc::new(&path),
            ..Self::default()
        };
        for file in files(&path).iter().filter(|file| file.exists()) {
            let root = cli_syntax::parse(&SourceFile::read(file, &file.display().to_string())?)?;
            root.items().into_iter().try_for_each(|item| config.add_setting(item, file, folder, variable))?;
        }
        config.plugin_cache = path("TF_PLUGIN_CACHE_DIR").or(config.plugin_cache);
        let is_one_of =
            |name, values: &[&str]| variable(name).is_some_and(|it| values.iter().any(|value| it == *value));
        let may_break = "TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE";
        config.trusts_plugin_cache |= variable(may_break).is_some() && !is_one_of(may_break, &["", "0"]);
        config.signature_policy = SignaturePolicy {
            requires_key: is_one_of("OPENTOFU_ENFORCE_GPG_VALIDATION", &["true"]),
            refuses_expired: is_one_of("OPENTOFU_ENFORCE_GPG_EXPIRATION", &["true"]),
        };
        for name in retries::VARIABLES {
            config.retries.raise(name, &variable(name).unwrap_or_default().to_string_lossy());
        }
        if !config.has_installation_block {
            let origins = implied_mirrors(folder, &path).into_iter().map(Origin::Folder).chain([Origin::Registry]);
            config.methods = origins.map(Method::for_all).collect();
        }
        Ok(config)
    }

    pub(crate) fn dev_override(&self, source: &ProviderSource) -> Option<&Path> {
        self.dev_overrides.iter().find(|(overridden, _)| overridden == source).map(|(_, folder)| &**folder)
    }

    fn add_setting(
        &mut self,
        item: &Item,
        file: &Path,
        folder: &Path,
        variable: &dyn Fn(&str) -> Option<OsString>,
    ) -> Result<(), Diagnostic> {
        match item.name.as_str() {
            "plugin_cache_dir" if self.plugin_cache.is_none() => {
                let path = expand_variables(text(item, &item.value)?, variable);
                self.plugin_cache = (!path.is_empty()).then(|| folder.join(path));
            }
            "plugin_cache_may_break_dependency_lock_file" => {
                self.trusts_plugin_cache |= text(item, &item.value)? == "true";
            }
            "credentials" => self.credentials.add_block(item)?,
            "credentials_helper" => self.credentials.add_helper(item)?,
            "oci_credentials" => self.oci_logins.add_block(item),
            "oci_default_credentials" => self.oci_logins.add_defaults(item, file),
            "registry_protocols" => self.raise_retries(&item.value),
            "host" => {
                for (host, services) in labelled(item, "services") {
                    let services = services.value.items().into_iter().map(|it| (it.name.clone(), it.value.to_json()));
                    self.services.insert(hosts::normal(host), services.collect());
                }
            }
            "provider_installation" if self.has_installation_block => {
                return Err(invalid(&item.span, "`provider_installation` is given twice").help("merge the two blocks"));
            }
            "provider_installation" => {
                self.has_installation_block = true;
                item.value.items().into_iter().try_for_each(|block| self.add_method(block, folder))?;
            }
            _ => {}
        }
        Ok(())
    }

    fn raise_retries(&mut self, body: &Node) {
        body.items().into_iter().for_each(|it| self.retries.raise(&it.name, it.value.text().unwrap_or_default()));
    }

    fn add_method(&mut self, block: &Item, folder: &Path) -> Result<(), Diagnostic> {
        for body in block.value.elements() {
            if block.name == "dev_overrides" {
                for item in body.items() {
                    let source = item.name.parse().map_err(|it: Diagnostic| invalid(&item.span, &it.summary))?;
                    self.dev_overrides.push((source, folder.join(text(item, &item.value)?)));
                }
                continue;
            }
            self.methods.push(Method::read(block, body, folder)?);
            self.raise_retries(body);
        }
        Ok(())
    }
}

/// The files that may hold settings, given the paths that environment variables hold.
fn files(path: &dyn Fn(&str) -> Option<PathBuf>) -> Vec<PathBuf> {
    if let Some(chosen) = FILE_VARIABLES.into_iter().find_map(path) {
        return vec![chosen];
    }
    let main = places(sys::CLI_FILES, path).find(|file| file.exists());
    let entries = settings_folder(path).and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten();
    let mut more: Vec<_> = entries.map(|entry| entry.path()).collect();
    more.retain(|file| [".tfrc", ".tfrc.json"].iter().any(|ending| file.to_string_lossy().ends_with(ending)));
    more.sort();
    main.into_iter().chain(more).collect()
}

/// It need not exist.
fn settings_folder(path: &dyn Fn(&str) -> Option<PathBuf>) -> Option<PathBuf> {
    let folders = || places(sys::CLI_FOLDERS, path);
    folders().find(|folder| folder.exists()).or_else(|| folders().last())
}

fn places(all: &[Place], path: &dyn Fn(&str) -> Option<PathBuf>) -> impl Iterator<Item = PathBuf> {
    all.iter().filter_map(|(root, within)| Some(path(root)?.join(within)))
}

/// Where `login` writes, and whether that file is among those that are read.
fn credentials_file(path: &dyn Fn(&str) -> Option<PathBuf>) -> Option<(PathBuf, bool)> {
    let file = settings_folder(path)?.join("credentials.tfrc.json");
    let is_read = FILE_VARIABLES.into_iter().find_map(path).is_none_or(|chosen| chosen == file);
    Some((file, is_read))
}

fn helper_folders(path: &dyn Fn(&str) -> Option<PathBuf>) -> Vec<PathBuf> {
    places(sys::HELPER_FOLDERS, path).flat_map(|folder| [folder.clone(), folder.join(platform())]).collect()
}

fn implied_mirrors(folder: &Path, path: &dyn Fn(&str) -> Option<PathBuf>) -> Vec<PathBuf> {
    [vec![folder.join(PROJECT_MIRROR)], sys::provider_folders(path)].concat()
}

/// Replaces `$NAME` and `${NAME}`. One that is not set is empty.
fn expand_variables(text: &str, variable: &dyn Fn(&str) -> Option<OsString>) -> OsString {
    let mut pieces = text.split('$');
    let mut expanded = OsString::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let bare = || piece.split_at(piece.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(piece.len()));
        let (name, rest) = piece.strip_prefix('{').and_then(|braced| braced.split_once('}')).unwrap_or_else(bare);
        expanded.push(if name.is_empty() { "$".into() } else { variable(name).unwrap_or_default() });
        expanded.push(rest);
    }
    expanded
}
