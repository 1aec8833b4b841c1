//! Following a value through what builds a collection: brackets, braces and `for`.

use std::collections::HashSet;

use settle_syntax::{Expr, ExprKind, ForExpr};
use settle_value::{Str, Value};

use super::leads::{Trace, address_of};
use super::question::{Pick, Was, nothing, text_of};
use super::sources::{Sources, names_of};
use super::trace::{Asked, Tracer, is_constant};

impl<'e> Tracer<'e> {
    pub fn tuple(&self, asked: Asked<'_, 'e>, items: &'e [Expr]) -> Trace<'e> {
        match asked.path.split_first() {
            Some((Pick::Index(index), path)) if *index < items.len() => {
                let list = asked.lead().as_collection();
                self.trace(Asked { expr: &items[*index], path, ..asked }).each(|lead| lead.list = Some(list.clone()))
            }
            Some((Pick::Has(_), _)) if is_gone(asked) => {
                let is_scalar = |item: &&Expr| asked.context.value(item).length().is_none();
                self.or_renamed(asked, items.iter().filter(is_scalar))
            }
            // An element that is not constant may be new here, or have a new value.
            Some((Pick::Has(member), _)) if matches!(asked.was, Was::Value(_)) => {
                let item = asked.context.position(&asked.whole(), member).and_then(|index| items.get(index));
                let within = item.filter(|item| !is_constant(item)).map(|item| self.suspect(asked, item, &[]));
                asked.either([asked.here()].into_iter().chain(within))
            }
            _ => self.constructor(asked, items.iter().map(|item| (None, item))),
        }
    }

    pub fn object(&self, asked: Asked<'_, 'e>, entries: &'e [(Expr, Expr)]) -> Trace<'e> {
        let sources = Sources::of(asked, || Sources::of_object(entries, asked.context));
        let entry = sources.find(asked).map(|source| &entries[source.part]);
        match (asked.path.split_first(), entry) {
            (Some((Pick::Has(_), _)), Some((key, _))) if !is_constant(key) && matches!(asked.was, Was::Value(_)) => {
                self.trace(Asked { expr: key, path: &[], was: &Was::Value(nothing()), ..asked }).unsure()
            }
            (Some((Pick::Has(_), _)), None) if is_gone(asked) => {
                self.or_renamed(asked, entries.iter().map(|(key, _)| key))
            }
            (Some((Pick::Name(_) | Pick::Index(_), path)), Some((key, expr))) => {
                let trace = self.trace(Asked { expr, path, ..asked });
                name_of(asked, key).into_iter().fold(trace, |trace, name| trace.held_by(&name, expr))
            }
            _ => self.constructor(asked, entries.iter().map(|(key, value)| (Some(key), value))),
        }
    }

    /// A key that is gone was taken out here, or is one of the computed `keys` and now has another value.
    fn or_renamed(&self, asked: Asked<'_, 'e>, keys: impl Iterator<Item = &'e Expr>) -> Trace<'e> {
        let question = (address_of(asked.expr), "gone".to_owned());
        let known = asked.context.traces.borrow().get(&question).cloned();
        let trace = known.unwrap_or_else(|| {
            let computed = keys.filter(|key| !is_constant(key)).map(|key| self.suspect(asked, key, &[]));
            asked.either([asked.here()].into_iter().chain(computed))
        });
        asked.context.traces.borrow_mut().insert(question, trace.clone());
        trace
    }

    /// A question about the whole, about any element, or about one that is not there.
    fn constructor(
        &self,
        asked: Asked<'_, 'e>,
        parts: impl Iterator<Item = (Option<&'e Expr>, &'e Expr)>,
    ) -> Trace<'e> {
        let rest = match asked.path.split_first() {
            Some((pick, _)) if pick.is_about_keys() => return asked.here(),
            _ if asked.was.is_same() => return Trace::default(),
            Some((Pick::Any | Pick::Member(_), rest)) => rest,
            Some(_) => return asked.here().each(|lead| lead.is_about_keys = true).unsure(),
            None => &[],
        };
        let (constants, others): (Vec<_>, Vec<_>) = parts.partition(|(_, value)| is_constant(value));
        let itself = (!constants.is_empty() || others.is_empty()).then(|| asked.here());
        let within = others.into_iter().map(|(key, value)| {
            let name = key.and_then(|key| name_of(asked, key));
            name.into_iter().fold(self.suspect(asked, value, rest), |trace, name| trace.held_by(&name, value))
        });
        asked.either(within.chain(itself))
    }

    pub fn comprehension(&self, asked: Asked<'_, 'e>, each: &'e ForExpr) -> Trace<'e> {
        let sources = Sources::of(asked, || Sources::of_loop(each, asked.context));
        let round = |at: Option<usize>| {
            asked.context.round(names_of(each), &each.collection, at.and_then(|at| sources.rounds.get(at)))
        };
        let condition = |at: Option<usize>, was: &Was| {
            let traced = |expr| self.trace(Asked { expr, context: &round(at), path: &[], was });
            each.condition.as_ref().map(traced).unwrap_or_default()
        };
        let found = sources.find(asked).map(|source| source.part);
        let left_out = |key: &Value| sources.left_out.get(text_of(key)?.as_str()).copied();
        match (asked.path.split_first(), found) {
            (Some((Pick::Name(_) | Pick::Index(_), path)), Some(_)) if !each.groups => {
                let within = self.trace(Asked { expr: &each.value, context: &round(found), path, was: asked.was });
                // What an inner loop has gained may come with a new round of this one.
                let is_crossed =
                    matches!(&each.value.kind, ExprKind::For(inner) if !uses_element(&inner.collection, each));
                match path.last() {
                    Some(Pick::Has(_)) if is_crossed => {
                        asked.either([within, self.suspect(asked, &each.collection, &[Pick::Size])])
                    }
                    _ => within,
                }
            }
            (Some((Pick::Size, _)), _) if asked.was.is_same() => self.trace(Asked { expr: &each.collection, ..asked }),
            _ if asked.was.is_same() => Trace::default(),
            (Some((Pick::Has(_), _)), Some(at)) => {
                let (key, value) = &sources.rounds[at];
                let is_keyed = asked.context.value(&each.collection).entries().is_some();
                let path = [Pick::Has(if is_keyed { key } else { value }.clone())];
                let element = self.trace(Asked { expr: &each.collection, path: &path, ..asked });
                asked.either([element, condition(found, &Was::flag(false)), self.naming(asked, each)])
            }
            (Some((Pick::Has(key), _)), None) if left_out(key).is_some() => condition(left_out(key), &Was::flag(true)),
            (first, _) => {
                let pick = if let Some((Pick::Has(_), _)) = first { Pick::gone() } else { Pick::Size };
                let (keys, filter) = (self.suspect(asked, &each.collection, &[pick]), condition(None, &Was::Unknown));
                let values = match first {
                    Some((Pick::Size, _)) => Trace::default(),
                    Some((Pick::Has(_), _)) => self.naming(asked, each),
                    _ => {
                        let path = first.map_or(&[][..], |(_, rest)| rest);
                        self.trace(Asked { expr: &each.value, context: &round(None), path, was: &Was::Unknown })
                    }
                };
                asked.either([keys, values, filter])
            }
        }
    }

    /// What the keys of a loop's result are made of, besides its elements.
    fn naming(&self, asked: Asked<'_, 'e>, each: &'e ForExpr) -> Trace<'e> {
        let key = each.key.as_ref().unwrap_or(&each.value);
        let free: HashSet<usize> = settle_lang::references(key).iter().map(|it| it.span.range().start).collect();
        let (mut pending, mut inputs) = (vec![key], Vec::new());
        while let Some(part) = pending.pop() {
            // The names of an inner loop mean nothing out here.
            let is_free = || settle_lang::references(part).iter().all(|it| free.contains(&it.span.range().start));
            if uses_element(part, each) || !is_free() {
                pending.extend(crate::expression::parts(part).into_iter().rev());
            } else if !is_constant(part) {
                inputs.push(self.suspect(asked, part, &[]));
            }
        }
        asked.either(inputs)
    }
}

fn is_gone(asked: Asked<'_, '_>) -> bool {
    !asked.was.is_same() && asked.now().as_bool() == Some(false)
}

fn uses_element(expr: &Expr, each: &ForExpr) -> bool {
    let is_bound = |name: &Str| *name == each.value_name || Some(name) == each.key_name.as_ref();
    settle_lang::references(expr).iter().any(|reference| is_bound(reference.root))
}

/// Only a key that is written out, since a computed one may come from anywhere.
fn name_of(asked: Asked<'_, '_>, key: &Expr) -> Option<Str> {
    is_constant(key).then(|| text_of(&asked.context.value(key)))?.map(Str::from)
}
