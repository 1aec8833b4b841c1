//! The loops of an estate: whose pass comes first, who is woken by whom, and what each wants of remote objects.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use async_trait::async_trait;
use settle_address::Resource;
use settle_engine::{Action, Change, Party, Plan, Run, Stake, path_from_top};
use settle_lifecycle::{Company, ProviderPool};
use settle_project::{Parameters, RootFolder, SETTINGS_FILE, places};
use settle_reconcile::folder::{Berth, Ending, Fellows, LoopOptions, Watch};
use settle_syntax::{Diagnostic, Diagnostics};
use settle_value::Str;
use tokio::sync::Notify;

use crate::contests;
use crate::estate::{Estate, Surroundings, blocks_in, check_distinct_states};
use crate::names::{path_from_stack, upwards};
use crate::sharing::AccountBook;

pub struct Roster {
    top: Rc<RootFolder>,
    options: LoopOptions,
    estate: RefCell<Rc<Estate>>,
    posts: RefCell<BTreeMap<String, Post>>,
    inhabited: RefCell<BTreeMap<String, Rc<RefCell<Option<String>>>>>,
    changes: Notify,
    company: Company,
    book: AccountBook,
}

#[derive(Default)]
struct Post {
    /// Of its latest pass to get anywhere.
    outcome: Option<Ending>,
    is_idle: bool,
    passes: u64,
    /// It counts up whenever the stack, or one that follows it, has a reason for a pass.
    edition: u64,
    /// It counts up when the stack's own terms change.
    terms: u64,
    stakes: Option<(Rc<Run>, Vec<Stake>)>,
    /// Those that had objects in its latest plan.
    blocks: BTreeSet<Resource>,
}

struct Fellow {
    roster: Rc<Roster>,
    name: String,
    /// What its latest pass went by.
    seen: RefCell<Vec<u64>>,
    /// The types that another stack has yet to import, if its latest plan deletes anything.
    bequests: RefCell<BTreeSet<Str>>,
}

impl Roster {
    pub fn new(top: Rc<RootFolder>, options: LoopOptions) -> Result<Rc<Self>, Diagnostics> {
        let (estate, company) = (RefCell::new(Rc::new(survey(&top)?)), Company::new(options.parallelism));
        let (posts, inhabited, changes, book) = Default::default();
        Ok(Rc::new(Self { top, options, estate, posts, inhabited, changes, company, book }))
    }

    pub fn stacks(&self) -> Vec<String> {
        self.estate().stacks.keys().cloned().collect()
    }

    fn estate(&self) -> Rc<Estate> {
        self.estate.borrow().clone()
    }

    /// Looks for stacks and their order again. After an error all stays as it was.
    pub fn survey_again(&self) -> Result<(), Diagnostics> {
        let new = Rc::new(survey(&self.top)?);
        let old = self.estate.replace(new.clone());
        for (name, post) in self.posts.borrow_mut().iter_mut() {
            let [before, after] = [&old, &new].map(|estate| estate.stacks.get(name).map(|stack| &stack.inheritance));
            post.terms += u64::from(before != after);
        }
        self.changes.notify_waiters();
        Ok(())
    }

    /// Returns once there are other stacks than these.
    pub async fn await_other_stacks(&self, known: &[String]) {
        self.until(|| self.stacks() != known).await;
    }

    /// What the loop of a stack needs to be one of them.
    pub fn enlist(self: &Rc<Self>, name: &str) -> Berth {
        self.posts.borrow_mut().insert(name.to_owned(), Post::default());
        let fellow = Fellow {
            roster: self.clone(),
            name: name.to_owned(),
            seen: RefCell::default(),
            bequests: RefCell::default(),
        };
        let pool = ProviderPool::in_company(&self.company, self.book.accounts_of(&self.top.path.join(name)));
        let inhabited = self.inhabited.borrow_mut().entry(name.to_owned()).or_default().clone();
        Berth { fellows: Box::new(fellow), pool, inhabited }
    }

    /// Those of a stack's next pass, which must not mix its new files with what an old `settle.hcl` said.
    pub fn parameters_of(&self, name: &str, watch: &Watch) -> Result<Parameters, Diagnostics> {
        upwards(name).for_each(|folder| watch.file(path_from_stack(name, &path_from_top(folder, SETTINGS_FILE))));
        if self.estate().has_outdated_settings(&self.top.path, name) {
            self.survey_again()?;
        }
        let estate = self.estate();
        let gone = || Diagnostic::error(format!("{name} is no longer a stack")).help("nothing more is done to it");
        let root = &estate.stacks.get(name).ok_or_else(gone)?.root;
        // `init` may have given it a state since the survey.
        let own = places::of_own_state(root, root.root_config().ok().as_ref());
        root.warnings.take();
        let others = estate.stacks.iter().filter(|(other, _)| *other != name);
        let all = others.map(|(other, stack)| (other.as_str(), stack.place.as_ref())).chain([(name, own.as_ref())]);
        check_distinct_states(
            all.filter_map(|(name, place)| Some((name, place.filter(|it| it.is_sure)?.text.clone()))),
        )?;
        Ok(root.parameters.clone())
    }

