//! A random configuration, the edits that a person makes to it, and its text.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use settle_address::ResourceInstance;

use crate::cloud::Kind;

const MOST_BLOCKS: usize = 6;

pub struct Design {
    /// In order of tier. A block uses only those before it; any other reference is written as a fixed text.
    blocks: Vec<Block>,
    module: Repetition,
    /// Makes every block's number and every fixed text a new one.
    last_number: u32,
}

struct Block {
    number: u32,
    tier: Tier,
    kind: Kind,
    /// The block's labels, oldest first, with a `moved` block from each to the next.
    labels: Vec<String>,
    /// Part of its objects' names, which are unique among the instances of a configuration.
    stem: String,
    repetition: Repetition,
    zone: Argument,
    value: Argument,
    depends_on: Option<u32>,
    create_before_destroy: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Tier {
    Upstream,
    InModule,
    Downstream,
}

enum Repetition {
    Single,
    Count(u32),
    ForEach(&'static str),
    /// Keyed by another block's `arn`, so that it is deferred at first and a broken plan changes its key.
    ForArnOf(u32),
}

enum Argument {
    Fixed(String),
    Reference(u32, &'static str),
}

/// The text of the root module and of the one that it calls, as it is put together.
#[derive(Default)]
struct Text {
    root: String,
    module: String,
    /// From each of the module's variables to its argument.
    inputs: BTreeMap<String, String>,
    outputs: BTreeSet<String>,
}

impl Repetition {
    fn random(random: &mut Rng) -> Self {
        match random.u32(..8) {
            0 | 1 => Repetition::Count(random.u32(..=2)),
            2 => Repetition::ForEach([r#"["0"]"#, r#"["0", "a"]"#, r#"["a", "b"]"#][random.usize(..3)]),
            _ => Repetition::Single,
        }
    }

    /// One string from an attribute of all the instances at `address`.
    fn gather(&self, address: &str, attribute: &str) -> String {
        match self {
            Repetition::Single => format!("{address}.{attribute}"),
            Repetition::Count(_) => format!("join(\"+\", {address}[*].{attribute})"),
            _ => format!("join(\"+\", [for it in {address} : it.{attribute}])"),
        }
    }

    /// A single instance is named like the first of several, so that an implied move keeps its object.
    fn key(&self) -> &'static str {
        match self {
            Repetition::Single => "0",
            Repetition::Count(_) => "${count.index}",
            _ => "${each.key}",
        }
    }

    fn argument(&self, arn_of: impl FnOnce(u32) -> String) -> String {
        match self {
            Repetition::Single => String::new(),
            Repetition::Count(count) => format!("  count = {count}\n"),
            Repetition::ForEach(keys) => format!("  for_each = toset({keys})\n"),
            Repetition::ForArnOf(number) => format!("  for_each = toset([{}])\n", arn_of(*number)),
        }
    }
}

impl Block {
    fn label(&self) -> &str {
        self.labels.last().expect("a block has a label")
    }

    fn address(&self) -> String {
        format!("{}.{}", self.kind.type_name(), self.label())
    }
}

impl Design {
    pub fn random(random: &mut Rng) -> Self {
        let mut design = Design { blocks: Vec::new(), module: Repetition::random(random), last_number: 0 };
        (0..random.usize(2..=4)).for_each(|_| design.add_block(random, design.blocks.len()));
        design
    }

    fn new_number(&mut self) -> u32 {
        self.last_number += 1;
        self.last_number
    }

    fn earlier_block(&self, random: &mut Rng, position: usize) -> Option<u32> {
        random.choice(&self.blocks[..position]).map(|block| block.number)
    }

    /// The cloud lowers capitals, so an object with one never reads as it was written.
    fn argument(&mut self, random: &mut Rng, position: usize, percent_references: u32) -> Argument {
        match self.earlier_block(random, position).filter(|_| random.u32(..100) < percent_references) {
            Some(number) => Argument::Reference(number, ["id", "arn", "arn", "value"][random.usize(..4)]),
            None => Argument::Fixed(format!("{}{}", if random.u32(..12) == 0 { "T" } else { "t" }, self.new_number())),
        }
    }

