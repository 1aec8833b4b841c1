//! The whole engine against a misbehaving cloud, one story for each seed. See `docs/simulation.md`.

mod api;
mod audit;
mod cloud;
mod design;
mod disk;
mod offer;
mod person;
mod provider;
mod run;
mod stage;
mod vault;
mod weather;
mod witness;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;

use person::Person;
use stage::{Log, Stage};
use weather::Fault;

const USUAL_SEEDS: u64 = 500;
/// A long survey says this often how far it has come.
const SEEDS_PER_REPORT: u64 = 5_000;

/// Besides each fault, the seeds must reach all of these, or the invariants would hold for want of trying.
const PATHS: &[&str] = &[
    "call: read gave old values",
    "call: read hid a new object",
    "call: refused for overlapping another",
    "call: refused in a storm",
    "call: result broke the plan",
    "call: second copy, on a person's word",
    "call: value was normalised",
    "check: failed",
    "check: has a data source",
    "data: deferred for a change",
    "data: deferred for an unknown",
    "data: failed",
    "disk: checkpoint during an apply",
    "disk: journal full",
    "engine: adopted",
    "engine: blocked by a doubt",
    "engine: created again after a loss",
    "engine: failed a feigned deletion",
    "engine: kept an object that came with an error",
    "engine: kept an object that was not deleted",
    "engine: looked up",
    "engine: narrowed",
    "engine: recovered a journal",
    "engine: retried alone",
    "engine: retried later",
    "engine: wrote corrected values",
    "function: on an alias",
    "function: on the default configuration",
    "kill: after a state write",
    "kill: at a journal line",
    "kill: at a sync",
    "kill: at the journal's removal",
    "kill: before a state write",
    "kill: during recovery",
    "kill: lost unsynced lines",
    "kill: tore the last line",
    "kill: with a write in flight",
    "person: cleared a doubt",
    "person: deleted a stray",
    "person: imported a stray",
    "person: lifted a doubt",
    "plan: a replacement may not be needed",
    "plan: create in doubt",
    "plan: create then delete",
    "plan: deferred",
    "plan: delete then create",
    "plan: deposed object",
    "plan: held",
    "plan: in a module",
    "plan: moved",
    "plan: renamed",
    "plan: tainted",
    "round: approved",
    "round: refused",
    "run: destroy",
    "run: left pending",
    "run: saved plan",
    "run: stopped",
    "run: targeted",
    "secret: in a provider's settings",
    "secret: renewal failed",
    "secret: renewed",
    "secret: write-only",
    "verdict: a shown change was not needed",
];

fn play(seed: u64, is_traced: bool) -> Log {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build();
    let runtime = runtime.expect("a runtime without I/O can be built");
    let _clock = runtime.enter();
    let stage = Stage::new(seed, is_traced);
    let played = catch_unwind(AssertUnwindSafe(|| runtime.block_on(Person::new(stage.clone()).live())));
    let mut world = stage.world();
    if played.is_err() {
        world.log.fail("no panic", "its message is above".into());
    }
    std::mem::take(&mut world.log)
}

#[derive(Default)]
struct Survey {
    /// In how many seeds each path was taken.
    reached: BTreeMap<&'static str, u64>,
    failures: BTreeMap<u64, String>,
}

fn survey(seeds: u64) -> Survey {
    let next = AtomicU64::new(0);
    let work = || {
        let mut survey = Survey::default();
        for seed in std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take_while(|seed| *seed < seeds) {
            let log = play(seed, false);
            log.reached.into_iter().for_each(|path| *survey.reached.entry(path).or_default() += 1);
            log.failure.iter().for_each(|failure| println!("seed {seed} breaks {failure}"));
            if seed > 0 && seed % SEEDS_PER_REPORT == 0 {
                println!("at seed {seed}");
            }
            survey.failures.extend(log.failure.map(|failure| (seed, failure)));
        }
        survey
    };
    let mut whole = Survey::default();
    thread::scope(|scope| {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let workers: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
        for part in workers.into_iter().map(|worker| worker.join().expect("a seed's panic is caught")) {
            part.reached.into_iter().for_each(|(path, count)| *whole.reached.entry(path).or_default() += count);
            whole.failures.extend(part.failures);
        }
    });
    whole
}

fn number_in(variable: &str) -> Option<u64> {
    std::env::var(variable).ok().map(|text| text.parse().expect("a whole number"))
}

fn replay(seed: u64) -> Option<String> {
    let log = play(seed, true);
    println!("{}", log.trace.unwrap_or_default().join("\n"));
    log.failure
}

#[test]
fn the_invariants_hold() {
    if let Some(seed) = number_in("SETTLE_SEED") {
        return assert_eq!(replay(seed), None, "seed {seed}");
    }
    let seeds = number_in("SETTLE_SEEDS").unwrap_or(USUAL_SEEDS);
    let Survey { reached, failures } = survey(seeds);
    if let Some(first) = failures.keys().next() {
        replay(*first);
        failures.iter().take(20).for_each(|(seed, failure)| println!("seed {seed} breaks {failure}"));
        panic!("{} of {seeds} seeds failed; the trace above replays with SETTLE_SEED={first}", failures.len());
    }
    reached.iter().for_each(|(path, count)| println!("{count:>8}  {path}"));
    println!("{seeds} seeds hold");
    let expected = PATHS.iter().copied().chain(Fault::ALL.map(Fault::name));
    let missed: Vec<&str> = expected.filter(|path| !reached.contains_key(path)).collect();
    assert!(missed.is_empty() || seeds < USUAL_SEEDS, "no seed reached {missed:?}");
}

#[test]
fn a_seed_replays_exactly() {
    for seed in 0..40 {
        let (first, second) = (play(seed, true), play(seed, true));
        let mut lines = first.trace.iter().flatten().zip(second.trace.iter().flatten());
        assert_eq!(lines.find(|(first, second)| first != second), None, "seed {seed}");
        assert_eq!(first.reached, play(seed, false).reached, "seed {seed} goes another way when it is traced");
    }
}
