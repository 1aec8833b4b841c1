//! An error that nobody sees costs the same whatever the size of the value that it is about.

use settle_lang::{Environment, Variables, evaluate};
use settle_syntax::{SourceFile, parse_expression};
use settle_value::{Type, Value};

/// The bytes that an evaluation allocates, once whatever is remembered from an earlier one is in place.
fn work(source: &str, size: usize) -> u64 {
    let keys = || (0..size).map(|n| (format!("service-{n}"), Value::string("v")));
    let values = [
        ("object", Value::object(keys())),
        ("map", Value::map(Type::String, keys())),
        ("pending", Value::unknown(Value::object(keys()).ty())),
        ("tuple", Value::tuple(keys().map(|(_, value)| value))),
        ("text", Value::string("x".repeat(size))),
    ];
    let environment = Some(Environment { folder: ".".into(), ..Environment::default() });
    let scope = Variables { values: values.map(|(name, value)| (name.into(), value)).into(), environment };
    let expr = parse_expression(&SourceFile::new("case", source)).expect(source);
    let run = || drop(evaluate(&expr, &scope).expect(source));
    run();
    allocation_counter::measure(run).bytes_total
}

#[test]
fn a_swallowed_error_does_not_grow_with_the_value() {
    let failing = [
        r#"object["xservice-1"]"#,
        "map.xservice-1",
        "pending.xservice-1",
        "tuple[-1]",
        "tuple.name",
        r#"lookup(object, "xservice-1")"#,
        r#"lookup(map, "xservice-1")"#,
        "tonumber(object)",
        "tonumber(text)",
        "upper(tuple)",
        "cidrhost(text, 1)",
        r#"timeadd(text, "1h")"#,
        r#"regex("y", text)"#,
        r#""a${object}""#,
        "object + 1",
        "[for v in [object] : v.xservice-1]",
        "try(object.xservice-1, map.xservice-1)",
    ];
    let swallowing = [
        "try(@, 0)",
        "can(@)",
        "true ? null : @",
        "false && @ == 1",
        "@ == 1 || true",
        r#""%{ if false }${@}%{ endif }""#,
    ];
    for source in swallowing.iter().flat_map(|form| failing.map(|failure| form.replace('@', failure))) {
        let (small, large) = (work(&source, 200), work(&source, 2000));
        assert!(large <= small + 64, "`{source}` took {small} bytes, and then {large}");
    }
}

#[test]
fn a_bad_pattern_is_compiled_once() {
    let pattern = "(a|b)".repeat(50);
    let (bad, good) =
        (work(&format!(r#"can(regex("{pattern}(", ""))"#), 1), work(&format!(r#"can(regex("{pattern}", ""))"#), 1));
    assert!(bad < 2 * good, "{bad} bytes against {good}");
}
