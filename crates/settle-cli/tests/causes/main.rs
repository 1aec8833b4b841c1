//! Edits, and what the summary and `why` make of them.
//!
//! A case in a `.txt` file starts with `=== TITLE`. It has files after `--- NAME`, and commands after `--- $`, each
//! followed by what it must print. `«old¦new»` is an edit: the old files are applied, and the commands see the new ones.

use std::fs;
use std::path::Path;
use std::process::Command;

fn settle(folder: &Path, line: &str) -> String {
    let mut command = Command::new(env!("CARGO_BIN_EXE_settle"));
    let output = command.args(line.split(' ')).current_dir(folder).env_clear().output().expect("settle starts");
    assert!(output.status.success(), "settle {line}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// `side` is 0 for the text before the edits, and 1 for that after them.
fn version(text: &str, side: usize) -> String {
    let pieces = text.split(['«', '»']).enumerate();
    pieces.map(|(at, piece)| if at % 2 == 0 { piece } else { piece.split('¦').nth(side).unwrap_or_default() }).collect()
}

fn write_files(folder: &Path, files: &[(&str, &str)], side: usize) {
    for (name, text) in files {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap_or(folder)).expect("the folder is made");
        fs::write(path, version(text, side)).expect("the file is written");
    }
    settle(folder, "init");
}

fn edited(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().expect("a scratch folder");
    write_files(folder.path(), files, 0);
    settle(folder.path(), "apply -auto-approve");
    write_files(folder.path(), files, 1);
    folder
}

fn check(cases: &str) {
    let mut failures = Vec::new();
    for case in cases.split("=== ").skip(1) {
        let mut sections = case.split("\n--- ");
        let title = sections.next().unwrap_or_default();
        let sections = sections.map(|section| section.split_once('\n').unwrap_or((section, "")));
        let (commands, files): (Vec<_>, Vec<_>) = sections.partition(|(name, _)| name.starts_with("$ "));
        assert!(!commands.is_empty(), "`{title}` runs nothing");
        let folder = edited(&files);
        for (line, expected) in commands {
            let printed = settle(folder.path(), &line[2..]);
            if printed.trim() != expected.trim() {
                failures.push(format!("=== {title}\n--- {line}\n{}\n", printed.trim()));
            }
        }
    }
    assert!(failures.is_empty(), "these print something else:\n\n{}", failures.join("\n"));
}

#[test]
fn a_new_value_is_traced_to_its_line() {
    check(include_str!("values.txt"));
}

#[test]
fn creates_and_destroys_are_traced_to_what_counts_them() {
    check(include_str!("instances.txt"));
}

#[test]
fn secrets_stay_hidden() {
    check(include_str!("secrets.txt"));
}

#[test]
fn a_thousand_changes_from_three_causes_fit_one_screen() {
    let text = r#"
        locals {
          tags = { Env = "«dev¦prod»" }
          size = «1¦2»
        }
        resource "terraform_data" "tagged" {
          count = 600
          input = merge(local.tags, { Name = "n${count.index}" })
        }
        resource "terraform_data" "sized" {
          for_each         = toset([for i in range(300) : "k${i}"])
          triggers_replace = local.size
        }
        resource "terraform_data" "surplus" { count = «110¦10» }
    "#;
    let summary = settle(edited(&[("main.tf", text)]).path(), "plan -summary");

    assert!(summary.lines().count() <= 24 && summary.lines().all(|line| line.chars().count() <= 120), "{summary}");
    for expected in ["surplus[10..109] (100)", "300 to replace", "600 to change", "main.tf:3: Env = \"prod\""] {
        assert!(summary.contains(expected), "{expected} is not in {summary}");
    }
}

#[test]
fn many_calls_of_one_module_share_a_row() {
    let call = |number| format!("module \"m{number}\" {{\n  source = \"./m\"\n  size = local.size\n}}\n");
    let root = "locals { size = «1¦2» }\n".to_owned() + &(0..30).map(call).collect::<String>();
    let module = "variable \"size\" {}\nresource \"terraform_data\" \"db\" { triggers_replace = var.size }";
    let summary = settle(edited(&[("main.tf", &root), ("m/main.tf", module)]).path(), "plan -summary");

    assert!(summary.contains("terraform_data.db (30) in module.m0, module.m1, module.m10, +27"), "{summary}");
    assert!(summary.lines().count() <= 15, "{summary}");
}

#[test]
fn a_small_plan_names_just_the_objects_that_it_destroys_and_what_it_leaves_out() {
    let root = r#"
        module "env" {
          source   = "./m"
          for_each = { prod = ["main"«, "tmp"¦»], test = ["tmp"«, "main", "a", "b", "c", "d", "e", "f", "g", "h"¦»] }
          keys     = each.value
        }
        check "quiet" {
          assert {
            condition     = length(module.env) < 2
            error_message = "Too many."
          }
        }
        resource "terraform_data" "other" {}
    "#;
    let module = "variable \"keys\" {}\nresource \"terraform_data\" \"db\" { for_each = toset(var.keys) }";
    let folder = edited(&[("main.tf", root), ("m/main.tf", module)]);
    settle(folder.path(), "plan -out=saved -exclude=terraform_data.other");

    for form in ["show -summary saved", "show -markdown saved"] {
        let text = settle(folder.path(), form);
        let losses = [r#"env["prod"].terraform_data.db["tmp"]  #"#, r#""f", "g", "h", "main"] (9)  #"#];
        for expected in losses.into_iter().chain(["check.quiet", "-exclude=terraform_data.other"]) {
            assert!(text.contains(expected), "{expected} is not in {text}");
        }
    }
}

/// Each link reads the two before it, so the number of ways through doubles at every other one.
#[test]
fn long_chains_of_diamonds_have_one_cause() {
    let mut text = "locals {\n  l0 = \"«a¦b»\"\n  l1 = local.l0\n}\n".to_owned();
    text += "resource \"terraform_data\" \"r0\" { triggers_replace = local.l299 }\n";
    text += "resource \"terraform_data\" \"r1\" { triggers_replace = terraform_data.r0.id }\n";
    for link in 2..300 {
        let [a, b] = [link - 1, link - 2];
        text += &format!("locals {{ l{link} = md5(\"${{local.l{a}}}${{local.l{b}}}\") }}\n");
        let earlier = format!("[terraform_data.r{a}.id, terraform_data.r{b}.id]");
        text += &format!("resource \"terraform_data\" \"r{link}\" {{ triggers_replace = {earlier} }}\n");
    }
    let folder = edited(&[("main.tf", &text)]);
    settle(folder.path(), "plan -out=saved");

    let summary = settle(folder.path(), "show -summary saved");
    assert!(summary.contains("300 to replace") && !summary.contains("  2. "), "{summary}");
    assert_eq!(settle(folder.path(), "why terraform_data.r299 saved").matches("must be replaced").count(), 300);
}

#[test]
fn markdown_is_cut_at_a_whole_entry_to_fit_github() {
    let block = |number| {
        let value = format!("{}«old¦new» {number}", "é".repeat(40));
        format!("resource \"terraform_data\" \"r{number}\" {{ triggers_replace = \"{value}\" }}\n")
    };
    let folder = edited(&[("main.tf", &(0..400).map(block).collect::<String>())]);
    settle(folder.path(), "plan -out=saved");
    let markdown = settle(folder.path(), "show -markdown saved");

    assert!((50_000..=60_000).contains(&markdown.len()), "{} bytes", markdown.len());
    assert!((0..400).all(|number| markdown.contains(&format!("-/+ terraform_data.r{number}  #"))));
    let shown = markdown.matches("<details>").count();
    assert_eq!(markdown.matches("</details>").count(), shown);
    assert!(markdown.contains(&format!("limit:** {} causes of 400.", 400 - shown)));
}
