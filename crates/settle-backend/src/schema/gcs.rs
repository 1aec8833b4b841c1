//! The arguments of the `gcs` backend.

use settle_value::Type;

use super::object;

pub(super) fn schema() -> Type {
    object(&[
        (Type::String, "bucket prefix storage_custom_endpoint universe_domain encryption_key kms_encryption_key"),
        (Type::String, "credentials access_token impersonate_service_account"),
        (Type::list(Type::String), "impersonate_service_account_delegates"),
    ])
}
