//! The values and hints that an error shows, and those that it keeps to itself.

use settle_lang::{Environment, Variables, evaluate, with_values};
use settle_syntax::{Diagnostic, Expr, SourceFile, parse_expression};
use settle_value::{Marks, Type, Value};

fn parsed(source: &str) -> Expr {
    parse_expression(&SourceFile::new("case", source)).expect(source)
}

fn scope() -> Variables {
    let environment = Some(Environment { folder: ".".into(), ..Environment::default() });
    let mut scope = Variables { environment, ..Variables::default() };
    let given = r#"{
        text = "a", n = 2, none = null, empty = [], list = tolist(["1", "b"]), long = format("%0200d", 0)
        site = { name = "web", port = 80, tags = { team = "x" } }
        secret = sensitive("hunter2"), secrets = sensitive({ hunter2 = "hunter3" })
        secret_rows = sensitive([{ hunter2 = ["hunter3"] }]), partly = { user = "u", password = sensitive("hunter2") }
    }"#;
    let var = evaluate(&parsed(given), &scope).expect("the variables");
    scope.values.extend([
        ("var".into(), var),
        ("token".into(), Value::object([("hunter2", Value::string("hunter3"))]).with_marks(Marks::EPHEMERAL)),
        ("pending".into(), Value::unknown(Type::list(Type::String))),
    ]);
    scope
}

fn failure(source: &str) -> Diagnostic {
    evaluate(&parsed(source), &scope()).expect_err(source)
}

fn told(diagnostic: &Diagnostic) -> String {
    diagnostic.values().map(|(traversal, statement)| format!("{traversal} {statement}")).collect::<Vec<_>>().join("; ")
}

#[track_caller]
fn check(source: &str, expected: &str) {
    assert_eq!(told(&failure(source)), expected, "evaluating `{source}`");
}

#[test]
fn the_values_at_fault_are_shown() {
    check("[var.n, tonumber(var.text)]", r#"var.text is "a""#);
    check("substr(var.text, var.n, var.none)", r#"var.n is 2; var.none is null; var.text is "a""#);
    check("var.n + var.text", r#"var.text is "a""#);
    check("!var.empty", "var.empty is empty tuple");
    check("var.list[var.n]", "var.list is list of string with 2 elements; var.n is 2");
    check("var.site.nope.deeper", "var.site is object with 3 attributes");
    check(r#"var.site["tags"].nope"#, r#"var.site["tags"] is object with 1 attribute "team""#);
    check(r#""${var.text}: ${var.site}""#, "var.site is object with 3 attributes");
    check("var.text ? var.n : 0", r#"var.text is "a""#);
    check("true ? var.n : var.empty", "var.empty is empty tuple; var.n is 2");
    check("upper(pending)", "pending is a list of string");
    check("try(var.list[2], var.none.x)", "var.list is list of string with 2 elements; var.none is null");
    check("upper(1, 2)", "");
}

#[test]
fn a_loop_shows_the_round_that_failed() {
    check("[for i, v in var.list : max(i, v)]", r#"i is 1; v is "b""#);
    check(r#""%{ for v in var.list }${v + 1}%{ endfor }""#, r#"v is "b""#);
    check(r#""%{ for v in [[]] }${v}%{ endfor }""#, "v is empty tuple");
    check("[for v in [1] : [for v in var.list : -v]]", r#"v is "b""#);
    check("[for v in [1] : upper([for v in var.list : v])]", "var.list is list of string with 2 elements");
    check("[for v in [1] : [for v in v : v]]", "v is 1");
    check("{ for v in [7, 7] : v => 0 }", "v is 7");
    check("[for var in [{ n = 5 }] : var.n.x]", "var.n is 5");
}

#[test]
fn long_text_is_cut() {
    let error = failure("cidrhost(var.long, 1)");
    assert_eq!(told(&error), format!(r#"var.long is "{}"… (200 bytes)"#, "0".repeat(120)));
    assert!(!error.detail.contains(&"0".repeat(121)), "{error}");
}

#[test]
fn secrets_never_show() {
    for source in [
        "tonumber(var.secret)",
        "tonumber(nonsensitive(var.secret))",
        "upper(var.partly)",
        "var.partly.password + 1",
        "var.site[var.secret]",
        "var.secrets.huntr2",
        "var.secret_rows[*].huntr2",
        "token.huntr2",
        "[for k, v in var.secrets : max(k, v)]",
        "[for k, v in token : var.site[k]]",
        "[for k in keys(var.secrets) : var.site[k]]",
        "[for k, v in var.partly : v + 1]",
        "[for v in toset([var.secret]) : v + 1]",
        "[for row in var.secret_rows : [for k, list in row : max(k, list[0])]]",
        r#""%{ for k, v in var.secrets }${k + v}%{ endfor }""#,
        "try([for k, v in var.secrets : var.site[k]], var.secrets.huntr2)",
    ] {
        let everything = format!("{:?}", failure(source));
        assert!(!everything.contains("hunter"), "`{source}` told: {everything}");
    }
    check("tonumber(var.secret)", "var.secret has a sensitive value");
    check("token.hunter2.x", "token has an ephemeral value");
    check("[for v in var.secrets : -v]", "var.secrets has a sensitive value");
}

#[test]
fn a_condition_shows_all_that_it_uses() {
    let condition = parsed("alltrue([for v in var.list : v == var.site.name]) && var.partly.password != nope");
    assert_eq!(
        told(&with_values(Diagnostic::error("false"), &condition, &scope())),
        r#"var.list is list of string with 2 elements; var.partly.password has a sensitive value; var.site.name is "web""#
    );
}

#[test]
fn an_error_that_comes_out_has_its_hint() {
    assert_eq!(failure("var.site.nme").help.as_deref(), Some("did you mean `name`?"));
    assert_eq!(failure("uper(1)").help.as_deref(), Some("did you mean `upper`?"));
    assert_eq!(failure("var.list[2]").labels[0].1, "the collection has 2 element(s)");
    assert!(failure("try(var.site.nme, var.list[2])").detail.contains("case:1: there is no element at index 2"));
}
