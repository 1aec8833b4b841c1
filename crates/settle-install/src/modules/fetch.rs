//! Bringing a module's package into a folder.

use std::fs;
use std::path::{Path, PathBuf};

use settle_syntax::Diagnostic;
use url::Url;

use super::archive_checksum::ArchiveChecksum;
use super::source::{Kind, Remote, decoded_path, take_parameter};
use super::{bucket, referral, repository, subfolder};
use crate::archive::{self, Format};
use crate::download::unpacking_error;
use crate::hosts::Network;
use crate::http::{self, Answer, Request};
use crate::package::Staged;
use crate::tree::{copy_tree, link_or_copy};
use crate::{file_error, oci};

const MOST_REFERRALS: usize = 10;
const FORMATS: [(&str, Format); 9] = [
    ("zip", Format::Zip),
    ("tar.gz", Format::TarGz),
    ("tgz", Format::TarGz),
    ("tar.bz2", Format::TarBz2),
    ("tar.tbz2", Format::TarBz2),
    ("tbz2", Format::TarBz2),
    ("tar.xz", Format::TarXz),
    ("txz", Format::TarXz),
    ("tar", Format::Tar),
];

/// Where a package is to be had.
#[derive(PartialEq)]
pub enum Place {
    Source(Remote),
    /// An archive that a registry serves itself, at an address in which nothing has a meaning for settle.
    Hosted {
        url: Url,
        /// The registry, if it asks for its token.
        token_of: Option<String>,
    },
}

/// Fills the folder of `staged`.
pub fn package(network: &Network, place: &Place, project: &Path, staged: &Staged) -> Result<(), Diagnostic> {
    match place {
        Place::Source(remote) => follow(network, remote, project, staged),
        Place::Hosted { url, token_of } => {
            let token = token_of.as_deref().map_or(Ok(None), |host| network.config.credentials.token(host))?;
            let file = staged.archive();
            network.http.download(Request::to(url).by(&token), &file, archive::MODULE.bytes, &|_, _| {})?;
            let unpack = |format| archive::unpack(&file, format, &staged.folder(), archive::MODULE);
            Format::of_content(&file).and_then(unpack).map_err(|error| unpacking_error(url, &error))
        }
    }
}

fn follow(network: &Network, remote: &Remote, project: &Path, staged: &Staged) -> Result<(), Diagnostic> {
    let (mut remote, mut folders) = (remote.clone(), Vec::new());
    for _ in 0..MOST_REFERRALS {
        let Some(answer) = fetch_or_ask(network, &remote, project, staged)? else {
            // A server that refers to a sub-folder makes that folder the whole package.
            return folders.iter().rev().try_for_each(|within: &String| narrow(staged, within));
        };
        let (next, within) = referral::referred_to(&answer.url, &referral::location(&answer)?)?;
        folders.extend(Some(within).filter(|within| !within.is_empty()));
        remote = next;
    }
    Err(http::malformed(&remote.url, format!("It is reached after {MOST_REFERRALS} referrals.")))
}

/// Gives the server's answer if the address is not that of a package, and so should name another.
fn fetch_or_ask(
    network: &Network,
    remote: &Remote,
    project: &Path,
    staged: &Staged,
) -> Result<Option<Answer>, Diagnostic> {
    let (http, netrc) = (&network.http, &network.config.netrc);
    http.check_not_stopped()?;
    let (mut url, folder) = (remote.url.clone(), staged.folder());
    let format = archive_format(&mut url).filter(|_| matches!(remote.kind, Kind::Http | Kind::File | Kind::Bucket(_)));
    match (remote.kind, format, take_parameter(&mut url, "checksum")) {
        (kind, Some(format), checksum) => {
            let checksum = checksum.map(|it| ArchiveChecksum::find(network, &it, &url)).transpose()?;
            let file = if kind == Kind::File { local_path(&url) } else { staged.archive() };
            match kind {
                Kind::Http => {
                    _ = http.download(Request::to(&netrc.apply(&url)?), &file, archive::MODULE.bytes, &|_, _| {})?
                }
                Kind::Bucket(cloud) => {
                    fs::write(&file, bucket::read(http, cloud, &url)?).map_err(file_error("write", &file))?;
                }
                _ => {}
            }
            checksum.map_or(Ok(()), |checksum| checksum.check(&file, &url))?;
            archive::unpack(&file, format, &folder, archive::MODULE).map_err(|error| unpacking_error(&url, &error))?;
        }
        (_, None, Some(_)) => {
            let error = Diagnostic::error("only an archive can have a `checksum`");
            return Err(error.help("remove `checksum`, or add `archive=zip` or `archive=tar.gz` to the address"));
        }
        (Kind::Git, ..) => repository::clone_git(remote, project, &folder)?,
        (Kind::Mercurial, ..) => repository::clone_mercurial(remote, &folder)?,
        (Kind::Oci, ..) => oci::fetch_module(network, &url, staged)?,
        (Kind::Bucket(cloud), ..) => bucket::copy_folder(http, cloud, &url, &folder)?,
        (Kind::Http, ..) => {
            url.query_pairs_mut().append_pair("terraform-get", "1");
            return http.require(Request::to(&netrc.apply(&url)?)).map(Some);
        }
        (Kind::File, ..) => {
            let path = local_path(&url);
            let linked = fs::read_dir(&path).and_then(|_| link_or_copy(&path, &folder));
            linked.map_err(file_error("read", &path))?;
        }
    }
    Ok(None)
}

fn local_path(url: &Url) -> PathBuf {
    url.to_file_path().unwrap_or_else(|()| decoded_path(url).into())
}

/// An `archive` that names no format, such as `false`, says that this is no archive.
fn archive_format(url: &mut Url) -> Option<Format> {
    let (named, path) = (take_parameter(url, "archive"), decoded_path(url));
    let fits = |name: &str| named.as_ref().map_or_else(|| path.ends_with(&format!(".{name}")), |named| named == name);
    FORMATS.into_iter().find(|(name, _)| fits(name)).map(|(_, format)| format)
}

fn narrow(staged: &Staged, within: &str) -> Result<(), Diagnostic> {
    let (folder, within) = (staged.folder(), subfolder::find(&staged.folder(), within)?);
    let narrowed = || {
        let whole = Staged::beside(&folder)?;
        settle_sys::rename_new(&folder, &whole.folder())?;
        copy_tree(&whole.folder().join(within).canonicalize()?, &folder)
    };
    narrowed().map_err(file_error("write", &folder))
}
