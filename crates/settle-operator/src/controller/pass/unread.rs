//! Arguments that only a state holds, such as `skip_final_snapshot`. They steer a deletion, and an importer leaves them
//! null or makes them up. A read tells them from the rest: it puts back every value that it can see.

use settle_provider::Object;
use settle_value::{Type, Value};

use super::{Reach, Visit};
use crate::controller::request::Effort;

impl Visit<'_> {
    /// The object that is about to be deleted, as its spec has them. There may never have been an update.
    pub(super) async fn with_unread_arguments(&self, reach: &Reach<'_>, current: Object) -> Object {
        let (view, existing) = (self.handle.view(), Some(&current.value));
        let request = self.context.request(reach.kind, &view, reach.journal.dossier, existing, Effort::AsFarAsPossible);
        let Ok(arguments) = request.await.and_then(|request| request.arguments(reach.kind.block())) else {
            return current;
        };
        // Neither a switch nor a value that was missing can be what identifies the object.
        let is_harmless = |had: &Value| had.ty() == Type::Bool || had.is_null() || had.as_str() == Some("");
        reread(reach, current, |name, had| arguments.config.get(name).filter(|_| is_harmless(had))).await
    }
}

/// An imported object, with the provider's defaults for the switches and numbers that `config` omits.
pub async fn with_unread_defaults(reach: &Reach<'_>, imported: Object, config: &Value, planned: &Value) -> Object {
    let is_omitted = |name: &str| config.get(name).is_some_and(Value::is_null);
    reread(reach, imported, |name, had| planned.get(name).filter(|_| is_omitted(name) && had.ty() != Type::String))
        .await
}

async fn reread<'v>(reach: &Reach<'_>, object: Object, offer: impl Fn(&str, &Value) -> Option<&'v Value>) -> Object {
    let offered = object.value.map_children(|step, had| {
        let attribute = step.name().and_then(|name| Some((name, reach.kind.block().attributes.get(name)?)));
        let is_plain = matches!(had.ty(), Type::Bool | Type::Number | Type::String);
        let name = attribute.filter(|(_, it)| is_plain && it.optional && !it.write_only).map(|(name, _)| name);
        name.and_then(|name| offer(name, had)).filter(|value| !value.is_null()).unwrap_or(had).clone()
    });
    if offered == object.value {
        return object;
    }
    let read = reach.instance.read(object.with_value(offered), false).await.ok().flatten();
    read.filter(|read| read.value.get("id") == object.value.get("id")).unwrap_or(object)
}
