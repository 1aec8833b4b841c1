//! Provisioners: `local-exec` here, and `remote-exec` and `file` on another host.

mod check;
mod local;
mod remote;
mod schema;
mod transcript;

use settle_config::{Provisioner, ProvisionerKind};
use settle_lang::Scope;
use settle_lifecycle::{Subject, Traffic};
use settle_syntax::{Attribute, Diagnostic, Diagnostics, Severity};

use crate::body::BoundBody;
use crate::{Fallible, Run};
pub use remote::{Errand, Remote, Work};
pub use transcript::Transcript;

pub(crate) struct BoundProvisioner {
    pub body: BoundBody,
    connection: Option<BoundBody>,
    warnings: Vec<Diagnostic>,
}

pub(crate) fn bind(provisioner: &Provisioner) -> Result<BoundProvisioner, Diagnostics> {
    let body = BoundBody::bind(&provisioner.body, &provisioner.header, schema::of(provisioner.kind))?;
    let Some(mut block) = provisioner.connection.clone() else {
        return Ok(BoundProvisioner { body, connection: None, warnings: Vec::new() });
    };
    // tofu and terraform pass over an unknown argument where one connection overrides another.
    let known = &schema::connection().attributes;
    let unknown = (block.body.attributes)
        .extract_if(.., |it| provisioner.overriding.contains(&it.name) && !known.contains_key(&it.name));
    let warnings = unknown.map(|Attribute { name, name_span, .. }| {
        let warning = Diagnostic::warning(format!("a connection has no argument named `{name}`, so this is ignored"));
        warning.at(&name_span).suggest(&name, known.keys(), "remove it")
    });
    let warnings = warnings.collect();
    let connection = BoundBody::bind(&block.body, &block.header, schema::connection())?;
    Ok(BoundProvisioner { body, connection: Some(connection), warnings })
}

impl Run {
    /// Runs one provisioner. It is never repeated.
    pub(crate) async fn provision(
        &self,
        subject: &Subject<'_>,
        provisioner: &Provisioner,
        scope: &dyn Scope,
    ) -> Fallible<()> {
        let (runtime, address, kind) = (&self.runtime, &subject.address, provisioner.kind);
        let placed = |error: Diagnostic| error.or_at(&provisioner.header).about(address);
        let bound = bind(provisioner)?;
        let config = bound.body.evaluate(schema::of(kind), scope)?;
        check::connection_type(provisioner, scope).map_err(placed)?;
        let (words, connection) = match kind {
            ProvisionerKind::LocalExec => (Some(local::words(&config).map_err(placed)?), None),
            _ => (None, bound.connection.map(|it| it.evaluate(schema::connection(), scope)).transpose()?),
        };
        let transcript = Transcript::new(runtime, address, kind, &config);
        let work = async {
            match words {
                Some(words) => local::execute(words, &config, &self.inputs.folder, &transcript).await,
                None => remote::execute(kind, &config, connection.as_ref(), &self.inputs, &transcript).await,
            }
        };
        let outcome = runtime.locally(Traffic::Write, subject.ticket, runtime.stop.run_until_cancelled(work)).await?;
        let mut error = match outcome {
            Some(Ok(())) => return Ok(()),
            Some(Err(error)) => placed(error),
            None => return Err(placed(Diagnostic::error("the provisioner was interrupted")).into()),
        };
        let remedy = error.help.take().map(|remedy| format!("{remedy}, or ")).unwrap_or_default();
        if provisioner.continues_on_failure {
            runtime.report(Diagnostic { severity: Severity::Warning, ..error });
            return Ok(());
        }
        let consequence =
            if provisioner.on_destroy { "the object is kept" } else { "the object is tainted, and will be replaced" };
        Err(error.help(format!("{consequence}; {remedy}set `on_failure = continue`")).into())
    }
}
