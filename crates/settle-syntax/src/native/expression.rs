//! Expressions. From the loosest to the tightest: conditionals, binary operators, unary operators, accessors.

use settle_value::{Number, Str, Type, Value};

use super::cursor::{Newlines, is_identifier};
use super::{Parsed, Parser};
use crate::{Accessor, AccessorKind, BinaryOp, Call, Diagnostic, Expr, ExprKind, ForExpr, UnaryOp};

/// Each with its precedence. A token comes before any that is a prefix of it.
const OPERATORS: [(&str, BinaryOp, u8); 13] = [
    ("||", BinaryOp::Or, 1),
    ("&&", BinaryOp::And, 2),
    ("==", BinaryOp::Equal, 3),
    ("!=", BinaryOp::NotEqual, 3),
    ("<=", BinaryOp::LessOrEqual, 4),
    ("<", BinaryOp::Less, 4),
    (">=", BinaryOp::GreaterOrEqual, 4),
    (">", BinaryOp::Greater, 4),
    ("+", BinaryOp::Add, 5),
    ("-", BinaryOp::Subtract, 5),
    ("*", BinaryOp::Multiply, 6),
    ("/", BinaryOp::Divide, 6),
    ("%", BinaryOp::Modulo, 6),
];

const FOR_FORMS: &str = "write `[for v in items : value]` or `{ for k, v in items : key => value }`";

/// `for key_name, value_name in collection`, shared by expressions and templates.
pub(super) struct LoopHead {
    pub key_name: Option<Str>,
    pub value_name: Str,
    pub collection: Expr,
}

