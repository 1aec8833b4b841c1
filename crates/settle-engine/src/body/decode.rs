//! Evaluates a bound body to an object of its schema's type.

use settle_lang::{Bindings, Scope, elements, evaluate_as, with_values};
use settle_provider::{Block, NestedBlock};
use settle_syntax::{Diagnostic, Diagnostics};
use settle_value::{Str, Type, Value};

use super::{Argument, BoundBody, WrittenBlock};
use crate::expression::evaluate_fully;

impl BoundBody {
    pub fn evaluate(&self, schema: &Block, scope: &dyn Scope) -> Result<Value, Diagnostics> {
        let mut errors = self.misfits.clone();
        let mut fields = Vec::with_capacity(schema.attributes.len() + schema.blocks.len());
        for (name, attribute) in &schema.attributes {
            let as_blocks = self.blocks.get(name).and_then(|blocks| blocks.of_attribute.as_ref());
            let value = match (self.arguments.get(name), as_blocks) {
                (Some(argument), _) => errors.take(argument.evaluate(name, scope)),
                (_, Some(nested)) => errors.take(self.nested(name, nested, scope)).filter(|it| it.length() != Some(0)),
                _ => None,
            };
            if !attribute.is_configurable() && value.as_ref().is_some_and(|value| !value.is_null()) {
                errors.push(
                    Diagnostic::error(format!("`{name}` cannot be set: the provider decides its value"))
                        .at(self.span_of(&settle_value::Path::attribute(name.clone())))
                        .help("remove it"),
                );
            }
            fields.push((name.clone(), value.unwrap_or_else(|| Value::null(attribute.ty.clone()))));
        }
        for (kind, nested) in &schema.blocks {
            fields.extend(errors.take(self.nested(kind, nested, scope)).map(|value| (kind.clone(), value)));
        }
        errors.into_result(Value::object(fields))
    }

    fn nested(&self, kind: &Str, schema: &NestedBlock, scope: &dyn Scope) -> Result<Value, Diagnostics> {
        let written = self.blocks.get(kind).map_or(&[][..], |blocks| &blocks.written);
        let mut values = Vec::new();
        let (mut is_known, mut errors) = (true, Diagnostics::default());
        for block in written {
            is_known &= errors.take(block.expand(&schema.block, scope, &mut values)).unwrap_or(false);
        }
        errors.into_result(())?;
        if !is_known {
            return Ok(Value::unknown(schema.ty()));
        }
        let most = if schema.nesting.is_single() { 1 } else { schema.max_items };
        let place = written.last().map_or(&self.header, |block| &block.body.header);
        if values.len() < schema.min_items {
            let error = Diagnostic::error(format!("at least {} `{kind}` block(s) are required", schema.min_items));
            return Err(error.at(place).help(format!("add `{kind} {{ … }}`")).into());
        }
        if most > 0 && values.len() > most {
            let error =
                Diagnostic::error(format!("at most {most} `{kind}` block(s) are allowed, not {}", values.len()));
            return Err(error.at(place).help("remove the extra ones").into());
        }
        Ok(schema.collect(values))
    }
}

impl Argument {
    fn evaluate(&self, name: &str, scope: &dyn Scope) -> Result<Value, Diagnostics> {
        Ok(self.converted(evaluate_fully(&self.expr, scope)?, name, scope)?)
    }

    fn converted(&self, value: Value, name: &str, scope: &dyn Scope) -> Result<Value, Diagnostic> {
        value.convert(&self.constraint).map_err(|error| {
            let error = Diagnostic::error(format!("the value of `{name}` has the wrong type"))
                .label(&self.expr.span, error.to_string())
                .help(format!("give a value of type {}", self.constraint));
            with_values(error, &self.expr, scope)
        })
    }
}

impl WrittenBlock {
    /// Adds the blocks that this one stands for. Returns whether their number is known.
    fn expand(&self, schema: &Block, scope: &dyn Scope, values: &mut Vec<(Str, Value)>) -> Result<bool, Diagnostics> {
        let Some(dynamic) = &self.dynamic else {
            values.push(self.evaluate(schema, scope)?);
            return Ok(true);
        };
        let collection = evaluate_fully(&dynamic.for_each, scope)?;
        // While there may be no elements, the content is not evaluated, and only has to fit the schema.
        let Some(pairs) = elements(&collection, &dynamic.for_each.span)? else {
            return self.body.misfits().into_result(false);
        };
        if !pairs.is_empty() {
            dynamic.stale_names.borrow().clone().into_result(())?;
        }
        for (key, value) in pairs {
            let iterator = Value::object([("key", key), ("value", value)]).with_marks(collection.marks());
            let (label, block) =
                self.evaluate(schema, &Bindings { outer: scope, values: &[(&dynamic.iterator, iterator)] })?;
            values.push((label, block.with_marks(collection.marks())));
        }
        Ok(true)
    }

    fn evaluate(&self, schema: &Block, scope: &dyn Scope) -> Result<(Str, Value), Diagnostics> {
        let label =
            self.label.as_ref().map(|label| evaluate_as(label, &Type::String, "the label", scope)).transpose()?;
        Ok((label.as_ref().and_then(Value::as_str).unwrap_or_default().into(), self.body.evaluate(schema, scope)?))
    }
}
