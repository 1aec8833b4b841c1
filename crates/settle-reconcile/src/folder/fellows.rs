//! How a loop gets along with those of other folders.

use std::cell::RefCell;
use std::rc::Rc;

use async_trait::async_trait;
use settle_engine::{Change, Plan, Run};
use settle_lifecycle::ProviderPool;
use settle_syntax::Diagnostics;

use super::pass::Ending;

/// What makes a loop one of several on a thread.
pub struct Berth {
    pub fellows: Box<dyn Fellows>,
    /// Its own, behind the gate that they share.
    pub pool: Rc<ProviderPool>,
    /// The workspace in which objects were last seen. It outlasts the loop, since the folder may come back.
    pub inhabited: Rc<RefCell<Option<String>>>,
}

#[async_trait(?Send)]
pub trait Fellows {
    /// Waits for the passes that have to come first. An error says how and why this one ends without beginning.
    async fn await_turn(&self) -> Result<(), (Ending, Diagnostics)>;

    /// Keeps a plan from the remote objects that another folder wants too.
    fn judge(&self, run: &Rc<Run>, plan: &mut Plan) -> Diagnostics;

    /// Whether a change has to wait for another folder's next pass.
    fn holds_back(&self, change: &Change) -> bool;

    fn note_pass(&self, outcome: Ending, has_applied: bool);

    /// Returns when something that the last pass went by has changed.
    async fn await_news(&self);
}

pub(super) struct Alone;

#[async_trait(?Send)]
impl Fellows for Alone {
    async fn await_turn(&self) -> Result<(), (Ending, Diagnostics)> {
        Ok(())
    }

    fn judge(&self, _run: &Rc<Run>, _plan: &mut Plan) -> Diagnostics {
        Diagnostics::default()
    }

    fn holds_back(&self, _change: &Change) -> bool {
        false
    }

    fn note_pass(&self, _outcome: Ending, _has_applied: bool) {}

    async fn await_news(&self) {
        std::future::pending().await
    }
}
