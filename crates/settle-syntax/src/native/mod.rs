//! The native syntax, read in one pass without a separate scanner.

mod body;
mod cursor;
mod expression;
mod recovery;
mod template;
mod template_text;

use std::sync::Arc;

pub use cursor::is_identifier;
pub(crate) use cursor::{Parser, Shift, leading_identifier, leading_newline};
pub(crate) use expression::leading_number;
pub(crate) use template_text::closing_line;

use crate::{Body, Diagnostic, Diagnostics, Expr, SourceFile};

/// Boxed, because the error is a part of every stack frame of a deep recursion.
type Parsed<T> = Result<T, Box<Diagnostic>>;

/// Parses a file of attributes and blocks.
pub fn parse_native(file: &Arc<SourceFile>) -> Result<Body, Diagnostics> {
    let mut errors = Diagnostics::default();
    let body = Parser::new(file).file_body(&mut errors);
    errors.into_result(body)
}

/// Parses a file that holds one expression.
pub fn parse_expression(file: &Arc<SourceFile>) -> Result<Expr, Diagnostic> {
    Parser::new(file).whole_expression()
}

/// Parses a whole file as a template.
pub fn parse_template(file: &Arc<SourceFile>) -> Result<Expr, Diagnostic> {
    Parser::new(file).whole_template()
}
