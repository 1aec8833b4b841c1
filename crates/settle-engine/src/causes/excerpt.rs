//! A lead as a place that can be shown.
//!
//! Source is never quoted as it stands, since a literal may be a secret whatever this one value does with it. A string
//! is kept only if the full plan prints it too, and comments are never kept.

use std::ops::Range;

use settle_syntax::{Expr, ExprKind, Span, TemplatePart, is_identifier};
use settle_value::{Path, Str, Value, quote};

use super::leads::{Lead, Origin};
use super::model::{Difference, Place};
use super::public::Public;
use super::question::text_of;
use super::trace::Tracer;
use crate::expression::parts;

const LEFT_OUT: &str = "…";
const HIDDEN: &str = "(sensitive value)";
/// Separators and small numbers.
const LONGEST_TRIFLE: usize = 2;
/// A longer expression is cut down to the part that matters.
const LONGEST_QUOTE: usize = 400;

struct Censor<'a> {
    public: &'a Public,
    /// The new value of the leaf that the place explains, if that is in the open.
    shown: String,
}

impl Censor<'_> {
    fn allows_text(&self, text: &str) -> bool {
        text.len() <= LONGEST_TRIFLE || self.public.has(text) || self.shown.contains(text)
    }

    /// The verbs of `format` are not in its result.
    fn allows_pattern(&self, pattern: &str) -> bool {
        let mut stretches = pattern.split('%');
        let is_modifier = |it: char| it.is_ascii_digit() || "+-#. []".contains(it);
        stretches.next().is_some_and(|start| self.shown.contains(start))
            && stretches.all(|it| self.shown.contains(it.trim_start_matches(is_modifier).get(1..).unwrap_or(it)))
    }

    fn allows(&self, value: &Value) -> bool {
        value.as_bool().is_some() || text_of(value).is_none_or(|text| self.allows_text(&text))
    }

    fn value(&self, value: &Value) -> String {
        match value.items() {
            Some(items) if items.len() <= 8 => {
                format!("[{}]", items.iter().map(|item| self.value(item)).collect::<Vec<_>>().join(", "))
            }
            Some(_) => format!("[{LEFT_OUT}]"),
            None if value.entries().is_some() => format!("{{{LEFT_OUT}}}"),
            None if value.is_known() && self.allows(value) => value.to_string(),
            None => LEFT_OUT.to_owned(),
        }
    }

    /// An expression on one line, if it is short and has no comment.
    fn source(&self, expr: &Expr) -> Option<String> {
        let mut cuts = Vec::new();
        self.find_cuts(expr, &mut cuts);
        cuts.sort_by_key(|(range, _)| range.start);
        let (text, mut position, mut kept) = (&expr.span.file.text, expr.span.range().start, String::new());
        let end = expr.span.range().end;
        for (range, replacement) in cuts.into_iter().chain([(end..end, String::new())]) {
            let code = text.get(position..range.start)?;
            if ["#", "//", "/*", "<<"].iter().any(|mark| code.contains(mark)) {
                return None;
            }
            kept.push_str(code);
            kept.push_str(&replacement);
            position = range.end;
        }
        let line = kept.lines().map(str::trim).collect::<Vec<_>>().join(" ");
        let line =
            line.replace("( ", "(").replace("[ ", "[").replace(", )", ")").replace(", ]", "]").replace(" )", ")");
        (line.len() <= LONGEST_QUOTE).then_some(line)
    }

    fn find_cuts(&self, expr: &Expr, cuts: &mut Vec<(Range<usize>, String)>) {
        if let ExprKind::Call(call) = &expr.kind
            && matches!(call.name.trim_start_matches("core::"), "format" | "formatlist")
            && let [first, values @ ..] = &call.arguments[..]
            && let ExprKind::Literal(pattern) = &first.kind
            && pattern.as_str().is_some_and(|pattern| self.allows_pattern(pattern))
        {
            cuts.push((first.span.range(), pattern.to_string()));
            return values.iter().for_each(|value| self.find_cuts(value, cuts));
        }
        let replacement = match &expr.kind {
            ExprKind::Literal(value) => self.value(value),
            ExprKind::JsonString(string) => string.template.as_ref().map_or(LEFT_OUT.to_owned(), |it| self.in_json(it)),
            ExprKind::Template(pieces) => self.template(pieces),
            ExprKind::Object(entries) if entries.is_empty() => "{}".to_owned(),
            ExprKind::Object(_) => format!("{{{LEFT_OUT}}}"),
            ExprKind::Tuple(items) if items.len() > 16 => format!("[{LEFT_OUT}]"),
            _ => return parts(expr).into_iter().for_each(|part| self.find_cuts(part, cuts)),
        };
        cuts.push((expr.span.range(), replacement));
    }

    /// The places within a JSON string do not allow for its escapes, so none of its code is quoted.
    fn in_json(&self, template: &Expr) -> String {
        if let ExprKind::Literal(value) = &template.kind { self.value(value) } else { quote(LEFT_OUT) }
    }

    fn template(&self, pieces: &[TemplatePart]) -> String {
        let piece = |piece: &TemplatePart| match piece {
            TemplatePart::Text(text) if self.allows_text(text) => {
                let quoted = quote(text);
                quoted[1..quoted.len() - 1].to_owned()
            }
            TemplatePart::Interpolation(expr) => format!("${{{}}}", self.source(expr).as_deref().unwrap_or(LEFT_OUT)),
            _ => LEFT_OUT.to_owned(),
        };
        format!("\"{}\"", pieces.iter().map(piece).collect::<String>())
    }

    fn assignment(&self, expr: &Expr, holder: Option<&(Str, &Expr)>) -> String {
        let own = || self.source(expr).unwrap_or_else(|| LEFT_OUT.to_owned());
        let Some((name, value)) = holder else { return own() };
        let is_plain = name.split('.').all(is_identifier);
        let is_on_one_line = value.span.range().len() <= LONGEST_QUOTE && !value.span.text().contains('\n');
        let shown = match self.source(value) {
            Some(whole) if is_on_one_line || value.span == expr.span => whole,
            _ if value.span == expr.span => LEFT_OUT.to_owned(),
            _ => format!("{LEFT_OUT} {} {LEFT_OUT}", own()),
        };
        format!("{} = {shown}", if is_plain { name.to_string() } else { quote(name) })
    }
}

