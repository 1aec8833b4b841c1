//! What a reference names within its module.

use settle_address::{Mode, Resource};
use settle_config::Module;
use settle_lang::Reference;
use settle_syntax::{AccessorKind, Diagnostic, ExprKind};
use settle_value::{Str, Value};

pub(crate) enum Referent<'a> {
    Variable(&'a Str),
    Local(&'a Str),
    Resource(Resource),
    Call(&'a Str),
    /// `count.index`, `each.key` and `each.value`.
    Repetition(&'a Str),
    /// `path.*` and `terraform.*`.
    Surroundings(&'a Str),
    This,
}

impl<'a> Referent<'a> {
    /// Also gives the number of accessors that the name takes.
    pub fn parse(reference: &Reference<'a>) -> Result<(Self, usize), Diagnostic> {
        let root = reference.root;
        let name = |position: usize| {
            reference.name(position).ok_or_else(|| {
                Diagnostic::error(format!("`{}` is not a complete reference", reference.span.text()))
                    .at(reference.span)
                    .help("name something, as in `var.NAME`, `local.NAME` or `TYPE.NAME`; put text in double quotes")
            })
        };
        let resource = |mode: Mode, type_name: &Str, name: &Str| {
            Referent::Resource(Resource { mode, type_name: type_name.clone(), name: name.clone() })
        };
        Ok(match &**root {
            "var" => (Referent::Variable(name(0)?), 1),
            "local" => (Referent::Local(name(0)?), 1),
            "module" => (Referent::Call(name(0)?), 1),
            "count" | "each" => (Referent::Repetition(name(0)?), 1),
            "path" | "terraform" | "tofu" => (Referent::Surroundings(name(0)?), 1),
            "self" => (Referent::This, 0),
            "data" => (resource(Mode::Data, name(0)?, name(1)?), 2),
            "ephemeral" => (resource(Mode::Ephemeral, name(0)?, name(1)?), 2),
            "list" => (resource(Mode::List, name(0)?, name(1)?), 2),
            "resource" => (resource(Mode::Managed, name(0)?, name(1)?), 2),
            _ => (resource(Mode::Managed, root, name(0)?), 1),
        })
    }

    pub fn check_declared(&self, module: &Module, reference: &Reference<'_>) -> Result<(), Diagnostic> {
        let names = |names: Vec<&Str>| names.into_iter().map(Str::to_string).collect();
        let (what, name, declared): (&str, String, Vec<String>) = match self {
            Referent::Variable(name) if !module.variables.contains_key(*name) => {
                ("variable", name.to_string(), names(module.variables.keys().collect()))
            }
            Referent::Local(name) if !module.locals.contains_key(*name) => {
                ("local value", name.to_string(), names(module.locals.keys().collect()))
            }
            Referent::Call(name) if !module.calls.contains_key(*name) => {
                ("module call", name.to_string(), names(module.calls.keys().collect()))
            }
            Referent::Resource(resource) if !module.resources.contains_key(resource) => {
                ("resource", resource.to_string(), module.resources.keys().map(Resource::to_string).collect())
            }
            _ => return Ok(()),
        };
        let error = Diagnostic::error(format!("this module declares no {what} `{name}`")).at(reference.span);
        Err(error.suggest(&name, declared, "declare it, or correct the reference"))
    }
}

/// The key at `position`, if it is written out as in `[0]` or `["a"]`.
pub(crate) fn literal_key<'a>(reference: &Reference<'a>, position: usize) -> Option<&'a Value> {
    match &reference.accessors.get(position)?.kind {
        AccessorKind::Index(key) => {
            if let ExprKind::Literal(key) = &key.kind {
                Some(key)
            } else {
                None
            }
        }
        _ => None,
    }
}

/// The name at `position`, if it is written `.name`.
pub(crate) fn attribute<'a>(reference: &Reference<'a>, position: usize) -> Option<&'a Str> {
    if let AccessorKind::Attribute(name) = &reference.accessors.get(position)?.kind { Some(name) } else { None }
}
