//! Loading the root module, and from it every module that is called.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use settle_address::ModulePath;
use settle_syntax::{Diagnostic, Diagnostics, Span, parse_intact_items};
use settle_value::Value;

use crate::compatibility::Compatibility;
use crate::decode::{self, CallSource, HIDES_DEPRECATIONS, ParsedFile, Unlinked, fixed_flag};
use crate::early::{Caller, EarlyContext, EarlyScope, Site};
use crate::files::{ConfigFile, config_files, folder_entry, join};
use crate::{Config, Files, LooseConstraint, Module, ModuleCall, ModuleRequest, Variable, providers, query};

pub(crate) const DEFAULT_WORKSPACE: &str = "default";

const MAX_MODULE_DEPTH: usize = 64;

/// A few modules that each call the next twice would otherwise fill the memory.
const MAX_MODULE_CALLS: usize = 50_000;

/// [`load_in_workspace`], in the default one.
pub fn load(
    files: &dyn Files,
    inputs: &dyn Fn(&Variable) -> Option<Value>,
    diagnostics: &mut Diagnostics,
) -> Option<Config> {
    let named_folder = &settle_sys::as_the_shell_names(&files.root());
    load_in_workspace(files, inputs, Site { workspace: DEFAULT_WORKSPACE, named_folder }, diagnostics)
}

/// Reads a configuration. It returns nothing exactly if it has added errors to `diagnostics`.
///
/// `inputs` gives the values of root variables, and is asked only for those that the source of a module uses.
pub fn load_in_workspace(
    files: &dyn Files,
    inputs: &dyn Fn(&Variable) -> Option<Value>,
    site: Site<'_>,
    diagnostics: &mut Diagnostics,
) -> Option<Config> {
    load_from(files, (files.root_module(), None), inputs, site, &mut |_| Ok(()), diagnostics)
}

/// The same from any folder, with the place that names it. `adapt` may change the modules before they are linked.
pub(crate) fn load_from(
    files: &dyn Files,
    (folder, source): (&str, Option<&Span>),
    inputs: &dyn Fn(&Variable) -> Option<Value>,
    site: Site<'_>,
    adapt: &mut dyn FnMut(&mut Config) -> Result<(), Diagnostic>,
    diagnostics: &mut Diagnostics,
) -> Option<Config> {
    let mut loader = Loader::new(files, inputs, site);
    if let Some(root) = loader.read_folder(folder, source) {
        loader.add_tree(ModulePath::default(), root, None);
    }
    let Loader { mut config, diagnostics: mut found, provider_errors, .. } = loader;
    if !found.has_errors() && found.take(adapt(&mut config)).is_some() {
        found.extend(provider_errors);
        providers::link(&mut config, &mut found);
    }
    let is_valid = !found.has_errors();
    // A module that is called from several places would repeat its mistakes.
    let mut seen = HashSet::new();
    let place = |span: &Span| (span.file.name.clone(), span.range());
    diagnostics.extend(found.into_iter().filter(|one| seen.insert((one.summary.clone(), one.span().map(place)))));
    is_valid.then_some(config)
}

/// Reads the root module alone, which is enough to find the state. Its calls and providers are not linked.
pub fn load_root(files: &dyn Files, diagnostics: &mut Diagnostics) -> Option<Config> {
    // Nothing is evaluated here.
    let mut loader = Loader::new(files, &|_| None, Site { workspace: DEFAULT_WORKSPACE, named_folder: &files.root() });
    let root = loader.read_folder(files.root_module(), None);
    diagnostics.extend(loader.diagnostics);
    loader.config.modules.insert(ModulePath::default(), root.filter(|root| !root.has_errors)?.module);
    Some(loader.config)
}

/// The same as [`load_root`], with the source and the version of each call.
pub fn load_alone(
    files: &dyn Files,
    inputs: &dyn Fn(&Variable) -> Option<Value>,
    site: Site<'_>,
    diagnostics: &mut Diagnostics,
) -> Option<Config> {
    let mut loader = Loader::new(files, inputs, site);
    let root = loader.read_folder(files.root_module(), None);
    diagnostics.extend(loader.diagnostics);
    let Unlinked { mut module, sources, .. } = root.filter(|root| !root.has_errors)?;
    let origins: Vec<_> = {
        let scope = EarlyScope::new(&module, None, loader.early.clone());
        sources.values().map(|source| diagnostics.take(Origin::evaluate(source, &scope))).collect()
    };
    for (call, origin) in module.calls.values_mut().zip(origins) {
        let Origin { source, version, .. } = origin?;
        (call.source, call.version) = (source, version);
    }
    loader.config.modules.insert(ModulePath::default(), module);
    Some(loader.config)
}

