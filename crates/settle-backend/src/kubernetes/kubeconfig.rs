//! Choosing a cluster and a user from kubeconfig files, or from the pod that settle runs in.

use std::path::{self, Path, PathBuf};
use std::{env, fs};

use serde_json::{Value as Json, json};
use settle_net::variable;
use settle_service::Arguments;
use settle_syntax::Diagnostic;

use super::{given, text_of, yaml};

const COMMAND: &str = "/exec/command";
const PATHS: [&str; 5] = ["/certificate-authority", "/client-certificate", "/client-key", "/tokenFile", COMMAND];
const POD_TOKEN: &str = "/var/run/secrets/kubernetes.io/serviceaccount/token";
const POD_ROOTS: &str = "/var/run/secrets/kubernetes.io/serviceaccount/ca.crt";

/// What the block's own arguments then go over.
#[derive(Default)]
pub(super) struct Choice {
    /// It and the user have the fields that they have in a kubeconfig.
    pub cluster: Json,
    pub user: Json,
    /// All that were named, whether they exist or not.
    pub files: Vec<PathBuf>,
}

pub(super) fn choose(arguments: Arguments) -> Result<Choice, Diagnostic> {
    if arguments.flag("in_cluster_config", &["KUBE_IN_CLUSTER_CONFIG"]) {
        let help =
            "it needs a pod, with KUBERNETES_SERVICE_HOST, KUBERNETES_SERVICE_PORT and a service account's token";
        return of_the_pod().ok_or_else(|| arguments.invalid("in_cluster_config", help));
    }
    let files = files(arguments);
    let present: Vec<_> = files.iter().filter(|path| path.try_exists().unwrap_or(true)).collect();
    // As in tofu, a file that is named alone and is missing leaves everything to the other arguments.
    if files.len() == 1 && present.is_empty() {
        return Ok(Choice { files, ..Choice::default() });
    }
    let configs = present.into_iter().map(|path| read(path).map(|config| (path.as_path(), config)));
    let choice = select(arguments, &configs.collect::<Result<Vec<_>, _>>()?)?;
    let choice = if text_of(&choice.cluster["server"]).is_some() { choice } else { of_the_pod().unwrap_or(choice) };
    Ok(Choice { files, ..choice })
}

fn of_the_pod() -> Option<Choice> {
    let (host, port) = (variable("KUBERNETES_SERVICE_HOST")?, variable("KUBERNETES_SERVICE_PORT")?);
    let host = if host.contains(':') { format!("[{host}]") } else { host };
    let roots = Path::new(POD_ROOTS).is_file().then_some(POD_ROOTS);
    let cluster = json!({ "server": format!("https://{host}:{port}"), "certificate-authority": roots });
    Path::new(POD_TOKEN).is_file().then(|| Choice { cluster, user: json!({ "tokenFile": POD_TOKEN }), files: vec![] })
}

/// Neither `KUBECONFIG` nor `~/.kube/config` counts, lest the state follow whatever kubectl last pointed at.
fn files(arguments: Arguments) -> Vec<PathBuf> {
    let listed = arguments.texts("config_paths");
    let named: Vec<PathBuf> = match arguments.text_or("config_path", &["KUBE_CONFIG_PATH"]) {
        Some(path) => vec![path.into()],
        None if listed.is_empty() => variable("KUBE_CONFIG_PATHS").iter().flat_map(env::split_paths).collect(),
        None => listed.into_iter().map(PathBuf::from).collect(),
    };
    named.into_iter().filter(|path| !path.as_os_str().is_empty()).map(settle_sys::from_home).collect()
}

fn read(path: &Path) -> Result<Json, Diagnostic> {
    fs::read(path).and_then(|bytes| yaml::parse(&bytes)).map_err(|error| {
        Diagnostic::error(format!("cannot read the kubeconfig `{}`", path.display()))
            .detail(error.to_string())
            .help("check it with `kubectl config view`")
    })
}

/// The cluster, user or context of this name in the first file that has one. Its paths start from that file's folder.
fn find(configs: &[(&Path, Json)], kind: &str, name: &str) -> Option<Json> {
    configs.iter().find_map(|(file, config)| {
        let entry = config[format!("{kind}s")].as_array()?.iter().find(|entry| entry["name"] == name)?;
        let mut section = entry[kind].clone();
        let is_path = |field: &str, text: &str| field != COMMAND || text.contains(path::is_separator);
        for field in PATHS {
            if let Some(Json::String(text)) = section.pointer_mut(field)
                && !text.is_empty()
                && is_path(field, text)
            {
                *text = file.with_file_name(&*text).to_string_lossy().into_owned();
            }
        }
        Some(section)
    })
}

fn select(arguments: Arguments, configs: &[(&Path, Json)]) -> Result<Choice, Diagnostic> {
    let named = |kind: &str, name: Option<String>| {
        let Some(name) = name else { return Ok(Json::Null) };
        find(configs, kind, &name).ok_or_else(|| {
            Diagnostic::error(format!("the kubeconfig has no {kind} `{name}`"))
                .help("check `config_path`, the `config_context` arguments and the KUBE_* variables")
        })
    };
    let current = || configs.iter().find_map(|(_, config)| given(&config["current-context"]));
    let context = named("context", arguments.text_or("config_context", &["KUBE_CTX"]).or_else(current))?;
    let asked_for = arguments.text_or("config_context_cluster", &["KUBE_CTX_CLUSTER"]);
    let cluster = named("cluster", asked_for.or(given(&context["cluster"])))?;
    let mut user = match arguments.text_or("config_context_auth_info", &["KUBE_CTX_AUTH_INFO"]) {
        None => named("user", given(&context["user"])).unwrap_or_default(),
        asked_for => named("user", asked_for)?,
    };
    // As with kubectl, a kubeconfig's credentials never travel in clear.
    let is_in_clear = text_of(&cluster["server"]).is_some_and(|server| !server.to_lowercase().starts_with("https://"));
    if let Some(fields) = user.as_object_mut().filter(|_| is_in_clear) {
        fields.retain(|name, _| name == "as" || name.starts_with("as-"));
    }
    Ok(Choice { cluster, user, files: Vec::new() })
}
