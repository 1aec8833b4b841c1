//! Following a value through the functions whose results can be taken apart.

use settle_syntax::{Call, Expr, ExprKind};
use settle_value::{Data, Value};

use super::leads::{Lead, Trace};
use super::model::CauseKind;
use super::question::{Pick, Was, is_alike, is_blank, is_marked};
use super::sources::Sources;
use super::trace::{Asked, Tracer, is_constant};
use crate::expression::parts;

impl<'e> Tracer<'e> {
    pub fn call(&self, asked: Asked<'_, 'e>, call: &'e Call) -> Trace<'e> {
        let Asked { context, path, .. } = asked;
        let pass = |expr: &'e Expr, path: &[Pick]| self.trace(Asked { expr, context, path, was: asked.was });
        let name = call.name.trim_start_matches("core::");
        match (name, &call.arguments[..]) {
            ("merge" | "concat" | "flatten", _) => self.gathering(asked, call, name == "flatten"),
            _ if call.expands_last => self.opaque(asked),
            ("tostring" | "tonumber" | "tobool" | "tomap" | "sensitive" | "nonsensitive", [only]) => pass(only, path),
            ("tolist", [only]) if !matches!(context.value(only).data(), Data::Set(_)) => pass(only, path),
            ("tolist" | "toset" | "distinct" | "compact" | "sort" | "reverse", [only]) => match path.split_first() {
                Some((index @ Pick::Index(_), rest)) => {
                    pass(only, &Pick::Member(context.at(&asked.whole(), std::slice::from_ref(index))).then(rest))
                }
                _ => pass(only, path),
            },
            ("values", [map]) => match path.split_first() {
                Some((Pick::Index(index), rest)) => {
                    let key = context.value(map).entries().and_then(|entries| entries.keys().nth(*index).cloned());
                    pass(map, &key.map_or(Pick::Any, Pick::Name).then(rest))
                }
                Some((Pick::Any | Pick::Size, _)) => pass(map, path),
                _ => self.opaque(asked),
            },
            ("keys", [map]) if path.first().is_some_and(Pick::is_about_keys) => pass(map, path),
            ("keys", [map]) => self.suspect(asked, map, &[Pick::Size]),
            ("length", [only]) if context.value(only).as_str().is_none() => pass(only, &[Pick::Size]),
            ("one", [only]) if context.value(only).length() == Some(1) => pass(only, &Pick::Index(0).then(path)),
            ("jsonencode", [only]) if matches!(path.first(), Some(Pick::Decoded)) => pass(only, &path[1..]),
            ("element", [list, index]) => {
                let (items, position) = (context.value(list), Pick::of_key(&context.value(index)));
                let pick = match (position, items.length()) {
                    (Pick::Index(position), Some(length @ 1..)) => Pick::Index(position % length),
                    _ => Pick::Any,
                };
                self.or_other_key(asked, pass(list, &pick.then(path)), || items.clone(), Some(index))
            }
            ("lookup", [map, key, fallback @ ..]) => self.lookup(asked, map, key, fallback.first()),
            ("try", all) => self.first_of(asked, all, |_| true),
            ("coalesce" | "coalescelist", all) => self.first_of(asked, all, |value| !is_blank(value)),
            ("max" | "min", all) if asked.was.is_same() => {
                let winners = all.iter().filter(|argument| is_alike(&context.value(argument), &asked.whole()));
                Trace::all(winners.take(1).map(|argument| pass(argument, path)))
            }
            ("format", [pattern, values @ ..]) => self.format(asked, pattern, values),
            ("join", [separator, list]) => self.join(asked, separator, list),
            _ if asked.was.is_same() => Trace::default(),
            ("timestamp" | "plantimestamp" | "uuid" | "bcrypt", _) => {
                Trace::certainly(Lead { kind: CauseKind::Volatile, ..asked.lead() })
            }
            _ if name.starts_with("file") || name == "templatefile" => asked.either([asked.here(), self.opaque(asked)]),
            _ => self.opaque(asked),
        }
    }

    fn gathering(&self, asked: Asked<'_, 'e>, call: &'e Call, flattens: bool) -> Trace<'e> {
        let sources = Sources::of(asked, || Sources::of_call(call, asked.context, flattens));
        if let Some((source, (first, rest))) = sources.find(asked).zip(asked.path.split_first())
            && asked.whole().is_known()
        {
            let mut path = source.path.clone();
            if let Pick::Has(_) = first {
                path.pop();
                path.push(first.clone());
            }
            path.extend_from_slice(rest);
            let trace = self.trace(Asked { expr: &call.arguments[source.part], path: &path, ..asked });
            return self.or_override_removed(asked, trace, call, source.part);
        }
        let (sized, gone) = ([Pick::Size], [Pick::gone()]);
        let path = match asked.path.split_first() {
            Some((Pick::Index(_) | Pick::Member(_), rest)) => Pick::Any.then(rest),
            _ => asked.path.to_vec(),
        };
        let in_argument = |(position, expr): (usize, &'e Expr)| {
            if flattens || (call.expands_last && position + 1 == call.arguments.len()) {
                let path = if let Some(Pick::Has(_)) = path.first() { &gone[..] } else { &path };
                let inner = self.suspect(asked, expr, &Pick::Any.then(path));
                return asked.either([self.suspect(asked, expr, if flattens { path } else { &sized }), inner]);
            }
            match asked.was {
                Was::Same if matches!(path[..], [Pick::Size]) => self.trace(Asked { expr, ..asked }),
                Was::Value(_) if matches!(path[..], [Pick::Has(_)]) => self.trace(Asked { expr, ..asked }),
                _ => self.suspect(asked, expr, &path),
            }
        };
        let traces = call.arguments.iter().enumerate().map(in_argument);
        if asked.was.is_same() { Trace::all(traces) } else { asked.either(traces) }
    }

    /// What is merged in comes to light when a later argument stops overriding it. Nothing tells that from an edit of
    /// the value, so it takes a sign: the value is a called module's own, or nothing is left of the argument.
    fn or_override_removed(&self, asked: Asked<'_, 'e>, trace: Trace<'e>, call: &'e Call, part: usize) -> Trace<'e> {
        let (Some(Pick::Name(name)), Was::Value(old)) = (asked.path.first(), asked.was) else { return trace };
        if old.is_null() || !trace.certain.is_empty() {
            return trace;
        }
        if call.arguments.len() == 1 && !call.expands_last {
            return trace.or_less_likely(asked.lead());
        }
        let (later, presence) = (call.arguments[part + 1..].iter(), [Pick::Has(Value::string(name.clone()))]);
        let suspects = |argument: &'e Expr| self.suspect(asked, argument, &presence).choices.into_iter().flatten();
        if trace.choices.iter().flatten().all(|lead| !lead.is_in_root) {
            return asked.either(later.flat_map(suspects).filter(|lead| lead.is_in_root).map(Trace::of).chain([trace]));
        }
        let emptied = later.filter(|argument| is_blank(&asked.context.value(argument))).flat_map(suspects);
        emptied.filter(|lead| lead.is_in_root && lead.is_about_keys).fold(trace, Trace::or_less_likely)
    }

    fn lookup(&self, asked: Asked<'_, 'e>, map: &'e Expr, key: &'e Expr, fallback: Option<&'e Expr>) -> Trace<'e> {
        let (entries, name) = (asked.context.value(map), asked.context.value(key));
        let (pick, presence) = (Pick::of_key(&name), [Pick::Has(name.clone())]);
        let is_missing = name.is_known() && asked.context.at(&entries, &presence).as_bool() == Some(false);
        let entry = match fallback {
            // That the fallback is taken would tell of a secret key.
            Some(expr) if is_marked(&name) || is_marked(&entries) => {
                asked.either([self.suspect(asked, map, &pick.then(asked.path)), self.suspect(asked, expr, asked.path)])
            }
            Some(expr) if is_missing => {
                asked.either([self.trace(Asked { expr, ..asked }), self.suspect(asked, map, &presence)])
            }
            _ => self.trace(Asked { expr: map, path: &pick.then(asked.path), ..asked }),
        };
        self.or_other_key(asked, entry, || entries.clone(), Some(key))
    }

    /// The argument that is chosen, or one before it that no longer is.
    fn first_of(&self, asked: Asked<'_, 'e>, arguments: &'e [Expr], is_fit: fn(&Value) -> bool) -> Trace<'e> {
        let chosen = arguments.iter().position(|it| asked.context.evaluated(it).is_some_and(|value| is_fit(&value)));
        let Some(chosen) = chosen else { return self.opaque(asked) };
        // Which one is chosen would tell whether a secret is empty, or is among some keys.
        if arguments.iter().any(|argument| is_chosen_by_secret(asked, argument)) {
            return asked.either(arguments.iter().map(|argument| self.suspect(asked, argument, asked.path)));
        }
        // In `try(jsondecode(x), x)`, the first says nothing that the second does not.
        let is_distinct = |it: &&Expr| is_constant(&arguments[chosen]) || !wraps(it, &arguments[chosen]);
        let earlier =
            arguments[..chosen].iter().filter(is_distinct).map(|argument| self.suspect(asked, argument, asked.path));
        asked.either(earlier.chain([self.trace(Asked { expr: &arguments[chosen], ..asked })]))
    }
}

fn is_chosen_by_secret(asked: Asked<'_, '_>, argument: &Expr) -> bool {
    let keys = if let ExprKind::Traversal(..) = argument.kind { parts(argument) } else { Vec::new() };
    keys.into_iter().chain([argument]).any(|part| is_marked(&asked.context.value(part)))
}

fn wraps(outer: &Expr, inner: &Expr) -> bool {
    parts(outer).iter().any(|part| part.span.text() == inner.span.text())
}
