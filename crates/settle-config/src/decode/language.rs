//! `language` blocks. None of their settings changes how a module is read.

use settle_syntax::{Body, Diagnostic, ExprKind, Span};

use crate::content::{Decoded, Schema};

const SCHEMA: Schema =
    Schema { attributes: &["edition", "experiments"], blocks: &[("compatible_with", 0)], is_open: false };
const EDITION: &str = "tofu2024";

/// The versions in `compatible_with` have been judged by then, and its other names are for other programs.
pub(super) fn check(body: Body, header: Span) -> Decoded<()> {
    let mut content = SCHEMA.read(body, header)?;
    if let Some(edition) = content.optional("edition").filter(|edition| edition.keyword() != Some(EDITION)) {
        let error = Diagnostic::error("unknown language edition").at(&edition.span);
        return Err(error.help(format!("write `{EDITION}`, or remove `edition`")).into());
    }
    if let Some(experiments) = content.optional("experiments")
        && !matches!(&experiments.kind, ExprKind::Tuple(items) if items.is_empty())
    {
        let error = Diagnostic::error("there are no language experiments").at(&experiments.span);
        return Err(error.help("remove `experiments`; those that succeeded are now part of the language").into());
    }
    Ok(())
}
