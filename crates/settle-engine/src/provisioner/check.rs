//! What can be found wrong with a provisioner before it runs.

use settle_address::ModulePath;
use settle_config::{Config, Provisioner, ProvisionerKind, Repetition};
use settle_lang::{Scope, evaluate};
use settle_syntax::{Diagnostic, Diagnostics};
use settle_value::Value;

use super::{BoundProvisioner, schema};
use crate::walk::{Walk, Wanted};

impl<'e> Walk<'e> {
    pub(crate) fn validate_provisioners(&self, wanted: &Wanted<'e>, this: &Value) -> Result<(), Diagnostics> {
        let (block, scope) = (wanted.declared.block, self.instance_scope(wanted, Some(this)));
        for (provisioner, BoundProvisioner { body, connection, warnings }) in
            block.provisioners.iter().zip(&wanted.declared.bound.provisioners)
        {
            warnings.iter().for_each(|warning| self.run.runtime.report(warning.clone()));
            let config = body.evaluate(schema::of(provisioner.kind), &scope)?;
            arguments(provisioner.kind, &config).map_err(|error| error.at(&provisioner.header))?;
            if let Some(connection) = connection {
                connection.evaluate(schema::connection(), &scope)?;
            }
        }
        // A module may have a part for Windows that this configuration switches off. Only a plan can tell.
        let module = wanted.address.path().module;
        if matches!(block.repetition, Repetition::Single) && is_single(&self.run.program.config, &module) {
            self.check_connection_types(wanted, this)?;
        }
        Ok(())
    }

    /// Refuses an object that could be created and then not provisioned.
    pub(crate) fn check_connection_types(&self, wanted: &Wanted<'e>, this: &Value) -> Result<(), Diagnostic> {
        let scope = self.instance_scope(wanted, Some(this));
        wanted.declared.block.provisioners.iter().try_for_each(|provisioner| connection_type(provisioner, &scope))
    }
}

fn is_single(config: &Config, module: &ModulePath) -> bool {
    module.parent().is_none_or(|(parent, name)| {
        let call = config.modules.get(&parent).and_then(|parent| parent.calls.get(&**name));
        call.is_some_and(|call| matches!(call.repetition, Repetition::Single)) && is_single(config, &parent)
    })
}

/// Only `type` is evaluated, since the rest may read a key file that the apply has yet to write.
pub(super) fn connection_type(provisioner: &Provisioner, scope: &dyn Scope) -> Result<(), Diagnostic> {
    let connection = provisioner.connection.as_ref().filter(|_| provisioner.kind != ProvisionerKind::LocalExec);
    let Some(argument) = connection.and_then(|connection| connection.body.attribute("type")) else { return Ok(()) };
    let Ok(value) = evaluate(&argument.value, scope) else { return Ok(()) };
    let error = match value.as_str() {
        None | Some("" | "ssh") => return Ok(()),
        Some("winrm") => Diagnostic::error("settle does not support `winrm` connections")
            .help("run OpenSSH on the host, and set `type = \"ssh\"` and `target_platform = \"windows\"`"),
        Some(_) => Diagnostic::error("this is not a type of connection").help("write `type = \"ssh\"`"),
    };
    Err(error.at(&argument.value.span))
}

/// A value that is not known yet may turn out to be null, so it conflicts with nothing.
pub(super) fn arguments(kind: ProvisionerKind, config: &Value) -> Result<(), Diagnostic> {
    let (choices, listed): (&[&str], _) = match kind {
        ProvisionerKind::LocalExec => return Ok(()),
        ProvisionerKind::RemoteExec => (&["inline", "script", "scripts"], "`inline`, `script` and `scripts`"),
        ProvisionerKind::File => (&["source", "content"], "`source` and `content`"),
    };
    let given: Vec<&Value> = choices.iter().filter_map(|name| config.get(name)).filter(|it| !it.is_null()).collect();
    if given.is_empty() {
        return Err(Diagnostic::error(format!("the provisioner needs one of {listed}")).help("give one a value"));
    }
    if given.iter().filter(|value| value.is_known()).count() > 1 {
        return Err(Diagnostic::error(format!("only one of {listed} can be set")).help("use a provisioner for each"));
    }
    if config.get("destination").is_some_and(|it| it.is_null() || it.as_str() == Some("")) {
        return Err(Diagnostic::error("`destination` is empty").help("give it a path on the host"));
    }
    Ok(())
}
