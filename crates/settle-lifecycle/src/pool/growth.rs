//! Replacing a process that has grown. Providers on the plugin framework keep about 20 kB of every call until they end.

use std::cell::Cell;
use std::sync::Arc;

use settle_provider::Provider;
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::connection::Process;
use super::{Connection, ProviderPool};
use crate::{Fallible, Runtime};

/// By then a small provider has about 60 MB, and its start adds a tenth to the time of its calls.
const CALLS_OF_GROWN_PROCESS: u32 = 800;

/// What a connection's process has been asked since it was configured.
#[derive(Default)]
pub(crate) struct Usage {
    calls: Cell<u32>,
    has_leased: Cell<bool>,
    /// Held while it is being replaced, which may take longer than it does to grow again.
    replacement: Mutex<()>,
}

impl Usage {
    /// An ephemeral resource is renewed and closed by the process that opened it.
    pub fn note_lease(&self) {
        self.has_leased.set(true);
    }

    pub(super) fn clear(&self) {
        self.calls.take();
        self.has_leased.take();
    }
}

impl Connection {
    pub(super) fn has_grown(&self) -> bool {
        self.usage.calls.get() >= CALLS_OF_GROWN_PROCESS
            && self.build.original.is_none()
            && !self.build.source.is_built_in()
    }
}

impl ProviderPool {
    /// Ends a replaced process with the last call that it was serving.
    pub(crate) fn note_end_of_call(&self, connection: &Connection, process: Arc<dyn Provider>) {
        connection.usage.calls.update(|calls| calls.saturating_add(1));
        self.end_if_unused(connection, process);
    }

    fn end_if_unused(&self, connection: &Connection, process: Arc<dyn Provider>) {
        // The other one is in `running`.
        if Arc::strong_count(&process) == 2 && connection.build.factory.is_stateless() {
            self.running.borrow_mut().retain(|other| !Arc::ptr_eq(other, &process));
            let mut ending = self.ending.borrow_mut();
            ending.retain(|task| !task.is_finished());
            ending.push(tokio::spawn(async move { process.shut_down().await }));
        }
    }
}

impl Runtime {
    /// Sees to it that a process is ready for a call.
    pub(crate) async fn prepare(&self, connection: &Connection) -> Fallible<()> {
        let process = self.process(connection).await?;
        if connection.has_grown() && !connection.usage.has_leased.get() && connection.build.factory.is_stateless() {
            Box::pin(self.replace(connection, process)).await;
        }
        Ok(())
    }

    /// The grown process serves the other calls meanwhile, and stays if no other starts.
    async fn replace(&self, connection: &Connection, grown: Arc<dyn Provider>) {
        let Ok(_replacing) = connection.usage.replacement.try_lock() else { return };
        connection.usage.calls.take();
        let Ok(fresh) = self.configured(connection).await else { return };
        let mut slot = connection.process.lock().await;
        let is_serving = matches!(&*slot, Process::Ready { process, .. } if Arc::ptr_eq(process, &grown));
        let spare = if is_serving && !connection.usage.has_leased.get() {
            *slot = Process::Ready { process: fresh, configured: Instant::now() };
            grown
        } else {
            self.pool.end_if_unused(connection, grown);
            fresh
        };
        self.pool.general.borrow_mut().retain(|_, general| !Arc::ptr_eq(&general.process, &spare));
        self.pool.end_if_unused(connection, spare);
    }
}
