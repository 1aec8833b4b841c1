//! Enough of each provider's configuration.

use settle_provider::{Attribute, Block, NestedBlock, Nesting};
use settle_value::Type;

use crate::samples::{blocks, body};

/// A name's last character gives its type: `?` a bool, `#` a number, `*` a set, `%` a map. Others are strings.
fn block<const N: usize>(names: &str, nested: [(&str, NestedBlock); N]) -> Block {
    let attributes = names.split_whitespace().map(|name| {
        let ty = match name.chars().last().unwrap() {
            '?' => Type::Bool,
            '#' => Type::Number,
            '*' => Type::set(Type::String),
            '%' => Type::map(Type::String),
            _ => Type::String,
        };
        (name.trim_end_matches(['?', '#', '*', '%']), Attribute::optional(ty))
    });
    body(attributes, nested)
}

fn list(names: &str, max_items: usize) -> NestedBlock {
    NestedBlock { max_items, ..blocks(Nesting::List, block(names, [])) }
}

fn aws(most_roles: usize, services: &str) -> Block {
    block(
        "access_key secret_key token region sts_region profile shared_config_files* custom_ca_bundle \
         s3_use_path_style? skip_credentials_validation? skip_metadata_api_check skip_region_validation? \
         skip_requesting_account_id?",
        [
            ("assume_role", list("role_arn external_id tags% transitive_tag_keys*", most_roles)),
            (
                "assume_role_with_web_identity",
                list("role_arn session_name web_identity_token web_identity_token_file", 0),
            ),
            ("default_tags", list("tags%", 0)),
            ("endpoints", blocks(Nesting::Set, block(services, []))),
        ],
    )
}

fn azure(more: &str) -> Block {
    let common = "client_id client_secret client_certificate client_certificate_password client_certificate_path \
                  subscription_id tenant_id environment use_msi? msi_endpoint use_cli? skip_provider_registration?";
    block(&format!("{common} {more}"), [("features", list("purge?", 1))])
}

/// A version may follow the name.
pub fn schema(provider: &str) -> Block {
    match provider {
        "aws" => aws(0, "iam s3 s3api sts"),
        "aws@5" => aws(1, "iam opsworks s3 sts"),
        "azurerm" => azure("use_oidc? oidc_token_file_path storage_use_azuread? resource_provider_registrations"),
        "azurerm@3" => azure(""),
        "github" => block(
            "token owner organization base_url write_delay_ms# parallel_requests?",
            [("app_auth", list("id installation_id pem_file", 1))],
        ),
        "google" | "google-beta" => block("credentials access_token project region impersonate_service_account", []),
        "kubernetes" => block("host token config_path", [("exec", list("api_version", 1))]),
        "helm" => block("", [("kubernetes", list("host token", 1))]),
        _ => block("url password ca", []),
    }
}
