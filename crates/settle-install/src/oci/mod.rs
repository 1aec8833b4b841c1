//! OCI registries, which serve modules and mirror providers.

mod authorization;
mod digest;
mod docker;
mod logins;
mod mirror;
mod module;
mod name;
mod repository;

pub use logins::OciLogins;
pub use mirror::OciMirror;
pub use module::fetch_module;
pub use name::RepositoryName;
pub use repository::Repository;
