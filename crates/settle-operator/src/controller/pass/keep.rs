//! Plans an object so that what its manifest omits stays as it is. Crossplane gets there by writing to the spec.

use std::collections::BTreeSet;

use settle_lifecycle::Decision;
use settle_lifecycle::single::{Instance, Proposal, Wish};
use settle_provider::{Block, Object};
use settle_state::Journal;
use settle_value::{Path, Step, Value};

use crate::controller::dossier::Dossier;
use crate::controller::managed::Policies;
use crate::controller::memory::Keeping;
use crate::controller::outcome::Attempt;
use crate::controller::request::Request;
use crate::fields::{self, Completion, Omission};
use crate::installed::Binding;

/// Crossplane puts these into the spec, so they are missing from every manifest as it was written.
const CROSSPLANES_TAGS: [&str; 3] = ["crossplane-kind", "crossplane-name", "crossplane-providerconfig"];
/// Holding one value can bring out the change of another.
const MOST_ROUNDS: usize = 3;

pub struct Drafting<'d> {
    pub kind: &'d Binding,
    pub instance: &'d Instance,
    pub journal: &'d dyn Journal,
    pub dossier: &'d Dossier,
    pub policies: Policies,
}

#[derive(Default)]
pub struct Outlines {
    /// Of what the manifest sets.
    pub stated: BTreeSet<String>,
    /// Of what it omits and is held, each with its path.
    pub held: Vec<(String, Path)>,
}

impl Drafting<'_> {
    pub async fn propose(&self, request: Request, current: Option<Object>) -> Attempt<(Proposal, Outlines)> {
        let (block, keeping) = (self.kind.block(), self.dossier.memory.borrow().keeping.clone());
        let is_late = initialises_late(self.kind, self.policies);
        if keeping.is_none() && !is_late {
            return Ok((self.plan(&request, Vec::new(), current).await?, Outlines::default()));
        }
        let (mut keeping, given) = (keeping.unwrap_or_default(), request.arguments(block)?.given);
        let stated = fields::stated(block, &given);
        // A spec that Crossplane has filled in says nothing of what its author has taken charge of.
        if !is_late {
            keeping.governed.extend(stated.iter().cloned());
        }
        let mut held = Vec::new();
        let proposal = match current {
            Some(current) => {
                let omissions = kept_omissions(&mut keeping, fields::omissions(block, &given, &current.value));
                let proposal = self.plan_keeping(request, current, &omissions, &mut keeping).await?;
                let is_held = |it: &Omission| !it.is_key && keeping.held.contains_key(&field_of(block, it));
                held.extend(omissions.into_iter().filter(is_held).map(|it| (it.outline, it.path)));
                proposal
            }
            None => self.plan(&with_held(request, &keeping), Vec::new(), None).await?,
        };
        self.dossier.memory.borrow_mut().keeping = Some(keeping);
        Ok((proposal, Outlines { stated, held }))
    }

    /// Only what the provider would change is held, since it treats an argument that is set differently in other ways.
    async fn plan_keeping(
        &self,
        mut request: Request,
        current: Object,
        omissions: &[Omission],
        keeping: &mut Keeping,
    ) -> Attempt<Proposal> {
        let (block, observed) = (self.kind.block(), &current.value);
        let field = |omission: &Omission| field_of(block, omission);
        let (mut held, mut free): (Vec<&Omission>, Vec<_>) =
            omissions.iter().partition(|omission| keeping.held.contains_key(&field(omission)));
        let paths = |held: &[&Omission]| held.iter().map(|omission| omission.path.clone()).collect();
        let mut proposal = self.plan(&request, paths(&held), Some(current.clone())).await?;
        // A tainted object has the plan of its successor.
        let is_tainted = matches!(proposal.decision, Decision::Replace(_)) && proposal.paths.is_empty();
        let completed = |request: &Request, proposal: &Proposal, keeps_zero| {
            let (mut request, is_kept) = (request.clone(), &|outline: &str| !keeping.governed.contains(outline));
            for (name, _) in
                observed.entries().into_iter().flatten().filter(|it| proposal.planned().get(it.0) != Some(it.1))
            {
                Completion { is_kept, keeps_zero }.fill(block, name, &mut request.spec["forProvider"], observed);
            }
            request
        };
        for _ in (0..MOST_ROUNDS).filter(|_| !is_tainted) {
            let count = held.len();
            held.extend(free.extract_if(.., |omission| is_threatened(&omission.path, observed, &proposal)));
            let fuller = completed(&request, &proposal, false);
            if held.len() == count && fuller.spec == request.spec {
                break;
            }
            (proposal, request) = (self.plan(&fuller, paths(&held), Some(current.clone())).await?, fuller);
        }
        let with_zeros = Some(completed(&request, &proposal, true)).filter(|it| !is_tainted && it.spec != request.spec);
        if let Some(fuller) = with_zeros
            && let Ok(accepted) = self.plan(&fuller, paths(&held), Some(current.clone())).await
        {
            (proposal, request) = (accepted, fuller);
        }
        keeping.held = held.iter().map(|omission| (field(omission), omission.value.clone())).collect();
        if matches!(proposal.decision, Decision::Replace(_)) && !held.is_empty() {
            return self.plan(&with_held(request, keeping), paths(&held), Some(current.clone())).await;
        }
        Ok(proposal)
    }

    async fn plan(&self, request: &Request, held: Vec<Path>, current: Option<Object>) -> Attempt<Proposal> {
        let arguments = request.arguments(self.kind.block())?;
        let fulfilled = self.dossier.memory.borrow().history.fulfilled().map(str::to_owned);
        let wish = Wish { config: arguments.config, initial: [arguments.initial, held].concat(), fulfilled };
        Ok(self.instance.propose(self.journal, current, wish).await?)
    }
}

