//! The arguments of the `azurerm` backend, which differ between the engines.

use serde_json::{Map, Value as Json};
use settle_value::Type;

use super::object;

const OF_TERRAFORM: [&str; 2] = ["lookup_blob_endpoint", "ado_pipeline_service_connection_id"];
const OF_TOFU: [&str; 1] = ["timeout_seconds"];
const SINCE_TOFU_1_12: [&str; 3] = ["ado_service_connection_id", "customer_provided_key", "encryption_scope"];

pub(super) fn schema() -> Type {
    object(&[
        (Type::String, "storage_account_name container_name key resource_group_name subscription_id"),
        (Type::String, "environment metadata_host endpoint access_key sas_token tenant_id msi_endpoint"),
        (Type::String, "client_id client_id_file_path client_secret client_secret_file_path"),
        (Type::String, "client_certificate client_certificate_path client_certificate_password"),
        (Type::String, "oidc_token oidc_token_file_path oidc_request_url oidc_request_token"),
        (Type::String, "ado_service_connection_id ado_pipeline_service_connection_id"),
        (Type::String, "customer_provided_key encryption_scope"),
        (Type::Bool, "use_azuread_auth use_oidc use_msi use_aks_workload_identity use_cli"),
        (Type::Bool, "snapshot lookup_blob_endpoint"),
        (Type::Number, "timeout_seconds"),
    ])
}

/// Those that the engine lacks for which `values` are written. That is tofu 1.11, unless they need another.
pub(crate) fn foreign_arguments(values: &Map<String, Json>) -> Vec<&'static str> {
    let uses = |names: &[&str]| names.iter().any(|name| values.get(*name).is_some_and(|value| !value.is_null()));
    match (uses(&OF_TERRAFORM), uses(&SINCE_TOFU_1_12)) {
        (true, _) => [&OF_TOFU[..], &SINCE_TOFU_1_12].concat(),
        (false, true) => OF_TERRAFORM.to_vec(),
        (false, false) => [&OF_TERRAFORM[..], &SINCE_TOFU_1_12].concat(),
    }
}
