//! Opens a loop's folder for one pass, as other commands open the working folder.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use settle_config::Config;
use settle_reconcile::folder::{Folder, Opened, Request, Watch};
use settle_state::{Access, State};
use settle_syntax::{Diagnostic, Diagnostics};

use crate::backend::file_error;
use crate::command::Context;
use crate::command::context::Origin;
use crate::command::session::{SETTINGS_FILE, Session, read_settings};
use crate::providers::{self, Factories};

pub struct RootModule {
    /// As it was given. It may be a symbolic link that is pointed at one checkout after another.
    path: PathBuf,
    /// The value of `path.cwd`, unless that is the folder itself.
    original_folder: Option<PathBuf>,
    origin: Origin,
    /// Of the latest pass.
    context: Option<Context>,
    /// The plugins stay from pass to pass, with their schemas, for as long as these builds are the installed ones.
    builds: Builds,
    factories: Factories,
}

/// The folder that the plugins work in, and each executable with the time at which it was written.
type Builds = Option<(PathBuf, Vec<(PathBuf, Option<SystemTime>)>)>;

impl RootModule {
    pub fn new(path: PathBuf, original_folder: Option<PathBuf>, origin: Origin) -> Self {
        Self { path, original_folder, origin, context: None, builds: None, factories: Factories::new() }
    }

    async fn open_in(&mut self, context: &Context, request: Request<'_>) -> Result<Opened, Diagnostics> {
        watch_inputs(context, request.watch);
        let (assignments, folders) = (context.assignments()?, context.install_folders());
        let files = folders.files();
        let config = context.load(&request.watch.around(&files), &|it| Some(assignments.input(it).ok()??.value))?;
        if config.files.is_empty() {
            let error = Diagnostic::error(format!("no configuration files in {}", context.folder.display()));
            return Err(error.help("put them back; to remove everything, run `settle destroy`").into());
        }
        let (settings, mut diagnostics) = (read_settings(context)?, Diagnostics::default());
        let variables = assignments.inputs(&config.root().variables, &mut diagnostics);
        context.check(diagnostics)?;

        let locked = Access::Locked { operation: "reconcile", timeout: Duration::ZERO };
        let access = if request.only_observes { Access::Read } else { locked };
        let ledger = context.open_state(&config, &context.backend(&config)?, &context.workspace()?, access).await?;
        let (providers, current) = self.providers(context, &config, &ledger.state())?;
        let session = Session { config: Arc::new(config), variables, settings, providers, converge: true };
        let setup = session.setup(context, session.host(context)?, request.observer)?;
        // Only now, since the loop learns of a change from a pass that opens.
        let has_other_providers = self.builds != current;
        (self.builds, self.factories) = (current, session.providers);
        Ok(Opened { setup, ledger, has_other_providers })
    }

    fn providers(&self, context: &Context, config: &Config, state: &State) -> Result<(Factories, Builds), Diagnostics> {
        let folders = context.install_folders();
        let installed = folders.installed(&providers::requirements(config, state))?;
        let written = |path: &PathBuf| path.metadata().and_then(|metadata| metadata.modified()).ok();
        let executables = installed.values().map(|it| (it.executable.clone(), written(&it.executable))).collect();
        let builds = Some((folders.folder.clone(), executables));
        context.check(installed.values().filter_map(providers::override_warning).collect::<Diagnostics>())?;
        let factories =
            if builds == self.builds { self.factories.clone() } else { providers::factories(&folders, installed) };
        Ok((factories, builds))
    }
}

#[async_trait(?Send)]
impl Folder for RootModule {
    async fn open(&mut self, request: Request<'_>) -> Result<Opened, Diagnostics> {
        request.watch.folder(".");
        let folder = self.path.canonicalize().map_err(|error| file_error("open the folder", &self.path, &error))?;
        let mut context = Context::in_folder(self.origin.clone(), folder, request.stop.clone());
        context.original_folder = self.original_folder.clone().unwrap_or_else(|| context.folder.clone());
        let opened = self.open_in(&context, request).await;
        self.context = Some(context);
        opened
    }

    fn take_warnings(&mut self) -> Diagnostics {
        self.context.take().map(|context| context.with_unreported(Diagnostics::default())).unwrap_or_default()
    }
}

/// What a pass reads besides the modules, be it written by a person or by `init`.
fn watch_inputs(context: &Context, watch: &Watch) {
    [SETTINGS_FILE, ".terraform.lock.hcl"].iter().for_each(|name| watch.file(name));
    context.flags.var_file.iter().for_each(|name| watch.file(name));
    let (backend_record, workspace, modules) = ("terraform.tfstate", "environment", "modules/modules.json");
    [backend_record, workspace, modules].iter().for_each(|name| watch.file(context.data_folder().join(name)));
}
