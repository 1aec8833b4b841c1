//! Stacks whose states are open together, for one plan and its apply.

mod aftermath;
mod apply;
mod board;
mod overview;
mod plan;
mod precautions;
mod saved;
mod sequel;
mod verdict;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use async_trait::async_trait;
use futures::future::LocalBoxFuture;
use settle_engine::{DeprecationScope, Observer, Plan, Run};
use settle_lifecycle::{Company, Policy, ProviderPool};
use settle_project::{Attendant, Project, RootFolder, RunOptions, Source, WhenEmpty, encryption, ledger, places};
use settle_state::{Access, Ledger, LockInfo};
use settle_syntax::{Diagnostic, Diagnostics};

use self::board::{Board, Window};
pub use self::plan::{JointPlan, Planned, Planning};
pub use self::saved::SavedStacks;
pub use self::verdict::{Ending, Verdict};
use crate::estate::Estate;
use crate::sharing::{AccountBook, Commons};

/// Whoever attends one stack of a joint run.
#[async_trait(?Send)]
pub trait Desk {
    fn attendant(&self) -> &dyn Attendant;
    fn observer(&self) -> Rc<dyn Observer>;
    /// Shows the progress of a plan or an apply.
    async fn attend(&self, work: LocalBoxFuture<'_, ()>);
    fn report(&self, diagnostics: Diagnostics);
    /// Shows a plan that goes beyond what was approved, and asks for it.
    async fn approve(&self, run: &Run, plan: &Plan, further: Further) -> bool;
    /// False for a saved plan, which bounds what is written.
    fn allows_rounds(&self) -> bool;
}

#[derive(Clone, Copy)]
pub enum Further {
    /// A further round of the stack's own apply.
    Round { number: usize, is_routine: bool },
    /// The stack's plan, now that those before it are applied.
    Sequel,
}

#[derive(Clone, Copy)]
pub struct JointOptions<'a> {
    pub access: Access<'a>,
    pub parallelism: Option<usize>,
    pub deprecations: DeprecationScope,
    pub converge: bool,
    pub desk_of: DeskOf<'a>,
}

/// It is asked once for each stack, with its name and its folder.
type DeskOf<'a> = &'a dyn Fn(&str, &Rc<RootFolder>) -> Rc<dyn Desk>;

pub struct Joint {
    pub estate: Estate,
    /// A stack that could not be opened is not among them.
    members: BTreeMap<String, Member>,
    board: Arc<Board>,
    commons: Option<Commons>,
}

struct Member {
    root: Rc<RootFolder>,
    desk: Rc<dyn Desk>,
    project: Project,
    /// It is given up, and the lock with it, once the stack is applied.
    ledger: RefCell<Option<Rc<Ledger>>>,
    pool: Rc<ProviderPool>,
    window: Arc<Window>,
    deprecations: DeprecationScope,
    converge: bool,
}

impl Joint {
    /// A stack that cannot be opened is reported to its desk and left out. A lock that is held fails them all.
    pub async fn open(estate: Estate, options: JointOptions<'_>) -> Result<Self, Diagnostics> {
        Self::open_from(estate, options, &BTreeMap::new()).await
    }

