//! What OpenTofu 1.12 and Terraform 1.15 have added to the language. The answers of `convert` are Terraform 1.15.5's.

mod support;

use settle_lang::{Use, uses};
use settle_syntax::{SourceFile, parse_expression, parse_json};
use settle_value::{Type, Value};
use support::{corpus, run, scope};

fn result(source: &str) -> Result<Value, String> {
    run(source, &scope(corpus("planned/fixtures"), false))
}

/// Compares types and marks too.
#[track_caller]
fn check(source: &str, expected: &str) {
    let (actual, expected) = (result(source).expect(source), result(expected).expect(expected));
    assert_eq!((&actual, actual.marks()), (&expected, expected.marks()), "evaluating `{source}`");
}

#[test]
fn convert_gives_the_type_that_is_written() {
    check(r#"core::convert("1", number)"#, "1");
    check("convert(null, string)", "tostring(null)");
    check("convert(null, any)", "null");
    check(r#"convert([1, "a"], any)"#, r#"[1, "a"]"#);
    check(r#"convert([1, "a"], list(any))"#, r#"tolist(["1", "a"])"#);
    check("convert({ a = 1, b = 2 }, object({ a = string }))", r#"{ a = "1" }"#);
    check("[for string in [1] : convert(string, string)]", r#"["1"]"#);
    check("convert({ a = sensitive(1), b = 2 }, object({ b = string }))", r#"sensitive({ b = "2" })"#);
}

#[test]
fn convert_fills_in_defaults() {
    check(
        "convert({ a = null }, object({ a = optional(object({ b = optional(number, 2) }), {}) }))",
        "{ a = { b = 2 } }",
    );
    check(
        r#"convert([{}, { a = 1 }], list(object({ a = optional(any, "x") })))"#,
        r#"tolist([{ a = "x" }, { a = "1" }])"#,
    );
    check(r#"convert(null, object({ a = optional(string, "x") })) == null"#, "true");
}

#[test]
fn convert_of_an_unknown_value_has_the_type() {
    assert_eq!(result("convert(local.string, list(string))"), Ok(Value::unknown(Type::list(Type::String))));
    let object = Type::object([("a", Type::String)]);
    assert_eq!(result("convert(local.map, object({ a = optional(string) }))"), Ok(Value::unknown(object)));
    check("convert([local.string, 1], list(string))", r#"tolist([local.string, "1"])"#);
}

#[test]
fn convert_refuses_what_does_not_fit() {
    for (source, words) in [
        (r#"convert(["a"], list(number))"#, "at `[0]`: expected a number"),
        (r#"convert(sensitive({ key = "a" }), map(number))"#, "the cause is hidden"),
        (r#"convert(1, "string")"#, "without quotes"),
        ("convert(1)", "a value and a type"),
        ("convert(1, string...)", "a value and a type"),
        ("convert({}, object({ a = optional(string, local.string) }))", "cannot be used here"),
    ] {
        let error = result(source).expect_err(source);
        assert!(error.contains(words), "`{source}` failed with: {error}");
    }
}

#[test]
fn the_type_in_convert_refers_to_nothing() {
    let source = "convert(var.a, list(object({ b = optional(string) })))";
    let native = parse_expression(&SourceFile::new("case", source)).unwrap();
    let json = parse_json(&SourceFile::new("case", format!(r#"{{"a": "${{{source}}}"}}"#))).unwrap();
    for expr in [&native, &json.attributes[0].value] {
        let name = |found| match found {
            Use::Reference(reference) => reference.root.to_string(),
            Use::Call(call) => call.name.to_string(),
        };
        assert_eq!(uses(expr).into_iter().map(name).collect::<Vec<_>>(), ["convert", "var"]);
    }
}

#[test]
fn a_comparison_with_null_is_sensitive_only_if_the_whole_value_is() {
    check("{ a = sensitive(1) } == null", "false");
    check("tolist(null) != [sensitive(1)]", "true");
    check("sensitive({ a = 1 }) == null", "sensitive(false)");
    check("{ a = 1 } == sensitive(null)", "sensitive(false)");
    check("[sensitive(1)] == [1]", "sensitive(true)");
}

#[test]
fn yaml_merges_a_sequence_and_the_last_mention_wins() {
    check(r#"yamldecode("a: 0\n<<: [{a: 1, b: 1, c: 1}, {b: 2}]\nc: 3")"#, "{ a = 1, b = 2, c = 3 }");
    check(r#"yamldecode("!!merge <<: [{a: 1}]\n<<: []")"#, "{ a = 1 }");
    assert!(result(r#"yamldecode("<<: [1]")"#).unwrap_err().contains("only a mapping"));
}

#[test]
fn an_unknown_value_that_is_sensitive_says_so() {
    check("issensitive(sensitive(local.string))", "true");
    check("issensitive(local.string)", "local.bool");
}

#[test]
fn a_lone_closing_brace_in_a_pattern_is_plain_text() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a}"), "").unwrap();
    for pattern in ["a}", "*}", "{b,a}}"] {
        let found = run(&format!(r#"one(fileset(".", "{pattern}"))"#), &scope(folder.path().to_owned(), false));
        assert_eq!(found, Ok(Value::string("a}")), "{pattern}");
    }
}