/// The leads that share this are one cause: what stands on one line under one name.
pub(super) type Line = (String, Option<usize>, String);

impl<'e> Tracer<'e> {
    fn located(&self, span: &Span) -> (String, Option<usize>) {
        let (file, line) = self.lines.borrow_mut().of(span);
        (file.to_string(), Some(line))
    }

    pub fn line_of(&self, lead: &Lead<'e>) -> Line {
        let ((source, line), name) = match &lead.origin {
            Origin::Written { expr, holder } => {
                let start = holder.as_ref().map_or(*expr, |(_, value)| value).span.range().start;
                (self.located(&expr.span), start.to_string())
            }
            Origin::Given { name, path } => {
                let given = self.given.get(name);
                let named = path.0.iter().take_while(|step| step.name().is_some() && !lead.is_secret).cloned();
                let source = given.map_or("a given value", |given| &given.source).to_owned();
                ((source, given.and_then(|given| given.line(&path.0))), format!("{name} {}", Path(named.collect())))
            }
            Origin::Block { header, finding } => (self.located(header), finding.clone()),
            Origin::Reading(_) | Origin::Nowhere => Default::default(),
        };
        (source, line, name)
    }

    pub fn place(&self, lead: &Lead<'e>, is_secret: bool, difference: Option<&Difference>, public: &Public) -> Place {
        let (source, line, _) = self.line_of(lead);
        let after = difference.map(|it| &it.after).filter(|after| after.deep_marks().is_empty());
        let censor =
            Censor { public, shown: after.map(|it| text_of(it).unwrap_or_else(|| it.to_string())).unwrap_or_default() };
        let text = match &lead.origin {
            Origin::Written { .. } if is_secret => format!("{} = {HIDDEN}", lead.owner.as_deref().unwrap_or(LEFT_OUT)),
            Origin::Written { expr, holder } => censor.assignment(expr, holder.as_ref()),
            Origin::Given { name, .. } if is_secret => format!("var.{name} = {HIDDEN}"),
            Origin::Given { name, path } => format!("var.{name}{path} = {}", censor.value(&lead.value)),
            Origin::Block { header, finding } => format!("{} {finding}", heading(header)),
            Origin::Reading(_) | Origin::Nowhere => String::new(),
        };
        Place { source, line, text }
    }
}

fn heading(header: &Span) -> &str {
    let text = header.text();
    if text.contains(['\n', '{', '#', '/']) { "the block" } else { text }
}