    async fn open_from(
        estate: Estate,
        options: JointOptions<'_>,
        saved: &BTreeMap<String, settle_engine::SavedPlan>,
    ) -> Result<Self, Diagnostics> {
        estate.check()?;
        let (company, book, board) =
            (Company::new(options.parallelism), AccountBook::default(), Arc::<Board>::default());
        let commons = saved.is_empty().then(|| Commons::open(estate.stacks.len())).flatten();
        // Every run takes the locks in the order of the states' addresses, so no two wait for each other.
        let mut by_state = Vec::from_iter(&estate.stacks);
        by_state.sort_by_key(|(_, stack)| stack.place.as_ref().map(|place| &place.text));
        let mut members = BTreeMap::new();
        for (name, stack) in by_state {
            let (root, desk) = (stack.root.clone(), (options.desk_of)(name, &stack.root));
            let opened = open_stack(&root, saved.get(name), options.access, desk.attendant(), commons.as_ref()).await;
            let (project, ledger) = match opened {
                Ok(opened) => opened,
                Err(errors) => {
                    let is_held = errors.iter().any(LockInfo::is_refusal);
                    desk.report(errors);
                    if is_held {
                        let error = Diagnostic::error(format!(
                            "the stack {name} is locked, so no stack was planned or changed"
                        ));
                        return Err(error.help("wait for that run, or pass -lock-timeout; `settle force-unlock -all ID` lifts all the locks of a dead run").into());
                    }
                    if root.stop.is_cancelled() || !saved.is_empty() {
                        let error =
                            Diagnostic::error(format!("the stack {name} was not opened, so no stack was changed"));
                        return Err(error.help("run the command again when that is mended").into());
                    }
                    continue;
                }
            };
            if let Some(places::Place { text, .. }) = &stack.place {
                board.admit(text, encryption::of(&root, &project.config)?);
                board.post(text, &ledger.state());
            }
            let member = Member {
                pool: ProviderPool::in_company(&company, book.accounts_of(&root.path)),
                window: Arc::new(Window::onto(board.clone())),
                ledger: RefCell::new(Some(Rc::new(ledger))),
                deprecations: options.deprecations,
                converge: options.converge && saved.get(name).is_none_or(|saved| saved.converge),
                root,
                desk,
                project,
            };
            members.insert(name.clone(), member);
        }
        Ok(Self { estate, members, board, commons })
    }

    /// Tells each stack's desk what its plan has to say.
    pub fn report(&self, plan: &JointPlan) {
        for (name, member) in plan.in_order().filter_map(|(name, _)| self.members.get_key_value(name)) {
            member.desk.report(plan.remarks.get(name).cloned().unwrap_or_default());
        }
    }

    /// Whether every stack reads its writes back.
    pub fn verifies(&self) -> bool {
        self.members.values().all(|member| member.converge)
    }

    /// The stacks whose states one has read, at its last apply.
    fn formerly_read(&self, name: &str) -> Vec<&str> {
        let stored =
            self.members.get(name).and_then(|it| Some(places::formerly_read(&it.root, &it.ledger().ok()?.state())));
        stored.into_iter().flatten().filter_map(|place| self.estate.awaited_for(name, &place)).collect()
    }

    fn place_of(&self, stack: &str) -> Option<&str> {
        self.estate.stacks.get(stack)?.place.as_ref().map(|place| place.text.as_str())
    }
}

async fn open_stack(
    root: &RootFolder,
    saved: Option<&settle_engine::SavedPlan>,
    access: Access<'_>,
    attendant: &dyn Attendant,
    commons: Option<&Commons>,
) -> Result<(Project, Ledger), Diagnostics> {
    let (files, when_empty) = (root.files(), WhenEmpty::Refuse { help: "put its files back, or exclude the folder" });
    let source = saved.map_or(Source::Folder { files: &files, when_empty }, Source::SavedPlan);
    let (mut project, ledger) = Project::open(root, source, access, Some(attendant)).await?;
    if matches!(access, Access::Locked { .. } | Access::Unlocked) {
        encryption::prepare_to_write(root, &project.config, &ledger)?;
    }
    if matches!(access, Access::Plan { .. } | Access::Read) {
        root.warnings.check(ledger::unsaved_recovery(&ledger))?;
    }
    if let Some(commons) = commons {
        commons.admit(&mut project, root)?;
    }
    Ok((project, ledger))
}

impl Member {
    fn ledger(&self) -> Result<Rc<Ledger>, Diagnostic> {
        let ledger = self.ledger.borrow().clone();
        ledger.ok_or_else(|| Diagnostic::error("this stack has been applied already").help("plan again"))
    }

    async fn start(&self) -> Result<Run, Diagnostics> {
        let options = RunOptions {
            pool: self.pool.clone(),
            policy: if self.converge { Policy::CONVERGE } else { Policy::AS_TOFU },
            deprecations: self.deprecations,
            host: self.project.host(&self.root)?.among(self.window.clone()),
            observer: self.desk.observer(),
        };
        self.project.start(&self.root, options).await
    }

    async fn attended<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let mut result = None;
        self.desk.attend(Box::pin(async { result = Some(work.await) })).await;
        result
    }
}
