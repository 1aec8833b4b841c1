//! One face for all backends: their workspaces, and the ledger of each.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use settle_state::{Access, Backup, Input, Keeping, Ledger, LocalStorage, LockInfo, Storage};
use settle_syntax::{Diagnostic, Diagnostics};
use settle_sys::is_same_file;
use tokio_util::sync::CancellationToken;

use crate::http::Http;
use crate::local::Local;
use crate::pg::Pg;
use crate::remote::{Attempt, Remote};
use crate::storage::RemoteStorage;
use crate::{BackendSettings, OnBackendWait};

pub const DEFAULT_WORKSPACE: &str = "default";
/// Where a state goes that its backend would not take.
const REFUGE: &str = "errored.tfstate";

#[derive(Clone)]
pub struct Backend(Place);

#[derive(Clone)]
enum Place {
    Local(Local),
    Remote(Arc<dyn Remote>),
}

/// How to open a state.
pub struct Opening<'a> {
    pub workspace: &'a str,
    pub access: Access<'a>,
    /// A state that cannot be saved goes in here. Empty for the working folder.
    pub folder: &'a Path,
    /// The journal of a remote state goes in here.
    pub data_folder: &'a Path,
    /// Ends the wait for a lock.
    pub stop: &'a CancellationToken,
    /// Everything that is stored passes through what this returns, which is the place for encryption.
    pub wrap: &'a dyn Fn(Box<dyn Storage>) -> Box<dyn Storage>,
    /// Is told if the lock stays behind when the ledger is dropped.
    pub on_stuck_lock: Box<dyn Fn(Diagnostic)>,
    pub on_wait: OnBackendWait,
    /// What a local state begins with, in place of what its file holds.
    pub input: Option<Input>,
    /// Of a local state.
    pub backup: Backup,
}

impl Backend {
    /// Checks the settings. Nothing is sent until a state is needed.
    pub fn new(settings: &BackendSettings) -> Result<Self, Diagnostic> {
        let arguments = settings.arguments();
        Ok(Self(match settings.kind() {
            "consul" => Place::Remote(Arc::new(crate::consul::Consul::new(arguments)?)),
            #[cfg(feature = "kubernetes")]
            "kubernetes" => Place::Remote(Arc::new(crate::kubernetes::Kubernetes::new(arguments)?)),
            #[cfg(feature = "gcp")]
            "gcs" => Place::Remote(Arc::new(crate::gcs::Gcs::new(arguments)?)),
            #[cfg(feature = "azure")]
            "azurerm" => Place::Remote(Arc::new(crate::azurerm::Azurerm::new(arguments)?)),
            "http" => Place::Remote(Arc::new(Http::new(arguments)?)),
            "pg" => Place::Remote(Arc::new(Pg::new(arguments)?)),
            #[cfg(feature = "aws")]
            "s3" => Place::Remote(Arc::new(crate::s3::S3::new(arguments)?)),
            "local" => Place::Local(Local::new(arguments)?),
            kind => return Err(settle_service::left_out(arguments.owner, feature_of(kind))),
        }))
    }

    /// The same for a root module in `folder`, from which its relative paths start.
    pub fn of_folder(settings: &BackendSettings, folder: &Path) -> Result<Self, Diagnostic> {
        Ok(Self::new(&settings.with_files_in(folder))?.within(folder))
    }

    /// Puts one file in place of every workspace's state, as `-state` asks.
    pub fn with_state_file(self, file: PathBuf) -> Result<Self, Diagnostic> {
        let Place::Local(mut local) = self.0 else {
            return Err(Diagnostic::error("-state cannot be used with a remote backend")
                .help("leave it out; `settle state pull` and `settle state push` exchange the state with a file"));
        };
        local.forced_state = Some(file);
        Ok(Self(Place::Local(local)))
    }

    /// Has the paths of local states start from `folder`, in place of the working folder.
    fn within(self, folder: &Path) -> Self {
        match self.0 {
            Place::Local(local) => Self(Place::Local(local.within(folder))),
            remote => Self(remote),
        }
    }

    pub fn is_remote(&self) -> bool {
        matches!(self.0, Place::Remote(_))
    }

    /// The path or address of a workspace's state.
    pub fn locate(&self, workspace: &str) -> String {
        match &self.0 {
            Place::Local(local) => local.state_file(workspace).display().to_string(),
            Place::Remote(remote) => remote.locate(workspace),
        }
    }

    /// Whether another machine may locate this same state at `place`, through its own agent or tunnel.
    pub fn may_also_be_at(&self, workspace: &str, place: &str) -> bool {
        let Place::Remote(remote) = &self.0 else { return false };
        remote.place_within_cluster(workspace).is_some_and(|end| place.ends_with(&end))
    }

    pub fn check_workspace(&self, workspace: &str) -> Result<(), Diagnostic> {
        match &self.0 {
            Place::Remote(remote) if workspace != DEFAULT_WORKSPACE && !remote.has_workspaces() => {
                Err(Diagnostic::error(format!("the `http` backend has one state, and no workspace `{workspace}`"))
                    .help("use the default workspace, with an `address` for each state"))
            }
            _ => Ok(()),
        }
    }

    /// The default workspace, and then the others in order.
    pub async fn workspaces(&self) -> Result<Vec<String>, Diagnostic> {
        let listed = match &self.0 {
            Place::Local(local) => local.workspaces(),
            Place::Remote(remote) => remote.workspaces().await,
        };
        let mut names = listed.map_err(|error| self.failure("list the workspaces of", DEFAULT_WORKSPACE, &error))?;
        names.retain(|name| name != DEFAULT_WORKSPACE);
        names.sort();
        names.insert(0, DEFAULT_WORKSPACE.to_owned());
        Ok(names)
    }

