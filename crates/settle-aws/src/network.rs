//! How AWS is reached: endpoints, proxies and certificates.

use std::path::{Path, PathBuf};
use std::{fs, io};

use reqwest::Client;
use reqwest::redirect::Policy;
use settle_net::{Check, Proxies, Tls, variable};
use settle_service::Arguments;
use settle_syntax::Diagnostic;

use crate::profiles::Profiles;
use crate::service::Service;

pub struct Network<'a> {
    arguments: Arguments<'a>,
    /// Whether variables such as `AWS_S3_ENDPOINT` count, which only tofu's own settings have and no SDK.
    reads_older_variables: bool,
    pub region: String,
    pub client: Client,
    pub profiles: Profiles,
}

impl<'a> Network<'a> {
    pub fn new(arguments: Arguments<'a>) -> Result<Self, Diagnostic> {
        let profiles = Profiles::load(arguments)?;
        let region = arguments
            .required("region", &["AWS_REGION", "AWS_DEFAULT_REGION"])
            .or_else(|error| profiles.get("region").map(str::to_owned).ok_or(error))?;
        if arguments.text("retry_mode").is_some_and(|mode| !matches!(&*mode, "standard" | "adaptive")) {
            return Err(arguments.invalid("retry_mode", "give `standard` or `adaptive`"));
        }
        let client = client(arguments, profiles.get("ca_bundle"))?;
        Ok(Self { arguments, reads_older_variables: true, region, client, profiles })
    }

    pub fn without_older_variables(self) -> Self {
        Self { reads_older_variables: false, ..self }
    }

    /// The endpoint that the user has chosen for a service, if any.
    pub fn custom_endpoint(&self, name: &str) -> Option<String> {
        let upper = name.to_uppercase();
        let old_argument = if name == "s3" { "endpoint".to_owned() } else { format!("{name}_endpoint") };
        let variables: [&str; 2] = [&format!("AWS_ENDPOINT_URL_{upper}"), &format!("AWS_{upper}_ENDPOINT")];
        let given = (self.arguments.nested("endpoints").and_then(|endpoints| endpoints.text(name)))
            .or_else(|| self.arguments.text_or(&old_argument, &variables[..=usize::from(self.reads_older_variables)]))
            .or_else(|| self.shared_endpoint(name))?;
        Some(if given.contains("://") { given } else { format!("https://{given}") })
    }

    /// The one that all of AWS's tools would use.
    fn shared_endpoint(&self, name: &str) -> Option<String> {
        if self.profiles.is_on("ignore_configured_endpoint_urls") {
            return None;
        }
        let of_profile = self.profiles.service_endpoint(name).or(self.profiles.get("endpoint_url"));
        variable("AWS_ENDPOINT_URL").or(of_profile.map(str::to_owned))
    }

    pub fn service(&self, name: &'static str) -> Result<Service, Diagnostic> {
        let region = self.arguments.text("sts_region").filter(|_| name == "sts").unwrap_or(self.region.clone());
        self.service_in(name, region)
    }

    pub fn service_in(&self, name: &'static str, region: String) -> Result<Service, Diagnostic> {
        let arguments = self.arguments;
        // It becomes part of a host name.
        if !region.chars().all(|character| character.is_ascii_alphanumeric() || "-_".contains(character)) {
            return Err(arguments.invalid("region", "give a region such as eu-west-1"));
        }
        let (host, region) = match &*region {
            "aws-global" if name != "dynamodb" => (format!("{name}.amazonaws.com"), "us-east-1".to_owned()),
            _ if name == "signin" => (sign_in_host(&region), region),
            _ => (self.public_host(name, &region), region),
        };
        let url = settle_service::parse_url(&self.custom_endpoint(name).unwrap_or_else(|| format!("https://{host}")))
            .ok_or_else(|| arguments.invalid(&format!("endpoints.{name}"), "give an http:// or https:// URL"))?;
        let (client, most_retries) = (self.client.clone(), self.most_retries()?);
        Ok(Service { name, region, url, client, most_retries, clock_error: Default::default() })
    }

    fn most_retries(&self) -> Result<u32, Diagnostic> {
        let attempts = self.profiles.setting("max_attempts").and_then(|text| text.parse::<u32>().ok());
        Ok(match self.arguments.count("max_retries", &[])? {
            None => 5,
            // To tofu, zero leaves the number to the SDK.
            Some(0) => attempts.and_then(|attempts| attempts.checked_sub(1)).unwrap_or(2),
            Some(retries) => retries,
        })
    }

