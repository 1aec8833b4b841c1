//! The Kubernetes operator: objects in, engine calls out.

mod controller;
pub mod conversion;
mod crds;
pub mod credentials;
pub mod fields;
pub mod lease;
mod manifests;
mod naming;
mod offer;
mod yaml;

pub use controller::{Operator, run};
pub use crds::crds;
pub use manifests::{Installation, manifests};
pub use offer::{Kind, Offer};
pub use yaml::yaml_document;