    /// Makes a workspace show in the list. `ledger` is its own.
    pub async fn create_workspace(&self, workspace: &str, ledger: &Ledger) -> Result<(), Diagnostic> {
        match &self.0 {
            Place::Local(local) => {
                fs::create_dir_all(local.folder(workspace)).map_err(|error| self.failure("create", workspace, &error))
            }
            Place::Remote(_) => ledger.checkpoint().await,
        }
    }

    pub async fn delete_workspace(&self, workspace: &str) -> Result<(), Diagnostic> {
        let deleted = match &self.0 {
            Place::Local(local) => fs::remove_dir_all(local.folder(workspace)),
            Place::Remote(remote) => remote.delete(workspace).await,
        };
        deleted.map_err(|error| self.failure("delete", workspace, &error))
    }

    /// The state as it is stored, which is empty if there is none.
    pub async fn read(&self, workspace: &str) -> Result<Vec<u8>, Diagnostic> {
        self.check_workspace(workspace)?;
        let bytes = match &self.0 {
            Place::Local(local) => LocalStorage::read(&local.state_file(workspace)),
            Place::Remote(remote) => remote.read(workspace).await,
        };
        bytes.map_err(|error| self.failure("read", workspace, &error))
    }

    /// The lock, if one is asked for, lasts until the ledger is dropped. A remote one needs a multi-thread runtime.
    pub async fn open(&self, mut opening: Opening<'_>, warnings: &mut Diagnostics) -> Result<Ledger, Diagnostic> {
        let Opening { workspace, access, folder, stop, wrap, .. } = opening;
        let input = opening.input.take();
        self.check_workspace(workspace)?;
        let storage: Box<dyn Storage> = match &self.0 {
            Place::Local(local) => {
                let storage = stop.run_until_cancelled(LocalStorage::open(&local.state_file(workspace), access)).await;
                Box::new(storage.ok_or_else(interrupted)??.with_backup(opening.backup))
            }
            Place::Remote(remote) => Box::new(RemoteStorage::open(remote.clone(), opening).await?),
        };
        let refuge = folder.join(REFUGE);
        let refuge = match storage.is_writable() && !is_same_file(storage.name(), &refuge) {
            true => Some(wrap(Box::new(LocalStorage::open(&refuge, Access::Unlocked).await?))),
            false => None,
        };
        let is_rationed = matches!(&self.0, Place::Remote(remote) if remote.rations_writes());
        let keeping = Keeping { is_remote: self.is_remote(), is_rationed, refuge, input };
        Ledger::open_with(wrap(storage), keeping, warnings).await
    }

    /// Lifts the lock with this ID, whoever took it.
    pub async fn force_unlock(&self, workspace: &str, id: &str) -> Result<(), Diagnostic> {
        self.check_workspace(workspace)?;
        let name = self.locate(workspace);
        let refusal = |help| Diagnostic::error(format!("{name} has no lock that can be lifted")).help(help);
        let Place::Remote(remote) = &self.0 else {
            return Err(refusal("the lock on a local state ends with the process that holds it"));
        };
        if let Some(reason) = remote.why_no_forced_unlock() {
            return Err(refusal(reason));
        }
        match remote.unlock(workspace, &LockInfo { id: id.to_owned(), ..LockInfo::new("force-unlock", &name) }).await {
            Ok(true) => Ok(()),
            Ok(false) => Err(refusal("if a run was refused, check that this is its folder and its workspace")),
            Err(error) => Err(self.failure("unlock", workspace, &error).help("check the ID, and your access")),
        }
    }

    /// The lock that another run has on a state, if that is one which can be lifted. A free lock is taken for a moment.
    pub async fn liftable_lock(&self, workspace: &str) -> Result<Option<LockInfo>, Diagnostic> {
        self.check_workspace(workspace)?;
        let Place::Remote(remote) = &self.0 else { return Ok(None) };
        if remote.why_no_forced_unlock().is_some() {
            return Ok(None);
        }
        let lock = LockInfo::new("force-unlock", &self.locate(workspace));
        let lock =
            match remote.try_lock(workspace, &lock).await.map_err(|error| self.failure("lock", workspace, &error))? {
                Attempt::HeldBy(holder) => return Ok(Some(*holder)),
                Attempt::Taken => lock,
                Attempt::TakenAs(id) => LockInfo { id, ..lock },
            };
        remote.unlock(workspace, &lock).await.map(|_| None).map_err(|error| self.failure("unlock", workspace, &error))
    }

    fn failure(&self, verb: &str, workspace: &str, error: &io::Error) -> Diagnostic {
        let help = if self.is_remote() { REMOTE_HELP } else { FILE_HELP };
        Diagnostic::error(format!("cannot {verb} `{}`", self.locate(workspace))).detail(error.to_string()).help(help)
    }
}

pub(crate) const REMOTE_HELP: &str = "check the backend's settings, your credentials and the network";
const FILE_HELP: &str = "check the path and its permissions";

pub(crate) fn interrupted() -> Diagnostic {
    Diagnostic::error("interrupted before anything was changed").help("run the command again when you are ready")
}

pub fn file_error(verb: &str, path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::error(format!("cannot {verb} `{}`", path.display())).detail(error.to_string()).help(FILE_HELP)
}

/// Whether tofu stores an empty state wherever it finds none, so that its users never see that one is missing.
pub fn starts_empty(kind: &str, workspace: &str) -> bool {
    match kind {
        "azurerm" | "gcs" | "kubernetes" => true,
        "consul" | "pg" | "s3" => workspace != DEFAULT_WORKSPACE,
        _ => false,
    }
}

fn feature_of(kind: &str) -> &str {
    match kind {
        "s3" => "aws",
        "gcs" => "gcp",
        "azurerm" => "azure",
        other => other,
    }
}
