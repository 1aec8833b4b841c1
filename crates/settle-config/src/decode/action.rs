//! `action` blocks, and the `action_trigger` blocks that name them.

use settle_address::{InstanceKey, Mode, Moment, Resource, Target};
use settle_syntax::{Block, Body, Diagnostic, Diagnostics, Expr};

use super::reference::items;
use super::{lifecycle, provider};
use crate::content::{Content, Decoded, Schema};
use crate::{ActionTrigger, Lifecycle, Module, ResourceBlock};

pub(super) const SCHEMA: Schema =
    Schema { attributes: &["count", "for_each", "provider"], blocks: &[("config", 0)], is_open: false };

const TRIGGER: Schema = Schema { attributes: &["events", "actions", "condition"], blocks: &[], is_open: false };

pub(super) fn decode(
    resource: Resource,
    mut content: Content,
    module: &Module,
    found: &mut Diagnostics,
) -> Decoded<ResourceBlock> {
    let provider_argument = content.optional("provider").map(|it| provider::reference(&it, found)).transpose()?;
    Ok(ResourceBlock {
        provider: provider::choice(module, &resource, provider_argument.clone()),
        provider_argument,
        resource,
        repetition: lifecycle::repetition(&mut content, None, found),
        body: content.block("config")?.map_or_else(|| Body::empty(&content.header), |config| config.body),
        header: content.header,
        lifecycle: Lifecycle::default(),
        depends_on: Vec::new(),
        provisioners: Vec::new(),
        connection: None,
        check: None,
    })
}

pub(super) fn decode_trigger(block: Block) -> Decoded<ActionTrigger> {
    let mut content = TRIGGER.read_block(block)?;
    let (events, actions) = (content.required("events")?, content.required("actions")?);
    let mut moments = Vec::new();
    for event in at_least_one(&events, "events")? {
        let moment = moment(event)?;
        if moments.contains(&moment) {
            let error = Diagnostic::error(format!("`{}` is listed twice", moment.keyword())).at(&event.span);
            return Err(error.help("remove one of the two").into());
        }
        moments.push(moment);
    }
    let actions = at_least_one(&actions, "actions")?.iter().map(action).collect::<Result<_, _>>()?;
    Ok(ActionTrigger { moments, actions, condition: content.optional("condition") })
}

fn at_least_one<'a>(list: &'a Expr, argument: &str) -> Result<&'a [Expr], Diagnostic> {
    Some(items(list, argument)?).filter(|items| !items.is_empty()).ok_or_else(|| {
        Diagnostic::error(format!("`{argument}` is empty"))
            .at(&list.span)
            .help("name at least one, or remove the block")
    })
}

fn moment(event: &Expr) -> Result<Moment, Diagnostic> {
    let event = event.to_native()?;
    Moment::ALL.into_iter().find(|moment| event.keyword() == Some(moment.keyword())).ok_or_else(|| {
        let keywords = Moment::ALL.map(Moment::keyword);
        let error = Diagnostic::error(format!("`{}` is not an event", event.span.text())).at(&event.span);
        error.suggest(event.span.text(), keywords, format!("write one of `{}`", keywords.join("`, `")))
    })
}

fn action(item: &Expr) -> Result<(Resource, Expr), Diagnostic> {
    let item = item.to_native()?;
    match Target::from_expr_with(&item, &mut |_| Ok(InstanceKey::Single)) {
        Ok(Target::Resource(named)) if named.resource.mode == Mode::Action && named.module.is_root() => {
            Ok((named.resource, item))
        }
        _ => Err(Diagnostic::error("this is not an action of this module")
            .at(&item.span)
            .help("write `action.TYPE.NAME`")),
    }
}
