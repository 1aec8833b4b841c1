//! Following a string into the pieces that it is made of, by laying the old string against them.

use settle_syntax::{Expr, TemplatePart};
use settle_value::Value;

use super::leads::Trace;
use super::question::{Pick, Was, text_of};
use super::trace::{Asked, Tracer};

struct Piece<'e> {
    /// Absent if it is not known yet.
    text: Option<String>,
    supplier: Supplier<'e>,
}

enum Supplier<'e> {
    /// The text of the template itself.
    Template,
    Value(&'e Expr, Vec<Pick>),
    /// A part of the pattern of `format`, between these two others.
    Pattern(&'e Expr, String, String),
}

impl<'e> Tracer<'e> {
    pub fn template(&self, asked: Asked<'_, 'e>, parts: &'e [TemplatePart]) -> Trace<'e> {
        let piece = |part: &'e TemplatePart| match part {
            TemplatePart::Text(text) => Some(Piece { text: Some(text.to_string()), supplier: Supplier::Template }),
            TemplatePart::Interpolation(expr) => Some(whole(asked, expr)),
            TemplatePart::If { .. } | TemplatePart::For { .. } => None,
        };
        self.pieces(asked, parts.iter().map(piece).collect())
    }

    pub fn format(&self, asked: Asked<'_, 'e>, pattern: &'e Expr, values: &'e [Expr]) -> Trace<'e> {
        let text = text_of(&asked.context.value(pattern)).unwrap_or_default();
        let verbs: Vec<usize> = text.match_indices('%').map(|(at, _)| at).collect();
        let is_plain = |at: &usize| text[at + 1..].starts_with(['s', 'd', 'v']);
        if verbs.len() != values.len() || !verbs.iter().all(is_plain) {
            return self.opaque(asked);
        }
        let (mut pieces, mut start) = (Vec::new(), 0);
        for (position, end) in verbs.iter().copied().chain([text.len()]).enumerate() {
            let supplier = Supplier::Pattern(pattern, text[..start].to_owned(), text[end..].to_owned());
            pieces.extend((start < end).then(|| Piece { text: Some(text[start..end].to_owned()), supplier }));
            pieces.extend(values.get(position).map(|value| whole(asked, value)));
            start = end + 2;
        }
        self.pieces(asked, Some(pieces))
    }

    pub fn join(&self, asked: Asked<'_, 'e>, separator: &'e Expr, list: &'e Expr) -> Trace<'e> {
        let (items, glue) = (asked.context.value(list), text_of(&asked.context.value(separator)).unwrap_or_default());
        let has_as_many = match asked.was {
            Was::Value(old) => old
                .as_str()
                .zip(asked.whole().as_str())
                .is_some_and(|(old, new)| !glue.is_empty() && old.matches(&glue).count() == new.matches(&glue).count()),
            _ => asked.was.is_same(),
        };
        let Some(elements) = items.items().filter(|_| has_as_many) else {
            return asked.either([self.suspect(asked, list, &[]), self.suspect(asked, list, &[Pick::Size])]);
        };
        let pieces = elements.iter().enumerate().flat_map(|(index, item)| {
            let pick = if matches!(items.data(), settle_value::Data::Set(_)) {
                Pick::Member(item.clone())
            } else {
                Pick::Index(index)
            };
            let glue = (index > 0).then(|| whole(asked, separator));
            glue.into_iter().chain([Piece { text: text_of(item), supplier: Supplier::Value(list, vec![pick]) }])
        });
        self.pieces(asked, Some(pieces.collect()))
    }

    fn pieces(&self, asked: Asked<'_, 'e>, pieces: Option<Vec<Piece<'e>>>) -> Trace<'e> {
        let Some(pieces) = pieces.filter(|_| asked.path.is_empty()) else { return self.opaque(asked) };
        let follow = |piece: &Piece<'e>, old: Option<&str>| {
            let was = |text: String| Was::Value(Value::string(text));
            let (expr, path, was) = match &piece.supplier {
                Supplier::Template => return asked.here(),
                Supplier::Value(expr, path) => (*expr, &path[..], old.map(|old| was(old.to_owned()))),
                Supplier::Pattern(expr, left, right) => {
                    (*expr, &[][..], old.map(|old| was(format!("{left}{old}{right}"))))
                }
            };
            self.trace(Asked { expr, context: asked.context, path, was: &was.unwrap_or(Was::Same) })
        };
        let old = match asked.was {
            Was::Same => return Trace::all(pieces.iter().map(|piece| follow(piece, None))),
            Was::Value(old) => text_of(old).filter(|old| !old.is_empty()),
            Was::Unknown => None,
        };
        let texts: Vec<Option<&str>> = pieces.iter().map(|piece| piece.text.as_deref()).collect();
        let Some(old) = old else { return self.opaque(asked) };
        let alone = each_alone(&old, &texts);
        if !alone.is_empty() {
            return asked.either(alone.into_iter().map(|(position, old)| follow(&pieces[position], Some(old))));
        }
        let is_fixed: Vec<bool> = pieces.iter().map(is_fixed).collect();
        let Some(stretches) = between_fixed(&old, &texts, &is_fixed) else { return self.opaque(asked) };
        let differing = stretches.into_iter().filter(|(position, old)| texts[*position] != Some(old));
        Trace::all(differing.map(|(position, old)| follow(&pieces[position], Some(old))))
    }
}

