//! Reading the `dependencies` of many objects, so that each address is parsed and held once.

use std::collections::HashMap;
use std::fmt;

use serde::de::{DeserializeSeed, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use settle_address::{BlockTable, Dependencies, ResourceInstance};

/// A list of texts in one buffer.
#[derive(Default, PartialEq)]
pub(crate) struct Names {
    joined: String,
    ends: Vec<usize>,
}

/// Lists whose table is not complete yet.
#[derive(Default)]
pub(crate) struct DependencyLists {
    numbers: HashMap<String, u32>,
    /// Each list as the numbers of its names, and how many objects in a row have it.
    lists: Vec<(Box<[u32]>, usize)>,
    last: Names,
}

impl DependencyLists {
    pub fn push(&mut self, names: Names) {
        match self.lists.last_mut() {
            Some((_, objects)) if names == self.last => *objects += 1,
            _ => {
                let list = names.iter().map(|name| self.number(name)).collect();
                self.lists.push((list, 1));
                self.last = names;
            }
        }
    }

    fn number(&mut self, name: &str) -> u32 {
        self.numbers.get(name).copied().unwrap_or_else(|| {
            // Memory runs out long before the numbers do.
            let next = self.numbers.len() as u32;
            self.numbers.insert(name.to_owned(), next);
            next
        })
    }

    /// For each list that was pushed, its blocks or what is wrong with one of them.
    pub fn finish(self) -> impl Iterator<Item = Result<Dependencies, String>> {
        let mut names = Vec::from_iter(self.numbers);
        names.sort_unstable_by_key(|(_, number)| *number);
        let parse = |name: &str| name.parse::<ResourceInstance>().map(|it| it.path()).map_err(|error| error.summary);
        let blocks: Vec<_> = names.iter().map(|(name, _)| parse(name)).collect();
        let table = BlockTable::new(blocks.iter().flatten());
        let places: Vec<_> = blocks.into_iter().map(|block| block.map(|block| table.position(&block))).collect();
        self.lists.into_iter().flat_map(move |(list, objects)| {
            let positions = list.iter().filter_map(|number| places[*number as usize].clone().transpose());
            std::iter::repeat_n(positions.collect::<Result<Vec<_>, _>>().map(|it| table.list(&it)), objects)
        })
    }
}

impl Names {
    pub fn of(dependencies: &Dependencies) -> Self {
        let mut names = Self::default();
        dependencies.iter().for_each(|block| names.push(&block.to_string()));
        names
    }

    fn push(&mut self, name: &str) {
        self.joined.push_str(name);
        self.ends.push(self.joined.len());
    }

    fn iter(&self) -> impl Iterator<Item = &str> {
        self.ends.iter().scan(0, |start, end| Some(&self.joined[std::mem::replace(start, *end)..*end]))
    }
}

impl<'de> Deserialize<'de> for Names {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self::default())
    }
}

impl<'de> Visitor<'de> for Names {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a sequence")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while items.next_element_seed(NextName(&mut self))?.is_some() {}
        Ok(self)
    }
}

struct NextName<'a>(&'a mut Names);

impl<'de> DeserializeSeed<'de> for NextName<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl Visitor<'_> for NextName<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_str<E>(self, name: &str) -> Result<(), E> {
        self.0.push(name);
        Ok(())
    }
}
