//! How an apply ended.

use std::collections::BTreeSet;

use settle_address::ResourceInstance;
use settle_syntax::Diagnostics;

#[derive(Debug, Default)]
pub struct Applied {
    /// What was done, over all rounds.
    pub counts: Counts,
    /// Each of these is also named, with its cause, by a diagnostic.
    pub unsettled: Unsettled,
    pub diagnostics: Diagnostics,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub imported: usize,
    pub added: usize,
    pub changed: usize,
    pub destroyed: usize,
    pub forgotten: usize,
}

/// What stands between the infrastructure and its fixed point.
#[derive(Debug, Default)]
pub struct Unsettled {
    /// The next plan has a change for these. A deferred block is named without a key.
    pub pending: BTreeSet<ResourceInstance>,
    /// Writing these does not help. Holds that `settle.hcl` accepts are left out.
    pub held: BTreeSet<ResourceInstance>,
    /// These may exist although the state does not have them.
    pub in_doubt: BTreeSet<ResourceInstance>,
    /// These were written, but could not be read back.
    pub unverified: BTreeSet<ResourceInstance>,
}

impl Unsettled {
    pub fn is_empty(&self) -> bool {
        self.pending.is_empty() && self.held.is_empty() && self.in_doubt.is_empty() && self.unverified.is_empty()
    }
}
