//! The converter between the versions of a CRD.
#![allow(clippy::unwrap_used)]

mod carrying;
mod renames;
mod samples;
mod shapes;
