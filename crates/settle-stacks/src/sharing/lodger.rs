//! One stack's provider, which asks a shared process for as long as that must answer as its own would.
//!
//! It moves into a process of its own, for good, at the first call that writes or acts, that may name a file of its
//! folder, or that fails. So an error or a crash is never that of another stack.

use std::sync::{Arc, Mutex, OnceLock};

use async_trait::async_trait;
use futures::future::BoxFuture;
use settle_converge::Settings;
use settle_provider::{
    ApplyRequest, Changed, Found, FunctionSchema, Functions, ImportKey, Lease, ListRequest, MoveRequest, Object,
    PlanRequest, Problem, Provider, ProviderFactory, Reply, RequestLog, ResourceType, Schemas, StoredAttributes,
    WriteReply, Written,
};
use settle_value::Value;

use super::folder::{Entries, Folder};
use super::{Builds, SharedBuild, Starting, configure, locked, start};

/// Stands in for the factory of one stack's provider.
pub(super) struct Lodging(Arc<Terms>);

struct Terms {
    builds: Arc<Builds>,
    shared: Arc<SharedBuild>,
    own: Arc<dyn ProviderFactory>,
    /// Absent for a provider that opens no file at all.
    folder: Option<Folder>,
    settings: Settings,
    /// Whoever configures one of these again wants another process: after a crash, for new credentials, or to be apart.
    configured: Mutex<Vec<Value>>,
}

struct Lodger {
    terms: Arc<Terms>,
    _presence: Arc<()>,
    config: OnceLock<Value>,
    shared: OnceLock<Arc<Starting>>,
    /// Its own process, and then the same once it is configured.
    started: OnceLock<Starting>,
    configured: OnceLock<Starting>,
}

type Call<'a, T> = BoxFuture<'a, Reply<T>>;

impl Lodging {
    pub fn new(
        builds: Arc<Builds>,
        shared: Arc<SharedBuild>,
        own: Arc<dyn ProviderFactory>,
        folder: Option<Folder>,
        settings: Settings,
    ) -> Self {
        Self(Arc::new(Terms { builds, shared, own, folder, settings, configured: Mutex::default() }))
    }
}

#[async_trait]
impl ProviderFactory for Lodging {
    fn version(&self) -> String {
        self.0.own.version()
    }

    fn is_stateless(&self) -> bool {
        self.0.own.is_stateless()
    }

    async fn schemas(&self) -> Result<Arc<dyn Schemas>, Problem> {
        match self.0.shared.factory.schemas().await {
            Ok(schemas) => Ok(schemas),
            Err(_) => self.0.own.schemas().await,
        }
    }

    async fn start(&self) -> Result<Arc<dyn Provider>, Problem> {
        if self.0.shared.is_closed() {
            return self.0.own.start().await;
        }
        let (config, shared, started, configured) = Default::default();
        let _presence = self.0.shared.presence.clone();
        let lodger = Lodger { terms: self.0.clone(), _presence, config, shared, started, configured };
        self.0.builds.end_unused();
        Ok(Arc::new(lodger))
    }
}

fn process_of(starting: &Starting) -> Option<&Arc<dyn Provider>> {
    starting.peek()?.value.as_ref()
}

impl Lodger {
    fn own_process(&self) -> Option<&Arc<dyn Provider>> {
        process_of(self.started.get()?)
    }

    fn own(&self) -> Starting {
        let started = self.started.get_or_init(|| start(&self.terms.own));
        match self.config.get() {
            Some(config) => self.configured.get_or_init(|| configure(started.clone(), config.clone())).clone(),
            None => started.clone(),
        }
    }

    fn shared(&self) -> Option<Starting> {
        let is_lodging = self.started.get().is_none() && !self.terms.shared.is_closed();
        match self.config.get() {
            _ if !is_lodging => None,
            Some(_) => self.shared.get().map(|shared| Starting::clone(shared)),
            None => self.terms.shared.general(),
        }
    }

    async fn at_home<'a, T>(&self, call: impl FnOnce(Arc<dyn Provider>) -> Call<'a, T>) -> Reply<T> {
        match self.own().await {
            Reply { value: Some(process), .. } => call(process).await,
            Reply { problems, .. } => Reply { value: None, problems },
        }
    }

    /// For a call that changes nothing. `names_file` is asked whether its arguments name one of these entries.
    async fn anywhere<'a, T>(
        &self,
        names_file: impl FnOnce(&Entries) -> bool,
        call: impl Fn(Arc<dyn Provider>) -> Call<'a, T>,
    ) -> Reply<T> {
        let is_local = || self.terms.folder.as_ref().is_some_and(|folder| names_file(&folder.entries()));
        if let Some(shared) = self.shared().filter(|_| !is_local())
            && let Some(process) = shared.await.value
            && let reply = call(process).await
            && !reply.has_errors()
        {
            return reply;
        }
        self.at_home(call).await
    }
}

/// The call as one that owns its process.
macro_rules! call {
    ($($call:tt)*) => {
        move |process: Arc<dyn Provider>| -> Call<'_, _> { Box::pin(async move { process.$($call)*.await }) }
    };
}

#[async_trait]
impl Provider for Lodger {
    async fn validate_provider(&self, config: &Value) -> Reply<()> {
        self.anywhere(|it| it.is_named_by(config), call!(validate_provider(config))).await
    }

