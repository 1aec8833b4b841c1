//! The arguments that each backend takes. They are exactly tofu's, since the hash in the record covers them all.

pub(crate) mod azurerm;
mod consul;
mod files;
mod gcs;
mod kubernetes;

use serde_json::{Map, Value as Json};
use settle_service::Arguments;
use settle_syntax::Diagnostic;
use settle_value::{Type, Value, json};

/// The backends of either engine.
const KINDS: [&str; 13] =
    ["azurerm", "consul", "cos", "gcs", "http", "inmem", "kubernetes", "local", "oci", "oss", "pg", "remote", "s3"];
const SUPPORTED: &str = "`s3`, `gcs`, `azurerm`, `kubernetes`, `consul`, `pg`, `http` or `local`";

/// Refuses a backend that no engine has.
pub fn check_kind(kind: &str) -> Result<(), Diagnostic> {
    if KINDS.contains(&kind) {
        return Ok(());
    }
    let error = Diagnostic::error(format!("there is no backend of the type `{kind}`"));
    Err(error.suggest(kind, KINDS, format!("use {SUPPORTED}")))
}

/// A kind of backend, and a value or null for each of its arguments.
#[derive(Clone, Debug, PartialEq)]
pub struct BackendSettings {
    pub(crate) kind: String,
    pub(crate) title: String,
    pub(crate) schema: Type,
    pub(crate) values: Map<String, Json>,
}

impl BackendSettings {
    /// Refuses other backends, lest a run take an empty local state for the real one.
    pub fn new(kind: &str) -> Result<Self, Diagnostic> {
        check_kind(kind)?;
        let schema = match kind {
            "consul" => consul::schema(),
            "kubernetes" => kubernetes::schema(),
            "local" => object(&[(Type::String, "path workspace_dir")]),
            "gcs" => gcs::schema(),
            "azurerm" => azurerm::schema(),
            "http" => http(),
            "pg" => pg(),
            "s3" => s3(),
            _ => {
                return Err(Diagnostic::error(format!("the `{kind}` backend is not supported"))
                    .help(format!("use {SUPPORTED}; `tofu init -migrate-state` moves a state there")));
            }
        };
        let unset = |ty| if block_type(ty).is_some() { Json::Array(Vec::new()) } else { Json::Null };
        let attributes = schema.attributes().into_iter().flatten();
        let mut values: Map<_, _> = attributes.map(|(name, ty)| (name.to_string(), unset(ty))).collect();
        values.retain(|name, _| kind != "kubernetes" || !kubernetes::ONLY_IN_TERRAFORM.contains(&&**name));
        Ok(Self { kind: kind.to_owned(), title: format!("the `{kind}` backend"), schema, values })
    }

    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// Whether `-backend-config=name=text` means the text itself, and not an expression.
    pub fn takes_text(&self, name: &str) -> bool {
        self.schema.attributes().and_then(|attributes| attributes.get(name)).is_none_or(Type::is_primitive)
    }

    pub fn takes_block(&self, name: &str) -> bool {
        self.schema.attributes().and_then(|attributes| block_type(attributes.get(name)?)).is_some()
    }

    pub fn set(&mut self, name: &str, value: &Value) -> Result<(), Diagnostic> {
        let ty = self.type_within(&self.schema, "", name)?;
        let stored = self.convert(name, value, ty)?;
        self.values.insert(name.to_owned(), stored);
        Ok(())
    }

