//! The `encryption` block and `TF_ENCRYPTION`, checked for shape and merged, but not yet evaluated.

use std::collections::BTreeMap;

use settle_syntax::{Block, Body, Diagnostic, Diagnostics, Expr, ExprKind, SourceFile, Span, parse_json, parse_native};
use settle_value::{Str, Type, Value};

use crate::method::external;
use crate::providers::pbkdf2;
use crate::{ENVIRONMENT_VARIABLE, providers};

/// The argument that every key provider takes.
pub(crate) const ALIAS: &str = "encrypted_metadata_alias";

#[derive(Default)]
pub(crate) struct Declarations {
    /// Key providers and methods by address, as in `method.aes_gcm.main`.
    pub named: BTreeMap<String, Declaration>,
    pub state: Option<TargetBlock>,
    pub plan: Option<TargetBlock>,
    pub remote_default: Option<TargetBlock>,
    /// By the name of the data source.
    pub remote_sources: BTreeMap<Str, Option<TargetBlock>>,
}

pub(crate) struct Declaration {
    pub header: Span,
    /// As in `aes_gcm`.
    pub kind: Str,
    /// A nested block is here as an object.
    pub arguments: BTreeMap<Str, Expr>,
}

/// A block that chooses a method.
pub(crate) struct TargetBlock {
    pub header: Span,
    pub method: Option<Expr>,
    pub fallback: Option<Box<TargetBlock>>,
    /// From the block and from the environment. Either one is enough, so the environment cannot lift it.
    pub enforced: Vec<Expr>,
}

impl Declarations {
    pub fn read(block: Option<&Block>, environment: &str) -> Result<Self, Diagnostics> {
        let mut declarations = Self::default();
        if let Some(block) = block {
            declarations.merge(block.body.clone())?;
        }
        if !environment.trim().is_empty() {
            let file = SourceFile::new(ENVIRONMENT_VARIABLE, environment);
            let is_json = environment.trim_start().starts_with('{');
            declarations.merge(if is_json { parse_json(&file) } else { parse_native(&file) }?)?;
        }
        Ok(declarations)
    }

    fn merge(&mut self, body: Body) -> Result<(), Diagnostics> {
        let kinds = [("key_provider", 2), ("method", 2), ("state", 0), ("plan", 0), ("remote_state_data_sources", 0)];
        for block in checked(body, &[], &kinds)?.blocks {
            match &*block.kind {
                "state" => merge_target(&mut self.state, block, &["method", "enforced"])?,
                "plan" => merge_target(&mut self.plan, block, &["method", "enforced"])?,
                "remote_state_data_sources" => self.merge_remote(block.body)?,
                _ => self.merge_named(block)?,
            }
        }
        Ok(())
    }

    fn merge_remote(&mut self, body: Body) -> Result<(), Diagnostics> {
        for block in checked(body, &[], &[("default", 0), ("remote_state_data_source", 1)])?.blocks {
            let target = match block.labels.first() {
                Some(name) => self.remote_sources.entry(name.text.clone()).or_default(),
                None => &mut self.remote_default,
            };
            merge_target(target, block, &["method"])?;
        }
        Ok(())
    }

    fn merge_named(&mut self, block: Block) -> Result<(), Diagnostics> {
        let kind = block.labels.first().map_or_else(|| Str::from(""), |label| label.text.clone());
        let (schema, others, blocks): (_, &[&str], &[&str]) = match (&*block.kind, &*kind) {
            ("method", "aes_gcm") => (Type::Dynamic, &["keys", "aad"], &[]),
            ("method", "external") => (external::arguments(), &["keys"], &[]),
            ("method", "unencrypted") => (Type::Dynamic, &[], &[]),
            ("method", _) => {
                let error = Diagnostic::error(format!("there is no encryption method of the type `{kind}`"));
                let known = ["aes_gcm", "external", "unencrypted"];
                return Err(error.at(&block.header).suggest(&kind, known, "use `aes_gcm`").into());
            }
            (_, pbkdf2::NAME) => (pbkdf2::arguments(), &[ALIAS, "chain"], &[]),
            _ => {
                let kind = providers::kind(&kind).map_err(|error| error.at(&block.header))?;
                ((kind.arguments)(), &[ALIAS], kind.blocks)
            }
        };
        let names = schema.attributes().into_iter().flat_map(|attributes| attributes.keys()).map(|name| &**name);
        let names: Vec<&str> = names.filter(|name| !blocks.contains(name)).chain(others.iter().copied()).collect();
        let blocks: Vec<_> = blocks.iter().map(|name| (*name, 0)).collect();
        let new = Declaration { header: block.header.clone(), kind, arguments: BTreeMap::new() };
        let declaration = self.named.entry(address(&block)).or_insert(new);
        declaration.arguments.extend(entries(checked(block.body, &names, &blocks)?));
        Ok(())
    }
}

