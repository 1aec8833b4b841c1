//! All of the operator but its controller: names, fields, definitions and the lease.
#![allow(clippy::unwrap_used)]

mod arguments;
mod crds;
mod lease;
mod manifests;
mod names;
mod observed;
mod paths;
mod round_trips;
mod samples;
