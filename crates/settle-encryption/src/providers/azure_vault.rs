//! The `azure_vault` key provider: a random key, which a key in Azure Key Vault encrypts.

use std::io;
use std::path::Path;

use async_trait::async_trait;
use serde_json::{Value as Json, json};
use settle_azure::{Sealed, VaultKey};
use settle_service::Arguments;
use settle_syntax::Diagnostic;
use settle_value::Type;

use super::{KeyProvider, Kind, NewKey, base64_field, object, random_bytes, to_base64};

pub(super) const KIND: Kind = Kind {
    name: "azure_vault",
    arguments,
    required: &["vault_uri", "vault_key_name", "key_length"],
    blocks: &[],
    needs_metadata: true,
    new,
};

fn arguments() -> Type {
    object(&[
        (Type::String, "vault_uri vault_key_name environment metadata_host subscription_id tenant_id msi_endpoint"),
        (Type::String, "client_id client_id_file_path client_secret client_secret_file_path"),
        (Type::String, "client_certificate client_certificate_path client_certificate_password"),
        (Type::String, "oidc_token oidc_token_file_path oidc_request_url oidc_request_token"),
        (Type::Bool, "symmetric use_oidc use_msi use_aks_workload_identity use_cli"),
        (Type::Number, "key_length symmetric_key_size"),
    ])
}

fn new(arguments: Arguments, folder: &Path) -> Result<Box<dyn KeyProvider>, Diagnostic> {
    let algorithm = match arguments.text("symmetric_key_size").as_deref() {
        _ if !arguments.flag("symmetric", &[]) => "RSA-OAEP-256".to_owned(),
        Some(bits @ ("128" | "192" | "256")) => format!("A{bits}GCM"),
        _ => return Err(arguments.invalid("symmetric_key_size", "with `symmetric`, give 128, 192 or 256")),
    };
    let length = arguments.count("key_length", &[])?.filter(|length| (1..=1024).contains(length));
    let length = length.ok_or_else(|| arguments.invalid("key_length", "give 1 to 1,024 bytes, such as 32"))?;
    let mut values = arguments.values.clone();
    for (name, value) in values.iter_mut().filter(|(name, _)| name.ends_with("_path")) {
        *value = arguments.text(name).map(|path| folder.join(path).display().to_string()).into();
    }
    let vault_key = VaultKey::new(Arguments { values: &values, ..arguments })?;
    Ok(Box::new(WrappedKeys { vault_key, algorithm, length: length as usize }))
}

struct WrappedKeys {
    vault_key: VaultKey,
    algorithm: String,
    length: usize,
}

#[async_trait(?Send)]
impl KeyProvider for WrappedKeys {
    async fn make_key(&self) -> io::Result<NewKey> {
        let key = random_bytes(self.length)?;
        let sealed = self.vault_key.encrypt(&self.algorithm, &key).await?;
        // tofu would send an empty one to the vault.
        let optional = |bytes: &[u8]| (!bytes.is_empty()).then(|| to_base64(bytes));
        let metadata = json!({
            "ciphertext": to_base64(&sealed.ciphertext),
            "iv": optional(&sealed.iv),
            "authentication_tag": optional(&sealed.tag),
            "additional_authenticated_data": optional(&sealed.associated_data),
            "key_version": sealed.key_version,
            "algo": sealed.algorithm,
        });
        Ok(NewKey { key, metadata })
    }

    async fn recover_key(&self, metadata: &Json) -> io::Result<Vec<u8>> {
        let bytes = |name| base64_field(metadata, name, "the file's metadata");
        let text = |name| metadata[name].as_str().filter(|text| !text.is_empty());
        let sealed = Sealed {
            algorithm: text("algo").unwrap_or(&self.algorithm).to_owned(),
            key_version: text("key_version").unwrap_or_default().to_owned(),
            ciphertext: bytes("ciphertext")?,
            iv: bytes("iv").unwrap_or_default(),
            tag: bytes("authentication_tag").unwrap_or_default(),
            associated_data: bytes("additional_authenticated_data").unwrap_or_default(),
        };
        self.vault_key.decrypt(&sealed).await
    }
}