fn whole<'e>(asked: Asked<'_, 'e>, expr: &'e Expr) -> Piece<'e> {
    Piece { text: text_of(&asked.context.value(expr)), supplier: Supplier::Value(expr, Vec::new()) }
}

fn is_fixed(piece: &Piece<'_>) -> bool {
    match &piece.supplier {
        Supplier::Value(expr, path) => path.is_empty() && super::trace::is_constant(expr),
        Supplier::Template | Supplier::Pattern(..) => true,
    }
}

/// Each piece that alone could make the whole difference, with what it would have been.
fn each_alone<'a>(old: &'a str, texts: &[Option<&str>]) -> Vec<(usize, &'a str)> {
    let (mut starts, mut ends) = (vec![0], vec![old.len()]);
    for text in texts.iter().map_while(|text| *text) {
        let start = starts[starts.len() - 1];
        if !old[start..].starts_with(text) {
            break;
        }
        starts.push(start + text.len());
    }
    for text in texts.iter().rev().map_while(|text| *text) {
        let end = ends[ends.len() - 1];
        if !old[..end].ends_with(text) {
            break;
        }
        ends.push(end - text.len());
    }
    let stretch = |position: usize| old.get(*starts.get(position)?..*ends.get(texts.len() - 1 - position)?);
    (0..texts.len()).filter_map(|position| Some((position, stretch(position)?))).collect()
}

/// What each piece that is not fixed was, if the fixed ones are all there and keep them apart.
fn between_fixed<'a>(old: &'a str, texts: &[Option<&str>], is_fixed: &[bool]) -> Option<Vec<(usize, &'a str)>> {
    let (mut rest, mut stretches) = (old, Vec::new());
    for (position, text) in texts.iter().enumerate() {
        if is_fixed[position] {
            rest = rest.strip_prefix((*text)?)?;
            continue;
        }
        let length = match texts.get(position + 1) {
            None => rest.len(),
            Some(Some(next)) if is_fixed[position + 1] => match text {
                Some(text) if rest.strip_prefix(text).is_some_and(|after| after.starts_with(next)) => text.len(),
                _ if position + 2 == texts.len() => rest.strip_suffix(next)?.len(),
                // The separator may stand within the piece too, so the next piece's present value is the better mark.
                _ => {
                    let following = texts.get(position + 2).copied().flatten().filter(|text| !text.is_empty());
                    let marked = following.and_then(|following| rest.find(&format!("{next}{following}")));
                    let within = text.map_or(0, |text| text.matches(next).count());
                    marked.or_else(|| rest.match_indices(next).nth(within).map(|(at, _)| at))?
                }
            },
            Some(_) => text.filter(|text| rest.starts_with(text))?.len(),
        };
        stretches.push((position, &rest[..length]));
        rest = &rest[length..];
    }
    rest.is_empty().then_some(stretches)
}
