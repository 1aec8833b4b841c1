//! Leaves out of a configuration what its provider does just as well without. Schemas tell no defaults, so it is tried.

use settle_provider::{Changed, Object, PlanRequest, Problem, Provider, Reply};
use settle_value::{Path, Value};

use super::Subject;
use crate::Fallible;
use crate::pool::gate::Traffic;
use crate::rules::defaults::{Candidate, candidates, without};
use crate::rules::{marks, proposed::proposed, validity::first_violation, without_attributes};

/// For one object, at three calls each or fewer. What has not been tried by then stays.
const MOST_TRIALS: usize = 48;

/// What a provider answers, or the places that its errors name.
type Answer<T> = Result<T, Vec<Path>>;

struct Trials<'a> {
    subject: &'a Subject<'a>,
    prior: &'a Object,
    /// The file has no secrets, so the trials have none either, unless the provider insists.
    hides_secrets: bool,
    left: usize,
}

/// What the provider makes of the configuration with nothing left out.
struct Baseline {
    config: Value,
    warnings: Vec<String>,
    update: Changed,
    can_create: bool,
}

impl Subject<'_> {
    /// `config` has no marks. It stays as it is if the provider refuses it.
    pub(super) async fn without_defaults(&self, prior: &Object, mut config: Value) -> Fallible<Value> {
        let schema = self.ty.block();
        let mut trials = Trials { subject: self, prior, hides_secrets: true, left: MOST_TRIALS };
        let mut seen = candidates(schema, &config);
        if seen.is_empty() {
            return Ok(config);
        }
        let mut baseline = trials.baseline(&config).await?;
        if baseline.is_none() && trials.left > 0 && trials.sent(&config) != config {
            trials.hides_secrets = false;
            baseline = trials.baseline(&config).await?;
        }
        let Some(baseline) = baseline else { return Ok(config) };
        // What is computed comes last, when the settings that it may follow from are back: `tags_all` from `tags`.
        let (computed, others): (Vec<_>, Vec<_>) = seen.iter().cloned().partition(Candidate::may_be_derived);
        let mut groups: Vec<_> = [computed, others].into_iter().filter(|group| !group.is_empty()).collect();
        let mut dropped = Vec::new();
        while let Some(mut group) = groups.pop().filter(|_| trials.left > 0) {
            let (trial, all) = (without(schema, &config, &group), [&dropped[..], &group[..]].concat());
            match trials.judge(&baseline, &trial, &all).await? {
                Ok(()) => (config, dropped) = (trial, all),
                Err(blamed) if group.iter().any(|it| blamed.contains(it)) => {
                    group.retain(|it| !blamed.contains(it));
                    groups.push(group);
                }
                Err(_) if group.len() > 1 => groups.extend([group.split_off(group.len() / 2), group]),
                Err(_) => {}
            }
            groups.retain(|group| !group.is_empty());
            if groups.is_empty() {
                // Blocks may have become empty.
                let new: Vec<Candidate> =
                    candidates(schema, &config).into_iter().filter(|it| !seen.contains(it)).collect();
                seen.extend_from_slice(&new);
                groups.extend((!new.is_empty()).then_some(new));
            }
        }
        Ok(config)
    }
}

