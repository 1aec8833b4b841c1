//! How a loop gets along with those of other folders.

use std::rc::Rc;

use async_trait::async_trait;
use settle_engine::{Plan, Run};
use settle_syntax::Diagnostics;

use super::pass::Ending;

#[async_trait(?Send)]
pub trait Fellows {
    /// Waits for the passes that have to come first. An error says how and why this one ends without beginning.
    async fn await_turn(&self) -> Result<(), (Ending, Diagnostics)>;

    /// Keeps a plan from the remote objects that another folder wants too.
    fn judge(&self, run: &Rc<Run>, plan: &mut Plan) -> Diagnostics;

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

    fn note_pass(&self, _outcome: Ending, _has_applied: bool) {}

    async fn await_news(&self) {
        std::future::pending().await
    }
}
