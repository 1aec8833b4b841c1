//! Where the system, its user and the other engines keep things.

use std::env::split_paths;
use std::path::PathBuf;

use nix::unistd::{User, gethostname, getuid};

use crate::{Account, Place};

const IS_MACOS: bool = cfg!(target_os = "macos");

/// The CLI configuration is the first of these that exists.
pub const CLI_FILES: &[Place] =
    &[("HOME", ".tofurc"), ("HOME", ".terraformrc"), ("XDG_CONFIG_HOME", "opentofu/tofurc")];
/// More of it, and stored tokens, are in the first of these that exists.
pub const CLI_FOLDERS: &[Place] = &[("HOME", ".terraform.d"), ("XDG_CONFIG_HOME", "opentofu")];
/// Where credentials helpers are looked for.
pub const HELPER_FOLDERS: &[Place] = &[("HOME", ".terraform.d/plugins"), ("XDG_DATA_HOME", "opentofu/plugins")];
/// The folder above `containers/auth.json`, where Podman and its kin store their logins.
pub const CONTAINER_LOGINS: Place = if IS_MACOS { ("HOME", ".config") } else { ("XDG_RUNTIME_DIR", "") };
/// Its name in the user's home.
pub const NETRC: &str = ".netrc";
/// The folder for what can be made again is the first of these whose variable is set.
pub const CACHE_FOLDERS: &[Place] = &[("XDG_CACHE_HOME", ""), ("HOME", ".cache")];
/// A terminal on macOS starts a login shell, which does not read `.bashrc`.
pub const BASH_FILES: [&str; 3] = match IS_MACOS {
    true => [".bash_profile", ".bash_login", ".bashrc"],
    false => [".bashrc", ".bash_profile", ".bash_login"],
};
/// Where an SSH agent listens if no variable says so.
pub const USUAL_SSH_AGENT: Option<&str> = None;

/// Whether the system judges servers' certificates, and not the files below.
pub const JUDGES_CERTIFICATES: bool = IS_MACOS;
/// Where the distributions of Linux keep the trusted certificates. The first that exists counts.
pub const CERTIFICATE_BUNDLES: &[&str] = match IS_MACOS {
    true => &[],
    false => &[
        "/etc/ssl/certs/ca-certificates.crt",
        "/etc/pki/tls/certs/ca-bundle.crt",
        "/etc/ssl/ca-bundle.pem",
        "/etc/pki/tls/cacert.pem",
        "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
        "/etc/ssl/cert.pem",
    ],
};
pub const CERTIFICATE_FOLDERS: &[&str] = if IS_MACOS { &[] } else { &["/etc/ssl/certs", "/etc/pki/tls/certs"] };

/// The folders that are searched for providers unless the CLI configuration says how to install them.
pub fn provider_folders(variable: &dyn Fn(&str) -> Option<PathBuf>) -> Vec<PathBuf> {
    let in_home = |within: &str| variable("HOME").map(|home| home.join(within));
    let mut folders = Vec::from_iter(in_home(".terraform.d/plugins"));
    if IS_MACOS {
        folders.extend(in_home("Library/Application Support/io.terraform/plugins"));
        folders.push("/Library/Application Support/io.terraform/plugins".into());
    }
    let own_data = variable("XDG_DATA_HOME").or_else(|| in_home(".local/share"));
    folders.extend(own_data.iter().map(|data| data.join("opentofu/plugins")));
    let shared_data = variable("XDG_DATA_DIRS").unwrap_or_else(|| "/usr/local/share:/usr/share".into());
    folders.extend(own_data.into_iter().chain(split_paths(&shared_data)).map(|data| data.join("terraform/plugins")));
    folders
}

/// Where tools such as `gcloud` keep their settings, whatever `XDG_CONFIG_HOME` says.
pub fn settings_folder() -> Option<PathBuf> {
    Some(std::env::home_dir()?.join(".config"))
}

/// The user who runs this process. In a container there may be none.
pub fn account() -> Option<Account> {
    User::from_uid(getuid()).ok()?.map(|user| Account { name: user.name, home: user.dir })
}

pub(crate) fn host_name() -> String {
    gethostname().unwrap_or_default().to_string_lossy().into_owned()
}
