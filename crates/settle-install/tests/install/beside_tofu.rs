//! Each engine works in a folder that the other initialised.

use std::path::PathBuf;
use std::process::Command;

use settle_install::Requirements;

use crate::support::{LOCK, TERRAFORM_HOST, TOFU_HOST, World};

const MANIFEST: &str = "project/.terraform/modules/modules.json";
const MAIN: &str = r#"
terraform {
  required_providers {
    null = { source = "hashicorp/null", version = "~> 3.1, >= 3" }
    time = { source = "registry.terraform.io/hashicorp/time" }
  }
}
module "outer" { source = "./modules/outer/" }
module "winding" { source = "./modules/../modules/outer/example" }
module "sibling" { source = "../sibling" }
"#;

fn tools() -> PathBuf {
    std::env::var_os("SETTLE_TEST_TOOLS").expect("this test needs tofu and real providers: run `scripts/test`").into()
}

#[track_caller]
fn tofu(world: &World, command: &str) {
    let mut tofu = Command::new(tools().join("bin/tofu"));
    tofu.args([command, "-no-color"]).current_dir(&world.folders.folder).env_clear().env("HOME", world.path("home"));
    let output = tofu.output().expect("the test tools are incomplete: run `scripts/test`");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

fn real_project() -> World {
    let world = World::new();
    world.use_mirror(&tools().join("mirror"));
    world.write("project/main.tf", MAIN);
    world.write("project/modules/outer/main.tf", "resource \"random_id\" \"a\" { byte_length = 1 }");
    world.write("project/modules/outer/example/main.tf", "module \"up\" { source = \"../\" }");
    world.write("sibling/main.tf", "resource \"null_resource\" \"a\" {}");
    world
}

fn settle_init(world: &World) -> Requirements {
    let files = settle_config::Folder(world.folders.folder.clone());
    let config = settle_config::load(&files, &|_| None, &mut Default::default()).expect("a configuration");
    let requirements =
        settle_config::provider_requirements([&config]).into_iter().map(|(source, it)| (source, it.into())).collect();
    world.init(&requirements).expect("an installation");
    world.folders.record_modules(&config, &[]).expect("a manifest");
    requirements
}

fn start_over(world: &World) {
    world.remove(LOCK);
    world.remove("project/.terraform");
}

#[test]
fn both_engines_leave_the_same_folder() {
    let world = real_project();
    let requirements = settle_init(&world);
    let written = [LOCK, MANIFEST].map(|file| world.read(file));
    tofu(&world, "plan");
    start_over(&world);
    tofu(&world, "init");
    assert_eq!(written, [LOCK, MANIFEST].map(|file| world.read(file)));
    let installed = world.installed(&requirements).unwrap();
    assert_eq!(
        installed.iter().map(|it| it.source.host_name()).collect::<Vec<_>>(),
        [TOFU_HOST, TOFU_HOST, TERRAFORM_HOST]
    );
    assert!(installed[0].executable.ends_with("terraform-provider-null_v3.3.0"));

    world.write("project/main.tf", &MAIN.replace("~> 3.1", "~> 3.2"));
    tofu(&world, "init");
    let after_tofu = world.read(LOCK);
    world.write(LOCK, &written[0]);
    settle_init(&world);
    assert_eq!(world.read(LOCK), after_tofu);
}

#[test]
fn tofu_accepts_a_lock_file_with_both_public_hosts() {
    let world = real_project();
    settle_init(&world);
    world.write(LOCK, &world.read(LOCK).replace(TOFU_HOST, TERRAFORM_HOST));
    world.remove("project/.terraform");
    settle_init(&world);
    assert_eq!(world.read(LOCK).matches("hashicorp/null").count(), 2);
    tofu(&world, "plan");
}

#[test]
fn a_packed_mirror_gives_the_same_lock_file() {
    let world = World::new();
    world.write("project/main.tf", "terraform {\n required_providers {\n thing = { source = \"acme/thing\" }\n}\n}");
    world.offer_zip(&["terraform-provider-thing_v1.0.0", "docs/a", "docs.txt", "LICENSE"]);
    let requirements = settle_init(&world);
    let written = world.read(LOCK);
    start_over(&world);
    tofu(&world, "init");
    assert_eq!(written, world.read(LOCK));
    world.installed(&requirements).unwrap();
}
