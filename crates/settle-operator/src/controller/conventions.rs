//! The names that Crossplane's manifests and tools rely on, and settle's own.

pub const EXTERNAL_NAME: &str = "crossplane.io/external-name";
pub const PAUSED: &str = "crossplane.io/paused";
pub const CREATE_PENDING: &str = "crossplane.io/external-create-pending";
pub const CREATE_SUCCEEDED: &str = "crossplane.io/external-create-succeeded";
pub const CREATE_FAILED: &str = "crossplane.io/external-create-failed";
pub const POLL_INTERVAL: &str = "crossplane.io/poll-interval";
pub const RECONCILE_REQUESTED: &str = "crossplane.io/reconcile-requested-at";
pub const FINALIZER: &str = "finalizer.managedresource.crossplane.io";
pub const IN_USE_FINALIZER: &str = "in-use.crossplane.io";

pub const APPROVE_REPLACEMENT: &str = "settle/approve-replacement";
pub const ACCEPT_ABSENCE: &str = "settle/accept-absence";
pub const ACCEPT_ACCOUNT: &str = "settle/accept-account";
pub const ACCEPT_REMOVAL: &str = "settle/accept-removal";
pub const RETRY: &str = "settle/retry";
/// The import id of the create that is pending, since the spec may change before its result is known.
pub const PENDING_ID: &str = "settle/pending-id";
pub const STATE_LABEL: &str = "settle/state";
/// Names the object that a state Secret belongs to.
pub const STATE_OF: &str = "settle/state-of";

/// The reason of the `Synced` condition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    Success,
    Error,
    Paused,
    Waiting,
    Pending,
    Held,
    Rival,
    InDoubt,
    BreakerOpen,
    OverBudget,
    ReplacementRequired,
    NotFound,
    WrongAccount,
    RemovalUnclear,
}

impl Reason {
    pub fn name(self) -> &'static str {
        match self {
            Self::Success => "ReconcileSuccess",
            Self::Error => "ReconcileError",
            Self::Paused => "ReconcilePaused",
            Self::Waiting => "Waiting",
            Self::Pending => "Pending",
            Self::Held => "Held",
            Self::Rival => "Rival",
            Self::InDoubt => "InDoubt",
            Self::BreakerOpen => "BreakerOpen",
            Self::OverBudget => "OverBudget",
            Self::ReplacementRequired => "ReplacementRequired",
            Self::NotFound => "NotFound",
            Self::WrongAccount => "WrongAccount",
            Self::RemovalUnclear => "RemovalUnclear",
        }
    }
}

/// The reason of the `Ready` condition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Readiness {
    Available,
    Creating,
    Deleting,
    Unavailable,
}

impl Readiness {
    pub fn name(self) -> &'static str {
        match self {
            Self::Available => "Available",
            Self::Creating => "Creating",
            Self::Deleting => "Deleting",
            Self::Unavailable => "Unavailable",
        }
    }
}
