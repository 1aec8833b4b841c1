//! The arguments of the `kubernetes` backend.

use settle_value::Type;

use super::object;

/// tofu cannot read a record that names them, so they are left out unless they are set.
pub(super) const ONLY_IN_TERRAFORM: [&str; 1] = ["proxy_url"];

pub(super) fn schema() -> Type {
    let (list, map) = (Type::list(Type::String), Type::map(Type::String));
    let exec = object(&[(Type::String, "api_version command"), (list.clone(), "args"), (map.clone(), "env")]);
    object(&[
        (Type::String, "secret_suffix namespace host proxy_url username password token"),
        (Type::String, "client_certificate client_key cluster_ca_certificate"),
        (Type::String, "config_path config_context config_context_auth_info config_context_cluster"),
        (Type::Bool, "in_cluster_config load_config_file insecure"),
        (list, "config_paths"),
        (map, "labels"),
        (Type::list(exec), "exec"),
    ])
}