    pub(crate) fn arguments(&self) -> Arguments<'_> {
        let empty_is_final = matches!(self.kind(), "azurerm" | "gcs" | "kubernetes");
        Arguments { owner: &self.title, values: &self.values, empty_is_final }
    }

    fn type_within<'a>(&self, parent: &'a Type, prefix: &str, name: &str) -> Result<&'a Type, Diagnostic> {
        parent.attributes().and_then(|attributes| attributes.get(name)).ok_or_else(|| {
            let known = parent.attributes().into_iter().flat_map(|attributes| attributes.keys());
            let error = Diagnostic::error(format!("the `{}` backend has no argument `{prefix}{name}`", self.kind));
            error.suggest(name, known, "remove it")
        })
    }

    fn convert(&self, name: &str, value: &Value, ty: &Type) -> Result<Json, Diagnostic> {
        if let Some(inner) = block_type(ty) {
            return match value.items().unwrap_or(std::slice::from_ref(value)) {
                [only] if !only.is_null() => Ok(vec![self.convert(name, only, inner)?].into()),
                [] | [_] => Ok(Json::Array(Vec::new())),
                _ => Err(Diagnostic::error(format!("the `{}` backend takes only one `{name}` block", self.kind))
                    .help("remove the others")),
            };
        }
        if let (Some(attributes), Some(entries)) = (ty.attributes(), value.entries()) {
            let mut object: Map<_, _> = attributes.keys().map(|key| (key.to_string(), Json::Null)).collect();
            for (key, entry) in entries {
                let entry_type = self.type_within(ty, &format!("{name}."), key)?;
                object.insert(key.to_string(), self.convert(&format!("{name}.{key}"), entry, entry_type)?);
            }
            return Ok(object.into());
        }
        let unfit = |cause: String| {
            Diagnostic::error(format!("`{name}` of the `{}` backend has the wrong type", self.kind))
                .detail(cause)
                .help(format!("give a value of type {ty}"))
        };
        let text = value.convert(ty).and_then(|value| json::encode(&value, ty));
        serde_json::from_str(&text.map_err(|error| unfit(error.to_string()))?).map_err(|error| unfit(error.to_string()))
    }
}

/// A nested block is stored as in tofu: as a list with one object, or none.
pub(crate) fn block_type(ty: &Type) -> Option<&Type> {
    ty.element().filter(|element| element.attributes().is_some())
}

/// Each type with the names of the attributes that have it.
fn object(groups: &[(Type, &str)]) -> Type {
    Type::object(groups.iter().flat_map(|(ty, names)| names.split_whitespace().map(move |name| (name, ty.clone()))))
}

fn http() -> Type {
    object(&[
        (Type::String, "address update_method lock_address lock_method unlock_address unlock_method"),
        (Type::String, "username password client_ca_certificate_pem client_certificate_pem client_private_key_pem"),
        (Type::Bool, "skip_cert_verification"),
        (Type::Number, "retry_max retry_wait_min retry_wait_max"),
        (Type::map(Type::String), "headers"),
    ])
}

fn pg() -> Type {
    object(&[
        (Type::String, "conn_str schema_name table_name index_name"),
        (Type::Bool, "skip_schema_creation skip_table_creation skip_index_creation"),
    ])
}

fn s3() -> Type {
    let (set, map) = (Type::set(Type::String), Type::map(Type::String));
    let role = object(&[
        (Type::String, "role_arn duration external_id policy session_name"),
        (set.clone(), "policy_arns transitive_tag_keys"),
        (map.clone(), "tags"),
    ]);
    let web_identity = object(&[
        (Type::String, "role_arn duration policy session_name web_identity_token web_identity_token_file"),
        (set.clone(), "policy_arns"),
    ]);
    object(&[
        (Type::String, "bucket key region workspace_key_prefix dynamodb_table acl kms_key_id sse_customer_key"),
        (Type::String, "access_key secret_key token profile shared_credentials_file"),
        (Type::String, "role_arn session_name external_id assume_role_policy"),
        (Type::String, "endpoint dynamodb_endpoint iam_endpoint sts_endpoint sts_region"),
        (Type::String, "ec2_metadata_service_endpoint ec2_metadata_service_endpoint_mode"),
        (Type::String, "custom_ca_bundle http_proxy https_proxy no_proxy retry_mode"),
        (Type::Bool, "encrypt use_lockfile use_path_style force_path_style insecure"),
        (Type::Bool, "use_dualstack_endpoint use_fips_endpoint skip_s3_checksum skip_metadata_api_check"),
        (Type::Bool, "skip_credentials_validation skip_region_validation skip_requesting_account_id"),
        (Type::Number, "max_retries assume_role_duration_seconds"),
        (set.clone(), "allowed_account_ids forbidden_account_ids shared_config_files shared_credentials_files"),
        (set, "assume_role_policy_arns assume_role_transitive_tag_keys"),
        (map, "assume_role_tags state_tags lock_tags"),
        (object(&[(Type::String, "s3 dynamodb iam sts")]), "endpoints"),
        (role, "assume_role"),
        (web_identity, "assume_role_with_web_identity"),
    ])
}
