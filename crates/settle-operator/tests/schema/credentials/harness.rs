//! One way to run a case, and to see its result.

use std::collections::BTreeMap;
use std::process::Command;

use serde_json::{Value as Json, json};
use settle_operator::credentials::{Config, Login, Usage};
use settle_value::Marks;

use super::schemas::schema;

const CHOSEN: &str = "SETTLE_TEST_ENVIRONMENT";

#[derive(Clone)]
pub struct Case<'a> {
    provider: &'a str,
    spec: Json,
    content: &'a [u8],
    namespace: Option<&'a str>,
    usage: Usage<'a>,
}

pub fn reference() -> Json {
    json!({"name": "login", "namespace": "system", "key": "main"})
}

/// The object is regional and names no region.
pub fn case(provider: &str, credentials: Json) -> Case<'_> {
    let usage = Usage { region: None, type_takes_region: true };
    Case { provider, spec: json!({"credentials": credentials}), content: b"", namespace: None, usage }
}

pub fn source<'a>(provider: &'a str, source: &str) -> Case<'a> {
    case(provider, json!({"source": source}))
}

pub fn secret<'a>(provider: &'a str, content: &'a str) -> Case<'a> {
    case(provider, json!({"source": "Secret", "secretRef": reference()})).holding(content.as_bytes())
}

impl<'a> Case<'a> {
    /// What every Secret holds.
    pub fn holding(self, content: &'a [u8]) -> Self {
        Self { content, ..self }
    }

    /// Sets a field of the spec, by its dotted path.
    pub fn with(mut self, path: &str, value: impl Into<Json>) -> Self {
        *path.split('.').fold(&mut self.spec, |json, name| &mut json[name]) = value.into();
        self
    }

    pub fn of_tenant(self) -> Self {
        Self { namespace: Some("team"), ..self }
    }

    pub fn regional(self, region: Option<&'a str>) -> Self {
        Self { usage: Usage { region, type_takes_region: true }, ..self }
    }

    pub fn global(self, region: Option<&'a str>) -> Self {
        Self { usage: Usage { region, type_takes_region: false }, ..self }
    }

    fn on_config<T>(&self, act: impl FnOnce(Config<'_>) -> T) -> T {
        let (provider, block) = (self.provider.split('@').next().unwrap(), &schema(self.provider));
        act(Config { provider, block, spec: &self.spec, namespace: self.namespace })
    }

    pub fn secrets(&self) -> Vec<String> {
        let references = self.on_config(|config| config.secrets()).unwrap();
        references.iter().map(|it| format!("{}/{}/{}", it.namespace, it.name, it.key)).collect()
    }

    pub fn login(&self) -> Result<Login, String> {
        self.on_config(|config| {
            let secrets: BTreeMap<_, _> = config.secrets()?.into_iter().map(|it| (it, self.content.to_vec())).collect();
            config.login(&secrets, self.usage)
        })
    }

    /// Those that are set.
    #[track_caller]
    pub fn arguments(&self) -> Json {
        let arguments = self.login().unwrap().arguments.without_deep_marks();
        pruned(serde_json::from_str(&settle_value::json::encode(&arguments, &arguments.ty()).unwrap()).unwrap())
    }

    #[track_caller]
    pub fn gives(&self, expected: Json) {
        assert_eq!(self.arguments(), expected, "{}", self.spec);
    }

    #[track_caller]
    pub fn fails(&self, expected: &str) {
        assert_eq!(self.login().err().as_deref(), Some(expected), "{}", self.spec);
    }

    #[track_caller]
    pub fn hides(&self, expected: &[&str]) {
        let paths = self.login().unwrap().arguments.paths_marked(Marks::SENSITIVE);
        assert_eq!(Vec::from_iter(paths.iter().map(ToString::to_string)), expected);
    }
}

fn pruned(json: Json) -> Json {
    match json {
        Json::Array(items) => items.into_iter().map(pruned).collect(),
        Json::Object(entries) => {
            let set = entries.into_iter().filter(|(_, json)| !json.is_null() && *json != json!([]));
            set.map(|(name, json)| (name, pruned(json))).collect()
        }
        other => other,
    }
}

/// Runs `check` with only these variables, in a process that runs the named test again.
#[track_caller]
pub fn in_environment(test: &str, variables: &[(&str, &str)], check: impl FnOnce()) {
    let choice = format!("{variables:?}");
    match std::env::var(CHOSEN) {
        Ok(chosen) if chosen == choice => check(),
        Ok(_) => {}
        Err(_) => {
            let mut command = Command::new(std::env::current_exe().unwrap());
            let test = format!("credentials::{test}");
            command.args(["--exact", &test]).env_clear().envs(variables.iter().copied()).env(CHOSEN, choice);
            let printed = String::from_utf8(command.output().unwrap().stdout).unwrap();
            assert!(printed.contains("ok. 1 passed"), "{printed}");
        }
    }
}
