//! The fields of Kubernetes objects, to and from a provider's values.
//!
//! An error is one sentence that names the field, and never its value.

mod decode;
mod observe;
mod omitted;
mod path;
mod recalled;
mod secrets;
pub(crate) mod shape;

pub use decode::{Arguments, arguments, provider_arguments};
pub use observe::{connection_details, observed};
pub use omitted::{Completion, Omission, omissions, stated};
pub use path::{field_path, get, set};
pub use recalled::{Recollection, recalled};
pub use secrets::{SecretKeyRef, secret_refs};

pub(crate) use self::observe::text_of;
pub(crate) use self::path::{parse as steps, written};
pub(crate) use self::secrets::one_or_many;
pub use crate::naming::field_name;
