//! The lifecycle for objects that stand alone: no files, no graph, and a state for each. The operator drives it.

mod instance;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use jiff::Timestamp;
use settle_address::{InstanceKey, ModulePath, ProviderConfig, ProviderInstance, ProviderSource};
use settle_config::Config;
use settle_converge::Settings;
use settle_provider::{ProviderFactory, ResourceType};
use settle_value::{Path, Value};
use tokio_util::sync::CancellationToken;

pub use self::instance::{Instance, Presence, Proposal, Survivor, Verified, Wish};
use crate::providers::gate::Gate;
use crate::rules::marks;
use crate::{Engine, Fallible, Observer, Processes, Setup};

/// How messages speak to someone who has written no `.tf` file.
pub trait Dialect {
    fn argument(&self, path: &Path) -> String;
    /// How to take over an existing object.
    fn adoption(&self, id: Option<&str>) -> String;
}

/// One provider configuration, with the processes and the gate that its objects share. They end when it is dropped.
pub struct Site {
    source: ProviderSource,
    factory: Arc<dyn ProviderFactory>,
    pub arguments: Value,
    settings: Settings,
    parallelism: Option<usize>,
    pub processes: Rc<Processes>,
    gate: RefCell<Rc<Gate>>,
}

impl Site {
    pub fn new(
        source: ProviderSource,
        factory: Arc<dyn ProviderFactory>,
        arguments: Value,
        settings: Settings,
        parallelism: Option<usize>,
    ) -> Self {
        let gate = RefCell::new(Gate::new(parallelism));
        Self { source, factory, arguments, settings, parallelism, processes: Rc::default(), gate }
    }

    /// A run ends, and with it what was narrowed for the rest of it. Here that happens at a moment of rest.
    pub fn restore_pace(&self) {
        if Rc::strong_count(&self.gate.borrow()) == 1 {
            self.gate.replace(Gate::new(self.parallelism));
        }
    }

    /// Serves one pass over one object. Once `stop` is cancelled, no further call is sent.
    pub async fn instance(
        &self,
        ty: ResourceType,
        dialect: Box<dyn Dialect>,
        observer: Rc<dyn Observer>,
        stop: &CancellationToken,
    ) -> Fallible<Instance> {
        let setup = Setup {
            config: Arc::new(Config { modules: BTreeMap::new(), files: BTreeMap::new() }),
            variables: BTreeMap::new(),
            providers: [(self.source.clone(), self.factory.clone())].into(),
            settings: self.settings.clone(),
            parallelism: self.parallelism,
            converge: true,
            deprecations: Default::default(),
            folder: Default::default(),
            original_folder: Default::default(),
            workspace: String::new(),
            observer,
            // A journal that fails cancels this, which must not stop the other objects.
            stop: stop.child_token(),
            now: Timestamp::now(),
            seed: fastrand::u64(..),
        };
        let mut engine = Engine::with_processes(setup, self.processes.clone()).await?;
        engine.gate = self.gate.borrow().clone();
        let schema = engine.catalog.schemas(&self.source)?.provider();
        let config = ProviderConfig { module: ModulePath::default(), source: self.source.clone(), alias: None };
        let provider = ProviderInstance { config, key: InstanceKey::Single };
        let connection = engine.connect(provider, marks::like(schema, &self.arguments, &self.arguments));
        Ok(Instance::new(engine, connection, ty, dialect))
    }
}
