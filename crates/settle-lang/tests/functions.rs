//! What the recorded answers cannot show: limits, messages, the caller's scope, and inputs that are wrong in any way.

mod support;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use settle_lang::functions::{self, tfvars};
use settle_lang::{Environment, Reference, Scope, Variables, evaluate};
use settle_syntax::{Call, Diagnostic, SourceFile, parse_expression};
use settle_value::{Marks, Value, quote};
use support::{corpus, run, scope};

fn planning() -> Variables {
    scope(corpus("planned/fixtures"), false)
}

#[track_caller]
fn check_refused(source: &str, words: &str) {
    let error = run(source, &planning()).expect_err(source);
    assert!(error.contains(words), "`{source}` failed with: {error}");
}

#[test]
fn results_that_would_exhaust_memory_are_refused() {
    check_refused("setproduct(range(1000), range(1000), range(1000))", "limit of 1000000 elements");
    check_refused("range(1e12)", "at most 1024 elements");
    check_refused(r#"indent(1e12, "a\nb")"#, "limit of 256 MiB");
    check_refused(r#"format("%999999999999d", 1)"#, "limit of 1000000");
    check_refused(r#"replace(format("%100000s", ""), " ", format("%100000s", ""))"#, "limit of 256 MiB");
    check_refused(r#"join(format("%1000000s", ""), range(1000))"#, "limit of 256 MiB");
    check_refused(
        r#"templatestring("$${templatestring(t, {t = t})}", {t = "$${templatestring(t, {t = t})}"})"#,
        "32 levels",
    );
}

#[test]
fn yaml_that_would_exhaust_memory_or_the_stack_is_refused() {
    let chain = |count: usize, copies: usize| {
        let level = |n: usize| format!("a{n}: &a{n} [{}]\n", vec![format!("*a{}", n - 1); copies].join(", "));
        format!("yamldecode({})", quote(&format!("a0: &a0 x\n{}", (1..count).map(level).collect::<String>())))
    };
    check_refused(&chain(12, 10), "limit of 1000000 elements");
    check_refused(&chain(400, 1), "limit of 256 levels");
    check_refused(&format!("yamldecode(\"{}\")", "[".repeat(2000)), "limit of 256 levels");
}

#[test]
fn errors_name_the_cause() {
    check_refused("upper()", "expected 1 argument(s), found 0");
    check_refused("upper(null)", "must not be null");
    check_refused(r#"regex("(?=a)", "a")"#, "no look-around");
    check_refused(r#"yamldecode("a: 1\nb: c: d")"#, "at line 2");
    check_refused(r#"yamldecode("[!a, b]")"#, "not valid YAML");
    check_refused(r#"templatestring("\n$${x}", {})"#, "the template:2: the template uses `x`");
    check_refused(r#"parseint(sensitive("secret"), 10)"#, "the cause is hidden");
}

#[test]
fn the_time_of_the_plan_is_unknown_while_validating() {
    let mut scope = planning();
    scope.environment.as_mut().unwrap().plan_time = None;
    assert!(!run("plantimestamp()", &scope).unwrap().is_known());
}

#[test]
fn ephemeral_values_become_null_where_they_are() {
    let mut scope = planning();
    scope.values.insert("token".into(), Value::string("t").with_marks(Marks::EPHEMERAL));
    assert_eq!(run("ephemeralasnull({ a = upper(token), b = 1 })", &scope).unwrap().to_string(), "{a = null, b = 1}");
}

#[test]
fn a_link_that_leads_in_a_circle_ends_the_search() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a"), "").unwrap();
    std::os::unix::fs::symlink(".", folder.path().join("again")).unwrap();
    let found = run(r#"fileset(".", "**")"#, &scope(folder.path().to_owned(), false)).unwrap();
    assert_eq!(found.to_string(), r#"["a", "again/a"]"#);
}

#[test]
fn a_template_inherits_provider_functions() {
    struct Echo(Variables);
    impl Scope for Echo {
        fn resolve(&self, reference: &Reference<'_>) -> Result<(Value, usize), Diagnostic> {
            self.0.resolve(reference)
        }
        fn environment(&self) -> Option<&Environment> {
            self.0.environment()
        }
        fn call_provider(&self, _: &Call, arguments: Vec<Value>) -> Result<Value, Diagnostic> {
            Ok(Value::tuple(arguments))
        }
    }
    let source = SourceFile::new("case", r#"templatestring("$${provider::test::echo(x)}", { x = 1 })"#);
    assert_eq!(evaluate(&parse_expression(&source).unwrap(), &Echo(planning())).unwrap().to_string(), "[1]");
}

#[test]
fn variable_files_are_laid_out_as_tofu_does() {
    let text = r#"a = 1
c = {
  "1"   = 2
  "a b" = null
  d = [1, {
    e   = 2
    fff = []
    }, {
    g = {}
  }]
  for = 1
}
dd = [[{
  a = 1
}]]
f         = -1.5
long_name = "x$${y}%%{z}$$\n\u0001\u00a0é\u200b😀\U000e0001"
"#;
    assert_eq!(tfvars::encode_tfvars(&tfvars::decode_tfvars(text).unwrap()).unwrap(), text);
    assert_eq!(tfvars::encode_tfvars(&run("tomap({ a = 1 })", &planning()).unwrap()).unwrap(), "a = 1\n");
    let list = run("[{ a = 1 }, { b = 2 }]", &planning()).unwrap();
    assert_eq!(tfvars::encode_expr(&list).unwrap(), "[{\n  a = 1\n  }, {\n  b = 2\n}]");
    for source in ["[1]", "null", r#"{ "a b" = 1 }"#] {
        assert!(tfvars::encode_tfvars(&run(source, &planning()).unwrap()).is_err(), "encoding {source}");
    }
    for text in ["a {}", "a = b", r#"a = upper("b")"#, "a ="] {
        assert!(tfvars::decode_tfvars(text).is_err(), "decoding {text}");
    }
}

fn arguments() -> impl Strategy<Value = String> {
    let values = "null 0 -1 2 1.5 1e30 1/0 -9223372036854775808 true [] [null] [1,[2]] {} {a=[]} \
        toset([1]) tolist(null) \
        local.string local.number local.list local.map local.tuple sensitive([1]) \"10.0.0.0/8\" \"::/0\"";
    let text = r#"[-%$\\\[\]{}()'",:.*?|&!#<>^ \nadpxQ0-2é]{0,8}"#.prop_map(|text| quote(&text));
    prop_oneof![select(values.split(' ').map(str::to_owned).collect::<Vec<_>>()), text]
}

fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_call_panics(arguments in proptest::collection::vec(arguments(), 3)) {
        let scope = planning();
        for (name, count) in functions::names().flat_map(|name| (0..=3).map(move |count| (name, count))) {
            let _ = run(&format!("{name}({})", arguments[..count].join(", ")), &scope);
        }
    }

    #[test]
    fn encodings_read_back(text in r#"[ab \n\t"\\é:#-]{1,200}"#) {
        let pairs = [("yamlencode", "yamldecode"), ("base64gzip", "base64gunzip"), ("urlencode", "urldecode")];
        for (encode, decode) in pairs {
            let result = run(&format!("{decode}({encode}({}))", quote(&text)), &planning());
            prop_assert_eq!(result, Ok(Value::string(text.as_str())));
        }
    }
}
