//! `count`, `for_each` and `enabled`: which instances a block has.

use std::collections::BTreeMap;

use settle_address::InstanceKey;
use settle_config::Repetition;
use settle_lang::{Scope, evaluate, evaluate_as, with_values};
use settle_syntax::{Diagnostic, Expr};
use settle_value::{Data, Entries, Marks, Type, Value};

pub(super) const MOST_INSTANCES: u64 = 1_000_000;

#[derive(Clone, Debug)]
pub(crate) enum Expansion {
    Single,
    Disabled,
    Count(u64),
    Each(Entries),
    Unknown,
}

/// What `count` and `each` mean in one instance.
#[derive(Clone, Debug, Default)]
pub(crate) struct Repeat {
    pub index: Option<Value>,
    pub key: Option<Value>,
    pub value: Option<Value>,
}

impl Repeat {
    pub fn stand_in(repetition: &Repetition) -> Self {
        match repetition {
            Repetition::Count(_) => Self { index: Some(Value::unknown(Type::Number)), ..Self::default() },
            Repetition::ForEach(_) => {
                Self { index: None, key: Some(Value::unknown(Type::String)), value: Some(Value::dynamic()) }
            }
            Repetition::Single | Repetition::Enabled(_) => Self::default(),
        }
    }

    /// What the key alone tells.
    pub fn of_key(key: &InstanceKey) -> Self {
        match key {
            InstanceKey::Index(_) => Self { index: key.to_value(), ..Self::default() },
            _ => Self { key: key.to_value(), ..Self::default() },
        }
    }
}

impl Expansion {
    pub fn of(repetition: &Repetition, scope: &dyn Scope) -> Result<Self, Diagnostic> {
        match repetition {
            Repetition::Single => Ok(Expansion::Single),
            Repetition::Count(expr) => Self::counted(expr, scope),
            Repetition::ForEach(expr) => Self::for_each(expr, scope),
            Repetition::Enabled(expr) => {
                let enabled = evaluate_as(expr, &Type::Bool, "`enabled`", scope)?;
                refuse_marks(&enabled, Marks::ALL, "enabled", expr)?;
                Ok(enabled
                    .as_bool()
                    .map_or(Expansion::Unknown, |on| if on { Expansion::Single } else { Expansion::Disabled }))
            }
        }
    }

    fn counted(expr: &Expr, scope: &dyn Scope) -> Result<Self, Diagnostic> {
        let count = evaluate_as(expr, &Type::Number, "`count`", scope)?;
        refuse_marks(&count, Marks::EPHEMERAL, "count", expr)?;
        let Some(number) = count.as_number() else { return Ok(Expansion::Unknown) };
        number.to_u64().filter(|count| *count <= MOST_INSTANCES).map(Expansion::Count).ok_or_else(|| {
            Diagnostic::error(format!("`count` cannot be {count}"))
                .at(&expr.span)
                .help(format!("give a whole number from 0 to {MOST_INSTANCES}"))
        })
    }

    pub fn for_each(expr: &Expr, scope: &dyn Scope) -> Result<Self, Diagnostic> {
        let collection = evaluate(expr, scope)?;
        refuse_marks(&collection, Marks::ALL, "for_each", expr)?;
        let unsuitable = |found: String| {
            let error = Diagnostic::error(format!("`for_each` takes a map or a set of strings, not {found}"))
                .at(&expr.span)
                .help("use `toset(…)` on a list of strings, a `for` expression to build a map, or `{}` for none");
            with_values(error, expr, scope)
        };
        match collection.data() {
            Data::Null(_) => Err(unsuitable("null".to_owned())),
            Data::Map(entries) | Data::Object(entries) => Ok(Expansion::Each((***entries).clone())),
            Data::Unknown(Type::Dynamic | Type::Map(_) | Type::Object(_) | Type::Set(_), _) => Ok(Expansion::Unknown),
            Data::Set(_) if !collection.is_wholly_known() => Ok(Expansion::Unknown),
            Data::Set(items) => {
                let entry = |item: &Value| match item.as_str() {
                    Some(key) => Ok((key.into(), item.clone())),
                    None if item.is_null() => Err(unsuitable("a set that holds null".to_owned())),
                    None => Err(unsuitable(format!("a {}", collection.ty()))),
                };
                items.iter().map(entry).collect::<Result<_, _>>().map(Expansion::Each)
            }
            _ => Err(unsuitable(format!("a {}", collection.ty()))),
        }
    }

