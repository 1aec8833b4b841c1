//! Where a state goes that its storage would not take: to another file, and failing that into the error itself.

use settle_syntax::Diagnostic;

use super::{Ledger, Version};
use crate::{State, journal};

impl Ledger {
    /// Adds to the error where the state is now.
    pub(super) async fn take_refuge(&self, error: Diagnostic) -> Diagnostic {
        let Some(refuge) = self.refuge.as_ref().filter(|_| self.is_remote() || self.has_unsaved_results()) else {
            return error;
        };
        let Version { lineage, .. } = self.next_version(&*self.unconfirmed.lock().await);
        // It is just one ahead of the last write that landed, so that a push is refused if anyone has written since.
        let serial = self.saved.borrow().serial.saturating_add(1);
        let state = State { lineage, serial, ..self.working.borrow().clone() };
        let Ok(bytes) = state.encode() else { return error };
        self.rebase_journal(&state, &bytes, None).await;
        let name = refuge.name();
        let push = format!("once the state can be written again, run `settle state push {name}` before anyone applies");
        let Err(cause) = refuge.write_state(&bytes).await else {
            return Diagnostic { summary: format!("{}, so it is kept in {name}", error.summary), ..error }.help(push);
        };
        let detail = format!("{}\nNor can {name} be written: {cause}", error.detail);
        // A state has secrets, so it is shown only to keep objects from being lost.
        match refuge.stored_form(&bytes).ok().filter(|_| self.has_unsaved_results()) {
            Some(stored) => error
                .detail(format!("{detail}\nThis is the state:\n\n{}", String::from_utf8_lossy(&stored)))
                .help(format!("save it as {name}; {push}")),
            None => error.detail(detail),
        }
    }

    /// The state that the journal's own run left there has the outputs too, which a journal lacks.
    pub(super) async fn take_from_refuge(&self, journal: &[u8]) {
        if let Some(refuge) = &self.refuge
            && let Ok(bytes) = refuge.read_state().await
            && journal::ends_in(journal, &bytes)
            && let Ok(kept) = State::decode(&bytes, &refuge.name())
        {
            self.edit(|state| *state = kept);
        }
    }

    fn has_unsaved_results(&self) -> bool {
        let (working, saved) = (self.working.borrow(), self.saved.borrow());
        self.has_records.get() && (working.objects != saved.objects || working.notes.doubts != saved.notes.doubts)
    }
}
