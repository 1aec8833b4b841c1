//! What grows step by step is refused before it is too deep to read back, or fills the memory or the stack.

use settle_lang::{Environment, Variables, evaluate};
use settle_syntax::{MAX_NESTING, SourceFile, parse_expression};
use settle_value::{MAX_DEPTH, Type, Value, json, msgpack};

/// Feeds `step` its own result as `a` until that fails. Returns the last value and the error.
fn grow(step: &str) -> (Value, String) {
    let expr = parse_expression(&SourceFile::new("case", step)).expect(step);
    let environment = Some(Environment { folder: ".".into(), ..Environment::default() });
    let mut scope = Variables { environment, ..Variables::default() };
    let mut value = Value::string("x");
    for _ in 0..100 {
        scope.values.insert("a".into(), value.clone());
        match evaluate(&expr, &scope) {
            Ok(next) => value = next,
            Err(error) => return (value, error.to_string()),
        }
    }
    panic!("`{step}` was never refused")
}

#[test]
fn the_deepest_value_reads_back() {
    for step in
        ["[a]", "{ k = a }", "tolist([a])", "[for k in [1] : a]", "slice(tolist([a]), 0, 0)", "zipmap([1], [a])"]
    {
        let (deepest, error) = grow(step);
        assert!(error.contains("nested more than 56 levels"), "`{step}` failed with: {error}");
        assert_eq!(deepest.extent().depth, MAX_DEPTH, "{step}");
        let resource = Value::object([("block", Value::tuple([Value::object([("input", deepest)])]))]);
        let text = json::encode(&resource, &Type::Dynamic).unwrap();
        assert_eq!(json::decode(&text, &Type::Dynamic).unwrap(), resource, "{step}");
        let bytes = msgpack::encode(&resource, &Type::Dynamic);
        assert_eq!(msgpack::decode(&bytes, &Type::Dynamic).unwrap(), resource, "{step}");
    }
}

#[test]
fn doubling_is_refused() {
    for step in ["[a, a]", "{ l = a, r = a }", "[for k in range(1000) : a]"] {
        assert!(grow(step).1.contains("more than 100000000 elements"), "{step}");
    }
    assert!(grow(r#""${a}${a}${a}${a}${a}""#).1.contains("limit of 256 MiB"));
}

#[test]
fn the_deepest_expression_fits_a_small_stack() {
    let forms = [
        ("[for a in [1] : ", "]"),
        ("{ for a in [1] : a => ", " }"),
        ("upper(", ")"),
        ("try(", ")"),
        ("{ k = ", " }"),
        ("true ? 1 : ", ""),
        ("[0][", "]"),
        ("\"x${", "}\""),
        ("\"%{ for a in [1] }${", "}%{ endfor }\""),
    ];
    for (opening, closing) in forms {
        let evaluate_deepest = move || {
            let source = |depth: usize| SourceFile::new("case", opening.repeat(depth) + "0" + &closing.repeat(depth));
            let deepest = (1..=MAX_NESTING).rev().find_map(|depth| parse_expression(&source(depth)).ok());
            let environment = Some(Environment { folder: ".".into(), ..Environment::default() });
            drop(evaluate(&deepest.expect(opening), &Variables { environment, ..Variables::default() }));
        };
        let thread = std::thread::Builder::new().name(opening.into()).stack_size(2 << 20);
        thread.spawn(evaluate_deepest).unwrap().join().unwrap();
    }
}
