//! The parsed files of one folder to a [`Module`]. Nothing here looks at another module.
//!
//! Each block yields its first error, and the others are still read.

mod action;
mod call;
mod condition;
mod import;
mod language;
mod lifecycle;
mod output;
mod provider;
mod provisioner;
mod refactoring;
mod reference;
mod resource;
mod settings;
pub(crate) mod test_file;
mod variable;

use std::collections::{BTreeMap, HashMap};

use settle_syntax::{Attribute, Block, Body, Diagnostics, Label, Span};
use settle_value::Str;

use crate::content::{Content, Decoded, Schema, check_name, constant_text, duplicate, only_attributes};
use crate::{Module, ResourceBlock, overrides};
pub(crate) use call::CallSource;
pub(crate) use resource::decode as resource_block;
use settings::Settings;
use settle_address::{Mode, Resource};

const FILE: Schema = Schema {
    attributes: &[],
    blocks: &[
        ("terraform", 0),
        ("language", 0),
        ("provider", 1),
        ("variable", 1),
        ("locals", 0),
        ("output", 1),
        ("module", 1),
        ("resource", 2),
        ("data", 2),
        ("ephemeral", 2),
        ("check", 1),
        ("moved", 0),
        ("removed", 0),
        ("import", 0),
        ("action", 2),
    ],
    is_open: false,
};

pub(crate) struct ParsedFile {
    pub body: Body,
    pub is_override: bool,
}

/// A module as its own files describe it. Its provider addresses lack their module, and its calls their source.
#[derive(Clone, Default)]
pub(crate) struct Unlinked {
    pub module: Module,
    pub sources: BTreeMap<Str, CallSource>,
}

/// What a block declares, and so which block an override of it changes.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Subject {
    Resource(Resource),
    Output(Str),
    Call(Str),
    Provider(Str, Option<Str>),
    Check(Str),
}

/// Blocks are gathered first, since they can be decoded only once overrides and `required_providers` are known.
#[derive(Default)]
struct Gathered {
    module: Module,
    settings: Settings,
    named: Vec<(Subject, Content)>,
    positions: HashMap<Subject, usize>,
    unnamed: Vec<Block>,
}

/// `files` has the overrides last.
pub(crate) fn module(folder: &str, files: Vec<ParsedFile>, diagnostics: &mut Diagnostics) -> Option<Unlinked> {
    let mut gathered = Gathered::default();
    gathered.module.folder = folder.to_owned();
    for ParsedFile { body, is_override } in files {
        let span = body.span.clone();
        for block in diagnostics.take(FILE.read(body, span)).map(|content| content.known.blocks).unwrap_or_default() {
            diagnostics.take(gathered.add(block, is_override));
        }
    }
    // A block that was not gathered would make others seem wrong.
    if diagnostics.has_errors() {
        return None;
    }
    let Gathered { module, settings, named, unnamed, .. } = gathered;
    let mut unlinked = Unlinked { module, sources: BTreeMap::new() };
    settings.finish(&mut unlinked.module, diagnostics);
    for (subject, content) in named {
        let outcome = unlinked.add_named(subject, content, diagnostics);
        diagnostics.take(outcome);
    }
    for block in unnamed {
        let outcome = unlinked.add_unnamed(block, diagnostics);
        diagnostics.take(outcome);
    }
    diagnostics.extend(refactoring::conflicts(&unlinked.module));
    diagnostics.extend(import::duplicates(&unlinked.module.imports));
    (!diagnostics.has_errors()).then_some(unlinked)
}

impl Subject {
    fn describe(&self) -> String {
        match self {
            Subject::Resource(resource) => format!("`{resource}`"),
            Subject::Output(name) => format!("output `{name}`"),
            Subject::Call(name) => format!("`module.{name}`"),
            Subject::Provider(name, None) => format!("the default configuration of provider `{name}`"),
            Subject::Provider(name, Some(alias)) => format!("provider `{name}.{alias}`"),
            Subject::Check(name) => format!("check `{name}`"),
        }
    }
}

impl Gathered {
    fn add(&mut self, block: Block, is_override: bool) -> Decoded<()> {
        let Block { kind, labels, body, header } = block;
        labels.iter().try_for_each(check_name)?;
        let (subject, content) = match (&*kind, labels.as_slice()) {
            ("check" | "moved" | "removed" | "import" | "language", _) if is_override => {
                return Err(overrides::not_overridable(&kind, &header).into());
            }
            ("terraform", _) => return self.settings.add(body, header, is_override),
            ("language", _) => return language::check(body, header),
            ("locals", _) => {
                return only_attributes(body)?.into_iter().try_for_each(|local| self.add_local(local, is_override));
            }
            ("variable", [name]) => return self.add_variable(&name.text, body, header, is_override),
            ("output", [name]) => (Subject::Output(name.text.clone()), output::SCHEMA.read(body, header)?),
            ("module", [name]) => (Subject::Call(name.text.clone()), call::SCHEMA.read(body, header)?),
            ("check", [name]) => (Subject::Check(name.text.clone()), condition::CHECK.read(body, header)?),
            ("provider", [name]) => {
                provider::check_local_name(&name.text, &name.span)?;
                let mut content = provider::SCHEMA.read(body, header)?;
                (Subject::Provider(name.text.clone(), take_alias(&mut content)?), content)
            }
            (_, [type_name, name]) => {
                let mode = [Mode::Data, Mode::Ephemeral, Mode::Action]
                    .into_iter()
                    .find(|mode| mode.keyword() == &*kind)
                    .unwrap_or(Mode::Managed);
                let resource = Resource { mode, type_name: type_name.text.clone(), name: name.text.clone() };
                (Subject::Resource(resource), resource::schema(mode).read(body, header)?)
            }
            _ => {
                self.unnamed.push(Block { kind, labels, body, header });
                return Ok(());
            }
        };
        self.declare(subject, content, is_override)
    }