    pub fn public_host(&self, name: &str, region: &str) -> String {
        let is_on = |setting| self.arguments.flag(setting, &[]) || self.profiles.is_on(setting);
        let (domain, dual_stack_domain) = match region.split('-').collect::<Vec<_>>()[..] {
            ["cn", ..] => ("amazonaws.com.cn", "api.amazonwebservices.com.cn"),
            ["eusc", ..] => ("amazonaws.eu", "api.amazonwebservices.eu"),
            ["us", "iso", ..] => ("c2s.ic.gov", "api.aws.ic.gov"),
            ["us", "isob", ..] => ("sc2s.sgov.gov", "api.aws.scloud"),
            ["us", "isof", ..] => ("csp.hci.ic.gov", "api.aws.hci.ic.gov"),
            ["eu", "isoe", ..] => ("cloud.adc-e.uk", "api.cloud-aws.adc-e.uk"),
            _ => ("amazonaws.com", "api.aws"),
        };
        let is_s3 = name.starts_with("s3");
        // In GovCloud the ordinary endpoints of the services besides S3 and KMS are the FIPS ones.
        let has_fips_name = is_on("use_fips_endpoint") && (is_s3 || name == "kms" || !region.starts_with("us-gov-"));
        let fips = if has_fips_name { "-fips" } else { "" };
        match (is_on("use_dualstack_endpoint"), is_s3) {
            (false, _) => format!("{name}{fips}.{region}.{domain}"),
            (true, true) => format!("{name}{fips}.dualstack.{region}.{domain}"),
            (true, false) => format!("{name}{fips}.{region}.{dual_stack_domain}"),
        }
    }
}

/// The sign-in service has domains of its own.
fn sign_in_host(region: &str) -> String {
    let domain = match region.split('-').collect::<Vec<_>>()[..] {
        ["cn", ..] => "amazonaws.cn",
        ["eusc", ..] => "amazonaws-eusc.eu",
        ["us", "gov", ..] => "amazonaws-us-gov.com",
        ["us", "iso", ..] => "c2shome.ic.gov",
        ["us", "isob", ..] => "sc2shome.sgov.gov",
        ["us", "isof", ..] => "csphome.hci.ic.gov",
        ["eu", "isoe", ..] => "csphome.adc-e.uk",
        _ => "aws.amazon.com",
    };
    format!("{region}.signin.{domain}")
}

/// Where AWS's tools keep it. On Windows that is in the user's profile, whatever `HOME` says.
pub(crate) fn usual_file(name: &str) -> PathBuf {
    std::env::home_dir().unwrap_or_else(|| "~".into()).join(".aws").join(name)
}

fn client(arguments: Arguments, profile_bundle: Option<&str>) -> Result<Client, Diagnostic> {
    let bundle = arguments.text_or("custom_ca_bundle", &["AWS_CA_BUNDLE"]);
    let bundle = bundle.as_deref().or(profile_bundle).map(settle_sys::from_home);
    let roots = bundle.map(|path| fs::read(&path).map_err(|error| unreadable(&path, &error))).transpose()?;
    let check = if arguments.flag("insecure", &[]) { Check::Nothing } else { Check::IssuerAndName };
    let tls = Tls { check, roots, identity: None }.config();
    let tls =
        tls.map_err(|error| arguments.invalid("custom_ca_bundle", "name a PEM file").detail(error.to_string()))?;
    settle_service::client(tls)
        .redirect(Policy::none())
        .no_proxy()
        .proxy(proxies(arguments)?.into_rule())
        .build()
        .map_err(|error| {
            Diagnostic::error("cannot set up a client for AWS")
                .detail(error.to_string())
                .help("check the proxy settings")
        })
}

fn proxies(arguments: Arguments) -> Result<Proxies, Diagnostic> {
    let usual = Proxies::from_environment();
    // An empty proxy turns off the environment's, but an empty `no_proxy` does not.
    let address = |name, usual| match arguments.values.get(name).and_then(|value| value.as_str()) {
        Some(text) if text.is_empty() || Proxies::is_address(text) => Ok(text.to_owned()),
        Some(_) => Err(arguments.invalid(name, "give the URL of a proxy")),
        None => Ok(usual),
    };
    Ok(Proxies {
        http: address("http_proxy", usual.http)?,
        https: address("https_proxy", usual.https)?,
        exceptions: arguments.text("no_proxy").unwrap_or(usual.exceptions),
    })
}

fn unreadable(path: &Path, error: &io::Error) -> Diagnostic {
    let summary = format!("cannot read `{}`", path.display());
    Diagnostic::error(summary).detail(error.to_string()).help("check the path and its permissions")
}
