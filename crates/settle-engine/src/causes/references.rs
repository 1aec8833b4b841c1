//! Following a reference to what defines it: a local value, a variable, an output, or the collection of a loop.

use settle_address::{InstanceKey, ModuleInstance};
use settle_config::{Repetition, Variable};
use settle_lang::Reference;
use settle_syntax::{Accessor, AccessorKind, Expr, ExprKind};
use settle_value::{Path, Step, Str, Value};

use super::context::{Binding, Names};
use super::leads::{Lead, Origin, Trace, address_of};
use super::model::CauseKind;
use super::question::{Pick, Was, is_alike, is_blank, is_marked, path_gist};
use super::trace::{Asked, Tracer, is_constant};
use crate::graph::referent::Referent;

/// In a larger collection, the old value is not looked for under other keys.
const MOST_SIBLINGS: usize = 256;

impl<'e> Tracer<'e> {
    pub fn traversal(&self, asked: Asked<'_, 'e>, source: &'e Expr, accessors: &'e [Accessor]) -> Trace<'e> {
        let root = if let ExprKind::Variable(root) = &source.kind { Some(root) } else { None };
        let binding = root.and_then(|root| asked.context.binding(root));
        let reference =
            root.filter(|_| binding.is_none()).map(|root| Reference { root, accessors, span: &source.span });
        let Ok(referent) = reference.as_ref().map(Referent::parse).transpose() else { return Trace::default() };
        let taken = referent.as_ref().map_or(0, |(_, taken)| *taken);
        let (path, is_exact) = picks(asked, &accessors[taken..], asked.path);
        let was = match asked.was {
            Was::Same if !is_exact => return Trace::default(),
            _ if !is_exact => &Was::Unknown,
            was => was,
        };
        let inner = Asked { path: &path, was, ..asked };
        let mut trace = match (referent, binding.zip(root)) {
            (Some((referent, _)), _) => self.referent(inner, referent),
            (_, Some((binding, name))) => self.bound(inner, binding, name),
            _ => self.trace(Asked { expr: source, ..inner }),
        };
        for (position, accessor) in accessors.iter().enumerate().skip(taken) {
            let key = match &accessor.kind {
                AccessorKind::Index(key) => Some(key),
                // Some other attribute has the old value of almost any flag.
                AccessorKind::Attribute(_) if trace.is_open() && asked.now().as_bool().is_none() => None,
                _ => continue,
            };
            let before_key = &accessors[..position];
            let collection = || match reference {
                Some(reference) => start_of(asked, Reference { accessors: before_key, ..reference }),
                None => asked.context.at(&asked.context.value(source), &picks(asked, before_key, &[]).0),
            };
            let (rest, _) = picks(asked, &accessors[position + 1..], asked.path);
            trace = self.or_other_key(Asked { path: &rest, ..asked }, trace, collection, key);
        }
        if has_lost_text(asked) { trace.or_less_likely(asked.lead()) } else { trace }
    }

    /// The key may have changed in place of the entry, if another entry has the old value. An attribute has no `key`.
    pub fn or_other_key(
        &self,
        asked: Asked<'_, 'e>,
        entry: Trace<'e>,
        collection: impl Fn() -> Value,
        key: Option<&'e Expr>,
    ) -> Trace<'e> {
        let comparable = || {
            Some(collection())
                .filter(|it| it.length().is_some_and(|n| n <= MOST_SIBLINGS) && it.deep_marks().is_empty())
        };
        let key_of = |collection: Value, old: &Value| {
            let had_it = collection.children().find(|(_, it)| is_alike(&asked.context.at(it, asked.path), old));
            had_it.map(|(step, _)| match step {
                Step::Index(index) => Value::number(index),
                Step::Attribute(name) | Step::Key(name) => Value::string(name),
            })
        };
        let old = if let Was::Value(old) = asked.was { Some(old).filter(|old| !old.is_null()) } else { None };
        let Some(key) = key.filter(|key| !is_constant(key)) else {
            let is_told = |old: &&Value| !is_blank(old) && !asked.path.last().is_some_and(Pick::is_about_keys);
            let old_key = old.filter(|old| entry.is_open() && is_told(old)).and_then(|old| key_of(comparable()?, old));
            return if old_key.is_some() { entry.or_less_likely(asked.lead()) } else { entry };
        };
        let of_key = self.suspect(asked, key, &[]);
        if is_marked(&asked.context.value(key)) {
            return asked.either([entry, of_key]).secret();
        }
        match old.filter(|_| of_key.is_open()).and_then(|old| Some((old, comparable()?))) {
            Some((old, collection)) => {
                let Some(was) = key_of(collection, old).map(Was::Value) else { return entry };
                asked.either([self.trace(Asked { expr: key, path: &[], was: &was, ..asked }), entry])
            }
            None => asked.either([entry, of_key]),
        }
    }

    fn bound(&self, asked: Asked<'_, 'e>, binding: &Binding<'e>, name: &Str) -> Trace<'e> {
        let rest = match (binding.names, asked.path.split_first()) {
            (Names::Loop { value, .. }, _) if value == name => asked.path,
            (Names::Iterator(_), Some((Pick::Name(part), rest))) if &**part == "value" => rest,
            (Names::Iterator(_), None) => &[],
            // The key of a set's element is the element.
            _ if matches!(binding.pick, Pick::Member(_)) => &[],
            _ if matches!(asked.was, Was::Value(_)) => {
                return self.suspect(Asked { context: &binding.outer, ..asked }, binding.collection, &[Pick::Size]);
            }
            _ => return Trace::default(),
        };
        let path = binding.pick.clone().then(rest);
        self.trace(Asked { expr: binding.collection, context: &binding.outer, path: &path, was: asked.was })
    }

    fn referent(&self, asked: Asked<'_, 'e>, referent: Referent<'e>) -> Trace<'e> {
        let (frame, repeat) = (&asked.context.frame, &asked.context.repeat);
        let Some(module) = &self.module(&frame.address) else { return Trace::default() };
        let in_module = Asked { context: module, ..asked };
        let trace = match referent {
            Referent::Local(name) => frame.module.locals.get(name).map(|local| {
                self.named(&label(&frame.address, "local", name), name, Asked { expr: &local.value, ..in_module })
            }),
            Referent::Variable(name) => self.variable(in_module, name),
            Referent::Call(name) => self.outputs(in_module, name),
            Referent::Resource(resource) => self.resource(in_module, resource),
            Referent::Repetition(name) if &**name == "value" => {
                // An element of a set is its instance's key, which cannot change.
                let each = asked.context.each.filter(|each| module.value(each).items().is_none());
                each.zip(repeat.key.as_ref()).map(|(expr, key)| {
                    let path = Pick::of_key(key).then(asked.path);
                    self.named("for_each", &"for_each".into(), Asked { expr, path: &path, ..in_module })
                })
            }
            Referent::Repetition(_) | Referent::Surroundings(_) | Referent::This => None,
        };
        trace.unwrap_or_default()
    }

    fn variable(&self, asked: Asked<'_, 'e>, name: &Str) -> Option<Trace<'e>> {
        let frame = &asked.context.frame;
        let (variable, label) = (frame.module.variables.get(name)?, label(&frame.address, "var", name));
        let is_used = |value: &Value| variable.nullable || !value.is_null();
        let given = match self.caller(&frame.address) {
            Some(context) => {
                let argument = context.frame.module.calls.get(&frame.address.0.last()?.0)?.arguments.get(name);
                let argument = argument.filter(|argument| is_used(&context.value(&argument.value)));
                argument.map(|argument| {
                    let asked = Asked { expr: &argument.value, context: &context, ..asked };
                    let trace = self.named(&label, name, asked);
                    match (asked.was, &variable.default, asked.path) {
                        (Was::Value(old), Some(default), []) if is_alike(old, default) && old.as_bool().is_none() => {
                            asked.or_newly_set(name, trace)
                        }
                        _ => trace,
                    }
                })
            }
            None => {
                let value = self.plan.variables.get(name).cloned().unwrap_or_else(Value::dynamic);
                let is_given = self.given.contains_key(name) || variable.default.as_ref() != Some(&value);
                (is_given && is_used(&value)).then(|| Trace::of(given(asked, name, value)))
            }
        };
        let default = || {
            let (expr, label) = (variable.written_default.as_ref()?, format!("the default of {label}"));
            let trace = self.named(&label, &format!("var.{name}").into(), Asked { expr, ..asked });
            Some(self.or_no_longer_given(asked, variable, trace))
        };
        let trace = given.or_else(default)?;
        Some(if variable.sensitive || variable.ephemeral { trace.secret() } else { trace })
    }

    /// A default may be as it was, and only have come into use.
    fn or_no_longer_given(&self, asked: Asked<'_, 'e>, variable: &'e Variable, default: Trace<'e>) -> Trace<'e> {
        let (module, name) = (&asked.context.frame.address, &variable.name);
        let call = self.walk.run.program.config.call(&module.path());
        let origin = match (call, asked.was) {
            _ if module.is_root() && !self.given.contains_key(name) => {
                Origin::Block { header: &variable.header, finding: "is no longer given".to_owned() }
            }
            (Some(call), Was::Value(_) | Was::Same) if !call.arguments.contains_key(name) => {
                Origin::Block { header: &call.header, finding: format!("no longer sets `{name}`") }
            }
            _ => return default,
        };
        let Some(written) = default.choices.iter().flatten().next() else { return default };
        // It is as likely as the default's own edit, so it must not outrank what the root module does set.
        let (is_in_root, exposes) = (false, Some(written.identity()));
        let both = [Trace::of(Lead { is_in_root, exposes, ..Lead::new(CauseKind::Edit, origin) }), default];
        if asked.was.is_same() { Trace::all(both) } else { asked.either(both) }
    }

    fn outputs(&self, asked: Asked<'_, 'e>, name: &Str) -> Option<Trace<'e>> {
        let frame = &asked.context.frame;
        let call = frame.module.calls.get(name)?;
        let (key, rest) = split_key(&call.repetition, asked.path);
        if let Some(expr) = call.repetition.expression().filter(|_| asked.path.first().is_some_and(Pick::is_about_keys))
        {
            let is_counted = matches!(call.repetition, Repetition::Count(_));
            return Some(self.suspect(asked, expr, if is_counted { &[] } else { asked.path }));
        }
        if let Some(key) = key {
            return self.outputs_of(Asked { path: rest, ..asked }, &frame.address.child(name, key));
        }
        let question = (address_of(call), path_gist(rest));
        if asked.was.is_same() {
            return None;
        }
        let known = asked.context.traces.borrow().get(&question).cloned();
        let trace = known.unwrap_or_else(|| {
            let whole = frame.unfinished_call(name, |key| key.to_value().unwrap_or_else(Value::dynamic));
            let keys = whole.children().filter_map(|(_, key)| InstanceKey::from_value(key));
            let vague = Asked { path: rest, was: &Was::Unknown, ..asked };
            asked.either(keys.filter_map(|key| self.outputs_of(vague, &frame.address.child(name, key))))
        });
        asked.context.traces.borrow_mut().insert(question, trace.clone());
        Some(trace)
    }

    fn outputs_of(&self, asked: Asked<'_, 'e>, address: &ModuleInstance) -> Option<Trace<'e>> {
        let context = &self.module(address)?;
        let follow = |output: &'e settle_config::Output, path: &[Pick], was: &Was| {
            let asked = Asked { expr: &output.value, context, path, was };
            let trace =
                self.named(&label(address, "output", &output.name), &format!("output.{}", output.name).into(), asked);
            if output.sensitive || output.ephemeral { trace.secret() } else { trace }
        };
        let outputs = &context.frame.module.outputs;
        match asked.path.split_first() {
            Some((Pick::Name(name), rest)) => Some(follow(outputs.get(name)?, rest, asked.was)),
            _ if asked.was.is_same() => None,
            _ => Some(asked.either(outputs.values().map(|output| follow(output, &[], &Was::Unknown)))),
        }
    }
}

