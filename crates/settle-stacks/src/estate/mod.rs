//! The stacks under the working folder and their order, from the files alone.

mod candidate;
mod changed;
mod discovery;
mod git;
mod gleaning;
mod rules;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use settle_address::{Mode, Resource};
use settle_backend::OnBackendWait;
use settle_config::Config;
use settle_project::places::{self, Place};
use settle_project::{Destination, Parameters, RootFolder, SETTINGS_FILE, VariableSource};
use settle_state::State;
use settle_syntax::{Diagnostic, Diagnostics, SourceFile};
use settle_value::Str;

use self::discovery::Tree;
use self::gleaning::Texts;
use self::rules::{Provisions, Rules};
use crate::names::{path_from_stack, span_from_top, upwards, way_to};
use crate::order::{Need, Order};

pub struct Estate {
    pub stacks: BTreeMap<String, Stack>,
    pub order: Order,
    /// Those that `-changed` has left out.
    pub left_out: BTreeMap<String, Stack>,
    /// Each `settle.hcl` that it goes by, by folder.
    settings: BTreeMap<String, Arc<SourceFile>>,
}

pub struct Stack {
    pub root: Rc<RootFolder>,
    /// Of its state, if that can be told.
    pub place: Option<Place>,
    /// It may read states that only a plan can tell.
    pub has_hidden_reads: bool,
    pub independent_of: BTreeSet<String>,
    /// For `init`, from its own folder.
    pub backend_config: Vec<String>,
    pub(crate) inheritance: Inheritance,
}

/// What a stack has from the `settle.hcl` files around it. The paths start from the stack.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Inheritance {
    pub var_files: Vec<String>,
    /// The name and the text of each file above it, the nearest first.
    pub settings: Vec<(String, String)>,
}

/// What every stack is given.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    /// The working folder, with the parameters of the run.
    pub top: &'a RootFolder,
    pub on_backend_wait: &'a dyn Fn(&str) -> OnBackendWait,
}

impl Stack {
    /// The types that its `import` blocks lead to, but for the blocks that have objects already.
    pub(crate) fn types_to_import(&self, existing: &BTreeSet<Resource>) -> BTreeSet<Str> {
        let block = |(type_name, name): (String, String)| Resource {
            mode: Mode::Managed,
            type_name: type_name.into(),
            name: name.into(),
        };
        let targets: Vec<Resource> = Texts::of(&self.root.path).import_targets().map(block).collect();
        targets.into_iter().filter(|block| !existing.contains(block)).map(|block| block.type_name).collect()
    }
}

/// The blocks that have objects, in whichever module.
pub(crate) fn blocks_in(state: &State) -> BTreeSet<Resource> {
    state.objects.keys().map(|address| address.instance.resource.clone()).collect()
}

impl Estate {
    /// With `changed`, a git revision, it has only the stacks that have changed since, and those that follow them.
    pub fn survey(surroundings: Surroundings<'_>, changed: Option<&str>) -> Result<Self, Diagnostics> {
        let top = surroundings.top;
        check_parameters(top)?;
        let tree = Tree::under(top);
        let rules = Rules::read(&top.path, &tree.with_settings)?;
        let variables = tree.root_modules(top, &rules, |name| {
            let inheritance = Inheritance { var_files: rules.var_files_of(name), settings: Vec::new() };
            root_of(surroundings, name, &inheritance, Arc::default())
        });
        if variables.is_empty() {
            let error = Diagnostic::error(format!("there is no root module under {}", top.path.display()));
            return Err(error
                .help("run it above the folders with .tf files, or name them in `stack` blocks of settle.hcl")
                .into());
        }
        let mut provisions = rules.provisions(&top.path, &variables.keys().cloned().collect())?;
        let declared = Arc::new(variables.values().flatten().flatten().cloned().collect());
        if variables.values().all(Option::is_some) {
            check_variables(top, &declared)?;
        }
        let mut estate = Self {
            stacks: BTreeMap::new(),
            order: Order::of(variables.keys().cloned()),
            left_out: BTreeMap::new(),
            settings: rules.files.clone(),
        };
        let (mut configs, mut reads) = (BTreeMap::new(), Vec::new());
        for name in variables.into_keys() {
            let Provisions { var_files, backend_config, depends_on, independent_of } =
                provisions.remove(&name).unwrap_or_default();
            let inheritance = Inheritance { var_files, settings: rules.files_above(&name) };
            let root = root_of(surroundings, &name, &inheritance, declared.clone());
            let config = root.config().or_else(|_| root.root_config()).ok();
            let read = config.as_ref().map(|config| places::read_by(&root, config));
            let has_hidden_reads = read.as_ref().is_none_or(|read| read.is_incomplete);
            reads
                .extend(read.into_iter().flat_map(|read| read.places).map(|(place, span)| (name.clone(), place, span)));
            for (earlier, span) in depends_on {
                estate.order.add(&name, &earlier, Need::Declared(span));
            }
            let place = places::of_own_state(&root, config.as_ref());
            // The command that follows reads the files again, and has the same to say of them.
            root.warnings.take();
            configs.insert(name.clone(), config);
            estate
                .stacks
                .insert(name, Stack { root, place, has_hidden_reads, independent_of, backend_config, inheritance });
        }
        for (reader, place, span) in reads {
            estate.note_read(&reader, &place, Some(span_from_top(&reader, &span)));
        }
        tree.warn_of_abandoned_states(top, &rules, |place| estate.owner_of(place).is_some());
        if let Some(revision) = changed {
            estate.keep_changed(top, revision, &configs)?;
        }
        Ok(estate)
    }

