//! Writes `resource` blocks for objects that the configuration lacks: those of `import` blocks, and of queries.

use std::fmt::Write;

use futures::future::LocalBoxFuture;
use settle_address::{InstanceKey, ProviderInstance, ResourceInstance, Target};
use settle_config::Import;
use settle_lifecycle::Subject;
use settle_lifecycle::rules::marks;
use settle_provider::{Attribute, Block, Nesting, Object};
use settle_state::State;
use settle_syntax::{Diagnostic, Diagnostics, is_identifier};
use settle_value::{Data, Value, json, quote};

use super::Planner;
use crate::graph::Node;
use crate::{Fallible, Goal, Halt, PlanOptions, Run, schedule};

const INDENT: &str = "  ";

impl Run {
    /// The text of the missing blocks, which is empty if there are none. `None` if there are errors.
    pub fn generate_config<'a>(
        &'a self,
        state: &'a State,
        diagnostics: &'a mut Diagnostics,
    ) -> LocalBoxFuture<'a, Option<String>> {
        Box::pin(async move {
            let options = PlanOptions { goal: Goal::RefreshOnly, skip_refresh: true, ..PlanOptions::default() };
            let planner = Planner::new(self, state, &options, self.runtime.now(), self.inputs.variables.clone(), None);
            let generated = self.supervise(async { self.runtime.reported(planner.generate().await) }).await;
            diagnostics.extend(self.runtime.take_reported());
            generated
        })
    }

    /// The text of the block that describes an object as it is.
    pub(crate) async fn resource_block(&self, subject: &Subject<'_>, object: &Object) -> Fallible<String> {
        let config = subject.suggest_config(object).await?;
        let (resource, provider) = (&subject.address.instance.resource, &subject.connection.address);
        let mut text = format!("resource {} {} {{\n", quote(&resource.type_name), quote(&resource.name));
        let required = &self.program.config.root().required_providers;
        let local_name = required.iter().find(|(_, it)| it.source == provider.config.source);
        let local_name = local_name.map_or(&provider.config.source.name, |(name, _)| name);
        if provider.config.alias.is_some() || resource.type_name.split('_').next() != Some(local_name) {
            let alias = provider.config.alias.as_ref().map_or_else(String::new, |alias| format!(".{alias}"));
            let _ = writeln!(text, "{INDENT}provider = {local_name}{alias}{}\n", provider.key);
        }
        Ok(text + &body(subject.ty.block(), &config, INDENT) + "}\n")
    }
}

impl Planner<'_> {
    async fn generate(&self) -> Fallible<String> {
        let (run, graph) = (self.run, &self.run.program.graph);
        graph.errors_in_force().into_result(())?;
        let missing =
            run.program.config.root().imports.iter().filter(|it| run.program.declared(&it.resource).is_none());
        let missing: Vec<&Import> = missing.collect();
        if missing.is_empty() {
            return Ok(String::new());
        }
        let walked = schedule::run_all(&graph.waits, async |id| match &graph.nodes[id] {
            node @ Node::Provider(config) if missing.iter().any(|it| it.provider.config == *config) => {
                self.walk.evaluate(node).map(drop)
            }
            _ => self.plan_node(id).await,
        });
        walked.await?;
        let mut text = "# Written by `settle plan -generate-config-out`. Review it before you apply.\n".to_owned();
        for import in missing {
            text += &self.generate_block(import).await.map_err(|errors| errors.map(|it| it.or_at(&import.header)))?;
        }
        Ok(text)
    }

    async fn generate_block(&self, import: &Import) -> Fallible<String> {
        let address = match Target::from_expr(&import.to) {
            Ok(Target::Resource(address @ ResourceInstance { key: InstanceKey::Single, .. }))
                if address.module.is_root() && import.for_each.is_none() =>
            {
                address
            }
            _ => {
                let error = Diagnostic::error("a block can be generated only for a single resource of the root module");
                return Err(error.help("write this resource's block by hand").into());
            }
        };
        let provider = ProviderInstance { config: import.provider.config.clone(), key: InstanceKey::Single };
        let subject = self.walk.stored_subject(&address.clone().into(), &provider)?;
        let root = self.walk.frame(&address.module).ok_or_else(Halt::impossible)?;
        let key = self.import_key(import, &subject.ty, &self.walk.scope(&root))?;
        let object = subject.import(&key).await?;
        Ok(format!("\n{}", self.run.resource_block(&subject, &object).await?))
    }
}

