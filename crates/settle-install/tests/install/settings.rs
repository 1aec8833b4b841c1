//! The CLI configuration.

use settle_install::InstallOptions;

use crate::support::{TOFU_HOST, World, assert_fails, thing};

/// The version that is installed when the folders `one` and `two` offer 1.0.0 and 2.0.0.
fn chosen(settings: &str) -> Result<String, String> {
    let world = World::new();
    world.offer("project/one", TOFU_HOST, "1.0.0", "");
    world.offer("project/two", TOFU_HOST, "2.0.0", "");
    world.offer("home/cached", TOFU_HOST, "3.0.0", "");
    world.offer("home/.terraform.d/plugins", TOFU_HOST, "0.1.0", "");
    world.write("home/.tofurc", settings);
    world.init(&thing(""))?;
    Ok(world.installed(&thing(""))?[0].version.to_string())
}

fn with_method(method: &str) -> Result<String, String> {
    chosen(&format!("provider_installation {{\n  filesystem_mirror {{ path = \"one\" }}\n  {method}\n}}"))
}

#[test]
fn mirrors_serve_what_their_patterns_admit() {
    for (patterns, version) in [
        ("", "2.0.0"),
        (r#"include = ["Acme/*"]"#, "2.0.0"),
        (r#"include = ["*/*/*"], exclude = ["registry.opentofu.org/acme/thing"]"#, "1.0.0"),
        (r#"include = ["example.com/*/*"]"#, "1.0.0"),
    ] {
        assert_eq!(with_method(&format!("filesystem_mirror {{ path = \"two\", {patterns} }}")).unwrap(), version);
    }
}

#[test]
fn implied_mirrors_and_the_plugin_cache_are_searched() {
    assert_eq!(chosen("# nothing\ncredentials \"example.com\" { token = \"x\" } // but this").unwrap(), "0.1.0");
    assert_eq!(chosen("plugin_cache_dir = \"$HOME/cached\"").unwrap(), "0.1.0");
    assert_eq!(chosen("plugin_cache_dir = \"${HOME}/cached\"\nprovider_installation {}").unwrap(), "3.0.0");
    assert_eq!(chosen(r#"{"provider_installation": [{"filesystem_mirror": [{"path": "two"}]}]}"#).unwrap(), "2.0.0");
}

#[test]
fn plugin_dirs_replace_every_other_source() {
    let world = World::new();
    world.offer("mirror", TOFU_HOST, "2.0.0", "");
    world.offer("project/plugins", TOFU_HOST, "1.0.0", "");
    world.install(&thing(""), InstallOptions { plugin_dirs: vec!["plugins".into()], ..Default::default() }).unwrap();
    assert_eq!(world.in_use().unwrap(), format!("{TOFU_HOST} 1.0.0"));
}

#[test]
fn an_oci_template_must_tell_its_providers_apart() {
    let mirror = |template: &str, include: &str| {
        with_method(&format!("oci_mirror {{ repository_template = \"{template}\", include = [{include}] }}"))
    };
    mirror("127.0.0.1/${type}", r#""other/*""#).unwrap();
    mirror(r#"127.0.0.1/${ {"a.test" = "a"}[hostname] }/${type}"#, r#""*/other/*""#).unwrap();
    assert_fails(mirror("127.0.0.1/${type}", r#""one/*", "two/*""#), &["must use `namespace`", ".tofurc:3"]);
    assert_fails(mirror("127.0.0.1/${namespace}/${type}", ""), &["must use `hostname`"]);
    assert_fails(mirror("127.0.0.1/${name}", ""), &["but not `name`"]);
    assert_fails(mirror("127.0.0.1/UPPER", r#""acme/thing""#), &["gives no repository for", "lower case"]);
}

#[test]
fn a_dev_override_stands_in_for_every_version() {
    let build = format!("two/{TOFU_HOST}/acme/thing/2.0.0/{}", settle_install::platform());
    assert_eq!(with_method(&format!("dev_overrides {{ \"acme/thing\" = {build:?} }}")).unwrap(), "0.0.0");
    assert_fails(with_method(r#"dev_overrides { "acme/thing" = "one" }"#), &["holds no `terraform-provider-thing`"]);
    with_method(r#"dev_overrides { "acme/other" = "/x" }"#).unwrap();
}

#[test]
fn mistakes_are_errors_with_a_place() {
    assert_fails(with_method("filesystem_miror {}"), &[".tofurc:3", "did you mean `filesystem_mirror`"]);
    assert_fails(with_method("filesystem_mirror {}"), &["has no `path`"]);
    assert_fails(with_method(r#"network_mirror { url = "ftp://127.0.0.1/" }"#), &["`https:` URL", ".tofurc:3"]);
    assert_fails(with_method("direct { include = [\"thing\"] }"), &["not a pattern"]);
    for text in ["a {", "a = \"open", "a = [", "}", "a", &"a {".repeat(100_000), &"a ".repeat(100_000)] {
        assert_fails(chosen(text), &["cannot be read at", ".tofurc:1"]);
    }
}
