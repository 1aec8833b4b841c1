//! What of the environment a schema can depend on.
//!
//! A schema holds no defaults. But an argument whose default comes from a variable is required while that is unset.

use std::ffi::OsStr;

use sha2::{Digest, Sha256};

/// These belong to the shell or to the engine. A `*` stands for any ending.
const IGNORED: [&str; 7] = ["_", "SHLVL", "PWD", "OLDPWD", "TF_VAR_*", "TF_CLI_ARGS*", "TF_LOG*"];

/// Short-lived credentials and endpoints, which a provider uses once it is configured.
const CONNECTION: [&str; 14] = [
    "ACTIONS_ID_TOKEN_REQUEST_*",
    "ACTIONS_RUNTIME_TOKEN",
    "ARM_OIDC_TOKEN*",
    "AWS_ACCESS_KEY_ID*",
    "AWS_CREDENTIAL_EXPIRATION*",
    "AWS_ENDPOINT_URL*",
    "AWS_SECRET_ACCESS_KEY*",
    "AWS_SECURITY_TOKEN*",
    "AWS_SESSION_TOKEN*",
    "CI_JOB_TOKEN",
    "GITHUB_TOKEN*",
    "GOOGLE_OAUTH_ACCESS_TOKEN*",
    "TF_TOKEN_*",
    "VAULT_TOKEN*",
];

/// Numbers, times and file names that a runner makes up for each step or job, which no provider can know beforehand.
const MADE_UP: [&str; 18] = [
    "CI_JOB_ID",
    "CI_JOB_STARTED_AT",
    "CI_JOB_URL",
    "CI_PIPELINE_CREATED_AT",
    "CI_PIPELINE_ID",
    "CI_PIPELINE_IID",
    "CI_PIPELINE_URL",
    "GITHUB_ACTION",
    "GITHUB_ENV",
    "GITHUB_OUTPUT",
    "GITHUB_PATH",
    "GITHUB_RUN_ATTEMPT",
    "GITHUB_RUN_ID",
    "GITHUB_RUN_NUMBER",
    "GITHUB_STATE",
    "GITHUB_STEP_SUMMARY",
    "RUNNER_TRACKING_ID",
    "TRACEPARENT",
];

/// A plugin inherits the environment. Its values are secrets, so only a digest of them all reaches the disk.
pub fn digest() -> String {
    let mut variables: Vec<_> = std::env::vars_os().filter(|(name, _)| !is_among(&IGNORED, name)).collect();
    variables.sort();
    let mut digest = Sha256::new();
    for (name, value) in variables {
        // Being set can make an argument optional, and the value changes nothing more.
        let is_any_value = !value.is_empty() && (is_among(&CONNECTION, &name) || is_among(&MADE_UP, &name));
        let value = if is_any_value { b"set" } else { value.as_encoded_bytes() };
        digest.update([name.as_encoded_bytes(), b"=", value, b"\0"].concat());
    }
    format!("{:x}", digest.finalize())
}

fn is_among(patterns: &[&str], name: &OsStr) -> bool {
    patterns.iter().any(|pattern| match pattern.strip_suffix('*') {
        Some(start) => name.as_encoded_bytes().starts_with(start.as_bytes()),
        None => name == *pattern,
    })
}
