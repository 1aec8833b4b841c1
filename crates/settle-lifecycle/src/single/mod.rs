//! The lifecycle for objects that stand alone: no files, no graph, and a state for each. The operator drives it.

mod instance;

use std::rc::Rc;

use settle_address::{InstanceKey, ModulePath, ProviderConfig, ProviderInstance};
use settle_converge::Settings;
use settle_provider::ResourceType;
use settle_value::Value;
use tokio_util::sync::CancellationToken;

pub use self::instance::{Instance, Proposal, Survivor, Verified, Wish};
use crate::pool::gate::Workload;
use crate::rules::marks;
use crate::{Build, Dialect, Observer, Policy, ProviderPool, Runtime, Surroundings};

/// One provider configuration, with the pool that its objects share. The processes end when it is dropped.
pub struct Site {
    build: Build,
    pub arguments: Value,
    settings: Settings,
    pub pool: Rc<ProviderPool>,
}

impl Site {
    pub fn new(build: Build, arguments: Value, settings: Settings, parallelism: Option<usize>) -> Self {
        Self { build, arguments, settings, pool: ProviderPool::for_workload(parallelism, Workload::Stream) }
    }

    /// Serves one pass over one object. Once `stop` is cancelled, no further call is sent.
    pub fn instance(
        &self,
        ty: ResourceType,
        dialect: Box<dyn Dialect>,
        observer: Rc<dyn Observer>,
        stop: &CancellationToken,
    ) -> Instance {
        // A journal that fails cancels the token, which must not stop the other objects.
        let surroundings = Surroundings::real(observer, stop.child_token());
        let runtime = Runtime::new(self.pool.clone(), Policy::CONVERGE, self.settings.clone(), surroundings);
        let config = ProviderConfig { module: ModulePath::default(), source: self.build.source.clone(), alias: None };
        let arguments = marks::like(self.build.schemas.provider(), &self.arguments, &self.arguments);
        runtime.learn_secrets(&arguments);
        let provider = ProviderInstance { config, key: InstanceKey::Single };
        let connection = self.pool.connect(&self.build, provider, arguments, Rc::new(|diagnostic, _| diagnostic));
        Instance::new(runtime, connection, ty, dialect)
    }
}
