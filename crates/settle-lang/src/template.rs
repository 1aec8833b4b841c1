//! String templates.

use settle_syntax::{Diagnostic, TemplatePart};
use settle_value::{Marks, Refinement, Type, Value};

use crate::Scope;
use crate::evaluate::{known_value_as, value_of};
use crate::failure::Evaluated;
use crate::functions::limits::check_text_size;
use crate::iteration::for_each_element;

/// The text so far. Once a part is unknown, what came before it remains as a prefix.
#[derive(Default)]
struct Output {
    text: String,
    is_unknown: bool,
    marks: Marks,
}

pub(crate) fn render(parts: &[TemplatePart], scope: &dyn Scope) -> Evaluated {
    let mut output = Output::default();
    output.write(parts, scope)?;
    let value = match output.is_unknown {
        true => Value::refined(Type::String, Refinement::starting_with(&output.text)),
        false => Value::string(output.text),
    };
    Ok(value.with_marks(output.marks))
}

impl Output {
    fn push(&mut self, text: Option<&str>) -> Result<(), Diagnostic> {
        check_text_size(self.text.len() + text.map_or(0, str::len)).map_err(|cause| {
            Diagnostic::error(cause).help("look for text that is repeated within itself, step after step")
        })?;
        match text {
            Some(text) if !self.is_unknown => self.text.push_str(text),
            _ => self.is_unknown = true,
        }
        Ok(())
    }

    fn write(&mut self, parts: &[TemplatePart], scope: &dyn Scope) -> Evaluated<()> {
        for part in parts {
            let (start, was_unknown) = (self.text.len(), self.is_unknown);
            match part {
                TemplatePart::Text(text) => self.push(Some(text))?,
                TemplatePart::Interpolation(expr) => {
                    let value = known_value_as(expr, &Type::String, "the value in this template", scope)?;
                    self.marks |= value.marks();
                    self.push(value.as_str())?;
                }
                TemplatePart::If { condition, then, otherwise } => {
                    let condition = known_value_as(condition, &Type::Bool, "the condition", scope)?;
                    self.marks |= condition.marks();
                    for (parts, when) in [(then, true), (otherwise, false)] {
                        if condition.as_bool() == Some(when) {
                            self.write(parts, scope)?;
                        } else if let Ok(unused) = render(parts, scope) {
                            self.marks |= unused.marks();
                        }
                    }
                    self.is_unknown |= !condition.is_known();
                }
                TemplatePart::For { key_name, value_name, collection, body } => {
                    let value = value_of(collection, scope)?;
                    self.marks |= value.marks();
                    let names = (key_name, value_name);
                    let is_known =
                        for_each_element(&value, &collection.span, names, scope, |scope| self.write(body, scope))?;
                    self.is_unknown |= !is_known;
                }
            }
            // A directive is unknown as a whole.
            if self.is_unknown && !was_unknown {
                self.text.truncate(start);
            }
        }
        Ok(())
    }
}
