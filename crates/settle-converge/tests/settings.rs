//! `settle.hcl`: what each item does, what a mistake looks like, and that the reference is true.

use std::time::Duration;

use settle_converge::{Budgets, Cap, ErrorClass, HoldPolicy, KindRule, LoopLimits, Settings};
use settle_syntax::SourceFile;
use settle_value::{Marks, Type, Value};

#[track_caller]
fn read(text: &str) -> Settings {
    Settings::with_file(&SourceFile::new("settle.hcl", text)).unwrap_or_else(|mistakes| panic!("{mistakes}\n{text}"))
}

fn object(attributes: &[(&str, &str)]) -> Value {
    Value::object(attributes.iter().map(|(name, text)| (*name, Value::string(*text))))
}

fn examples() -> Vec<&'static str> {
    let page = include_str!("../../../docs/settings.md");
    page.split("```hcl\n").skip(1).filter_map(|rest| rest.split("```").next()).collect()
}

/// The settings of the one example in the reference that contains `text`.
#[track_caller]
fn example(text: &str) -> Settings {
    let found: Vec<&str> = examples().into_iter().filter(|example| example.contains(text)).collect();
    assert_eq!(found.len(), 1, "examples with `{text}`");
    read(found[0])
}

#[test]
fn the_built_in_table_and_every_example_are_valid() {
    read(include_str!("../src/built_in.hcl"));
    read(include_str!("../src/errors.hcl"));
    read(include_str!("../src/effects.hcl"));
    read(include_str!("../src/entries.hcl"));
    read(include_str!("../src/kinds/names.hcl"));
    read(include_str!("../src/kinds/crd_names.hcl"));
    read(include_str!("../src/kinds/external_names.hcl"));
    read(include_str!("../src/kinds/annotations.hcl"));
    read(include_str!("../src/kinds/references.hcl"));
    read(include_str!("../src/kinds/connections.hcl"));
    examples().into_iter().for_each(|example| drop(read(example)));
}

