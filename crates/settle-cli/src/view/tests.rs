use std::collections::BTreeMap;
use std::sync::Arc;

use insta::assert_snapshot;
use serde_json::json;
use settle_address::ProviderSource;
use settle_engine::{
    Action, Catalog, Cause, Change, Counts, Goal, OutputChange, Plan, PlanOptions, Reason, Remark, Standing, Status,
};
use settle_project::LocalHost;
use settle_provider::BuiltIn;
use settle_state::{Doubt, DoubtCause, ObjectAddress, State};
use settle_syntax::{Diagnostic, Diagnostics, Severity, SourceFile, Span, parse_expression};
use settle_value::{Marks, Path, Type, Value};

use super::lens::Lens;
use super::*;
use crate::style::without_colour;

pub fn value_of(source: &str) -> Value {
    settle_lang::constant(&parse_expression(&SourceFile::new("test", source)).unwrap()).unwrap()
}

fn catalog() -> Catalog {
    Catalog(BTreeMap::from([(ProviderSource::built_in(), Arc::new(BuiltIn::new(Arc::new(LocalHost))) as _)]))
}

fn change(address: &str, action: Action, before: &str, after: &str) -> Change {
    let provider = r#"provider["terraform.io/builtin/terraform"]"#.parse().unwrap();
    let instance: settle_address::ResourceInstance = address.parse().unwrap();
    Change::new(instance.into(), provider, action, value_of(before), value_of(after))
}

fn unchanged(address: &str, remarks: Vec<Remark>) -> Change {
    Change { remarks, ..change(address, Action::NoOp, "{ id = 1, input = 1 }", "{ id = 1, input = 1 }") }
}

fn plan_of(changes: Vec<Change>) -> Plan {
    let (options, time, variables, drift, outputs, checks, deferred, invocations) = Default::default();
    let (prior, files_read, secret_files_read) = (State::default(), Default::default(), Default::default());
    Plan {
        options,
        time,
        variables,
        prior,
        changes,
        drift,
        outputs,
        module_outputs: Default::default(),
        checks,
        deferred,
        invocations,
        files_read,
        secret_files_read,
        fixes: Vec::new(),
        stakes: Vec::new(),
    }
}

fn shown(plan: &Plan) -> String {
    without_colour(&plan::render(plan, Lens { catalog: &catalog(), shows_sensitive: false }, &plan::Origins::new()))
}

fn held() -> Change {
    unchanged("terraform_data.held", vec![Remark::Held { paths: vec![Path::attribute("input")], accepted: false }])
}

