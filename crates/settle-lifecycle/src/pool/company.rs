//! What the pools of several root modules share when they work side by side: one gate, with lanes for each account.

use std::cell::Cell;
use std::rc::Rc;

use settle_address::ProviderSource;
use settle_value::Value;

use super::gate::{Gate, Workload};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Account {
    /// It is equal for provider configurations that are likely to count against the same limits.
    pub limits: usize,
    /// It is equal only for those that are known to reach the same objects.
    pub objects: usize,
}

/// The account of a wholly known configuration in one root module.
pub type Accounts = Box<dyn Fn(&ProviderSource, &Value) -> Account>;

pub struct Company {
    pub(super) gate: Rc<Gate>,
    members: Cell<usize>,
}

pub(super) struct Membership {
    pub number: usize,
    pub accounts: Accounts,
}

impl Company {
    /// `parallelism` caps the calls of all members together.
    pub fn new(parallelism: Option<usize>) -> Self {
        Self { gate: Gate::new(parallelism, Workload::Run), members: Cell::new(0) }
    }

    pub(super) fn admit(&self, accounts: Accounts) -> Membership {
        Membership { number: self.members.replace(self.members.get() + 1), accounts }
    }
}
