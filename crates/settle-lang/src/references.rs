//! What an expression uses from its scope, found without evaluating it.

use settle_syntax::{Accessor, AccessorKind, Call, Expr, ExprKind, Span, TemplatePart};
use settle_value::Str;

use crate::Reference;
use crate::call::evaluated_arguments;

pub enum Use<'a> {
    Reference(Reference<'a>),
    Call(&'a Call),
}

/// Every reference and function call, in order. Names bound by a `for` are left out.
pub fn uses(expr: &Expr) -> Vec<Use<'_>> {
    let mut search = Search::default();
    search.expression(expr);
    search.found
}

pub fn references(expr: &Expr) -> Vec<Reference<'_>> {
    uses(expr).into_iter().filter_map(Use::into_reference).collect()
}

/// The references in one part of an expression, with those to the names of the loops around that part.
pub(crate) fn references_within<'a>(expr: &'a Expr, focus: &'a Span) -> Vec<Reference<'a>> {
    let mut search = Search { focus: Some(focus), ..Search::default() };
    search.expression(expr);
    search.found.into_iter().filter_map(Use::into_reference).filter(|found| focus.contains(found.span)).collect()
}

impl<'a> Use<'a> {
    fn into_reference(self) -> Option<Reference<'a>> {
        if let Use::Reference(reference) = self { Some(reference) } else { None }
    }
}

#[derive(Default)]
struct Search<'a> {
    /// Only the loops within it bind names.
    focus: Option<&'a Span>,
    bound: Vec<&'a Str>,
    found: Vec<Use<'a>>,
}

impl<'a> Search<'a> {
    fn expression(&mut self, expr: &'a Expr) {
        match &expr.kind {
            ExprKind::Literal(_) => {}
            ExprKind::Template(parts) => self.template(parts),
            ExprKind::Interpolation(inner) | ExprKind::Parenthesized(inner) | ExprKind::Unary(_, inner) => {
                self.expression(inner);
            }
            ExprKind::JsonString(string) => self.all(&string.template),
            ExprKind::Variable(root) => self.reference(root, &[], &expr.span),
            ExprKind::Traversal(source, accessors) => {
                match &source.kind {
                    ExprKind::Variable(root) => self.reference(root, accessors, &expr.span),
                    _ => self.expression(source),
                }
                self.accessors(accessors);
            }
            ExprKind::Tuple(items) => self.all(items),
            ExprKind::Object(entries) => self.all(entries.iter().flat_map(|(key, value)| [key, value])),
            ExprKind::Call(call) => {
                self.found.push(Use::Call(call));
                self.all(evaluated_arguments(call));
            }
            ExprKind::Binary(first, rest) => self.all([&**first].into_iter().chain(rest.iter().map(|(_, expr)| expr))),
            ExprKind::Conditional(parts) => self.all(parts.iter()),
            ExprKind::For(each) => {
                self.iteration(&each.key_name, &each.value_name, &each.collection, |search| {
                    search.all(each.key.iter().chain([&each.value]).chain(&each.condition));
                });
            }
        }
    }

    fn all(&mut self, exprs: impl IntoIterator<Item = &'a Expr>) {
        exprs.into_iter().for_each(|expr| self.expression(expr));
    }

    fn reference(&mut self, root: &'a Str, accessors: &'a [Accessor], span: &'a Span) {
        if !self.bound.contains(&root) {
            self.found.push(Use::Reference(Reference { root, accessors, span }));
        }
    }

    fn accessors(&mut self, accessors: &'a [Accessor]) {
        for accessor in accessors {
            match &accessor.kind {
                AccessorKind::Attribute(_) => {}
                AccessorKind::Index(key) => self.expression(key),
                AccessorKind::Splat(each) => self.accessors(each),
            }
        }
    }

    fn iteration(
        &mut self,
        key_name: &'a Option<Str>,
        value_name: &'a Str,
        collection: &'a Expr,
        body: impl FnOnce(&mut Self),
    ) {
        self.expression(collection);
        let outer = self.bound.len();
        if self.focus.is_none_or(|focus| focus.contains(&collection.span)) {
            self.bound.extend(key_name.iter().chain([value_name]));
        }
        body(self);
        self.bound.truncate(outer);
    }

    fn template(&mut self, parts: &'a [TemplatePart]) {
        for part in parts {
            match part {
                TemplatePart::Text(_) => {}
                TemplatePart::Interpolation(expr) => self.expression(expr),
                TemplatePart::If { condition, then, otherwise } => {
                    self.expression(condition);
                    self.template(then);
                    self.template(otherwise);
                }
                TemplatePart::For { key_name, value_name, collection, body } => {
                    self.iteration(key_name, value_name, collection, |search| search.template(body));
                }
            }
        }
    }
}
