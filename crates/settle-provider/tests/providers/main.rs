//! Tests on real provider plugins, and on the built-in provider.

mod actions;
mod built_in;
mod calls;
mod processes;
mod schemas;
mod support;
