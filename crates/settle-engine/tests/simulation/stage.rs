//! What the provider, the disk, the person and the audit share.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use fastrand::Rng;
use jiff::Timestamp;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::audit::{Audit, Histories};
use crate::cloud::Cloud;
use crate::disk::Disk;
use crate::vault::Vault;
use crate::weather::Weather;

/// A provider must be `Sync`, hence the lock. Only one thread ever takes it.
#[derive(Clone)]
pub struct Stage(Arc<Mutex<World>>);

pub struct World {
    pub random: Rng,
    pub log: Log,
    pub weather: Weather,
    pub cloud: Cloud,
    pub disk: Disk,
    pub vault: Vault,
    pub audit: Audit,
    pub histories: Histories,
    /// `settle.hcl` asks for a lost create to be sent again.
    pub creates_again: bool,
    /// From this moment until its future is dropped, nothing that the engine does has any effect.
    pub killed: CancellationToken,
    started: Instant,
}

#[derive(Default)]
pub struct Log {
    pub trace: Option<Vec<String>>,
    pub reached: BTreeSet<&'static str>,
    /// The first invariant that was broken, and how.
    pub failure: Option<String>,
    started: Option<Instant>,
}

impl Stage {
    pub fn new(seed: u64, is_traced: bool) -> Self {
        let (mut random, started) = (Rng::with_seed(seed), Instant::now());
        let log = Log { trace: is_traced.then(Vec::new), started: Some(started), ..Log::default() };
        let (cloud, creates_again) = (Cloud::new(&mut random), random.u32(..5) == 0);
        let (weather, disk, vault, audit, histories, killed) = Default::default();
        Self(Arc::new(Mutex::new(World {
            random,
            log,
            weather,
            cloud,
            disk,
            vault,
            audit,
            histories,
            creates_again,
            killed,
            started,
        })))
    }

    /// The log is still wanted after a panic.
    pub fn world(&self) -> MutexGuard<'_, World> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn one_in(&self, count: u32) -> bool {
        self.world().random.u32(..count) == 0
    }

    pub fn up_to(&self, millis: u64) -> Duration {
        Duration::from_millis(self.world().random.u64(..=millis))
    }

    pub fn reach(&self, path: &'static str) {
        self.world().log.reach(path);
    }
}

impl World {
    pub fn time_of_day(&self) -> Timestamp {
        Timestamp::constant(1_800_000_000, 0) + self.started.elapsed()
    }
}

impl Log {
    /// Only a traced run pays for its words.
    pub fn note(&mut self, line: impl FnOnce() -> String) {
        if let Some((trace, started)) = self.trace.as_mut().zip(self.started) {
            trace.push(format!("{:9.3}  {}", started.elapsed().as_secs_f64(), line().replace('\n', "\n           ")));
        }
    }

    pub fn reach(&mut self, path: &'static str) {
        self.note(|| format!("  ({path})"));
        self.reached.insert(path);
    }

    pub fn fail(&mut self, invariant: &str, how: String) {
        self.note(|| format!("BROKEN: {invariant}: {how}"));
        self.failure.get_or_insert_with(|| format!("\"{invariant}\": {how}"));
    }
}
