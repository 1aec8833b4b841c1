//! Which package is chosen, and which are refused.

use settle_install::InstallOptions;
use sha2::{Digest, Sha256};

use crate::support::{LOCK, TERRAFORM_HOST, TOFU_HOST, World, assert_fails, thing};

fn upgrade() -> InstallOptions {
    InstallOptions { upgrade: true, ..Default::default() }
}

fn read_only() -> InstallOptions {
    InstallOptions { lock_is_read_only: true, ..Default::default() }
}

fn lock_entry(host: &str, hash: &str) -> String {
    format!("provider \"{host}/acme/thing\" {{\n  version = \"1.0.0\"\n  hashes = [\n    \"{hash}\",\n  ]\n}}\n")
}

#[test]
fn the_newest_allowed_version_is_chosen_and_then_kept() {
    let world = World::new();
    for version in ["1.2.0", "1.10.0", "2.0.0", "3.0.0-rc1"] {
        world.offer("mirror", TOFU_HOST, version, version);
    }
    assert_fails(world.in_use(), &["main.tf:1", "is not installed", "run `settle init`"]);
    assert_fails(world.install(&thing(""), read_only()), &["read-only and has no entry"]);
    world.init(&thing("~> 1.0")).unwrap();
    assert_eq!(
        world.init(&thing("~> 1.0")).unwrap(),
        format!("Using {TOFU_HOST}/acme/thing v1.10.0, already installed\n")
    );
    assert!(world.init(&thing("")).unwrap().contains("v1.10.0"));
    assert_fails(world.init(&thing(">= 2")), &["locked at 1.10.0", "-upgrade"]);
    assert_fails(world.installed(&thing(">= 2")), &["locked at 1.10.0", "-upgrade"]);
    world.install(&thing(""), upgrade()).unwrap();
    assert_eq!(world.in_use().unwrap(), format!("{TOFU_HOST} 2.0.0"));
    assert_eq!(world.read(LOCK).matches("h1:").count(), 1);
    world.init(&[].into()).unwrap();
    assert!(!world.read(LOCK).contains("acme"));
}

#[test]
fn a_missing_provider_is_named_with_the_places_searched() {
    let world = World::new();
    world.offer("mirror", TOFU_HOST, "1.0.0", "");
    let mirror = world.path("mirror").display().to_string();
    let parts = ["main.tf:1", "acme/thing", ">= 2.0.0", "no source has", &mirror, "versions there are 1.0.0"];
    assert_fails(world.init(&thing(">= 2")), &parts);
    assert_fails(world.init(&[("acme/old".parse().unwrap(), Default::default())].into()), &["The state has objects"]);
    assert!(!world.path(LOCK).exists());
}

#[test]
fn the_built_in_provider_needs_nothing() {
    let world = World::new();
    let requirements = [(settle_address::ProviderSource::built_in(), Default::default())].into();
    assert_eq!(world.init(&requirements).unwrap(), "");
    assert!(world.installed(&requirements).unwrap().is_empty() && !world.path(LOCK).exists());
}

#[test]
fn an_altered_package_is_refused() {
    let world = World::new();
    world.offer("mirror", TOFU_HOST, "1.0.0", "good");
    world.init(&thing("")).unwrap();
    world.offer("mirror", TOFU_HOST, "1.0.0", "evil");
    assert_fails(world.in_use(), &["matches no checksum", "run `settle init`"]);
    assert_fails(world.init(&thing("")), &["matches no checksum"]);
    assert_fails(world.install(&thing(""), upgrade()), &["matches no checksum"]);
}

#[test]
fn a_zip_is_checked_by_its_own_checksum() {
    let world = World::new();
    let zip = world.offer_zip(&["terraform-provider-thing_v1.0.0"]);
    world.write(LOCK, &lock_entry(TOFU_HOST, "zh:00"));
    assert_fails(world.init(&thing("")), &["matches no checksum"]);
    assert_fails(world.in_use(), &["is not installed"]);
    let checksum = format!("zh:{:x}", Sha256::digest(std::fs::read(zip).unwrap()));
    world.write(LOCK, &lock_entry(TOFU_HOST, &format!("h1:elsewhere\", \"{checksum}")));
    world.init(&thing("")).unwrap();
    world.in_use().unwrap();
    assert!(world.read(LOCK).contains("h1:elsewhere") && world.read(LOCK).contains(&checksum));
}

