//! Checks a body's arguments and blocks against a schema, without evaluating anything.

use std::sync::Arc;

use settle_provider::{Attribute, Block, NestedBlock, Nesting};
use settle_syntax::{self as syntax, Body, Diagnostic, Diagnostics, Expr, ExprKind, Span};
use settle_value::{ObjectType, Str, Type, Value};

use super::{Argument, Blocks, BoundBody, Dynamic, WrittenBlock};

impl BoundBody {
    pub fn bind(body: &Body, header: &Span, schema: &Block) -> Result<BoundBody, Diagnostics> {
        let bound = Self::bind_partly(body, header, schema);
        bound.misfits().into_result(bound)
    }

    /// Binds what fits, and keeps errors for the rest in [`Self::misfits`].
    pub fn bind_partly(body: &Body, header: &Span, schema: &Block) -> BoundBody {
        let (arguments, blocks, misfits) = Default::default();
        let mut bound = BoundBody { header: header.clone(), arguments, blocks, misfits };
        let body = body.clone().resolve_json_blocks(|kind| match schema.blocks.get(kind) {
            Some(nested) => Some(usize::from(nested.nesting == Nesting::Map)),
            None => (kind == "dynamic" && !schema.attributes.contains_key(kind)).then_some(1),
        });
        let Some(body) = bound.misfits.take(body) else { return bound };
        let mut misfits = Diagnostics::default();
        for attribute in body.attributes {
            misfits.take(bound.add_argument(attribute, schema));
        }
        for block in body.blocks {
            misfits.take(bound.add_block(block, schema));
        }
        let missing = schema.attributes.iter().filter(|(name, attribute)| attribute.required && !bound.sets(name));
        misfits.extend(missing.map(|(name, _)| {
            Diagnostic::error(format!("the argument `{name}` is required")).at(header).help(format!("add `{name} = …`"))
        }));
        BoundBody { misfits, ..bound }
    }

    fn add_argument(&mut self, given: syntax::Attribute, schema: &Block) -> Result<(), Diagnostic> {
        let name = &given.name;
        let Some(attribute) = schema.attributes.get(name) else {
            let error = Diagnostic::error(format!("there is no argument named `{name}` here")).at(&given.name_span);
            return Err(match schema.blocks.contains_key(name) {
                true => error.help(format!("it is a block: write `{name} {{ … }}` without `=`")),
                false => error.suggest(name, configurable(schema), "remove it, or check the provider's documentation"),
            });
        };
        self.arguments.insert(given.name, Argument { expr: given.value, constraint: constraint(attribute) });
        Ok(())
    }

    fn add_block(&mut self, block: syntax::Block, schema: &Block) -> Result<(), Diagnostics> {
        let is_dynamic = &*block.kind == "dynamic" && !schema.blocks.contains_key("dynamic");
        let kind = match &block.labels[..] {
            [label] if is_dynamic => label.text.clone(),
            _ if is_dynamic => return Err(misshapen(&block.header, "a `dynamic` block has one label")),
            _ => block.kind.clone(),
        };
        let of_attribute = schema.attributes.get(&kind).and_then(as_blocks);
        let Some(nested) = schema.blocks.get(&kind).or(of_attribute.as_ref()) else {
            let error = Diagnostic::error(format!("there is no block named `{kind}` here")).at(&block.header);
            return Err(Diagnostics::from(match schema.attributes.contains_key(&kind) {
                true => error.help(format!("it is an argument: write `{kind} = …`")),
                false => error.suggest(&kind, configurable(schema), "remove it, or check the provider's documentation"),
            }));
        };
        if self.arguments.contains_key(&kind) {
            return Err(Diagnostic::error(format!("`{kind}` is given both as an argument and as a block"))
                .at(&block.header)
                .help("keep one of the two forms")
                .into());
        }
        let header = block.header.clone();
        let (dynamic, labels, body) = if is_dynamic {
            unwrap_dynamic(block, &kind)?
        } else {
            let literal =
                |label: syntax::Label| Expr { kind: ExprKind::Literal(Value::string(label.text)), span: label.span };
            (None, block.labels.into_iter().map(literal).collect(), block.body)
        };
        let wanted = usize::from(nested.nesting == Nesting::Map);
        if labels.len() != wanted {
            let error = Diagnostic::error(format!("a `{kind}` block takes {wanted} label(s)")).at(&header);
            return Err(error.help("correct the labels").into());
        }
        let body = BoundBody::bind_partly(&body, &header, &nested.block);
        let blocks = self.blocks.entry(kind).or_insert(Blocks { of_attribute, written: Vec::new() });
        blocks.written.push(WrittenBlock { dynamic, label: labels.into_iter().next(), body });
        Ok(())
    }
}

