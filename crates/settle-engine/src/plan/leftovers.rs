//! Objects in the state that the configuration does not ask for: deleted, or forgotten where it says so.

use settle_address::{InstanceKey, Mode, ModulePath, ResourceInstance, ResourcePath, Target};
use settle_config::{Config, Module, Removed, Repetition};
use settle_lifecycle::Subject;
use settle_provider::Object;
use settle_state::{ObjectAddress, StoredObject};

use super::Planner;
use super::managed::unchanged;
use crate::graph::Node;
use crate::schedule::concurrently;
use crate::{Action, Change, Fallible, Goal, Reason};

impl<'e> Planner<'e> {
    /// Plans the objects whose blocks the walk did not reach.
    pub(super) async fn plan_undeclared(&self) -> Fallible<()> {
        let unclaimed = self.unclaimed.take();
        let mut addresses: Vec<&ObjectAddress> =
            unclaimed.values().flatten().filter(|address| !self.waits_for_round(address)).collect();
        addresses.sort();
        concurrently(addresses, async |address| Box::pin(self.plan_leftover(address)).await).await
    }

    /// Nothing is destroyed for being deferred, or for lying in a part of the configuration that was left out.
    pub(super) fn waits_for_round(&self, address: &ObjectAddress) -> bool {
        let (graph, block) = (&self.run.program.graph, address.instance.path());
        let is_deferred = |node: Node| graph.id(&node).is_some_and(|id| self.is_deferred.borrow()[id]);
        let mut modules =
            std::iter::successors(Some(block.module.clone()), |module| module.parent().map(|(parent, _)| parent));
        let provider = self.prior.borrow().objects.get(address).map(|object| object.provider.config.clone());
        (self.options.goal == Goal::Normal && graph.resources.contains_key(&block))
            || modules.any(|module| is_deferred(Node::Expand(module)))
            || provider.is_some_and(|config| is_deferred(Node::Provider(config)))
    }

    pub(super) async fn plan_leftover(&self, address: &ObjectAddress) -> Fallible<()> {
        let instance = &address.instance;
        let Some(stored) = self.prior.borrow().objects.get(address).cloned() else { return Ok(()) };
        if !self.selection.includes(instance, stored.dependencies.iter(), || false) {
            Box::pin(self.keep_leftover(address, &stored)).await;
            return Ok(());
        }
        if instance.resource.mode != Mode::Managed {
            self.prior.borrow_mut().objects.remove(address);
            return Ok(());
        }
        // A block that has moved to another module may have left its provider's configuration behind.
        let declared = self.run.program.declared(&instance.path()).map(|declared| &declared.block.provider);
        let current =
            declared.filter(|choice| choice.key.is_none() && choice.config.source == stored.provider.config.source);
        let subject = self.walk.stored_subject(address, &stored.provider).or_else(|error| {
            let provider = current.map(|choice| settle_address::ProviderInstance {
                config: choice.config.clone(),
                key: InstanceKey::Single,
            });
            provider.and_then(|provider| self.walk.stored_subject(address, &provider).ok()).ok_or(error)
        })?;
        let Some(prior) = self.refreshed(&subject).await? else { return Ok(()) };
        let reason =
            (self.options.goal == Goal::Normal && address.deposed.is_none()).then(|| self.deletion_reason(instance));
        match removal(&self.run.program.config, &instance.path()) {
            _ if self.options.goal == Goal::RefreshOnly => self.add(unchanged(&subject, prior.value)),
            Some((_, removed)) if self.options.goal == Goal::Normal => match removed.destroy {
                true => self.plan_deletion(&subject, prior, reason).await?,
                false => self.plan_forgetting(&subject, prior, reason),
            },
            _ => self.plan_removal(&subject, prior, reason).await?,
        }
        Ok(())
    }

