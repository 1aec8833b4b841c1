//! `prevent_destroy`.

use settle_address::ResourceInstance;
use settle_lang::{Scope, constant, evaluate_as, references};
use settle_state::ObjectAddress;
use settle_syntax::{Diagnostic, Expr};
use settle_value::{Type, Value};

use super::Planner;
use crate::program::Declared;
use crate::{Change, Fallible, Goal, schedule};

/// It may be unknown for as long as nothing is to be destroyed.
pub(crate) fn protection(expr: &Expr, scope: &dyn Scope) -> Result<Value, Diagnostic> {
    let value = evaluate_as(expr, &Type::Bool, "`prevent_destroy`", scope)?;
    if value.marks().is_empty() {
        return Ok(value);
    }
    Err(Diagnostic::error("`prevent_destroy` cannot be sensitive or ephemeral")
        .at(&expr.span)
        .help("derive it from other values, or wrap what is not secret in `nonsensitive`"))
}

impl Planner<'_> {
    /// For a whole block, since an object that moves to a new key is not destroyed.
    pub(super) fn check_protections(&self, declared: Declared<'_>, addresses: &[ObjectAddress]) -> Fallible<()> {
        if declared.block.lifecycle.prevent_destroy.is_none() || self.options.goal != Goal::Normal {
            return Ok(());
        }
        let changes = self.changes.borrow();
        let deletions = addresses.iter().filter_map(|it| changes.get(it)).filter(|it| it.action.deletes());
        // The plan that follows a preview knows the values, and is held to this too.
        let is_certain = |change: &&Change| self.options.preview.is_none() || !change.is_tentative();
        schedule::all(deletions.filter(|it| it.address.deposed.is_none()).filter(is_certain).map(|change| {
            // Another key may have another `prevent_destroy`.
            change.former_key().map_or(Ok(()), |former| self.refuse_if_protected(former, "destroy"))?;
            match self.walk.instance(&change.address.instance) {
                Some(wanted) => wanted.blame(self.refuse_if_protected(&wanted.address, "replace")),
                None => self.refuse_if_protected(&change.address.instance, "destroy"),
            }
        }))
    }

    pub(super) fn refuse_if_protected(&self, instance: &ResourceInstance, verb: &str) -> Fallible<()> {
        let Some(declared) = self.run.program.declared(&instance.path()) else { return Ok(()) };
        let is_lifted = self.run.trial().is_some_and(|trial| trial.may_destroy(instance));
        let Some(expr) = declared.block.lifecycle.prevent_destroy.as_ref().filter(|_| !is_lifted) else {
            return Ok(());
        };
        let value = match self.walk.frame(&instance.module) {
            Some(frame) => protection(expr, &self.walk.scope(&frame))?,
            None if references(expr).is_empty() => constant(expr)?.convert(&Type::Bool).unwrap_or(Value::dynamic()),
            None => Value::dynamic(),
        };
        let error = match value.as_bool() {
            Some(false) => return Ok(()),
            Some(true) => Diagnostic::error(format!("the plan would {verb} {instance}, which has `prevent_destroy`"))
                .at(&declared.block.header)
                .help("undo the change that leads to this, or remove `prevent_destroy` if it is meant"),
            None => {
                Diagnostic::error(format!("the plan would {verb} {instance}, whose `prevent_destroy` is not known"))
                    .at(&expr.span)
                    .help("use values that a plan knows; before a module instance is removed, write `false` here")
            }
        };
        Err(error.into())
    }
}