/// The instance that a path into a block's value names, unless it is about all of them, and the rest of the path.
pub(super) fn split_key<'a>(repetition: &Repetition, path: &'a [Pick]) -> (Option<InstanceKey>, &'a [Pick]) {
    match (repetition, path.split_first()) {
        // A splat takes a single object for a list of one.
        (Repetition::Single | Repetition::Enabled(_), Some((Pick::Index(_) | Pick::Any, rest))) => {
            (Some(InstanceKey::Single), rest)
        }
        (Repetition::Single | Repetition::Enabled(_), _) => (Some(InstanceKey::Single), path),
        (Repetition::Count(_), Some((Pick::Index(index), rest))) => (Some(InstanceKey::Index(*index as u64)), rest),
        (Repetition::ForEach(_), Some((Pick::Name(name), rest))) => (Some(InstanceKey::Key(name.clone())), rest),
        (Repetition::ForEach(_), Some((Pick::Has(key), _))) => (InstanceKey::from_value(key), path),
        (_, Some((pick, _))) if pick.is_about_keys() => (None, path),
        (_, Some((_, rest))) => (None, rest),
        (_, None) => (None, path),
    }
}

/// Whether the old string has the new one as a word of its own, as if a template had stood around the reference.
fn has_lost_text(asked: Asked<'_, '_>) -> bool {
    let (Was::Value(old), []) = (asked.was, asked.path) else { return false };
    let now = asked.whole();
    let Some((old, now)) = old.as_str().zip(now.as_str()).filter(|(_, now)| !now.is_empty()) else { return false };
    old.match_indices(now).any(|(at, _)| {
        !old[..at].ends_with(char::is_alphanumeric) && !old[at + now.len()..].starts_with(char::is_alphanumeric)
    })
}

