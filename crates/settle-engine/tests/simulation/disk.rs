//! A state and its journal in memory. Each operation is a point at which the engine can be killed.

use std::io;
use std::time::Duration;

use async_trait::async_trait;
use settle_state::Storage;
use tokio::time::sleep;

use crate::stage::{Stage, World};

#[derive(Default)]
pub struct Disk {
    state: Vec<u8>,
    journal: Option<Vec<u8>>,
    /// How many bytes of the journal would survive a loss of power.
    synced: usize,
    /// How many more points the engine passes alive.
    pub kill_after: Option<u32>,
    /// How many more lines the journal takes.
    pub room: Option<u32>,
}

pub struct Access {
    pub stage: Stage,
    pub is_writable: bool,
}

impl World {
    /// Whether the engine lives past this point.
    fn survives(&mut self, point: &'static str) -> bool {
        if self.disk.kill_after == Some(0) && !self.killed.is_cancelled() {
            self.log.reach(point);
            self.kill();
        }
        self.disk.kill_after = self.disk.kill_after.map(|points| points.saturating_sub(1));
        !self.killed.is_cancelled()
    }

    pub fn kill(&mut self) {
        self.log.note(|| "the engine is killed".into());
        if self.cloud.writes_in_flight > 0 {
            self.log.reach("kill: with a write in flight");
        }
        self.audit.was_cut_short = true;
        self.killed.cancel();
    }

    /// A loss of power takes any part from the end of what was not synced. The rest is durable by the next run.
    pub fn flush_disk(&mut self, loses_power: bool) {
        let Some(journal) = &mut self.disk.journal else { return };
        let kept = if loses_power { self.random.usize(self.disk.synced..=journal.len()) } else { journal.len() };
        let lost = journal.split_off(kept);
        if lost.contains(&b'\n') {
            self.log.reach("kill: lost unsynced lines");
        }
        self.disk.synced = journal.len();
    }

    fn append(&mut self, line: &[u8]) -> io::Result<()> {
        if self.killed.is_cancelled() {
            return Ok(());
        }
        self.check_no_secret_in(line);
        let is_full = self.disk.room == Some(0);
        self.disk.room = self.disk.room.map(|lines| lines.saturating_sub(1));
        let length = match self.survives("kill: at a journal line") && !is_full {
            true => line.len(),
            false => [0, self.random.usize(..line.len()), line.len() - usize::from(is_full)][self.random.usize(..3)],
        };
        if !is_full && (1..line.len()).contains(&length) {
            self.log.reach("kill: tore the last line");
        }
        self.log.note(|| {
            // The lineage is the one thing that the seed does not decide.
            let text = String::from_utf8_lossy(&line[..length]);
            format!("      journal {:.110}", text.split(r#","lineage""#).next().unwrap_or_default().trim_end())
        });
        self.disk.journal.get_or_insert_default().extend(&line[..length]);
        if is_full {
            self.log.reach("disk: journal full");
            self.audit.was_cut_short = true;
            return Err(io::ErrorKind::StorageFull.into());
        }
        Ok(())
    }
}

#[async_trait(?Send)]
impl Storage for Access {
    fn name(&self) -> String {
        "the simulated state".into()
    }

    fn is_writable(&self) -> bool {
        self.is_writable
    }

    async fn read_state(&self) -> io::Result<Vec<u8>> {
        Ok(self.stage.world().disk.state.clone())
    }

    /// It takes time, as with a remote store, so that other work goes on around a checkpoint.
    async fn write_state(&self, bytes: &[u8]) -> io::Result<()> {
        sleep(self.stage.up_to(50)).await;
        let mut world = self.stage.world();
        if world.survives("kill: before a state write") {
            world.log.note(|| "      state written".into());
            world.check_no_secret_in(bytes);
            world.disk.state = bytes.to_vec();
            if world.cloud.writes_in_flight > 0 {
                world.log.reach("disk: checkpoint during an apply");
            }
            world.survives("kill: after a state write");
        }
        Ok(())
    }

    async fn read_journal(&self) -> io::Result<Option<Vec<u8>>> {
        Ok(self.stage.world().disk.journal.clone())
    }

    fn append_to_journal(&self, line: &[u8]) -> io::Result<()> {
        self.stage.world().append(line)
    }

    async fn sync_journal(&self) -> io::Result<()> {
        let covered = self.stage.world().disk.journal.as_ref().map_or(0, Vec::len);
        sleep(Duration::from_millis(5)).await;
        let mut world = self.stage.world();
        if world.survives("kill: at a sync") {
            world.disk.synced = world.disk.synced.max(covered);
        }
        Ok(())
    }

    fn remove_journal(&self) -> io::Result<()> {
        let mut world = self.stage.world();
        if world.survives("kill: at the journal's removal") {
            (world.disk.journal, world.disk.synced) = (None, 0);
        }
        Ok(())
    }

    fn set_journal_aside(&self) -> io::Result<String> {
        self.remove_journal().map(|()| "nowhere".into())
    }
}
