//! The actions that a plan invokes: those that its changes trigger, and the one that `-invoke` names.

use std::cell::RefCell;

use settle_address::{InstanceKey, ResourceInstance, Target, Trigger};
use settle_config::ActionTrigger;
use settle_lang::{evaluate, evaluate_as};
use settle_lifecycle::rules::marks;
use settle_syntax::{Diagnostic, Expr};
use settle_value::Type;

use super::Planner;
use crate::schedule::concurrently;
use crate::walk::Wanted;
use crate::{Action, Change, Fallible, Invocation};

type Requests<'e> = Vec<(Wanted<'e>, Option<Trigger>)>;

impl<'e> Planner<'e> {
    /// Comes last, when it is settled which changes are made.
    pub(super) async fn plan_invocations(&self) -> Fallible<Vec<Invocation>> {
        let mut requests = self.invoked_by_flag()?;
        for change in self.changes.borrow().values().filter(|it| it.action.creates() || it.action == Action::Update) {
            if let Some(wanted) = self.walk.instance(&change.address.instance) {
                wanted.blame(self.add_triggered(&wanted, change, &mut requests))?;
            }
        }
        let invocations = RefCell::new(Vec::new());
        let plan = async |(action, trigger): &(Wanted<'e>, Option<Trigger>)| {
            let invocation = action.blame(self.plan_invocation(action, trigger.clone()).await)?;
            invocations.borrow_mut().push(invocation);
            Ok(())
        };
        concurrently(&requests, plan).await?;
        let mut invocations = invocations.into_inner();
        invocations.sort_by(|one, other| (&one.trigger, &one.action).cmp(&(&other.trigger, &other.action)));
        Ok(invocations)
    }

    fn invoked_by_flag(&self) -> Fallible<Requests<'e>> {
        let Some(named) = &self.options.invoke else { return Ok(Vec::new()) };
        let target = Target::Resource(named.clone());
        let addresses = self.walk.addresses().into_iter().filter(|address| target.contains(address));
        let requests: Requests<'e> = addresses.filter_map(|it| Some((self.walk.instance(&it)?, None))).collect();
        if requests.is_empty() {
            let error = Diagnostic::error(format!("-invoke names {named}, which the configuration does not have"));
            return Err(error.help("give the address of an action, with the keys of its modules").into());
        }
        Ok(requests)
    }

    fn add_triggered(&self, wanted: &Wanted<'e>, change: &Change, requests: &mut Requests<'e>) -> Fallible<()> {
        for (block, trigger) in wanted.declared.block.lifecycle.action_triggers.iter().enumerate() {
            let moments = || trigger.moments.iter().filter(|moment| moment.is_of_create() == change.action.creates());
            if moments().next().is_none() || !self.holds(trigger, wanted)? {
                continue;
            }
            for (position, (_, address)) in trigger.actions.iter().enumerate() {
                let action = self.action_at(address, wanted)?;
                requests.extend(moments().map(|&moment| {
                    (action.clone(), Some(Trigger { resource: wanted.address.clone(), moment, block, position }))
                }));
            }
        }
        Ok(())
    }

    fn holds(&self, trigger: &ActionTrigger, wanted: &Wanted<'e>) -> Result<bool, Diagnostic> {
        let Some(condition) = &trigger.condition else { return Ok(true) };
        let scope = self.walk.instance_scope(wanted, None);
        if evaluate(condition, &scope)?.is_null() {
            return Ok(false);
        }
        evaluate_as(condition, &Type::Bool, "the condition", &scope)?.as_bool().ok_or_else(|| {
            Diagnostic::error("the condition of an `action_trigger` must be known while planning")
                .at(&condition.span)
                .help("build it from variables, locals and data sources")
        })
    }

    fn action_at(&self, address: &Expr, wanted: &Wanted<'e>) -> Result<Wanted<'e>, Diagnostic> {
        let scope = self.walk.instance_scope(wanted, None);
        let mut key_of = |expr: &Expr| {
            let key = evaluate(expr, &scope)?;
            InstanceKey::from_value(&key).filter(|_| key.marks().is_empty()).ok_or_else(|| {
                Diagnostic::error("the key of an action must be known while planning, and not sensitive")
                    .at(&expr.span)
                    .help("use `count.index`, `each.key` or a fixed key")
            })
        };
        let action = match Target::from_expr_with(address, &mut key_of)? {
            Target::Resource(named) => {
                self.walk.instance(&ResourceInstance { module: wanted.address.module.clone(), ..named })
            }
            Target::Module(_) => None,
        };
        action.ok_or_else(|| {
            Diagnostic::error(format!("`{}` names no instance of an action that can be planned", address.span.text()))
                .at(&address.span)
                .help("give a key that the action's `count` or `for_each` has, and let it depend on nothing deferred")
        })
    }

    async fn plan_invocation(&self, action: &Wanted<'e>, trigger: Option<Trigger>) -> Fallible<Invocation> {
        let (config, subject) = (self.walk.arguments(action)?, self.walk.subject(action)?);
        if !config.is_wholly_known() && (trigger.is_none() || self.needs_what_is_left_out(action)) {
            let error = Diagnostic::error("the arguments of this action use an object that this plan does not create");
            return Err(error.help("apply that object first").into());
        }
        subject.plan_action(&config).await?;
        let block = subject.ty.block();
        Ok(Invocation {
            action: action.address.clone(),
            provider: subject.connection.address.clone(),
            config: marks::like(block, &marks::storable(block, &config), &config),
            trigger,
        })
    }

    /// It would fail only after its trigger had been written, and never be due again.
    fn needs_what_is_left_out(&self, action: &Wanted<'e>) -> bool {
        let graph = &self.run.program.graph;
        let is_needed = |change: &Change| {
            let node = graph.node_of(&change.address.instance);
            node.is_some_and(|node| graph.upstream(action.declared.bound.node).contains(node))
        };
        let is_missing = |change: &&Change| change.is_out_of_scope() && !change.after.is_known();
        self.options.is_partial() && self.changes.borrow().values().filter(is_missing).any(is_needed)
    }
}
