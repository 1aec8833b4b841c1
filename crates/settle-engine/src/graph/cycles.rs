//! The error for declarations that wait for each other.

use settle_config::Config;
use settle_syntax::{Diagnostic, Diagnostics, Span};

use super::{Node, NodeId};

/// What there is of a graph that has a cycle.
pub(crate) struct Tangle {
    pub errors: Diagnostics,
    pub nodes: Vec<Node>,
    pub waits: Vec<Vec<NodeId>>,
}

pub(super) fn cycle_error<'a>(config: &Config, cycle: impl Iterator<Item = &'a Node>) -> Diagnostic {
    let cycle: Vec<&Node> = cycle.collect();
    let mut names: Vec<String> = cycle.iter().chain(cycle.first()).map(ToString::to_string).collect();
    names.dedup();
    if let [node] = cycle[..] {
        let error = Diagnostic::error(format!("{node} refers to itself"));
        let help = "remove the reference; postconditions and provisioners can use `self`";
        return declaration(config, node).into_iter().fold(error, Diagnostic::at).help(help);
    }
    // No one place is at fault, so the places are listed and none is pointed at.
    let place = |node: &&Node| {
        let span = declaration(config, node)?;
        Some(format!("\n  {node} is on line {} of {}", span.line(), span.file.name))
    };
    Diagnostic::error("these depend on each other in a cycle")
        .detail(names.join(" -> ") + &cycle.iter().filter_map(place).collect::<String>())
        .help("remove one of the references, or move the shared value into a local that uses none of them")
}

fn declaration<'a>(config: &'a Config, node: &Node) -> Option<&'a Span> {
    let module = config.modules.get(node.module())?;
    match node {
        Node::Expand(path) => Some(&config.call(path)?.header),
        Node::Variable(path, name) => match config.call(path).and_then(|call| call.arguments.get(name)) {
            Some(argument) => Some(&argument.name_span),
            None => Some(&module.variables.get(name)?.header),
        },
        Node::Local(_, name) => Some(&module.locals.get(name)?.name_span),
        Node::Output(_, name) => Some(&module.outputs.get(name)?.header),
        Node::Provider(address) => Some(&config.provider(address)?.header),
        Node::Resource(path) | Node::Triggers(path) => Some(&config.resource(path)?.header),
        Node::Check(..) | Node::Close(_) => None,
    }
}
