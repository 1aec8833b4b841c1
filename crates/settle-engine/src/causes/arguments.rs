//! From the leaves that differ in an object to the arguments and nested blocks that set them.

use std::collections::BTreeSet;
use std::rc::Rc;

use settle_provider::Block;
use settle_value::{Data, Path, Step, Str, Value};

use super::context::{Context, Names};
use super::leads::{Lead, Origin, Trace};
use super::leaves::{self, Leaf};
use super::model::{CauseKind, Difference};
use super::question::{Pick, Was, is_alike, is_blank, is_marked, is_met_by, nothing};
use super::trace::{Asked, Tracer};
use crate::body::{BoundBody, WrittenBlock};

pub(super) struct Finding<'e> {
    pub difference: Option<Difference>,
    pub trace: Trace<'e>,
}

/// A body as one instance has it, with the old and the new value of what it configures.
#[derive(Clone, Copy)]
pub(super) struct Level<'a, 'e> {
    pub body: &'e BoundBody,
    pub schema: &'a Block,
    pub context: &'a Rc<Context<'e>>,
    pub path: &'a Path,
    pub before: &'a Value,
    pub after: &'a Value,
}

/// One nested block, of those that a written one stands for.
pub(super) struct Generated<'e> {
    pub written: &'e WrittenBlock,
    pub context: Rc<Context<'e>>,
}

impl<'e> Finding<'e> {
    pub fn of(leaf: Leaf, trace: Trace<'e>) -> Self {
        Self { trace: if leaf.is_secret() { trace.secret() } else { trace }, difference: Some(leaf.difference) }
    }
}

impl<'e> Level<'_, 'e> {
    pub fn sides(&self, name: &str) -> [Value; 2] {
        [self.before, self.after].map(|side| side.get(name).cloned().unwrap_or_else(nothing).with_marks(side.marks()))
    }

    fn block_lead(&self, body: &'e BoundBody, finding: String) -> Lead<'e> {
        let origin = Origin::Block { header: &body.header, finding };
        Lead { is_in_root: self.context.frame.address.is_root(), ..Lead::new(CauseKind::Edit, origin) }
    }
}

