//! A home folder, a mirror and a project, all temporary.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use settle_install::{CliConfig, InstallFolders, InstallOptions, Installed, Requirement, Requirements, platform};
use settle_syntax::{Diagnostics, SourceFile, Span};
use tempfile::TempDir;

pub const TOFU_HOST: &str = "registry.opentofu.org";
pub const TERRAFORM_HOST: &str = "registry.terraform.io";
pub const LOCK: &str = "project/.terraform.lock.hcl";

pub struct World {
    root: TempDir,
    pub folders: InstallFolders,
}

impl World {
    /// Its CLI configuration names the folder `mirror` alone.
    pub fn new() -> Self {
        let root = TempDir::new().expect("a temporary folder");
        let folder = root.path().join("project");
        let cache_folder = Some(root.path().join("cache"));
        let (start_folder, data_folder) = (folder.clone(), folder.join(".terraform"));
        let world = Self { root, folders: InstallFolders { folder, start_folder, data_folder, cache_folder } };
        world.write("project/main.tf", "");
        world.use_mirror(&world.path("mirror"));
        world
    }

    pub fn use_mirror(&self, mirror: &Path) {
        self.write("home/.tofurc", &format!("provider_installation {{ filesystem_mirror {{ path = {mirror:?} }} }}"));
    }

    pub fn path(&self, within: &str) -> PathBuf {
        self.root.path().join(within)
    }

    pub fn write(&self, within: &str, text: &str) {
        let path = self.path(within);
        path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&path, text)).expect("a write");
    }

    pub fn read(&self, within: &str) -> String {
        fs::read_to_string(self.path(within)).expect("a file")
    }

    pub fn remove(&self, within: &str) {
        fs::remove_dir_all(self.path(within)).or_else(|_| fs::remove_file(self.path(within))).expect("a removal");
    }

    /// Puts a version of `acme/thing` into a mirror, unpacked.
    pub fn offer(&self, mirror: &str, host: &str, version: &str, content: &str) {
        self.write(&format!("{mirror}/{host}/acme/thing/{version}/{}/terraform-provider-thing", platform()), content);
    }

    /// Puts version 1.0.0 of `acme/thing` into the mirror, packed.
    /// A name with `->` makes a link, and one with `=` has that content.
    pub fn offer_zip(&self, names: &[&str]) -> PathBuf {
        let within = format!("mirror/{TOFU_HOST}/acme/thing/terraform-provider-thing_1.0.0_{}.zip", platform());
        self.write(&within, "");
        let pack = || -> zip::result::ZipResult<File> {
            let mut zip = zip::ZipWriter::new(File::create(self.path(&within))?);
            let options = zip::write::SimpleFileOptions::default();
            for name in names {
                match name.split_once("->") {
                    Some((link, target)) => zip.add_symlink(link, target, options)?,
                    None => {
                        let (name, content) = name.split_once('=').unwrap_or((name, name));
                        zip.start_file(name, options)?;
                        zip.write_all(content.as_bytes())?;
                    }
                }
            }
            zip.finish()
        };
        pack().expect("a zip");
        self.path(&within)
    }

    /// What was reported, a line each, or else the errors.
    pub fn install(&self, requirements: &Requirements, options: InstallOptions) -> Result<String, String> {
        let mut lines = String::new();
        let mut report = |progress| lines += &format!("{progress}\n");
        self.folders.install(&self.cli_config()?, requirements, &options, &mut report).map_err(in_full)?;
        Ok(lines)
    }

    pub fn init(&self, requirements: &Requirements) -> Result<String, String> {
        self.install(requirements, InstallOptions::default())
    }

    pub fn installed(&self, requirements: &Requirements) -> Result<Vec<Installed>, String> {
        Ok(self.folders.installed_with(&self.cli_config()?, requirements).map_err(in_full)?.into_values().collect())
    }

    /// The host and version that `acme/thing` would run with.
    pub fn in_use(&self) -> Result<String, String> {
        self.installed(&thing("")).map(|all| format!("{} {}", all[0].source.host_name(), all[0].version))
    }

    fn cli_config(&self) -> Result<CliConfig, String> {
        let variable = |name: &str| (name == "HOME").then(|| self.path("home").into());
        CliConfig::discover(&self.folders.folder, &variable).map_err(|error| in_full(error.into()))
    }
}

fn in_full(errors: Diagnostics) -> String {
    errors.iter().map(|error| format!("{error}\nhelp: {}\n", error.help.as_deref().expect("a next step"))).collect()
}

/// A need for `acme/thing`, at the first line of `main.tf`.
pub fn thing(constraint: &str) -> Requirements {
    let span = Some(Span::new(&SourceFile::new("main.tf", "thing"), 0..5));
    let versions = vec![constraint.parse().expect("a constraint")];
    [("acme/thing".parse().expect("a source"), Requirement { versions, span })].into()
}

#[track_caller]
pub fn assert_fails<T: std::fmt::Debug>(result: Result<T, String>, parts: &[&str]) {
    let error = result.expect_err("it should fail");
    assert!(parts.iter().all(|part| error.contains(part)), "expected {parts:?} in:\n{error}");
}
