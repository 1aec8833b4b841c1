//! The JSON syntax. Which properties are blocks, and what a string means, is decided later by whoever has a schema.

mod blocks;
mod reader;
mod recovery;

use std::sync::Arc;

use crate::native::Parser;
use crate::{Body, Diagnostic, Diagnostics, Expr, ExprKind, SourceFile, is_identifier};
use reader::Reader;

/// Parses a JSON file into a body of attributes. See [`Body::resolve_json_blocks`].
pub fn parse_json(file: &Arc<SourceFile>) -> Result<Body, Diagnostics> {
    Ok(blocks::body(Reader::document(file).map_err(|first| recovery::all_mistakes(file, first))?)?)
}

impl Expr {
    /// Reads JSON strings as native syntax, for the places that take a reference, a type or a keyword.
    pub fn to_native(&self) -> Result<Expr, Diagnostic> {
        let kind = match &self.kind {
            ExprKind::JsonString(_) => return self.parse_between_quotes(),
            ExprKind::Tuple(items) => ExprKind::Tuple(items.iter().map(Expr::to_native).collect::<Result<_, _>>()?),
            ExprKind::Object(entries) => ExprKind::Object(
                entries
                    .iter()
                    .map(|(key, value)| Ok((key.to_native()?.into_object_key(), value.to_native()?)))
                    .collect::<Result<_, Diagnostic>>()?,
            ),
            other => other.clone(),
        };
        Ok(Expr { kind, span: self.span.clone() })
    }

    /// The expression within a plain quoted string, which is how references and keywords were once written.
    pub fn unquoted(&self) -> Option<Expr> {
        let is_quoted = matches!(self.kind, ExprKind::Literal(_)) && self.span.text().starts_with('"');
        is_quoted.then(|| self.parse_between_quotes().ok())?
    }

    fn parse_between_quotes(&self) -> Result<Expr, Diagnostic> {
        let string = Reader::string_at(&self.span)?;
        Parser::embedded(&self.span.file, &string.text, &string.shifts, 0).whole_expression()
    }

    /// The bare word that this is, which JSON writes as a string.
    pub fn keyword(&self) -> Option<&str> {
        match &self.kind {
            ExprKind::Variable(name) => Some(name),
            ExprKind::JsonString(string) if is_identifier(&string.text) => Some(&string.text),
            _ => None,
        }
    }
}
