//! A design as `.tf` files.

use std::collections::{BTreeMap, BTreeSet};

use super::{Argument, Block, Design, Repetition, Route};

const REQUIREMENTS: &str = "terraform {\n  required_providers {\n    sim = { source = \"hashicorp/sim\" }\n  }\n}\n";

/// The root module and the one that it calls, as they are put together.
#[derive(Default)]
struct Text {
    root: ModuleText,
    module: ModuleText,
    /// From each of the module's variables to its argument.
    inputs: BTreeMap<String, String>,
}

#[derive(Default)]
struct ModuleText {
    resources: String,
    /// The blocks that several resources may ask for.
    shared: BTreeSet<String>,
}

impl Text {
    fn beside(&mut self, block: &Block) -> &mut ModuleText {
        if block.is_in_module() { &mut self.module } else { &mut self.root }
    }
}

impl ModuleText {
    fn finish(mut self) -> String {
        self.resources.extend(self.shared);
        self.resources
    }
}

impl Repetition {
    /// One string from an attribute of all the instances at `address`.
    fn gather(&self, address: &str, attribute: &str, separator: char) -> String {
        match self {
            Repetition::Single => format!("{address}.{attribute}"),
            Repetition::Count(_) => format!("join(\"{separator}\", {address}[*].{attribute})"),
            _ => format!("join(\"{separator}\", [for it in {address} : it.{attribute}])"),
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
            Repetition::ForEach(keys) => format!("  for_each = toset({keys:?})\n"),
            Repetition::ForArnOf(number) => format!("  for_each = toset([{}])\n", arn_of(*number)),
        }
    }
}

impl Block {
    fn prefix(&self) -> &'static str {
        if self.is_in_module() { "${var.prefix}" } else { "" }
    }

    /// A data source that reads an attribute of all its objects from the cloud.
    fn data_source(&self, label: &str, attribute: &str) -> String {
        let (prefix, kind) = (self.prefix(), self.kind.type_name());
        let ids = self.repetition.gather(&self.address(), "id", ',');
        format!(
            "data \"sim_lookup\" \"{label}\" {{\n  name = \"{prefix}{label}\"\n  kind = \"{kind}\"\n  ids = {ids}\n  \
             attribute = \"{attribute}\"\n}}\n"
        )
    }

    fn check(&self) -> String {
        let label = format!("c{}", self.number);
        format!(
            "check \"{label}\" {{\n{}assert {{\n  condition = !strcontains(data.sim_lookup.{label}.result, \"arn\")\n  \
             error_message = \"The value is borrowed.\"\n}}\n}}\n",
            self.data_source(&label, "value")
        )
    }
}

impl Design {
    pub fn files(&self) -> BTreeMap<String, String> {
        let mut text = Text::default();
        for (position, block) in self.blocks.iter().enumerate() {
            let declaration = self.declaration(position, &mut text);
            text.beside(block).resources += &declaration;
        }
        let (mut root, mut module, mut inputs) = (text.root.finish(), text.module.finish(), text.inputs);
        root += &self.providers();
        if module.is_empty() {
            return [("main.tf".into(), root)].into();
        }
        inputs.insert("prefix".into(), format!("\"m{}-\"", self.module.key()));
        root += &format!("module \"m\" {{\n  source = \"./m\"\n{}", self.module.argument(|_| String::new()));
        for (name, argument) in inputs {
            root += &format!("  {name} = {argument}\n");
            module += &format!("variable \"{name}\" {{}}\n");
        }
        [("main.tf".into(), root + "}\n"), ("m/main.tf".into(), module)].into()
    }

    fn providers(&self) -> String {
        let (token, login) = match self.logs_in {
            true => ("  token = ephemeral.sim_token.login.secret\n", "ephemeral \"sim_token\" \"login\" {}\n"),
            false => ("", ""),
        };
        format!(
            "provider \"sim\" {{ region = \"home\" }}\n\
             provider \"sim\" {{\n  alias = \"away\"\n  region = \"away\"\n{token}}}\n{login}"
        )
    }

    fn declaration(&self, position: usize, text: &mut Text) -> String {
        let block = &self.blocks[position];
        let type_name = block.kind.type_name();
        let mut lines = format!("resource \"{type_name}\" \"{}\" {{\n", block.label());
        lines += &block.repetition.argument(|number| self.reference(position, number, "arn", Route::Direct, text));
        if block.goes_away(block.region) {
            lines += "  provider = sim.away\n";
        }
        lines += &format!("  name = \"{}{}-{}\"\n", block.prefix(), block.stem, block.repetition.key());
        for (name, argument) in [("zone", &block.zone), ("value", &block.value)] {
            lines += &format!("  {name} = {}\n", self.expression(position, argument, text));
        }
        if block.has_secret {
            lines += "  secret = ephemeral.sim_token.key.secret\n";
            text.beside(block).shared.insert("ephemeral \"sim_token\" \"key\" {}\n".into());
        }
        match block.depends_on.and_then(|number| self.source(position, number)) {
            Some(other) if other.is_in_module() == block.is_in_module() => {
                lines += &format!("  depends_on = [{}]\n", other.address());
            }
            Some(other) if other.is_in_module() => lines += "  depends_on = [module.m]\n",
            _ => {}
        }
        if block.create_before_destroy {
            lines += "  lifecycle { create_before_destroy = true }\n";
        }
        lines += "}\n";
        for pair in block.labels.windows(2) {
            lines += &format!("moved {{\n  from = {type_name}.{}\n  to = {type_name}.{}\n}}\n", pair[0], pair[1]);
        }
        if block.is_checked {
            lines += &block.check();
        }
        lines
    }

    fn expression(&self, position: usize, argument: &Argument, text: &mut Text) -> String {
        let (reference, route) = match *argument {
            Argument::Fixed(ref fixed) => return format!("\"{fixed}\""),
            Argument::Reference(number, attribute, route) => {
                (self.reference(position, number, attribute, route, text), route)
            }
        };
        let (Route::Function(region), block) = (route, &self.blocks[position]) else { return reference };
        text.beside(block).shared.insert(REQUIREMENTS.into());
        let alias = if block.goes_away(region) { "away::" } else { "" };
        format!("provider::sim::{alias}stamp({reference})")
    }

    /// An expression for the block at `position`, through a variable or an output where it crosses the module's edge.
    fn reference(&self, position: usize, number: u32, attribute: &str, route: Route, text: &mut Text) -> String {
        let Some(source) = self.source(position, number) else { return "\"none\"".into() };
        let mut name = format!("{attribute}{number}");
        let mut near = source.repetition.gather(&source.address(), attribute, '+');
        if route == Route::DataSource {
            name += "_read";
            near = format!("data.sim_lookup.{name}.result");
            text.beside(source).shared.insert(source.data_source(&name, attribute));
        }
        match (source.is_in_module(), self.blocks[position].is_in_module()) {
            (false, true) => {
                text.inputs.insert(name.clone(), near);
                format!("var.{name}")
            }
            (true, false) => {
                text.module.shared.insert(format!("output \"{name}\" {{ value = {near} }}\n"));
                self.module.gather("module.m", &name, '+')
            }
            _ => near,
        }
    }
}
