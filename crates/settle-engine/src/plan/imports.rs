//! `import` blocks and the `import` command.

use std::sync::Arc;

use futures::future::LocalBoxFuture;
use settle_address::{InstanceKey, Mode, ModuleInstance, ResourceInstance, ResourcePath, Target};
use settle_config::{Import, ImportId};
use settle_lang::{Scope, elements, evaluate, evaluate_as};
use settle_lifecycle::Subject;
use settle_provider::{Object, ResourceType};
use settle_state::Ledger;
use settle_syntax::{Diagnostic, Diagnostics, Expr, Span};
use settle_value::{Type, Value};

use super::Planner;
use super::preview::MUST_BE_KNOWN;
use crate::walk::expansion::Repeat;
use crate::{Fallible, Goal, Halt, PlanOptions, Run};

pub(super) struct Request {
    /// An id, or an identity object.
    pub key: Value,
    /// Absent for the command.
    header: Option<Span>,
}

impl Run {
    /// Adds one remote object to the state, under an address that the configuration declares.
    pub fn import<'a>(
        &'a self,
        ledger: &'a Ledger,
        address: &'a ResourceInstance,
        id: &'a str,
    ) -> LocalBoxFuture<'a, Diagnostics> {
        Box::pin(async move {
            let import = async {
                if address.resource.mode != Mode::Managed || ledger.state().current(address).is_some() {
                    let error = Diagnostic::error(format!("{address} is a data source, or the state already has it"));
                    return Err(error
                        .help("choose another address, or remove the object with `settle state rm`")
                        .into());
                }
                let targets = vec![address.clone().into()];
                let options =
                    PlanOptions { goal: Goal::RefreshOnly, skip_refresh: true, targets, ..PlanOptions::default() };
                let planner = Planner::new(
                    self,
                    &ledger.state(),
                    &options,
                    self.runtime.now(),
                    self.inputs.variables.clone(),
                    None,
                );
                planner.imports.borrow_mut().insert(address.clone(), Request { key: Value::string(id), header: None });
                if let Some(from) = planner.moves.origin(address) {
                    let error = Diagnostic::error(format!("{from} is about to move to {address}"));
                    return Err(error.help("choose another address, or apply the move first").into());
                }
                let object = planner.run().await?.prior.current(address).cloned().ok_or_else(Halt::impossible)?;
                ledger.edit(|state| {
                    state.objects.insert(address.clone().into(), object);
                    state.notes.doubts.remove(address);
                });
                Ok(ledger.finish().await?)
            };
            self.supervise(async { self.runtime.reported(import.await) }).await;
            self.runtime.take_reported().into_iter().filter(|it| it.is_error() || it.span().is_some()).collect()
        })
    }
}

