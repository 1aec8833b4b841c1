//! Addresses in a view of several stacks, as in `network:module.vpc.aws_vpc.main`. The stack is the first step of the
//! module's path. No such address is parsed or stored.

use settle_value::Str;

use crate::{InstanceKey, ModuleInstance, ModulePath, ResourceInstance, ResourcePath, Target};

/// No module's name has it.
const MARK: char = ':';

pub fn is_stack_step(step: &str) -> bool {
    step.ends_with(MARK)
}

fn step_of(stack: &str) -> Str {
    format!("{stack}{MARK}").into()
}

impl ModulePath {
    pub fn in_stack(&self, stack: &str) -> Self {
        Self([step_of(stack)].into_iter().chain(self.0.iter().cloned()).collect())
    }
}

impl ModuleInstance {
    pub fn in_stack(&self, stack: &str) -> Self {
        Self([(step_of(stack), InstanceKey::Single)].into_iter().chain(self.0.iter().cloned()).collect())
    }

    pub fn stack(&self) -> Option<&str> {
        self.0.first()?.0.strip_suffix(MARK)
    }

    /// Whether a `module` block makes it, as none does the root module of a stack.
    pub fn is_called(&self) -> bool {
        self.0.last().is_some_and(|(step, _)| !is_stack_step(step))
    }
}

impl ResourcePath {
    pub fn in_stack(&self, stack: &str) -> Self {
        Self { module: self.module.in_stack(stack), resource: self.resource.clone() }
    }
}

impl ResourceInstance {
    pub fn in_stack(&self, stack: &str) -> Self {
        Self { module: self.module.in_stack(stack), ..self.clone() }
    }
}

impl Target {
    pub fn in_stack(&self, stack: &str) -> Self {
        match self {
            Target::Module(module) => Target::Module(module.in_stack(stack)),
            Target::Resource(instance) => Target::Resource(instance.in_stack(stack)),
        }
    }
}
