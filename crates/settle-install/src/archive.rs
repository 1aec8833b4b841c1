//! Unpacking archives from elsewhere, within one folder and within limits.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufReader, Read, Write};
use std::path::{Component, Path, PathBuf};

use settle_sys::{self as sys, Stamp};
use tar::EntryType;

use crate::digest;
use crate::package::EXECUTABLE_PREFIX;

const LONGEST_LINK: u64 = 4096;
const MOST_XZ_MEMORY_KIB: u32 = 1 << 20;
/// A generous share of a tar file for the headers and the name of one entry.
const TAR_BYTES_PER_ENTRY: u64 = 2048;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Zip,
    TarGz,
    TarBz2,
    TarXz,
    Tar,
}

impl Format {
    /// By its first bytes. A zip is what is left, since its index is at its end.
    pub fn of_content(archive: &Path) -> io::Result<Self> {
        let mut start = Vec::new();
        File::open(archive)?.take(512).read_to_end(&mut start)?;
        Ok(match start.as_slice() {
            [0x1f, 0x8b, ..] => Format::TarGz,
            [b'B', b'Z', b'h', ..] => Format::TarBz2,
            [0xfd, b'7', b'z', b'X', b'Z', ..] => Format::TarXz,
            _ if start.get(257..262) == Some(b"ustar") => Format::Tar,
            _ => Format::Zip,
        })
    }
}

/// What is left that an archive may hold.
#[derive(Clone, Copy)]
pub struct Allowance {
    pub bytes: u64,
    pub entries: u64,
    has_links: bool,
}

pub const PROVIDER: Allowance = Allowance { bytes: 8 << 30, entries: 100_000, has_links: false };
pub const MODULE: Allowance = Allowance { bytes: 1 << 30, entries: 100_000, has_links: true };

/// For the identity of each file that was written, its stamp then and the SHA-256 of its content.
pub type Digests = BTreeMap<(u64, u64), (Stamp, String)>;

enum Kind {
    Folder,
    File {
        mode: u32,
    },
    Link(Link),
    /// A further name for an earlier file.
    HardLink(PathBuf),
}

#[derive(Clone)]
struct Link {
    target: PathBuf,
    /// The content of the file that OpenTofu makes of any link, and settle of one that it cannot keep.
    stand_in: Vec<u8>,
}

/// Makes `folder`. Links come last, and every name leads straight down, so nothing is written outside it.
pub fn unpack(archive: &Path, format: Format, folder: &Path, allowance: Allowance) -> io::Result<()> {
    extract(archive, format, folder, allowance, None)
}

pub fn unpack_provider(zip: &Path, folder: &Path) -> io::Result<Digests> {
    let mut digests = Digests::new();
    extract(zip, Format::Zip, folder, PROVIDER, Some(&mut digests))?;
    Ok(digests)
}

fn extract(
    archive: &Path,
    format: Format,
    folder: &Path,
    allowance: Allowance,
    digests: Option<&mut Digests>,
) -> io::Result<()> {
    let file = BufReader::new(File::open(archive)?);
    fs::create_dir(folder)?;
    let mut unpacker = Unpacker { folder, limit: allowance, left: allowance, links: BTreeMap::new(), digests };
    match format {
        Format::Zip => unpacker.zip(file)?,
        Format::TarGz => unpacker.tar(flate2::bufread::MultiGzDecoder::new(file))?,
        Format::TarBz2 => unpacker.tar(bzip2::bufread::MultiBzDecoder::new(file))?,
        Format::TarXz => unpacker.tar(lzma_rust2::XzReader::new_mem_limit(file, true, MOST_XZ_MEMORY_KIB))?,
        Format::Tar => unpacker.tar(file)?,
    }
    unpacker.make_links()
}

struct Unpacker<'a> {
    folder: &'a Path,
    limit: Allowance,
    left: Allowance,
    links: BTreeMap<PathBuf, Link>,
    digests: Option<&'a mut Digests>,
}

