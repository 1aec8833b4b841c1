//! The ephemeral resources that are open: renewed while a phase lasts, and closed at its end.

use std::cell::{Cell, RefCell};
use std::convert::Infallible;
use std::rc::Rc;
use std::time::{Duration, SystemTime};

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use settle_lifecycle::{Connection, Subject};
use settle_provider::{Lease, ResourceType};
use settle_state::ObjectAddress;
use tokio::sync::Notify;
use tokio::time::sleep;

use crate::Run;

/// A provider that asks for a time in the past is not called in a tight loop.
const SHORTEST_WAIT: Duration = Duration::from_millis(100);

#[derive(Default)]
pub(crate) struct Leases {
    open: RefCell<Vec<Rc<OpenLease>>>,
    /// How many of them are being renewed.
    tended: Cell<usize>,
    added: Notify,
}

struct OpenLease {
    address: ObjectAddress,
    connection: Rc<Connection>,
    ty: ResourceType,
    lease: RefCell<Lease>,
}

impl Leases {
    pub fn add(&self, subject: &Subject<'_>, lease: Lease) {
        let (address, connection, ty) = (subject.address.clone(), subject.connection.clone(), subject.ty.clone());
        self.open.borrow_mut().push(Rc::new(OpenLease { address, connection, ty, lease: RefCell::new(lease) }));
        self.added.notify_one();
    }
}

impl Run {
    /// Each lease keeps its own time, so that a slow renewal delays no other.
    pub(crate) async fn renew_leases(&self) -> Infallible {
        let (leases, mut renewals) = (&self.leases, FuturesUnordered::new());
        loop {
            tokio::select! {
                biased;
                () = leases.added.notified() => {
                    let open = leases.open.borrow();
                    let new = open.iter().skip(leases.tended.replace(open.len()));
                    renewals.extend(new.map(|lease| self.keep_alive(lease.clone())));
                }
                Some(()) = renewals.next() => {}
            }
        }
    }

    async fn keep_alive(&self, open: Rc<OpenLease>) {
        let subject = self.holder(&open);
        let mut lease = open.lease.borrow().clone();
        while let Some(due) = lease.renew_at {
            let wait = due.duration_since(SystemTime::from(self.runtime.now())).unwrap_or_default();
            sleep(wait.max(SHORTEST_WAIT)).await;
            let Some(renewed) = self.runtime.reported(subject.renew(&lease).await) else { return };
            open.lease.replace(renewed.clone());
            lease = renewed;
        }
    }

    /// In reverse order of opening, and also after a stop.
    pub(crate) async fn close_leases(&self) {
        self.leases.tended.take();
        for open in self.leases.open.take().into_iter().rev() {
            let lease = open.lease.borrow().clone();
            self.runtime.reported(self.holder(&open).close(&lease).await);
        }
    }

    fn holder(&self, open: &OpenLease) -> Subject<'_> {
        self.subject(open.connection.clone(), open.ty.clone(), open.address.clone())
    }
}
