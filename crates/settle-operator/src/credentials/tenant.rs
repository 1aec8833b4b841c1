//! Keeps the arguments of a namespaced ProviderConfig away from the files and programs of the operator's pod.

use std::path::Path;

use serde_json::{Map, Value as Json};
use settle_provider::{Block, Nesting};

/// No schema says which arguments are paths, so their names have to.
const LOCAL_WORDS: &str = "
    binary bundle clientcert cmd command dir directory exec executable file filename files kubeconfig path paths
    process profile program socket sslrootcert";
/// These have such a word and name nothing local. A GitHub App's `pem_file` is the key itself.
const HARMLESS: [&str; 4] = ["load_config_file", "pem_file", "s3_force_path_style", "s3_use_path_style"];
/// These have no such word, and make the provider run a program or read the pod's token.
const SWITCHES: [&str; 2] = ["use_aks_workload_identity", "use_cli"];

pub(super) fn refusal(subject: &str, deed: &str) -> String {
    format!(
        "{subject} {deed}, which a namespaced ProviderConfig may not do: \
         put credentials of your own in a Secret, or use a ClusterProviderConfig"
    )
}

/// For arguments that would send the operator's credentials to any server that they name.
pub(super) fn borrowed_identity(lack: &str) -> String {
    refusal(&format!("without {lack}, the provider"), "uses the operator's credentials")
}

pub(super) fn refuse_local_things(block: &Block, arguments: &Map<String, Json>) -> Result<(), String> {
    match local_argument(block, arguments) {
        Some(path) => {
            Err(refusal(&format!("in the credentials, `{path}`"), "names a file or a program of the operator"))
        }
        None => Ok(()),
    }
}

/// Goes by the schema, so that the keys of a map, such as tags, are neither judged nor quoted.
fn local_argument(block: &Block, arguments: &Map<String, Json>) -> Option<String> {
    arguments.iter().filter(|(_, json)| !is_unset(json)).find_map(|(name, json)| {
        let is_known = block.attributes.contains_key(name.as_str()) || block.blocks.contains_key(name.as_str());
        match block.inner(name) {
            _ if !is_known => None,
            _ if is_local_name(name) => Some(name.clone()),
            Some((nesting, inner)) => {
                let bodies: Vec<&Json> = match json {
                    Json::Array(items) => items.iter().collect(),
                    Json::Object(labelled) if nesting == Nesting::Map => labelled.values().collect(),
                    lone => vec![lone],
                };
                let found = bodies.iter().find_map(|body| local_argument(inner, body.as_object()?))?;
                Some(format!("{name}.{found}"))
            }
            None => has_local_value(json).then(|| name.clone()),
        }
    })
}

fn is_unset(json: &Json) -> bool {
    json.is_null() || *json == false || *json == "" || json.as_array().is_some_and(Vec::is_empty)
}

fn is_local_name(name: &str) -> bool {
    let is_local = |word| LOCAL_WORDS.split_whitespace().any(|local| local == word);
    SWITCHES.contains(&name) || !HARMLESS.contains(&name) && name.split('_').any(is_local)
}

fn has_local_value(json: &Json) -> bool {
    match json {
        Json::String(text) => is_local_file(text),
        Json::Array(items) => items.iter().any(has_local_value),
        Json::Object(entries) => entries.values().any(has_local_value),
        _ => false,
    }
}

/// Some arguments take either a secret or the path to one. A secret may start with a slash, so the disk decides.
fn is_local_file(text: &str) -> bool {
    text.starts_with("~/") || text.starts_with("file:") || Path::new(text).metadata().is_ok_and(|it| !it.is_dir())
}
