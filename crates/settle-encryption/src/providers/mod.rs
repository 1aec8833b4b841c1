//! The kinds of key provider. Each is one file here, and all but `pbkdf2` get their keys from outside settle.

#[cfg(feature = "aws")]
mod aws_kms;
#[cfg(feature = "azure")]
mod azure_vault;
mod external;
#[cfg(feature = "gcp")]
mod gcp_kms;
mod openbao;
pub(crate) mod pbkdf2;

use std::io;
use std::path::Path;

use async_trait::async_trait;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value as Json;
use settle_service::Arguments;
use settle_syntax::Diagnostic;
use settle_value::Type;

const KINDS: &[&Kind] = &[
    #[cfg(feature = "aws")]
    &aws_kms::KIND,
    #[cfg(feature = "azure")]
    &azure_vault::KIND,
    &external::KIND,
    #[cfg(feature = "gcp")]
    &gcp_kms::KIND,
    &openbao::KIND,
];

/// The kinds that need a cargo feature, and that feature.
const OPTIONAL: [(&str, &str); 3] = [("aws_kms", "aws"), ("azure_vault", "azure"), ("gcp_kms", "gcp")];

pub(crate) struct Kind {
    pub name: &'static str,
    /// All that the block takes, as an [`object`]. A nested block is an object within it.
    pub arguments: fn() -> Type,
    pub required: &'static [&'static str],
    /// The arguments that are written as nested blocks.
    pub blocks: &'static [&'static str],
    /// If not, it is also asked about a file that holds nothing for it, and is then given null.
    pub needs_metadata: bool,
    /// Is called only once a key is needed, so a fallback that is never used needs no login.
    pub new: Constructor,
}

/// The path is the root module's folder.
type Constructor = fn(Arguments, &Path) -> Result<Box<dyn KeyProvider>, Diagnostic>;

/// A run asks for each key once.
#[async_trait(?Send)]
pub(crate) trait KeyProvider {
    async fn make_key(&self) -> io::Result<NewKey>;

    /// `metadata` comes from a file, and may be anything.
    async fn recover_key(&self, metadata: &Json) -> io::Result<Vec<u8>>;
}

#[derive(Clone)]
pub(crate) struct NewKey {
    pub key: Vec<u8>,
    /// What is stored in clear beside the ciphertext, to get the key back.
    pub metadata: Json,
}

pub(crate) fn kind(name: &str) -> Result<&'static Kind, Diagnostic> {
    KINDS.iter().copied().find(|kind| kind.name == name).ok_or_else(|| {
        if let Some((_, feature)) = OPTIONAL.iter().find(|(kind, _)| *kind == name) {
            return settle_service::left_out(&format!("the key provider `{name}`"), feature);
        }
        let known: Vec<_> = KINDS.iter().map(|kind| kind.name).chain([pbkdf2::NAME]).collect();
        let error = Diagnostic::error(format!("there is no key provider of the type `{name}`"));
        error.suggest(name, &known, format!("use one of {}", known.join(", ")))
    })
}

/// Each type with the names of the arguments that have it.
pub(crate) fn object(groups: &[(Type, &str)]) -> Type {
    Type::object(groups.iter().flat_map(|(ty, names)| names.split_whitespace().map(move |name| (name, ty.clone()))))
}

/// Bytes as Go writes them in JSON.
pub(crate) fn to_base64(bytes: &[u8]) -> Json {
    BASE64_STANDARD.encode(bytes).into()
}

/// The bytes in a field of `json`. `whole` names that in the error, as in "the answer".
pub(crate) fn base64_field(json: &Json, name: &str, whole: &str) -> io::Result<Vec<u8>> {
    let bytes = json[name].as_str().and_then(|text| BASE64_STANDARD.decode(text).ok());
    let lacking = || io::Error::other(format!("{whole} has no `{name}` in base64"));
    bytes.filter(|bytes| !bytes.is_empty()).ok_or_else(lacking)
}

pub(crate) fn random_bytes(length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; length];
    getrandom::fill(&mut bytes)
        .map_err(|cause| io::Error::other(format!("the system gives no random bytes: {cause}")))?;
    Ok(bytes)
}