/// The arguments, and each nested block as an object.
fn entries(body: Body) -> Vec<(Str, Expr)> {
    let objects = body.blocks.into_iter().map(|block| {
        let expr = |kind| Expr { kind, span: block.header.clone() };
        let fields = entries(block.body).into_iter();
        let fields = fields.map(|(name, value)| (expr(ExprKind::Literal(Value::string(name))), value));
        (block.kind, expr(ExprKind::Object(fields.collect())))
    });
    body.attributes.into_iter().map(|attribute| (attribute.name, attribute.value)).chain(objects).collect()
}

fn merge_target(target: &mut Option<TargetBlock>, block: Block, arguments: &[&str]) -> Result<(), Diagnostics> {
    let mut body = checked(block.body, arguments, &[("fallback", 0)])?;
    let target =
        target.get_or_insert(TargetBlock { header: block.header, method: None, fallback: None, enforced: vec![] });
    target.method = body.take_attribute("method").or(target.method.take());
    target.enforced.extend(body.take_attribute("enforced"));
    if let Some(block) = body.blocks.pop() {
        let mut fallback = None;
        merge_target(&mut fallback, block, &["method"])?;
        target.fallback = fallback.map(Box::new);
    }
    Ok(())
}

fn address(block: &Block) -> String {
    block.labels.iter().fold(block.kind.to_string(), |address, label| format!("{address}.{}", label.text))
}

/// The body, if it has only these arguments, and these kinds of block with as many labels and none twice.
fn checked(body: Body, arguments: &[&str], kinds: &[(&str, usize)]) -> Result<Body, Diagnostics> {
    let label_count = |name: &str| kinds.iter().find(|(kind, _)| *kind == name).map(|(_, count)| *count);
    let body = body.resolve_json_blocks(label_count)?;
    let mut errors = Diagnostics::default();
    for attribute in body.attributes.iter().filter(|attribute| !arguments.contains(&&*attribute.name)) {
        let error = Diagnostic::error(format!("unexpected argument `{}`", attribute.name)).at(&attribute.name_span);
        errors.push(error.suggest(&attribute.name, arguments, "remove it"));
    }
    let mut first_places = BTreeMap::new();
    for block in &body.blocks {
        let error = |summary: String| Diagnostic::error(summary).at(&block.header);
        let kind = &block.kind;
        errors.extend(match label_count(kind) {
            None => {
                let known = kinds.iter().map(|(kind, _)| kind);
                Some(error(format!("unexpected block `{kind}`")).suggest(kind, known, "remove it"))
            }
            Some(count) if count != block.labels.len() => {
                Some(error(format!("a `{kind}` block takes {count} label(s)")).help("correct its labels"))
            }
            Some(_) => first_places.insert(address(block), &block.header).map(|first| {
                let repeated = error(format!("`{}` is declared twice", address(block)));
                repeated.label(first, "first declared here").help("remove or rename one of the two")
            }),
        });
    }
    errors.into_result(body)
}

/// Keeps the line numbers of places in the environment variable, but not its text: that may hold the passphrase.
pub(crate) fn without_environment_text(mut diagnostic: Diagnostic) -> Diagnostic {
    const HIDDEN: &str = "(not shown)";
    // So may a variable that nobody declared sensitive.
    diagnostic.values = None;
    for (span, _) in diagnostic.labels.iter_mut().filter(|(span, _)| span.file.name == ENVIRONMENT_VARIABLE) {
        let lines_before = "\n".repeat(span.line() - 1);
        let file = SourceFile::new(ENVIRONMENT_VARIABLE, format!("{lines_before}{HIDDEN}"));
        *span = Span::new(&file, lines_before.len()..file.text.len());
    }
    diagnostic
}
