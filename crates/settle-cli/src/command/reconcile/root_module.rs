//! Opens a loop's folder for one pass.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use settle_backend::file_error;
use settle_lifecycle::Policy;
use settle_project::providers::Providers;
use settle_project::{
    Parameters, Project, RootFolder, RunOptions, SETTINGS_FILE, Source, VariableSource, Warnings, WhenEmpty,
};
use settle_reconcile::folder::{Folder, Opened, Request, Watch};
use settle_state::Access;
use settle_syntax::Diagnostics;

use crate::arguments::SharedFlags;

pub struct RootModule {
    /// As it was given. It may be a symbolic link that is pointed at one checkout after another.
    path: PathBuf,
    /// The value of `path.cwd`, unless that is the folder itself.
    start_folder: Option<PathBuf>,
    pub parameters: Parameters,
    flags: SharedFlags,
    /// Of the latest pass.
    warnings: Option<Warnings>,
    /// The plugins stay from pass to pass, with their schemas, for as long as their builds are the installed ones.
    providers: Option<Providers>,
}

impl RootModule {
    pub fn new(path: PathBuf, start_folder: Option<PathBuf>, parameters: Parameters, flags: SharedFlags) -> Self {
        Self { path, start_folder, parameters, flags, warnings: None, providers: None }
    }

    /// What a pass reads besides the modules, be it written by a person or by `init`.
    fn watch_inputs(&self, root: &RootFolder, watch: &Watch) {
        [SETTINGS_FILE, ".terraform.lock.hcl"].iter().for_each(|name| watch.file(name));
        for source in &self.parameters.variables {
            if let VariableSource::File(name) = source {
                watch.file(name);
            }
        }
        let (backend_record, workspace, modules) = ("terraform.tfstate", "environment", "modules/modules.json");
        [backend_record, workspace, modules].iter().for_each(|name| watch.file(root.data_folder().join(name)));
    }
}

#[async_trait(?Send)]
impl Folder for RootModule {
    async fn open(&mut self, request: Request<'_>) -> Result<Opened, Diagnostics> {
        request.watch.folder(".");
        let folder =
            settle_sys::real_path(&self.path).map_err(|error| file_error("open the folder", &self.path, &error))?;
        let start_folder = self.start_folder.clone().unwrap_or_else(|| folder.clone());
        let root = RootFolder::new(folder, start_folder, self.parameters.clone(), request.stop.clone());
        let name = self.path.display().to_string();
        let root = root.reporting_outages(Arc::new(move |wait| {
            tracing::warn!(folder = name, seconds = wait.elapsed.as_secs(), cause = %wait, "the backend is away");
        }));
        self.warnings = Some(root.warnings.clone());
        self.watch_inputs(&root, request.watch);

        let files = root.files();
        let when_empty = WhenEmpty::Refuse { help: "put them back; to remove everything, run `settle destroy`" };
        let source = Source::Folder { files: &request.watch.around(&files), when_empty };
        let locked = Access::Locked { operation: "reconcile", timeout: Duration::ZERO };
        let access = if request.only_observes { Access::Read } else { locked };
        let (mut project, ledger) = Project::open(&root, source, access, None).await?;

        let kept = self.providers.clone().filter(|last| last.has_same_builds(&project.providers));
        project.providers = kept.unwrap_or(project.providers);
        self.providers = Some(project.providers.clone());
        let (pool, observer, deprecations) = (request.pool, request.observer, self.flags.deprecation);
        let options = RunOptions { pool, policy: Policy::CONVERGE, deprecations, host: project.host(&root)?, observer };
        Ok(Opened { run: project.start(&root, options).await?, ledger })
    }

    fn take_warnings(&mut self) -> Diagnostics {
        self.warnings.take().map(|warnings| warnings.take()).unwrap_or_default()
    }
}
