//! `run` blocks.

use settle_address::{Mode, Target};
use settle_lang::references;
use settle_syntax::{AccessorKind, Block, Diagnostic, Diagnostics, Expr, Span};
use settle_value::Str;

use super::{Decoder, assignments};
use crate::content::{Content, Decoded, Schema, constant_text};
use crate::decode::reference::{bare, items, split};
use crate::decode::{call, condition};
use crate::files::join;
use crate::{Reading, RunPlanOptions, TestRun, TestedModule, is_local_source};

const RUN: Schema = Schema {
    attributes: &["command", "providers", "expect_failures", "state_key", "parallel"],
    blocks: &[
        ("plan_options", 0),
        ("assert", 0),
        ("variables", 0),
        ("module", 0),
        ("override_resource", 0),
        ("override_data", 0),
        ("override_module", 0),
    ],
    is_open: false,
};

const PLAN_OPTIONS: Schema =
    Schema { attributes: &["mode", "refresh", "replace", "target"], blocks: &[], is_open: false };

const MODULE: Schema = Schema { attributes: &["source", "version"], blocks: &[], is_open: false };

impl Decoder<'_> {
    pub(super) fn run(&mut self, name: Str, block: Block, is_parallel: bool) -> Decoded<TestRun> {
        let mut content = RUN.read_block(block)?;
        let module = content.block("module")?.map(tested_module).transpose()?;
        let state_key = self.only_in(Reading::Terraform, content.text("state_key")?);
        let options = content.block("plan_options")?.map(|block| plan_options(block, self.diagnostics));
        let providers = content.optional("providers").map(|map| call::passed_providers(&map, self.diagnostics));
        let expected = references_in(&mut content, "expect_failures", self.diagnostics)?;
        let assertions = condition::decode_all(&mut content, "assert", self.diagnostics);
        let claimed = assertions.iter().flat_map(|it| [&it.condition, &it.error_message]);
        self.only_in(Reading::Terraform, claimed.flat_map(references).find(|it| &**it.root == "run"));
        let mut faults = Diagnostics::default();
        Ok(TestRun {
            name,
            applies: !is_second_keyword(&mut content, "command", ["apply", "plan"])?.unwrap_or(false),
            options: options.transpose()?.unwrap_or_default(),
            variables: assignments(&mut content)?,
            providers: providers.unwrap_or_default(),
            overrides: self.overrides(&mut content, false)?,
            assertions,
            expected_failures: expected.iter().filter_map(|it| faults.take(checked_object(it))).collect(),
            faults,
            state_key: state_key.or(module.as_ref().map(|module| module.source.clone())).unwrap_or_default(),
            is_parallel: self.only_in(Reading::Terraform, content.flag("parallel")?).unwrap_or(is_parallel),
            module,
            header: content.header,
        })
    }
}

/// Which of its two keywords an argument holds, if it is given.
pub(super) fn is_second_keyword(
    content: &mut Content,
    name: &str,
    [first, second]: [&str; 2],
) -> Result<Option<bool>, Diagnostic> {
    let read = |expr: Expr| match expr.to_native()?.keyword() {
        Some(word) if word == first || word == second => Ok(word == second),
        _ => Err(Diagnostic::error(format!("`{name}` takes a keyword"))
            .at(&expr.span)
            .help(format!("write `{first}` or `{second}`, without quotes"))),
    };
    content.optional(name).map(read).transpose()
}

fn references_in(content: &mut Content, name: &str, warnings: &mut Diagnostics) -> Result<Vec<Expr>, Diagnostic> {
    let Some(list) = content.optional(name) else { return Ok(Vec::new()) };
    items(&list, name)?.iter().map(|item| bare(item, warnings)).collect()
}

fn tested_module(block: Block) -> Decoded<TestedModule> {
    let mut content = MODULE.read_block(block)?;
    let expr = content.required("source")?;
    let mut source = constant_text(&expr, "source")?;
    let version = content.optional("version").map(|version| {
        constant_text(&version, "version")?.parse().map_err(|error: Diagnostic| error.at(&version.span))
    });
    if is_local_source(&source) {
        if version.is_some() {
            let error = Diagnostic::error("a module at a local path has no versions").at(&expr.span);
            return Err(error.help("remove `version`").into());
        }
        // Two spellings of one path name one state.
        source = format!("./{}", join(".", &source.replace('\\', "/")));
    }
    Ok(TestedModule { source, span: expr.span, version: version.transpose()? })
}

fn plan_options(block: Block, warnings: &mut Diagnostics) -> Decoded<RunPlanOptions> {
    let mut content = PLAN_OPTIONS.read_block(block)?;
    let replaced = |expr: &Expr| match Target::from_expr(expr)? {
        Target::Resource(instance) if instance.resource.mode == Mode::Managed => Ok(instance),
        _ => Err(Diagnostic::error("only a managed resource can be replaced").at(&expr.span).help("name an instance")),
    };
    let targets = references_in(&mut content, "target", warnings)?;
    let options = RunPlanOptions {
        is_refresh_only: is_second_keyword(&mut content, "mode", ["normal", "refresh-only"])?.unwrap_or(false),
        skips_refresh: content.flag("refresh")? == Some(false),
        replace: references_in(&mut content, "replace", warnings)?.iter().map(replaced).collect::<Result<_, _>>()?,
        targets: targets.iter().map(Target::from_expr).collect::<Result<_, _>>()?,
    };
    if options.is_refresh_only && options.skips_refresh {
        let error = Diagnostic::error("`mode = refresh-only` cannot go with `refresh = false`").at(&content.header);
        return Err(error.help("leave one of them out").into());
    }
    Ok(options)
}

/// The address of something in the module under test that can have conditions. What follows it is dropped.
fn checked_object(expr: &Expr) -> Result<(String, Span), Diagnostic> {
    let address = match split(expr) {
        Some((root @ ("var" | "output" | "check"), [first, ..])) => match &first.kind {
            AccessorKind::Attribute(name) => Some(format!("{root}.{name}")),
            _ => None,
        },
        Some(("local" | "module" | "run" | "path" | "terraform" | "each" | "count" | "self", _)) | None => None,
        Some((root, accessors)) => {
            let names = if matches!(root, "data" | "ephemeral" | "resource") { 2 } else { 1 };
            let has_key = accessors.get(names).is_some_and(|it| matches!(it.kind, AccessorKind::Index(_)));
            let mut instance = expr.clone();
            if let settle_syntax::ExprKind::Traversal(_, accessors) = &mut instance.kind {
                accessors.truncate(names + usize::from(has_key));
            }
            Target::from_expr(&instance).ok().map(|target| target.to_string())
        }
    };
    address.map(|address| (address, expr.span.clone())).ok_or_else(|| {
        Diagnostic::error(format!("`{}` has no conditions that could fail", expr.span.text()))
            .at(&expr.span)
            .help("name a variable, an output, a check, a resource or a data source of the module under test")
    })
}
