//! Follows a part of an expression's value backwards, choosing the way by the planned values.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use settle_address::{ModuleInstance, ResourceInstance};
use settle_config::Repetition;
use settle_syntax::{BinaryOp, Expr, ExprKind, UnaryOp};
use settle_value::{Data, Str, Value};

use super::context::Context;
use super::crossings::{Crossings, Incoming};
use super::given::{Given, Lines};
use super::leads::{Lead, Origin, Trace, address_of};
use super::model::{CauseKind, Hop};
use super::question::{Pick, Was, gist, is_alike, is_marked, path_gist};
use super::readings::Readings;
use crate::Plan;
use crate::expression::parts;
use crate::walk::Walk;
use crate::walk::expansion::Repeat;

/// How many named values one trail may pass. The stack grows with each.
const LONGEST_TRAIL: usize = 5_000;

pub(super) struct Tracer<'e> {
    pub walk: &'e Walk<'e>,
    pub plan: &'e Plan,
    pub given: &'e BTreeMap<Str, Given>,
    /// A file that the plan has read is no longer the same, so values may not be those that were planned.
    pub is_stale: bool,
    pub readings: RefCell<Readings>,
    pub incoming: Option<&'e Incoming>,
    pub crossings: RefCell<Crossings>,
    pub lines: RefCell<Lines>,
    modules: RefCell<HashMap<ModuleInstance, Rc<Context<'e>>>>,
    /// By the instance that the call makes.
    calls: RefCell<HashMap<ModuleInstance, Rc<Context<'e>>>>,
    depth: Cell<usize>,
}

/// An expression, and what is asked of it.
#[derive(Clone, Copy)]
pub(super) struct Asked<'a, 'e> {
    pub expr: &'e Expr,
    pub context: &'a Rc<Context<'e>>,
    pub path: &'a [Pick],
    pub was: &'a Was,
}

impl<'e> Asked<'_, 'e> {
    pub fn whole(&self) -> Value {
        self.context.value(self.expr)
    }

    pub fn now(&self) -> Value {
        self.context.at(&self.whole(), self.path)
    }

    /// The expression itself as what has changed.
    pub fn lead(&self) -> Lead<'e> {
        Lead {
            value: self.whole(),
            is_about_keys: self.path.last().is_some_and(Pick::is_about_keys),
            is_in_root: self.context.frame.address.is_root(),
            ..Lead::new(CauseKind::Edit, Origin::Written { expr: self.expr, holder: None })
        }
    }

    pub fn here(&self) -> Trace<'e> {
        Trace::of(self.lead())
    }

    /// `name = expr` may be new as a whole, and lead to a value that was there before.
    pub fn or_newly_set(&self, name: &Str, trace: Trace<'e>) -> Trace<'e> {
        let is_elsewhere = |lead: &Lead| lead.trail.as_ref().is_some_and(|hop| hop.next.is_some());
        let is_written = |lead: &Lead| matches!(lead.origin, Origin::Written { .. });
        if !trace.choices.iter().flatten().all(|lead| is_elsewhere(lead) || !is_written(lead)) {
            return trace;
        }
        let origin = Origin::Written { expr: self.expr, holder: Some((name.clone(), self.expr)) };
        let is_secret = !self.whole().deep_marks().is_empty();
        trace.or_less_likely(Lead { origin, owner: Some((**name).into()), is_secret, ..self.lead() })
    }

    pub fn either(&self, traces: impl IntoIterator<Item = Trace<'e>>) -> Trace<'e> {
        Trace::either(traces, || self.lead())
    }
}

pub(super) fn is_constant(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Variable(_) | ExprKind::Traversal(..) | ExprKind::Call(_) | ExprKind::For(_) => false,
        _ => parts(expr).into_iter().all(is_constant),
    }
}

impl<'e> Tracer<'e> {
    pub fn new(
        walk: &'e Walk<'e>,
        plan: &'e Plan,
        given: &'e BTreeMap<Str, Given>,
        incoming: Option<&'e Incoming>,
    ) -> Self {
        let (readings, crossings, lines, modules, calls, depth) = Default::default();
        let is_stale = walk.first_changed_file(&plan.files_read).is_some();
        Self { walk, plan, given, is_stale, readings, incoming, crossings, lines, modules, calls, depth }
    }