    fn repetition(&self, random: &mut Rng, position: usize) -> Repetition {
        let source = self.earlier_block(random, position).filter(|_| random.u32(..12) == 0);
        source.map_or_else(|| Repetition::random(random), Repetition::ForArnOf)
    }

    fn add_block(&mut self, random: &mut Rng, position: usize) {
        let lowest = self.blocks[..position].last().map_or(Tier::Upstream, |block| block.tier);
        let highest = self.blocks.get(position).map_or(Tier::Downstream, |block| block.tier);
        let next = if lowest == Tier::Upstream { Tier::InModule } else { Tier::Downstream };
        let number = self.new_number();
        let block = Block {
            number,
            tier: if random.u32(..3) == 0 { next.min(highest) } else { lowest },
            kind: random.choice(Kind::ALL).filter(|_| random.u32(..5) > 0).unwrap_or(Kind::Assigned),
            labels: vec![format!("b{number}")],
            stem: format!("n{number}"),
            repetition: self.repetition(random, position),
            zone: self.argument(random, position, 30),
            value: self.argument(random, position, 60),
            depends_on: self.earlier_block(random, position).filter(|_| random.u32(..4) == 0),
            create_before_destroy: random.u32(..5) == 0,
        };
        self.blocks.insert(position, block);
    }

    pub fn edit(&mut self, random: &mut Rng) {
        // Early blocks have the most dependants.
        let at = random.usize(..self.blocks.len()).min(random.usize(..self.blocks.len()));
        let fresh = self.new_number();
        match random.u32(..18) {
            0 | 1 if self.blocks.len() < MOST_BLOCKS => self.add_block(random, at + 1),
            2 if self.blocks.len() > 1 => drop(self.blocks.remove(at)),
            3 | 4 => self.blocks[at].zone = self.argument(random, at, 30),
            5 | 6 => self.blocks[at].stem = format!("n{fresh}"),
            7 => self.blocks[at].repetition = self.repetition(random, at),
            8 => self.module = Repetition::random(random),
            9 => self.blocks[at].create_before_destroy ^= true,
            10 => self.blocks[at].labels.push(format!("b{fresh}")),
            11 => self.blocks[at].labels = vec![format!("b{fresh}")],
            12 if self.blocks.get(at + 1).is_some_and(|next| next.tier == self.blocks[at].tier) => {
                self.blocks.swap(at, at + 1);
                self.blocks[at + 1].value = Argument::Reference(self.blocks[at].number, "arn");
            }
            _ => self.blocks[at].value = self.argument(random, at, 30),
        }
    }

    fn block_of(&self, instance: &ResourceInstance) -> Option<usize> {
        self.blocks.iter().position(|block| block.label() == &*instance.resource.name)
    }

    /// Gives an instance's block new names, as one must where `create_before_destroy` meets a name that is taken.
    /// A zone that the cloud lowers would need the same replacement again, so the returned one is written down.
    pub fn rename_objects(&mut self, instance: &ResourceInstance) {
        if let Some(position) = self.block_of(instance) {
            self.blocks[position].stem = format!("n{}", self.new_number());
            if let Argument::Fixed(zone) = &mut self.blocks[position].zone {
                zone.make_ascii_lowercase();
            }
        }
    }

    /// Whether an instance is given a text that the cloud does not keep.
    pub fn cannot_settle(&self, instance: &ResourceInstance) -> bool {
        let has_capital = |argument: &Argument| matches!(argument, Argument::Fixed(text) if text.starts_with('T'));
        let block = self.block_of(instance).map(|position| &self.blocks[position]);
        block.is_some_and(|block| has_capital(&block.zone) || has_capital(&block.value))
    }