/// As in `.rule[0].port`.
fn field_of(block: &Block, omission: &Omission) -> String {
    fields::field_path(block, &omission.path).replacen("spec.forProvider", "", 1)
}

fn initialises_late(kind: &Binding, policies: Policies) -> bool {
    policies.late_initialize && !kind.definition.is_own()
}

fn kept_omissions(keeping: &mut Keeping, mut omissions: Vec<Omission>) -> Vec<Omission> {
    let keys: BTreeSet<String> = omissions.iter().filter(|it| it.is_key).map(|it| it.outline.clone()).collect();
    let inherited = keeping.inherited.get_or_insert_with(|| keys.clone());
    inherited.retain(|key| keys.contains(key));
    omissions.retain(|omission| match omission.path.0.last() {
        Some(Step::Key(key)) => inherited.contains(&omission.outline) || CROSSPLANES_TAGS.contains(&&**key),
        _ => !keeping.governed.contains(&omission.outline),
    });
    omissions
}

/// Null is not an observed value: an import leaves it where the provider has a default, such as the days for which a
/// deleted secret can be restored. And a value that is planned as unknown is the provider's to decide.
fn is_threatened(path: &Path, observed: &Value, proposal: &Proposal) -> bool {
    let (before, after) = (observed.at(path).filter(|it| !it.is_null()), proposal.planned().at(path));
    match before {
        Some(before) => {
            after.is_none_or(|after| after.is_known() && after.without_deep_marks() != before.without_deep_marks())
        }
        None => {
            matches!(proposal.decision, Decision::Replace(_)) && proposal.paths.iter().any(|it| it.starts_with(path))
        }
    }
}

/// The request for a successor. A value is left out if the block that it was in has left the manifest.
fn with_held(mut request: Request, keeping: &Keeping) -> Request {
    for (field, value) in keeping.held.iter().filter(|(_, value)| !value.is_null()) {
        let block = field.rsplit_once("].").map(|(block, _)| format!("forProvider{block}]"));
        let is_set = |path: &str| fields::get(&request.spec, path).is_ok_and(|it| it.is_some());
        if block.is_none_or(|block| is_set(&block)) && !is_set(&format!("initProvider{field}")) {
            fields::set(&mut request.spec, &format!("initProvider{field}"), value.clone()).ok();
        }
    }
    request
}
