//! What waits for what, in Graphviz's DOT language.

use std::fmt::Write;

use settle_engine::{Arrow, Drawing};

use super::literal::quoted;

/// An arrow points from a node to one that it waits for.
pub fn render(Drawing { nodes, arrows }: &Drawing) -> String {
    let mut text = "digraph G {\n  rankdir = \"RL\";\n  node [shape = rect, fontname = \"sans-serif\"];\n".to_owned();
    for node in nodes {
        let _ = writeln!(text, "  {0} [label={0}];", quoted(node));
    }
    for Arrow { later, earlier, is_on_cycle } in arrows {
        let style = if *is_on_cycle { " [color = \"red\", penwidth = \"2.0\"]" } else { "" };
        let _ = writeln!(text, "  {} -> {}{style};", quoted(&nodes[*later]), quoted(&nodes[*earlier]));
    }
    text + "}\n"
}