#[test]
fn init_leaves_the_checksum_of_what_it_unpacks_and_a_change_at_once_is_noticed() {
    let world = World::new();
    world.offer_zip(&["terraform-provider-thing"]);
    world.init(&thing("")).unwrap();
    let digest = format!("{:x}", Sha256::digest("terraform-provider-thing"));
    let mut memos = world.path("cache/checksums").read_dir().unwrap();
    assert!(memos.any(|memo| std::fs::read_to_string(memo.unwrap().path()).unwrap().starts_with(&digest)));
    std::fs::write(&world.installed(&thing("")).unwrap()[0].executable, "terraform-provider-THING").unwrap();
    assert_fails(world.in_use(), &["matches no checksum"]);
}

#[test]
fn init_leaves_the_checksum_of_a_large_file_in_the_project_and_no_other_command_does() {
    let world = World::new();
    let content = "large".repeat(1 << 18);
    world.offer_zip(&[&format!("terraform-provider-thing={content}")]);
    world.init(&thing("")).unwrap();
    let (digest, folder) = (format!("{:x}", Sha256::digest(content)), "project/.terraform/checksums");
    let mut memos = world.path(folder).read_dir().unwrap();
    assert!(memos.any(|memo| std::fs::read_to_string(memo.unwrap().path()).unwrap().starts_with(&digest)));
    world.remove(folder);
    world.in_use().unwrap();
    assert!(!world.path(folder).exists());
}

#[test]
fn only_equal_packages_have_one_fingerprint() {
    let [first, same, other] = ["one", "one", "two"].map(|content| {
        let world = World::new();
        world.offer("mirror", TOFU_HOST, "1.0.0", content);
        world.init(&thing("")).unwrap();
        world.installed(&thing("")).unwrap().remove(0).fingerprint.unwrap()
    });
    assert!(first == same && first != other);
}

#[test]
fn a_zip_cannot_write_outside_its_folder() {
    let world = World::new();
    let absolute = world.path("escaped").display().to_string();
    let link = format!("link->{}", world.path("").display());
    for (names, cause) in [
        (&["../../../../../../../../../escaped"][..], "could lead outside the package"),
        (&[&absolute], "holds no executable"),
        (&[&link, "link/escaped"], "cannot install"),
    ] {
        world.offer_zip(names);
        assert_fails(world.init(&thing("")), &[cause]);
        assert!(!world.path("escaped").exists());
    }
    world.offer_zip(&["README"]);
    assert_fails(world.init(&thing("")), &["holds no executable"]);
}

#[test]
fn the_other_public_host_keeps_its_entry_and_decides_the_version() {
    let world = World::new();
    world.offer("mirror", TERRAFORM_HOST, "1.0.0", "one build");
    world.init(&thing("")).unwrap();
    assert_eq!(world.in_use().unwrap(), format!("{TERRAFORM_HOST} 1.0.0"));
    let before = world.read(LOCK);
    world.offer("mirror", TOFU_HOST, "1.0.0", "another build");
    world.offer("mirror", TOFU_HOST, "2.0.0", "");
    world.install(&thing(""), read_only()).unwrap();
    assert_eq!(world.read(LOCK), before);
    assert!(world.init(&thing("")).unwrap().contains("in an entry of its own"));
    assert_eq!(world.in_use().unwrap(), format!("{TOFU_HOST} 1.0.0"));
    assert!(world.read(LOCK).ends_with(before.split_once("\n\n").unwrap().1));
}

#[test]
fn the_projects_own_providers_can_serve_as_the_mirror() {
    let world = World::new();
    world.offer("project/.terraform/providers", TOFU_HOST, "1.0.0", "");
    let options = InstallOptions { plugin_dirs: vec![".terraform/providers".into()], ..Default::default() };
    world.install(&thing(""), options).unwrap();
    world.in_use().unwrap();
}

#[test]
fn a_damaged_lock_file_is_an_error_with_a_place() {
    let world = World::new();
    let twice = lock_entry(TOFU_HOST, "h1:a").repeat(2);
    for text in ["<<<<<<< HEAD\n", "provider \"a/b/c\" {}\n", "provider {}\n", &twice.replace("1.0.0", "../x"), &twice]
    {
        world.write(LOCK, text);
        assert_fails(world.init(&thing("")), &[".terraform.lock.hcl:", "restore the lock file"]);
    }
}
