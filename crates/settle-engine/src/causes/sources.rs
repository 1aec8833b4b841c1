//! Which part of an expression gives each element of the collection that it builds.

use std::collections::HashMap;
use std::rc::Rc;

use settle_syntax::{Call, Expr, ForExpr};
use settle_value::{Str, Value};

use super::context::{Context, Names};
use super::leads::address_of;
use super::question::{Pick, is_marked, text_of};
use super::trace::Asked;

/// It is made once for an expression, so that 10,000 questions about one collection do not each search it.
#[derive(Default)]
pub(super) struct Sources {
    by_name: HashMap<Str, Source>,
    by_index: Vec<Source>,
    /// The keys and values that a `for` goes through.
    pub rounds: Vec<(Value, Value)>,
    /// The rounds that its condition leaves out, by the key or the string that each would have given.
    pub left_out: HashMap<Str, usize>,
}

pub(super) struct Source {
    /// The position of an entry, an argument or a round.
    pub part: usize,
    /// The way to the element within an argument.
    pub path: Vec<Pick>,
}

impl Sources {
    pub fn of(asked: Asked<'_, '_>, make: impl FnOnce() -> Self) -> Rc<Self> {
        let known = asked.context.sources.borrow().get(&address_of(asked.expr)).cloned();
        known.unwrap_or_else(|| {
            let sources = Rc::new(make());
            asked.context.sources.borrow_mut().insert(address_of(asked.expr), sources.clone());
            sources
        })
    }

    /// The source of the element that a question's first step names.
    pub fn find(&self, asked: Asked<'_, '_>) -> Option<&Source> {
        let by_value = |value| self.by_index.get(asked.context.position(&asked.whole(), value)?);
        match asked.path.first()? {
            // Which part gives an element would tell of a secret key or filter.
            _ if is_marked(&asked.whole()) => None,
            Pick::Name(name) => self.by_name.get(name),
            Pick::Index(index) => self.by_index.get(*index).or_else(|| self.by_name.get(index.to_string().as_str())),
            Pick::Has(key) => text_of(key).and_then(|name| self.by_name.get(name.as_str())).or_else(|| by_value(key)),
            _ => None,
        }
    }

    pub fn of_object(entries: &[(Expr, Expr)], context: &Context<'_>) -> Self {
        let named = entries.iter().enumerate().filter_map(|(part, (key, _))| {
            Some((text_of(&context.value(key))?.into(), Source { part, path: Vec::new() }))
        });
        Self { by_name: named.collect(), ..Self::default() }
    }

    /// For `merge`, `concat` and `flatten`.
    pub fn of_call(call: &Call, context: &Context<'_>, flattens: bool) -> Self {
        let mut sources = Self::default();
        for (part, argument) in call.arguments.iter().enumerate() {
            let levels = match call.expands_last && part + 1 == call.arguments.len() {
                _ if flattens => usize::MAX,
                true => 1,
                false => 0,
            };
            sources.add_elements(part, &[], &context.value(argument), levels);
        }
        sources
    }

    fn add_elements(&mut self, part: usize, path: &[Pick], collection: &Value, levels: usize) {
        let pairs = collection.entries().into_iter().flatten().map(|(name, it)| (Value::string(name.clone()), it));
        let is_set = matches!(collection.data(), settle_value::Data::Set(_));
        let items = collection.items().into_iter().flatten().enumerate();
        let items = items.map(|(index, item)| (if is_set { item.clone() } else { Value::number(index) }, item));
        for (key, element) in pairs.chain(items) {
            let pick = Pick::of_element(collection, &key);
            let path = [path, std::slice::from_ref(&pick)].concat();
            match pick {
                _ if levels == 1 || (levels > 1 && element.items().is_some()) => {
                    self.add_elements(part, &path, element, levels - 1);
                }
                Pick::Name(name) => drop(self.by_name.insert(name, Source { part, path })),
                _ => self.by_index.push(Source { part, path }),
            }
        }
    }

    pub fn of_loop<'e>(each: &'e ForExpr, context: &Rc<Context<'e>>) -> Self {
        let rounds = settle_lang::elements(&context.value(&each.collection), &each.collection.span);
        let mut sources = Self { rounds: rounds.ok().flatten().unwrap_or_default(), ..Self::default() };
        for (part, element) in sources.rounds.iter().enumerate() {
            let round = context.round(names_of(each), &each.collection, Some(element));
            let is_kept = each.condition.as_ref().is_none_or(|it| round.truth(it) == Some(true));
            let name = || text_of(&round.value(each.key.as_ref().unwrap_or(&each.value))).map(Str::from);
            let source = Source { part, path: Vec::new() };
            match (is_kept, &each.key) {
                (true, None) => sources.by_index.push(source),
                (true, Some(_)) => sources.by_name.extend(name().map(|name| (name, source))),
                (false, _) => sources.left_out.extend(name().map(|name| (name, part))),
            }
        }
        sources
    }
}

pub(super) fn names_of(each: &ForExpr) -> Names<'_> {
    Names::Loop { key: each.key_name.as_ref(), value: &each.value_name }
}