    pub fn module(&self, address: &ModuleInstance) -> Option<Rc<Context<'e>>> {
        let frame = self.walk.frame(address)?;
        let new = || Rc::new(Context::new(self.walk, frame, Repeat::default(), None));
        Some(self.modules.borrow_mut().entry(address.clone()).or_insert_with(new).clone())
    }

    /// That of the arguments of the call which makes a module instance.
    pub fn caller(&self, address: &ModuleInstance) -> Option<Rc<Context<'e>>> {
        let ((name, _), parents) = address.0.split_last()?;
        let (called, parent) = (self.walk.frame(address)?, self.module(&address.ancestor(parents.len()))?);
        let each = each_of(&parent.frame.module.calls.get(name)?.repetition);
        let new = || parent.instance(called.repeat.clone(), each);
        Some(self.calls.borrow_mut().entry(address.clone()).or_insert_with(new).clone())
    }

    pub fn instance(&self, address: &ResourceInstance) -> Option<Rc<Context<'e>>> {
        let module = self.module(&address.module)?;
        let each = each_of(&module.frame.module.resources.get(&address.resource)?.repetition);
        let repeat = self.walk.instance(address).map_or_else(|| Repeat::of_lost_key(&address.key), |it| it.repeat);
        Some(module.instance(repeat, each))
    }

    /// Goes into `name = expr`, which becomes a hop with this label.
    pub fn named(&self, label: &str, name: &Str, asked: Asked<'_, 'e>) -> Trace<'e> {
        let identity = (address_of(asked.expr), path_gist(asked.path));
        let was = if let Was::Value(old) = asked.was { format!("={}", gist(old)) } else { format!("{:?}", asked.was) };
        let question = (identity.0, format!("{} {was}", identity.1));
        if let Some(known) = asked.context.traces.borrow().get(&question) {
            return known.clone();
        }
        self.depth.update(|depth| depth + 1);
        let trace = match self.depth.get() > LONGEST_TRAIL {
            true if asked.was.is_same() => Trace::default(),
            true => asked.here().unsure(),
            false => self.trace(asked),
        };
        self.depth.update(|depth| depth - 1);
        let (label, (file, line)) = (Rc::<str>::from(label), self.lines.borrow_mut().of(&asked.expr.span));
        let trace = trace.held_by(name, asked.expr).each(|lead| {
            let (name, file, identity, next) = (label.clone(), file.clone(), identity.clone(), lead.trail.take());
            lead.trail = Some(Rc::new(Hop { name, file, line, identity, next }));
            lead.owner.get_or_insert_with(|| label.clone());
        });
        asked.context.traces.borrow_mut().insert(question, trace.clone());
        trace
    }

    pub fn trace(&self, asked: Asked<'_, 'e>) -> Trace<'e> {
        let asked = Asked { context: asked.context.wider(asked.expr).unwrap_or(asked.context), ..asked };
        let (whole, now) = (asked.whole(), asked.now());
        // No comparison with a secret may decide what is shown.
        let is_secret = !now.marks().is_empty();
        let is_vague = !now.deep_marks().is_empty() || asked.path.iter().any(|pick| matches!(pick, Pick::Any));
        let was = match asked.was {
            Was::Same if is_vague => return Trace::default(),
            _ if is_vague => &Was::Unknown,
            Was::Value(old) if is_alike(&now, old) => return Trace::default(),
            was => was,
        };
        let positioned = match (asked.path.split_first(), whole.data()) {
            (Some((Pick::Member(member), rest)), Data::List(_) | Data::Tuple(_)) => {
                asked.context.position(&whole, member).map(|index| Pick::Index(index).then(rest))
            }
            _ => None,
        };
        let asked = Asked { was, path: positioned.as_deref().unwrap_or(asked.path), ..asked };
        let mut trace = self.by_form(asked);
        if trace.is_empty() && matches!(was, Was::Value(_)) {
            trace = asked.here().unsure();
        }
        if is_secret { trace.secret() } else { trace }
    }

    /// Whatever may have changed in another expression of the same context.
    pub fn suspect(&self, asked: Asked<'_, 'e>, expr: &'e Expr, path: &[Pick]) -> Trace<'e> {
        if asked.was.is_same() {
            return Trace::default();
        }
        self.trace(Asked { expr, context: asked.context, path, was: &Was::Unknown })
    }

    fn by_form(&self, asked: Asked<'_, 'e>) -> Trace<'e> {
        match &asked.expr.kind {
            ExprKind::Literal(_) => asked.here(),
            ExprKind::Interpolation(expr) | ExprKind::Parenthesized(expr) => self.trace(Asked { expr, ..asked }),
            ExprKind::JsonString(string) => match &string.template {
                Ok(expr) => self.trace(Asked { expr, ..asked }),
                Err(_) => asked.here(),
            },
            ExprKind::Template(parts) => self.template(asked, parts),
            ExprKind::Variable(_) => self.traversal(asked, asked.expr, &[]),
            ExprKind::Traversal(source, accessors) => self.traversal(asked, source, accessors),
            ExprKind::Tuple(items) => self.tuple(asked, items),
            ExprKind::Object(entries) => self.object(asked, entries),
            ExprKind::For(each) => self.comprehension(asked, each),
            ExprKind::Call(call) => self.call(asked, call),
            ExprKind::Conditional(parts) => self.conditional(asked, parts),
            ExprKind::Unary(UnaryOp::Not, expr) => match asked.was {
                Was::Value(old) => {
                    let was = old.as_bool().map_or(Was::Unknown, |old| Was::flag(!old));
                    self.trace(Asked { expr, was: &was, ..asked }).or_less_likely(asked.lead())
                }
                _ => self.trace(Asked { expr, ..asked }),
            },
            ExprKind::Binary(_, rest) => match rest.first() {
                Some((operator @ (BinaryOp::And | BinaryOp::Or), _)) => self.logic(asked, *operator == BinaryOp::And),
                _ => self.opaque(asked),
            },
            ExprKind::Unary(..) => self.opaque(asked),
        }
    }

    /// Any operand may be what has changed, or the function or operator. Constants count as the expression itself.
    pub fn opaque(&self, asked: Asked<'_, 'e>) -> Trace<'e> {
        if asked.was.is_same() {
            return Trace::default();
        }
        let (constants, others): (Vec<&Expr>, Vec<&Expr>) =
            parts(asked.expr).into_iter().partition(|it| is_constant(it));
        let has_text = !constants.is_empty() || matches!(asked.expr.kind, ExprKind::Template(_));
        let inputs = others.into_iter().map(|input| self.suspect(asked, input, &[]));
        let trace = asked.either(inputs.chain(has_text.then(|| asked.here())));
        if matches!(asked.was, Was::Value(_)) { trace.or_less_likely(asked.lead()) } else { trace }
    }

    /// `unanimous` is the result that needs every operand to agree.
    fn logic(&self, asked: Asked<'_, 'e>, unanimous: bool) -> Trace<'e> {
        let (now, operands) = (asked.now().as_bool(), parts(asked.expr));
        let follow = |expr: &'e Expr| self.trace(Asked { expr, ..asked });
        match asked.was {
            Was::Same if now == Some(unanimous) => Trace::all(operands.into_iter().map(follow)),
            Was::Value(_) if now == Some(unanimous) => asked.either(operands.into_iter().map(follow)),
            Was::Value(_) if now.is_some() => {
                let dissents = |it: &&Expr| asked.context.truth(it) == now;
                Trace::all(operands.into_iter().filter(dissents).map(follow))
            }
            _ => self.opaque(asked),
        }
    }

    fn conditional(&self, asked: Asked<'_, 'e>, [condition, yes, no]: &'e [Expr; 3]) -> Trace<'e> {
        let Asked { context, path, .. } = asked;
        // To name the branch that is taken would give a secret condition away.
        let is_secret = is_marked(&context.value(condition));
        let Some(holds) = context.truth(condition).filter(|_| !is_secret) else {
            let branches = [yes, no].map(|branch| self.suspect(asked, branch, path));
            let trace = asked.either([self.suspect(asked, condition, &[])].into_iter().chain(branches));
            return if is_secret { trace.secret() } else { trace };
        };
        let (taken, other) = if holds { (yes, no) } else { (no, yes) };
        let (within, otherwise) = (self.trace(Asked { expr: taken, ..asked }), context.at(&context.value(other), path));
        let is_told = otherwise.is_wholly_known() && otherwise.deep_marks().is_empty();
        let of_condition = |was: &Was| self.trace(Asked { expr: condition, context, path: &[], was });
        let flipped = || of_condition(&Was::flag(!holds));
        match asked.was {
            Was::Same if is_told && !is_alike(&otherwise, &asked.now()) => {
                Trace::all([within, of_condition(&Was::Same)])
            }
            Was::Same => within,
            Was::Value(old) if is_told && is_alike(&otherwise, old) && is_constant(taken) => flipped(),
            Was::Value(old) if is_told && is_alike(&otherwise, old) => asked.either([flipped(), within]),
            Was::Value(_) if is_told => within,
            _ => asked.either([within, of_condition(&Was::Unknown)]),
        }
    }
}

fn each_of(repetition: &Repetition) -> Option<&Expr> {
    if let Repetition::ForEach(expr) = repetition { Some(expr) } else { None }
}