impl<'e> Tracer<'e> {
    /// What the configuration accounts for. The rest, the provider derives.
    pub fn attribute(&self, level: Level<'_, 'e>, name: &Str) -> Vec<Finding<'e>> {
        let ([before, after], context) = (level.sides(name), level.context);
        if after.is_wholly_known() && before == after {
            return Vec::new();
        }
        let path = level.path.join(Step::Attribute(name.clone()));
        if level.body.blocks.contains_key(name) {
            return self.blocks(level, name, &path);
        }
        let expr = level.body.arguments.get(name).map(|argument| &argument.expr);
        let configured = expr.map_or_else(nothing, |expr| context.value(expr));
        let is_computed = level.schema.attributes.get(name).is_some_and(|attribute| attribute.computed);
        let was_zero = is_blank(&before) || before.as_bool() == Some(false) || before == Value::number(0);
        if configured.is_null() && (is_computed || !after.is_known() || (was_zero && is_blank(&after))) {
            return Vec::new();
        }
        let follow = |leaf: Leaf| {
            let trace = match expr {
                Some(expr) => {
                    let ask = |was| self.named(name, name, Asked { expr, context, path: &leaf.picks, was });
                    let trace = ask(&leaf.was);
                    let trace = if trace.is_empty() && self.is_stale { ask(&Was::Unknown) } else { trace };
                    let argument = Asked { expr, context, path: &[], was: &leaf.was };
                    let was_unset = before.is_null() || (is_blank(&before) && !is_marked(&before));
                    if was_unset { argument.or_newly_set(name, trace) } else { trace }
                }
                None if is_blank(&before) => Trace::default(),
                None => Trace::of(level.block_lead(level.body, format!("no longer sets `{name}`"))),
            };
            Finding::of(leaf, trace)
        };
        // The provider leaves open what it will compute anew, also in and around what is configured as before.
        let is_derived = |leaf: &Leaf| {
            let Difference { before, after, .. } = &leaf.difference;
            !after.is_wholly_known() && is_met_by(&context.at(&configured, &leaf.picks), before)
        };
        let leaves = leaves::differing(&path, &before, &after).into_iter().filter(|leaf| !is_derived(leaf));
        leaves.map(follow).filter(|finding| !finding.trace.is_empty()).collect()
    }

    pub fn anything_in(&self, body: &'e BoundBody, only: Option<&Str>, context: &Rc<Context<'e>>) -> Trace<'e> {
        let mut traces = Vec::new();
        for (name, argument) in body.arguments.iter().filter(|_| only.is_none()) {
            traces.push(self.named(name, name, Asked { expr: &argument.expr, context, path: &[], was: &Was::Unknown }));
        }
        let kinds = body.blocks.iter().filter(|(kind, _)| only.is_none_or(|only| only == *kind));
        for written in kinds.flat_map(|(_, blocks)| &blocks.written) {
            let round =
                written.dynamic.as_ref().map(|it| context.round(Names::Iterator(&it.iterator), &it.for_each, None));
            traces.extend(self.repetition_of(written, context, &[Pick::Size], &Was::Unknown));
            traces.push(self.anything_in(&written.body, None, round.as_ref().unwrap_or(context)));
        }
        let whole = Origin::Block { header: &body.header, finding: "is given something new".to_owned() };
        Trace::either(traces, || Lead::new(CauseKind::Edit, whole))
    }

    fn repetition_of(
        &self,
        block: &'e WrittenBlock,
        context: &Rc<Context<'e>>,
        path: &[Pick],
        was: &Was,
    ) -> Option<Trace<'e>> {
        let expr = &block.dynamic.as_ref()?.for_each;
        Some(self.named("for_each", &"for_each".into(), Asked { expr, context, path, was }))
    }

    fn blocks(&self, level: Level<'_, 'e>, name: &Str, path: &Path) -> Vec<Finding<'e>> {
        let [before, after] = level.sides(name);
        let is_open = after.is_known() && (before.marks() | after.marks()).is_empty();
        let of_attribute = level.body.blocks[name].of_attribute.as_ref().map(|it| (it.nesting, &it.block));
        let Some((nesting, schema)) = level.schema.inner(name).or(of_attribute).filter(|_| is_open) else {
            return self.blocks_as_a_whole(level, name, path);
        };
        let members = |side: &Value| -> Vec<Value> {
            match nesting.is_single() {
                true => Vec::from_iter((!side.is_null()).then(|| side.clone())),
                false => side.children().map(|(_, member)| member.clone()).collect(),
            }
        };
        let (mut old, new, generated) = (members(&before), members(&after), generated(level.body, name, level.context));
        let is_ordered = matches!(after.data(), Data::List(_) | Data::Tuple(_));
        let mut fresh: Vec<(usize, &Value)> = new.iter().enumerate().collect();
        fresh.retain(|(_, member)| old.iter().position(|it| it == *member).map(|at| old.remove(at)).is_none());
        // Where some are new, those that resemble an old one most are taken for edits of it.
        fresh.sort_by_cached_key(|(_, member)| std::cmp::Reverse(old.iter().map(|it| likeness(it, member)).max()));
        let mut findings = Vec::new();
        for (position, member) in fresh {
            let closest = (0..old.len()).rev().max_by_key(|at| likeness(&old[*at], member)).map(|at| old.remove(at));
            let by_content = || generated.iter().rev().max_by_key(|block| block.agreement(member));
            let Some(block) = generated.get(position).filter(|_| is_ordered).or_else(by_content) else { continue };
            let path = &if is_ordered { path.join(Step::Index(position)) } else { path.clone() };
            let Some(before) = &closest else {
                findings.push(whole_block(path, &nothing(), member, self.new_block(level, block)));
                continue;
            };
            let inner =
                Level { body: &block.written.body, schema, context: &block.context, path, before, after: member };
            let names: BTreeSet<&Str> = schema.attributes.keys().chain(schema.blocks.keys()).collect();
            findings.extend(names.into_iter().flat_map(|name| self.attribute(inner, name)));
        }
        if !old.is_empty() {
            let written = &level.body.blocks[name].written;
            let fewer = || level.block_lead(level.body, format!("has fewer `{name}` blocks"));
            let loops =
                written.iter().filter_map(|it| self.repetition_of(it, level.context, &[Pick::Size], &Was::Unknown));
            let by_hand = written.iter().any(|block| block.dynamic.is_none()).then(|| Trace::of(fewer()));
            let trace = Trace::either(loops.chain(by_hand), fewer);
            findings.extend(old.iter().map(|member| whole_block(path, member, &nothing(), trace.clone())));
        }
        findings
    }

    fn blocks_as_a_whole(&self, level: Level<'_, 'e>, name: &Str, path: &Path) -> Vec<Finding<'e>> {
        let ([before, after], trace) = (level.sides(name), self.anything_in(level.body, Some(name), level.context));
        let trace = if after.is_known() && !is_met_by(&after.unknown_as_null(), &before) {
            trace
        } else {
            trace.only_certain()
        };
        let leaves = leaves::differing(path, &before, &after).into_iter().filter(|_| !trace.is_empty());
        leaves.map(|leaf| Finding::of(leaf, trace.clone())).collect()
    }

    fn new_block(&self, level: Level<'_, 'e>, block: &Generated<'e>) -> Trace<'e> {
        let binding = block.written.dynamic.as_ref().and_then(|dynamic| block.context.binding(&dynamic.iterator));
        let element = binding.map(|it| if let Pick::Name(_) = it.pick { it.key.clone() } else { it.value.clone() });
        let repeated = element
            .and_then(|it| self.repetition_of(block.written, level.context, &[Pick::Has(it)], &Was::flag(false)));
        repeated.unwrap_or_else(|| Trace::of(level.block_lead(&block.written.body, "is new".to_owned())))
    }
}