impl Parser<'_> {
    pub(crate) fn whole_expression(mut self) -> Result<Expr, Diagnostic> {
        self.newlines = Newlines::Ignored;
        let expr = self.expression().map_err(|error| *error)?;
        if !self.peek().is_empty() {
            return Err(*self.unexpected("the end of the expression", "remove it, or join the parts with an operator"));
        }
        Ok(expr)
    }

    pub(super) fn expression(&mut self) -> Parsed<Expr> {
        self.nested(|parser| {
            let start = parser.start();
            let first = parser.operations(0)?;
            if parser.eat("?") { parser.conditional(first, start) } else { Ok(first) }
        })
    }

    fn conditional(&mut self, condition: Expr, start: usize) -> Parsed<Expr> {
        let then = self.expression()?;
        self.expect(":", "write `condition ? one : other`, in parentheses if it takes several lines")?;
        let otherwise = self.expression()?;
        Ok(self.finish(ExprKind::Conditional(Box::new([condition, then, otherwise])), start))
    }

    pub(super) fn finish(&self, kind: ExprKind, start: usize) -> Expr {
        Expr { kind, span: self.span_from(start) }
    }

    /// Reads operands joined by operators that bind tighter than `floor`.
    fn operations(&mut self, floor: u8) -> Parsed<Expr> {
        let start = self.start();
        let mut left = self.operand()?;
        while let Some((_, _, precedence)) = self.peek_operator().filter(|(_, _, precedence)| *precedence > floor) {
            left = self.chain(left, precedence, start)?;
        }
        Ok(left)
    }

    fn chain(&mut self, first: Expr, precedence: u8, start: usize) -> Parsed<Expr> {
        let mut rest = Vec::new();
        while let Some((token, operator, _)) = self.peek_operator().filter(|(_, _, next)| *next == precedence) {
            self.advance(token.len());
            rest.push((operator, self.nested(|parser| parser.operations(precedence))?));
        }
        Ok(self.finish(ExprKind::Binary(Box::new(first), rest), start))
    }

    fn peek_operator(&mut self) -> Option<(&'static str, BinaryOp, u8)> {
        let rest = self.peek();
        OPERATORS.into_iter().find(|(token, ..)| rest.starts_with(token) && !rest.starts_with("/*"))
    }

    fn operand(&mut self) -> Parsed<Expr> {
        let start = self.start();
        let kind = match self.rest().as_bytes() {
            [b'-', ..] => self.unary(UnaryOp::Negate),
            [b'!', ..] => self.unary(UnaryOp::Not),
            [b'0'..=b'9', ..] => self.number().map(ExprKind::Literal),
            [b'"', ..] => self.quoted_template(),
            [b'<', b'<', ..] => self.heredoc(),
            [b'(', ..] => self.parenthesized(start),
            [b'[', ..] => self.tuple(start),
            [b'{', ..] => self.object(start),
            _ => self.word(start),
        }?;
        self.traversal(self.finish(kind, start), start)
    }

    fn unary(&mut self, operator: UnaryOp) -> Parsed<ExprKind> {
        self.advance(1);
        Ok(ExprKind::Unary(operator, Box::new(self.nested(Self::operand)?)))
    }

    fn number(&mut self) -> Parsed<Value> {
        let (start, text) = (self.position, leading_number(self.rest()));
        self.advance(text.len());
        let Some(number) = Number::parse(text) else {
            let help = "write it like `12`, `1.5` or `2e3`, with an exponent within ±100,000, or quote it";
            self.tolerate(self.error(start..self.position, "this is not a valid number", help))?;
            return Ok(Value::unknown(Type::Number));
        };
        Ok(Value::number(number))
    }

    fn parenthesized(&mut self, opening: usize) -> Parsed<ExprKind> {
        self.advance(1);
        let outer = self.set_newlines(Newlines::Ignored);
        let inner = self.expression()?;
        self.close(")", opening, "parentheses hold one expression")?;
        self.newlines = outer;
        Ok(ExprKind::Parenthesized(Box::new(inner)))
    }

    fn word(&mut self, start: usize) -> Parsed<ExprKind> {
        let word = self.identifier("an expression", "write a value, a reference or a function call here")?;
        if self.peek().starts_with('(') || self.peek().starts_with("::") {
            return self.call(word, start);
        }
        Ok(match word {
            "true" | "false" => ExprKind::Literal(Value::bool(word == "true")),
            "null" => ExprKind::Literal(Value::null(Type::Dynamic)),
            _ => ExprKind::Variable(word.into()),
        })
    }

    fn function_name(&mut self, first_word: &str) -> Parsed<Str> {
        let mut name = first_word.to_owned();
        while self.eat("::") {
            name.push_str("::");
            name.push_str(self.identifier("a function name", "call it like `provider::aws::arn_parse(…)`")?);
        }
        Ok(name.into())
    }

    fn call(&mut self, first_word: &str, start: usize) -> Parsed<ExprKind> {
        let name = self.function_name(first_word)?;
        let mut call =
            Box::new(Call { name, name_span: self.span_from(start), arguments: Vec::new(), expands_last: false });
        let opening = self.start();
        self.expect("(", "a function name is followed by its arguments in parentheses")?;
        let outer = self.set_newlines(Newlines::Ignored);
        let ends_in_comma = self.comma_separated(')', &mut call.arguments)?;
        call.expands_last = !ends_in_comma && self.eat("...");
        let help =
            if call.expands_last { "only the last argument may have `...`" } else { "separate arguments with commas" };
        self.close(")", opening, help)?;
        self.newlines = outer;
        Ok(ExprKind::Call(call))
    }

    /// Tells whether it stopped where another item could have stood.
    fn comma_separated(&mut self, closing: char, items: &mut Vec<Expr>) -> Parsed<bool> {
        while !self.peek().starts_with(closing) && !self.peek().is_empty() {
            items.push(self.expression()?);
            if !self.eat(",") {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn tuple(&mut self, opening: usize) -> Parsed<ExprKind> {
        self.advance(1);
        let outer = self.set_newlines(Newlines::Ignored);
        let kind = if self.eat_keyword("for") {
            self.for_expression("]", opening)?
        } else {
            let mut items = Vec::new();
            self.comma_separated(']', &mut items)?;
            self.close("]", opening, "separate items with commas")?;
            ExprKind::Tuple(items)
        };
        self.newlines = outer;
        Ok(kind)
    }

    fn object(&mut self, opening: usize) -> Parsed<ExprKind> {
        self.advance(1);
        let outer = self.set_newlines(Newlines::Ignored);
        let kind = if self.eat_keyword("for") { self.for_expression("}", opening) } else { self.entries(opening) };
        self.newlines = outer;
        kind
    }

    fn entries(&mut self, opening: usize) -> Parsed<ExprKind> {
        self.newlines = Newlines::Separate;
        let mut entries = Vec::new();
        while !self.peek().starts_with('}') && !self.peek().is_empty() {
            let key = self.expression()?.into_object_key();
            if !self.eat("=") && !self.eat(":") {
                return Err(
                    self.unexpected("`=`", "write each entry as `key = value`, and quote a key that is not a name")
                );
            }
            entries.push((key, self.expression()?));
            let has_comma = self.eat(",");
            if !self.eat_newlines() && !has_comma {
                break;
            }
        }
        self.close("}", opening, "separate entries with commas or newlines")?;
        Ok(ExprKind::Object(entries))
    }

    /// Reads what follows the word `for`, up to the end of the collection.
    pub(super) fn loop_head(&mut self, help: &str) -> Parsed<LoopHead> {
        let first = self.identifier("a name after `for`", help)?;
        let (key_name, value_name) =
            if self.eat(",") { (Some(first), self.identifier("a second name", help)?) } else { (None, first) };
        if !self.eat_keyword("in") {
            return Err(self.unexpected("`in`", help));
        }
        Ok(LoopHead {
            key_name: key_name.map(Str::from),
            value_name: value_name.into(),
            collection: self.expression()?,
        })
    }

    /// Evaluating one takes more stack than a bracket does, so it counts twice.
    fn for_expression(&mut self, closing: &str, opening: usize) -> Parsed<ExprKind> {
        self.nested(|parser| parser.for_clauses(closing, opening))
    }

    fn for_clauses(&mut self, closing: &str, opening: usize) -> Parsed<ExprKind> {
        let LoopHead { key_name, value_name, collection } = self.loop_head(FOR_FORMS)?;
        self.expect(":", FOR_FORMS)?;
        let value = self.expression()?;
        let mut parts =
            Box::new(ForExpr { key_name, value_name, collection, key: None, value, groups: false, condition: None });
        if closing == "}" {
            self.expect("=>", FOR_FORMS)?;
            parts.key = Some(std::mem::replace(&mut parts.value, self.expression()?));
            parts.groups = self.eat("...");
        }
        if self.eat_keyword("if") {
            parts.condition = Some(self.expression()?);
        }
        self.close(closing, opening, FOR_FORMS)?;
        Ok(ExprKind::For(parts))
    }

    fn traversal(&mut self, value: Expr, start: usize) -> Parsed<Expr> {
        let accessors = self.accessors()?;
        Ok(if accessors.is_empty() {
            value
        } else {
            self.finish(ExprKind::Traversal(Box::new(value), accessors), start)
        })
    }

    fn accessors(&mut self) -> Parsed<Vec<Accessor>> {
        let mut accessors = Vec::new();
        loop {
            let start = self.start();
            let kind = if self.eat("[") {
                self.bracketed_accessor(start)?
            } else if !self.eat_dot() {
                return Ok(accessors);
            } else if self.eat("*") {
                self.legacy_splat()?
            } else {
                self.dotted_accessor()?
            };
            accessors.push(Accessor { kind, span: self.span_from(start) });
        }
    }

    fn eat_dot(&mut self) -> bool {
        !self.peek().starts_with("...") && self.eat(".")
    }

    fn bracketed_accessor(&mut self, opening: usize) -> Parsed<AccessorKind> {
        if self.eat("*") {
            self.expect("]", "write a splat as `[*]`")?;
            return self.nested(Self::accessors).map(AccessorKind::Splat);
        }
        let outer = self.set_newlines(Newlines::Ignored);
        let key = self.expression()?;
        self.close("]", opening, "an index is one expression")?;
        self.newlines = outer;
        Ok(AccessorKind::Index(key))
    }

    /// `.*` takes only the dotted accessors after it. Any others apply to its result.
    fn legacy_splat(&mut self) -> Parsed<AccessorKind> {
        let mut accessors = Vec::new();
        loop {
            let start = self.start();
            if !self.eat_dot() {
                return Ok(AccessorKind::Splat(accessors));
            }
            accessors.push(Accessor { kind: self.dotted_accessor()?, span: self.span_from(start) });
        }
    }

    fn dotted_accessor(&mut self) -> Parsed<AccessorKind> {
        let start = self.start();
        let digits = leading_number(self.rest());
        if digits.is_empty() {
            let name = self.identifier("an attribute name", "write `.name`, or use brackets: `[\"a key\"]`, `[*]`")?;
            return Ok(AccessorKind::Attribute(name.into()));
        }
        if digits.contains('.') {
            let range = start..start + digits.len();
            self.tolerate(self.error(
                range,
                "two indexes in a row read as a fraction",
                "use brackets, as in `[0][1]`",
            ))?;
        }
        let index = self.number()?;
        Ok(AccessorKind::Index(self.finish(ExprKind::Literal(index), start)))
    }
}

impl Expr {
    /// As the key of an object, a bare word stands for itself, even `null` or `true`.
    pub(crate) fn into_object_key(self) -> Expr {
        let word = match &self.kind {
            ExprKind::Variable(name) => name,
            ExprKind::Literal(_) if is_identifier(self.span.text()) => self.span.text(),
            _ => return self,
        };
        Expr { kind: ExprKind::Literal(Value::string(word)), span: self.span.clone() }
    }
}

/// The longest run of digits, dots and exponents that starts and ends with a digit, valid or not.
pub(crate) fn leading_number(text: &str) -> &str {
    let (mut length, mut scanned) = (0, 0);
    loop {
        scanned += match &text.as_bytes()[scanned..] {
            [b'0'..=b'9', ..] => 1,
            [b'.', ..] if length > 0 => {
                scanned += 1;
                continue;
            }
            [b'e' | b'E', b'0'..=b'9', ..] if length > 0 => 2,
            [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] if length > 0 => 3,
            _ => return &text[..length],
        };
        length = scanned;
    }
}