    pub fn instances(&self) -> usize {
        let size = |repetition: &Repetition| match repetition {
            Repetition::Single | Repetition::ForArnOf(_) => 1,
            Repetition::Count(count) => *count as usize,
            Repetition::ForEach(keys) => keys.split(',').count(),
        };
        let copies = |block: &Block| if block.tier == Tier::InModule { size(&self.module) } else { 1 };
        self.blocks.iter().map(|block| size(&block.repetition) * copies(block)).sum()
    }

    pub fn files(&self) -> BTreeMap<String, String> {
        let mut text = Text::default();
        for (position, block) in self.blocks.iter().enumerate() {
            let declaration = self.declaration(position, &mut text);
            *(if block.tier == Tier::InModule { &mut text.module } else { &mut text.root }) += &declaration;
        }
        let Text { mut root, mut module, mut inputs, outputs } = text;
        if module.is_empty() {
            return [("main.tf".into(), root)].into();
        }
        inputs.insert("prefix".into(), format!("\"m{}-\"", self.module.key()));
        root += &format!("module \"m\" {{\n  source = \"./m\"\n{}", self.module.argument(|_| String::new()));
        for (name, argument) in inputs {
            root += &format!("  {name} = {argument}\n");
            module += &format!("variable \"{name}\" {{}}\n");
        }
        module.extend(outputs);
        [("main.tf".into(), root + "}\n"), ("m/main.tf".into(), module)].into()
    }

    fn declaration(&self, position: usize, text: &mut Text) -> String {
        let block = &self.blocks[position];
        let (type_name, in_module) = (block.kind.type_name(), block.tier == Tier::InModule);
        let mut lines = format!("resource \"{type_name}\" \"{}\" {{\n", block.label());
        lines += &block.repetition.argument(|number| self.reference(position, number, "arn", text));
        let prefix = if in_module { "${var.prefix}" } else { "" };
        lines += &format!("  name = \"{prefix}{}-{}\"\n", block.stem, block.repetition.key());
        for (name, argument) in [("zone", &block.zone), ("value", &block.value)] {
            let expression = match argument {
                Argument::Fixed(fixed) => format!("\"{fixed}\""),
                Argument::Reference(number, attribute) => self.reference(position, *number, attribute, text),
            };
            lines += &format!("  {name} = {expression}\n");
        }
        let awaited = self.blocks[..position].iter().find(|other| Some(other.number) == block.depends_on);
        match awaited.map(|other| (other, other.tier == Tier::InModule)) {
            Some((other, is_inside)) if is_inside == in_module => {
                lines += &format!("  depends_on = [{}]\n", other.address());
            }
            Some((_, true)) => lines += "  depends_on = [module.m]\n",
            _ => {}
        }
        if block.create_before_destroy {
            lines += "  lifecycle { create_before_destroy = true }\n";
        }
        lines += "}\n";
        for pair in block.labels.windows(2) {
            lines += &format!("moved {{\n  from = {type_name}.{}\n  to = {type_name}.{}\n}}\n", pair[0], pair[1]);
        }
        lines
    }

    /// An expression for the block at `position`, through a variable or an output where it crosses the module's edge.
    fn reference(&self, position: usize, number: u32, attribute: &str, text: &mut Text) -> String {
        let Some(source) = self.blocks[..position].iter().find(|block| block.number == number) else {
            return "\"none\"".into();
        };
        let (direct, name) = (source.repetition.gather(&source.address(), attribute), format!("{attribute}{number}"));
        match (source.tier == Tier::InModule, self.blocks[position].tier == Tier::InModule) {
            (false, true) => {
                text.inputs.insert(name.clone(), direct);
                format!("var.{name}")
            }
            (true, false) => {
                text.outputs.insert(format!("output \"{name}\" {{ value = {direct} }}\n"));
                self.module.gather("module.m", &name)
            }
            _ => direct,
        }
    }
}
