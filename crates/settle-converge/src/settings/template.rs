//! Text that is computed from a resource's attributes: `"${address}:${port}"`.

use std::sync::Arc;

use settle_lang::{Environment, Variables, evaluate};
use settle_syntax::{Expr, ExprKind};
use settle_value::{Type, Value};

#[derive(Clone, Debug)]
pub struct Template(Arc<Expr>);

impl Template {
    /// `None` for `null`.
    pub(super) fn read(expr: &Expr) -> Option<Template> {
        let is_null = matches!(&expr.kind, ExprKind::Literal(value) if value.is_null());
        (!is_null).then(|| Template(Arc::new(expr.clone())))
    }

    /// The attributes of `scope` are its variables. There is no text while a part is missing, unknown or null.
    pub fn render(&self, scope: &Value) -> Option<Value> {
        let values = scope.entries()?.iter().map(|(name, value)| (name.clone(), value.clone())).collect();
        let environment = Some(Environment::default());
        let text = evaluate(&self.0, &Variables { values, environment }).ok()?.convert(&Type::String).ok()?;
        text.as_str().is_some_and(|text| !text.is_empty()).then_some(text)
    }
}
