//! Providers that run as processes of their own and speak gRPC.
//!
//! All I/O happens in spawned tasks. A caller may therefore block its thread on one call while others that it
//! began are not being polled.

mod catalog;
mod channel;
mod collection;
mod connection;
mod grpc;
mod handshake;
mod instance;
mod log;
mod output;
mod process;
mod protocol;
mod schema_cache;
mod schema_decoding;
mod schema_environment;
mod streams;
mod transport;
mod values;
mod wire;

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use tokio::sync::Mutex;
use tokio_util::task::AbortOnDropHandle;

use self::catalog::Catalog;
use self::connection::Connection;
use self::instance::Instance;
use self::process::Program;
use self::protocol::{Method, Protocol};
use self::schema_cache::CacheEntry;
pub use self::schema_cache::SchemaCache;
use crate::{Problem, Provider, ProviderFactory, Schemas};

/// A provider's executable. Its processes end when they are dropped, and with the engine at the latest.
pub struct PluginFactory {
    version: String,
    plugin: Arc<Plugin>,
}

struct Plugin {
    program: Program,
    cache: Option<SchemaCache>,
    learned: Mutex<Learned>,
}

#[derive(Default)]
struct Learned {
    catalog: Option<Arc<Catalog>>,
    /// The process that was started to ask for the schemas, until an instance takes it.
    spare: Option<Connection>,
}

impl PluginFactory {
    /// `name` is the provider's type, as in `aws`. Its processes run in `working_folder`.
    pub fn new(
        executable: PathBuf,
        name: &str,
        version: String,
        working_folder: PathBuf,
        cache: Option<SchemaCache>,
    ) -> Self {
        // A relative path would be looked up from the plugin's working folder.
        let executable = std::path::absolute(&executable).unwrap_or(executable);
        let program = Program { executable, name: name.into(), working_folder, is_stateless: false };
        Self { version, plugin: Arc::new(Plugin { program, cache, learned: Mutex::default() }) }
    }

    /// Says whether it is [known to be stateless](ProviderFactory::is_stateless).
    pub fn stateless(mut self, is_stateless: bool) -> Self {
        // Nothing shares it before its first use.
        if let Some(plugin) = Arc::get_mut(&mut self.plugin) {
            plugin.program.is_stateless = is_stateless;
        }
        self
    }
}

#[async_trait]
impl ProviderFactory for PluginFactory {
    fn version(&self) -> String {
        self.version.clone()
    }

    fn is_stateless(&self) -> bool {
        self.plugin.program.is_stateless
    }

    async fn schemas(&self) -> Result<Arc<dyn Schemas>, Problem> {
        let plugin = self.plugin.clone();
        Ok(in_task(async move { plugin.catalog().await }).await?)
    }

    async fn start(&self) -> Result<Arc<dyn Provider>, Problem> {
        let plugin = self.plugin.clone();
        Ok(Arc::new(in_task(async move { plugin.instance().await }).await?))
    }
}

impl Plugin {
    async fn catalog(&self) -> Result<Arc<Catalog>, Problem> {
        let mut learned = self.learned.lock().await;
        if let Some(catalog) = &learned.catalog {
            return Ok(catalog.clone());
        }
        let entry = self.cache.as_ref().and_then(|cache| CacheEntry::new(cache, &self.program.executable));
        let shared = entry.as_ref().map(CacheEntry::shared).unwrap_or_default();
        let mut shared = shared.lock().await;
        let cached = shared.upgrade().or_else(|| Catalog::new(entry.as_ref()?.load()?).ok().map(Arc::new));
        let catalog = match cached {
            Some(catalog) => catalog,
            None => {
                let connection = Connection::open(&self.program).await?;
                let description = describe(&connection).await?;
                if let Some(entry) = entry.as_ref().filter(|entry| entry.is_current()) {
                    entry.store(&description);
                }
                learned.spare = Some(connection);
                Arc::new(Catalog::new(description).map_err(|reason| self.unreadable_schema(reason))?)
            }
        };
        if entry.is_some_and(|entry| entry.is_current()) {
            *shared = Arc::downgrade(&catalog);
        }
        Ok(learned.catalog.insert(catalog).clone())
    }

    async fn instance(&self) -> Result<Instance, Problem> {
        let catalog = self.catalog().await?;
        let spare = self.learned.lock().await.spare.take();
        if let Some(connection) = spare.filter(Connection::is_alive) {
            return Ok(Instance::new(connection, catalog));
        }
        let connection = Connection::open(&self.program).await?;
        if catalog.needs_schema_call {
            let _: wire::Nothing = connection.call(Method::Schemas, wire::Nothing {}).await?;
        }
        Ok(Instance::new(connection, catalog))
    }

    fn unreadable_schema(&self, reason: String) -> Problem {
        Problem::error(format!("the schema of the provider `{}` cannot be read", self.program.name), reason)
    }
}

async fn describe(connection: &Connection) -> Result<wire::Description, Problem> {
    let mut schemas: wire::SchemasReply = connection.call(Method::Schemas, wire::Nothing {}).await?;
    if let Some(error) = values::problems(std::mem::take(&mut schemas.remarks)).into_iter().find(Problem::is_error) {
        return Err(error);
    }
    let identities = connection.call_if_offered(Method::IdentitySchemas, wire::Nothing {}).await?;
    Ok(wire::Description { is_protocol_6: connection.protocol == Protocol::V6, schemas: Some(schemas), identities })
}

/// Runs `work` on the runtime's own threads, and cancels it if the caller goes away.
async fn in_task<T: Send + 'static>(
    work: impl Future<Output = Result<T, Problem>> + Send + 'static,
) -> Result<T, Problem> {
    // A caller that blocks from within a task never has its budget refilled.
    let result = tokio::task::unconstrained(AbortOnDropHandle::new(tokio::spawn(work))).await;
    result.unwrap_or_else(|error| Err(crash("a call to a provider was cut short".into(), error.to_string())))
}

fn crash(summary: String, detail: String) -> Problem {
    Problem { is_crash: true, ..Problem::error(summary, detail) }
}