    /// The stacks of a saved plan. `declared` has the variables of them all.
    pub(crate) fn of(
        surroundings: Surroundings<'_>,
        stacks: BTreeMap<String, Inheritance>,
        declared: BTreeSet<Str>,
    ) -> Result<Self, Diagnostic> {
        check_parameters(surroundings.top)?;
        let (order, declared) = (Order::of(stacks.keys().cloned()), Arc::new(declared));
        let stack = |(name, inheritance): (String, Inheritance)| {
            let root = root_of(surroundings, &name, &inheritance, Arc::clone(&declared));
            let place = places::of_own_state(&root, root.root_config().ok().as_ref());
            root.warnings.take();
            let (independent_of, backend_config) = Default::default();
            (name, Stack { root, place, has_hidden_reads: false, independent_of, backend_config, inheritance })
        };
        Ok(Self {
            stacks: stacks.into_iter().map(stack).collect(),
            order,
            left_out: BTreeMap::new(),
            settings: BTreeMap::new(),
        })
    }

    /// The stack whose state is at a place.
    pub fn owner_of(&self, place: &str) -> Option<&str> {
        let is_there = |stack: &Stack| stack.place.as_ref().is_some_and(|own| own.text == place);
        self.stacks.iter().find(|(_, stack)| is_there(stack)).map(|(name, _)| name.as_str())
    }

    /// The stack that `reader` has to wait for, since it reads the state at `place`.
    pub fn awaited_for(&self, reader: &str, place: &str) -> Option<&str> {
        let is_ignored = |owner: &&str| self.stacks.get(reader).is_some_and(|it| it.independent_of.contains(*owner));
        self.owner_of(place).filter(|owner| !is_ignored(owner))
    }

    fn note_read(&mut self, reader: &str, place: &str, block: Option<settle_syntax::Span>) {
        if let Some(owner) = self.awaited_for(reader, place).map(str::to_owned) {
            self.order.add(reader, &owner, Need::State(block));
        }
    }

    /// Whether a `settle.hcl` that bears on a stack is no longer as it was read.
    pub(crate) fn has_outdated_settings(&self, top: &Path, stack: &str) -> bool {
        upwards(stack).any(|folder| {
            let current = SourceFile::read(&top.join(folder).join(SETTINGS_FILE), SETTINGS_FILE).ok();
            current.as_ref().map(|file| &file.text) != self.settings.get(folder).map(|file| &file.text)
        })
    }

    /// What must hold before any state is opened.
    pub fn check(&self) -> Result<(), Diagnostic> {
        let sure = self
            .stacks
            .iter()
            .chain(&self.left_out)
            .filter_map(|(name, it)| Some((name, it.place.as_ref().filter(|it| it.is_sure)?)));
        check_distinct_states(sure.map(|(name, place)| (name.as_str(), place.text.clone())))?;
        self.order.check_for_cycle()
    }

