//! One evaluation of the configuration. Validation, plan and apply differ only in what they do with resources.

pub(crate) mod conditions;
mod console;
mod ephemeral;
mod examination;
pub(crate) mod expansion;
mod files;
pub(crate) mod frame;
mod functions;
pub(crate) mod named;
mod providers;
mod replay;
pub(crate) mod scope;
mod validate;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;
use std::rc::Rc;

use jiff::Timestamp;
use settle_address::{InstanceKey, ModuleInstance, ModulePath, ProviderInstance, ResourceInstance};
use settle_config::{Repetition, ResourceBlock};
use settle_lang::Environment;
use settle_lifecycle::{Connection, rules};
use settle_syntax::{Diagnostic, Diagnostics, Span};
use settle_value::{Marks, Str, Value};

use self::conditions::Checks;
use self::expansion::{Expansion, MOST_INSTANCES, Repeat};
use self::frame::Frame;
use crate::graph::{BoundResource, Node};
use crate::program::Declared;
use crate::{Fallible, Input, Run};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    Validate,
    Plan,
    Apply,
}

pub(crate) struct Walk<'e> {
    pub run: &'e Run,
    pub phase: Phase,
    /// Destroying and refreshing take the instances from the state, so unknown keys and unmet conditions do not stop them.
    pub is_lenient: bool,
    pub checks: Checks,
    /// An ephemeral or write-only value has been evaluated.
    pub has_unstorable: Cell<bool>,
    pub environment: Environment,
    /// It goes over a finished plan, and may start no provider.
    is_replay: bool,
    inputs: BTreeMap<Str, Input>,
    instance_count: Cell<u64>,
    instances: RefCell<HashMap<ResourceInstance, Wanted<'e>>>,
    files_read: RefCell<BTreeSet<PathBuf>>,
    frames: RefCell<HashMap<ModuleInstance, Rc<Frame<'e>>>>,
    frames_by_path: RefCell<HashMap<ModulePath, Vec<Rc<Frame<'e>>>>>,
    connections: RefCell<BTreeMap<ProviderInstance, Rc<Connection>>>,
}

/// One instance that the configuration asks for.
#[derive(Clone)]
pub(crate) struct Wanted<'e> {
    pub address: ResourceInstance,
    pub declared: Declared<'e>,
    pub frame: Rc<Frame<'e>>,
    pub repeat: Repeat,
}

impl<'e> Walk<'e> {
    pub fn new(run: &'e Run, phase: Phase, plan_time: Option<Timestamp>, inputs: BTreeMap<Str, Input>) -> Self {
        let environment = Environment {
            folder: run.inputs.folder.clone(),
            named_folder: run.inputs.named_folder.clone(),
            plan_time,
            is_applying: phase == Phase::Apply,
        };
        let (checks, has_unstorable, instance_count, instances, files_read, frames, frames_by_path, connections) =
            Default::default();
        let walk = Self {
            run,
            phase,
            is_lenient: false,
            checks,
            has_unstorable,
            environment,
            is_replay: false,
            inputs,
            instance_count,
            instances,
            files_read,
            frames,
            frames_by_path,
            connections,
        };
        walk.add_frame(Frame::new(ModuleInstance::default(), run.program.config.root(), Repeat::default()));
        walk
    }

    /// The value given for a variable of the root module.
    pub fn input(&self, name: &str) -> Option<&Value> {
        self.inputs.get(name).map(|input| &input.value)
    }

    fn add_frame(&self, frame: Frame<'e>) {
        let frame = Rc::new(frame);
        self.frames_by_path.borrow_mut().entry(frame.address.path()).or_default().push(frame.clone());
        self.frames.borrow_mut().insert(frame.address.clone(), frame);
    }