    pub fn is_known(&self) -> bool {
        !matches!(self, Expansion::Unknown)
    }

    pub fn size(&self) -> u64 {
        match self {
            Expansion::Single => 1,
            Expansion::Disabled | Expansion::Unknown => 0,
            Expansion::Count(count) => *count,
            Expansion::Each(entries) => entries.len() as u64,
        }
    }

    pub fn instances(&self) -> Vec<(InstanceKey, Repeat)> {
        let with_value = |key: InstanceKey, value| (key.clone(), Repeat { value, ..Repeat::of_key(&key) });
        match self {
            Expansion::Single => vec![with_value(InstanceKey::Single, None)],
            Expansion::Disabled | Expansion::Unknown => Vec::new(),
            Expansion::Count(count) => (0..*count).map(|index| with_value(InstanceKey::Index(index), None)).collect(),
            Expansion::Each(entries) => entries
                .iter()
                .map(|(key, value)| with_value(InstanceKey::Key(key.clone()), Some(value.clone())))
                .collect(),
        }
    }

    /// With the keys that are `true`, and without those that are `false`. As in tofu, a list keeps its inner gaps.
    pub fn except(&self, exceptions: &BTreeMap<InstanceKey, bool>) -> Self {
        let own = self.instances().into_iter().map(|(key, _)| key).filter(|key| !exceptions.contains_key(key));
        let keys = own.chain(exceptions.iter().filter(|(_, exists)| **exists).map(|(key, _)| key.clone()));
        let length = |key| if let InstanceKey::Index(index) = key { Some(index + 1) } else { None };
        let entry = |key| if let InstanceKey::Key(name) = key { Some((name, Value::dynamic())) } else { None };
        match self {
            Expansion::Count(_) => Expansion::Count(keys.filter_map(length).max().unwrap_or(0).min(MOST_INSTANCES)),
            Expansion::Each(_) => Expansion::Each(keys.filter_map(entry).collect()),
            other => other.clone(),
        }
    }

    /// The value of the whole block, from that of each instance.
    pub fn gather(&self, instance: impl Fn(InstanceKey) -> Value) -> Value {
        match self {
            Expansion::Single => instance(InstanceKey::Single),
            Expansion::Disabled => Value::null(Type::Dynamic),
            Expansion::Unknown => Value::dynamic(),
            Expansion::Count(count) => Value::tuple((0..*count).map(|index| instance(InstanceKey::Index(index)))),
            Expansion::Each(entries) => {
                Value::object(entries.keys().map(|key| (key.clone(), instance(InstanceKey::Key(key.clone())))))
            }
        }
    }
}

fn refuse_marks(value: &Value, marks: Marks, argument: &str, expr: &Expr) -> Result<(), Diagnostic> {
    if !value.marks().contains(marks) {
        return Ok(());
    }
    let kind = if value.is_sensitive() { "sensitive" } else { "ephemeral" };
    Err(Diagnostic::error(format!("`{argument}` cannot be {kind}, because addresses are shown and stored"))
        .at(&expr.span)
        .help("derive it from other values, or wrap what is not secret in `nonsensitive`"))
}

pub(crate) fn unknown_instances(repetition: &Repetition) -> Diagnostic {
    let what = match repetition {
        Repetition::ForEach(_) => "the keys of `for_each` are",
        Repetition::Enabled(_) => "`enabled` is",
        _ => "`count` is",
    };
    let error = Diagnostic::error(format!("{what} not known until apply")).help(
        "build it from values in the configuration, or pass -allow-deferral to plan this part in a further round",
    );
    repetition
        .expression()
        .into_iter()
        .fold(error, |error, expr| error.label(&expr.span, "this uses a value that is not known yet"))
}
