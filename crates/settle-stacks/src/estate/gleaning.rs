//! What can be told from the bare text of a folder's files, which may not parse.

use std::path::Path;

use super::discovery::is_config_file;

pub(crate) struct Texts(Vec<String>);

impl Texts {
    pub fn of(folder: &Path) -> Self {
        let entries = folder.read_dir().into_iter().flatten().flatten();
        let files = entries.filter(|it| is_config_file(&it.file_name().to_string_lossy()) && it.path().is_file());
        Self(files.filter_map(|file| std::fs::read_to_string(file.path()).ok()).collect())
    }

    pub fn contain(&self, words: &str) -> bool {
        self.0.iter().any(|text| text.contains(words))
    }

    /// What follows each `source =`, in comments too. Nothing stands for one that is no plain string.
    pub fn sources(&self) -> impl Iterator<Item = Option<&str>> {
        let values = self.0.iter().flat_map(|text| values_of("source", text));
        values.map(|value| value.strip_prefix('"')?.split('"').next().filter(|it| !it.contains("${")))
    }

    /// The type and the name of the block that each `import` leads to.
    pub fn import_targets(&self) -> impl Iterator<Item = (String, String)> {
        let is_filler = |it: char| it.is_whitespace() || matches!(it, '"' | ':' | '[');
        let rests = self.0.iter().flat_map(|text| after("import", text));
        let blocks = rests.filter_map(move |rest| rest.trim_start_matches(is_filler).strip_prefix('{'));
        blocks.filter_map(|block| {
            let line = values_of("to", block).next()?.trim_start_matches('"').lines().next()?;
            let keyless: String = line.split(['[', ']']).step_by(2).collect();
            let mut steps = keyless.split(|it| !is_in_name(it) && it != '.').next()?.rsplit('.');
            let (name, type_name) = (steps.next()?, steps.next()?);
            Some((type_name.to_owned(), name.to_owned()))
        })
    }
}

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '-')
}

fn after<'a>(word: &'a str, text: &'a str) -> impl Iterator<Item = &'a str> {
    text.match_indices(word)
        .filter(|(at, _)| !text[..*at].ends_with(is_in_name))
        .map(|(at, _)| &text[at + word.len()..])
}

/// The text from each value of an argument on, in either syntax.
fn values_of<'a>(name: &'a str, text: &'a str) -> impl Iterator<Item = &'a str> {
    after(name, text)
        .filter_map(|rest| Some(rest.trim_start_matches(['"', ' ', '\t']).strip_prefix(['=', ':'])?.trim_start()))
}

#[cfg(test)]
mod tests {
    use super::Texts;

    #[test]
    fn imports_are_found_in_both_syntaxes_and_not_in_other_words() {
        let texts = [
            "import {\r\n  id = \"x\"\r\n  to = module.a[\"x.y\"].aws_vpc.main[each.key] # why\r\n}",
            r#"{"import": [{"to": "aws_subnet.b", "id": "y"}]}"#,
            "# important {\nmoved {\n to = aws_eip.c\n}",
        ];
        let found: Vec<_> =
            Texts(texts.map(str::to_owned).into()).import_targets().map(|(ty, name)| ty + " " + &name).collect();
        assert_eq!(found, ["aws_vpc main", "aws_subnet b"]);
    }
}
