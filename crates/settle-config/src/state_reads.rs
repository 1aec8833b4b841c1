//! The states that a configuration reads through `terraform_remote_state`, as far as that shows before a plan.

use std::collections::BTreeSet;
use std::path::Path;
use std::rc::Rc;

use settle_address::{Mode, ModulePath};
use settle_syntax::Span;
use settle_value::{Type, Value};

use crate::early::{EarlyContext, EarlyScope, Site};
use crate::loader::DEFAULT_WORKSPACE;
use crate::{Config, Repetition, ResourceBlock, Variable};

/// Instances of blocks and modules. A plan finds the reads of any further ones.
const MOST_INSTANCES: usize = 2_000;

pub struct StateRead {
    pub backend: String,
    /// The arguments of the backend, or null.
    pub config: Value,
    pub workspace: String,
    pub header: Span,
}

#[derive(Default)]
pub struct StateReads {
    pub known: Vec<StateRead>,
    /// There may be others, which only a plan can tell.
    pub is_incomplete: bool,
}

struct Search<'a> {
    config: &'a Config,
    /// The modules that read a state, and those that lead to one.
    readers: BTreeSet<ModulePath>,
    instances: usize,
    found: StateReads,
}

type Repeat = Option<(&'static str, Value)>;

/// `folder` is the absolute path of the root module. `config` may lack the modules that it calls.
pub fn state_reads(
    config: &Config,
    inputs: &dyn Fn(&Variable) -> Option<Value>,
    folder: &Path,
    site: Site<'_>,
) -> StateReads {
    let reading = config.modules.iter().filter(|(_, module)| module.resources.values().any(ResourceBlock::reads_state));
    let with_callers = |path: &ModulePath| std::iter::successors(Some(path.clone()), |it| Some(it.parent()?.0));
    let readers = reading.flat_map(|(path, _)| with_callers(path)).collect();
    let mut search = Search { config, readers, instances: 0, found: StateReads::default() };
    search.found.is_incomplete = config.modules.len() == 1 && !config.root().calls.is_empty();
    let context = EarlyContext::for_modules(inputs, folder.into(), site);
    search.visit(&ModulePath::default(), &EarlyScope::new(config.root(), None, Rc::new(context)));
    search.found
}

impl ResourceBlock {
    pub fn reads_state(&self) -> bool {
        self.resource.mode == Mode::Data && self.provider.config.source.is_built_in()
    }
}

impl Search<'_> {
    fn visit(&mut self, path: &ModulePath, scope: &EarlyScope<'_>) {
        for block in scope.module.resources.values().filter(|block| block.reads_state()) {
            for repeat in self.instances_of(&block.repetition, scope) {
                match read_of(block, &scope.in_instance(repeat)) {
                    Some(read) => self.found.known.push(read),
                    None => self.found.is_incomplete = true,
                }
            }
        }
        for call in scope.module.calls.values() {
            let child = path.child(&call.name);
            let Some(module) = self.config.modules.get(&child).filter(|_| self.readers.contains(&child)) else {
                continue;
            };
            for repeat in self.instances_of(&call.repetition, scope) {
                self.visit(&child, &scope.in_instance(repeat).of_call(call, module));
            }
        }
    }

    fn instances_of(&mut self, repetition: &Repetition, scope: &EarlyScope<'_>) -> Vec<Repeat> {
        let instances = expand(repetition, scope).filter(|all| self.instances + all.len() <= MOST_INSTANCES);
        self.found.is_incomplete |= instances.is_none();
        self.instances += instances.as_ref().map_or(0, Vec::len);
        instances.unwrap_or_default()
    }
}

fn expand(repetition: &Repetition, scope: &EarlyScope<'_>) -> Option<Vec<Repeat>> {
    let each = |key, value: &Value| Some(("each", Value::object([("key", key), ("value", value.clone())])));
    match repetition {
        Repetition::Single => Some(vec![None]),
        Repetition::Enabled(expr) => {
            let is_enabled = scope.known_value(expr)?.convert(&Type::Bool).ok()?.as_bool()?;
            Some(vec![None; usize::from(is_enabled)])
        }
        Repetition::Count(expr) => {
            let count = scope.known_value(expr)?.convert(&Type::Number).ok()?.as_number()?.to_u64()?;
            let indices = (0..count).take(MOST_INSTANCES + 1);
            Some(indices.map(|index| Some(("count", Value::object([("index", Value::number(index))])))).collect())
        }
        Repetition::ForEach(expr) => {
            let collection = scope.known_value(expr)?;
            Some(match collection.entries() {
                Some(entries) => entries.iter().map(|(key, value)| each(Value::string(key.clone()), value)).collect(),
                None => collection.items()?.iter().map(|item| each(item.clone(), item)).collect(),
            })
        }
    }
}

fn read_of(block: &ResourceBlock, scope: &EarlyScope<'_>) -> Option<StateRead> {
    let argument = |name| match block.body.attribute(name) {
        Some(attribute) => scope.known_value(&attribute.value),
        None => Some(Value::null(Type::Dynamic)),
    };
    let workspace = argument("workspace")?.convert(&Type::String).ok()?;
    Some(StateRead {
        backend: argument("backend")?.as_str()?.to_owned(),
        config: argument("config")?,
        workspace: workspace.as_str().unwrap_or(DEFAULT_WORKSPACE).to_owned(),
        header: block.header.clone(),
    })
}