fn label(module: &ModuleInstance, keyword: &str, name: &str) -> String {
    format!("{module}{}{keyword}.{name}", if module.is_root() { "" } else { "." })
}

fn start_of(asked: Asked<'_, '_>, reference: Reference<'_>) -> Value {
    match settle_lang::Scope::resolve(&**asked.context, &reference) {
        Ok((value, taken)) => asked.context.at(&value, &picks(asked, &reference.accessors[taken..], &[]).0),
        Err(_) => Value::dynamic(),
    }
}

/// The way from before the accessors to the part that `path` names after them, and whether it asks the same.
fn picks(asked: Asked<'_, '_>, accessors: &[Accessor], path: &[Pick]) -> (Vec<Pick>, bool) {
    accessors.iter().rev().fold((path.to_vec(), true), |(path, is_exact), accessor| match &accessor.kind {
        AccessorKind::Attribute(name) => (Pick::Name(name.clone()).then(&path), is_exact),
        AccessorKind::Index(key) => (Pick::of_key(&asked.context.value(key)).then(&path), is_exact),
        AccessorKind::Splat(each) => match path.split_first() {
            Some((Pick::Size, _)) => (path, is_exact),
            Some((index @ Pick::Index(_), rest)) => (index.clone().then(&picks(asked, each, rest).0), is_exact),
            Some((Pick::Any, rest)) => (Pick::Any.then(&picks(asked, each, rest).0), false),
            _ => (Pick::Any.then(&picks(asked, each, &[]).0), false),
        },
    })
}

/// The deepest part of a root variable's value that a question reaches.
fn given<'e>(asked: Asked<'_, 'e>, name: &Str, mut value: Value) -> Lead<'e> {
    let lead = |path: &Path| Lead::new(CauseKind::Edit, Origin::Given { name: name.clone(), path: path.clone() });
    let (mut path, mut list, mut is_about_keys) = (Path::default(), None, false);
    for pick in asked.path {
        let step = match pick {
            Pick::Name(key) => Some(Step::Key(key.clone())),
            Pick::Index(index) => Some(Step::Index(*index)),
            Pick::Member(member) => asked.context.position(&value, member).map(Step::Index),
            Pick::Has(_) | Pick::Size => None,
            Pick::Any | Pick::Decoded => break,
        };
        let Some((child, step)) = step.and_then(|step| Some((value.child(&step)?.clone(), step))) else {
            is_about_keys = true;
            break;
        };
        if step.name().is_none() {
            list.get_or_insert_with(|| lead(&path).as_collection());
        }
        path.0.push(step);
        value = child;
    }
    Lead { value, list, is_about_keys, ..lead(&path) }
}
