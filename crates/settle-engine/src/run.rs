//! One run of a program: what it is given, and what all its phases share.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use settle_address::{Mode, ProviderInstance, ProviderSource};
use settle_lifecycle::{Connection, Dialect, Runtime, Subject};
use settle_provider::{Provider, ResourceType};
use settle_state::ObjectAddress;
use settle_syntax::{Diagnostic, Diagnostics, Span};
use settle_value::{Path, Str, Value, quote};

use crate::leases::Leases;
use crate::planned_creates::PlannedCreates;
use crate::query::within_config;
use crate::{DeprecationScope, Program, Remote, Trial};

/// What expressions can ask of the world outside the configuration.
#[derive(Clone, Default)]
pub struct Inputs {
    /// The values given for the root module's variables.
    pub variables: BTreeMap<Str, Input>,
    /// The absolute path of the root module.
    pub folder: PathBuf,
    /// The same as the shell names it, where `abspath` starts.
    pub named_folder: PathBuf,
    /// The value of `path.cwd`.
    pub original_folder: PathBuf,
    pub workspace: String,
    pub deprecations: DeprecationScope,
    /// Present in a run of a test.
    pub trial: Option<Rc<dyn Trial>>,
    /// Without it, `remote-exec` and `file` fail.
    pub remote: Option<Rc<dyn Remote>>,
}

#[derive(Clone, Debug)]
pub struct Input {
    /// Not yet converted to the variable's type.
    pub value: Value,
    pub span: Option<Span>,
}

pub struct Run {
    pub program: Rc<Program>,
    pub runtime: Runtime,
    pub(crate) inputs: Inputs,
    pub(crate) leases: Leases,
    pub(crate) planned_creates: PlannedCreates,
    /// For the functions that run on no configuration.
    pub(crate) bare_processes: RefCell<BTreeMap<ProviderSource, Arc<dyn Provider>>>,
}

impl Run {
    /// For a saved plan, which holds the values of all other variables.
    pub fn check_ephemeral_inputs(&self) -> Result<(), Diagnostics> {
        let required = self.program.config.root().variables.values().filter(|it| it.ephemeral && it.default.is_none());
        let errors = required.filter(|it| !self.inputs.variables.contains_key(&it.name)).map(|variable| {
            Diagnostic::error(format!("the ephemeral variable `{}` has no value", variable.name))
                .help("no plan holds one, so give it to the apply again")
        });
        errors.collect::<Diagnostics>().into_result(())
    }

    pub fn new(program: Rc<Program>, runtime: Runtime, inputs: Inputs) -> Self {
        let (leases, planned_creates, bare_processes) = Default::default();
        Self { program, runtime, inputs, leases, planned_creates, bare_processes }
    }

    pub fn workspace(&self) -> &str {
        &self.inputs.workspace
    }

    /// An object with what its block, if it still has one, says of it.
    pub(crate) fn subject(&self, connection: Rc<Connection>, ty: ResourceType, address: ObjectAddress) -> Subject<'_> {
        let declared = self.program.declared(&address.instance.path());
        let connection = self.or_double(connection, &address.instance);
        let mut subject = Subject::new(&self.runtime, &*self.program, connection, ty, address);
        if let Some(declared) = declared {
            subject.creates_before_destroy = declared.bound.creates_before_destroy;
            subject.skips_destroy = declared.block.lifecycle.skips_destroy;
            subject.dependencies = declared.bound.written_dependencies.clone();
            subject.ignored = &declared.bound.ignored;
        }
        subject
    }

    pub(crate) fn may_share_objects(&self, address: &ObjectAddress, provider: &ProviderInstance) -> bool {
        let (resource, build) = (&address.instance.resource, self.program.builds.get(&provider.config.source));
        resource.mode == Mode::Managed
            && build.is_some_and(|it| self.runtime.may_share_objects(it, &resource.type_name))
            && !self.has_double(&address.instance, &provider.config)
    }

    /// Runs a phase. Meanwhile it renews ephemeral resources and passes a stop on to providers; afterwards it closes them.
    pub(crate) async fn supervise<T>(&self, work: impl Future<Output = T>) -> T {
        let runtime = &self.runtime;
        runtime.begin_phase();
        let pass_on_stop = async {
            runtime.stop.cancelled().await;
            runtime.pool.interrupt().await;
            std::future::pending().await
        };
        // Renewals come first, so that no amount of other work keeps them waiting.
        let result = tokio::select! {
            biased;
            never = self.renew_leases() => match never {},
            result = work => result,
            never = pass_on_stop => never,
        };
        self.close_leases().await;
        if runtime.is_stopping() {
            runtime.report(Diagnostic::error("the run was interrupted").help("run it again to do the rest"));
        }
        result
    }
}

impl Dialect for Program {
    fn place(&self, diagnostic: Diagnostic, address: &ObjectAddress, path: &Path) -> Diagnostic {
        let path = &if address.instance.resource.mode == Mode::List { within_config(path) } else { path.clone() };
        let span = self.declared(&address.instance.path()).map(|declared| declared.bound.body.span_of(path));
        span.into_iter().fold(diagnostic, Diagnostic::or_at).about(address)
    }

    fn adoption(&self, address: &ObjectAddress, id: Option<&str>) -> String {
        let (instance, id) = (&address.instance, id.map_or_else(|| "\"ITS ID\"".to_owned(), quote));
        let advice = format!(
            "to take over an existing object, add this and apply:\n\nimport {{\n  to = {instance}\n  id = {id}\n}}"
        );
        if !self.declared(&instance.path()).is_some_and(|declared| declared.bound.creates_before_destroy) {
            return advice;
        }
        format!(
            "{advice}\n\nWith `create_before_destroy`, a successor needs another name than the object it replaces, and an \
             import takes effect only after `settle state rm` has freed the address."
        )
    }
}
