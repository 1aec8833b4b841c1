//! Where an expression stands: its module instance, its own instance and the loops around it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use settle_lang::{Environment, Reference, Scope, evaluate};
use settle_syntax::{Diagnostic, Expr};
use settle_value::{Marks, Str, Type, Value};

use super::leads::{Identity, Trace, address_of};
use super::question::{Pick, document, gist, nothing, text_of};
use super::sources::Sources;
use crate::walk::Walk;
use crate::walk::expansion::Repeat;
use crate::walk::frame::Frame;

/// By the address of a value's content, which the value keeps alive.
type ByContent<T> = RefCell<HashMap<usize, (Value, T)>>;

/// What it remembers goes with it, so that of an instance is kept no longer than the instance is looked at.
pub(super) struct Context<'e> {
    walk: &'e Walk<'e>,
    pub frame: Rc<Frame<'e>>,
    pub repeat: Repeat,
    /// The `for_each` that `each.value` is an element of.
    pub each: Option<&'e Expr>,
    binding: Option<Binding<'e>>,
    /// That of the module instance, around that of an instance.
    module: Option<Rc<Context<'e>>>,
    /// Whether an expression uses what only this context has.
    needs: RefCell<HashMap<usize, bool>>,
    values: RefCell<HashMap<usize, Option<Value>>>,
    positions: ByContent<HashMap<String, usize>>,
    documents: ByContent<Value>,
    pub sources: RefCell<HashMap<usize, Rc<Sources>>>,
    pub traces: RefCell<HashMap<Identity, Trace<'e>>>,
}

/// One round of a `for` expression or a dynamic block.
pub(super) struct Binding<'e> {
    pub names: Names<'e>,
    pub key: Value,
    pub value: Value,
    pub pick: Pick,
    pub collection: &'e Expr,
    pub outer: Rc<Context<'e>>,
}

#[derive(Clone, Copy)]
pub(super) enum Names<'e> {
    Loop { key: Option<&'e Str>, value: &'e Str },
    Iterator(&'e Str),
}

impl Names<'_> {
    fn has(self, name: &Str) -> bool {
        match self {
            Names::Loop { key, value } => value == name || key == Some(name),
            Names::Iterator(iterator) => iterator == name,
        }
    }
}

impl<'e> Context<'e> {
    pub fn new(walk: &'e Walk<'e>, frame: Rc<Frame<'e>>, repeat: Repeat, each: Option<&'e Expr>) -> Self {
        let (needs, values, positions, documents, sources, traces) = Default::default();
        let (binding, module) = (None, None);
        Self { walk, frame, repeat, each, binding, module, needs, values, positions, documents, sources, traces }
    }

    /// For one instance of a block of this module.
    pub fn instance(self: &Rc<Self>, repeat: Repeat, each: Option<&'e Expr>) -> Rc<Self> {
        Rc::new(Self { module: Some(self.clone()), ..Self::new(self.walk, self.frame.clone(), repeat, each) })
    }

    /// The widest context around this one in which an expression means the same. What is the same for all instances or
    /// rounds is worked out there, once.
    pub fn wider(&self, expr: &Expr) -> Option<&Rc<Self>> {
        let outer = self.binding.as_ref().map(|binding| &binding.outer).or(self.module.as_ref())?;
        let is_own = |name: &Str| match &self.binding {
            Some(binding) => binding.names.has(name),
            None => matches!(&**name, "count" | "each"),
        };
        let find = || settle_lang::references(expr).iter().any(|reference| is_own(reference.root));
        let is_needed = *self.needs.borrow_mut().entry(address_of(expr)).or_insert_with(find);
        (!is_needed).then(|| outer.wider(expr).unwrap_or(outer))
    }

