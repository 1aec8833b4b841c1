//! Which stack waits for which.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use settle_syntax::{Diagnostic, Span};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::timeout;

/// Each stack that is at work may have providers of its own, which take memory, and CPU to start.
const MOST_STARTING: usize = 10;
/// A stack that takes longer is waiting for an API, and makes room for the next.
const START: Duration = Duration::from_secs(30);

/// Why one stack comes after another.
#[derive(Clone, Debug)]
pub enum Need {
    /// It reads the other's state, in this block if that was known before the plan.
    State(Option<Span>),
    /// `depends_on` in a `settle.hcl`.
    Declared(Span),
    /// It creates an object that the other deletes.
    Succession,
    /// It deletes an object that the other may be about to import.
    Bequest,
    /// It creates objects of a type that the other deletes, and one may be the same.
    Courtesy,
    /// A saved plan says so.
    Saved,
}

impl Need {
    /// Whether a failure of the earlier stack keeps the later one from going on.
    pub fn is_binding(&self) -> bool {
        !matches!(self, Need::Courtesy)
    }
}

/// The places of the stacks that are starting.
pub struct Room(Semaphore);

impl Default for Room {
    fn default() -> Self {
        Self(Semaphore::new(MOST_STARTING))
    }
}

impl Room {
    /// Lends the caller's place to another stack for as long as it waits.
    pub async fn step_out(&self, wait: impl Future<Output = ()>) {
        self.0.add_permits(1);
        wait.await;
        self.0.acquire().await.into_iter().for_each(SemaphorePermit::forget);
    }
}

#[derive(Clone, Debug, Default)]
pub struct Order {
    needs: BTreeMap<String, BTreeMap<String, Need>>,
}

impl Order {
    pub fn of(stacks: impl IntoIterator<Item = String>) -> Self {
        Self { needs: stacks.into_iter().map(|name| (name, BTreeMap::new())).collect() }
    }

    /// Whether that is news. A stack does not wait for itself, or for one that is not in the order.
    pub fn add(&mut self, later: &str, earlier: &str, need: Need) -> bool {
        let is_possible = later != earlier && self.needs.contains_key(earlier);
        let Some(needs) = self.needs.get_mut(later).filter(|_| is_possible) else { return false };
        let is_new = !needs.contains_key(earlier);
        if needs.get(earlier).is_none_or(|old| !old.is_binding()) || matches!(need, Need::Declared(_)) {
            needs.insert(earlier.to_owned(), need);
        }
        is_new
    }

    /// The same, unless that would close a cycle. Returns whether `later` now comes after `earlier`.
    pub fn add_if_possible(&mut self, later: &str, earlier: &str, need: Need) -> bool {
        let is_possible = later != earlier && !self.before([earlier]).contains(later);
        if is_possible {
            self.add(later, earlier, need);
        }
        is_possible
    }

    pub fn retain(&mut self, kept: &BTreeSet<String>) {
        self.needs.retain(|name, _| kept.contains(name));
        self.needs.values_mut().for_each(|needs| needs.retain(|name, _| kept.contains(name)));
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.needs.keys().map(String::as_str)
    }

