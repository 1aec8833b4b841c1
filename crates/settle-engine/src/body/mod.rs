//! A block's body matched against a schema: bound once, then evaluated for each instance.

mod bind;
mod decode;

use std::cell::RefCell;
use std::collections::BTreeMap;

use settle_provider::NestedBlock;
use settle_syntax::{Diagnostics, Expr, Span};
use settle_value::{Path, Step, Str, Type};

pub(crate) struct BoundBody {
    pub header: Span,
    pub arguments: BTreeMap<Str, Argument>,
    pub blocks: BTreeMap<Str, Blocks>,
    /// What does not fit the schema at this level. Evaluation fails with it.
    misfits: Diagnostics,
}

pub(crate) struct Argument {
    pub expr: Expr,
    constraint: Type,
}

pub(crate) struct Blocks {
    /// The schema to use where an attribute that is a list or set of objects is written as blocks.
    pub of_attribute: Option<NestedBlock>,
    pub written: Vec<WrittenBlock>,
}

pub(crate) struct WrittenBlock {
    pub dynamic: Option<Dynamic>,
    /// The key of a block in a map.
    label: Option<Expr>,
    pub body: BoundBody,
}

pub(crate) struct Dynamic {
    pub for_each: Expr,
    pub iterator: Str,
    /// The references in the content that name nothing. They count only once the block has an element.
    stale_names: RefCell<Diagnostics>,
}

/// An expression within a body, with the iterators of the dynamic blocks around it.
pub(crate) struct Site<'a> {
    /// The top-level argument or kind of block that it belongs to.
    pub argument: &'a Str,
    pub expr: &'a Expr,
    pub iterators: Vec<&'a Str>,
    /// Within the content of a dynamic block, which may never be evaluated: where to keep its errors until it is.
    pub stale_names: Option<&'a RefCell<Diagnostics>>,
}

impl BoundBody {
    pub fn sites(&self) -> Vec<Site<'_>> {
        self.sites_within(None)
    }

    /// As in tofu, the names in a `for_each` must be right even in a block that is never generated.
    fn sites_within<'a>(&'a self, stale_names: Option<&'a RefCell<Diagnostics>>) -> Vec<Site<'a>> {
        let site = |argument, expr, stale_names| Site { argument, expr, iterators: Vec::new(), stale_names };
        let mut sites: Vec<_> = self.arguments.iter().map(|(name, it)| site(name, &it.expr, stale_names)).collect();
        for (kind, blocks) in &self.blocks {
            for block in &blocks.written {
                sites.extend(block.dynamic.iter().map(|dynamic| site(kind, &dynamic.for_each, None)));
                let stale_names = block.dynamic.as_ref().map(|dynamic| &dynamic.stale_names).or(stale_names);
                let label = block.label.iter().map(|label| site(kind, label, stale_names));
                for mut inner in block.body.sites_within(stale_names).into_iter().chain(label) {
                    inner.argument = kind;
                    inner.iterators.extend(block.dynamic.iter().map(|dynamic| &dynamic.iterator));
                    sites.push(inner);
                }
            }
        }
        sites
    }

    /// What does not fit the schema, outside the content of dynamic blocks.
    pub fn misfits(&self) -> Diagnostics {
        let fixed = self.written_blocks().filter(|block| block.dynamic.is_none());
        self.misfits.iter().cloned().chain(fixed.flat_map(|block| block.body.misfits())).collect()
    }

    fn written_blocks(&self) -> impl Iterator<Item = &WrittenBlock> {
        self.blocks.values().flat_map(|blocks| &blocks.written)
    }

    pub fn sets(&self, name: &str) -> bool {
        self.arguments.contains_key(name) || self.blocks.contains_key(name)
    }

    /// The place that comes closest to a path into the body's value.
    pub fn span_of(&self, path: &Path) -> &Span {
        let Some((name, rest)) = path.0.split_first().and_then(|(first, rest)| Some((first.name()?, rest))) else {
            return &self.header;
        };
        if let Some(argument) = self.arguments.get(name) {
            return &argument.expr.span;
        }
        let written = self.blocks.get(name).map_or(&[][..], |blocks| &blocks.written);
        let (block, rest) = match rest.split_first() {
            Some((Step::Index(index), rest)) => (written.get(*index).or(written.last()), rest),
            _ => (written.first(), rest),
        };
        block.map_or(&self.header, |block| block.body.span_of(&Path(rest.to_vec())))
    }
}
