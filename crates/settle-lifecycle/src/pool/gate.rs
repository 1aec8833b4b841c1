//! Admits calls to providers: within the limits, oldest work first, and alone where that is asked for.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::pin::pin;
use std::rc::Rc;
use std::time::Duration;

use settle_address::ProviderInstance;
use settle_converge::{Cap, Pace, Settings};
use settle_value::Str;
use tokio::sync::{Mutex, oneshot};
use tokio::time::{Instant, sleep_until, timeout};

use super::Account;
use crate::Obstacle;

const USUAL_CONCURRENCY: usize = 10;
const WIDEST_CONCURRENCY: usize = 64;
/// A call that takes longer may be waiting for a sibling, so it stops counting against a narrowed limit.
const LONG_RUNNING: Duration = Duration::from_secs(30);
/// In a stream, a call that is to be alone waits this long for a lull, and then goes beside others.
const LONGEST_WAIT_FOR_LULL: Duration = Duration::from_secs(15);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Workload {
    /// It comes to an end, so whatever waits gets its turn.
    Run,
    /// Unrelated objects, with no end. Ten slow creates must not hold up all the others.
    Stream,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Traffic {
    Write,
    Read,
    /// Validating, upgrading and planning, which seldom leave the machine.
    Compute,
    /// Keeping a lease alive. No limit holds it up, since the writes that fill the limits may be using that lease.
    Renewal,
}

/// Whose calls take a route.
#[derive(Clone, Copy, Default)]
pub(crate) struct Caller<'a> {
    /// Which of the pools that share the gate.
    pub member: usize,
    /// Without one, the calls are local commands.
    pub provider: Option<&'a ProviderInstance>,
    pub account: Option<Account>,
    /// Even its reads only compute.
    pub is_local: bool,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum LaneOwner {
    Member(usize, Option<ProviderInstance>),
    Account(usize),
}

type LaneKey = (LaneOwner, Traffic);
/// Whether it is that of a type, the name of the type or the provider, and the cap that a member gives it.
type LimitKey = (bool, Str, Cap);
type Waiter = oneshot::Sender<Permit>;
/// By ticket and arrival.
type Queue = BTreeMap<(u64, u64), Waiter>;

pub(crate) struct Gate {
    parallelism: Option<usize>,
    workload: Workload,
    /// With `-parallelism` one caps all calls. Without it, each member has one for the writes of its run.
    overall: RefCell<BTreeMap<Option<usize>, Rc<Limit>>>,
    named_limits: RefCell<BTreeMap<LimitKey, Rc<Limit>>>,
    lanes: RefCell<BTreeMap<LaneKey, Rc<Lane>>>,
    /// The routes on which something may be waiting.
    busy: RefCell<Vec<Rc<Route>>>,
    tickets: Cell<u64>,
}

/// A fixed cap, from the command line or from `settle.hcl`.
struct Limit {
    /// Of the provider or the type, for a cap from `settle.hcl`.
    name: Option<Str>,
    cap: Cap,
    in_flight: Cell<usize>,
    next_start: Mutex<Option<Instant>>,
}

/// The calls of one kind to one provider configuration, or to one account.
pub(crate) struct Lane {
    pub pace: RefCell<Pace>,
    pub paused_until: Cell<Option<Instant>>,
    /// Calls in progress, but for the long-running ones.
    counted: Cell<usize>,
    in_flight: Cell<usize>,
    admitted: Cell<u64>,
    is_reserved: Cell<bool>,
    routes: RefCell<BTreeMap<(usize, Str), Rc<Route>>>,
}

/// A lane together with the limits that apply to one resource type.
pub(crate) struct Route {
    lane: std::rc::Weak<Lane>,
    limits: Vec<Rc<Limit>>,
    /// The first queue is for ordinary calls and the second for those that must be alone.
    waiting: RefCell<[Queue; 2]>,
}

/// The right to make one call.
pub(crate) struct Permit {
    gate: Rc<Gate>,
    route: Rc<Route>,
    lane: Rc<Lane>,
    is_alone: bool,
    is_counted: bool,
    /// How many calls were in progress once this one began, and how many had ever been admitted.
    company: (usize, u64),
    generation: u32,
}

/// How a call went through the gate.
pub(crate) struct Passage {
    pub lane: Rc<Lane>,
    pub was_alone: bool,
    pub overlapped: bool,
    pub concurrent: usize,
    pub generation: u32,
    pub latency: Duration,
    /// The process that took the call was configured before this phase began.
    pub is_process_old: bool,
}

impl Limit {
    fn new(name: Option<Str>, cap: Cap) -> Rc<Self> {
        Rc::new(Self { name, cap, in_flight: Cell::new(0), next_start: Mutex::new(None) })
    }

    fn has_room(&self) -> bool {
        self.cap.concurrency.is_none_or(|cap| self.in_flight.get() < cap)
    }
}

impl Gate {
    pub fn new(parallelism: Option<usize>, workload: Workload) -> Rc<Self> {
        let (overall, named_limits, lanes, busy, tickets) = Default::default();
        Rc::new(Self { parallelism, workload, overall, named_limits, lanes, busy, tickets })
    }

    /// One that has learnt nothing yet.
    pub fn anew(&self) -> Rc<Self> {
        Self::new(self.parallelism, self.workload)
    }

    fn overall_limit(&self, member: usize) -> Rc<Limit> {
        let usual = (self.workload == Workload::Run).then_some(USUAL_CONCURRENCY);
        let cap = Cap { concurrency: self.parallelism.or(usual).map(|it| it.max(1)), interval: None };
        let owner = self.parallelism.is_none().then_some(member);
        self.overall.borrow_mut().entry(owner).or_insert_with(|| Limit::new(None, cap)).clone()
    }

    /// Work that began earlier has a lower ticket and goes first, so that what was started gets finished.
    pub fn ticket(&self) -> u64 {
        self.tickets.replace(self.tickets.get() + 1)
    }

    pub fn route(&self, caller: Caller<'_>, traffic: Traffic, type_name: &Str, settings: &Settings) -> Rc<Route> {
        let Caller { member, provider, account, is_local } = caller;
        let owner =
            account.map_or_else(|| LaneOwner::Member(member, provider.cloned()), |it| LaneOwner::Account(it.limits));
        let usual = self.parallelism.unwrap_or(USUAL_CONCURRENCY);
        let widest = self.parallelism.unwrap_or(WIDEST_CONCURRENCY);
        let mut lanes = self.lanes.borrow_mut();
        let lane = lanes.entry((owner, traffic)).or_insert_with(|| {
            let (paused_until, counted, in_flight, admitted, is_reserved, routes) = Default::default();
            let pace = RefCell::new(match traffic {
                Traffic::Write => Pace::new(usual, usual),
                Traffic::Read if !is_local => Pace::new(usual, widest),
                Traffic::Read | Traffic::Compute => Pace::for_local_calls(usual, widest),
                Traffic::Renewal => Pace::new(WIDEST_CONCURRENCY, WIDEST_CONCURRENCY),
            });
            Rc::new(Lane { pace, paused_until, counted, in_flight, admitted, is_reserved, routes })
        });
        let new_route = || {
            let (mut limits, is_capped) = (Vec::new(), matches!(traffic, Traffic::Write | Traffic::Read));
            if let Some(name) = provider.map(|it| &it.config.source.name).filter(|_| is_capped) {
                let mut named = self.named_limits.borrow_mut();
                for (key, cap) in
                    [((true, type_name), settings.type_cap(type_name)), ((false, name), settings.provider_cap(name))]
                {
                    let new_limit = || Limit::new(Some(key.1.clone()), cap);
                    limits.push(named.entry((key.0, key.1.clone(), cap)).or_insert_with(new_limit).clone());
                }
            }
            let counts = traffic == Traffic::Write || (self.parallelism.is_some() && traffic != Traffic::Renewal);
            limits.extend(counts.then(|| self.overall_limit(member)));
            Rc::new(Route { lane: Rc::downgrade(lane), limits, waiting: RefCell::default() })
        };
        lane.routes.borrow_mut().entry((member, type_name.clone())).or_insert_with(new_route).clone()
    }

    pub async fn enter(self: &Rc<Self>, route: &Rc<Route>, ticket: u64, alone: bool) -> Option<Permit> {
        if !alone || self.workload == Workload::Run {
            return self.queue(route, ticket, alone).await;
        }
        match timeout(LONGEST_WAIT_FOR_LULL, Box::pin(self.queue(route, ticket, true))).await {
            Ok(permit) => permit,
            Err(_) => Box::pin(self.queue(route, ticket, false)).await,
        }
    }

    async fn queue(self: &Rc<Self>, route: &Rc<Route>, ticket: u64, alone: bool) -> Option<Permit> {
        loop {
            // Holding these while waiting to be admitted keeps the starts apart.
            let mut rates = Vec::new();
            for (limit, interval) in route.limits.iter().filter_map(|limit| Some((limit, limit.cap.interval?))) {
                let next_start = limit.next_start.lock().await;
                sleep_until(next_start.unwrap_or_else(Instant::now)).await;
                rates.push((next_start, interval));
            }
            let (sender, receiver) = oneshot::channel();
            route.waiting.borrow_mut()[usize::from(alone)].insert((ticket, self.ticket()), sender);
            if !self.busy.borrow().iter().any(|busy| Rc::ptr_eq(busy, route)) {
                self.busy.borrow_mut().push(route.clone());
            }
            self.admit_waiting();
            let permit = receiver.await.ok()?;
            let Some(resumes) = permit.lane.paused_until.get().filter(|until| *until > Instant::now()) else {
                rates
                    .into_iter()
                    .for_each(|(mut next_start, interval)| *next_start = Instant::now().checked_add(interval));
                return Some(permit);
            };
            drop((permit, rates));
            sleep_until(resumes).await;
        }
    }

    /// Why a call that waits on a route is not admitted. Of several reasons, it is the one that would outlast the rest.
    pub fn obstacle(&self, route: &Route, provider: &ProviderInstance, alone: bool, now: Instant) -> Obstacle {
        let Some(lane) = route.lane.upgrade() else { return Obstacle::Usual };
        let named = || route.limits.iter().filter_map(|limit| Some((limit.name.as_ref()?, limit)));
        let (pace, usual) = (lane.pace.borrow().limit(), self.parallelism.unwrap_or(USUAL_CONCURRENCY));
        let is_lane_full = lane.counted.get() >= pace;
        if let Some(until) = lane.paused_until.get().filter(|until| *until > now) {
            Obstacle::Pause { provider: provider.clone(), remaining: until - now }
        } else if alone && lane.counted.get() > 0 {
            Obstacle::MustBeAlone
        } else if lane.is_reserved.get() {
            Obstacle::AnotherIsAlone
        } else if let Some((name, limit)) = named().find(|(_, limit)| !limit.has_room()) {
            Obstacle::Concurrency { name: name.clone(), limit: limit.in_flight.get() }
        } else if is_lane_full && pace < usual {
            Obstacle::Narrowed { provider: provider.clone(), limit: pace }
        } else if !is_lane_full
            && route.limits.iter().all(|limit| limit.has_room())
            && let Some((name, _)) =
                named().max_by_key(|(_, limit)| limit.cap.interval).filter(|(_, it)| it.cap.interval.is_some())
        {
            Obstacle::Rate { name: name.clone() }
        } else {
            self.parallelism.map_or(Obstacle::Usual, Obstacle::Parallelism)
        }
    }

    fn admit_waiting(self: &Rc<Self>) {
        while let Some((route, lane, is_alone, sender)) = self.next_to_admit() {
            if sender.is_closed() {
                continue;
            }
            let counters = route.limits.iter().map(|limit| &limit.in_flight).chain([&lane.counted, &lane.in_flight]);
            counters.for_each(|counter| counter.update(|count| count + 1));
            lane.admitted.update(|count| count + 1);
            lane.is_reserved.set(is_alone);
            let (company, generation) = ((lane.in_flight.get(), lane.admitted.get()), lane.pace.borrow().generation());
            drop(sender.send(Permit {
                gate: self.clone(),
                route,
                lane,
                is_alone,
                is_counted: true,
                company,
                generation,
            }));
        }
    }

    fn next_to_admit(&self) -> Option<(Rc<Route>, Rc<Lane>, bool, Waiter)> {
        let mut busy = self.busy.borrow_mut();
        busy.retain(|route| route.waiting.borrow().iter().any(|queue| !queue.is_empty()));
        let candidates = busy.iter().filter_map(|route| {
            let lane = route.lane.upgrade().filter(|lane| !lane.is_reserved.get())?;
            let waiting = route.waiting.borrow();
            let is_alone = lane.counted.get() == 0 && !waiting[1].is_empty();
            let (place, _) = waiting[usize::from(is_alone)].first_key_value()?;
            let fits =
                route.limits.iter().all(|limit| limit.has_room()) && lane.counted.get() < lane.pace.borrow().limit();
            fits.then_some((*place, route, lane, is_alone))
        });
        let (_, route, lane, is_alone) = candidates.min_by_key(|(place, ..)| *place)?;
        let (_, sender) = route.waiting.borrow_mut()[usize::from(is_alone)].pop_first()?;
        Some((route.clone(), lane, is_alone, sender))
    }
}

impl Permit {
    pub async fn run<T>(mut self, call: impl Future<Output = T>) -> (T, Passage) {
        let started = Instant::now();
        let mut call = pin!(call);
        let result = match timeout(LONG_RUNNING, &mut call).await {
            Ok(result) => result,
            Err(_) => {
                self.stop_counting();
                self.gate.admit_waiting();
                call.await
            }
        };
        let (lane, (at_start, admitted)) = (self.lane.clone(), self.company);
        let passage = Passage {
            was_alone: self.is_alone,
            overlapped: at_start > 1 || lane.admitted.get() > admitted,
            concurrent: at_start.max(lane.in_flight.get()),
            generation: self.generation,
            latency: started.elapsed(),
            is_process_old: false,
            lane,
        };
        (result, passage)
    }

    fn stop_counting(&mut self) {
        if std::mem::take(&mut self.is_counted) {
            self.lane.counted.update(|count| count - 1);
            self.lane.is_reserved.update(|is_reserved| is_reserved && !self.is_alone);
        }
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.stop_counting();
        let counters = self.route.limits.iter().map(|limit| &limit.in_flight).chain([&self.lane.in_flight]);
        counters.for_each(|counter| counter.update(|count| count - 1));
        self.gate.admit_waiting();
    }
}

#[cfg(test)]
mod tests {
    use futures::future::join_all;
    use tokio::time::sleep;

    use super::*;

    /// When a write gets its turn behind `others`, each of which starts at and takes the given seconds.
    async fn turn(workload: Workload, others: impl Iterator<Item = (u64, u64)>, alone: bool) -> u64 {
        let (gate, began) = (Gate::new(None, workload), Instant::now());
        let route = gate.route(Caller::default(), Traffic::Write, &"thing".into(), &Settings::built_in());
        let call = async |start, length, alone| {
            sleep(Duration::from_secs(start)).await;
            let permit = gate.enter(&route, gate.ticket(), alone).await?;
            let admitted = began.elapsed().as_secs();
            Some((admitted, permit.run(sleep(Duration::from_secs(length))).await).0)
        };
        let others = join_all(others.map(|(start, length)| call(start, length, false)));
        futures::future::join(others, call(1, 0, alone)).await.1.unwrap_or(u64::MAX)
    }

    #[test]
    fn quick_reads_widen_only_where_they_reach_no_api() {
        let limit = |parallelism, is_local| {
            let (gate, caller) = (Gate::new(parallelism, Workload::Run), Caller { is_local, ..Caller::default() });
            let route = gate.route(caller, Traffic::Read, &"thing".into(), &Settings::built_in());
            let lane = route.lane.upgrade().unwrap();
            let mut pace = lane.pace.borrow_mut();
            (0..500).for_each(|_| pace.succeed(Duration::from_millis(1)));
            pace.limit()
        };
        assert_eq!(limit(None, false), USUAL_CONCURRENCY);
        assert_eq!(limit(None, true), WIDEST_CONCURRENCY);
        assert_eq!(limit(Some(3), true), 3);
    }

    #[tokio::test(start_paused = true)]
    async fn slow_writes_hold_up_a_run_but_not_a_stream() {
        let slow = || std::iter::repeat_n((0, 600), USUAL_CONCURRENCY);
        assert_eq!(turn(Workload::Run, slow(), false).await, 600);
        assert_eq!(turn(Workload::Stream, slow(), false).await, 30);
    }

    #[tokio::test(start_paused = true)]
    async fn lone_write_does_not_wait_for_the_end_of_a_stream() {
        let steady = || (0..100).map(|start| (start, 2));
        assert_eq!(turn(Workload::Run, steady(), true).await, 101);
        assert_eq!(turn(Workload::Stream, steady(), true).await, 16);
    }
}
