//! Choosing a cluster and a user from kubeconfig files, or from the pod that settle runs in.

use std::env;
use std::path::{Path, PathBuf};

use kube::config::{Cluster, Kubeconfig, KubeconfigError};
use serde_json::{Value as Json, json};
use settle_net::variable;
use settle_service::Arguments;
use settle_syntax::Diagnostic;

const POD_TOKEN: &str = "/var/run/secrets/kubernetes.io/serviceaccount/token";
const POD_ROOTS: &str = "/var/run/secrets/kubernetes.io/serviceaccount/ca.crt";

/// What the block's own arguments then go over.
#[derive(Default)]
pub(super) struct Choice {
    pub cluster: Cluster,
    /// With the names that a kubeconfig has for its fields.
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
    let config = present.into_iter().try_fold(Kubeconfig::default(), |config, path| add_file(config, path))?;
    let choice = select(arguments, config)?;
    let choice = if choice.cluster.server.is_some() { choice } else { of_the_pod().unwrap_or(choice) };
    Ok(Choice { files, ..choice })
}

fn of_the_pod() -> Option<Choice> {
    let (host, port) = (variable("KUBERNETES_SERVICE_HOST")?, variable("KUBERNETES_SERVICE_PORT")?);
    let host = if host.contains(':') { format!("[{host}]") } else { host };
    let cluster = Cluster {
        server: Some(format!("https://{host}:{port}")),
        certificate_authority: Path::new(POD_ROOTS).is_file().then(|| POD_ROOTS.to_owned()),
        ..Cluster::default()
    };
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

fn add_file(config: Kubeconfig, path: &Path) -> Result<Kubeconfig, Diagnostic> {
    let unreadable = |error: KubeconfigError| {
        let cause = match error {
            // The parser's own message quotes the file, which has secrets.
            KubeconfigError::Parse(error) => match error.location() {
                Some(place) => format!("line {} is not YAML, or not what a kubeconfig has there", place.line()),
                None => "it is not YAML, or not a kubeconfig".to_owned(),
            },
            other => other.to_string(),
        };
        Diagnostic::error(format!("cannot read the kubeconfig `{}`", path.display()))
            .detail(cause)
            .help("check it with `kubectl config view`")
    };
    let mut next = Kubeconfig::read_from(path).map_err(unreadable)?;
    // kubectl writes an empty one, which must not hide that of a later file.
    next.current_context.take_if(|name| name.is_empty());
    config.merge(next).map_err(unreadable)
}

fn select(arguments: Arguments, config: Kubeconfig) -> Result<Choice, Diagnostic> {
    let missing = |kind: &str, name: &str| {
        Diagnostic::error(format!("the kubeconfig has no {kind} `{name}`"))
            .help("check `config_path`, the `config_context` arguments and the KUBE_* variables")
    };
    let context = match arguments.text_or("config_context", &["KUBE_CTX"]).or(config.current_context) {
        Some(name) => {
            config.contexts.into_iter().find(|it| it.name == name).ok_or_else(|| missing("context", &name))?.context
        }
        None => None,
    };
    let context = context.unwrap_or_default();
    let cluster_name = arguments.text_or("config_context_cluster", &["KUBE_CTX_CLUSTER"]).unwrap_or(context.cluster);
    let cluster = match config.clusters.into_iter().find(|it| it.name == cluster_name) {
        None if !cluster_name.is_empty() => return Err(missing("cluster", &cluster_name)),
        found => found.and_then(|it| it.cluster).unwrap_or_default(),
    };
    let asked_for = arguments.text_or("config_context_auth_info", &["KUBE_CTX_AUTH_INFO"]);
    let user_name = asked_for.clone().or(context.user).unwrap_or_default();
    let user = match config.auth_infos.into_iter().find(|it| it.name == user_name) {
        None if asked_for.is_some() => return Err(missing("user", &user_name)),
        found => found.and_then(|it| it.auth_info),
    };
    // As with kubectl, a kubeconfig's credentials never travel in clear.
    let is_in_clear = cluster.server.as_ref().is_some_and(|server| server.starts_with("http://"));
    let mut user = serde_json::to_value(user).unwrap_or_default();
    if let Some(fields) = user.as_object_mut().filter(|_| is_in_clear) {
        fields.retain(|name, _| name == "as" || name.starts_with("as-"));
    }
    Ok(Choice { cluster, user, files: Vec::new() })
}
