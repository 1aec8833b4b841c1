//! Paths as text, by the rules of Go's `filepath`, since configurations put the results into their states.
//! Nothing here looks at the disk, so `..` is resolved without following links.

use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Style {
    Unix,
    Windows,
}

pub const NATIVE: Style = if cfg!(windows) { Style::Windows } else { Style::Unix };

/// As text, with `/` between its parts.
pub fn slashed(path: &Path) -> String {
    NATIVE.with_slashes(&path.to_string_lossy())
}

impl Style {
    fn separator(self) -> &'static str {
        if self == Self::Windows { "\\" } else { "/" }
    }

    fn is_separator(self, character: char) -> bool {
        character == '/' || (self == Self::Windows && character == '\\')
    }

    /// Takes `C:` or `\\host\share` off the start.
    pub fn split_volume(self, path: &str) -> (&str, &str) {
        let mut separators = path.match_indices(|it| self.is_separator(it)).map(|(at, _)| at);
        let length = match path.as_bytes() {
            _ if self == Self::Unix => 0,
            [drive, b':', ..] if drive.is_ascii() => 2,
            [b'/' | b'\\', b'/' | b'\\', ..] => separators.nth(3).unwrap_or(path.len()),
            _ => 0,
        };
        path.split_at(length)
    }

    pub fn is_absolute(self, path: &str) -> bool {
        let (volume, rest) = self.split_volume(path);
        volume.len() > 2 || (rest.starts_with(|it| self.is_separator(it)) && (self == Self::Unix || volume.len() == 2))
    }

    pub fn with_slashes(self, path: &str) -> String {
        path.replace(self.separator(), "/")
    }

    /// The shortest path that names the same place.
    pub fn clean(self, path: &str) -> String {
        let (volume, rest) = self.split_volume(path);
        let is_rooted = rest.starts_with(|it| self.is_separator(it));
        let mut parts = Vec::new();
        for part in rest.split(|it| self.is_separator(it)).filter(|part| !matches!(*part, "" | ".")) {
            if part != ".." || (parts.pop_if(|last| *last != "..").is_none() && !is_rooted) {
                parts.push(part);
            }
        }
        let start = match is_rooted {
            true => self.separator(),
            false if parts.is_empty() && volume.len() <= 2 => ".",
            false => "",
        };
        [&volume.replace('/', self.separator()), start, &parts.join(self.separator())].concat()
    }

    pub fn base_name(self, path: &str) -> &str {
        let last = self.split_volume(path).1.rsplit(|it| self.is_separator(it)).find(|part| !part.is_empty());
        last.unwrap_or(if path.is_empty() { "." } else { self.separator() })
    }

    pub fn folder_name(self, path: &str) -> String {
        let (volume, rest) = self.split_volume(path);
        self.clean(&path[..volume.len() + rest.rfind(|it| self.is_separator(it)).map_or(0, |at| at + 1)])
    }
}

#[cfg(test)]
mod tests {
    use super::Style::{Unix, Windows};

    #[test]
    fn each_style_takes_paths_apart_as_go_does() {
        let cases = [
            (Unix, "", ".", ".", "."),
            (Unix, "//a/../../b/", "/b", "/b", "b"),
            (Unix, r"C:\a\b", r"C:\a\b", ".", r"C:\a\b"),
            (Windows, "", ".", ".", "."),
            (Windows, "a/./b/c.txt", r"a\b\c.txt", r"a\b", "c.txt"),
            (Windows, r"..\a/..\..\b", r"..\..\b", r"..\..", "b"),
            (Windows, "C:", "C:.", "C:.", r"\"),
            (Windows, "C:a", "C:a", "C:.", "a"),
            (Windows, r"C:/..\a", r"C:\a", r"C:\", "a"),
            (Windows, r"\\host\share", r"\\host\share", r"\\host\share", r"\"),
            (Windows, "//host/share/../a", r"\\host\share\a", r"\\host\share\", "a"),
            (Windows, "é:/a", r"é:\a", "é:", "a"),
        ];
        for (style, path, clean, folder, name) in cases {
            assert_eq!((&*style.clean(path), &*style.folder_name(path), style.base_name(path)), (clean, folder, name));
        }
    }

    #[test]
    fn an_absolute_path_on_windows_names_its_volume() {
        let absolute = |path: &&str| Windows.is_absolute(path);
        assert!([r"C:\a", "c:/", r"\\host\share"].iter().all(absolute));
        assert!(!["/a", "C:a", "a"].iter().any(absolute));
        assert!(Unix.is_absolute("/a") && !Unix.is_absolute(r"C:\a"));
    }
}
