//! The arguments of the `consul` backend.

use settle_value::Type;

use super::object;

pub(super) fn schema() -> Type {
    object(&[
        (Type::String, "path address scheme datacenter access_token http_auth ca_file cert_file key_file"),
        (Type::Bool, "gzip lock"),
    ])
}