    /// Deletes an object, unless its block says otherwise or did when it was last applied.
    pub(super) async fn plan_removal(
        &self,
        subject: &Subject<'e>,
        prior: Object,
        reason: Option<Reason>,
    ) -> Fallible<()> {
        let was_spared = self.prior.borrow().objects.get(&subject.address).is_some_and(|stored| stored.skip_destroy);
        // As in tofu, the refresh before a destroy gives an object what its block says now.
        let is_renewed = self.options.goal == Goal::Destroy
            && !self.options.skip_refresh
            && subject.address.deposed.is_none()
            && self.walk.instance(&subject.address.instance).is_some();
        let reason = match subject.skips_destroy {
            true => Reason::ForgotBecauseLifecycleDestroyInConfig,
            false if was_spared && !is_renewed => Reason::ForgotBecauseLifecycleDestroyInState,
            false => return self.plan_deletion(subject, prior, reason).await,
        };
        self.plan_forgetting(subject, prior, Some(reason));
        Ok(())
    }

    fn plan_forgetting(&self, subject: &Subject<'e>, prior: Object, reason: Option<Reason>) {
        self.add(Change {
            action: Action::Forget,
            after: subject.ty.null(),
            reason,
            ..unchanged(subject, prior.value)
        });
    }

    /// An instance that the targets leave undeleted stays in its block's value, as in tofu.
    async fn keep_leftover(&self, address: &ObjectAddress, stored: &StoredObject) -> Option<()> {
        let instance = &address.instance;
        let is_kept = address.deposed.is_none()
            && instance.resource.mode == Mode::Managed
            && self.selection.passes_over(instance);
        let frame =
            self.walk.frame(&instance.module).filter(|frame| is_kept && frame.has_expanded(&instance.resource))?;
        // Its provider's configuration may be gone, which must not fail a plan that is not about it.
        let subject = self.walk.stored_subject(address, &stored.provider).ok()?;
        let value = subject.load(stored, None).await.ok()?.value;
        frame.set_exception(&instance.resource, instance.key.clone(), Some(value.clone()));
        self.add_out_of_scope(subject, value);
        Some(())
    }

    async fn plan_deletion(&self, subject: &Subject<'e>, prior: Object, reason: Option<Reason>) -> Fallible<()> {
        if subject.address.deposed.is_none() && self.options.goal == Goal::Destroy {
            self.refuse_if_protected(&subject.address.instance, "destroy")?;
        }
        let private = subject.plan_delete(&prior).await?;
        self.add(Change {
            action: Action::Delete,
            after: subject.ty.null(),
            reason,
            private,
            ..unchanged(subject, prior.value)
        });
        Ok(())
    }

    pub(super) fn deletion_reason(&self, instance: &ResourceInstance) -> Reason {
        let Some(declared) = self.run.program.declared(&instance.path()) else {
            return match self.moves.origin(instance) {
                Some(_) => Reason::DeleteBecauseNoMoveTarget,
                None => Reason::DeleteBecauseNoResourceConfig,
            };
        };
        match (&declared.block.repetition, &instance.key) {
            _ if self.walk.frame(&instance.module).is_none() => Reason::DeleteBecauseNoModule,
            (Repetition::Count(_), InstanceKey::Index(_)) => Reason::DeleteBecauseCountIndex,
            (Repetition::ForEach(_), InstanceKey::Key(_)) => Reason::DeleteBecauseEachKey,
            (Repetition::Enabled(_), InstanceKey::Single) => Reason::DeleteBecauseEnabledFalse,
            _ => Reason::DeleteBecauseWrongRepetition,
        }
    }
}

/// The `removed` block that covers a resource, with the module that holds it. One that names the resource comes first.
pub(crate) fn removal<'a>(config: &'a Config, block: &ResourcePath) -> Option<(&'a Module, &'a Removed)> {
    let holders =
        config.modules.iter().filter(|(path, module)| !module.removed.is_empty() && path.contains(&block.module));
    let covering = holders.flat_map(|(path, module)| {
        let relative = ResourcePath {
            module: ModulePath(block.module.0[path.0.len()..].into()),
            resource: block.resource.clone(),
        };
        module
            .removed
            .iter()
            .filter(move |removed| removed.from.touches(&relative))
            .map(move |removed| (module, removed))
    });
    covering.min_by_key(|(_, removed)| matches!(removed.from, Target::Module(_)))
}
