//! What stacks share of their providers: the lanes of an account, and while they validate or plan, its process.

mod accounts;
mod folder;
mod lodger;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures::FutureExt;
use futures::future::{BoxFuture, Shared, join_all};
use settle_address::ProviderSource;
use settle_project::{Project, RootFolder};
use settle_provider::{Problem, Provider, ProviderFactory, Reply};
use settle_syntax::Diagnostics;
use settle_value::Value;
use tempfile::TempDir;

pub use self::accounts::AccountBook;
use self::folder::Folder;
use self::lodger::Lodging;

/// Besides the logical ones, these open no file of their working folder unless an argument or a variable names it.
const INDIFFERENT_TO_FOLDER: [&str; 5] = ["aws", "azuread", "azurerm", "google", "google-beta"];
/// Configured processes that no stack is using, and that are kept for one that may come.
const MOST_IDLE: usize = 3;

/// A process that is being started, and perhaps configured. Whoever waits for it drives it, so a caller that blocks the
/// thread cannot be stuck behind one that is not being polled.
type Starting = Shared<BoxFuture<'static, Reply<Arc<dyn Provider>>>>;

/// The processes that stacks may share. They run in an empty folder, and are never asked to write.
pub struct Commons {
    folder: TempDir,
    /// Absent once it is closed.
    providers: Mutex<Option<BTreeMap<ProviderSource, Arc<Builds>>>>,
}

/// The builds of one provider, by fingerprint.
#[derive(Default)]
struct Builds(Mutex<BTreeMap<String, Arc<SharedBuild>>>);

struct SharedBuild {
    factory: Arc<dyn ProviderFactory>,
    processes: Mutex<Processes>,
    /// Whoever uses its processes holds a clone.
    presence: Arc<()>,
}

#[derive(Default)]
struct Processes {
    /// For validation. The first configuration takes it over.
    general: Option<Starting>,
    is_general_taken: bool,
    /// The one that was last asked for comes last. A stack that uses one holds its `Arc`.
    configured: Vec<(Value, Arc<Starting>)>,
    is_closed: bool,
}

pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Commons {
    /// With one stack, or without a folder for its processes, nothing is shared.
    pub fn open(stacks: usize) -> Option<Self> {
        let folder = (stacks > 1).then(|| tempfile::Builder::new().prefix("settle-").tempdir())?.ok()?;
        Some(Self { folder, providers: Mutex::new(Some(BTreeMap::new())) })
    }

    /// Has a stack's providers use a shared process wherever that gives the same answers.
    pub fn admit(&self, project: &mut Project, root: &RootFolder) -> Result<(), Diagnostics> {
        let (settings, providers) = (root.settings(project.settings_file.as_ref())?, &mut project.providers);
        let mut shared = locked(&self.providers);
        let Some(shared) = shared.as_mut() else { return Ok(()) };
        for (source, own) in providers.factories.clone() {
            let folder = (!source.is_logical()).then(|| Folder::new(&root.path));
            let may_share = is_indifferent(&source) && !folder.as_ref().is_some_and(|it| it.bears_on_login(&source));
            let Some(fingerprint) = providers.fingerprint(&source).filter(|_| may_share) else { continue };
            let Some(factory) = providers.running_in(&source, self.folder.path()) else { continue };
            let new_build = || Arc::new(SharedBuild { factory, processes: Mutex::default(), presence: Arc::default() });
            let builds = shared.entry(source.clone()).or_default().clone();
            let build = locked(&builds.0).entry(fingerprint).or_insert_with(new_build).clone();
            providers.factories.insert(source, Arc::new(Lodging::new(builds, build, own, folder, settings.clone())));
        }
        Ok(())
    }

    /// Ends its processes. All further calls go to each stack's own.
    pub async fn close(&self) {
        let providers = locked(&self.providers).take().unwrap_or_default();
        let builds = providers.values().flat_map(|builds| std::mem::take(&mut *locked(&builds.0)).into_values());
        let closed = || Processes { is_closed: true, ..Processes::default() };
        let all = builds.map(|build| std::mem::replace(&mut *locked(&build.processes), closed()));
        let started: Vec<Starting> = all
            .flat_map(|it| it.configured.into_iter().map(|(_, it)| Starting::clone(&it)).chain(it.general))
            .collect();
        join_all(started.iter().filter_map(|it| it.peek()?.value.as_ref()).map(|process| process.shut_down())).await;
    }
}

fn is_indifferent(source: &ProviderSource) -> bool {
    let is_official = source.is_public() && matches!(&*source.namespace, "hashicorp" | "opentofu");
    source.is_logical() || (is_official && INDIFFERENT_TO_FOLDER.contains(&&*source.name))
}

impl Builds {
    /// Where lock files have drifted apart, every version would otherwise keep its memory to the end of the run.
    fn end_unused(&self) {
        for build in locked(&self.0).values().filter(|build| Arc::strong_count(&build.presence) == 1) {
            *locked(&build.processes) = Processes::default();
        }
    }
}

impl SharedBuild {
    fn is_closed(&self) -> bool {
        locked(&self.processes).is_closed
    }

    fn general(&self) -> Option<Starting> {
        let mut processes = locked(&self.processes);
        (!processes.is_closed).then(|| processes.general.get_or_insert_with(|| start(&self.factory)).clone())
    }

    fn configured(&self, config: &Value) -> Option<Arc<Starting>> {
        let mut processes = Some(locked(&self.processes)).filter(|it| !it.is_closed)?;
        let position = processes.configured.iter().position(|(known, _)| known == config);
        let process = position.map(|at| processes.configured.remove(at).1).unwrap_or_else(|| {
            let spare = processes.general.clone().filter(|_| !std::mem::replace(&mut processes.is_general_taken, true));
            Arc::new(configure(spare.unwrap_or_else(|| start(&self.factory)), config.clone()))
        });
        processes.configured.push((config.clone(), process.clone()));
        let is_idle = |process: &Arc<Starting>| Arc::strong_count(process) == 1;
        let mut surplus = processes.configured.iter().filter(|(_, it)| is_idle(it)).count().saturating_sub(MOST_IDLE);
        processes.configured.retain(|(_, it)| {
            let goes = surplus > 0 && is_idle(it);
            surplus -= usize::from(goes);
            !goes
        });
        Some(process)
    }
}

fn start(factory: &Arc<dyn ProviderFactory>) -> Starting {
    let factory = factory.clone();
    async move { factory.start().await.map_or_else(Reply::failed, Reply::ok) }.boxed().shared()
}

/// The reply has the warnings of configuring.
fn configure(starting: Starting, config: Value) -> Starting {
    let configuring = async move {
        let started = starting.await;
        let Some(process) = started.value.clone() else { return started };
        // An older provider fills in its defaults only when it validates.
        let validated = process.validate_provider(&config).await;
        let reply = if validated.has_errors() { validated } else { process.configure(&config).await };
        Reply { value: (!reply.problems.iter().any(Problem::is_error)).then_some(process), problems: reply.problems }
    };
    configuring.boxed().shared()
}
