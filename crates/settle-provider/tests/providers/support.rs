//! Real providers behind a script that notes each start.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use serde_json::Value as Json;
use settle_provider::{
    ApplyRequest, Kind, Object, PlanRequest, PluginFactory, Provider, ProviderFactory, Reply, ResourceType,
    SchemaCache, Schemas, WriteReply, Written,
};
use settle_value::{Value, json};
use tempfile::TempDir;

/// The executable of a provider such as `hashicorp/null`.
pub fn executable(source: &str) -> PathBuf {
    let tools = std::env::var_os("SETTLE_TEST_TOOLS").expect("this test needs real providers: run `scripts/test`");
    let only_entry = |folder: PathBuf| {
        let entry = fs::read_dir(folder).ok().and_then(|mut entries| entries.next()?.ok());
        entry.expect("the test tools are incomplete: run `scripts/test`").path()
    };
    only_entry(only_entry(only_entry(Path::new(&tools).join("mirror/registry.opentofu.org").join(source))))
}

/// A working folder with a script in it that serves as a plugin.
pub struct Sandbox(TempDir);

pub struct Start {
    pub pid: rustix::process::Pid,
    pub socket_folder: PathBuf,
    pub sdk_log_level: String,
}

impl Sandbox {
    pub fn running(source: &str) -> Self {
        Self::with_script(&format!("GITHUB_BASE_URL=http://127.0.0.1:1/ exec '{}'", executable(source).display()))
    }

    /// The provider of `tests/mocks/toy`.
    pub fn toy() -> Self {
        let tools = std::env::var("SETTLE_TEST_TOOLS").expect("this test needs Python packages: run `scripts/test`");
        let tests = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests");
        Self::with_script(&format!("PYTHONPATH='{tests}' exec '{tools}/venv/bin/python' -m mocks.toy"))
    }

    /// The plugin itself, whose starts are not noted.
    pub fn linked_to(source: &str) -> Self {
        let sandbox = Self(TempDir::new().expect("a temporary folder"));
        sandbox.link_to(source);
        sandbox
    }

    pub fn link_to(&self, source: &str) {
        let link = self.path().join("link");
        std::os::unix::fs::symlink(executable(source), &link).expect("a link");
        fs::rename(link, self.path().join("plugin")).expect("a rename");
    }

    pub fn with_script(script: &str) -> Self {
        let sandbox = Self(TempDir::new().expect("a temporary folder"));
        sandbox.write_script(script);
        sandbox
    }

    pub fn write_script(&self, script: &str) {
        let text = format!("#!/bin/sh\necho \"$$ $PLUGIN_UNIX_SOCKET_DIR $TF_LOG_SDK\" >>starts\n{script}");
        // Written by another process: a fork in a parallel test could hold our descriptor, and make the file busy.
        let mut writer = Command::new("sh");
        writer.args(["-c", r#"printf %s "$0" >plugin && chmod +x plugin"#, &text]).current_dir(self.path());
        assert!(writer.status().is_ok_and(|status| status.success()));
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn factory(&self) -> PluginFactory {
        factory_in(self.path())
    }

    pub fn starts(&self) -> Vec<Start> {
        let start = |line: &str| {
            let [pid, folder, level] = line.split(' ').collect::<Vec<_>>()[..] else { return None };
            let pid = rustix::process::Pid::from_raw(pid.parse().ok()?)?;
            Some(Start { pid, socket_folder: folder.into(), sdk_log_level: level.into() })
        };
        fs::read_to_string(self.path().join("starts")).unwrap_or_default().lines().filter_map(start).collect()
    }
}

pub fn factory_in(folder: &Path) -> PluginFactory {
    let cache = SchemaCache { folder: folder.join("cache"), package: None };
    PluginFactory::new(folder.join("plugin"), "my-test", "1.0.0".into(), folder.into(), Some(cache))
}

pub struct Running {
    pub schemas: Arc<dyn Schemas>,
    pub provider: Arc<dyn Provider>,
}

impl Running {
    pub async fn start(factory: &dyn ProviderFactory) -> Self {
        Self { schemas: factory.schemas().await.expect("schemas"), provider: factory.start().await.expect("a start") }
    }

    pub async fn configured(factory: &dyn ProviderFactory, config: Json) -> Self {
        let running = Self::start(factory).await;
        let config = json::from_json(&config, running.schemas.provider().ty()).expect("a configuration");
        success(running.provider.validate_provider(&config).await);
        success(running.provider.configure(&config).await);
        running
    }

    pub fn ty(&self, kind: Kind, name: &str) -> ResourceType {
        ResourceType::new(kind, name.into(), self.schemas.resource(kind, name).expect("a known type"))
    }

    pub async fn create(&self, ty: &ResourceType, config: &Value) -> Object {
        success(self.provider.validate(ty, config).await);
        let prior = Object::new(ty.null());
        let planned = success(self.provider.plan(ty, PlanRequest { prior: &prior, proposed: config, config }).await);
        let request = ApplyRequest { prior: &prior.value, planned: &planned.object, config };
        written(self.provider.apply(ty, request).await).expect("an object")
    }
}

/// A value of the type, with null for every attribute that is left out.
pub fn body(ty: &ResourceType, attributes: Json) -> Value {
    json::from_json(&attributes, ty.block().ty()).expect("attributes that fit the schema")
}

pub fn text<'a>(object: &'a Value, name: &str) -> &'a str {
    object.get(name).and_then(Value::as_str).expect("a string attribute")
}

#[track_caller]
pub fn success<T>(reply: Reply<T>) -> T {
    assert!(!reply.has_errors(), "{:?}", reply.problems);
    reply.value.expect("a value")
}

#[track_caller]
pub fn written(reply: WriteReply) -> Option<Object> {
    assert!(reply.problems.is_empty(), "{:?}", reply.problems);
    match reply.written {
        Written::Object { object, .. } => Some(object),
        Written::Nothing => None,
        other => panic!("{other:?}"),
    }
}
