//! What the engine reports while it works. No event holds a sensitive value.

use std::time::Duration;

use settle_address::{ResourceInstance, Trigger};
use settle_state::ObjectAddress;
use settle_syntax::Diagnostic;

use crate::Waits;

pub trait Observer {
    fn notify(&self, event: Event);

    /// Each new runtime offers the means to ask what its work is waiting on.
    fn watch(&self, _waits: Waits) {}
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    Refresh,
    /// Reading a data source.
    Read,
    Import,
    /// Opening an ephemeral resource.
    Open,
    Close,
    Create,
    Update,
    Delete,
    /// Removing an object from the state only.
    Forget,
}

#[derive(Clone, Debug)]
pub enum InvocationStage {
    Started,
    /// In the provider's words.
    Progress(String),
    Complete,
    Failed(String),
}

#[derive(Clone, Debug)]
pub enum Event {
    /// An apply is about to do this many creates, updates, deletions and reads.
    ApplyStarted {
        operations: usize,
    },
    /// `id` is the object's `id` or `name`, as in `id=vpc-1234`. Retries do not start it again.
    Started {
        address: ObjectAddress,
        activity: Activity,
        id: Option<String>,
    },
    Finished {
        address: ObjectAddress,
        activity: Activity,
        id: Option<String>,
        elapsed: Duration,
    },
    /// An error of an apply, as it happens. The apply's diagnostics have it too.
    Error(Box<Diagnostic>),
    /// The cause follows as an `Error`, or else is among the run's diagnostics.
    Failed {
        address: ObjectAddress,
        activity: Activity,
    },
    /// A call will be repeated: after `wait`, or else as soon as it can run alone. `reason` is a short phrase.
    Retrying {
        address: ObjectAddress,
        reason: String,
        wait: Option<Duration>,
    },
    /// Fewer calls now go to a provider at once.
    Narrowed {
        provider: String,
        limit: usize,
        reason: String,
    },
    /// A create left no object, and it is being looked for.
    LookingUp {
        address: ObjectAddress,
        reason: String,
    },
    /// The object that a look-up found is the one that was created.
    Adopted {
        address: ObjectAddress,
        id: String,
    },
    /// A provisioner begins. Only `local-exec` has a command, which is absent where it is sensitive.
    Provisioning {
        address: ObjectAddress,
        /// The label of its block.
        kind: &'static str,
        command: Option<Vec<String>>,
    },
    ProvisionerOutput {
        address: ObjectAddress,
        kind: &'static str,
        line: String,
    },
    /// An action is under way. It has no trigger if `-invoke` names it.
    Invocation {
        action: ResourceInstance,
        trigger: Option<Trigger>,
        stage: InvocationStage,
    },
    /// The objects that were written are being read back.
    Verifying {
        objects: usize,
    },
}