    fn keep_changed(
        &mut self,
        top: &RootFolder,
        revision: &str,
        configs: &BTreeMap<String, Option<Config>>,
    ) -> Result<(), Diagnostic> {
        let files = git::changed_files(&top.path, revision)?;
        let mut chosen = changed::stacks(top, &self.stacks, configs, &files);
        if !chosen.is_empty() {
            chosen.extend(self.stacks.iter().filter(|(_, it)| it.has_hidden_reads).map(|(name, _)| name.clone()));
        }
        let chosen = self.order.with_followers(&chosen);
        self.keep(&chosen);
        Ok(())
    }

    /// Leaves out the stacks that cannot bear on the plan of this one.
    pub fn keep_what_leads_to(&mut self, stack: &str) {
        let chosen: BTreeSet<String> =
            self.order.before([stack]).into_iter().chain([stack]).map(str::to_owned).collect();
        if !self.stacks.iter().any(|(name, it)| it.has_hidden_reads && chosen.contains(name)) {
            self.keep(&chosen);
        }
    }

    fn keep(&mut self, chosen: &BTreeSet<String>) {
        self.order.retain(chosen);
        self.left_out.extend(self.stacks.extract_if(.., |name, _| !chosen.contains(name)));
    }
}

/// Each would take the other's objects for its own, and destroy them.
pub fn check_distinct_states<'a>(places: impl Iterator<Item = (&'a str, String)>) -> Result<(), Diagnostic> {
    let mut owners = BTreeMap::new();
    for (name, place) in places {
        if let Some(other) = owners.insert(place.clone(), name) {
            let error = Diagnostic::error(format!("the stacks {other} and {name} have the same state, {place}"));
            return Err(error.help(
                "give each a state of its own, or set `exclude = true` for one in a `stack` block of settle.hcl",
            ));
        }
    }
    Ok(())
}

fn root_of(
    Surroundings { top, on_backend_wait }: Surroundings<'_>,
    name: &str,
    Inheritance { var_files, settings }: &Inheritance,
    declared_elsewhere: Arc<BTreeSet<Str>>,
) -> Rc<RootFolder> {
    let given = top.parameters.variables.iter().map(|source| match source {
        VariableSource::File(file) => VariableSource::File(path_from_stack(name, file)),
        value => value.clone(),
    });
    let outer_settings = settings.iter().map(|(name, text)| SourceFile::new(name, text)).collect();
    let variables = var_files.iter().cloned().map(VariableSource::File).chain(given).collect();
    let parameters = Parameters { variables, declared_elsewhere, outer_settings, ..top.parameters.clone() };
    // `path.cwd` is what it is for someone who goes there and runs the stack alone.
    let (way, stop) = (way_to(name), top.stop.child_token());
    let from = |start: &Path| start.components().chain(way.components()).collect::<std::path::PathBuf>();
    let mut root = RootFolder::new(from(&top.path), from(&top.path), parameters, stop);
    (root.named_path, root.named_start_folder) = (from(&top.named_path), from(&top.named_path));
    Rc::new(root.reached_by(way).reporting_outages(on_backend_wait(name)))
}

fn check_parameters(top: &RootFolder) -> Result<(), Diagnostic> {
    if top.parameters.state_file.is_some() || top.parameters.destination != Destination::default() {
        let error = Diagnostic::error("-state, -state-out and -backup name one file, and each stack has its own state");
        return Err(error.help("leave them out, or run one stack with -chdir"));
    }
    if top.data_folder().is_absolute() {
        let error = Diagnostic::error("TF_DATA_DIR is an absolute path, which the stacks would share");
        return Err(error.help("give a relative path, which starts from each stack"));
    }
    Ok(())
}

fn check_variables(top: &RootFolder, declared: &BTreeSet<Str>) -> Result<(), Diagnostic> {
    for source in &top.parameters.variables {
        if let VariableSource::Value(assignment) = source
            && let Some((name, _)) = assignment.split_once('=').filter(|(name, _)| !declared.contains(*name))
        {
            let error = Diagnostic::error(format!("-var sets `{name}`, which no stack declares"));
            return Err(error.suggest(name, declared, "remove the value, or declare the variable"));
        }
    }
    Ok(())
}
