//! `settle reconcile`: a loop for each folder. Those that are named each get a thread of its own, since an engine may block its thread.

mod root_module;
mod stacks;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::thread;

use settle_backend::file_error;
use settle_reconcile::folder::{FolderMetrics, Loop, LoopOptions, Metrics};
use settle_reconcile::{Health, serve, start_logging};
use settle_stacks::Roster;
use settle_syntax::Diagnostic;
use tokio::runtime::Handle;

use self::root_module::RootModule;
use super::context::Context;
use super::exit::{CommandResult, Exit};
use crate::arguments::ReconcileFlags;
use crate::stack;

pub async fn run(context: &Context, flags: &ReconcileFlags) -> CommandResult {
    let folders = if flags.folders.is_empty() { &[PathBuf::from(".")] } else { flags.folders.as_slice() };
    check_flags(context, folders)?;
    check_folders(folders)?;
    let options = LoopOptions {
        interval: flags.interval,
        allows_destroy: flags.allow_destroy,
        only_observes: flags.observe,
        parallelism: context.flags.parallelism.map(usize::from),
    };
    let roster = flags.all.then(|| Roster::new(context.root.clone(), options)).transpose()?;
    start_logging(crate::stdio::errors);
    let health = Health::default();
    let metrics = Metrics::new(health.clone());
    let names = roster
        .as_ref()
        .map_or_else(|| folders.iter().map(|it| it.to_string_lossy().into_owned()).collect(), |it| it.stacks());
    let measured: Vec<FolderMetrics> = names.iter().map(|name| metrics.of_folder(name)).collect();
    if let Some(address) = &flags.listen {
        serve(address, metrics.registry(), health).await?;
    }
    if let Some(roster) = roster {
        stacks::run(context, &roster, options, &metrics).await;
        return Ok(Exit::Success);
    }
    let started: Vec<_> = folders.iter().zip(measured).map(|(path, it)| start(context, path, options, it)).collect();
    let mut exit = Exit::Success;
    for thread in started {
        // A panic has printed its own message.
        if thread.map_err(|error| context.report(error.into())).ok().is_none_or(|thread| thread.join().is_err()) {
            exit = Exit::Failure;
        }
    }
    Ok(exit)
}

fn start(
    context: &Context,
    path: &Path,
    options: LoopOptions,
    metrics: FolderMetrics,
) -> Result<thread::JoinHandle<()>, Diagnostic> {
    let (parameters, flags) = (context.root.parameters.clone(), context.flags.clone());
    let (stop, runtime) = (context.root.stop.clone(), Handle::current());
    // The working folder is this run's own, so `path.cwd` is what it is for every other command.
    let start_folder = (path == Path::new(".")).then(|| context.root.start_folder.clone());
    let (owned_path, stops_all) = (path.to_owned(), stop.clone().drop_guard());
    let run = move || {
        // A loop ends early only by a fault in settle. The process then exits, for its supervisor to start it again.
        let _stops_all = stops_all;
        let folder = RootModule::new(owned_path.clone(), start_folder, parameters, flags);
        runtime.block_on(Loop::new(folder, owned_path, options, metrics, stop).run());
    };
    stack::deep_thread("reconcile").spawn(run).map_err(|error| {
        Diagnostic::error(format!("cannot start the loop for `{}`: {error}", path.display()))
            .help("raise the limits on threads and virtual memory, or give each process fewer folders")
    })
}

fn check_flags(context: &Context, folders: &[PathBuf]) -> Result<(), Diagnostic> {
    if !context.flags.lock {
        let error = Diagnostic::error("-lock=false cannot go with reconcile");
        return Err(error.help("leave it out: the lock keeps a loop and a person's apply apart"));
    }
    let paths = [("-state", context.flags.state.clone()), ("TF_DATA_DIR", Some(context.root.data_folder()))];
    match paths.iter().find(|(_, path)| folders.len() > 1 && path.as_deref().is_some_and(Path::is_absolute)) {
        Some((name, _)) => Err(Diagnostic::error(format!("{name} is an absolute path, which the folders would share"))
            .help("give a relative path, which starts from each folder")),
        None => Ok(()),
    }
}

fn check_folders(folders: &[PathBuf]) -> Result<(), Diagnostic> {
    let mut seen = BTreeMap::new();
    for folder in folders {
        let real = folder.read_dir().and_then(|_| folder.canonicalize());
        if let Some(other) = seen.insert(real.map_err(|error| file_error("open the folder", folder, &error))?, folder) {
            let error = Diagnostic::error(format!("`{}` and `{}` are one folder", other.display(), folder.display()));
            return Err(error.help("name each folder once"));
        }
    }
    Ok(())
}
