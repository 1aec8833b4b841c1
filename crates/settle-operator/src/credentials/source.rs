//! The sources that every provider has: a Secret, a variable, a file, or none.

use std::collections::BTreeMap;
use std::fs;

use serde_json::{Map, Value as Json};
use settle_provider::Block;

use super::draft::Draft;
use super::spec::Field;
use super::{tenant, variable};
use crate::fields::SecretKeyRef;

/// As much as a Secret holds.
const MOST_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy)]
pub(super) struct Sources<'a> {
    pub secrets: &'a BTreeMap<SecretKeyRef, Vec<u8>>,
    pub namespace: Option<&'a str>,
}

/// What a source holds, without the blanks around it.
pub(super) struct Content {
    pub text: String,
    /// The field that leads to it.
    path: String,
}

pub(super) fn kind<'a>(credentials: &Field<'a>) -> Result<&'a str, String> {
    credentials.get("source").required_text()
}

/// A tenant's Secret is in the tenant's namespace, whatever the reference says.
pub(super) fn secret_ref(holder: &Field<'_>, namespace: Option<&str>) -> Result<SecretKeyRef, String> {
    let reference = holder.get("secretRef");
    if !reference.is_given() {
        return Err(reference.missing());
    }
    reference.get("namespace").accept();
    let text = |name| reference.get(name).required_text().map(str::to_owned);
    let namespace = namespace.map_or_else(|| text("namespace"), |own| Ok(own.to_owned()))?;
    Ok(SecretKeyRef { name: text("name")?, namespace, key: text("key")? })
}

impl Sources<'_> {
    /// Nothing if the provider is to find its own credentials.
    pub fn common(self, credentials: &Field<'_>) -> Result<Option<Content>, String> {
        let source = credentials.get("source");
        match source.required_text()? {
            "Secret" => self.secret(credentials).map(Some),
            "None" | "InjectedIdentity" => Ok(None),
            "Environment" => {
                self.refuse_tenant(&source, "reads the operator's environment")?;
                let env = credentials.get("env");
                env.is_given().then(|| from_variable(&env.get("name"))).transpose()
            }
            "Filesystem" => {
                self.refuse_tenant(&source, "reads the operator's files")?;
                from_file(&credentials.get("fs").get("path")).map(Some)
            }
            other => Err(source.fault(&format!("is `{other}`, which is not supported: use another, such as Secret"))),
        }
    }

    pub fn secret(self, holder: &Field<'_>) -> Result<Content, String> {
        let (field, reference) = (holder.get("secretRef"), secret_ref(holder, self.namespace)?);
        let SecretKeyRef { name, namespace, key } = &reference;
        let absent = || field.fault(&format!("finds no key `{key}` in a Secret {namespace}/{name}: create it"));
        Content::new(&field, self.secrets.get(&reference).ok_or_else(absent)?)
    }

    /// Arguments as the author of the credentials wrote them.
    pub fn arguments(self, block: &Block, arguments: Map<String, Json>) -> Result<Draft<'_>, String> {
        if self.is_tenant() {
            tenant::refuse_local_things(block, &arguments)?;
        }
        Ok(Draft::new(block, arguments))
    }

    pub fn is_tenant(self) -> bool {
        self.namespace.is_some()
    }

    pub fn refuse_tenant(self, field: &Field<'_>, deed: &str) -> Result<(), String> {
        if self.is_tenant() { Err(tenant::refusal(&format!("`{}`", field.path), deed)) } else { Ok(()) }
    }
}

fn from_variable(field: &Field<'_>) -> Result<Content, String> {
    let name = field.required_text()?;
    let unset = || field.fault(&format!("names the variable {name}, which is not set: set it on the operator's pod"));
    Content::new(field, variable(name).ok_or_else(unset)?.as_bytes())
}

fn from_file(field: &Field<'_>) -> Result<Content, String> {
    let path = field.required_text()?;
    let fault = |what: &str| field.fault(&format!("names {path}, which {what}: mount the file in the operator's pod"));
    let unreadable = |error: std::io::Error| fault(&format!("cannot be read ({})", error.kind()));
    // A pipe or a device would hold up every object.
    let metadata = fs::metadata(path).map_err(unreadable)?;
    if !metadata.is_file() || metadata.len() > MOST_BYTES {
        return Err(fault("is not a file of at most 1 MiB"));
    }
    Content::new(field, &fs::read(path).map_err(unreadable)?)
}

impl Content {
    fn new(field: &Field<'_>, bytes: &[u8]) -> Result<Self, String> {
        let text = str::from_utf8(bytes).map(|text| text.trim_start_matches('\u{feff}').trim());
        let content = Self { text: text.unwrap_or_default().to_owned(), path: field.path.clone() };
        match text {
            Err(_) => Err(content.fault("are not UTF-8 text: save them as that")),
            Ok("") => Err(content.fault("are empty: fill them in")),
            Ok(_) => Ok(content),
        }
    }

    pub fn object(&self) -> Result<Map<String, Json>, String> {
        // Read as any JSON, since an error about the type would quote the text.
        match serde_json::from_str(&self.text) {
            Ok(Json::Object(object)) => Ok(object),
            Ok(_) => Err(self.fault("must be a JSON object")),
            Err(error) => Err(self.fault(&format!("are not JSON ({error}): write them as a JSON object"))),
        }
    }

    /// `what` goes on from "the credentials".
    pub fn fault(&self, what: &str) -> String {
        format!("the credentials of `{}` {what}", self.path)
    }
}
