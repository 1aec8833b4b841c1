//! All of the operator but its controller: names, fields, definitions, credentials and the lease.
#![allow(clippy::unwrap_used)]

mod arguments;
mod crds;
mod credentials;
mod installed;
mod lease;
mod manifests;
mod names;
mod observed;
mod omitted;
mod paths;
mod recalled;
mod round_trips;
mod samples;
