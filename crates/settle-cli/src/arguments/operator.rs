//! The commands of the Kubernetes operator. The comments here are the help texts.

use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgAction, Args, Subcommand};
use settle_address::ProviderSource;
use settle_config::VersionConstraint;
use settle_syntax::Diagnostic;

use super::conversion::{ConversionFlags, HandBackFlags};
use super::values::duration;

const LONGEST_INTERVAL: Duration = Duration::from_secs(7 * 24 * 3600);
const LONGEST_NAME: usize = 63;

#[derive(Subcommand)]
pub enum OperatorCommand {
    /// Print CustomResourceDefinitions, for types that have none from Crossplane
    #[command(mut_arg("types", |types| types.required(true)))]
    Crds(OfferFlags),
    /// Say which of the objects in some files the operator would not understand
    Check(CheckFlags),
    /// Print the namespace, account, RBAC and Deployment that run the operator
    Manifests(ManifestsFlags),
    /// Keep the provider's objects as the cluster describes them
    Run(OperatorRunFlags),
    /// Give the CRDs their earlier conversion webhook back, once the operator is stopped
    HandBack(HandBackFlags),
}

#[derive(Args)]
pub struct OfferFlags {
    /// Such as integrations/github or hashicorp/aws@6.46.0
    #[arg(long, value_name = "SOURCE[@VERSION]", value_parser = provider)]
    pub provider: ChosenProvider,
    /// A resource type, such as github_repository_file; may be repeated. `crds` needs one; elsewhere the default is every installed kind
    #[arg(long = "type", value_name = "TYPE", value_delimiter = ',')]
    pub types: Vec<String>,
    /// How often the running operator checks each object for drift
    #[arg(long, value_name = "DURATION", default_value = "1m", value_parser = interval)]
    pub interval: Duration,
}

#[derive(Args)]
pub struct CheckFlags {
    #[command(flatten)]
    pub offer: OfferFlags,
    /// Print a line of JSON for every object
    #[arg(long)]
    pub json: bool,
    /// YAML files with the objects and their CRDs, or folders of them
    #[arg(value_name = "PATH", required = true)]
    pub paths: Vec<PathBuf>,
}

#[derive(Args)]
pub struct ManifestsFlags {
    #[command(flatten)]
    pub offer: OfferFlags,
    /// The container image that holds settle
    #[arg(long, default_value = concat!("settle:", env!("CARGO_PKG_VERSION")))]
    pub image: String,
    /// Where it runs and keeps its state; settle-PROVIDER by default
    #[arg(long, value_name = "NAME", value_parser = namespace)]
    pub namespace: Option<String>,
    /// Let it use the Secrets of this namespace and its own, not of all; may be repeated
    #[arg(long, value_name = "NAME", value_parser = namespace)]
    pub secret_namespace: Vec<String>,
    /// Make a shard, which takes only the objects with these labels
    #[arg(long, value_name = "LABELS")]
    pub selector: Option<String>,
}

#[derive(Args)]
pub struct OperatorRunFlags {
    #[command(flatten)]
    pub offer: OfferFlags,
    /// Where the state and the lease are kept; by default the pod's, or that of the kubeconfig
    #[arg(long, value_name = "NAME", value_parser = namespace)]
    pub namespace: Option<String>,
    /// Take only the objects with these labels, as in zone=east
    #[arg(long, value_name = "LABELS")]
    pub selector: Option<String>,
    /// The lease that replicas compete for; by default named after the provider and the selector
    #[arg(long, value_name = "NAME", value_parser = lease)]
    pub lease: Option<String>,
    /// With false, start at once; no other replica may then run
    #[arg(long, action = ArgAction::Set, default_value = "true", value_name = "BOOL", hide_possible_values = true)]
    pub leader_election: bool,
    /// Serve /healthz, /readyz and /metrics, as in 127.0.0.1:9090 or :9090
    #[arg(long, value_name = "ADDRESS")]
    pub listen: Option<String>,
    #[command(flatten)]
    pub conversion: ConversionFlags,
    /// Write nothing anywhere: report what would be done to each object, and end
    #[arg(long)]
    pub dry_run: bool,
    /// Report each object as a line of JSON
    #[arg(long, requires = "dry_run")]
    pub json: bool,
}

#[derive(Clone)]
pub struct ChosenProvider {
    pub source: ProviderSource,
    pub version: Option<VersionConstraint>,
    /// As it was typed.
    pub text: String,
}

pub(super) fn provider(text: &str) -> Result<ChosenProvider, String> {
    let explain = |error: Diagnostic| [error.summary].into_iter().chain(error.help).collect::<Vec<_>>().join("; ");
    let (source, version) = text.split_once('@').map_or((text, None), |(source, version)| (source, Some(version)));
    let version = version.map(str::parse).transpose().map_err(explain)?;
    Ok(ChosenProvider { source: source.parse().map_err(explain)?, version, text: text.to_owned() })
}

fn interval(text: &str) -> Result<Duration, &'static str> {
    Some(duration(text)?).filter(|it| !it.is_zero() && *it <= LONGEST_INTERVAL).ok_or("give more than 0s, up to 168h")
}

pub(super) fn namespace(text: &str) -> Result<String, &'static str> {
    is_label(text).then(|| text.to_owned()).ok_or("give up to 63 lower-case letters, digits and inner hyphens")
}

fn lease(text: &str) -> Result<String, &'static str> {
    let is_name = text.len() <= LONGEST_NAME && text.split('.').all(is_label);
    is_name.then(|| text.to_owned()).ok_or("give up to 63 lower-case letters, digits, and inner hyphens and dots")
}

fn is_label(text: &str) -> bool {
    (1..=LONGEST_NAME).contains(&text.len())
        && text.trim_matches('-') == text
        && text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-')
}