#[test]
fn a_plan_says_what_happens_and_why() {
    let doubt = Remark::InDoubt(Doubt { since: Default::default(), cause: DoubtCause::Unanswered, id: None });
    let mut plan = plan_of(vec![
        Change { remarks: vec![doubt], ..change("terraform_data.a", Action::Create, "null", "{ input = 1 }") },
        Change {
            reason: Some(Reason::DeleteBecauseCountIndex),
            ..change("terraform_data.b[1]", Action::Delete, "{ input = 1 }", "null")
        },
        Change {
            replace_paths: vec![Path::attribute("input")],
            remarks: vec![Remark::FollowedBy(vec!["terraform_data.a".parse().unwrap()])],
            ..change("terraform_data.c", Action::DeleteThenCreate, "{ input = 1 }", "{ input = 2 }")
        },
        Change { previous_address: "terraform_data.old".parse().ok(), ..unchanged("terraform_data.d", vec![]) },
        Change { importing: Some(Value::string("1")), ..unchanged("terraform_data.e", vec![]) },
        change("terraform_data.f", Action::Forget, "{ id = 1 }", "null"),
        unchanged("terraform_data.quiet", vec![]),
    ]);
    let (before, after) = (value_of("1"), value_of("2"));
    plan.outputs.insert(
        "key".into(),
        OutputChange { action: Action::Update, before, after, was_sensitive: true, is_sensitive: true },
    );
    assert_snapshot!(shown(&plan), @r#"

    Resource actions are indicated with the following symbols:
      + create
      - destroy
    -/+ destroy and then create replacement
      . forget

    settle will perform the following actions:

      # terraform_data.a will be created
      # (in doubt: it may exist already, from a create sent at 1970-01-01 00:00:00 UTC: its create got no clear answer)
      + resource "terraform_data" "a" {
          + input = 1
        }

      # terraform_data.b[1] will be destroyed
      # (because index [1] is out of range for count)
      - resource "terraform_data" "b" {
          - input = 1 -> null
        }

      # terraform_data.c must be replaced
      # (these change because of it: terraform_data.a)
    -/+ resource "terraform_data" "c" {
          ~ input = 1 -> 2 # forces replacement
        }

      # terraform_data.old has moved to terraform_data.d
        resource "terraform_data" "d" {
            id    = 1
            # (1 unchanged attribute hidden)
        }

      # terraform_data.e will be imported
        resource "terraform_data" "e" {
            id    = 1
            input = 1
        }

      # terraform_data.f will be removed from the state, but not destroyed
      . resource "terraform_data" "f" {
            id = 1
        }

    Plan: 1 to import, 2 to add, 0 to change, 2 to destroy, 1 to forget.

    Changes to Outputs:
      ~ key = (sensitive value)
    "#);
}

#[test]
fn only_a_settled_plan_has_no_changes() {
    assert_snapshot!(shown(&plan_of(vec![unchanged("terraform_data.a", vec![])])), @"

    No changes. Your infrastructure matches the configuration.
    ");
    assert_snapshot!(shown(&plan_of(vec![held()])), @"

      # terraform_data.held is left as it is
      # (held: writing does not change input)

    Nothing to write, but not settled: 1 object held.
    ");
}

#[test]
fn drift_is_shown_where_it_explains_a_change() {
    let mut plan = plan_of(vec![change("terraform_data.a", Action::Update, "{ input = 2 }", "{ input = 1 }")]);
    plan.drift = ["terraform_data.a", "terraform_data.b"]
        .map(|it| change(it, Action::Update, "{ input = 1 }", "{ input = 2 }"))
        .into();
    assert_eq!(shown(&plan).matches("# terraform_data.a has changed").count(), 1);
    assert!(!shown(&plan).contains("terraform_data.b"));
    plan.options.goal = Goal::RefreshOnly;
    assert!(shown(&plan).contains("# terraform_data.b has changed"));
}

#[test]
fn a_further_round_has_no_line_that_tools_count() {
    let plan = plan_of(vec![change("terraform_data.a", Action::Update, "{ input = 1 }", "{ input = 2 }")]);
    assert_snapshot!(without_colour(&plan::render_round(2, &plan, Lens { catalog: &catalog(), shows_sensitive: false })), @r#"

    Round 2: what was just applied calls for more:

      # terraform_data.a will be updated in-place
      ~ resource "terraform_data" "a" {
          ~ input = 1 -> 2
        }

    This round adds 0, changes 1 and destroys 0.
    "#);
}

#[test]
fn json_masks_follow_the_shape_of_the_value() {
    let input = Value::tuple([Value::dynamic(), value_of("12345678901234567890123.25").with_marks(Marks::SENSITIVE)]);
    let after = Value::object([("id", Value::unknown(Type::String)), ("input", input)]);
    let create = Change { after, ..change("module.m[0].terraform_data.a", Action::Create, "null", "null") };
    let plan = plan_of(vec![create, held(), unchanged("terraform_data.skipped", vec![Remark::OutOfScope])]);
    let config = settle_config::load(&BTreeMap::new(), &|_| None, &mut Diagnostics::default()).unwrap();
    let json = json::plan(&plan, &config, &catalog(), &plan::Origins::new()).unwrap();
    assert_eq!(json["resource_changes"].as_array().unwrap().len(), 2);
    assert_eq!(json["planned_values"]["root_module"]["child_modules"][0]["address"], "module.m[0]");
    assert_eq!(
        json["settle"]["holds"],
        json!([{ "address": "terraform_data.held", "paths": ["input"], "accepted": false }])
    );
    assert_snapshot!(json["resource_changes"][0]["change"], @r#"{"actions":["create"],"after":{"input":[null,12345678901234567890123.25]},"after_sensitive":{"input":[false,true]},"after_unknown":{"id":true,"input":[true,false]},"before":null,"before_sensitive":false}"#);
}

fn address(text: &str) -> ObjectAddress {
    text.parse::<settle_address::ResourceInstance>().unwrap().into()
}

fn standing<const N: usize>(objects: [(&str, Status); N]) -> Standing {
    let mut standing = Standing::default();
    standing.objects.extend(objects.map(|(text, status)| (address(text), status)));
    standing
}

#[test]
fn a_failed_apply_names_each_skipped_change_under_its_cause() {
    let behind = |cause| Status::Skipped { cause: Cause::Object(address(cause)) };
    let mut standing = standing([
        ("a.done", Status::Done),
        ("a.broken", Status::Failed),
        ("a.lost", Status::InDoubt),
        ("a.child", behind("a.broken")),
        ("a.grandchild", behind("a.broken")),
        ("a.other", behind("a.lost")),
    ]);
    standing.counts.added = 1;
    let text =
        verdict::failure(Goal::Normal, &standing) + &verdict::closing_line(&PlanOptions::default(), &standing, false);
    assert_snapshot!(without_colour(&text), @"

    Apply failed. Resources: 1 added, 0 changed, 0 destroyed.
      a.broken failed
        skipped: a.child
        skipped: a.grandchild
      a.lost is in doubt
        skipped: a.other

    Not settled: 1 object failed, 3 objects skipped, 1 object in doubt.
    ");
}

#[test]
fn an_apply_ends_with_what_was_done_and_what_is_left() {
    let counts = Counts { added: 1, destroyed: 2, ..Counts::default() };
    let unsettled = standing([("terraform_data.a", Status::Held), ("terraform_data.b", Status::InDoubt)]);
    let lines = [
        verdict::completion(Goal::Normal, counts),
        verdict::completion(Goal::Destroy, counts),
        verdict::closing_line(&PlanOptions::default(), &Standing::default(), false),
        verdict::closing_line(&PlanOptions::default(), &Standing::default(), true),
        verdict::closing_line(&PlanOptions::default(), &unsettled, true),
    ];
    assert_snapshot!(without_colour(&lines.concat()), @"

    Apply complete! Resources: 1 added, 0 changed, 2 destroyed.

    Destroy complete! Resources: 2 destroyed.

    Settled: nothing is left to do.

    Not settled: 1 object held, 1 object in doubt.
    ");
}

#[test]
fn outputs_tell_their_types() {
    let set = Value::set(Type::Number, [value_of("2"), value_of("1")]);
    let value = Value::object([("set", set), ("none", Value::null(Type::String)), ("text", value_of(r#""a\nEOT""#))]);
    assert_snapshot!(literal::render(&value), @r#"
    {
      "none" = tostring(null)
      "set" = toset([
        1,
        2,
      ])
      "text" = <<-EOT_
      a
      EOT
      EOT_
    }
    "#);
}

#[test]
fn an_error_shows_its_places_and_the_next_step() {
    let (main, values) =
        (SourceFile::new("main.tf", "# ports\nport = \"http\"\n"), SourceFile::new("a.tfvars", "x = 1"));
    let error = Diagnostic::error("a number is required").label(&Span::new(&main, 15..21), "this is a string");
    let error = error
        .label(&Span::new(&values, 5..5), "given here")
        .detail("Ports are numbers.")
        .help("write 80")
        .about("a_b.c");
    let twice = Diagnostics(vec![error.clone(), error]);
    assert_snapshot!(without_colour(&diagnostic::of_severity(&twice, Severity::Error, false)), @r#"

    Error: A number is required
      with a_b.c
     --> main.tf:2:8
      |
    2 | port = "http"
      |        ^^^^^^ this is a string
      |
     ::: a.tfvars:1:6
      |
    1 | x = 1
      |      - given here

      Ports are numbers.
      help: write 80
    "#);
}

#[test]
fn warnings_are_folded_only_for_one_subject() {
    let file = SourceFile::new("main.tf", "a\nb\n");
    let at = |offset: usize| Diagnostic::warning("this is deprecated").at(&Span::new(&file, offset..offset + 1));
    let about = |subject: &str| Diagnostic::warning(format!("{subject} is held")).about(subject);
    let warnings = Diagnostics(vec![at(0), at(2), at(0), about("a_b.one"), about("a_b.two")]);
    assert_snapshot!(without_colour(&diagnostic::of_severity(&warnings, Severity::Warning, true)), @"

    Warning: This is deprecated
     --> main.tf:1:1
      |
    1 | a
      | ^
    (also at main.tf:2)

    Warning: a_b.one is held
      with a_b.one

    Warning: a_b.two is held
      with a_b.two
    ");
    assert_snapshot!(without_colour(&diagnostic::compact_warnings(&warnings)), @"

    Warning: This is deprecated (main.tf:1, main.tf:2)
    Warning: a_b.one is held, with a_b.one
    Warning: a_b.two is held, with a_b.two
    ");
}
