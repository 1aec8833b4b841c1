//! Acting on what the plans of different stacks want of one remote object.

use settle_engine::{Clash, Owned, Party, Plan, Ruling, Run, rulings};
use settle_syntax::{Diagnostic, Diagnostics, SourceFile, Span};

use crate::joint::{JointPlan, Planned, Planning};
use crate::names::{path_from_stack, span_from_top};
use crate::order::Need;

/// Blocks rivals, keeps what another stack has too, and has a stack that creates an object wait for its deletion.
pub(crate) fn settle(joint: &mut JointPlan) {
    let planned = || joint.stacks.iter().filter_map(|(name, it)| Some((name, it.planned()?)));
    let names: Vec<String> = planned().map(|(name, _)| name.clone()).collect();
    let parties: Vec<_> = planned().map(|(name, it)| Party { name, run: &it.run, stakes: &it.plan.stakes }).collect();
    for ruling in rulings(&parties) {
        let (blocked, clash) = match ruling {
            Ruling::Kept { leaving, keeper } => {
                planned_mut(joint, &names[leaving.party])
                    .into_iter()
                    .for_each(|it| it.plan.keep_for(&leaving, keeper.clone()));
                continue;
            }
            Ruling::Shared { diagnostic, places, owners } => {
                let diagnostic = with_places(diagnostic, places, &names, |span| span);
                let is_fight = diagnostic.is_error();
                joint.diagnostics.push(diagnostic);
                if is_fight { (owners, Clash::Values) } else { continue }
            }
            Ruling::Succession { leaving, coming } => {
                let (first, second) = (&names[leaving.party], &names[coming.party]);
                if joint.order.add_if_possible(second, first, Need::Succession) {
                    continue;
                }
                joint.diagnostics.push(wrong_order(&leaving, &coming, first));
                (vec![leaving, coming], Clash::Order)
            }
        };
        for owner in &blocked {
            if let Some(Planned { run, plan, .. }) = planned_mut(joint, &names[owner.party]) {
                plan.block(run, owner.party, &blocked, clash);
            }
        }
    }
}

/// The same for one stack that is planned while the others go their ways, so that none of those can be held back.
/// `is_in_order` tells whether the first of two stacks makes its changes before the second.
pub(crate) fn settle_late<'a>(
    (name, run, plan): (&str, &Run, &mut Plan),
    others: impl Iterator<Item = Party<'a>>,
    is_in_order: impl Fn(&str, &str) -> bool,
) -> Diagnostics {
    let mut parties = vec![Party { name, run, stakes: &plan.stakes }];
    others.filter(|other| other.name != name).for_each(|other| parties.push(other));
    let names: Vec<String> = parties.iter().map(|party| party.name.to_owned()).collect();
    let (is_own, mut diagnostics) = (|owner: &Owned| owner.party == 0, Diagnostics::default());
    for ruling in rulings(&parties) {
        match ruling {
            Ruling::Kept { leaving, keeper } if is_own(&leaving) => plan.keep_for(&leaving, keeper),
            Ruling::Shared { diagnostic, places, owners } if diagnostic.is_error() && owners.iter().any(is_own) => {
                let from_stack = |span: Span| {
                    span.in_copy(&SourceFile::new(path_from_stack(name, &span.file.name), span.file.text.as_str()))
                };
                diagnostics.push(with_places(diagnostic, places, &names, from_stack));
                plan.block(run, 0, &owners, Clash::Values);
            }
            Ruling::Succession { leaving, coming } => {
                let (first, second) = (&names[leaving.party], &names[coming.party]);
                if (is_own(&leaving) || is_own(&coming)) && !is_in_order(first, second) {
                    diagnostics.push(wrong_order(&leaving, &coming, first));
                    plan.block(run, 0, &[leaving, coming], Clash::Order);
                }
            }
            Ruling::Kept { .. } | Ruling::Shared { .. } => {}
        }
    }
    diagnostics
}

fn planned_mut<'a>(joint: &'a mut JointPlan, name: &str) -> Option<&'a mut Planned> {
    if let Planning::Planned(planned) = joint.stacks.get_mut(name)? { Some(planned) } else { None }
}

fn with_places(
    diagnostic: Diagnostic,
    places: Vec<(usize, Span, String)>,
    names: &[String],
    moved: impl Fn(Span) -> Span,
) -> Diagnostic {
    places
        .into_iter()
        .fold(diagnostic, |it, (party, span, name)| it.label(&moved(span_from_top(&names[party], &span)), name))
}

fn wrong_order(leaving: &Owned, coming: &Owned, first: &str) -> Diagnostic {
    let summary = format!(
        "{} would be created before {}, which is the same remote object, is deleted",
        coming.name, leaving.name
    );
    Diagnostic::error(summary).help(format!(
        "to keep the object, take it over with an `import` block; to make it anew, first apply {first} alone"
    ))
}
