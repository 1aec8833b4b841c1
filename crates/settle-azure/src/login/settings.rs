//! The arguments and variables that say how to log in.

use std::{fs, io};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use settle_service::Arguments;

#[derive(Clone)]
pub(crate) struct Settings {
    pub tenant: Option<String>,
    pub subscription: Option<String>,
    pub(super) client: Given,
    pub(super) secret: Given,
    pub(super) certificate: Given,
    pub(super) certificate_password: String,
    pub(super) id_token: Given,
    pub(super) request_url: Option<String>,
    pub(super) request_token: Option<String>,
    pub(super) service_connection: Option<String>,
    pub(super) identity_endpoint: Option<String>,
    pub(super) uses_oidc: bool,
    pub(super) uses_msi: bool,
    pub(super) uses_aks: bool,
    pub(super) uses_cli: bool,
}

impl Settings {
    pub fn of_backend(arguments: Arguments) -> Self {
        let connections = [
            "ARM_ADO_PIPELINE_SERVICE_CONNECTION_ID",
            "ARM_OIDC_AZURE_SERVICE_CONNECTION_ID",
            "AZURESUBSCRIPTION_SERVICE_CONNECTION_ID",
        ];
        let connection = arguments.text("ado_pipeline_service_connection_id");
        Self {
            service_connection: connection.or_else(|| arguments.text_or("ado_service_connection_id", &connections)),
            identity_endpoint: arguments.text_or("msi_endpoint", &["ARM_MSI_ENDPOINT"]),
            uses_oidc: arguments.flag("use_oidc", &["ARM_USE_OIDC"]),
            uses_msi: arguments.flag("use_msi", &["ARM_USE_MSI"]),
            uses_aks: arguments.flag("use_aks_workload_identity", &["ARM_USE_AKS_WORKLOAD_IDENTITY"]),
            uses_cli: is_on_or_unset(arguments, "use_cli", &["ARM_USE_CLI"]),
            ..Self::of_key_provider(arguments)
        }
    }

    /// No variable turns a way on or off here, so both engines choose the same identity.
    pub fn of_key_provider(arguments: Arguments) -> Self {
        let request_urls = ["ARM_OIDC_REQUEST_URL", "ACTIONS_ID_TOKEN_REQUEST_URL", "SYSTEM_OIDCREQUESTURI"];
        let request_tokens = ["ARM_OIDC_REQUEST_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_TOKEN", "SYSTEM_ACCESSTOKEN"];
        Self {
            tenant: setting(arguments, "tenant_id"),
            subscription: setting(arguments, "subscription_id"),
            client: Given::new(arguments, "client_id", "client_id_file_path"),
            secret: Given::new(arguments, "client_secret", "client_secret_file_path"),
            certificate: Given::new(arguments, "client_certificate", "client_certificate_path"),
            certificate_password: arguments
                .text_or("client_certificate_password", &["ARM_CLIENT_CERTIFICATE_PASSWORD"])
                .unwrap_or_default(),
            id_token: Given::new(arguments, "oidc_token", "oidc_token_file_path"),
            request_url: arguments.text_or("oidc_request_url", &request_urls),
            request_token: arguments.text_or("oidc_request_token", &request_tokens),
            service_connection: None,
            identity_endpoint: arguments.text("msi_endpoint"),
            uses_oidc: arguments.flag("use_oidc", &[]),
            uses_msi: arguments.flag("use_msi", &[]),
            uses_aks: arguments.flag("use_aks_workload_identity", &[]),
            uses_cli: is_on_or_unset(arguments, "use_cli", &[]),
        }
    }
}

/// An argument, or the `ARM_` variable of the same name, without space around it.
pub(crate) fn setting(arguments: Arguments, name: &str) -> Option<String> {
    let text = arguments.text_or(name, &[&format!("ARM_{}", name.to_uppercase())])?;
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}

fn is_on_or_unset(arguments: Arguments, name: &str, variables: &[&str]) -> bool {
    arguments.flag(name, variables) || arguments.text_or(name, variables).is_none()
}

/// Line breaks are allowed, as `base64` makes them.
pub(crate) fn decode_base64(text: &str) -> Option<Vec<u8>> {
    BASE64_STANDARD.decode(text.split_whitespace().collect::<String>()).ok()
}

/// A value that is given as such, in a file, or both ways. The file is read at each use, since tokens are replaced.
#[derive(Clone)]
pub(super) struct Given {
    name: &'static str,
    value: Option<String>,
    path: Option<String>,
}

impl Given {
    fn new(arguments: Arguments, name: &'static str, path_name: &str) -> Self {
        Self { name, value: setting(arguments, name), path: setting(arguments, path_name) }
    }

    pub fn in_file(name: &'static str, path: String) -> Self {
        Self { name, value: None, path: Some(path) }
    }

    pub fn is_set(&self) -> bool {
        self.value.is_some() || self.path.is_some()
    }

    pub fn text(&self) -> io::Result<String> {
        let stored =
            self.read(|path| Ok(fs::read_to_string(path)?.trim_start_matches('\u{feff}').trim().to_owned()))?;
        self.one_of(self.value.clone(), stored.filter(|text| !text.is_empty()))
    }

    /// The value is base64, and the file is not.
    pub fn bytes(&self) -> io::Result<Vec<u8>> {
        let unfit = || io::Error::other(format!("`{}` is not base64", self.name));
        let value = self.value.as_deref().map(|text| decode_base64(text).ok_or_else(unfit)).transpose()?;
        self.one_of(value, self.read(|path| fs::read(path))?.filter(|bytes| !bytes.is_empty()))
    }

    fn read<T>(&self, read: impl Fn(&str) -> io::Result<T>) -> io::Result<Option<T>> {
        let Some(path) = &self.path else { return Ok(None) };
        read(path).map(Some).map_err(|error| io::Error::other(format!("cannot read `{path}`: {error}")))
    }

    fn one_of<T: PartialEq>(&self, value: Option<T>, stored: Option<T>) -> io::Result<T> {
        let fault = |what: &str| io::Error::other(format!("`{}` {what}", self.name));
        match (value, stored) {
            (Some(value), Some(stored)) if value != stored => Err(fault("differs from its file: give only one")),
            (value, stored) => value.or(stored).ok_or_else(|| fault("is missing")),
        }
    }
}
