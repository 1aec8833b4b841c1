//! Where a trail leaves one stack through its outputs, and enters another through a `terraform_remote_state`.

use std::collections::BTreeMap;

use settle_address::{ModuleInstance, ResourceInstance, Target};
use settle_value::{Marks, Path, Step, Str};

use super::arguments::Finding;
use super::leads::{Lead, Origin, Trace};
use super::leaves::{self, Leaf};
use super::model::{CauseKind, Link, Reading};
use super::question::Pick;
use super::trace::{Asked, Tracer};
use crate::Action;

/// For each instance that reads another stack's state, the places at which that stack's plan changes its outputs.
pub(super) type Incoming = BTreeMap<ResourceInstance, Vec<Path>>;

/// By the instance and the names that lead into its outputs, the position of a reading that stands in for them.
pub(super) type Crossings = BTreeMap<(ResourceInstance, Vec<Str>), usize>;

#[derive(Default)]
pub(super) struct Border {
    pub crossings: Crossings,
    /// The path of each difference begins with the name of an output.
    pub exports: Vec<Link>,
}

/// Whether one may lie within the other.
pub(super) fn is_along(path: &Path, names: &[Str]) -> bool {
    path.0.iter().map_while(Step::name).zip(names).all(|(step, name)| step == name)
}

impl<'e> Tracer<'e> {
    /// `picks` lead into the value of `address`, which has no key if the whole block is read.
    pub fn through_state(&self, address: &ResourceInstance, picks: &[Pick]) -> Option<Trace<'e>> {
        let incoming = self.incoming.filter(|incoming| !incoming.is_empty())?;
        let mut names = picks.iter().map_while(|pick| if let Pick::Name(name) = pick { Some(name) } else { None });
        if names.next().is_some_and(|attribute| &**attribute != "outputs") {
            return None;
        }
        let (names, target): (Vec<Str>, _) = (names.cloned().collect(), Target::Resource(address.clone()));
        let readers = incoming.range(address..).take_while(|(reader, _)| target.contains(reader));
        let changed = readers.filter(|(_, paths)| paths.iter().any(|path| is_along(path, &names)));
        Some(Trace::all(changed.map(|(reader, _)| self.crossing(reader, &names)))).filter(|trace| !trace.is_empty())
    }

    fn crossing(&self, reader: &ResourceInstance, names: &[Str]) -> Trace<'e> {
        let reading = *self.crossings.borrow_mut().entry((reader.clone(), names.to_vec())).or_insert_with(|| {
            let all = &mut self.readings.borrow_mut().all;
            all.push(Reading { address: reader.clone(), attribute: None, changes: Vec::new() });
            all.len() - 1
        });
        Trace::certainly(Lead::new(CauseKind::Edit, Origin::Reading(reading)))
    }

    pub fn why_outputs_change(&self) -> Vec<Finding<'e>> {
        let Some(context) = &self.module(&ModuleInstance::default()) else { return Vec::new() };
        let mut findings = Vec::new();
        for (name, output) in &context.frame.module.outputs {
            let Some(change) = self.plan.outputs.get(name).filter(|it| it.action != Action::NoOp) else { continue };
            let (path, label) = (Path::default().join(Step::Attribute(name.clone())), format!("output.{name}"));
            let follow = |leaf: Leaf| {
                let asked = Asked { expr: &output.value, context, path: &leaf.picks, was: &leaf.was };
                let trace = self.named(&label, &label.as_str().into(), asked);
                Finding::of(leaf, trace)
            };
            let marks = if change.was_sensitive || change.is_sensitive { Marks::SENSITIVE } else { Marks::default() };
            let [before, after] = [&change.before, &change.after].map(|side| side.clone().with_marks(marks));
            findings.extend(leaves::differing(&path, &before, &after).into_iter().map(follow));
        }
        findings
    }
}