/// For a single resource of the root module, whose block names the provider.
pub(crate) fn import_block(address: &ResourceInstance, identity: &Value) -> String {
    let parts = identity.entries().into_iter().flatten().filter(|(_, part)| !part.is_null());
    let identity = Value::object(parts.map(|(name, part)| (name.clone(), part.clone())));
    let lines = vec![("to".to_owned(), address.to_string()), ("identity".to_owned(), expression(&identity, INDENT))];
    format!("import {{\n{}}}\n", assignments(lines, INDENT))
}

/// An attribute's value without the nested attributes that are null, unless they are required.
fn writable(attribute: &Attribute, value: &Value) -> Value {
    let Some((nesting, schema)) = &attribute.nested else { return value.clone() };
    // What is marked is not written at all, so it must keep its mark.
    let is_opaque = |value: &Value| value.is_null() || !value.marks().is_empty();
    let object = |object: &Value| match is_opaque(object) {
        true => object.clone(),
        false => Value::object(schema.attributes.iter().filter_map(|(name, inner)| {
            let field = object.get(name)?;
            (inner.required || !field.is_null()).then(|| (name.clone(), writable(inner, field)))
        })),
    };
    match (value.items(), value.entries()) {
        _ if nesting.is_single() => object(value),
        _ if is_opaque(value) => value.clone(),
        (Some(items), _) => Value::tuple(items.iter().map(object)),
        (_, Some(entries)) => Value::object(entries.iter().map(|(key, item)| (key.clone(), object(item)))),
        _ => value.clone(),
    }
}

fn body(schema: &Block, object: &Value, margin: &str) -> String {
    let argument = |(name, attribute): (&settle_value::Str, &Attribute)| {
        let value = object.get(name).filter(|value| attribute.required || !value.is_null())?;
        let value = writable(attribute, value);
        let text =
            if value.deep_marks().is_empty() { expression(&value, margin) } else { "null # sensitive".to_owned() };
        Some((name.to_string(), text))
    };
    let mut text = assignments(schema.attributes.iter().filter_map(argument).collect(), margin);
    for (kind, nested) in &schema.blocks {
        let Some(value) = object.get(kind).filter(|value| !value.is_null()) else { continue };
        let mut blocks: Vec<(String, &Value)> = vec![(String::new(), value)];
        if !nested.nesting.is_single() {
            let label = |name: Option<&settle_value::Str>| {
                name.filter(|_| nested.nesting == Nesting::Map).map(|it| format!(" {}", quote(it)))
            };
            blocks = value.children().map(|(step, block)| (label(step.name()).unwrap_or_default(), block)).collect();
        }
        for (label, block) in blocks {
            // A set carries the marks of its elements.
            let block = marks::with_sensitive(&nested.block, block, &[]);
            let inner = body(&nested.block, &block, &format!("{margin}{INDENT}"));
            // A group is there whether it is written or not.
            if nested.nesting != Nesting::Group || !inner.is_empty() {
                let _ = writeln!(text, "{margin}{kind}{label} {{\n{inner}{margin}}}");
            }
        }
    }
    text
}

/// Lines of `name = value`, with the signs of neighbouring one-line values aligned as `fmt` does.
fn assignments(lines: Vec<(String, String)>, margin: &str) -> String {
    let mut text = String::new();
    for group in lines.chunk_by(|(_, a), (_, b)| !a.contains('\n') && !b.contains('\n')) {
        let width = group.iter().map(|(name, _)| name.chars().count()).max().unwrap_or_default();
        text.extend(group.iter().map(|(name, value)| format!("{margin}{name:width$} = {value}\n")));
    }
    text
}

fn expression(value: &Value, margin: &str) -> String {
    let inner = format!("{margin}{INDENT}");
    match (value.data(), value.items(), value.entries()) {
        (Data::String(text), ..) => match document(text) {
            Some(document) => format!("jsonencode({})", expression(&document, margin)),
            None => quote(text),
        },
        (_, Some(items), _) => {
            format!("[{}]", items.iter().map(|item| expression(item, margin)).collect::<Vec<_>>().join(", "))
        }
        (_, _, Some(entries)) if !entries.is_empty() => {
            let key = |key: &str| if is_identifier(key) && key != "for" { key.to_owned() } else { quote(key) };
            let lines = entries.iter().map(|(name, value)| (key(name), expression(value, &inner))).collect();
            format!("{{\n{}{margin}}}", assignments(lines, &inner))
        }
        _ => value.to_string(),
    }
}

/// The structure of a JSON object, if `jsonencode` gives the very same text back.
fn document(text: &str) -> Option<Value> {
    let value = json::from_untyped_json(&serde_json::from_str(text).ok()?).ok()?;
    (value.entries().is_some() && json::encode(&value, &value.ty()).ok()? == text).then_some(value)
}
