//! Where the system, its user and the other engines keep things.

use std::env;
use std::path::PathBuf;

use crate::{Account, Place};

pub const CLI_FILES: &[Place] = &[("APPDATA", "tofu.rc"), ("APPDATA", "terraform.rc")];
pub const CLI_FOLDERS: &[Place] = &[("APPDATA", "terraform.d")];
pub const HELPER_FOLDERS: &[Place] = &[("APPDATA", "terraform.d/plugins")];
pub const CONTAINER_LOGINS: Place = ("HOME", ".config");
pub const NETRC: &str = "_netrc";
pub const CACHE_FOLDERS: &[Place] = &[("XDG_CACHE_HOME", ""), ("LOCALAPPDATA", "")];
pub const BASH_FILES: [&str; 3] = [".bashrc", ".bash_profile", ".bash_login"];
pub const USUAL_SSH_AGENT: Option<&str> = Some(r"\\.\pipe\openssh-ssh-agent");

/// Its store lacks most roots until its own check has fetched them.
pub const JUDGES_CERTIFICATES: bool = true;
pub const CERTIFICATE_BUNDLES: &[&str] = &[];
pub const CERTIFICATE_FOLDERS: &[&str] = &[];

pub fn provider_folders(variable: &dyn Fn(&str) -> Option<PathBuf>) -> Vec<PathBuf> {
    let within = [r"terraform.d\plugins", r"HashiCorp\Terraform\plugins"];
    within.into_iter().filter_map(|within| Some(variable("APPDATA")?.join(within))).collect()
}

pub fn settings_folder() -> Option<PathBuf> {
    env::var_os("APPDATA").map(PathBuf::from)
}

pub fn account() -> Option<Account> {
    Some(Account { name: env::var("USERNAME").ok()?, home: env::home_dir()? })
}

pub(crate) fn host_name() -> String {
    env::var("COMPUTERNAME").unwrap_or_default()
}
