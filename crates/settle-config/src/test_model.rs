//! What a test file declares. Expressions are kept unevaluated.

use std::collections::BTreeMap;

use settle_address::{Mode, ResourceInstance, Target};
use settle_syntax::{Attribute, Body, Diagnostics, Expr, Span};
use settle_value::Str;

use crate::{Condition, PassedProvider, Variable};

/// The two engines give some tests different meanings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    OpenTofu,
    Terraform,
}

#[derive(Debug)]
pub struct TestFile {
    /// Its path from the root module.
    pub name: String,
    /// Present where its name or its syntax is known to one engine alone.
    pub reading: Option<Reading>,
    /// `variable` blocks, which take their values from outside the file.
    pub declarations: BTreeMap<Str, Variable>,
    pub variables: BTreeMap<Str, Attribute>,
    pub providers: Vec<TestProvider>,
    pub overrides: Vec<Override>,
    pub runs: Vec<TestRun>,
}

/// A `provider` or `mock_provider` block.
#[derive(Debug)]
pub struct TestProvider {
    pub local_name: Str,
    pub alias: Option<Str>,
    pub header: Span,
    /// Empty for a mock.
    pub body: Body,
    pub for_each: Option<Expr>,
    pub mock: Option<Mock>,
}

#[derive(Debug, Default)]
pub struct Mock {
    /// From `mock_resource` and `mock_data`, by type name.
    pub defaults: BTreeMap<(Mode, Str), StandIn>,
    pub overrides: Vec<Override>,
}

/// An `override_resource`, `override_data` or `override_module` block.
#[derive(Debug)]
pub struct Override {
    /// A missing key stands for every instance.
    pub target: Target,
    pub stand_in: StandIn,
}

/// The values that take the place of what a provider or a module would compute.
#[derive(Debug)]
pub struct StandIn {
    pub header: Span,
    pub values: Option<Expr>,
    /// `override_during = plan`
    pub is_known_in_plan: bool,
}

#[derive(Debug)]
pub struct TestRun {
    pub name: Str,
    pub header: Span,
    pub applies: bool,
    pub options: RunPlanOptions,
    pub variables: BTreeMap<Str, Attribute>,
    /// Empty where the run takes all the file's providers.
    pub providers: Vec<PassedProvider>,
    /// Absent for the root module.
    pub module: Option<TestedModule>,
    pub overrides: Vec<Override>,
    pub assertions: Vec<Condition>,
    /// Addresses within the module under test, such as `var.size` or `check.health`.
    pub expected_failures: Vec<(String, Span)>,
    /// Mistakes that keep only this run from going, as in both engines.
    pub faults: Diagnostics,
    /// Runs with the same key share a state.
    pub state_key: String,
    pub is_parallel: bool,
}

#[derive(Debug, Default)]
pub struct RunPlanOptions {
    pub is_refresh_only: bool,
    pub skips_refresh: bool,
    pub replace: Vec<ResourceInstance>,
    pub targets: Vec<Target>,
}

/// The `module` block of a run.
#[derive(Debug)]
pub struct TestedModule {
    pub source: String,
    pub span: Span,
    pub version: Option<crate::LooseConstraint>,
}
