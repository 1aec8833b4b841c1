//! Source text, and the tree or the refusal that it gives.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use settle_syntax::*;
use settle_value::quote;

fn joined<T>(items: &[T], show: impl Fn(&T) -> String) -> String {
    items.iter().map(show).collect::<Vec<_>>().join(" ")
}

fn show(expr: &Expr) -> String {
    match &expr.kind {
        ExprKind::Literal(value) => {
            value.as_str().map_or_else(|| expr.span.text().to_owned(), |text| quote(text).to_string())
        }
        ExprKind::Template(parts) => format!("<{}>", joined(parts, show_part)),
        ExprKind::Interpolation(inner) => format!("${}", show(inner)),
        ExprKind::JsonString(string) => string.template.as_ref().map_or_else(|_| "invalid".to_owned(), show),
        ExprKind::Variable(name) => name.to_string(),
        ExprKind::Traversal(value, accessors) => format!("{} {}", show(value), joined(accessors, show_accessor)),
        ExprKind::Tuple(items) => format!("[{}]", joined(items, show)),
        ExprKind::Object(entries) => {
            format!("{{{}}}", joined(entries, |(key, value)| format!("{}={}", show(key), show(value))))
        }
        ExprKind::Call(call) => {
            format!("{}({}{})", call.name, joined(&call.arguments, show), if call.expands_last { "..." } else { "" })
        }
        ExprKind::Unary(operator, operand) => format!("({operator:?} {})", show(operand)),
        ExprKind::Binary(first, rest) => {
            format!("({} {})", show(first), joined(rest, |(operator, next)| format!("{operator:?} {}", show(next))))
        }
        ExprKind::Conditional(parts) => format!("(if {})", joined(&parts[..], show)),
        ExprKind::For(parts) => {
            let present: Vec<_> =
                [Some(&parts.collection), parts.key.as_ref(), Some(&parts.value), parts.condition.as_ref()]
                    .into_iter()
                    .flatten()
                    .collect();
            format!(
                "(for {} {}{})",
                parts.value_name,
                joined(&present, |expr| show(expr)),
                if parts.groups { "..." } else { "" }
            )
        }
        ExprKind::Parenthesized(inner) => format!("({})", show(inner)),
    }
}

fn show_accessor(accessor: &Accessor) -> String {
    match &accessor.kind {
        AccessorKind::Attribute(name) => format!(".{name}"),
        AccessorKind::Index(key) => format!("[{}]", show(key)),
        AccessorKind::Splat(each) => format!("*({})", joined(each, show_accessor)),
    }
}

fn show_part(part: &TemplatePart) -> String {
    match part {
        TemplatePart::Text(text) => format!("{text:?}"),
        TemplatePart::Interpolation(expr) => show(expr),
        TemplatePart::If { condition, then, otherwise } => {
            format!("if {} <{}> <{}>", show(condition), joined(then, show_part), joined(otherwise, show_part))
        }
        TemplatePart::For { collection, body, .. } => format!("for {} <{}>", show(collection), joined(body, show_part)),
    }
}

fn show_body(body: &Body) -> String {
    let attributes = joined(&body.attributes, |attribute| format!("{}={}", attribute.name, show(&attribute.value)));
    let blocks = joined(&body.blocks, |block| {
        format!(
            "{}({}){{{}}}",
            block.kind,
            joined(&block.labels, |label| label.text.to_string()),
            show_body(&block.body)
        )
    });
    format!("{attributes} {blocks}").trim().to_owned()
}

#[track_caller]
fn check(source: &str, expected: &str) {
    let parsed = parse_expression(&SourceFile::new("x", source));
    assert_eq!(parsed.map_or_else(|error| error.summary, |expr| show(&expr)), expected, "parsing `{source}`");
}

/// In JSON, `b` is a block without labels and `r` one with two.
#[track_caller]
fn check_file(name: &str, source: &str, expected: &str) {
    let label_count = |kind: &str| [("b", 0), ("r", 2)].into_iter().find(|entry| entry.0 == kind).map(|entry| entry.1);
    let parsed = parse_file(&SourceFile::new(name, source)).and_then(|body| body.resolve_json_blocks(label_count));
    assert_eq!(
        parsed.map_or_else(|errors| errors.to_string(), |body| show_body(&body)),
        expected,
        "parsing `{source}`"
    );
}

#[test]
fn operators_group_by_precedence() {
    check("a + b * c - d", "(a Add (b Multiply c) Subtract d)");
    check("a * b + c <= d == e && f || g", "((((((a Multiply b) Add c) LessOrEqual d) Equal e) And f) Or g)");
    check("-a.b % !c", "((Negate a .b) Modulo (Not c))");
    check("a ? b : c ? d : e", "(if a b (if c d e))");
    check("a-1 -1", "(a-1 Subtract 1)");
    check("1 /* c */ / 2e+3 // d", "(1 Divide 2e+3)");
}

