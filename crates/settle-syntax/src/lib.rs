//! HCL text and its JSON form as a tree with spans, diagnostics, and the formatter.

mod ast;
mod diagnostic;
mod format;
mod json;
mod mistakes;
mod native;
mod read;
mod source;
mod spelling;

use std::sync::Arc;

pub use ast::{
    Accessor, AccessorKind, Attribute, BinaryOp, Block, Body, Call, Expr, ExprKind, ForExpr, JsonString, Label,
    TemplatePart, UnaryOp,
};
pub use diagnostic::{Diagnostic, Diagnostics, Severity};
pub use format::format;
pub use json::parse_json;
pub use native::{is_identifier, parse_expression, parse_native, parse_template};
pub use read::MAX_FILE_BYTES;
pub use source::{SourceFile, Span};
pub use spelling::did_you_mean;

/// How deep blocks, brackets and templates may nest. It lets everything that walks the tree recurse.
pub const MAX_NESTING: usize = 256;

/// Parses a file in the syntax that its name implies.
pub fn parse_file(file: &Arc<SourceFile>) -> Result<Body, Diagnostics> {
    if is_json(file) { parse_json(file) } else { parse_native(file) }
}

/// Like [`parse_file`], but a file of native syntax with mistakes still gives the top-level items that have none.
pub fn parse_intact_items(file: &Arc<SourceFile>, errors: &mut Diagnostics) -> Option<Body> {
    if is_json(file) { errors.take(parse_json(file)) } else { Some(native::Parser::new(file).file_body(errors)) }
}

fn is_json(file: &SourceFile) -> bool {
    file.name.ends_with(".json")
}

fn too_deep(span: &Span) -> Diagnostic {
    Diagnostic::error(format!("nested more than {MAX_NESTING} levels deep"))
        .at(span)
        .help("move the inner parts into local values")
}

/// Where the content starts, after any byte order mark.
fn content_start(text: &str) -> usize {
    if text.starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 }
}

/// The OpenTofu release whose language settle speaks. States, locks, JSON documents and registries are told this one.
pub const LANGUAGE_VERSION: &str = "1.12.6";

/// The Terraform release whose language settle speaks too, for those who ask for Terraform by name.
pub const TERRAFORM_VERSION: &str = "1.15.9";
