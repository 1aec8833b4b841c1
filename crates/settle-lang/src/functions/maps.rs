//! Functions of maps and objects.

use std::collections::BTreeMap;

use settle_value::{Data, Str, Type, Value};

use super::CallError;
use super::signature::{
    ANY, Arguments, Function, Outcome, Parameter, Returns, STRING, blame, is_undecided, string_list, wrong_type,
};
use crate::involved::brief;

pub(super) fn functions() -> Vec<Function> {
    let mapping = || ANY.with_inner_marks();
    let groups = Type::map(Type::list(Type::String));
    vec![
        Function::new("keys", [mapping().or_unknown()], Type::Dynamic, keys),
        Function::new("values", [mapping()], Returns::Depending(values_type), values),
        Function::new("lookup", [ANY.or_unknown(), STRING.or_unknown()], Type::Dynamic, lookup)
            .variadic(ANY.or_null().or_unknown())
            .nullable()
            .handling_marks(),
        Function::new("merge", [], Returns::Depending(merged_type), merge).variadic(mapping().or_null()),
        Function::new("transpose", [Parameter::of(groups.clone())], groups, transpose),
        Function::new("zipmap", [Parameter::list(Type::String), ANY], Returns::Depending(zipped_type), zip)
            .marked_once_known(),
    ]
}

fn not_a_mapping(position: usize, value: &Value) -> CallError {
    wrong_type(position, "a map or object", value)
}

fn keys(args: &Arguments<'_>) -> Outcome {
    match args[0].data() {
        Data::Map(entries) => Ok(string_list(entries.keys().cloned())),
        Data::Object(entries) => Ok(Value::tuple(entries.keys().cloned().map(Value::string))),
        Data::Unknown(Type::Map(_), _) => Ok(Value::unknown(Type::list(Type::String))),
        Data::Unknown(Type::Object(object), _) => {
            Ok(Value::tuple(object.attributes.keys().cloned().map(Value::string)))
        }
        _ => Err(not_a_mapping(0, &args[0])),
    }
}

fn values_type(args: &Arguments<'_>) -> Outcome<Type> {
    match args[0].ty() {
        Type::Map(element) => Ok(Type::List(element)),
        Type::Object(object) => Ok(Type::tuple(object.attributes.values().cloned())),
        _ => Err(not_a_mapping(0, &args[0])),
    }
}

fn values(args: &Arguments<'_>) -> Outcome {
    match args[0].data() {
        Data::Map(entries) => Ok(Value::list(args.element_type(0), entries.values().cloned())),
        Data::Object(entries) => Ok(Value::tuple(entries.values().cloned())),
        _ => Err(not_a_mapping(0, &args[0])),
    }
}

/// The marks of the default count only when it is used.
fn lookup(args: &Arguments<'_>) -> Outcome {
    if args.len() > 3 {
        return Err(CallError::at(3, format!("expected 2 or 3 arguments, found {}", args.len())));
    }
    let (mapping, key) = (&args[0], args[1].as_str());
    let missing = || CallError::at(1, format!("there is no key {}, and no default", brief(&args[1])));
    let default = |ty: &Type| args.get(2).map(|default| default.convert(ty).map_err(blame(2))).transpose();
    let found = match (mapping.data(), key) {
        (Data::Object(_) | Data::Unknown(Type::Object(_), _), None) => Value::dynamic(),
        (Data::Object(entries), Some(key)) => entries.get(key).or(args.get(2)).cloned().ok_or_else(missing)?,
        (Data::Unknown(Type::Object(object), _), Some(key)) => {
            let ty = object.attributes.get(key).cloned().or_else(|| args.get(2).map(Value::ty));
            Value::unknown(ty.ok_or_else(missing)?)
        }
        (Data::Map(_) | Data::Unknown(Type::Map(_), _), _) => {
            let element = args.element_type(0);
            let default = default(&element)?;
            match mapping.entries().zip(key) {
                Some((entries, key)) => entries.get(key).cloned().or(default).ok_or_else(missing)?,
                None => Value::unknown(element),
            }
        }
        _ => return Err(not_a_mapping(0, mapping)),
    };
    Ok(if mapping.is_known() && key.is_some() { found.with_marks(mapping.marks() | args[1].marks()) } else { found })
}

