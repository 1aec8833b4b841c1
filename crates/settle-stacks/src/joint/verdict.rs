//! Where each stack stands after a joint apply. The last lines, the exit code and the JSON only read it.

use std::collections::BTreeMap;

use settle_address::ResourceInstance;
use settle_engine::{Counts, Standing};
use settle_state::StoredOutput;
use settle_value::Str;

pub struct Verdict {
    /// In the order of the apply.
    pub stacks: Vec<(String, Ending)>,
}

pub enum Ending {
    Applied {
        standing: Standing,
        outputs: BTreeMap<Str, StoredOutput>,
        /// The stacks whose outputs have changed since it read them, as it does not wait for them.
        outdated: Vec<String>,
        /// What it has created, and another stack has then deleted.
        lost: Vec<ResourceInstance>,
    },
    /// It could not be opened or planned, and nothing was written.
    Unplanned,
    /// It needed more than was approved, and nothing was written.
    Left,
    Skipped {
        cause: String,
    },
    /// The run was stopped before its turn.
    Interrupted,
}

impl Ending {
    pub fn has_failed(&self) -> bool {
        !matches!(self, Ending::Applied { standing, lost, .. } if !standing.has_failed() && lost.is_empty())
    }

    pub fn is_settled(&self) -> bool {
        !self.has_failed()
            && matches!(self, Ending::Applied { standing, outdated, .. } if standing.is_settled() && outdated.is_empty())
    }

    pub fn counts(&self) -> Counts {
        if let Ending::Applied { standing, .. } = self { standing.counts } else { Counts::default() }
    }

    /// The stack that keeps what follows this one from going on.
    pub(super) fn obstacle<'a>(&'a self, own_name: &'a str) -> Option<&'a str> {
        match self {
            Ending::Applied { standing, .. } if !standing.has_failed() => None,
            Ending::Skipped { cause } => Some(cause),
            _ => Some(own_name),
        }
    }
}

impl Verdict {
    pub fn has_failed(&self) -> bool {
        self.stacks.iter().any(|(_, ending)| ending.has_failed())
    }

    pub fn is_settled(&self) -> bool {
        self.stacks.iter().all(|(_, ending)| ending.is_settled())
    }

    pub fn counts(&self) -> Counts {
        self.stacks.iter().map(|(_, ending)| ending.counts()).sum()
    }
}
