//! Beginning with one state and saving to another, as `-state-out` asks.
//!
//! The input is never written, so only the output's journal tells that a run from it was interrupted. That journal
//! names its input, and stays until a run ends in good order: whatever comes between, the same command goes on from it.

use settle_syntax::{Diagnostic, Diagnostics};

use crate::State;
use crate::journal::{self, Replay};

pub struct Input {
    /// What messages call it.
    pub name: String,
    pub state: State,
}

/// What a ledger begins with.
pub(super) enum Beginning {
    /// The input. A journal has nothing to tell, and goes.
    Afresh,
    /// The output, and the journal of an interrupted run from the same input.
    Resumed,
    /// The input, and such a journal whose output has since been removed or written over.
    Orphaned,
}

impl Input {
    pub(super) fn identity(&self) -> String {
        // Only their names tell the states of two new workspaces apart.
        let origin = if self.state.lineage.is_empty() { &self.name } else { &self.state.lineage };
        format!("{origin}/{}", self.state.serial)
    }

    /// The output is called `name`, and holds `stored`, which reads as `output`.
    pub(super) fn beginning(
        &self,
        (name, stored, output): (&str, &[u8], &State),
        journal: Option<&[u8]>,
        warnings: &mut Diagnostics,
    ) -> Result<Beginning, Diagnostic> {
        let Some((journal, named)) = journal.and_then(|journal| Some((journal, journal::input_of(journal)?))) else {
            warnings.extend(self.overtaken_by(name, output));
            return Ok(Beginning::Afresh);
        };
        if named != Some(self.identity()) && !self.is_copy_of(output) {
            let first =
                if stored.is_empty() { format!("put {name} back if it was moved, then ") } else { String::new() };
            return Err(Diagnostic::error(format!("an apply that was writing {name} was interrupted"))
                .detail(format!("It did not begin with what {} holds now, which lacks its results.", self.name))
                .help(format!("{first}recover them with `settle refresh -state={name}`, or give another -state-out")));
        }
        Ok(match journal::replay(journal, stored, &mut output.clone()) {
            Replay::Unusable { .. } => Beginning::Orphaned,
            Replay::Done(_) | Replay::Newer(_) => Beginning::Resumed,
        })
    }

    /// A wrapper copies the output over the input however a run has ended.
    fn is_copy_of(&self, output: &State) -> bool {
        let is_same_version = (&output.lineage, output.serial) == (&self.state.lineage, self.state.serial);
        is_same_version && !output.lineage.is_empty() && output.has_same_content(&self.state)
    }

    fn overtaken_by(&self, name: &str, output: &State) -> Option<Diagnostic> {
        let is_later = output.lineage == self.state.lineage && output.serial > self.state.serial;
        (is_later && !output.has_same_content(&self.state)).then(|| {
            Diagnostic::warning(format!("{name} holds a later state than {}, which this run begins with", self.name))
                .help(format!("to go on from the later one, pass -state={name} and no -state-out"))
        })
    }
}