struct Loader<'a> {
    files: &'a dyn Files,
    early: Rc<EarlyContext<'a>>,
    config: Config,
    /// Each folder is decoded once, however often it is called.
    folders: HashMap<String, Option<Unlinked>>,
    compatibility: Compatibility,
    diagnostics: Diagnostics,
    is_over_limit: bool,
    /// They count only if every module is sound: a faulty one may have lost the very declarations that they miss.
    provider_errors: Diagnostics,
}

impl<'a> Loader<'a> {
    fn new(files: &'a dyn Files, inputs: &'a dyn Fn(&Variable) -> Option<Value>, site: Site<'_>) -> Self {
        Self {
            files,
            early: Rc::new(EarlyContext::for_modules(inputs, files.root(), site)),
            config: Config { modules: BTreeMap::new(), files: BTreeMap::new() },
            folders: HashMap::new(),
            compatibility: Compatibility::default(),
            diagnostics: Diagnostics::default(),
            is_over_limit: false,
            provider_errors: Diagnostics::default(),
        }
    }

    fn add_tree(&mut self, path: ModulePath, unlinked: Unlinked, caller: Caller) {
        let Unlinked { mut module, sources, has_errors } = unlinked;
        let scope = EarlyScope::new(&module, caller, self.early.clone());
        if !has_errors {
            self.diagnostics.extend(scope.inconstant_arguments());
        }
        let mut origins = Vec::new();
        for (call, source) in module.calls.values().zip(sources.values()) {
            let (origin, child) = (Origin::evaluate(source, &scope), path.child(&call.name));
            // What a faulty module calls is still checked, but nothing is fetched for it.
            let origin = match has_errors && !source.is_fixed() {
                true => origin.ok(),
                false => self.diagnostics.take(origin),
            };
            let origin = origin.filter(|origin| !has_errors || is_local_source(&origin.source));
            if let Some(origin) = origin.as_ref().filter(|_| !self.is_over_limit) {
                match self.locate(&child, origin, &module.folder) {
                    Ok(folder) => self.add_call(child, call, &folder, &source.source.span, &scope),
                    Err(error) => self.diagnostics.push(error.or_at(&source.source.span)),
                }
            }
            origins.push(origin.unwrap_or_default());
        }
        drop(scope);
        for (call, Origin { source, version, .. }) in module.calls.values_mut().zip(origins) {
            (call.source, call.version) = (source, version);
        }
        self.config.modules.insert(path.clone(), module);
        let errors = decode::removals_still_declared_below(&self.config, &path);
        self.config.modules.entry(path).or_default().late_errors.plan.extend(errors);
    }

    fn locate(&mut self, path: &ModulePath, origin: &Origin, caller_folder: &str) -> Result<String, Diagnostic> {
        if is_local_source(&origin.source) {
            return Ok(join(caller_folder, &origin.source));
        }
        let request = ModuleRequest { path, source: &origin.source, version: origin.constraint.as_ref() };
        let folder = self.files.installed_module(&request)?;
        self.config.files.insert(folder_entry(path), folder.clone());
        Ok(folder)
    }

    fn add_call(&mut self, path: ModulePath, call: &ModuleCall, folder: &str, source: &Span, caller: &EarlyScope) {
        if caller.is_within(folder) {
            let error = Diagnostic::error(format!("the module in `{folder}` ends up calling itself")).at(source);
            return self
                .diagnostics
                .push(error.help("modules cannot be recursive, even with a `count` of zero: remove this call"));
        }
        if let Some(limit) = self.exceeded_limit(&path) {
            self.is_over_limit = true;
            let error = Diagnostic::error(limit).at(&call.header);
            return self
                .diagnostics
                .push(error.help("look for a link that leads a module back to itself, or flatten the modules"));
        }
        let Some(mut child) = self.read_folder(folder, Some(source)) else { return };
        let errors = argument_errors(call, &child.module);
        child.module.late_errors.validation.extend(errors);
        self.diagnostics.extend(child.module.imports.iter().map(|import| {
            let help = format!("move it to the root module, and start its address with `{path}`");
            Diagnostic::error("an `import` block must stand in the root module").at(&import.header).help(help)
        }));
        providers::receive(&path, &mut child.module, call, caller.module, &mut self.provider_errors);
        self.add_tree(path, child, Some((call, caller)));
    }

    fn exceeded_limit(&self, path: &ModulePath) -> Option<String> {
        if path.0.len() > MAX_MODULE_DEPTH {
            return Some(format!("modules are nested more than {MAX_MODULE_DEPTH} deep"));
        }
        (self.config.modules.len() >= MAX_MODULE_CALLS)
            .then(|| format!("there are more than {MAX_MODULE_CALLS} module calls"))
    }

