//! Giving a folder's contents a second place, also where no link can be made.

use std::path::Path;
use std::{fs, io};

/// `folder` is absolute. Shares and FAT take no links, and few users of Windows may link to a share.
pub fn link_or_copy(folder: &Path, at: &Path) -> io::Result<()> {
    settle_sys::link_folder(folder, at).or_else(|error| {
        let _ = fs::remove_dir(at);
        // A copy within its own original would never end.
        let (folder, parent) = (folder.canonicalize()?, at.with_file_name("").canonicalize()?);
        if parent.starts_with(&folder) { Err(error) } else { copy_tree(&folder, at) }
    })
}

/// Links are copied as links. Where that fails, one to a file is copied as that file.
pub fn copy_tree(from: &Path, to: &Path) -> io::Result<()> {
    let (kind, copy_file) = (from.symlink_metadata()?.file_type(), || fs::copy(from, to).map(drop));
    if kind.is_symlink() {
        let linked = settle_sys::link(&from.read_link()?, to);
        return if linked.is_err() && from.is_file() && !to.is_symlink() { copy_file() } else { linked };
    }
    if !kind.is_dir() {
        return copy_file();
    }
    fs::create_dir(to)?;
    from.read_dir()?.try_for_each(|entry| entry.and_then(|it| copy_tree(&it.path(), &to.join(it.file_name()))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_that_cannot_be_linked_to_is_copied_unless_into_itself() {
        let root = tempfile::tempdir().unwrap();
        let [original, copy, inner] = ["original", "copy", "original/inner"].map(|name| root.path().join(name));
        // An empty folder is in the link's way, as after a junction that failed.
        [&original, &copy, &inner].into_iter().try_for_each(fs::create_dir).unwrap();
        fs::write(original.join("file"), "text").unwrap();
        link_or_copy(&original, &copy).unwrap();
        assert!(!copy.is_symlink());
        assert_eq!(fs::read_to_string(copy.join("file")).unwrap(), "text");
        assert_eq!(link_or_copy(&original, &inner).unwrap_err().kind(), io::ErrorKind::AlreadyExists);
    }
}
