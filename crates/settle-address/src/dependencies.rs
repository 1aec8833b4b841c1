//! The blocks that an object depends on, however indirectly.
//!
//! A chain of N blocks has N²/2 dependencies. So the lists of one graph or state share a table, with a bit for each.

use std::collections::HashMap;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use serde::ser::SerializeSeq;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::positions::Word;
use crate::{Positions, ResourcePath};

/// Distinct blocks in the order of their texts, which is how tofu stores dependencies.
#[derive(Default)]
pub struct BlockTable {
    blocks: Vec<ResourcePath>,
    texts: Vec<String>,
    positions: HashMap<ResourcePath, usize>,
}

/// A list of blocks. It keeps the order and the repeats that it was given.
#[derive(Clone, Default)]
pub struct Dependencies {
    /// The list starts with these blocks of a table.
    picked: Option<(Arc<BlockTable>, Positions)>,
    rest: Arc<[ResourcePath]>,
}

/// Up to 64 neighbours in a list. Long lists have most of their parts in common, and parts are cheap to compare.
#[derive(Clone, Copy)]
pub struct DependencyPart<'a> {
    table: &'a BlockTable,
    word: Word,
}

impl BlockTable {
    pub fn new<'a>(blocks: impl IntoIterator<Item = &'a ResourcePath>) -> Arc<Self> {
        let mut entries: Vec<_> = blocks.into_iter().map(|block| (block.to_string(), block.clone())).collect();
        entries.sort_unstable();
        entries.dedup();
        let (texts, blocks): (Vec<_>, Vec<_>) = entries.into_iter().unzip();
        Arc::new(Self { positions: blocks.iter().cloned().zip(0..).collect(), blocks, texts })
    }

    pub fn position(&self, block: &ResourcePath) -> Option<usize> {
        self.positions.get(block).copied()
    }

    /// The blocks at these positions, which must be the table's own.
    pub fn pick(self: &Arc<Self>, positions: Positions) -> Dependencies {
        Dependencies { picked: Some((self.clone(), positions)), rest: Arc::default() }
    }

    /// Like [`Self::pick`], for positions in any order.
    pub fn list(self: &Arc<Self>, positions: &[usize]) -> Dependencies {
        let ascending = positions.chunk_by(|a, b| a < b).next().unwrap_or_default();
        let rest = positions[ascending.len()..].iter().map(|position| self.blocks[*position].clone());
        self.pick(ascending.iter().copied().collect()).followed_by(rest)
    }
}

impl Dependencies {
    pub fn iter(&self) -> impl Iterator<Item = &ResourcePath> + Clone {
        self.picked().map(|(table, position)| &table.blocks[position]).chain(&*self.rest)
    }

    fn picked(&self) -> impl Iterator<Item = (&BlockTable, usize)> + Clone {
        self.picked.iter().flat_map(|(table, positions)| positions.iter().map(|position| (&**table, position)))
    }

    pub fn len(&self) -> usize {
        self.picked.as_ref().map_or(0, |(_, positions)| positions.len()) + self.rest.len()
    }

    pub fn is_empty(&self) -> bool {
        self.iter().next().is_none()
    }

    pub fn contains(&self, block: &ResourcePath) -> bool {
        let is_picked = |(table, positions): &(Arc<BlockTable>, Positions)| {
            table.position(block).is_some_and(|position| positions.contains(position))
        };
        self.picked.as_ref().is_some_and(is_picked) || self.rest.contains(block)
    }

    pub fn followed_by(&self, more: impl IntoIterator<Item = ResourcePath>) -> Self {
        Self { picked: self.picked.clone(), rest: self.rest.iter().cloned().chain(more).collect() }
    }