    fn read_folder(&mut self, folder: &str, source: Option<&Span>) -> Option<Unlinked> {
        if let Some(known) = self.folders.get(folder) {
            return known.clone();
        }
        let mut found = Diagnostics::default();
        let mut files = self.parse_folder(folder, &mut found);
        let lists = source.is_none().then(|| query::read(self.files, &mut self.config, &mut files, &mut found));
        let objections = self.compatibility.check(&files, source.is_none());
        // A module for a later release may well use syntax that is unknown here.
        let mut module = if objections.has_errors() {
            found = Diagnostics::default();
            None
        } else {
            // An override may be meant for a block that could not be read.
            files.retain(|file| !file.is_override || !found.has_errors());
            decode::module(folder, folder == self.files.root_module(), files, &mut found)
        };
        found.extend(objections);
        if let Some((root, lists)) = module.as_mut().zip(lists) {
            query::add_lists(&mut root.module, lists, &mut found);
        }
        self.diagnostics.extend(found.map(|diagnostic| source.into_iter().fold(diagnostic, Diagnostic::or_at)));
        // Only a called module can be needed again.
        if source.is_some() {
            self.folders.insert(folder.to_owned(), module.clone());
        }
        module
    }

    fn parse_folder(&mut self, folder: &str, errors: &mut Diagnostics) -> Vec<ParsedFile> {
        let names = errors.take(self.files.list(folder).map_err(|error| {
            Diagnostic::error(format!("cannot read the module folder `{folder}`"))
                .detail(error.to_string())
                .help("check the path; a `source` starts from the folder of the module that it stands in")
        }));
        let parse = |file: ConfigFile| {
            let source = errors.take(self.files.read(&file.path))?;
            self.config.files.insert(file.path, source.text.clone());
            Some(ParsedFile { body: parse_intact_items(&source, errors)?, is_override: file.is_override })
        };
        config_files(folder, names.unwrap_or_default()).into_iter().filter_map(parse).collect()
    }
}

/// Whether a `source` is a path from the calling module, and so needs no installation.
pub fn is_local_source(source: &str) -> bool {
    ["./", "../", ".\\", "..\\"].iter().any(|prefix| source.starts_with(prefix))
}

/// The values of `source` and `version`.
#[derive(Default)]
struct Origin {
    source: String,
    version: Option<String>,
    constraint: Option<LooseConstraint>,
}

impl Origin {
    fn evaluate(CallSource { source, version }: &CallSource, scope: &EarlyScope) -> Result<Self, Diagnostics> {
        let mut errors = Diagnostics::default();
        let source_text = errors.take(scope.source_text(source));
        let version_text = version.as_ref().and_then(|version| errors.take(scope.version_text(version))?);
        let mut origin = Self { source: errors.into_result(source_text.unwrap_or_default())?, ..Self::default() };
        let is_local = is_local_source(&origin.source);
        if is_local {
            origin.source = origin.source.replace('\\', "/");
        }
        let Some((version, text)) = version.as_ref().zip(version_text) else { return Ok(origin) };
        if is_local {
            let error = Diagnostic::error("a module at a local path has no versions").at(&source.span);
            return Err(error.label(&version.span, "a version is asked for here").help("remove `version`").into());
        }
        let constraint = text.parse::<LooseConstraint>().map_err(|error| error.at(&version.span))?;
        Ok(Self { version: Some(text), constraint: Some(constraint), ..origin })
    }
}

fn argument_errors(call: &ModuleCall, child: &Module) -> Vec<Diagnostic> {
    let undeclared = call.arguments.values().filter(|argument| !child.variables.contains_key(&argument.name));
    let unknown = undeclared.filter(|it| &*it.name != HIDES_DEPRECATIONS || fixed_flag(it).is_none()).map(|argument| {
        if &*argument.name == HIDES_DEPRECATIONS {
            let error = Diagnostic::error(format!("`{HIDES_DEPRECATIONS}` must be a fixed bool"));
            return error.at(&argument.value.span).help("write `true` or `false`");
        }
        Diagnostic::error(format!("module `{}` has no variable `{}`", call.name, argument.name))
            .at(&argument.name_span)
            .suggest(&argument.name, child.variables.keys(), format!("remove it, or declare it in `{}`", child.folder))
    });
    let required = child.variables.values().filter(|variable| variable.default.is_none());
    let missing = required.filter(|variable| !call.arguments.contains_key(&variable.name)).map(|variable| {
        Diagnostic::error(format!("module `{}` requires the argument `{}`", call.name, variable.name))
            .at(&call.header)
            .label(&variable.header, "declared without a default")
            .help(format!("add `{} = …`", variable.name))
    });
    missing.chain(unknown).collect()
}
