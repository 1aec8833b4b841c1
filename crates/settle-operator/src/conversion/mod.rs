//! The conversion webhook of a provider's CRDs, in place of the one that went with Crossplane's pod.
//! [`Versions`] converts, with no I/O; [`Webhook`] serves it and points the CRDs at it; [`hand_back`] undoes that.

mod annotations;
mod catalog;
mod certificate;
mod definition;
mod endpoint;
mod fit;
mod hand_back;
mod path;
mod pointing;
mod renames;
mod server;
mod shape;
mod versions;
mod webhook;

pub use annotations::{UNCONVERTED, UPJET_FIELDS};
pub use endpoint::{Endpoint, WebhookUrl};
pub use hand_back::hand_back;
pub use versions::Versions;
pub use webhook::{Conversion, Webhook};
