//! The arguments that name files. They start from the root module's folder, which need not be the working one.

use std::path::Path;

use serde_json::Value as Json;

use super::BackendSettings;

/// Some take the file's content too, or the name of a program on the `PATH`.
const NAMING_FILES: [&str; 17] = [
    "ca_file",
    "cert_file",
    "client_certificate_path",
    "client_id_file_path",
    "client_secret_file_path",
    "command",
    "config_path",
    "config_paths",
    "credentials",
    "custom_ca_bundle",
    "encryption_key",
    "key_file",
    "oidc_token_file_path",
    "shared_config_files",
    "shared_credentials_file",
    "shared_credentials_files",
    "web_identity_token_file",
];

impl BackendSettings {
    pub(crate) fn with_files_in(&self, folder: &Path) -> Self {
        let mut settings = self.clone();
        settings.values.iter_mut().for_each(|(name, value)| move_files(name, value, folder));
        settings
    }
}

/// A file that only the working folder has is not the one that is meant, so that it must not be found.
fn move_files(name: &str, value: &mut Json, folder: &Path) {
    match value {
        Json::Array(items) => items.iter_mut().for_each(|item| move_files(name, item, folder)),
        Json::Object(members) => members.iter_mut().for_each(|(name, member)| move_files(name, member, folder)),
        Json::String(text) if NAMING_FILES.contains(&name) => {
            let (path, is_program) =
                (folder.join(&*text), name == "command" && !text.contains(std::path::is_separator));
            if !is_program && (path.is_file() || Path::new(text).is_file()) {
                *text = path.display().to_string();
            }
        }
        _ => {}
    }
}
