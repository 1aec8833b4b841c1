//! The user's settings for where providers and modules come from. Other settings in the same files are passed over.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use settle_address::ProviderSource;
use settle_syntax::{Diagnostic, SourceFile, Span};

use url::Url;

use crate::cli_syntax::{self, Item, Node};
use crate::hosts::{self, Hosts};
use crate::retries::{self, Retries};
use crate::signature::SignaturePolicy;
use crate::{InstallFolders, network_mirror};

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
    pub(crate) hosts: Hosts,
    dev_overrides: Vec<(ProviderSource, PathBuf)>,
    pub(crate) has_installation_block: bool,
}

/// A block within `provider_installation`.
pub(crate) struct Method {
    pub origin: Origin,
    include: Vec<Pattern>,
    exclude: Vec<Pattern>,
}

pub(crate) enum Origin {
    Folder(PathBuf),
    Registry,
    NetworkMirror {
        base: Url,
        /// Its hashes for other platforms go into the lock file too.
        trusts_all_hashes: bool,
    },
    /// A kind of mirror that settle cannot use yet, and the place that names it.
    Unsupported {
        kind: String,
        place: String,
    },
}

/// A provider's address in which a part may be `*`.
struct Pattern {
    /// Absent for either public host.
    host: Option<String>,
    namespace: String,
    name: String,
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
        config.hosts.add_token_variables(variables);
        Ok(config)
    }

    /// Like [`Self::from_environment`], with `variable` standing for the environment, and without `TF_TOKEN_*`.
    pub fn discover(folder: &Path, variable: &dyn Fn(&str) -> Option<OsString>) -> Result<Self, Diagnostic> {
        let path = |name: &str| variable(name).filter(|value| !value.is_empty()).map(|value| folder.join(value));
        let mut config = Self::default();
        for file in files(&path).iter().filter(|file| file.exists()) {
            let root = cli_syntax::parse(&SourceFile::read(file, &file.display().to_string())?)?;
            root.items().into_iter().try_for_each(|item| config.add_setting(item, folder, variable))?;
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
            "credentials" => {
                for (host, token) in labelled(item, "token") {
                    self.hosts.tokens.insert(hosts::normal(host), text(token, &token.value)?.into());
                }
            }
            "registry_protocols" => self.raise_retries(&item.value),
            "credentials_helper" => self.hosts.has_credentials_helper = true,
            "host" => {
                for (host, services) in labelled(item, "services") {
                    let service = |it: &Item| Some((it.name.clone(), it.value.text()?.to_owned()));
                    let services = services.value.items().into_iter().filter_map(service).collect();
                    self.hosts.services.insert(hosts::normal(host), services);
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
            let arguments = body.items();
            let argument = |name: &str| arguments.iter().copied().find(|item| item.name == name);
            let origin = match block.name.as_str() {
                "dev_overrides" => {
                    for item in &arguments {
                        let source = item.name.parse().map_err(|it: Diagnostic| invalid(&item.span, &it.summary))?;
                        self.dev_overrides.push((source, folder.join(text(item, &item.value)?)));
                    }
                    continue;
                }
                "direct" => Origin::Registry,
                "filesystem_mirror" => {
                    let path =
                        argument("path").ok_or_else(|| invalid(&block.span, "`filesystem_mirror` has no `path`"))?;
                    Origin::Folder(folder.join(text(path, &path.value)?))
                }
                "network_mirror" => {
                    let url = argument("url").ok_or_else(|| invalid(&block.span, "`network_mirror` has no `url`"))?;
                    let base = network_mirror::base_url(text(url, &url.value)?);
                    Origin::NetworkMirror {
                        base: base.map_err(|error| invalid(&url.span, &error.summary))?,
                        trusts_all_hashes: argument("trust_all_hashes")
                            .is_some_and(|it| it.value.text() == Some("true")),
                    }
                }
                "oci_mirror" => Origin::Unsupported { kind: block.name.clone(), place: block.span.to_string() },
                other => {
                    let error = invalid(&block.span, &format!("`{other}` is not a way to install providers"));
                    return Err(error.suggest(
                        other,
                        ["direct", "filesystem_mirror", "network_mirror"],
                        "use `filesystem_mirror`",
                    ));
                }
            };
            self.raise_retries(body);
            let patterns = |name| argument(name).map_or(Ok(Vec::new()), Pattern::list);
            self.methods.push(Method { origin, include: patterns("include")?, exclude: patterns("exclude")? });
        }
        Ok(())
    }
}

impl Method {
    pub fn for_all(origin: Origin) -> Self {
        Self { origin, include: Vec::new(), exclude: Vec::new() }
    }

    pub fn admits(&self, source: &ProviderSource) -> bool {
        let any_matches = |patterns: &[Pattern]| patterns.iter().any(|pattern| pattern.matches(source));
        (self.include.is_empty() || any_matches(&self.include)) && !any_matches(&self.exclude)
    }
}

impl Pattern {
    fn list(item: &Item) -> Result<Vec<Self>, Diagnostic> {
        let pattern = |node| {
            let written = text(item, node)?.to_lowercase();
            let (host, namespace, name) = match written.split('/').collect::<Vec<_>>()[..] {
                [namespace, name] => (None, namespace, name),
                [host, namespace, name] => (Some(hosts::normal(host)), namespace, name),
                _ => {
                    let error = invalid(&item.span, &format!("`{written}` is not a pattern of providers"));
                    return Err(error.help("write it like `hashicorp/*` or `example.com/*/*`"));
                }
            };
            Ok(Self { host, namespace: namespace.into(), name: name.into() })
        };
        item.value.elements().iter().map(pattern).collect()
    }

    fn matches(&self, source: &ProviderSource) -> bool {
        let fits = |pattern: &str, part: &str| pattern == "*" || pattern == part;
        self.host.as_ref().map_or(source.is_public(), |host| fits(host, &hosts::normal(source.host_name())))
            && fits(&self.namespace, &source.namespace)
            && fits(&self.name, &source.name)
    }
}

/// The files that may hold settings, given the paths that environment variables hold.
fn files(path: &dyn Fn(&str) -> Option<PathBuf>) -> Vec<PathBuf> {
    if let Some(chosen) = FILE_VARIABLES.into_iter().find_map(path) {
        return vec![chosen];
    }
    let first_that_exists = |candidates: &[(&str, &str)]| {
        candidates.iter().filter_map(|(root, within)| Some(path(root)?.join(within))).find(|path| path.exists())
    };
    let (main, folder) = (first_that_exists(settle_sys::CLI_FILES), first_that_exists(settle_sys::CLI_FOLDERS));
    let entries = folder.and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten();
    let mut more: Vec<_> = entries.map(|entry| entry.path()).collect();
    more.retain(|file| [".tfrc", ".tfrc.json"].iter().any(|ending| file.to_string_lossy().ends_with(ending)));
    more.sort();
    main.into_iter().chain(more).collect()
}

fn implied_mirrors(folder: &Path, path: &dyn Fn(&str) -> Option<PathBuf>) -> Vec<PathBuf> {
    [vec![folder.join(PROJECT_MIRROR)], settle_sys::provider_folders(path)].concat()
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

/// Each label of a block such as `host "example.com" { … }`, with the argument `name` under it.
fn labelled<'a>(block: &'a Item, name: &'a str) -> impl Iterator<Item = (&'a str, &'a Item)> {
    block.value.items().into_iter().filter_map(move |label| {
        Some((label.name.as_str(), label.value.items().into_iter().find(|argument| argument.name == name)?))
    })
}

fn text<'a>(item: &Item, node: &'a Node) -> Result<&'a str, Diagnostic> {
    node.text().ok_or_else(|| invalid(&item.span, &format!("`{}` must hold text", item.name)))
}

/// Names the line without a span, since showing the lines around it could show a token.
fn invalid(span: &Span, summary: &str) -> Diagnostic {
    Diagnostic::error(summary).detail(format!("It is at {span}.")).help("correct the CLI configuration")
}
