//! What editors are told of the functions. Types come from the declarations that calls are checked against.

use settle_value::Type;

use super::FUNCTIONS;
use super::purposes::PURPOSES;
use super::signature::{ANY, Parameter, Returns};

pub struct Description {
    pub name: &'static str,
    /// A sentence without its subject and its full stop.
    pub purpose: &'static str,
    pub parameters: Vec<DescribedParameter>,
    /// Stands for any number of further arguments.
    pub rest: Option<DescribedParameter>,
    pub returns: Type,
}

pub struct DescribedParameter {
    pub name: &'static str,
    pub ty: Type,
    pub takes_null: bool,
}

/// Every built-in function, in order of names.
pub fn descriptions() -> impl Iterator<Item = Description> {
    PURPOSES.iter().filter_map(|&(name, names, purpose)| {
        let (fixed, rest, returns) = declaration(name)?;
        let mut names = names.split_whitespace();
        let mut named =
            |Parameter { ty, takes_null, .. }| Some(DescribedParameter { name: names.next()?, ty, takes_null });
        let parameters = fixed.into_iter().map(&mut named).collect::<Option<_>>()?;
        Some(Description { name, purpose, parameters, rest: rest.and_then(named), returns })
    })
}

fn declaration(name: &str) -> Option<(Vec<Parameter>, Option<Parameter>, Type)> {
    Some(match name {
        // These take expressions, so the evaluator has them.
        "can" => (vec![ANY], None, Type::Bool),
        "try" => (Vec::new(), Some(ANY), Type::Dynamic),
        "convert" => (vec![ANY.or_null(), ANY], None, Type::Dynamic),
        _ => {
            let function = FUNCTIONS.get(name)?;
            (function.parameters.clone(), function.rest.clone(), result_type(name, &function.returns))
        }
    })
}

/// What holds whatever the arguments are, and no more or less of that than tofu tells.
fn result_type(name: &str, returns: &Returns) -> Type {
    match (name, returns) {
        ("contains" | "index" | "sum", _) => Type::Dynamic,
        ("issensitive", _) => Type::Bool,
        ("compact" | "sort", _) => Type::list(Type::String),
        ("distinct" | "matchkeys" | "regexall", _) => Type::list(Type::Dynamic),
        ("chunklist", _) => Type::list(Type::list(Type::Dynamic)),
        ("setintersection" | "setsubtract" | "setunion", _) => Type::set(Type::Dynamic),
        (_, Returns::Always(ty)) => ty.clone(),
        (_, Returns::Depending(_)) => Type::Dynamic,
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn every_function_is_described_with_a_name_for_each_parameter() {
        let all = BTreeSet::from_iter(FUNCTIONS.keys().copied().chain(["can", "convert", "try"]));
        assert_eq!(Vec::from_iter(PURPOSES.iter().map(|(name, ..)| *name)), Vec::from_iter(all));
        for (name, names, _) in PURPOSES {
            let (fixed, rest, _) = declaration(name).unwrap();
            assert_eq!(names.split_whitespace().count(), fixed.len() + rest.iter().count(), "{name}");
        }
    }
}