    pub fn frame(&self, address: &ModuleInstance) -> Option<Rc<Frame<'e>>> {
        self.frames.borrow().get(address).cloned()
    }

    pub fn frames(&self, module: &ModulePath) -> Vec<Rc<Frame<'e>>> {
        self.frames_by_path.borrow().get(module).cloned().unwrap_or_default()
    }

    /// Runs `evaluate` in every instance of a module, and keeps the errors of the first that fails.
    fn in_each_frame(&self, module: &ModulePath, evaluate: impl Fn(&Frame<'e>) -> Fallible<()>) -> Fallible<()> {
        self.frames(module).iter().try_for_each(|frame| {
            evaluate(frame).map_err(|errors| match frame.address.is_root() {
                true => errors,
                false => errors.map(|error| error.about(&frame.address)),
            })
        })
    }

    /// Evaluates a node that is not a resource. Returns false for a module whose instances are not known yet.
    pub fn evaluate(&self, node: &Node) -> Fallible<bool> {
        let module = node.module();
        match node {
            Node::Expand(path) => return self.expand_module(path),
            Node::Variable(_, name) => self.in_each_frame(module, |frame| self.evaluate_variable(frame, name))?,
            Node::Local(_, name) => self.in_each_frame(module, |frame| self.evaluate_local(frame, name))?,
            Node::Output(_, name) => self.in_each_frame(module, |frame| self.evaluate_output(frame, name))?,
            Node::Check(_, name) => self.in_each_frame(module, |frame| self.evaluate_check(frame, name))?,
            Node::Provider(address) => match self.in_each_frame(module, |frame| self.evaluate_provider(frame, address))
            {
                Err(_) if self.is_idle_test_provider(address) => {}
                evaluated => evaluated?,
            },
            Node::Resource(_) | Node::Triggers(_) | Node::Close(_) => {}
        }
        Ok(true)
    }

    fn expand_module(&self, path: &ModulePath) -> Fallible<bool> {
        let config = &self.run.program.config;
        let Some(((parent, name), call)) = path.parent().zip(config.call(path)) else { return Ok(true) };
        let callers = self.frames(&parent);
        let expansions = callers.iter().map(|frame| self.expansion(&call.repetition, frame, &call.header));
        let expansions = expansions.collect::<Fallible<Vec<_>>>()?;
        let mut is_known = true;
        for (frame, expansion) in callers.iter().zip(expansions) {
            is_known &= expansion.is_known();
            for (key, repeat) in self.instances_of(&expansion, &call.repetition) {
                let called = Frame::new(frame.address.child(name, key), &config.modules[path], repeat);
                let trial = self.run.trial().filter(|_| self.phase != Phase::Validate);
                match trial.and_then(|trial| trial.module_outputs(&called.address)) {
                    Some(outputs) => self.add_overridden_frame(called, &outputs),
                    None => self.add_frame(called),
                }
            }
            frame.set_call(name, expansion);
        }
        Ok(is_known)
    }

    /// Nested modules multiply, so the limit on instances is on their sum.
    fn expansion(&self, repetition: &Repetition, frame: &Frame<'e>, header: &Span) -> Fallible<Expansion> {
        let expansion = Expansion::of(repetition, &self.scope(frame))?;
        self.instance_count.update(|count| count + expansion.size());
        if self.instance_count.get() > MOST_INSTANCES {
            let error =
                Diagnostic::error(format!("there are more than {MOST_INSTANCES} instances of resources and modules"));
            return Err(error.at(header).help("lower a `count`, or split the configuration").into());
        }
        Ok(expansion)
    }

    /// The instances of a block in one module instance. `None` while its keys are unknown.
    pub fn expand(&self, frame: &Rc<Frame<'e>>, declared: Declared<'e>) -> Fallible<Option<Vec<Wanted<'e>>>> {
        let ResourceBlock { resource, repetition, .. } = declared.block;
        let expansion = self.expansion(repetition, frame, &declared.block.header)?;
        let wanted = self.instances_of(&expansion, repetition).into_iter().map(|(key, repeat)| {
            let address = ResourceInstance { module: frame.address.clone(), resource: resource.clone(), key };
            Wanted { address, declared, frame: frame.clone(), repeat }
        });
        let wanted = (expansion.is_known() || self.phase == Phase::Validate).then(|| wanted.collect::<Vec<_>>());
        self.instances.borrow_mut().extend(wanted.iter().flatten().map(|it| (it.address.clone(), it.clone())));
        frame.set_resource(resource, expansion, declared.bound.ty.block().ty());
        Ok(wanted)
    }

    /// An instance that an expansion has yielded.
    pub fn instance(&self, address: &ResourceInstance) -> Option<Wanted<'e>> {
        self.instances.borrow().get(address).cloned()
    }

    /// The addresses of all that the expansions have yielded.
    pub fn addresses(&self) -> Vec<ResourceInstance> {
        self.instances.borrow().keys().cloned().collect()
    }

    /// Validation looks at one stand-in for all instances, so that it finds mistakes even where there are none.
    fn instances_of(&self, expansion: &Expansion, repetition: &Repetition) -> Vec<(InstanceKey, Repeat)> {
        match self.phase {
            Phase::Validate => vec![(InstanceKey::Single, Repeat::stand_in(repetition))],
            _ => expansion.instances(),
        }
    }

    /// The arguments of an instance. Only write-only ones may be ephemeral, unless the resource itself is.
    pub fn arguments(&self, wanted: &Wanted<'e>) -> Fallible<Value> {
        let BoundResource { ty, body, instance_errors, .. } = wanted.declared.bound;
        if self.phase != Phase::Validate {
            instance_errors.clone().into_result(())?;
        }
        let config = body.evaluate(ty.block(), &self.instance_scope(wanted, None))?;
        self.run.runtime.learn_secrets(&config);
        let write_only = ty.block().paths_where(&config, |attribute| attribute.write_only);
        let sets_write_only = write_only.iter().any(|path| config.at(path).is_some_and(|value| !value.is_null()));
        self.has_unstorable.update(|seen| seen || sets_write_only || ty.kind == settle_provider::Kind::Ephemeral);
        if ty.kind != settle_provider::Kind::Ephemeral && config.deep_marks().contains(Marks::EPHEMERAL) {
            let stored = rules::marks::storable(ty.block(), &config).paths_marked(Marks::EPHEMERAL);
            let leak = |path: &settle_value::Path| {
                Diagnostic::error(format!("`{path}` is stored in the state, so it cannot take an ephemeral value"))
                    .at(body.span_of(path))
                    .help("use a write-only argument, or remove the value with `ephemeralasnull`")
            };
            stored.iter().map(leak).collect::<Diagnostics>().into_result(())?;
        }
        Ok(config)
    }
}

impl Wanted<'_> {
    /// Makes the instance's value available to expressions.
    pub fn publish(&self, value: Value) {
        self.frame.set_instance(&self.address.resource, self.address.key.clone(), value);
    }

    /// Names this instance in the errors of a result.
    pub fn blame<T>(&self, result: Fallible<T>) -> Fallible<T> {
        result.map_err(|errors| errors.map(|error| error.or_at(&self.declared.block.header).about(&self.address)))
    }
}