impl Trials<'_> {
    async fn baseline(&mut self, config: &Value) -> Fallible<Option<Baseline>> {
        let Ok(warnings) = self.validate(config).await? else { return Ok(None) };
        let Ok(update) = self.plan(self.prior, config).await? else { return Ok(None) };
        let can_create = self.plan(&Object::new(self.subject.ty.null()), config).await?.is_ok();
        let warnings = warnings.into_iter().map(|it| it.summary).collect();
        Ok(Some(Baseline { config: config.clone(), warnings, update, can_create }))
    }

    /// Whether `config`, which lacks `dropped`, is as good as the baseline. If not, gives those that seem at fault.
    async fn judge(
        &mut self,
        baseline: &Baseline,
        config: &Value,
        dropped: &[Candidate],
    ) -> Fallible<Result<(), Vec<Candidate>>> {
        self.left = self.left.saturating_sub(1);
        let ty = &self.subject.ty;
        let those =
            |test: &dyn Fn(&Candidate) -> bool| dropped.iter().filter(|it| test(it)).cloned().collect::<Vec<_>>();
        let named = |paths: Vec<Path>| Ok(Err(those(&|it| paths.iter().any(|path| it.is_at(path)))));

        let mut warnings = match self.validate(config).await? {
            Ok(warnings) => warnings,
            Err(paths) => return named(paths),
        };
        warnings.retain(|it| !baseline.warnings.contains(&it.summary));
        if !warnings.is_empty() {
            return named(warnings.into_iter().map(|it| it.path).collect());
        }

        let mut created = None;
        if baseline.can_create {
            match self.plan(&Object::new(ty.null()), config).await? {
                Ok(planned) => created = Some(planned.object.value),
                Err(paths) => return named(paths),
            }
        }
        let settings = those(&|it| !it.is_implied(ty.block(), &baseline.config, created.as_ref()));
        if !settings.is_empty() {
            return Ok(Err(settings));
        }

        let update = match self.plan(self.prior, config).await? {
            Ok(update) => update,
            Err(paths) => return named(paths),
        };
        let (expected, planned) = (&baseline.update.object.value, &update.object.value);
        let is_as_gentle = update.requires_replace.iter().all(|it| baseline.update.requires_replace.contains(it));
        if is_as_gentle && (planned == expected || *planned == self.prior.value.without_deep_marks()) {
            return Ok(Ok(()));
        }
        // Once anything changes, the legacy SDK swaps empty and null at will.
        Ok(Err(those(&|it| !(update.is_legacy && it.is_empty()) && it.differs(ty.block(), expected, planned))))
    }

    fn sent(&self, config: &Value) -> Value {
        match self.hides_secrets {
            true => without_attributes(self.subject.ty.block(), config, |attribute| attribute.sensitive),
            false => config.clone(),
        }
    }

    /// Gives the warnings.
    async fn validate(&mut self, config: &Value) -> Fallible<Answer<Vec<Problem>>> {
        let (ty, config) = (&self.subject.ty, self.sent(config));
        let answer = self.quietly(async |provider| provider.validate(ty, &config).await).await?;
        Ok(answer.map(|reply| reply.problems))
    }

    async fn plan(&mut self, prior: &Object, config: &Value) -> Fallible<Answer<Changed>> {
        let (ty, config, before) = (&self.subject.ty, self.sent(config), prior.value.without_deep_marks());
        let proposed = marks::storable(ty.block(), &proposed(ty.block(), &before, &config));
        let request = PlanRequest { prior, proposed: &proposed, config: &config };
        let answer = self.quietly(async |provider| provider.plan(ty, request).await).await?;
        Ok(answer.and_then(|reply| {
            let mut planned = reply.value.filter(|it| !it.object.value.is_null()).ok_or_else(Vec::new)?;
            planned.object.value = marks::storable(ty.block(), &planned.object.value);
            let violation = || first_violation(ty.block(), &before, &config, &planned.object.value);
            match if planned.is_legacy { None } else { violation() } {
                Some(path) => Err(vec![path]),
                None => Ok(planned),
            }
        }))
    }

    /// A refusal is an answer here, so it is neither reported nor sent again. A crash ends the trials.
    async fn quietly<T>(&mut self, call: impl AsyncFn(&dyn Provider) -> Reply<T>) -> Fallible<Answer<Reply<T>>> {
        let permit = self.subject.admitted(Traffic::Compute, false).await?;
        let (reply, _) = self.subject.call(permit, &call).await?;
        if reply.problems.iter().any(|problem| problem.is_crash) {
            self.left = 0;
        }
        Ok(match reply.has_errors() {
            true => Err(reply.problems.into_iter().filter(Problem::is_error).map(|it| it.path).collect()),
            false => Ok(reply),
        })
    }
}
