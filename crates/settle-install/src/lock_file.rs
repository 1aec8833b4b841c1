//! The dependency lock file, which pins each provider's version and checksums.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;

use settle_address::ProviderSource;
use settle_config::{Version, VersionConstraint};
use settle_syntax::{Block, Diagnostic, Diagnostics, SourceFile, parse_native};
use settle_value::{Value, quote};

use crate::{addresses, file_error, write_atomically};

pub const LOCK_FILE_NAME: &str = ".terraform.lock.hcl";
/// OpenTofu's, so that switching engines shows no change.
const HEADING: &str =
    "# This file is maintained automatically by \"tofu init\".\n# Manual edits may be lost in future updates.\n";

#[derive(Clone, Default)]
pub struct LockFile {
    /// By host, namespace and name. Unlike a `ProviderSource`, this tells the public hosts apart.
    entries: BTreeMap<[String; 3], Entry>,
    /// Checksums were out of order or repeated when the file was read, as after a merge.
    pub has_untidy_hashes: bool,
}

#[derive(Clone)]
pub struct Entry {
    pub version: Version,
    /// A note for people on why the version was chosen.
    pub constraints: String,
    pub hashes: BTreeSet<String>,
}

impl Entry {
    /// An entry without checksums pins only the version.
    pub fn accepts(&self, hash: &String) -> bool {
        self.hashes.is_empty() || self.hashes.contains(hash)
    }

    pub fn check_against(&self, source: &ProviderSource, constraint: &VersionConstraint) -> Result<(), Diagnostic> {
        if constraint.allows(&self.version) || constraint.is_empty() {
            return Ok(());
        }
        Err(Diagnostic::error(format!("`{source}` is locked at {}, which does not fit `{constraint}`", self.version))
            .help("run `settle init -upgrade` to choose a version anew"))
    }
}

fn key(address: &ProviderSource) -> [String; 3] {
    [address.host_name(), &address.namespace, &address.name].map(String::from)
}

impl LockFile {
    /// A file that does not exist has no entries.
    pub fn read(folder: &Path) -> Result<Self, Diagnostics> {
        let mut lock = Self::default();
        let path = folder.join(LOCK_FILE_NAME);
        if !path.exists() {
            return Ok(lock);
        }
        let file = SourceFile::read(&path, LOCK_FILE_NAME)?;
        let with_help = |error: Diagnostic| error.help("restore the lock file, or delete it and run `settle init`");
        let body = parse_native(&file).map_err(|errors| errors.map(with_help))?;
        for block in body.blocks.iter().filter(|block| &*block.kind == "provider") {
            let (address, entry) = read_entry(block).map_err(|error| with_help(error.or_at(&block.header)))?;
            lock.has_untidy_hashes |= has_untidy_hashes(block);
            if lock.entries.insert(key(&address), entry).is_some() {
                return Err(
                    with_help(Diagnostic::error(format!("`{address}` is locked twice")).at(&block.header)).into()
                );
            }
        }
        Ok(lock)
    }

    /// The entry under exactly this host.
    pub fn get(&self, address: &ProviderSource) -> Option<&Entry> {
        self.entries.get(&key(address))
    }

    /// The entry that decides the provider's version, under whichever host.
    pub fn pin(&self, source: &ProviderSource) -> Option<&Entry> {
        addresses(source).iter().find_map(|address| self.get(address))
    }

    /// Constraints are only a note, and no reason to rewrite a file.
    pub fn pins_the_same_as(&self, other: &Self) -> bool {
        self.pins().eq(other.pins())
    }

    fn pins(&self) -> impl Iterator<Item = (&[String; 3], &Version, &BTreeSet<String>)> {
        self.entries.iter().map(|(address, entry)| (address, &entry.version, &entry.hashes))
    }

    /// Whether writing would change nothing, not even a note or the layout.
    pub fn is_written_in(&self, folder: &Path) -> bool {
        std::fs::read_to_string(folder.join(LOCK_FILE_NAME))
            .map_or(self.entries.is_empty(), |it| it == self.to_string())
    }

    /// The address of an entry that `other` does not have.
    pub fn missing_from(&self, other: &Self) -> Option<String> {
        self.entries.keys().find(|address| !other.entries.contains_key(*address)).map(|address| address.join("/"))
    }

    pub fn insert(&mut self, address: &ProviderSource, entry: Entry) {
        self.entries.insert(key(address), entry);
    }

    pub fn write(&self, folder: &Path) -> Result<(), Diagnostic> {
        let path = folder.join(LOCK_FILE_NAME);
        // Several projects may share one lock file through links.
        let path = path.canonicalize().unwrap_or(path);
        write_atomically(&path, self.to_string().as_bytes()).map_err(file_error("write", &path))
    }
}

impl FromIterator<(ProviderSource, Entry)> for LockFile {
    fn from_iter<T: IntoIterator<Item = (ProviderSource, Entry)>>(entries: T) -> Self {
        let entries = entries.into_iter().map(|(address, entry)| (key(&address), entry)).collect();
        Self { entries, has_untidy_hashes: false }
    }
}

fn has_untidy_hashes(block: &Block) -> bool {
    let hashes = block.body.attribute("hashes").and_then(|it| settle_lang::constant(&it.value).ok());
    hashes.is_some_and(|it| it.items().is_some_and(|items| !items.iter().map(Value::as_str).is_sorted_by(|a, b| a < b)))
}

fn read_entry(block: &Block) -> Result<(ProviderSource, Entry), Diagnostic> {
    let [label] = &block.labels[..] else { return Err(Diagnostic::error("a locked provider needs one address")) };
    let argument = |name: &str| block.body.attribute(name).map(|it| settle_lang::constant(&it.value).ok());
    let malformed = |name: &str| Diagnostic::error(format!("`{name}` of `{}` is missing or malformed", label.text));
    let text = |value: &Value| value.as_str().map(String::from);
    let version = argument("version").flatten().as_ref().and_then(text).ok_or_else(|| malformed("version"))?;
    let hashes = match argument("hashes") {
        None => Some(BTreeSet::new()),
        Some(value) => value.and_then(|value| value.items()?.iter().map(text).collect()),
    };
    let entry = Entry {
        version: version.parse()?,
        constraints: argument("constraints").flatten().as_ref().and_then(text).unwrap_or_default(),
        hashes: hashes.ok_or_else(|| malformed("hashes"))?,
    };
    Ok((label.text.parse()?, entry))
}

impl fmt::Display for LockFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(HEADING)?;
        for (address, Entry { version, constraints, hashes }) in &self.entries {
            writeln!(f, "\nprovider \"{}\" {{", address.join("/"))?;
            if constraints.is_empty() {
                writeln!(f, "  version = \"{version}\"")?;
            } else {
                writeln!(f, "  version     = \"{version}\"\n  constraints = {}", quote(constraints))?;
            }
            if !hashes.is_empty() {
                f.write_str("  hashes = [\n")?;
                hashes.iter().try_for_each(|hash| writeln!(f, "    {},", quote(hash)))?;
                f.write_str("  ]\n")?;
            }
            f.write_str("}\n")?;
        }
        Ok(())
    }
}