    /// The blocks of both, each once and in the order of their texts.
    pub fn union(&self, other: &Self) -> Self {
        let within_table_of = |own: &Self, other: &Self| {
            let (table, positions) = own.picked.as_ref()?;
            let more: Option<Vec<_>> = own.rest.iter().chain(other.iter()).map(|it| table.position(it)).collect();
            Some(table.pick(Positions::union([positions], more?)))
        };
        within_table_of(self, other).or_else(|| within_table_of(other, self)).unwrap_or_else(|| {
            let mut all: Vec<_> = self.iter().chain(other.iter()).cloned().collect();
            all.sort_by_cached_key(ResourcePath::to_string);
            all.dedup();
            all.into_iter().collect()
        })
    }

    /// The parts that the list starts with, and the blocks that follow them.
    pub fn parts(&self) -> (impl Iterator<Item = DependencyPart<'_>>, &[ResourcePath]) {
        let picked = self.picked.iter();
        let parts =
            picked.flat_map(|(table, all)| all.words().iter().map(|word| DependencyPart { table, word: *word }));
        (parts, &self.rest)
    }
}

impl<'a> DependencyPart<'a> {
    pub fn blocks(self) -> impl Iterator<Item = &'a ResourcePath> {
        self.word.map(|position| &self.table.blocks[position])
    }
}

/// Parts of two tables differ, whatever their blocks.
impl PartialEq for DependencyPart<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.table, other.table) && self.word == other.word
    }
}

impl Eq for DependencyPart<'_> {}

impl Hash for DependencyPart<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.word.hash(state);
    }
}

impl PartialEq for Dependencies {
    fn eq(&self, other: &Self) -> bool {
        match (&self.picked, &other.picked) {
            (Some(a), Some(b)) if Arc::ptr_eq(&a.0, &b.0) && a.1 == b.1 => self.rest == other.rest,
            _ => self.len() == other.len() && self.iter().eq(other.iter()),
        }
    }
}

impl FromIterator<ResourcePath> for Dependencies {
    fn from_iter<I: IntoIterator<Item = ResourcePath>>(blocks: I) -> Self {
        Self { picked: None, rest: blocks.into_iter().collect() }
    }
}

impl fmt::Debug for Dependencies {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

impl Serialize for Dependencies {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut list = serializer.serialize_seq(Some(self.len()))?;
        self.picked().try_for_each(|(table, position)| list.serialize_element(&table.texts[position]))?;
        self.rest.iter().try_for_each(|block| list.serialize_element(block))?;
        list.end()
    }
}

impl<'de> Deserialize<'de> for Dependencies {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self { picked: None, rest: Deserialize::deserialize(deserializer)? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn blocks(texts: &str) -> Vec<ResourcePath> {
        texts.split_whitespace().map(|text| text.parse().unwrap()).collect()
    }

    fn within(table: &str, texts: &str) -> Dependencies {
        let table = BlockTable::new(&blocks(table));
        table.list(&Vec::from_iter(blocks(texts).iter().map(|block| table.position(block).unwrap())))
    }

    #[test]
    fn a_list_keeps_its_order_and_its_repeats() {
        const ALL: &str = "z.a module.m.a.a data.a.a a.b a.a";
        for texts in ["", "a.a data.a.a module.m.a.a z.a", "z.a a.a", "a.a a.a a.b", "a.b z.a data.a.a"] {
            let list = within(ALL, texts);
            assert_eq!(
                serde_json::to_value(&list).unwrap(),
                serde_json::json!(Vec::from_iter(texts.split_whitespace()))
            );
            assert_eq!(list, blocks(texts).into_iter().collect());
            assert_eq!(list, within(texts, texts));
            assert_ne!(list, within(ALL, "a.a z.a"));
            assert!(blocks(ALL).iter().all(|block| list.contains(block) == blocks(texts).contains(block)));
        }
    }

    #[test]
    fn a_union_is_sorted_whichever_table_has_its_blocks() {
        for (first, second) in [("a.a b.b c.c", "b.b c.c"), ("a.a c.c", "a.a b.b c.c"), ("a.a c.c", "b.b c.c")] {
            let union = within(first, "c.c a.a").union(&within(second, "b.b c.c"));
            assert_eq!(Vec::from_iter(union.iter().cloned()), blocks("a.a b.b c.c"));
        }
    }
}
