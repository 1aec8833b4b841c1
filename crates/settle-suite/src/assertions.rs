//! The `assert` blocks of a run.

use settle_config::{Condition, Reading};
use settle_lang::{Scope, evaluate, evaluate_as, with_values};
use settle_syntax::{BinaryOp, Diagnostic, Diagnostics, Expr, ExprKind};
use settle_value::{Type, Value};

use crate::report::{FalseClaim, RunReport, Status};
use crate::stage::{Around, Prepared, Variables};

pub(crate) struct Findings {
    pub outputs: Value,
    errors: Diagnostics,
    false_claims: Vec<FalseClaim>,
}

pub(crate) fn examine(prepared: &Prepared, module: &dyn Scope, outputs: Value) -> Findings {
    let (mut errors, mut false_claims) = (Diagnostics::default(), Vec::new());
    let scope = |outputs, variables| Around { module, prepared: Some(prepared), outputs: Some(outputs), variables };
    // OpenTofu sees null where a plan does not know an output, and a variable before its conversion to its type.
    let stored = if prepared.names.reading == Reading::OpenTofu { outputs.unknown_as_null() } else { outputs.clone() };
    let may_be_for_tofu = prepared.names.file.reading != Some(Reading::Terraform);
    let judge_all =
        |scope: Around<'_>| prepared.run().assertions.iter().map(|it| judge(it, &scope)).collect::<Vec<_>>();
    let holds = |outcome: &Result<_, _>| matches!(outcome, Ok(None));
    let own = judge_all(scope(&outputs, Variables::OfModule));
    let is_open = may_be_for_tofu && !own.iter().all(holds);
    let mut as_in_tofu = if is_open { judge_all(scope(&stored, Variables::AsGiven)) } else { Vec::new() };
    // A run passes by one way of seeing, and not by a mix of the two.
    let is_mixed = own.iter().zip(&as_in_tofu).all(|(one, other)| holds(one) || holds(other));
    if is_mixed && !as_in_tofu.iter().all(holds) {
        as_in_tofu.clear();
    }
    let mut as_in_tofu = as_in_tofu.into_iter();
    for outcome in own {
        let (Some(outcome), as_in_tofu) = (outcome.transpose(), as_in_tofu.next()) else { continue };
        match (outcome, as_in_tofu) {
            (_, Some(Ok(None))) => {}
            (Ok(claim), _) => false_claims.push(claim),
            // The error says more than that null is not what was claimed.
            (Err(diagnostic), Some(Ok(Some(_)))) => false_claims.push(FalseClaim { diagnostic, sides: None }),
            (Err(error), _) => errors.push(error),
        }
    }
    Findings { outputs, errors, false_claims }
}

impl Findings {
    pub fn add_to(self, report: &mut RunReport) -> Value {
        if !self.false_claims.is_empty() {
            report.status = report.status.max(Status::Fail);
        }
        report.false_claims = self.false_claims;
        report.take(self.errors);
        self.outputs
    }
}

/// As in both engines, a message that cannot be evaluated is an error even where the condition holds.
fn judge(
    Condition { condition, error_message, .. }: &Condition,
    scope: &dyn Scope,
) -> Result<Option<FalseClaim>, Diagnostic> {
    let holds = evaluate_as(condition, &Type::Bool, "the condition", scope)?.as_bool().ok_or_else(|| {
        let error = Diagnostic::error("the condition of this assertion is not known")
            .label(&condition.span, "this uses a value that only an apply gives")
            .help("use `command = apply`, or give the value in an override with `override_during = plan`");
        with_values(error, condition, scope)
    })?;
    let message = evaluate_as(error_message, &Type::String, "the error message", scope)?;
    if holds {
        return Ok(None);
    }
    let detail = match message.as_str() {
        _ if !message.marks().is_empty() => "Its message is hidden, because it holds a sensitive value.",
        text => text.unwrap_or("Its message is not known until apply.").trim(),
    };
    let error = Diagnostic::error("test assertion failed").at(&condition.span).detail(detail);
    Ok(Some(FalseClaim { diagnostic: with_values(error, condition, scope), sides: unequal_sides(condition, scope) }))
}

/// The operands of a false `==`, which may be the first false part of a conjunction.
fn unequal_sides(condition: &Expr, scope: &dyn Scope) -> Option<[Value; 2]> {
    match &condition.kind {
        ExprKind::Parenthesized(inner) | ExprKind::Interpolation(inner) => unequal_sides(inner, scope),
        ExprKind::JsonString(string) => unequal_sides(string.template.as_ref().ok()?, scope),
        ExprKind::Binary(left, rest) => match &rest[..] {
            [(BinaryOp::Equal, right)] => Some([evaluate(left, scope).ok()?, evaluate(right, scope).ok()?]),
            _ if rest.iter().all(|(operator, _)| *operator == BinaryOp::And) => {
                let is_false = |part: &&Expr| evaluate(part, scope).is_ok_and(|value| value.as_bool() == Some(false));
                unequal_sides([&**left].into_iter().chain(rest.iter().map(|(_, part)| part)).find(is_false)?, scope)
            }
            _ => None,
        },
        _ => None,
    }
}
