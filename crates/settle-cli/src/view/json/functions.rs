//! The built-in functions, as `metadata functions -json` lists them.

use serde_json::{Map, Value as Json, json};
use settle_lang::functions::{DescribedParameter, descriptions};
use settle_value::json::type_to_json;

use super::members::{sparse, unless_empty};

pub fn functions() -> Json {
    let mut signatures = Map::new();
    for function in descriptions() {
        let signature = sparse([
            ("description", Some(json!(format!("`{}` {}.", function.name, function.purpose)))),
            ("return_type", Some(type_to_json(&function.returns))),
            ("parameters", unless_empty(function.parameters.iter().map(parameter).collect::<Json>())),
            ("variadic_parameter", function.rest.as_ref().map(parameter)),
        ]);
        signatures.insert(format!("core::{}", function.name), signature.clone());
        signatures.insert(function.name.to_owned(), signature);
    }
    json!({ "format_version": "1.0", "function_signatures": signatures })
}

fn parameter(parameter: &DescribedParameter) -> Json {
    sparse([
        ("name", Some(json!(parameter.name))),
        ("is_nullable", parameter.takes_null.then_some(json!(true))),
        ("type", Some(type_to_json(&parameter.ty))),
    ])
}