    /// Within a loop, at one element or else at any.
    pub fn round(self: &Rc<Self>, names: Names<'e>, collection: &'e Expr, at: Option<&(Value, Value)>) -> Rc<Self> {
        let whole = self.value(collection);
        let pick = at.map_or(Pick::Any, |(key, _)| Pick::of_element(&whole, key));
        let (key, value) = at.cloned().unwrap_or_else(|| (Value::dynamic(), Value::dynamic()));
        let [key, value] = [key, value].map(|it| it.with_marks(whole.marks()));
        let binding = Some(Binding { names, key, value, pick, collection, outer: self.clone() });
        Rc::new(Self { binding, ..Self::new(self.walk, self.frame.clone(), self.repeat.clone(), self.each) })
    }

    pub fn binding(&self, name: &Str) -> Option<&Binding<'e>> {
        let mut all = std::iter::successors(self.binding.as_ref(), |binding| binding.outer.binding.as_ref());
        all.find(|binding| binding.names.has(name))
    }

    /// `None` if it fails.
    pub fn evaluated(&self, expr: &Expr) -> Option<Value> {
        if let Some(wider) = self.wider(expr) {
            return wider.evaluated(expr);
        }
        self.values.borrow_mut().entry(address_of(expr)).or_insert_with(|| evaluate(expr, self).ok()).clone()
    }

    pub fn value(&self, expr: &Expr) -> Value {
        self.evaluated(expr).unwrap_or_else(Value::dynamic)
    }

    /// A condition may be a string, such as one from a `map(string)`.
    pub fn truth(&self, expr: &Expr) -> Option<bool> {
        self.value(expr).convert(&Type::Bool).ok()?.as_bool()
    }

    /// The part of a value, with the marks of all around it. What is not there is null.
    pub fn at(&self, whole: &Value, path: &[Pick]) -> Value {
        let (mut value, mut marks) = (whole.clone(), Marks::NONE);
        for pick in path {
            marks |= value.marks();
            value = match pick {
                _ if !value.is_known() => break,
                Pick::Any => Value::dynamic(),
                Pick::Name(name) => value.get(name).cloned().unwrap_or_else(nothing),
                Pick::Index(index) => {
                    let item = value.items().and_then(|items| items.get(*index));
                    item.or_else(|| value.get(&index.to_string())).cloned().unwrap_or_else(nothing)
                }
                Pick::Member(member) => self.position(&value, member).map_or_else(nothing, |_| member.clone()),
                Pick::Decoded => self.decoded(&value),
                Pick::Has(key) => Value::bool(match value.entries() {
                    Some(entries) => text_of(key).is_some_and(|name| entries.contains_key(&name)),
                    None => self.position(&value, key).is_some(),
                }),
                Pick::Size => Value::number(value.length().unwrap_or_default()),
            };
        }
        value.with_marks(marks)
    }

    fn decoded(&self, value: &Value) -> Value {
        let Some(text) = value.as_str() else { return nothing() };
        let decode = || (value.clone(), document(value).unwrap_or_else(nothing));
        self.documents.borrow_mut().entry(text.as_ptr().addr()).or_insert_with(decode).1.clone()
    }

    pub fn position(&self, sequence: &Value, member: &Value) -> Option<usize> {
        let items = sequence.items().filter(|items| !items.is_empty())?;
        let index = || (sequence.clone(), items.iter().enumerate().rev().map(|(at, item)| (gist(item), at)).collect());
        self.positions.borrow_mut().entry(items.as_ptr().addr()).or_insert_with(index).1.get(&gist(member)).copied()
    }
}

impl Scope for Context<'_> {
    fn resolve(&self, reference: &Reference<'_>) -> Result<(Value, usize), Diagnostic> {
        let Some(Binding { names, key, value, .. }) = self.binding(reference.root) else {
            return self.walk.scope(&self.frame).within(&self.repeat, None).resolve(reference);
        };
        let bound = match names {
            Names::Loop { value: name, .. } if *name == reference.root => value.clone(),
            Names::Loop { .. } => key.clone(),
            Names::Iterator(_) => Value::object([("key", key.clone()), ("value", value.clone())]),
        };
        Ok((bound, 0))
    }

    fn remembered(&self, argument: &Expr) -> Option<Value> {
        self.wider(argument)?.evaluated(argument)
    }

    fn environment(&self) -> Option<&Environment> {
        Some(&self.walk.environment)
    }
}
