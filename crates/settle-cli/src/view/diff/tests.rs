use std::collections::BTreeMap;

use insta::assert_snapshot;
use settle_provider::{Attribute, Block, NestedBlock, Nesting};
use settle_value::{Marks, Path, Step, Type, Value};

use super::{Layout, compare_objects, write_body};
use crate::style::without_colour;
use crate::view::tests::value_of;

fn schema() -> Block {
    let text = || Attribute::optional(Type::String);
    let secret = || Attribute { sensitive: true, ..text() };
    let rule = Block::of_attributes([("port", Attribute::optional(Type::Number)), ("note", text())]);
    let user = Block::of_attributes([("login", text()), ("password", secret())]);
    let users = Attribute::optional(Nesting::List.type_of(user.ty()));
    let attributes = Block::of_attributes([
        ("id", text()),
        ("text", text()),
        ("secret", secret()),
        ("token", Attribute { write_only: true, ..text() }),
        ("list", Attribute::optional(Type::list(Type::String))),
        ("set", Attribute::optional(Type::set(Type::String))),
        ("labels", Attribute::optional(Type::map(Type::String))),
        ("users", Attribute { nested: Some((Nesting::List, user)), ..users }),
    ]);
    let blocks = |nesting| NestedBlock { nesting, block: rule.clone(), min_items: 0, max_items: 0 };
    let nestings = [("rule", Nesting::Set), ("step", Nesting::List), ("zone", Nesting::Map)];
    Block::new(attributes.attributes, BTreeMap::from(nestings.map(|(name, nesting)| (name.into(), blocks(nesting)))))
}

/// An object of the schema, with null for whatever the source leaves out.
fn object(source: &str) -> Value {
    let json = crate::view::json::plain(&value_of(source));
    settle_value::json::from_json(&json, schema().ty()).unwrap()
}

fn render(before: &Value, after: &Value, replace_paths: &[Path]) -> String {
    let mut text = "    resource ".to_owned();
    write_body(&mut text, &compare_objects(&schema(), before, after, replace_paths), Layout::Changes);
    without_colour(&text)
}

fn change(before: &str, after: &str) -> String {
    render(&object(before), &object(after), &[])
}

#[test]
fn collections_show_what_changes_and_count_the_rest() {
    let before = r#"{ id = "1", text = "same", list = ["a", "b", "c", "d", "e"], set = ["a", "b"], labels = { a = "1", b = "2" } }"#;
    let after = r#"{ id = "1", text = "same", list = ["a", "b", "x", "d", "e"], set = ["a", "c"], labels = { a = "1", cc = "2" } }"#;
    assert_snapshot!(change(before, after), @r#"
    resource {
        id     = "1"
      ~ labels = {
          - "b"  = "2" -> null
          + "cc" = "2"
            # (1 unchanged element hidden)
        }
      ~ list   = [
            # (1 unchanged element hidden)
            "b",
          - "c",
          + "x",
            "d",
            # (1 unchanged element hidden)
        ]
      ~ set    = [
          - "b",
          + "c",
            # (1 unchanged element hidden)
        ]
        # (1 unchanged attribute hidden)
    }
    "#);
}

#[test]
fn blocks_are_matched_by_their_nesting() {
    let before = r#"{ id = "1", rule = [{ port = 1 }, { port = 2 }], step = [{ port = 1, note = "n" }], zone = { a = { port = 1 } } }"#;
    let after =
        r#"{ id = "1", rule = [{ port = 1 }, { port = 3 }], step = [{ port = 2, note = "n" }], zone = { b = {} } }"#;
    let port = Path::attribute("step").join(Step::Index(0)).join(Step::Attribute("port".into()));
    assert_snapshot!(render(&object(before), &object(after), &[Path::attribute("rule"), port]), @r#"
    resource {
        id = "1"

      - rule { # forces replacement
          - port = 2 -> null
        }
      + rule { # forces replacement
          + port = 3
        }

      ~ step {
          ~ port = 1 -> 2 # forces replacement
            # (1 unchanged attribute hidden)
        }

      - zone "a" {
          - port = 1 -> null
        }
      + zone "b" {}

        # (1 unchanged block hidden)
    }
    "#);
}

#[test]
fn secrets_are_never_shown() {
    let before = object(r#"{ secret = "hunter1", text = "hunter1", users = [{ login = "a", password = "hunter1" }] }"#);
    let after = r#"{ secret = "hunter2", text = "hunter1", token = "hunter2", step = [{ note = "hunter2" }],
                     users = [{ login = "a", password = "hunter2" }], labels = { key = "hunter2" } }"#;
    let marked =
        [Path::attribute("text"), Path::attribute("step"), Path::attribute("labels").join(Step::Key("key".into()))];
    assert_snapshot!(render(&before, &object(after).with_marks_at(&marked, Marks::SENSITIVE), &[]), @r#"
    resource {
      + labels = {
          + "key" = (sensitive value)
        }
      ~ secret = (sensitive value)
        # (becomes sensitive; the value stays the same)
      ~ text   = (sensitive value)
      + token  = (write-only attribute)
      ~ users  = [
          ~ {
              ~ password = (sensitive value)
                # (1 unchanged attribute hidden)
            },
        ]

      + step {
            # (not shown, as something in it is sensitive)
        }
    }
    "#);
}

#[test]
fn unknown_values_follow_what_they_replace() {
    let before = object(r#"{ id = "1", list = ["a"], rule = [{ port = 1 }], users = [{ password = "hunter1" }] }"#);
    let after =
        before.map_children(|_, child| if child.is_null() { child.clone() } else { Value::unknown(child.ty()) });
    assert_snapshot!(render(&before, &after, &[]), @r#"
    resource {
      ~ id    = "1" -> (known after apply)
      ~ list  = [
          - "a",
        ] -> (known after apply)
      ~ users = [
          - {
              - password = (sensitive value) -> null
            },
        ] -> (known after apply)

      - rule {
          - port = 1 -> null
        }
      + rule (known after apply)
    }
    "#);
}

#[test]
fn documents_are_shown_as_structure() {
    let before = r#"{ text = "{\"Statement\":[{\"Effect\":\"Allow\",\"Sid\":1}],\"Version\":1}" }"#;
    assert_snapshot!(change(before, &before.replace("Allow", "Deny")), @r#"
    resource {
      ~ text = jsonencode(
          ~ {
              ~ Statement = [
                  ~ {
                      ~ Effect = "Allow" -> "Deny"
                        # (1 unchanged attribute hidden)
                    },
                ]
                # (1 unchanged attribute hidden)
            }
        )
    }
    "#);
}

#[test]
fn a_change_of_formatting_is_called_that() {
    let (before, after) = (object(r#"{ text = "{\"a\":1}" }"#), object(r#"{ text = " {\"a\": 1}\n" }"#));
    assert_snapshot!(render(&before, &after, &[Path::attribute("text")]), @"
    resource {
      ~ text = jsonencode( # whitespace changes force replacement
            {
                a = 1
            }
        )
    }
    ");
}

#[test]
fn invisible_changes_to_text_are_spelt_out() {
    assert_snapshot!(change(r#"{ id = "a\nb", text = "a\nb\n" }"#, r#"{ id = "a\nb\n", text = "a\nb\r\n" }"#), @r#"
    resource {
      ~ id   = "a\nb" -> "a\nb\n"
      ~ text = <<-EOT
            a
          - b
          + b\r
        EOT
    }
    "#);
}

#[test]
fn an_empty_string_counts_as_not_set() {
    assert!(compare_objects(&schema(), &object(r#"{ text = "" }"#), &object("{}"), &[]).is_kept());
}
