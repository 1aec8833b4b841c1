//! What every function shares: arity, conversion, and the handling of null, unknown and marked arguments.
//!
//! Unless a parameter says otherwise, a body sees only known, unmarked values of the declared type that are not null.

use std::fmt::Display;
use std::ops::Deref;

use dashu_int::IBig;
use settle_value::{Data, Entries, Marks, Number, Refinement, Type, Value};

use super::{CallError, Context};

pub(super) type Outcome<T = Value> = Result<T, CallError>;
type Body = dyn Fn(&Arguments<'_>) -> Outcome + Send + Sync;

impl CallError {
    pub(super) fn new(message: impl Display) -> Self {
        Self { argument: None, message: message.to_string() }
    }

    pub(super) fn at(position: usize, message: impl Display) -> Self {
        Self { argument: Some(position), message: message.to_string() }
    }
}

/// For `map_err`: blames the argument at `position`.
pub(super) fn blame<E: Display>(position: usize) -> impl Fn(E) -> CallError {
    move |error| CallError::at(position, error)
}

/// The error for an argument that is not of the `expected` kind.
pub(super) fn wrong_type(position: usize, expected: &str, found: &Value) -> CallError {
    CallError::at(position, format!("expected {expected}, found {}", found.ty()))
}

#[derive(Clone)]
pub(super) struct Parameter {
    pub ty: Type,
    pub takes_null: bool,
    takes_unknown: bool,
    takes_untyped: bool,
    takes_marks: bool,
}

pub(super) const STRING: Parameter = Parameter::of(Type::String);
pub(super) const NUMBER: Parameter = Parameter::of(Type::Number);
pub(super) const ANY: Parameter = Parameter::of(Type::Dynamic);

impl Parameter {
    pub const fn of(ty: Type) -> Self {
        Self { ty, takes_null: false, takes_unknown: false, takes_untyped: false, takes_marks: false }
    }

    pub fn list(element: Type) -> Self {
        Self::of(Type::list(element))
    }

    /// Takes null, and with it values of undecided type, as the literal `null` is one.
    pub fn or_null(self) -> Self {
        Self { takes_null: true, ..self.or_untyped() }
    }

    pub fn or_unknown(self) -> Self {
        Self { takes_unknown: true, ..self }
    }

    /// Otherwise an argument of undecided type leaves the type of the result undecided too.
    pub fn or_untyped(self) -> Self {
        Self { takes_untyped: true, ..self }
    }

    /// Marks within the argument stay where they are, for the body to carry over. Its own go to the result,
    /// but as in tofu only once the body runs: an unknown result has nothing to hide yet.
    pub fn with_inner_marks(self) -> Self {
        Self { takes_marks: true, ..self }
    }
}

pub(super) enum Returns {
    Always(Type),
    /// Asked only when an unknown argument keeps the body from running.
    Depending(fn(&Arguments<'_>) -> Outcome<Type>),
}

impl From<Type> for Returns {
    fn from(ty: Type) -> Self {
        Returns::Always(ty)
    }
}

pub(super) struct Function {
    pub name: &'static str,
    pub parameters: Vec<Parameter>,
    pub rest: Option<Parameter>,
    pub returns: Returns,
    may_return_null: bool,
    handles_marks: bool,
    is_impure: bool,
    body: Box<Body>,
}

impl Function {
    pub fn new(
        name: &'static str,
        parameters: impl Into<Vec<Parameter>>,
        returns: impl Into<Returns>,
        body: impl Fn(&Arguments<'_>) -> Outcome + Send + Sync + 'static,
    ) -> Self {
        let (parameters, returns, body) = (parameters.into(), returns.into(), Box::new(body));
        Self {
            name,
            parameters,
            rest: None,
            returns,
            may_return_null: false,
            handles_marks: false,
            is_impure: false,
            body,
        }
    }

    /// A function from one string to another.
    pub fn on_text(name: &'static str, body: impl Fn(&str) -> Result<String, String> + Send + Sync + 'static) -> Self {
        Self::new(name, [STRING], Type::String, move |args| body(args.text(0)).map(Value::string).map_err(blame(0)))
    }

    /// Takes any number of further arguments.
    pub fn variadic(self, rest: Parameter) -> Self {
        Self { rest: Some(rest), ..self }
    }

    /// Otherwise an unknown result is refined as not null.
    pub fn nullable(self) -> Self {
        Self { may_return_null: true, ..self }
    }

    /// Makes every parameter one [`Parameter::with_inner_marks`].
    pub fn marked_once_known(self) -> Self {
        Self { parameters: self.parameters.into_iter().map(Parameter::with_inner_marks).collect(), ..self }
    }

    /// The body sees every mark, and alone decides those of the result.
    pub fn handling_marks(self) -> Self {
        Self { handles_marks: true, ..self }
    }

    /// The result differs on every call, so it is unknown until apply.
    pub fn impure(self) -> Self {
        Self { is_impure: true, ..self }
    }

    pub fn call(&self, mut values: Vec<Value>, context: &Context<'_>) -> Outcome {
        self.check_arity(values.len())?;
        let (mut marks, mut marks_if_known, mut is_untyped) = (Marks::NONE, Marks::NONE, false);
        let mut is_unknown = self.is_impure && !context.environment.is_applying;
        let parameters = self.parameters.iter().chain(self.rest.iter().cycle());
        for (position, (slot, parameter)) in values.iter_mut().zip(parameters).enumerate() {
            let value = slot.convert(&parameter.ty).map_err(blame(position))?;
            if value.is_null() && !parameter.takes_null && !is_untyped {
                return Err(CallError::at(position, "the argument must not be null"));
            }
            is_untyped |= !parameter.takes_untyped && is_undecided(&value);
            is_unknown |= !parameter.takes_unknown && !value.is_known();
            *slot = if self.handles_marks {
                value
            } else if parameter.takes_marks {
                marks_if_known |= value.marks();
                value.without_marks(Marks::ALL)
            } else {
                marks |= value.deep_marks();
                value.without_deep_marks()
            };
        }
        let arguments = Arguments { values, context };
        let result = match &self.returns {
            _ if is_untyped => Value::dynamic(),
            Returns::Always(ty) if is_unknown => Value::unknown(ty.clone()),
            Returns::Depending(ty) if is_unknown => Value::unknown(ty(&arguments)?),
            _ => (self.body)(&arguments)?.with_marks(marks_if_known),
        };
        Ok(if self.may_return_null { result } else { not_null(result) }.with_marks(marks))
    }

    fn check_arity(&self, count: usize) -> Outcome<()> {
        let least = self.parameters.len();
        if count == least || (count > least && self.rest.is_some()) {
            return Ok(());
        }
        let bound = if self.rest.is_some() { "at least " } else { "" };
        let message = format!("expected {bound}{least} argument(s), found {count}");
        Err(CallError { argument: (count > least).then_some(least), message })
    }
}

/// Whether the type is not decided yet. Unlike `Value::ty`, this never walks the value.
pub(super) fn is_undecided(value: &Value) -> bool {
    matches!(value.data(), Data::Null(Type::Dynamic) | Data::Unknown(Type::Dynamic, _))
}

fn not_null(value: Value) -> Value {
    match value.data() {
        Data::Unknown(ty, _) => {
            Value::refined(ty.clone(), Refinement { not_null: true, ..value.range() }).with_marks(value.marks())
        }
        _ => value,
    }
}

/// The converted arguments. The accessors give an empty value where the signature rules a mismatch out.
pub(super) struct Arguments<'a> {
    values: Vec<Value>,
    pub context: &'a Context<'a>,
}

impl Deref for Arguments<'_> {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        &self.values
    }
}

impl Arguments<'_> {
    pub fn text(&self, position: usize) -> &str {
        self.get(position).and_then(Value::as_str).unwrap_or_default()
    }

    pub fn items(&self, position: usize) -> &[Value] {
        self.get(position).and_then(Value::items).unwrap_or_default()
    }

    pub fn entries(&self, position: usize) -> &Entries {
        static NONE: Entries = Entries::new();
        self.get(position).and_then(Value::entries).unwrap_or(&NONE)
    }

    pub fn number(&self, position: usize) -> Number {
        self.get(position).and_then(Value::as_number).cloned().unwrap_or_else(|| 0.into())
    }

    pub fn integer(&self, position: usize) -> Outcome<i64> {
        self.number(position).to_i64().ok_or_else(|| CallError::at(position, "expected a whole number within 64 bits"))
    }

    pub fn big_integer(&self, position: usize) -> Outcome<IBig> {
        self.number(position).to_integer().ok_or_else(|| CallError::at(position, "expected a whole number"))
    }

    /// A whole number that is not negative.
    pub fn count(&self, position: usize) -> Outcome<usize> {
        usize::try_from(self.integer(position)?).map_err(|_| CallError::at(position, "the number must not be negative"))
    }

    /// The type of the elements of a list, set or map.
    pub fn element_type(&self, position: usize) -> Type {
        self.get(position).and_then(|value| value.ty().element().cloned()).unwrap_or(Type::Dynamic)
    }
}

/// For functions whose result has the type of their first argument.
pub(super) const LIKE_FIRST: Returns = Returns::Depending(|args| Ok(args[0].ty()));

pub(super) fn string_list<T: Into<settle_value::Str>>(texts: impl IntoIterator<Item = T>) -> Value {
    Value::list(Type::String, texts.into_iter().map(Value::string))
}