    async fn configure(&self, config: &Value) -> Reply<()> {
        let (Terms { shared, folder, configured, .. }, plain) = (&*self.terms, config.without_deep_marks());
        let is_first = {
            let mut earlier = locked(configured);
            let is_first = !earlier.contains(&plain);
            earlier.extend(is_first.then(|| plain.clone()));
            is_first
        };
        let may_share = is_first
            && self.started.get().is_none()
            && plain.is_wholly_known()
            && !folder.as_ref().is_some_and(|folder| folder.bears_on(&plain));
        if let Some(process) = may_share.then(|| shared.configured(&plain)).flatten()
            && let reply @ Reply { value: Some(_), .. } = Starting::clone(&process).await
        {
            let _ = (self.shared.set(process), self.config.set(plain));
            return reply.map(drop);
        }
        let _ = self.config.set(plain);
        self.own().await.map(drop)
    }

    async fn validate(&self, ty: &ResourceType, config: &Value) -> Reply<()> {
        self.anywhere(|it| it.is_named_by(config), call!(validate(ty, config))).await
    }

    async fn upgrade(&self, ty: &ResourceType, stored: StoredAttributes<'_>) -> Reply<Value> {
        self.anywhere(|it| it.is_named_in(stored.json), call!(upgrade(ty, stored))).await
    }

    async fn upgrade_identity(&self, ty: &ResourceType, version: u64, json: &str) -> Reply<Value> {
        self.anywhere(|_| false, call!(upgrade_identity(ty, version, json))).await
    }

    async fn read(&self, ty: &ResourceType, current: &Object) -> Reply<Object> {
        match self.terms.settings.acts(&ty.name) {
            true => self.at_home(call!(read(ty, current))).await,
            false => self.anywhere(|it| it.is_named_by(&current.value), call!(read(ty, current))).await,
        }
    }

    async fn read_data(&self, ty: &ResourceType, config: &Value) -> Reply<Value> {
        match self.terms.settings.acts(&ty.name) {
            true => self.at_home(call!(read_data(ty, config))).await,
            false => self.anywhere(|it| it.is_named_by(config), call!(read_data(ty, config))).await,
        }
    }

    async fn plan(&self, ty: &ResourceType, request: PlanRequest<'_>) -> Reply<Changed> {
        let names_file = |it: &Entries| it.is_named_by(request.proposed) || it.is_named_by(&request.prior.value);
        self.anywhere(names_file, call!(plan(ty, request))).await
    }

    async fn functions(&self) -> Reply<Functions> {
        self.anywhere(|_| false, call!(functions())).await
    }

    async fn call_function(&self, name: &str, schema: &FunctionSchema, arguments: &[Value]) -> Reply<Value> {
        let names_file = |it: &Entries| arguments.iter().any(|argument| it.is_named_by(argument));
        self.anywhere(names_file, call!(call_function(name, schema, arguments))).await
    }

    async fn apply(&self, ty: &ResourceType, request: ApplyRequest<'_>) -> WriteReply {
        match self.own().await {
            Reply { value: Some(process), .. } => process.apply(ty, request).await,
            Reply { problems, .. } => WriteReply { written: Written::Nothing, problems },
        }
    }

    async fn import(&self, ty: &ResourceType, key: ImportKey<'_>) -> Reply<Vec<Object>> {
        self.at_home(call!(import(ty, key))).await
    }

    async fn move_state(&self, ty: &ResourceType, request: MoveRequest<'_>) -> Reply<Object> {
        self.at_home(call!(move_state(ty, request))).await
    }

    async fn open_ephemeral(&self, ty: &ResourceType, config: &Value) -> Reply<(Value, Lease)> {
        self.at_home(call!(open_ephemeral(ty, config))).await
    }

    async fn renew_ephemeral(&self, ty: &ResourceType, lease: &Lease) -> Reply<Lease> {
        self.at_home(call!(renew_ephemeral(ty, lease))).await
    }

    async fn close_ephemeral(&self, ty: &ResourceType, lease: &Lease) -> Reply<()> {
        self.at_home(call!(close_ephemeral(ty, lease))).await
    }

    async fn plan_action(&self, ty: &ResourceType, config: &Value) -> Reply<()> {
        self.at_home(call!(plan_action(ty, config))).await
    }

    async fn invoke_action(
        &self,
        ty: &ResourceType,
        config: &Value,
        progress: &(dyn Fn(String) + Send + Sync),
    ) -> Reply<()> {
        self.at_home(call!(invoke_action(ty, config, progress))).await
    }

    async fn list(&self, ty: &ResourceType, request: ListRequest<'_>) -> Reply<Vec<Found>> {
        self.at_home(call!(list(ty, request))).await
    }

    async fn generate_config(&self, ty: &ResourceType, value: &Value) -> Reply<Value> {
        self.at_home(call!(generate_config(ty, value))).await
    }

    fn request_log(&self) -> Option<&RequestLog> {
        self.own_process().or_else(|| process_of(self.shared.get()?))?.request_log()
    }

    /// If its own process has failed to start or to be configured, the next call should get another.
    fn is_alive(&self) -> bool {
        let outcomes = [&self.started, &self.configured].into_iter().filter_map(|it| it.get()?.peek());
        outcomes.into_iter().all(|it| it.value.as_ref().is_some_and(|process| process.is_alive()))
    }

    /// While stacks plan, only the whole run is interrupted.
    async fn interrupt(&self) {
        let shared = self.shared.get().filter(|_| !self.terms.shared.is_closed()).and_then(|it| process_of(it));
        for process in self.own_process().into_iter().chain(shared) {
            process.interrupt().await;
        }
    }

    async fn shut_down(&self) {
        if let Some(process) = self.own_process() {
            process.shut_down().await;
        }
    }
}
