//! What a loaded configuration holds.

use std::collections::BTreeMap;

use settle_address::ModulePath;
use settle_config::{Config, IgnoreChanges, Repetition, VersionConstraint, load};
use settle_syntax::{Body, Diagnostics};
use settle_value::Value;

/// Every root variable is given the value `given`.
fn try_load(files: &[(&str, &str)]) -> Result<Config, String> {
    let files: BTreeMap<String, String> =
        files.iter().map(|(path, text)| (path.to_string(), text.to_string())).collect();
    let mut diagnostics = Diagnostics::default();
    load(&files, &|_| Some(Value::string("given")), &mut diagnostics).ok_or_else(|| diagnostics.to_string())
}

#[track_caller]
fn check_refusal(main: &str, expected: &str) {
    assert_eq!(try_load(&[("main.tf", main)]).err().as_deref(), Some(expected));
}

fn outline(body: &Body) -> Vec<String> {
    let attributes =
        body.attributes.iter().map(|attribute| format!("{}={}", attribute.name, attribute.value.span.text()));
    attributes.chain(body.blocks.iter().map(|block| block.header.text().to_owned())).collect()
}

#[test]
fn what_is_not_supported_is_named() {
    check_refusal("terraform {\n cloud {}\n}", "main.tf:2: settle does not support `cloud` blocks");
    check_refusal(
        "resource \"a\" \"b\" {\n provisioner \"chef\" {}\n}",
        "main.tf:2: there is no provisioner named `chef`",
    );
}

#[test]
fn endless_loading_is_refused() {
    check_refusal("module \"m\" { source = \"./\" }", "main.tf:1: the module in `.` ends up calling itself");

    let locals: String = (0..200).map(|step| format!("locals {{ a{step} = lower(local.a{}) }}\n", step + 1)).collect();
    check_refusal(
        &format!("{locals}module \"m\" {{ source = local.a0 }}"),
        "main.tf:100: the source of a module goes through more than 100 named values",
    );

    let paths: Vec<String> = (0..70).map(|depth| format!("{}main.tf", "m/".repeat(depth))).collect();
    let files: Vec<_> = paths.iter().map(|path| (path.as_str(), "module \"m\" { source = \"./m\" }")).collect();
    assert!(try_load(&files).unwrap_err().ends_with("main.tf:1: modules are nested more than 64 deep"));
}

#[test]
fn overrides_merge_in_name_order_and_across_syntaxes() {
    let base = r#"
        variable "v" {
          type    = string
          default = 1
        }
        resource "a_b" "c" {
          kept     = 1
          replaced = 1
          rule {}
          dynamic "port" {}
          disk {}
          lifecycle { prevent_destroy = true }
          provisioner "local-exec" { command = "old" }
        }"#;
    let first = r#"
        variable "v" { type = any }
        resource "a_b" "c" {
          replaced = 2
          port {}
          lifecycle { ignore_changes = [tags["k"], rule[0].id] }
          provisioner "local-exec" { command = "new" }
        }"#;
    let last = r#"{"resource": {"a_b": {"c": {"replaced": 3, "rule": [], "count": 2}}}}"#;
    let config = try_load(&[("z.tf", base), ("a_override.tf", first), ("override.tf.json", last)]).unwrap();
    assert_eq!(config.root().variables["v"].default.as_ref().and_then(Value::as_str), Some("1"));
    let block = config.root().resources.values().next().unwrap();
    assert_eq!(outline(&block.body), ["kept=1", "replaced=3", "rule=[]", "disk", "port"]);
    assert_eq!(block.provisioners.iter().flat_map(|each| outline(&each.body)).collect::<Vec<_>>(), ["command=\"new\""]);
    assert!(block.lifecycle.prevent_destroy.is_some() && matches!(block.repetition, Repetition::Count(_)));
    let IgnoreChanges::Paths(paths) = &block.lifecycle.ignore_changes else { panic!("ignores everything") };
    assert_eq!(paths.iter().map(|(path, _)| path.to_string()).collect::<Vec<_>>(), ["tags[\"k\"]", "rule[0].id"]);
}

