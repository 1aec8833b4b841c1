//! The arguments of provisioners and of their connections.

use std::sync::LazyLock;

use settle_config::ProvisionerKind;
use settle_provider::{Attribute, Block};
use settle_value::Type;

pub(super) fn of(kind: ProvisionerKind) -> &'static Block {
    static LOCAL_EXEC: LazyLock<Block> = LazyLock::new(|| {
        Block::of_attributes([
            ("command", Attribute::required(Type::String)),
            ("interpreter", Attribute::optional(Type::list(Type::String))),
            ("working_dir", Attribute::optional(Type::String)),
            ("environment", Attribute::optional(Type::map(Type::String))),
            ("quiet", Attribute::optional(Type::Bool)),
        ])
    });
    static REMOTE_EXEC: LazyLock<Block> = LazyLock::new(|| {
        Block::of_attributes([
            ("inline", Attribute::optional(Type::list(Type::String))),
            ("script", Attribute::optional(Type::String)),
            ("scripts", Attribute::optional(Type::list(Type::String))),
        ])
    });
    static FILE: LazyLock<Block> = LazyLock::new(|| {
        Block::of_attributes([
            ("source", Attribute::optional(Type::String)),
            ("content", Attribute::optional(Type::String)),
            ("destination", Attribute::required(Type::String)),
        ])
    });
    match kind {
        ProvisionerKind::LocalExec => &LOCAL_EXEC,
        ProvisionerKind::RemoteExec => &REMOTE_EXEC,
        ProvisionerKind::File => &FILE,
    }
}

/// As in tofu, the arguments of WinRM are allowed whatever the type, and SSH passes over them.
pub(super) fn connection() -> &'static Block {
    const STRINGS: &str = "type user password private_key certificate host_key agent_identity timeout script_path \
        target_platform bastion_host bastion_user bastion_password bastion_private_key bastion_certificate \
        bastion_host_key proxy_scheme proxy_host proxy_user_name proxy_user_password cacert";
    static CONNECTION: LazyLock<Block> = LazyLock::new(|| {
        let optional = [
            (STRINGS, Type::String),
            ("port bastion_port proxy_port", Type::Number),
            ("agent https insecure use_ntlm", Type::Bool),
        ];
        let optional = optional
            .into_iter()
            .flat_map(|(names, ty)| names.split(' ').map(move |name| (name, Attribute::optional(ty.clone()))));
        Block::of_attributes(optional.chain([("host", Attribute::required(Type::String))]))
    });
    &CONNECTION
}
