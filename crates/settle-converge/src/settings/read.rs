//! The top level of `settle.hcl`, and its `budgets`, `provider` and `type` blocks.

use std::sync::Arc;
use std::time::Duration;

use settle_syntax::{Block, Body, Diagnostic, Diagnostics, Expr};

use super::entry_rule::EntryRule;
use super::error_rule::ErrorRule;
use super::hold_rule::HoldRule;
use super::id_template::IdTemplate;
use super::kind_rule::KindRule;
use super::loop_limits::LoopLimits;
use super::pattern::Pattern;
use super::reader::{self, Reader};
use super::stack_rule::StackRule;
use super::{Budgets, Cap, MAX_ROUNDS, Rules, Settings, TypeRule, duration};

/// Keeps every deadline far from where a clock overflows.
const LONGEST: Duration = Duration::from_secs(24 * 3600);

/// Regular expressions are left uncompiled, and so unchecked.
pub(super) fn settings(body: &Body) -> Result<Settings, Diagnostics> {
    let mut mistakes = Diagnostics::default();
    let mut top = Reader::new(body, &mut mistakes);
    let defaults = Settings::built_in();
    let settings = Settings {
        budgets: at_most_one(&mut top, "budgets", budgets),
        loops: at_most_one(&mut top, "loop", LoopLimits::read),
        stops_on_lost_create: top.argument("on_lost_create", means_stop),
        allows_deferral: top.argument("allow_deferral", boolean).unwrap_or(defaults.allows_deferral),
        own: Arc::new(Rules {
            errors: top.blocks("error", ErrorRule::read),
            providers: top.blocks("provider", provider),
            types: top.blocks("type", type_rule),
            entries: top.blocks("entry", EntryRule::read),
            holds: top.blocks("hold", HoldRule::read),
            kinds: top.blocks("kind", KindRule::read),
            stacks: top.blocks("stack", StackRule::read),
        }),
    };
    top.finish();
    mistakes.0.sort_by_key(|mistake| mistake.span().map(|span| span.range().start));
    mistakes.into_result(settings)
}

/// One body, in which what `near` says comes first, or stands alone if it can be said only once.
pub(super) fn layered(mut near: Body, mut far: Body) -> Body {
    far.attributes.retain(|attribute| near.attribute(&attribute.name).is_none());
    let is_single = |block: &Block| matches!(&*block.kind, "budgets" | "loop");
    far.blocks.retain(|block| !is_single(block) || near.blocks.iter().all(|own| own.kind != block.kind));
    near.attributes.extend(far.attributes);
    near.blocks.extend(far.blocks);
    near
}

fn at_most_one<T: Default>(top: &mut Reader<'_>, kind: &'static str, read: fn(&Block, &mut Diagnostics) -> T) -> T {
    let mut first = None;
    let mut all = top.blocks(kind, |block, mistakes| {
        match first {
            None => first = Some(&block.header),
            Some(first) => mistakes.push(
                Diagnostic::error(format!("there are two `{kind}` blocks"))
                    .at(&block.header)
                    .label(first, "the first is here")
                    .help("merge them into one"),
            ),
        }
        Some(read(block, mistakes))
    });
    all.pop().unwrap_or_default()
}

fn budgets(block: &Block, mistakes: &mut Diagnostics) -> Budgets {
    mistakes.take(reader::no_label(block));
    let mut body = Reader::new(&block.body, mistakes);
    let defaults = Budgets::default();
    let budgets = Budgets {
        retry: body.argument("retry", length_of_time).unwrap_or(defaults.retry),
        unknown_outcome: body.argument("unknown_outcome", length_of_time).unwrap_or(defaults.unknown_outcome),
        lag: body.argument("lag", length_of_time).unwrap_or(defaults.lag),
        look_up: body.argument("look_up", length_of_time).unwrap_or(defaults.look_up),
        rounds: body.argument("rounds", rounds).unwrap_or(defaults.rounds),
    };
    body.finish();
    budgets
}

fn provider(block: &Block, mistakes: &mut Diagnostics) -> Option<(Pattern, Cap)> {
    let names = mistakes.take(reader::pattern_label(block, "aws"));
    let mut body = Reader::new(&block.body, mistakes);
    let cap = cap(&mut body);
    body.finish();
    Some((names?, cap))
}

fn type_rule(block: &Block, mistakes: &mut Diagnostics) -> Option<TypeRule> {
    let types = mistakes.take(reader::pattern_label(block, "aws_iam_role"));
    let mut body = Reader::new(&block.body, mistakes);
    let cap = cap(&mut body);
    let id = body.argument("id", IdTemplate::read);
    let id_suffix = body.argument("id_suffix", IdTemplate::read);
    let documents = body.list("documents", reader::pattern);
    let byte_exact = body.list("byte_exact", reader::pattern);
    let acts = body.argument("acts", boolean);
    let outlives_delete = body.argument("outlives_delete", boolean);
    let keeps_history = body.argument("keeps_history", boolean);
    let is_principal = body.argument("principal", boolean);
    let stops_on_lost_create = body.argument("on_lost_create", means_stop);
    body.finish();
    Some(TypeRule {
        types: types?,
        cap,
        id,
        id_suffix,
        documents,
        byte_exact,
        acts,
        outlives_delete,
        keeps_history,
        is_principal,
        stops_on_lost_create,
    })
}

fn cap(body: &mut Reader<'_>) -> Cap {
    Cap { concurrency: body.argument("concurrency", concurrency), interval: body.argument("rate", interval) }
}

fn concurrency(expr: &Expr) -> Result<usize, Diagnostic> {
    let parse = |text: &str| text.parse().ok().filter(|calls| *calls > 0);
    reader::parsed(expr, "a number of calls", "write a whole number, 1 or more", parse)
}

fn interval(expr: &Expr) -> Result<Duration, Diagnostic> {
    let parse = |text: &str| duration::interval_of_rate(text).filter(|interval| *interval <= LONGEST);
    reader::parsed(expr, "a rate", r#"write calls per length of time, such as "10/s" or "100/5m""#, parse)
}

pub(super) fn length_of_time(expr: &Expr) -> Result<Duration, Diagnostic> {
    let parse = |text: &str| duration::parse(text).filter(|length| *length <= LONGEST);
    reader::parsed(expr, "a length of time up to 24h", r#"write one with a unit, such as "30s" or "1m30s""#, parse)
}

fn rounds(expr: &Expr) -> Result<usize, Diagnostic> {
    let parse = |text: &str| text.parse().ok().filter(|rounds| (1..=MAX_ROUNDS).contains(rounds));
    reader::parsed(expr, "an allowed number of rounds", &format!("write a whole number from 1 to {MAX_ROUNDS}"), parse)
}

fn means_stop(expr: &Expr) -> Result<bool, Diagnostic> {
    let parse = |text: &str| matches!(text, "stop" | "create_again").then(|| text == "stop");
    reader::parsed(expr, "a response to a lost create", r#"write "create_again" or "stop""#, parse)
}

pub(super) fn boolean(expr: &Expr) -> Result<bool, Diagnostic> {
    reader::parsed(expr, "a bool", "write `true` or `false`", |text| text.parse().ok())
}