    async fn until(&self, holds: impl Fn() -> bool) {
        while !holds() {
            self.changes.notified().await;
        }
    }
}

fn survey(top: &RootFolder) -> Result<Estate, Diagnostics> {
    let estate = Estate::survey(Surroundings { top, on_backend_wait: &|_| std::sync::Arc::new(drop) }, None);
    top.warnings.take();
    let estate = estate?;
    estate.check()?;
    Ok(estate)
}

impl Fellow {
    fn editions(&self) -> Vec<u64> {
        let (estate, posts) = (self.roster.estate(), self.roster.posts.borrow());
        let earlier = estate.order.needs(&self.name).filter_map(|(name, _)| Some(posts.get(name)?.edition));
        earlier.chain(posts.get(&self.name).map(|post| post.terms)).collect()
    }

    fn obstacle(&self) -> Option<(Ending, Diagnostics)> {
        let (estate, posts) = (self.roster.estate(), self.roster.posts.borrow());
        estate.order.needs(&self.name).find_map(|(earlier, _)| {
            let outcome = posts.get(earlier)?.outcome?;
            let fate = match outcome {
                Ending::Failed => "whose last pass has failed",
                Ending::Locked => "which another run has locked",
                Ending::Settled | Ending::Unsettled | Ending::Abandoned => return None,
            };
            let error = Diagnostic::error(format!("this stack follows {earlier}, {fate}"));
            Some((outcome, error.help("it goes on as soon as that stack does").into()))
        })
    }

    fn awaited_by_others(&self, plan: &Plan) -> BTreeSet<Str> {
        if plan.changes.iter().all(|change| change.action != Action::Delete) {
            return BTreeSet::new();
        }
        let (estate, posts) = (self.roster.estate(), self.roster.posts.borrow());
        let others = posts.iter().filter(|(name, _)| **name != self.name);
        others
            .filter_map(|(name, post)| Some(estate.stacks.get(name)?.types_to_import(&post.blocks)))
            .flatten()
            .collect()
    }

    fn update(&self, change: impl FnOnce(&mut Post)) {
        self.roster.posts.borrow_mut().get_mut(&self.name).map(change);
        self.roster.changes.notify_waiters();
    }
}

#[async_trait(?Send)]
impl Fellows for Fellow {
    /// It waits for one after the other, since they may never be idle all at once.
    async fn await_turn(&self) -> Result<(), (Ending, Diagnostics)> {
        let (roster, estate) = (&self.roster, self.roster.estate());
        let earlier = estate.order.before([self.name.as_str()]);
        for other in
            estate.order.sorted().into_iter().filter(|it| earlier.contains(it) && !roster.options.only_observes)
        {
            let passes = roster.posts.borrow().get(other).map(|post| post.passes);
            let is_idle =
                || roster.posts.borrow().get(other).is_none_or(|post| post.is_idle || Some(post.passes) != passes);
            roster.until(|| is_idle() || !roster.estate().order.before([self.name.as_str()]).contains(other)).await;
        }
        self.seen.replace(self.editions());
        let obstacle = self.obstacle().filter(|_| !roster.options.only_observes);
        self.update(|post| {
            post.is_idle = false;
            // They may be why the other stack fails, and only a pass could take them back.
            post.stakes.take_if(|_| obstacle.is_some());
        });
        obstacle.map_or(Ok(()), Err)
    }

    fn judge(&self, run: &Rc<Run>, plan: &mut Plan) -> Diagnostics {
        let diagnostics = {
            let posts = self.roster.posts.borrow();
            let others = posts
                .iter()
                .filter_map(|(name, post)| post.stakes.as_ref().map(|(run, stakes)| Party { name, run, stakes }));
            let has_settled = |post: &Post| post.is_idle && post.outcome == Some(Ending::Settled);
            let is_in_order = |first: &str, _: &str| first == self.name || posts.get(first).is_some_and(has_settled);
            contests::settle_late((&self.name, run, plan), others, is_in_order)
        };
        self.bequests.replace(self.awaited_by_others(plan));
        self.update(|post| {
            post.stakes = Some((run.clone(), std::mem::take(&mut plan.stakes)));
            post.blocks = blocks_in(&plan.prior);
        });
        diagnostics
    }

    fn holds_back(&self, change: &Change) -> bool {
        change.action == Action::Delete && self.bequests.borrow().contains(&change.address.instance.resource.type_name)
    }

    fn note_pass(&self, outcome: Ending, has_applied: bool) {
        let is_obstacle = |outcome| matches!(outcome, Some(Ending::Failed | Ending::Locked));
        // The next pass comes at once, and the others go on waiting for it.
        if outcome != Ending::Abandoned {
            self.update(|post| {
                post.edition += u64::from(has_applied || (is_obstacle(post.outcome) && !is_obstacle(Some(outcome))));
                (post.outcome, post.is_idle, post.passes) = (Some(outcome), true, post.passes + 1);
            });
        }
    }

    async fn await_news(&self) {
        self.roster.until(|| self.editions() != *self.seen.borrow()).await;
    }
}

impl Drop for Fellow {
    fn drop(&mut self) {
        self.roster.posts.borrow_mut().remove(&self.name);
        self.roster.changes.notify_waiters();
    }
}