impl Unpacker<'_> {
    fn zip(&mut self, file: BufReader<File>) -> io::Result<()> {
        let mut archive = zip::ZipArchive::new(file)?;
        for index in 0..archive.len() {
            let mut entry = archive.by_index(index)?;
            let kind = if entry.is_symlink() && self.limit.has_links {
                let target = io::read_to_string(entry.by_ref().take(LONGEST_LINK))?;
                Kind::Link(Link { stand_in: target.clone().into(), target: target.into() })
            } else if entry.is_dir() {
                Kind::Folder
            } else if entry.name().starts_with(EXECUTABLE_PREFIX) {
                // A zip that was made on Windows has no modes.
                Kind::File { mode: 0o755 }
            } else {
                Kind::File { mode: entry.unix_mode().unwrap_or(0o644) }
            };
            // Many tools write UTF-8 without saying so.
            self.add(&sys::path_from_bytes(entry.name_raw()), kind, &mut entry)?;
        }
        Ok(())
    }

    fn tar(&mut self, stream: impl Read) -> io::Result<()> {
        // Headers are read into memory, and count towards no file.
        let stream = stream.take(self.limit.bytes + self.limit.entries * TAR_BYTES_PER_ENTRY);
        for entry in tar::Archive::new(stream).entries()? {
            let mut entry = entry?;
            let name = entry.path()?.into_owned();
            let target = || entry.link_name().map(|target| target.unwrap_or_default().into_owned());
            let kind = match entry.header().entry_type() {
                EntryType::XGlobalHeader => continue,
                EntryType::Directory => Kind::Folder,
                EntryType::Regular if entry.path_bytes().ends_with(b"/") => Kind::Folder,
                EntryType::Symlink => Kind::Link(Link { target: target()?, stand_in: Vec::new() }),
                EntryType::Link => Kind::HardLink(target()?),
                _ => Kind::File { mode: entry.header().mode()? },
            };
            self.add(&name, kind, &mut entry)?;
        }
        Ok(())
    }

    fn add(&mut self, name: &Path, kind: Kind, content: &mut dyn Read) -> io::Result<()> {
        let too_many = || io::Error::other(format!("it has more than {} entries", self.limit.entries));
        self.left.entries = self.left.entries.checked_sub(1).ok_or_else(too_many)?;
        let name = leading_down(name)?;
        let path = self.folder.join(name);
        fs::create_dir_all(self.folder.join(name.parent().unwrap_or(name)))?;
        match kind {
            Kind::Folder => fs::create_dir_all(path)?,
            Kind::Link(link) => _ = self.links.insert(name.into(), link),
            Kind::File { mode } => self.write(&path, mode, content)?,
            Kind::HardLink(target) if leading_down(&target)? == name => {}
            Kind::HardLink(target) if let Some(link) = self.links.get(leading_down(&target)?) => {
                self.links.insert(name.into(), link.clone());
            }
            Kind::HardLink(target) => {
                let mut file = File::open(self.folder.join(leading_down(&target)?))?;
                self.write(&path, sys::mode_of(&file.metadata()?), &mut file)?;
            }
        }
        Ok(())
    }

    /// Modes are kept, since they go into the checksums of what a module packs. Only no file is open to everyone.
    fn write(&mut self, path: &Path, mode: u32, content: &mut dyn Read) -> io::Result<()> {
        let mut file = File::create(path)?;
        sys::set_mode(&file, mode & 0o775 | 0o600)?;
        let content = &mut content.take(self.left.bytes + 1);
        let written = match &mut self.digests {
            None => io::copy(content, &mut file)?,
            Some(digests) => {
                let (written, digest) = digest::copy(content, &mut file)?;
                let stamp = Stamp::of_open(&file)?;
                digests.insert(stamp.identity, (stamp, digest));
                written
            }
        };
        let too_large = || io::Error::other(format!("it unpacks to more than {} MiB", self.limit.bytes >> 20));
        self.left.bytes = self.left.bytes.checked_sub(written).ok_or_else(too_large)?;
        Ok(())
    }

    /// The folder of each link exists by now, so no link can be made through another.
    fn make_links(self) -> io::Result<()> {
        for (name, link) in &self.links {
            let path = self.folder.join(name);
            // Where no link can be made, there is the file that tofu always makes.
            sys::link(&link.target, &path).or_else(|_| File::create_new(&path)?.write_all(&link.stand_in))?;
        }
        let root = self.folder.canonicalize()?;
        for (name, link) in &self.links {
            let path = root.join(name);
            // Once the folder has moved, a link that leads nowhere might lead somewhere.
            if !path.canonicalize().is_ok_and(|target| target.starts_with(&root)) {
                // This removes any link, and on Windows nothing else removes one to a folder.
                fs::remove_dir_all(&path)?;
                fs::write(&path, &link.stand_in)?;
            }
        }
        Ok(())
    }
}

/// A `/` at the start stands for the top of the archive.
fn leading_down(name: &Path) -> io::Result<&Path> {
    let relative = name.strip_prefix("/").unwrap_or(name);
    let leads_down = relative.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    if leads_down { Ok(relative) } else { Err(leads_outside(name)) }
}

fn leads_outside(name: &Path) -> io::Error {
    io::Error::other(format!("its entry `{}` could lead outside the package", name.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn unpack_files(sizes: &[usize], allowance: Allowance) -> Result<(), String> {
        let folder = tempfile::tempdir().unwrap();
        let archive = folder.path().join("archive");
        let mut builder = tar::Builder::new(File::create(&archive).unwrap());
        for (number, size) in sizes.iter().enumerate() {
            let mut header = tar::Header::new_gnu();
            header.set_size(*size as u64);
            header.set_mode(0o644);
            builder.append_data(&mut header, number.to_string(), &vec![0; *size][..]).unwrap();
        }
        builder.finish().unwrap();
        unpack(&archive, Format::Tar, &folder.path().join("out"), allowance).map_err(|error| error.to_string())
    }

    #[test]
    fn the_limits_hold_for_all_files_together() {
        let allowance = Allowance { bytes: 1 << 20, entries: 3, has_links: false };
        assert_eq!(unpack_files(&[1 << 19, 1 << 19], allowance), Ok(()));
        assert_eq!(unpack_files(&[1 << 19, 1 << 19, 1], allowance), Err("it unpacks to more than 1 MiB".into()));
        assert_eq!(unpack_files(&[0; 4], allowance), Err("it has more than 3 entries".into()));
    }
}
