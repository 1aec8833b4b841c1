//! Reading the arguments and blocks that the language itself defines.

use settle_lang::constant;
use settle_syntax::{Attribute, Block, Body, Diagnostic, Diagnostics, Expr, Label, Span, is_identifier};
use settle_value::{Type, Value};

pub(crate) type Decoded<T> = Result<T, Diagnostics>;

/// The names that the language gives a meaning within one kind of block.
pub(crate) struct Schema {
    pub attributes: &'static [&'static str],
    /// Each kind, with its number of labels.
    pub blocks: &'static [(&'static str, usize)],
    /// Whether other names are passed on to a provider, a provisioner or a module.
    pub is_open: bool,
}

/// A block's body, divided by a schema.
pub(crate) struct Content {
    pub header: Span,
    pub known: Body,
    /// Empty unless the schema is open.
    pub rest: Body,
}

impl Schema {
    pub fn read_block(&self, block: Block) -> Decoded<Content> {
        self.read(block.body, block.header)
    }

    pub fn read(&self, body: Body, header: Span) -> Decoded<Content> {
        let mut errors = Diagnostics::default();
        match self.read_partly(body, header, &mut errors) {
            Some(content) => errors.into_result(content),
            None => Err(errors),
        }
    }

    /// Leaves out what does not belong, so that the mistakes in the rest show in the same run.
    pub fn read_partly(&self, mut rest: Body, header: Span, errors: &mut Diagnostics) -> Option<Content> {
        let mut known = Body::empty(&rest.span);
        known.blocks = rest.blocks.extract_if(.., |block| self.label_count(&block.kind).is_some()).collect();
        known.attributes = (rest.attributes)
            .extract_if(.., |attribute| {
                self.attributes.contains(&&*attribute.name)
                    || attribute.from_json && self.label_count(&attribute.name).is_some()
            })
            .collect();
        let mut known = errors.take(known.resolve_json_blocks(|kind| self.label_count(kind)))?;
        known.blocks.retain(|block| self.wrong_labels(block).map(|error| errors.push(error)).is_none());
        if !self.is_open {
            errors.extend(
                rest.attributes.iter().map(|attribute| self.unknown("argument", &attribute.name, &attribute.name_span)),
            );
            errors.extend(rest.blocks.iter().map(|block| self.unknown("block", &block.kind, &block.header)));
            rest = Body::empty(&rest.span);
        }
        let mut content = Content { header, known, rest };
        errors.take(content.unescape());
        Some(content)
    }

    fn label_count(&self, kind: &str) -> Option<usize> {
        self.blocks.iter().find(|(known, _)| *known == kind).map(|(_, count)| *count)
    }

    fn wrong_labels(&self, block: &Block) -> Option<Diagnostic> {
        let count = self.label_count(&block.kind).filter(|count| *count != block.labels.len())?;
        let (amount, labels) = match count {
            0 => ("no labels", ""),
            1 => ("one label", " \"NAME\""),
            _ => ("two labels", " \"TYPE\" \"NAME\""),
        };
        let error = Diagnostic::error(format!("a `{}` block takes {amount}", block.kind));
        Some(error.at(&block.header).help(format!("write `{}{labels} {{ … }}`", block.kind)))
    }

    fn unknown(&self, what: &str, name: &str, span: &Span) -> Diagnostic {
        let error = Diagnostic::error(format!("no {what} named `{name}` belongs here")).at(span);
        if self.attributes.contains(&name) {
            return error.help(format!("it is an argument: write `{name} = …`"));
        }
        if self.label_count(name).is_some() {
            return error.help("it is a block: remove the `=`");
        }
        let names: Vec<&str> =
            self.attributes.iter().copied().chain(self.blocks.iter().map(|(kind, _)| *kind)).collect();
        error.suggest(name, &names, format!("remove it, or use one of `{}`", names.join("`, `")))
    }
}

impl Content {
    pub fn optional(&mut self, name: &str) -> Option<Expr> {
        self.known.take_attribute(name)
    }

    pub fn required(&mut self, name: &str) -> Result<Expr, Diagnostic> {
        self.optional(name).ok_or_else(|| {
            Diagnostic::error(format!("the argument `{name}` is required"))
                .at(&self.header)
                .help(format!("add `{name} = …`"))
        })
    }

    pub fn flag(&mut self, name: &str) -> Result<Option<bool>, Diagnostic> {
        let read = |expr: Expr| {
            let flag = constant(&expr)?.convert(&Type::Bool).ok().and_then(|value| value.as_bool());
            flag.ok_or_else(|| {
                Diagnostic::error(format!("`{name}` must be a bool")).at(&expr.span).help("write `true` or `false`")
            })
        };
        self.optional(name).map(read).transpose()
    }