    /// What a stack waits for directly.
    pub fn needs(&self, stack: &str) -> impl Iterator<Item = (&str, &Need)> + use<'_> {
        self.needs.get(stack).into_iter().flatten().map(|(name, need)| (name.as_str(), need))
    }

    /// Those of them whose failure stops it.
    pub fn prerequisites(&self, stack: &str) -> impl Iterator<Item = &str> + use<'_> {
        self.needs(stack).filter(|(_, need)| need.is_binding()).map(|(name, _)| name)
    }

    /// What these wait for, however indirectly.
    pub fn before<'a>(&'a self, stacks: impl IntoIterator<Item = &'a str>) -> BTreeSet<&'a str> {
        let (mut pending, mut found): (Vec<&str>, _) = (stacks.into_iter().collect(), BTreeSet::new());
        while let Some(stack) = pending.pop() {
            pending.extend(self.needs(stack).map(|(name, _)| name).filter(|name| found.insert(*name)));
        }
        found
    }

    /// These, and what waits for them, however indirectly.
    pub fn with_followers(&self, stacks: &BTreeSet<String>) -> BTreeSet<String> {
        let reversed = self.reversed();
        let followers = reversed.before(stacks.iter().map(String::as_str));
        followers.into_iter().map(str::to_owned).chain(stacks.iter().cloned()).collect()
    }

    /// The order of a destroy.
    pub fn reversed(&self) -> Self {
        let mut reversed = Self::of(self.needs.keys().cloned());
        for (later, needs) in &self.needs {
            for (earlier, need) in needs {
                reversed.add(earlier, later, need.clone());
            }
        }
        reversed
    }

    /// Each after those that it waits for, and otherwise by name. What is on a cycle, or behind one, is left out.
    pub fn sorted(&self) -> Vec<&str> {
        let (mut frontier, mut sorted) = (Frontier::new(self), Vec::new());
        while let Some(stack) = frontier.ready.pop_first() {
            frontier.complete(stack);
            sorted.push(stack);
        }
        sorted
    }

    pub fn check_for_cycle(&self) -> Result<(), Diagnostic> {
        let sorted: BTreeSet<&str> = self.sorted().into_iter().collect();
        let (mut trail, mut next): (Vec<(&str, &str, &Need)>, _) =
            (Vec::new(), self.names().find(|it| !sorted.contains(it)));
        while let Some(stack) = next {
            if let Some(start) = trail.iter().position(|(visited, ..)| *visited == stack) {
                return Err(cycle_error(&trail[start..]));
            }
            let step = self.needs(stack).find(|(name, _)| !sorted.contains(name));
            trail.extend(step.map(|(earlier, need)| (stack, earlier, need)));
            next = step.map(|(earlier, _)| earlier);
        }
        Ok(())
    }

    /// Works on each stack once all that it waits for have ended, however they did.
    pub async fn run(&self, work: impl AsyncFn(&str)) {
        self.run_in(&Room::default(), work).await;
    }

    pub async fn run_in(&self, Room(room): &Room, work: impl AsyncFn(&str)) {
        let work = &work;
        let (mut frontier, mut running) = (Frontier::new(self), FuturesUnordered::new());
        loop {
            running.extend(std::mem::take(&mut frontier.ready).into_iter().map(|stack| async move {
                let (place, mut work) = (room.acquire().await, Box::pin(work(stack)));
                if timeout(START, &mut work).await.is_err() {
                    drop(place);
                    work.await;
                }
                stack
            }));
            match running.next().await {
                Some(stack) => frontier.complete(stack),
                None => return,
            }
        }
    }
}

fn cycle_error(steps: &[(&str, &str, &Need)]) -> Diagnostic {
    let names: Vec<&str> = steps.iter().chain(steps.first()).map(|(stack, ..)| *stack).collect();
    let error = Diagnostic::error(format!("these stacks wait for each other: {}", names.join(" -> ")))
        .help("remove one of the links, or name one in `independent_of` in a `stack` block of settle.hcl");
    steps.iter().fold(error, |error, (later, earlier, need)| match need {
        Need::State(Some(span)) => error.label(span, format!("{later} reads the state of {earlier}")),
        Need::Declared(span) => error.label(span, format!("{later} depends on {earlier}")),
        _ => error,
    })
}

struct Frontier<'a> {
    followers: BTreeMap<&'a str, Vec<&'a str>>,
    unmet: BTreeMap<&'a str, usize>,
    ready: BTreeSet<&'a str>,
}

impl<'a> Frontier<'a> {
    fn new(order: &'a Order) -> Self {
        let mut followers: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for stack in order.names() {
            order.needs(stack).for_each(|(earlier, _)| followers.entry(earlier).or_default().push(stack));
        }
        let unmet: BTreeMap<&str, usize> = order.names().map(|stack| (stack, order.needs(stack).count())).collect();
        let ready = unmet.iter().filter(|(_, count)| **count == 0).map(|(stack, _)| *stack).collect();
        Self { followers, unmet, ready }
    }

    fn complete(&mut self, stack: &str) {
        for follower in self.followers.remove(stack).unwrap_or_default() {
            let unmet = self.unmet.entry(follower).or_insert(1);
            *unmet -= 1;
            self.ready.extend((*unmet == 0).then_some(follower));
        }
    }
}
