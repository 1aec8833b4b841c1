//! What a design asks of the cloud, worked out without the engine.

use std::collections::BTreeMap;

use super::{Argument, Block, Design, Repetition, Route};
use crate::cloud::{Cloud, Fields, Kind};

/// The zone and value of each wanted object, by type and name. `None` where they come from an object that is missing.
pub struct Wishes(BTreeMap<(Kind, String), Option<[String; 2]>>);

struct Evaluation<'a> {
    design: &'a Design,
    /// The objects of each block, by its number and the prefix of its module instance.
    objects: BTreeMap<(u32, String), Option<Vec<&'a Fields>>>,
}

impl Wishes {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn wants(&self, kind: Kind, name: &str) -> bool {
        self.0.contains_key(&(kind, name.to_owned()))
    }

    /// Whether the cloud has this object as it is wanted, or lacks it and it is not wanted.
    pub fn is_met(&self, cloud: &Cloud, kind: Kind, name: &str) -> bool {
        match (self.0.get(&(kind, name.to_owned())), cloud.newest(kind, name)) {
            (Some(Some([zone, value])), Some(it)) => {
                it.zone.eq_ignore_ascii_case(zone) && it.value.eq_ignore_ascii_case(value)
            }
            (wish, object) => wish.is_none() && object.is_none(),
        }
    }
}

impl Design {
    pub fn wishes(&self, cloud: &Cloud) -> Wishes {
        let (mut evaluation, mut wishes) = (Evaluation { design: self, objects: BTreeMap::new() }, BTreeMap::new());
        for (position, block) in self.blocks.iter().enumerate() {
            for prefix in self.prefixes(block) {
                let keys = block.repetition.keys(|number| evaluation.attribute(position, &prefix, number, "arn"));
                let names: Vec<_> = keys.iter().map(|key| format!("{prefix}{}-{key}", block.stem)).collect();
                let [zone, value] = [&block.zone, &block.value].map(|it| evaluation.argument(position, &prefix, it));
                let wish = zone.zip(value).map(<[String; 2]>::from);
                wishes.extend(names.iter().map(|name| ((block.kind, name.clone()), wish.clone())));
                let objects = names.iter().map(|name| cloud.newest(block.kind, name)).collect();
                evaluation.objects.insert((block.number, prefix), objects);
            }
        }
        Wishes(wishes)
    }

    fn prefixes(&self, block: &Block) -> Vec<String> {
        match block.is_in_module() {
            true => self.module.keys(|_| None).iter().map(|key| format!("m{key}-")).collect(),
            false => vec![String::new()],
        }
    }
}

impl Repetition {
    fn keys(&self, arn_of: impl FnOnce(u32) -> Option<String>) -> Vec<String> {
        match self {
            Repetition::Single => vec!["0".into()],
            Repetition::Count(count) => (0..*count).map(|index| index.to_string()).collect(),
            Repetition::ForEach(keys) => keys.iter().map(ToString::to_string).collect(),
            Repetition::ForArnOf(number) => vec![arn_of(*number).unwrap_or("unknown".into())],
        }
    }
}

impl Evaluation<'_> {
    fn argument(&self, position: usize, prefix: &str, argument: &Argument) -> Option<String> {
        match *argument {
            Argument::Fixed(ref fixed) => Some(fixed.clone()),
            Argument::Reference(number, attribute, Route::Function(region)) => {
                let region = if self.design.blocks[position].goes_away(region) { "away" } else { "home" };
                Some(format!("{region}.{}", self.attribute(position, prefix, number, attribute)?))
            }
            Argument::Reference(number, attribute, _) => self.attribute(position, prefix, number, attribute),
        }
    }

    fn attribute(&self, position: usize, prefix: &str, number: u32, attribute: &str) -> Option<String> {
        let Some(source) = self.design.source(position, number) else { return Some("none".into()) };
        let mut prefixes = self.design.prefixes(source);
        if source.is_in_module() && self.design.blocks[position].is_in_module() {
            prefixes = vec![prefix.to_owned()];
        }
        let gather = |prefix: String| {
            let objects = self.objects[&(number, prefix)].as_ref()?;
            Some(objects.iter().map(|it| it.get(attribute)).collect::<Vec<_>>().join("+"))
        };
        Some(prefixes.into_iter().map(gather).collect::<Option<Vec<_>>>()?.join("+"))
    }
}
