//! The Kubernetes operator: objects in, engine calls out.

mod calls;
mod check;
mod controller;
pub mod conversion;
mod crds;
pub mod credentials;
pub mod fields;
mod installed;
pub mod lease;
mod manifests;
mod naming;
mod offer;
mod yaml;

pub use check::{Check, Verdict};
pub use controller::{Forecast, Operator, dry_run, run};
pub use crds::crds;
pub use manifests::{Installation, Installed, manifests};
pub use offer::{Kind, Offer};
pub use yaml::{yaml_document, yaml_documents};
