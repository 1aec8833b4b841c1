//! A random configuration, and the edits that a person makes to it.

mod text;
mod wishes;

use fastrand::Rng;
use settle_address::ResourceInstance;

pub use self::wishes::Wishes;
use crate::cloud::Kind;

const MOST_BLOCKS: usize = 6;

pub struct Design {
    /// In order of tier. A block uses only those before it; any other reference is written as a fixed text.
    blocks: Vec<Block>,
    module: Repetition,
    /// The aliased provider takes its token from an ephemeral resource.
    logs_in: bool,
    /// Makes every block's number and every fixed text a new one.
    last_number: u32,
}

struct Block {
    number: u32,
    tier: Tier,
    kind: Kind,
    /// The block's labels, oldest first, with a `moved` block from each to the next. `b3` moves to `b3_7`.
    labels: Vec<String>,
    /// Part of its objects' names, which are unique among the instances of a configuration.
    stem: String,
    repetition: Repetition,
    zone: Argument,
    value: Argument,
    depends_on: Option<u32>,
    create_before_destroy: bool,
    region: Region,
    /// A write-only argument takes an ephemeral value.
    has_secret: bool,
    /// A `check` block reads its objects.
    is_checked: bool,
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
    ForEach(&'static [&'static str]),
    /// Keyed by another block's `arn`, so that it is deferred at first and a broken plan changes its key.
    ForArnOf(u32),
}

enum Argument {
    Fixed(String),
    Reference(u32, &'static str, Route),
}

/// How an attribute gets from one block to another.
#[derive(Clone, Copy, PartialEq)]
enum Route {
    Direct,
    DataSource,
    Function(Region),
}

/// The default provider configuration, or the one with an alias, which only the root module has.
#[derive(Clone, Copy, PartialEq)]
enum Region {
    Home,
    Away,
}

impl Repetition {
    fn random(random: &mut Rng) -> Self {
        const KEYS: [&[&str]; 3] = [&["0"], &["0", "a"], &["a", "b"]];
        match random.u32(..8) {
            0 | 1 => Repetition::Count(random.u32(..=2)),
            2 => Repetition::ForEach(KEYS[random.usize(..KEYS.len())]),
            _ => Repetition::Single,
        }
    }
}

impl Route {
    fn random(random: &mut Rng) -> Self {
        match random.u32(..10) {
            0 | 1 => Route::DataSource,
            2 => Route::Function(Region::Home),
            3 => Route::Function(Region::Away),
            _ => Route::Direct,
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

    fn is_in_module(&self) -> bool {
        self.tier == Tier::InModule
    }

    /// Whether it gets the aliased provider where it asks for `region`.
    fn goes_away(&self, region: Region) -> bool {
        region == Region::Away && !self.is_in_module()
    }
}

impl Design {
    pub fn random(random: &mut Rng) -> Self {
        let (module, logs_in) = (Repetition::random(random), random.bool());
        let mut design = Design { blocks: Vec::new(), module, logs_in, last_number: 0 };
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
            Some(number) => {
                Argument::Reference(number, ["id", "arn", "arn", "value"][random.usize(..4)], Route::random(random))
            }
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
            region: if random.u32(..5) == 0 { Region::Away } else { Region::Home },
            has_secret: random.u32(..8) == 0,
            is_checked: random.u32(..10) == 0,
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
            10 => {
                let labels = &mut self.blocks[at].labels;
                labels.push(format!("{}_{fresh}", labels[0]));
            }
            11 => self.blocks[at].labels = vec![format!("b{fresh}")],
            12 if self.blocks.get(at + 1).is_some_and(|next| next.tier == self.blocks[at].tier) => {
                self.blocks.swap(at, at + 1);
                self.blocks[at + 1].value = Argument::Reference(self.blocks[at].number, "arn", Route::Direct);
            }
            _ => self.blocks[at].value = self.argument(random, at, 30),
        }
    }

    /// The block with this number, if the one at `position` may use it.
    fn source(&self, position: usize, number: u32) -> Option<&Block> {
        self.blocks[..position].iter().find(|block| block.number == number)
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
}