#[test]
fn accessors_and_splats() {
    check("a.0.b[c]", "a [0] .b [c]");
    check("a[*].b[0][*].c", "a *(.b [0] *(.c))");
    check("a.*.b.0[1].c", "a *(.b [0]) [1] .c");
    check("a.1.0", "two indexes in a row read as a fraction");
    check("a.*.b.*", "expected an attribute name, found `*`");
}

#[test]
fn collections_and_calls() {
    check("[1,\n2,]", "[1 2]");
    check("{\n a = 1, null : 2 # c\n (b) = 3\n c.d = 4\n}", r#"{"a"=1 "null"=2 (b)=3 c .d=4}"#);
    check("provider::p::f(1, x...)", "provider::p::f(1 x...)");
    check("max(1...)", "max(1...)");
    check("[for x in xs : x if c]", "(for x xs x c)");
    check("{\nfor k, v in m :\nk => v...\n}", "(for v m k v...)");
    check("[format]", "[format]");
}

#[test]
fn malformed_expressions_are_refused() {
    check("1 +", "expected an expression, found the end of the text");
    check("0x10", "expected the end of the expression, found `x10`");
    check("1.2.3", "this is not a valid number");
    check("[1 2]", "expected `]`, found `2`");
    check("[1,", "this bracket is never closed");
    check("{ a = 1 b = 2 }", "expected `}`, found `b`");
    check("{ a = 1 +\n2 }", "expected an expression, found the end of the line");
    check("{ for = 1 }", "expected a name after `for`, found `=`");
    check("[for x in y : x => x]", "expected `]`, found `=`");
    check("max(a..., 2)", "expected `)`, found `,`");
    check("1 /* c", "this comment is never closed");
    check(r#""a\qb""#, "invalid escape sequence");
    check(r#""\ud800""#, "invalid escape sequence");
    check("\"a\nb\"", "a string is still open at the end of the line");
    check(r#""%{ if a }b""#, "this directive is never ended");
    check(r#""%{ if a }%{ endfor }""#, "expected `endif`, found `endfor`");
    check(r#""%{ else }""#, "`else` has nothing to end");
    check("<<E\na\nE", "this heredoc is never closed");
}

#[test]
fn quoted_templates() {
    check(r#""${a}""#, "$a");
    check(r#"" ${~ a ~} ""#, "<a>");
    check(r#""$$${1} %%{ $$ \u00e9\t${a}""#, r#"<"$${1} %{ $$ é\t" a>"#);
    check(r#""a \n${~ b} c""#, r#"<"a" b " c">"#);
    check(r#""%{ if a ~} x %{~ else }y%{ endif }""#, r#"<if a <"x"> <"y">>"#);
    check(r#""${{ a = "}" }.a}!""#, r#"<{"a"="}"} .a "!">"#);
}

#[test]
fn heredocs() {
    check("<<E\r\n9%\r\n${~ a}\r\nE\r\n", r#"<"9%\r" a "\r\n">"#);
    check("<<E\nE\n", r#""""#);
    check("<<E\n  a\\n\nEE\n  E\n", r#""  a\\n\nEE\n""#);
    check("<<-E\n    a\n      b\n \n    c\n  E\n", r#""a\n  b\n \nc\n""#);
    check("<<-E\r\n  a\r\n\r\n   ${b}\r\n  E\r\n", r#"<"a\r\n\r\n " b "\r\n">"#);
    check("<<-E\n  a\n${b}\n  E\n", r#"<"  a\n" b "\n">"#);
    check("<<-E\n  %{ for x in y ~}\n  - ${x}\n  %{ endfor ~}\n  E\n", r#"<for y <"  - " x "\n">>"#);
    check("<<E\na\n\n%{~ if c ~}\n\nb\n%{~ endif }\nE\n", r#"<"a\n" if c <"\nb"> <> "\n">"#);
}

#[test]
fn native_files() {
    check_file("f", "\u{feff}# c\r\na\t= 1 // c\r\n/* c\n */ b x \"y\" {\r\n c {}\r\n}", "a=1 b(x y){c(){}}");
    check_file("f", "b { a = <<E\nx\nE\n}", "f:3: expected `}`, found the end of the line");
    check_file("f", "b { a = [\n1] }\n", "b(){a=[1]}");
    check_file("f", "a = 1\nb = 2\na = 3", "f:3: `a` is set twice");
    check_file("f", "a = 1, b = 2", "f:1: expected the end of the line, found `,`");
    check_file("f", "\nb {\n a = 1\n", "f:2: this bracket is never closed");
    check_file("f", "b { c {} }", "f:1: expected `=`, found `{`");
    check_file("f", "b \"${x}\" {}", "f:1: a block label cannot be a template");
}

#[test]
fn json_files() {
    check_file("f.json", r#"{"//": 1, "a": {"//": "${x}", "n": [-1.5e3, null]}}"#, r#"a={"//"=$x "n"=[-1.5e3 null]}"#);
    check_file("f.json", r#"[{"b": null, "b": [{}, {"a": 1}]}, {"b": {}}]"#, "b(){} b(){a=1} b(){}");
    check_file("f.json", r#"{"r": [{"x": {"y": {}, "z": [{}, {}]}}]}"#, "r(x y){} r(x z){} r(x z){}");
    check_file("f.json", r#"{"a": "\ud83d\ude00\/", "c": "${"}"#, r#"a="😀/" c=invalid"#);
    check_file("f.json", "{\"a\": 1,\n\"a\": 2}", "f.json:2: `a` is set twice");
    check_file("f.json", r#"{"r": {"x": {}}}"#, "f.json:1: a `r` block lacks a label");
    check_file("f.json", r#"{"b": "text"}"#, "f.json:1: expected a JSON object");
    check_file("f.json", "{\"a\": 1,\n}", "f.json:1: JSON allows no comma after the last item");
    check_file("f.json", r#"{"a": 01}"#, "f.json:1: expected a JSON value");
    check_file("f.json", "", "f.json:1: expected a JSON value");
}

#[test]
fn json_strings_read_as_native_syntax_keep_their_place() {
    let body = parse_json(&SourceFile::new("f", "{\"a\":\n{\"p\": \"x[\\\"k\\\"].name\"}}")).unwrap();
    let native = body.attributes[0].value.to_native().unwrap();
    assert_eq!(show(&native), r#"{"p"=x ["k"] .name}"#);
    let ExprKind::Object(entries) = &native.kind else { panic!("not an object") };
    assert_eq!((entries[0].1.span.line(), entries[0].1.span.text()), (2, r#"x[\"k\"].name"#));
}

#[test]
fn deep_nesting_is_refused_and_long_chains_are_not() {
    let refusal = "nested more than 256 levels deep";
    for opening in [
        "(",
        "[",
        "{a=",
        "f(",
        "-",
        "\"${",
        "a[",
        "a?b:",
        "a||b&&c*(",
        "[for a in ",
        "{for a in b:c=>",
        "<<E\n%{for a in ",
    ] {
        check(&opening.repeat(5000), refusal);
    }
    check(&format!("a{}", "[*]".repeat(5000)), refusal);
    check(&format!("\"{}\"", "%{if a}".repeat(5000)), refusal);
    check_file("f", &"b {\n".repeat(5000), &format!("f:258: {refusal}"));
    check_file("f.json", &"{\"a\":".repeat(5000), &format!("f.json:1: {refusal}"));
    assert!(
        parse_expression(&SourceFile::new("x", format!("a{}", ".b + 1".repeat(50_000)).replace("1.", "a."))).is_ok()
    );
}

#[test]
fn unreadable_files_are_refused() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let refusal = || SourceFile::read(file.path(), "f").err().unwrap().to_string();
    std::fs::write(&file, b"a = 1\n# \xff").unwrap();
    assert_eq!(refusal(), "f:2: `f` is not valid UTF-8");
    file.as_file().set_len(MAX_FILE_BYTES + 1).unwrap();
    assert_eq!(refusal(), "`f` is larger than the limit of 64 MiB");
}

const FRAGMENTS: &[&str] = &[
    "a", "é", "1", "e", ".", "...", "*", "-", "=", "=>", ":", "::", "?", ",", "(", ")", "[", "]", "{", "}", "\"", "\\",
    "\\u", "d83d", "$", "${", "%{", "~", "<<E\n", "<<-E\n", "E\n", "\n", "\r", " ", "\u{a0}", "\u{feff}", "#", "/*",
    "*/", "for ", " in ", "if ", "else", "endif", "a = ", "{\"a\":",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 5000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_text_makes_a_parser_panic(fragments in prop::collection::vec(prop::sample::select(FRAGMENTS), 0..16)) {
        for prefix in ["", "a = ", "\"", "<<-E\n", "{\"a\":\""] {
            let file = SourceFile::new("f", format!("{prefix}{}", fragments.concat()));
            let _ = (parse_native(&SourceFile::new("f", format!("b \"l\" {{\n  x = ?\n  {}", file.text))), parse_native(&file), parse_json(&file), parse_expression(&file), parse_template(&file));
        }
    }
}
