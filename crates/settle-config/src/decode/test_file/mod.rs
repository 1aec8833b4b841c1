//! `.tftest.hcl` files and their kin, with all that either engine allows in them.

mod mock;
mod run;

use std::collections::BTreeMap;

use settle_syntax::{Attribute, Block, Diagnostics, parse_file};
use settle_value::Str;

use super::{provider, take_alias, variable};
use crate::content::{Content, Decoded, Schema, check_name, duplicate, only_attributes};
use crate::{Files, Reading, TestFile, TestProvider};

const FILE: Schema = Schema {
    attributes: &[],
    blocks: &[
        ("test", 0),
        ("run", 1),
        ("variable", 1),
        ("variables", 0),
        ("provider", 1),
        ("mock_provider", 1),
        ("override_resource", 0),
        ("override_data", 0),
        ("override_module", 0),
    ],
    is_open: false,
};

const SETTINGS: Schema = Schema { attributes: &["parallel"], blocks: &[], is_open: false };

struct Decoder<'a> {
    files: &'a dyn Files,
    diagnostics: &'a mut Diagnostics,
    /// The engine that alone knows something that was read.
    reading: Option<Reading>,
}

/// A block with errors is left out, and the others are still read.
pub(crate) fn read(files: &dyn Files, name: &str, diagnostics: &mut Diagnostics) -> Option<TestFile> {
    let source = diagnostics.take(files.read(name))?;
    let body = diagnostics.take(parse_file(&source))?;
    let span = body.span.clone();
    let mut content = diagnostics.take(FILE.read(body, span))?;
    let mut decoder = Decoder { files, diagnostics, reading: None };
    let is_parallel = decoder.attempt(|it| it.is_parallel(&mut content)).unwrap_or(false);
    let variables = decoder.attempt(|_| assignments(&mut content)).unwrap_or_default();
    let mut file = TestFile {
        name: name.to_owned(),
        reading: None,
        declarations: BTreeMap::new(),
        providers: Vec::new(),
        overrides: decoder.attempt(|it| it.overrides(&mut content, false)).unwrap_or_default(),
        runs: Vec::new(),
        variables,
    };
    for block in content.known.blocks {
        decoder.attempt(|it| it.add(&mut file, block, is_parallel));
    }
    let is_for_tofu = name.ends_with(".tofutest.hcl") || name.ends_with(".tofutest.json");
    file.reading = if is_for_tofu { Some(Reading::OpenTofu) } else { decoder.reading };
    Some(file)
}

impl Decoder<'_> {
    fn attempt<T>(&mut self, decode: impl FnOnce(&mut Self) -> Decoded<T>) -> Option<T> {
        let result = decode(self);
        self.diagnostics.take(result)
    }

    /// Passes on a part of the syntax that only one engine has.
    fn only_in<T>(&mut self, reading: Reading, part: Option<T>) -> Option<T> {
        part.inspect(|_| self.reading = Some(reading))
    }

    fn is_parallel(&mut self, file: &mut Content) -> Decoded<bool> {
        let Some(settings) = self.only_in(Reading::Terraform, file.block("test")?) else { return Ok(false) };
        Ok(SETTINGS.read_block(settings)?.flag("parallel")?.unwrap_or(false))
    }

    fn add(&mut self, file: &mut TestFile, block: Block, is_parallel: bool) -> Decoded<()> {
        let Some(label) = block.labels.first().cloned() else { return Ok(()) };
        check_name(&label)?;
        match &*block.kind {
            "run" => file.runs.push(self.run(label.text, block, is_parallel)?),
            "variable" => {
                self.reading = Some(Reading::Terraform);
                let declared = file.declarations.get(&label.text).map(|first| &first.header);
                if let Some(first) = declared.or(file.variables.get(&label.text).map(|first| &first.name_span)) {
                    return Err(duplicate(&format!("variable `{}`", label.text), &block.header, first).into());
                }
                let declaration = variable::decode(&label.text, variable::SCHEMA.read_block(block)?, self.diagnostics);
                file.declarations.insert(label.text, declaration);
            }
            kind => {
                provider::check_local_name(&label.text, &label.span)?;
                let provider = match kind {
                    "provider" => real_provider(label.text, block)?,
                    _ => self.mock_provider(label.text, block)?,
                };
                add_provider(&mut file.providers, provider)?;
            }
        }
        Ok(())
    }
}

fn real_provider(local_name: Str, block: Block) -> Decoded<TestProvider> {
    let mut content = provider::SCHEMA.read_block(block)?;
    content.refuse_reserved(&["count", "depends_on", "source", "lifecycle", "locals"])?;
    let (alias, for_each) = (take_alias(&mut content)?, content.optional("for_each"));
    Ok(TestProvider { local_name, alias, for_each, header: content.header, body: content.rest, mock: None })
}

/// As in tofu, a mock wins over a real provider of its name, and a later real one over an earlier.
fn add_provider(all: &mut Vec<TestProvider>, new: TestProvider) -> Decoded<()> {
    match all.iter_mut().find(|it| it.local_name == new.local_name && it.alias == new.alias) {
        Some(first) if first.mock.is_none() => *first = new,
        Some(first) if new.mock.is_some() => {
            return Err(duplicate(&format!("the mock of `{}`", new.local_name), &new.header, &first.header).into());
        }
        Some(_) => {}
        None => all.push(new),
    }
    Ok(())
}

/// The `variables` block of a file or a run.
fn assignments(owner: &mut Content) -> Decoded<BTreeMap<Str, Attribute>> {
    let attributes = owner.block("variables")?.map(|block| only_attributes(block.body)).transpose()?;
    Ok(attributes.into_iter().flatten().map(|attribute| (attribute.name.clone(), attribute)).collect())
}