#[test]
fn choices_and_budgets() {
    let empty = read("");
    assert!(!empty.allows_deferral && example("allow_deferral").allows_deferral);
    assert_eq!(example("budgets").budgets, Settings::built_in().budgets);
    assert_eq!(read(r#"budgets { lag = "1m30s" }"#).budgets, Budgets { lag: Duration::from_secs(90), ..empty.budgets });
}

#[test]
fn a_lost_create_stops_unless_the_user_or_the_types_maker_says_otherwise() {
    let stops = |settings: Settings| {
        ["example_rule", "other", "ionoscloud_firewall"].map(|it| settings.stops_on_lost_create(it))
    };
    assert_eq!(stops(read("")), [true, true, false]);
    assert_eq!(stops(example("allow_deferral")), [true; 3]);
    assert_eq!(stops(example("example_rule")), [false, true, false]);
    assert_eq!(
        stops(read("on_lost_create = \"create_again\"\ntype \"other\" { on_lost_create = \"stop\" }")),
        [false, true, false]
    );
}

#[test]
fn types_that_act_or_outlive_their_deletion() {
    let (built_in, own) = (Settings::built_in(), example("example_job_run"));
    let acting = ["aws_lambda_invocation", "http", "example_job_run", "aws_iam_role"];
    assert_eq!(acting.map(|it| built_in.acts(it)), [true, true, false, false]);
    assert_eq!(acting.map(|it| own.acts(it)), [true, false, true, false]);
    let lasting = ["aws_default_vpc", "example_account_defaults", "aws_iam_role"];
    assert_eq!(lasting.map(|it| own.outlives_delete(it, &object(&[]))), [true, true, false]);
    assert_eq!(
        ["github_repository_file", "example_page", "aws_iam_role"].map(|it| own.keeps_history(it)),
        [true, true, false]
    );
}

#[test]
fn an_object_can_ask_to_outlive_its_deletion() {
    for (name, value, outlives) in [
        ("skip_destroy", Value::bool(true), true),
        ("skip_destroy", Value::bool(false), false),
        ("disable_on_destroy", Value::bool(false), true),
        ("keep_locally", Value::bool(true), true),
        ("keep_locally", Value::bool(false), false),
        ("deletion_policy", Value::string("ABANDON"), true),
        ("destroy_path", Value::string("/objects/{id}/release"), true),
        ("destroy_path", Value::null(Type::String), false),
        ("force_destroy", Value::bool(true), false),
        ("deletion_protection", Value::bool(false), false),
        ("keepers", Value::string("a"), false),
    ] {
        assert_eq!(Settings::built_in().outlives_delete("any", &Value::object([(name, value)])), outlives, "{name}");
    }
}

#[test]
fn loop_limits() {
    assert_eq!(example("cool_down").loops, Settings::built_in().loops);
    assert_eq!(read("loop { corrections = 5 }").loops, LoopLimits { corrections: 5, ..LoopLimits::default() });
}

#[test]
fn each_part_of_a_kind_comes_from_the_first_block_that_gives_it() {
    let settings = example("example_vpc");
    let names = |ty| {
        let KindRule { group, kind, name_argument, .. } = settings.kind_rule(ty);
        [group, kind, name_argument].map(Option::unwrap_or_default)
    };
    assert_eq!(names("example_vpc_peering"), ["network", "", ""]);
    assert_eq!(names("example_vpc"), ["network", "VPC", "vpc_name"]);
    assert_eq!(names("example_subnet"), ["", "", ""]);
    let layered = read("kind \"aws_vpc\" { kind = \"First\" }\nkind \"aws_*\" { kind = \"Second\" }");
    assert_eq!(layered.kind_rule("aws_vpc").kind.as_deref(), Some("First"));
}

#[test]
fn maps_of_a_kind_merge_by_key_and_templates_need_all_their_parts() {
    let own = r#"kind "aws_iam_access_key" { connection = { password = null, login = "${user}:${id}" } }"#;
    let keys = read(own).kind_rule("aws_iam_access_key").connection;
    let rendered = |key: &str, object: &Value| Some(keys[key].as_ref()?.render(object)?.as_str()?.to_owned());
    let whole = object(&[("id", "AKIA"), ("user", "ci"), ("secret", "s")]);
    assert_eq!(rendered("login", &whole).as_deref(), Some("ci:AKIA"));
    assert_eq!(rendered("username", &whole).as_deref(), Some("AKIA"));
    assert_eq!(rendered("password", &whole), None);
    assert_eq!(rendered("login", &object(&[("id", "AKIA")])), None);
    assert_eq!(rendered("username", &object(&[("id", "")])), None);
}

#[test]
fn external_name_may_be_part_of_an_id() {
    let name = |ty, id| {
        let template = Settings::built_in().kind_rule(ty).external_name.unwrap();
        template.render(&object(&[("id", id)])).unwrap().as_str().unwrap().to_owned()
    };
    assert_eq!(name("aws_identitystore_group", "d-123/4a5b"), "4a5b");
    assert_eq!(name("aws_mskconnect_connector", "arn:aws:kafkaconnect:eu-west-1:1:connector/orders/4a-2"), "4a-2");
}

#[test]
fn error_rules_come_before_the_built_in_ones() {
    let settings = example("compaction");
    let class = |provider, resource_type, message| settings.classify(provider, resource_type, message).class;
    assert_eq!(class("restapi", "t", "status 400: Compaction  in\nprogress"), ErrorClass::Throttle);
    assert_eq!(class("github", "t", "status 400: compaction in progress"), ErrorClass::Refused);
    assert_eq!(class("restapi", "t", "status 403: compaction in progress"), ErrorClass::Refused);
    assert_eq!(class("restapi", "t", "status 400: Quota of 9 objects, come back later"), ErrorClass::Refused);
    assert_eq!(class("aws", "aws_iam_role", "StatusCode: 409, DeleteConflict"), ErrorClass::Permanent);
    assert_eq!(class("aws", "aws_vpc", "StatusCode: 409, DeleteConflict"), ErrorClass::Conflict);

    let refused = "dial tcp 127.0.0.1:80: connect: connection refused";
    assert_eq!(example("connection refused").classify("kubernetes", "t", refused).class, ErrorClass::Throttle);
}

#[test]
fn each_cap_comes_from_the_first_block_that_sets_it() {
    let cap =
        |concurrency, millis| Cap { concurrency: Some(concurrency), interval: Some(Duration::from_millis(millis)) };
    assert_eq!(example("60/m").provider_cap("github"), cap(2, 1000));
    assert_eq!(example("60/m").provider_cap("gitlab"), Cap::default());
    assert_eq!(example("5/s").type_cap("aws_route53_record"), cap(3, 200));
    let layered = read("type \"a_b\" { concurrency = 1 }\ntype \"a_*\" {\n concurrency = 9\n rate = \"100/10m\"\n}");
    assert_eq!(layered.type_cap("a_b"), cap(1, 6000));
}

#[test]
fn patterns() {
    for (pattern, name, matches) in [
        ("*", "a", true),
        ("a", "ab", false),
        ("a*a", "a", false),
        ("a*a", "aa", true),
        ("*b*c*", "abxcd", true),
        ("*b*c*", "acb", false),
        ("a*b*b", "ab", false),
    ] {
        let settings = read(&format!("type \"{pattern}\" {{ concurrency = 1 }}"));
        assert_eq!(settings.type_cap(name).concurrency.is_some(), matches, "{pattern} on {name}");
    }
}

#[test]
fn a_sure_id_needs_every_part() {
    let id = |name: Value| {
        let planned = Value::object([("repository", Value::string("app")), ("variable_name", name)]);
        Settings::built_in().sure_id("github_actions_variable", &planned)
    };
    assert_eq!(id(Value::string("A")).as_deref(), Some("app:A"));
    assert_eq!(id(Value::number(7)).as_deref(), Some("app:7"));
    for missing in [
        Value::unknown(Type::String),
        Value::null(Type::String),
        Value::string(""),
        Value::string("A").with_marks(Marks::SENSITIVE),
        Value::string("A").with_marks(Marks::EPHEMERAL),
    ] {
        assert_eq!(id(missing), None);
    }
    let role = object(&[("name", "a")]);
    assert_eq!(Settings::built_in().sure_id("aws_iam_role", &role.clone().with_marks(Marks::SENSITIVE)), None);
    assert_eq!(Settings::built_in().sure_id("aws_iam_role", &Value::null(Type::Dynamic)), None);
    assert_eq!(Settings::built_in().sure_id("aws_vpc", &role), None);
}

#[test]
fn an_aws_id_names_its_region_where_the_type_has_one() {
    let id = |settings: Settings, planned: &Value| settings.sure_id("aws_ecr_lifecycle_policy", planned);
    let regional = object(&[("repository", "app"), ("region", "eu-west-2")]);
    let undecided = Value::object([("repository", Value::string("app")), ("region", Value::unknown(Type::String))]);
    assert_eq!(id(Settings::built_in(), &regional).as_deref(), Some("app@eu-west-2"));
    assert_eq!(id(Settings::built_in(), &object(&[("repository", "app")])).as_deref(), Some("app"));
    assert_eq!(id(Settings::built_in(), &undecided), None);
    assert_eq!(id(read(r#"type "*" { id = "${region}/${repository}" }"#), &regional).as_deref(), Some("eu-west-2/app"));
    assert_eq!(id(read(r#"type "*" { id_suffix = null }"#), &regional).as_deref(), Some("app"));
}

#[test]
fn a_users_templates() {
    let settings = example("example_dns_record");
    let record = object(&[("zone", "z"), ("name", "n"), ("record_type", "A")]);
    assert_eq!(settings.sure_id("example_dns_record", &record).as_deref(), Some("z/n/A"));
    assert_eq!(settings.sure_id("aws_s3_bucket_notification", &object(&[("bucket", "b")])), None);

    let job = |metadata: Value| settings.sure_id("kubernetes_job_v1", &Value::object([("metadata", metadata)]));
    let metadata = Value::tuple([object(&[("namespace", "ns"), ("name", "n")])]);
    assert_eq!(job(metadata.clone()).as_deref(), Some("ns/n"));
    assert_eq!(job(metadata.with_marks(Marks::SENSITIVE)), None);
    assert_eq!(job(Value::tuple([])), None);
}

#[test]
fn documents() {
    let settings = example("example_dashboard");
    for (resource_type, attribute, is_document) in [
        ("aws_iam_role", "assume_role_policy", true),
        ("aws_route53_traffic_policy", "document", true),
        ("aws_ecs_task_definition", "container_definitions", true),
        ("grafana_dashboard", "config_json", true),
        ("aws_emr_security_configuration", "configuration", true),
        ("other", "configuration", false),
        ("local_file", "content", false),
        ("other", "content_json", false),
        ("aws_instance", "user_data", false),
        ("null_resource", "triggers", false),
        ("example_dashboard", "panel_spec", true),
        ("example_dashboard", "policy", true),
        ("example_dashboard", "signed_policy", false),
    ] {
        assert_eq!(settings.is_document(resource_type, attribute), is_document, "{resource_type}.{attribute}");
    }
}

#[test]
fn holds() {
    let settings = example("module.mirrors");
    for (address, resource_type, policy) in [
        (r#"module.mirrors["prod"].a.b"#, "a", HoldPolicy::Warn),
        (r#"module.mirrors["x.y]"].module.inner[1].a.b[0]"#, "a", HoldPolicy::Accept),
        ("module.mirrors_old.a.b", "a", HoldPolicy::Warn),
        ("restapi_object.user[0]", "restapi_object", HoldPolicy::Accept),
        ("restapi_object.user[1]", "restapi_object", HoldPolicy::Warn),
        (r#"restapi_object.user["0"]"#, "restapi_object", HoldPolicy::Warn),
        ("module.m.restapi_object.user[0]", "restapi_object", HoldPolicy::Warn),
        ("example_deployment_run.a", "example_deployment_run", HoldPolicy::Exempt),
    ] {
        assert_eq!(settings.hold_policy(address, resource_type), policy, "{address}");
    }
    let quoted = read(r#"hold "exempt" { addresses = "module.m.x.y" }"#);
    assert_eq!(quoted.hold_policy(r#"module.m["a"].x.y[0]"#, "x"), HoldPolicy::Exempt);
}

#[test]
fn a_mistake_has_a_line_and_a_next_step() {
    for (text, summary, help) in [
        ("allow_deferal = true", "no argument `allow_deferal`", "did you mean `allow_deferral`?"),
        ("allow_deferral = 3", "`3` is not a bool", "`true` or `false`"),
        ("on_lost_create = stop", "`stop` cannot be used here", "\"stop\""),
        ("budgets = {}", "no argument `budgets`", "as a block"),
        ("allow_deferral {}", "no block `allow_deferral`", "as an argument"),
        ("resource \"a\" \"b\" {}", "no block `resource`", "`kind` or `stack`"),
        ("budgets \"a\" {}", "takes no label", "remove"),
        ("budgets { retry = 30 }", "`30` is not a length of time", "with a unit"),
        ("budgets { retry = \"25h\" }", "up to 24h", "with a unit"),
        ("budgets { rounds = 6 }", "number of rounds", "from 1 to 5"),
        ("loop { corrections = 0 }", "not a number of writes", "1 or more"),
        ("loop { cool_down = \"0s\" }", "needs some time", "10m"),
        ("kind \"a\" { group = \"ec2.aws\" }", "not the first label of an API group", "ec2"),
        ("kind \"a\" { group = \"ec2-\" }", "not the first label of an API group", "inner hyphens"),
        ("kind \"a\" { kind = \"vpc\" }", "not a kind", "a capital first"),
        ("kind \"a\" { name_argument = \"metadata.name\" }", "not the name of an argument", "top-level"),
        ("provider { concurrency = 1 }", "exactly one label", "provider \"aws\""),
        ("provider \"hashicorp/aws\" {}", "not a plain name", "`aws`"),
        ("provider \"a\" { concurrency = 0 }", "not a number of calls", "1 or more"),
        ("provider \"a\" { concurrency = null }", "not a single value", "1 or more"),
        ("provider \"a\" { rate = \"0/s\" }", "not a rate", "10/s"),
        ("error \"conflicts\" { status = 409 }", "not a kind of `error` block", "did you mean `conflict`?"),
        ("error \"lag\" { providers = \"a\" }", "does not say what it matches", "`status`, `text` or `regex`"),
        ("error \"lag\" { text = [] }", "`text` is empty", "at least one"),
        ("error \"lag\" { text = \" \" }", "not a phrase", "words"),
        ("error \"lag\" { status = 200 }", "not the HTTP status of an error", "400 to 599"),
        ("error \"lag\" { regex = \"(\" }", "not a valid regular expression", "`text`"),
        ("error \"lag\" { regex = \"a|\" }", "matches an empty message", "require some text"),
        ("type \"a\" { id = \"name\" }", "uses no attribute", "${name}"),
        ("type \"a\" { id = \"${lower(name)}\" }", "only text and the resource's attributes", "directly"),
        ("type \"a\" { id = \"a/${self.name}\" }", "only text and the resource's attributes", "directly"),
        ("hold \"accept\" {}", "does not say what it matches", "`addresses` or `types`"),
        ("hold \"accept\" { addresses = [a.b.c] }", "not the address", "module.net"),
        ("hold \"accept\" { addresses = [\"a\"] }", "not the address", "module.net"),
    ] {
        let mistakes = Settings::with_file(&SourceFile::new("settle.hcl", format!("\n{text}\n"))).expect_err(text);
        let [mistake] = mistakes.0.as_slice() else { panic!("{text}: {mistakes}") };
        assert!(mistake.summary.contains(summary), "{text}: {mistake}");
        assert!(mistake.help.as_ref().is_some_and(|given| given.contains(help)), "{text}: {:?}", mistake.help);
        assert_eq!(mistake.span().map(|span| span.line()), Some(2), "{text}");
    }
}

#[test]
fn mistakes_are_reported_together_in_order() {
    let file = SourceFile::new("settle.hcl", "a = 1\nbudgets {}\nbudgets {}\nhold \"x\" { types = \"t\" }\n");
    let mistakes = Settings::with_file(&file).expect_err("three mistakes");
    assert_eq!(mistakes.iter().filter_map(|mistake| Some(mistake.span()?.line())).collect::<Vec<_>>(), [1, 3, 4]);
}
