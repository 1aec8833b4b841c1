//! What a plan's changes are computed from.

use std::collections::BTreeSet;

use settle_address::{ModulePath, ResourcePath};
use settle_converge::differing_paths;
use settle_value::Str;

use crate::graph::{Node, Read};
use crate::{Action, Plan, Program};

impl Program {
    /// The resources, with the attribute where a reference names one, that the plan's changed values come from.
    pub fn attributes_behind(&self, plan: &Plan) -> BTreeSet<(ResourcePath, Option<Str>)> {
        let graph = &self.graph;
        let mut reads: BTreeSet<Read> = BTreeSet::new();
        for change in plan.changes.iter().filter(|change| change.action != Action::NoOp && !change.after.is_null()) {
            let Some(resource) = graph.resources.get(&change.address.instance.path()) else { continue };
            let paths = differing_paths(&change.before, &change.after);
            let differs = |name: &Str| paths.iter().any(|path| path.0.first().is_none_or(|it| it.name() == Some(name)));
            reads.extend(resource.reads.iter().filter(|(name, _)| differs(name)).flat_map(|(_, it)| it).cloned());
        }
        let outputs = plan.outputs.iter().filter(|(_, output)| output.action != Action::NoOp);
        let outputs = outputs.filter_map(|(name, _)| graph.id(&Node::Output(ModulePath::default(), name.clone())));
        reads.extend(outputs.map(|node| Read { node, attribute: None }));
        let origins = graph.origins(&reads).into_iter();
        origins.filter_map(|read| Some((graph.resource_at(read.node)?.clone(), read.attribute.clone()))).collect()
    }
}