    pub fn text(&mut self, name: &str) -> Result<Option<String>, Diagnostic> {
        self.optional(name).map(|expr| constant_text(&expr, name)).transpose()
    }

    pub fn blocks(&mut self, kind: &str) -> Vec<Block> {
        self.known.take_blocks(kind)
    }

    /// A block that may appear once.
    pub fn block(&mut self, kind: &str) -> Result<Option<Block>, Diagnostic> {
        let mut blocks = self.blocks(kind);
        match blocks.as_slice() {
            [first, second, ..] => Err(repeated_block(kind, &second.header, &first.header)),
            _ => Ok(blocks.pop()),
        }
    }

    /// Like [`Self::block`], but it goes on with the first where there are more.
    pub fn first_block(&mut self, kind: &str, errors: &mut Diagnostics) -> Option<Block> {
        let mut blocks = self.blocks(kind).into_iter();
        let first = blocks.next()?;
        errors.extend(blocks.map(|other| repeated_block(kind, &other.header, &first.header)));
        Some(first)
    }

    /// Refuses names that the language keeps for itself without giving them a meaning here.
    pub fn refuse_reserved(&self, names: &[&str]) -> Decoded<()> {
        let errors = entries(&self.known).filter(|(name, _)| names.contains(name)).map(|(name, span)| {
            Diagnostic::error(format!("`{name}` is reserved, and has no meaning here"))
                .at(span)
                .help("remove it; if the provider defines this name, put it inside a `_ { … }` block")
        });
        errors.collect::<Diagnostics>().into_result(())
    }

    /// What stands in a `_` block is passed on, even under a name that the language uses.
    fn unescape(&mut self) -> Decoded<()> {
        let Some(escaped) = self.block("_")? else { return Ok(()) };
        for attribute in &escaped.body.attributes {
            if let Some(first) = self.rest.attribute(&attribute.name) {
                return Err(duplicate(
                    &format!("argument `{}`", attribute.name),
                    &attribute.name_span,
                    &first.name_span,
                )
                .into());
            }
        }
        self.rest.attributes.extend(escaped.body.attributes);
        self.rest.blocks.extend(escaped.body.blocks);
        Ok(())
    }
}

/// The name and the place of each argument and block.
pub(crate) fn entries(body: &Body) -> impl Iterator<Item = (&str, &Span)> {
    let attributes = body.attributes.iter().map(|attribute| (&*attribute.name, &attribute.name_span));
    attributes.chain(body.blocks.iter().map(|block| (&*block.kind, &block.header)))
}

/// A body whose every name is an argument.
pub(crate) fn only_attributes(body: Body) -> Decoded<Vec<Attribute>> {
    let body = body.resolve_json_blocks(|_| None)?;
    stray_blocks(&body).collect::<Diagnostics>().into_result(body.attributes)
}

pub(crate) fn stray_blocks(body: &Body) -> impl Iterator<Item = Diagnostic> {
    body.blocks.iter().map(|Block { kind, header, .. }| {
        Diagnostic::error(format!("no block named `{kind}` belongs here"))
            .at(header)
            .help(format!("only arguments do: write `{kind} = {{ … }}`"))
    })
}

pub(crate) fn constant_text(expr: &Expr, name: &str) -> Result<String, Diagnostic> {
    as_text(&constant(expr)?, name, &expr.span)
}

pub(crate) fn as_text(value: &Value, name: &str, span: &Span) -> Result<String, Diagnostic> {
    let text = value.convert(&Type::String).ok().and_then(|value| value.as_str().map(str::to_owned));
    text.ok_or_else(|| {
        Diagnostic::error(format!("`{name}` must be a string")).at(span).help("write it in double quotes")
    })
}

pub(crate) fn check_name(Label { text, span }: &Label) -> Result<(), Diagnostic> {
    if is_identifier(text) {
        return Ok(());
    }
    Err(Diagnostic::error(format!("`{text}` is not a valid name"))
        .at(span)
        .help("start with a letter or `_`, and go on with letters, digits, `_` and `-`"))
}

pub(crate) fn duplicate(what: &str, second: &Span, first: &Span) -> Diagnostic {
    Diagnostic::error(format!("{what} is declared twice"))
        .at(second)
        .label(first, "first declared here")
        .help("remove or rename one of the two")
}

pub(crate) fn repeated_block(kind: &str, second: &Span, first: &Span) -> Diagnostic {
    Diagnostic::error(format!("there is more than one `{kind}` block"))
        .at(second)
        .label(first, "the first is here")
        .help("keep one, with the content of both")
}

pub(crate) fn unsupported(construct: &str, span: &Span, help: &str) -> Diagnostic {
    Diagnostic::error(format!("settle does not support {construct}")).at(span).help(help)
}
