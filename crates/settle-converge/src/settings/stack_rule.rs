//! `stack` blocks, which say what `-all` cannot see in the root modules themselves.

use settle_syntax::{Block, Diagnostic, Diagnostics, Expr, Span};

use super::read::boolean;
use super::reader::{self, Reader};

#[derive(Clone, Debug)]
pub struct StackRule {
    pub folders: Folders,
    pub exclude: bool,
    pub depends_on: Vec<Folders>,
    /// Their states are read as they are stored, and they are not waited for.
    pub independent_of: Vec<Folders>,
    /// These and the next start from each stack's own folder.
    pub var_files: Vec<String>,
    pub backend_config: Vec<String>,
}

/// A path from the folder of the `settle.hcl`, which may be a glob.
#[derive(Clone, Debug)]
pub struct Folders {
    pub text: String,
    pub span: Span,
}

impl StackRule {
    pub(super) fn read(block: &Block, mistakes: &mut Diagnostics) -> Option<Self> {
        let label = mistakes.take(reader::only_label(block, "prod/network"));
        let mut body = Reader::new(&block.body, mistakes);
        let exclude = body.argument("exclude", boolean).unwrap_or(false);
        let (depends_on, independent_of) = (body.list("depends_on", folders), body.list("independent_of", folders));
        let (var_files, backend_config) =
            (body.list("var_files", reader::text), body.list("backend_config", reader::text));
        body.finish();
        let folders = label.map(|label| Folders { text: label.text.to_string(), span: label.span.clone() })?;
        Some(Self { folders, exclude, depends_on, independent_of, var_files, backend_config })
    }
}

fn folders(expr: &Expr) -> Result<Folders, Diagnostic> {
    Ok(Folders { text: reader::text(expr)?, span: expr.span.clone() })
}