    fn declare(&mut self, subject: Subject, content: Content, is_override: bool) -> Decoded<()> {
        match self.positions.get(&subject).and_then(|position| self.named.get_mut(*position)) {
            Some((_, base)) if is_override => overrides::apply(base, content),
            Some((_, first)) => Err(duplicate(&subject.describe(), &content.header, &first.header).into()),
            // A default provider configuration exists even without a block.
            None if is_override && !matches!(subject, Subject::Provider(_, None)) => {
                Err(overrides::missing_base(&subject.describe(), &content.header).into())
            }
            None => {
                self.positions.insert(subject.clone(), self.named.len());
                self.named.push((subject, content));
                Ok(())
            }
        }
    }

    fn add_local(&mut self, local: Attribute, is_override: bool) -> Decoded<()> {
        check_name(&Label { text: local.name.clone(), span: local.name_span.clone() })?;
        let what = format!("`local.{}`", local.name);
        match self.module.locals.get(&local.name) {
            Some(first) if !is_override => return Err(duplicate(&what, &local.name_span, &first.name_span).into()),
            None if is_override => return Err(overrides::missing_base(&what, &local.name_span).into()),
            _ => self.module.locals.insert(local.name.clone(), local),
        };
        Ok(())
    }

    fn add_variable(&mut self, name: &Str, body: Body, header: Span, is_override: bool) -> Decoded<()> {
        let content = variable::SCHEMA.read(body, header)?;
        let what = format!("variable `{name}`");
        match self.module.variables.get_mut(name) {
            Some(base) if is_override => variable::apply_override(base, content),
            Some(first) => Err(duplicate(&what, &content.header, &first.header).into()),
            None if is_override => Err(overrides::missing_base(&what, &content.header).into()),
            None => {
                self.module.variables.insert(name.clone(), variable::decode(name, content)?);
                Ok(())
            }
        }
    }
}

fn take_alias(provider: &mut Content) -> Decoded<Option<Str>> {
    let Some(expr) = provider.optional("alias") else { return Ok(None) };
    let alias = Label { text: constant_text(&expr, "alias")?.into(), span: expr.span };
    check_name(&alias)?;
    Ok(Some(alias.text))
}

impl Unlinked {
    fn add_named(&mut self, subject: Subject, content: Content, warnings: &mut Diagnostics) -> Decoded<()> {
        match subject {
            Subject::Resource(resource) if resource.mode == Mode::Action => {
                self.add_resource(action::decode(resource, content, &self.module, warnings)?)?
            }
            Subject::Resource(resource) => {
                self.add_resource(resource::decode(resource, content, &self.module, warnings)?)?
            }
            Subject::Output(name) => {
                self.module.outputs.insert(name.clone(), output::decode(name, content, warnings)?);
            }
            Subject::Call(name) => {
                let (call, source) = call::decode(name.clone(), content, warnings)?;
                self.module.calls.insert(name.clone(), call);
                self.sources.insert(name, source);
            }
            Subject::Provider(name, alias) => provider::add_block(&mut self.module, name, alias, content, warnings)?,
            Subject::Check(name) => {
                let (check, data) = condition::decode_check(name.clone(), content)?;
                self.module.checks.insert(name.clone(), check);
                if let Some(data) = data {
                    self.add_resource(resource::decode_scoped(name, data, &self.module, warnings)?)?;
                }
            }
        }
        Ok(())
    }

    fn add_resource(&mut self, block: ResourceBlock) -> Decoded<()> {
        if let Some(first) = self.module.resources.get(&block.resource) {
            return Err(duplicate(&format!("`{}`", block.resource), &block.header, &first.header).into());
        }
        self.module.resources.insert(block.resource.clone(), block);
        Ok(())
    }

    fn add_unnamed(&mut self, block: Block, warnings: &mut Diagnostics) -> Decoded<()> {
        match &*block.kind {
            "moved" => self.module.moved.push(refactoring::decode_moved(block)?),
            "removed" => self.module.removed.push(refactoring::decode_removed(block, warnings)?),
            _ => self.module.imports.push(import::decode(block, &self.module, warnings)?),
        }
        Ok(())
    }
}
