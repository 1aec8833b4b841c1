//! `moved` and `removed` blocks, and those of their mistakes that show without expanding any block.

use std::collections::BTreeMap;

use settle_address::{InstanceKey, Mode, ModulePath, Target};
use settle_syntax::{Block, Diagnostic, Diagnostics, Span};

use super::provisioner;
use crate::content::{Content, Schema};
use crate::{Config, Module, Moved, Removed};

const MOVED: Schema = Schema { attributes: &["from", "to"], blocks: &[], is_open: false };

const REMOVED: Schema = Schema {
    attributes: &["from"],
    blocks: &[("lifecycle", 0), ("provisioner", 1), ("connection", 0)],
    is_open: false,
};

const REMOVED_LIFECYCLE: Schema = Schema { attributes: &["destroy"], blocks: &[], is_open: false };

/// Nothing for a module.
fn mode(target: &Target) -> Option<Mode> {
    match target {
        Target::Module(_) => None,
        Target::Resource(instance) => Some(instance.resource.mode),
    }
}

pub(super) fn decode_moved(block: Block, errors: &mut Diagnostics) -> Option<Moved> {
    let mut content = MOVED.read_partly(block.body, block.header, errors)?;
    let [from, to] =
        ["from", "to"].map(|name| errors.take(content.required(name).and_then(|end| Target::from_expr(&end))));
    let (from, to) = from.zip(to)?;
    if mode(&from) != mode(&to) {
        let error =
            Diagnostic::error(format!("`{from}` and `{to}` are not the same kind of thing")).at(&content.header);
        errors.push(error.help("move a module to a module, and a resource to a resource"));
    }
    Some(Moved { header: content.header, from, to })
}

pub(super) fn decode_removed(block: Block, found: &mut Diagnostics) -> Option<Removed> {
    let mut content = REMOVED.read_partly(block.body, block.header, found)?;
    let from = found.take(removed_address(&mut content));
    let lifecycle = content.first_block("lifecycle", found);
    let lifecycle = lifecycle.and_then(|block| REMOVED_LIFECYCLE.read_partly(block.body, block.header, found));
    let destroy = lifecycle.map_or(Some(None), |mut lifecycle| found.take(lifecycle.flag("destroy")));
    let provisioners = provisioner::decode_all(&mut content, found);
    let (provisioners, _) = found.take(provisioners).unwrap_or_default();
    let (from, destroy) = from.zip(destroy)?;
    // The engines disagree on the default. tofu's is also the one that loses nothing.
    if destroy.is_none() {
        let warning = Diagnostic::warning(format!("`{from}` will be forgotten, not destroyed")).at(&content.header);
        found.push(warning.help("say which you mean with `lifecycle { destroy = true }` or `false`"));
    }
    let removed = Removed { header: content.header, from, destroy: destroy.unwrap_or(false), provisioners };
    let checked = check_provisioners(&removed, found);
    found.take(checked).map(|()| removed)
}

fn removed_address(content: &mut Content) -> Result<Target, Diagnostic> {
    let address = content.required("from")?;
    let from = Target::from_expr(&address)?;
    if from.has_keys() {
        let error = Diagnostic::error("a `removed` block takes a whole resource or module").at(&address.span);
        return Err(error.help("leave out the instance keys"));
    }
    if mode(&from).is_some_and(|mode| mode != Mode::Managed) {
        let error =
            Diagnostic::error(format!("`{from}` is not managed, so there is nothing to remove")).at(&address.span);
        return Err(error.help("delete this block"));
    }
    Ok(from)
}

fn check_provisioners(removed: &Removed, warnings: &mut Diagnostics) -> Result<(), Diagnostic> {
    let Some(first) = removed.provisioners.first() else { return Ok(()) };
    if mode(&removed.from).is_none() {
        let error = Diagnostic::error("a removed module cannot have provisioners").at(&removed.header);
        return Err(error.help("write a `removed` block for the resource that needs them"));
    }
    if let Some(stray) = removed.provisioners.iter().find(|provisioner| !provisioner.on_destroy) {
        let error = Diagnostic::error("a `removed` block takes only destroy provisioners").at(&stray.header);
        return Err(error.help("add `when = destroy`"));
    }
    if !removed.destroy {
        let warning =
            Diagnostic::warning("this provisioner will not run, since nothing is destroyed").at(&first.header);
        warnings.push(warning.help("remove it, or set `lifecycle { destroy = true }`"));
    }
    Ok(())
}