fn whole_block<'e>(path: &Path, before: &Value, after: &Value, trace: Trace<'e>) -> Finding<'e> {
    let is_set = |(_, value): &(&Str, &Value)| !is_blank(value);
    let brief = |side: &Value| match side.entries() {
        Some(entries) => {
            let set = entries.iter().filter(is_set).map(|(name, value)| (name.clone(), value.clone()));
            Value::object(set).with_marks(side.marks())
        }
        None => side.clone(),
    };
    let difference = Difference { path: path.clone(), before: brief(before), after: brief(after) };
    Finding::of(Leaf { difference, picks: Vec::new(), was: Was::Unknown }, trace)
}

/// How many attributes two blocks share, the secret ones aside.
fn likeness(a: &Value, b: &Value) -> usize {
    let is_open = |value: &Value| value.deep_marks().is_empty();
    a.children().filter(|(step, own)| b.child(step).is_some_and(|it| is_open(own) && is_open(it) && it == *own)).count()
}

impl Generated<'_> {
    fn agreement(&self, member: &Value) -> usize {
        let arguments = self.written.body.arguments.iter();
        let agrees = |name: &Str, value: Value| member.get(name).is_some_and(|own| is_alike(own, &value));
        arguments.filter(|(name, argument)| agrees(name, self.context.value(&argument.expr))).count()
    }
}

pub(super) fn generated<'e>(body: &'e BoundBody, kind: &str, context: &Rc<Context<'e>>) -> Vec<Generated<'e>> {
    let mut all = Vec::new();
    for written in body.blocks.get(kind).into_iter().flat_map(|blocks| &blocks.written) {
        let Some(dynamic) = &written.dynamic else {
            all.push(Generated { written, context: context.clone() });
            continue;
        };
        let elements = settle_lang::elements(&context.value(&dynamic.for_each), &dynamic.for_each.span);
        for element in elements.ok().flatten().unwrap_or_default() {
            let context = context.round(Names::Iterator(&dynamic.iterator), &dynamic.for_each, Some(&element));
            all.push(Generated { written, context });
        }
    }
    all
}
