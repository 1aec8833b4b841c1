//! Tells when the files that a pass has read are no longer what it read.
//!
//! It polls by path and judges by content. That sees a save by rename, a swapped symbolic link and a network file
//! system alike, and takes no notice of a file that is written again unchanged.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use settle_config::{Files, ModuleRequest};
use settle_engine::Plan;
use settle_syntax::{Diagnostic, SourceFile};
use settle_sys::Stamp;
use sha2::{Digest, Sha256};
use tokio::time::{Instant, sleep, sleep_until};

const POLL: Duration = Duration::from_millis(400);
/// Longer than an editor takes between moving a file away and writing its successor.
const QUIET: Duration = Duration::from_millis(200);

pub struct Watch {
    root: PathBuf,
    /// The names of the configuration files in each module's folder.
    folders: RefCell<BTreeMap<PathBuf, BTreeSet<String>>>,
    sources: RefCell<BTreeMap<PathBuf, Seen>>,
    /// What functions such as `templatefile` have read. A pass may write these itself.
    data: RefCell<BTreeMap<PathBuf, Seen>>,
    last_read: Cell<Instant>,
    /// The digests of the last sources that were seen to be at rest. Those need no second wait, under the lock.
    steady: RefCell<Vec<(PathBuf, String)>>,
    /// A change was seen, and no pass has begun since.
    is_edited: Cell<bool>,
}

struct Seen {
    /// As in a plan: SHA-256, or empty for a file that cannot be read.
    digest: String,
    /// While this stays the same the file is not read again. The first poll sets it, since a write just after the
    /// digest may fall in the same tick of the file system's clock.
    stamp: Option<Stamp>,
}

impl Watch {
    pub(super) fn new(root: PathBuf) -> Self {
        let (folders, sources, data, steady, is_edited) = Default::default();
        Self { root, folders, sources, data, last_read: Cell::new(Instant::now()), steady, is_edited }
    }

    /// Watches a file, which need not exist. Paths start from the root module.
    pub fn file(&self, path: impl AsRef<Path>) {
        self.sources.borrow_mut().entry(self.root.join(path)).or_insert_with_key(|path| Seen::new(digest(path)));
        self.last_read.set(Instant::now());
    }

    /// Watches a module's folder: its configuration and its files of variables, and any that are added.
    pub fn folder(&self, path: impl AsRef<Path>) {
        let (path, full) = (path.as_ref(), self.root.join(&path));
        if !self.folders.borrow().contains_key(&full) {
            let names = configuration_in(&full);
            names.iter().for_each(|name| self.file(path.join(name)));
            self.folders.borrow_mut().insert(full, names);
            self.last_read.set(Instant::now());
        }
    }

    /// `files`, with each folder watched from just before the loader lists it, be the configuration sound or not.
    pub fn around<'a>(&'a self, files: &'a dyn Files) -> impl Files + 'a {
        Watched { watch: self, files }
    }

    /// The files of functions stay, in case this pass does not get far enough to name them.
    pub(super) fn begin_pass(&self) {
        self.folders.take();
        self.sources.take();
        refresh(&self.data);
        self.is_edited.set(false);
    }

    pub(super) fn note_files_read(&self, plan: &Plan) {
        let mut earlier = self.data.take();
        let read = plan.files_read.iter().chain(&plan.secret_files_read).map(|(name, digest)| {
            let path = self.root.join(name);
            let same = earlier.remove(&path).filter(|seen| seen.digest == *digest);
            (path, same.unwrap_or_else(|| Seen::new(digest.clone())))
        });
        self.data.replace(read.collect());
    }

    /// Whether this pass has read a configuration that was being saved, or that has been edited since.
    pub(super) async fn is_outdated(&self) -> bool {
        let read: Vec<_> = self.sources.borrow().iter().map(|(path, it)| (path.clone(), it.digest.clone())).collect();
        if read != *self.steady.borrow() {
            sleep_until(self.last_read.get() + QUIET).await;
        }
        match self.refresh_sources() {
            true => self.is_edited.set(true),
            false => drop(self.steady.replace(read)),
        }
        self.is_edited.get()
    }

    /// Returns `true` once an edit has come to rest, or else whether there was one when `longest` has passed.
    pub(super) async fn wait_for_edit(&self, longest: Duration) -> bool {
        let edit = async {
            loop {
                sleep(if self.is_edited.get() { QUIET } else { POLL }).await;
                let has_changed = self.refresh_sources() | refresh(&self.data);
                if self.is_edited.replace(has_changed || self.is_edited.get()) && !has_changed {
                    return;
                }
            }
        };
        drop(tokio::time::timeout(longest, edit).await);
        self.is_edited.get()
    }

    /// Whether anything has changed since the last look.
    fn refresh_sources(&self) -> bool {
        let mut has_changed = refresh(&self.sources);
        for (folder, names) in self.folders.borrow_mut().iter_mut() {
            let current = configuration_in(folder);
            let added = current.difference(names).map(|name| folder.join(name));
            self.sources.borrow_mut().extend(added.map(|path| (path.clone(), Seen::new(digest(&path)))));
            has_changed |= current != *names;
            *names = current;
        }
        has_changed
    }
}

impl Seen {
    fn new(digest: String) -> Self {
        Self { digest, stamp: None }
    }

    fn refresh(&mut self, path: &Path) -> bool {
        let stamp = Stamp::of(path).ok();
        if stamp.is_some() && stamp == self.stamp {
            return false;
        }
        let earlier = std::mem::replace(self, Seen { digest: digest(path), stamp });
        earlier.digest != self.digest
    }
}

fn refresh(files: &RefCell<BTreeMap<PathBuf, Seen>>) -> bool {
    files.borrow_mut().iter_mut().fold(false, |has_changed, (path, seen)| seen.refresh(path) | has_changed)
}

fn digest(path: &Path) -> String {
    // Reading a pipe would take its bytes away, and might not end.
    if !path.is_file() {
        return String::new();
    }
    let mut hasher = Sha256::new();
    let copied = File::open(path).and_then(|mut file| io::copy(&mut file, &mut hasher));
    copied.map(|_| format!("{:x}", hasher.finalize())).unwrap_or_default()
}

/// Leaves out states, journals and what editors keep beside a file.
fn configuration_in(folder: &Path) -> BTreeSet<String> {
    let names = fs::read_dir(folder).into_iter().flatten().flatten().filter_map(|it| it.file_name().into_string().ok());
    let counts = |name: &String| {
        let native = name.strip_suffix(".json").unwrap_or(name);
        let is_module_file = !name.starts_with('.') && (native.ends_with(".tf") || native.ends_with(".tofu"));
        is_module_file || native == "terraform.tfvars" || native.ends_with(".auto.tfvars")
    };
    names.filter(counts).collect()
}

struct Watched<'a> {
    watch: &'a Watch,
    files: &'a dyn Files,
}

impl Files for Watched<'_> {
    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        self.watch.folder(folder);
        self.files.list(folder)
    }

    fn read(&self, path: &str) -> Result<Arc<SourceFile>, Diagnostic> {
        self.watch.file(path);
        self.files.read(path)
    }

    fn installed_module(&self, request: &ModuleRequest) -> Result<String, Diagnostic> {
        self.files.installed_module(request)
    }

    fn root(&self) -> PathBuf {
        self.files.root()
    }
}