impl<'e> Planner<'e> {
    fn import_blocks(&self) -> &'e [Import] {
        if self.options.goal == Goal::Normal { &self.run.program.config.root().imports } else { &[] }
    }

    pub(super) fn imports_without_blocks(&self) -> Diagnostics {
        let orphans =
            self.import_blocks().iter().filter(|import| self.run.program.declared(&import.resource).is_none());
        orphans.map(|import| undeclared(&import.resource, Some(&import.header))).collect()
    }

    /// Evaluates the `import` blocks that lead to a resource block.
    pub(super) fn request_imports(&self, block: &ResourcePath, ty: &ResourceType) -> Fallible<()> {
        let root = self.walk.frame(&ModuleInstance::default()).ok_or_else(Halt::impossible)?;
        for import in self.import_blocks().iter().filter(|import| import.resource == *block) {
            for repeat in repeats(import, &self.walk.scope(&root))? {
                let scope = self.walk.scope(&root).within(&repeat, None);
                let mut key_of = |expr: &Expr| {
                    InstanceKey::from_value(&plain(evaluate(expr, &scope)?, expr)?).ok_or_else(|| {
                        Diagnostic::error("a key must be a string or a whole number")
                            .at(&expr.span)
                            .help("correct the key")
                    })
                };
                let Target::Resource(address) = Target::from_expr_with(&import.to, &mut key_of)? else { continue };
                let request =
                    Request { key: self.import_key(import, ty, &scope)?, header: Some(import.header.clone()) };
                if self.imports.borrow_mut().insert(address.clone(), request).is_some() {
                    let error = Diagnostic::error(format!("two imports lead to {address}")).at(&import.header);
                    return Err(error.help("remove one of them").into());
                }
            }
        }
        Ok(())
    }

    pub(super) fn import_key(
        &self,
        import: &Import,
        ty: &ResourceType,
        scope: &dyn Scope,
    ) -> Result<Value, Diagnostic> {
        let expr = match &import.id {
            ImportId::Text(expr) => return plain(evaluate_as(expr, &Type::String, "the id", scope)?, expr),
            ImportId::Identity(expr) => expr,
        };
        let schema = ty.schema.identity.as_ref().ok_or_else(|| {
            Diagnostic::error("this resource type has no identity").at(&expr.span).help("give an `id`")
        })?;
        let attributes = &schema.attributes.attributes;
        let constraint = Type::Object(Arc::new(settle_value::ObjectType {
            attributes: attributes.iter().map(|(name, attribute)| (name.clone(), attribute.ty.clone())).collect(),
            optional: attributes
                .iter()
                .filter(|(_, attribute)| !attribute.required)
                .map(|(name, _)| name.clone())
                .collect(),
        }));
        plain(evaluate_as(expr, &constraint, "the identity", scope)?, expr)
    }

    pub(super) async fn import(&self, subject: &Subject<'e>, request: &Request) -> Fallible<Object> {
        let object = subject.import(&request.key).await.map_err(|errors| {
            errors.map(|error| request.header.iter().fold(error, |error, header| error.label(header, "imported here")))
        })?;
        self.put(&subject.address, Arc::new(subject.storable(&object, false)?));
        self.prior.borrow_mut().notes.doubts.remove(&subject.address.instance);
        Ok(object)
    }

    /// An import that no instance took leads to a key that the block does not have.
    pub(super) fn check_imports_found(&self) -> Fallible<()> {
        let imports = self.imports.borrow();
        let is_planned = |address: &ResourceInstance| self.changes.borrow().contains_key(&address.clone().into());
        let untaken = imports.iter().filter(|(address, _)| !is_planned(address));
        let error = |(address, request): (&ResourceInstance, &Request)| {
            let place =
                request.header.as_ref().map(|at| format!("The import is on line {} of {}.", at.line(), at.file.name));
            undeclared(address, None).detail(place.unwrap_or_default())
        };
        Ok(untaken.map(error).collect::<Diagnostics>().into_result(())?)
    }
}

fn undeclared(address: &impl std::fmt::Display, span: Option<&Span>) -> Diagnostic {
    let error = Diagnostic::error(format!("cannot import to {address}, which the configuration does not declare"));
    span.into_iter().fold(error, Diagnostic::at).help(
        "correct the address, write its `resource` block, or have one written with `plan -generate-config-out=FILE`",
    )
}

fn repeats(import: &Import, scope: &dyn Scope) -> Result<Vec<Repeat>, Diagnostic> {
    let Some(expr) = &import.for_each else { return Ok(vec![Repeat::default()]) };
    let pairs = elements(&plain(evaluate(expr, scope)?, expr)?, &expr.span)?.unwrap_or_default();
    Ok(pairs.into_iter().map(|(key, value)| Repeat { index: None, key: Some(key), value: Some(value) }).collect())
}

fn plain(value: Value, expr: &Expr) -> Result<Value, Diagnostic> {
    if value.is_wholly_known() && value.deep_marks().is_empty() {
        return Ok(value);
    }
    Err(Diagnostic::error(format!("what an import names {MUST_BE_KNOWN}"))
        .at(&expr.span)
        .help("build it from variables, locals and data sources"))
}
