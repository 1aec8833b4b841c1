//! One view of blocks, nested attributes and types, so that the CRD and the code that reads its objects agree.

use serde_json::Value as Json;
use settle_provider::{Attribute, Block, NestedBlock, Nesting};
use settle_value::{Str, Type};

use crate::naming::field_name;

pub(crate) const SECRET_SUFFIX: &str = "SecretRef";

#[derive(Clone, Copy)]
pub(crate) enum Shape<'a> {
    Typed(&'a Type),
    Body(&'a Block),
    /// A list, set or map of nested attributes.
    Bodies(Nesting, &'a Block),
    Blocks(&'a NestedBlock),
}

/// What a shape is in JSON.
pub(crate) enum Form<'a> {
    Primitive(&'a Type),
    /// Any JSON, whose keys are taken as they are.
    Free,
    Object(Vec<Field<'a>>),
    Map(Shape<'a>),
    List(Shape<'a>),
    Set(Shape<'a>),
    /// A block that occurs at most once: an object to the provider, and a list in JSON like every other block.
    Lone(Shape<'a>),
}

pub(crate) struct Field<'a> {
    pub argument: &'a Str,
    pub shape: Shape<'a>,
    /// Absent for a block, and for an attribute of an object type.
    pub attribute: Option<&'a Attribute>,
}

impl<'a> Shape<'a> {
    pub fn form(self) -> Form<'a> {
        let of_bodies = |nesting, block| match nesting {
            Nesting::Single | Nesting::Group => Form::Lone(Shape::Body(block)),
            Nesting::List => Form::List(Shape::Body(block)),
            Nesting::Set => Form::Set(Shape::Body(block)),
            Nesting::Map => Form::Map(Shape::Body(block)),
        };
        match self {
            Shape::Typed(ty @ (Type::Bool | Type::Number | Type::String)) => Form::Primitive(ty),
            Shape::Typed(Type::Dynamic | Type::Tuple(_)) => Form::Free,
            Shape::Typed(Type::List(element)) => Form::List(Shape::Typed(element)),
            Shape::Typed(Type::Set(element)) => Form::Set(Shape::Typed(element)),
            Shape::Typed(Type::Map(element)) => Form::Map(Shape::Typed(element)),
            Shape::Typed(Type::Object(object)) => {
                let field = |(argument, ty)| Field { argument, shape: Shape::Typed(ty), attribute: None };
                Form::Object(object.attributes.iter().map(field).collect())
            }
            Shape::Body(block) => Form::Object(fields_of(block).collect()),
            Shape::Bodies(nesting, block) => of_bodies(nesting, block),
            Shape::Blocks(nested) => of_bodies(nested.nesting, &nested.block),
        }
    }

    pub fn ty(self) -> Type {
        match self {
            Shape::Typed(ty) => ty.without_optional(),
            Shape::Body(block) => block.ty().clone(),
            Shape::Bodies(nesting, block) => nesting.type_of(block.ty()),
            Shape::Blocks(nested) => nested.ty(),
        }
    }
}

pub(crate) fn fields_of(block: &Block) -> impl Iterator<Item = Field<'_>> {
    let attributes = block.attributes.iter().map(|(argument, attribute)| {
        let shape = match &attribute.nested {
            None => Shape::Typed(&attribute.ty),
            Some((nesting, block)) if nesting.is_single() => Shape::Body(block),
            Some((nesting, block)) => Shape::Bodies(*nesting, block),
        };
        Field { argument, shape, attribute: Some(attribute) }
    });
    let blocks = block.blocks.iter();
    attributes.chain(blocks.map(|(argument, it)| Field { argument, shape: Shape::Blocks(it), attribute: None }))
}

impl<'a> Field<'a> {
    pub fn is_input(&self) -> bool {
        self.attribute.is_none_or(Attribute::is_configurable)
    }

    /// A write-only value counts, since a spec would store it.
    pub fn is_secret(&self) -> bool {
        self.attribute.is_some_and(|attribute| attribute.sensitive || attribute.write_only)
    }

    /// Its key in a spec. In a status it has the same one, or is not there.
    pub fn name(&self) -> String {
        field_name(self.argument) + if self.is_secret() && self.is_input() { SECRET_SUFFIX } else { "" }
    }

    /// Its key in this object of a spec, and whether that names a Secret. Crossplane's CRDs keep some arguments in
    /// Secrets that the provider does not call sensitive.
    pub fn key_in(&self, object: &Json) -> (String, bool) {
        let name = self.name();
        let of_secret = format!("{name}{SECRET_SUFFIX}");
        let names_key = self.attribute.is_some() && object.get(&of_secret).is_some_and(|it| it.get("key").is_some());
        if names_key && object.get(&name).is_none() { (of_secret, true) } else { (name, self.is_secret()) }
    }

    pub fn description(&self) -> &'a str {
        match (self.attribute, self.shape) {
            (Some(attribute), _) => &attribute.description.text,
            (None, Shape::Blocks(nested)) => &nested.block.description.text,
            (None, _) => "",
        }
    }
}
