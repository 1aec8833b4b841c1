//! How the host writes paths and command lines.

use crate::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Platform {
    Unix,
    Windows,
}

impl Platform {
    /// The folder and the name of a file, as tofu parts them: `a/b/` is the file `b` in the folder `a/b`.
    pub(crate) fn split(self, path: &str) -> (String, String) {
        let path = self.normal(path);
        let name = path.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        let folder = match path.rsplit_once('/') {
            None => ".".to_owned(),
            Some((folder, _)) if folder.is_empty() || self == Self::Windows && folder.ends_with(':') => {
                format!("{folder}/")
            }
            Some((folder, _)) => folder.to_owned(),
        };
        (folder, name.to_owned())
    }

    /// A path as one argument, of which the shell expands nothing.
    pub(crate) fn argument(self, path: &str) -> Result<String, Error> {
        let path = self.normal(path);
        let path = if path.starts_with('-') { format!("./{path}") } else { path };
        if path.chars().all(|it| it.is_ascii_alphanumeric() || "/._-:".contains(it)) {
            return Ok(path);
        }
        match self {
            Self::Unix => Ok(format!("'{}'", path.replace('\'', r"'\''"))),
            Self::Windows if path.contains(['"', '\r', '\n']) => {
                Err(Error::Upload(format!("{path:?} is not a path on Windows")))
            }
            Self::Windows => Ok(format!("\"{path}\"")),
        }
    }

    /// The command line that runs the file at a path.
    pub(crate) fn program(self, path: &str) -> Result<String, Error> {
        match self {
            Self::Unix if path.contains('/') => self.argument(path),
            Self::Unix => self.argument(&format!("./{path}")),
            // PowerShell would print a path in quotes, and call that a success.
            Self::Windows => Ok(path.to_owned()),
        }
    }

    /// Commands start in the home folder, so `~` is `.`.
    fn normal(self, path: &str) -> String {
        let path = if self == Self::Windows { path.replace('\\', "/") } else { path.to_owned() };
        match path.strip_prefix('~') {
            Some(rest) if rest.is_empty() || rest.starts_with('/') => format!(".{rest}"),
            _ => path,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Platform::{Unix, Windows};

    #[test]
    fn paths_are_parted() {
        for (platform, path, folder, name) in [
            (Unix, "a", ".", "a"),
            (Unix, "/a", "/", "a"),
            (Unix, "/a/b/", "/a/b", "b"),
            (Unix, "~/a", ".", "a"),
            (Unix, r"a\b", ".", r"a\b"),
            (Windows, r"C:\a\b.cmd", "C:/a", "b.cmd"),
            (Windows, "C:/b.cmd", "C:/", "b.cmd"),
        ] {
            assert_eq!(platform.split(path), (folder.to_owned(), name.to_owned()), "{path}");
        }
    }

    #[test]
    fn arguments_are_taken_as_written() {
        for (platform, path, expected) in [
            (Unix, "/tmp/a.sh", Some("/tmp/a.sh")),
            (Unix, "-r", Some("./-r")),
            (Unix, "it's $HOME", Some(r"'it'\''s $HOME'")),
            (Unix, "~other", Some("'~other'")),
            (Windows, r"C:\Program Files", Some("\"C:/Program Files\"")),
            (Windows, "a\"b", None),
        ] {
            assert_eq!(platform.argument(path).ok().as_deref(), expected, "{path}");
        }
    }
}