#[test]
fn json_has_keywords_and_references_in_strings() {
    let main = r#"{
        "terraform": {"required_providers": {"p": {"source": "x/p", "version": "1.0"}}},
        "provider": {"p": [{}, {"alias": "east"}]},
        "variable": {"v": {"type": "list(string)", "default": ["${plain}"]}},
        "module": {"m": {"source": "./m", "providers": {"p": "p.east"}, "depends_on": ["p_a.b"]}},
        "resource": {"p_a": {"b": {"rule": {}, "rule": {}, "provider": "p.east", "lifecycle": {"ignore_changes": "all"},
            "provisioner": {"local-exec": {"when": "destroy", "command": "${self.id}"}}}}}
    }"#;
    let child = "terraform {\n required_providers { p = { source = \"x/p\", version = \">= 0.5\" } }\n}";
    let config = try_load(&[("main.tf.json", main), ("m/main.tf", child)]).unwrap();
    let block = config.root().resources.values().next().unwrap();
    assert_eq!(outline(&block.body), ["rule={}", "rule={}"]);
    assert!(block.provisioners[0].on_destroy && matches!(block.lifecycle.ignore_changes, IgnoreChanges::All));
    let passed = config.default_provider(&"module.m".parse().unwrap(), "p", None).unwrap();
    assert_eq!((&passed, passed.alias.as_deref()), (&block.provider.config, Some("east")));
    let requirements = settle_config::provider_requirements([&config]);
    assert_eq!(VersionConstraint::all_of(&requirements[&passed.source].versions).to_string(), ">= 0.5.0, 1.0.0");
}

#[test]
fn the_files_that_were_read_load_again() {
    let main = "variable \"v\" {}\nmodule \"m\" { source = \"./a/../../${var.v}/\" }";
    let ignored =
        [(".hidden.tf", "{"), ("main.tf~", "{"), ("#main.tf#", "{"), ("unused/main.tf", "{"), ("main.tf", "{")];
    let config = try_load(&[&ignored[..], &[("main.tofu", main), ("../given/main.tf", "")]].concat()).unwrap();
    assert_eq!(Vec::from_iter(config.files.keys()), ["../given/main.tf", "main.tofu"]);
    let again = load(&config.files, &|_| Some(Value::string("given")), &mut Diagnostics::default()).unwrap();
    assert_eq!(again.modules[&ModulePath::default().child(&"m".into())].folder, "../given");
}

#[test]
fn an_override_is_merged_into_the_encryption_block() {
    let encryption = |body: &str| format!("terraform {{\n encryption {{\n{body}\n}}\n}}");
    let main = encryption("key_provider \"pbkdf2\" \"a\" {\n passphrase = 1\n iterations = 2\n}\nstate {}");
    let changes = encryption("key_provider \"pbkdf2\" \"a\" { passphrase = 3 }\nplan {}");
    let config = try_load(&[("main.tf", &main), ("override.tf", &changes)]).unwrap();
    let blocks = &config.root().encryption.as_ref().unwrap().body.blocks;
    assert_eq!(blocks.iter().map(|block| &*block.kind).collect::<Vec<_>>(), ["key_provider", "state", "plan"]);
    let written = |name| blocks[0].body.attribute(name).unwrap().value.span.text();
    assert_eq!([written("passphrase"), written("iterations")], ["3", "2"]);
}

#[test]
fn saved_files_must_say_where_a_remote_module_is() {
    let main = "module \"m\" {\n source = \"a/b/c\"\n}";
    check_refusal(main, "main.tf:2: `module.m` is not in the saved configuration");
    let config = try_load(&[("main.tf", main), ("#modules/m", "/data/m"), ("/data/m/main.tf", "")]).unwrap();
    assert_eq!(config.files.len(), 3);
}
