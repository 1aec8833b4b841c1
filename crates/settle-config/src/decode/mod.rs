//! The parsed files of one folder to a [`Module`]. Nothing here looks at another module.
//!
//! What is wrong is reported and left out, and the rest is still read, so that one run lists every mistake.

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

use crate::content::{Content, Decoded, Schema, check_name, constant_text, duplicate, stray_blocks};
use crate::{Module, ResourceBlock, overrides};
pub(crate) use call::{CallSource, HIDES_DEPRECATIONS, fixed_flag};
pub(crate) use refactoring::removals_still_declared_below;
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
    /// Parts of it are missing, so it cannot show that anything else is wrong.
    pub has_errors: bool,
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
pub(crate) fn module(
    folder: &str,
    is_root: bool,
    files: Vec<ParsedFile>,
    diagnostics: &mut Diagnostics,
) -> Option<Unlinked> {
    let mut gathered = Gathered::default();
    gathered.module.folder = folder.to_owned();
    for ParsedFile { body, is_override } in files {
        let span = body.span.clone();
        let content = FILE.read_partly(body, span, diagnostics);
        for block in content.map(|content| content.known.blocks).unwrap_or_default() {
            gathered.add(block, is_override, diagnostics);
        }
    }
    let Gathered { module, settings, named, unnamed, .. } = gathered;
    let mut unlinked = Unlinked { module, ..Unlinked::default() };
    settings.finish(&mut unlinked.module, is_root, diagnostics);
    for (subject, content) in named {
        unlinked.add_named(subject, content, diagnostics);
    }
    for block in unnamed {
        unlinked.add_unnamed(block, diagnostics);
    }
    let module = &mut unlinked.module;
    module.late_errors.plan.extend(refactoring::removals_still_declared(module));
    module.late_errors.instance.extend(refactoring::conflicting_moves(module));
    diagnostics.extend(import::duplicates(&unlinked.module.imports));
    unlinked.has_errors = diagnostics.has_errors();
    Some(unlinked)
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
    fn add(&mut self, block: Block, is_override: bool, errors: &mut Diagnostics) {
        errors.extend(block.labels.iter().filter_map(|label| check_name(label).err()));
        let Block { kind, labels, body, header } = block;
        let (mut subject, schema) = match (&*kind, labels.as_slice()) {
            ("check" | "moved" | "removed" | "import" | "language", _) if is_override => {
                return errors.push(overrides::not_overridable(&kind, &header));
            }
            ("language", _) => return errors.extend(language::check(body, header).err().unwrap_or_default()),
            ("terraform", _) => {
                return errors.extend(self.settings.add(body, header, is_override).err().unwrap_or_default());
            }
            ("locals", _) => return self.add_locals(body, is_override, errors),
            ("variable", [name]) => return self.add_variable(&name.text, body, header, is_override, errors),
            ("output", [name]) => (Subject::Output(name.text.clone()), &output::SCHEMA),
            ("module", [name]) => (Subject::Call(name.text.clone()), &call::SCHEMA),
            ("check", [name]) => (Subject::Check(name.text.clone()), &condition::CHECK),
            ("provider", [name]) => {
                errors.take(provider::check_local_name(&name.text, &name.span));
                (Subject::Provider(name.text.clone(), None), &provider::SCHEMA)
            }
            (_, [type_name, name]) => {
                let mode = [Mode::Data, Mode::Ephemeral, Mode::Action]
                    .into_iter()
                    .find(|mode| mode.keyword() == &*kind)
                    .unwrap_or(Mode::Managed);
                let resource = Resource { mode, type_name: type_name.text.clone(), name: name.text.clone() };
                (Subject::Resource(resource), resource::schema(mode))
            }
            _ => return self.unnamed.push(Block { kind, labels, body, header }),
        };
        let Some(mut content) = schema.read_partly(body, header, errors) else { return };
        if let Subject::Provider(_, alias) = &mut subject {
            let Some(written) = errors.take(take_alias(&mut content)) else { return };
            *alias = written;
        }
        errors.take(self.declare(subject, content, is_override));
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

    fn add_locals(&mut self, body: Body, is_override: bool, errors: &mut Diagnostics) {
        let Some(body) = errors.take(body.resolve_json_blocks(|_| None)) else { return };
        errors.extend(stray_blocks(&body));
        for local in body.attributes {
            errors.take(self.add_local(local, is_override));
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

    fn add_variable(&mut self, name: &Str, body: Body, header: Span, is_override: bool, errors: &mut Diagnostics) {
        let Some(content) = variable::SCHEMA.read_partly(body, header, errors) else { return };
        let what = format!("variable `{name}`");
        match self.module.variables.get_mut(name) {
            Some(base) if is_override => variable::apply_override(base, content, errors),
            Some(first) => {
                errors.push(duplicate(&what, &content.header, &first.header));
                variable::decode(name, content, errors);
            }
            None if is_override => errors.push(overrides::missing_base(&what, &content.header)),
            None => drop(self.module.variables.insert(name.clone(), variable::decode(name, content, errors))),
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
    fn add_named(&mut self, subject: Subject, content: Content, found: &mut Diagnostics) {
        match subject {
            Subject::Resource(resource) if resource.mode == Mode::Action => {
                let action = action::decode(resource, content, &self.module, found);
                found.take(action).into_iter().for_each(|action| self.add_resource(action, found));
            }
            Subject::Resource(resource) => {
                self.add_resource(resource::decode(resource, content, &self.module, found), found);
            }
            Subject::Output(name) => {
                self.module.outputs.extend(output::decode(name.clone(), content, found).map(|output| (name, output)));
            }
            Subject::Call(name) => {
                if let Some((call, source)) = call::decode(name.clone(), content, &mut self.module.late_errors, found) {
                    self.module.calls.insert(name.clone(), call);
                    self.sources.insert(name, source);
                }
            }
            Subject::Provider(name, alias) => provider::add_block(&mut self.module, name, alias, content, found),
            Subject::Check(name) => {
                let (check, data_sources) = condition::decode_check(name.clone(), content, found);
                self.module.checks.insert(name.clone(), check);
                for data in data_sources {
                    if let Some(block) = resource::decode_scoped(name.clone(), data, &self.module, found) {
                        self.add_resource(block, found);
                    }
                }
            }
        }
    }

    fn add_resource(&mut self, block: ResourceBlock, errors: &mut Diagnostics) {
        match self.module.resources.get(&block.resource) {
            Some(first) => errors.push(duplicate(&format!("`{}`", block.resource), &block.header, &first.header)),
            None => drop(self.module.resources.insert(block.resource.clone(), block)),
        }
    }

    fn add_unnamed(&mut self, block: Block, found: &mut Diagnostics) {
        match &*block.kind {
            "moved" => self.module.moved.extend(refactoring::decode_moved(block, found)),
            "removed" => self.module.removed.extend(refactoring::decode_removed(block, found)),
            _ => {
                let import = import::decode(block, &self.module, found);
                self.module.imports.extend(import);
            }
        }
    }
}