fn configurable(schema: &Block) -> impl Iterator<Item = &Str> {
    schema.attributes.iter().filter(|(_, it)| it.is_configurable()).map(|(name, _)| name).chain(schema.blocks.keys())
}

fn misshapen(span: &Span, summary: &str) -> Diagnostics {
    Diagnostic::error(summary).at(span).help("write `dynamic \"KIND\" { for_each = …  content { … } }`").into()
}

fn unwrap_dynamic(block: syntax::Block, kind: &Str) -> Result<(Option<Dynamic>, Vec<Expr>, Body), Diagnostics> {
    let mut body = block.body.resolve_json_blocks(|kind| (kind == "content").then_some(0))?;
    let for_each = body.take_attribute("for_each").ok_or_else(|| misshapen(&block.header, "`for_each` is required"))?;
    let iterator = match body.take_attribute("iterator") {
        Some(expr) => {
            expr.to_native()?.keyword().ok_or_else(|| misshapen(&expr.span, "`iterator` is a bare name"))?.into()
        }
        None => kind.clone(),
    };
    let labels = match body.take_attribute("labels") {
        Some(Expr { kind: ExprKind::Tuple(labels), .. }) => labels,
        Some(other) => return Err(misshapen(&other.span, "`labels` is a list in brackets")),
        None => Vec::new(),
    };
    let contents = <[syntax::Block; 1]>::try_from(body.take_blocks("content"));
    let [content] =
        contents.map_err(|_| misshapen(&block.header, "a `dynamic` block has exactly one `content` block"))?;
    let mut extra = body.attributes.iter().map(|it| &it.name_span).chain(body.blocks.iter().map(|it| &it.header));
    match extra.next() {
        Some(span) => Err(misshapen(span, "this belongs in the `content` block")),
        None => Ok((Some(Dynamic { for_each, iterator, stale_names: Default::default() }), labels, content.body)),
    }
}

/// The type to convert an argument to. Nested attributes that are not required may be left out.
fn constraint(attribute: &Attribute) -> Type {
    let Some((nesting, block)) = &attribute.nested else { return attribute.ty.clone() };
    nesting.type_of(&Type::Object(Arc::new(ObjectType {
        attributes: block.attributes.iter().map(|(name, inner)| (name.clone(), constraint(inner))).collect(),
        optional: block.attributes.iter().filter(|(_, inner)| !inner.required).map(|(name, _)| name.clone()).collect(),
    })))
}

/// Providers on the legacy SDK have attributes that are lists or sets of objects, and people write them as blocks.
fn as_blocks(attribute: &Attribute) -> Option<NestedBlock> {
    let (nesting, element) = match &attribute.ty {
        Type::List(element) if attribute.nested.is_none() => (Nesting::List, element),
        Type::Set(element) if attribute.nested.is_none() => (Nesting::Set, element),
        _ => return None,
    };
    let attributes = element.attributes()?.iter().map(|(name, ty)| (&**name, Attribute::optional(ty.clone())));
    Some(NestedBlock { nesting, block: Block::of_attributes(attributes), min_items: 0, max_items: 0 })
}