pub(super) fn removals_still_declared(module: &Module) -> Vec<Diagnostic> {
    let declared = |it: &Removed| Some(still_declared("removed", &it.from, &it.header, declaration(module, &it.from)?));
    module.removed.iter().filter_map(declared).collect()
}

pub(super) fn conflicting_moves(module: &Module) -> Vec<Diagnostic> {
    let declared = |it: &Moved| Some(still_declared("moved", &it.from, &it.header, declaration(module, &it.from)?));
    let mut errors: Vec<_> = module.moved.iter().filter(|moved| !moved.to.has_keys()).filter_map(declared).collect();
    errors.extend(ambiguous_moves(&module.moved, "from", |moved| &moved.from));
    errors.extend(ambiguous_moves(&module.moved, "to", |moved| &moved.to));
    errors.extend(circular_move(&module.moved));
    errors
}

/// The `removed` blocks of a module that name something which a module below it still declares.
pub(crate) fn removals_still_declared_below(config: &Config, path: &ModulePath) -> Vec<Diagnostic> {
    let below = |inner: ModulePath| inner.0.iter().fold(path.clone(), |outer, name| outer.child(name));
    let errors = config.modules[path].removed.iter().filter_map(|Removed { from, header, .. }| {
        let declared = match from {
            Target::Resource(it) if !it.module.is_root() => {
                &config.modules.get(&below(it.module.path()))?.resources.get(&it.resource)?.header
            }
            Target::Module(it) if it.0.len() > 1 => &config.call(&below(it.path()))?.header,
            _ => return None,
        };
        Some(still_declared("removed", from, header, declared))
    });
    errors.collect()
}

fn still_declared(kind: &str, from: &Target, header: &Span, declared: &Span) -> Diagnostic {
    let error = Diagnostic::error(format!("`{from}` is {kind}, and yet still declared")).at(header);
    error.label(declared, "declared here").help("delete one of the two blocks")
}

/// The block of this very module that an address without keys names.
fn declaration<'a>(module: &'a Module, target: &Target) -> Option<&'a Span> {
    match target {
        _ if target.has_keys() => None,
        Target::Resource(instance) if instance.module.is_root() => {
            Some(&module.resources.get(&instance.resource)?.header)
        }
        Target::Module(path) if path.0.len() == 1 => Some(&module.calls.get(&path.0.first()?.0)?.header),
        _ => None,
    }
}

fn ambiguous_moves(moves: &[Moved], side: &str, end: fn(&Moved) -> &Target) -> Vec<Diagnostic> {
    let mut firsts = BTreeMap::new();
    let conflict = |moved| {
        let first: &Moved = firsts.entry((end(moved), is_whole(moved))).or_insert(moved);
        (first.from != moved.from || first.to != moved.to).then(|| {
            Diagnostic::error(format!("two different moves lead {side} `{}`", end(moved)))
                .at(&moved.header)
                .label(&first.header, "the other is here")
                .help("keep one, or chain them so that one starts where the other ends")
        })
    };
    moves.iter().filter_map(conflict).collect()
}

/// With a key at either end, an address without one means the single instance rather than all of them.
fn is_whole(moved: &Moved) -> bool {
    [&moved.from, &moved.to].into_iter().all(|target| match target {
        Target::Module(path) => path.0.last().is_none_or(|(_, key)| *key == InstanceKey::Single),
        Target::Resource(instance) => instance.key == InstanceKey::Single,
    })
}

fn circular_move(moves: &[Moved]) -> Option<Diagnostic> {
    let mut unvisited: BTreeMap<_, _> = moves.iter().map(|moved| (&moved.from, &moved.to)).collect();
    let circular = moves.iter().find(|start| {
        let mut place = &start.from;
        while let Some(next) = unvisited.remove(place) {
            if *next == start.from {
                return true;
            }
            place = next;
        }
        false
    })?;
    let error = Diagnostic::error(format!("the moves from `{}` lead back to it", circular.from)).at(&circular.header);
    Some(error.help("remove the move that no longer applies"))
}
