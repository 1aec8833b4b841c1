//! The `aws_kms` key provider: data keys from AWS KMS, with the login of the `s3` backend.

use std::io;
use std::path::Path;

use async_trait::async_trait;
use serde_json::{Value as Json, json};
use settle_aws::Kms;
use settle_service::Arguments;
use settle_syntax::Diagnostic;
use settle_value::Type;

use super::{KeyProvider, Kind, NewKey, base64_field, object, to_base64};

pub(super) const KIND: Kind = Kind {
    name: "aws_kms",
    arguments,
    required: &["kms_key_id", "key_spec"],
    blocks: &["endpoints"],
    needs_metadata: true,
    new,
};

fn arguments() -> Type {
    let list = Type::list(Type::String);
    let role = object(&[
        (Type::String, "role_arn duration external_id policy session_name"),
        (list.clone(), "policy_arns transitive_tag_keys"),
        (Type::map(Type::String), "tags"),
    ]);
    let web_identity = object(&[
        (Type::String, "role_arn duration policy session_name web_identity_token web_identity_token_file"),
        (list.clone(), "policy_arns"),
    ]);
    object(&[
        (Type::String, "kms_key_id key_spec region sts_region access_key secret_key token profile"),
        (Type::String, "ec2_metadata_service_endpoint ec2_metadata_service_endpoint_mode"),
        (Type::String, "custom_ca_bundle http_proxy https_proxy no_proxy retry_mode"),
        (Type::Bool, "insecure use_dualstack_endpoint use_fips_endpoint"),
        (Type::Bool, "skip_credentials_validation skip_metadata_api_check skip_requesting_account_id"),
        (Type::Number, "max_retries"),
        (list, "allowed_account_ids forbidden_account_ids shared_config_files shared_credentials_files"),
        (object(&[(Type::String, "iam sts")]), "endpoints"),
        (role, "assume_role"),
        (web_identity, "assume_role_with_web_identity"),
    ])
}

fn new(arguments: Arguments, _folder: &Path) -> Result<Box<dyn KeyProvider>, Diagnostic> {
    let key_spec = arguments.text("key_spec").filter(|spec| matches!(&**spec, "AES_128" | "AES_256"));
    let key_spec = key_spec.ok_or_else(|| arguments.invalid("key_spec", "give `AES_256` or `AES_128`"))?;
    let mut values = arguments.values.clone();
    // tofu has this one the wrong way round here, so a configuration that sets it may well rely on the instance's role.
    values.remove("skip_metadata_api_check");
    // Unlike in the backend, zero stands for the default.
    values.retain(|name, value| name != "max_retries" || value.as_u64() != Some(0));
    let kms = Kms::new(arguments.required("kms_key_id", &[])?, Arguments { values: &values, ..arguments })?;
    Ok(Box::new(DataKeys { kms, key_spec }))
}

struct DataKeys {
    kms: Kms,
    key_spec: String,
}

#[async_trait(?Send)]
impl KeyProvider for DataKeys {
    async fn make_key(&self) -> io::Result<NewKey> {
        let answer = self.kms.ask("GenerateDataKey", json!({ "KeySpec": self.key_spec })).await?;
        let metadata = json!({ "ciphertext_blob": to_base64(&base64_field(&answer, "CiphertextBlob", "the answer")?) });
        Ok(NewKey { key: base64_field(&answer, "Plaintext", "the answer")?, metadata })
    }

    async fn recover_key(&self, metadata: &Json) -> io::Result<Vec<u8>> {
        let wrapped = to_base64(&base64_field(metadata, "ciphertext_blob", "the file's metadata")?);
        base64_field(&self.kms.ask("Decrypt", json!({ "CiphertextBlob": wrapped })).await?, "Plaintext", "the answer")
    }
}
