//! The mistakes in a configuration that only a plan reports.

use std::collections::BTreeSet;

use settle_address::{ModulePath, ResourcePath};
use settle_config::Config;
use settle_syntax::Diagnostics;

use super::Planner;
use crate::Goal;

impl Planner<'_> {
    /// Comes after the walk. A destroy or a refresh evaluates few instances, so there the stored ones count, and
    /// those of blocks that surely have one.
    pub(super) fn late_mistakes(&self) -> Diagnostics {
        let (program, prior) = (&self.run.program, self.prior.borrow());
        let goes_by_state = self.options.goal != Goal::Normal;
        let stored = prior.objects.iter().filter(|(address, object)| {
            goes_by_state && self.selection.covers(&address.instance, object.dependencies.iter())
        });
        let mut blocks: BTreeSet<ResourcePath> = stored.map(|(address, _)| address.instance.path()).collect();
        if goes_by_state && !self.options.is_partial() && !blocks.is_empty() {
            let faulty = program.graph.resources.iter().filter(|(_, block)| block.instance_errors.has_errors());
            blocks.extend(faulty.map(|(path, _)| path).filter(|path| !may_be_empty(&program.config, path)).cloned());
        }
        let has_instance = |path: &ModulePath| {
            !self.walk.frames(path).is_empty() || blocks.iter().any(|block| block.module.0.starts_with(&path.0))
        };
        let mut errors = Diagnostics::default();
        for (path, module) in &program.config.modules {
            errors.extend(module.late_errors.plan.clone());
            if module.late_errors.instance.has_errors() && has_instance(path) {
                errors.extend(module.late_errors.instance.clone());
            }
        }
        // As in tofu, a destroy that reads nothing does not look at a block's arguments.
        let read =
            blocks.iter().filter(|_| !self.options.skip_refresh).filter_map(|it| program.graph.resources.get(it));
        errors.extend(read.flat_map(|block| block.instance_errors.clone()));
        errors
    }
}

fn may_be_empty(config: &Config, path: &ResourcePath) -> bool {
    config.calls_to(&path.module).any(|call| call.repetition.expression().is_some())
        || config.resource(path).and_then(|block| block.repetition.expression()).is_some()
}