fn merged_type(args: &Arguments<'_>) -> Outcome<Type> {
    let mut attributes = BTreeMap::new();
    let mut has_unknown_keys = false;
    for (position, value) in args.iter().enumerate() {
        match value.ty() {
            Type::Dynamic => return Ok(Type::Dynamic),
            Type::Object(_) | Type::Map(_) if value.is_null() => {}
            Type::Object(object) => attributes.extend(object.attributes.clone()),
            Type::Map(element) => {
                has_unknown_keys |= !value.is_known();
                attributes.extend(args.entries(position).keys().map(|key| (key.clone(), (*element).clone())));
            }
            _ => return Err(not_a_mapping(position, value)),
        }
    }
    Ok(match args.first().map(Value::ty) {
        Some(first) if args.iter().all(|value| value.ty() == first) => first,
        _ if has_unknown_keys => Type::Dynamic,
        _ => Type::object(attributes),
    })
}

fn merge(args: &Arguments<'_>) -> Outcome {
    let mut merged = BTreeMap::new();
    // After a literal `null`, tofu checks no further types, and modules pass `[]` there.
    let mut is_lenient = false;
    for (position, value) in args.iter().enumerate() {
        is_lenient |= is_undecided(value);
        match value.data() {
            Data::Map(entries) | Data::Object(entries) => {
                merged.extend(entries.iter().map(|(key, value)| (key.clone(), value.clone())));
            }
            Data::Null(Type::Map(_) | Type::Object(_)) => {}
            _ if is_lenient && (value.is_null() || value.length() == Some(0)) => {}
            _ => return Err(not_a_mapping(position, value)),
        }
    }
    let is_map = |value: &Value| matches!(value.data(), Data::Map(_) | Data::Null(Type::Map(_)));
    let stays_map = !args.is_empty() && args.iter().all(|value| is_map(value) && value.ty() == args[0].ty());
    Ok(if stays_map { Value::map(args.element_type(0), merged) } else { Value::object(merged) })
}

fn transpose(args: &Arguments<'_>) -> Outcome {
    if !args[0].is_wholly_known() {
        return Ok(Value::unknown(args[0].ty()));
    }
    let mut groups: BTreeMap<&str, Vec<Str>> = BTreeMap::new();
    for (key, list) in args.entries(0) {
        let has_null = || CallError::at(0, format!("the list for the key `{key}` is null or holds a null"));
        for item in list.items().ok_or_else(has_null)? {
            groups.entry(item.as_str().ok_or_else(has_null)?).or_default().push(key.clone());
        }
    }
    Ok(Value::map(Type::list(Type::String), groups.into_iter().map(|(key, group)| (key, string_list(group)))))
}

fn zipped<'a, T: Clone>(args: &'a Arguments<'_>, values: &[T]) -> Outcome<Vec<(&'a str, T)>> {
    let keys = args.items(0);
    if keys.len() != values.len() {
        return Err(CallError::new(format!("there are {} key(s) but {} value(s)", keys.len(), values.len())));
    }
    let keys = keys.iter().map(|key| key.as_str().ok_or_else(|| CallError::at(0, "a key is null")));
    keys.zip(values).map(|(key, value)| Ok((key?, value.clone()))).collect()
}

fn zipped_type(args: &Arguments<'_>) -> Outcome<Type> {
    match args[1].ty() {
        Type::List(element) => Ok(Type::Map(element)),
        Type::Tuple(types) if args[0].is_wholly_known() => Ok(Type::object(zipped(args, &types)?)),
        Type::Tuple(_) => Ok(Type::Dynamic),
        _ => Err(wrong_type(1, "a list or tuple", &args[1])),
    }
}

fn zip(args: &Arguments<'_>) -> Outcome {
    let zipped = match args[1].data() {
        _ if !args[0].is_wholly_known() => return zipped_type(args).map(Value::unknown),
        Data::List(items) => Value::map(args.element_type(1), zipped(args, items)?),
        Data::Tuple(items) => Value::object(zipped(args, items)?),
        _ => return Err(wrong_type(1, "a list or tuple", &args[1])),
    };
    Ok(zipped.with_marks(args[0].deep_marks()))
}
