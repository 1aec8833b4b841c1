//! What a provider says about its configuration, resources and functions.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use settle_value::{Path, Step, Str, Type, Value};

/// The kinds of thing that a provider offers under a type name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Kind {
    Managed,
    Data,
    Ephemeral,
    /// Something to do, which leaves no object.
    Action,
    /// A search for the objects of the managed type of the same name. Its schema is that of the search's arguments.
    List,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ResourceSchema {
    pub version: u64,
    pub block: Block,
    pub identity: Option<IdentitySchema>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct IdentitySchema {
    pub version: u64,
    /// Those that an import needs are `required`.
    pub attributes: Block,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "BlockParts")]
pub struct Block {
    pub attributes: BTreeMap<Str, Attribute>,
    pub blocks: BTreeMap<Str, NestedBlock>,
    pub deprecated: bool,
    /// What to use in its place, if the provider says.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub deprecation_message: String,
    #[serde(skip)]
    pub description: Description,
    #[serde(skip_serializing)]
    ty: Type,
}

#[derive(Deserialize)]
struct BlockParts {
    attributes: BTreeMap<Str, Attribute>,
    blocks: BTreeMap<Str, NestedBlock>,
    deprecated: bool,
    #[serde(default)]
    deprecation_message: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attribute {
    /// The type of its values. With `nested`, that is [`Nesting::type_of`] the nested attributes.
    pub ty: Type,
    /// The attributes within, where the provider describes them one by one. The block has no blocks.
    pub nested: Option<(Nesting, Block)>,
    pub required: bool,
    pub optional: bool,
    pub computed: bool,
    pub sensitive: bool,
    pub write_only: bool,
    pub deprecated: bool,
    /// What to use in its place, if the provider says.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub deprecation_message: String,
    #[serde(skip)]
    pub description: Description,
}

/// The provider's words for people. A saved plan leaves them out.
#[derive(Clone, Debug, Default)]
pub struct Description {
    pub text: String,
    pub is_markdown: bool,
}

/// The provider's words on a function. Each may be empty.
#[derive(Clone, Debug, Default)]
pub struct FunctionText {
    pub summary: String,
    pub description: String,
    pub deprecation: String,
    /// In order, with the variadic one last.
    pub parameters: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NestedBlock {
    pub nesting: Nesting,
    pub block: Block,
    pub min_items: usize,
    /// Zero for no limit.
    pub max_items: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Nesting {
    Single,
    /// Like `Single`, but an absent block is an empty one and not null.
    Group,
    List,
    Set,
    Map,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FunctionSchema {
    pub parameters: Vec<Parameter>,
    pub variadic: Option<Parameter>,
    pub returns: Type,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Parameter {
    pub name: String,
    pub ty: Type,
    pub allows_null: bool,
    pub allows_unknown: bool,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Capabilities {
    /// It wants to be asked to plan deletions too.
    pub plans_destroy: bool,
    pub moves_state: bool,
    /// It can tell which of an object's values belong in its configuration.
    #[serde(default)]
    pub generates_config: bool,
}

impl Nesting {
    pub fn type_of(self, object: &Type) -> Type {
        match self {
            Nesting::Single | Nesting::Group => object.clone(),
            Nesting::List => Type::list(object.clone()),
            Nesting::Set => Type::set(object.clone()),
            Nesting::Map => Type::map(object.clone()),
        }
    }

    pub fn is_single(self) -> bool {
        matches!(self, Nesting::Single | Nesting::Group)
    }
}

impl Attribute {
    pub fn optional(ty: Type) -> Self {
        Self { optional: true, computed: false, ..Self::computed(ty) }
    }

    pub fn required(ty: Type) -> Self {
        Self { required: true, computed: false, ..Self::computed(ty) }
    }

    pub fn computed(ty: Type) -> Self {
        let (required, optional, sensitive, write_only, deprecated, deprecation_message, description) =
            Default::default();
        Self {
            ty,
            nested: None,
            computed: true,
            required,
            optional,
            sensitive,
            write_only,
            deprecated,
            deprecation_message,
            description,
        }
    }

    pub fn is_configurable(&self) -> bool {
        self.required || self.optional
    }
}

impl NestedBlock {
    /// Blocks with dynamic attributes may differ in type, so a list of them is a tuple and a map an object.
    pub fn ty(&self) -> Type {
        match self.nesting {
            Nesting::List | Nesting::Map if self.block.ty.has_dynamic() => Type::Dynamic,
            nesting => nesting.type_of(&self.block.ty),
        }
    }

    /// The value of these blocks, given with their labels. Labels count only in a map.
    pub fn collect(&self, blocks: Vec<(Str, Value)>) -> Value {
        let element = self.block.ty.clone();
        let is_uniform = self.ty() != Type::Dynamic;
        let mut values = blocks.iter().map(|(_, value)| value.clone());
        match self.nesting {
            Nesting::Single => values.next().unwrap_or_else(|| Value::null(element)),
            Nesting::Group => values.next().unwrap_or_else(|| self.block.empty_value()),
            Nesting::Set => Value::set(element, values),
            Nesting::List if is_uniform => Value::list(element, values),
            Nesting::List => Value::tuple(values),
            Nesting::Map if is_uniform => Value::map(element, blocks),
            Nesting::Map => Value::object(blocks),
        }
    }
}

impl From<BlockParts> for Block {
    fn from(parts: BlockParts) -> Self {
        let BlockParts { attributes, blocks, deprecated, deprecation_message } = parts;
        Self { deprecated, deprecation_message, ..Self::new(attributes, blocks) }
    }
}

impl Default for Block {
    fn default() -> Self {
        Self::new(BTreeMap::new(), BTreeMap::new())
    }
}

impl Block {
    pub fn new(attributes: BTreeMap<Str, Attribute>, blocks: BTreeMap<Str, NestedBlock>) -> Self {
        let of_attributes = attributes.iter().map(|(name, attribute)| (name.clone(), attribute.ty.clone()));
        let ty = Type::object(of_attributes.chain(blocks.iter().map(|(name, nested)| (name.clone(), nested.ty()))));
        let (deprecated, deprecation_message, description) = Default::default();
        Self { attributes, blocks, deprecated, deprecation_message, description, ty }
    }

    pub fn of_attributes<'a>(attributes: impl IntoIterator<Item = (&'a str, Attribute)>) -> Self {
        Self::new(attributes.into_iter().map(|(name, attribute)| (name.into(), attribute)).collect(), BTreeMap::new())
    }

    /// The object type of its values.
    pub fn ty(&self) -> &Type {
        &self.ty
    }

    /// The value of an empty body.
    pub fn empty_value(&self) -> Value {
        let attributes = self.attributes.iter().map(|(name, it)| (name.clone(), Value::null(it.ty.clone())));
        Value::object(attributes.chain(self.blocks.iter().map(|(name, it)| (name.clone(), it.collect(Vec::new())))))
    }

    /// The schema of the objects under a name, be they blocks or nested attributes.
    pub fn inner(&self, name: &str) -> Option<(Nesting, &Block)> {
        match self.attributes.get(name) {
            Some(attribute) => attribute.nested.as_ref().map(|(nesting, block)| (*nesting, block)),
            None => self.blocks.get(name).map(|nested| (nested.nesting, &nested.block)),
        }
    }

    /// Whether any attribute, however deep, passes `test`.
    pub fn has_attribute(&self, test: fn(&Attribute) -> bool) -> bool {
        let within = |it: &Attribute| it.nested.as_ref().is_some_and(|(_, block)| block.has_attribute(test));
        self.attributes.values().any(|attribute| test(attribute) || within(attribute))
            || self.blocks.values().any(|nested| nested.block.has_attribute(test))
    }

    /// The paths in `value` of the attributes that pass `test`.
    pub fn paths_where(&self, value: &Value, test: fn(&Attribute) -> bool) -> Vec<Path> {
        let mut paths = Vec::new();
        for (name, child) in value.entries().into_iter().flatten() {
            let step = || Step::Attribute(name.clone());
            if self.attributes.get(name).is_some_and(test) {
                paths.push(Path(vec![step()]));
            } else if let Some((nesting, block)) = self.inner(name) {
                let mut found = if nesting.is_single() { block.paths_where(child, test) } else { Vec::new() };
                for (position, element) in child.children().filter(|_| !nesting.is_single()) {
                    found.extend(block.paths_where(element, test).into_iter().map(|it| it.within(position.clone())));
                }
                paths.extend(found.into_iter().map(|path| path.within(step())));
            }
        }
        paths
    }
}
