//! The provider processes that are running. A loop keeps them from one engine to the next.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

use futures::future::join_all;
use settle_address::{ProviderInstance, ProviderSource};
use settle_provider::Provider;

use super::connection::Connection;

/// Providers are written for short runs: those on the plugin framework keep about 20 kB of every call until they end.
const MOST_CALLS: u64 = 10_000;

/// Engines that share it must have the same builds of the providers.
#[derive(Default)]
pub struct Processes {
    pub(super) running: RefCell<Vec<Arc<dyn Provider>>>,
    /// One for each provider, for validation and functions. The first configuration shares it.
    pub(super) general: RefCell<BTreeMap<ProviderSource, Arc<dyn Provider>>>,
    pub(super) shared: RefCell<BTreeSet<ProviderSource>>,
    pub(super) connections: RefCell<BTreeMap<ProviderInstance, Rc<Connection>>>,
    /// Since the processes were last renewed.
    calls: Cell<u64>,
}

impl Processes {
    /// Ends the processes that nothing uses any more, and has refused configurations tried again.
    pub async fn tidy(&self) {
        if self.calls.get() >= MOST_CALLS {
            self.let_go();
        }
        self.connections.borrow().values().for_each(|connection| connection.tidy());
        self.general.borrow_mut().retain(|_, process| process.is_alive());
        let unused: Vec<_> =
            self.running.borrow_mut().extract_if(.., |process| Arc::strong_count(process) == 1).collect();
        join_all(unused.iter().map(|process| process.shut_down())).await;
    }

    /// Has the next engine start a provider anew. `tidy` ends the old processes.
    pub fn let_go_of(&self, source: &ProviderSource) {
        self.general.borrow_mut().remove(source);
        self.shared.borrow_mut().remove(source);
        self.connections.borrow_mut().retain(|address, _| address.config.source != *source);
    }

    pub(crate) fn count_call(&self) {
        self.calls.update(|calls| calls + 1);
    }

    fn let_go(&self) {
        self.general.take();
        self.shared.take();
        self.connections.take();
        self.calls.take();
    }

    pub(super) async fn end(&self, process: &Arc<dyn Provider>) {
        self.general.borrow_mut().retain(|_, other| !Arc::ptr_eq(other, process));
        self.running.borrow_mut().retain(|other| !Arc::ptr_eq(other, process));
        process.shut_down().await;
    }

    /// Asks the calls in progress to return soon. The processes are of no use afterwards.
    pub async fn interrupt(&self) {
        let running = self.running.borrow().clone();
        join_all(running.iter().map(|process| process.interrupt())).await;
    }

    pub async fn shut_down(&self) {
        let running = self.running.take();
        self.let_go();
        join_all(running.iter().map(|process| process.shut_down())).await;
    }
}
