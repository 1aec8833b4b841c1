//! Typed arguments from a body, with a diagnostic for each mistake and for anything left over.

use std::collections::BTreeMap;

use settle_lang::constant;
use settle_syntax::{Block, Body, Diagnostic, Diagnostics, Expr, ExprKind, Label};
use settle_value::Type;

use super::pattern::Pattern;

type Read<T> = Result<T, Diagnostic>;

pub(super) struct Reader<'a> {
    body: &'a Body,
    mistakes: &'a mut Diagnostics,
    known_arguments: Vec<&'static str>,
    known_blocks: Vec<&'static str>,
}

impl<'a> Reader<'a> {
    pub fn new(body: &'a Body, mistakes: &'a mut Diagnostics) -> Self {
        Reader { body, mistakes, known_arguments: Vec::new(), known_blocks: Vec::new() }
    }

    pub fn argument<T>(&mut self, name: &'static str, read: impl FnOnce(&Expr) -> Read<T>) -> Option<T> {
        self.known_arguments.push(name);
        self.mistakes.take(read(&self.body.attribute(name)?.value))
    }

    /// The elements of a list, or the one value that stands for a list. Empty only if absent or wrong.
    pub fn list<T>(&mut self, name: &'static str, read: impl Fn(&Expr) -> Read<T>) -> Vec<T> {
        self.known_arguments.push(name);
        let Some(attribute) = self.body.attribute(name) else { return Vec::new() };
        let items = match &attribute.value.kind {
            ExprKind::Tuple(items) => items.as_slice(),
            _ => std::slice::from_ref(&attribute.value),
        };
        if items.is_empty() {
            let mistake = Diagnostic::error(format!("`{name}` is empty")).at(&attribute.value.span);
            self.mistakes.push(mistake.help("list at least one value, or remove the argument"));
        }
        items.iter().filter_map(|item| self.mistakes.take(read(item))).collect()
    }

    pub fn blocks<T>(
        &mut self,
        kind: &'static str,
        mut read: impl FnMut(&'a Block, &mut Diagnostics) -> Option<T>,
    ) -> Vec<T> {
        self.known_blocks.push(kind);
        let blocks = self.body.blocks.iter().filter(|block| &*block.kind == kind);
        blocks.filter_map(|block| read(block, self.mistakes)).collect()
    }

    pub fn require_one_of(&mut self, block: &Block, names: &[&str]) {
        if names.iter().all(|name| self.body.attribute(name).is_none()) {
            let mistake = Diagnostic::error(format!("this `{}` block does not say what it matches", block.kind));
            self.mistakes.push(mistake.at(&block.header).help(format!("set {}", one_of(names))));
        }
    }

    /// Reports the arguments and blocks that nobody asked for.
    pub fn finish(self) {
        let (arguments, blocks) = (&self.known_arguments, &self.known_blocks);
        let known = [arguments.as_slice(), blocks].concat();
        for attribute in self.body.attributes.iter().filter(|attribute| !arguments.contains(&&*attribute.name)) {
            let name = &*attribute.name;
            let mistake = Diagnostic::error(format!("there is no argument `{name}` here")).at(&attribute.name_span);
            self.mistakes.push(if blocks.contains(&name) {
                mistake.help(format!("write it as a block, without `=`: `{name} {{ … }}`"))
            } else {
                mistake.suggest(name, &known, format!("use {}", one_of(&known)))
            });
        }
        for block in self.body.blocks.iter().filter(|block| !blocks.contains(&&*block.kind)) {
            let kind = &*block.kind;
            let mistake = Diagnostic::error(format!("there is no block `{kind}` here")).at(&block.header);
            self.mistakes.push(if arguments.contains(&kind) {
                mistake.help(format!("write it as an argument: `{kind} = …`"))
            } else {
                mistake.suggest(kind, &known, format!("use {}", one_of(&known)))
            });
        }
    }
}

/// A string, or a number or bool as text.
pub(super) fn text(expr: &Expr) -> Read<String> {
    let value = constant(expr)?.convert(&Type::String).ok();
    value.and_then(|value| value.as_str().map(str::to_owned)).ok_or_else(|| {
        Diagnostic::error("this is not a single value").at(&expr.span).help("write a string, a number or a bool")
    })
}

/// `expected` names what `parse` accepts, as in "a rate".
pub(super) fn parsed<T>(expr: &Expr, expected: &str, help: &str, parse: impl FnOnce(&str) -> Option<T>) -> Read<T> {
    let text = text(expr).map_err(|mistake| mistake.help(help))?;
    parse(&text).ok_or_else(|| Diagnostic::error(format!("`{text}` is not {expected}")).at(&expr.span).help(help))
}

pub(super) fn entries<T>(expr: &Expr, read: impl Fn(&Expr) -> Read<T>) -> Read<BTreeMap<String, T>> {
    let ExprKind::Object(entries) = &expr.kind else {
        return Err(Diagnostic::error("this is not a map").at(&expr.span).help("write it like `{ key = … }`"));
    };
    entries.iter().map(|(key, value)| Ok((text(key)?, read(value)?))).collect()
}

pub(super) fn pattern(expr: &Expr) -> Read<Pattern> {
    Pattern::new(&text(expr)?, &expr.span)
}

pub(super) fn no_label(block: &Block) -> Read<()> {
    block.labels.first().map_or(Ok(()), |label| {
        Err(Diagnostic::error(format!("`{}` takes no label", block.kind)).at(&label.span).help("remove the label"))
    })
}

pub(super) fn pattern_label(block: &Block, example: &str) -> Read<Pattern> {
    let label = only_label(block, example)?;
    Pattern::new(&label.text, &label.span)
}

pub(super) fn choice_label<T: Copy>(block: &Block, choices: &[(&str, T)]) -> Read<T> {
    let names: Vec<&str> = choices.iter().map(|(name, _)| *name).collect();
    let label = only_label(block, names.first().unwrap_or(&""))?;
    choices.iter().find(|(name, _)| *name == &*label.text).map(|(_, choice)| *choice).ok_or_else(|| {
        let mistake = Diagnostic::error(format!("`{}` is not a kind of `{}` block", label.text, block.kind));
        mistake.at(&label.span).suggest(&label.text, &names, format!("use {}", one_of(&names)))
    })
}

pub(super) fn only_label<'a>(block: &'a Block, example: &str) -> Read<&'a Label> {
    match block.labels.as_slice() {
        [label] => Ok(label),
        _ => Err(Diagnostic::error(format!("`{}` takes exactly one label", block.kind))
            .at(&block.header)
            .help(format!("write it like `{} \"{example}\" {{ … }}`", block.kind))),
    }
}

fn one_of(names: &[&str]) -> String {
    match names {
        [others @ .., last] if !others.is_empty() => format!("`{}` or `{last}`", others.join("`, `")),
        _ => format!("`{}`", names.concat()),
    }
}
