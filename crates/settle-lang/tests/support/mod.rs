//! Evaluates source text as the engine would, in the folder of a corpus's fixtures.

use std::path::{Path, PathBuf};

use settle_lang::{Environment, Variables, evaluate};
use settle_syntax::{SourceFile, parse_expression};
use settle_value::{Type, Value};

pub fn corpus(part: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("the workspace").join("tests/parity").join(part)
}

pub fn scope(folder: PathBuf, is_applying: bool) -> Variables {
    let here = || Value::string(".");
    let path = [("module", here()), ("root", here()), ("cwd", Value::string(folder.to_string_lossy()))];
    let values = [
        ("path".into(), Value::object(path)),
        ("terraform".into(), Value::object([("workspace", Value::string("default"))])),
        ("local".into(), unknown_locals()),
    ];
    let environment =
        Environment { named_folder: folder.clone(), folder, plan_time: Some(jiff::Timestamp::now()), is_applying };
    Variables { values: values.into(), environment: Some(environment) }
}

/// What `planned/fixtures/unknowns.tf` gives while planning.
fn unknown_locals() -> Value {
    let types = [
        ("string", Type::String),
        ("number", Type::Number),
        ("bool", Type::Bool),
        ("list", Type::list(Type::String)),
        ("set", Type::set(Type::String)),
        ("map", Type::map(Type::String)),
        ("object", Type::object([("a", Type::String), ("n", Type::Number)])),
        ("tuple", Type::tuple([Type::String, Type::Number])),
    ];
    Value::object(types.map(|(name, ty)| (name, Value::unknown(ty))))
}

pub fn run(source: &str, scope: &Variables) -> Result<Value, String> {
    let file = SourceFile::new("case", format!("({source}\n)"));
    parse_expression(&file).and_then(|expr| evaluate(&expr, scope)).map_err(|error| error.to_string())
}
