//! The outputs of the open states. Their readers get them from here: on some systems, closing a state's file
//! anywhere in a process gives up its lock.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use settle_encryption::Encryption;
use settle_project::Neighbours;
use settle_state::State;
use settle_value::Value;

use crate::sharing::locked;

/// By the place of each state. One that does not exist has none.
pub(super) type Outputs = BTreeMap<String, Option<Value>>;

#[derive(Default)]
pub(super) struct Board {
    outputs: Mutex<Outputs>,
    encryption: Mutex<BTreeMap<String, Encryption>>,
}

/// What one stack sees of the board.
pub(super) struct Window {
    board: Arc<Board>,
    /// What the plans of the stacks before it expect, while it is planned ahead of them.
    foreseen: Mutex<Outputs>,
    seen: Mutex<Outputs>,
}

impl Board {
    pub fn admit(&self, place: &str, encryption: Encryption) {
        locked(&self.encryption).insert(place.to_owned(), encryption);
    }

    pub fn post(&self, place: &str, state: &State) {
        let outputs = state.outputs.iter().map(|(name, output)| (name.clone(), output.value.clone()));
        let exists = state.serial > 0 || !state.lineage.is_empty();
        locked(&self.outputs).insert(place.to_owned(), exists.then(|| Value::object(outputs)));
    }
}

impl Window {
    pub fn onto(board: Arc<Board>) -> Self {
        Self { board, foreseen: Mutex::default(), seen: Mutex::default() }
    }

    /// Begins a plan.
    pub fn foresee(&self, outputs: Outputs) {
        *locked(&self.foreseen) = outputs;
        locked(&self.seen).clear();
    }

    /// The places that its latest plan has read.
    pub fn places_read(&self) -> Vec<String> {
        locked(&self.seen).keys().cloned().collect()
    }

    /// Those of them whose outputs are no longer what it read.
    pub fn places_outdated(&self) -> Vec<String> {
        let (seen, current) = (locked(&self.seen), locked(&self.board.outputs));
        let filled = |outputs: &Option<Value>| outputs.clone().filter(|it| it.length() != Some(0));
        let is_outdated = |(place, outputs): &(&String, &Option<Value>)| {
            current.get(*place).is_some_and(|it| filled(it) != filled(outputs))
        };
        seen.iter().filter(is_outdated).map(|(place, _)| place.clone()).collect()
    }
}

impl Neighbours for Window {
    fn outputs(&self, place: &str) -> Option<Option<Value>> {
        let outputs =
            locked(&self.foreseen).get(place).cloned().or_else(|| locked(&self.board.outputs).get(place).cloned());
        locked(&self.seen).insert(place.to_owned(), outputs.clone().flatten());
        outputs
    }

    fn encryption(&self, place: &str) -> Encryption {
        locked(&self.board.encryption).get(place).cloned().unwrap_or_default()
    }
}
