//! Conditions with an error message, and the `check` blocks that group them.

use settle_lang::references;
use settle_syntax::{Block, Diagnostic, Diagnostics};
use settle_value::Str;

use crate::content::{Content, Schema, repeated_block};
use crate::{CheckBlock, Condition};

const CONDITION: Schema = Schema { attributes: &["condition", "error_message"], blocks: &[], is_open: false };

pub(super) const CHECK: Schema = Schema { attributes: &[], blocks: &[("assert", 0), ("data", 2)], is_open: false };

pub(super) fn decode_all(content: &mut Content, kind: &str, errors: &mut Diagnostics) -> Vec<Condition> {
    content.blocks(kind).into_iter().filter_map(|block| decode(block, errors)).collect()
}

fn decode(block: Block, errors: &mut Diagnostics) -> Option<Condition> {
    let mut content = CONDITION.read_partly(block.body, block.header, errors)?;
    let [condition, error_message] = ["condition", "error_message"].map(|name| errors.take(content.required(name)));
    let condition = condition?;
    if references(&condition).is_empty() {
        let error = Diagnostic::error("this condition refers to nothing, so it checks nothing").at(&condition.span);
        errors.push(error.help("test a variable, a resource or another named value"));
        return None;
    }
    Some(Condition { header: content.header, condition, error_message: error_message? })
}

/// Also returns the check's own data sources, of which there should be one at most.
pub(super) fn decode_check(name: Str, mut content: Content, errors: &mut Diagnostics) -> (CheckBlock, Vec<Block>) {
    let data = content.blocks("data");
    errors.extend(data.iter().skip(1).map(|other| {
        repeated_block("data", &other.header, &data[0].header).help("keep one, and move the others out of the check")
    }));
    if !content.known.blocks.iter().any(|block| &*block.kind == "assert") {
        let error = Diagnostic::error(format!("check `{name}` asserts nothing")).at(&content.header);
        errors.push(error.help("add an `assert` block"));
    }
    let assertions = decode_all(&mut content, "assert", errors);
    (CheckBlock { name, header: content.header, assertions }, data)
}
