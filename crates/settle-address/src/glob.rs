//! Addresses with `*`, as `-target` and `-exclude` take them, and what they match.

use std::fmt;

use settle_value::quote;

use crate::{InstanceKey, Mode, Resource, ResourceInstance, Target};

/// An address or a glob.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Selector {
    Address(Target),
    Glob(Glob),
}

/// Matches module instances or resource instances: `module.app_*`, `**.aws_s3_bucket.*[prod-*]`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Glob {
    pub(crate) calls: Vec<Call>,
    pub(crate) block: Option<Block>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Call {
    /// Any number of calls, none included.
    AnyDepth,
    One(Pattern, Key),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Block {
    pub mode: Mode,
    pub type_name: Pattern,
    pub name: Pattern,
    pub key: Key,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Key {
    /// Means the same as `Any`, and is kept apart to be printed as it was written.
    Unwritten,
    /// Every instance, with a key or without.
    Any,
    Index(u64),
    Text(Pattern),
}

/// The literal pieces around the stars. There is one more of them than there are stars.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Pattern(pub Vec<String>);

impl Selector {
    pub fn address(&self) -> Option<&Target> {
        if let Selector::Address(target) = self { Some(target) } else { None }
    }

    pub fn glob(&self) -> Option<&Glob> {
        if let Selector::Glob(glob) = self { Some(glob) } else { None }
    }

    /// Whether it picks among the instances of a block or a call.
    pub fn has_keys(&self) -> bool {
        match self {
            Selector::Address(target) => target.has_keys(),
            Selector::Glob(glob) => glob.has_keys(),
        }
    }

    /// The glob that this would be if the stars in its quoted keys were wild. `None` if there are no such stars.
    pub fn with_wild_keys(&self) -> Option<Glob> {
        let given = match self {
            Selector::Address(target) => Glob::of(target),
            Selector::Glob(glob) => glob.clone(),
        };
        let mut wild = given.clone();
        let calls = wild.calls.iter_mut().filter_map(|it| if let Call::One(_, key) = it { Some(key) } else { None });
        for key in calls.chain(wild.block.iter_mut().map(|block| &mut block.key)) {
            if let Key::Text(Pattern(pieces)) = key {
                *key = Key::of_pieces(pieces.iter().flat_map(|piece| piece.split('*')).map(str::to_owned).collect());
            }
        }
        (wild != given).then_some(wild)
    }
}

impl From<Target> for Selector {
    fn from(target: Target) -> Self {
        Selector::Address(target)
    }
}

impl From<ResourceInstance> for Selector {
    fn from(instance: ResourceInstance) -> Self {
        Selector::Address(Target::Resource(instance))
    }
}

impl Glob {
    fn of(target: &Target) -> Self {
        let literal = |text: &str| Pattern(vec![text.to_owned()]);
        let key = |key: &InstanceKey| match key {
            InstanceKey::Single => Key::Unwritten,
            InstanceKey::Index(index) => Key::Index(*index),
            InstanceKey::Key(text) => Key::Text(literal(text)),
        };
        let block = match target {
            Target::Module(_) => None,
            Target::Resource(ResourceInstance { resource: Resource { mode, type_name, name }, key: own, .. }) => {
                Some(Block { mode: *mode, type_name: literal(type_name), name: literal(name), key: key(own) })
            }
        };
        Self { calls: target.module().0.iter().map(|(name, own)| Call::One(literal(name), key(own))).collect(), block }
    }

    /// Whether it picks among the instances of a block or a call.
    pub fn has_keys(&self) -> bool {
        let calls = self.calls.iter().filter_map(|call| if let Call::One(_, key) = call { Some(key) } else { None });
        calls.chain(self.block.iter().map(|block| &block.key)).any(|key| !matches!(key, Key::Unwritten | Key::Any))
    }

    /// Whether it matches this very instance of a module or a resource.
    pub fn matches(&self, instance: &Target) -> bool {
        self.could_match(instance, usize::MAX)
    }

    /// The same where only the first `known` keys are known. Each of the others stands for any key of its kind.
    pub fn could_match(&self, instance: &Target, known: usize) -> bool {
        self.fits(instance, |position, pattern, key| match position < known {
            true => pattern.matches(key),
            false => pattern.suits(key),
        })
    }

    /// Whether it matches the names of a block or a call, whatever the keys.
    pub fn names(&self, target: &Target) -> bool {
        self.fits(target, |_, _, _| true)
    }

    /// Whether it matches an instance, or a module that this lies within.
    pub fn contains(&self, instance: &ResourceInstance) -> bool {
        let depths = || self.depths(&instance.module.0, |_, pattern, key| pattern.matches(key));
        match &self.block {
            Some(block) => {
                block.names(&instance.resource) && block.key.matches(&instance.key) && depths().last() == Some(&true)
            }
            None => depths().contains(&true),
        }
    }

    fn fits(&self, target: &Target, is_fit: impl Fn(usize, &Key, &InstanceKey) -> bool) -> bool {
        let calls = &target.module().0;
        let ends_alike = match (&self.block, target) {
            (Some(block), Target::Resource(it)) => {
                block.names(&it.resource) && is_fit(calls.len(), &block.key, &it.key)
            }
            (None, Target::Module(_)) => true,
            _ => false,
        };
        ends_alike && self.depths(calls, is_fit).last() == Some(&true)
    }

    /// For each depth from 0, whether the glob's calls match the `calls` down to it. Nothing is tried twice.
    fn depths(
        &self,
        calls: &[(settle_value::Str, InstanceKey)],
        is_fit: impl Fn(usize, &Key, &InstanceKey) -> bool,
    ) -> Vec<bool> {
        let mut reached = vec![false; calls.len() + 1];
        reached[0] = true;
        for call in &self.calls {
            match call {
                Call::AnyDepth => (1..reached.len()).for_each(|depth| reached[depth] |= reached[depth - 1]),
                Call::One(pattern, key_pattern) => {
                    for (depth, (name, key)) in calls.iter().enumerate().rev() {
                        reached[depth + 1] = reached[depth] && pattern.matches(name) && is_fit(depth, key_pattern, key);
                    }
                    reached[0] = false;
                }
            }
        }
        reached
    }
}

impl Block {
    fn names(&self, resource: &Resource) -> bool {
        self.mode == resource.mode && self.type_name.matches(&resource.type_name) && self.name.matches(&resource.name)
    }
}

impl Key {
    pub fn of_pieces(pieces: Vec<String>) -> Self {
        if pieces.len() > 1 && pieces.iter().all(String::is_empty) { Key::Any } else { Key::Text(Pattern(pieces)) }
    }

    fn matches(&self, key: &InstanceKey) -> bool {
        match (self, key) {
            (Key::Index(wanted), InstanceKey::Index(index)) => wanted == index,
            (Key::Text(pattern), InstanceKey::Key(text)) => pattern.matches(text),
            _ => matches!(self, Key::Unwritten | Key::Any),
        }
    }

    /// Whether it matches some key of the same kind.
    fn suits(&self, key: &InstanceKey) -> bool {
        matches!(
            (self, key),
            (Key::Unwritten | Key::Any, _)
                | (Key::Index(_), InstanceKey::Index(_))
                | (Key::Text(_), InstanceKey::Key(_))
        )
    }
}

impl Pattern {
    /// The earliest place of each piece leaves the most room for the rest, so there is no going back.
    fn matches(&self, text: &str) -> bool {
        let [first, middle @ .., last] = &self.0[..] else { return self.0.first().is_some_and(|only| only == text) };
        let inner = text.strip_prefix(first.as_str()).and_then(|rest| rest.strip_suffix(last.as_str()));
        inner
            .and_then(|inner| middle.iter().try_fold(inner, |rest, it| Some(rest.split_once(it.as_str())?.1)))
            .is_some()
    }
}

/// What a name is made of, and the part of a key that needs no quotes.
pub(crate) fn is_bare(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '-')
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Key::Unwritten => Ok(()),
            Key::Any => f.write_str("[*]"),
            Key::Index(index) => write!(f, "[{index}]"),
            Key::Text(Pattern(pieces)) => {
                let is_plain = |piece: &str| pieces.len() > 1 && piece.chars().all(is_bare);
                let written = pieces.iter().map(|piece| if is_plain(piece) { piece.clone() } else { quote(piece) });
                write!(f, "[{}]", written.collect::<Vec<_>>().join("*"))
            }
        }
    }
}

impl fmt::Display for Glob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let calls = self.calls.iter().map(|call| match call {
            Call::AnyDepth => "**".to_owned(),
            Call::One(name, key) => format!("module.{}{key}", name.0.join("*")),
        });
        let block = self.block.iter().map(|Block { mode, type_name, name, key }| {
            let type_name = type_name.0.join("*");
            // A type with the name of a keyword would be read as that keyword.
            let is_plain = *mode == Mode::Managed && !matches!(&*type_name, "module" | "data" | "ephemeral");
            let keyword = if is_plain { String::new() } else { format!("{}.", mode.keyword()) };
            format!("{keyword}{type_name}.{}{key}", name.0.join("*"))
        });
        f.write_str(&calls.chain(block).collect::<Vec<_>>().join("."))
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Selector::Address(target) => target.fmt(f),
            Selector::Glob(glob) => glob.fmt(f),
        }
    }
}
